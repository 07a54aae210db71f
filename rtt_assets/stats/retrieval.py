"""Where each original ranks when its round trip is the query."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtt_assets.stats.bootstrap import Floats

# One text embedded in two batches differs by rounding, which must not break a tie.
TIE = 1e-6
QUERIES_AT_ONCE = 512


class Retrieval(NamedTuple):
    reciprocal_rank: Floats
    tied: NDArray[np.bool_]


def retrieve(
    queries: NDArray[np.float32],
    pool: NDArray[np.float32],
    empty: NDArray[np.bool_],
    own: Sequence[int],
) -> Retrieval:
    """Query i looks for row `own[i]` of the pool, by cosine. Ties take the worst rank."""
    targets = _unit(pool)
    reciprocal_rank = np.zeros(len(queries))
    tied = np.zeros(len(queries), dtype=bool)
    asked = np.flatnonzero(~empty)
    for start in range(0, len(asked), QUERIES_AT_ONCE):
        rows = asked[start : start + QUERIES_AT_ONCE]
        similarity = _unit(queries[rows]) @ targets.T
        target = similarity[np.arange(len(rows)), np.take(own, rows), None]
        rank = (similarity >= target - TIE).sum(axis=1)
        reciprocal_rank[rows] = 1 / rank
        tied[rows] = rank - (similarity > target + TIE).sum(axis=1) > 1
    return Retrieval(reciprocal_rank, tied)


def _unit(vectors: NDArray[np.float32]) -> Floats:
    wide = vectors.astype(np.float64)
    wide /= np.linalg.norm(wide, axis=1, keepdims=True)
    return wide
