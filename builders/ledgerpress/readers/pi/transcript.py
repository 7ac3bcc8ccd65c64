"""The text of a session: messages, tool calls, summaries and briefs, and when each left the window."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from ledgerpress.readers.pi import canon
from ledgerpress.readers.pi import fold_entries as fold
from ledgerpress.readers.pi.entries import Body, SessionLine, epoch_ms, load, text_of
from ledgerpress.readers.pi.folds import Folds
from ledgerpress.readers.pi.geometry import Geometry
from ledgerpress.readers.pi.session import POSITIONS_PER_ENTRY, Session
from ledgerpress.readers.pi.steps import Step
from ledgerpress.readers.pi.window import Changes, Item, Window
from ledgerpress.readers.source import measure
from ledgerpress.readers.stamps import attach_media, measure_result
from ledgerpress.records import Message, Note, OfferedTool, Prefix, Record, Role, ToolCall, Visibility
from ledgerpress.wire.blocks import media_in

Cause = Literal["rotation", "withdrawal", "edit", "expansion", "failure"]
_FAILURE_CHARS = 60
_ROLES: dict[str, Role] = {
    "system": "system",
    "user": "user",
    "assistant": "assistant",
    "toolResult": "tool_result",
    "bashExecution": "injected",
    "custom": "injected",
    "hookMessage": "injected",
}


class Transcript:
    """Adds to a session's records. The window is a fact of the branch, and the text a fact of the entry."""

    def __init__(self, session: Session, files: Sequence[Path], results_only: bool) -> None:
        self._results_only = results_only
        self._geometry = Geometry(files)
        self._session = session
        self._fold_records: dict[str, fold.Fold] = {}
        self._fold_steps: dict[str, Step] = {}
        self._window = Window(Folds(self._fold_records))
        self._window_position = 0
        self._history: dict[int, tuple[SessionLine, Step]] = {}
        self._calls: dict[str | None, ToolCall] = {}
        self._offered: set[str] = set()
        self._articles: set[str] = set()
        self._commit: str | None = None

    def add(self, entry: SessionLine, step: Step) -> None:
        if step.parent_position != self._window_position:
            self._go_to(step.parent_position)
        self._window_position = step.position
        self._history[step.position] = (entry, step)
        body = entry.message
        # Nearly every entry is a message that takes nothing out of the window.
        if self._results_only and body and entry.type == "message" and not step.withdrawn:
            if entry.id:
                self._window.positions[entry.id] = step.position
            if body.role == "toolResult" and not body.exclude_from_context:
                self._add_result(body, step, step.key)
                self._window.add(step.key, Item(entry.id, step.position))
            return
        self._add_text(entry, step)
        self._session.records += self._move(self._window, entry, step)

    def _go_to(self, position: int) -> None:
        """Undo the window back to where the two paths part, or else start again, and replay the rest."""
        here, ahead = self._window_position, []
        while here != position:
            entry, step = self._history[max(here, position)]
            if position > here:
                ahead.append((entry, step))
                position = step.parent_position
            elif _only_adds(entry, step):
                self._window.forget(step.key, entry.id)
                here = step.parent_position
            else:
                self._window, here = Window(Folds(self._fold_records)), 0
        for entry, step in reversed(ahead):
            self._move(self._window, entry, step)

    def _back_from(self, position: int) -> Iterator[tuple[SessionLine, Step]]:
        while position in self._history:
            yield self._history[position]
            position = self._history[position][1].parent_position

    def _add_text(self, entry: SessionLine, step: Step) -> None:
        event = step.fold_entry
        if body := _body_in_window(entry):
            self._add_message(body, step, step.key)
        elif entry.type == "compaction" and entry.system_message:
            self._add_message(entry.system_message, step, f"{step.key}/system")
        elif entry.type == "branch_summary":
            self._session.records.append(self._note(step, text_of(load(entry.summary)), kind="summary"))
        elif isinstance(event, fold.Commit) and event.freed_something:
            self._commit = step.key
        elif isinstance(event, fold.PrefixMeasured):
            self._session.records.append(
                Prefix(
                    **self._session.place(step),
                    change=event.change,
                    chars=event.chars,
                    identical_chars=event.identical_chars,
                    previous_chars=event.previous_chars,
                    allowed_chars=self._geometry.allowed_chars(
                        event, step, self._back_from(step.parent_position)
                    ),
                )
            )

    def _add_message(self, body: Body, step: Step, key: str) -> None:
        if body.role == "toolResult":
            self._add_result(body, step, key)
            return
        if self._results_only:
            return
        content = load(body.content)
        message = self._message(step, key, _ROLES.get(body.role, "injected"), _text_sent(body, content))
        self._session.records.append(message)
        if body.role == "assistant":
            self._commit = None
            # The calls of a failed message never run.
            if isinstance(content, list) and not body.failed:
                self._add_calls(content, step)
        elif isinstance(tools := load(body.tools_added), list):
            names = (tool.get("name") if isinstance(tool, dict) else tool for tool in tools)
            for name in names:
                if isinstance(name, str) and name not in self._offered:
                    self._offered.add(name)
                    self._session.records.append(
                        OfferedTool(run=self._session.run, tool=name, line=step.line)
                    )

    def _add_calls(self, blocks: list[Any], step: Step) -> None:
        for number, block in enumerate(blocks):
            if not isinstance(block, dict) or block.get("type") != "toolCall":
                continue
            tool, arguments = _string(block, "name") or "unnamed", block.get("arguments")
            address = _string(arguments, "id" if tool in fold.FOLD_TOOLS else "path") or _string(
                arguments, "file_path"
            )
            if address and tool in canon.CANON_TOOLS:
                address = canon.address_of(address, self._session.header.cwd, self._articles)
            call = ToolCall(
                **self._session.place(step, key=f"{step.key}/{number}"),
                tool=tool,
                message=step.key,
                action=_string(arguments, "action"),
                address=address,
                arguments=None if arguments is None else msgspec.json.encode(arguments).decode(),
            )
            self._calls[_string(block, "id")] = call
            self._session.records.append(call)

    def _add_result(self, body: Body, step: Step, key: str) -> None:
        content = load(body.content)
        message = self._message(step, key, "tool_result", text_of(content))
        # Nearly every result is one block of text.
        if isinstance(content, list) and len(content) > bool(message.text):
            attach_media(message, media_in(content))
        self._session.records.append(message)
        call = self._calls.get(body.tool_call_id)
        message.call = call.key if call else None
        message.tool = body.tool_name or (call.tool if call else None)
        message.status = "error" if body.is_error else "ok"
        if body.is_error:
            return
        action = call.action if call else None
        if message.tool in fold.FOLD_TOOLS:
            ephemeral = fold.is_ephemeral(body)
            if ephemeral or (action or _string(load(body.details), "action")) == "peek":
                message.ephemeral = ephemeral
        elif message.tool in canon.CANON_TOOLS and call:
            message.status = canon.status_of(action, message.text or "")
            if action == "write" and (address := canon.address_written(message.text or "")):
                call.address = address
                self._articles.add(address)

    def _move(self, window: Window, entry: SessionLine, step: Step) -> list[Record]:
        """Apply an entry to a window. Returns the changes, with any text that stands in for what left."""
        if entry.id:
            window.positions[entry.id] = step.position
        if body := _body_in_window(entry):
            return self._enter(window, entry, body, step)
        match entry.type, step.fold_entry:
            case "compaction", _:
                return self._compact(window, entry, step)
            case "branch_summary", _:
                window.add(step.key, Item(entry.id, step.position))
            case "context_edit", _:
                return self._edit(window, entry, step)
            case _, fold.FoldRecord(fold=record):
                self._fold_records[record.id], self._fold_steps[record.id] = record, step
                return self._refold(window, step) if record.id in window.folds.in_force else []
            case _, fold.FoldState() as state if window.folds.apply(state):
                return self._refold(window, step)
            case _, fold.FoldEvent(seq=1):
                returning, window.withdrawn = sorted(window.withdrawn), set()
                return self._visibility(step, window.review(returning), "expansion")
        return []

    def _enter(self, window: Window, entry: SessionLine, body: Body, step: Step) -> list[Record]:
        window.add(step.key, Item(entry.id, step.position, outlives_compaction=body.role != "system"))
        records: list[Record] = []
        if step.withdrawn:
            window.withdrawn.update(step.withdrawn)
            records += self._visibility(step, window.review(step.withdrawn), "withdrawal", step.position - 1)
        if body.role == "assistant" and body.failed:
            window.dropped.add(step.key)
            records += self._visibility(step, window.review([step.key]), "failure")
        return records

    def _compact(self, window: Window, entry: SessionLine, step: Step) -> list[Record]:
        first_kept = entry.first_kept_entry_id or ""
        kept_from = window.positions.get(first_kept) or self._session.passed_over.get(
            first_kept, step.position
        )
        if entry.first_kept_entry_id is None and entry.first_kept_entry_index is not None:
            kept_from = self._session.header_position + entry.first_kept_entry_index * POSITIONS_PER_ENTRY
        window.compacted_at, window.kept_from = step.position, min(kept_from, step.position)
        window.add(step.key, Item(entry.id, step.position, outlives_compaction=False))
        if entry.system_message:
            window.add(f"{step.key}/system", Item(None, step.position, outlives_compaction=False))
        changes = window.review_all()
        covers = tuple(key for key in changes.get("absent", ()) if not self._is_system(window, key))
        summary = self._note(
            step, text_of(load(entry.summary)), kind="summary", covers=covers, rotation=step.key
        )
        return [summary, *self._visibility(step, changes, "rotation")]

    def _is_system(self, window: Window, key: str) -> bool:
        item = window.items.get(key)
        if item is None or item.outlives_compaction:
            return False
        entry, step = self._history[item.position]
        return entry.type != "compaction" or key != step.key

    def _edit(self, window: Window, entry: SessionLine, step: Step) -> list[Record]:
        target = window.keys.get(entry.target_id or "")
        if target is None:
            return []
        window.dropped.add(target)
        records: list[Record] = []
        replacement = load(entry.replacement)
        edited = self._history[window.items[target].position][0].message
        if replacement is not None and not (edited and edited.failed):
            content = replacement.get("content") if isinstance(replacement, dict) else replacement
            window.add(step.key, window.items[target])
            records.append(self._message(step, step.key, "injected", text_of(content)))
        return records + self._visibility(step, window.review([target, step.key]), "edit")

    def _refold(self, window: Window, step: Step) -> list[Record]:
        records: list[Record] = []
        for name in window.rebrief(step.key):
            key, brief = window.briefs[name]
            covers = [
                window.keys.get(part.ref.entry_id)
                if part.ref
                else window.briefs.get(part.fold_id or "", [None])[0]
                for part in self._fold_records[name].parts
            ]
            note = self._note(step, brief.text, kind="brief", author=brief.author, rotation=self._commit)
            note.key, note.covers = key, tuple(covered for covered in covers if covered)
            # The line is where the text stands: the fold's record, unless a state rewrote it.
            if name not in window.folds.rewritten and self._fold_steps[name].piece == step.piece:
                note.line = self._fold_steps[name].line
            records.append(note)
        changes = window.review_all()
        opened: Changes = {"visible": changes.pop("visible")} if "visible" in changes else {}
        return (
            records
            + self._visibility(step, changes, "rotation")
            + self._visibility(step, opened, "expansion")
        )

    def _message(self, step: Step, key: str, role: Role, text: str) -> Message:
        # Pi's only stamp ends in a bracket, before any word of a failure. Nearly every line is asked this.
        is_stamped = role == "tool_result" and "]" in text[-_FAILURE_CHARS:]
        size_bytes, digest = measure_result(text) if is_stamped else measure(text)
        at_ms = epoch_ms(step.timestamp)
        # Spelt out, as `place` is slow for something that nearly every line needs.
        return Message(
            run=self._session.run,
            key=key,
            position=step.position,
            context=step.context,
            at_ms=at_ms,
            inherited=at_ms is not None and at_ms < self._session.forked_ms,
            line=step.line,
            role=role,
            text=text,
            size_bytes=size_bytes,
            digest=digest,
        )

    def _note(self, step: Step, text: str, **fields: Any) -> Note:
        return Note(**self._session.place(step), text=text, size_bytes=measure(text)[0], **fields)

    def _visibility(
        self, step: Step, changes: Changes, cause: Cause, position: int | None = None
    ) -> list[Record]:
        return [
            Visibility(
                **self._session.place(
                    step, key=f"{step.key}/{cause}/{state}", position=position or step.position
                ),
                subjects=tuple(keys),
                state=state,
                cause=cause,
            )
            for state, keys in changes.items()
        ]


def _only_adds(entry: SessionLine, step: Step) -> bool:
    event = step.fold_entry
    refolds = isinstance(event, fold.FoldRecord | fold.FoldState)
    restarts = isinstance(event, fold.FoldEvent) and event.seq == 1
    return not (step.withdrawn or refolds or restarts or entry.type in ("compaction", "context_edit"))


def _body_in_window(entry: SessionLine) -> Body | None:
    """The message that an entry sends to the model, if any."""
    if entry.type == "custom_message":
        return Body("custom", entry.content)
    body = entry.message
    return (
        body
        if entry.type == "message" and body and body.role in _ROLES and not body.exclude_from_context
        else None
    )


def _text_sent(body: Body, content: object) -> str:
    if body.role not in ("bashExecution", "system"):
        return text_of(content)
    parts = [text_of(content)]
    if body.role == "bashExecution":
        parts += [text_of(load(body.command)), text_of(load(body.output))]
    elif body.role == "system" and isinstance(sections := load(body.sections), dict):
        parts += [text_of(section) for section in sections.values()]
    return "\n".join(part for part in parts if part)


def _string(mapping: object, name: str) -> str | None:
    value = mapping.get(name) if isinstance(mapping, dict) else None
    return value if isinstance(value, str) else None
