"""One pass over a session's lines, from lines to records."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from msgspec import Raw

from ledgerpress.readers.claude_code.agents import AGENT_TOOLS, Agents
from ledgerpress.readers.claude_code.compactions import Compactions
from ledgerpress.readers.claude_code.content import Content, is_queued_prompt, opens_with, speaker, tool_names
from ledgerpress.readers.claude_code.files import NAME
from ledgerpress.readers.claude_code.forks import Lineage
from ledgerpress.readers.claude_code.pieces import in_order, with_echoes
from ledgerpress.readers.claude_code.replies import Replies
from ledgerpress.readers.claude_code.schema import CONVERSATION_TYPES, Line, Placed, Progress
from ledgerpress.readers.claude_code.stream import Stream, settle
from ledgerpress.readers.claude_code.titles import TITLE_TYPES, Titles
from ledgerpress.readers.claude_code.totals import WEB_TOOLS, Totals
from ledgerpress.readers.claude_code.tree import AgentWindow, Tree
from ledgerpress.readers.client_log import RunLog, Where, key_of, next_position
from ledgerpress.readers.probe import NO_JSON, epoch_ms
from ledgerpress.readers.source import Source
from ledgerpress.records import MAIN_CONTEXT, Notice, OfferedTool, Record, Request, Run, SettingChange

_COPIED_BY_TIME = (
    "replies older than the prompt that opened this file are taken as history that a fork copied"
)
_STRAY = "a line of an unknown type records usage that no reply has, which is not counted"
_NO_MAIN = "only sub-agents of this session are in the evidence, so its own requests are not counted"
_PIECE_ABSENT = "this file carries on from a piece of the session that is not in the evidence"
_START_ABSENT = (
    "this file carries on from lines that it does not hold; if they were this session's, the bill lacks them"
)
# All that 2.0 and early 2.1 ask of the sub-agents that they start to fill the cache.
_WARM_UP = "Warmup"
_EXIT = "<command-name>/exit<"
_RESUME_HOOK = Raw(b'"SessionStart:resume"')
_OPENING_HOOKS = (Raw(b'"SessionStart:clear"'), Raw(b'"SessionStart:startup"'))
_BOOKKEEPING_TYPES = frozenset({"api-request", "api-request-shape", "cost-state", "queue-operation"})


class Session:
    def __init__(self, log: RunLog, source: Source) -> None:
        self.log = log
        self._totals = Totals(log, source.consults)
        self._tree = Tree(log)
        self._replies = Replies(log)
        self._compactions = Compactions(log, self._tree)
        self._agents = Agents()
        self._lineage = Lineage()
        self._titles = Titles()
        self._content = Content(source.results_only) if log.with_text else None
        self._positions: dict[str, int] = defaultdict(int)
        self._repeats: list[Line] = []
        self._strays: list[Placed] = []
        self._orphans: list[Placed] = []
        self._version: str | None = None
        self._offered: dict[str, OfferedTool] = {}
        self._first: Placed | None = None
        self._first_ms: int | None = None
        self._parts_begun: set[int] = set()
        self._parts_linked: set[int] = set()
        # Of the line that is being read.
        self._position = self._number = self._part = 0
        self._at_ms: int | None = None

    def read(self, files: dict[str, list[Iterable[Placed]]], streams: list[Stream]) -> list[Record]:
        """`files` holds the lines of each of an agent's files, by agent."""
        streams.sort(key=Stream.opening)
        for call, placed in (echo for stream in streams for echo in stream.echoes()):
            self._agents.add_echo(call or MAIN_CONTEXT, placed)
        for agent in sorted({MAIN_CONTEXT, *files}, key=lambda agent: (agent != MAIN_CONTEXT, agent)):
            self._read_agent(agent, files.get(agent, []))
        for agent in self._agents.only_echoed():
            self._read_agent(agent, [])
        self._replies.revise(self._repeats)
        stated = settle(streams, self._replies, self.log)
        self._first = self._first or stated
        return self._finish(self._first, stated) if self._first else self.log.finish()

    def _read_agent(self, agent: str, files: list[Iterable[Placed]]) -> None:
        own = files[0] if len(files) == 1 else in_order(files, self._repeats)
        echoes = self._agents.take_echoes(agent)
        self._add(with_echoes(own, echoes, self._is_known, self._repeats))

    def _is_known(self, line: Line) -> bool:
        return self._replies.known(line) is not None

    def _add(self, lines: Iterable[Placed]) -> None:  # noqa: C901 (each call in it is paid for every line)
        tree, places, positions, titles = self._tree, self._tree.places, self._positions, self._titles
        for line, number, part in lines:
            self._number, self._part = number, part
            uuid, kind = line.uuid, line.type
            is_conversation = kind in CONVERSATION_TYPES
            if not is_conversation and not self._is_a_link(line):
                self._add_bookkeeping(line)
                continue
            if uuid in places:
                if kind == "assistant":
                    self._repeats.append(line)
                continue
            at_ms = self._at_ms = epoch_ms(line.timestamp) if is_conversation else None
            if self._first_ms is None:
                self._first, self._first_ms = self._first or (line, number, part), at_ms
            if line.agent_id == "model-calls" or (line.attachment and line.attachment.type == "model_call"):
                self._compactions.add_call_line(line, number, part)
                continue
            window, after = tree.parent_of(line, number, part)
            # Each agent counts its own positions, so that they stay put when another's file grows.
            agent = window.agent
            if part not in self._parts_begun:
                self._begin_part(line, window)
            position = self._position = positions[agent] = next_position(positions[agent], at_ms)
            if not line.parent_uuid or part not in self._parts_linked:
                self._empty_at_a_root(line, window)
            if kind == "assistant":
                window = self._add_reply(line, window, after)
            elif kind == "user":
                window = self._add_input(line, window, after)
            elif is_conversation:
                window = self._add_other(line, window, after)
            elif kind == "progress" and isinstance(data := line.data, Progress):
                if data.message:
                    self._agents.add_progress(line, data, self._in_main(window), number, part)
                elif data.hook_name == _RESUME_HOOK:
                    self._note_restart(line, window)
            if uuid:
                places[uuid] = window, position
            if agent == MAIN_CONTEXT:
                if line.cwd is not NO_JSON:
                    titles.first, titles.last = titles.first or line, line
                if self._lineage.may_change(line):
                    self._lineage.see(line, position)

    def _is_a_link(self, line: Line) -> bool:
        """Lines of other types than the conversation's matter only between their parents and children."""
        if line.message and line.message.usage and line.type != "api-request-blob":
            self._strays.append((line, self._number, self._part))
        return line.type not in _BOOKKEEPING_TYPES and (line.uuid is not None or line.type == "progress")

    def _begin_part(self, line: Line, window: AgentWindow) -> None:
        """An opening prompt may follow on from another session, whose spend is not this one's."""
        self._parts_begun.add(self._part)
        if line.parent_uuid and line.parent_uuid not in self._tree.places:
            is_mid_turn = line.type == "assistant" or (
                line.type == "user" and speaker(line, window) == "tool_result"
            )
            if self._positions[window.agent] or (is_mid_turn and window.agent == MAIN_CONTEXT):
                self._orphans.append((line, self._number, self._part))
            elif window.agent == MAIN_CONTEXT:
                self.log.assume(_START_ABSENT, self._number, self._part)

    def _empty_at_a_root(self, line: Line, window: AgentWindow) -> None:
        """Among lines that have parents, an opening with none begins again, as after `/clear`."""
        if line.parent_uuid or line.logical_parent_uuid:
            self._parts_linked.add(self._part)
        elif self._part in self._parts_linked and window.agent == MAIN_CONTEXT and _opens(line, window):
            key, where = f"{self._key(line)}/clear", self._where(window)
            self.log.records.append(SettingChange(key=key, setting="clear", **where))
            if self._content:
                window.take_in_shared()
                window.drop(where, self._key(line), lambda _: True, "edit")

    def _in_main(self, window: AgentWindow) -> int | None:
        return self._position if window.agent == MAIN_CONTEXT else None

    def _where(self, window: AgentWindow) -> Where:
        return window.where(self._position, self._number, self._part, self._at_ms)

    def _key(self, line: Line) -> str:
        return f"claude:{line.uuid or key_of(self.log.run, line.timestamp, self._position)}"

    def _going_on_from(self, window: AgentWindow, after: int) -> AgentWindow:
        if after < window.advanced_to:
            return self._tree.branch(window, after, self._number, self._part)
        return window

    def _add_reply(self, line: Line, window: AgentWindow, after: int) -> AgentWindow:
        body = line.message
        if body is None or body.model == "<synthetic>":
            return window
        if not line.request_id and self._at_ms and self._first_ms and window.agent == MAIN_CONTEXT:
            self._lineage.restore_restamped(line, self._position, self._at_ms - self._first_ms)
        identity, response = self._replies.find(line, body, window, self._position)
        if response is None:
            window = self._going_on_from(window, after)
            response = self._replies.open(identity, line, body, window, self._request(line, window))
        elif response.window.agent != window.agent:
            # A side question's file opens with a replay of what the main window already paid for.
            return window
        self._replies.extend(response, line, body, self._at_ms)
        window = response.window
        if self._content and not self._content.only_noted_calls(body):
            self._content.add_reply(window, self._where(window), self._key(line), response.request.key, line)
        for block in body.content if isinstance(body.content, list) else ():
            if block.name in AGENT_TOOLS:
                self._agents.add_call(block, self._in_main(window), self._number, self._part)
            elif block.name in WEB_TOOLS:
                self._totals.awaited[block.id] = response.request
        return window

    def _request(self, line: Line, window: AgentWindow) -> Request:
        prompts = self._replies.prompts
        sent = prompts.sent(line) if prompts and line.request_ref else None
        if not (started_ms := sent and epoch_ms(sent.timestamp)):
            # It was sent once its input was in and the reply before it had ended, and before its first block.
            started_ms = max(window.heard_ms, window.replied_ms) if window.heard_ms else self._at_ms
            if started_ms and self._at_ms and started_ms > self._at_ms:
                started_ms = self._at_ms
        return Request(
            run=self.log.run,
            key=self._key(line),
            position=self._position,
            context=window.context,
            kind=window.kind,
            at_ms=started_ms,
            preceded_by=window.preceded_by,
            inherited=window.preceded_by == "start" and window.kind != "conversation",
            line=self._number,
            part=self._part,
        )

    def _add_input(self, line: Line, window: AgentWindow, after: int) -> AgentWindow:
        role = speaker(line, window)
        if role == "tool_result":
            if self._agents.calls:
                self._agents.add_results(line)
            if self._totals.awaited:
                self._totals.add_results(line)
        elif after < window.advanced_to and not line.is_compact_summary:
            window = self._going_on_from(window, after)
        elif role == "user" and after < window.prompted_at and self._content:
            # The prompt before this one was taken back before it was answered.
            later = takewhile(lambda held: held.position > after, reversed(window.visible.values()))
            window.remove(self._where(window), self._key(line), tuple(h.key for h in later)[::-1], "edit")
        if role == "user":
            window.prompted_at, self._lineage.is_copying = self._position, False
            self._note_upgrade(line, window)
        elif role == "injected" and opens_with(line, _EXIT):
            self._note_restart(line, window)
        if role != "tool_result" and window.agent == MAIN_CONTEXT and not line.is_compact_summary:
            self._titles.turns.append((self._position, line, role == "user"))
        elif not window.requests and line.message and line.message.content == _WARM_UP:
            self._tree.mark_as_clients(window.agent)
        window.hear(role)
        self._heard(window)
        if self._content:
            self._content.add_input(window, self._where(window), self._key(line), role, line)
        return window

    def _note_upgrade(self, line: Line, window: AgentWindow) -> None:
        if line.version and window.agent == MAIN_CONTEXT:
            if self._version not in (None, line.version):
                self._note_restart(line, window)
            self._version = line.version

    def _note_restart(self, line: Line, window: AgentWindow) -> None:
        """Some versions rebuild the first message when a session is resumed."""
        self.log.records.append(SettingChange(key=self._key(line), setting="restart", **self._where(window)))

    def _heard(self, window: AgentWindow) -> None:
        if self._at_ms and self._at_ms > (window.heard_ms or 0):
            window.heard_ms = self._at_ms

    def _add_other(self, line: Line, window: AgentWindow, after: int) -> AgentWindow:
        if line.type == "system" and line.subtype == "compact_boundary":
            # "Summarize from here" follows on from the last message that it keeps, and summarises the rest.
            is_partial = line.compact_metadata and line.compact_metadata.messages_summarized is not NO_JSON
            window = self._tree.latest[window.agent] if is_partial else self._going_on_from(window, after)
            self._compactions.add_boundary(window, self._where(window), self._key(line), line)
            self._heard(window)
        elif line.type == "system" and line.subtype == "microcompact_boundary":
            window = self._going_on_from(window, after)
            results = self._content.results if self._content else {}
            self._compactions.add_clearing(window, self._where(window), self._key(line), line, results)
        elif line.type == "attachment" and line.attachment:
            if is_queued_prompt(line.attachment):
                window.hear("user")
            if self._content:
                self._content.add_attachment(window, self._where(window), self._key(line), line)
                if line.attachment.type == "deferred_tools_delta":
                    self._offer(tool_names(line.attachment.added_names))
        return window

    def _add_bookkeeping(self, line: Line) -> None:
        if line.type in ("api-request", "api-request-shape"):
            self._replies.add_prompt(line)
            if line.shape and self._content:
                self._offer(tool_names(line.shape.tools))
        elif line.type == "cost-state":
            self._totals.add((line, self._number, self._part), self._tree.latest[MAIN_CONTEXT])
        elif line.type in TITLE_TYPES:
            self._titles.titles.append(line)
        elif line.type == "queue-operation" and not self._position:
            self._lineage.opened_ms = self._lineage.opened_ms or epoch_ms(line.timestamp)

    def _offer(self, tools: list[str]) -> None:
        for tool in tools:
            offered = OfferedTool(run=self.log.run, tool=tool, line=self._number, part=self._part)
            self._offered.setdefault(tool, offered)

    def _finish(self, first: Placed, streamed: Placed | None) -> list[Record]:
        main = {window.context for window in self._tree.windows if window.agent == MAIN_CONTEXT}
        self._mark_copies(main)
        self._replies.finish()
        self._compactions.finish()
        self.log.records += self._offered.values()
        run = self._run(*first)
        self.log.records.append(
            self._titles.description(self.log.run, self._tree.places, self._lineage.copied_through)
        )
        self._totals.finish(run, streamed, self._lineage.copied_through > 0, main)
        by_agent: dict[str, list[Request]] = defaultdict(list)
        for window in self._tree.windows:
            if window.agent != MAIN_CONTEXT and window.kind == "conversation" and window.requests:
                by_agent[window.agent] += window.requests
        self.log.notices += self._agents.missing(by_agent, self._lineage.copied_through)
        for line, number, part in self._orphans:
            # A quick reply can be written before its prompt.
            if line.parent_uuid not in self._tree.places:
                self.log.lack(_PIECE_ABSENT, number, part)
        for line, number, part in self._strays:
            if not self._is_known(line):
                self.log.notices.append(Notice(kind="incomplete", message=_STRAY, line=number, part=part))
        if by_agent and not self._positions[MAIN_CONTEXT]:
            self.log.notices.append(Notice(kind="incomplete", message=_NO_MAIN, line=first[1], part=first[2]))
        if run.run != self.log.run:
            self.log.run = run.run
            for record in self.log.records:
                record.run = run.run
        return [run, *self.log.finish()]

    def _mark_copies(self, main: set[str]) -> None:
        if not (through := self._lineage.copied_through):
            return
        echoes = self._agents.echoed_through(through)
        for event in self.log.events():
            if (event.context in main and event.position <= through) or (event.part, event.line) in echoes:
                event.inherited = True
        if self._lineage.is_by_time and not self._lineage.parent:
            self.log.assume(_COPIED_BY_TIME)

    def _run(self, first: Line, number: int, part: int) -> Run:
        started_ms = epoch_ms(first.timestamp) or self._first_ms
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


def _opens(line: Line, window: AgentWindow) -> bool:
    """Whether a conversation may begin with it: a prompt, the note before a command, or a hook."""
    if not line.uuid:
        return False
    if line.type == "user":
        return speaker(line, window) == "user" or bool(line.is_meta and not line.is_compact_summary)
    return isinstance(line.data, Progress) and line.data.hook_name in _OPENING_HOOKS
