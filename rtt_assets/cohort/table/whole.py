"""Every row and column of a table, for writing it out again with more."""

import json
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, zip_longest
from pathlib import Path

import polars as pl

from rtt_assets.cohort import limits
from rtt_assets.cohort.table.columns import Column, as_text, plain, position, positions
from rtt_assets.cohort.table.delimited import delimited_table
from rtt_assets.cohort.table.folder import folder_reports
from rtt_assets.cohort.table.formats import format_of
from rtt_assets.cohort.table.json_lines import json_table
from rtt_assets.errors import StudyError

_Rows = Sequence[Sequence[object]]


@dataclass
class Table:
    path: Path
    headings: list[str]
    """As the file has them. The frame's names are these, made distinct."""
    rows: pl.DataFrame

    def has(self, column: Column) -> bool:
        return position(self.headings, column, self.path) is not None

    def texts(self, column: Column) -> pl.Series:
        (at,) = positions(self.headings, [column], self.path)
        values = self.rows.to_series(at)
        if values.dtype in (pl.String, pl.Binary):
            return values.cast(pl.String).fill_null("")
        return pl.Series(
            [as_text(it, column, self.path) for it in values.to_list()], dtype=pl.String
        )

    def extended(self, more: pl.DataFrame) -> Table:
        """A column that has one of the new names keeps its values, as `input_NAME`."""
        headings = [f"input_{it}" if plain(it) in more.columns else it for it in self.headings]
        headings += more.columns
        columns = zip([*self.rows, *more], _distinct(headings), strict=True)
        return Table(self.path, headings, pl.DataFrame([it.alias(name) for it, name in columns]))


def read_whole(
    path: Path, text: Column, ids: Container[str], encoding: str | None, sheet: str | None
) -> Table:
    """The columns whose plain headings are in `ids` are text, whatever the file made of them."""
    try:
        table = _read(path, text, encoding, sheet)
    except OSError as error:
        raise StudyError(
            f"Cannot read {error.filename or path}: {error.strerror}. Name a CSV, Excel, Parquet "
            "or JSON Lines file, or a folder of .txt files."
        ) from None
    for heading, values in zip(table.headings, table.rows.get_columns(), strict=True):
        if plain(heading) in ids and values.dtype.is_numeric():
            texts = table.texts(Column(heading, "")).replace("", None)
            table.rows = table.rows.with_columns(texts.alias(values.name))
    return table


def _read(path: Path, text: Column, encoding: str | None, sheet: str | None) -> Table:
    if path.is_dir():
        return _table(path, ["id", text.name], [it[:2] for it in folder_reports(path, encoding)])
    match format_of(path):
        case "excel":
            from rtt_assets.cohort.table.excel import excel_table

            return _table(path, *excel_table(path, [text], sheet))
        case "parquet":
            from rtt_assets.cohort.table.parquet import parquet_table

            return Table(path, (frame := parquet_table(path)).columns, frame)
        case "json":
            return _table(path, *json_table(path, encoding))
        case "delimited":
            header, found = delimited_table(path, [text], encoding)
            rows = []
            for row in found:
                rows.append(row.cells)
                limits.check_rows_read(len(rows), path)
            # Line ends after the last row are no rows.
            while rows and not rows[-1]:
                rows.pop()
            return _table(path, header.headings, rows)


def _table(path: Path, headings: list[str], rows: _Rows) -> Table:
    # Spreadsheets pad rows with empty cells, beyond the last heading too.
    columns = [
        (heading or "", values)
        for at, (heading, *values) in enumerate(zip_longest(headings, *rows))
        if at < len(headings) or any(it not in (None, "") for it in values)
    ]
    headings = [str(heading) for heading, _ in columns]
    named = zip(_distinct(headings), columns, strict=True)
    return Table(path, headings, pl.DataFrame([_series(name, it) for name, (_, it) in named]))


def _series(name: str, values: list[object]) -> pl.Series:
    """Of the one type that its values have, or else as text."""
    types = set(map(type, values)) - {type(None)}
    if len(types) == 1 or types == {int, float}:
        with suppress(TypeError, OverflowError, pl.exceptions.PolarsError):
            series = pl.Series(name, values, pl.Float64 if float in types else None)
            # It would drop a key that the first record lacks, and round a long id.
            if types == {str} or series.to_list() == values:
                return series
    return pl.Series(name, list(map(_as_text, values)), pl.String)


def _as_text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return None if value is None else str(value)


def _distinct(headings: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for heading in headings:
        tries = (f"{heading or 'column'}_{n}" if n > 1 else heading or "column" for n in count(1))
        names[next(name for name in tries if name not in names)] = None
    return list(names)
