"""What a release stored opens whole in every later one, and no translation is paid for again.

Never store these studies anew, and never loosen these tests: write a migration.
"""

import json
import re
import shutil
import tarfile
import tomllib
from pathlib import Path

import duckdb
import pytest
from numpy.testing import assert_allclose

from rtt_assets.downstream.comet.process import WorkerProcess
from rtt_assets.store.storage_version import has_portable_storage
from rtt_assets.translate.engines.local.model import LocalModel
from rtt_assets.translate.identity.keeper import Keeper
from rtt_assets.versions import Behaviour, list_raised_versions
from rtt_assets_tests.builders.server import SAMPLE_ENGLISH, completion, scramble
from rtt_assets_tests.builders.study import StudyFolder
from rtt_assets_tests.released import store_study

ARCHIVES = sorted(path.name for path in Path(__file__).parent.glob("*.tar.xz"))
ARCHIVES_WITH_DECIDE = ARCHIVES[1:]
REDONE = ("flags", "fingerprint", "second_answer")
PAID_FOR = "SELECT translator, pivot_lang, round, pivot_text, text FROM translations"
COHORT_TEXTS = "SELECT text FROM cohort ORDER BY report_id"
EXIT_STATUSES = {"pass": 0, "fail": 1, "undecided": 3}


@pytest.fixture
def unpack_study(tmp_path, capfd, server, monkeypatch):
    def unpack(archive_name, subdirectory="."):
        study = StudyFolder(tmp_path / subdirectory, capfd, dagster_on_disk=True)
        with tarfile.open(Path(__file__).with_name(archive_name)) as archive:
            archive.extractall(tmp_path, filter="data")
        study.settings = tomllib.loads(study.path.read_text())
        shutil.copy(study.output / "study.duckdb", study.folder / "as_stored.duckdb")
        monkeypatch.setenv(store_study.URL_VARIABLE, server.url)
        server.damage = store_study.apply_last_weights
        return study

    return unpack


@pytest.fixture(params=ARCHIVES)
def released(request, unpack_study):
    return unpack_study(request.param)


@pytest.fixture
def list_requests(server, monkeypatch):
    """A function that returns the texts sent to any kind of translator, checks excluded."""
    sent, ask, translate = [], Keeper.ask, LocalModel.translate
    monkeypatch.setattr(Keeper, "ask", lambda self, it: sent.append(it.text) or ask(self, it))
    monkeypatch.setattr(
        LocalModel,
        "translate",
        lambda self, its: sent.extend(it.text for it in its) or translate(self, its),
    )
    return lambda: sent + [call.text for call in server.calls]


@pytest.fixture
def paid(list_requests):
    """As `list_requests`, less the packaged sample, which release 0.1.0 did not send."""
    sample = "\n".join(SAMPLE_ENGLISH)
    return lambda: [text for text in list_requests() if text not in sample]


def get_verdicts(study):
    """Return each route's verdict from `rtt check`. A crash also exits with 1, but has no JSON."""
    status, output, error_output = study.rtt("check", "--json")
    assert not error_output
    checked = json.loads(output)
    assert status == EXIT_STATUSES[checked["verdict"]]
    return {
        (route["translator"], route["pivot_lang"]): route["verdict"] for route in checked["routes"]
    }


def get_stored_verdicts(study):
    return {
        (translator, pivot): "fail" if "fail" in verdicts else max(verdicts)
        for translator, pivot, verdicts in as_stored(
            study,
            "SELECT translator, pivot_lang, list(verdict) FROM verdicts "
            "WHERE verdict NOT NULL GROUP BY ALL",
        )
    }


def as_stored(study, query):
    with duckdb.connect(study.folder / "as_stored.duckdb", read_only=True) as db:
        return db.sql(query).fetchall()


def lost_rows(study, table, redone=()):
    """Those that the release showed in a table, on its own columns, and that are not there now."""
    stored = as_stored(study, f"DESCRIBE {table}")
    columns = ", ".join(f'"{name}"' for name, *_ in stored if name not in redone)
    query = f"SELECT {columns} FROM {table}"
    assert as_stored(study, query), table
    return set(map(repr, as_stored(study, query))) - set(map(repr, study.sql(query)))


def test_it_opens_with_all_its_rows_and_its_history(released, paid):
    tables = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'main'"
    filled = [it for (it,) in as_stored(released, tables) if as_stored(released, f"FROM {it}")]

    assert released.rtt("plan").status == 0
    assert len(get_verdicts(released)) == 5

    assert {"history", "changes", "verdicts", "hops", "embeddings"} <= set(filled)
    assert not [table for table in filled if lost_rows(released, table)]
    assert not paid()


def test_a_run_pays_for_no_translation_and_keeps_the_history(released, paid, server):
    assert re.search(r"llm: at most (\d+) requests .* \1 of them check", released.rtt("plan").out)

    released.translate()
    assert len(server.checks) <= 32 + 2 * 4 * 2
    assert not re.search("embeddings of (llm|program)", released.rtt("plan").out)
    released.run()

    assert not paid()
    for table in ("cohort", "translations", "hops", "embeddings", "history"):
        # Flags are found again by the newer method, and checks add second answers.
        assert not lost_rows(released, table, redone=REDONE), table
    assert len(released.cells("metrics")) == len(released.cells("damage")) == 10
    assert not lost_rows(released, "changes")
    assert "rules" not in str(released.sql("SELECT what_changed FROM changes"))
    with duckdb.connect(released.output / "study.duckdb", read_only=True) as db:
        assert has_portable_storage(db)
    assert "Before and after" in (released.output / "report.html").read_text()


@pytest.mark.parametrize("gone", ["study.duckdb", "cache.sqlite"])
def test_either_file_alone_holds_every_answer(released, paid, gone):
    (released.output / gone).unlink()
    # Its translations are then made again, from whatever is left.
    released.write_reports([text for (text,) in as_stored(released, COHORT_TEXTS)][:5])

    released.translate()

    assert not paid()
    found = released.sql(PAID_FOR)
    assert len(found) == 10 * 5
    assert set(found) <= set(as_stored(released, PAID_FOR))


def test_a_new_report_costs_only_itself_and_earlier_weights_cost_nothing(released, paid, server):
    server.damage = store_study.apply_first_weights
    released.write_reports([*(text for (text,) in as_stored(released, COHORT_TEXTS)), "Edema."])
    released.edit(cohort=released.settings["cohort"] | {"limit": 7})

    released.translate("--translator", "llm")

    assert set(paid()) == {"Edema.", scramble("Edema.")}


def test_a_change_that_its_canaries_cannot_see_is_noticed_from_its_own_answers(
    unpack_study, server
):
    released = unpack_study("0.1.0.tar.xz")
    starts = tuple(text[:9] for (text,) in as_stored(released, COHORT_TEXTS))
    server.intercept = lambda it: completion(f"{it.text}!") if it.text.startswith(starts) else None

    assert "other weights" in released.rtt("run", "--until", "translations").err
    assert "New weights" in released.translate().err

    first = "SELECT pivot_text FROM translations WHERE translator = 'llm' AND round = 1"
    assert {text[-1] for (text,) in released.sql(first)} == {"!"}


def test_the_imports_and_the_sql_of_its_manual_work(released):
    from rtt_assets.definitions import build_definitions
    from rtt_assets.downstream.rules import label_texts, revision
    from rtt_assets.findings import FINDINGS, Label

    released.run("--until", "verdicts")

    assert label_texts(["No edema."])[0, FINDINGS.index("Edema")] == Label.NEGATIVE
    assert revision()
    assert build_definitions(str(released.path)).resolve_assets_def("metrics")
    assert released.sql(
        """SELECT translator, pivot_lang, value, ci_low, ci_high, flagged
        FROM metrics WHERE metric = 'kappa' AND round = 1 ORDER BY value"""
    )
    assert released.sql(
        """SELECT pivot_lang, report_id, lost, cohort.text AS original, translations.text
        FROM report_damage JOIN translations USING (translator, pivot_lang, round, report_id)
        JOIN cohort USING (report_id) WHERE round = 1 AND len(lost) > 0"""
    )


@pytest.mark.parametrize("archive_name", ARCHIVES_WITH_DECIDE)
def test_decided_study_keeps_its_evidence_and_verdicts(unpack_study, list_requests, archive_name):
    study = unpack_study(archive_name)
    stored_request = (study.output / "decide.json").read_bytes()

    study.run()

    assert not list_requests()
    assert len(study.sql("FROM pool")) > len(study.sql("FROM cohort"))
    for table in ("pool", "evidence_reports", "evidence_hops"):
        assert not lost_rows(study, table, redone=(*REDONE, "harms")), table
    assert get_verdicts(study) == get_stored_verdicts(study)
    assert (study.output / "decide.json").read_bytes() == stored_request


@pytest.mark.parametrize("archive_name", ARCHIVES_WITH_DECIDE)
def test_unconfirmed_responses_are_not_requested_again(unpack_study, server, archive_name):
    study = unpack_study(archive_name)
    study.edit(pivots=[*study.settings["pivots"], store_study.UNCONFIRMED_PIVOT])

    study.translate("--pivot", store_study.UNCONFIRMED_PIVOT)

    hops = study.sql(f"FROM hops WHERE pivot_lang = '{store_study.UNCONFIRMED_PIVOT}'")
    assert len(server.calls) == len(hops) - store_study.UNCONFIRMED_COUNT


@pytest.mark.parametrize("archive_name", ARCHIVES_WITH_DECIDE)
def test_one_way_study_runs_no_translator_and_no_neural_model(
    unpack_study, list_requests, archive_name, monkeypatch
):
    study = unpack_study(archive_name, "one-way")
    monkeypatch.delattr(WorkerProcess, "__init__")
    monkeypatch.delattr("rtt_assets.downstream.chexbert.CheXbert.load")
    monkeypatch.delattr("rtt_assets.downstream.embedder.Embedder.load")

    study.translate()
    assert not re.search("^(labels|embeddings|comet_scores) of", study.rtt("plan").out, re.M)
    study.run()

    assert not list_requests()
    for table in ("translations", "labels", "embeddings", "comet_scores", "metrics"):
        assert not lost_rows(study, table, redone=REDONE), table
    assert get_verdicts(study) == get_stored_verdicts(study)


@pytest.mark.parametrize("archive_name", ARCHIVES_WITH_DECIDE[-1:])
@pytest.mark.parametrize("is_cache_kept", [True, False])
def test_neural_models_give_the_stored_outputs(unpack_study, archive_name, is_cache_kept):
    """With the cache, this tests the keys. Without it, it is the models' golden-output test."""
    study = unpack_study(archive_name, "one-way")
    (study.output / "study.duckdb").unlink()
    if not is_cache_kept:
        (study.output / "cache.sqlite").unlink()

    study.run()

    queries = {
        Behaviour.CHEXBERT: "SELECT ascii(label) FROM labels ORDER BY report_id, finding",
        Behaviour.EMBEDDER: "SELECT vector FROM embeddings ORDER BY report_id",
        Behaviour.COMET: "SELECT score FROM comet_scores ORDER BY report_id",
        Behaviour.TOKEN_COUNTER: "SELECT value FROM metrics WHERE metric = 'tokens' ORDER BY round",
    }
    for behaviour, query in queries.items():
        if not list_raised_versions([behaviour]):
            assert_allclose(study.sql(query), as_stored(study, query), atol=1e-5, err_msg=behaviour)
    ((read_count,),) = study.sql("SELECT sum((details->>'texts read')::INTEGER) FROM partitions")
    assert (read_count == 0) == is_cache_kept
