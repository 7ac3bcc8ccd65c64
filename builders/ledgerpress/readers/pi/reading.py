"""From the files of a session and its sub-agents to their records."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ledgerpress.deferred import deferred
from ledgerpress.readers.client_log import SUBAGENT_ABSENT
from ledgerpress.readers.lines import placed_records, read_lines, too_deep
from ledgerpress.readers.pi import relatives
from ledgerpress.readers.pi.entries import ENTRY, TYPES_READ, is_foreign
from ledgerpress.readers.pi.relatives import Log, began_unnumbered
from ledgerpress.readers.pi.session import Session
from ledgerpress.readers.pi.steps import Elsewhere
from ledgerpress.readers.pi.subagents import Child, as_subagent, settle
from ledgerpress.readers.source import Source
from ledgerpress.records import MAIN_CONTEXT, Notice, Record, Request

if TYPE_CHECKING:
    from ledgerpress.readers.pi.transcript import Transcript

_NO_HEADER = "the header is missing, so the run is named after its file"
_GUESSED = "a side call names no model and has no cost, so it is priced as the chat's model"
_transcript = deferred("ledgerpress.readers.pi.transcript:Transcript")


def read(source: Source, bill_only: bool) -> Iterator[Record]:
    elsewhere = _consult(source.consults)
    family = _read_family(source, elsewhere, bill_only)
    parents = {log.parent for log in family}
    for log, sessions in family.items():
        for session in sessions:
            records = session.records
            for piece, line in session.side_calls.unsummed if log not in parents else ():
                part = source.files.index(log.files[piece])
                records.append(
                    Notice(kind="incomplete", message=SUBAGENT_ABSENT, run=session.run, line=line, part=part)
                )
            records += (
                Notice(kind="assumption", message=_GUESSED, run=session.run, line=call.line, part=call.part)
                for call in session.side_calls.guessed
                if call.key not in elsewhere.itemised
            )
            if session.side_calls.rollups:
                records = [
                    row for row in records if not (isinstance(row, Request) and row.key in elsewhere.itemised)
                ]
            if log.parent:
                parent = log.parent.id if log.parent.parent else MAIN_CONTEXT
                yield from as_subagent(records, log.line()[-1].id, session.run, parent)
            else:
                yield from records
                yield session.description()


def _consult(files: Sequence[Path]) -> Elsewhere:
    elsewhere = Elsewhere()
    logs = relatives.logs_in(files).values()
    for log in logs:
        if began_unnumbered(log.header) or log.header.version is None:
            entries = (entry for file in log.saved for _, entry in read_lines(file, ENTRY, []))
            elsewhere.unnumbered_times.update(entry.timestamp for entry in entries)
    if any(log.parent for log in logs):
        _read_family(Source("pi", tuple(files)), elsewhere, bill_only=True)
    return elsewhere


def _read_family(source: Source, elsewhere: Elsewhere, bill_only: bool) -> dict[Log, list[Session]]:
    """Also adds to `elsewhere` the sums that the sub-agents' own files itemise."""
    parts = {file: part for part, file in enumerate(source.files)}
    family = {
        log: _read_log(log, parts, elsewhere, bill_only, source.results_only)
        for log in relatives.logs_in(source.files).values()
    }
    # Parents go first, while their children's own sums are whole.
    for log in sorted({log.parent: None for log in family if log.parent}, key=lambda log: len(log.line())):
        children = [
            Child(child.id, child.files, child.started_ms, _own_calls(sessions))
            for child, sessions in family.items()
            if child.parent is log
        ]
        elsewhere.itemised |= settle(
            [each for session in family[log] for each in session.side_calls.rollups], children
        )
    return family


def _own_calls(sessions: list[Session]) -> list[Request]:
    return [row for one in sessions for row in one.records if isinstance(row, Request) and not row.inherited]


def _read_log(
    log: Log, parts: dict[Path, int], elsewhere: Elsewhere, bill_only: bool, results_only: bool
) -> list[Session]:
    """One session, unless a file is several joined end to end."""
    sessions: list[Session] = []
    transcript: Transcript | None = None
    index = -1
    for file in log.files:
        part, is_opening, unreadable = parts[file], True, 0
        notices: list[Notice] = []
        session = sessions[-1] if sessions else None
        stamped = len(session.records) if session else 0
        for entry, line, _ in placed_records(file, ENTRY, notices, part, ignore=is_foreign):
            # A line that could not be read keeps its place, because version 1 points at entries by index.
            index += 1 + len(notices) - unreadable
            unreadable = len(notices)
            if is_opening or entry.type == "session":
                if session is None and entry.type not in TYPES_READ:
                    continue
                is_opening, is_header = False, entry.type == "session"
                if session is None or (is_header and entry.id != session.header.id):
                    _stamp(session, stamped, part)
                    header = entry if is_header else log.header
                    session = Session(header, line, index, elsewhere, bill_only, len(log.files) > 1)
                    transcript = None if bill_only else _transcript(session, log.files, results_only)
                    sessions.append(session)
                    stamped = 0
                    if not header.type:
                        session.notice("assumption", _NO_HEADER, line)
                else:
                    session.begin_piece(log.files.index(file))
                    index -= is_header
                if is_header:
                    continue
            assert session
            try:
                step = session.add(entry, line, index)
                if transcript and step:
                    transcript.add(entry, step)
            except RecursionError:
                raise too_deep(file, line) from None
            if step is None and session.was_repeat:
                index -= 1
        if session:
            session.records += (replace(notice, run=session.run) for notice in notices)
            _stamp(session, stamped, part)
    return sessions


def _stamp(session: Session | None, start: int, part: int) -> None:
    for record in session.records[start:] if session and part else ():
        record.part = part
