"""How a translator's scores follow difficulty, chrF and COMET, over its pivots."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import polars as pl

from rtt_assets.stats.correlation import Correlation, spearman
from rtt_assets.study.grid import Cell
from rtt_assets.study.model import Study

PREDICTORS = ("difficulty", "chrf", "comet")
METRICS = ("kappa", "kappa_binary", "kappa_macro", "mrr")
OWN_REPORTS = "each language has reports of its own"
COLUMNS = ["translator", "round", "predictor", "metric", *Correlation._fields, "note"]

Values = Mapping[tuple[Cell, str], float | None]
"""Each current cell's metrics, and every cell's `difficulty`."""


def values_in(metrics: pl.DataFrame, study: Study) -> Values:
    rows = metrics.select(*Cell._fields, "metric", "value").iter_rows()
    values = {(Cell(*cell), metric): value for *cell, metric, value in rows}
    for cell in study.cells:
        values[cell, "difficulty"] = study.route_of(cell).language.difficulty
    return values


def not_current(values: Values, cells: Sequence[Cell]) -> list[str]:
    """The pivots of those cells that have no scores."""
    return list(dict.fromkeys(it.pivot_lang for it in cells if (it, "kappa") not in values))


def correlate(
    values: Values, cells: Sequence[Cell], predictor: str, metric: str, seed: int
) -> Correlation:
    x, y = ([values[cell, name] for cell in cells] for name in (predictor, metric))
    return spearman(x, y, seed)


def correlations(study: Study, values: Values) -> Iterator[tuple[Any, ...]]:
    for translator, round_ in product(study.translators, study.rounds):
        cells = [route.cell(round_) for route in study.routes_of(translator)]
        waiting = not_current(values, cells)
        for predictor, metric in product(PREDICTORS, METRICS):
            note = None
            if predictor == "comet" and not study.comet:
                found = Correlation(0, reason="COMET is not computed")
            elif waiting:
                found = Correlation(0, reason=f"not current: {', '.join(waiting)}")
            else:
                found = correlate(values, cells, predictor, metric, study.seed)
                left_out = [
                    it.pivot_lang
                    for it in cells
                    if None in (values[it, predictor], values[it, metric])
                ]
                notes = [f"no value for {', '.join(left_out)}"] * bool(left_out)
                note = "; ".join(notes + [OWN_REPORTS] * study.one_way) or None
            yield translator, round_, predictor, metric, *found, note
