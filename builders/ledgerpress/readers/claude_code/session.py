"""One pass over a session's files, from lines to records."""

from __future__ import annotations

from msgspec import Struct

from ledgerpress.readers.claude_code.compactions import Compactions
from ledgerpress.readers.claude_code.content import Content, is_queued_prompt, speaker, tool_names
from ledgerpress.readers.claude_code.files import NAME, identify, is_transcript
from ledgerpress.readers.claude_code.forks import Lineage
from ledgerpress.readers.claude_code.schema import CONVERSATION_TYPES, LINE, Body, Line, Usage, is_unused
from ledgerpress.readers.claude_code.totals import client_totals, opening_figure
from ledgerpress.readers.claude_code.tree import AgentWindow, Tree
from ledgerpress.readers.claude_code.usage import meter, provider_of
from ledgerpress.readers.client_log import STEP, RunLog, Where, key_of
from ledgerpress.readers.lines import read_lines
from ledgerpress.readers.probe import epoch_ms
from ledgerpress.readers.source import Source
from ledgerpress.records import MAIN_CONTEXT, OfferedTool, Record, Request, Run

_NO_REQUEST_IDS = (
    "replies have no request id, so lines with one message id and prompt size count as one request"
)
_UNFINISHED = "a reply was logged with no stop reason, so its output count is a lower bound"
_COPIED_BY_TIME = (
    "replies older than the prompt that opened this file are taken as history that a fork copied"
)
_FORK_TOTAL = (
    "a fork's own total starts from its parent's, which is not known for that moment, "
    "so any spend that the fork does not itemise cannot be shown"
)
_AGENTS_ABSENT = "the session started a sub-agent whose transcript is absent, so its requests are not counted"
_BOOKKEEPING_TYPES = frozenset({"api-request", "api-request-shape", "cost-state", "queue-operation"})
_AGENT_TOOLS = frozenset({"Agent", "Task"})
_NO_USAGE = Usage()
# Anthropic's message ids are at least this long, and never repeat.
_RANDOM_ID_CHARS = 28


class _Response(Struct, gc=False):
    """A response whose lines are being gathered. `usage` is that of its line with the most output."""

    request: Request
    window: AgentWindow
    usage: Usage
    request_id: str | None
    stopped: bool = False
    ended_at: str | None = None


def _only_shares_id(response: _Response, usage: Usage, window: AgentWindow) -> bool:
    """Whether a line under another request id is a new call. In another agent's file it is a replay."""
    sizes = {response.usage.prompt(), usage.prompt()} - {0}
    return response.window.agent == window.agent and len(sizes) > 1


def read(source: Source, bill_only: bool) -> list[Record]:
    session = _Session(source, with_text=not bill_only)
    for part, path in enumerate(source.files):
        if is_transcript(path):
            for number, line in read_lines(path, LINE, session.log.notices, part, is_unused):
                session.add(line, number, part)
    return session.finish()


class _Session:
    def __init__(self, source: Source, with_text: bool) -> None:
        self._source = source
        self.log = RunLog(identify(source.files[0]).session or "", with_text)
        self._tree = Tree(self.log)
        self._compactions = Compactions(self.log, self._tree)
        self._lineage = Lineage()
        self._content = Content() if with_text else None
        self._position = 0
        self._positions: dict[str, int] = {}
        self._responses: dict[object, _Response] = {}
        self._unfinished: dict[tuple[str, str | None], _Response] = {}
        self._api_requests: dict[str | None, tuple[str | None, str | None]] = {}
        self._shapes: dict[str | None, tuple[str, str]] = {}
        self._offered: dict[str, OfferedTool] = {}
        self._cost_state: tuple[Line, int, int] | None = None
        self._first: tuple[Line, int, int] | None = None
        self._last_agent_call: tuple[int, int] | None = None

    def add(self, line: Line, number: int, part: int) -> None:
        uuid, kind, tree = line.uuid, line.type, self._tree
        # Lines of other types matter only as links between their parents and their children.
        if kind not in CONVERSATION_TYPES and (uuid is None or kind in _BOOKKEEPING_TYPES):
            self._add_bookkeeping(line, number, part)
            return
        if uuid in tree.places:
            return
        self._first = self._first or (line, number, part)
        if line.agent_id == "model-calls" or (line.attachment and line.attachment.type == "model_call"):
            self._compactions.add_call_line(line, number, part)
            return
        window, after = tree.parent_of(line, number, part)
        # Each agent counts its own positions, so that they stay put when another's file grows.
        self._position = self._positions[window.agent] = self._positions.get(window.agent, 0) + STEP
        if kind == "assistant":
            window = self._add_reply(line, window, after, number, part)
        elif kind == "user":
            window = self._add_input(line, window, after, number, part)
        else:
            window = self._add_other(line, window, after, number, part)
        if uuid:
            tree.places[uuid] = window, self._position
        if window.agent == MAIN_CONTEXT and self._lineage.may_change(line):
            self._lineage.see(line, self._position)

    def _where(self, window: AgentWindow, line: Line, number: int, part: int) -> Where:
        return window.where(self._position, number, part, epoch_ms(line.timestamp))

    def _key(self, line: Line) -> str:
        return f"claude:{line.uuid or key_of(self.log.run, line.timestamp, self._position)}"

    def _add_reply(self, line: Line, window: AgentWindow, after: int, number: int, part: int) -> AgentWindow:
        body = line.message
        if body is None or body.model == "<synthetic>":
            return window
        usage = body.usage or _NO_USAGE
        if line.request_id:
            identity: object = body.id or line.request_id
            response = self._responses.get(identity)
            if (
                response
                and response.request_id != line.request_id
                and _only_shares_id(response, usage, window)
            ):
                identity = (body.id, line.request_id)
                response = self._responses.get(identity)
        else:
            self.log.assume(_NO_REQUEST_IDS, number, part)
            identity, response = self._find_unidentified(body, usage, window)
        if response is None:
            if after < window.advanced_to:
                window = self._tree.branch(window, after, number, part)
            request = self._open_request(line, body, window, number, part)
            response = self._responses[identity] = _Response(request, window, usage, line.request_id)
            if not line.request_id:
                self._unfinished[window.agent, body.id] = response
        elif response.window.agent != window.agent:
            # A side question's file opens with a replay of what the main window already paid for.
            return window
        self._extend(response, line, body, usage)
        if self._content:
            where = self._where(response.window, line, number, part)
            self._content.add_reply(response.window, where, self._key(line), response.request.key, line)
        if body.content and isinstance(body.content, list) and body.content[-1].name in _AGENT_TOOLS:
            self._last_agent_call = self._position, number
        return response.window

    def _find_unidentified(
        self, body: Body, usage: Usage, window: AgentWindow
    ) -> tuple[object, _Response | None]:
        """Some gateways reuse one message id for ever, and report no usage until a response's last line."""
        prompt = usage.prompt()
        identity = (body.id, prompt or (window.agent, self._position))
        response = self._responses.get(identity)
        latest = self._unfinished.get((window.agent, body.id))
        if response is None and latest and latest.request.position == window.advanced_to:
            is_adjacent = window.preceded_by == "assistant"
            is_open = not latest.stopped and window.preceded_by != "user"
            if (is_adjacent or is_open) and not (prompt and latest.usage.prompt()):
                response = self._responses[identity] = latest
        return identity, response

    @staticmethod
    def _extend(response: _Response, line: Line, body: Body, usage: Usage) -> None:
        request = response.request
        output, most = usage.output_tokens, response.usage.output_tokens
        if output > most or (output == most and (output or usage.prompt())):
            response.usage = usage
            if line.usd is not None:
                request.client_usd = line.usd
        if body.stop_reason:
            response.stopped = True
        if body.diagnostics and (reason := body.diagnostics.cache_miss_reason):
            request.miss_reason = reason if isinstance(reason, str) else reason.type
        response.ended_at = line.timestamp

    def _open_request(self, line: Line, body: Body, window: AgentWindow, number: int, part: int) -> Request:
        sent_at, shape = self._api_requests.get(line.request_ref, (None, None))
        if line.request_id:
            identity = body.id or line.request_id
            # Local servers count their ids from one, so the id alone would merge unrelated calls.
            if len(identity) < _RANDOM_ID_CHARS or identity in self._responses:
                identity += f"+{(body.usage or _NO_USAGE).prompt()}"
        else:
            # Only the first line's uuid is then the same in a fork and different elsewhere.
            identity = key_of(self._key(line), line.timestamp)
        request = Request(
            run=self.log.run,
            key=f"claude:{identity}",
            position=self._position,
            context=window.context,
            kind=window.kind,
            model=body.model,
            provider=provider_of(body.model),
            at_ms=epoch_ms(sent_at or window.heard_at or line.timestamp),
            preceded_by=window.preceded_by,
            inherited=window.preceded_by == "start" and window.kind != "conversation",
            line=number,
            part=part,
        )
        self.log.records.append(request)
        window.requests.append(request)
        window.preceded_by, window.heard_at, window.advanced_to = "assistant", None, self._position
        if window.settings.get("model") != body.model:
            window.set(request, "model", body.model)
        if line.effort is not None:
            window.set(request, "thinking", str(line.effort))
        if shape in self._shapes:
            for setting, digest in zip(("system", "tools"), self._shapes[shape], strict=True):
                window.set(request, setting, digest, shown=False)
        return request

    def _add_input(self, line: Line, window: AgentWindow, after: int, number: int, part: int) -> AgentWindow:
        role = speaker(line, window)
        if role != "tool_result" and after < window.advanced_to and not line.is_compact_summary:
            window = self._tree.branch(window, after, number, part)
        elif role == "user" and after < window.prompted_at and self._content:
            # The prompt before this one was taken back before it was answered.
            where = self._where(window, line, number, part)
            window.drop(where, self._key(line), lambda held: held.position > after, "edit")
        if role == "user":
            window.prompted_at, self._lineage.is_copying = self._position, False
        window.hear(role)
        window.heard_at = line.timestamp
        if self._content:
            self._content.add_input(
                window, self._where(window, line, number, part), self._key(line), role, line
            )
        return window

    def _add_other(self, line: Line, window: AgentWindow, after: int, number: int, part: int) -> AgentWindow:
        if line.type == "system" and line.subtype == "compact_boundary":
            if after < window.advanced_to:
                window = self._tree.branch(window, after, number, part)
            self._compactions.add_boundary(
                window, self._where(window, line, number, part), self._key(line), line
            )
        elif line.type == "attachment" and line.attachment:
            if is_queued_prompt(line.attachment):
                window.hear("user")
            if self._content:
                self._content.add_attachment(
                    window, self._where(window, line, number, part), self._key(line), line
                )
                if line.attachment.type == "deferred_tools_delta":
                    self._offer(tool_names(line.attachment.added_names), number, part)
        return window

    def _add_bookkeeping(self, line: Line, number: int, part: int) -> None:
        if line.type == "api-request" and line.id:
            self._api_requests[line.id] = line.timestamp, line.shape_hash
        elif line.type == "api-request-shape" and line.shape and line.shape_hash:
            self._shapes[line.shape_hash] = key_of(bytes(line.shape.system)), key_of(bytes(line.shape.tools))
            if self._content:
                self._offer(tool_names(line.shape.tools), number, part)
        elif line.type == "cost-state":
            self._cost_state = line, number, part
        elif line.type == "queue-operation" and not self._position:
            self._lineage.opened_ms = self._lineage.opened_ms or epoch_ms(line.timestamp)

    def _offer(self, tools: list[str], number: int, part: int) -> None:
        for tool in tools:
            self._offered.setdefault(tool, OfferedTool(run=self.log.run, tool=tool, line=number, part=part))

    def finish(self) -> list[Record]:
        if self._first is None:
            return list(self.log.notices)
        self._mark_copies()
        for response in {id(response): response for response in self._responses.values()}.values():
            request = response.request
            request.output_is_floor, request.ended_ms = not response.stopped, epoch_ms(response.ended_at)
            meter(request, response.usage, self.log)
            if request.output_is_floor:
                self.log.assume(_UNFINISHED, request.line, request.part)
        self._compactions.finish()
        self.log.records += self._offered.values()
        run = self._run(*self._first)
        self._add_totals(run)
        is_own_call = self._last_agent_call and self._last_agent_call[0] > self._lineage.copied_through
        if self._last_agent_call and is_own_call and len(self._tree.latest) == 1:
            self.log.assume(_AGENTS_ABSENT, self._last_agent_call[1])
        if run.run != self.log.run:
            self.log.run = run.run
            for record in self.log.records:
                record.run = run.run
        return [run, *self.log.finish()]

    def _mark_copies(self) -> None:
        if not self._lineage.copied_through:
            return
        copied = {window.context for window in self._tree.windows if window.agent == MAIN_CONTEXT}
        for event in self.log.events():
            if event.context in copied and event.position <= self._lineage.copied_through:
                event.inherited = True
        if self._lineage.is_by_time and not self._lineage.parent:
            self.log.assume(_COPIED_BY_TIME)

    def _run(self, first: Line, number: int, part: int) -> Run:
        started_ms = epoch_ms(first.timestamp)
        if self._lineage.copied_through:
            own = (row for row in self.log.records if isinstance(row, Request) and not row.inherited)
            started_ms = min((row.at_ms for row in own if row.at_ms is not None), default=None)
        return Run(
            run=self._lineage.session or self.log.run or key_of(first.uuid, first.timestamp),
            client=NAME,
            client_version=first.version,
            parent_run=self._lineage.parent,
            started_ms=started_ms,
            line=number,
            part=part,
        )

    def _add_totals(self, run: Run) -> None:
        if self._cost_state is None:
            return
        state, number, part = self._cost_state
        opening = None
        if self._lineage.copied_through or self._source.consults:
            if run.started_ms is not None:
                opening = opening_figure(self._source.consults, run.parent_run, state, run.started_ms)
            if opening is None:
                self.log.assume(_FORK_TOTAL, number, part)
                return
        models = {row.model for row in self.log.records if isinstance(row, Request) and not row.inherited}
        for total in client_totals(self.log.run, state, opening, models):
            total.line, total.part = number, part
            self.log.records.append(total)
