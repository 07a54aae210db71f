"""Seeded simulations of a route just over its limit, judged again as `limit` is raised."""

import json

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from rtt_assets.cohort.report import Report
from rtt_assets.findings import Label
from rtt_assets.measures.labels import KAPPA, LOST
from rtt_assets.translate.chain import Trip
from rtt_assets.verdicts.evidence import Count, Key, Limit
from rtt_assets.verdicts.judgement import PASS, agreed, judge, size_to_decide
from rtt_assets.verdicts.pool import Pool, labels_as_json
from rtt_assets.verdicts.trial import Trial
from rtt_assets_tests.builders.planted import planted_labels

SIZE, RUNS = 2000, 200
LOOKS = np.unique(np.geomspace(20, SIZE, 40).astype(int))
EDEMA = json.dumps({"Edema": "positive"})


def ever_passes(trial, limit):
    keys = [key for key in limit.keys if key in trial.pool.streams]
    for look in LOOKS:
        trial.done[:] = np.arange(SIZE) < look
        if agreed(judge(trial.count(key), limit.most_harm) for key in keys) == PASS:
            return True
    return False


@pytest.mark.parametrize(
    ("reports_of_a_patient", "harmed"),
    [
        ([1] * SIZE, lambda rng, sizes: rng.random(len(sizes)) < 0.051),
        ([10] * 200, lambda rng, sizes: rng.random(len(sizes)) < 0.051),
        ([1000] * 2, lambda rng, sizes: rng.random(len(sizes)) < 0.051),
        # Over each patient's first report the rate is low, and over all reports it is not.
        ([51] * 2 + [1] * 1898, lambda _, sizes: np.array(sizes) > 1),
    ],
    ids=["independent", "all of a patient's alike", "two patients", "a few patients weigh much"],
)
def test_a_rate(reports_of_a_patient, harmed):
    rng, passes = np.random.default_rng(0), 0
    patients = rng.permutation(np.repeat(range(len(reports_of_a_patient)), reports_of_a_patient))
    pool = Pool(
        [Report(str(at), "x", f"p{it}", true_labels=EDEMA) for at, it in enumerate(patients)], SIZE
    )
    for _ in range(RUNS):
        trial, lost = Trial(pool), harmed(rng, reports_of_a_patient)[patients]
        # Where the harmed patients are fixed, it is the order that is drawn.
        trial.harms[Key(LOST.name)][:] = rng.permutation(lost) if lost.sum() == 102 else lost
        passes += ever_passes(trial, Limit(LOST, None, 0.05))

    assert passes <= 0.025 * RUNS


def test_kappa_where_only_the_richest_reports_are_harmed():
    rng, names, passes, kappas = np.random.default_rng(0), list("abcdefghijklmn"), 0, []
    is_rich = rng.random(SIZE) < 0.1
    before = (np.arange(14) < np.where(is_rich, 8, 1)[:, None]).astype(np.int8) * Label.POSITIVE
    labels = labels_as_json((names, before := before.astype(np.int8)))
    pool = Pool([Report(str(at), "x", true_labels=it) for at, it in enumerate(labels)], SIZE)
    trips = [Trip(str(at), "y", "x", [], None) for at in range(SIZE)]
    for _ in range(40):
        after = before * ~(is_rich & (rng.random(SIZE) < 0.37))[:, None]
        (trial := Trial(pool)).add(trips, (names, after))
        count = trial.count(Key(KAPPA.name))
        kappas.append(1 - count.harm / count.n)
        passes += ever_passes(trial, Limit(KAPPA, None, 0.9))

    assert kappas[-1] == pytest.approx(cohen_kappa_score(before.ravel(), after.ravel()))
    assert 0.88 < np.mean(kappas) < 0.9
    assert passes == 0


@pytest.mark.parametrize(
    ("damaged_share", "limit", "usual"),
    [(0.02, 0.9, "pass"), (0.8, 0.9, "fail"), (0.02, 0.994, "undecided")],
)
def test_kappas_come_out_as_planted(damaged_share, limit, usual):
    """The last truth lies on the limit itself, and often shows no error at all."""
    rng, verdicts = np.random.default_rng(0), []
    trips = [Trip(str(at), "y", "x", [], None) for at in range(300)]
    for _ in range(40):
        before, after = (it.astype(np.int8) for it in planted_labels(rng, 300, damaged_share))
        names = list(map(str, range(before.shape[1])))
        labels = enumerate(labels_as_json((names, before)))
        trial = Trial(Pool([Report(str(at), "x", true_labels=it) for at, it in labels], 300))
        trial.add(trips, (names, after))
        verdicts.append(judge(trial.count(Key(KAPPA.name)), 1 - limit))

    assert verdicts.count(usual) >= 38


def test_a_small_sample_without_errors_is_undecided_until_it_is_as_large_as_said():
    small = Count(20, 0, 0, 0, 1, 500, 500, 500)

    assert (judge(small, 0.05), size_to_decide(small, 0.05)) == ("undecided", 86)
    assert judge(small._replace(n=86), 0.05) == "pass"
    assert size_to_decide(small._replace(harm=1, worst=1), 0.05) is None
