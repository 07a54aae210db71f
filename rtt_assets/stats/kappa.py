"""Cohen's kappa between two labellings of the same reports."""

import numpy as np
from numpy.typing import NDArray

from rtt_assets.findings import Label
from rtt_assets.stats.bootstrap import Estimate, Floats, Resamples, estimate

Labels = NDArray[np.int8]
"""One row for each report and one column for each finding."""

CLASSES = len(Label)
UNKNOWN = -1
"""In a baseline: a true label that nobody gave."""
PRESENT = np.isin(np.arange(CLASSES), [Label.POSITIVE, Label.UNCERTAIN])
ONE_CLASS = "both sides hold one and the same class"


def class_pairs(before: Labels, after: Labels) -> NDArray[np.bool_]:
    """By report and finding, which of the pairs of classes it is; none where it is unknown."""
    pairs = np.eye(CLASSES**2, dtype=bool)[before * CLASSES + after]
    pairs[before == UNKNOWN] = False
    return pairs


def confusions(before: Labels, after: Labels, resamples: Resamples) -> Floats:
    """Counts by draw, finding, class before and class after."""
    pairs = class_pairs(before, after).reshape(len(before), -1)
    # Most pairs of classes never occur, and need not be summed.
    occurring = pairs.any(axis=0)
    totals = np.zeros((len(resamples.weights), pairs.shape[1]))
    totals[:, occurring] = resamples.totals(pairs[:, occurring])
    return totals.reshape(-1, before.shape[1], CLASSES, CLASSES)


def kappa(confusion: Floats) -> Floats:
    """Over the last two axes; NaN where it is undefined."""
    n = confusion.sum(axis=(-2, -1))
    chance = np.einsum("...i,...i", confusion.sum(axis=-1), confusion.sum(axis=-2))
    agreed = np.einsum("...ii", confusion)
    # In whole counts, so that an undefined kappa is exactly 0 / 0.
    with np.errstate(invalid="ignore"):
        return np.asarray((n * agreed - chance) / (n * n - chance))


def kappas(by_finding: Floats) -> dict[str, Estimate]:
    pooled = by_finding.sum(axis=1)
    merge = np.column_stack([~PRESENT, PRESENT]).astype(float)
    each = kappa(by_finding)
    defined = np.isfinite(each).sum(axis=1)
    with np.errstate(invalid="ignore"):
        macro = np.nansum(each, axis=1) / defined
    return {
        "kappa": estimate(kappa(pooled), ONE_CLASS),
        "kappa_binary": estimate(kappa(merge.T @ pooled @ merge), ONE_CLASS),
        "kappa_macro": estimate(
            macro,
            f"for every finding, {ONE_CLASS}",
            note=f"mean of the {defined[0]} of {each.shape[1]} findings with a defined kappa",
        ),
    }
