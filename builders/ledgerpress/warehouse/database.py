"""DuckDB over the packs. Each `log_` relation is made when it is first named, with every row in it once."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import msgspec

from ledgerpress.errors import InputError
from ledgerpress.files import shown
from ledgerpress.leaving import release
from ledgerpress.readers.client_log import UNRECORDED_COMPACTION
from ledgerpress.readers.source import Source
from ledgerpress.scratch import scratch_folder
from ledgerpress.warehouse.cache import PackCache
from ledgerpress.warehouse.engine import connect
from ledgerpress.warehouse.ingest import Packed, ingest, size_bytes
from ledgerpress.warehouse.packing import Depth
from ledgerpress.warehouse.relations import RELATIONS, Relation
from ledgerpress.warehouse.statements import identifier, is_nameable, listed, quoted, quoted_path, statement

T = TypeVar("T")

# Up to here, planning a query costs more than running it, so wide relations are stored and one thread does.
_SMALL_BYTES = 32 * 2**20
# With up to this many records and no text, several queries at once fit in DuckDB's memory.
_FEW_RECORDS = 250_000
# DuckDB keeps all the memory that it may. So without text it starts with this much for each thread, or this
# share of the logs' size, and has the most only once a query needs it.
_THREAD_MB = 160
_MEMORY_SHARE = 0.03
_MOST_MB = 1200
# What a recording adds to the client's own log, with the statement that places it there.
_FROM_RECORDINGS = {"comparisons": "placed", "layouts": "placed", "blocks": "blocks", "notices": "notices"}
_FROM_RECORDINGS |= dict.fromkeys(
    ("contexts", "messages", "tool_calls", "rotations", "notes", "visibility", "withdrawals", "prefixes"),
    "window",
)
_PLACED_REQUEST = (
    ", coalesce((SELECT key FROM _placed_calls WHERE recorded_key = request), request) AS request"
)
# The schema of a part, unless it is given another.
_REDONE = "redone"
_MONEY = "DECIMAL(38, 12)"
_FILE_COLUMNS = {
    "source": "BIGINT",
    "part": "BIGINT",
    "file": "VARCHAR",
    "preference": "BIGINT",
    "given_arm": "VARCHAR",
    "given_model": "VARCHAR",
}
# Run on the new database while the sources are read, and told whether that will take a while.
SetUp = Callable[[duckdb.DuckDBPyConnection, bool], object]


@dataclass(frozen=True)
class NamedSource:
    """A source, the names that its files go by, and what the user said of it."""

    source: Source
    names: tuple[str, ...]
    arm: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class Reading:
    """How to read. Relations outside the bill are read at `depth`, and only if they are named.

    `eager` says that they will be, which saves reading twice. Text is cached only if `cache_holds_text`.
    `index` is the folder in which each session's derived rows are kept.
    """

    depth: Depth = Depth.TEXT
    eager: bool = False
    cache: Path | None = None
    cache_holds_text: bool = False
    executor: Executor | None = None
    index: Path | None = None


class Warehouse:
    """A part of a `whole` one has some of its sources, in a schema of their own, and is given its runs."""

    def __init__(
        self,
        sources: Sequence[NamedSource],
        reading: Reading,
        excluded: Sequence[str],
        scratch: Path,
        whole: Warehouse | None = None,
        set_up: SetUp = lambda *_: None,
        schema: str = _REDONE,
    ) -> None:
        self._sizes_bytes = {each.source: size_bytes(each.source) for each in sources}
        # The longest version of a log that has grown speaks for the rest.
        self._sources = sorted(sources, key=lambda each: (-self._sizes_bytes[each.source], each.names))
        self.has_text = reading.depth is Depth.TEXT
        self.scratch = scratch
        self.index = reading.index
        self.schema = schema if whole else "main"
        self._reading = reading
        self._whole = whole
        self._packed: dict[Depth, Packed] = {}
        self._made: set[str] = set()
        self._has_recordings = False
        total_bytes = sum(self._sizes_bytes.values())
        self.is_small = total_bytes <= _SMALL_BYTES
        self.wide = "TABLE" if self.is_small else "VIEW"
        self.bill_depth = reading.depth if reading.eager else Depth.BILL
        self._cursors: dict[tuple[str, int], duckdb.DuckDBPyConnection] = whole._cursors if whole else {}
        self._database: duckdb.DuckDBPyConnection
        if whole:
            packed, self._database = self._ingest(self.bill_depth), whole._database
            whole.connection.execute(f"CREATE SCHEMA {self.schema}")
            self._made.add("log_runs")
        else:
            packed, self._database = self._read_and_connect(total_bytes, set_up)
            self.store("_excluded", {"run": "VARCHAR"}, [{"run": run} for run in excluded])
        self.numbered = dict(zip(packed.numbers, self._sources, strict=True))
        self.sizes_bytes = {number: self._sizes_bytes[each.source] for number, each in self.numbered.items()}
        self.unsteady = packed.unsteady
        self._add_files(self.bill_depth, packed)

    def _read_and_connect(self, logs_bytes: int, set_up: SetUp) -> tuple[Packed, duckdb.DuckDBPyConnection]:
        """DuckDB starts meanwhile, but not before any workers: a process with threads cannot fork."""

        def start(has_time: bool) -> duckdb.DuckDBPyConnection:
            set_up(database := _connect(self.scratch, self._reading, logs_bytes), has_time)
            return database

        started: list[Future[duckdb.DuckDBPyConnection]] = []
        with ThreadPoolExecutor(1) as thread:
            packed = self._ingest(self.bill_depth, lambda slow: started.append(thread.submit(start, slow)))
            # Waited for here, since after an interrupted join Python would exit with DuckDB still running.
            return packed, started[0].result()

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """Each thread has its own."""
        if (key := (self.schema, threading.get_ident())) not in self._cursors:
            self._cursors[key] = self._database.cursor().execute(statement("cursor", schema=self.schema))
        return self._cursors[key]

    @property
    def has_room(self) -> bool:
        """Whether several queries may run at once. One alone can spill to disk where several would fail."""
        if self.is_small or self.has_text:
            return self.is_small
        packed = self._packed[self.bill_depth]
        files = [file for relation in RELATIONS.values() for file in packed.files_of(relation.name)]
        count = f"SELECT sum(num_rows) FROM parquet_file_metadata([{', '.join(map(quoted_path, files))}])"
        return not files or self.connection.execute(count).fetchall()[0][0] <= _FEW_RECORDS

    def with_memory(self, work: Callable[..., T], *arguments: Any) -> T:
        """Run a query, and again with more memory if it cannot spill enough of its work to disk."""
        try:
            return work(*arguments)
        except duckdb.OutOfMemoryException:
            if self.has_text:
                raise
        self.connection.execute(f"SET memory_limit = '{_MOST_MB}MB'")
        return work(*arguments)

    def interrupt(self) -> None:
        for cursor in list(self._cursors.values()):
            cursor.interrupt()

    def close(self) -> None:
        self._database.close()

    def part(self, numbers: Iterable[int], schema: str = _REDONE) -> Warehouse:
        sources = [self.numbered[number] for number in numbers]
        return Warehouse(sources, self._reading, (), self.scratch, self, schema=schema)

    def take_from_whole(self, name: str) -> None:
        """A part's own runs' rows of a table that the whole has made."""
        self.connection.execute(statement("handed_down", name=name, sources=listed(self.numbered)))

    def sources_of(self, runs: Collection[str]) -> set[int]:
        return {source for _, source in self.holders_of(runs)}

    def holders_of(self, runs: Collection[str]) -> list[tuple[str, int]]:
        """Each run with each source that has some of it."""
        query = "SELECT run, source FROM _raw_runs WHERE run IN (SELECT unnest($1::VARCHAR[]))"
        return self.connection.execute(query, [list(runs)]).fetchall()

    def is_most(self, numbers: Iterable[int]) -> bool:
        """Whether these sources are too much of the whole to be worth deriving apart."""
        return 2 * sum(self.sizes_bytes[number] for number in numbers) > sum(self.sizes_bytes.values())

    def links(self, numbers: Collection[int]) -> str:
        """A query for the hashes of the runs and events in these sources."""
        selects = [
            f"SELECT source, run, {'key' if relation.is_event else 'NULL'} AS key FROM {_parquet(files)}"
            for relation in RELATIONS.values()
            if (files := self._packed[self.bill_depth].files_of(relation.name, numbers))
        ]
        nothing = "SELECT NULL::BIGINT AS source, NULL::VARCHAR AS run, NULL::VARCHAR AS key"
        return statement("index/links", rows=" UNION ALL ".join([nothing, *selects]), sources=listed(numbers))

    def store(self, name: str, columns: Mapping[str, str], rows: Sequence[Mapping[str, Any]]) -> None:
        """Make a table of Python rows. They travel as one JSON value, so text can never become SQL."""
        if not rows:
            typed = ", ".join(f"{identifier(column)} {kind}" for column, kind in columns.items())
            self.connection.execute(f"CREATE TABLE {identifier(name)} ({typed})")
            return
        query = statement("from_rows", name=name)
        shape = msgspec.json.encode([dict(columns)]).decode()
        self.connection.execute(query, {"rows": msgspec.json.encode(rows).decode(), "shape": shape})

    def make(self, name: str) -> None:
        if name in self._made:
            return
        relation = RELATIONS[name]
        if name != "log_runs":
            self.make("log_runs")
        self._make_raw(relation)
        if name == "log_runs":
            self._join_recordings()
            self.connection.execute(statement("runs"))
            if not self._is_empty(RELATIONS["log_sittings"]):
                self._read_packs(RELATIONS["log_sittings"], "_alone")
                self.connection.execute(statement("quizzed_runs"))
        elif self._is_empty(relation):
            copied = ", false AS copied" if relation.is_event else ""
            self.connection.execute(statement("nothing", name=relation.name, copied=copied))
        else:
            template = "facts"
            if relation.is_event:
                repeated = self.with_memory(
                    self.connection.execute, statement("repeated", name=relation.name)
                )
                template = "events" if repeated.fetchall()[0][0] else "unrepeated"
            fields = {"wide": self.wide, "identity": relation.identity, "prefer": relation.prefer}
            self.with_memory(self.connection.execute, statement(template, name=relation.name, **fields))
        if name in ("log_run_totals", "log_scores") and not self._is_empty(relation):
            self._refuse_contradictions(relation)
        self._made.add(name)

    def _depth_of(self, relation: Relation) -> Depth:
        return self.bill_depth if relation.in_bill else self._reading.depth

    def _is_empty(self, relation: Relation) -> bool:
        return not self._packed[self._depth_of(relation)].files_of(relation.name)

    def lacks(self, name: str) -> bool:
        """Whether a relation of the bill is known to have no rows, before it is made."""
        return RELATIONS[name].in_bill and self._is_empty(RELATIONS[name])

    @property
    def joins_recordings(self) -> bool:
        self.make("log_runs")
        return self._has_recordings

    def _join_recordings(self) -> None:
        """Rows as they were read are then `_read_...`, and the `_raw_...` views over them hold the join."""
        [(self._has_recordings,)] = self.connection.execute(statement("recordings/wanted")).fetchall()
        if self._has_recordings:
            self.connection.execute("ALTER TABLE _raw_runs RENAME TO _read_runs")
            for name in ("log_requests", "log_contexts"):
                self._read_packs(RELATIONS[name], "_read")
            self.connection.execute(statement("recordings/pairs", prefer=RELATIONS["log_requests"].prefer))
            for template in ("runs", "requests"):
                self.connection.execute(statement(f"recordings/{template}"))

    def _make_raw(self, relation: Relation) -> None:
        if not self._has_recordings:
            self._read_packs(relation, "_raw")
        elif relation.name != "requests":
            if relation.name != "contexts":
                self._read_packs(relation, "_read")
            template = _FROM_RECORDINGS.get(relation.name, "left_to_the_log")
            fields = {"name": relation.name, "unrecorded_compaction": quoted(UNRECORDED_COMPACTION)}
            fields["request"] = _PLACED_REQUEST if relation.name == "withdrawals" else ""
            self.connection.execute(statement(f"recordings/{template}", **fields))

    def _read_packs(self, relation: Relation, prefix: str) -> None:
        depth, table = self._depth_of(relation), f"{prefix}_{relation.name}"
        if depth not in self._packed:
            self._add_files(depth, self._ingest(depth))
        stored = {"source": "BIGINT", "ordinal": "BIGINT", **relation.columns}
        if self._is_empty(relation):
            kinds = stored | {"file": "VARCHAR", "preference": "BIGINT", "given_arm": "VARCHAR"}
            self.store(table, {name: kind.replace("DOUBLE", _MONEY) for name, kind in kinds.items()}, [])
            return
        if relation.is_event and not self.is_small:
            self.connection.execute("RESET threads")
        rows = _parquet(self._packed[depth].files_of(relation.name))
        wide = self.wide if relation.is_event else "TABLE"
        columns = ", ".join(f'{_shown(relation, name)} AS "{name}"' for name in stored)
        self.connection.execute(
            statement("raw", wide=wide, name=table, columns=columns, rows=rows, depth=depth.value)
        )

    def _ingest(self, depth: Depth, on_start: Callable[[bool], object] = lambda _: None) -> Packed:
        if self._whole:
            return self._whole._share(depth, self._sources)
        reading = self._reading
        may_cache = depth is not Depth.TEXT or reading.cache_holds_text
        cache = PackCache(reading.cache) if reading.cache and may_cache else None
        sources = {each.source: self._sizes_bytes[each.source] for each in self._sources}
        # Only reports have an index, and all that they read is in a total order.
        return ingest(sources, depth, self.scratch, cache, reading.executor, on_start, bool(reading.index))

    def _share(self, depth: Depth, sources: Sequence[NamedSource]) -> Packed:
        packed = self._packed[depth]
        number_of = dict(zip(self._sources, packed.numbers, strict=True))
        numbers = [number_of[each] for each in sources]
        packs = {pack: held for pack, held in packed.packs.items() if not held.isdisjoint(numbers)}
        return replace(packed, packs=packs, numbers=numbers)

    def _add_files(self, depth: Depth, packed: Packed) -> None:
        self._packed[depth] = packed
        # A part's runs are the whole's, and name a source by its rank there.
        ranks = {each: rank for rank, each in enumerate((self._whole or self)._sources)}
        rows = [
            dict(zip(_FILE_COLUMNS, (number, part, name, ranks[each], each.arm, each.model), strict=True))
            for number, each in zip(packed.numbers, self._sources, strict=True)
            for part, name in enumerate(each.names)
        ]
        self.store(f"_files_{depth.value}", _FILE_COLUMNS, rows)

    def _refuse_contradictions(self, relation: Relation) -> None:
        facts = ", ".join(name for name in relation.columns if name not in ("line", "part"))
        query = statement("contradictions", name=relation.name, identity=relation.identity, facts=facts)
        for run, files in self.connection.execute(query).fetchall():
            raise InputError(
                f"the run {run!r} has other totals in {files[1]}",
                "Keep one of the two; `ledgerpress seal --withdraw` takes a file out of a study",
                files[0],
            )


@contextmanager
def open_warehouse(
    sources: Sequence[NamedSource],
    reading: Reading,
    excluded: Sequence[str] = (),
    set_up: SetUp = lambda *_: None,
) -> Iterator[Warehouse]:
    if reading.cache and not is_nameable(reading.cache):
        reading = replace(reading, cache=None, index=None)
    # Workers on other machines can reach the cache folder, but not this machine's temporary one.
    parent = reading.cache.parent if reading.executor and reading.cache else None
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(parent) as scratch:
        if not is_nameable(scratch):
            cause = "DuckDB cannot read from a temporary folder with this name"
            raise InputError(cause, "Set TMPDIR to another", shown(scratch.parent))
        warehouse = Warehouse(sources, reading, excluded, scratch, set_up=set_up)
        try:
            yield warehouse
        finally:
            release(warehouse.close)


def _connect(scratch: Path, reading: Reading, logs_bytes: int) -> duckdb.DuckDBPyConnection:
    """On one thread, which is quicker until many events are read. With an index, none may be."""
    connection = connect()
    needed_mb = max(_THREAD_MB * max(os.cpu_count() or 1, 2), round(_MEMORY_SHARE * logs_bytes / 1e6))
    memory_mb = _MOST_MB if reading.depth is Depth.TEXT else min(needed_mb, _MOST_MB)
    # DuckDB checks a file's name both as the pattern that it is given and as the path that this matches.
    allowed = filter(None, (scratch, reading.index))
    folders = ", ".join(f"{quoted(folder)}, {quoted_path(folder)}" for folder in allowed)
    connection.execute(
        statement("connect", memory_mb=str(memory_mb), spill=quoted(scratch / "spill"), folders=folders)
    )
    return connection


def _parquet(files: Iterable[Path]) -> str:
    return f"read_parquet([{', '.join(map(quoted_path, files))}], hive_partitioning = false)"


def _shown(relation: Relation, column: str) -> str:
    stored = f'stored."{column}"'
    if relation.columns.get(column) == "DOUBLE":
        # Through its digits, a total stays exact however large; one request's cost is exact without.
        return f"{stored}{'' if relation.is_event else '::VARCHAR'}::{_MONEY}"
    return (
        f"coalesce({stored}, given_model)"
        if column == "model" and relation.name != "client_totals"
        else stored
    )
