"""One sample's events: its calls, its compactions, and what each call had in its window."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ledgerpress.readers.client_log import ASSUMED_SHORT_WRITES, STEP, RunLog, Where, Window, key_of, shifted
from ledgerpress.readers.evaluations import model_and_provider, text_of
from ledgerpress.readers.inspect_log.schema import Chat, Event, ModelEvent, Sample, Spec, Usage
from ledgerpress.readers.probe import attempt, epoch_ms
from ledgerpress.records import (
    MAIN_CONTEXT,
    ClientTotal,
    Context,
    Notice,
    OfferedTool,
    Record,
    Request,
    RequestKind,
    Role,
    Rotation,
    RotationKind,
)
from ledgerpress.wire.blocks import media_in

_EVENT = msgspec.json.Decoder(Event)
_MODEL_EVENT = msgspec.json.Decoder(ModelEvent)
_CHATS = msgspec.json.Decoder(list[Chat])
_KINDS: dict[str, RequestKind] = {"agent": "conversation", "compaction": "compaction", "tool": "tool"}
_ROTATIONS: dict[str, RotationKind] = {"summary": "compaction", "trim": "slide", "edit": "stub"}
_ROLES: dict[str, Role] = {
    "system": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool_result",
}
_OWN_WINDOW = ("agent", "subtask", "handoff", "tool")
# The providers for which Inspect sends batches. The others ignore the setting.
_BATCHING = ("anthropic", "google", "grok", "openai", "together")
_ATTACHED = "attachment://"


class SampleReader:
    def __init__(self, run: str, spec: Spec, sample: Sample, line: int | None, with_text: bool) -> None:
        self._spec, self._sample, self._line = spec, sample, line
        self._log = RunLog(run, with_text)
        self._pool = attempt(_CHATS, sample.events_data.messages) or [] if sample.events_data else []
        self._spans: dict[object, Event] = {}
        self._windows: dict[tuple[int, str | None], Window] = {}
        self._said: set[str] = set()
        self._tools: dict[str, None] = {}
        # For each window, the rotation whose effect its next call will show.
        self._rotated: dict[str, str] = {}
        self._position = 0
        self._is_scoring = False

    def read(self) -> list[Record]:
        sample, log = self._sample, self._log
        attempts = [retry.events or [] for retry in sample.error_retries or ()]
        for number, raws in enumerate([sample.events, *attempts]):
            events = list(self._events(raws))
            summaries = {uuid for _, event in events for uuid in _calls_of(event)}
            for raw, event in events:
                self._take(raw, event, number, summaries)
        if not any(isinstance(record, Request) for record in log.records):
            for model, usage in sample.model_usage.items():
                where = self._where(self._window(None, 0), None)
                batch = self._spec.model_generate_config.get("batch")
                request = self._request(where, model, model, usage, bool(batch))
                log.records.append(msgspec.structs.replace(request, summed=True))
                log.assume(
                    "the log has totals but no calls, so each model's total is one request", self._line
                )
        elif sample.model_usage:
            counts = [usage.tokens() for usage in sample.model_usage.values()]
            total: dict[str, Any] = {name: sum(each[name] for each in counts) for name in counts[0]}
            log.records.append(ClientTotal(run=log.run, line=self._line, **total))
        log.records += (OfferedTool(run=log.run, tool=tool) for tool in self._tools if log.with_text)
        return log.finish()

    def _events(self, raws: Iterable[msgspec.Raw]) -> Iterator[tuple[msgspec.Raw, Event]]:
        """Older logs keep a tool's or a subtask's events inside it."""
        for raw in raws:
            if (event := attempt(_EVENT, raw)) is None:
                self._damaged()
                continue
            yield raw, event
            if event.events:
                inside = f"inside {len(self._spans)}"
                self._spans[inside] = Event(id=inside, type="subtask", parent_id=event.span_id)
                for nested, each in self._events(event.events):
                    yield nested, msgspec.structs.replace(each, span_id=each.span_id or inside)

    def _take(self, raw: msgspec.Raw, event: Event, attempt_number: int, summaries: set[str]) -> None:
        if event.event == "span_begin":
            self._spans[str(event.id)] = event
        elif event.event == "step" and event.type == "scorer":
            self._is_scoring = event.action == "begin"
        elif event.event == "compaction" and "error" not in (event.metadata or {}):
            self._rotate(event, self._window(event.span_id, attempt_number))
        elif event.event == "model":
            if (call := attempt(_MODEL_EVENT, raw)) is None:
                self._damaged()
            # A reply from Inspect's own cache reached no provider.
            elif call.cache != "read":
                scoring = self._is_scoring or any(
                    span.type == "scorer" for span in self._above(event.span_id)
                )
                origin = "compaction" if event.uuid in summaries else "scorer" if scoring else "agent"
                kind = "other" if call.utility else _KINDS.get(call.origin or origin, "other")
                self._call(event, call, kind, attempt_number)

    def _call(self, event: Event, call: ModelEvent, kind: RequestKind, attempt_number: int) -> None:
        is_turn = kind == "conversation"
        window = self._window(event.span_id, attempt_number) if is_turn else Window(self._log, MAIN_CONTEXT)
        at_ms = epoch_ms(event.timestamp)
        if is_turn:
            self._see(window, self._input(call), at_ms)
            self._tools |= dict.fromkeys(tool.name for tool in call.tools)
        where = self._where(window, at_ms)
        usage, batch = call.output.usage if call.output else None, call.config and call.config.batch
        request = self._request(where, event.uuid or self._position, call.model, usage, bool(batch))
        if call.output and call.output.fallback:
            request.model = call.output.fallback.fallback_model
        request.kind, request.ended_ms = kind, epoch_ms(call.completed)
        request.status = "error" if call.error else "ok"
        self._log.records.append(request)
        if is_turn:
            request.preceded_by, window.preceded_by = window.preceded_by, "assistant"
            for choice in call.output.choices[:1] if call.output and not call.error else ():
                self._say(window, choice.message, where)

    def _request(
        self, where: Where, identity: object, name: str, usage: Usage | None, batch: bool
    ) -> Request:
        model, provider = model_and_provider(name)
        request = Request(key=key_of(self._log.run, identity), model=model, provider=provider, **where)
        if usage is None:
            return request
        arguments = self._spec.model_args if name == self._spec.model else {}
        if batch and provider in _BATCHING:
            request.modifier = "batch"
        elif (tier := arguments.get("service_tier")) in ("flex", "priority"):
            request.modifier = tier
        tokens = usage.tokens()
        if arguments.get("cache_ttl") in ("5m", "1h"):
            request.cache_write_1h = tokens["cache_write"] if arguments["cache_ttl"] == "1h" else 0
        elif tokens["cache_write"]:
            self._log.assume(ASSUMED_SHORT_WRITES, self._line)
        # Inspect prices every call at standard rates.
        tokens["client_usd" if request.modifier else "usd"] = usage.total_cost or None
        reasoning = usage.reasoning_tokens and min(usage.reasoning_tokens, tokens["output"])
        return msgspec.structs.replace(request, reasoning=reasoning, **tokens)

    def _rotate(self, event: Event, window: Window) -> None:
        where = self._where(window, epoch_ms(event.timestamp))
        key = self._rotated[window.context] = key_of(self._log.run, event.uuid or self._position)
        before, after, trigger = (
            event.tokens_before,
            event.tokens_after,
            (event.metadata or {}).get("trigger"),
        )
        rotation = Rotation(key=key, kind=_ROTATIONS.get(str(event.type), "compaction"), **where)
        rotation.trigger = trigger if isinstance(trigger, str) else None
        rotation.freed_tokens = None if before is None or after is None else max(before - after, 0)
        self._log.records.append(rotation)

    def _input(self, call: ModelEvent) -> list[Chat]:
        pooled = [chat for start, end in call.input_refs or () for chat in self._pool[start:end]]
        return pooled or attempt(_CHATS, call.input) or []

    def _see(self, window: Window, chats: list[Chat], at_ms: int | None) -> None:
        """Each call states its whole window, so what has left is whatever the call before had besides."""
        rotation = self._rotated.pop(window.context, None)
        # One place for all that arrived, so that the calls' places are the same when no text is read.
        where = self._where(window, at_ms)
        if chats and chats[-1].role in ("user", "tool"):
            window.hear("user" if chats[-1].role == "user" else "tool_result")
        if not (self._log.with_text and chats):
            return
        keys = [self._key(window, chat) for chat in chats]
        kept = set(keys)
        gone = window.drop(
            where,
            key_of(self._log.run, self._position),
            lambda held: held.key not in kept,
            "rotation" if rotation else "edit",
        )
        for key, chat in zip(keys, chats, strict=True):
            if key in self._said:
                continue
            if (chat.metadata or {}).get("summary"):
                self._said.add(key)
                window.summarise(shifted(where, 1), key, self._text(chat), gone, rotation)
            else:
                self._say(window, chat, shifted(where, 2))

    def _say(self, window: Window, chat: Chat, where: Where) -> None:
        if not self._log.with_text or (key := self._key(window, chat)) in self._said:
            return
        self._said.add(key)
        result: dict[str, Any] = {}
        if chat.role == "tool":
            call = key_of(self._log.run, window.context, chat.tool_call_id)
            result = {"call": call, "tool": chat.function, "status": "error" if chat.error else "ok"}
            result["media"] = media_in(chat.content)
        window.say(where, key, _ROLES.get(chat.role, "injected"), self._text(chat), **result)
        for each in chat.tool_calls or ():
            window.call(
                where,
                key_of(self._log.run, window.context, each.id),
                key,
                each.function,
                self._arguments(each.arguments),
            )

    def _key(self, window: Window, chat: Chat) -> str:
        """A message that was edited in place is another message."""
        calls = [each.id for each in chat.tool_calls or ()]
        return key_of(
            self._log.run, window.context, chat.id, chat.role, self._text(chat), calls, chat.tool_call_id
        )

    def _text(self, chat: Chat) -> str:
        return text_of(self._resolved(chat.content))

    def _arguments(self, raw: msgspec.Raw) -> bytes:
        if _ATTACHED.encode() not in (content := bytes(raw)):
            return content
        return msgspec.json.encode(self._resolved(attempt(msgspec.json.Decoder(), content)))

    def _resolved(self, value: Any) -> Any:
        """Long text is kept once, as an attachment."""
        if isinstance(value, str) and value.startswith(_ATTACHED):
            return self._sample.attachments.get(value.removeprefix(_ATTACHED), value)
        if isinstance(value, dict):
            return {name: self._resolved(item) for name, item in value.items()}
        return [self._resolved(item) for item in value] if isinstance(value, list) else value

    def _above(self, span_id: object) -> Iterator[Event]:
        for _ in self._spans:
            if not (span := self._spans.get(span_id)):
                return
            yield span
            span_id = span.parent_id and str(span.parent_id)

    def _window(self, span_id: str | None, attempt_number: int) -> Window:
        """The first agent to speak has the main window. Any other, or a failed attempt, has its own."""
        owner = (
            attempt_number,
            next((str(span.id) for span in self._above(span_id) if span.type in _OWN_WINDOW), None),
        )
        if owner not in self._windows:
            name = f"agent-{len(self._windows)}" if self._windows else MAIN_CONTEXT
            is_helper = any(attempt_number == number for number, _ in self._windows)
            self._windows[owner] = Window(self._log, name)
            if name != MAIN_CONTEXT:
                self._log.records.append(
                    Context(run=self._log.run, context=name, kind="subagent" if is_helper else "branch")
                )
        return self._windows[owner]

    def _where(self, window: Window, at_ms: int | None) -> Where:
        self._position += STEP
        return window.where(self._position, self._line, 0, at_ms)

    def _damaged(self) -> None:
        self._log.notices.append(
            Notice(kind="damage", message="an event of a sample cannot be read", line=self._line)
        )


def _calls_of(event: Event) -> list[str]:
    calls = (event.metadata or {}).get("model_events") if event.event == "compaction" else None
    return [call for call in calls if isinstance(call, str)] if isinstance(calls, list) else []
