"""A few seeds of what `python -m bench.identity` runs many of."""

from collections import Counter

import pytest

from rtt_assets.errors import RttError
from rtt_assets.translate.identity.sampling import most_checks
from rtt_assets_tests.builders import simulated
from rtt_assets_tests.builders.simulated import WAYS_TO_VARY, Weights, reports, run, texts


@pytest.mark.parametrize("way", WAYS_TO_VARY)
@pytest.mark.parametrize(("varies", "size"), [(0.05, 4), (0.5, 4), (0.5, 200)])
def test_variation_with_the_load_raises_no_alarm_in_two_years(tmp_path, way, varies, size):
    for seed in range(2):
        weights = Weights(seed, varies, way)

        assert not simulated.false_alarms(tmp_path / str(seed), weights, size, nights=730)


@pytest.mark.slow
def test_a_change_in_a_tenth_of_a_steady_servers_answers_is_noticed_19_times_in_20(tmp_path):
    noticed = [simulated.is_noticed(tmp_path / str(it), Weights(it), 200, 0.1) for it in range(200)]

    assert sum(noticed) >= 190


@pytest.mark.parametrize("way", WAYS_TO_VARY)
def test_other_weights_are_noticed_on_a_server_that_varies(tmp_path, way):
    assert simulated.is_noticed(tmp_path, Weights(0, 0.5, way), 100, changed=1)


@pytest.mark.parametrize(("size", "most"), [(4, 16), (2500, 150)])
def test_checks_cost_little_and_no_more_than_was_planned(tmp_path, size, most):
    run(tmp_path, weights := Weights(), reports(size))

    assert len(weights.asked) - 2 * size <= min(most, most_checks(2 * size, 0, legs=2, replicas=1))


@pytest.mark.parametrize("way", WAYS_TO_VARY)
@pytest.mark.parametrize("varies", [0.05, 0.5, 1])
def test_what_a_varying_server_was_paid_for_is_kept(tmp_path, way, varies):
    weights = Weights(1, varies, way)
    (first,) = run(tmp_path, weights, reports(100))[1]

    translator, (again,) = run(tmp_path, weights, reports(100))

    assert (texts(again), again.requests_made, translator.news) == (texts(first), 0, None)
    assert first.requests_made <= 220


def swapping(*changes):
    """Each is a number of requests, and the share of answers that is another from there on."""

    def before_each(weights):
        for at, changed in changes:
            if len(weights.asked) == at:
                if changed is None:
                    weights.before_each = stop
                else:
                    weights.changed = changed

    return before_each


def stop(_):
    raise RttError("Stopped.")


def usual(weights, cohort):
    return [weights.usual(weights.usual(it.text)) for it in cohort]


@pytest.mark.parametrize("is_known", [False, True])
@pytest.mark.parametrize(
    ("swap", "end"), [(20, 60), (150, 260), (200, 400), (330, 355), (500, 590)]
)
def test_answers_of_weights_that_came_and_went_while_a_run_was_stopped_are_not_kept(
    tmp_path, swap, end, is_known
):
    weights, cohort = Weights(), reports(300)
    run(tmp_path, weights, reports(4 * is_known, seed=9))
    weights.asked, weights.before_each = [], swapping((swap, 1), (end, None))
    assert isinstance(run(tmp_path, weights, cohort)[1][0], RttError)
    weights.before_each, weights.changed = None, 0

    (chains,) = run(tmp_path, weights, cohort)[1]

    assert texts(chains) == usual(weights, cohort)


def test_nor_mostly_are_those_of_weights_that_change_only_some_answers(tmp_path):
    are_right = []
    for seed in range(20):
        weights, cohort, folder = Weights(seed), reports(200, seed), tmp_path / str(seed)
        weights.before_each = swapping((15 * seed + 1, 0.3), (15 * seed + 90, None))
        run(folder, weights, cohort)
        weights.before_each, weights.changed = None, 0
        are_right.append(texts(run(folder, weights, cohort)[1][0]) == usual(weights, cohort))

    assert sum(are_right) >= 19


@pytest.mark.parametrize("varies", [0, 0.05])
@pytest.mark.parametrize(("swap", "back"), [(10, 50), (180, 300), (250, 400), (520, 640)])
def test_nor_are_those_of_a_swap_and_its_undoing_within_a_run(tmp_path, swap, back, varies):
    weights, cohort = Weights(0, varies, "one other"), reports(400)
    weights.before_each = swapping((swap, 1), (back, 0))

    run(tmp_path, weights, cohort)
    (chains,) = run(tmp_path, weights, cohort)[1]

    assert not [text for text in texts(chains) if "nyfb" in text or "also" in text]


def test_neither_weights_are_paid_twice_for_what_they_answered_around_a_swap(tmp_path):
    weights, cohort, paid = Weights(), reports(1000), Counter()

    def count_and_swap(weights):
        paid[weights.changed, weights.asked[-1].text] += 1
        weights.changed = weights.changed or len(weights.asked) == 1100

    weights.before_each = count_and_swap
    (error,) = run(tmp_path, weights, cohort)[1]
    assert "other weights during the run" in str(error)
    translator, (new,) = run(tmp_path, weights, cohort)
    assert texts(new) == usual(weights, cohort)
    assert translator.news.startswith("New weights")
    weights.changed = 0
    translator, (old,) = run(tmp_path, weights, cohort)

    assert texts(old) == usual(weights, cohort)
    assert translator.news.startswith("Earlier weights again")
    # Each had given some 500 answers that no check had confirmed.
    assert new.requests_made < 1800
    assert old.requests_made < 1050
    assert sum(times > 1 for times in paid.values()) < 450
