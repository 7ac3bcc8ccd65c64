"""What the readers of clients' logs share: a run's records, and the windows that they fill."""

from __future__ import annotations

import hashlib
import json
from bisect import bisect_right
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, Literal, TypedDict

import msgspec

from ledgerpress.readers.probe import attempt, opens_with
from ledgerpress.readers.source import measure
from ledgerpress.readers.stamps import attach_media, measure_result
from ledgerpress.records import (
    Description,
    Event,
    Message,
    Note,
    Notice,
    Preceding,
    Record,
    Role,
    SettingChange,
    ToolCall,
    Visibility,
)
from ledgerpress.wire.blocks import media_in

# Log entries are at least this many positions apart, which leaves room for the events that have no entry.
STEP = 16
# From 2024 to 2052, which keeps a position within a record's bounds.
_FIRST_POSITION_MS = 1_704_067_200_000
_LAST_POSITION_MS = _FIRST_POSITION_MS + 9 * 10**11

ASSUMED_SHORT_WRITES = "cache writes are logged without their lifetime, and are priced as 5-minute writes"
UNRECORDED_COMPACTION = "a compaction's own call is not in the log, so its cost is unknown"
SUBAGENT_ABSENT = "a sub-agent was started whose own log is absent, so its spend is left out"
PARENT_ABSENT = "a sub-agent's session is absent, so that session's own spend is left out"

_TITLE_CHARS = 200
_PATH_ARGUMENTS = ("file_path", "filePath", "notebook_path", "absolute_path", "path")
_SEARCH_TOOLS = frozenset(
    {"grep", "glob", "list", "ls", "grep_search", "search_file_content", "list_directory"}
)
# A reminder that the client adds after a prompt or a result does not change what the model is answering.
_PRECEDENCE = {"start": 0, "assistant": 0, "injected": 1, "tool_result": 2, "user": 3}
_FIRST = itemgetter(0)
_ANY = msgspec.json.Decoder()


class Where(TypedDict):
    """The fields that place an event."""

    run: str
    context: str
    position: int
    line: int | None
    part: int
    at_ms: int | None
    inherited: bool


def key_of(*identity: object) -> str:
    """A key for an event that the log gives no lasting id."""
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]


def describe(
    run: str,
    title: str | None = None,
    prompt: str | None = None,
    project: str | None = None,
    branch: str | None = None,
) -> Description:
    return Description(
        run=run,
        title=_one_line(title),
        first_prompt=_one_line(prompt),
        project=project or None,
        branch=_one_line(branch),
    )


def _one_line(text: str | None) -> str | None:
    line = " ".join((text or "").split(maxsplit=_TITLE_CHARS)[:_TITLE_CHARS])
    return f"{line[: _TITLE_CHARS - 1]}…" if len(line) > _TITLE_CHARS else line or None


def media_of(parts: msgspec.Raw) -> tuple[str, ...]:
    return media_in(attempt(_ANY, parts)) if opens_with(parts, "[") else ()


def next_position(previous: int, at_ms: int | None) -> int:
    """A position that keeps up with the clock, so that pieces of a log which are read apart fall in order."""
    clock = 0 if at_ms is None or at_ms > _LAST_POSITION_MS else at_ms - _FIRST_POSITION_MS
    return clock if clock > previous + STEP else previous + STEP


def shifted(where: Where, positions: int) -> Where:
    return {**where, "position": where["position"] + positions}


class RunLog:
    """The records of one run. Messages, calls and notes are kept only `with_text`."""

    def __init__(self, run: str, with_text: bool) -> None:
        self.run = run
        self.with_text = with_text
        self.records: list[Record] = []
        self.notices: list[Notice] = []
        self._assumed: set[str] = set()

    def assume(self, message: str, line: int | None = None, part: int = 0) -> None:
        """Say once, at its first place, what had to be assumed."""
        if message not in self._assumed:
            self._assumed.add(message)
            self.notices.append(Notice(kind="assumption", message=message, line=line, part=part))

    def lack(self, message: str, line: int | None = None, part: int = 0) -> None:
        """Note spend that is known to have happened and is not in the evidence, which makes a floor."""
        self.notices.append(Notice(kind="incomplete", message=message, line=line, part=part))

    def finish(self) -> list[Record]:
        for notice in self.notices:
            notice.run = self.run
        return [*self.records, *self.notices]

    def events(self) -> list[Event]:
        return [record for record in self.records if isinstance(record, Event)]


class Window:
    """One context as it is read: what is visible in it, its settings, and what the next request answers."""

    def __init__(self, log: RunLog, context: str) -> None:
        self.log = log
        self.context = context
        self.preceded_by: Preceding = "start"
        self.visible: dict[str, Message | Note] = {}
        self.settings: dict[str, str] = {}
        self._dropped: list[tuple[int, Message | Note]] = []

    def where(
        self, position: int, line: int | None, part: int, at_ms: int | None, inherited: bool = False
    ) -> Where:
        return Where(
            run=self.log.run,
            context=self.context,
            position=position,
            line=line,
            part=part,
            at_ms=at_ms,
            inherited=inherited,
        )

    def hear(self, role: Preceding) -> None:
        if _PRECEDENCE[role] > _PRECEDENCE[self.preceded_by]:
            self.preceded_by = role

    def say(
        self, where: Where, key: str, role: Role, text: str, media: Sequence[str] = (), **result: Any
    ) -> None:
        """Add a message. `media` and `result`, with `call`, `tool` and `status`, are a tool result's."""
        size_bytes, digest = measure_result(text) if role == "tool_result" else measure(text)
        message = Message(
            key=key, role=role, text=text, size_bytes=size_bytes, digest=digest, **where, **result
        )
        attach_media(message, media)
        self.visible[key] = message
        self.log.records.append(message)

    def call(self, where: Where, key: str, message: str, tool: str, content: bytes | msgspec.Raw) -> ToolCall:
        """Add a tool call whose arguments are the JSON `content`, spelled one way however it was saved."""
        arguments = attempt(_ANY, content)
        call = ToolCall(key=key, message=message, tool=tool, **where)
        if arguments is not None:
            call.arguments = json.dumps(arguments, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
        if isinstance(arguments, dict) and tool.lower() not in _SEARCH_TOOLS:
            paths = (arguments.get(name) for name in _PATH_ARGUMENTS)
            call.address = next((path for path in paths if isinstance(path, str)), None)
        self.log.records.append(call)
        return call

    def drop(
        self,
        where: Where,
        key: str,
        leaves: Callable[[Message | Note], bool],
        cause: Literal["rotation", "edit"] = "rotation",
    ) -> tuple[str, ...]:
        """Take out of the window whatever `leaves` picks, and return its keys."""
        subjects = tuple(subject for subject, held in self.visible.items() if leaves(held))
        return self.remove(where, key, subjects, cause)

    def remove(
        self, where: Where, key: str, subjects: tuple[str, ...], cause: Literal["rotation", "edit"]
    ) -> tuple[str, ...]:
        """Take these visible keys out of the window."""
        self._dropped += [(where["position"], self.visible.pop(subject)) for subject in subjects]
        if subjects:
            self.log.records.append(
                Visibility(key=key, subjects=subjects, state="absent", cause=cause, **where)
            )
        return subjects

    def visible_at(self, position: int) -> dict[str, Message | Note]:
        later_dropped = (
            held for _, held in self._dropped[bisect_right(self._dropped, position, key=_FIRST) :]
        )
        return {
            held.key: held for held in (*later_dropped, *self.visible.values()) if held.position <= position
        }

    def rewind(self, context: str, position: int) -> None:
        """Become the branch `context`, which starts after `position`. It costs only as much as is undone."""
        self.context, self.preceded_by = context, "start"
        if (kept := bisect_right(self._dropped, position, key=_FIRST)) < len(self._dropped):
            self.visible = dict(sorted(self.visible_at(position).items(), key=lambda item: item[1].position))
            del self._dropped[kept:]
        while self.visible and next(reversed(self.visible.values())).position > position:
            self.visible.popitem()

    def copy(self) -> Window:
        twin = Window(self.log, self.context)
        twin.visible, twin._dropped = dict(self.visible), list(self._dropped)
        return twin

    def summarise(
        self, where: Where, key: str, text: str | None, covers: tuple[str, ...], rotation: str | None
    ) -> None:
        size_bytes = None if text is None else measure(text)[0]
        note = Note(
            key=key,
            kind="summary",
            text=text,
            size_bytes=size_bytes,
            covers=covers,
            rotation=rotation,
            **where,
        )
        self.visible[key] = note
        self.log.records.append(note)

    def set(self, request: Event, setting: str, value: str | None, shown: bool = True) -> None:
        """Note the setting that `request` ran under. Only a change is recorded, just before the request."""
        if value is None:
            return
        if self.settings.get(setting, value) != value:
            where = self.where(
                request.position - 1, request.line, request.part, request.at_ms, request.inherited
            )
            key = f"{request.key}:{setting}"
            self.log.records.append(
                SettingChange(key=key, setting=setting, value=value if shown else None, **where)
            )
        self.settings[setting] = value
