"""Spearman's rho over a few pivots, with a permutation p and a bootstrap interval."""

from collections.abc import Sequence
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtt_assets.stats.bootstrap import RESAMPLES, Floats, estimate

MIN_PAIRS = 3
EXACT_UP_TO = 8
RANDOM_PERMUTATIONS = 99_999
CONSTANT_SCORE = "the score is the same for every pivot"
CONSTANT_PREDICTOR = "the predictor is the same for every pivot"


class Correlation(NamedTuple):
    n: int
    rho: float | None = None
    p_value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    reason: str | None = None


def spearman(x: Sequence[float | None], y: Sequence[float | None], seed: int) -> Correlation:
    """Over the pairs where both values are there."""
    # Rounded, so that equal scores reached by different sums stay tied.
    pairs = np.array([x, y], dtype=float).round(12)
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    n = pairs.shape[1]
    if n < MIN_PAIRS:
        return Correlation(n, reason=f"needs {MIN_PAIRS} pivots with both values, and has {n}")
    drawn = np.random.default_rng(seed).integers(n, size=(RESAMPLES, n))
    first, second = _centred_ranks(pairs[:, np.vstack([np.arange(n), drawn])])
    with np.errstate(invalid="ignore"):
        rho = (first * second).sum(axis=1) / np.sqrt(
            (first**2).sum(axis=1) * (second**2).sum(axis=1)
        )
    found = estimate(rho)
    if found.value is None:
        return Correlation(n, reason=CONSTANT_SCORE if first[0].any() else CONSTANT_PREDICTOR)
    p_value = _two_sided_p(first[0], second[0], seed)
    return Correlation(n, found.value, p_value, found.ci_low, found.ci_high)


def _centred_ranks(values: Floats) -> Floats:
    """Half of how many are below, less how many are above. scipy.stats is slow to import."""
    is_above = values[..., :, None] > values[..., None, :]
    return np.asarray((is_above.sum(axis=-1) - is_above.sum(axis=-2)) / 2)


def _two_sided_p(first: Floats, second: Floats, seed: int) -> float:
    """As scipy.stats.permutation_test defines it, but with the orders made only once.

    Ranks are multiples of a half, so these sums are exact and ties need no tolerance.
    """
    null = first[_orders(len(first), seed)] @ second
    observed = first @ second
    return float(min(1, 2 * min((null <= observed).mean(), (null >= observed).mean())))


@cache
def _orders(n: int, seed: int) -> NDArray[np.intp]:
    if n <= EXACT_UP_TO:
        return np.array(list(permutations(range(n))))
    orders = np.tile(np.arange(n), (1 + RANDOM_PERMUTATIONS, 1))
    # The observed order stays in, so that p is never 0.
    orders[1:] = np.random.default_rng(seed).permuted(orders[1:], axis=1)
    return orders
