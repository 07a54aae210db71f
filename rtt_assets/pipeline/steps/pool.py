"""The `pool` asset: the reports that verdicts may draw on, in order, with their labels."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import polars as pl

from rtt_assets.cohort import Source
from rtt_assets.cohort.report import Report, reports_in
from rtt_assets.cohort.selection import lot
from rtt_assets.downstream.labelers import named_labels
from rtt_assets.pipeline.reader import Reader
from rtt_assets.pipeline.step import Result
from rtt_assets.pipeline.steps.by_model import ByModel
from rtt_assets.store.deciding import DecideState
from rtt_assets.store.schema import frame
from rtt_assets.study.grid import Cell
from rtt_assets.verdicts.pool import Read, labels_as_json

Label = Callable[[Sequence[str]], Read]


class PoolStep(ByModel):
    name = "pool"
    group = "readings"
    description = (
        "The reports that verdicts draw on, in their order: the cohort or, after `rtt decide`, "
        "the whole source. One row for each report."
    )
    made_from: ClassVar = {"labels": ["text"]}

    def __init__(self, source: Source, labeler: Reader, deciding: DecideState) -> None:
        super().__init__(labeler)
        self._source, self._deciding = source, deciding

    def settings(self, cell: Cell) -> dict[str, Any]:
        reports = self._source.hash_of_whole if self._deciding.request else self._source.hash
        drawn = {"the set of reports": [reports, self._source.study.seed]}
        return self._reader.model.settings | drawn

    def make(self, cohort: pl.DataFrame) -> Result:
        reports = self._source.whole.reports if self._deciding.request else reports_in(cohort)
        ordered = labelled(reports, self._source.study.seed, through(self._reader))
        rows = [(*report, place) for place, report in enumerate(ordered)]
        columns = [*Report._fields[:-1], "labels", "place"]
        return Result({self.name: frame(self.name, columns, rows)}, {})


def through(labeler: Reader) -> Label:
    return lambda texts: named_labels(labeler.model, labeler.read(texts).values)


def labelled(reports: Sequence[Report], seed: int, label: Label) -> list[Report]:
    """As a `Pool` takes them."""
    ordered = sorted(reports, key=lambda it: lot(it.text, seed))
    baselines = [it.baseline for it in ordered if it.baseline is not None]
    read = iter(labels_as_json(label(baselines)) if baselines else ())
    return [it if it.baseline is None else it._replace(true_labels=next(read)) for it in ordered]


def reports_of(pool: pl.DataFrame) -> list[Report]:
    return reports_in(pool.sort("place").rename({"labels": "true_labels"}))
