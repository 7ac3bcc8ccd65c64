"""The shape of a Pi line. Text stays undecoded, as `Raw`, until a transcript asks for it."""

from __future__ import annotations

import re
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from ledgerpress.readers import probe
from ledgerpress.readers.lines import decode
from ledgerpress.records import Count, Millis

# Pi prices some routed models below zero. Like zero, that means that it knew no price.
Amount = Annotated[float, Meta(le=10**9)]
NULL = Raw(b"null")
_EXPANDED = re.compile(r'<(skill|file) name="([^"]+)"')


class Shape(Struct, rename="camel", gc=False):
    """Keys that are not listed are skipped, as Pi adds them without a new version."""


class Cost(Shape):
    input: Amount | None = None
    output: Amount | None = None
    cache_read: Amount | None = None
    cache_write: Amount | None = None
    total: Amount | None = None


class Usage(Shape):
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count | None = msgspec.field(default=None, name="cacheWrite1h")
    reasoning: Count | None = None
    cost: Cost | None = None
    cost_total: Amount | None = None


class Body(Shape):
    """An entry's `message`, in any role."""

    role: str
    content: Raw = NULL
    provider: str | None = None
    model: str | None = None
    usage: Usage | None = None
    stop_reason: str | None = None
    timestamp: Millis | str | None = None
    response_id: str | None = None
    response_model: str | None = None
    thinking_level: str | None = None
    tool_call_id: str | None = None
    tool_name: str | None = None
    is_error: bool | None = None
    details: Raw = NULL
    diagnostics: Raw = NULL
    sections: Raw = NULL
    tools_added: Raw = NULL
    tools_removed: Raw = NULL
    command: Raw = NULL
    output: Raw = NULL
    exclude_from_context: bool | None = None

    @property
    def failed(self) -> bool:
        return self.stop_reason in ("error", "aborted")


class SessionLine(Shape):
    """A line of any type, the header included."""

    type: str
    id: str | None = None
    parent_id: str | UnsetType | None = UNSET
    timestamp: str | None = None
    message: Body | None = None
    usage: Usage | None = None
    kind: str | None = None
    provider: str | None = None
    model: str | None = None
    model_id: str | None = None
    thinking_level: str | None = None
    custom_type: str | None = None
    data: Raw = NULL
    content: Raw = NULL
    summary: Raw = NULL
    system_message: Body | None = None
    from_hook: bool | None = None
    first_kept_entry_id: str | None = None
    first_kept_entry_index: Count | None = None
    target_id: str | None = None
    replacement: Raw = NULL
    result: Raw = NULL
    version: int | None = None
    name: Raw = NULL
    cwd: str | None = None
    parent_session: str | None = None
    branched_from: str | None = None


class _Typed(Shape):
    type: object = None


ENTRY = msgspec.json.Decoder(SessionLine)
_TYPED = msgspec.json.Decoder(_Typed)
_ANYTHING: msgspec.json.Decoder[Any] = msgspec.json.Decoder()
TYPES_READ = frozenset(
    {
        "session",
        "message",
        "message_end",
        "compaction",
        "branch_summary",
        "usage",
        "context_edit",
        "custom",
        "custom_message",
        "model_change",
        "thinking_level_change",
    }
)


def type_of(line: bytes) -> str | None:
    try:
        found = decode(_TYPED, line).type
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, str) else None


def is_foreign(line: bytes) -> bool:
    """Whether a line is of a type that is not read, and so is free to give a known key another shape."""
    found = type_of(line)
    return found is not None and found not in TYPES_READ


def load(raw: Raw) -> Any:
    """Decode a part that was left raw. A number too large to hold makes it None."""
    try:
        return decode(_ANYTHING, raw)
    except ValueError:
        return None


def is_set(raw: Raw) -> bool:
    return bytes(raw) not in (b"null", b"[]", b"{}", b'""')


def text_of(content: object) -> str:
    """The text blocks of a message's content, without thinking or images."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    return "\n".join(
        [text for block in content if isinstance(block, dict) and isinstance(text := block.get("text"), str)]
    )


def as_typed(prompt: str) -> str:
    """Pi puts a skill's text, or that of the files that were named, in the place of what called for it."""
    if found := _EXPANDED.match(prompt):
        tag, name = found.groups()
        _, closed, rest = prompt.rpartition(f"</{tag}>")
        if closed:
            return f"/skill:{name} {rest}".strip() if tag == "skill" else rest.strip() or f"@{name}"
    return prompt.strip()


def epoch_ms(timestamp: str | int | None) -> int | None:
    return probe.epoch_ms(timestamp) if isinstance(timestamp, str) else timestamp
