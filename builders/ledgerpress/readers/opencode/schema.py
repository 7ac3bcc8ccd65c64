"""The parts of OpenCode's objects that are read, in shapes that cover both 1.x and 2.x."""

from __future__ import annotations

import msgspec
from msgspec import Raw, Struct, field

from ledgerpress.readers.probe import NO_JSON
from ledgerpress.records import Count, Dollars, Millis


class Cache(Struct, gc=False):
    read: Count = 0
    write: Count = 0


class Tokens(Struct, gc=False):
    total: Count | None = None
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: Cache = field(default_factory=Cache)

    def counts(self) -> tuple[int, int, int, int, int]:
        return self.input, self.cache.read, self.cache.write, self.output, self.reasoning


class Times(Struct, gc=False):
    created: Millis | None = None
    streamed: Millis | None = None
    completed: Millis | None = None
    end: Millis | None = None
    compacted: Millis | None = None


class Model(Struct, gc=False):
    id: str | None = None
    provider: str | None = field(default=None, name="providerID")
    variant: str | None = None


class ToolState(Struct, gc=False):
    status: str | None = None
    input: Raw = NO_JSON
    output: Raw = NO_JSON
    content: Raw = NO_JSON
    attachments: Raw = NO_JSON
    error: Raw = NO_JSON
    metadata: Raw = NO_JSON
    time: Times | None = None


class Part(Struct, gc=False):
    """A 1.x part, or an item of a 2.x row's content."""

    type: str = ""
    text: Raw = NO_JSON
    synthetic: bool | None = None
    ignored: bool | None = None
    tool: str | None = None
    name: str | None = None
    state: ToolState | None = None
    time: Times | None = None
    tokens: Tokens | None = None
    cost: Dollars | None = None
    auto: bool | None = None
    tail_start_id: str | None = None


class Metadata(Struct, gc=False):
    keep_from: str | None = field(default=None, name="keepID")


class Body(Struct, gc=False):
    """A message's `data`."""

    role: str = ""
    time: Times = field(default_factory=Times)
    parent: str | None = field(default=None, name="parentID")
    model_id: str | None = field(default=None, name="modelID")
    provider: str | None = field(default=None, name="providerID")
    model: Model | None = None
    variant: str | None = None
    agent: Raw = NO_JSON
    tokens: Tokens | None = None
    cost: Dollars | None = None
    error: Raw = NO_JSON
    finish: str | None = None
    # True on a 1.x summarising reply, an object on a 1.x user message, and the text on a 2.x compaction.
    summary: Raw = NO_JSON
    text: Raw = NO_JSON
    content: list[Part] | None = None
    status: str | None = None
    reason: str | None = None
    metadata: Metadata | None = None

    @property
    def has_usage(self) -> bool:
        return self.tokens is not None and any(self.tokens.counts())


class Session(Struct, gc=False):
    """A session's row. The sums are there only in recent versions."""

    id: str
    parent_id: str | None = None
    fork_session_id: str | None = None
    title: str | None = None
    version: str | None = None
    time_created: Millis | None = None
    directory: str | None = None
    cost: Dollars | None = None
    tokens_input: Count | None = None
    tokens_cache_read: Count | None = None
    tokens_cache_write: Count | None = None
    tokens_output: Count | None = None
    tokens_reasoning: Count | None = None


class StoredMessage(Struct):
    """A message with its parts. `line` is its rowid, and `part` the source's file that holds it."""

    id: str
    role: str
    created_ms: int | None
    body: Body
    parts: list[Part]
    is_v2: bool
    line: int | None
    part: int
    # The time on the row's twin in the 2.x tables, which is the one that a later fork copies.
    upgraded_ms: int | None = None
    is_undone: bool = False


class Updated(Body, gc=False):
    id: str = ""


class Event(Struct, gc=False):
    """A 1.x event's `data`: a message or a part as it then stood, or the id of a message that was removed."""

    info: Updated | None = None
    part: Raw = NO_JSON
    message_id: str | None = field(default=None, name="messageID")


class PartName(Struct, gc=False):
    id: str
    message_id: str = field(name="messageID")


BODY = msgspec.json.Decoder(Body)
EVENT = msgspec.json.Decoder(Event)
PART = msgspec.json.Decoder(Part)
PART_NAME = msgspec.json.Decoder(PartName)
USED_ROLES = frozenset({"user", "assistant", "compaction", "synthetic", "system"})
USED_PARTS = frozenset({"text", "tool", "step-finish", "compaction"})
