"""The content hash of a partition, which decides whether downstream partitions are current."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import polars as pl

from rtt_assets.hashing import digest
from rtt_assets.pipeline.ledger import Ledger
from rtt_assets.pipeline.provenance import METHOD_VERSION
from rtt_assets.store.partitions import Partition


def compute_content_hash(
    ledger: Ledger, partition: Partition, inputs: dict[str, Any], tables: Mapping[str, pl.DataFrame]
) -> str:
    """Return the content hash for the new `tables` of `partition`, computed from `inputs`.

    If a new method version gives the stored rows again, the stored hash is returned, however it
    was computed, so that nothing downstream becomes stale.
    """
    rows, stored = tables[partition.asset], ledger.records.get(partition)
    row_hash = hash_table(rows)
    read_tables = {name for step in ledger.steps.values() for name in step.reads}
    if read_tables & tables.keys() - {partition.asset}:
        # `row_hash` does not cover the asset's other tables, which a new method may have changed.
        return digest(inputs, row_hash)
    ignored = {METHOD_VERSION: None}
    # The column `vector` is stored in a table of its own.
    if stored and stored.inputs | ignored == inputs | ignored and "vector" not in rows:
        stored_rows = ledger.store.stored(partition.asset).read(partition.cell, rows.columns)
        if hash_table(stored_rows) == row_hash:
            return stored.content
    return digest(inputs | ignored, row_hash)


def hash_table(rows: pl.DataFrame) -> str:
    """Hash the values of `rows`. Polars' own hash would change with the version of Polars."""
    table_hash = hashlib.blake2b(digest_size=16)
    for name in sorted(rows.columns):
        if isinstance(rows[name].dtype, pl.Array):
            table_hash.update(rows[name].to_numpy().astype("<f4").tobytes())
        else:
            table_hash.update(json.dumps([name, rows[name].to_list()]).encode())
    return table_hash.hexdigest()
