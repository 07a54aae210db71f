"""The assets in which a model reads each text: labels, embeddings and COMET scores.

Each comes twice, for the originals (`source_...`) and for every cell.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from rtt_assets.cohort.report import BASELINE
from rtt_assets.downstream.comet.model import pack
from rtt_assets.downstream.labelers import named_labels
from rtt_assets.errors import RttError
from rtt_assets.findings import LABEL_NAMES
from rtt_assets.pipeline.reader import Reader
from rtt_assets.pipeline.step import Outcomes, Result, Step, TablesOf
from rtt_assets.pipeline.steps.by_model import ByModel
from rtt_assets.runtime.host import Outputs
from rtt_assets.store import integrity
from rtt_assets.store.schema import TABLES, frame
from rtt_assets.study.grid import Cell


class Kind(NamedTuple):
    table: str
    what: str
    rows: Callable[[pl.DataFrame, Outputs], pl.DataFrame]
    """Given `report_id` and `cut`, and what the model gave."""
    grain: str = "report"
    library: str = "python"
    needs_reference: bool = False


class Reading(ByModel):
    """`texts` takes the tables, and gives each `report_id` with the `text` to read."""

    group = "readings"
    made_from: ClassVar = {column: ["text"] for column in ("label", "vector", "score", "cut")}
    model_is_shared = True

    def __init__(
        self, kind: Kind, reader: Reader, texts: Callable[..., pl.DataFrame], of_source: bool
    ) -> None:
        self.name = f"source_{kind.table}" if of_source else kind.table
        self.description = (
            f"{kind.what} of the originals. One row for each {kind.grain}."
            if of_source
            else f"{kind.what} of the translations. One row for each cell and {kind.grain}."
        )
        self.kinds = (kind.library,)
        super().__init__(reader)
        self._kind, self._texts = kind, texts
        self.make = wraps(texts)(lambda **tables: self._read(texts(**tables)))

    def compute(self, cells: Sequence[Cell], tables_of: TablesOf) -> Outcomes:
        if len(cells) > 1 and self._reader.model.starts_for_each_call:
            texts: set[str] = set()
            for cell in cells:
                with tables_of(cell) as tables:
                    texts.update(self._texts(**tables)["text"])
            try:
                self._reader.read(list(texts))
            except RttError as error:
                yield dict.fromkeys(cells, error)
                return
        yield from super().compute(cells, tables_of)

    def foresee(self, tables: Mapping[str, pl.DataFrame]) -> None:
        if self.reads.keys() <= tables.keys():
            reports = self._texts(**{name: tables[name] for name in self.reads})
            if len(reports):
                self._reader.read_meanwhile(reports["text"].to_list())

    def integrity(self) -> list[integrity.Check]:
        return [
            *([integrity.complete(self.name, self._kind.needs_reference)] if self.per_cell else []),
            *([integrity.finite(self.name)] if "vector" in TABLES[self.name].columns else []),
        ]

    def settings(self, cell: Cell) -> dict[str, Any]:
        return self._reader.model.settings

    def _read(self, reports: pl.DataFrame) -> Result:
        if reports.is_empty():
            return Result({self.name: frame(self.name, ["report_id"], [])}, {})
        texts = reports["text"].to_list()
        outputs, read = self._reader.read(texts), self._reader.count_as_read(texts)
        return Result(
            {self.name: self._kind.rows(reports.select("report_id", cut=outputs.cut), outputs)},
            {
                "texts read": read,
                "texts reused": len(reports) - read,
                "texts cut": int(outputs.cut.sum()),
            },
        )


def _baselines(cohort: pl.DataFrame) -> pl.DataFrame:
    return cohort.select("report_id", original="text", text=BASELINE).drop_nulls("text")


def labels(reader: Reader) -> list[Step]:
    def rows(reports: pl.DataFrame, outputs: Outputs) -> pl.DataFrame:
        findings, labels = named_labels(reader.model, outputs.values)
        report, finding = np.indices(labels.shape).reshape(2, -1)
        repeated: pl.DataFrame = reports[report]
        return repeated.with_columns(
            finding=pl.Series(findings)[finding], label=pl.Series(LABEL_NAMES)[labels.ravel()]
        )

    return _both(Kind("labels", "The labeler's findings", rows, "report and finding"), reader)


def embeddings(reader: Reader) -> list[Step]:
    def rows(reports: pl.DataFrame, outputs: Outputs) -> pl.DataFrame:
        return reports.with_columns(vector=pl.Series(outputs.values))

    return _both(Kind("embeddings", "The embedder's vectors", rows, library="huggingface"), reader)


def comet_scores(reader: Reader, from_pivot: bool) -> list[Step]:
    def rows(reports: pl.DataFrame, outputs: Outputs) -> pl.DataFrame:
        return reports.with_columns(score=outputs.values[:, 0].astype(np.float64))

    def packed(reports: pl.DataFrame, source: str, baseline: str) -> pl.DataFrame:
        texts = list(map(pack, reports[source], reports["text"], reports[baseline], strict=True))
        return reports.with_columns(text=pl.Series(texts, dtype=pl.String))

    def of_source(cohort: pl.DataFrame) -> pl.DataFrame:
        return packed(_baselines(cohort), "original", "text")

    def of_cell(cohort: pl.DataFrame, translations: pl.DataFrame) -> pl.DataFrame:
        both = translations.join(_baselines(cohort), "report_id", maintain_order="left")
        return packed(both, "pivot_text" if from_pivot else "original", "text_right")

    kind = Kind("comet_scores", "COMET scores", rows, library="pytorch", needs_reference=True)
    return _both(kind, reader, of_source, of_cell)


def _both(
    kind: Kind,
    reader: Reader,
    of_source: Callable[..., pl.DataFrame] = _baselines,
    of_cell: Callable[..., pl.DataFrame] = lambda translations: translations,
) -> list[Step]:
    return [Reading(kind, reader, of_source, True), Reading(kind, reader, of_cell, False)]
