"""The rows of one sheet of an Excel workbook."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from rtt_assets.cohort import limits
from rtt_assets.cohort.table.columns import (
    HEADER_WITHIN_ROWS,
    Column,
    Header,
    Row,
    as_text,
    find_header,
    no_such_column,
    plain,
    positions,
)
from rtt_assets.errors import StudyError


def excel_rows(path: Path, columns: Sequence[Column], sheet_name: str | None) -> list[Row]:
    with _opened(path, columns, sheet_name) as (sheet, header):
        return list(_filled_rows(sheet, header, columns, path))


def excel_table(
    path: Path, columns: Sequence[Column], sheet_name: str | None
) -> tuple[list[str], list[list[object]]]:
    """The headings, and all the values of each row down to the last that has any."""
    rows: list[list[object]] = []
    with _opened(path, columns, sheet_name) as (sheet, header):
        for at, cells in enumerate(sheet.iter_rows(min_row=header.number + 1)):
            limits.check_blank_rows(at - len(rows), path)
            if any(cell.value is not None for cell in cells):
                limits.check_rows_read(at + 1, path)
                rows += [[]] * (at - len(rows))
                rows.append(list(map(_value, cells)))
    return header.headings, rows


@contextmanager
def _opened(
    path: Path, columns: Sequence[Column], sheet_name: str | None
) -> Iterator[tuple[Any, Header]]:
    with path.open("rb") as file, warnings.catch_warnings():
        # They are about styles and the like, and some quote a cell.
        warnings.simplefilter("ignore")
        try:
            limits.check_unpacked_size(sum(it.file_size for it in ZipFile(file).infolist()), path)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            yield _choose_sheet(book.worksheets, sheet_name, columns, path)
        except StudyError, MemoryError:
            raise
        except Exception:  # openpyxl has no error class for a damaged file.
            raise StudyError(
                f"{path} is damaged, or is no .xlsx workbook. Save it again as .xlsx or "
                '"CSV UTF-8"; if it is a zip archive, unpack it.'
            ) from None


def _choose_sheet(
    sheets: list[Any], name: str | None, columns: Sequence[Column], path: Path
) -> tuple[Any, Header]:
    chosen = [sheet for sheet in sheets if name is None or plain(sheet.title) == plain(name)]
    if not chosen:
        raise StudyError(
            f"{path} has no sheet {name!r}. Set `sheet` under [cohort] to one of {_titles(sheets)}."
        )
    found = [(sheet, header) for sheet in chosen if (header := _header(sheet, columns, path))]
    if not found:
        raise no_such_column(columns[0], f"The sheet {name!r} of {path}" if name else path)
    if len(found) > 1:
        raise StudyError(
            f"Several sheets of {path} have a column {columns[0].name!r}. Set `sheet` under "
            f"[cohort] to one of {_titles([sheet for sheet, _ in found])}."
        )
    return found[0]


def _titles(sheets: list[Any]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets)


def _header(sheet: Any, columns: Sequence[Column], path: Path) -> Header | None:
    # Some programs record too small an extent, and the rows beyond it would be lost.
    sheet.reset_dimensions()
    top = enumerate(sheet.iter_rows(max_row=HEADER_WITHIN_ROWS), 1)
    rows = (Header(n, [_shown(cell, columns[0], path) for cell in cells]) for n, cells in top)
    return find_header(rows, columns)


def _filled_rows(
    sheet: Any, header: Header, columns: Sequence[Column], path: Path
) -> Iterator[Row]:
    wanted = list(zip(positions(header.headings, columns, path), columns, strict=True))
    width = max(at for at, heading in enumerate(header.headings, 1) if heading)
    first = header.number + 1
    filled = 0
    for number, cells in enumerate(sheet.iter_rows(min_row=first, max_col=width), first):
        if any(cell.value is not None and str(cell.value).strip() for cell in cells):
            filled += 1
            limits.check_rows_read(filled, path)
            yield Row(number, [_shown(cells[at], column, path) for at, column in wanted])
        else:
            limits.check_blank_rows(number - header.number - filled, path)


def _shown(cell: Any, column: Column, path: Path) -> str:
    if cell.data_type == "n" and (cell.value or 0) >= 1e15:
        # Excel keeps 15 digits.
        return f"{cell.value:.14E}"
    return as_text(_value(cell), column, path)


def _value(cell: Any) -> object:
    value = cell.value
    if isinstance(value, str):
        # A carriage return is stored as _x000D_.
        return unescape(value)
    # The number 7 in the format 000 is 007 on the screen and in a CSV export.
    is_whole = value is not None and cell.data_type == "n" and value >= 0 and value % 1 == 0
    if is_whole and re.fullmatch("00+", cell.number_format):
        return str(int(value)).zfill(len(cell.number_format))
    return value
