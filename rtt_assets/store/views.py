"""A table to read from in parts, for code that knows no SQL."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from rtt_assets.study.grid import WHOLE, Cell


@dataclass(frozen=True)
class View:
    """Each keyword argument of its methods names a column, and the value that rows must have."""

    query: Callable[[str, Sequence[object]], pl.DataFrame]
    name: str

    def read(
        self, cell: Cell = WHOLE, columns: Sequence[str] = (), **equal: object
    ) -> pl.DataFrame:
        """Rows of reports come in the order of their ids."""
        rows = self._select(
            _listed(columns) or "*", (cell._asdict() if cell != WHOLE else {}) | equal
        )
        if "report_id" not in rows:
            return rows
        return rows.sort(key for key in ("report_id", "finding") if key in rows)

    def count(self, by: Sequence[str], **equal: object) -> pl.DataFrame:
        """The distinct values of these columns, in order, each with its number of `rows`."""
        return self._select(f"{_listed(by)}, count(*) AS rows", equal, " GROUP BY ALL ORDER BY ALL")

    def _select(self, what: str, equal: dict[str, object], then: str = "") -> pl.DataFrame:
        where = " AND ".join(f'"{column}" = ?' for column in equal) or "true"
        return self.query(f"SELECT {what} FROM {self.name} WHERE {where}{then}", [*equal.values()])


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)
