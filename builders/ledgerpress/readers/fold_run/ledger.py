"""Join the provider ledger to the session. They describe the same calls, so they are never added."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ledgerpress.evidence.js_json import sha256_of
from ledgerpress.readers.documents import shaped
from ledgerpress.readers.fold_grades import Camel
from ledgerpress.readers.fold_run.folder import REQUESTS, RunFolder
from ledgerpress.readers.fold_run.integrity import Checked
from ledgerpress.readers.lines import raw_lines
from ledgerpress.readers.pi.entries import Usage
from ledgerpress.readers.pi.usage import meter
from ledgerpress.records import Count, Event, Millis, Notice, OfferedTool, Record, Request, SettingChange

_MARKER = "pi-fold-context-experiment-marker-v1"


class Call(Camel):
    """A `provider-request` or a `provider-response`."""

    kind: str
    ordinal: Count
    record_sha256: str
    wall_ms: Millis | None = None
    provider: str | None = None
    model: str | None = None
    leaf_id: str | None = None
    system_prompt_sha256: str | None = None
    provider_tools_sha256: str | None = None
    provider_tool_names: tuple[str, ...] | None = None
    request_ordinal: Count | None = None
    message_sha256: str | None = None
    stop_reason: str | None = None
    usage: Usage | None = None


@dataclass
class Exchange:
    line: int
    request: Call
    response: Call | None = None


@dataclass
class _SessionIndex:
    marker_line: int = 0
    entry_lines: dict[str | None, int] = field(default_factory=dict)
    message_lines: dict[str | None, int] = field(default_factory=dict)


def join(folder: RunFolder, checked: Checked, session: list[Record], run: str) -> Iterator[Record]:
    """The session's records from the marker on, with what only the ledger knows."""
    file = folder.files.get(REQUESTS)
    if file is None:
        yield from session
        return
    part = folder.part(file)
    exchanges = _exchanges(checked, file)
    offered = {
        name: one.line for one in reversed(exchanges) for name in one.request.provider_tool_names or ()
    }
    known = {record.tool for record in session if isinstance(record, OfferedTool)}
    yield from (
        OfferedTool(run=run, tool=name, line=offered[name], part=part)
        for name in sorted(offered.keys() - known)
    )
    if checked.session is None:
        message = "the run has no session, so its bill is the ledger's, which leaves compactions out"
        yield Notice(kind="assumption", message=message, part=part)
        yield from (_from_ledger(one, run, one.request.ordinal, part) for one in exchanges)
        return
    index = _index(checked.session)
    if any(isinstance(record, Request) and _precedes(record, index) for record in session):
        message = "requests before the experiment's marker are not part of the run, and were left out"
        yield Notice(
            kind="assumption", message=message, line=index.marker_line, part=folder.part(checked.session)
        )
    session = [record for record in session if not _precedes(record, index)]
    yield from session
    yield from _reconcile(exchanges, session, index, run, part)


def _precedes(record: Record, index: _SessionIndex) -> bool:
    return isinstance(record, Event) and (record.line or 0) < index.marker_line


def _exchanges(checked: Checked, file: Path) -> list[Exchange]:
    exchanges: dict[int | None, Exchange] = {}
    for line, record in checked.requests:
        if record.get("kind") == "provider-request":
            request = shaped(record, Call, file, line)
            exchanges[request.ordinal] = Exchange(line, request)
        elif record.get("kind") == "provider-response":
            response = shaped(record, Call, file, line)
            asked = exchanges.get(response.request_ordinal)
            if asked is None or asked.response:
                exchanges[response.ordinal] = Exchange(line, response, response)
            else:
                asked.line, asked.response = line, response
    return list(exchanges.values())


def _index(session: Path) -> _SessionIndex:
    index = _SessionIndex()
    for line, text in raw_lines(session, []):
        try:
            entry = json.loads(text.decode("utf-8", "replace"))
            index.entry_lines[entry.get("id")] = line
            if entry.get("customType") == _MARKER:
                index.marker_line = index.marker_line or line
            elif entry.get("message", {}).get("role") == "assistant":
                index.message_lines[sha256_of(entry["message"])] = line
        except (ValueError, AttributeError, TypeError, RecursionError):
            # The session's reader has already reported this line.
            continue
    return index


def _reconcile(
    exchanges: list[Exchange], session: list[Record], index: _SessionIndex, run: str, part: int
) -> Iterator[Record]:
    replies = {r.line or 0: r for r in session if isinstance(r, Request) and r.kind == "conversation"}
    answered = {index.message_lines.get(one.response.message_sha256, 0) for one in exchanges if one.response}
    only_in_session = {line: reply for line, reply in replies.items() if line not in answered}
    for reply in only_in_session.values():
        if reply.output is not None or reply.usd is not None:
            message = "the ledger has no response that matches this message"
            yield Notice(kind="damage", message=message, line=reply.line, part=reply.part)
    changes = {(r.position, r.setting) for r in session if isinstance(r, SettingChange)}
    before: Call | None = None
    position = 0
    for one in exchanges:
        if one.response is None:
            leaf_line = index.entry_lines.get(one.request.leaf_id, 0)
            following = min((line for line in replies if line > leaf_line), default=0)
            # The session may hold this attempt already, as a failed message with no usage.
            if only_in_session.pop(following, None) is None:
                attempt = _from_ledger(one, run, position + 1, part)
                attempt.kind = "other"
                yield attempt
        elif matched := replies.get(index.message_lines.get(one.response.message_sha256, 0)):
            position = matched.position
            yield from (
                c
                for c in _setting_changes(before, one, matched, part)
                if (c.position, c.setting) not in changes
            )
            before = one.request
        else:
            message = "the session has no message that matches this response, which was not counted"
            yield Notice(kind="damage", message=message, line=one.line, part=part)


def _setting_changes(
    before: Call | None, now: Exchange, reply: Request, part: int
) -> Iterator[SettingChange]:
    """Older sessions do not log the system prompt or the tools, but the ledger hashes both."""
    for setting, member in (("system", "system_prompt_sha256"), ("tools", "provider_tools_sha256")):
        if before and getattr(before, member) != getattr(now.request, member):
            yield SettingChange(
                run=reply.run,
                key=f"fold:{now.request.record_sha256}/{setting}",
                position=reply.position - 1,
                context=reply.context,
                at_ms=reply.at_ms,
                setting=setting,
                line=now.line,
                part=part,
            )


def _from_ledger(one: Exchange, run: str, position: int, part: int) -> Request:
    stop_reason = one.response.stop_reason if one.response else "aborted"
    failures: dict[str | None, Literal["error", "aborted"]] = {"error": "error", "aborted": "aborted"}
    request = Request(
        run=run,
        key=f"fold:{one.request.record_sha256}",
        position=position,
        at_ms=one.request.wall_ms,
        ended_ms=one.response.wall_ms if one.response else None,
        model=one.request.model,
        provider=one.request.provider,
        status=failures.get(stop_reason) or "ok",
        line=one.line,
        part=part,
    )
    meter(request, one.response.usage if one.response else None)
    return request
