"""What the steps that ask translators have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from rtt_assets.errors import RttError
from rtt_assets.pipeline.step import Absent, Step
from rtt_assets.store.cache import Cache
from rtt_assets.store.partitions import Record
from rtt_assets.store.schema import frame
from rtt_assets.store.views import View
from rtt_assets.study.grid import Cell, Route
from rtt_assets.study.model import Study
from rtt_assets.translate.chain import Chains
from rtt_assets.translate.lane import entries, second_key
from rtt_assets.translate.translator import Answer, Translator
from rtt_assets.versions import Behaviour

TO_ASK_AGAIN = "answers to ask again"


@dataclass
class Roster:
    """A study's translators, and what one run has learnt of them."""

    translators: Mapping[str, Translator]
    identified: set[str] = field(default_factory=set)
    unavailable: dict[str, RttError] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)
    """Those that are unavailable, and were needed."""


class Translating(Step):
    behaviours: tuple[Behaviour, ...] = (Behaviour.FLAGS, Behaviour.SENTENCE_SPLITTING)

    def __init__(self, study: Study, roster: Roster, cache: Cache) -> None:
        self._study, self._roster, self._cache = study, roster, cache
        self._translators, self._unavailable = roster.translators, roster.unavailable

    def settings(self, cell: Cell) -> dict[str, Any]:
        translator, route = self._translators[cell.translator], self._study.route_of(cell)
        return translator.settings(route) | {
            "language": route.language.name,
            "reuse": translator.reuse,
            "skip_rejected": translator.skip_rejected,
        }

    def method(self, cell: Cell) -> str:
        # The flags depend on the script, which a study file can override.
        return f"{super().method(cell)}, script {self._study.route_of(cell).language.script}"

    def revision(self, cell: Cell) -> str:
        try:
            return self._translators[cell.translator].revision(self._study.route_of(cell))
        except RttError as error:
            raise self._unavailable.get(cell.translator, error) from None

    def is_provisional(self, cell: Cell, record: Record) -> bool:
        """A route that has no anchors gets them from its stored answers."""
        knows = self._translators[cell.translator].knows(self._study.route_of(cell))
        is_open = record.details[TO_ASK_AGAIN] or not knows
        return bool(is_open) and cell.translator not in self._unavailable

    def identify(self, cells: Sequence[Cell]) -> bool:
        """Each server is asked once in a run which weights it has."""
        names = [name for name in translators_of(cells) if name not in self._roster.identified]
        for name in names:
            self._roster.identified.add(name)
            try:
                self._translators[name].identify()
            except RttError as error:
                self._unavailable[name] = error
        return bool(names)

    def warnings(self) -> list[str]:
        news = [
            f"Translator {name}: {it.news}" for name, it in self._translators.items() if it.news
        ]
        return news + [
            f"Translator {name} could not be checked for new weights, and is taken to be "
            f"unchanged. {str(error).partition('. ')[0].rstrip('.')}."
            for name, error in self._unavailable.items()
            if name not in self._roster.absent
        ]

    def uses_host(self, cells: Sequence[Cell]) -> bool:
        return any(self._translators[name].in_process for name in translators_of(cells))

    def check(self, cells: Sequence[Cell]) -> list[Absent]:
        names, routes = translators_of(cells), dict.fromkeys(map(self._study.route_of, cells))
        for name in names:
            try:
                if name not in self._unavailable:
                    self._translators[name].check([it for it in routes if it.translator == name])
            except RttError as error:
                self._unavailable[name] = error
        absent = [it for it in names if it in self._unavailable]
        self._roster.absent.update(absent)
        return [Absent(f"Translator {it}", self._unavailable[it]) for it in absent] + [
            Absent(f"Route {route.name}", lack)
            for route in routes
            if route.translator not in absent
            if (lack := self._translators[route.translator].obstacle(route))
        ]

    def fetch(self, cells: Sequence[Cell]) -> None:
        for name in translators_of(cells):
            self._translators[name].fetch(self._study.routes_of(name))

    def _refill(self, hops: View, route: Route) -> None:
        """The database is the record. Stale hops count too: their keys name their model."""
        stored = hops.read(
            translator=route.translator, pivot_lang=route.language.code, provisional=False
        )
        rows = stored.select("key", *Answer._fields).iter_rows()
        self._cache.put(entries((key, Answer(*answer)) for key, *answer in rows))
        rows = stored.select("key", "second_answer").drop_nulls().iter_rows()
        self._cache.put(entries((second_key(key), Answer(answer)) for key, answer in rows))


def hops_of(*walked: Chains) -> pl.DataFrame:
    rows = {
        key: (key, hop.round, hop.leg, hop.request.text, it.second_answers.get(key), *hop.answer)
        for it in walked
        for key, hop in sorted(it.hops.items())
    }
    columns = ["key", "round", "leg", "input", "second_answer", *Answer._fields]
    return frame("hops", columns, list(rows.values()))


def translators_of(cells: Sequence[Cell]) -> list[str]:
    return list(dict.fromkeys(cell.translator for cell in cells))
