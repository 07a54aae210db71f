"""Percentile intervals from resamples that every cell shares, so that differences are paired."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000
WEIGHTS_AT_ONCE = 2_000_000
Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    value: float | None
    ci_low: float | None = None
    ci_high: float | None = None
    reason: str | None = None
    """Why there is no value."""
    note: str | None = None


def numbered(groups: Sequence[Hashable]) -> tuple[NDArray[np.intp], int]:
    """A number for each report's group, and how many groups there are."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(it, len(numbers)) for it in groups]), len(numbers)


class Resamples:
    """Seeded draws of whole groups of reports, such as patients."""

    def __init__(self, groups: Sequence[Hashable], seed: int) -> None:
        group_of, size = numbered(groups)
        rng = np.random.default_rng(seed)
        self.groups = size
        # How often each report is drawn. Row 0 is the sample itself.
        self.weights = np.ones((1 + RESAMPLES, len(groups)), dtype=np.uint8)
        for row in self.weights[1:] if size else ():
            row[:] = np.bincount(rng.integers(size, size=size), minlength=size)[group_of]

    def totals(self, per_report: ArrayLike) -> Floats:
        """Column sums of the sample (row 0) and of each resample."""
        values = np.asarray(per_report)
        # Single precision is twice as fast, and exact for counts up to 16 million.
        values = values.astype(np.float32 if values.dtype == bool else np.float64)
        # In slices, so that the weights are never all in memory as floats.
        parts = np.array_split(
            self.weights, min(RESAMPLES, 1 + self.weights.size // WEIGHTS_AT_ONCE)
        )
        return np.concatenate([part.astype(values.dtype) @ values for part in parts], dtype=float)

    def means(self, per_report: ArrayLike) -> Floats:
        """Of the reports that have a value: one without a reference has NaN."""
        values = np.asarray(per_report, dtype=np.float64)
        has = ~np.isnan(values)
        totals = self.totals(np.column_stack([np.where(has, values, 0), has]))
        with np.errstate(invalid="ignore"):
            return totals[:, 0] / totals[:, 1]


def estimate(draws: Floats, reason: str = "undefined", note: str | None = None) -> Estimate:
    """From a statistic of the sample (first) and of its resamples, NaN where it is undefined."""
    if np.isnan(draws[0]):
        return Estimate(None, reason=reason)
    defined = draws[1:][~np.isnan(draws[1:])]
    low, high = np.percentile(defined, [2.5, 97.5])
    return Estimate(float(draws[0]), float(low), float(high), note=note)
