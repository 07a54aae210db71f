"""study.duckdb opens in the DuckDB 1 of notebooks and SQL clients."""

import json
import subprocess
import sys

import duckdb
import pytest
from uv import find_uv_bin

from rtt_assets.store.schema import ASSET_OF

COUNT_ROWS = """
import duckdb, json, sys
assert duckdb.__version__.startswith("1.")
with duckdb.connect(sys.argv[1], read_only=True) as db:
    print(json.dumps({name: db.table(name).count("*").fetchone()[0] for name in sys.argv[2:]}))
"""


def count_rows_with_duckdb_1(study):
    command = [
        find_uv_bin(),
        "run",
        "--quiet",
        "--no-project",
        "--isolated",
        "--with=duckdb==1.5.*",
    ]
    command += ["--python", sys.executable, "python", "-c", COUNT_ROWS]
    output = subprocess.check_output([*command, study.output / "study.duckdb", *ASSET_OF])
    return json.loads(output)


@pytest.mark.slow
def test_new_and_converted_databases_open_in_duckdb_1(study):
    study.edit(limits={"kappa": 0.9})
    study.run()
    expected = {name: len(study.sql(f"SELECT 1 FROM {name}")) for name in ASSET_OF}
    assert count_rows_with_duckdb_1(study) == expected
    tables, path = study.tables(), study.output / "study.duckdb"
    with duckdb.connect(study.folder / "copy.duckdb") as db:
        db.execute(f"ATTACH '{path}' AS original; COPY FROM DATABASE original TO copy")
    (study.folder / "copy.duckdb").replace(path)
    path.chmod(0o640)
    (study.output / ".study.duckdb.draft").write_text("left by a killed conversion")
    (study.output / "report.html").unlink()

    study.run()

    assert count_rows_with_duckdb_1(study) == expected
    assert study.tables() == tables
    assert path.stat().st_mode & 0o777 == 0o640
