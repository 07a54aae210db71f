"""The rows of a Parquet file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
import pyarrow  # type: ignore[import-untyped]
import pyarrow.parquet  # type: ignore[import-untyped]

from rtt_assets.cohort import limits
from rtt_assets.cohort.table.columns import Column, Row, as_text, positions
from rtt_assets.errors import StudyError


def parquet_rows(path: Path, columns: Sequence[Column]) -> Iterator[Row]:
    for number, values in enumerate(parquet_table(path, columns).iter_rows(), 1):
        yield Row(number, [as_text(*cell, path) for cell in zip(values, columns, strict=True)])


def parquet_table(path: Path, columns: Sequence[Column] | None = None) -> pl.DataFrame:
    """Those columns, with any bytes as text; or else all, as they are."""
    try:
        # pyarrow gives the sizes without unpacking anything.
        metadata = pyarrow.parquet.read_metadata(path)
        limits.check_rows_read(metadata.num_rows, path)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        limits.check_unpacked_size(sum(group.total_byte_size for group in groups), path)
        scan = pl.scan_parquet(path, glob=False)
        if columns:
            places = positions(metadata.schema.to_arrow_schema().names, columns, path)
            scan = scan.select(pl.nth(at).alias(str(n)) for n, at in enumerate(places))
        # A value that repeats is stored once. polars keeps it so, and it can be measured first.
        table = scan.collect()
        if columns:
            table = table.cast(dict.fromkeys([pl.Binary, pl.Categorical, pl.Enum], pl.String))
    except OSError, pyarrow.ArrowException, pl.exceptions.PolarsError:
        raise StudyError(f"{path} is damaged, or is no Parquet file. Write it again.") from None
    sizes = (it.str.len_bytes().cast(pl.Int64).sum() for it in table if it.dtype == pl.String)
    limits.check_unpacked_size(int(sum(sizes)), path)
    return table
