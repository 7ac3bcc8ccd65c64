"""From the files of a source to its sessions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ledgerpress.readers.claude_code.files import identify, is_transcript
from ledgerpress.readers.claude_code.schema import LINE, Placed, is_unused
from ledgerpress.readers.claude_code.session import Session
from ledgerpress.readers.claude_code.stream import Stream
from ledgerpress.readers.claude_code.stream_file import stream_lines
from ledgerpress.readers.client_log import RunLog
from ledgerpress.readers.lines import placed_records
from ledgerpress.readers.source import Source
from ledgerpress.records import Notice, Record, Run


def read(source: Source, bill_only: bool) -> list[Record]:
    """A source is one session, unless a saved stream holds several."""
    notices: list[Notice] = []
    files: dict[str, dict[str, list[Iterable[Placed]]]] = defaultdict(lambda: defaultdict(list))
    streams: dict[str, dict[int, Stream]] = defaultdict(lambda: defaultdict(Stream))
    transcripts = {part: identify(path) for part, path in enumerate(source.files) if is_transcript(path)}
    # A sub-agent in a session's folder is that session's, whatever id its lines bear.
    owner = next((identity.session for identity in transcripts.values()), None) or ""
    for part, identity in transcripts.items():
        if identity.streamed:
            session = identity.session or owner
            for number, line in stream_lines(source.files[part], notices, part):
                session = line.session_id or session
                streams[session][part].add(line, number, part)
        else:
            lines = placed_records(source.files[part], LINE, notices, part, is_unused)
            files[owner][identity.agent].append(lines)
    records: list[Record] = []
    for session in sorted({*files, *streams}):
        log = RunLog(session, with_text=not bill_only)
        records += Session(log, source).read(files[session], list(streams[session].values()))
    if len(runs := [record.run for record in records if isinstance(record, Run)]) == 1:
        for notice in notices:
            notice.run = runs[0]
    return [*records, *notices]
