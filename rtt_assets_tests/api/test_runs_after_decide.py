"""What `rtt decide` leaves in decide.json neither starves a later run nor lifts its bound."""

import json

import pytest
from aiohttp import web

from rtt_assets.definitions import build_definitions
from rtt_assets_tests.builders.reports import chest_reports
from rtt_assets_tests.builders.server import SAMPLE_ENGLISH

COHORT_SIZE = 20


@pytest.fixture
def study(make_study, server):
    server.damage = lambda text, _: text
    study = make_study(
        reports=chest_reports(1500), pivots=["es"], rounds=[1], limits={"lost_findings": 0.1}
    )
    study.edit(cohort=study.settings["cohort"] | {"limit": COHORT_SIZE})
    return study


def count_report_requests(server):
    return sum(call.text not in SAMPLE_ENGLISH for call in server.calls)


def run_scheduled_job(study):
    job = build_definitions(study.path).resolve_job_def("update_study")
    assert job.execute_in_process(instance=study.dagster).success


def lose_findings_near_the_limit(text, _):
    """Lose every finding of a tenth of the reports, so that no sample settles the limit."""
    return "Normal. " + text[-10:] if text.endswith("7.") else f"{text} "


@pytest.mark.parametrize("is_translated_first", [False, True])
def test_budget_of_0_does_not_starve_the_scheduled_job(study, server, is_translated_first):
    if is_translated_first:
        study.translate()
    assert study.rtt("decide", "--budget", "0").status == 3

    run_scheduled_job(study)

    assert study.cells("metrics") == {("llm", "es", 1)}
    assert count_report_requests(server) == 2 * COHORT_SIZE
    assert not study.sql("FROM verdicts WHERE measure = 'sample_one_way'")


def test_budget_of_0_keeps_an_earlier_budget(study, server):
    assert study.rtt("decide", "--budget", "400").status == 0
    study.rtt("decide", "--budget", "0")
    server.damage = lambda text, _: f"{text} Stable."

    run_scheduled_job(study)

    assert study.rtt("check").status == 0


@pytest.mark.parametrize("is_server_up", [False, True])
def test_failed_decide_governs_no_later_run(study, server, is_server_up):
    server.intercept = lambda _: web.Response(status=400)
    if not is_server_up:
        server.stop()

    assert "Error" in study.rtt("decide").err

    assert not (study.output / "decide.json").exists()


def test_run_after_decide_without_a_budget_is_bounded(study, server):
    assert study.rtt("decide").status == 0
    flawless_count = len(server.calls)
    server.calls.clear()
    server.damage = lambda text, pivot: lose_findings_near_the_limit(text, pivot) + "Stable."

    run_scheduled_job(study)

    assert flawless_count < len(server.calls) <= 4 * flawless_count < 1500
    assert "The budget was spent" in study.rtt("check").out


def test_decide_with_nothing_to_do_still_stores_its_budget(study):
    for budget in (400, 900):
        study.rtt("decide", "--budget", budget)

    assert json.loads((study.output / "decide.json").read_text())["budget"] == 900


@pytest.mark.parametrize("content", ["", "{}", '{"budget": -1, "at": 0}'])
@pytest.mark.parametrize("name", ["decide.json", "epochs.json"])
def test_damaged_state_file_is_named(study, name, content):
    study.output.mkdir(parents=True)
    (study.output / name).write_text(content)

    status, _, error_output = study.rtt("run")

    assert status == 1 and f"{name} is damaged" in error_output
