"""The rows of a CSV or TSV file."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from rtt_assets.cohort import limits
from rtt_assets.cohort.files import text_lines
from rtt_assets.cohort.table.columns import (
    HEADER_WITHIN_ROWS,
    Column,
    Header,
    Row,
    find_header,
    no_such_column,
    plain,
    positions,
)
from rtt_assets.errors import StudyError

DELIMITERS = ",;\t|"
# `text_lines` never gives it.
NO_DELIMITER = "\0"
MAX_HEADER_CHARACTERS = 100_000
# With the end-of-file mark of DOS.
BLANK = " \t\n\xa0\x1a"


def delimited_rows(path: Path, columns: Sequence[Column], encoding: str | None) -> Iterator[Row]:
    header, rows = delimited_table(path, columns, encoding)
    wanted = positions(header.headings, columns, path)
    for number, cells in rows:
        filled = _width(cells)
        yield Row(number, [cells[at] if at < filled else "" for at in wanted] if filled else [])


def delimited_table(
    path: Path, columns: Sequence[Column], encoding: str | None
) -> tuple[Header, Iterator[Row]]:
    """The header, and all the fields of each row below it."""
    # The module's own limit is lower, and would stop a long report before it could be named.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_SIZE))
    lines = text_lines(path, encoding)
    top = list(islice(lines, HEADER_WITHIN_ROWS))
    header, delimiter = _header_and_delimiter(top, columns, path)
    return header, _rows(chain(top[header.number :], lines), header, delimiter, columns[0], path)


def _rows(
    lines: Iterable[str], header: Header, delimiter: str, text: Column, path: Path
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number, width = header.number + 1, _width(header.headings)
    # A stray delimiter in the last column shows, however rows are padded.
    is_last = plain(header.headings[width - 1]) == plain(text.name)
    most = math.inf if is_last else len(header.headings)
    try:
        for cells in reader:
            filled = _width(cells)
            if filled and not (filled <= width <= len(cells) <= most):
                raise StudyError(
                    f"Line {number:,} of {path} has {'fewer' if len(cells) < width else 'more'} "
                    "fields than the header. Put double quotes around a text that holds the "
                    "delimiter or a line break, as a spreadsheet does when it saves CSV, and give "
                    "every column a heading."
                )
            if header.number + reader.line_num > number and _are_rows(cells, delimiter):
                raise csv.Error
            yield Row(number, [_as_shown(it) if it[:1] == "=" else it for it in cells])
            number = header.number + reader.line_num + 1
    except csv.Error:
        raise StudyError(
            f"The row at line {number:,} of {path} has a double quote that is not closed or not "
            "doubled. Mend it, or save the file again from a spreadsheet."
        ) from None


def _are_rows(cells: list[str], delimiter: str) -> bool:
    """Whether two stray quotes have joined lines that each make a row."""
    rows = [line.split(delimiter) for line in delimiter.join(cells).split("\n")]
    shapes = {re.sub(r"\d+", "0", row[0]) for row in rows}
    has_ids = len(shapes) == 1 and "0" in shapes.pop()
    if len(cells) < 2 or any(len(row) < len(cells) for row in rows):
        return False
    return has_ids or (delimiter == "\t" and all(len(row) == len(cells) for row in rows))


def _as_shown(cell: str) -> str:
    """Exports write ="007", so that a spreadsheet keeps the zeros."""
    return found[1] if (found := re.fullmatch(r'="([^"]*)"', cell.strip())) else cell


def _header_and_delimiter(
    top: list[str], columns: Sequence[Column], path: Path
) -> tuple[Header, str]:
    """The delimiter is the one that splits some row into the columns that were asked for."""
    top = [line[:MAX_HEADER_CHARACTERS] for line in top]
    stated = re.fullmatch(r'"?sep=(.)"?\n', top[0] if top else "", re.IGNORECASE)
    delimiters = stated[1] if stated else DELIMITERS
    splits = [(row, delimiter) for delimiter in delimiters for row in _split(top, delimiter)]
    header = find_header((row for row, _ in splits), columns)
    if header is None:
        raise no_such_column(columns[0], path)
    if len(header.headings) == 1:
        # A spreadsheet that writes semicolons leaves the commas of a lone column unquoted.
        return header, NO_DELIMITER
    return next(split for split in splits if split[0] is header)


def _split(lines: list[str], delimiter: str) -> Iterator[Header]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in reader:
            yield Header(reader.line_num, cells)


def _width(cells: list[str]) -> int:
    """Empty fields at the end do not count: spreadsheets pad rows to their widest."""
    width = len(cells)
    while width and not cells[width - 1].strip(BLANK):
        width -= 1
    return width
