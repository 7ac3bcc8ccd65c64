"""Compute tables on demand, each after those that it reads."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import msgspec

from ledgerpress.analysis.catalogue import table_specs
from ledgerpress.analysis.definitions import definitions, tables_named
from ledgerpress.analysis.query_result import result_frame, result_rows
from ledgerpress.analysis.spec import TableSpec, parse_spec
from ledgerpress.analysis.tasks import Tasks
from ledgerpress.analysis.users_sql import UsersSql
from ledgerpress.errors import InputError, ToolchainError
from ledgerpress.evidence.source_list import SourceList
from ledgerpress.prices.book import PriceBook
from ledgerpress.prices.offers import load_price_lists
from ledgerpress.remembered import recalled
from ledgerpress.study import Study
from ledgerpress.warehouse.database import NamedSource, Reading, Warehouse, open_warehouse
from ledgerpress.warehouse.families import Family, all_families, with_relatives
from ledgerpress.warehouse.index import Index
from ledgerpress.warehouse.relations import RELATIONS
from ledgerpress.warehouse.workers import cores

if TYPE_CHECKING:
    import polars as pl

    from ledgerpress.analysis.derived import Derived
    from ledgerpress.analysis.sealed_tables import SealedTable

# Over large evidence, these wide tables are views, so that a bill reads only the columns that it needs.
_VIEW_MARK = "/* view */"
# The index keeps these. A run's rows depend only on the sources related to it, and hold no place or label.
PER_RUN_MARK = "/* per run */"
# Most logs have no rows of the relation or step that this names, and planning costs more than running.
EMPTY_WITHOUT_MARK = re.compile(r"/\* empty without (\w+) \*/")
_COLUMNS = msgspec.json.Decoder(dict[str, str])
# A part takes its own rows of these, which is quicker than making them.
_OF_THE_WHOLE = ("log_runs", "_runs")
# What the warehouse makes on the way to a `log_` relation.
_READ_AS = re.compile("^_(raw|repeats)_")
# Files that are read as one source share the number `read_as`.
_FILE_COLUMNS = dict.fromkeys(("file", "sha256", "arm", "format"), "VARCHAR") | {
    "read_as": "BIGINT",
    "recognised": "BOOLEAN",
}
_UNREADABLE_COLUMNS = {"file": "VARCHAR", "beside": "VARCHAR"}
_TITLE_COLUMNS = {"run": "VARCHAR", "name": "VARCHAR"}


@dataclass(frozen=True)
class Inputs:
    """All that the tables are computed from. Only a study has `sha256`, `arms` and `source_list`."""

    study: Study
    entries: Sequence[NamedSource]
    prices: PriceBook
    unrecognised: Sequence[str] = ()
    sha256: Mapping[str, str] = field(default_factory=dict)
    arms: Mapping[str, str | None] = field(default_factory=dict)
    own_sql: Mapping[str, str] = field(default_factory=dict)
    seal_hash: str | None = None
    source_list: SourceList | None = None
    # What could not be opened, each with a file of the source that it belongs to, where that is known.
    unreadable: Mapping[str, str | None] = field(default_factory=dict)
    sealed_tables: Mapping[str, SealedTable] = field(default_factory=dict)
    # By run, those that a client keeps apart from its loose logs.
    titles: Mapping[str, str] = field(default_factory=dict)

    @property
    def settings(self) -> bytes:
        """All that a run's rows depend on besides its sources and the code."""
        prices = self.prices
        return msgspec.json.encode([self.study.config, prices.cards, prices.aliases, prices.built_in])


class Tables:
    """Those of a `whole` have a part of its warehouse: what its index lacks, or what a filter is about."""

    def __init__(
        self, inputs: Inputs, warehouse: Warehouse, tasks: Tasks, whole: Tables | None = None
    ) -> None:
        self.study = inputs.study
        self.prices = inputs.prices
        self.source_list = inputs.source_list
        self.sealed_tables = inputs.sealed_tables
        self.has_text = warehouse.has_text
        self._inputs = inputs
        self._warehouse = warehouse
        self._tasks = tasks
        self._made: set[str] = set()
        self._empty_steps: set[str] = set()
        self._depths: dict[str, int] = {}
        self._users_sql = UsersSql(self, inputs, warehouse)
        self._defined = definitions(inputs.study.config.topics)
        self._whole = whole
        self._index: Index | None = None
        self._indexed: set[str] = set()
        self._redone: Tables | None = None

    def _list_files(self) -> None:
        inputs, warehouse = self._inputs, self._warehouse
        files: list[dict[str, Any]] = [
            {"file": name, "sha256": inputs.sha256.get(name), "arm": inputs.arms.get(name)}
            | {"format": entry.source.format, "read_as": number, "recognised": True}
            for number, entry in enumerate(inputs.entries)
            for name in entry.names
        ]
        blank = dict.fromkeys(_FILE_COLUMNS)
        files += [blank | {"file": name, "recognised": False} for name in inputs.unrecognised]
        warehouse.store("_files", _FILE_COLUMNS, files)
        closed = [{"file": name, "beside": beside} for name, beside in inputs.unreadable.items()]
        warehouse.store("_unreadable", _UNREADABLE_COLUMNS, closed)
        titled = [{"run": run, "name": title} for run, title in inputs.titles.items()]
        warehouse.store("_titles", _TITLE_COLUMNS, titled)

    def _open_index(self, folder: Path) -> None:
        self._tasks.begin(partial(self._make_all, ["_runs"]))
        index = Index(self._warehouse, folder, self._inputs.settings)
        self._make_all(["log_runs"])
        # A recording may be tied to a log by nothing that the index's links hold.
        self._index = None if self._warehouse.joins_recordings else index

    @property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        return self._warehouse.connection

    @property
    def published(self) -> list[str]:
        built_in = (name for name in self._defined.sql if name[0] != "_")
        return sorted({*built_in, *self._inputs.own_sql, *self.sealed_tables})

    def query(self, sql: str, parameters: Mapping[str, Any] | None = None) -> pl.DataFrame:
        import polars as pl

        self._make_all(tables_named(self._connection, sql) or ())
        return pl.DataFrame(self._connection.sql(sql, params=parameters))

    def rows(self, sql: str, parameters: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
        self._make_all(tables_named(self._connection, sql) or ())
        return self._warehouse.with_memory(result_rows, self._connection, sql, parameters)

    def ask(self, sql: str) -> pl.DataFrame:
        """Run a user's query, which also sees the study's own tables. Raises InputError."""
        import polars as pl

        if re.search("[\ud800-\udfff]", sql):
            raise InputError("the query is not valid UTF-8", "Check the terminal's encoding")
        if re.fullmatch(r"\s*show\s+(all\s+)?tables[\s;]*", sql, re.IGNORECASE):
            specs = self._specs()
            return pl.DataFrame([{"name": n, "description": specs[n].description} for n in self.published])
        with self._users_sql.running(sql, None):
            return result_frame(self._connection, sql)

    def missing_evidence(self, sql: str) -> list[str]:
        """What each empty built-in table that a query has read would need."""
        named = [name for name in tables_named(self._connection, sql) or () if name in self._defined.sql]
        specs = [
            parse_spec(name, self._defined.sql[name], ())
            for name in named
            if name not in self._users_sql.made
        ]
        return [
            f"{spec.name} is empty: it needs {spec.needs}"
            for spec in specs
            if spec.needs and not self.rows(f'SELECT 1 FROM "{spec.name}" LIMIT 1')
        ]

    def derive(self, private: bool) -> Derived:
        """Every published table. Those that quote transcripts are included only if `private`."""
        from ledgerpress.analysis.derived import BUILT_IN_SUFFIX, Derived

        specs = self._specs()
        wanted = [name for name in self.published if private or not specs[name].private]
        frames = {}
        # Built-in tables come first, so that nothing in a study's own SQL can reach what they hold.
        for name in filter(self._defined.sql.__contains__, self.published):
            kept_as = name + BUILT_IN_SUFFIX if specs[name].own else name
            if kept_as not in specs:
                sql = self._defined.sql[name]
                specs[kept_as] = parse_spec(kept_as, sql, tables_named(self._connection, sql) or ())
            if private or not specs[kept_as].private:
                frames[kept_as] = self.query(f'FROM "{name}"')
        frames |= {name: self.ask(f'FROM "{name}"') for name in wanted if specs[name].own}
        return Derived(dict(sorted(frames.items())), specs, self._inputs.seal_hash)

    def prepare(self, names: Sequence[str]) -> None:
        """Begin on tables that will be asked for.

        DuckDB plans a query on one core, and runs much of it there too unless it has very many rows.
        """
        if cores() > 1 and ((self._index and self._index.tables) or self._warehouse.has_room):
            for name in names:
                self._tasks.begin(partial(self._make_all, [name]))
            if self._index and not self._index.tables:
                self._tasks.begin(partial(self._index_early, self._index, names))

    def around(self, runs: Collection[str]) -> Tables:
        """Tables with the same events of these runs. With an index, few other runs' need be derived."""
        if self._index:
            sources = with_relatives(self._families, self._warehouse.sources_of(runs))
            if not self._warehouse.is_most(sources):
                return Tables(self._inputs, self._warehouse.part(sources, "around"), self._tasks, self)
        return self

    def related_files(self, names: Set[str]) -> set[str]:
        """These, and all that their runs' rows depend on."""
        numbered = self._warehouse.numbered
        sources = {number for number, each in numbered.items() if not names.isdisjoint(each.names)}
        return {name for each in with_relatives(self._families, sources) for name in numbered[each].names}

    def families_of(self, runs: Collection[str]) -> dict[str, frozenset[NamedSource]]:
        """For each run, all the sources that its rows depend on."""
        family_of = {source: family for family in self._families for source in family}
        entry, holders = self._warehouse.numbered.__getitem__, self._warehouse.holders_of(runs)
        return {run: frozenset(map(entry, family_of[source])) for run, source in holders}

    @cached_property
    def _families(self) -> list[Family]:
        self._make_all(["log_runs"])
        return self._index.all_families() if self._index else all_families(self._warehouse)

    def _index_early(self, index: Index, names: Sequence[str]) -> None:
        """The bill keeps the cores busy, but the chain of what-ifs and the printing leave one idle."""
        self._make_all(["totals"])
        index.draft(self._warehouse, self._per_run())
        self._make_all(names)
        self._add_to_index()

    def _make_all(self, names: Sequence[str]) -> None:
        relations = (_READ_AS.sub("log_", name) for name in names)
        self._tasks.do([((self._warehouse.schema, name), partial(self._make, name)) for name in relations])

    def _make(self, name: str) -> None:
        if self._index and name in self._index.tables:
            self._restore(self._index, name)
        elif self._whole and name in _OF_THE_WHOLE:
            self._whole._make_all([name])
            self._warehouse.take_from_whole(name)
        elif name in RELATIONS:
            self._make_all([] if name == "log_runs" else ["log_runs"])
            self._warehouse.make(name)
        elif step := self._defined.steps.get(name):
            if not (rows := step.build(self)):
                self._empty_steps.add(name)
            self._warehouse.store(name, {**step.columns, **step.more_columns(rows)}, rows)
        elif sql := self._defined.sql.get(name):
            self._make_from(name, sql)
        self._made.add(name)

    def _make_from(self, name: str, sql: str) -> None:
        def make_those_below() -> None:
            # The longest chain first, so that no core is left idle while another finishes it.
            self._make_all(
                sorted(self._defined.read_by(name, self._connection), key=self._depth, reverse=True)
            )

        def columns() -> dict[str, str]:
            make_those_below()
            query = self._connection.sql(sql)
            return dict(zip(query.columns, map(str, query.types), strict=True))

        if (needed := EMPTY_WITHOUT_MARK.search(sql)) and self._lacks(needed[1]):
            self._warehouse.store(name, recalled(("columns", sql), _COLUMNS, columns), [])
        else:
            make_those_below()
            kind = self._warehouse.wide if _VIEW_MARK in sql else "TABLE"
            self._warehouse.with_memory(self._connection.execute, f'CREATE {kind} "{name}" AS\n{sql}')

    def _lacks(self, name: str) -> bool:
        if name in RELATIONS:
            return self._warehouse.lacks(name)
        self._make_all([name])
        return name in self._empty_steps

    def _depth(self, name: str) -> int:
        if name not in self._depths:
            self._depths[name] = 0
            below = self._defined.read_by(name, self._connection) if name in self._defined.sql else ()
            self._depths[name] = 1 + max(map(self._depth, below), default=0)
        return self._depths[name]

    def _restore(self, index: Index, name: str) -> None:
        self._tasks.do([("redo", partial(self._redo, index))])
        if self._redone:
            self._redone._make_all([name])
        self._make_all(["_runs"])
        index.restore(name, self._redone._warehouse if self._redone else None)

    def _redo(self, index: Index) -> None:
        """Place the runs, and begin on the stale sources' rows, which are kept once they are all there."""
        index.place_runs()
        if index.stale:
            part, names = self._warehouse.part(index.stale), sorted(index.tables)
            redone = Tables(self._inputs, part, self._tasks, self)
            self._redone = redone

            def keep() -> None:
                redone._make_all(names[::-1])
                index.keep(part, names)

            self._tasks.begin(keep)

    def _per_run(self) -> set[str]:
        """Of the tables made so far. The set is copied, since other threads may be adding to it."""
        return {name for name in [*self._made] if PER_RUN_MARK in self._defined.sql.get(name, "")}

    def _add_to_index(self) -> None:
        """If any table that could be kept had to be derived whole, all are kept anew."""
        per_run = self._per_run()
        if self._index and per_run - self._index.tables - self._indexed:
            self._make_all(sorted(self._index.tables))
            self._index.keep(self._warehouse, per_run | self._index.tables)
            self._indexed = per_run

    def _specs(self) -> dict[str, TableSpec]:
        inputs = self._inputs
        return table_specs(self.study.config, inputs.own_sql, inputs.sealed_tables, self._users_sql.read_by)


@contextmanager
def open_tables(inputs: Inputs, reading: Reading) -> Iterator[Tables]:
    config = inputs.study.config
    excluded = [config.run_id(entry.run) for entry in config.excluded]
    macros = definitions(config.topics).macros

    def set_up(database: duckdb.DuckDBPyConnection, has_time: bool) -> None:
        database.execute(macros)
        if has_time and inputs.prices.built_in:
            load_price_lists()

    try:
        with open_warehouse(inputs.entries, reading, excluded, set_up) as warehouse:
            tasks = Tasks()
            try:
                tables = Tables(inputs, warehouse, tasks)
                tables._list_files()
                if warehouse.index:
                    tables._open_index(warehouse.index)
                yield tables
                tasks.wait()
                tables._add_to_index()
            finally:
                tasks.is_cancelled = True
                warehouse.interrupt()
                tasks.wait()
    except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
        cause = str(error).partition("\n")[0]
        raise ToolchainError(cause, "Free some memory and temporary disk space, and run it again") from None
    except RuntimeError as error:
        # How DuckDB passes on Ctrl-C.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
