"""One context of a run: its window, its requests, and the moves that a policy may make.

Every move writes its own records, so that a policy cannot change the window and leave the ledger behind.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from typing import Any, Literal

from ledgerpress import records
from ledgerpress.lab.chat import (
    Call,
    ChatMessage,
    Model,
    NotSent,
    Prompt,
    Reply,
    Tool,
    Unusable,
    WindowFull,
    estimate_tokens,
)
from ledgerpress.lab.policy import Result, Retention, Rotation
from ledgerpress.lab.recorder import Recorder
from ledgerpress.lab.window import Entry, Window, flatten, keys_of
from ledgerpress.records import MAIN_CONTEXT, Preceding, RequestKind, RotationKind
from ledgerpress.wire.blocks import shared_start

Handler = Callable[[Call], Result]
NoteKind = Literal["summary", "brief", "notes"]

_STANDING_IN = ("compaction", "summary", "notes")
_AGAIN = "\nYour last attempt was cut off or empty. Reply now, in half the length."
_UNDONE = "a summary or notes came back cut off or empty, twice, so the history was kept past the budget"


@dataclass(frozen=True)
class Limits:
    budget_tokens: int
    window_tokens: int
    requests_per_step: int


class Session:
    """`before_cut` is the conversation as the provider has it cached, while a rotation makes room.

    `page_chars` is the most that a policy should bring back at once, where a message can be of any size.
    """

    page_chars: int | None = None

    def __init__(
        self,
        model: Model,
        recorder: Recorder,
        limits: Limits,
        system: str,
        rotation: Rotation,
        retentions: Sequence[Retention] = (),
        plan: str = "",
        context: str = MAIN_CONTEXT,
    ) -> None:
        self.window = Window()
        self.plan = plan
        self.handlers: dict[str, Handler] = {}
        self.step_prompts: list[Prompt] = []
        self.before_cut: list[Entry] = []
        self._model, self._recorder, self._limits, self._context = model, recorder, limits, context
        self._rotation, self._retentions = rotation, retentions
        self._preceded_by: Preceding = "start"
        self._sent: tuple[Prompt, list[Entry]] | None = None
        self._withdrawn: list[Entry] = []
        self._rotation_key: str | None = None
        self._tokens_per_estimate = 1.0
        self._calls = self._subagents = 0
        key = recorder.message(context, "system", system).key
        self.window.pinned["system"] = Entry(ChatMessage("system", system), key)

    @property
    def budget_tokens(self) -> float:
        """The budget in the window's estimated tokens: smaller where the provider counts more than we do."""
        return self._limits.budget_tokens / self._tokens_per_estimate

    def over(self, share: float = 1.0) -> bool:
        """Whether the window holds more than this share of the budget."""
        return self.window.tokens() > share * self.budget_tokens

    def offer(self, tool: Tool, handler: Handler) -> None:
        self.window.tools.append(tool)
        self.handlers[tool.name] = handler

    def take_back(self, name: str) -> tuple[Tool, Handler]:
        tool = next(tool for tool in self.window.tools if tool.name == name)
        self.window.tools.remove(tool)
        return tool, self.handlers.pop(name)

    def ask(self, kind: RequestKind, instructions: str, text: str, may_be_empty: bool = False) -> str:
        """Make a call outside the conversation, which is billed out of band.

        In a rotation, a summary or notes that are cut off or empty are asked for once more. Then it raises
        Unusable, which undoes the rotation unless the policy has something else to put in their place.
        """
        stands_in = self._rotation_key is not None and kind in _STANDING_IN
        for again in ("", _AGAIN):
            prompt = Prompt((ChatMessage("system", instructions), ChatMessage("user", text + again)))
            reply = self._request(prompt, kind)[0]
            is_said = may_be_empty or reply.silence_is_meant or reply.message.text.strip()
            if not stands_in or (is_said and not reply.cut_off):
                return reply.message.text
        raise Unusable

    def ask_after(self, kind: RequestKind, text: str) -> str | None:
        """Ask at the end of `before_cut`, so that little is sent afresh. None if no whole text came back."""
        if not self.before_cut:
            return None
        messages = (*(entry.message for entry in self.before_cut), ChatMessage("user", text))
        reply = self._request(Prompt(messages, tuple(self.window.tools)), kind, self.before_cut)[0]
        return None if reply.cut_off or reply.message.calls else reply.message.text

    def target_of(self, call: Call) -> str:
        """The file, article or fold that a call aims at, if its tool has one."""
        return next((call.text(t.address or "") for t in self.window.tools if t.name == call.tool), "")

    def inject(self, label: str, text: str) -> None:
        """Add to the current turn something that the user did not write."""
        self.window.current.append(self._injected(label, text))
        self._preceded_by = "injected"

    def pin(self, label: str, text: str, covers: Sequence[Entry] | None = None) -> None:
        """Put text at the head of the window, in place of any with this label. With `covers` it is notes."""
        if old := self.window.pinned.get(label):
            self._set_visibility([old], "absent", "edit")
        self.window.pinned[label] = (
            self._injected(label, text)
            if covers is None
            else self.note("notes", label, text, [*([old] if old else []), *covers], "agent")
        )

    def note(self, kind: NoteKind, label: str, text: str, covers: Sequence[Entry], author: str) -> Entry:
        """Record text that stands for other entries. The caller puts it in `window.stand_ins`."""
        note = self._recorder.event(
            records.Note,
            self._context,
            kind=kind,
            text=text,
            size_bytes=len(text.encode()),
            covers=keys_of(covers),
            author=author,
            rotation=self._rotation_key,
        )
        return Entry(_labelled(label, text), note.key)

    @contextmanager
    def rotating(self, kind: RotationKind, trigger: str = "budget") -> Iterator[records.Rotation]:
        """Record what happens inside as one rotation, with the tokens it freed and the pause it caused."""
        before_tokens, started_ms = self.window.tokens(), self._model.now_ms()
        rotation = self._recorder.event(
            records.Rotation, self._context, kind=kind, trigger=trigger, at_ms=started_ms
        )
        self._rotation_key = rotation.key
        held = self.window.stand_ins[:], [turn[:] for turn in self.window.turns]
        try:
            yield rotation
        except Unusable:
            self._undo(rotation, *held)
            raise
        finally:
            self._rotation_key = None
        rotation.duration_ms = max(0, self._model.now_ms() - started_ms)
        if rotation.freed_tokens is None:
            freed = (before_tokens - self.window.tokens()) * self._tokens_per_estimate
            rotation.freed_tokens = max(0, round(freed))

    def evict(self, turns: slice, recoverable: bool = False) -> list[Entry]:
        """Take finished turns out of the window, and return their messages."""
        entries = flatten(self.window.turns[turns])
        del self.window.turns[turns]
        self._left(entries, recoverable)
        return entries

    def evict_stand_ins(self, count: int, recoverable: bool = False) -> list[Entry]:
        """Take the oldest summaries or briefs out of the window."""
        entries = self.window.stand_ins[:count]
        del self.window.stand_ins[:count]
        self._set_visibility(entries, "recoverable" if recoverable else "absent")
        return entries

    def stub(self, results: list[Entry], placeholder: str) -> None:
        """Put a placeholder in place of tool results. Their calls stay answered."""
        for result in results:
            self.window.replace(result, Entry(replace(result.message, text=placeholder)))
        self._left(results, recoverable=False)

    def withdraw(self, results: list[Entry], placeholder: str) -> None:
        """Take back ephemeral results, which the model can ask for again."""
        for result in results:
            self.window.replace(result, Entry(replace(result.message, text=placeholder)))
        self._set_visibility(results, "recoverable", "withdrawal")
        self._withdrawn += results

    def put_away(self, entry: Entry, pointer: str) -> None:
        """Show `pointer` in place of a message whose text the policy keeps within the model's reach."""
        key = self._recorder.message(self._context, "injected", pointer).key
        self.window.replace(entry, Entry(replace(entry.message, text=pointer), key))
        self._set_visibility([entry], "recoverable", "rotation" if self._rotation_key else "edit")

    def subagent(self, system: str) -> Session:
        """A new, empty context that shares this one's model and limits."""
        self._subagents += 1
        context = f"subagent-{self._subagents}"
        self._recorder.records.append(
            records.Context(run=self._recorder.run, context=context, kind="subagent", parent=self._context)
        )
        return Session(self._model, self._recorder, self._limits, system, Rotation(), context=context)

    def take_turn(self, text: str, asks: bool = False) -> tuple[records.Message, records.Message]:
        """Send a user's message and serve tool calls until the model stops. Returns it and the last reply."""
        asked = self._recorder.message(self._context, "user", text)
        self.window.current = [Entry(ChatMessage("user", text), asked.key)]
        self._preceded_by = "user"
        self.step_prompts = []
        if asks:
            for retention in self._retentions:
                retention.question_arrived(self, text)
        for _ in range(self._limits.requests_per_step):
            answer, calls = self._converse()
            for call, record in calls:
                self._serve(call, record)
            if not calls:
                break
        self.window.turns.append(self.window.current)
        self.window.current = []
        return asked, answer

    def _converse(self) -> tuple[records.Message, list[tuple[Call, records.ToolCall]]]:
        limits = self._limits
        wall_tokens = limits.budget_tokens if self._rotation.stays_in_budget else limits.window_tokens
        try:
            self._make_room(self._sent[1] if self._sent else ())
        except Unusable:
            wall_tokens = limits.window_tokens
        if self.window.tokens() * self._tokens_per_estimate > wall_tokens:
            raise WindowFull
        prompt = self.window.prompt()
        self._compare_prefix(prompt)
        reply, request = self._request(prompt, "conversation")
        self._sent = prompt, self.window.entries()
        self.step_prompts.append(prompt)
        if reply.usage:
            self._tokens_per_estimate = max(1.0, reply.usage.prompt / estimate_tokens(len(prompt.rendered)))
        for result in self._withdrawn:
            self._recorder.event(
                records.Withdrawal,
                self._context,
                request.position,
                request=request.key,
                message=result.key,
                size_bytes=len(result.message.text.encode()),
            )
        self._withdrawn = []

        answer = self._recorder.message(
            self._context, "assistant", reply.message.text, position=request.position
        )
        # Some servers leave call ids out, or repeat them.
        calls = [
            replace(call, id=f"call{self._calls + at:05}") for at, call in enumerate(reply.message.calls)
        ]
        self._calls += len(calls)
        self.window.current.append(Entry(replace(reply.message, calls=tuple(calls)), answer.key))
        return answer, [(call, self._record_call(call, answer)) for call in calls]

    def _make_room(self, sent: Sequence[Entry]) -> None:
        entries, known = self.window.entries(), set(sent)
        unsent = sum(1 for _ in takewhile(lambda entry: entry not in known, reversed(self.window.current)))
        self.before_cut = entries[: len(entries) - unsent]
        try:
            self._rotation.make_room(self)
        finally:
            self.before_cut = []

    def _request(
        self, prompt: Prompt, kind: RequestKind, follows: Sequence[Entry] = ()
    ) -> tuple[Reply, records.Request]:
        """`follows` are the entries that the prompt starts with, if it is no part of the conversation."""
        started_ms = self._model.now_ms()

        def record(**fields: Any) -> records.Request:
            return self._recorder.event(
                records.Request,
                self._context,
                kind=kind,
                model=self._model.name,
                at_ms=started_ms,
                preceded_by=self._preceding() if kind == "conversation" else None,
                **fields,
            )

        try:
            reply = self._model.reply(prompt)
        except NotSent:
            raise
        except BaseException as error:
            record(status="aborted" if isinstance(error, KeyboardInterrupt) else "error")
            raise
        for _ in range(reply.retries):
            record(status="error")
        return reply, record(ended_ms=self._model.now_ms(), **(asdict(reply.usage) if reply.usage else {}))

    def _preceding(self) -> Preceding:
        return self._preceded_by if self._sent else "start"

    def _compare_prefix(self, prompt: Prompt) -> None:
        """Only rewrites are recorded: a plain append explains itself."""
        if self._sent is None or prompt.rendered.startswith(self._sent[0].rendered):
            return
        previous, entries = self._sent
        self._recorder.event(
            records.Prefix,
            self._context,
            change="rewrite",
            chars=len(prompt.rendered),
            previous_chars=len(previous.rendered),
            identical_chars=shared_start(previous.rendered, prompt.rendered),
            allowed_chars=self.window.chars_unchanged_since(previous, entries),
        )

    def _record_call(self, call: Call, answer: records.Message) -> records.ToolCall:
        return self._recorder.event(
            records.ToolCall,
            self._context,
            answer.position,
            tool=call.tool,
            message=answer.key,
            action=call.text("action") or None,
            address=self.target_of(call) or None,
            arguments=call.arguments if call.parsed is not None else json.dumps(call.arguments),
        )

    def _result_of(self, call: Call) -> Result:
        if call.tool not in self.handlers:
            return Result(f"There is no such tool. The tools are: {', '.join(self.handlers)}.", "error")
        if call.parsed is None:
            return Result("The arguments must be a JSON object.", "error")
        return self.handlers[call.tool](call)

    def _serve(self, call: Call, record: records.ToolCall) -> None:
        result = self._result_of(call)
        message = self._recorder.message(
            self._context,
            "tool_result",
            result.text,
            call=record.key,
            tool=call.tool,
            status=result.status,
            ephemeral=result.ephemeral,
        )
        shown = ChatMessage("tool", result.text, answers=call.id)
        self.window.current.append(Entry(shown, message.key, bool(result.ephemeral)))
        self._preceded_by = "tool_result"

    def _injected(self, label: str, text: str) -> Entry:
        message = _labelled(label, text)
        return Entry(message, self._recorder.message(self._context, "injected", message.text).key)

    def _left(self, entries: list[Entry], recoverable: bool) -> None:
        recoverable = recoverable or any(retention.keeps_verbatim for retention in self._retentions)
        self._set_visibility(entries, "recoverable" if recoverable else "absent")
        for retention in self._retentions:
            retention.leaving(self, entries)

    def _undo(self, rotation: records.Rotation, stand_ins: list[Entry], turns: list[list[Entry]]) -> None:
        """Put back what a failed rotation took out. Its requests were billed, and stay in the ledger."""
        during = self.window.entries()
        self.window.stand_ins[:], self.window.turns[:] = stand_ins, turns
        after = self.window.entries()
        self._set_visibility([entry for entry in during if entry not in after], "absent", "failure")
        self._set_visibility([entry for entry in after if entry not in during], "visible", "failure")
        self._recorder.retract(rotation, _UNDONE)

    def _set_visibility(
        self, entries: list[Entry], state: records.VisibilityState, cause: str = "rotation"
    ) -> None:
        if subjects := keys_of(entries):
            self._recorder.event(
                records.Visibility, self._context, subjects=subjects, state=state, cause=cause
            )


def _labelled(label: str, text: str) -> ChatMessage:
    return ChatMessage("user", f"[{label}]\n{text}")
