"""Routes that meet `kappa` and `lost_findings`, and are not shown to be safe."""

import json
import re

import polars as pl
import pytest

import rtt_assets as rtt
from rtt_assets_tests.builders.one_way import ROWS
from rtt_assets_tests.builders.reports import chest_reports
from rtt_assets_tests.builders.server import SAMPLE_ENGLISH, FakeServer, completion, scramble
from rtt_assets_tests.builders.study import StudyFolder, served

LIMITS = {"kappa": 0.9, "lost_findings": 0.05}
REPORTS = chest_reports(400, pneumothorax=0.1)
ONE_WAY = {row["it"] for row in ROWS}


def replacing(pattern, new):
    return lambda text: re.sub(pattern, new, text)


def keeping_pneumothorax(text):
    return "pneumothorax".join(map(scramble, text.split("pneumothorax")))


BACK = {
    "Portuguese": replacing(" mm", " cm"),
    "German": replacing("left|right", lambda it: "left" if it[0] == "right" else "right"),
    "Danish": replacing("No free air", "Any free air"),
}


def intercept(call):
    is_out = call.source == "English"
    if call.pivot == "Swedish":
        return completion(f"The film shows that {call.text}" if is_out else call.text[20:])
    if call.pivot == "Italian" and call.text in ONE_WAY:
        return completion(re.sub("(?i)pneumothorax", "pneumotorace", SAMPLE_ENGLISH[call.text]))
    if call.pivot in ("Italian", "French", "Dutch") and call.text not in SAMPLE_ENGLISH:
        return completion(keeping_pneumothorax(call.text))
    return None


@pytest.fixture(scope="module")
def checked(tmp_path_factory, tiny_embedder):
    server = FakeServer(lambda text, pivot: BACK.get(pivot, str)(text), intercept)
    study = StudyFolder(
        tmp_path_factory.mktemp("passes"),
        reports=REPORTS,
        pivots=["es", "fr", "pt", "de", "da", "sv", "it", "nl", "ja"],
        rounds=[1],
        translators={"llm": served(server)},
        limits=LIMITS,
        embedder=tiny_embedder,
    )
    study.run("--until", "verdicts")
    yield {it.route.language.code: it for it in rtt.open_study(study.path).check().routes}
    server.close()


def against(route):
    return {it.measure: it for it in route.limits if it.verdict != "pass"}


@pytest.mark.parametrize("code", ["es", "fr"])
def test_a_flawless_translator_passes_also_where_its_word_is_the_english_one(checked, code):
    assert (checked[code].verdict, checked[code].beside) == ("pass", [])


@pytest.mark.parametrize(
    ("code", "verdict", "measure", "said"),
    [
        ("pt", "undecided", "changed_measurements", "set `changed_measurements`"),
        ("de", "undecided", "swapped_sides", "set `swapped_sides`"),
        ("da", "undecided", "changed_negations", "set `changed_negations`"),
        ("sv", "undecided", "lost_findings", "were not translated"),
        ("ja", "undecided", "kappa", "400 of these were not translated.*wrong language"),
        ("it", "fail", "sample_one_way", "7 of 7 model-written sample reports with Pneumothorax"),
        ("nl", "undecided", "kept_english", "Pneumothorax stayed English in 40 of 40.*one-way"),
    ],
)
def test_what_stands_against_a_pass_is_named(checked, code, verdict, measure, said):
    assert checked[code].verdict == verdict
    assert re.search(said, against(checked[code])[measure].sentence)


@pytest.fixture
def study(make_study, server):
    server.damage = lambda text, _: text
    return make_study(reports=REPORTS[:150], pivots=["es"], rounds=[1], limits=LIMITS)


def verdict_of(study):
    study.run("--until", "verdicts")
    return study.rtt("check")[:2]


def test_a_labeler_that_sees_nothing_decides_nothing(study, server):
    server.damage = lambda text, _: text.replace("subdural hematoma", "change")
    study.write_reports([f"Acute subdural hematoma on scan {it}." for it in range(150)])
    study.edit(limits={"kappa": 0.9})

    status, out = verdict_of(study)

    assert (status, "sees a finding in only 0 of 150" in out) == (3, True)


def test_a_source_that_is_nearly_half_spanish_does_not_pass_on_the_rest(study):
    study.write_reports([*REPORTS[:120], *(row["es"] for row in ROWS)])

    status, out = verdict_of(study)

    assert (status, "of 220 reports are not in the language" in out) == (3, True)


def test_many_reports_of_two_patients_are_two_patients(study):
    table = pl.read_csv(study.folder / "reports.csv").with_columns(who=pl.int_range(pl.len()) % 2)
    table.write_csv(study.folder / "reports.csv")
    study.edit(cohort=study.settings["cohort"] | {"patient_column": "who"})

    status, out = verdict_of(study)

    assert (status, "each patient's first, 0 of 2 reports" in out) == (3, True)


def test_damage_without_a_limit_shows_beside_a_pass_and_its_own_limit_lifts_the_guard(
    study, server
):
    server.damage = lambda text, _: re.sub(r"left(?=.*Film \d*7\.)", "right", text)
    assert re.search(r"no limit +\d+ of \d+ reports that name a side", verdict_of(study)[1])
    assert study.rtt("check").status == 0

    server.damage = lambda text, _: text.replace("left", "right")
    assert verdict_of(study)[0] == 3
    study.edit(limits=LIMITS | {"swapped_sides": 0.9})
    assert study.rtt("check").status == 0


def test_check_makes_sure_of_the_weights(study, server):
    assert verdict_of(study)[0] == 0
    answer = json.loads(study.rtt("check", "--json").out)
    assert (answer["evidence"], answer["routes"][0]["date"]) == ("round trip", answer["date"])
    assert answer["routes"][0]["model"].startswith("fake-model @ ")

    server.damage = lambda text, _: text[:20]
    status, out, _ = study.rtt("check")
    assert (status, "other weights" in out) == (3, True)

    server.stop()
    status, out, _ = study.rtt("check")
    assert (status, f"last seen on {answer['date']}" in out) == (0, True)


def test_two_studies_with_one_output_do_not_get_each_others_verdicts(
    study, make_study, make_server
):
    assert verdict_of(study)[0] == 0
    bad = make_server(damage=lambda text, _: text[:20])
    other = make_study("other", reports=REPORTS[:150])
    other.edit(
        **study.settings | {"output": str(study.output), "translators": {"llm": served(bad)}}
    )

    assert other.rtt("check").status == 3
    bad.stop()
    status, out, _ = other.rtt("check")
    assert (status, "its own `output`" in out) == (3, True)


def test_a_source_with_too_few_is_said_to_be(study):
    cohort = study.settings["cohort"] | {"limit": 50}
    study.edit(limits={"critical": {"Pneumothorax": 0.05}}, cohort=cohort)

    assert "86 reports with Pneumothorax, and the source has only 15" in study.rtt("plan").out
    assert "the source has only about" in verdict_of(study)[1]


@pytest.mark.parametrize("limits", [{"lost_findings": 0}, {"kappa": 1}, {"critical": {"Edema": 0}}])
def test_a_limit_that_could_never_pass_is_refused(study, limits):
    study.edit(limits=limits)

    status, _, err = study.rtt("plan")

    assert (status, "No sample can show" in err) == (2, True)
