"""The client's own total, `cost-state`, which also covers calls that have no line."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from ledgerpress.readers.claude_code.files import identify
from ledgerpress.readers.claude_code.schema import LINE, Line, ModelUsage, Placed, blocks_of
from ledgerpress.readers.claude_code.tree import AgentWindow
from ledgerpress.readers.client_log import RunLog
from ledgerpress.readers.lines import read_lines
from ledgerpress.readers.probe import epoch_ms
from ledgerpress.records import MAX_COUNT, ClientTotal, Request, Run

WEB_TOOLS = frozenset({"WebFetch", "WebSearch"})

_LAST_MS = 10**14
_WEB_CALL = "a web fetch or search makes a call of its own, which no line records, so it is not counted"
_FORK_TOTAL = (
    "a fork's own total starts from its parent's, which is not known for that moment, "
    "so any spend that the fork does not itemise cannot be shown"
)
_CLASSES = {
    "input_fresh": "input_tokens",
    "cache_read": "cache_read_input_tokens",
    "cache_write": "cache_creation_input_tokens",
    "output": "output_tokens",
}


class Totals:
    """`awaited` has the reply behind each call of one of `WEB_TOOLS`, whose cost only a later total holds."""

    def __init__(self, log: RunLog, relatives: Sequence[Path]) -> None:
        self.awaited: dict[str | None, Request] = {}
        self._web_calls: list[Request] = []
        self._log = log
        self._relatives = relatives
        self._stated: Placed | None = None
        self._covered_ms = 0

    @property
    def _began_ms(self) -> int:
        """After a kill or an upgrade, the client begins its total again."""
        return int(min(max(self._stated[0].start_time or 0, 0), _LAST_MS)) if self._stated else 0

    def add_results(self, line: Line) -> None:
        """A call that was refused, or that failed, is taken to have asked no model."""
        for block in blocks_of(line):
            if (reply := self.awaited.pop(block.tool_use_id, None)) and not block.is_error:
                self._web_calls.append(reply)

    def add(self, stated: Placed, main: AgentWindow) -> None:
        """It is cumulative: the last in a file stands, and among files the largest."""
        held = self._stated
        if not held or held[2] == stated[2] or tokens_in(stated[0]) > tokens_in(held[0]):
            self._stated = stated
        self._covered_ms = max(self._covered_ms, main.heard_ms or 0, main.replied_ms)

    def finish(self, run: Run, streamed: Placed | None, has_copies: bool, main: Collection[str]) -> None:
        """`streamed` is a saved stream's total, which yields to a transcript's. `main` names contexts."""
        for call in self._web_calls:
            if not (
                call.inherited or self._began_ms <= (call.ended_ms or call.at_ms or -1) <= self._covered_ms
            ):
                self._log.lack(_WEB_CALL, call.line, call.part)
                break
        if not (stated := self._stated or streamed):
            return
        state, number, part = stated
        requests = [row for row in self._log.records if isinstance(row, Request)]
        opening = None
        if (has_copies or self._relatives) and not (opening := self._opening(run, state, requests)):
            self._log.assume(_FORK_TOTAL, number, part)
            return
        models = {row.model for row in requests if not row.inherited}
        from_ms, until_ms = self._span(requests, main) if self._stated else (None, None)
        for total in client_totals(self._log.run, state, opening, models):
            total.line, total.part, total.from_ms, total.until_ms = number, part, from_ms, until_ms
            self._log.records.append(total)

    def _span(self, requests: Iterable[Request], main: Collection[str]) -> tuple[int | None, int | None]:
        """Where requests lie outside the total. A background agent may work on after the last main line."""
        own = [(row.at_ms, row) for row in requests if row.at_ms and not row.inherited]
        resumed = (at_ms for at_ms, row in own if at_ms > self._covered_ms and row.context in main)
        is_late = any(at_ms < self._began_ms for at_ms, _ in own)
        return self._began_ms if is_late else None, min(resumed, default=None)

    def _opening(self, run: Run, state: Line, requests: Iterable[Request]) -> Line | None:
        copied_ms = [row.at_ms for row in requests if row.inherited and row.at_ms]
        # `/branch` begins a total of its own. A fork of that branch may name only the session before it.
        is_new = bool(copied_ms) and (state.start_time or 0) > max(copied_ms)
        parents = (path for path in self._relatives if is_new or identify(path).session == run.parent_run)
        found = None if run.started_ms is None else opening_figure(parents, state, run.started_ms)
        return found or (Line() if is_new else None)


def opening_figure(parents: Iterable[Path], state: Line, forked_ms: int) -> Line | None:
    """The total that a fork began from, if its parent wrote one between its last reply and the fork."""
    for path in parents:
        figure = None
        for _, line in read_lines(path, LINE, []):
            if line.uuid and (epoch_ms(line.timestamp) or 0) >= forked_ms:
                break
            if line.type == "cost-state":
                figure = line
            elif line.type == "assistant" or line.subtype == "compact_boundary":
                figure = None
        if figure and figure.start_time == state.start_time and _is_within(figure, state):
            return figure
    return None


def _is_within(opening: Line, state: Line) -> bool:
    now = state.model_usage or {}
    return all(
        getattr(usage, field) <= getattr(now.get(model, ModelUsage()), field)
        for model, usage in (opening.model_usage or {}).items()
        for field in _CLASSES.values()
    )


def model_name(spelling: str) -> str:
    """A suffix such as [1m] names the window that was asked for, not another model."""
    return spelling.partition("[")[0]


def added(states: Sequence[Line], name_of: Callable[[str], str] = str) -> Line:
    """Several totals as one, with each model under the name that `name_of` gives it."""
    by_model: dict[str, ModelUsage] = {}
    for name, usage in (item for state in states for item in (state.model_usage or {}).items()):
        total = by_model.setdefault(name_of(name), ModelUsage())
        for field in (*_CLASSES.values(), "usd"):
            setattr(total, field, getattr(total, field) + getattr(usage, field))
    dollars = [state.total_usd for state in states if state.total_usd is not None]
    return Line(model_usage=by_model, total_usd=sum(dollars) if len(dollars) == len(states) else None)


def tokens_in(state: Line) -> int:
    return sum(usage.prompt() + usage.output_tokens for usage in (state.model_usage or {}).values())


def client_totals(
    run: str, state: Line, opening: Line | None, itemised_models: Collection[str | None]
) -> Iterator[ClientTotal]:
    """What the run added to the `opening` figure: for each model, if the requests spell them the same way."""
    before = (opening.model_usage or {}) if opening else {}
    now = state.model_usage or {}
    names = {name: model_name(name) for name in now}
    by_model = bool(now) and set(itemised_models) <= {None, *names.values()}
    for model in sorted(set(names.values())) if by_model else [None]:
        pairs = [(now[name], before.get(name, ModelUsage())) for name in now if model in (None, names[name])]
        total = ClientTotal(run=run, model=model, includes_inherited=opening is None)
        for column, field in _CLASSES.items() if pairs else ():
            tokens = sum(getattr(end, field) - getattr(start, field) for end, start in pairs)
            setattr(total, column, min(tokens, MAX_COUNT))
        usd = sum(end.usd - start.usd for end, start in pairs)
        if model is None and state.total_usd is not None:
            usd = state.total_usd - ((opening.total_usd or 0) if opening else 0)
        if usd > 0 and not state.has_unknown_model_cost:
            total.usd = round(usd, 10)
        yield total
