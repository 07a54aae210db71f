"""What a server says with status 200 while it cannot translate is never a translation."""

import random
from itertools import count

import pytest

from rtt_assets.errors import RttError
from rtt_assets_tests.builders.server import completion, drop_a_word, scramble
from rtt_assets_tests.builders.study import SAMPLE, served
from rtt_assets_tests.builders.walk import walk

REPORTS = SAMPLE[:40]
RIGHT = [(drop_a_word(text), []) for text in REPORTS]
SERIAL = count(1000)
MESSAGES = {
    "an error": lambda: "Error: model is overloaded",
    "no word of it": lambda: "Bitte versuchen Sie es später noch einmal.",
    "an id each time": lambda: f"Upstream busy (request req-{next(SERIAL):x}0), retry in 3 s",
    "nothing": lambda: "",
}


def found(tmp_path, server, **settings):
    trips = walk(tmp_path, served(server, **{"patience": 3} | settings), REPORTS).trips[1]
    return [(it.text, it.flags) for it in trips]


def saying(server, message, when):
    def intercept(_):
        return completion(MESSAGES[message]()) if when(len(server.calls + server.checks)) else None

    server.intercept = intercept


@pytest.mark.parametrize("message", MESSAGES)
@pytest.mark.parametrize(("start", "end"), [(0, 30), (25, 70), (60, 64), (78, 95)])
def test_an_outage_is_waited_out(tmp_path, server, message, start, end):
    saying(server, message, lambda asked: start < asked <= end)

    assert found(tmp_path, server) == RIGHT
    assert walk(tmp_path, served(server), REPORTS).requests_made == 0


@pytest.mark.parametrize("message", MESSAGES)
def test_so_is_one_that_strikes_requests_at_random(tmp_path, server, message):
    rng = random.Random(0)
    saying(server, message, lambda _: rng.random() < 0.2)

    assert found(tmp_path, server) == RIGHT


@pytest.mark.parametrize("message", MESSAGES)
@pytest.mark.parametrize("is_known", [False, True])
def test_one_that_lasts_stops_the_run_and_is_not_taken_for_new_weights(
    tmp_path, server, message, is_known
):
    if is_known:
        walk(tmp_path, served(server), REPORTS[:10])
    saying(server, message, lambda _: True)
    with pytest.raises(RttError, match="translated nothing"):
        found(tmp_path, server, patience=0.3)
    server.intercept = None

    chains = walk(tmp_path, served(server), REPORTS)

    assert [(it.text, it.flags) for it in chains.trips[1]] == RIGHT
    assert not chains.translator.news


def test_a_refusal_that_persists_is_kept_and_flagged(tmp_path, server):
    refusal, refused = (
        "That lies outside what this service offers.",
        set(map(scramble, REPORTS[::8])),
    )
    server.intercept = lambda call: completion(refusal) if call.text in refused else None

    trips = found(tmp_path, server)

    assert trips[::8] == [(refusal, ["stock_answer"])] * 5
    assert trips[1:8] == RIGHT[1:8]
    assert walk(tmp_path, served(server), REPORTS).requests_made == 0


def test_like_reports_may_share_a_translation(tmp_path, server):
    server.damage = lambda text, _: "No acute disease."
    alike = [f"No acute {it}." for it in ("chest disease", "disease seen", "lung disease")]

    trips = walk(tmp_path, served(server), alike).trips[1]

    assert [it.flags for it in trips] == [[]] * 3
    assert len(server.calls) == 6
