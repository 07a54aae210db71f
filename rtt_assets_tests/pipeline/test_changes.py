"""After a change to a study, only new work is done, and old and new results never mix."""

import hashlib
import re

import numpy as np
import polars as pl
import pytest
from aiohttp import web

import rtt_assets as rtt
from rtt_assets.downstream import labelers
from rtt_assets.pipeline.content import hash_table
from rtt_assets.versions import VERSIONS, Behaviour
from rtt_assets_tests.builders.checkpoints import write_chexbert
from rtt_assets_tests.builders.server import scramble
from rtt_assets_tests.builders.study import SAMPLE, served

WHEN_GERMAN_WAS_MADE = (
    "SELECT made_at FROM partitions WHERE pivot_lang = 'de' AND asset != 'damage' ORDER BY ALL"
)


def new_calls(study, server, *options):
    before = len(server.calls)
    study.run(*options)
    return server.calls[before:]


def planned(study):
    said = re.search(r"llm: at most (\d+) requests .* (\d+) of them", study.rtt("plan").out)
    return int(said[1]), int(said[2])


def translated_anew(study, server):
    return new_calls(study, server, "--until", "translations")


def test_a_pivot_is_backfilled_taken_out_and_put_back(study, server):
    study.run("--until", "correlations")
    kept = study.sql(WHEN_GERMAN_WAS_MADE)
    study.edit(pivots=["es", "ja", "de"])
    assert "translations of llm/ja: missing" in study.rtt("plan").out

    assert {call.pivot for call in new_calls(study, server)} == {"Japanese"}
    with_japanese = study.tables()
    assert study.sql("SELECT DISTINCT n FROM correlations WHERE predictor = 'chrf'") == [(3,)]
    assert "Japanese" in (study.output / "report.html").read_text()

    study.edit(pivots=["es", "de"])
    server.stop()
    study.run()
    assert not [table for table in study.tables().values() if "'ja'" in str(table)]
    assert "Japanese" not in (study.output / "report.html").read_text()
    (study.output / "report.html").unlink()
    assert "report: stale: a file of it is gone" in study.rtt("plan").out

    study.edit(pivots=["es", "ja", "de"])
    for table in ("translations", "hops", "determinism", "embeddings", "metrics", "partitions"):
        assert "ja" in rtt.open_study(study.path).table(table)["pivot_lang"], table
    assert "ja" in rtt.open_study(study.path).score(["r000", "r001"]).metrics["pivot_lang"]
    study.run("--until", "correlations")
    assert study.tables() == with_japanese
    assert study.sql(WHEN_GERMAN_WAS_MADE) == kept


def test_a_later_round_a_larger_cohort_and_a_new_translator_cost_only_themselves(study, server):
    study.translate()
    old = {call[:3] for call in server.calls}

    study.edit(rounds=[1, 3, 4])
    assert 0 < len(translated_anew(study, server)) <= 2 * 2 * 8

    study.write_reports(SAMPLE[:10])
    most, checks = planned(study)
    calls = translated_anew(study, server)
    assert 0 < len(calls) <= most - checks == 32
    assert not old & {call[:3] for call in calls}

    study.edit(translators={"llm": served(server), "new": served(server, model="new")})
    assert {call.body["model"] for call in translated_anew(study, server)} == {"new"}


def test_an_address_or_concurrency_changes_nothing(study, server, make_server):
    study.translate()
    elsewhere = make_server()
    study.edit(translators={"llm": served(elsewhere, concurrency=3)})

    assert "nothing to compute" in study.translate().out
    assert not elsewhere.calls


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ({"revision": "v2"}, "stated revision changed from None to v2"),
        ({"model": "bigger"}, "model changed from fake-model to bigger"),
        ({"top_p": 0.5}, "top_p changed from 1.0 to 0.5"),
        ({"prompt": "The following {source} Chest film into {target}."}, "prompt changed"),
    ],
)
def test_a_setting_that_shapes_answers_makes_its_translator_stale(study, server, setting, said):
    study.translate()
    study.edit(translators={"llm": served(server, **setting)})
    calls = len(server.calls) + len(server.checks)

    assert f"translations of llm: stale: {said}" in study.rtt("plan").out
    assert len(server.calls) + len(server.checks) == calls
    assert len(translated_anew(study, server)) > 16


def test_a_new_labeler_needs_no_server(study, server, tmp_path):
    study.run("--until", "metrics")
    server.stop()
    file = write_chexbert(tmp_path / "chexbert")
    study.edit(
        labeler={
            "kind": "chexbert",
            "model": str(file),
            "base_model": str(file.parent / "base_model"),
        }
    )

    outcome = study.run("--until", "metrics")

    assert "taken to be unchanged" in outcome.err
    assert study.sql("SELECT DISTINCT scored_by[:8] FROM metrics WHERE metric = 'kappa'") == [
        ("CheXbert",)
    ]
    assert study.sql("SELECT count(*) FROM history") == [(4 * 8,)]


def test_new_weights_under_the_old_name_never_mix_with_old_results(study, server):
    study.run("--until", "correlations")
    server.damage = lambda text, _: " ".join(text.split()[:3])

    study.translate("--pivot", "de")

    assert study.cells("translations") == {("llm", "de", 1), ("llm", "de", 3)}
    assert study.sql("SELECT DISTINCT pivot_lang FROM hops") == [("de",)]
    for table in ("labels", "embeddings", "metrics", "report_scores", "correlations"):
        assert study.sql(f"FROM {table}") == []
    assert "revision changed from weights:1 to weights:2" in study.rtt("plan").out


def test_replicas_that_disagree_are_sent_no_report(study, server, make_server):
    study.translate("--pivot", "de")
    other = make_server(damage=lambda text, _: text.upper())
    study.edit(translators={"llm": served(server) | {"base_url": [server.url, other.url]}})
    server.calls.clear()

    status, _, err = study.rtt("run", "--until", "translations")

    assert (status, server.calls, other.calls) == (1, [], [])
    assert "serve different weights" in err


def test_an_edited_report_hides_every_cell_until_it_is_redone(study, server):
    study.run("--until", "labels")
    study.write_reports(["Edema.", *SAMPLE[1:8]])

    study.run("--until", "cohort")

    assert not study.cells("translations") | study.cells("labels")
    assert {call.text for call in translated_anew(study, server)} == {"Edema.", scramble("Edema.")}


def test_what_the_context_size_refused_is_asked_again_once_the_server_is_there(study, server):
    too_long = web.json_response({"error": "maximum context length"}, status=400).text
    server.intercept = lambda call: (
        web.Response(status=400, text=too_long) if call.text == SAMPLE[0] else None
    )
    study.translate()
    flagged = "SELECT count(*) FROM translations WHERE 'too_long' IN flags"
    server.stop()
    study.translate()
    assert study.sql(flagged) == [(4,)]
    server.intercept = None
    server.start()

    study.translate()

    assert study.sql(flagged) == [(0,)]


def test_the_plan_of_a_new_study_bounds_its_requests_and_writes_nothing(study, server):
    most, checks = planned(study)

    assert most - checks == 96
    assert not study.output.exists()
    assert len(translated_anew(study, server)) <= 96
    assert checks / 2 < len(server.checks) <= checks
    server.checks.clear()
    assert "llm: at most 8 requests, all to check" in study.rtt("plan").out
    study.translate()
    assert len(server.checks) == 8


def test_another_script_or_word_list_finds_the_flags_again_at_no_cost(study, server, monkeypatch):
    study.run("--until", "damage")
    study.edit(languages={"de": {"script": "Cyrl"}})

    assert not translated_anew(study, server)
    flagged = "SELECT DISTINCT pivot_lang FROM translations WHERE 'wrong_script' IN flags"
    assert study.sql(flagged) == [("de",)]
    monkeypatch.setitem(VERSIONS, Behaviour.FLAGS, 99)
    plan = study.rtt("plan").out
    assert "translations of llm/es: stale: method" in plan
    assert "damage of llm: stale: method" in plan


def test_a_labeler_is_stale_once_a_file_that_it_names_changes_and_may_not_hang(study):
    (study.folder / "label.sh").write_text("""sed 's/.*/{"labels": ["Edema"]}/'""")
    (study.folder / "words.txt").write_text("old")
    labeler = {"kind": "command", "command": ["sh", "label.sh", "--words=words.txt"]}
    labeler["files"] = ["words.txt"]
    study.edit(labeler=labeler)
    study.run("--until", "source_labels")
    (study.folder / "words.txt").write_text("new")
    assert "source_labels: stale: revision changed" in study.rtt("plan").out

    (study.folder / "label.sh").write_text("sleep 600")
    study.edit(labeler=labeler | {"timeout": 0.3})

    assert "took over 0.3 s" in study.rtt("run", "--until", "source_labels").err


def test_verdicts_follow_edited_limits_and_restored_pivots_without_a_run(study, server):
    server.damage = lambda text, _: "Normal."
    study.edit(limits={"kappa": 0.9})
    study.run()
    study.edit(pivots=["es"])
    study.run()

    study.edit(pivots=["es", "de"], limits={"kappa": 0.8})

    opened = rtt.open_study(study.path)
    rows = opened.table("verdicts").filter(measure="kappa")
    expected = [
        (route.route.language.code, route.limits[0].sentence) for route in opened.check().routes
    ]
    assert rows.select("pivot_lang", "sentence").rows() == expected
    assert rows.select("bound", "verdict").rows() == [(0.8, "fail")] * 2


def test_upgrade_keeps_the_last_model_comparison(study, server, monkeypatch):
    study.run("--until", "changes")
    monkeypatch.setitem(VERSIONS, Behaviour.RULE_LABELER, 98)
    study.run("--until", "changes")
    assert not study.sql("FROM changes")
    server.damage = lambda text, _: text[:30]
    study.run("--until", "changes")
    comparison = study.sql("FROM changes ORDER BY ALL")

    monkeypatch.setitem(VERSIONS, Behaviour.RULE_LABELER, 99)
    monkeypatch.setattr(labelers, "label_with", lambda _, texts: np.ones((len(texts), 14)))
    study.run("--until", "changes")

    assert study.sql("FROM changes ORDER BY ALL") == comparison
    assert {row[-1] for row in comparison} == {
        "translations: revision changed from weights:1 to weights:2"
    }


def test_content_hash_depends_on_the_values_alone():
    rows = pl.DataFrame(
        {"id": ["é", None], "n": [1, 2], "score": [0.1, 1e-9], "flags": [["a"], []]}
    )
    expected = hashlib.blake2b(
        b'["flags", [["a"], []]]["id", ["\\u00e9", null]]["n", [1, 2]]["score", [0.1, 1e-09]]',
        digest_size=16,
    ).hexdigest()

    assert hash_table(rows) == hash_table(rows.cast({"n": pl.Int32})[:, ::-1]) == expected
