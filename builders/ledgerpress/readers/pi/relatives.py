"""Recognise Pi files, and find those that hold one session, its sub-agents and its forks."""

from __future__ import annotations

import io
import re
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ledgerpress.readers.lines import HEAD_BYTES, raw_lines, read_head
from ledgerpress.readers.pi.entries import ENTRY, SessionLine, epoch_ms, type_of
from ledgerpress.readers.pi.subagents import Reply, Rollup, rollups_in, tokens_in
from ledgerpress.readers.pieces import adopt, in_order
from ledgerpress.readers.probe import attempt, first_records, is_json, last_records, records_holding
from ledgerpress.readers.source import Source
from ledgerpress.readers.splices import unsplice
from ledgerpress.remembered import remembered

_SHORT_TAIL_BYTES = 2**14
_LINES_TRIED = 16
_LINES_TO_FIRST_EVENT = 4
_ROLES = ("user", "assistant", "toolResult", "system")
_FILE_NAME = re.compile(r"(?:^|[/\\])[\dTZ:.-]+_([\w.-]+?)\.jsonl(?:\.gz|\.zst)?$")
_FOLDER_NAME = re.compile(r"(?:\d[\dTZ:.-]+_)?(.+)", re.DOTALL)
# Where a record may follow another, or one that was cut off.
_SHARED = re.compile(rb'\0|[^\s:,\[]\s*\{\s*"')
_STREAM_EVENT = re.compile(r"(agent|turn|message)_start")


class _Call(NamedTuple):
    """An entry with usage. A copy of it has the same `key`, and only a message has a `role`."""

    key: str
    role: str | None
    reply: Reply


@dataclass(eq=False)
class Log:
    """The files of one session: those that Pi saved, then any streams that it printed, each kind in order."""

    header: SessionLine
    saved: list[Path] = field(default_factory=list)
    streams: list[Path] = field(default_factory=list)
    # The session whose sub-agent this is.
    parent: Log | None = None

    @property
    def id(self) -> str:
        return self.header.id or "unnamed"

    @property
    def files(self) -> list[Path]:
        return self.saved + self.streams

    @property
    def started_ms(self) -> int:
        return epoch_ms(self.header.timestamp) or 0

    def line(self) -> list[Log]:
        """This session, the one that started it, and so on up to the run's own."""
        line = [self]
        while parent := line[-1].parent:
            line.append(parent)
        return line


def recognise(path: Path, head: bytes) -> bool:
    """A header, or else a message entry: a damaged first line must not hide a session."""
    # pi-fold keeps long tool output here, which may quote a session and is not one.
    if "pi-fold-evidence" in path.parent.parts:
        return False
    known = (line for kind, line in _first_records(head, _LINES_TRIED) if kind in ("session", "message"))
    entries = filter(None, (attempt(ENTRY, line) for line in known))
    first_line_fills_head = len(head) >= HEAD_BYTES and head.startswith(b"{") and b"\n" not in head
    return any(
        (entry.type == "session" and entry.id and (entry.timestamp or entry.cwd or entry.version))
        or (entry.message and entry.timestamp and (".jsonl" in path.suffixes or _is_linked_message(entry)))
        for entry in (first_records(path, ENTRY, _LINES_TRIED) if first_line_fills_head else entries)
        if entry.type in ("session", "message")
    )


def is_sure(path: Path, head: bytes) -> bool:
    """Web servers and chat tools log sessions and messages too."""
    # Pi's own spelling of its header, which spares opening the file again.
    return head.startswith(b'{"type":"session","version":') or any(
        (entry.type == "session" and (entry.cwd or entry.version or began_unnumbered(entry)))
        or (
            (message := entry.message)
            and message.role in _ROLES
            and (message.usage or isinstance(message.timestamp, int) or _is_linked_message(entry))
        )
        for entry in first_records(path, ENTRY, _LINES_TRIED)
    )


def _is_linked_message(entry: SessionLine) -> bool:
    return bool(entry.id) and isinstance(entry.parent_id, str)


def session_named_by(path: str | None) -> str | None:
    """The session id in a file name of Pi's own making, `<time>_<id>.jsonl`."""
    match = _FILE_NAME.search(path or "")
    return match[1] if match else None


def parent_of(header: SessionLine) -> str | None:
    parent = session_named_by(header.parent_session or header.branched_from)
    return None if parent == header.id else parent


def began_unnumbered(header: SessionLine) -> bool:
    """Pi gives a version 1 file random ids when it reopens it, but leaves the model in its header."""
    return bool(header.model_id or header.branched_from)


def group(files: Sequence[Path]) -> Iterator[Source]:
    """A fork consults those of its ancestors that began as version 1, or that have sub-agents."""
    logs = logs_in(files)
    families: dict[Log, list[Log]] = {}
    for log in logs.values():
        families.setdefault(log.line()[-1], []).append(log)
    members = {
        root: tuple(file for log in sorted(family, key=lambda log: len(log.line())) for file in log.files)
        for root, family in families.items()
    }
    for root in families:
        consults: list[Path] = []
        log, seen = root, {root.id}
        while (name := parent_of(log.header)) in logs and name not in seen:
            log = logs[str(name)]
            seen.add(log.id)
            if len(families.get(log, ())) > 1:
                consults += members[log]
            elif began_unnumbered(log.header) or log.header.version is None:
                consults += log.saved
        yield Source("pi", members[root], tuple(consults))


def logs_in(files: Sequence[Path]) -> dict[str, Log]:
    """Each session by its id, with the one that it works for if it is a sub-agent."""
    logs: dict[str, Log] = {}
    owners: dict[Path, Log] = {}
    for file in files:
        header, is_stream = _opening(file)
        if header:
            log = owners[file] = logs.setdefault(header.id or "unnamed", Log(header))
            (log.streams if is_stream else log.saved).append(file)
    headless = [file for file in files if file not in owners]
    for file in headless:
        if (name := session_named_by(file.name)) in logs:
            owners[file] = logs[str(name)]
    firsts = adopt(owners, [file for file in headless if file not in owners], _first_parent, _ids)
    for file in headless:
        first = firsts.get(file, file)
        header = owners[first].header if first in owners else _stand_in_header(first)
        logs.setdefault(header.id or "unnamed", Log(header)).saved.append(file)
    for log in logs.values():
        log.saved, log.streams = in_order(log.saved, _begins_ms), in_order(log.streams, _begins_ms)
    if len(logs) > 1:
        _find_parents(logs)
    return logs


@remembered
def _opening(file: Path) -> tuple[SessionLine | None, bool]:
    """The header, and whether the file is a printed stream."""
    head = read_head(file)
    if len(head) >= HEAD_BYTES and b"\n" not in head:
        head = next((line.rstrip() + b"\n" for _, line in raw_lines(file, [])), head)
    opening = list(_first_records(head, _LINES_TO_FIRST_EVENT))
    headers = (attempt(ENTRY, line) for kind, line in opening[:1] if kind == "session")
    return next(headers, None), any(_STREAM_EVENT.fullmatch(kind or "") for kind, _ in opening)


def _stand_in_header(path: Path) -> SessionLine:
    name = path.name.encode("utf-8", "replace").decode()
    return SessionLine(type="", id=session_named_by(name) or name.partition(".")[0])


def _find_parents(logs: dict[str, Log]) -> None:
    """pi-subagents keeps a child in a folder named for its parent. Else the parent's result must tell."""
    folder_of = cache(Path.absolute)
    by_file = {
        (folder_of(file.parent), file.name.partition(".jsonl")[0]): log
        for log in logs.values()
        for file in log.files
    }

    @cache
    def named_above(folder: Path) -> list[Log]:
        """The sessions for which this folder and those above it are named, nearest first."""
        match = _FOLDER_NAME.fullmatch(folder.name)
        named = by_file.get((folder.parent, folder.name))
        named = named or (logs.get(match[1]) if match and match[1] != match[0] else None)
        return [*filter(None, [named]), *(named_above(folder.parent) if folder.name else ())]

    folders = {log: folder_of(log.files[0].parent) for log in logs.values()}
    for log, folder in folders.items():
        log.parent = next((above for above in named_above(folder) if log not in above.line()), None)
    # Only a fork, a file that is not where Pi would put it, or a session that began while its neighbour ran
    # can be a child. So few files are searched.
    loose = [log for log in logs.values() if log.parent is None]
    is_usual = {log: _is_in_usual_place(log.files[0], folder) for log, folder in folders.items()}
    strays = [log for log in loose if not is_usual[log]]
    forks: dict[str | None, list[Log]] = {}
    for log in loose:
        forks.setdefault(parent_of(log.header), []).append(log)
    latest_ms = max((log.started_ms for log in strays), default=-1)
    within = _run_within([log for log in logs.values() if is_usual[log]])
    spending_of = cache(_spending_of)
    for parent in sorted(logs.values(), key=lambda log: log.started_ms):
        if parent.id not in forks and parent not in within and parent.started_ms > latest_ms:
            continue
        for rollup in (rollup for file in parent.saved for rollup in rollups_in(file)):
            # A tool may name a neighbour that it only looked at, so one is known by its tokens alone.
            unnamed = replace(rollup, sessions=())
            candidates = [(log, rollup) for log in (*forks.get(parent.id, ()), *strays)]
            for child, told in (*candidates, *((log, unnamed) for log in within.get(parent, ()))):
                is_free = child.parent is None and child not in parent.line()
                if is_free and _reports(told, child, parent, spending_of):
                    child.parent = parent


def _run_within(logs: list[Log]) -> dict[Log, list[Log]]:
    """For each session, those in its folder that began while it ran."""
    folders: dict[Path, list[Log]] = {}
    for log in sorted(logs, key=lambda log: log.started_ms):
        folders.setdefault(log.files[0].parent, []).append(log)
    within = {}
    for neighbours in folders.values():
        starts_ms = [log.started_ms for log in neighbours]
        for log in neighbours[:-1]:
            after = bisect_right(starts_ms, log.started_ms)
            if later := neighbours[after : bisect_right(starts_ms, max(map(_ends_ms, log.files)))]:
                within[log] = later
    return within


def _reports(rollup: Rollup, child: Log, parent: Log, spending_of: Callable[[Log], list[_Call]]) -> bool:
    """Whether this child's usage is meant: it is named, or else has just the tokens that are given."""
    if not 0 < child.started_ms <= rollup.at_ms:
        return False
    if rollup.names(child.id, child.files):
        return True
    if child.started_ms < (rollup.called_ms or parent.started_ms):
        return False
    calls = spending_of(child)
    earlier = [call for call in calls if call.reply.at_ms <= rollup.at_ms]
    # It may have gone on afterwards, and a tool may or may not count its summaries.
    readings = (calls, earlier, [call for call in earlier if call.role])
    totals = (tuple(map(sum, zip(*(call.reply.tokens for call in some), strict=True))) for some in readings)
    replies = [call.reply for call in calls if call.role == "assistant"]
    return any(any(total) and total in rollup.amounts for total in totals) or bool(rollup.covers(replies))


def _spending_of(child: Log) -> list[_Call]:
    # Its files may be pieces, or copies of each other.
    calls = {call.key: call for file in child.saved or child.streams for call in _usage_in(file)}
    return [call for call in calls.values() if call.reply.at_ms >= child.started_ms]


@remembered
def _usage_in(file: Path) -> list[_Call]:
    calls = []
    for entry in _entries(file, b'"usage"'):
        spender = entry.message or entry
        if spender.usage:
            reply = Reply(epoch_ms(entry.timestamp) or 0, spender.model, tokens_in(spender.usage))
            role = entry.message.role if entry.message else None
            calls.append(_Call(f"{entry.id}@{entry.timestamp}", role, reply))
    return calls


def _is_in_usual_place(file: Path, folder: Path) -> bool:
    return session_named_by(file.name) is not None and folder.name.startswith("--")


def _entries(file: Path, holding: bytes = b"") -> Iterator[SessionLine]:
    return records_holding(file, ENTRY, holding)


@remembered
def _first_parent(file: Path) -> str | None:
    first = next(first_records(file, ENTRY, _LINES_TRIED), None)
    return first.parent_id if first and isinstance(first.parent_id, str) else None


def _ids(file: Path) -> Iterator[str | None]:
    return (entry.id for entry in _entries(file))


@remembered
def _begins_ms(file: Path) -> int | None:
    """Pieces may each repeat the header, so it does not count."""
    entries = (entry for entry in first_records(file, ENTRY, _LINES_TRIED) if entry.type != "session")
    times = (entry.timestamp or (entry.message.timestamp if entry.message else None) for entry in entries)
    return next(filter(None, map(epoch_ms, times)), None)


@remembered
def _ends_ms(file: Path) -> int:
    """The end of all time, if the last entries cannot be read."""
    entries = chain(last_records(file, ENTRY, _SHORT_TAIL_BYTES), last_records(file, ENTRY))
    return next(filter(None, (epoch_ms(entry.timestamp) for entry in entries)), sys.maxsize)


def _first_records(head: bytes, count: int) -> Iterator[tuple[str | None, bytes]]:
    """Each after its type. Several may share a line, and one that the end of the head cuts is left out."""
    lines = (line for line in io.BytesIO(head) if not line.isspace())
    for line in islice(lines, count):
        if line.endswith(b"\n") or len(head) < HEAD_BYTES:
            if (kind := type_of(line)) or is_json(line) or not _SHARED.search(line):
                yield kind, line
            else:
                yield from ((type_of(record), record) for record in unsplice(line).records or [line])
