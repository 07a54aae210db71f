"""The `translations` asset, and the `hops` that are stored with it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import count
from typing import ClassVar

import polars as pl

from rtt_assets.cohort import Source
from rtt_assets.cohort.report import Report, languages_for, reports_in
from rtt_assets.errors import RttError
from rtt_assets.pipeline.progress import Progress
from rtt_assets.pipeline.step import Outcomes, Result, TablesOf
from rtt_assets.pipeline.steps.translating import (
    TO_ASK_AGAIN,
    Roster,
    Translating,
    hops_of,
    translators_of,
)
from rtt_assets.store import integrity
from rtt_assets.store.cache import Cache
from rtt_assets.store.partitions import Record
from rtt_assets.store.schema import frame
from rtt_assets.store.views import View
from rtt_assets.study.grid import WHOLE, Cell, Route
from rtt_assets.study.model import Study
from rtt_assets.translate.chain import Chains, Trip
from rtt_assets.translate.cost import Cost, Walked
from rtt_assets.translate.walk import walk_routes


class Translations(Translating):
    name = "translations"
    group = "texts"
    description = (
        "Each report after some rounds through a pivot language and back, or once into "
        "English. "
        "One row for each translator, pivot, round and report."
    )
    version = 2
    made_from: ClassVar = {"pivot_text": ["text"], "flags": ["text"]}

    def __init__(
        self,
        study: Study,
        source: Source,
        roster: Roster,
        cache: Cache,
        stored: Callable[[str], View],
        progress: Progress,
    ) -> None:
        super().__init__(study, roster, cache)
        self._source, self._progress = source, progress
        self._earlier_trips, self._earlier_hops = stored(self.name), stored("hops")

    def compute(self, cells: Sequence[Cell], tables_of: TablesOf) -> Outcomes:
        with tables_of(WHOLE) as tables:
            return self.make(cells, **tables)

    def make(self, cells: Sequence[Cell], cohort: pl.DataFrame) -> Outcomes:
        reports, rounds = reports_in(cohort), self._rounds(cells)
        routes = {}
        for route in rounds:
            self._refill(self._earlier_hops, route)
            translator = self._translators[route.translator]
            routes[route] = Chains(translator, route, _taken(reports, route), rounds[route])
        done, total = count(), sum(len(it.reports) * max(it.trips) for it in routes.values())

        task = "reports" if self._study.one_way else "round trips"

        def advance() -> None:
            if (so_far := next(done)) % 16 == 0:
                self._progress.tell(task, so_far, total)

        advance()
        with closing(walk_routes(routes, self._cache, advance)) as ended:
            for route, chains in ended:
                yield {
                    route.cell(round_): (
                        chains if isinstance(chains, RttError) else _result(chains, round_)
                    )
                    for round_ in rounds[route]
                }
        self._progress.tell(task, total, total)

    def integrity(self) -> list[integrity.Check]:
        return [integrity.complete(self.name)]

    def cost(
        self, cells: Sequence[Cell], alike: Callable[[], Mapping[Cell, Record]]
    ) -> Iterator[str]:
        due = translators_of(cells)
        costs = {
            name: Cost(it)
            for name, it in self._translators.items()
            if name in due or not it.in_process
        }
        stored = alike()
        for route, rounds in self._rounds(cells).items():
            walked = self._walked({it: stored[it] for it in stored if it.route == route.name})
            reports = _taken(self._source.cohort.reports, route)
            costs[route.translator].add(route, reports, max(rounds), walked)
        yield from (f"{name}: {cost}" for name, cost in costs.items())
        if not cells:
            yield "At most 0 requests for reports, and 0 tokens."

    def _rounds(self, cells: Sequence[Cell]) -> dict[Route, list[int]]:
        rounds: dict[Route, list[int]] = {}
        for cell in cells:
            rounds.setdefault(self._study.route_of(cell), []).append(cell.round)
        return rounds

    def _walked(self, stored: Mapping[Cell, Record]) -> Walked:
        if not stored or any(record.details[TO_ASK_AGAIN] for record in stored.values()):
            return Walked()
        last = max(stored)
        ids = self._earlier_trips.read(last, ["report_id"])["report_id"]
        inputs = self._earlier_hops.read(last._replace(round=1), ["input"])["input"]
        return Walked(last.round, set(ids), frozenset(inputs))


def _taken(reports: Sequence[Report], route: Route) -> list[Report]:
    languages = languages_for(route.language.code)
    return [report for report in reports if report.language in languages]


def _result(chains: Chains, round_: int) -> Result:
    trips = sorted(chains.trips[round_])
    tables = {"translations": frame("translations", Trip._fields, trips)}
    # The last round's hops hold those of the others.
    if round_ == max(chains.trips):
        tables["hops"] = hops_of(chains)
    flags = Counter(flag for trip in trips for flag in trip.flags)
    return Result(
        tables,
        {
            **chains.translator.remarks(),
            "requests made for the route": chains.requests_made,
            "requests reused for the route": chains.requests_needed - chains.requests_made,
            TO_ASK_AGAIN: sum(
                hop.answer.provisional for hop in chains.hops.values() if hop.round <= round_
            ),
            **{f"flagged {flag}": reports for flag, reports in sorted(flags.items())},
        },
    )
