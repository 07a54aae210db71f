"""Convert a study.duckdb in DuckDB 2's format to one that DuckDB 1.4 and later can open."""

import shutil
from pathlib import Path

from duckdb import DuckDBPyConnection

from rtt_assets.store.connection import STORAGE_VERSION
from rtt_assets.store.files import drafted


def has_portable_storage(db: DuckDBPyConnection) -> bool:
    ((version,),) = db.sql(
        "SELECT tags['storage_version'] FROM duckdb_databases() "
        "WHERE database_name = current_database()"
    ).fetchall()
    return str(version).startswith(("v0.", "v1."))


def convert_storage(db: DuckDBPyConnection, path: Path) -> None:
    """Replace the file at `path`, which `db` has open, with a converted copy. Close `db` next.

    The original stays in place until the copy is complete.
    """
    ((name,),) = db.sql("SELECT current_database()").fetchall()
    db.execute("CHECKPOINT")
    with drafted(path.resolve()) as draft:
        # A killed conversion may have left these.
        for leftover in (draft, draft.with_name(f"{draft.name}.wal")):
            leftover.unlink(missing_ok=True)
        literal = str(draft).replace("'", "''")
        db.execute(f"ATTACH '{literal}' AS converted (STORAGE_VERSION '{STORAGE_VERSION}')")
        db.execute(f'COPY FROM DATABASE "{name}" TO converted')
        db.execute("CHECKPOINT converted; DETACH converted")
        shutil.copymode(path, draft)
