"""Comparisons come out as planted."""

import numpy as np
import pytest

from rtt_assets.stats.bootstrap import Resamples
from rtt_assets.verdicts.comparisons import compare_translators
from rtt_assets_tests.builders.planted import PAPER, make_study, planted_scores

RESAMPLES = Resamples(range(300), 0)


def winners(scores_of, pivots=PAPER):
    study = make_study(pivots, [1], "ab")
    scores = {cell: scores_of(cell) for cell in study.cells}
    return [it.better for it in compare_translators(study, scores.get, lambda _: RESAMPLES)]


def test_identical_translators_are_never_called_different():
    assert winners(lambda _: planted_scores(np.random.default_rng(0), 300, 0.3)) == [None] * 24


def test_equally_good_translators_are_seldom_called_different_in_any_of_24_tests():
    rng = np.random.default_rng(0)

    alarms = [any(winners(lambda _: planted_scores(rng, 300, 0.3))) for _ in range(40)]

    assert sum(alarms) <= 4


@pytest.mark.parametrize("worse", [{"damaged_share": 0.7}, {"damaged_share": 0, "copied_share": 1}])
def test_a_worse_translator_loses_and_so_does_one_that_only_copies(worse):
    rng, planted = np.random.default_rng(0), {"a": worse, "b": {"damaged_share": 0.2}}

    assert (
        winners(lambda it: planted_scores(rng, 300, **planted[it.translator]), ["de"]) == ["b"] * 3
    )
