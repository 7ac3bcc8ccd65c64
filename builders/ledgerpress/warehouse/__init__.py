"""Records to Parquet to DuckDB, with each event counted once."""
