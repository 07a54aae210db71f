"""study.duckdb. A partition's rows and its record change in one transaction."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from rtt_assets.errors import StorageError
from rtt_assets.store import layout, writing
from rtt_assets.store.connection import connect
from rtt_assets.store.integrity import Check
from rtt_assets.store.partitions import Made, Partition, Record
from rtt_assets.store.storage_version import convert_storage, has_portable_storage
from rtt_assets.store.views import View
from rtt_assets.study.grid import Cell

Connect = Callable[[bool], AbstractContextManager[DuckDBPyConnection]]
"""Given `read_only`, opens the file."""


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.connect: Connect = partial(connect, path)
        """A run puts that of Dagster's resource in its place."""
        self._held: DuckDBPyConnection | None = None
        self._lacks_columns = self._needs_conversion = False
        self._visible_partitions: Collection[Partition] | None = None

    def override_views(self, partitions: Collection[Partition] | None) -> None:
        """Make every view of this object show `partitions`, or, with None, what the file records.

        The file records which partitions were current at the last run, before any later edit.
        """
        self._visible_partitions = partitions

    @contextmanager
    def reading(self) -> Iterator[DuckDBPyConnection]:
        """Reads within it share one connection, since opening takes longer than most of them."""
        if self._held:
            yield self._held
            return
        try:
            with self.connect(True) as self._held:
                if self._visible_partitions is not None:
                    self._create_temporary_views(self._held, self._visible_partitions)
                yield self._held
        finally:
            self._held = None

    def records(self) -> tuple[dict[Partition, Record], set[Partition]]:
        """What is stored, and which of it the views show."""
        if not self.path.exists():
            return {}, set()
        with self.reading() as db:
            if not (present := self._columns(db)):
                return {}, set()
            self._lacks_columns = bool(layout.additions(present))
            self._needs_conversion = not has_portable_storage(db)
            rows = db.sql(
                "SELECT asset, translator, pivot_lang, round, inputs, content, rows, details, "
                "is_current FROM stored.partitions"
            ).fetchall()
        records, shown = {}, set()
        for asset, *cell, inputs, content, count, details, is_current in rows:
            partition = Partition(asset, Cell(*cell))
            records[partition] = Record(json.loads(inputs), content, count, json.loads(details))
            if is_current:
                shown.add(partition)
        return records, shown

    def view(self, table: str) -> View:
        """The rows of current partitions."""
        return View(self.query, table)

    def stored(self, table: str) -> View:
        """Those of stale ones too."""
        return View(self.query, f"stored.{table}")

    def query(self, sql: str, parameters: Sequence[object] = ()) -> pl.DataFrame:
        with self.reading() as db:
            rows: pl.DataFrame = db.sql(sql, params=list(parameters)).pl()
        return rows

    def inputs(self, hashes: Collection[str]) -> list[str]:
        """The texts with these MD5 hashes that a translator was sent."""
        if not self.path.exists():
            return []
        with self.reading() as db:
            return [
                text
                for table, column in self._columns(db)
                if column == "input" and table.startswith("stored.")
                for (text,) in db.execute(
                    f"SELECT DISTINCT input FROM {table} WHERE md5(input) IN (SELECT unnest(?))",
                    [list(hashes)],
                ).fetchall()
            ]

    def has_revision(self, prefix: str) -> bool:
        """Return whether any stored partition has a model revision that starts with `prefix`."""
        revisions = (record.inputs["revision"] or "" for record in self.records()[0].values())
        return any(revision.startswith(prefix) for revision in revisions)

    def faults(self, check: Check) -> dict[Partition, int]:
        rows = self.query(check.query()).iter_rows()
        return {Partition(check.asset, Cell(*cell)): faults for *cell, faults in rows}

    def withdraw(self, partitions: Iterable[Partition]) -> None:
        """Their rows stay, unseen, until they are made again."""
        with self.connect(False) as db:
            for partition in partitions:
                writing.drop_record(db, partition)

    def commit(
        self, made: Made, shown: Mapping[Partition, bool], checks: Sequence[Check] = ()
    ) -> None:
        """Replace the partitions that were made, and set which ones the views show."""
        if self._needs_conversion:
            with self.connect(False) as db:
                convert_storage(db, self.path)
            self._needs_conversion = False
        if not (made or shown or self._lacks_columns):
            return
        with self.connect(False) as db:
            db.begin()
            for statement in layout.additions(self._columns(db)):
                db.execute(statement)
            for check in checks if made else ():
                writing.refuse_unsound(db, made, check)
            writing.replace(db, made)
            if shown:
                writing.show(db, shown)
            db.commit()
        self._lacks_columns = False

    def _create_temporary_views(
        self, db: DuckDBPyConnection, partitions: Collection[Partition]
    ) -> None:
        keys = [(partition.asset, *partition.cell) for partition in partitions]
        schema = dict(zip(layout.KEY_COLUMNS, [pl.String] * 3 + [pl.Int32], strict=True))
        db.register("visible_partitions", pl.DataFrame(keys, schema, orient="row"))
        db.execute(";".join(layout.build_temporary_views(self._columns(db), "visible_partitions")))

    def _columns(self, db: DuckDBPyConnection) -> set[layout.Place]:
        """None in a new file."""
        columns = set(
            db.sql(
                "SELECT schema_name || '.' || table_name, column_name FROM duckdb_columns() "
                "WHERE database_name = current_database() AND NOT internal"
            ).fetchall()
        )
        if not columns:
            return set()
        if ("stored.format", "version") not in columns:
            raise StorageError(f"{self.path} was not made by rtt-assets. Choose another `output`.")
        ((found,),) = db.sql("SELECT version FROM stored.format").fetchall()
        if found > layout.FORMAT:
            raise StorageError(
                f"{self.path} has format {found}, and this release reads up to {layout.FORMAT}. "
                "Upgrade rtt-assets."
            )
        return columns
