"""Which tables there are: the built-in SQL files, the Python steps and a study's own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from ledgerpress.analysis import labels, memory, pricing
from ledgerpress.analysis.step import Step
from ledgerpress.errors import InputError
from ledgerpress.files import read_text
from ledgerpress.study import OWN_TABLES_DIR, Study

_SQL = Path(__file__).with_name("sql")
MACROS = Path(__file__).with_name("macros.sql")
# data/derived/values.csv lists what the manuscripts print.
_RESERVED = ("values",)

_PARSED: dict[str, tuple[str, ...] | None] = {}

STEPS: dict[str, Step] = {step.name: step for step in (*labels.STEPS, *pricing.STEPS, *memory.STEPS)}


@cache
def built_in_sql() -> dict[str, str]:
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(_SQL.rglob("*.sql"))}


def own_sql(study: Study) -> dict[str, str]:
    """A study's table hides a built-in one of the same name, so a later release cannot break the study."""
    tables = {}
    for path in sorted(study.path(OWN_TABLES_DIR).glob("*.sql")):
        relative = f"{OWN_TABLES_DIR}/{path.name}"
        if not re.fullmatch(r"(?!log_)[a-z][a-z0-9_]*", path.stem) or path.stem in _RESERVED:
            fix = "Use lower-case letters, digits and underscores; `values` and `log_...` are taken"
            raise InputError(f"{path.stem!r} cannot name a table", fix, relative)
        tables[path.stem] = read_text(study.path(relative))
    return tables


def tables_named(connection: duckdb.DuckDBPyConnection, sql: str) -> tuple[str, ...] | None:
    """The tables that a query reads, by DuckDB's own parser; None unless it is one valid SELECT."""
    if sql not in _PARSED:
        _PARSED[sql] = _parse(connection, sql)
    return _PARSED[sql]


def _parse(connection: duckdb.DuckDBPyConnection, sql: str) -> tuple[str, ...] | None:
    [(tree,)] = connection.execute("SELECT json_serialize_sql($sql::VARCHAR)", {"sql": sql}).fetchall()
    statements = msgspec.json.decode(tree).get("statements", ())
    return tuple(sorted(set(_base_tables(statements, frozenset())))) if len(statements) == 1 else None


def _base_tables(node: Any, local: frozenset[str]) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _base_tables(item, local)
    elif isinstance(node, dict):
        if node.get("type") == "BASE_TABLE" and node["table_name"].lower() not in local:
            yield node["table_name"].lower()
        if node.get("type") == "RECURSIVE_CTE_NODE":
            local |= {node["cte_name"].lower()}
        for definition in node.get("cte_map", {}).get("map", ()):
            yield from _base_tables(definition["value"], local)
            local |= {definition["key"].lower()}
        for key, value in node.items():
            if value and key != "cte_map" and isinstance(value, dict | list):
                yield from _base_tables(value, local)
