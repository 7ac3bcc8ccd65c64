"""Which window each line belongs to: the main one, a sub-agent's, or a branch left by a rewind."""

from __future__ import annotations

from collections import Counter

from ledgerpress.readers.claude_code.schema import Line
from ledgerpress.readers.client_log import RunLog, Window
from ledgerpress.records import MAIN_CONTEXT, MAX_COUNT, Context, Request, RequestKind

# Helpers that the client runs as sub-agents have ids that start with their job. Other ids are hexadecimal.
_HELPER_KINDS: dict[str, RequestKind] = {
    "aside": "side_question",
    "acompact": "compaction",
    "aprompt_suggestion": "other",
}


class AgentWindow(Window):
    """A window of the main agent or of a sub-agent."""

    def __init__(self, log: RunLog, context: str, agent: str) -> None:
        super().__init__(log, context)
        self.agent = agent
        self.kind: RequestKind = next(
            (kind for prefix, kind in _HELPER_KINDS.items() if agent.startswith(prefix)), "conversation"
        )
        self.requests: list[Request] = []
        # The latest that the window heard something, and the latest that a reply in it was being written.
        self.heard_ms: int | None = None
        self.replied_ms = 0
        # The positions of the latest request or compaction, and of the latest human turn.
        self.advanced_to = 0
        self.prompted_at = 0
        self.awaiting_summary: tuple[str, tuple[str, ...]] | None = None
        # A branch fetches what it shares with its parent only when something is to leave it.
        self.shares: tuple[AgentWindow, int] | None = None

    def take_in_shared(self) -> None:
        layers, window, until = [self.visible], self, MAX_COUNT
        while shares := window.shares:
            window, until = shares[0], min(until, shares[1])
            layers.append(window.visible_at(until))
        self.visible = {key: held for layer in reversed(layers) for key, held in layer.items()}
        self.shares = None


Place = tuple[AgentWindow, int]


class Tree:
    """The lines read so far, by uuid. The first path through a file is `main`, however it grows."""

    def __init__(self, log: RunLog) -> None:
        self._log = log
        self.places: dict[str, Place] = {}
        self.resumes_at: dict[str, int] = {}
        self._unnamed_agent: str | None = None
        self.latest = {MAIN_CONTEXT: AgentWindow(log, MAIN_CONTEXT, MAIN_CONTEXT)}
        self.windows = [self.latest[MAIN_CONTEXT]]
        self._subagents: dict[str, Context] = {}
        self._branches: Counter[str] = Counter()

    def parent_of(self, line: Line, number: int, part: int) -> Place:
        """Where the line's parent lies. A line with no known parent goes on from its agent's latest one."""
        parent = line.parent_uuid or line.logical_parent_uuid or ""
        place = self.places.get(parent)
        if place and parent in self.resumes_at:
            place = place[0], self.resumes_at[parent]
        if line.agent_id:
            agent = line.agent_id
        elif not line.is_sidechain:
            agent = MAIN_CONTEXT
        elif place and place[0].agent != MAIN_CONTEXT:
            return place
        else:
            # Early versions wrote sub-agents into the main file, each as a tree with no name.
            if line.type == "user" or self._unnamed_agent is None:
                self._unnamed_agent = f"sidechain-{line.uuid or number}"
            agent = self._unnamed_agent
        if place and place[0].agent == agent:
            return place
        window = self.window_of(agent, number, part)
        return window, max(window.advanced_to, window.prompted_at)

    def window_of(self, agent: str, number: int | None, part: int) -> AgentWindow:
        if agent not in self.latest:
            self.latest[agent] = AgentWindow(self._log, agent, agent)
            self.windows.append(self.latest[agent])
            self._subagents[agent] = Context(
                run=self._log.run, context=agent, kind="subagent", line=number, part=part
            )
            self._log.records.append(self._subagents[agent])
        return self.latest[agent]

    def mark_as_clients(self, agent: str) -> None:
        """The client started it for its own ends."""
        if context := self._subagents.get(agent):
            context.by_client = True

    def branch(self, parent: AgentWindow, position: int, number: int, part: int) -> AgentWindow:
        """Open a window that shares `parent` up to `position`.

        Only going back past a request or a compaction makes a branch. Parallel tool results, hooks and
        progress lines also share parents, but they do so within one request.
        """
        owner = "" if parent.agent == MAIN_CONTEXT else f"{parent.agent}-"
        self._branches[parent.agent] += 1
        window = AgentWindow(self._log, f"{owner}branch-{self._branches[parent.agent]}", parent.agent)
        self.windows.append(window)
        window.shares = parent, position
        window.settings = dict(parent.settings)
        window.preceded_by = "assistant"
        self.latest[parent.agent] = window
        self._log.records.append(
            Context(
                run=self._log.run,
                context=window.context,
                kind="branch",
                parent=parent.context,
                branched_at=position,
                line=number,
                part=part,
            )
        )
        return window
