"""Which tables there are: the SQL files and Python steps of each topic, and a study's own."""

from __future__ import annotations

import importlib.util
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from ledgerpress import plugins
from ledgerpress.analysis.step import Step
from ledgerpress.errors import InputError, ToolchainError
from ledgerpress.files import read_text
from ledgerpress.prices.formula import FORMULA
from ledgerpress.remembered import recalled
from ledgerpress.study import OWN_TABLES_DIR, TABLE_NAME, Study

_MACROS = "macros.sql"
# data/derived/values.csv lists what the manuscripts print.
RESERVED = ("values",)

_NAMES = msgspec.json.Decoder(tuple[str, ...] | None)
_PARSED: dict[str, tuple[str, ...] | None] = {}
_COMMENT_OR_TEXT = re.compile(r"--.*|'[^']*'")
_READ = re.compile(r"(?:FROM|JOIN)\s+(\w+)")
_LOCAL = re.compile(r"(?:WITH(?: RECURSIVE)?|\),)\s+(\w+)(?: \([\w, ]+\))? AS (?:NOT )?(?:MATERIALIZED )?\(")


@dataclass(frozen=True)
class Definitions:
    """All that some topics define. `macros` is SQL to run before any table is made."""

    sql: dict[str, str]
    steps: dict[str, Step]
    macros: str
    built_in: frozenset[str] = frozenset()

    def read_by(self, name: str, connection: duckdb.DuckDBPyConnection) -> list[str]:
        """The tables to make before this one. It may list other words too, which name no table.

        Parsing takes a thirtieth of a first report. The package's own SQL is written plainly enough for a
        pattern, and a test holds the two to the same answer.
        """
        if name not in self.built_in:
            return list(tables_named(connection, self.sql[name]) or ())
        code = _COMMENT_OR_TEXT.sub("", self.sql[name])
        return sorted(set(_READ.findall(code)).difference(_LOCAL.findall(code)))


@cache
def definitions(topics: tuple[str, ...] = ()) -> Definitions:
    """Of the built-in topics, and of the outside ones that are named."""
    sql: dict[str, str] = {}
    steps: dict[str, Step] = {}
    built_in: set[str] = set()
    own_topics = plugins.topics()
    macros = [Path(__file__).with_name(_MACROS), FORMULA]
    for topic in plugins.topics(topics):
        folder = Path(next(iter(topic.__path__)))
        new_sql = {path.stem: path.read_text("utf-8") for path in sorted(folder.glob("tables/*.sql"))}
        has_steps = importlib.util.find_spec(module := f"{topic.__name__}.steps")
        new_steps = {step.name: step for step in importlib.import_module(module).STEPS} if has_steps else {}
        if taken := (new_sql.keys() | new_steps.keys()) & {*sql, *steps, *RESERVED}:
            cause = f"the topic {topic.__name__} defines the table {min(taken)}, which already exists"
            raise ToolchainError(cause, "Rename the table, or leave the topic out")
        sql |= new_sql
        steps |= new_steps
        built_in.update(new_sql if topic in own_topics else ())
        macros += folder.glob(_MACROS)
    return Definitions(sql, steps, "\n".join(path.read_text("utf-8") for path in macros), frozenset(built_in))


def own_sql(study: Study) -> dict[str, str]:
    """A study's table hides a built-in one of the same name, so a later release cannot break the study."""
    tables = {}
    for path in sorted(study.path(OWN_TABLES_DIR).glob("*.sql")):
        relative = f"{OWN_TABLES_DIR}/{path.name}"
        if not re.fullmatch(TABLE_NAME, path.stem) or path.stem in RESERVED:
            fix = "Use lower-case letters, digits and underscores; `values` and `log_...` are taken"
            raise InputError(f"{path.stem!r} cannot name a table", fix, relative)
        tables[path.stem] = read_text(study.path(relative))
    return tables


def tables_named(connection: duckdb.DuckDBPyConnection, sql: str) -> tuple[str, ...] | None:
    """The tables that a query reads, by DuckDB's own parser; None unless it is one valid SELECT."""
    if sql not in _PARSED:
        _PARSED[sql] = recalled(("tables named", sql), _NAMES, lambda: _parse(connection, sql))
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
