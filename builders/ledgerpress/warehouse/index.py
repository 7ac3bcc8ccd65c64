"""The private index: each session's derived rows, kept until it or a session related to it changes.

A family of related sources is derived together, and its rows stand only while it is exactly the same family.
A command that derives anything adds a segment: a pack with a database of the rows and of the families' keys.
"""

from __future__ import annotations

import tempfile
import threading
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import msgspec

from ledgerpress.fingerprint import fingerprint
from ledgerpress.warehouse.cache import PackCache
from ledgerpress.warehouse.database import Warehouse
from ledgerpress.warehouse.families import Family, joined, sharing
from ledgerpress.warehouse.statements import listed, quoted, statement

_DATABASE = "rows.duckdb"
# Each segment costs a few milliseconds a table. Past this, the small ones are derived again as one.
_MOST_SEGMENTS = 6
_SEGMENTS_LEFT_ALONE = 2
_WRITE_ERRORS = (OSError, duckdb.IOException, duckdb.TransactionException)


class _Contents(msgspec.Struct):
    """`names` has a hash of what each source's files are called, since rows quote that."""

    key: str
    made_ns: int
    tables: frozenset[str]
    families: list[Family]
    names: dict[int, str]


@dataclass
class _Segment:
    pack: Path
    contents: _Contents
    families: list[Family] = field(default_factory=list)

    @property
    def database(self) -> str:
        return f"segment_{self.pack.name}"

    @property
    def sources(self) -> list[int]:
        return [source for family in self.families for source in family]


class Index:
    """`tables` can be restored once the `stale` sources have been derived in a part of the warehouse."""

    def __init__(self, warehouse: Warehouse, folder: Path, settings: bytes) -> None:
        self._warehouse = warehouse
        self._cache = PackCache(folder)
        # A source's number already stands for the code. At another depth, the same source has another.
        self._key = fingerprint(settings, warehouse.bill_depth.value)
        self._relating = threading.RLock()
        self._links: dict[frozenset[int], str] = {}
        self._families: dict[frozenset[int], list[Family]] = {}
        # By the schema that it is made from, a segment that is being written, with the tables that it has.
        self._drafts: dict[str, tuple[Path, set[str]]] = {}
        self._segments = self._attached()
        self._drop_joined_families()
        if len(self._segments) > _MOST_SEGMENTS and self._uncovered():
            del self._segments[_SEGMENTS_LEFT_ALONE:]
        if warehouse.is_most(self._uncovered()):
            self._segments = []
        self.stale = self._uncovered()
        held = [segment.contents.tables for segment in self._segments]
        self.tables = frozenset.intersection(*held) if held else frozenset[str]()

    def place_runs(self) -> None:
        """Once, before any table is restored."""
        places = [*enumerate(segment.sources for segment in self._segments), (None, list(self.stale))]
        rows = [{"source": source, "segment": number} for number, sources in places for source in sources]
        self._warehouse.store("_standing_sources", {"source": "BIGINT", "segment": "BIGINT"}, rows)
        self._warehouse.connection.execute(statement("index/standing"))

    def restore(self, name: str, redone: Warehouse | None) -> None:
        """Make the table from the rows that still stand, and those of the stale sources in `redone`."""
        selects = [
            statement("index/kept_rows", database=segment.database, name=name, segment=str(number))
            for number, segment in enumerate(self._segments)
        ]
        selects += [f'SELECT *, rowid AS _nth FROM {redone.schema}."{name}"'] if redone else []
        template = "index/restore" if name.startswith("_") else "index/restore_in_order"
        self._warehouse.connection.execute(statement(template, name=name, rows=" UNION ALL ".join(selects)))

    def families(self, sources: Iterable[int]) -> list[Family]:
        with self._relating:
            if (key := frozenset(sources)) not in self._families:
                shared = sharing(self._warehouse, self._links_of(key))
                self._families[key] = joined([[source] for source in key], shared)
        return self._families[key]

    def all_families(self) -> list[Family]:
        kept = [family for segment in self._segments for family in segment.families]
        return kept + (self.families(self.stale) if self.stale else [])

    def draft(self, derived: Warehouse, tables: Collection[str]) -> None:
        """Do some of the work of `keep` ahead."""
        self.families(derived.numbered)
        with suppress(*_WRITE_ERRORS):
            self._write(derived, tables)

    def keep(self, derived: Warehouse, tables: Collection[str]) -> None:
        """Add a segment with these tables of `derived`. If it cannot be written, that only costs time."""
        with suppress(*_WRITE_ERRORS):
            self._write(derived, tables)
            pack, _ = self._drafts.pop(derived.schema)
            derived.connection.execute(f"DETACH new_{derived.schema}")
            families = self.families(derived.numbered)
            steady = [family for family in families if family.isdisjoint(derived.unsteady)]
            contents = _Contents(self._key, time.time_ns(), frozenset(tables), steady, _names(derived))
            self._cache.keep(pack, msgspec.json.encode(contents))

    def _write(self, derived: Warehouse, tables: Collection[str]) -> None:
        """Into the next segment, those that it lacks."""
        database, connection = f"new_{derived.schema}", derived.connection
        if derived.schema not in self._drafts:
            pack = Path(tempfile.mkdtemp(prefix="segment-", dir=derived.scratch))
            connection.execute(statement("index/open", file=quoted(pack / _DATABASE), database=database))
            self._drafts[derived.schema] = pack, set()
        _, written = self._drafts[derived.schema]
        queries = {name: f'FROM {derived.schema}."{name}"' for name in tables}
        for name, query in (queries | {"links": self._links_of(derived.numbered)}).items():
            if name not in written:
                connection.execute(f'CREATE TABLE {database}."{name}" AS {query}')
                written.add(name)

    def _attached(self) -> list[_Segment]:
        """The segments with a family that is all there and unchanged, the largest first."""
        found = []
        for pack, written in self._cache.listed():
            with suppress(ValueError, msgspec.MsgspecError):
                found.append(_Segment(pack, msgspec.json.decode(written, type=_Contents)))
        names = _names(self._warehouse)
        free, present = set(names), set(names.values())
        segments = []
        for segment in sorted(found, key=lambda segment: -segment.contents.made_ns):
            if segment.contents.key != self._key:
                continue
            same = {source for source, name in segment.contents.names.items() if names.get(source) == name}
            same &= free
            segment.families = [family for family in segment.contents.families if family <= same]
            if segment.families and self._attach(segment):
                free.difference_update(segment.sources)
                segments.append(segment)
            elif present.issuperset(segment.contents.names.values()):
                self._cache.remove(segment.pack)
        return sorted(segments, key=lambda segment: -len(segment.contents.names))

    def _attach(self, segment: _Segment) -> bool:
        """Once it is open, another run may remove it and do no harm."""
        with suppress(duckdb.IOException):
            if self._cache.use(segment.pack):
                file = quoted(segment.pack / _DATABASE)
                self._warehouse.connection.execute(f"ATTACH {file} AS {segment.database} (READ_ONLY)")
                return True
        return False

    def _drop_joined_families(self) -> None:
        """A family that shares anything with a new source, or with one from another segment, has changed."""
        new = self._uncovered()
        if not self._segments or not (new or self._segments[1:]):
            return
        largest, *others = (
            statement("index/kept_links", database=segment.database, sources=listed(segment.sources))
            for segment in self._segments
        )
        few = " UNION ALL ".join([*others, *([self._links_of(new)] if new else [])])
        shared = sharing(self._warehouse, statement("index/meeting", few=few, many=largest))
        standing = set(joined([family for each in self._segments for family in each.families], shared))
        for segment in self._segments:
            segment.families = [family for family in segment.families if family in standing]
        self._segments = [segment for segment in self._segments if segment.families]

    def _links_of(self, sources: Iterable[int]) -> str:
        """A query for them. They are worked out once, for finding families and for keeping."""
        with self._relating:
            if (key := frozenset(sources)) not in self._links:
                name = f"main._links_{len(self._links)}"
                create = f"CREATE TABLE {name} AS {self._warehouse.links(key)}"
                self._warehouse.with_memory(self._warehouse.connection.execute, create)
                self._links[key] = f"FROM {name}"
        return self._links[key]

    def _uncovered(self) -> set[int]:
        return set(self._warehouse.numbered).difference(*(each.sources for each in self._segments))


def _names(warehouse: Warehouse) -> dict[int, str]:
    return {number: fingerprint(*each.names) for number, each in warehouse.numbered.items()}
