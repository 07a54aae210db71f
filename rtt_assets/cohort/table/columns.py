"""What all formats share: finding the header and its columns, and a cell's value as text."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from rtt_assets.errors import StudyError

# People put titles and blank rows above the header.
HEADER_WITHIN_ROWS = 50
HEADING_CHARACTERS = 256


class Column(NamedTuple):
    name: str
    cure: str
    """What to do where the table lacks it."""


class Row(NamedTuple):
    number: int
    """Of the line or row, as an editor or a spreadsheet shows it."""
    cells: list[str]
    """Those of the columns that were asked for, in that order; none at all in a blank row."""


class Header(NamedTuple):
    number: int
    headings: list[str]


def find_header(rows: Iterable[Header], columns: Sequence[Column]) -> Header | None:
    """The row that names the first column and most of the others. A title may name one too."""
    names = [plain(column.name) for column in columns]

    def fit(row: Header) -> tuple[int, bool, int, int]:
        filled = [name for name in map(plain, row.headings) if name]
        return sum(name in filled for name in names), len(filled) > 1, -row.number, len(filled)

    return max((row for row in rows if names[0] in map(plain, row.headings)), key=fit, default=None)


def position(headings: Sequence[str], column: Column, path: Path) -> int | None:
    name = plain(column.name)
    matches = [at for at, heading in enumerate(headings) if plain(heading) == name]
    if len(matches) > 1:
        raise StudyError(
            f"{path} has {len(matches)} columns named {column.name!r} (numbers "
            f"{matches[0] + 1} and {matches[1] + 1}), case and spaces aside. Rename all but one."
        )
    return matches[0] if matches else None


def positions(headings: Sequence[str], columns: Sequence[Column], path: Path) -> list[int]:
    found = []
    for column in columns:
        at = position(headings, column, path)
        if at is None:
            raise no_such_column(column, path)
        found.append(at)
    return found


def no_such_column(column: Column, path: Path | str) -> StudyError:
    # The columns are not listed: in a file without a header, they are a report.
    return StudyError(f"{path} has no column {column.name!r}. {column.cure}")


def plain(heading: str) -> str:
    """Cut short, because any cell may be tried as a heading."""
    return " ".join(heading[:HEADING_CHARACTERS].replace("_", " ").casefold().split())


def as_text(value: object, column: Column, path: Path) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | dict):
        raise StudyError(
            f"The column {column.name!r} of {path} holds lists or records, not text. {column.cure}"
        )
    # One missing value makes a data frame store a column of whole numbers as floats.
    if isinstance(value, float | Decimal) and float(value).is_integer():
        return str(int(value))
    return "" if value is None else str(value)
