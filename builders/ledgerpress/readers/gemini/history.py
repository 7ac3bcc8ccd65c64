"""A chat's files as one sequence of changes to its history.

The client appends a message again whenever it learns more of it, and restates the whole history when it
resumes or compresses, without usage and under new times. So a message stands where it was first seen, with
all that any of its lines say.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from pathlib import Path

from ledgerpress.readers.gemini.saved import lines_of
from ledgerpress.readers.gemini.schema import Call, Line, Part, Response, parts_of, responses_in, text_of
from ledgerpress.readers.probe import NO_JSON, epoch_ms, opens_with
from ledgerpress.records import Notice
from ledgerpress.wire.blocks import digest_of

_SUMMARY_TAG = "<state_snapshot>"


@dataclass
class Change:
    part: int
    number: int


@dataclass
class Said(Change):
    id: str
    line: Line
    parts: list[Part]
    text: str
    at_ms: int | None
    calls: dict[str, Call] = field(default_factory=dict)

    @property
    def is_reply(self) -> bool:
        """The client also writes in the model's voice, and then names no model."""
        return self.line.type == "gemini" and bool(self.line.tokens or self.line.model)

    @property
    def may_be_summary(self) -> bool:
        return self.line.type == "user" and _SUMMARY_TAG in self.text

    @property
    def likeness(self) -> object:
        """What a compression keeps of a message when it copies it under a new id."""
        calls = [part.function_call.id for part in self.parts if part.function_call] or list(self.calls)
        return self.line.type, calls or self.text


@dataclass
class Rewound(Change):
    """The message `to`, and all after it, left."""

    to: str


@dataclass
class Removed(Change):
    """Messages left: those in `ids`, or with `is_rest` all the others."""

    ids: frozenset[str]
    is_rest: bool = False

    def takes(self, message: str) -> bool:
        return (message in self.ids) != self.is_rest


@dataclass
class Shortened(Change):
    """The results of these calls were masked or cut down in place."""

    calls: list[str]


@dataclass
class Resumed(Change):
    """The client was started again on this chat."""


class History:
    def __init__(self, files: Sequence[tuple[int, Path]], notices: list[Notice]) -> None:
        self.changes: list[Change] = []
        self.title: str | None = None
        self._said: dict[str, Said] = {}
        self._result_chars: dict[str | None, int] = {}
        self._given: set[tuple[object, int]] = set()
        for part, file in files:
            self._repeats: Counter[object] = Counter()
            # A resume first empties the history and then restores it, so only the last restatement counts.
            self._restated: tuple[int, list[Line]] | None = None
            for number, line in lines_of(file, notices, part):
                self._take(part, number, line)

    def _take(self, part: int, number: int, line: Line) -> None:
        self.title = (line.set or line).summary or self.title
        if line.set and line.set.messages is not None:
            self._restated = number, line.set.messages
            if any(
                one.id not in self._said and _SUMMARY_TAG in text_of(parts_of(one.content))
                for one in line.set.messages
            ):
                self._settle(part)
        elif line.set and line.set.session_id:
            self._add_once(Resumed(part, number), Resumed)
        elif line.rewind_to:
            self._settle(part)
            self._add_once(Rewound(part, number, line.rewind_to), line.rewind_to)
        elif patch := line.patch:
            self._shorten(part, number, (parts_of(one.content) for one in (patch, *patch.updates)))
            if patch.remove_ids:
                self._add_once(Removed(part, number, frozenset(patch.remove_ids)), tuple(patch.remove_ids))
        for message in line.messages or [line]:
            if message.id and message.type:
                self._settle(part)
                self._hear(part, number, message)

    def _settle(self, part: int) -> None:
        if self._restated:
            (number, messages), self._restated = self._restated, None
            self._shorten(part, number, (parts_of(one.content) for one in messages if one.id in self._said))
            for message in messages:
                self._hear(part, number, message)
            kept = frozenset(message.id or "" for message in messages)
            self._add_once(Removed(part, number, kept, is_rest=True), kept)

    def _add_once(self, change: Change, identity: object) -> None:
        """Another file of the chat may be a copy, and so make the same change."""
        self._repeats[identity] += 1
        if (mark := (identity, self._repeats[identity])) not in self._given:
            self._given.add(mark)
            self.changes.append(change)

    def _hear(self, part: int, number: int, line: Line) -> None:
        name = line.id or ""
        if (said := self._said.get(name)) is None:
            parts = parts_of(line.content)
            said = Said(part, number, name, line, parts, text_of(parts), epoch_ms(line.timestamp))
            self._said[name] = said
            self.changes.append(said)
            for response in responses_in(parts):
                self._result_chars.setdefault(response.id, len(response.text))
        elif line.tokens and line.tokens != said.line.tokens:
            said.part, said.number, said.line.tokens = part, number, line.tokens
        said.line.model = said.line.model or line.model
        for index, call in enumerate(line.tool_calls or ()):
            known = said.calls.get(call.id or str(index))
            if known is None or not _has_result(known):
                said.calls[call.id or str(index)] = call

    def _shorten(self, part: int, number: int, contents: Iterable[list[Part]]) -> None:
        shorter = []
        for response in (response for parts in contents for response in responses_in(parts)):
            if response.id and (chars := len(response.text)) < self._result_chars.get(response.id, 0):
                self._result_chars[response.id] = chars
                shorter.append(response.id)
        if shorter:
            self.changes.append(Shortened(part, number, shorter))

    def messages(self) -> Iterator[Said]:
        return iter(self._said.values())


def _has_result(call: Call) -> bool:
    return call.result is not NO_JSON and bytes(call.result) != b"null"


def result_of(call: Call) -> tuple[str, list[str]] | None:
    """Its text, and a hash of each image or file. `result` may hold those of every call made with it."""
    if not _has_result(call):
        return None
    parts = parts_of(call.result)
    responses = responses_in(parts)
    own = next((one for one in responses if one.id == call.id), None) or next(iter(responses), Response())
    # Older models take them after the response, not in it.
    later = list(dropwhile(lambda part: part.function_response is not own, parts))[1:] if responses else parts
    given = [*parts_of(own.parts), *takewhile(lambda part: not part.function_response, later)]
    media = [digest_of(bytes(part.inline_data)) for part in given if opens_with(part.inline_data, "{")]
    return own.text or text_of(parts), media
