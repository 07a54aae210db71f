import asyncio
import subprocess
import sys

import polars as pl
import pytest

import rtt_assets as rtt
from rtt_assets_tests.builders.study import SAMPLE


def test_importing_loads_no_model_and_no_dagster(study):
    code = f"""
import sys, rtt_assets as rtt
rtt.open_study({str(study.path)!r})
rtt.compare("No edema.", "Edema.")
rtt.check_translation("Sin edema.", "No edema.", "es")
assert not {{"torch", "transformers", "dagster", "matplotlib"}} & set(sys.modules)
"""

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_study_from_a_notebooks_loop(make_study):
    folder = make_study(reports=SAMPLE[:30], rounds=[1], limits={"kappa": 0.99})
    study = rtt.open_study(folder.path)

    async def cell():
        study.run(until="verdicts")
        return study.check(), study.table("metrics"), study.translate(["Ab rqrzn."], "de")

    checked, metrics, translated = asyncio.run(cell())

    assert checked.verdict == {1: "fail", 3: "undecided"}[folder.rtt("check").status]
    assert sorted(metrics.rows(), key=repr) == sorted(folder.sql("FROM metrics"), key=repr)
    assert translated["english"].to_list() == ["No edema."]


def test_a_subgroup_scores_as_a_study_of_it_would(make_study):
    whole = make_study(reports=SAMPLE[:30], pivots=["de"])
    part = make_study("part", reports=SAMPLE[:12], pivots=["de"])
    for it in (whole, part):
        it.run("--until", "metrics")
        it.run("--until", "damage")

    found = rtt.open_study(whole.path).score(f"r{it:03}" for it in range(12))

    alone = rtt.open_study(part.path)
    # Retrieval keeps the whole study's pool.
    same = pl.col("metric").ne("mrr") & pl.col("round").gt(0)
    for ours, theirs, key in (
        (found.metrics.filter(same), alone.table("metrics").filter(same), ["metric"]),
        (found.damage, alone.table("damage"), ["measure", "finding"]),
    ):
        columns = ["round", *key, "value", "ci_low", "ci_high", "n"]
        assert ours[columns].sort(columns).equals(theirs[columns].sort(columns))
    ranks = whole.sql(
        "SELECT avg(reciprocal_rank) FROM report_scores WHERE round = 1 AND report_id < 'r012'"
    )
    assert found.metrics.filter(metric="mrr", round=1)["value"].item() == pytest.approx(ranks[0][0])
    with pytest.raises(rtt.StudyError, match="1 of the 2 ids"):
        alone.score(["r001", "r029"])


def test_a_table_holds_nothing_that_an_edit_made_stale(study):
    opened = rtt.open_study(study.path)
    with pytest.raises(rtt.RttError, match="not been run"):
        opened.table("translations")
    study.translate()
    assert len(opened.table("translations")) == 2 * 2 * 8

    study.write_reports(SAMPLE[8:12])

    assert opened.table("translations").is_empty()
    with pytest.raises(rtt.StudyError, match="metrics"):
        opened.table("metrics; DROP TABLE cohort")


def test_compare():
    found = rtt.compare(
        "Small left pneumothorax. No edema. Nodule of 8 mm.",
        "Small right finding. Edema. Nodule of 8 cm.",
    )

    assert (found.lost, found.invented) == (["Pneumothorax"], ["Edema"])
    assert found.sides_swapped is found.negation_changed is found.measurement_changed is True
    same = rtt.compare(SAMPLE[0], SAMPLE[0])
    assert not any(it for name, it in vars(same).items() if name != "labeler")
