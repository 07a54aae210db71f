"""What a study keeps on disk: the DuckDB file, which is the record, and the cache."""
