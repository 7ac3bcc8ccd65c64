"""Saved `--output-format stream-json`. Its replies have placeholder counts, and its results true totals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from ledgerpress.readers.claude_code.replies import NO_USAGE, Replies, Response
from ledgerpress.readers.claude_code.schema import (
    Line,
    ModelUsage,
    Placed,
    StreamEvent,
    StreamLine,
)
from ledgerpress.readers.claude_code.totals import added, model_name
from ledgerpress.readers.client_log import RunLog

_SHARED = (
    "replies have placeholder output counts, so the true total on a result line is shared among them by size"
)


class Stream:
    """One session's lines in one file."""

    def __init__(self) -> None:
        self.lines: list[tuple[StreamLine, int, int]] = []
        self._open: dict[str | None, str | None] = {}
        self._final_output: dict[str | None, int] = {}

    def add(self, line: StreamLine, number: int, part: int) -> None:
        if line.event:
            self._add_event(line.agent_call, line.event)
        elif line.type in ("user", "assistant", "system", "result"):
            if line.type == "assistant" and line.message:
                line.request_id = line.request_id or line.message.id
            self.lines.append((line, number, part))

    def _add_event(self, agent: str | None, event: StreamEvent) -> None:
        if event.type == "message_start" and event.message:
            self._open[agent] = event.message.id
        elif event.type == "message_delta" and event.usage and self._open.get(agent):
            self._final_output[self._open[agent]] = event.usage.output_tokens

    def echoes(self) -> Iterable[tuple[str | None, Placed]]:
        """Each line of conversation, with the call that started its sub-agent if it is one's."""
        for placed in self.lines:
            line = placed[0]
            if (body := line.message) and body.usage and body.id in self._final_output:
                body.usage.output_tokens = max(body.usage.output_tokens, self._final_output[body.id])
                body.stop_reason = body.stop_reason or "end_turn"
            if line.type != "result":
                yield line.agent_call, placed

    def opening(self) -> tuple[str, int, int]:
        """What orders a session's streams: the time or, with none, how far the window had grown."""
        first = next((line for line, _, _ in self.lines if line.type == "assistant"), StreamLine())
        usage = first.message.usage if first.message else None
        return first.timestamp or "", (usage or NO_USAGE).prompt(), -len(self.lines)


@dataclass
class _Tally:
    """Responses in order. `starts` gives how many there were when their prompts came to each sum."""

    responses: list[Response] = field(default_factory=list)
    starts: dict[int, int] = field(default_factory=lambda: {0: 0})
    prompt: int = 0

    def add(self, response: Response) -> None:
        self.responses.append(response)
        self.prompt += response.usage.prompt()
        self.starts.setdefault(self.prompt, len(self.responses))

    def last_with(self, prompt: int) -> list[Response]:
        """The latest responses whose prompts add up to exactly this: those that a total is of."""
        return self.responses[self.starts.get(self.prompt - prompt, len(self.responses)) :]


def settle(streams: Iterable[Stream], replies: Replies, log: RunLog) -> Placed | None:
    """Correct the replies by each result, and return the results' own total as a `cost-state` would give it.

    A result's `usage` is the main agent's, and its `modelUsage` all that its process has spent so far. Each
    corrects only replies whose prompts it matches to the token. What is left over is hidden spend.
    """
    main = _Tally()
    by_model: dict[str, _Tally] = defaultdict(_Tally)
    seen: set[object] = set()
    settled: set[int] = set()
    processes: list[Placed] = []
    prompt_since = 0
    for line, number, part in (placed for stream in streams for placed in stream.lines):
        if line.type == "assistant" and (response := replies.known(line)) and id(response) not in seen:
            seen.add(id(response))
            prompt_since += response.usage.prompt()
            by_model[model_name(response.request.model or "")].add(response)
            if line.agent_call is None:
                main.add(response)
        elif line.type == "result" and (mark := line.uuid or repr(line)) not in seen:
            seen.add(mark)
            stated = [(main, line.usage.prompt(), line.usage.output_tokens)] if line.usage else []
            stated += [(by_model[name], u.prompt(), u.output_tokens) for name, u in _by_model(line).items()]
            for tally, prompt, output in stated:
                if _share_out(tally.last_with(prompt), output, settled):
                    log.assume(_SHARED, number, part)
            if line.model_usage:
                if processes and _continues(processes[-1][0], line, prompt_since):
                    processes.pop()
                processes.append((line, number, part))
                prompt_since = 0
    return (added([line for line, _, _ in processes]), *processes[-1][1:]) if processes else None


def _by_model(line: Line) -> dict[str, ModelUsage]:
    return added([line], model_name).model_usage or {}


def _continues(earlier: Line, later: Line, prompt_since: int) -> bool:
    """Whether the later total holds the earlier one, as well as the replies between them."""
    before, now = _by_model(earlier), _by_model(later)
    growth = [
        now.get(name, ModelUsage()).prompt() - before.get(name, ModelUsage()).prompt()
        for name in before | now
    ]
    return min(growth) >= 0 and sum(growth) >= prompt_since


def _share_out(responses: list[Response], output: int, settled: set[int]) -> bool:
    """Bring their output up to a true total. Returns whether any count is now a share, and not exact."""
    left = output - sum(response.usage.output_tokens for response in responses)
    unsettled = [response for response in responses if id(response) not in settled]
    if left < 0 or not unsettled:
        return False
    takers = [response for response in unsettled if not response.stopped] or unsettled
    is_shared = left > 0 and len(takers) > 1
    weights = [response.size_bytes + 1 for response in takers]
    weight_left = sum(weights)
    for response, weight in zip(takers, weights, strict=True):
        share = left * weight // weight_left
        left, weight_left = left - share, weight_left - weight
        response.usage = replace(response.usage, output_tokens=response.usage.output_tokens + share)
        response.stopped, response.request.output_is_share = True, is_shared
    settled.update(map(id, unsettled))
    return is_shared
