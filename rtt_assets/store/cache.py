"""Every model's answers, by (model identity, exact request).

SQLite, because it takes small writes for hours without locking users out of the DuckDB file.
"""

import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

from rtt_assets.errors import StorageError

FORMAT = 1


class Cache:
    """For the process that holds the study's lock."""

    def __init__(self, path: Path) -> None:
        """Opens nothing until it is used."""
        self._path = path
        self._turn = threading.Lock()

    @cached_property
    def _db(self) -> sqlite3.Connection:
        with ExitStack() as on_failure:
            db = sqlite3.connect(self._path, check_same_thread=False)
            on_failure.callback(db.close)
            # Exclusive locking lets the write-ahead log work on a network disk.
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            (found,) = db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise StorageError(
                    f"{self._path} has format {found}, and this release reads up to {FORMAT}. "
                    "Upgrade rtt-assets."
                )
            db.executescript(
                f"""
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = NORMAL;
                CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, value BLOB NOT NULL);
                CREATE TABLE IF NOT EXISTS unconfirmed (
                    number INTEGER PRIMARY KEY AUTOINCREMENT, lane TEXT NOT NULL,
                    value BLOB NOT NULL, not_of TEXT
                );
                PRAGMA user_version = {FORMAT};
                """
            )
            on_failure.pop_all()
        return db

    def get(self, key: str) -> bytes | None:
        return self.get_all([key]).get(key)

    def get_all(self, keys: Collection[str]) -> dict[str, bytes]:
        """Of those that are there."""
        with self._explained():
            return _found(self._db, keys) if keys else {}

    def put(self, items: Iterable[tuple[str, bytes]]) -> None:
        """The first answer stored wins."""
        self.release([], items)

    def peek(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Without the study's lock. It changes no file, and misses what a live run is writing."""
        try:
            address = f"{self._path.absolute().as_uri()}?mode=ro&immutable=1"
            with closing(sqlite3.connect(address, uri=True)) as db:
                return _found(db, keys)
        except sqlite3.DatabaseError:
            return {}

    # Answers that count as no model's yet, numbered in the order in which they came.

    def hold(self, lane: str, value: bytes) -> int:
        with self._explained(), self._db:
            query = "INSERT INTO unconfirmed (lane, value) VALUES (?, ?)"
            return self._db.execute(query, (lane, value)).lastrowid or 0

    def held(self, lane: str, epoch: str) -> list[tuple[int, bytes]]:
        """Less those that were found not to be this epoch's."""
        query = "SELECT number, value FROM unconfirmed WHERE lane = ? AND not_of IS NOT ?"
        with self._explained():
            return self._db.execute(f"{query} ORDER BY number", (lane, epoch)).fetchall()

    def set_aside(self, numbers: Iterable[int], not_of: str) -> None:
        with self._explained(), self._db:
            query = "UPDATE unconfirmed SET not_of = ? WHERE number = ?"
            self._db.executemany(query, ((not_of, it) for it in numbers))

    def release(self, numbers: Iterable[int], items: Iterable[tuple[str, bytes]] = ()) -> None:
        """Drop these, and `put` the items in the same transaction."""
        with self._explained(), self._db:
            self._db.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", items)
            self._db.executemany("DELETE FROM unconfirmed WHERE number = ?", zip(numbers))

    def close(self) -> None:
        if db := vars(self).pop("_db", None):
            db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self._turn:
                yield
        except sqlite3.OperationalError as error:
            raise StorageError(
                f"Cannot use the cache {self._path}: {error}. Check that the disk has room and "
                "that no other program holds the file, then run the same command to go on."
            ) from None
        except sqlite3.DatabaseError as error:
            raise StorageError(
                f"The cache {self._path} is damaged: {error}. Restore it, or move it away with "
                "its -wal file: the next run refills it from the translations in study.duckdb."
            ) from None


def _found(db: sqlite3.Connection, keys: Iterable[str]) -> dict[str, bytes]:
    query = "SELECT key, value FROM answers WHERE key = ?"
    return dict(row for key in keys for row in db.execute(query, (key,)))
