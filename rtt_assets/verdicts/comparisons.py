"""Paired differences: one translator against another, and a model against its earlier self."""

from collections.abc import Callable, Iterator
from itertools import combinations, product
from typing import NamedTuple

import polars as pl

from rtt_assets.measures.chrf import CHRF
from rtt_assets.measures.labels import LOST
from rtt_assets.measures.per_report import DOWNSTREAM, per_report
from rtt_assets.stats.bootstrap import Resamples
from rtt_assets.stats.paired import difference
from rtt_assets.study.grid import Cell
from rtt_assets.study.model import Study

ScoresOf = Callable[[Cell], pl.DataFrame]
"""A cell's rows of `report_scores` in the order of their ids; none if it is not current."""
COMPARED = (LOST.name, *DOWNSTREAM)


class Comparison(NamedTuple):
    translator: str
    pivot_lang: str
    round: int
    other: str
    metric: str
    value: float
    other_value: float
    difference: float
    ci_low: float
    ci_high: float
    better: str | None


class Change(NamedTuple):
    translator: str
    pivot_lang: str
    round: int
    metric: str
    before: float
    after: float
    difference: float
    ci_low: float
    ci_high: float
    n: int
    what_changed: str


def compare_translators(
    study: Study, scores_of: ScoresOf, resamples_of: Callable[[str], Resamples]
) -> Iterator[Comparison]:
    """Each round is one family, with Bonferroni's correction. A copy earns no credit here."""
    pairs = [it for it in combinations(study.routes, 2) if it[0].language == it[1].language]
    for round_, (one, other) in product(study.rounds, pairs):
        alpha = 0.05 / (len(pairs) * len(COMPARED))
        frames = scores_of(other.cell(round_)), scores_of(one.cell(round_))
        for metric in COMPARED if all(map(len, frames)) else ():
            first, second = (per_report(it, metric, credit_copies=False) for it in frames)
            if found := difference(first, second, resamples_of(one.language.code)):
                ahead = (one if (found.value > 0) != (metric == LOST.name) else other).translator
                yield Comparison(
                    *one.cell(round_),
                    other.translator,
                    metric,
                    found.second,
                    found.first,
                    found.value,
                    *found.interval(alpha),
                    ahead if found.exceeds(0, alpha) else None,
                )


def before_and_after(
    cell: Cell, before: pl.DataFrame, after: pl.DataFrame, what_changed: str, resamples: Resamples
) -> Iterator[Change]:
    for metric in (*COMPARED, CHRF.name):
        if found := difference(per_report(before, metric), per_report(after, metric), resamples):
            values = found.first, found.second, found.value, *found.interval()
            yield Change(*cell, metric, *values, len(after), what_changed)
