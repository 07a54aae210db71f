"""Replace partitions, within the caller's transaction."""

import hashlib
import json
from collections.abc import Mapping

import polars as pl
from duckdb import DataError, DuckDBPyConnection, ProgrammingError

from rtt_assets.errors import RttError
from rtt_assets.hashing import digest
from rtt_assets.store.integrity import Check
from rtt_assets.store.partitions import Made, Partition, Record
from rtt_assets.store.schema import TABLES
from rtt_assets.study.grid import WHOLE, Cell

_ROUTE = "translator = $translator AND pivot_lang = $pivot_lang"
_CELL = f"{_ROUTE} AND round = $round"


def replace(db: DuckDBPyConnection, made: Made) -> None:
    for partition, (record, tables) in made.items():
        for name, rows in tables.items():
            _replace_rows(db, name, rows, partition, digest(record.inputs))
        _replace_record(db, partition, record)
    if any("vector" in rows for _, tables in made.values() for rows in tables.values()):
        used = " UNION ".join(
            f"SELECT vector_key FROM stored.{name}"
            for name, table in TABLES.items()
            if "vector" in table.columns
        )
        db.execute(f"DELETE FROM stored.vectors WHERE vector_key NOT IN ({used})")


class Unsound(RttError):
    """Rows that were not stored, since they fail a check."""


def refuse_unsound(db: DuckDBPyConnection, made: Made, check: Check) -> None:
    rows = [
        tables[check.asset].with_columns(
            pl.lit(it).alias(key) for key, it in cell._asdict().items() if cell != WHOLE
        )
        for (_, cell), (_, tables) in made.items()
    ]
    db.register("new_rows", pl.concat(rows, how="vertical_relaxed"))
    db.register("new_cells", pl.DataFrame([it.cell for it in made], Cell._fields, orient="row"))
    try:
        if not db.sql(check.query("new_rows", "new_cells")).fetchall():
            return
        what = "failed"
    except (DataError, ProgrammingError) as error:
        what = f"crashed ({type(error).__name__})"
    raise Unsound(
        f"The check `{check.name}` {what}, so the rows were not stored. It asks: {check.about} "
        "This is a fault in rtt-assets, or in a model's output."
    )


def drop_record(db: DuckDBPyConnection, partition: Partition) -> None:
    key = {"asset": partition.asset, **partition.cell._asdict()}
    db.execute(f"DELETE FROM stored.partitions WHERE asset = $asset AND {_CELL}", key)


def show(db: DuckDBPyConnection, shown: Mapping[Partition, bool]) -> None:
    db.execute(
        """UPDATE stored.partitions p SET is_current = s.shown
        FROM (SELECT unnest(?) asset, unnest(?) translator, unnest(?) pivot_lang,
                     unnest(?) round, unnest(?) shown) s
        WHERE (p.asset, p.translator, p.pivot_lang, p.round)
            = (s.asset, s.translator, s.pivot_lang, s.round)""",
        list(zip(*[(p.asset, *p.cell, it) for p, it in shown.items()], strict=True)),
    )


def _replace_rows(
    db: DuckDBPyConnection, name: str, rows: pl.DataFrame, partition: Partition, fingerprint: str
) -> None:
    table = TABLES[name]
    where, key = (_CELL, partition.cell._asdict()) if table.per_cell else ("true", {})
    if table.cumulative:
        where = f"{_ROUTE} AND (round <= $round OR fingerprint != $fingerprint)"
        key["fingerprint"] = fingerprint
    if table.archive:
        db.execute(
            f"""INSERT INTO {table.archive} BY NAME SELECT *, now() AS replaced_at,
                (SELECT 1 + coalesce(max(version), 0) FROM {table.archive} WHERE {where}) AS version
            FROM stored.{name} WHERE {where}""",
            key,
        )
    db.execute(f"DELETE FROM stored.{name} WHERE {where}", key)
    rows = _without_vectors(db, rows) if "vector" in rows else rows
    added = {column: pl.lit(value) for column, value in key.items() if column not in rows}
    db.register("fresh", rows.with_columns(**added))
    db.execute(f"INSERT INTO stored.{name} BY NAME FROM fresh")


def _replace_record(db: DuckDBPyConnection, partition: Partition, record: Record) -> None:
    drop_record(db, partition)
    key = [partition.asset, *partition.cell]
    inputs, details = json.dumps(record.inputs), json.dumps(record.details)
    db.execute(
        "INSERT INTO stored.partitions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, now(), true)",
        [*key, inputs, digest(record.inputs), record.content, record.rows, details],
    )


def _without_vectors(db: DuckDBPyConnection, frame: pl.DataFrame) -> pl.DataFrame:
    """Most texts recur from cell to cell, so each vector is stored once, apart from its rows."""
    rows = frame["vector"].to_numpy()
    keys = [hashlib.blake2b(row.tobytes(), digest_size=16).hexdigest() for row in rows]
    frame = frame.with_columns(vector_key=pl.Series(keys))
    db.register("keys", frame.select("vector_key"))
    new = db.sql("FROM keys EXCEPT SELECT vector_key FROM stored.vectors").pl()
    vectors = frame.unique("vector_key", maintain_order=True).join(new, "vector_key", "semi")
    db.register("fresh", vectors.select("vector_key", "vector"))
    db.execute("INSERT INTO stored.vectors FROM fresh")
    return frame.drop("vector")
