"""The parts of a recorded chat that are read. Content stays raw JSON until it is needed."""

from __future__ import annotations

import msgspec
from msgspec import Raw, Struct, field

from ledgerpress.readers.probe import NO_JSON, attempt, string
from ledgerpress.records import MAX_COUNT, Count


class _Shape(Struct, rename="camel", gc=False):
    """Keys that are not listed are skipped."""


class Tokens(_Shape):
    """The provider's own counts: `input` includes `cached`, while `tool` and `thoughts` stand apart."""

    input: Count = 0
    output: Count = 0
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0

    def __post_init__(self) -> None:
        if self.cached > self.input:
            raise ValueError("more tokens are cached than are in the prompt")
        if max(self.input + self.tool, self.output + self.thoughts) > MAX_COUNT:
            raise ValueError("the token counts are too large")


class _Delegation(Struct):
    agent_name: str | None = None


class Call(_Shape):
    id: str | None = None
    name: str | None = None
    args: Raw = NO_JSON
    result: Raw = NO_JSON
    status: str | None = None
    agent_id: str | None = None
    timestamp: str | None = None

    @property
    def agent_type(self) -> str | None:
        """Of a call that started a sub-agent. Older versions have a tool for each."""
        if self.name not in ("invoke_agent", "delegate_to_agent"):
            return self.name
        return (attempt(_DELEGATION, self.args) or _Delegation()).agent_name


class Response(_Shape):
    id: str | None = None
    response: Raw = NO_JSON
    parts: Raw = NO_JSON

    @property
    def text(self) -> str:
        outcome = attempt(_OUTCOME, self.response) or _Outcome()
        return string(outcome.output) or string(outcome.error) or string(self.response) or ""


class Part(_Shape):
    text: str | None = None
    thought: Raw = NO_JSON
    function_call: Call | None = None
    function_response: Response | None = None
    inline_data: Raw = NO_JSON


class _Outcome(_Shape):
    output: Raw = NO_JSON
    error: Raw = NO_JSON


class Patch(_Shape):
    id: str | None = None
    content: Raw = NO_JSON
    updates: list[Patch] = []
    remove_ids: list[str] = []


class Header(_Shape):
    """It is kept between runs, so it leaves out the summary, which a sub-agent fills with its answer."""

    session_id: str | None = None
    project_hash: str | None = None
    start_time: str | None = None
    kind: str | None = None


class Line(Header):
    """A header, a message, or a change to what came before."""

    summary: str | None = None
    id: str | None = None
    type: str | None = None
    timestamp: str | None = None
    content: Raw = NO_JSON
    display_content: Raw = NO_JSON
    model: str | None = None
    tokens: Tokens | None = None
    tool_calls: list[Call] | None = None
    messages: list[Line] | None = None
    set: Line | None = field(default=None, name="$set")
    patch: Patch | None = field(default=None, name="$patch")
    rewind_to: str | None = field(default=None, name="$rewindTo")


LINE = msgspec.json.Decoder(Line)
HEADER = msgspec.json.Decoder(Header)
_DELEGATION = msgspec.json.Decoder(_Delegation)
_OUTCOME = msgspec.json.Decoder(_Outcome)
_CONTENT: msgspec.json.Decoder[str | Part | list[str | Part]] = msgspec.json.Decoder(
    str | Part | list[str | Part]
)


def parts_of(content: Raw) -> list[Part]:
    found = (None if content is NO_JSON else attempt(_CONTENT, content)) or []
    return [
        Part(text=one) if isinstance(one, str) else one
        for one in (found if isinstance(found, list) else [found])
    ]


def text_of(parts: list[Part]) -> str:
    """Without thoughts."""
    return "".join(
        part.text for part in parts if part.text and bytes(part.thought) in (b"null", b"false")
    ).strip()


def responses_in(parts: list[Part]) -> list[Response]:
    return [part.function_response for part in parts if part.function_response]
