"""Lose nothing: other programs, other hosts, full disks and damaged files."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import duckdb
import pytest

from rtt_assets.errors import StorageError
from rtt_assets.store import connection, lock


@contextmanager
def another_process(code):
    """Runs `code`, then holds on to what it opened."""
    script = f"{code}\nprint(flush=True)\ninput()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            assert process.stdout.readline() == b"\n"
            yield process
        finally:
            process.kill()


def holding_the_lock(output, host=None):
    return another_process(
        f"import socket, pathlib; socket.gethostname = lambda: {host or socket.gethostname()!r}\n"
        "from rtt_assets.store import lock\n"
        f"held = lock.{'claim_host' if host else 'run_lock'}(pathlib.Path({str(output)!r}))\n"
        "held.__enter__()"
    )


def test_a_notebook_gets_a_bounded_wait_and_costs_no_translation(study, server, monkeypatch):
    monkeypatch.setattr(connection, "LOCK_WAIT_SECONDS", 0.3)
    study.run("--until", "cohort")
    file = str(study.output / "study.duckdb")
    notebook = f"import duckdb; db = duckdb.connect({file!r}, read_only=True)"

    with another_process(notebook) as process:
        status, _, err = study.rtt("run", "--pivot", "de")

    assert status == 1
    assert f"(PID {process.pid}). Close that connection" in err
    assert (calls := len(server.calls))
    study.translate("--pivot", "de")
    assert len(server.calls) == calls


def test_ctrl_c_inside_a_query_is_still_ctrl_c(tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)

    with pytest.raises(KeyboardInterrupt), connection.connect(tmp_path / "it.duckdb") as db:
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        db.execute("SELECT sum(hash(range)) FROM range(1_000_000_000)").fetchall()


def test_a_second_run_waits_and_then_says_why(study, server, monkeypatch):
    monkeypatch.setattr(lock, "WAIT_SECONDS", 0.3)

    with holding_the_lock(study.output):
        status, _, err = study.rtt("run")

    assert (status, server.calls) == (1, [])
    assert "Another run of this study is under way" in err
    study.translate()


def test_a_second_host_is_kept_out_even_where_file_locks_do_not_reach_it(tmp_path, monkeypatch):
    with (
        holding_the_lock(tmp_path, "node-7"),
        pytest.raises(StorageError, match="host node-7"),
        lock.run_lock(tmp_path),
    ):
        pass

    # It was killed, and its claim is still there.
    monkeypatch.setattr(lock, "SILENCE_SECONDS", 0.5)
    with lock.run_lock(tmp_path):
        assert not list(tmp_path.glob("hosts/node-7*"))


@pytest.mark.parametrize("name", ["cache.sqlite", "study.duckdb", "epochs.json"])
def test_a_damaged_file_is_named_and_kept_and_the_others_rebuild_it(study, server, name):
    study.translate()
    calls, file = len(server.calls), study.output / name
    file.write_bytes(damaged := b"?" * 9000 + file.read_bytes()[9000:])
    study.edit(rounds=[1, 2, 3])

    status, _, err = study.rtt("run", "--until", "translations")

    assert status == 1
    assert str(file) in err
    assert "move it away" in err
    assert file.read_bytes() == damaged
    file.unlink()
    study.translate()
    assert len(server.calls) == calls
    assert len(study.cells("translations")) == 6


def test_files_of_a_newer_release_are_refused(study):
    study.translate()
    study.edit(rounds=[1, 2, 3])
    with closing(sqlite3.connect(study.output / "cache.sqlite")) as cache:
        cache.execute("PRAGMA user_version = 99")
    assert "cache.sqlite has format 99" in study.rtt("run").err

    with duckdb.connect(study.output / "study.duckdb") as db:
        db.execute("UPDATE stored.format SET version = 99")
    assert "study.duckdb has format 99" in study.rtt("run").err


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("fills_at_request", [0, 60])
def test_a_full_disk_is_named_and_the_next_run_ends_alike(
    make_study, server, small_disk, fills_at_request
):
    unbroken, study = (
        make_study("unbroken"),
        make_study(f"{small_disk.name}/study", dagster_on_disk=True),
    )
    unbroken.translate()
    study.run("--until", "cohort")
    server.calls.clear()

    def fill(_=None):
        if len(server.calls) == fills_at_request and not (small_disk / "filler").exists():
            (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free))

    fill()
    server.intercept = fill
    with study.spawn("run", "--until", "translations") as process:
        said = process.communicate()[0]

    assert process.returncode == 1
    assert "Traceback" not in said
    assert "room" in said
    (small_disk / "filler").unlink()
    server.intercept = None
    study.translate()
    assert study.tables() == unbroken.tables()
