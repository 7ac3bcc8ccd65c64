"""Sub-agents as their parent tells of them: the calls, the results, and the echoes in `progress` lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import msgspec

from ledgerpress.readers.claude_code.schema import AgentOutcome, Block, Line, Placed, Progress, blocks_of
from ledgerpress.readers.probe import attempt
from ledgerpress.records import MAIN_CONTEXT, Notice, Request

AGENT_TOOLS = frozenset({"Agent", "Task"})

_ABSENT = "the session started a sub-agent whose transcript is absent, so its requests are not counted"
_PARTIAL = "a sub-agent's last request is in no transcript or progress line, so it is not counted"
_OUTCOME = msgspec.json.Decoder(AgentOutcome)


@dataclass
class _Call:
    """`position` is in the main conversation, and None for a call that a sub-agent made."""

    position: int | None
    line: int
    part: int
    agent: str | None = None
    last_prompt: int = 0
    failed: bool = False


class Agents:
    def __init__(self) -> None:
        self.calls: dict[str, _Call] = {}
        # By the agent's id or, where an echo gives none, by the id of the call that started it.
        self._echoes: dict[str, list[Placed]] = defaultdict(list)
        self._echoed_at: dict[tuple[int, int], int] = {}

    def add_call(self, block: Block, position: int | None, number: int, part: int) -> None:
        self.calls.setdefault(block.id or "", _Call(position, number, part))

    def add_results(self, line: Line) -> None:
        for block in blocks_of(line):
            if call := self.calls.get(block.tool_use_id or ""):
                outcome = attempt(_OUTCOME, line.tool_use_result) or AgentOutcome()
                call.agent, call.failed = outcome.agent_id or call.agent, bool(block.is_error)
                call.last_prompt = outcome.usage.prompt() if outcome.usage else 0

    def add_progress(self, line: Line, data: Progress, position: int | None, number: int, part: int) -> None:
        echo = data.message
        if not isinstance(echo, Line) or echo.type not in ("user", "assistant") or not echo.message:
            return
        echo.timestamp = echo.timestamp or line.timestamp
        echo.uuid = echo.uuid or (line.uuid and f"{line.uuid}:echo")
        if call := self.calls.get(line.agent_call or ""):
            call.agent = data.agent_id or call.agent
        if position is not None:
            self._echoed_at[part, number] = position
        self.add_echo(data.agent_id or line.agent_call or "unnamed", (echo, number, part))

    def add_echo(self, agent: str, placed: Placed) -> None:
        self._echoes[agent].append(placed)

    def take_echoes(self, agent: str) -> list[Placed]:
        names = [agent, *(name for name in self._echoes if name != agent and self._agent_of(name) == agent)]
        echoes = [placed for name in names for placed in self._echoes.pop(name, ())]
        for line, _, _ in echoes:
            line.agent_id, line.parent_uuid = None if agent == MAIN_CONTEXT else agent, None
        return echoes

    def only_echoed(self) -> Iterator[str]:
        """Each agent whose echoes have not been taken. Taking one's may add another's."""
        while self._echoes:
            yield self._agent_of(next(iter(self._echoes)))

    def _agent_of(self, name: str) -> str:
        return (self.calls[name].agent or name) if name in self.calls else name

    def echoed_through(self, position: int) -> set[tuple[int, int]]:
        """The file and line of each progress line up to a position in the main conversation."""
        return {place for place, at in self._echoed_at.items() if at <= position}

    def missing(self, requests: Mapping[str, list[Request]], copied_through: int) -> Iterator[Notice]:
        """A notice for each of the run's own sub-agents with requests that `requests`, by agent, lacks."""
        named = {self._agent_of(name) for name in self.calls}
        # Older versions do not say which call an agent answers, so any that is left over may.
        spare = sum(agent not in named for agent in requests)
        for name, call in self.calls.items():
            if call.position is not None and call.position <= copied_through:
                continue
            if own := requests.get(call.agent or name):
                prompts = {(r.input_fresh or 0) + (r.cache_read or 0) + (r.cache_write or 0) for r in own}
                if call.last_prompt and call.last_prompt not in prompts:
                    yield Notice(kind="incomplete", message=_PARTIAL, line=call.line, part=call.part)
            elif call.agent or (not call.failed and (spare := spare - 1) < 0):
                yield Notice(kind="incomplete", message=_ABSENT, line=call.line, part=call.part)
