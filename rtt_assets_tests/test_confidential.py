"""A marker in a report, and an API key, reach no log, error, Dagster event or shareable file."""

import logging
import shutil

import pytest
from aiohttp import web

from rtt_assets.downstream.embedder import Embedder
from rtt_assets.downstream.labelers import Rules
from rtt_assets.downstream.lengths import TokenCounter
from rtt_assets.measures import pairs, retrieval
from rtt_assets.paper import correlations
from rtt_assets.report import pages
from rtt_assets.store import writing
from rtt_assets.translate import chain
from rtt_assets_tests.builders.server import completion, scramble
from rtt_assets_tests.builders.study import SAMPLE, served

MARKER = "zebulon"
REPORT = f"{MARKER} has a small left pleural effusion."
KEY = "sk-quixote"
MAY_HOLD_TEXT = {"study.duckdb", "cache.sqlite", "review.html"}


def quoting_the_report(*_, **__):
    try:
        raise KeyError(REPORT)
    except KeyError as error:
        raise ValueError(f"cannot handle {REPORT}") from error


def test_no_failing_stage_leaks(make_study, server, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("RTT_TEST_KEY", KEY)
    reports = [REPORT, *SAMPLE[:3]]
    study = make_study(
        dagster_on_disk=True,
        reports=reports,
        rounds=[1],
        translators={"llm": served(server, api_key_env="RTT_TEST_KEY")},
    )
    said = []

    def fails(until):
        status, out, err = study.rtt("run", "--until", until)
        assert status != 0
        said.append(out + err)

    for content in (
        f'id,text\n1,"{REPORT}',
        f"id,text\n1,a,{REPORT}",
        f"1,{REPORT}",
        f"id,text\n{REPORT},a",
    ):
        (study.folder / "reports.csv").write_text(content)
        fails("cohort")
    study.write_reports(reports)

    for reply in (
        lambda: web.Response(status=400, text=REPORT),
        lambda: web.Response(status=500, reason=REPORT, text=REPORT),
        lambda: web.Response(text=REPORT),
        lambda: completion("", finish_reason=MARKER),
    ):
        server.intercept = lambda call, reply=reply: reply() if call.text == REPORT else None
        fails("translations")
    server.intercept = None

    # In the order of the stages, so that each has work to do when its turn comes.
    for until, owner, name in [
        ("translations", chain, "find_faults"),
        ("translations", writing, "_replace_rows"),
        ("labels", Rules, "load"),
        ("embeddings", Embedder, "load"),
        ("source_metrics", TokenCounter, "load"),
        ("metrics", retrieval, "retrieve"),
        ("damage", pairs, "label_matrices"),
        ("correlations", correlations, "spearman"),
        ("review", pages, "build_review"),
        ("report", pages, "build_report"),
    ]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(owner, name, quoting_the_report)
            fails(until)
        assert "Unexpected ValueError" in said[-1]
    said += [*study.run()[1:], *study.rtt("plan")[1:], caplog.text]

    assert server.calls[0].headers["Authorization"] == f"Bearer {KEY}"
    assert (MARKER,) in study.sql(f"SELECT text[:{len(MARKER)}] FROM translations")
    assert not [text for text in said if MARKER in text or scramble(MARKER) in text or KEY in text]
    for file in filter(lambda it: it.is_file(), study.output.rglob("*")):
        secrets = [KEY] if file.name in MAY_HOLD_TEXT else [KEY, MARKER, scramble(MARKER)]
        assert not [it for it in secrets if it.encode() in file.read_bytes()], file


def test_no_setting_that_may_be_a_secret_is_shown(make_study, server, tmp_path):
    (folder := tmp_path / f"home of {MARKER}" / "bin").mkdir(parents=True)
    (folder / "label.sh").write_text("""sed 's/.*/{"labels": ["Edema"]}/'""")
    shutil.copytree(make_study().settings["embedder"]["model"], folder / "bert")
    prompt = f"The following {{source}} Chest film into {{target}}. As in: {REPORT}"
    said = ""
    for token in (KEY, f"{KEY}2"):
        study = make_study(
            dagster_on_disk=True,
            pivots=["de"],
            rounds=[1],
            translators={
                "llm": served(server, prompt=prompt, extra_body={"user": token}),
                "program": {"kind": "command", "command": ["sh", "-c", "rev", f"--token={token}"]},
            },
            labeler={"kind": "command", "command": ["sh", str(folder / "label.sh"), token]},
            embedder={"model": str(folder / "bert")},
        )
        said += study.rtt("plan").out + "".join(study.run()[1:])

    assert "translator program: sh; labeler: sh label.sh; embedder: bert" in said
    assert KEY not in said and MARKER not in said
    for file in study.output.rglob("*"):
        if file.is_file() and file.name not in MAY_HOLD_TEXT - {"review.html"}:
            assert not [it for it in (KEY, MARKER) if it.encode() in file.read_bytes()], file
