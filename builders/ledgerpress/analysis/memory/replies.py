"""Find where a transcript asks each question, and what the agent answered."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from ledgerpress.analysis.memory.matching import flat, occurring, places, plain, unescaped
from ledgerpress.analysis.memory.transcript import Item, Transcript
from ledgerpress.records import Question

# What may stand before an id at the start of a line: bullets, numbering, heading and table marks, a word.
_OPENS_LINE = re.compile(r"[\s>#|+•\[({\"'-]*(?:\d+[.)]\s+)?[\[(\"']?(?:(?:question|answer|item|for)\s+)?#?")
_MARKS_LABEL = re.compile(r"[\])\"']?\s?[:=]")
_SEPARATOR = re.compile(r"[\])\"']?[ \t]*(?:->|=>|[:=|→–—]|[.)-](?=\s))?[ \t]*")
_NUMBERED = re.compile(r"^[ \t>#|(]*(?:(?:question|answer|q|a) ?)?(\d{1,4}) ?(?:[.):|](?=\s))", re.MULTILINE)
_CONTINUES = re.compile(r"\s+\S|[-+•]\s|\d+[.)]\s|a(?:nswer)?:")


@dataclass(frozen=True)
class Reply:
    """`text` is empty where the agent replied and passed over the question."""

    asked: Item
    answered: Item
    text: str


def find_replies(transcript: Transcript, questions: Sequence[Question]) -> dict[int, Reply]:
    """Replies by the index of their question. The branch on which the run ended is searched first."""
    search = _Search(questions)
    replies: dict[int, Reply] = {}
    for context in transcript.conversations():
        if len(replies) == len(questions):
            break
        path = transcript.along(transcript.items, context)
        for index, reply in search.along(path, skip=set(replies)):
            # An exam that a fork copied was its parent's.
            if not reply.answered.copied:
                replies[index] = reply
    return replies


class _Search:
    def __init__(self, questions: Sequence[Question]) -> None:
        self.ids = [flat(question.question) for question in questions]
        self.prompts = [flat(question.prompt or "").rstrip("?.! ") for question in questions]
        # Markup can break up a prompt but not its longest word, so text without that is passed over.
        self.cued: dict[str, list[int]] = defaultdict(list)
        for index, question in enumerate(questions):
            words = re.findall(r"[^\W_]+", self.prompts[index])
            for cue in filter(None, (question.question.lower(), max(words, key=len, default=""))):
                self.cued[cue].append(index)
        self.asked: dict[str, list[int]] = {}
        self.labelled: dict[tuple[str, str], dict[int, str]] = {}

    def along(self, path: list[Item], skip: set[int]) -> Iterator[tuple[int, Reply]]:
        waiting = set(range(len(self.ids))) - skip
        # Some harnesses put questions in a tool result. So does an agent that reads its own transcript.
        for roles in (("user", "injected"), ("tool_result",)):
            sources = [at for at, item in enumerate(path) if item.role in roles] if waiting else []
            self._read([path[at] for at in sources])
            asks = defaultdict(list)
            for at in sources:
                for index in waiting.intersection(self.asked[path[at].key]):
                    asks[index].append(at)
            for index, places_asked in asks.items():
                waiting.discard(index)
                replies = (reply for at in places_asked if (reply := self._reply(index, path, at)))
                if first := next(replies, None):
                    yield index, next((reply for reply in chain([first], replies) if reply.text), first)

    def _read(self, items: list[Item]) -> None:
        unread = [item for item in items if item.key not in self.asked]
        texts = [unescaped(item.text or "").lower() for item in unread]
        for item, text, cues in zip(unread, texts, occurring(self.cued, texts), strict=True):
            candidates = {index for cue in cues for index in self.cued[cue]}
            self.asked[item.key] = self._asked_in(plain(text), candidates) if candidates else []

    def _asked_in(self, text: str, candidates: set[int]) -> list[int]:
        """The questions that a message asks, in its own order."""
        line = " ".join(text.split())
        found = []
        for index in candidates:
            name = self.ids[index]
            if place := next(places(self.prompts[index], line), None):
                found.append((place[0], index))
            # A bare number opens a line in any list, so it takes the prompt to find that question.
            elif not name.isdigit() and name in line and next(_labels(name, text), None):
                found.append((line.find(name), index))
        return [index for _, index in sorted(found)]

    def _reply(self, index: int, path: list[Item], at: int) -> Reply | None:
        ask = path[at]
        together = self.asked[ask.key]
        turns = _turns(path, at)
        first = next(turns, [])
        if not first:
            return None
        # Within a turn the last word stands. A question in a tool result has no turn of its own to end.
        in_order = first if ask.role == "tool_result" else first[::-1]
        labelling = [message for message in in_order if self._labelled_in(message, ask)]
        if not labelling and (found := _unlabelled(in_order, together.index(index) + 1, len(together))):
            return Reply(ask, *found)
        # An agent that stopped short is often told to go on.
        for message in chain(labelling, reversed(next(turns, []))):
            if text := self._labelled_in(message, ask).get(index):
                return Reply(ask, message, text)
        return Reply(ask, (labelling or in_order)[0], "")

    def _labelled_in(self, message: Item, ask: Item) -> dict[int, str]:
        """The text that follows each question's id, or its repeated prompt, up to the next one's."""
        key = (message.key, ask.key)
        if key not in self.labelled:
            text = plain(message.text or "")
            labels = sorted(label for index in self.asked[ask.key] for label in self._labels_of(index, text))
            ends = [start for start, _, _ in labels[1:]] + [len(text)]
            answers = {}
            for (_, end, index), until in zip(labels, ends, strict=False):
                if answer := _answer_in(text[end:until], self.prompts[index]):
                    answers[index] = answer
            self.labelled[key] = answers
        return self.labelled[key]

    def _labels_of(self, index: int, text: str) -> list[tuple[int, int, int]]:
        spans = list(_labels(self.ids[index], text))
        if not spans:
            spans = [(_line_start(text, start), end) for start, end in places(self.prompts[index], text)]
        return [(start, end, index) for start, end in spans]


def _unlabelled(messages: list[Item], number: int, questions: int) -> tuple[Item, str] | None:
    """An answer that carries no id: by its number in a list, or all that was said to a lone question."""
    for message in messages:
        text = plain(message.text or "")
        numbered = _numbered(text, questions)
        if questions == 1 and text.strip():
            is_one_entry = numbered.get(1) and len(_NUMBERED.findall(text)) == 1 and _NUMBERED.match(text)
            return message, numbered[1] if is_one_entry else message.text or ""
        if numbered:
            return message, numbered.get(number, "")
    return None


def _turns(path: list[Item], asked_at: int) -> Iterator[list[Item]]:
    """The assistant's messages after a question, split where the user speaks."""
    turn: list[Item] = []
    for at in range(asked_at + 1, len(path)):
        if path[at].role == "assistant":
            turn.append(path[at])
        elif path[at].role == "user" and turn:
            yield turn
            turn = []
    if turn:
        yield turn


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _labels(name: str, text: str) -> Iterator[tuple[int, int]]:
    """Where an id labels what follows: it opens a line, or a colon comes after it."""
    for start, end in places(name, text):
        opening = _line_start(text, start)
        if name.isdigit():
            numbered = _NUMBERED.match(text, opening)
            if numbered and numbered.start(1) == start:
                yield opening, end
        elif _OPENS_LINE.fullmatch(text, opening, start):
            yield opening, end
        elif _MARKS_LABEL.match(text, end):
            yield start, end


def _numbered(text: str, questions: int) -> dict[int, str]:
    labels = [found for found in _NUMBERED.finditer(text) if 1 <= int(found[1]) <= questions]
    ends = [found.start() for found in labels[1:]] + [len(text)]
    return {
        int(found[1]): _answer_in(text[found.end() : end], "")
        for found, end in zip(labels, ends, strict=False)
    }


def _answer_in(section: str, prompt: str) -> str:
    """The rest of a label's line and the list below it; or, under a bare label, the paragraph below it."""
    if prompt:
        section = section.replace(prompt, "", 1)
    section = section.lstrip("?")
    separator = _SEPARATOR.match(section)
    first, _, below = section[separator.end() if separator else 0 :].partition("\n")
    if not re.search(r"\w", first) or first.rstrip().endswith(":"):
        return f"{first}\n{below.strip().partition(chr(10) * 2)[0]}".strip()
    lines = [first]
    for line in below.split("\n"):
        if not _CONTINUES.match(line):
            break
        lines.append(line)
    return "\n".join(lines).strip()
