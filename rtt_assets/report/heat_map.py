"""Findings lost and invented, by language, on one scale."""

import textwrap

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rtt_assets.report.canvas import LETTERS_IN_AN_INCH, Margins, sheet, title
from rtt_assets.report.results import Results

MEASURES = {"lost": "Lost", "invented": "Gained"}
MOST_FINDINGS, LONGEST_NAME = 30, 30


def heat_map(results: Results) -> Figure | None:
    rows = results.damage.filter(pl.col("measure").is_in(list(MEASURES)), round=results.first_round)
    rows = rows.drop_nulls(["finding", "value"])
    worst_first = (
        rows.group_by("finding")
        .agg(pl.sum("count"))
        .filter(pl.col("count") > 0)
        .sort("count", "finding", descending=[True, False])
    )
    if not (findings := worst_first["finding"].head(MOST_FINDINGS).to_list()):
        return None
    rows = rows.filter(pl.col("finding").is_in(findings))
    pivots, translators = results.languages["pivot_lang"].to_list(), list(results.study.translators)
    names = [textwrap.shorten(it, LONGEST_NAME, placeholder="…") for it in findings]
    margins = Margins(0.3 + max(map(len, names)) / LETTERS_IN_AN_INCH, 1.3, 0.8, 0.25)
    size = max(2.0, 0.47 * len(pivots)), max(0.8, 0.25 * len(findings))
    figure, grid = sheet(len(translators), len(MEASURES), *size, margins)
    darkest = max([0.05, *rows["value"]])
    for panels, translator in zip(grid, translators, strict=True):
        for axes, (measure, what) in zip(panels, MEASURES.items(), strict=True):
            rates = np.full((len(findings), len(pivots)), np.nan)
            own = rows.filter(translator=translator, measure=measure)
            for finding, pivot, rate in own.select("finding", "pivot_lang", "value").iter_rows():
                y, x = findings.index(finding), pivots.index(pivot)
                rates[y, x] = rate
                if rate:
                    ink = "white" if rate > 0.55 * darkest else "black"
                    said = f"{rate:.0%}" if rate >= 0.01 else "<1%"
                    axes.text(x + 0.5, y + 0.5, said, ha="center", va="center", color=ink, size=9)
            mesh = axes.pcolormesh(rates, cmap="Blues", vmin=0, vmax=darkest, edgecolors="white")
            axes.set_facecolor("#DDDDDD")
            axes.invert_yaxis()
            axes.set_xticks(np.arange(len(pivots)) + 0.5, results.languages["language"])
            for label in axes.get_xticklabels():
                label.set(rotation=40, ha="right", rotation_mode="anchor")
            shown = names if axes is panels[0] else []
            axes.set_yticks(np.arange(len(shown)) + 0.5, shown)
            title(axes, f"{what}: {translator}")
    box = grid[0][-1].get_position()
    bar = figure.add_axes(
        (box.x1 + 0.2 / figure.get_figwidth(), box.y0, 0.15 / figure.get_figwidth(), box.height)
    )
    figure.colorbar(mesh, bar, format=PercentFormatter(1, 0), label="Share of reports")
    return figure
