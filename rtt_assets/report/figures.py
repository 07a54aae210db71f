"""The figures. Shape and line style repeat what colour says, so none needs colour vision."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from rtt_assets.measures import SCORE_NAMED
from rtt_assets.measures.per_report import DOWNSTREAM
from rtt_assets.measures.wording import TITLES, rho_and_p
from rtt_assets.report.canvas import (
    LETTERS_IN_AN_INCH,
    STYLE,
    Margins,
    Picture,
    render,
    sheet,
    title,
)
from rtt_assets.report.heat_map import heat_map
from rtt_assets.report.results import Results

# Okabe and Ito's palette. The lengths share no factor, so every pivot has its own look.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777"]
MARKERS = "os^DvP*X<"
LINES = ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))]
Look = dict[str, Any]


def draw_all(results: Results) -> dict[str, Picture]:
    if not results.scores:
        return {}
    with matplotlib.rc_context(STYLE):
        return {name: render(figure) for name, figure in _figures(results)}


def _figures(results: Results) -> Iterator[tuple[str, Figure]]:
    """Only those that the study can bear on."""
    if findings := heat_map(results):
        yield "findings", findings
    if not results.study.one_way and len(results.study.pivots) > 1:
        yield "difficulty", _difficulty(results)
    predictors = ["chrf", *(["comet"] if results.study.comet else [])]
    yield from ((it, _against(results, it)) for it in predictors if it in results.predictors)
    if results.by_round:
        yield "rounds", _by_round(results, DOWNSTREAM)
        yield from ((f"{it}_by_round", _by_round(results, [it])) for it in predictors)
        yield "lengths", _by_round(results, ["characters", "tokens"])


def _difficulty(results: Results) -> Figure:
    """Each pivot has its own place within its category, so that no point hides another."""
    languages, translators = results.languages, list(results.study.translators)
    categories = languages["difficulty"].fill_null(0).to_numpy()
    places = np.arange(len(categories)) + 0.7 * np.cumsum(
        np.diff(categories, prepend=categories[0]) != 0
    )
    place_of = dict(zip(languages["pivot_lang"], places, strict=True))
    margins = Margins(below=0.9 + 0.22 * len(translators), between=0.9)
    figure, (panels,) = sheet(1, 2, max(3.8, 0.35 * len(places)), 2.6, margins)
    for axes, metric in zip(panels, DOWNSTREAM, strict=True):
        for at, translator in enumerate(translators):
            rows = _rows(results, metric, translator=translator, round=results.first_round)
            shift = 0.5 * (at - (len(translators) - 1) / 2) / len(translators)
            x = [place_of[pivot] + shift for pivot in rows["pivot_lang"]]
            label = _with_rho(results, translator, "difficulty", metric)
            _points(axes, x, rows, _look(at) | {"linestyle": "none", "label": label})
        names = (f"{name} ({level or 'none'})" for _, name, level in languages.iter_rows())
        axes.set_xticks(places, list(names), rotation=35, ha="right", rotation_mode="anchor")
        for group in (places[categories == it] for it in dict.fromkeys(categories)):
            axes.axvspan(group[0] - 0.5, group[-1] + 0.5, color="#F3F3F3", zorder=0)
        _scale([axes], metric)
        title(
            axes,
            f"{TITLES[metric]} after round {results.first_round}, by FSI difficulty",
        )
        axes.legend(loc="upper left", bbox_to_anchor=(-0.05, -0.29), fontsize=9)
    return figure


def _by_round(results: Results, metrics: Sequence[str]) -> Figure:
    rounds, pivots = [0, *results.study.rounds], results.languages["pivot_lang"].to_list()

    def draw(axes: Axes, metric: str, translator: str) -> None:
        for at, pivot in enumerate(pivots):
            rows = _rows(results, metric, translator=translator, pivot_lang=pivot)
            # Side by side, so that their intervals do not hide each other.
            shift = 0.08 * rounds[-1] * (at - (len(pivots) - 1) / 2) / max(8, len(pivots))
            x = rows["round"].to_numpy() + shift * (rows["round"] > 0).to_numpy()
            if len(rows) and not SCORE_NAMED[metric].of_originals:
                # The originals agree with themselves.
                whole = pl.lit(float((SCORE_NAMED[metric].within or (0, 1))[1]))
                start = rows.head(1).with_columns(value=whole, ci_low=whole, ci_high=whole)
                rows, x = pl.concat([start, rows]), np.insert(x, 0, 0)
            _points(axes, x, rows, _look(at))
        axes.set_xticks(rounds)
        axes.set_xlabel("Round trips")
        title(axes, translator)

    return _panels(results, metrics, draw, with_lines=True)


def _against(results: Results, predictor: str) -> Figure:
    def draw(axes: Axes, metric: str, translator: str) -> None:
        for at, pivot in enumerate(results.languages["pivot_lang"]):
            cell = {"translator": translator, "pivot_lang": pivot, "round": results.first_round}
            x, y = _rows(results, predictor, **cell), _rows(results, metric, **cell)
            if len(x) and len(y):
                _points(axes, x["value"], y, _look(at) | {"linestyle": "none", "markersize": 7})
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.set_xlim(*_within(axes.get_xlim(), predictor))
        axes.set_xlabel(f"{TITLES[predictor]} after round {results.first_round}")
        title(axes, _with_rho(results, translator, predictor, metric))

    return _panels(results, DOWNSTREAM, draw, with_lines=False)


def _panels(
    results: Results,
    metrics: Sequence[str],
    draw: Callable[[Axes, str, str], None],
    with_lines: bool,
) -> Figure:
    """A row for each metric and a column for each translator, with one legend of pivots."""
    translators, languages = list(results.study.translators), results.languages
    names = [f"{name} ({level})" if level else name for _, name, level in languages.iter_rows()]
    legend = 0.9 + max(14, *map(len, names)) / LETTERS_IN_AN_INCH
    height = max(2.3, 0.22 * (len(names) + 1) / len(metrics) - 0.6)
    width = 3.6 if len(translators) > 1 else 5.5
    figure, grid = sheet(len(metrics), len(translators), width, height, Margins(right=legend))
    for row, metric in zip(grid, metrics, strict=True):
        for axes, translator in zip(row, translators, strict=True):
            draw(axes, metric, translator)
        _scale(row, metric)
    style: Look = {} if with_lines else {"linestyle": "none"}
    lines = [Line2D([], [], **_look(at) | style) for at in range(len(names))]
    figure.legend(lines, names, loc="center right", title="Language (difficulty)", handlelength=3)
    return figure


def _points(axes: Axes, x: Any, rows: pl.DataFrame, look: Look) -> None:
    axes.vlines(x, rows["ci_low"], rows["ci_high"], color=look["color"], linewidth=0.7, alpha=0.7)
    axes.plot(x, rows["value"], clip_on=False, **look)


def _scale(row: Sequence[Axes], metric: str) -> None:
    """One for a whole row."""
    lows, highs = zip(*(it.get_ylim() for it in row), strict=True)
    for axes in row:
        axes.set_ylim(*_within((min(lows), max(highs)), metric))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
        axes.tick_params(labelleft=axes is row[0])
    row[0].set_ylabel(TITLES[metric])


def _within(limits: tuple[float, float], metric: str) -> tuple[float, float]:
    """An axis does not run past what its score can be."""
    low, high = SCORE_NAMED[metric].within or (-np.inf, np.inf)
    return max(low, limits[0]), min(high, limits[1])


def _look(at: int) -> Look:
    return {
        "color": COLOURS[at % len(COLOURS)],
        "marker": MARKERS[at % len(MARKERS)],
        "linestyle": LINES[at % len(LINES)],
        "linewidth": 1.3,
        "markersize": 5,
    }


def _rows(results: Results, metric: str, **cell: object) -> pl.DataFrame:
    return results.metrics.filter(metric=metric, **cell).drop_nulls("value")


def _with_rho(results: Results, translator: str, predictor: str, metric: str) -> str:
    rows = results.correlations.drop_nulls("rho").filter(
        translator=translator, round=results.first_round, predictor=predictor, metric=metric
    )
    return ": ".join([translator, *map(rho_and_p, rows.to_dicts())])
