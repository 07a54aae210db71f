"""Seeded simulations of a user who looks after every report."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest

from rtt_assets.stats import sequential

LOOKS, RUNS = 1500, 1000


def ever_under(outcomes, limit):
    counts, sizes = outcomes.cumsum(axis=1), np.arange(1, outcomes.shape[1] + 1)
    return (sequential.log_ratio(counts, sizes, limit) >= -np.log(sequential.ERROR)).any(axis=1)


@pytest.mark.parametrize("limit", [0.01, 0.05, 0.3])
def test_the_exact_chance_of_a_false_pass_at_any_look(limit):
    """By the distribution of the count among the runs that have not passed yet."""
    alive, passed = np.array([1.0]), 0
    for n in range(1, 2001):
        alive = np.convolve(alive, binom.pmf([0, 1], 1, limit))
        passes = sequential.log_ratio(np.arange(n + 1), n, limit) >= -np.log(sequential.ERROR)
        passed += alive[passes].sum()
        alive[passes] = 0

    assert 0.01 < passed <= 0.025


def test_a_good_route_passes_and_a_mean_of_scores_does_not_pass_falsely():
    rng = np.random.default_rng(0)

    assert ever_under(rng.random((RUNS, LOOKS)) < 0.02, 0.05).mean() > 0.98
    assert ever_under(rng.beta(0.051, 0.949, (RUNS, LOOKS)), 0.05).mean() <= 0.025
    assert sequential.smallest(0, lambda n: sequential.is_under(0, n, 0.05)) == 86


@given(st.integers(1, 3000), st.floats(0, 1), st.floats(0.001, 0.999))
def test_the_interval_holds_the_exact_one_and_agrees_with_the_test(n, share, limit):
    count = round(n * share)
    low, high = sequential.lower_end(count, n), sequential.upper_end(count, n)

    exact = binomtest(count, n).proportion_ci()
    assert low <= exact.low + 1e-9
    assert exact.high <= high + 1e-9
    if min(abs(limit - low), abs(limit - high)) > 1e-4:
        assert sequential.is_under(count, n, limit) == (high < limit)
        assert sequential.is_over(count, n, limit) == (low > limit)
