"""The tables of a part of the evidence: some runs, over some time.

A table of events is computed from whole runs and all that is related to them, and only then cut. So a request
is still compared with the one before it, even if that lies outside, and no cache break is made or lost at an
edge. A table that adds events up is computed again, by its own definition, from what is left.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec

from ledgerpress.analysis.definitions import definitions, tables_named
from ledgerpress.analysis.query_result import result_rows
from ledgerpress.analysis.tables import Tables
from ledgerpress.remembered import recalled
from ledgerpress.warehouse.relations import RELATIONS

if TYPE_CHECKING:
    import polars as pl

    from ledgerpress.analysis.derived import Derived

# What makes a table one of events, by the first of these columns that it has.
_IN_PERIOD = {
    "at_ms": "at_ms >= {from_ms} AND at_ms < {until_ms}",
    "time_utc": "epoch_ms(time_utc) >= {from_ms} AND epoch_ms(time_utc) < {until_ms}",
    "request": "(run, request) IN (SELECT run, request FROM part._attempts)",
    # Only a call's key tells the time. Rows under any other key stay.
    "key": "(run, key) NOT IN "
    "(SELECT run, key FROM {schema}._attempts EXCEPT SELECT run, key FROM part._attempts)",
}
# An event with no time of its own goes with the call that it follows in its window, or else with the first.
_SPANS = """
    CREATE TABLE IF NOT EXISTS part._spans AS
    SELECT
        window_id(run, context) AS window_id,
        if(lag(position) OVER in_window IS NULL, 0, position) AS from_position,
        lead(position, 1, 1::BIGINT << 62) OVER in_window AS until_position
    FROM {schema}._calls
    WHERE run IN (FROM part._chosen)
    GROUP BY run, context, position
    WINDOW in_window AS (PARTITION BY run, context ORDER BY position)
    QUALIFY bool_and(coalesce({in_period}, false))
"""
_IN_SPAN = """
    EXISTS (FROM part._spans WHERE window_id = window_id(run, context)
        AND position >= from_position AND position < until_position)
"""
# For a table of calls that holds no names.
_OF_CALLS = "call_id IN (SELECT event_id(run, key) FROM part._calls)"
_CUT = 'FROM {schema}."{name}" WHERE {kept}'
# A published table's order is part of what it says, and a join would lose it.
_CUT_IN_ORDER = """
    SELECT * EXCLUDE (_nth) FROM (SELECT *, row_number() OVER () AS _nth FROM {schema}."{name}")
    WHERE {kept} ORDER BY _nth
"""
# A client's own total is of a whole run, so it can be set against nothing less.
_OF_WHOLE_RUNS = "log_client_totals"
_WHOLE = "run IN (SELECT run FROM {schema}._calls GROUP BY run HAVING bool_and(coalesce({in_period}, false)))"
# The warehouse's own tables stay whole, but for this list of evidence that gave way to better.
_CUT_BY_RUN = {"_outranked": {"run"}}
# What these say of a window holds on all of its days, though they are made from its events.
_TIMELESS = frozenset({"_audits", "_replay_windows", "_window_peaks"})
# A tool's result is paid for by the requests after it, and those past the period are not in its bill.
_CARRIED = "_tool_costs"
_CARRIED_SO_FAR = """
    CREATE TABLE "{name}" AS
    WITH _priced AS (FROM {schema}._priced WHERE (at_ms >= {until_ms}) IS NOT true)
    FROM ({sql})
"""
_NAMES = msgspec.json.Decoder(set[str])


class Narrowed:
    """Answers queries as `Tables` does. `period_ms` is from one instant until, but without, another."""

    def __init__(self, whole: Tables, runs: Collection[str], period_ms: tuple[int, int] | None) -> None:
        self.study, self.prices, self.has_text = whole.study, whole.prices, whole.has_text
        self.source_list, self.sealed_tables = whole.source_list, whole.sealed_tables
        self._whole, self._around = whole, whole.around(runs)
        self._with_memory = whole._warehouse.with_memory
        self._period_ms = period_ms
        self._defined = definitions(whole.study.config.topics)
        self._made: set[str] = set()
        self._connection = whole._connection.cursor()
        self._connection.execute("CREATE SCHEMA part; SET search_path = 'part,main'")
        self._connection.execute("CREATE TABLE _chosen AS SELECT unnest($1::VARCHAR[]) AS run", [list(runs)])

    def rows(self, sql: str, parameters: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
        self._make_named(sql)
        return self._with_memory(result_rows, self._connection, sql, parameters)

    def query(self, sql: str, parameters: Mapping[str, Any] | None = None) -> pl.DataFrame:
        import polars as pl

        self._make_named(sql)
        return pl.DataFrame(self._connection.sql(sql, params=parameters))

    def derive(self, private: bool) -> Derived:
        whole = self._whole.derive(private)
        return replace(whole, frames={name: self.query(f'FROM "{name}"') for name in whole.frames})

    def _make_named(self, sql: str) -> None:
        for name in tables_named(self._connection, sql) or ():
            self._make(name)

    def _make(self, name: str) -> None:
        if name in self._made:
            return
        self._made.add(name)
        columns = self._columns(name)
        timed_by = next((column for column in _IN_PERIOD if {"run", column} <= columns), None)
        if name in _TIMELESS:
            self._cut(self._around, name, _CUT, "run IN (FROM part._chosen)")
        elif name in self._defined.built_in and {"call_id", "at_ms"} <= columns:
            self._make("_calls")
            self._cut(self._around, name, _CUT, _OF_CALLS)
        elif (sql := self._defined.sql.get(name)) and not timed_by:
            self._make_named(sql)
            self._with_memory(self._connection.execute, f'CREATE TABLE part."{name}" AS\n{sql}')
        elif "run" in columns:
            source = self._carried_so_far() if name == _CARRIED else name
            kept = f"(run IS NULL OR run IN (FROM part._chosen)) AND {self._when(source, timed_by, columns)}"
            cut = _CUT if name.startswith(("_", "log_")) else _CUT_IN_ORDER
            # What has no time may have no run either, as a notice about a file.
            self._cut(self._around if timed_by else self._whole, name, cut, kept, source)
        elif (step := self._defined.steps.get(name)) and step.reads:
            self._whole._warehouse.store(f"_part_{name}", step.columns, step.build(self))
            self._connection.execute(f'CREATE VIEW part."{name}" AS FROM main."_part_{name}"')
        else:
            self._whole._make_all([name])

    def _columns(self, name: str) -> set[str]:
        """Asking makes the table, which may not be needed. So the answer is kept, if it cannot vary."""

        def described() -> set[str]:
            return {row["column_name"] for row in self._around.rows(f'FROM (DESCRIBE "{name}")')}

        if step := self._defined.steps.get(name):
            return set(step.columns)
        if name not in RELATIONS and name not in self._defined.sql:
            return _CUT_BY_RUN.get(name, set())
        is_fixed = name in RELATIONS or (name in self._defined.built_in and name != "conditions")
        return recalled(("column names", name), _NAMES, described) if is_fixed else described()

    def _carried_so_far(self) -> str:
        """Returns the name of the table that stands for `_CARRIED`."""
        if self._period_ms is None:
            return _CARRIED
        name, sql, around = f"{_CARRIED}_so_far", self._defined.sql[_CARRIED], self._around
        around._make_all(tables_named(self._connection, sql) or ())
        fields = {"name": name, "schema": around._warehouse.schema, "until_ms": self._period_ms[1]}
        self._with_memory(around._connection.execute, _CARRIED_SO_FAR.format(sql=sql, **fields))
        return name

    def _cut(self, tables: Tables, name: str, cut: str, kept: str, source: str | None = None) -> None:
        tables._make_all([source or name])
        query = cut.format(schema=tables._warehouse.schema, name=source or name, kept=kept)
        self._connection.execute(f'CREATE VIEW part."{name}" AS {query}')

    def _when(self, name: str, timed_by: str | None, columns: set[str]) -> str:
        if self._period_ms is None or not (timed_by or name == _OF_WHOLE_RUNS):
            return "true"
        self._make("_attempts")
        from_ms, until_ms = self._period_ms
        fields = {"from_ms": from_ms, "until_ms": until_ms, "schema": self._around._warehouse.schema}
        in_period = _IN_PERIOD[timed_by or "at_ms"].format(**fields)
        whole = _WHOLE.format(in_period=_IN_PERIOD["at_ms"].format(**fields), **fields)
        if timed_by == "request":
            # A row that belongs to no request is known to be in the period only if all of its run is.
            return f"if(request IS NULL, {whole}, {in_period})"
        if timed_by == "at_ms" and {"context", "position"} <= columns and self._has_undated(name):
            self._connection.execute(_SPANS.format(in_period=in_period, **fields))
            return f"coalesce({in_period}, {_IN_SPAN} OR {whole})"
        return in_period if timed_by else whole

    def _has_undated(self, name: str) -> bool:
        return bool(self._around.rows(f'SELECT 1 FROM "{name}" WHERE at_ms IS NULL LIMIT 1'))
