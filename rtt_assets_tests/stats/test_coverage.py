"""With a planted truth, intervals cover it about 95 times in 100."""

import numpy as np
import pytest
import scipy.stats
from sklearn.metrics import roc_auc_score

from rtt_assets.measures.per_report import per_report
from rtt_assets.stats.bootstrap import Resamples, estimate
from rtt_assets.stats.kappa import confusions, kappas
from rtt_assets.stats.paired import difference, holm
from rtt_assets.stats.rates import rate
from rtt_assets.stats.screening import screen
from rtt_assets_tests.builders.planted import planted_labels, planted_scores, true_kappa

REPORTS, TRIALS = 300, 300
RESAMPLES = Resamples(range(REPORTS), seed=0)


def kappa_trial(rng):
    found = kappas(confusions(*planted_labels(rng, REPORTS, 0.3), RESAMPLES))["kappa"]
    return found.ci_low, true_kappa(0.3), found.ci_high


def mrr_trial(rng):
    found = estimate(RESAMPLES.means(planted_scores(rng, REPORTS, 0.3)["reciprocal_rank"]))
    return found.ci_low, 0.85, found.ci_high


def rate_trial(rng):
    found = rate(rng.binomial(REPORTS, 0.1), REPORTS)
    return found.ci_low, 0.1, found.ci_high


def difference_trial(rng):
    first, second = (per_report(planted_scores(rng, REPORTS, it), "kappa") for it in (0.2, 0.4))
    low, high = difference(first, second, RESAMPLES).interval()
    return low, true_kappa(0.4) - true_kappa(0.2), high


def auroc_trial(rng):
    damaged = rng.random((1, REPORTS)) < 0.3
    found, _ = screen(rng.normal(size=damaged.shape) - damaged, damaged, RESAMPLES)
    return found.ci_low, scipy.stats.norm.cdf(0.5**0.5), found.ci_high


@pytest.mark.parametrize(
    "trial", [kappa_trial, mrr_trial, rate_trial, difference_trial, auroc_trial]
)
def test_coverage(trial):
    rng = np.random.default_rng(0)

    covered = [low <= truth <= high for low, truth, high in (trial(rng) for _ in range(TRIALS))]

    print(f"{trial.__name__}: {np.mean(covered):.3f}")
    assert 0.92 <= np.mean(covered) <= 0.985


@pytest.mark.parametrize(("count", "n"), [(0, 30), (3, 30), (30, 30), (40, 800)])
def test_exact_intervals_equal_scipy(count, n):
    assert rate(count, n)[1:3] == pytest.approx(scipy.stats.binomtest(count, n).proportion_ci())


def test_auroc_equals_scikit_learn_and_ties_are_reviewed_in_part():
    rng = np.random.default_rng(1)
    damaged = rng.random((3, REPORTS)) < 0.2
    scores = (rng.normal(size=damaged.shape) - damaged).round(1)

    auroc, _ = screen(scores, damaged, RESAMPLES)

    assert auroc.value == pytest.approx(roc_auc_score(damaged.ravel(), -scores.ravel()))
    assert screen(scores * 0, damaged, RESAMPLES)[1].value == pytest.approx(0.1)
    distinct = scores + rng.random(scores.shape) / 100
    worst = np.argsort(distinct, axis=None)[:90]
    caught = damaged.ravel()[worst].sum() / damaged.sum()
    assert screen(distinct, damaged, RESAMPLES)[1].value == pytest.approx(caught)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
