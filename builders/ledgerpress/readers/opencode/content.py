"""The text of OpenCode's messages, and their tool calls and results."""

from __future__ import annotations

import msgspec

from ledgerpress.readers.client_log import Where, Window, media_of
from ledgerpress.readers.opencode.schema import Part, StoredMessage
from ledgerpress.readers.probe import NO_JSON, attempt, string


class _Piece(msgspec.Struct):
    text: str | None = None


class _Outcome(msgspec.Struct):
    exit: int | None = None
    message: str | None = None


class _Started(msgspec.Struct):
    session_v1: str | None = msgspec.field(default=None, name="sessionId")
    session_v2: str | None = msgspec.field(default=None, name="sessionID")


_STARTED = msgspec.json.Decoder(_Started)
_PIECES = msgspec.json.Decoder(list[_Piece])
_OUTCOME = msgspec.json.Decoder(_Outcome)


def text_of(entry: StoredMessage, synthetic: bool | None = None) -> str:
    """A message's text: all of it, or only what the client did or did not add."""
    parts = (part for part in entry.parts if part.type == "text" and not part.ignored)
    texts = [string(part.text) for part in parts if synthetic in (None, bool(part.synthetic))]
    return "\n".join(filter(None, [None if synthetic else string(entry.body.text), *texts]))


def is_typed(entry: StoredMessage) -> bool:
    """Whether a user message holds anything that the client did not make up."""
    if entry.is_v2:
        return entry.role == "user"
    return not entry.parts or any(not part.synthetic and not part.ignored for part in entry.parts)


def is_users_command(entry: StoredMessage) -> bool:
    """1.x logs a `!command` or a subtask as the assistant's use of a tool, with no step of a model's."""
    is_blank = not entry.body.has_usage and bytes(entry.body.error) == b"null"
    # In 2.x it is an upgrade's or a fork's copy. A call of its own that ended has a finish.
    may_be_old = not entry.is_v2 or (entry.body.time.completed is not None and not entry.body.finish)
    return may_be_old and is_blank and [part.type for part in entry.parts] == ["tool"]


def has_result(part: Part) -> bool:
    return part.type == "tool" and part.state is not None and part.state.status in ("completed", "error")


def subagent_of(part: Part) -> str | None:
    """The session that a call started."""
    if (part.tool or part.name) not in ("task", "subagent") or part.state is None:
        return None
    started = attempt(_STARTED, part.state.metadata) or _Started()
    return started.session_v1 or started.session_v2


def add_tool(window: Window, where: Where, result_position: int, key: str, message: str, part: Part) -> None:
    """The result's key is the call's with `:result` added."""
    tool, state = part.tool or part.name or "tool", part.state
    window.call(where, key, message, tool, state.input if state else NO_JSON)
    if state is None or not has_result(part):
        return
    pieces = (piece.text for piece in attempt(_PIECES, state.content) or ())
    failure = string(state.error) or (attempt(_OUTCOME, state.error) or _Outcome()).message
    text = string(state.output) or "\n".join(filter(None, pieces)) or failure or ""
    # A command that fails is still "completed".
    failed = state.status == "error" or (attempt(_OUTCOME, state.metadata) or _Outcome()).exit
    times = state.time or part.time
    result: Where = {**where, "position": result_position}
    result["at_ms"] = (times and (times.end or times.completed)) or where["at_ms"]
    media, status = media_of(state.attachments) + media_of(state.content), "error" if failed else "ok"
    window.say(result, f"{key}:result", "tool_result", text, media, call=key, tool=tool, status=status)
