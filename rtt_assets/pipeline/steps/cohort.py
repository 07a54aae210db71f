"""The `cohort` asset."""

from collections.abc import Sequence
from typing import Any

from rtt_assets.cohort import Source
from rtt_assets.cohort.report import Report
from rtt_assets.pipeline.step import CellByCell, Result
from rtt_assets.store.schema import frame
from rtt_assets.study.grid import Cell


class CohortStep(CellByCell):
    name = "cohort"
    group = "texts"
    description = "The reports under study. One row for each distinct report."

    def __init__(self, source: Source) -> None:
        self._source = source

    def settings(self, cell: Cell) -> dict[str, Any]:
        # Not the revision, so that a source which cannot be read is an error and not "unchanged".
        return {"the set of reports": [self._source.hash], "drops": self._source.cohort.drops}

    def fetch(self, cells: Sequence[Cell]) -> None:
        if self._source.study.cohort.kind == "open-i":
            _ = self._source.cohort

    def make(self) -> Result:
        reports, drops = self._source.cohort
        remaining = len(reports) + sum(drops.values())
        funnel = [(0, "in the source", 0, remaining)]
        for step, (reason, dropped) in enumerate(drops.items(), start=1):
            remaining -= dropped
            funnel.append((step, reason, dropped, remaining))
        return Result(
            {
                "cohort": frame("cohort", Report._fields, reports),
                "cohort_funnel": frame(
                    "cohort_funnel", ["step", "reason", "dropped", "remaining"], funnel
                ),
            },
            {f"dropped: {reason}": count for reason, count in drops.items()},
        )
