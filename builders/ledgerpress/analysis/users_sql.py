"""SQL that a user wrote, as a query or as a study's own table, and the tables that a study sealed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import duckdb

from ledgerpress.analysis.definitions import tables_named
from ledgerpress.errors import InputError
from ledgerpress.study import OWN_TABLES_DIR
from ledgerpress.warehouse.database import Warehouse
from ledgerpress.warehouse.relations import RELATIONS

if TYPE_CHECKING:
    from ledgerpress.analysis.tables import Inputs, Tables


class UsersSql:
    def __init__(self, tables: Tables, inputs: Inputs, warehouse: Warehouse) -> None:
        self._tables = tables
        self._inputs = inputs
        self._warehouse = warehouse
        # Each of the study's tables that has been begun, and whether it is finished.
        self.made: dict[str, bool] = {}

    @contextmanager
    def running(self, sql: str, file: str | None) -> Iterator[None]:
        """Make the tables that it reads, and word any fault of running it. Raises InputError."""
        try:
            self._warehouse.connection.extract_statements(sql)
        except duckdb.Error as error:
            raise self._sql_error(error, sql, file) from None
        if (names := self.read_by(sql)) is None:
            raise InputError("this is not a single query", "Give one SELECT statement", file)
        for name in names:
            own = name in self._inputs.sealed_tables or (
                name in self._inputs.own_sql and file != _own_file(name)
            )
            self._make_own(name) if own else self._tables._make_all([name])
        # On one thread, published tables give the same bytes, even with no ORDER BY or a sum of floats.
        [(threads,)] = self._warehouse.connection.execute("SELECT current_setting('threads')").fetchall()
        self._warehouse.connection.execute("SET search_path = 'study,main'; SET threads = 1")
        try:
            yield
        except duckdb.Error as error:
            raise self._sql_error(error, sql, file) from None
        finally:
            self._warehouse.connection.execute(f"SET search_path = 'main'; SET threads = {threads}")

    def read_by(self, sql: str) -> tuple[str, ...] | None:
        names = tables_named(self._warehouse.connection, sql)
        if names is None and re.match(r"(\s|--.*\n)*(un)?pivot\b", sql, re.IGNORECASE):
            # DuckDB's parser cannot list a PIVOT's tables, so any word that names one counts.
            return tuple(sorted(set(re.findall(r"\w+", sql.lower())) & {*self._tables.published, *RELATIONS}))
        return names

    def _make_own(self, name: str) -> None:
        if self.made.get(name) is False:
            raise InputError(f"the table {name} depends on itself", "Break the circle", _own_file(name))
        if name in self._inputs.sealed_tables and name not in self.made:
            table = self._inputs.sealed_tables[name].content
            # By place, since a column may have any name.
            types = {f"c{at}": column.type for at, column in enumerate(table.columns.values())}
            rows = [dict(zip(types, row.values(), strict=True)) for row in table.rows()]
            self._warehouse.store(f"_sealed_{name}", types, rows)
            named = ", ".join(f'"{column}"' for column in table.columns)
            self._warehouse.connection.execute(
                f'CREATE VIEW study."{name}" ({named}) AS FROM main."_sealed_{name}"'
            )
            self.made[name] = True
        if name not in self.made:
            self.made[name] = False
            sql = self._inputs.own_sql[name]
            with self.running(sql, _own_file(name)):
                self._warehouse.connection.execute(f'CREATE TABLE study."{name}" AS {sql}')
            self.made[name] = True

    def _sql_error(self, error: duckdb.Error, sql: str, file: str | None) -> InputError:
        cause, _, excerpt = str(error).partition("\n\nLINE ")
        line = re.match(r"\d+", excerpt)
        fix = "Correct the query"
        if isinstance(error, duckdb.CatalogException) and "Table with name" in cause:
            cause, fix = cause.partition("!")[0], f"The tables are {', '.join(self._tables.published)}"
        if isinstance(error, duckdb.BinderException) and (
            missing := re.search(r'column "(\w+)" not found', cause)
        ):
            described = self._tables.rows("FROM (DESCRIBE _conditions)")
            stated = {row["column_name"] for row in described} - {"run"}
            fix = (
                "It is a condition: add `JOIN conditions USING (run)`"
                if missing[1].lower() in stated
                else fix
            )
        return InputError(" ".join(cause.split()), fix, file, int(line[0]) if line and file else None)


def _own_file(name: str) -> str:
    return f"{OWN_TABLES_DIR}/{name}.sql"
