"""Rates with exact intervals, which stay honest where a bootstrap has seen no error."""

from rtt_assets.stats.bootstrap import Estimate


def exact_interval(count: int, n: int) -> tuple[float, float]:
    """Clopper and Pearson's."""
    from scipy.special import betaincinv

    low = betaincinv(count, n - count + 1, 0.025) if count > 0 else 0
    high = betaincinv(count + 1, n - count, 0.975) if count < n else 1
    return float(low), float(high)


def rate(count: int, n: int) -> Estimate:
    if not n:
        return Estimate(None, reason="no report could have shown it")
    return Estimate(count / n, *exact_interval(count, n))
