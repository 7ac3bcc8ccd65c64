"""Recognise Pi files, and find those that hold one session's history under different ids."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ledgerpress.readers.lines import HEAD_BYTES, decode, read_head, read_lines
from ledgerpress.readers.pi.entries import ENTRY, Entry, type_of
from ledgerpress.readers.probe import first_records
from ledgerpress.readers.source import Source

_LINES_TRIED = 16
_LINES_TO_FIRST_EVENT = 4
_FILE_NAME = re.compile(r"(?:^|[/\\])[\dTZ:.-]+_([\w.-]+?)\.jsonl(?:\.gz|\.zst)?$")
_STREAM_EVENT = re.compile(r"(agent|turn|message)_start")


@dataclass
class Elsewhere:
    """What the consulted files hold."""

    # Entry times in ancestors that began as version 1, whose entries are keyed without their ids.
    unnumbered_times: set[str | None] = field(default_factory=set)
    # (session, role, time) of each saved message, which a printed stream of that session only repeats.
    saved_messages: set[tuple[str | None, str, int | str | None]] = field(default_factory=set)


def recognise(path: Path, head: bytes) -> bool:
    """A header, or else a message entry: a damaged first line must not hide a session."""
    # pi-fold keeps long tool output here, which may quote a session and is not one.
    if "pi-fold-evidence" in path.parent.parts:
        return False
    entries = filter(None, map(_entry, _first_lines(head, _LINES_TRIED)))
    first_line_fills_head = len(head) >= HEAD_BYTES and head.startswith(b"{") and b"\n" not in head
    return any(
        (entry.type == "session" and entry.id and (entry.timestamp or entry.cwd or entry.version))
        or (entry.type == "message" and entry.message and entry.timestamp and ".jsonl" in path.suffixes)
        for entry in (first_records(path, ENTRY, _LINES_TRIED) if first_line_fills_head else entries)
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
        first, *rest = [*_first_lines(read_head(file), _LINES_TO_FIRST_EVENT), b""]
        if (header := _entry(first)) and header.type == "session":
            headers[file] = header
            if not any(_STREAM_EVENT.fullmatch(type_of(line) or "") for line in rest if b'_start"' in line):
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


def _first_lines(head: bytes, count: int) -> Iterator[bytes]:
    """Whole lines only: the end of the head may cut one short."""
    lines = (line for line in io.BytesIO(head) if not line.isspace())
    return (line for line in islice(lines, count) if line.endswith(b"\n") or len(head) < HEAD_BYTES)


def _entry(line: bytes) -> Entry | None:
    if b'"session"' not in line and b'"message"' not in line:
        return None
    try:
        return decode(ENTRY, line) if type_of(line) in ("session", "message") else None
    except (ValueError, RecursionError):
        return None
