"""`rtt decide`: the right verdicts from few requests."""

import json
import re
import signal
import time
import zlib

import dagster as dg
import pytest

import rtt_assets as rtt
from rtt_assets.definitions import build_definitions
from rtt_assets_tests.builders.one_way import interpreter, one_way, rows_in
from rtt_assets_tests.builders.pages import expect_found, visiting
from rtt_assets_tests.builders.reports import chest_reports
from rtt_assets_tests.builders.server import SAMPLE_ENGLISH
from rtt_assets_tests.builders.study import served

REPORTS = chest_reports(3000, pneumothorax=0.04)
LIMITS = {"kappa": 0.9, "lost_findings": 0.05, "critical": ["Pneumothorax"]}


def losing(text, pivot, word="pneumothorax"):
    is_lost = pivot == "German" and "Film" in text and zlib.crc32(text.encode()) % 2
    return text.replace(word, "finding") if is_lost else text


@pytest.fixture
def study(make_study, server):
    server.damage = losing
    return make_study(reports=REPORTS, limits=LIMITS)


def decided(study, *options):
    status, out, err = study.rtt("decide", "--json", *options)
    assert status in (0, 1, 3), err
    return {it["pivot_lang"]: it["verdict"] for it in json.loads(out)["routes"]}


def reports_sent(server, language):
    return [it.text for it in server.calls if it.target == language]


def test_it_settles_each_route_and_check_and_the_pages_use_that(chromium, study, server):
    planned = int(re.search(r"rtt decide: (\d+) requests", study.rtt("plan").out)[1])

    assert decided(study) == {"es": "pass", "de": "fail"}

    good, bad = reports_sent(server, "Spanish"), reports_sent(server, "German")
    assert 86 <= sum("pneumothorax" in it for it in good) < 105
    assert len(bad) < len(good) / 2
    assert planned / 2 <= sum(it.pivot == "Spanish" for it in server.calls) < 0.6 * planned
    assert not study.sql("FROM translations")
    assert study.rtt("check").status == 1
    assert "reports with Pneumothorax lost it" in (study.output / "report.html").read_text()
    ((lost,),) = study.sql(
        "SELECT count(*) FROM evidence_reports WHERE 'lost Pneumothorax' IN harms AND NOT is_sample"
    )
    with visiting(chromium, study) as visit:
        expect_found(visit("review.html#what=lost&finding=Pneumothorax"), lost)
    assert study.dagster.get_materialized_partitions(dg.AssetKey("evidence")) == {
        "llm/es",
        "llm/de",
    }

    server.calls.clear()
    assert decided(study) == {"es": "pass", "de": "fail"}
    (study.output / "cache.sqlite").unlink()
    study.edit(limits=LIMITS | {"kappa": 0.8}, pivots=["es"])
    assert (decided(study), server.calls) == ({"es": "pass"}, [])


@pytest.mark.slow
def test_each_count_is_of_an_unbroken_run_in_one_order(study, server):
    server.delay = lambda: 0.05 * (len(server.calls) % 7 == 0)
    study.edit(pivots=["de"], limits={"lost_findings": 0.1, "critical": {"Pneumothorax": 0.9}})
    decided(study)

    ((n, harm),) = study.sql(
        "SELECT n, harm FROM evidence WHERE measure = 'lost' AND finding IS NULL"
    )
    first = [it for (it,) in study.sql(f"SELECT text FROM pool ORDER BY place LIMIT {n}")]
    assert harm == sum(losing(it, "German") != it for it in first)
    assert n < len(reports_sent(server, "German"))


@pytest.mark.slow
def test_a_budget_is_kept_and_the_next_call_goes_on(study, server):
    study.edit(pivots=["es"])

    assert (decided(study, "--budget", "0"), server.calls) == ({"es": "undecided"}, [])
    assert (decided(study, "--budget", "151"), len(server.calls)) == ({"es": "undecided"}, 151)
    assert "The budget was spent" in study.rtt("check").out
    assert decided(study) == {"es": "pass"}

    assert len({(it.source, it.text) for it in server.calls}) == len(server.calls)


@pytest.mark.slow
def test_run_and_decide_extend_the_same_evidence_and_the_cohort_stays(study, server):
    study.edit(pivots=["es"], rounds=[1], cohort=study.settings["cohort"] | {"limit": 60})
    study.run()
    before = study.tables(["cohort", "metrics"])
    assert study.rtt("check").status == 3

    assert decided(study) == {"es": "pass"}
    assert "Everything is current" in study.run().out

    assert study.tables(["cohort", "metrics"]) == before
    sent = reports_sent(server, "Spanish")
    assert len(sent) - len(set(sent)) <= 2
    assert study.rtt("check").status == 0


@pytest.mark.slow
def test_after_a_model_update_the_scheduled_job_settles_again_for_as_little(study, server):
    study.edit(pivots=["es"])
    decided(study)
    server.calls.clear()
    server.damage = lambda text, _: text.replace("pneumothorax", "finding").replace(".", " .")

    job = build_definitions(study.path).resolve_job_def("update_study")
    assert job.execute_in_process(instance=study.dagster).success

    assert 0 < len(server.calls) < 300
    assert study.rtt("check").status == 1


@pytest.mark.slow
def test_a_translator_that_copies_is_not_asked_to_the_end(study, server):
    study.edit(pivots=["zh"])

    assert decided(study) == {"zh": "undecided"}
    assert len(reports_sent(server, "Chinese")) < 400


@pytest.mark.slow
def test_slots_stay_full(study, server):
    server.delay, seen = 0.05, []
    server.intercept = lambda call: seen.append(server.in_flight) if "Film" in call.text else None
    study.edit(pivots=["es", "fr", "pt"], translators={"llm": served(server, concurrency=8)})

    decided(study, "--budget", "400")

    assert server.most_in_flight == 8
    assert sum(seen) / len(seen) > 3


@pytest.mark.slow
def test_mrr_is_settled_within_the_cohort(study, server):
    cohort = study.settings["cohort"] | {"limit": 200}
    server.damage = lambda text, pivot: "Normal." if pivot == "German" and "Film" in text else text
    study.edit(cohort=cohort, limits={"mrr": 0.9})

    assert decided(study) == {"es": "pass", "de": "fail"}


def test_one_way(study, server):
    server.intercept = interpreter(lambda it: it.replace("effusion", "finding"))
    study.edit(limits={"lost_findings": 0.5, "critical": {"Pleural Effusion": 0.2}})
    one_way(study, rows_in("es"), language="es", reference_column="english")

    checked = rtt.open_study(study.path).decide()

    assert (checked.verdict, checked.evidence) == ("fail", "one way")
    assert len(server.calls) < 100
    assert {it.text for it in server.calls} <= SAMPLE_ENGLISH.keys()


def test_without_limits_there_is_nothing_to_decide(study):
    study.edit(limits=None)

    assert "sets no limits" in study.rtt("decide").err


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_it_goes_on_after_a_stop(study, server, stop):
    study.edit(pivots=["es"], translators={"llm": served(server, concurrency=4)})
    server.delay = 0.03
    with study.spawn("decide") as process:
        while len(server.calls) < 150 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
        said = process.communicate(timeout=60)[0]
    assert ("Stopped" in said) == (stop == signal.SIGINT), said
    server.delay = 0

    assert decided(study) == {"es": "pass"}

    assert len(server.calls) - len({(it.source, it.text) for it in server.calls}) <= 8
