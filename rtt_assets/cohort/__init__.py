"""From a source of reports to the cohort: a reader for each source, then one selection."""

from dataclasses import dataclass
from functools import cached_property

from rtt_assets.cohort.limits import MAX_REPORTS_KEPT
from rtt_assets.cohort.report import hash_of
from rtt_assets.cohort.selection import Cohort, Reading, describe_drops, select
from rtt_assets.cohort.table import read_sample, read_table
from rtt_assets.errors import StudyError
from rtt_assets.hashing import digest
from rtt_assets.study.model import Study
from rtt_assets.study.sections import CohortSection


@dataclass
class Source:
    """Read once, when first needed."""

    study: Study

    @cached_property
    def cohort(self) -> Cohort:
        study = self.study
        cohort = select(read(study.cohort), study, study.cohort.limit)
        found = {report.language for report in cohort.reports}
        if study.one_way and (absent := [it for it in study.pivots if it not in found]):
            raise StudyError(
                f"The cohort has no report in {study.language(absent[0]).name} (dropped: "
                f"{describe_drops(cohort.drops)}). Take it out of `pivots`, or reload Dagster's "
                "definitions if the reports have changed."
            )
        return cohort

    @cached_property
    def hash(self) -> str:
        return hash_of(self.cohort.reports)

    @cached_property
    def whole(self) -> Cohort:
        """Whatever the cohort's `limit`."""
        if not self.cohort.over_limit:
            return self.cohort
        return select(read(self.study.cohort), self.study, MAX_REPORTS_KEPT)

    @cached_property
    def hash_of_whole(self) -> str:
        """From the rows as they are read, since selecting all of them takes long."""
        if not self.cohort.over_limit:
            return self.hash
        return digest(read(self.study.cohort).reports)

    def resolved(self) -> Study:
        """With its pivots. The reports are read only where a column names their languages."""
        if self.study.pivots:
            return self.study
        return self.study.with_pivots(sorted({it.language for it in self.cohort.reports}))


def read(settings: CohortSection) -> Reading:
    match settings.kind:
        case "sample":
            return read_sample(settings.language if settings.is_one_way else None)
        case "table":
            return read_table(settings)
        case "open-i":
            from rtt_assets.cohort.open_i import read_open_i

            return read_open_i(settings)
        case "mimic-cxr":
            from rtt_assets.cohort.mimic import read_mimic

            return read_mimic(settings)
