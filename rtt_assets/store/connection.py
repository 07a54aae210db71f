"""Open study.duckdb for a moment, with a bounded wait and errors that name their cause."""

import fcntl
import signal
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

import duckdb

from rtt_assets.errors import StorageError

LOCK_WAIT_SECONDS = 30.0
# The format of DuckDB 2 cannot be opened by the DuckDB 1 of many notebooks and SQL clients.
STORAGE_VERSION = "v1.4.0"
# Linux's `struct flock`: the lock's type, three fields of its range, and its holder.
_FLOCK = struct.Struct("hhqqi4x")


@contextmanager
def connect(path: Path, read_only: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with _keeping_ctrl_c(), _connect_when_free(path, read_only) as connection:
            yield connection
    except duckdb.ConnectionException:
        raise StorageError(
            f"{path} is open in this very process. Close that connection, and call again."
        ) from None
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        # These speak of files and blocks, never of values.
        cause = str(error).splitlines()[0].rstrip(".")
        raise StorageError(
            f"Cannot use {path}: {cause}. Check that the disk has room and that you may write "
            "there, then run the same command to go on. Only if the file is damaged, restore it, "
            "or move it away with its .wal file: the next run rebuilds it from the cache."
        ) from None


@contextmanager
def _keeping_ctrl_c() -> Iterator[None]:
    """DuckDB turns what the signal's handler raises into an error that would only fail one cell."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    raised: list[BaseException] = []

    def noting(number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as stop:
            raised.append(stop)
            raise

    signal.signal(signal.SIGINT, noting)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if raised:
            raise raised[0] from None


def _connect_when_free(path: Path, read_only: bool) -> duckdb.DuckDBPyConnection:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    # A holder may let go between a failure and the look for it, so one failure proves nothing.
    unexplained = 0
    while True:
        try:
            if path.exists():
                return duckdb.connect(path, read_only)
            return duckdb.connect(
                path, read_only, {"storage_compatibility_version": STORAGE_VERSION}
            )
        except duckdb.IOException:
            holder = _holder(path, read_only)
            unexplained = 0 if holder else unexplained + 1
            if unexplained == 5:
                raise
            if holder and time.monotonic() > deadline:
                raise StorageError(
                    f"{path} is held open by {holder}. Close that connection (a notebook?), then "
                    "run the same command; finished translations are saved."
                ) from None
            time.sleep(0.1)


def _holder(path: Path, read_only: bool) -> str | None:
    """The process whose lock is in the way. DuckDB has no error class for that."""
    wanted = _FLOCK.pack(fcntl.F_RDLCK if read_only else fcntl.F_WRLCK, 0, 0, 0, 0)
    try:
        with path.open("rb") as file:
            kind, *_, pid = _FLOCK.unpack(fcntl.fcntl(file, fcntl.F_GETLK, wanted))
    except OSError:
        return None
    return None if kind == fcntl.F_UNLCK else f"another program (PID {pid})"
