"""Tests of a rate whose error holds however often one looks, and whenever one stops.

While the rate is at its limit or beyond, the likelihood ratio of a fixed mixture of better rates
is a supermartingale, so it ever reaches 1 / ERROR with a chance of at most ERROR (Ville). That
holds too for the mean of any scores between 0 and 1, whose sum is then the count.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from rtt_assets.stats.bootstrap import Floats

# The promise is 2.5%. The rest is room for what the theory leaves out, as that kappa is a ratio.
ERROR = 0.02
LARGEST_SAMPLE = 1_000_000
# The better rates, by their odds against the limit's. Much rests on a flawless one, so that such a
# route passes 5% after 86 reports, where a test that may look only once takes 72.
_ODDS = np.array([1e-9, 0.01, 0.05, 0.15, 0.3, 0.45, 0.6, 0.75, 0.85, 0.93, 0.97])
_WEIGHTS = np.array([0.35, 0.08, 0.1, 0.12, 0.11, 0.09, 0.06, 0.04, 0.025, 0.015, 0.01])


def log_ratio(count: Floats | float, n: Floats | int, limit: float) -> Floats:
    """The evidence that the rate is under the limit."""
    rates = limit * _ODDS / (1 - limit + limit * _ODDS)
    bad, good = np.log(rates / limit), np.log((1 - rates) / (1 - limit))
    logs = np.multiply.outer(count, bad) + np.multiply.outer(n - count, good)
    return np.asarray(np.logaddexp.reduce(logs + np.log(_WEIGHTS), axis=-1))


@lru_cache(maxsize=4096)
def is_under(count: float, n: int, limit: float) -> bool:
    return bool(log_ratio(count, n, limit) >= -np.log(ERROR))


def is_over(count: float, n: int, limit: float) -> bool:
    return is_under(n - count, n, 1 - limit)


def upper_end(count: float, n: int) -> float:
    """The lowest limit that the rate is shown to be under, to five digits."""
    steps = 100_000
    return (
        1 + bisect_left(range(1, steps), True, key=lambda it: is_under(count, n, it / steps))
    ) / steps


def lower_end(count: float, n: int) -> float:
    return 1 - upper_end(n - count, n)


def smallest(n: int, is_enough: Callable[[int], bool]) -> int | None:
    """The first sample size from `n` on that is enough. None where none within reach is."""
    sizes = range(n, LARGEST_SAMPLE)
    return sizes[at] if (at := bisect_left(sizes, True, key=is_enough)) < len(sizes) else None
