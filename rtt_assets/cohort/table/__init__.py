"""A user's own reports: one module for each file format, and one reader over all of them."""

from rtt_assets.cohort.table.reader import read_sample, read_table

__all__ = ["read_sample", "read_table"]
