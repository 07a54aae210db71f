import subprocess
import sys

import pytest

from rtt_assets.study.file import load_study


def rtt(folder, *arguments):
    command = [sys.executable, "-m", "rtt_assets", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("template", "cohort"),
    [
        ([], "table"),
        (["quickstart"], "sample"),
        (["one-way"], "sample"),
        (["open-i"], "open-i"),
        (["paper"], "mimic-cxr"),
    ],
)
def test_init_writes_a_valid_study(tmp_path, template, cohort):
    assert rtt(tmp_path, "init", *template).returncode == 0

    assert load_study(tmp_path / "study.toml").cohort.kind == cohort


def test_init_never_overwrites(tmp_path):
    (tmp_path / "study.toml").write_text("mine")

    assert rtt(tmp_path, "init").returncode == 2
    assert (tmp_path / "study.toml").read_text() == "mine"


def test_a_new_study_says_which_file_it_lacks_and_writes_nothing(tmp_path):
    rtt(tmp_path, "init")

    result = rtt(tmp_path, "run")

    assert result.returncode == 2
    assert "reports.csv" in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("command", ["check", "decide", "plan", "fetch"])
def test_command_without_a_study_file_does_not_load_the_quick_start(tmp_path, command):
    result = rtt(tmp_path, command)

    assert result.returncode == 2
    assert "No study file" in result.stderr and "rtt init" in result.stderr


def test_run_without_a_study_file_announces_the_quick_start(tmp_path):
    result = rtt(tmp_path, "run", "--pivot", "zh")

    assert "this is the quick start" in result.stdout
    assert "Use one of: es, fr, de" in result.stderr
