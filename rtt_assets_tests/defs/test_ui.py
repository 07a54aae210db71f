"""The three uses, against a real webserver and daemon.

The tests share both. Each starts from the same current study, and adds pivots of its own.
"""

import os
import re
import signal
import threading
import time
from contextlib import ExitStack

import dagster as dg
import pytest
from aiohttp import web

from rtt_assets_tests.builders.server import FakeServer
from rtt_assets_tests.builders.study import SAMPLE, StudyFolder, served
from rtt_assets_tests.builders.ui import eventually, running_ui

pytestmark = pytest.mark.slow
PER_CELL = ["translations", "labels", "embeddings", "metrics", "damage"]


@pytest.fixture(scope="module")
def started(tmp_path_factory, tiny_embedder):
    server = FakeServer()
    study = StudyFolder(
        tmp_path_factory.mktemp("ui"),
        reports=SAMPLE[:10],
        dagster_on_disk=True,
        schedule="0 2 29 2 *",
        translators={"a": served(server), "b": served(server, model="b")},
        embedder=tiny_embedder,
    )
    study.run()
    with running_ui(study) as ui:
        at_first = [ui.materialized(asset) for asset in PER_CELL], ui.runs()
        yield study, server, ui, at_first
    server.close()


@pytest.fixture
def live(started):
    study, server, ui, _ = started
    settings, weights = {"limits": None} | study.settings, server.damage
    yield study, server, ui
    ui.wait_for_runs()
    server.damage, server.intercept, server.delay = weights, None, 0
    must_reload = study.settings["pivots"] != settings["pivots"]
    study.edit(**settings)
    if must_reload:
        ui.reload()
        eventually(lambda: ui.materialized("metrics") == (8, 8))
    study.run()
    ui.wait_for_runs()


def test_the_ui_shows_what_rtt_run_did(started):
    materialized, runs = started[-1]

    assert materialized == [(8, 8)] * 5
    assert [run["status"] for run in runs] == ["SUCCESS"]


def test_a_backfill_of_metrics_brings_about_the_rest_and_the_summaries_follow_once(live):
    study, server, ui = live
    study.edit(pivots=["es", "de", "ja", "zh"], limits={"kappa": 0.5})
    ui.reload()
    eventually(lambda: ui.materialized("metrics") == (8, 16))
    server.calls.clear()
    server.intercept = lambda call: web.Response(status=400) if call.pivot == "Chinese" else None
    before, count = len(made(study, "report")), len(ui.runs())

    ui.backfill(["metrics"], ["01|a/ja", "03|a/ja", "01|a/zh", "03|a/zh"], "COMPLETED_FAILED")

    assert {call.body["model"] for call in server.calls} == {"fake-model"}
    assert [ui.materialized(it)[0] for it in ("translations", "labels", "metrics")] == [10] * 3
    eventually(lambda: "Japanese" in (study.output / "report.html").read_text())
    ui.wait_for_runs()
    time.sleep(6)
    assert len(made(study, "report")) == before + 1
    assert ["metrics" in str(it["assetSelection"]) for it in ui.runs()[:-count]].count(False) == 1
    assert ui.materialized("damage")[0] == 10
    assert study.sql("FROM evidence WHERE (translator, pivot_lang) = ('a', 'ja') AND n > 0")
    assert "metrics of a/zh, b/ja, b/zh: missing" in ui.out_of_date()["metrics"]


def test_runs_launched_at_once_queue_and_give_the_rows_of_one_whole_run(live, tmp_path):
    study, _, ui = live
    study.edit(pivots=["es", "de", "ko"])
    ui.reload()
    eventually(lambda: ui.materialized("metrics") == (8, 12))
    untouched = study.sql("FROM partitions WHERE pivot_lang = 'de' ORDER BY ALL")

    keys = ["03|b/ko", "01|b/ko", "03|a/ko", "01|a/ko", "01|a/de"]
    launched = [ui.launch(["translations"], key) for key in keys]
    ui.wait_for_runs()

    assert set(map(ui.status, launched)) == {"SUCCESS"}
    assert study.sql("FROM partitions WHERE pivot_lang = 'de' ORDER BY ALL") == untouched
    whole = StudyFolder(tmp_path, reports=SAMPLE[:10], **study.settings)
    whole.translate()
    assert study.tables(["translations", "hops"]) == whole.tables(["translations", "hops"])


def test_an_edit_shows_with_no_reload_and_a_terminated_update_can_be_re_executed(live):
    study, server, ui = live
    eventually(lambda: not ui.out_of_date())

    study.edit(translators={"a": served(server, revision="v2"), "b": served(server, model="b")})

    said = eventually(lambda: (it := ui.out_of_date()).get("review") and it, seconds=30)
    assert "translations of a: stale: stated revision changed" in said["translations"]
    assert {*PER_CELL, "correlations", "report"} <= said.keys()
    assert "cohort" not in said
    reached = hold_the_next_report(server)
    stopped = ui.launch(job="update_study")
    assert reached.wait(120)
    ui.terminate(stopped)
    eventually(lambda: ui.status(stopped) == "CANCELED")
    server.delay = 0
    again = ui.reexecute(stopped)
    ui.wait_for_runs()
    assert ui.status(again) == "SUCCESS"
    eventually(lambda: all(it and it["status"] == "SUCCEEDED" for *_, it in ui.checks()), 30)


def test_a_failed_run_goes_on_from_its_failure(live):
    study, server, ui = live
    study.write_reports(SAMPLE[:11])
    server.intercept = lambda call: web.Response(status=400) if call.text == SAMPLE[10] else None
    failed = ui.launch(["translations"], "01|a/es")
    ui.wait_for_runs()
    assert "Report r010 cannot be translated" in str(study.dagster.all_logs(failed))
    server.intercept = None

    again = ui.reexecute(failed, "FROM_FAILURE")
    ui.wait_for_runs()

    assert [ui.status(failed), ui.status(again)] == ["FAILURE", "SUCCESS"]
    study.write_reports(SAMPLE[:10])


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_after_rtt_run_is_ended_the_schedule_redoes_what_new_weights_made_stale(live, ending):
    study, server, ui = live
    server.damage = lambda text, _: f"{ending} {text}"
    study.edit(translators={"a": served(server), "b": served(server, model="b", pin=True)})
    reached = hold_the_next_report(server)
    with study.spawn("run") as process, ExitStack() as on_failure:
        on_failure.callback(process.kill)
        assert reached.wait(120)
        assert "revision changed from weights:1" in ui.out_of_date()["translations"]
        assert "under way" in ui.tick()["skipReason"]
        if ending == "kill":
            os.kill(process.pid, signal.SIGKILL)
        else:
            ui.terminate(ui.runs()[0]["runId"])
            assert "Stopped" in process.communicate(timeout=60)[0]
    server.delay = 0
    server.calls.clear()
    assert ui.tick()["runRequests"]
    count = len(ui.runs())

    run = ui.launch(job="update_study")
    assert "under way" in ui.tick()["skipReason"]
    ui.wait_for_runs()

    assert (ui.status(run), len(ui.runs())) == ("SUCCESS", count + 1)
    assert {call.body["model"] for call in server.calls} == {"fake-model"}
    assert len(study.cells("metrics")) == 8
    assert ("a",) in study.sql("SELECT DISTINCT translator FROM changes")


def test_the_schedule_says_why_it_skips_and_reads_the_study_as_it_is_now(live):
    study, server, ui = live
    assert "Everything is current" in ui.tick()["skipReason"]
    server.stop()
    assert "a could not be checked" in ui.tick()["skipReason"]
    server.start()
    study.edit(rounds=[1, 2, 3])
    assert ui.tick()["runRequests"]
    study.edit(rounds=[1, 3])

    server.damage = lambda text, _: text[:20]

    (request,) = ui.tick()["runRequests"]
    assert {"key": "rtt/reason", "value": "a may serve other weights"} in request["tags"]
    eventually(lambda: "other weights, seen on" in ui.out_of_date().get("translations", ""), 30)


def test_a_real_tick_redoes_what_is_stale_in_one_run(live):
    study, _, ui = live
    count = len(ui.runs())
    study.edit(schedule="* * * * *", seed=1)
    ui.reload()

    eventually(lambda: len(ui.runs()) > count)
    study.edit(schedule="0 2 29 2 *")
    ui.wait_for_runs()

    assert len(ui.runs()) == count + 1
    assert {"key": "dagster/schedule_name", "value": "rerun_what_is_stale"} in ui.runs()[0]["tags"]
    assert ui.runs()[0]["status"] == "SUCCESS"
    eventually(lambda: not ui.out_of_date(), 30)
    study.edit(seed=None)
    # The seed is part of the code version that the UI holds.
    ui.reload()


def test_a_parent_that_is_told_again_unchanged_unsyncs_nothing(live):
    _, _, ui = live
    ui.launch(["cohort"])
    ui.wait_for_runs()

    node = ui.ask(
        """{assetNodeOrError(assetKey: {path: ["metrics"]}) {
            ... on AssetNode {staleCauses(partition: "01|b/de") {reason dependency {path}}}}}"""
    )
    assert node == {"staleCauses": []}, str(node)


def test_the_terminal_is_quiet(started):
    assert not re.search("DEBUG|Warning", (started[0].folder / "ui.log").read_text())


def made(study, asset):
    return study.dagster.fetch_materializations(dg.AssetKey(asset), 100).records


def hold_the_next_report(server):
    reached = threading.Event()
    server.calls.clear()
    server.intercept = lambda call: reached.set() if server.calls else None
    server.delay = lambda: 60 * reached.is_set()
    return reached
