"""Parts of report.html that take more than a line of its template."""

import re
from typing import Any

import polars as pl
from markupsafe import Markup, escape

from rtt_assets.measures.labels import LOST
from rtt_assets.measures.wording import share
from rtt_assets.report.grid import listed


def of_any_finding(damage: pl.DataFrame, measure: str) -> dict[str, Any]:
    return damage.filter(pl.col("finding").is_null(), measure=measure).row(0, named=True)


def lost_most_often(damage: pl.DataFrame) -> str:
    """Given one cell's rows. All of a tie are named."""
    rows = damage.filter(pl.col("count") > 0, measure=LOST.name).drop_nulls("finding")
    most = rows.filter(pl.col("count") == pl.col("count").max())
    if most.is_empty():
        return ""
    names = listed(most["finding"].to_list()) if len(most) <= 3 else f"{len(most)} findings"
    return f"{names} ({most['count'][0]:,}{' each' * (len(most) > 1)})"


def who_keeps_more(rows: pl.DataFrame) -> str:
    """Given the rows of `comparisons` for one pair of translators, round and metric."""
    one, other = rows.select("translator", "other").row(0)
    wins = [
        f"{name} in {listed(own['language'].to_list())}"
        for (name,), own in rows.drop_nulls("better").group_by("better", maintain_order=True)
    ]
    if not wins:
        return f"no difference between {one} and {other} is shown"
    return "; ".join(wins) + "; no difference is shown elsewhere" * rows["better"].has_nulls()


def lost_since(rows: pl.DataFrame) -> str:
    """Given the rows of `changes` for lost findings."""
    ways = {"more": pl.col("ci_low") > 0, "fewer": pl.col("ci_high") < 0}
    said = ["language", "translator", "before", "after"]
    moved = {
        word: [
            f"{language} with {translator} ({share(before)} to {share(after)})"
            for language, translator, before, after in rows.filter(is_so).select(said).iter_rows()
        ]
        for word, is_so in ways.items()
    }
    parts = [f"{word} reports lose a finding in {listed(it)}" for word, it in moved.items() if it]
    return f"Now {'; '.join(parts)}." if parts else "No change in lost findings is shown."


def with_code(sentence: str) -> Markup:
    """Sentences are written for the terminal, with backticks around what is typed."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))
