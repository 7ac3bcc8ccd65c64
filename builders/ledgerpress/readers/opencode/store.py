"""Sessions and their messages, from every generation of storage that a source holds, each id once."""

from __future__ import annotations

import heapq
import sqlite3
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ledgerpress.readers.lines import decode, raw_lines, too_deep, without_values
from ledgerpress.readers.opencode.database import columns, fault_in_file, tables
from ledgerpress.readers.opencode.files import object_kind
from ledgerpress.readers.opencode.schema import (
    BODY,
    EVENT,
    PART,
    PART_NAME,
    USED_PARTS,
    USED_ROLES,
    Event,
    Part,
    Session,
    StoredMessage,
    Times,
)
from ledgerpress.readers.probe import attempt, type_outside
from ledgerpress.records import Notice

T = TypeVar("T")

_SESSION = msgspec.json.Decoder(Session)
_EVENT_COLUMNS = {"aggregate_id", "seq", "type", "data"}
_is_unused_part = type_outside(USED_PARTS)


class _SessionFile(msgspec.Struct):
    id: str
    parent_id: str | None = msgspec.field(default=None, name="parentID")
    title: str | None = None
    directory: str | None = None
    version: str | None = None
    time: Times = msgspec.field(default_factory=Times)


_SESSION_FILE = msgspec.json.Decoder(_SessionFile)


def _text(value: Any) -> Any:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else value


class Store:
    def __init__(self, files: Sequence[Path], connection: sqlite3.Connection | None) -> None:
        self._notices: list[Notice] = []
        self._files = files
        self._connection = connection
        self._tables = tables(connection) if connection else set()
        self._has_events = connection is not None and columns(connection, "event") >= _EVENT_COLUMNS
        # 1.14 and 1.15 have the table, and do not yet number its rows.
        is_numbered = connection is not None and "seq" in columns(connection, "session_message")
        self._v2_order = "seq" if is_numbered else "time_created, id"
        # The old storage keeps each object in a folder named for its owner.
        self._objects: dict[str | None, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for part, path in enumerate(files):
            self._objects[object_kind(path)][path.resolve().parent.name].append(part)

    def take_notices(self) -> list[Notice]:
        """The rows and files that could not be read since the last call."""
        notices, self._notices = self._notices, []
        return notices

    def damage(self, error: sqlite3.Error, held: str) -> Notice:
        return Notice(kind="damage", message=f"{fault_in_file(self._files[0], error)} where it holds {held}")

    def _select(self, table: str, wanted: str, clause: str = "", *values: str) -> Iterator[Any]:
        if self._connection and table in self._tables:
            yield from self._connection.execute(f"SELECT {wanted} FROM {table} {clause}", values)

    def _decode(
        self,
        decoder: msgspec.json.Decoder[T],
        content: object,
        place: tuple[str, int | None, int],
        ignore: Callable[[bytes], bool] | None = None,
    ) -> T | None:
        what, line, part = place
        content = content if isinstance(content, bytes) else b""
        try:
            return decode(decoder, content)
        except RecursionError:
            raise too_deep(self._files[part], line) from None
        except ValueError as error:
            if not (ignore and ignore(content)):
                fault = f"({without_values(error)})" if isinstance(error, msgspec.ValidationError) else "JSON"
                self._notices.append(
                    Notice(kind="damage", message=f"{what} is not valid {fault}", line=line, part=part)
                )
            return None

    def _decode_file(
        self, decoder: msgspec.json.Decoder[T], part: int, ignore: Callable[[bytes], bool] | None = None
    ) -> T | None:
        content = b"".join(line for _, line in raw_lines(self._files[part], self._notices, part))
        return self._decode(decoder, content, ("the file", None, part), ignore)

    def sessions(self) -> list[Session]:
        """Oldest first, so that an original comes before its copies. The newest generation's row stands."""
        found: dict[str, Session] = {}
        for parts in self._objects["session"].values():
            for saved in filter(None, (self._decode_file(_SESSION_FILE, part) for part in parts)):
                found[saved.id] = Session(
                    saved.id,
                    saved.parent_id,
                    None,
                    saved.title,
                    saved.version,
                    saved.time.created,
                    saved.directory,
                )
        for table in ("session", "session_v2"):
            found.update((session.id, session) for session in self._session_rows(table))
        owners = set(self._objects["message"])
        for table in ("message", "session_message"):
            owners.update(str(_text(owner)) for (owner,) in self._select(table, "DISTINCT session_id"))
        sessions = [*found.values(), *(Session(owner) for owner in owners - found.keys())]
        return sorted(sessions, key=lambda one: (one.time_created is None, one.time_created or 0, one.id))

    def _session_rows(self, table: str) -> Iterator[Session]:
        if not self._connection or table not in self._tables:
            return
        present = columns(self._connection, table)
        names = [name for name in Session.__struct_fields__ if name in present]
        for rowid, *values in self._select(table, ", ".join(["rowid", *names])):
            row = msgspec.json.encode(dict(zip(names, map(_text, values), strict=True)))
            if session := self._decode(_SESSION, row, (f"the row of `{table}`", rowid, 0)):
                yield session

    def entries(self, session: str) -> list[StoredMessage]:
        """An upgrade copies rows under the same ids and loses detail, so the 1.x row is preferred."""
        old = self._undone(session) | self._v1_entries(session)
        for part in self._objects["message"].get(session, ()):
            message = self._files[part].name.partition(".json")[0]
            if message not in old and (body := self._decode_file(BODY, part)):
                files = sorted(
                    self._objects["part"].get(message, ()), key=lambda part: self._files[part].name
                )
                parts = list(filter(None, (self._decode_file(PART, file, _is_unused_part) for file in files)))
                old[message] = StoredMessage(
                    message, body.role, body.time.created, body, parts, False, None, part
                )
        in_order = sorted(old.values(), key=lambda entry: (entry.created_ms or 0, entry.id))
        new, edges_ms, is_mirror = [], _turn_edges_ms(in_order), False
        for entry in self._v2_entries(session):
            if entry.id in old:
                old[entry.id].upgraded_ms, is_mirror = entry.created_ms, False
                continue
            # With its experimental flag, 1.x mirrors a turn under other ids. A killed one has no logged end.
            is_within = entry.created_ms is not None and bisect(edges_ms, entry.created_ms) % 2 == 1
            is_mirror = is_within or (is_mirror and entry.role != "user")
            if not is_mirror:
                new.append(entry)
        return list(heapq.merge(in_order, new, key=lambda entry: entry.created_ms or 0))

    def _v1_entries(self, session: str) -> dict[str, StoredMessage]:
        parts: dict[bytes, list[Part]] = defaultdict(list)
        rows = self._select("part", "rowid, message_id, data", "WHERE session_id = ? ORDER BY id", session)
        for rowid, message, data in rows:
            if part := self._decode(PART, data, ("the row of `part`", rowid, 0), _is_unused_part):
                parts[message].append(part)
        entries = {}
        rows = self._select("message", "rowid, id, time_created, data", "WHERE session_id = ?", session)
        for rowid, message, row_ms, data in rows:
            if body := self._decode(BODY, data, ("the row of `message`", _line(rowid), 0)):
                name, created_ms = str(_text(message)), _created_ms(body.time, row_ms)
                entries[name] = StoredMessage(
                    name, body.role, created_ms, body, parts[message], False, _line(rowid), 0
                )
        return entries

    def _undone(self, session: str) -> dict[str, StoredMessage]:
        """An undo deletes messages that were billed. Only the events still have them."""
        if not (removed := {event.message_id for _, event in self._events(session, "message.removed.1")}):
            return {}
        parts: dict[str, dict[str, Part]] = defaultdict(dict)
        for line, event in self._events(session, "message.part.updated.1"):
            if (name := attempt(PART_NAME, event.part)) and name.message_id in removed:
                place = "the row of `event`", line, 0
                if part := self._decode(PART, bytes(event.part), place, _is_unused_part):
                    parts[name.message_id][name.id] = part
        return {
            body.id: StoredMessage(
                body.id,
                body.role,
                body.time.created,
                body,
                [*parts[body.id].values()],
                False,
                line,
                0,
                is_undone=True,
            )
            for line, event in self._events(session, "message.updated.1")
            if (body := event.info) and body.id in removed
        }

    def _events(self, session: str, kind: str) -> Iterator[tuple[int | None, Event]]:
        if not self._has_events:
            return
        clause = "WHERE aggregate_id = ? AND type = ? ORDER BY seq"
        try:
            for rowid, data in self._select("event", "rowid, data", clause, session, kind):
                if event := self._decode(EVENT, data, ("the row of `event`", _line(rowid), 0)):
                    yield _line(rowid), event
        except sqlite3.Error as error:
            self._notices.append(self.damage(error, "events, so any call that was undone is not counted"))

    def _v2_entries(self, session: str) -> Iterator[StoredMessage]:
        wanted, clause = (
            "rowid, id, type, time_created, data",
            f"WHERE session_id = ? ORDER BY {self._v2_order}",
        )
        for rowid, message, kind, row_ms, data in self._select("session_message", wanted, clause, session):
            role, line = _text(kind), _line(rowid)
            if role in USED_ROLES and (
                body := self._decode(BODY, data, ("the row of `session_message`", line, 0))
            ):
                created_ms = _created_ms(body.time, row_ms)
                yield StoredMessage(
                    str(_text(message)), role, created_ms, body, body.content or [], True, line, 0
                )


def _turn_edges_ms(in_order: Iterable[StoredMessage]) -> list[int]:
    """When each turn began, and the first instant after it."""
    edges_ms: list[int] = []
    for entry in in_order:
        if (began_ms := entry.created_ms) is not None:
            if not edges_ms or (entry.role == "user" and began_ms > edges_ms[-1]):
                edges_ms += began_ms, began_ms
            edges_ms[-1] = max(edges_ms[-1], began_ms + 1, (entry.body.time.completed or 0) + 1)
    return edges_ms


def _line(rowid: int) -> int | None:
    return rowid if 0 <= rowid <= 10**12 else None


def _created_ms(times: Times, row_ms: object) -> int | None:
    if times.created is None and isinstance(row_ms, int) and 0 <= row_ms <= 10**14:
        return row_ms
    return times.created
