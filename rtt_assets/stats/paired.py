"""The difference between two runs over the same reports."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtt_assets.stats.bootstrap import Floats, Resamples
from rtt_assets.stats.kappa import CLASSES, kappa


class Difference(NamedTuple):
    first: float
    second: float
    error: float
    """The standard error of `second - first`, from resamples that both share."""
    differing: int
    """How many reports scored differently."""
    groups: int

    @property
    def value(self) -> float:
        return self.second - self.first

    def interval(self, alpha: float = 0.05) -> tuple[float, float]:
        """By Student's t, since 2,000 resamples are too few for the tails of a corrected level."""
        from scipy.special import stdtrit

        reach = float(stdtrit(max(1, self.groups - 1), 1 - alpha / 2)) * self.error
        return self.value - reach, self.value + reach

    def exceeds(self, margin: float, alpha: float) -> bool:
        """Too few differing reports never do: they could all lean one way by chance."""
        low, high = self.interval(alpha)
        return (low > margin or high < -margin) and 2.0 ** (1 - self.differing) < alpha

    def is_within(self, margin: float) -> bool:
        """Two one-sided tests at 5%, allowing for a share of reports that the sample missed."""
        unseen = 1 - 0.05 ** (1 / self.groups)
        low, high = self.interval(0.10)
        return bool(
            -margin < min(low, self.value - unseen) and max(high, self.value + unseen) < margin
        )


def difference(
    first: NDArray[np.float64], second: NDArray[np.float64], resamples: Resamples
) -> Difference | None:
    """Of mean scores or, where each report has a row of confusion counts, of kappa."""
    one, two = _draws(first, resamples), _draws(second, resamples)
    if np.isnan(one[0] + two[0]):
        return None
    differing = int(
        (np.nan_to_num(first) != np.nan_to_num(second)).reshape(len(first), -1).any(axis=1).sum()
    )
    error = float(np.nanstd((two - one)[1:]))
    return Difference(float(one[0]), float(two[0]), error, differing, resamples.groups)


def holm(p_values: list[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]


def _draws(scores: NDArray[np.float64], resamples: Resamples) -> Floats:
    if scores.ndim == 1:
        return resamples.means(scores)
    return kappa(resamples.totals(scores).reshape(-1, CLASSES, CLASSES))
