"""One session's tree of entries and its bill: requests, rotations, withdrawals and setting changes."""

from __future__ import annotations

from typing import Any, Literal

from msgspec.structs import replace

from ledgerpress.readers.client_log import describe
from ledgerpress.readers.lines import without_values
from ledgerpress.readers.pi import fold_entries as fold
from ledgerpress.readers.pi.entries import (
    NULL,
    TYPES_READ,
    Body,
    SessionLine,
    as_typed,
    epoch_ms,
    is_set,
    load,
    text_of,
)
from ledgerpress.readers.pi.relatives import began_unnumbered, parent_of
from ledgerpress.readers.pi.side_calls import SideCalls
from ledgerpress.readers.pi.steps import Elsewhere, Peek, Settings, Step, key_from_content, tools_loosened
from ledgerpress.readers.pi.usage import meter
from ledgerpress.readers.probe import string
from ledgerpress.readers.source import measure
from ledgerpress.records import (
    MAIN_CONTEXT,
    Context,
    Description,
    Notice,
    Record,
    Request,
    Rotation,
    Run,
    SettingChange,
    Withdrawal,
)

# Entries take the even positions. The odd ones are for what happens just before a request and has no entry.
POSITIONS_PER_ENTRY = 2
_UNKNOWN_SPEND = "an entry of an unknown type or role records usage, which was not counted"
_PIECE_ABSENT = "this carries on from a part of the session that is absent, whose requests are not counted"
_USERS_SECTIONS = {
    "project_context": "instructions file",
    "addendum": "instructions file",
    "skills": "skills",
}
_NO_PROMPT = "a reply is logged with output but no prompt, so what its prompt cost is not counted"
_STREAMED_COMPACTIONS = ("compaction_end", "auto_compaction_end")


class Session:
    def __init__(
        self,
        header: SessionLine,
        line: int,
        index: int,
        elsewhere: Elsewhere,
        bill_only: bool,
        in_pieces: bool,
    ) -> None:
        self._needs_every_key = in_pieces or not bill_only
        self._in_pieces = in_pieces
        self._piece = 0
        self._is_opening = True
        self._by_key: dict[str, Step] = {}
        # The role and time of each saved message, which a printed stream of the session only repeats.
        self._saved: dict[tuple[str, int | str | None], Step] = {}
        self._replied_ms: int | None = None
        self._title: str | None = None
        # The first of each, by whether it was copied. A fork's own tells it from its parent.
        self._prompts = {False: "", True: ""}
        # Why `add` last returned None.
        self.was_repeat = False
        self.header = header
        self.run = header.id or "unnamed"
        self.header_position = (index + 1) * POSITIONS_PER_ENTRY
        self._run = Run(
            run=self.run,
            client="pi",
            parent_run=parent_of(header),
            started_ms=epoch_ms(header.timestamp),
            line=line,
        )
        self.records: list[Record] = [self._run]
        self.side_calls = SideCalls(self.records)
        # Only a named parent makes older entries inherited: unforked files hold some too.
        is_fork = header.parent_session or header.branched_from
        self.forked_ms = (self._run.started_ms or 0) if is_fork else 0
        self._unnumbered_times = elsewhere.unnumbered_times
        self._ids_are_stable = not began_unnumbered(header)
        self._repeats: dict[str, int] = {}
        self._said: set[str] = set()
        self._has_withdrawn = False
        settings = Settings(thinking=header.thinking_level)
        self._root = Step("", line, 0, 0, MAIN_CONTEXT, None, "start", settings, None, ())
        self._last = self._root
        self.passed_over: dict[str, int] = {}
        self._steps: dict[object, Step] = {}
        self._tips = {MAIN_CONTEXT: self._root}

    def begin_piece(self, piece: int) -> None:
        """What follows may repeat any part of what came before, and carries on from there."""
        self._piece, self._repeats, self._is_opening = piece, {}, True

    def description(self) -> Description:
        return describe(self.run, self._title, self._prompts[False] or self._prompts[True], self.header.cwd)

    def notice(
        self, kind: Literal["damage", "incomplete", "assumption", "unrecognised"], message: str, line: int
    ) -> None:
        """Damage is reported on every line, and anything else once."""
        if kind == "damage" or message not in self._said:
            self._said.add(message)
            self.records.append(Notice(kind=kind, message=message, run=self.run, line=line))

    def place(self, step: Step, **instead: object) -> dict[str, Any]:
        """The fields that every event of an entry shares."""
        at_ms = epoch_ms(step.timestamp)
        return {
            "run": self.run,
            "key": step.key,
            "position": step.position,
            "context": step.context,
            "at_ms": at_ms,
            "inherited": at_ms is not None and at_ms < self.forked_ms,
            "line": step.line,
            **instead,
        }

    def add(self, entry: SessionLine, line: int, index: int) -> Step | None:
        """Take the next entry. Returns None for one that repeats another or has no effect."""
        position = (index + 1) * POSITIONS_PER_ENTRY
        is_saved = entry.type == "message"
        if not is_saved and not self._adopt(entry, line, position):
            self.was_repeat = False
            return None
        step = self._attach(entry, line, position)
        if step is None:
            return None
        message = entry.message
        if entry.type != "message":
            self._add_other(entry, step)
        elif message is None:
            self.notice("damage", "the message entry holds no message", line)
        elif message.role == "assistant":
            self._add_reply(message, step)
        else:
            self._add_input(message, step)
        if self._in_pieces and is_saved and message:
            self._saved[message.role, message.timestamp] = step
        return step

    def _adopt(self, entry: SessionLine, line: int, position: int) -> bool:
        """Turn a stream's final events into entries, and pass over the types that are not read."""
        if entry.type == "message_end" and entry.message:
            entry.type = "message"
            saved = self._saved.get((entry.message.role, entry.message.timestamp))
            self._last = saved or self._last
            return saved is None
        if entry.type in _STREAMED_COMPACTIONS and is_set(entry.result):
            entry.type = "streamed_compaction"
            return not self._saved
        if entry.type in TYPES_READ:
            return True
        if entry.type == "session_info":
            self._title = string(entry.name)
        if entry.usage is not None:
            self.notice("incomplete", _UNKNOWN_SPEND, line)
        if entry.id:
            # It stands for its parent, so that a label or an unknown type neither starts nor ends a branch.
            self._steps.setdefault(entry.id, self._parent(entry))
            self.passed_over.setdefault(entry.id, position)
        return False

    def _parent(self, entry: SessionLine) -> Step:
        if isinstance(entry.parent_id, str):
            # A parent that was lost to damage is taken to have followed the entry before it.
            return self._steps.setdefault(entry.parent_id, self._last)
        return self._root if entry.parent_id is None else self._last

    def _attach(self, entry: SessionLine, line: int, position: int) -> Step | None:
        steps, name = self._steps, entry.id
        timestamp: str | int | None = entry.timestamp
        if name in steps and steps[name].timestamp == timestamp:
            self.was_repeat = self._in_pieces
            return None
        unnumbered = self._unnumbered_times
        if name and timestamp and self._ids_are_stable and not (unnumbered and timestamp in unnumbered):
            key = f"pi:{name}@{timestamp}"
        else:
            timestamp = timestamp or (entry.message.timestamp if entry.message else None)
            key = self._key_without_id(entry, timestamp)
            if twin := self._by_key.get(key):
                self._last, self.was_repeat = twin, True
                if name:
                    steps[name] = twin
                return None
        if (parent := steps.get(entry.parent_id)) is None:
            if self._is_opening and isinstance(entry.parent_id, str):
                self.notice("incomplete", _PIECE_ABSENT, line)
            parent = self._parent(entry)
        self._is_opening = False
        context = parent.context
        if self._tips[context] is not parent:
            context = f"branch-{len(self._tips)}"
            self.records.append(
                Context(
                    run=self.run,
                    context=context,
                    kind="branch",
                    parent=parent.context,
                    branched_at=parent.position,
                    line=line,
                )
            )
        self._last = self._tips[context] = step = Step(
            key,
            line,
            position,
            parent.position,
            context,
            timestamp,
            parent.preceding,
            parent.settings,
            parent.last_sent,
            parent.peeks,
            self._piece,
        )
        if self._in_pieces:
            self._by_key[key] = step
        if name:
            steps[name] = step
        return step

    def _key_without_id(self, entry: SessionLine, timestamp: str | int | None) -> str:
        message = entry.message
        is_plain_result = (
            message and message.role == "toolResult" and message.tool_name not in fold.FOLD_TOOLS
        )
        if is_plain_result and not (self._needs_every_key or (message and message.usage)):
            # Half of all lines, and no record of the bill refers to them.
            return ""
        key = key_from_content(entry, timestamp or self.run)
        if key in self._repeats:
            self._repeats[key] += 1
            return f"{key}.{self._repeats[key]}"
        self._repeats[key] = 1
        return key

    def _add_reply(self, message: Body, step: Step) -> None:
        ended_ms = self._replied_ms = epoch_ms(step.timestamp)
        started_ms = message.timestamp
        stop_reason, usage = message.stop_reason, message.usage
        request = Request(
            run=self.run,
            key=step.key,
            position=step.position,
            context=step.context,
            at_ms=started_ms if isinstance(started_ms, int) else ended_ms,
            inherited=ended_ms is not None and ended_ms < self.forked_ms,
            line=step.line,
            model=message.response_model or message.model,
            provider=message.provider,
            ended_ms=ended_ms,
            preceded_by=step.preceding,
            response=message.response_id,
        )
        if request.model != message.model:
            request.selected_model = message.model
        if message.response_id and usage:
            # Local servers draw their ids from a small range, so the id alone would merge distinct calls.
            prompt = usage.input + usage.cache_read + usage.cache_write
            request.key = f"pi:{message.response_id}+{prompt}+{usage.output}"
        if stop_reason == "error" or stop_reason == "aborted":
            request.status = "error" if stop_reason == "error" else "aborted"
        else:
            step.preceding = "assistant"
        settings = step.settings
        thinking = message.thinking_level or settings.thinking
        if (
            message.model != settings.model
            or message.provider != settings.provider
            or thinking != settings.thinking
        ):
            step.settings = replace(
                settings, model=message.model, provider=message.provider, thinking=thinking
            )
        loosened = message.diagnostics is not NULL and tools_loosened(message)
        if loosened == "before":
            step.settings = replace(step.settings, tools=step.key)
        if meter(request, usage) and step.last_sent is not step.settings:
            self._add_setting_changes(step)
        if loosened == "after":
            step.settings = replace(step.settings, tools=step.key)
        if request.output and not (request.cache_read or request.input_fresh or request.cache_write):
            self.notice("assumption", _NO_PROMPT, step.line)
        if step.peeks:
            self._withdraw(step, request)
        self.records.append(request)

    def _add_setting_changes(self, step: Step) -> None:
        """Compare with the last metered request, so that a setting changed and changed back is no change."""
        before, now = step.last_sent, step.settings
        step.last_sent = now
        if before is None:
            return
        for setting, value in now.changes_since(before).items():
            place = self.place(step, key=f"{step.key}/{setting}", position=step.position - 1)
            self.records.append(SettingChange(**place, setting=setting, value=value))

    def _withdraw(self, step: Step, request: Request) -> None:
        """The log never says so, but a result leaves once any assistant message has followed it."""
        leaving = [peek for peek in step.peeks if peek.answered]
        step.peeks = tuple(replace(peek, answered=True) for peek in step.peeks if not peek.answered)
        step.withdrawn = tuple(peek.message for peek in leaving)
        for peek in leaving:
            self._has_withdrawn = True
            place = self.place(step, key=f"{step.key}/{peek.message}", at_ms=request.at_ms)
            self.records.append(
                Withdrawal(**place, request=request.key, message=peek.message, size_bytes=peek.size_bytes)
            )

    def _add_input(self, message: Body, step: Step) -> None:
        role = message.role
        if role == "toolResult":
            if step.preceding != "user":
                step.preceding = "tool_result"
            if message.usage is not None:
                self.side_calls.add_result(self.place(step), step, message, self._replied_ms)
            elif message.tool_name == "subagent":
                self.side_calls.note_unsummed(self.place(step), step, message, self._replied_ms)
            if message.tool_name in fold.FOLD_TOOLS and fold.is_ephemeral(message):
                step.peeks += (Peek(step.key, measure(text_of(load(message.content)))[0]),)
        elif role == "user" or (role == "bashExecution" and not message.exclude_from_context):
            step.preceding = "user"
            is_copy = bool(self.forked_ms) and self.place(step)["inherited"]
            self._prompts[is_copy] = self._prompts[is_copy] or as_typed(text_of(load(message.content)))
        elif role == "system":
            if is_set(message.sections) or is_set(message.content):
                sections = load(message.sections)
                part = _USERS_SECTIONS.get(" ".join(sorted(sections))) if isinstance(sections, dict) else None
                step.settings = replace(step.settings, system=step.key, system_part=part)
            if is_set(message.tools_added) or is_set(message.tools_removed):
                step.settings = replace(step.settings, tools=step.key)
        elif message.usage is not None:
            self.notice("incomplete", _UNKNOWN_SPEND, step.line)
        elif role in ("custom", "hookMessage") and step.preceding != "user":
            step.preceding = "injected"

    def _add_other(self, entry: SessionLine, step: Step) -> None:
        match entry.type:
            case "custom":
                self._add_custom(entry, step)
            case "compaction" | "streamed_compaction":
                self._add_summary(entry, step, "compaction")
                self.records.append(Rotation(**self.place(step), kind="compaction"))
            case "branch_summary":
                self._add_summary(entry, step, "summary")
            case "usage":
                self.side_calls.add_usage(self.place(step), step, entry, self._replied_ms)
            case "model_change":
                model = entry.model_id
                step.settings = replace(step.settings, model=model, chosen=model, provider=entry.provider)
            case "thinking_level_change":
                step.settings = replace(step.settings, thinking=entry.thinking_level)
            case "custom_message" if step.preceding != "user":
                step.preceding = "injected"

    def _add_summary(self, entry: SessionLine, step: Step, kind: Literal["compaction", "summary"]) -> None:
        self.side_calls.add(self.place(step), step, kind, entry.usage, is_pis_own=not entry.from_hook)

    def _add_custom(self, entry: SessionLine, step: Step) -> None:
        try:
            step.fold_entry = found = fold.fold_entry(entry)
        except ValueError as error:
            if fold.is_event(entry):
                self.notice("damage", f"the pi-fold event is not valid ({without_values(error)})", step.line)
            else:
                message = "a pi-fold record has an unknown shape, so what it folded is taken to be visible"
                self.notice("unrecognised", message, step.line)
            return
        if isinstance(found, fold.FoldEvent):
            self._add_fold_event(found, step)
        elif isinstance(found, fold.FoldState) and is_set(found.clips):
            self.notice("assumption", "tool results that pi-fold clipped are taken to be whole", step.line)

    def _add_fold_event(self, event: fold.FoldEvent, step: Step) -> None:
        if event.seq == 1 and (step.peeks or self._has_withdrawn):
            step.peeks = ()
            message = "Pi restarted, which is taken to bring withdrawn results back, as in pi-fold 2.0"
            self.notice("assumption", message, step.line)
        if isinstance(event, fold.Capacity):
            self._run.budget_tokens = event.budget_tokens or self._run.budget_tokens
        elif isinstance(event, fold.Commit) and event.freed_something:
            self.records.append(
                Rotation(
                    **self.place(step), kind="commit", trigger=event.trigger, freed_tokens=event.freed_tokens
                )
            )
        elif isinstance(event, fold.BriefWritten) and event.usage is not None:
            self.side_calls.add(self.place(step), step, "summary", event.usage, event.model, event.provider)
