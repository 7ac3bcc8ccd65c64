"""Recognise Pi files, and find those that hold one session's history under different ids."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ledgerpress.readers.lines import decode, read_head, read_lines
from ledgerpress.readers.pi.entries import ENTRY, Entry
from ledgerpress.readers.source import Source

_LINES_TRIED = 8
_FILE_NAME = re.compile(r"(?:^|[/\\])[\dTZ:.-]+_([\w.-]+?)\.jsonl(?:\.gz|\.zst)?$")
_STREAM_EVENT = re.compile(r"(agent|turn|message)_(start|update|end)")


@dataclass
class Elsewhere:
    """What the consulted files hold."""

    # Entry times in ancestors that began as version 1, whose entries are keyed without their ids.
    unnumbered_times: set[str | None] = field(default_factory=set)
    # (session, role, time) of each saved message, which a printed stream of that session only repeats.
    saved_messages: set[tuple[str | None, str, int | str | None]] = field(default_factory=set)


def recognise(path: Path, head: bytes) -> bool:
    """A header, or else a message entry: a damaged first line must not hide a session."""
    return any(
        (entry.type == "session" and entry.id and (entry.timestamp or entry.cwd))
        or (entry.type == "message" and entry.message and entry.timestamp)
        for entry in _first_entries(head)
    )


def session_named_by(path: str | None) -> str | None:
    """The session id in a file name of Pi's own making, `<time>_<id>.jsonl`."""
    match = _FILE_NAME.search(path or "")
    return match[1] if match else None


def parent_of(header: Entry) -> str | None:
    parent = session_named_by(header.parent_session or header.branched_from)
    return None if parent == header.id else parent


def began_unnumbered(header: Entry) -> bool:
    """Pi gives a version 1 file random ids when it reopens it, but leaves the model in its header."""
    return bool(header.model_id or header.branched_from)


def group(files: Sequence[Path]) -> Iterator[Source]:
    """A stream consults the saved file of its session, and a fork its ancestors from version 1."""
    headers: dict[Path, Entry] = {}
    saved: dict[str | None, list[Path]] = {}
    for file in files:
        entries = _first_entries(read_head(file))
        if (header := next(entries, None)) and header.type == "session":
            headers[file] = header
            if not any(_STREAM_EVENT.fullmatch(entry.type) for entry in entries):
                saved.setdefault(header.id, []).append(file)
    for file in files:
        consults: list[Path] = []
        if header := headers.get(file):
            same_session = saved.get(header.id, [])
            is_stream = file not in same_session
            consults = same_session if is_stream else list(_unnumbered_ancestors(header, headers, saved))
        yield Source("pi", (file,), tuple(consults))


def consult(files: Sequence[Path]) -> Elsewhere:
    elsewhere = Elsewhere()
    for file in files:
        header = Entry(type="session")
        for _, entry in read_lines(file, ENTRY, []):
            if entry.type == "session":
                header = entry
            elif entry.message:
                elsewhere.saved_messages.add((header.id, entry.message.role, entry.message.timestamp))
            if began_unnumbered(header) or entry.id is None:
                elsewhere.unnumbered_times.add(entry.timestamp)
    return elsewhere


def _unnumbered_ancestors(
    header: Entry, headers: dict[Path, Entry], saved: dict[str | None, list[Path]]
) -> Iterator[Path]:
    seen = {header.id}
    while (parent := parent_of(header)) and parent in saved and parent not in seen:
        seen.add(parent)
        header = headers[saved[parent][0]]
        if began_unnumbered(header) or header.version is None:
            yield from saved[parent]


def _first_entries(head: bytes) -> Iterator[Entry]:
    for line in head.lstrip().split(b"\n", _LINES_TRIED)[:_LINES_TRIED]:
        if b'"session"' in line or b'"role"' in line or b'_start"' in line:
            try:
                yield decode(ENTRY, line)
            except (ValueError, RecursionError):
                continue
