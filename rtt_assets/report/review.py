"""What review.html holds: every report and round, packed so that the page opens at once.

An index of all rows is unpacked on opening, and the texts only as they are shown or searched.
"""

import base64
import gzip
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from rtt_assets.measures import HARMS
from rtt_assets.measures.measure import FindingHarm
from rtt_assets.report.entries import REPORT, Entries
from rtt_assets.report.results import Results

MOST_ROWS = 400_000
MOST_CHARACTERS = 100_000_000
# Of packed texts. With the index and in base 64, the page then stays under 25 MB.
MOST_BYTES = 15_000_000
REPORTS_IN_A_PART = 64
RIGHT_TO_LEFT = ("Arab", "Aran", "Hebr", "Thaa", "Syrc", "Nkoo")


class Packed(NamedTuple):
    parts: list[str]
    """The index, then the texts."""
    reports: int
    left_out: int
    damaged_left_out: int


def pack(results: Results) -> Packed:
    entries = Entries(results)
    ranked = entries.reports_worst_first()
    fits = (pl.col("rows").cum_sum() <= MOST_ROWS) & (
        (pl.col("rows") * pl.col("size")).cum_sum() <= MOST_CHARACTERS
    )
    reports = ranked.filter(fits).with_row_index("report")
    rows = entries.of(reports.select("report", *REPORT)).sort("report", "cell")
    parts, places, size = list[bytes](), list[int](), 0
    for texts, own_places in _parts(reports, rows):
        if (size := size + len(part := _zipped(texts))) > MOST_BYTES:
            break
        parts.append(part)
        places += own_places
    reports = reports.head(len(parts) * REPORTS_IN_A_PART)
    rows = rows.head(len(places) // 2)
    marks = rows["marks"].unique(maintain_order=True)
    index = _about(results) | {
        "cells": entries.cells,
        "critical": entries.critical,
        "ids": reports["report_id"].to_list(),
        "marks": [json.loads(it) for it in marks],
        "rows": {
            "marks": rows["marks"].cast(pl.Enum(marks)).to_physical().to_list(),
            "pivot": places[::2],
            "text": places[1::2],
            **rows.select("report", "cell", "among", "harm", "chrf").to_dict(as_series=False),
        },
    }
    gone = ranked.slice(len(reports))
    packed = [base64.b64encode(it).decode() for it in (_zipped(index), *parts)]
    own = int((~reports["is_sample"]).sum())
    return Packed(packed, own, len(gone), int((gone["harm"] > 0).sum()))


def _parts(reports: pl.DataFrame, rows: pl.DataFrame) -> Iterator[tuple[list[Any], list[int]]]:
    """Each report's distinct texts, its baseline first; and each row's two places among them."""
    own_rows = rows.group_by("report", maintain_order=True).agg("pivot_text", "text")
    for part in own_rows.with_columns(reports["original"]).iter_slices(REPORTS_IN_A_PART):
        texts, places = [], []
        for _, pivots, answers, original in part.iter_rows():
            known = {original: 0}
            for pair in zip(pivots, answers, strict=True):
                places += [known.setdefault(it, len(known)) for it in pair]
            texts.append(list(known))
        yield texts, places


def _zipped(content: object) -> bytes:
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return gzip.compress(text.encode(errors="replace"), compresslevel=5, mtime=0)


def _about(results: Results) -> dict[str, Any]:
    study = results.study
    languages = map(study.language, results.languages["pivot_lang"])
    return {
        "languages": {
            it.code: [it.name, "rtl" if it.script in RIGHT_TO_LEFT else "ltr"] for it in languages
        },
        "harms": {it.name: [it.title, isinstance(it, FindingHarm)] for it in HARMS},
        "oneWay": study.one_way,
        "perPart": REPORTS_IN_A_PART,
    }
