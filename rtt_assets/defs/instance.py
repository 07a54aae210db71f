"""The study's own Dagster instance, in its output folder."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import dagster as dg
import filelock

from rtt_assets.study.model import Study

UNDER_WAY = [
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
# Longer than any run takes to load and to wait for the study's lock.
SECONDS_TO_START = 600

_alive: dict[str, filelock.BaseFileLock] = {}


def home_of(study: Study) -> Path:
    """Made whole elsewhere and then renamed, since Dagster cannot open a half-made instance."""
    home = study.output / "dagster"
    if not home.exists():
        with tempfile.TemporaryDirectory(dir=study.output, prefix=".dagster") as scratch:
            draft = Path(scratch) / "home"
            draft.mkdir()
            shutil.copy(Path(__file__).with_name("dagster.yaml"), draft)
            with dg.DagsterInstance.from_config(str(draft)) as instance:
                instance.get_runs_count()
            # The UI and a run may start at the same moment.
            with contextlib.suppress(OSError):
                draft.rename(home)
    return home


@contextlib.contextmanager
def open_instance(study: Study) -> Iterator[dg.DagsterInstance]:
    with dg.DagsterInstance.from_config(str(home_of(study))) as instance:
        yield instance


def is_own(instance: dg.DagsterInstance, study: Study) -> bool:
    return Path(instance.root_directory).resolve() == (study.output / "dagster").resolve()


def mark_alive(instance: dg.DagsterInstance, study: Study, run_id: str) -> None:
    """Until this process ends. A run's last events come after it has let go of the study's lock."""
    if run_id not in _alive:
        fail_dead_runs(instance, study, but=run_id)
        _alive[run_id] = filelock.FileLock(study.output / "runs" / run_id, thread_local=False)
        _alive[run_id].acquire()


def mark_ended(run_id: str) -> None:
    if lock := _alive.pop(run_id, None):
        lock.release()


def fail_dead_runs(instance: dg.DagsterInstance, study: Study, but: str | None = None) -> None:
    """Call with the study's lock held. A killed run stays "started", and blocks the queue."""
    (marks := study.output / "runs").mkdir(exist_ok=True)
    dead = []
    for mark in marks.iterdir():
        with contextlib.suppress(filelock.Timeout), filelock.FileLock(mark, blocking=False):
            dead.append(mark.name)
            mark.unlink()
    if is_own(instance, study):
        dead += [
            it.dagster_run.run_id
            for it in instance.get_run_records(dg.RunsFilter(statuses=UNDER_WAY))
            if time.time() - it.update_timestamp.timestamp() > SECONDS_TO_START
            if not (marks / it.dagster_run.run_id).exists()
        ]
    for run_id in dead:
        # Read only now that its process is known to be gone.
        if run_id != but and (run := instance.get_run_by_id(run_id)) and not run.is_finished:
            instance.report_run_failed(run, "Its process is gone. Finished work is saved.")
