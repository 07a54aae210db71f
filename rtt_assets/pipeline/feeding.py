"""Hand a step the tables that it reads, cell by cell."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import polars as pl

from rtt_assets.pipeline.step import Step, TablesOf
from rtt_assets.store.schema import TABLES
from rtt_assets.store.tables import Store
from rtt_assets.study.grid import Cell

# Opening the file takes longer than reading a small cell, so those that follow are read with it.
BYTES_READ_AHEAD = 32_000_000


def tables_for(step: Step, store: Store, cells: Sequence[Cell]) -> TablesOf:
    """`cells` are in the order in which they will be asked for."""
    views = {name: store.view(name) for name, is_view in step.reads.items() if is_view}
    frames = [name for name in step.reads if name not in views]
    whole = [name for name in frames if name in TABLES and not TABLES[name].per_cell]
    ahead: dict[Cell, dict[str, pl.DataFrame]] = {}

    @cache
    def shared() -> dict[str, pl.DataFrame]:
        return {name: store.view(name).read() for name in whole}

    def read_from(first: Cell) -> None:
        size = 0.0
        with store.reading() if frames else nullcontext():
            for cell in cells[cells.index(first) :] if first in cells else [first]:
                own = {name: store.view(name).read(cell) for name in frames if name not in whole}
                ahead[cell] = shared() | own
                size += sum(it.estimated_size() for it in own.values())
                if size > BYTES_READ_AHEAD:
                    break

    @contextmanager
    def tables_of(cell: Cell) -> Iterator[dict[str, Any]]:
        # Views are read often, so the file stays open. For frames it is shut before a model runs.
        with store.reading() if views else nullcontext():
            if cell not in ahead:
                read_from(cell)
            yield ahead.pop(cell) | views

    return tables_of
