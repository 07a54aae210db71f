from itertools import count

import pytest

from rtt_assets.study.grid import Leg, Route
from rtt_assets.study.languages import ENGLISH, known_languages
from rtt_assets.translate.chain import longest_translation
from rtt_assets_tests.builders.server import completion, drop_a_word, scramble
from rtt_assets_tests.builders.study import SAMPLE, served
from rtt_assets_tests.builders.walk import walk


def test_each_round_reads_the_one_before(tmp_path, server):
    chains = walk(tmp_path, served(server), SAMPLE[:5], rounds=[1, 4])

    for original, first, fourth in zip(SAMPLE, chains.trips[1], chains.trips[4], strict=False):
        third = drop_a_word(drop_a_word(drop_a_word(original)))
        assert (first.pivot_text, first.text) == (scramble(original), drop_a_word(original))
        assert (fourth.pivot_text, fourth.text) == (scramble(third), drop_a_word(third))


def test_each_distinct_request_is_sent_once_even_by_twins_in_flight(tmp_path, make_server):
    server = make_server(delay=0.01)
    twins = [f"There is {size} left pleural effusion" for size in ("small", "large", "some")]

    chains = walk(tmp_path, served(server), twins, rounds=[15])

    # The twins meet after one round, and settle after two.
    assert len(server.calls) == len({call.text for call in server.calls}) == 3 * 2 + 2 + 2
    assert (len(chains.hops), chains.requests_made, chains.requests_needed) == (10, 10, 90)


def test_a_later_round_goes_on_from_the_stored_answers(tmp_path, make_server):
    serial = count()
    server = make_server(damage=lambda text, _: f"{text} {next(serial)}")
    section = served(server, pin=True)
    (seventh,) = walk(tmp_path, section, ["Edema."], rounds=[7]).trips[7]
    server.calls.clear()

    chains = walk(tmp_path, section, ["Edema."], rounds=[7, 8])

    assert chains.trips[7] == [seventh]
    assert [call.text for call in server.calls] == [seventh.text, scramble(seventh.text)]


@pytest.mark.parametrize("setting", [{"reuse": False}, {"temperature": 0.7}])
def test_without_reuse_every_hop_is_asked_afresh_and_still_resumes(tmp_path, server, setting):
    walk(tmp_path, served(server, **setting), ["Edema.", "Mass."], rounds=[5])
    assert len(server.calls) == 2 * 2 * 5

    walk(tmp_path, served(server, **setting), ["Edema.", "Mass."], rounds=[6])
    assert len(server.calls) == 2 * 2 * 6
    assert {call.body["temperature"] for call in server.checks} == {0}


def test_a_translator_that_doubles_every_text_stays_bounded(tmp_path, make_server):
    server = make_server(intercept=lambda call: completion(f"{call.text} {call.text}"))

    (trip,) = walk(tmp_path, served(server), ["Tube in place."], rounds=[99]).trips[99]

    assert len(trip.text) == longest_translation("Tube in place.")
    assert "truncated" in trip.flags
    asked = [call for call in server.calls if "Tube in place." in call.text]
    assert len(asked) < 12
    assert {call.body["max_tokens"] for call in asked} == {512}


def test_a_slow_report_holds_up_no_other(tmp_path, make_server):
    server = make_server()
    server.delay = lambda: 1.0 if server.calls and server.calls[-1].text == SAMPLE[0] else 0

    walk(tmp_path, served(server), SAMPLE[:2], rounds=[3])

    # The slow report's second hop comes after all six of the other's.
    assert [call.text for call in server.calls].index(scramble(SAMPLE[0])) == 7


def test_a_route_has_whichever_legs_it_is_given(tmp_path, server):
    german = known_languages()["de"]
    route = Route("it", german, (Leg("back", german, ENGLISH),))

    (trip,) = walk(tmp_path, served(server), [scramble("No edema.")], route=route).trips[1]

    assert (trip.pivot_text, trip.text) == (scramble("No edema."), "No edema.")
    assert [call[:2] for call in server.calls] == [("German", "English")]
