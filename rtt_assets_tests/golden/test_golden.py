"""An output may change only with its version, or stored results would wrongly stay current.

The neural models are compared with a release's stored results, in released/test_released.py.
"""

import shutil
import subprocess
import sys

import pytest

from rtt_assets.measures import chrf
from rtt_assets.versions import VERSIONS, Behaviour
from rtt_assets_tests.golden import snapshots
from rtt_assets_tests.golden.outputs import BEHAVIOUR_OUTPUTS, PACKAGE


def assert_matches_snapshots(summaries):
    assert not snapshots.list_unversioned_changes(summaries)
    recorded = snapshots.read_snapshots()
    assert {name: summary["versions"] for name, summary in summaries.items()} == {
        name: recorded.get(name, {}).get("versions") for name in summaries
    }, f"Record the new versions: python -m {snapshots.__name__}"


@pytest.mark.parametrize("behaviour", BEHAVIOUR_OUTPUTS)
def test_behaviour_matches_its_snapshot(behaviour):
    assert_matches_snapshots({behaviour: snapshots.summarise_behaviour(behaviour)})


def test_every_table_matches_its_snapshot(tmp_path):
    assert_matches_snapshots(snapshots.summarise_tables(tmp_path))


def test_changed_output_is_reported_until_its_version_is_raised(monkeypatch):
    def list_changes():
        summary = snapshots.summarise_behaviour(Behaviour.SCORES)
        return snapshots.list_unversioned_changes({Behaviour.SCORES: summary})

    compute_mean = chrf.mean_of
    monkeypatch.setattr(
        chrf,
        "mean_of",
        lambda name, values, pairs: compute_mean(name, [0.9999 * x for x in values], pairs),
    )

    assert "no version did" in list_changes()[0]
    monkeypatch.setitem(VERSIONS, Behaviour.SCORES, 99)
    assert not list_changes()


def test_raised_version_makes_only_its_dependants_stale(study, monkeypatch):
    study.run()
    expected_first_stale = {
        Behaviour.FLAGS: "translations",
        Behaviour.SENTENCE_SPLITTING: "translations",
        Behaviour.RULE_LABELER: "source_labels",
        Behaviour.ERROR_METRICS: "damage",
        Behaviour.STATISTICS: "damage",
        Behaviour.EMBEDDER: "source_embeddings",
        Behaviour.SCORES: "source_metrics",
        Behaviour.TOKEN_COUNTER: "source_metrics",
    }
    for behaviour, asset in expected_first_stale.items():
        with monkeypatch.context() as patch:
            patch.setitem(VERSIONS, behaviour, 99)

            first_reason = study.rtt("plan").out.split("\n\n")[1].splitlines()[0]

        assert first_reason.startswith(asset) and f"{behaviour} 99" in first_reason


def test_edited_comments_make_nothing_stale(study, tmp_path):
    study.run()
    package = shutil.copytree(PACKAGE, tmp_path / "checkout" / "rtt_assets")
    for file in [*package.rglob("*.py"), *package.rglob("*.toml")]:
        file.write_text(file.read_text("utf-8") + "\n# A new comment.\n", "utf-8")

    command = [sys.executable, "-m", "rtt_assets", "plan", study.path]
    plan = subprocess.check_output(command, cwd=package.parent, text=True)

    assert "Everything is current." in plan
