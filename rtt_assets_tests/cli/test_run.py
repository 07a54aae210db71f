"""`rtt run`, through Dagster and DuckDB, against a loopback server."""

import dagster as dg
import numpy as np
import pytest
import sacrebleu
import scipy.stats
from aiohttp import web
from sentence_transformers import SentenceTransformer
from sklearn.metrics import cohen_kappa_score, label_ranking_average_precision_score

from rtt_assets_tests.builders.server import FakeServer, completion, drop_a_word, scramble
from rtt_assets_tests.builders.study import SAMPLE, StudyFolder, served

PIVOTS = {"es": 1, "de": 2, "hi": 3, "zh": 4}
WORDS_KEPT = {"Spanish": 14, "German": 9, "Hindi": 3, "Chinese": 5}


def shorten(text, pivot):
    return " ".join(drop_a_word(text).split()[: WORDS_KEPT.get(pivot, 9)])


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    server = FakeServer(damage=shorten)
    folder = tmp_path_factory.mktemp("a study")
    study = StudyFolder(
        folder,
        None,
        SAMPLE[:30],
        dagster_on_disk=True,
        pivots=list(PIVOTS),
        translators={"llm": served(server)},
    )
    study.run()
    yield study, server
    server.close()


def column(study, name, table, where="true"):
    order = "report_id, finding" if "labels" in table else "report_id"
    return [
        row[0] for row in study.sql(f"SELECT {name} FROM {table} WHERE {where} ORDER BY {order}")
    ]


def test_every_metric_equals_its_oracle(done):
    study, _ = done
    cell = "pivot_lang = 'zh' AND round = 3"
    originals, texts = column(study, "text", "cohort"), column(study, "text", "translations", cell)
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    similarity = model.similarity(model.encode(texts), model.encode(originals))

    found = dict(study.sql(f"SELECT metric, value FROM metrics WHERE {cell}"))

    assert texts == [
        shorten(shorten(shorten(it, "Chinese"), "Chinese"), "Chinese") for it in originals
    ]
    labels = column(study, "label", "source_labels"), column(study, "label", "labels", cell)
    assert found["kappa"] == pytest.approx(cohen_kappa_score(*labels))
    assert found["mrr"] == pytest.approx(
        label_ranking_average_precision_score(np.eye(30), similarity)
    )
    chrfs = [sacrebleu.sentence_chrf(a, [b]).score for a, b in zip(texts, originals, strict=True)]
    assert found["chrf"] == pytest.approx(np.mean(chrfs))
    assert found["characters"] == pytest.approx(np.mean([len(text) for text in texts]))
    assert found["tokens"] == pytest.approx(
        np.mean([len(model.tokenizer.tokenize(it)) for it in texts])
    )


def test_correlations_equal_scipy(done):
    study, _ = done
    scores = dict(
        study.sql("SELECT pivot_lang, value FROM metrics WHERE metric = 'kappa' AND round = 1")
    )

    found = study.sql(
        "SELECT rho, n FROM correlations "
        "WHERE (round, predictor, metric) = (1, 'difficulty', 'kappa')"
    )

    expected = scipy.stats.spearmanr(list(PIVOTS.values()), [scores[it] for it in PIVOTS]).statistic
    assert found == [(pytest.approx(expected), 4)]


def test_without_comet_it_is_not_computed_and_round_0_has_lengths(done):
    study, _ = done

    assert study.sql(
        "SELECT DISTINCT value, reason LIKE 'not computed%' FROM metrics WHERE metric = 'comet'"
    ) == [(None, True)]
    assert study.sql(
        "SELECT DISTINCT value FROM metrics WHERE round = 0 AND metric = 'characters'"
    ) == [(pytest.approx(np.mean([len(text) for text in SAMPLE[:30]])),)]


def test_results_name_their_models(done):
    study, _ = done

    ((translator, labeler),) = study.sql(
        "SELECT DISTINCT translated_by, scored_by FROM metrics WHERE metric = 'kappa'"
    )

    assert translator.startswith("fake-model @ ")
    assert labeler.startswith("rules @ ")


def test_hops_hold_every_distinct_request(done):
    study, server = done

    stored = study.sql("SELECT input FROM hops")

    assert len(stored) == len({(call.source, call.target, call.text) for call in server.calls})
    assert {text for (text,) in stored} == {call.text for call in server.calls}


def test_a_texts_vector_is_stored_once(done):
    study, _ = done

    ((texts,),) = study.sql(
        "SELECT count(*) FROM (SELECT text FROM cohort UNION SELECT text FROM translations)"
    )

    assert study.sql("SELECT count(vector) FROM embeddings") == [(8 * 30,)]
    assert study.sql("SELECT count(*) FROM stored.vectors")[0][0] <= texts < 8 * 30


def test_dagster_has_every_partition_and_its_checks_passed(done):
    study, _ = done

    instance = study.dagster
    for asset in ("translations", "labels", "embeddings", "metrics"):
        assert instance.get_materialized_partitions(dg.AssetKey(asset)) == {
            f"{round_}|llm/{pivot}" for pivot in PIVOTS for round_ in ("01", "03")
        }
    latest = instance.get_latest_materialization_event(dg.AssetKey("translations"))
    check = instance.get_latest_asset_check_evaluation_record(
        dg.AssetCheckKey(dg.AssetKey("labels"), "complete")
    )
    assert not instance.telemetry_enabled

    shown = {key: it.value for key, it in latest.asset_materialization.metadata.items()}
    assert (shown["dagster/partition_row_count"], shown["model"]) == (30, "fake-model")
    assert shown["requests made for the route"] > 0
    assert check.status.value == "SUCCEEDED"


def test_a_second_run_computes_nothing_and_prints_the_table(done, capfd):
    study, server = done
    calls, made = len(server.calls), study.sql("SELECT max(made_at) FROM partitions")

    study.run()

    assert (len(server.calls), study.sql("SELECT max(made_at) FROM partitions")) == (calls, made)
    out = capfd.readouterr().out
    assert "nothing to compute" in out
    assert "llm/zh" in out
    assert "labeler: rules" in out


def test_a_failing_pivot_or_translator_stops_no_other(make_study, make_server):
    picky = make_server(
        intercept=lambda call: web.Response(status=500) if call.pivot == "German" else None
    )
    gone = make_server()
    gone.stop()
    study = make_study(
        pivots=["es", "de", "fr"], translators={"gone": served(gone), "picky": served(picky)}
    )

    status, out, err = study.rtt("run")

    assert status == 1
    assert f"No server answers at {gone.url}" in err
    assert "translations of picky/de" in err
    assert "Traceback" not in err
    assert "picky/fr" in out
    assert study.cells("metrics") == {("picky", it, n) for it in ("es", "fr") for n in (1, 3)}
    assert study.sql(
        "SELECT DISTINCT rho, reason FROM correlations "
        "WHERE translator = 'picky' AND predictor = 'chrf'"
    ) == [(None, "not current: de")]
    instance = study.dagster
    assert len(instance.get_materialized_partitions(dg.AssetKey("translations"))) == 4


def test_empty_translations_stay_in_every_denominator(make_study, server):
    server.intercept = lambda call: completion("") if call.text == scramble(SAMPLE[0]) else None
    server.damage = lambda text, _: text
    study = make_study(reports=SAMPLE[:4], pivots=["de"], rounds=[1])

    study.run("--until", "metrics")

    assert study.sql("SELECT value, n, flagged FROM metrics WHERE metric = 'mrr'") == [(0.75, 4, 1)]


def test_options_choose_a_part_of_the_study(make_study, server):
    study = make_study(translators={"a": served(server), "b": served(server, model="other")})

    study.run("--translator", "b", "--pivot", "German", "--until", "labels")

    assert study.cells("translations") == study.cells("labels") == {("b", "de", 1), ("b", "de", 3)}
    assert not study.cells("embeddings")


@pytest.mark.parametrize(
    ("change", "options", "status", "said"),
    [
        ({"pivot": ["de"]}, [], 2, "Did you mean pivots?"),
        ({}, ["--pivot", "ja"], 2, "Use one of: es, de"),
        ({}, ["--until", "label"], 2, "Use one of: cohort, translations"),
        ({"cohort": {"kind": "table", "path": "no.csv", "text_column": "text"}}, [], 2, "no.csv"),
        (
            {"cohort": {"kind": "table", "path": "reports.csv", "text_column": "txt"}},
            [],
            2,
            "text_column",
        ),
        ({"embedder": {"model": "./absent"}}, [], 2, "There is no model at"),
        (
            {
                "pivots": ["de", "zh"],
                "translators": {"t5": {"kind": "seq2seq", "model": "google/flan-t5-small"}},
            },
            [],
            2,
            "cannot serve the pivot zh",
        ),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(study, server, change, options, status, said):
    study.translate()
    before, calls = study.tables(), len(server.calls)
    study.edit(**change)

    outcome = study.rtt("run", *options)

    assert outcome.status == status
    assert said in outcome.err
    assert outcome.err.count("Error:") == 1
    assert "Traceback" not in outcome.err
    assert (study.tables(), len(server.calls)) == (before, calls)


def test_an_unreachable_server_gets_one_message(study, server):
    server.stop()

    status, _, err = study.rtt("run")

    assert status == 1
    assert len(err.splitlines()) == 1
    assert f"No server answers at {server.url}. Start" in err


def test_all_that_is_missing_is_listed_before_the_first_translation(
    make_study, server, make_server
):
    gone = make_server()
    gone.stop()
    study = make_study(
        translators={
            "up": served(server),
            "down": served(gone),
            "keyed": served(server, api_key_env="RTT_TEST_UNSET_KEY"),
            "program": {"kind": "command", "command": ["no-such-translator"]},
        },
        labeler={"kind": "chexbert", "model": "./chexbert.pth"},
        embedder={"model": "./gemma"},
    )

    status, _, err = study.rtt("run")

    assert status == 2
    for missing in (gone.url, "RTT_TEST_UNSET_KEY", "no-such-translator", "chexbert.pth", "gemma"):
        assert missing in err
    assert not server.calls
