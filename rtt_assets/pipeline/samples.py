"""A route's reports, and what is worked out once for all the cells that share them."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from rtt_assets.cohort.report import (
    BASELINE,
    LANGUAGE,
    hash_of,
    languages_for,
    reports_in,
    true_labels_in,
)
from rtt_assets.stats.bootstrap import Resamples
from rtt_assets.study.languages import ENGLISH


@dataclass
class Sample:
    rows: pl.DataFrame
    seed: int

    @cached_property
    def resamples(self) -> Resamples:
        return Resamples([report.group for report in reports_in(self.rows)], self.seed)

    @cached_property
    def hash(self) -> str:
        return hash_of(reports_in(self.rows))

    @cached_property
    def baselines(self) -> pl.DataFrame:
        return self.rows.select("report_id", text=BASELINE)

    def labels(self, source_labels: pl.DataFrame) -> pl.DataFrame:
        """The labeler's of each baseline, or else the true ones."""
        true = true_labels_in(self.rows)
        read = self.own(source_labels).select(true.columns)
        return pl.concat([read, true])

    def own(self, table: pl.DataFrame) -> pl.DataFrame:
        """Its rows of a table of the whole cohort."""
        return table.filter(pl.col("report_id").is_in(self.rows["report_id"].implode()))


class Samples:
    """For one run, in which the cohort stays the same."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._known: dict[str, Sample] = {}

    def of(self, cohort: pl.DataFrame, pivot: str) -> Sample:
        is_english = cohort.head(1).select(LANGUAGE).item() == ENGLISH.code
        if (key := ENGLISH.code if is_english else pivot) not in self._known:
            self._known[key] = Sample(
                cohort.filter(LANGUAGE.is_in(languages_for(pivot))), self.seed
            )
        return self._known[key]

    def behind(self, cohort: pl.DataFrame, translations: pl.DataFrame) -> Sample:
        """The reports of one cell's translations, which may be those of a subgroup."""
        whole = self.of(cohort, translations["pivot_lang"][0])
        if len(translations) == len(whole.rows):
            return whole
        return Sample(
            whole.rows.join(translations, "report_id", "semi", maintain_order="left"), self.seed
        )
