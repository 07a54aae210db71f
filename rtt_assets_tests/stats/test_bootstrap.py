import numpy as np
import pytest
import scipy.stats

from rtt_assets.stats.bootstrap import Resamples, estimate


def test_the_interval_of_a_mean_agrees_with_scipy():
    values = np.random.default_rng(1).beta(5, 1, 400)

    found = estimate(Resamples(range(400), seed=0).means(values))

    expected = scipy.stats.bootstrap([values], np.mean, method="percentile", rng=0)
    assert found.value == pytest.approx(values.mean())
    assert found[1:3] == pytest.approx(expected.confidence_interval, abs=0.0015)


def test_a_patients_reports_are_drawn_together():
    weights = Resamples(["ann", "bob", "ann", "cy"], seed=0).weights

    assert (weights[:, 0] == weights[:, 2]).all()
    assert (weights[:, [0, 1, 3]].sum(axis=1) == 3).all()
    assert (weights[:, 0] != weights[:, 1]).any()


def test_the_seed_decides_the_resamples():
    first, again, other = (Resamples(range(20), seed).weights for seed in (1, 1, 2))

    assert (first == again).all()
    assert (first != other).any()
