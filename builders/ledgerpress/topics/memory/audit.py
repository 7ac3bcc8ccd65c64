"""The audit of each rotation, as rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from ledgerpress.analysis.step import Workspace
from ledgerpress.topics.memory.replay import DroppedMessage, RotationAudit, audit_rotations
from ledgerpress.topics.memory.strings import KINDS, kind_of
from ledgerpress.topics.memory.transcript import NOTE_ROLES, Transcript, TranscriptItem, transcripts
from ledgerpress.topics.memory.verdicts import ByDigest, Verdicts, label_of, message_case, summary_of
from ledgerpress.topics.memory.wording import SummaryWords
from ledgerpress.warehouse.workers import results_in_order

# How many lost strings are quoted: enough to read, and bounded for a run that rotates at every request.
_QUOTED_PER_ROTATION = 100
_QUOTED_PER_RUN = 20_000
# With less text, workers cost more than they save.
_WORKERS_FROM_BYTES = 24 * 2**20
_NEED_TEXT = (
    *("text", "strings", "kept", "strings_kept", "refetched"),
    *("words", "words_kept", "closest", "verdict", "judge"),
)

Row = dict[str, Any]


def audits(workspace: Workspace) -> list[Row]:
    rotating = workspace.rows(
        "SELECT DISTINCT run, redacted, grade FROM log_rotations JOIN _runs USING (run) WHERE NOT copied"
    )
    redacted = {row["run"]: row["redacted"] for row in rotating}
    grades = {row["run"]: row["grade"] for row in rotating}
    verdicts = Verdicts(workspace)
    [text] = workspace.rows(
        "SELECT coalesce(sum(size_bytes), 0) AS bytes FROM log_messages SEMI JOIN log_rotations USING (run)"
    )
    tasks = (
        partial(_of_run, each, redacted[each.run], partial(_label, verdicts.of(each.run), grades[each.run]))
        for each in transcripts(workspace, redacted)
    )
    workers = len(rotating) if workspace.has_text and text["bytes"] >= _WORKERS_FROM_BYTES else 1
    return [row for rows in results_in_order(tasks, workers) for row in rows]


def _of_run(transcript: Transcript, is_redacted: bool, label: Callable[[str, str], Row]) -> list[Row]:
    found = audit_rotations(transcript)
    quoted = max(1, min(_QUOTED_PER_ROTATION, _QUOTED_PER_RUN // len(found)))
    rows = []
    for audit in found:
        # Handing work to a sub-agent hides nothing. Of other rotations, that means it is unknown.
        if audit.traced or audit.rotation.kind == "offload":
            row = {"run": transcript.run, "key": audit.rotation.key} | _what_left(audit)
            rows.append(row if is_redacted else row | _what_it_said(audit, quoted, label))
    return rows


def _what_left(audit: RotationAudit) -> Row:
    return {
        "messages": sum(items[0].role not in NOTE_ROLES for items in audit.left.values()),
        "recoverable": audit.recoverable if audit.left else None,
        "user_messages": [_unread(message.item) for message in audit.user_messages],
    }


def _unread(item: TranscriptItem) -> Row:
    return dict.fromkeys(_NEED_TEXT) | {
        "position": item.position,
        "size_bytes": item.size_bytes,
        "file": item.file,
        "line": item.line,
    }


def _label(verdicts: ByDigest, grade: str, summary: str, message: str) -> Row:
    return label_of(verdicts.get(message_case(summary, message).digest, ()), grade) if verdicts else {}


def _what_it_said(audit: RotationAudit, quoted: int, label: Callable[[str, str], Row]) -> Row:
    kinds = {string: kind_of(string) for string in audit.strings}
    left = Counter(kinds.values())
    row: Row = {f"{kind}s": left[kind] for kind in KINDS}
    row["user_messages"] = [_message(message, audit.summary_readable) for message in audit.user_messages]
    row["refetches"] = audit.refetches
    if not audit.summary_readable:
        return row
    if audit.user_messages and (summary := summary_of(audit.notes.values())):
        words = SummaryWords(summary)
        for message in row["user_messages"]:
            if message["text"]:
                message |= asdict(words.echo_of(message["text"])) | label(summary, message["text"])
    kept = Counter(kinds[string] for string in audit.kept)
    typed = {string for message in audit.user_messages for string in message.strings}
    lost = sorted(
        audit.strings.keys() - audit.kept,
        key=lambda s: (s not in typed, s not in audit.refetched, KINDS.index(kinds[s]), s),
    )
    return row | {
        **{f"{kind}s_kept": kept[kind] for kind in KINDS},
        "strings_refetched": len(audit.refetched),
        "faced": [
            {"compactions": met, "kept": survived, "strings": count}
            for (met, survived), count in sorted(audit.faced.items())
        ],
        "quoted": [_quote("summary", note.text, note, None) for note in audit.notes.values()]
        + [_quote(kinds[s], s, _source(s, audit.strings[s]), s in audit.refetched) for s in lost[:quoted]],
    }


def _message(message: DroppedMessage, summary_readable: bool) -> Row:
    row = _unread(message.item) | {"text": message.item.text, "strings": len(message.strings)}
    if not summary_readable:
        return row
    return row | {
        "kept": message.kept if message.words else None,
        "strings_kept": message.strings_kept,
        "refetched": message.refetched,
    }


def _source(string: str, message: list[TranscriptItem]) -> TranscriptItem:
    """A message and its tool calls may be on different lines."""
    return next((item for item in message if string in (item.text or "")), message[0])


def _quote(kind: str, text: str | None, source: TranscriptItem, refetched: bool | None) -> Row:
    return {"kind": kind, "text": text, "refetched": refetched, "file": source.file, "line": source.line}
