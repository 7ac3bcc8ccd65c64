"""Which files are rollouts, what thread each holds, and which threads it descends from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from ledgerpress.readers.client_log import key_of
from ledgerpress.readers.codex.schema import LINE, OUTLINE, RECORD_TYPES, Line, Payload
from ledgerpress.readers.pieces import adopt, in_order
from ledgerpress.readers.probe import (
    attempt,
    epoch_ms,
    first_records,
    opening_records,
    opens_with,
    records_holding,
    string,
)
from ledgerpress.readers.source import Source
from ledgerpress.remembered import remembered

NAME = "codex"

_THREAD_IN_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# A copy of a copy opens with one session_meta for each generation.
_HEADER_LINES = 16


class _Spawn(msgspec.Struct):
    parent_thread_id: str | None = None


class _Subagent(msgspec.Struct):
    thread_spawn: _Spawn | None = None


class _Source(msgspec.Struct):
    subagent: _Subagent | str | None = None


class _Git(msgspec.Struct):
    branch: str | None = None


_GIT = msgspec.json.Decoder(_Git)
_SOURCE = msgspec.json.Decoder(_Source)


@dataclass(frozen=True)
class Thread:
    """A rollout's header. `copied_from` lists the threads whose own headers it repeats, nearest first.

    `rollout` is the file's own id, if known, and `id` is empty if nothing in the file names its thread.
    """

    id: str
    rollout: str | None
    is_later_page: bool
    meta: Payload
    started_ms: int | None
    is_subagent: bool
    parent: str | None
    forked_from: str | None
    copied_from: tuple[str, ...]

    @property
    def branch(self) -> str | None:
        return (attempt(_GIT, self.meta.git) or _Git()).branch

    @property
    def client_task(self) -> str | None:
        """What the client started it for, such as `review`. None for a session, or a spawned agent."""
        subagent = _subagent(self.meta)
        if isinstance(subagent, _Subagent):
            return None if subagent.thread_spawn else "other"
        return subagent

    @property
    def relatives(self) -> list[str]:
        return [thread for thread in (self.forked_from, self.parent, *self.copied_from) if thread]


def _subagent(meta: Payload) -> _Subagent | str | None:
    return (attempt(_SOURCE, meta.source) or _Source()).subagent


def recognise(path: Path, head: bytes) -> bool:
    lines = opening_records(path, head, OUTLINE)
    return any(line.type in RECORD_TYPES and opens_with(line.payload, "{") for line in lines)


def is_sure(path: Path, head: bytes) -> bool:
    """Any stream of events may have a type and a payload."""
    return any(
        line.type in ("session_meta", "turn_context", "token_usage_record")
        or (line.type in RECORD_TYPES and line.timestamp and line.payload.type)
        for line in opening_records(path, head, LINE)
    )


@remembered
def identify(path: Path) -> Thread:
    lines = list(first_records(path, LINE, _HEADER_LINES))
    first, *copies = [line for line in lines if line.type == "session_meta"] or [Line()]
    meta = first.payload
    timestamp = meta.timestamp or next((line.timestamp for line in lines), None)
    named = _THREAD_IN_NAME.findall(path.name)
    recorded = (line.payload.thread_id for line in lines if line.type == "token_usage_record")
    thread = meta.id or next(filter(None, (*named, *recorded)), "")
    subagent = _subagent(meta)
    spawn = subagent.thread_spawn if isinstance(subagent, _Subagent) else None
    parent = meta.parent_thread_id or (spawn.parent_thread_id if spawn else None)
    copied_from = tuple(copy.payload.id for copy in copies if copy.payload.id and copy.payload.id != thread)
    base = meta.history_base.thread_id if meta.history_base else None
    page = named[1] if named[1:] and named[0] == thread else None
    is_later_page = page is not None or base == thread
    forked_from = meta.forked_from_id or (None if is_later_page else base) or next(iter(copied_from), None)
    rollout = page or (thread if base is None or (base == meta.forked_from_id) else None)
    is_subagent = bool(parent or subagent) or string(meta.thread_source) == "subagent"
    parent = (parent or forked_from) if is_subagent else None
    started_ms = epoch_ms(timestamp)
    return Thread(
        thread, rollout, is_later_page, meta, started_ms, is_subagent, parent, forked_from, copied_from
    )


def by_thread(paths: Sequence[Path]) -> dict[str, tuple[Thread, list[Path]]]:
    """Each thread's earliest header, and its files in the order in which they are read."""
    headers = {path: identify(path) for path in paths}
    names = {path: header.id for path, header in headers.items() if header.id}
    unnamed = [path for path in paths if path not in names]
    for piece, first in adopt(names, unnamed, _total_before, _totals).items():
        names[piece] = names.get(first) or key_of(headers[first].started_ms)
    files: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        files[names[path]].append(path)
    threads = {}
    for name, unordered in files.items():
        ordered = in_order(unordered, _begins_ms)
        header = next((headers[path] for path in ordered if headers[path].meta.id), headers[ordered[0]])
        threads[name] = replace(header, id=name), ordered
    return threads


@remembered
def _begins_ms(path: Path) -> int | None:
    lines = list(first_records(path, LINE, _HEADER_LINES))
    # Pieces may each repeat the header.
    return next(filter(None, (epoch_ms(line.timestamp) for line in (*lines[1:], *lines[:1]))), None)


def _usage_lines(path: Path) -> Iterator[Payload]:
    return (line.payload for line in records_holding(path, LINE, b"total_token"))


def _total_before(path: Path) -> tuple[int, ...] | None:
    """What the thread had spent before this file's first call."""
    for info in (payload.info for payload in _usage_lines(path)):
        if info and info.total_token_usage and info.last_token_usage:
            before = info.total_token_usage.since(info.last_token_usage)
            return before.classes() if before and before.input_tokens else None
    return None


def _totals(path: Path) -> Iterator[tuple[int, ...]]:
    infos = (payload.info for payload in _usage_lines(path))
    return (info.total_token_usage.classes() for info in infos if info and info.total_token_usage)


def group(paths: Sequence[Path]) -> Iterator[Source]:
    """A thread consults its ancestors, and the first file of each sub-agent to know that it is at hand."""
    threads = by_thread(paths)
    children: dict[str | None, list[Path]] = defaultdict(list)
    for thread, files in threads.values():
        children[thread.parent] += [file for file in files if len(files) == 1 or identify(file).meta.id][:1]
    for thread, files in threads.values():
        ancestors: list[Path] = []
        seen, waiting = {thread.id}, thread.relatives
        while waiting:
            if (ancestor := waiting.pop()) not in seen and ancestor in threads:
                seen.add(ancestor)
                ancestors += threads[ancestor][1]
                waiting += threads[ancestor][0].relatives
        yield Source(NAME, tuple(files), tuple(sorted({*ancestors, *children[thread.id]})))


def run_of(thread: Thread, threads: Mapping[str, Thread]) -> str:
    """A sub-agent belongs to the run of the thread that, through however many others, started it."""
    seen = set()
    while thread.is_subagent and thread.id not in seen:
        seen.add(thread.id)
        if thread.meta.session_id not in (None, thread.id):
            return str(thread.meta.session_id)
        if thread.parent is None or thread.parent not in threads:
            return thread.parent or thread.id
        thread = threads[thread.parent]
    return thread.id
