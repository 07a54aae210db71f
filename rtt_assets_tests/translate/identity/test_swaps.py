import random
import re
from itertools import count

import dagster as dg
import pytest
from aiohttp import web

from rtt_assets.errors import RttError
from rtt_assets.runtime import privacy
from rtt_assets_tests.builders.server import completion, scramble
from rtt_assets_tests.builders.study import SAMPLE, served
from rtt_assets_tests.builders.walk import walk


def test_new_weights_are_asked_anew_and_a_rollback_is_free(tmp_path, server):
    old_weights = server.damage
    old = walk(tmp_path, served(server), SAMPLE[:3])
    server.damage = lambda text, _: text.upper()
    assert walk(tmp_path, served(server), SAMPLE[:3]).trips[1][0].text == SAMPLE[0].upper()
    server.damage = old_weights

    rolled_back = walk(tmp_path, served(server), SAMPLE[:3])

    assert (rolled_back.trips, rolled_back.requests_made) == (old.trips, 0)


def test_a_pinned_translator_is_not_checked(tmp_path, server):
    old = walk(tmp_path, served(server), SAMPLE[:3])
    server.damage = lambda text, _: text.upper()
    server.checks.clear()

    assert walk(tmp_path, served(server, pin=True), SAMPLE[:3]).trips == old.trips
    assert not server.checks


def test_replicas_with_different_weights_are_refused(tmp_path, server, make_server):
    other = make_server(damage=lambda text, _: text.upper())

    with pytest.raises(RttError, match="serve different weights"):
        walk(tmp_path, served(server) | {"base_url": [server.url, other.url]}, SAMPLE[:1])


def test_replicas_that_differ_in_a_first_run_leave_none_of_the_others_answers(
    tmp_path, server, make_server
):
    other = make_server(damage=lambda text, _: text.upper())
    with pytest.raises(RttError, match="serve different weights"):
        walk(tmp_path, served(server) | {"base_url": [server.url, other.url]}, SAMPLE[:30])

    trips = walk(tmp_path, served(server), SAMPLE[:30]).trips[1]

    assert [it.text for it in trips] == [server.damage(text, "") for text in SAMPLE[:30]]


def test_a_swap_in_one_direction_that_a_failed_route_left_behind_is_not_kept(tmp_path, server):
    old_weights = server.damage

    def swap_and_fail(call):
        if len(server.calls) == 110:
            server.damage = lambda text, _: text.upper()
        return web.Response(status=400) if len(server.calls) >= 170 else None

    server.intercept = swap_and_fail
    with pytest.raises(RttError):
        walk(tmp_path, served(server, concurrency=4), SAMPLE)
    server.intercept, server.damage = None, old_weights

    trips = walk(tmp_path, served(server), SAMPLE).trips[1]

    assert [trip.text for trip in trips] == [old_weights(text, "") for text in SAMPLE]


def test_answers_count_for_nothing_while_no_check_can_reach_the_server(tmp_path, server):
    server.intercept = lambda call: (
        web.Response(status=503) if len(server.calls) >= 6 and server.checks else None
    )
    with pytest.raises(RttError, match="no answer"):
        walk(tmp_path, served(server, patience=0.3, concurrency=2), SAMPLE[:3])
    server.intercept = None

    assert walk(tmp_path, served(server), SAMPLE[:3]).requests_made == 0


def test_a_change_to_one_common_word_is_noticed(tmp_path, server):
    texts = [f"{SAMPLE[at % 100]} Film {at}." + " Scoliosis." * (at % 9 == 0) for at in range(200)]
    walk(tmp_path, served(server), texts)
    server.intercept = lambda call: (
        completion(f"{call.text}!") if "Scoliosis" in call.text else None
    )

    assert walk(tmp_path, served(server), texts).trips[1][0].pivot_text.endswith("!")


def test_a_server_is_asked_only_in_the_studys_languages_and_of_its_reports(tmp_path, server):
    for _ in range(2):
        walk(tmp_path, served(server), SAMPLE[:4], pivot="ja")

    assert {call[:3] for call in server.checks} <= {call[:3] for call in server.calls}
    assert len(server.calls) == 8


def test_sampled_answers_are_kept_and_their_weights_are_still_known(tmp_path, server):
    serial = count()
    server.intercept = lambda call: (
        completion(f"{call.text} {next(serial)}") if call.body["temperature"] else None
    )
    first = walk(tmp_path, served(server, temperature=0.7), SAMPLE[:6])
    assert walk(tmp_path, served(server, temperature=0.7), SAMPLE[:6]).trips == first.trips
    server.damage = lambda text, _: text.upper()

    assert walk(tmp_path, served(server, temperature=0.7), SAMPLE[:6]).requests_made == 12


def test_the_checks_are_the_determinism_audit_too(make_study, server):
    rng = random.Random(0)
    server.intercept = lambda call: completion(f"{scramble(call.text)} {rng.choice('aab')}")
    study = make_study(reports=SAMPLE, pivots=["de"], rounds=[1])

    study.translate()

    ((asked, differed),) = study.sql("SELECT asked_again, differed FROM determinism")
    assert 0 < differed <= asked


def test_new_weights_are_announced_with_the_evidence(study, server):
    study.edit(pivots=["de"], rounds=[1])
    assert "weights" not in study.translate().err
    server.damage = lambda text, _: text.upper()

    err = study.run().err

    said = "2 of 4 anchors got another answer"
    assert re.search(f"Translator llm: New weights, since .*{said}", err)
    assert said in (study.output / "report.html").read_text()
    event = study.dagster.get_latest_materialization_event(dg.AssetKey("translations"))
    assert said in event.asset_materialization.metadata["weights"].value


def test_confidential_anchors_do_not_follow_a_public_study_to_a_public_address(
    study, server, monkeypatch
):
    study.edit(pivots=["de"], rounds=[1])
    study.write_reports([f"Zebulon {it}" for it in SAMPLE[:4]])
    study.translate()
    study.edit(cohort={"kind": "sample", "limit": 4})
    monkeypatch.setattr(privacy, "_is_local", lambda _: False)
    server.checks.clear()

    study.translate()

    assert server.checks
    assert not [it for it in server.checks if "Zebulon" in it.text + scramble(it.text)]


def test_a_decision_that_went_on_from_other_weights_answers_is_made_again(make_study, server):
    server.damage = lambda text, _: "Normal." if 40 < len(server.calls) < 70 else text
    study = make_study(
        reports=SAMPLE, pivots=["de"], rounds=[1], limits={"invented_findings": 0.05}
    )

    assert study.rtt("decide").status == 0

    assert not study.sql("FROM evidence_reports WHERE text = 'Normal.'")


def test_answers_that_follow_llama_cpps_prompt_cache_are_not_taken_for_new_weights(
    tmp_path, server
):
    server.listed, server.owner, cached = ["any"], "llamacpp", " Qhevat."
    server.intercept = lambda call: (
        completion(scramble(call.text) + cached) if call.body.get("cache_prompt", True) else None
    )
    first = walk(tmp_path, served(server), SAMPLE[:4])
    cached = " Nsgre n erfgneg."

    again = walk(tmp_path, served(server), SAMPLE[:4])

    assert len(server.calls) == 8
    assert all("cache_prompt" not in it.body for it in server.calls)
    assert (again.trips, again.translator.news) == (first.trips, None)
    server.intercept = lambda call: completion(call.text.upper())
    assert walk(tmp_path, served(server), SAMPLE[:4]).translator.news.startswith("New weights")
