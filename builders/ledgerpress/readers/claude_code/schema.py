"""The parts of a Claude Code line that are read. Text stays raw JSON until it is needed."""

from __future__ import annotations

from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from ledgerpress.readers.probe import NO_JSON, attempt, string, type_outside
from ledgerpress.records import MAX_COUNT, Count, Dollars

CONVERSATION_TYPES = frozenset({"user", "assistant", "system", "attachment"})


class CacheCreation(Struct, gc=False):
    ephemeral_5m_input_tokens: Count | None = None
    ephemeral_1h_input_tokens: Count | None = None


class OutputDetails(Struct, gc=False):
    thinking_tokens: Count | None = None


class ServerToolUse(Struct, gc=False):
    web_search_requests: Count | None = None


class Usage(Struct, gc=False):
    """A response's usage, or one of its `iterations`, which also have a `type` and may name a `model`."""

    input_tokens: Count = 0
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    output_tokens: Count = 0
    output_tokens_details: OutputDetails | None = None
    server_tool_use: ServerToolUse | None = None
    service_tier: str | None = None
    cache_creation: CacheCreation | None = None
    inference_geo: str | None = None
    iterations: list[Usage] | None = None
    speed: str | None = None
    type: str | None = None
    model: str | None = None

    def written(self) -> int:
        if self.cache_creation_input_tokens is None and (split := self.cache_creation):
            return min(
                (split.ephemeral_5m_input_tokens or 0) + (split.ephemeral_1h_input_tokens or 0), MAX_COUNT
            )
        return self.cache_creation_input_tokens or 0

    def prompt(self) -> int:
        return self.input_tokens + (self.cache_read_input_tokens or 0) + self.written()


class Block(Struct, gc=False):
    type: str = ""
    text: Raw = NO_JSON
    thinking: Raw = NO_JSON
    id: str | None = None
    name: str | None = None
    input: Raw = NO_JSON
    tool_use_id: str | None = None
    content: Raw = NO_JSON
    is_error: bool | None = None


class Named(Struct, gc=False):
    type: str | None = None


class Diagnostics(Struct, gc=False):
    cache_miss_reason: str | Named | None = None


class Body(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: Usage | None = None
    diagnostics: Diagnostics | None = None


class Segment(Struct, rename="camel", gc=False):
    head_uuid: str = ""
    tail_uuid: str = ""


class Preserved(Struct, gc=False):
    uuids: tuple[str, ...] = ()


class CompactMetadata(Struct, rename="camel", gc=False):
    trigger: str | None = None
    duration_ms: Annotated[float, Meta(ge=0, le=10**12)] | None = None
    messages_summarized: Raw = NO_JSON
    preserved_segment: Segment | None = None
    preserved_messages: Preserved | None = None


class MicrocompactMetadata(Struct, rename="camel", gc=False):
    trigger: str | None = None
    tokens_saved: Count | None = None
    compacted_tool_ids: tuple[str, ...] = ()
    cleared_attachments: tuple[str, ...] = msgspec.field(default=(), name="clearedAttachmentUUIDs")


class ModelUsage(Struct, rename="camel", gc=False):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    usd: Dollars = msgspec.field(default=0, name="costUSD")

    def prompt(self) -> int:
        return self.input_tokens + self.cache_read_input_tokens + self.cache_creation_input_tokens


class Span(Struct, rename="camel", gc=False):
    agent_id: str | None = None


class Spans(Struct, gc=False):
    runs: tuple[Span, ...] = ()


class Sent(Struct, gc=False):
    model: str | None = None
    history: Spans | None = msgspec.field(default=None, name="from")


class Came(Struct, rename="camel", gc=False):
    request_id: str | None = None
    is_aborted: bool | None = None
    is_answered: bool | None = None
    usage: Usage | None = None


class Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    source: Raw = NO_JSON
    sent: Sent | None = None
    came: Came | None = None
    prompt: Raw = NO_JSON
    command_mode: Raw = NO_JSON
    added_names: Raw = NO_JSON


class Shape(Struct, gc=False):
    system: Raw = NO_JSON
    tools: Raw = NO_JSON


class Origin(Struct, rename="camel", gc=False):
    kind: str | None = None
    session_id: str | None = None


class AgentOutcome(Struct, rename="camel", gc=False):
    """What a sub-agent's tool result says of it. `usage` is that of its last request alone."""

    agent_id: str | None = None
    usage: Usage | None = None


class Progress(Struct, rename="camel", gc=False):
    agent_id: str | None = None
    message: Line | str | None = None
    hook_name: Raw = NO_JSON


class Line(Struct, rename="camel", gc=False):
    """Any line. One flat shape decodes faster than a union, and lets unknown types through.

    The usual fields are in the order that the client writes them, since each is looked for after the last.
    """

    parent_uuid: str | None = None
    is_sidechain: bool | None = None
    cwd: Raw = NO_JSON
    session_id: str | None = None
    version: str | None = None
    git_branch: Raw = NO_JSON
    agent_id: str | None = None
    message: Body | None = None
    request_id: str | None = None
    type: str = ""
    uuid: str | None = None
    timestamp: str | None = None
    # Assistant lines.
    request_ref: str | None = None
    request_session_id: str | None = None
    forked_from: Origin | None = None
    effort: str | int | None = None
    usd: Dollars | None = msgspec.field(default=None, name="costUSD")
    # User lines and attachments.
    is_meta: bool | None = None
    source_call: Raw = msgspec.field(default=NO_JSON, name="sourceToolUseID")
    is_compact_summary: bool | None = None
    origin: Origin | str | None = None
    prompt_source: Raw = NO_JSON
    row_source: Raw = NO_JSON
    attachment: Attachment | None = None
    rendered: Raw = NO_JSON
    tool_use_result: Raw = NO_JSON
    # Progress lines.
    data: Progress | str | list[Raw] | None = None
    agent_call: str | None = msgspec.field(default=None, name="parentToolUseID")
    # Compaction boundaries.
    subtype: str | None = None
    logical_parent_uuid: str | None = None
    compact_metadata: CompactMetadata | None = None
    microcompact_metadata: MicrocompactMetadata | None = None
    # Titles.
    leaf_uuid: str | None = None
    summary: Raw = NO_JSON
    ai_title: Raw = NO_JSON
    custom_title: Raw = NO_JSON
    relocated_cwd: Raw = NO_JSON
    # api-request, api-request-shape and cost-state.
    id: str | None = None
    shape_hash: str | None = None
    shape: Shape | None = None
    params: Raw = NO_JSON
    base: Raw = NO_JSON
    keep: Raw = NO_JSON
    tail: Raw = NO_JSON
    cache_control: Raw = NO_JSON
    start_time: float | None = None
    total_usd: Dollars | None = msgspec.field(default=None, name="totalCostUSD")
    model_usage: dict[str, ModelUsage] | None = None
    has_unknown_model_cost: bool | None = None


class StreamEvent(Struct, gc=False):
    """With `--include-partial-messages`, a `message_delta` has a reply's final output count."""

    type: str = ""
    message: Body | None = None
    usage: Usage | None = None


class StreamLine(Line, rename="camel", gc=False):
    """A line of `--output-format stream-json`, which spells some names in its own way."""

    session_id: str | None = msgspec.field(default=None, name="session_id")
    request_id: str | None = msgspec.field(default=None, name="request_id")
    agent_call: str | None = msgspec.field(default=None, name="parent_tool_use_id")
    tool_use_result: Raw = msgspec.field(default=NO_JSON, name="tool_use_result")
    compact_metadata: CompactMetadata | None = msgspec.field(default=None, name="compact_metadata")
    is_meta: bool | None = msgspec.field(default=None, name="isSynthetic")
    total_usd: Dollars | None = msgspec.field(default=None, name="total_cost_usd")
    usage: Usage | None = None
    event: StreamEvent | None = None


# A line, with its number and the number of its file in the source.
Placed = tuple[Line, int, int]

LINE = msgspec.json.Decoder(Line)
STREAM_LINE = msgspec.json.Decoder(StreamLine)
_has_other_type = type_outside({*CONVERSATION_TYPES, "cost-state", "result"})


def is_unused(line: bytes) -> bool:
    """Whether a record that does not fit `Line` can hold no usage."""
    return _has_other_type(line) and b'"agent_progress"' not in line


_BLOCKS = msgspec.json.Decoder(list[Block])


def blocks_of(line: Line) -> list[Block]:
    content = line.message.content if line.message else None
    return content if isinstance(content, list) else []


def text_of(content: str | list[Block] | Raw | None) -> str:
    """The text in a message, a tool result or an attachment's rendering. Images and thinking have none."""
    if isinstance(content, Raw):
        content = string(content) or attempt(_BLOCKS, content)
    if not isinstance(content, list):
        return content or ""
    texts = (string(block.text) or (not block.type and string(block.content)) for block in content)
    return "\n".join(text for text in texts if text)
