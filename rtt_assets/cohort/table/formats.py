"""The rows of a table in any format. A format's library is imported only for its own files."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from rtt_assets.cohort import limits
from rtt_assets.cohort.files import first_bytes
from rtt_assets.cohort.table.columns import Column, Row
from rtt_assets.cohort.table.delimited import delimited_rows
from rtt_assets.cohort.table.json_lines import json_rows
from rtt_assets.errors import StudyError

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def table_rows(
    path: Path, columns: Sequence[Column], encoding: str | None, sheet: str | None = None
) -> Iterator[Row]:
    """The rows that are not blank, within the limits."""
    filled = blank = size = 0
    for row in _rows(path, columns, encoding, sheet):
        if not row.cells:
            blank += 1
            limits.check_blank_rows(blank, path)
            continue
        filled += 1
        limits.check_rows_read(filled, path)
        # A workbook stores a text once, however many cells show it.
        size += sum(map(len, row.cells))
        limits.check_unpacked_size(size, path)
        yield row


def _rows(
    path: Path, columns: Sequence[Column], encoding: str | None, sheet: str | None
) -> Iterable[Row]:
    match format_of(path):
        case "excel":
            from rtt_assets.cohort.table.excel import excel_rows

            return excel_rows(path, columns, sheet)
        case "parquet":
            from rtt_assets.cohort.table.parquet import parquet_rows

            return parquet_rows(path, columns)
        case "json":
            return json_rows(path, columns, encoding)
        case "delimited":
            return delimited_rows(path, columns, encoding)


def format_of(path: Path) -> Literal["excel", "parquet", "json", "delimited"]:
    match first_bytes(path):
        case b"PK\x03\x04":
            return "excel"
        case b"PAR1":
            return "parquet"
        case b"\xd0\xcf\x11\xe0":
            raise StudyError(
                f"{path} is an old .xls workbook, or has a password. Save it as .xlsx without one."
            )
    return "json" if path.name.lower().removesuffix(".gz").endswith(JSON_SUFFIXES) else "delimited"
