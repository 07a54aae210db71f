"""How well a low score picks out the damaged reports."""

import numpy as np
from numpy.typing import NDArray

from rtt_assets.stats.bootstrap import WEIGHTS_AT_ONCE, Estimate, Floats, Resamples, estimate

REVIEWED = 0.1


def screen(
    scores: Floats, damaged: NDArray[np.bool_], resamples: Resamples
) -> tuple[Estimate, Estimate]:
    """The AUROC, and the share of damaged texts among the worst-scored tenth.

    Both arrays have a row for each pivot and a column for each report, which is resampled whole.
    """
    order = np.argsort(scores, axis=None)
    report, is_damaged = order % scores.shape[1], damaged.ravel()[order]
    _, tie_starts = np.unique(scores.ravel()[order], return_index=True)
    aurocs, caught = [], []
    for weights in np.array_split(
        resamples.weights, min(2001, 1 + 2001 * len(order) // WEIGHTS_AT_ONCE)
    ):
        drawn = weights[:, report]
        # Of each distinct score, lowest first: how many texts have it, and how many are damaged.
        texts = np.add.reduceat(drawn, tie_starts, axis=1, dtype=np.float64)
        bad = np.add.reduceat(drawn * is_damaged, tie_starts, axis=1, dtype=np.float64)
        good = texts - bad
        good_above = good.sum(axis=1, keepdims=True) - good.cumsum(axis=1) + good / 2
        budget = REVIEWED * texts.sum(axis=1, keepdims=True) - (texts.cumsum(axis=1) - texts)
        with np.errstate(invalid="ignore"):
            aurocs.append((bad * good_above).sum(axis=1) / (bad.sum(axis=1) * good.sum(axis=1)))
            # A tie at the edge of the tenth is reviewed in part.
            reviewed = np.clip(budget / np.maximum(texts, 1), 0, 1)
            caught.append((bad * reviewed).sum(axis=1) / bad.sum(axis=1))
    return (
        estimate(np.concatenate(aurocs), "needs both damaged and intact reports"),
        estimate(np.concatenate(caught), "no report has a changed label"),
    )
