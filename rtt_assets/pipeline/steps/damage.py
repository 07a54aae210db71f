"""The `damage` asset: each rate of a cell, and each report's harms."""

from collections.abc import Callable
from typing import Any, ClassVar

import polars as pl

from rtt_assets.flags.holds import find_holds, say_unchecked
from rtt_assets.measures import HARMS, RATES
from rtt_assets.measures.faults import HELD
from rtt_assets.measures.labels import KAPPA, kappa_by_finding
from rtt_assets.measures.pairs import Pairs
from rtt_assets.pipeline.samples import Samples
from rtt_assets.pipeline.step import CellByCell, Result
from rtt_assets.stats.bootstrap import Estimate
from rtt_assets.stats.rates import rate
from rtt_assets.store.partitions import Record
from rtt_assets.store.schema import frame
from rtt_assets.study.grid import Cell
from rtt_assets.study.languages import ENGLISH, Language
from rtt_assets.versions import Behaviour


class Damage(CellByCell):
    name = "damage"
    group = "scores"
    version = 2
    behaviours = (Behaviour.FLAGS, Behaviour.ERROR_METRICS, Behaviour.STATISTICS)
    description = (
        f"What broke: {', '.join(it.title.lower() for it in HARMS)}. "
        "One row for each cell, measure and finding; a null finding means any."
    )
    made_from: ClassVar = {
        column: ["label", "text", "flags", "period"]
        for column in ("value", "ci_low", "ci_high", "count", "n")
    }

    def __init__(self, samples: Samples, language_of: Callable[[str], Language] | None) -> None:
        """`language_of` is for a one-way study, whose translations are also checked for holds."""
        self._samples, self._language_of = samples, language_of

    def settings(self, cell: Cell) -> dict[str, Any]:
        return {"seed": self._samples.seed}

    def lacks(self, record: Record) -> str | None:
        new_names = [rate.name for rate in RATES if _detail(rate.name) not in record.details]
        return f"it lacks {', '.join(new_names)}" if new_names else None

    def make(
        self,
        cohort: pl.DataFrame,
        translations: pl.DataFrame,
        source_labels: pl.DataFrame,
        labels: pl.DataFrame,
    ) -> Result:
        sample, unchecked_note = self._samples.behind(cohort, translations), None
        if self._language_of:
            language = self._language_of(translations["pivot_lang"][0])
            translations = translations.with_columns(held=_held(translations, language))
            unchecked_note = say_unchecked(language, ENGLISH)
        pairs = Pairs(
            sample.baselines, translations, sample.resamples, sample.labels(source_labels), labels
        )
        tallies = {it.name: it.tally(pairs) for it in RATES}
        rows: list[tuple[Any, ...]] = [
            (KAPPA.name, finding, None, len(pairs), *found)
            for finding, found in kappa_by_finding(pairs).items()
        ]
        for name, tally in tallies.items():
            for finding, count, n in tally.counts():
                found = Estimate(None, reason=tally.unless) if tally.unless else rate(count, n)
                note = unchecked_note if name == HELD.name else None
                rows.append((name, finding, count, n, *found._replace(note=note)))
        columns = ["measure", "finding", "count", "n", *Estimate._fields]
        harms = {it.name: tallies[it.name].by_report() for it in HARMS}
        return Result(
            {
                self.name: frame(self.name, columns, rows),
                "report_damage": translations.select("report_id", **harms),
            },
            {_detail(name): count for name, finding, count, *_ in rows if not finding},
        )


def _held(translations: pl.DataFrame, language: Language) -> pl.Series:
    rows = translations.select("text", "pivot_text", "flags").iter_rows()
    return pl.Series(
        [bool(flags or find_holds(text, given, language, ENGLISH)) for text, given, flags in rows]
    )


def _detail(measure: str) -> str:
    return f"reports: {measure}"
