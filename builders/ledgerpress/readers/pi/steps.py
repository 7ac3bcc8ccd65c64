"""What is known at each entry of a session's tree."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct
from xxhash import xxh3_128_hexdigest

from ledgerpress.readers.pi import fold_entries as fold
from ledgerpress.readers.pi.entries import Body, SessionLine, load
from ledgerpress.records import Preceding


@dataclass
class Elsewhere:
    """What other sessions' files hold."""

    # SessionLine times in ancestors that began as version 1, whose entries are keyed without their ids.
    unnumbered_times: set[str | None] = field(default_factory=set)
    # The keys of tool results and usage entries whose usage is itemised in sub-agents' own files.
    itemised: set[str] = field(default_factory=set)


class Settings(Struct, frozen=True, gc=False):
    """What can void the cache. `system` and `tools` are the keys of the entries that last changed them."""

    model: str | None = None
    provider: str | None = None
    thinking: str | None = None
    system: str | None = None
    tools: str | None = None
    # What the entry `system` changed, if it was only what comes from the user's files.
    system_part: str | None = None
    # The model that was last selected. It may be a virtual one, which routes each request to another.
    chosen: str | None = None

    @property
    def is_routed(self) -> bool:
        return self.chosen not in (None, self.model)

    def changes_since(self, before: Settings) -> dict[str, str | None]:
        """Each setting that differs, with its new value if that can be shown."""
        changes = (
            ("model", (before.model, before.provider) != (self.model, self.provider), self.model),
            ("thinking", before.thinking != self.thinking, self.thinking),
            ("system", before.system != self.system, self.system_part),
            ("tools", before.tools != self.tools, None),
        )
        return {setting: value for setting, changed, value in changes if changed}


class Peek(Struct, frozen=True, gc=False):
    """An ephemeral result that is still in the window."""

    message: str
    size_bytes: int
    answered: bool = False


class Step(Struct, gc=False):
    """An entry's place in the tree, and the state of its branch once the entry is applied."""

    key: str
    line: int
    position: int
    parent_position: int
    context: str
    timestamp: str | int | None
    preceding: Preceding
    settings: Settings
    last_sent: Settings | None
    peeks: tuple[Peek, ...]
    # Which of the session's files holds it.
    piece: int = 0
    # What the entry did, for the transcript.
    withdrawn: tuple[str, ...] = ()
    fold_entry: fold.FoldEntry | None = None


def tools_loosened(reply: Body) -> Literal["before", "after"] | None:
    """Pi stops sending its tools as strict when a request is refused for them, or a reply breaks a schema."""
    notes = load(reply.diagnostics)
    for note in notes if isinstance(notes, list) else ():
        if isinstance(note, dict) and str(note.get("type")).endswith("_strict_tools_fallback"):
            details = note.get("details")
            was_sent = isinstance(details, dict) and details.get("reason") == "schema_enforcement_failed"
            return "after" if was_sent else "before"
    return None


def key_from_content(entry: SessionLine, when: str | int) -> str:
    """A key from what a copy keeps: times, and for a message its role, call, model and usage."""
    message = entry.message
    if message is None:
        facts = f"{when} {entry.type}"
    elif usage := message.usage:
        facts = (
            f"{message.timestamp or when} {message.tool_call_id or message.model} "
            f"{usage.input} {usage.cache_read} {usage.cache_write} {usage.output}"
        )
    else:
        role = "custom" if message.role == "hookMessage" else message.role
        facts = f"{message.timestamp or when} {message.tool_call_id or role}"
    return "pi:" + xxh3_128_hexdigest(facts.encode())
