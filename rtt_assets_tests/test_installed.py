"""An installed `rtt` in an empty folder. .ci/installs names it in RTT_INSTALLED."""

import os
import subprocess

import pytest

from rtt_assets_tests.builders.checkpoints import write_comet
from rtt_assets_tests.builders.study import StudyFolder
from rtt_assets_tests.builders.ui import running_ui

RTT = os.environ.get("RTT_INSTALLED")


@pytest.mark.skipif(not RTT, reason="run by .ci/installs")
def test_init_run_and_ui(tmp_path):
    study = StudyFolder(tmp_path / "empty", program=[RTT])
    study.path.unlink()
    subprocess.run([RTT, "init", "quickstart"], cwd=study.folder, check=True)
    write_comet(study.folder / "comet")
    small = study.path.read_text().replace("limit = 40", "limit = 4").replace(", 5, 10, 15]", "]")
    small = small.replace('"google/flan-t5-base"', '"google/flan-t5-small"')
    study.path.write_text(f'{small}\n[comet]\nmodel = "./comet"\n')

    subprocess.run([RTT, "run"], cwd=study.folder, check=True)

    assert "Spanish" in (study.output / "report.html").read_text()
    assert len(study.cells("comet_scores")) == 6
    with running_ui(study) as ui:
        assert ui.materialized("metrics") == (6, 6)
