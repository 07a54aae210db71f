"""The rows of a JSON Lines file, whose records need not all have the same keys."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rtt_assets.cohort import limits
from rtt_assets.cohort.files import text_lines
from rtt_assets.cohort.table.columns import Column, Row, as_text, no_such_column, position
from rtt_assets.errors import StudyError

# As pairs, because a dict would hide a key that occurs twice.
DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, strict=False)
HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def json_rows(path: Path, columns: Sequence[Column], encoding: str | None) -> Iterator[Row]:
    seen = set()
    for number, line in enumerate(text_lines(path, encoding), 1):
        if not line.strip():
            yield Row(number, [])
            continue
        pairs = _record(line, number, path)
        keys = [key for key, _ in pairs]
        cells = []
        for column in columns:
            at = position(keys, column, path)
            if at is not None:
                seen.add(column)
            cells.append("" if at is None else as_text(pairs[at][1], column, path))
        _refuse_halves(cells, number, path)
        yield Row(number, cells)
    for column in columns:
        if column not in seen:
            raise no_such_column(column, path)


def json_table(path: Path, encoding: str | None) -> tuple[list[str], list[list[object]]]:
    """Every key, and each record's values for those that had come by then."""
    headings: dict[str, None] = {}
    rows: list[list[object]] = []
    for number, line in enumerate(text_lines(path, encoding), 1):
        if line.strip():
            limits.check_rows_read(len(rows) + 1, path)
            _record(line, number, path)
            record = json.loads(line, strict=False)
            _refuse_halves([json.dumps(record, ensure_ascii=False)], number, path)
            headings |= dict.fromkeys(record)
            rows.append(list(map(record.get, headings)))
    return list(headings), rows


def _refuse_halves(texts: Sequence[str], number: int, path: Path) -> None:
    if any(map(HALF_A_CHARACTER.search, texts)):
        raise StudyError(
            f"Line {number:,} of {path} has a \\u escape that is half a character. Remove it."
        )


def _record(line: str, number: int, path: Path) -> tuple[tuple[str, object], ...]:
    try:
        record = DECODER.decode(line.strip())
    except ValueError, RecursionError:
        record = None
    if not isinstance(record, tuple):
        raise StudyError(
            f"Line {number:,} of {path} is not a JSON object. JSON Lines has one whole object on "
            "each line; `jq -c '.[]'` makes that of a JSON array."
        )
    return record
