"""A partition of an asset, and the record that is stored with its rows."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from rtt_assets.study.grid import WHOLE, Cell


class Partition(NamedTuple):
    asset: str
    cell: Cell = WHOLE

    def __str__(self) -> str:
        return self.asset if self.cell == WHOLE else f"{self.asset} of {self.cell}"


class Record(NamedTuple):
    inputs: dict[str, Any]
    """All that decides the rows: settings, the model's revision and the upstream content."""
    content: str
    """A hash of the rows and their inputs."""
    rows: int
    details: dict[str, Any]
    """Counts and scores to show. Never report text."""


Made = Mapping[Partition, tuple[Record, Mapping[str, pl.DataFrame]]]


def models_in(partitions: pl.DataFrame) -> Iterator[tuple[str, str | None, dict[str, Any]]]:
    """Given rows of `partitions`: each one that a model made, as asset, translator and inputs."""
    rows = partitions.sort("asset", "translator", "pivot_lang", descending=[True, False, False])
    for asset, translator, stored in rows.select("asset", "translator", "inputs").iter_rows():
        if "model" in (inputs := json.loads(stored)):
            del inputs["upstream"]
            yield asset, translator, inputs
