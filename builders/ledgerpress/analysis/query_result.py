"""The result of a query: as rows, or as a frame whatever DuckDB types a user's SQL gives it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from ledgerpress.warehouse.statements import quoted

if TYPE_CHECKING:
    import polars as pl
    from duckdb import DuckDBPyConnection, DuckDBPyRelation
    from duckdb.sqltypes import DuckDBPyType

# Polars refuses these, or takes their storage for their value.
_AS_TEXT = {
    *("bignum", "bit", "blob", "geometry", "interval", "time with time zone", "uhugeint", "union", "variant")
}
_NESTED = {"array", "list", "map", "struct"}


def result_frame(connection: DuckDBPyConnection, sql: str) -> pl.DataFrame:
    """Raises duckdb.Error. A column that Polars cannot hold is given as DuckDB prints it."""
    import polars as pl

    result = connection.sql(sql)
    if len({name.lower() for name in result.columns}) < len(result.columns):
        # Selecting from it numbers the columns that share a name, as a join's often do.
        result = cast("DuckDBPyRelation", result.query("answer", "FROM answer"))
    columns = [_column(name, kind) for name, kind in zip(result.columns, result.types, strict=True)]
    # Stored first, since a query that streams into Polars ignores Ctrl-C and reports its faults as Polars's.
    query = result.project(", ".join(columns))
    connection.execute("DROP TABLE IF EXISTS main._result")
    query.to_table("main._result")
    return pl.DataFrame(connection.sql("FROM main._result"))


def _column(name: str, kind: DuckDBPyType) -> str:
    value = column = '"' + name.replace('"', '""') + '"'
    if _needs_text(kind):
        value = f"{column}::VARCHAR"
    elif kind.id == "array":
        value = f"{column}[:]"
    elif kind.id.startswith(("date", "timestamp")):
        fault = quoted(f"the column {name} has a date outside the years 1 to 9999")
        is_held = f"{column} IS NULL OR year({column}) BETWEEN 1 AND 9999"
        value = f"CASE WHEN {is_held} THEN {column} ELSE error({fault}) END"
    return f"{value} AS {column}"


def _needs_text(kind: DuckDBPyType) -> bool:
    if kind.id not in _NESTED:
        return kind.id in _AS_TEXT
    # An array's children include its size.
    children = [child for _, child in kind.children if not isinstance(child, int | list)]
    return any(child.id == "array" or _needs_text(child) for child in children)


def result_rows(
    connection: DuckDBPyConnection, sql: str, parameters: Mapping[str, Any] | None
) -> list[dict[str, Any]]:
    result = connection.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
