"""One report, as every reader gives it and every route takes it."""

import json
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from rtt_assets.hashing import digest
from rtt_assets.study.languages import ENGLISH


class Report(NamedTuple):
    report_id: str
    text: str
    patient_id: str | None = None
    language: str = ENGLISH.code
    reference: str | None = None
    """A person's English for it."""
    true_labels: str | None = None
    """As JSON: the name of a `Label` for each finding that is known."""

    @property
    def baseline(self) -> str | None:
        """As `BASELINE` is for a table."""
        return self.text if self.language == ENGLISH.code else self.reference

    @property
    def group(self) -> object:
        """Reports of one group are not independent, and are resampled together."""
        return self.patient_id or (self.report_id,)


# Format 1 stored no language, since all of its reports were English.
LANGUAGE = pl.col("language").fill_null(ENGLISH.code)
BASELINE = pl.when(LANGUAGE.eq(ENGLISH.code)).then("text").otherwise("reference")
"""The English that a route's is held against: the report itself, or else its reference."""


def languages_for(pivot: str) -> list[str]:
    """A route takes the English reports, there and back, or those of its own language."""
    return [ENGLISH.code, pivot]


def reports_in(cohort: pl.DataFrame) -> list[Report]:
    rows = cohort.with_columns(LANGUAGE).select(Report._fields)
    return list(map(Report._make, rows.iter_rows()))


def true_labels_in(cohort: pl.DataFrame) -> pl.DataFrame:
    """As a labeler's rows, for the reports that have no reference to label."""
    rows = [
        (report.report_id, finding, label)
        for report in reports_in(cohort.filter(BASELINE.is_null()))
        for finding, label in json.loads(report.true_labels or "{}").items()
    ]
    columns = dict.fromkeys(["report_id", "finding", "label"], pl.String)
    return pl.DataFrame(rows, columns, orient="row")


def hash_of(reports: Iterable[Report]) -> str:
    """Stored with scores, to tell whether later ones are of the same reports."""
    return digest([it[:3] if it.language == ENGLISH.code else it for it in reports])
