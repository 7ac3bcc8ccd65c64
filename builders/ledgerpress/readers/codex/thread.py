"""One pass over a rollout, from lines to records."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ledgerpress.readers.client_log import (
    PARENT_ABSENT,
    STEP,
    SUBAGENT_ABSENT,
    UNRECORDED_COMPACTION,
    RunLog,
    Where,
    Window,
    describe,
    key_of,
    next_position,
    shifted,
)
from ledgerpress.readers.codex.calls import Ancestry, Call, Calls, consult, is_usage
from ledgerpress.readers.codex.history import History, Lines
from ledgerpress.readers.codex.items import Items, Speakers, ends_review
from ledgerpress.readers.codex.prompts import Prompts
from ledgerpress.readers.codex.rollout import NAME, Thread, by_thread, run_of
from ledgerpress.readers.codex.schema import (
    CALL_ITEMS,
    Line,
    Payload,
    changes_tools,
    is_billed_search,
    may_name_subagent,
    without_bulk,
)
from ledgerpress.readers.codex.switches import summarising_models
from ledgerpress.readers.probe import epoch_ms, string
from ledgerpress.readers.source import Source
from ledgerpress.records import (
    MAIN_CONTEXT,
    ClientTotal,
    Context,
    Notice,
    Preceding,
    Record,
    Request,
    Rotation,
    Run,
)

_COPIED_BY_TIME = (
    "the thread that this one was forked from is absent, so the usage written in a burst at its start "
    "is taken as that thread's and marked inherited"
)
_BY_REFERENCE = "this fork copies none of its history, so analyses of text see only its own turns"
_NO_MODEL = "usage is logged before any model is named"
_OLD_MODEL = "a compaction that a switch of model forced is priced at the old model, not the one logged"
_NO_AMOUNT = "a call is logged without its own usage, and the running total does not give it"
_REQUESTED_TIER = (
    "the service tier is the one in the thread's settings; the log does not say which was served"
)
_NO_TIER = (
    "Codex does not log the service tier of some requests, so they are priced at the standard one; "
    "fast mode costs about twice that, and flex half"
)
_PAGE_ABSENT = "this thread carries on from a file that is absent, whose requests are not counted"
_START_ABSENT = "this thread carries on from calls that only its running total shows"
_TIERS = {None: None, "default": None, "auto": None, "standard": None, "fast": "priority"}
# An input older than this did not start the call: the thread was resumed with nothing logged between.
_LONGEST_CALL_MS = 3_600_000


@dataclass
class _Reply:
    """Model output that waits for its usage, which is logged after it and often after its tools' results."""

    where: Where
    preceded_by: Preceding
    asked_ms: int | None
    calls_tools: bool = False
    web_searches: int = 0


@dataclass(frozen=True)
class _Moment:
    """Where a window stood after some line, for a revert to go back to."""

    context: str
    position: int
    settings: dict[str, str]
    # Where it stood before the turn that was then under way.
    before_turn: _Moment | None
    # Another file may carry on from a line that has since been left behind.
    window: Window | None = None


def read(source: Source, bill_only: bool) -> list[Record]:
    notices: list[Notice] = []
    prompts = Prompts()
    history = History(
        source.files, notices, prompts.measuring(without_bulk if bill_only else lambda line: line)
    )
    thread, _ = next(iter(by_thread(source.files).values()))
    ancestry = consult(source.consults, thread, needs_usage=_may_repeat_usage(thread, history.lines))
    log = RunLog(run_of(thread, ancestry.threads), with_text=not bill_only)
    log.notices += notices
    return _Reading(thread, history, ancestry, log, prompts).finish()


def _may_repeat_usage(thread: Thread, lines: Lines) -> bool:
    """Ancestors can be large, and a paginated thread that has usage records needs nothing from theirs."""
    kinds = {line.type for _, line in lines if is_usage(line)}
    is_exact = thread.meta.history_mode == "paginated" and "token_usage_record" in kinds
    return bool(thread.forked_from and kinds) and not is_exact


def _mark_manual(turn: list[Record]) -> None:
    """`/compact` is a turn with nothing else in it. An automatic compaction shares its turn with the work."""
    if not any(isinstance(row, Request) and row.kind == "conversation" for row in turn):
        for row in turn:
            if isinstance(row, Rotation):
                row.trigger = "manual"


class _Reading:
    def __init__(
        self, thread: Thread, history: History, ancestry: Ancestry, log: RunLog, prompts: Prompts
    ) -> None:
        self._prompts = prompts
        self._history = history
        self._thread = thread
        self._log = log
        self._is_subagent = log.run != thread.id
        self._ancestry = ancestry
        self._window = Window(log, thread.id if self._is_subagent else MAIN_CONTEXT)
        self._calls = Calls(thread, history, ancestry)
        self._old_models = summarising_models(thread, history, self._calls.by_line, ancestry)
        self._speakers = Speakers(history.lines, self._is_subagent)
        lineage = thread.id if self._is_subagent else (thread.id, *thread.copied_from)[-1]
        self._items = Items(self._window, lineage) if log.with_text else None
        self._settings: dict[str, str | None] = {"model": None, "thinking": None, "service_tier": None}
        self._requests: dict[str, Request] = {}
        self._last_key: str | None = None
        self._reply: _Reply | None = None
        self._heard_ms: int | None = None
        self._usage_came_first = False
        self._review_ended = False
        self._turn_is_over = False
        self._possible_summary: Request | None = None
        # Until the user speaks in a turn, how many records there were at its start.
        self._silent_from: int | None = None
        self._budget_tokens: int | None = None
        self._position = 0
        self._knows_tier = False
        self._title: str | None = None
        self._last_request: Request | None = None
        self._spawns: set[str | None] = set()
        self._spawned: list[Where] = []
        self._searches: set[str] = set()
        self._before_turn: _Moment | None = None
        self._branches = 0
        self._own_context = self._window.context
        moments: dict[int, _Moment | None] = dict.fromkeys(history.returns.values())
        for number, line in history.lines:
            if number in history.returns:
                self._go_back(moments[history.returns[number]], *history.places[number])
            self._add(number, line)
            if number in moments:
                moments[number] = replace(self._now(), window=self._window.copy())

    def _now(self) -> _Moment:
        return _Moment(self._window.context, self._position, dict(self._window.settings), self._before_turn)

    def _go_back(self, moment: _Moment | None, part: int, line: int | None) -> None:
        """Start a branch at `moment`, or with nothing known before it. What is left behind was billed."""
        self._abandon_reply()
        self._branches += 1
        name = f"{self._thread.id}/" * self._is_subagent + f"branch-{self._branches}"
        self._log.records.append(
            Context(
                run=self._log.run,
                context=name,
                kind="branch",
                parent=(moment or self._window).context,
                branched_at=moment.position + STEP // 2 if moment else None,
                line=line,
                part=part,
            )
        )
        if moment is None or moment.window:
            self._window = moment.window.copy() if moment and moment.window else Window(self._log, name)
        self._before_turn = moment.before_turn if moment else None
        self._possible_summary, self._heard_ms, self._usage_came_first = None, None, False
        if moment:
            self._window.rewind(name, moment.position + STEP // 2)
            self._window.settings = dict(moment.settings)
        if self._items:
            self._items.window = self._window

    def _add(self, number: int, line: Line) -> None:
        payload = line.payload
        at_ms = epoch_ms(line.timestamp)
        self._position = next_position(self._position, at_ms)
        self._prompts.add_line(line, self._position)
        inherited = number <= self._calls.copied_through
        part, line_in_file = self._history.places[number]
        where = self._window.where(self._position, line_in_file, part, at_ms, inherited)
        if payload.info and payload.info.model_context_window:
            self._budget_tokens = payload.info.model_context_window
        if self._items and payload.turn_id and line.type != "token_usage_record":
            self._items.turn = payload.turn_id
        if call := self._calls.by_line.get(number):
            self._add_request(where, call, self._old_models.get(number, payload.model))
            if number in self._old_models:
                self._log.assume(_OLD_MODEL, line_in_file, part)
        elif line.type == "turn_context":
            self._settings.update(model=payload.model or self._settings["model"], thinking=payload.effort)
        elif line.type == "response_item":
            self._add_item(where, payload)
        elif line.type == "compacted":
            self._add_compaction(where, payload)
        elif line.type == "event_msg":
            self._add_event(where, payload)

    def _add_event(self, where: Where, event: Payload) -> None:
        if event.type == "thread_rolled_back" and event.num_turns and self._before_turn:
            moment = self._before_turn
            for _ in range(min(event.num_turns - 1, len(self._history.lines))):
                moment = moment.before_turn or moment
            self._go_back(moment, where["part"], where["line"])
        elif settings := event.thread_settings:
            self._knows_tier = True
            self._settings["model"] = settings.model or self._settings["model"]
            self._settings["service_tier"] = _TIERS.get(settings.service_tier, settings.service_tier)
        elif event.type == "thread_name_updated" and not where["inherited"]:
            self._title = string(event.thread_name)
        elif event.type == "task_started":
            self._abandon_reply()
            self._possible_summary, self._turn_is_over = None, False
            self._silent_from = len(self._log.records)
        elif event.type in ("task_complete", "turn_aborted"):
            if event.type == "task_complete" and self._silent_from is not None and not self._reply:
                _mark_manual(self._log.records[self._silent_from :])
            self._turn_is_over, self._silent_from = True, None

    def _add_item(self, where: Where, item: Payload) -> None:
        if self._items and item.type == "additional_tools":
            self._items.offer(item, where)
        if where["inherited"] and self._is_subagent:
            return
        self._note_spawn(where, item)
        if changes_tools(item):
            self._settings["tools"] = item.id or str(where["position"])
        speaker = self._speakers.of(item)
        if self._review_ended and item.role == "assistant":
            # A sub-agent's calls wrote it.
            if not where["inherited"]:
                self._spawned.append(where)
        elif speaker == "assistant":
            self._add_output(where, item)
        elif speaker:
            if speaker == "user":
                self._abandon_reply()
                self._before_turn = replace(self._now(), position=self._position - STEP)
                self._silent_from = None
            self._window.hear(speaker)
            self._heard_ms, self._usage_came_first, self._possible_summary = where["at_ms"], False, None
        self._review_ended = speaker == "injected" and ends_review(item)
        if self._items:
            self._items.add(where, item, speaker)

    def _add_output(self, where: Where, item: Payload) -> None:
        if self._reply is None and not self._usage_came_first:
            self._reply = self._open_reply(where)
        if is_billed_search(item) and item.id not in self._searches:
            self._add_search(item)
        if item.type in CALL_ITEMS:
            self._possible_summary = None
            if self._reply:
                self._reply.calls_tools = True

    def _note_spawn(self, where: Where, item: Payload) -> None:
        if item.name == "spawn_agent" and not where["inherited"]:
            self._spawns.add(item.call_id)
        elif item.call_id in self._spawns and may_name_subagent(item):
            self._spawns.remove(item.call_id)
            self._spawned.append(where)

    def _add_search(self, item: Payload) -> None:
        if item.id:
            self._searches.add(item.id)
        if self._reply:
            self._reply.web_searches += 1
        elif request := self._last_request:
            request.web_searches = (request.web_searches or 0) + 1

    def _open_reply(self, where: Where) -> _Reply:
        reply = _Reply(where, self._window.preceded_by, self._heard_ms)
        self._window.preceded_by, self._heard_ms = "assistant", None
        return reply

    def _abandon_reply(self) -> None:
        """Output that no usage followed: the call was interrupted, or the version logs none."""
        reply, self._reply = self._reply, None
        if reply and not reply.where["inherited"]:
            # Sealed ledgers hold this key, so it stays that of the line's number.
            key = f"codex:{key_of(self._thread.id, (reply.where['line'] or 0) * STEP, *self._page_of(reply))}"
            self._request(reply.where, key, None).status = "aborted"

    def _page_of(self, reply: _Reply) -> tuple[int | None, ...]:
        return (reply.where["at_ms"],) if reply.where["part"] else ()

    def _request(self, where: Where, key: str, model: str | None) -> Request:
        request = Request(
            key=key,
            model=model or self._settings["model"],
            provider=self._thread.meta.model_provider,
            modifier=self._settings["service_tier"],
            **where,
        )
        self._log.records.append(request)
        self._requests[key] = request
        return request

    def _add_request(self, where: Where, call: Call, model: str | None) -> None:
        # Early versions log a call's usage before its output.
        self._usage_came_first = self._reply is None
        reply, self._reply = self._reply or self._open_reply(where), None
        request = self._request(where, call.key, model)
        request.position, request.preceded_by = reply.where["position"], reply.preceded_by
        request.inherited, request.ended_ms = call.inherited, where["at_ms"]
        if reply.asked_ms is not None and 0 <= (where["at_ms"] or 0) - reply.asked_ms <= _LONGEST_CALL_MS:
            # A count is written after its tools' results, and the next call waits for it.
            free_ms = (self._last_request and self._last_request.ended_ms) or 0
            request.at_ms = min(max(reply.asked_ms, free_ms), where["at_ms"] or 0)
        request.web_searches, self._last_request = reply.web_searches or None, request
        self._last_key, request.response = call.key, call.response
        self._prompts.add_request(request, self._settings["thinking"])
        self._possible_summary = None if reply.calls_tools else request
        self._window.set(request, "model", request.model)
        # Until a model is named, no settings have been logged, so a missing effort is not the default one.
        default_effort = "default" if self._settings["model"] else None
        self._window.set(request, "thinking", self._settings["thinking"] or default_effort)
        self._window.set(request, "service_tier", request.modifier or "standard")
        self._window.set(request, "tools", self._settings.get("tools", ""), shown=False)
        if call.usage is None:
            self._log.assume(_NO_AMOUNT, request.line, request.part)
            return
        request.input_fresh, request.cache_read, request.cache_write, request.output = call.usage.classes()
        if call.usage.reasoning_output_tokens is not None:
            request.reasoning = min(call.usage.reasoning_output_tokens, call.usage.output_tokens)
        if request.model is None:
            self._log.assume(_NO_MODEL, request.line, request.part)
        if request.modifier:
            self._log.assume(_REQUESTED_TIER, request.line, request.part)
        elif not (self._knows_tier or call.inherited):
            self._log.assume(_NO_TIER, request.line, request.part)

    def _add_compaction(self, where: Where, compacted: Payload) -> None:
        response = compacted.compaction_response_id
        owner = self._thread.forked_from if where["inherited"] else self._thread.id
        name = compacted.window_id or response
        key = self._last_key = f"codex:{key_of('compacted', name or (owner, self._last_key))}"
        request = self._requests.get(f"codex:{response}")
        if response is None and string(compacted.message):
            request = self._possible_summary
        self._reply, self._possible_summary, self._usage_came_first = None, None, False
        # A copy leaves out some usage, and without a name it does not say which ancestor compacted.
        is_counted_above = where["inherited"] and owner in self._ancestry.threads
        if request:
            if self._items:
                self._items.retract(request.position)
            self._window.preceded_by = request.preceded_by or "start"
            request.kind, request.position, request.preceded_by = "compaction", where["position"] - 1, None
        elif not is_counted_above:
            call = f"codex:{response}" if response else key
            self._request(shifted(where, -1), call, None).kind = "compaction"
            self._log.assume(UNRECORDED_COMPACTION, where["line"], where["part"])
        if name or not is_counted_above:
            self._log.records.append(Rotation(key=key, kind="compaction", **where))
        if self._items and not (where["inherited"] and self._is_subagent):
            self._items.compact(where, key, compacted)

    def finish(self) -> list[Record]:
        if self._turn_is_over:
            self._abandon_reply()
        thread, log = self._thread, self._log
        log.records += self._prompts.comparisons(self._own_context)
        if self._calls.is_by_time:
            part, line = self._history.places[self._calls.copied_through]
            log.assume(_COPIED_BY_TIME, line, part)
        if self._history.lacks_a_page:
            log.lack(_PAGE_ABSENT)
        elif self._calls.lacks_its_start:
            log.assume(_START_ABSENT)
        for where in self._spawned[self._ancestry.subagents :]:
            log.lack(SUBAGENT_ABSENT, where["line"], where["part"])
        if self._is_subagent and thread.parent not in self._ancestry.threads:
            log.lack(PARENT_ABSENT, 1)
        if thread.meta.history_base and thread.forked_from:
            log.assume(_BY_REFERENCE)
        for total in self._calls.own_totals():
            fresh, read, written, output = total.classes()
            log.records.append(
                ClientTotal(
                    run=log.run,
                    context=self._own_context,
                    input_fresh=fresh,
                    cache_read=read,
                    cache_write=written,
                    output=output,
                )
            )
        root = self._ancestry.threads.get(log.run, thread)
        run = Run(
            run=log.run, client=NAME, client_version=root.meta.cli_version, started_ms=root.started_ms, line=1
        )
        if root.id == log.run:
            run.parent_run = self._parent_run(root)
        if self._is_subagent:
            return [run, self._context(), *log.finish()]
        run.budget_tokens = self._budget_tokens
        # A fork's own prompt tells it from its parent.
        prompt = self._speakers.first_prompt(self._history.lines[self._calls.copied_through :])
        prompt = prompt or self._speakers.first_prompt(self._history.lines)
        return [
            run,
            describe(log.run, self._title, prompt, string(thread.meta.cwd), thread.branch),
            *log.finish(),
        ]

    def _parent_run(self, root: Thread) -> str | None:
        parent = self._ancestry.threads.get(root.forked_from or "")
        return run_of(parent, self._ancestry.threads) if parent else root.forked_from

    def _context(self) -> Context:
        thread, run = self._thread, self._log.run
        parent = MAIN_CONTEXT if thread.parent in (None, run) else str(thread.parent)
        by_client = thread.client_task is not None
        return Context(
            run=run, context=thread.id, kind="subagent", parent=parent, by_client=by_client, line=1
        )
