import numpy as np
import pytest
import scipy.stats
from hypothesis import assume, given
from hypothesis import strategies as st

from rtt_assets.stats.correlation import spearman

DIFFICULTIES = [1, 1, 1, 1, 2, 3, 3, 4]


def scipy_p(x, y, resamples=np.inf):
    x, y = scipy.stats.rankdata(x), scipy.stats.rankdata(y)
    return scipy.stats.permutation_test(
        [x],
        # It orders permutations as rho does, and is exact, so that scipy sees every tie.
        lambda it, axis: (it * y).sum(axis=axis),
        permutation_type="pairings",
        n_resamples=resamples,
        rng=0,
    ).pvalue


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 9)), min_size=3, max_size=7))
def test_rho_and_p_equal_scipy(pairs):
    x, y = zip(*pairs, strict=True)
    assume(len(set(x)) > 1 and len(set(y)) > 1)

    found = spearman(x, y, seed=0)

    assert found.rho == pytest.approx(scipy.stats.spearmanr(x, y).statistic)
    assert found.p_value == pytest.approx(scipy_p(x, y))


def test_eight_pivots_are_exact():
    scores = [8, 7, 6, 5, 4, 3, 1, 2]

    found = spearman(DIFFICULTIES, scores, seed=0)

    assert (found.rho, found.p_value) == pytest.approx((-0.894, 0.0071), abs=5e-4)
    assert found.p_value == pytest.approx(scipy_p(DIFFICULTIES, scores))


@pytest.mark.filterwarnings("ignore")
def test_more_pivots_agree_with_scipys_sampling():
    x = [*DIFFICULTIES, 2, 3, 4, 1]
    y = np.array(x) + np.random.default_rng(2).normal(0, 1.5, 12)

    found = spearman(x, y, seed=0)

    assert found.p_value == pytest.approx(scipy_p(x, y, 99_999), abs=0.005)
    expected = scipy.stats.bootstrap(
        [x, y],
        lambda a, b: scipy.stats.spearmanr(a, b).statistic,
        paired=True,
        method="percentile",
        n_resamples=2000,
        rng=0,
    )
    assert (found.ci_low, found.ci_high) == pytest.approx(expected.confidence_interval, abs=0.08)


def test_a_constant_series_is_null_with_a_reason():
    found = spearman([1, 2, 3, 4], [0.8, 0.7 + 0.1, 0.8, None], seed=0)

    assert (found.rho, found.p_value, found.n) == (None, None, 3)
    assert "score is the same" in found.reason


def test_tied_scores_share_a_rank_and_count_in_p():
    found = spearman([1, 2, 3, 4, 5], [0.9, 0.8, 0.8, 0.7, 0.6], seed=0)

    assert found.rho == pytest.approx(-0.9747, abs=1e-4)
    assert found.p_value == pytest.approx(4 / 120)


def test_two_pivots_are_too_few():
    assert "needs 3 pivots" in spearman([1, 2], [0.9, 0.8], seed=0).reason
