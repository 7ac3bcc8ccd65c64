"""Which files are rollouts, what thread each holds, and which threads it descends from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ledgerpress.readers.client_log import key_of
from ledgerpress.readers.codex.schema import LINE, OUTLINE, RECORD_TYPES, Line, Payload
from ledgerpress.readers.probe import attempt, epoch_ms, first_records, opening_records, opens_with, string
from ledgerpress.readers.source import Source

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


_SOURCE = msgspec.json.Decoder(_Source)


@dataclass(frozen=True)
class Thread:
    """A rollout's header. `copied_from` lists the threads whose own headers it repeats, nearest first."""

    id: str
    meta: Payload
    started_ms: int | None
    is_subagent: bool
    parent: str | None
    forked_from: str | None
    copied_from: tuple[str, ...]

    @property
    def relatives(self) -> list[str]:
        return [thread for thread in (self.forked_from, self.parent, *self.copied_from) if thread]


def recognise(path: Path, head: bytes) -> bool:
    lines = opening_records(path, head, OUTLINE)
    return any(line.type in RECORD_TYPES and opens_with(line.payload, "{") for line in lines)


def identify(path: Path) -> Thread:
    lines = list(first_records(path, LINE, _HEADER_LINES))
    first, *copies = [line for line in lines if line.type == "session_meta"] or [Line()]
    meta = first.payload
    timestamp = meta.timestamp or next((line.timestamp for line in lines), None)
    named = _THREAD_IN_NAME.search(path.name)
    thread = meta.id or (named[0] if named else key_of(timestamp))
    subagent = (attempt(_SOURCE, meta.source) or _Source()).subagent
    spawn = subagent.thread_spawn if isinstance(subagent, _Subagent) else None
    parent = meta.parent_thread_id or (spawn.parent_thread_id if spawn else None)
    copied_from = tuple(copy.payload.id for copy in copies if copy.payload.id and copy.payload.id != thread)
    base = meta.history_base.thread_id if meta.history_base else None
    forked_from = meta.forked_from_id or base or next(iter(copied_from), None)
    is_subagent = bool(parent or subagent) or string(meta.thread_source) == "subagent"
    parent = (parent or forked_from) if is_subagent else None
    return Thread(thread, meta, epoch_ms(timestamp), is_subagent, parent, forked_from, copied_from)


def group(paths: Sequence[Path]) -> Iterator[Source]:
    threads = {path: identify(path) for path in paths}
    files: dict[str, list[Path]] = defaultdict(list)
    for path, thread in threads.items():
        files[thread.id].append(path)
    for path, thread in threads.items():
        ancestors: list[Path] = []
        seen, waiting = {thread.id}, thread.relatives
        while waiting:
            if (ancestor := waiting.pop()) not in seen:
                seen.add(ancestor)
                ancestors += files[ancestor]
                waiting += [older for file in files[ancestor] for older in threads[file].relatives]
        yield Source(NAME, (path,), tuple(sorted(ancestors)))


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
