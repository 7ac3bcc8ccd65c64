"""An invented codebase. Names and values are unique, and none can be guessed from another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ledgerpress.lab.chance import Dice
from ledgerpress.lab.chat import CHARS_PER_TOKEN
from ledgerpress.lab.phrases import Fact

MODULES = ("auth", "billing", "codec", "index", "mailer", "planner", "queue", "render", "search", "sync")
_SYLLABLES = [start + vowel for start in "bdfgklmnprstvz" for vowel in "aeiou"]
_QUANTITIES = ("LIMIT", "PORT", "QUOTA", "SIZE", "TIMEOUT")
# The rest of a file is plain words, so that every exact string in it belongs to a fact.
_VERBS = ("checks", "copies", "drains", "merges", "opens", "retries", "sorts", "splits", "trims", "wraps")
_NOUNS = ("batch", "buffer", "cursor", "frame", "handle", "header", "lease", "packet", "record", "socket")


@dataclass(frozen=True)
class SourceFile:
    path: str
    constant: Fact
    text: str


class Codebase:
    def __init__(self, dice: Dice, file_tokens: int) -> None:
        self._dice = dice
        self._file_chars = file_tokens * CHARS_PER_TOKEN
        self._taken: set[str] = set()

    def word(self) -> str:
        return self._unused(lambda: "".join(self._dice.pick(_SYLLABLES) for _ in range(3)))

    def number(self) -> str:
        return self._unused(lambda: str(self._dice.between(100_000, 999_999)))

    def path(self) -> str:
        return f"{self._dice.pick(MODULES)}/{self.word()}.c"

    def file(self) -> SourceFile:
        constant = Fact("value", f"{self.word().upper()}_{self._dice.pick(_QUANTITIES)}", self.number())
        text = str(constant)
        while len(text) < self._file_chars:
            noun, other, verb = self._dice.pick(_NOUNS), self._dice.pick(_NOUNS), self._dice.pick(_VERBS)
            text += f"\n# each {noun} {verb} the next {other}"
        return SourceFile(self.path(), constant, text)

    def correction(self, file: SourceFile) -> Fact:
        return Fact("correction", file.constant.subject, self.number())

    def _unused(self, make: Callable[[], str]) -> str:
        while (name := make()) in self._taken:
            pass
        self._taken.add(name)
        return name
