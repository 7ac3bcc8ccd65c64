"""The client's own total, `cost-state`, which also covers calls that have no line."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from ledgerpress.readers.claude_code.schema import LINE, Line, ModelUsage
from ledgerpress.readers.lines import read_lines
from ledgerpress.readers.probe import epoch_ms
from ledgerpress.records import MAX_COUNT, ClientTotal

_CLASSES = {
    "input_fresh": "input_tokens",
    "cache_read": "cache_read_input_tokens",
    "cache_write": "cache_creation_input_tokens",
    "output": "output_tokens",
}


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
