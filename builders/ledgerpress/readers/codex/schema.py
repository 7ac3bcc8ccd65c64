"""The parts of a rollout line that are read. Text stays raw JSON until it is needed."""

from __future__ import annotations

import re

import msgspec
from msgspec import Raw, Struct, field

from ledgerpress.readers.probe import NO_JSON, attempt, string
from ledgerpress.records import Count

RECORD_TYPES = frozenset(
    {"session_meta", "turn_context", "token_usage_record", "event_msg", "response_item", "compacted"}
)
CALL_ITEMS = frozenset(
    {"function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call"}
)
RESULT_ITEMS = frozenset({"function_call_output", "custom_tool_call_output", "tool_search_output"})
_EVENTS_WITH_FIELDS = ("token_count", "thread_settings_applied", "thread_rolled_back", "thread_name_updated")
USED_EVENTS = frozenset(
    {*_EVENTS_WITH_FIELDS, "user_message", "task_started", "task_complete", "turn_aborted"}
)
_USED_PAYLOADS = {"", "message", *_EVENTS_WITH_FIELDS, *CALL_ITEMS, *RESULT_ITEMS}
# The name on a result that answers no call, and gives the model the goal that the user set.
GOAL = "goal_objective"
_SPAWN_RESULT_BYTES = 1024
_SPAWNED = re.compile(rb'(?:agent_id|task_name)\\"')


class Usage(Struct, frozen=True, gc=False):
    """`input_tokens` is the whole prompt, and `output_tokens` includes reasoning."""

    input_tokens: Count = 0
    cached_input_tokens: Count | None = 0
    cache_write_input_tokens: Count | None = 0
    output_tokens: Count = 0
    reasoning_output_tokens: Count | None = None

    def __post_init__(self) -> None:
        if self.classes()[0] < 0:
            raise ValueError("more tokens are cached than are in the prompt")

    def classes(self) -> tuple[int, int, int, int]:
        """Fresh input, cache read, cache write and output."""
        read, written = self.cached_input_tokens or 0, self.cache_write_input_tokens or 0
        return self.input_tokens - read - written, read, written, self.output_tokens

    def plus(self, other: Usage) -> Usage:
        fresh, read, written, output = (a + b for a, b in zip(self.classes(), other.classes(), strict=True))
        mine, theirs = self.reasoning_output_tokens, other.reasoning_output_tokens
        reasoning = None if mine is None or theirs is None else mine + theirs
        return Usage(fresh + read + written, read, written, output, reasoning)

    def since(self, earlier: Usage) -> Usage | None:
        """What a running total has gained, or None if it fell."""
        fresh, read, written, output = (a - b for a, b in zip(self.classes(), earlier.classes(), strict=True))
        if min(fresh, read, written, output) < 0:
            return None
        reasoning = self.reasoning_output_tokens
        if reasoning is not None:
            reasoning = max(0, reasoning - (earlier.reasoning_output_tokens or 0))
        return Usage(fresh + read + written, read, written, output, reasoning)


class Info(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None
    model_context_window: Count | None = None


class Settings(Struct, gc=False):
    model: str | None = None
    service_tier: str | None = None


class HistoryBase(Struct, frozen=True, gc=False):
    """`thread_id` is a rollout's id, which is the thread's only for its first rollout."""

    thread_id: str | None = None
    end_ordinal_exclusive: int | None = None


class Passthrough(Struct, gc=False):
    content_item_kinds: tuple[str, ...] = ()


class Payload(Struct, gc=False):
    type: str = ""
    id: str | None = None
    # session_meta
    session_id: str | None = None
    timestamp: str | None = None
    cwd: Raw = NO_JSON
    git: Raw = NO_JSON
    cli_version: str | None = None
    model_provider: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    thread_source: Raw = NO_JSON
    source: Raw = NO_JSON
    history_mode: str | None = None
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: int | None = None
    # Settings and usage.
    turn_id: str | None = None
    model: str | None = None
    effort: str | None = None
    comp_hash: str | int | None = None
    model_context_window: Raw = NO_JSON
    thread_settings: Settings | None = None
    thread_id: str | None = None
    response_id: str | None = None
    usage: Usage | None = None
    thread_token_usage: Usage | None = None
    info: Info | None = None
    thread_name: Raw = NO_JSON
    num_turns: Count | None = None
    # response_item
    role: str | None = None
    content: Raw = NO_JSON
    name: str | None = None
    status: Raw = NO_JSON
    call_id: str | None = None
    arguments: Raw = NO_JSON
    input: Raw = NO_JSON
    action: Raw = NO_JSON
    output: Raw = NO_JSON
    tools: Raw = NO_JSON
    passthrough: Passthrough | None = field(default=None, name="internal_chat_message_metadata_passthrough")
    # compacted; `message` is also the text of a user_message event.
    message: Raw = NO_JSON
    replacement_history: Raw = NO_JSON
    compaction_response_id: str | None = None
    window_id: str | None = None


class Line(Struct, gc=False):
    timestamp: str | None = None
    ordinal: int | None = None
    type: str = ""
    payload: Payload = field(default_factory=Payload)


class _Typed(Struct):
    type: str = ""


class Outline(Struct):
    type: str = ""
    payload: Raw = NO_JSON


class _Part(Struct):
    text: str | None = None


class _Wrapped(Struct):
    content: str = ""


LINE = msgspec.json.Decoder(Line)
OUTLINE = msgspec.json.Decoder(Outline)
_TYPED = msgspec.json.Decoder(_Typed)
_PARTS = msgspec.json.Decoder(list[_Part] | _Wrapped)


def is_unused(line: bytes) -> bool:
    """Whether a line is of some other type, which may use a familiar key in its own way."""
    outline = attempt(OUTLINE, line)
    if outline is None or outline.type not in RECORD_TYPES:
        return outline is not None
    return (attempt(_TYPED, outline.payload) or _Typed()).type not in _USED_PAYLOADS


def without_bulk(line: Line) -> Line:
    """Raw JSON keeps its whole line in memory, and a bill needs only the user's side of the text."""
    item = line.payload
    item.arguments = item.input = item.tools = item.replacement_history = NO_JSON
    item.output = item.output.copy() if item.name == GOAL or may_name_subagent(item) else NO_JSON
    if item.type != "web_search_call":
        item.action = item.status = NO_JSON
    if item.role != "user":
        item.content = NO_JSON
    if line.type == "compacted":
        item.message = item.message.copy()
    return line


def may_name_subagent(item: Payload) -> bool:
    """Whether a result has the shape of one from a `spawn_agent` that worked."""
    return len(item.output) < _SPAWN_RESULT_BYTES and bool(_SPAWNED.search(item.output))


def changes_tools(item: Payload) -> bool:
    """Whether it tells the model that a server's tools came or went."""
    return bool(item.passthrough and "tools.deferred_namespaces" in item.passthrough.content_item_kinds)


def is_billed_search(item: Payload) -> bool:
    """The hosted tool also opens pages and looks in them, for which there is no fee."""
    if item.type != "web_search_call" or string(item.status) == "failed":
        return False
    return (attempt(_TYPED, item.action) or _Typed()).type not in ("open_page", "find_in_page", "find")


def texts_of(content: Raw) -> list[str]:
    """The pieces of text in a message or a tool's output."""
    if (text := string(content)) is not None:
        return [text]
    parts = attempt(_PARTS, content) or []
    return [parts.content] if isinstance(parts, _Wrapped) else [part.text for part in parts if part.text]
