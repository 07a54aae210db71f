"""Whole runs on a real Ray cluster."""

from collections import Counter

import pytest
from numpy.testing import assert_allclose

from rtt_assets.downstream.comet.environment import get_or_build_interpreter
from rtt_assets_tests.builders.checkpoints import write_chexbert, write_comet, write_gemma
from rtt_assets_tests.builders.study import SAMPLE, StudyFolder
from rtt_assets_tests.builders.translation_models import write_marian
from rtt_assets_tests.runtime.cluster.two_nodes import ADDRESS, two_nodes

pytestmark = pytest.mark.slow
REPORTS = SAMPLE[:6]
READINGS = ["source_labels", "labels", "source_embeddings", "embeddings", "comet_scores"]
TABLES = ["translations", "hops", *READINGS, "metrics"]


@pytest.fixture(scope="module")
def cluster():
    with two_nodes() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def settings(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    chexbert = write_chexbert(folder / "chexbert")
    base_model = str(chexbert.parent / "base_model")
    write_marian(folder / "en-de", "de")
    write_marian(folder / "de-en", "en")
    return {
        "pivots": ["de"],
        "rounds": [1, 2],
        "translators": {"opus": {"kind": "seq2seq", "model": f"{folder}/{{source}}-{{target}}"}},
        "labeler": {"kind": "chexbert", "model": str(chexbert), "base_model": base_model},
        "embedder": {"model": str(write_gemma(folder / "gemma"))},
        # The nodes have no network with which to build an environment.
        "comet": {
            "model": str(write_comet(folder / "comet")),
            "python": str(get_or_build_interpreter()),
        },
    }


@pytest.fixture(scope="module")
def local(settings, tmp_path_factory):
    study = StudyFolder(tmp_path_factory.mktemp("local"), reports=REPORTS, **settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rtt_assets.runtime.user_cache.user_cache", lambda: study.folder)
        study.run("--until", "metrics")
    return study


@pytest.fixture(scope="module")
def spread(cluster, settings, tmp_path_factory):
    """A study that ran on the cluster, and what the workers did for it."""
    folder, compute = tmp_path_factory.mktemp("spread"), {"ray_address": ADDRESS}
    study = StudyFolder(folder, reports=REPORTS, compute=compute, **settings)
    cluster.take_events()
    ended = cluster.rtt_run(study, "metrics")
    assert ended.returncode == 0, ended.stderr
    return study, cluster.take_events()


@pytest.fixture
def by_rules(make_study):
    """Its workers start at once, since they import no torch."""
    return make_study(reports=SAMPLE, compute={"ray_address": ADDRESS})


def assert_same(study, other, table):
    (rows,), (expected,) = study.tables([table]).values(), other.tables([table]).values()
    assert rows
    for row, wanted in zip(rows, expected, strict=True):
        for value, it in zip(row, wanted, strict=True):
            if isinstance(it, float) or (
                it and isinstance(it, list | tuple) and type(it[0]) is float
            ):
                assert_allclose(value, it, rtol=0, atol=1e-5)
            else:
                assert value == it


@pytest.mark.parametrize("table", TABLES)
def test_tables_equal_those_of_a_local_run(spread, local, table):
    assert_same(spread[0], local, table)


def test_both_nodes_ran_every_model_but_the_token_counter(spread):
    seen = {(it["model"], it["part"], it["node"]) for it in spread[1] if it["items"]}

    assert Counter((model, part) for model, part, _ in seen) == {
        ("_Model", "translate"): 2,
        ("_Model", "device"): 2,
        ("CheXbert", "predict"): 2,
        ("Embedder", "predict"): 2,
        ("Comet", "encode"): 2,
        ("Comet", "estimate"): 2,
    }


def test_a_model_is_loaded_once_on_each_node_after_the_last_one_has_left(spread):
    moves = [
        it["model"] if it["part"] == "load" else it["part"] for it in spread[1] if not it["items"]
    ]

    # The translator has a model for each direction.
    models = ["_Model"] * 4, ["CheXbert"] * 2, ["Embedder"] * 2, ["Comet"] * 2
    assert moves == [move for loads in models for move in [*loads, "leave", "leave"]]


def test_comet_encodes_each_distinct_text_once(spread):
    study, events = spread
    encoded = [text for it in events if it["part"] == "encode" for text in it["items"]]
    texts = study.sql("SELECT text FROM cohort UNION SELECT text FROM translations")

    assert sorted(encoded) == sorted(text for (text,) in texts)


def test_a_worker_that_is_killed_changes_nothing(cluster, settings, local, make_study):
    study = make_study(reports=REPORTS, compute={"ray_address": ADDRESS}, **settings)
    cluster.take_events()
    (cluster.folder / "kill-worker").touch()

    ended = cluster.rtt_run(study, "translations")

    assert ended.returncode == 0, ended.stderr
    assert len({it["pid"] for it in cluster.take_events() if it["part"] == "load"}) == 3
    assert_same(study, local, "translations")
    assert_same(study, local, "hops")


def test_no_report_reaches_the_console_or_the_logs_when_a_worker_chokes(cluster, by_rules):
    (cluster.folder / "choke").touch()
    ended = cluster.rtt_run(by_rules, "source_labels")
    (cluster.folder / "choke").unlink()

    assert ended.returncode == 1
    assert "On the Ray node" in ended.stderr and "Unexpected ValueError" in ended.stderr
    said = ended.stdout + ended.stderr + cluster.logs()
    assert "raylet" in said
    assert not [report for report in SAMPLE if report[:20] in said]


def test_the_other_node_finishes_when_one_is_lost(by_rules, make_study):
    here = make_study("here", reports=SAMPLE)
    here.run("--until", "source_labels")

    with two_nodes() as its_own:
        (its_own.folder / "kill-node").touch()
        ended = its_own.rtt_run(by_rules, "source_labels")
        assert not (its_own.folder / "kill-node").exists()

    assert ended.returncode == 0, ended.stderr
    assert_same(by_rules, here, "source_labels")
