"""One run at a time for each study, and one host at a time for its files."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from rtt_assets.errors import StorageError

WAIT_SECONDS = 30.0
BEAT_SECONDS = 1.0
# A claim whose file stays the same for this long was left by a killed job.
SILENCE_SECONDS = 15.0


@contextmanager
def run_lock(output: Path, wait: float | None = None) -> Iterator[None]:
    """The system lets go of it when its process dies, however that happens."""
    with claim_host(output):
        lock = filelock.FileLock(output / "run.lock", thread_local=False)
        try:
            lock.acquire(timeout=WAIT_SECONDS if wait is None else wait)
        except filelock.Timeout:
            raise StorageError(
                f"Another run of this study is under way in {output}. Let it finish or stop it, "
                "then run the same command."
            ) from None
        try:
            yield
        finally:
            lock.release()


@contextmanager
def claim_host(output: Path) -> Iterator[None]:
    """Keep other hosts out.

    Many shared disks keep file locks for each host apart, and SQLite's log is never safe across
    hosts. So each process keeps rewriting a file, and looks whether another host's is changing.
    That needs neither locks nor clocks that agree.
    """
    host, claims = socket.gethostname(), output / "hosts"
    # Reports and their translations lie in here.
    output.mkdir(parents=True, exist_ok=True, mode=0o770)
    claims.mkdir(exist_ok=True)
    mine = claims / f"{host}@{os.getpid()}-{time.time_ns()}"
    mine.write_text("0")
    done = threading.Event()

    def beat() -> None:
        while not done.wait(BEAT_SECONDS):
            with suppress(OSError):
                mine.write_text(str(time.time_ns()))

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        _outwait([claim for claim in claims.glob("*@*") if _host_of(claim) != host], output)
        yield
    finally:
        done.set()
        heart.join()
        mine.unlink(missing_ok=True)


def _outwait(claims: list[Path], output: Path) -> None:
    seen = {claim: _content(claim) for claim in claims}
    deadline = time.monotonic() + SILENCE_SECONDS
    while seen and time.monotonic() < deadline:
        time.sleep(BEAT_SECONDS / 4)
        for claim, before in list(seen.items()):
            now = _content(claim)
            if now is None:
                del seen[claim]
            elif now != before:
                raise StorageError(
                    f"The host {_host_of(claim)} is running this study or its UI in {output}. Two "
                    "hosts would damage its files: stop that one first, or work on that host."
                )
    for claim in seen:
        claim.unlink(missing_ok=True)


def _host_of(claim: Path) -> str:
    return claim.name.rpartition("@")[0]


def _content(claim: Path) -> bytes | None:
    try:
        return claim.read_bytes()
    except FileNotFoundError:
        return None
