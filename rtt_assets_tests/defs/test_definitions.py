import os
import re
import subprocess
import sys
from pathlib import Path

import dagster as dg
import duckdb
import pytest

from rtt_assets.definitions import build_definitions, defs
from rtt_assets.defs.instance import fail_dead_runs, home_of, mark_alive, mark_ended
from rtt_assets.defs.sources import DATA_VERSION
from rtt_assets.errors import StudyError
from rtt_assets.pipeline.pipeline import Pipeline
from rtt_assets.study.file import PACKAGED, load_study
from rtt_assets_tests.builders.study import SAMPLE

ROOT = Path(__file__).parents[2]
PAPER = load_study(PACKAGED / "paper.toml")


def test_dg_checks_and_launches_the_project(study):
    study.output.mkdir(parents=True)
    variables = {"RTT_STUDY": str(study.path), "DAGSTER_HOME": str(home_of(load_study(study.path)))}
    for arguments in (["check", "defs"], ["launch", "--job", "update_study"]):
        result = subprocess.run(
            [Path(sys.executable).with_name("dg"), *arguments],
            cwd=ROOT,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )

        assert result.returncode == 0, result.stdout + result.stderr
    assert len(study.cells("metrics")) == 4


def test_definitions_without_a_study_file_do_not_load_the_quick_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    with pytest.raises(StudyError, match="No study file"):
        defs()


def test_loading_needs_no_torch_no_reports_and_no_server(tmp_path):
    code = f"""
import socket, sys
from rtt_assets.definitions import build_definitions
socket.socket.connect = None
build_definitions({str(PACKAGED / "paper.toml")!r}).get_repository_def().load_all_definitions()
assert not {{"torch", "transformers", "openai"}} & set(sys.modules)
"""

    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
    assert not list(tmp_path.iterdir())


def test_every_asset_is_described():
    specs = build_definitions(PAPER).resolve_all_asset_specs()
    for spec in (it for it in specs if it.group_name != "sources"):
        assert "One row" in spec.description
        assert "duckdb" in spec.kinds
        assert spec.metadata["dagster/column_schema"].columns
        assert spec.metadata["dagster/column_lineage"].deps_by_column or spec.key.path == ["cohort"]


def test_a_team_can_mount_the_assets_beside_its_own(study):
    @dg.asset(deps=["cohort"])
    def ours():
        return len(study.sql("FROM cohort"))

    defs = dg.Definitions.merge(build_definitions(study.path), dg.Definitions(assets=[ours]))

    job = defs.resolve_implicit_global_asset_job_def()
    result = job.execute_in_process(asset_selection=[dg.AssetKey("cohort"), ours.key])
    assert result.output_for_node("ours") == 8


def test_checks_find_what_they_are_for(study):
    study.run("--until", "metrics")
    pipeline = Pipeline(load_study(study.path))
    store, assets = pipeline.store, ["translations", "labels", "embeddings", "metrics"]
    checks = [check for name in assets for check in pipeline.steps[name].integrity()]
    assert not any(map(store.faults, checks))

    one = "report_id = 'r001' AND pivot_lang = 'de' AND round = 1"
    with duckdb.connect(store.path) as db:
        db.execute(f"INSERT INTO stored.translations FROM stored.translations WHERE {one}")
        db.execute(f"DELETE FROM stored.labels WHERE {one} AND finding = 'Edema'")
        db.execute(f"DELETE FROM stored.embeddings WHERE {one}")
        db.execute(
            "UPDATE stored.vectors SET vector = ['nan'] "
            "WHERE vector_key = (SELECT min(vector_key) FROM stored.embeddings)"
        )
        db.execute("UPDATE stored.metrics SET value = 1.5 WHERE metric = 'mrr'")

    assert [len(store.faults(check)) for check in checks] == [1, 1, 1, 2, 4]


def test_two_studies_share_a_deployment(make_study):
    studies = {name: make_study(name, schedule="@daily") for name in ("chest", "head")}
    defs = dg.Definitions.merge(*(build_definitions(it.path, name) for name, it in studies.items()))
    dg.Definitions.validate_loadable(defs)

    job = defs.resolve_implicit_global_asset_job_def()
    assert job.execute_in_process(asset_selection=[dg.AssetKey(["head", "cohort"])]).success

    assert [it.output.exists() for it in studies.values()] == [False, True]


def test_the_sources_are_in_the_lineage_and_can_be_observed(study):
    study.translate()
    defs = build_definitions(study.path)
    sources = [dg.AssetKey(it) for it in ("study_file", "reports", ["weights", "llm"])]
    graph = defs.resolve_asset_graph()
    assert all(graph.get(it).is_observable and graph.get(it).child_keys for it in sources)

    result = defs.resolve_implicit_global_asset_job_def().execute_in_process(
        asset_selection=sources
    )

    seen = {
        it.asset_key: it.event_specific_data.asset_observation.tags
        for it in result.get_asset_observation_events()
    }
    assert seen[sources[-1]][DATA_VERSION] == "weights:1"
    assert seen.keys() == set(sources)


def test_each_partition_of_a_range_has_its_own_version_and_shows_its_interval(study):
    job = build_definitions(study.path).resolve_implicit_global_asset_job_def()
    ends = {"start": "01|llm/es", "end": "03|llm/de"}
    tags = {f"dagster/asset_partition_range_{end}": key for end, key in ends.items()}

    result = job.execute_in_process(asset_selection=[dg.AssetKey("metrics")], tags=tags)

    made = [it.materialization for it in result.get_asset_materialization_events()]
    scored = [it for it in made if it.asset_key.path == ["metrics"]]
    assert len(scored) == len({it.tags[DATA_VERSION] for it in scored}) == 4
    assert re.fullmatch(r"\S+ \[\S+, \S+\]", scored[0].metadata["kappa, 95% interval"].value)


def test_a_verdict_that_no_longer_passes_is_an_error(make_study, server):
    server.damage = lambda text, _: text
    limits = {"invented_findings": 0.05}
    study = make_study(reports=SAMPLE, pivots=["de"], rounds=[1], limits=limits)
    found = []
    for limits["invented_findings"] in (0.05, 0.001, 0.002, 0.05):
        study.edit(limits=limits)
        study.run("--until", "verdicts")
        key = dg.AssetCheckKey(dg.AssetKey("verdicts"), "within_limits")
        it = study.dagster.get_latest_asset_check_evaluation_record(key).evaluation
        found.append(it.passed or it.severity.name)

    assert found == [True, "ERROR", "ERROR", True]


def test_the_sweep_fails_only_a_run_whose_process_is_gone(study):
    loaded, instance = load_study(study.path), study.dagster
    loaded.output.mkdir(parents=True)
    states = [dg.DagsterRunStatus.STARTED] * 2 + [dg.DagsterRunStatus.SUCCESS]
    runs = [instance.add_run(dg.DagsterRun("job", status=it)).run_id for it in states]
    for run in runs:
        mark_alive(instance, loaded, run)
    for run in runs[1:]:
        mark_ended(run)
        (loaded.output / "runs" / run).touch()

    fail_dead_runs(instance, loaded)

    assert [instance.get_run_by_id(it).status.name for it in runs] == [
        "STARTED",
        "FAILURE",
        "SUCCESS",
    ]
