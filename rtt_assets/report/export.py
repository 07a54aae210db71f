"""Tables as files. In a spreadsheet, text stays text."""

import json
import re
from collections.abc import Callable, Sequence
from datetime import date, time
from pathlib import Path
from typing import Any

import polars as pl

from rtt_assets.errors import RttError, StudyError
from rtt_assets.store.files import drafted

LONGEST_EXCEL_CELL = 32_767
# Beyond this, Excel rounds a number.
LARGEST_EXACT_IN_EXCEL = 10**15
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

Writer = Callable[[pl.DataFrame, Sequence[str], Path], None]
"""Given the rows, their headings (which may be blank or repeat), and where to write."""


def to_csv(table: pl.DataFrame) -> bytes:
    return _guarded(table).write_csv().encode()


def writer_for(path: Path) -> Callable[[pl.DataFrame, Sequence[str]], None]:
    """Asked for before the work, so that a wrong name costs none."""
    if not (write := _WRITERS.get(path.suffix.lower())):
        raise StudyError(f"Cannot tell how to write {path}. End it in {', '.join(_WRITERS)}.")
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise StudyError(f"Cannot write {path}. Name a file in a folder that exists.")

    def write_whole(table: pl.DataFrame, headings: Sequence[str]) -> None:
        with drafted(path) as draft:
            write(table, headings, draft)

    return write_whole


def _guarded(table: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet would run a text that starts like a formula; the apostrophe keeps it text."""
    text = pl.col(pl.String)
    is_number = text.str.contains(r"^[+-]?\d+([.,]\d+)?$")
    guarded = text.str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")
    return table.with_columns(pl.when(is_number).then(text).otherwise(guarded))


def _flat(table: pl.DataFrame) -> pl.DataFrame:
    """For a format whose cells hold no lists."""
    columns = []
    for column in table:
        if column.dtype == pl.List(pl.String):
            column = column.list.join(" ")
        elif column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            texts = [it if it is None else json.dumps(it, default=str) for it in column.to_list()]
            column = pl.Series(column.name, texts, pl.String)
        elif column.dtype in (pl.Categorical, pl.Enum):
            column = column.cast(pl.String)
        columns.append(column)
    return pl.DataFrame(columns)


def _delimited(separator: str) -> Writer:
    def write(table: pl.DataFrame, headings: Sequence[str], path: Path) -> None:
        with path.open("wb") as file:
            for rows in (pl.DataFrame([headings], orient="row"), *table.iter_slices()):
                shown = _guarded(_flat(rows)).with_columns(pl.col(pl.String).replace("", None))
                shown.write_csv(file, separator=separator, include_header=False)

    return write


def _excel(table: pl.DataFrame, headings: Sequence[str], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    table = _flat(table)
    for column in table.select(pl.col(pl.String)):
        if (longer := (column.str.len_chars() > LONGEST_EXCEL_CELL).arg_true()).len():
            raise RttError(
                f"Row {longer[0] + 1:,} has a text of over {LONGEST_EXCEL_CELL:,} characters, "
                "which Excel would cut. Write CSV or Parquet; the translations are saved."
            )
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if value is None or value == "" or _suits_excel(value):
            return None if value == "" else value
        text = WriteOnlyCell(sheet, _NOT_XML.sub(lambda it: f"_x{ord(it[0]):04X}_", str(value)))
        # Left to itself, openpyxl takes "=..." for a formula and "#N/A" for an error.
        text.data_type = "s"
        return text

    sheet.append(list(map(cell, headings)))
    for row in table.iter_rows():
        sheet.append(list(map(cell, row)))
    book.save(path)


def _suits_excel(value: object) -> bool:
    if isinstance(value, int | float):
        return abs(value) < LARGEST_EXACT_IN_EXCEL
    return isinstance(value, date | time) and not getattr(value, "tzinfo", None)


_WRITERS: dict[str, Writer] = {
    ".csv": _delimited(","),
    ".tsv": _delimited("\t"),
    ".xlsx": _excel,
    ".parquet": lambda table, _, path: table.write_parquet(path),
    ".jsonl": lambda table, _, path: table.write_ndjson(path),
}
