import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import cohen_kappa_score

from rtt_assets.stats.bootstrap import Resamples
from rtt_assets.stats.kappa import confusions, kappas


def estimates(before, after):
    before, after = (np.array(it, dtype=np.int8).reshape(len(it), -1) for it in (before, after))
    return kappas(confusions(before, after, Resamples(range(len(before)), seed=0)))


def noisy_labels(reports, findings):
    rng = np.random.default_rng(7)
    before = rng.choice(4, (reports, findings), p=[0.7, 0.15, 0.1, 0.05])
    return before, np.where(rng.random(before.shape) < 0.1, rng.choice(4, before.shape), before)


def test_all_three_equal_scikit_learn():
    before, after = noisy_labels(200, 14)

    found = estimates(before, after)

    assert found["kappa"].value == pytest.approx(cohen_kappa_score(before.ravel(), after.ravel()))
    present = [np.isin(it, [1, 3]).ravel() for it in (before, after)]
    assert found["kappa_binary"].value == pytest.approx(cohen_kappa_score(*present))
    each = [cohen_kappa_score(*pair) for pair in zip(before.T, after.T, strict=True)]
    assert found["kappa_macro"].value == pytest.approx(np.mean(each))


def test_the_interval_equals_a_scikit_learn_loop_over_the_same_resamples():
    before, after = noisy_labels(30, 3)
    drawn = [np.repeat(np.arange(30), row) for row in Resamples(range(30), seed=0).weights[1:]]

    looped = [cohen_kappa_score(before[it].ravel(), after[it].ravel()) for it in drawn]

    assert len(looped) == 2000
    assert estimates(before, after)["kappa"][1:3] == pytest.approx(
        np.percentile(looped, [2.5, 97.5])
    )


@pytest.mark.filterwarnings("ignore")
@given(
    arrays(
        np.int8, st.tuples(st.just(2), st.integers(1, 9), st.just(2)), elements=st.integers(0, 3)
    )
)
def test_any_labels_give_scikit_learns_value_or_null_where_it_gives_nan(labels):
    expected = cohen_kappa_score(labels[0].ravel(), labels[1].ravel())

    assert estimates(*labels)["kappa"].value == (
        None if np.isnan(expected) else pytest.approx(expected)
    )


def test_one_class_on_both_sides_is_null_with_a_reason():
    for found in estimates([0, 0, 0, 0], [0, 0, 0, 0]).values():
        assert found[:3] == (None, None, None)
        assert "same class" in found.reason


def test_a_mean_says_how_many_findings_were_defined():
    found = estimates([[0, 1], [0, 0]], [[0, 1], [0, 0]])["kappa_macro"]

    assert found.value == 1
    assert "1 of 2 findings" in found.note


def test_small_cases_have_their_known_kappa():
    assert estimates([1, 0, 0, 0], [0, 0, 0, 0])["kappa"].value == 0
    assert estimates([1, 1, 0, 0], [1, 0, 0, 0])["kappa"].value == 0.5
