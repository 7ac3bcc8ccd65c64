"""What a model is shown. Turns come and go whole, so that no call is parted from its result."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ledgerpress.lab.chat import CHARS_PER_TOKEN, ChatMessage, Prompt, Tool, estimate_tokens
from ledgerpress.wire.blocks import shared_start


@dataclass(eq=False)
class Entry:
    """A message in the window. `key` is that of its ledger record; a placeholder has none.

    One that is `from_client` came from a real client, so that its text may take any form.
    """

    message: ChatMessage
    key: str | None = None
    ephemeral: bool = False
    from_client: bool = False


Turn = list[Entry]


@dataclass
class Window:
    """In the order sent: `pinned`, `stand_ins` for turns that left, finished `turns`, the `current` turn."""

    tools: list[Tool] = field(default_factory=list)
    pinned: dict[str, Entry] = field(default_factory=dict)
    stand_ins: list[Entry] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    current: Turn = field(default_factory=list)

    def entries(self) -> list[Entry]:
        return [*self.pinned.values(), *self.stand_ins, *flatten(self.turns), *self.current]

    def prompt(self) -> Prompt:
        return Prompt(tuple(entry.message for entry in self.entries()), tuple(self.tools))

    def tokens(self) -> int:
        return estimate_tokens(sum(len(tool.rendered) for tool in self.tools) + _chars(self.entries()))

    def replace(self, old: Entry, new: Entry) -> None:
        turn = next(turn for turn in (*self.turns, self.current) if old in turn)
        turn[turn.index(old)] = new

    def chars_unchanged_since(self, sent: Prompt, entries: list[Entry]) -> int:
        """How much of a prompt lies before the first of its entries that was since displaced."""
        chars = sum(len(tool.rendered) for tool in self.tools)
        for message, old, new in zip(sent.messages, entries, self.entries(), strict=False):
            if old is not new:
                return chars + shared_start(message.rendered, new.message.rendered)
            chars += len(message.rendered)
        return chars


def flatten(turns: Iterable[Turn]) -> list[Entry]:
    return [entry for turn in turns for entry in turn]


def tokens_of(entries: Iterable[Entry]) -> int:
    return estimate_tokens(_chars(entries))


def transcript(entries: Iterable[Entry]) -> str:
    return "".join(entry.message.rendered for entry in entries)


def keys_of(entries: Iterable[Entry]) -> tuple[str, ...]:
    return tuple(entry.key for entry in entries if entry.key)


def last_lines(text: str, tokens: float) -> str:
    """As many whole lines from the end as fit, or the end of the last line if even that is too long."""
    room = max(1, int(tokens * CHARS_PER_TOKEN))
    if len(text) <= room:
        return text
    return text[-room - 1 :].partition("\n")[2] or text[-room:]


def _chars(entries: Iterable[Entry]) -> int:
    return sum(len(entry.message.rendered) for entry in entries)
