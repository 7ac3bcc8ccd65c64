"""DuckDB as the warehouse starts it."""

from __future__ import annotations

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    """With no thread of its own, so the process can still fork. Local files gain nothing from read-ahead."""
    return duckdb.connect(
        config={
            "threads": 1,
            "async_threads": 0,
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
        }
    )
