"""The plot of a run's window, which `window_trace` and `policy_lab` share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import polars as pl

from ledgerpress.charts.marks import Label, Row, glyph, line, position, strokes, symbols
from ledgerpress.charts.multiples import Multiples
from ledgerpress.charts.page import Section
from ledgerpress.charts.palette import WINDOW, Swatch
from ledgerpress.charts.placement import spread
from ledgerpress.charts.scales import Scale
from ledgerpress.charts.theme import SMALL
from ledgerpress.charts.thinning import thin
from ledgerpress.charts.view import Choice, View
from ledgerpress.charts.words import listed
from ledgerpress.formatting import counted, number

_STRIP_HEIGHT = 10
# A limit further than this above the highest prompt would flatten the line, and is left out.
_FURTHEST_LIMIT = 2.5


def main_window(view: View) -> pl.DataFrame:
    return view["window_trace"].filter(~pl.col("subagent"), pl.col("prompt").is_not_null())


def tier_note(view: View, choice: Choice) -> str | None:
    """What the line marked "tier" means, if one is drawn."""
    limits = (_limits(_traces(view, runs)) for runs in choice.by_grade.values())
    drawn = any("tier" in found for section in limits for found in section)
    return "A prompt above the tier pays long-context rates." if drawn else None


def window_section(
    view: View,
    runs: Sequence[Row],
    in_figure: int,
    summary: Callable[[Row], str],
    misses: pl.DataFrame | None = None,
) -> Section:
    traces = _traces(view, runs)
    peaks = [max(trace["prompt"]) for trace in traces]
    limits = _limits(traces)
    grid = Multiples(len(runs), in_figure, margin=40 if any(limits) else 0)
    x = grid.x((trace["request"][-1] for trace in traces), "Request")
    heights = [*peaks, *(tokens for found in limits for tokens in found.values())]
    y = grid.y(heights, "tokens", "Prompt tokens", headroom=_STRIP_HEIGHT * (1 if misses is None else 2) + 5)

    points: list[Row] = []
    rules: list[Row] = []
    events: list[Row] = []
    labels, told = [], []
    for panel, (run, trace, peak) in enumerate(zip(runs, traces, peaks, strict=True)):
        here = {"panel": panel}
        kept = thin(trace.select("request", "prompt"), "prompt", 2 * grid.width)
        points += [here | row for row in kept.to_dicts()]
        rules += [
            here | {"x": 0, "x2": grid.width, "prompt": tokens, "y2": tokens, "color": WINDOW[kind].light}
            for kind, tokens in limits[panel].items()
        ]
        marked = _strip(trace.filter(pl.col("rotation").is_not_null())["request"], x, 0, WINDOW["rotation"])
        if misses is not None:
            marked += _strip(misses.filter(run=run["run"])["request"].drop_nulls(), x, 1, WINDOW["miss"])
        events += [here | event for event in marked]
        names = [
            Label(kind, grid.width + 4, y.pixel(tokens), color=WINDOW[kind].light, size=SMALL)
            for kind, tokens in limits[panel].items()
        ]
        facts = f"peak {number(peak)} · {summary(run)}"
        labels.append([*grid.heading(run["label"], facts), *spread(names, grid.height)])
        against = "".join(
            f", {WINDOW[kind].label} at {number(tokens)}" for kind, tokens in limits[panel].items()
        )
        told.append(
            f"{run['label']} peaks at {number(peak)} tokens over {counted(trace.height, 'request')}"
            f"{against}, {summary(run).replace(' · ', ', ')}"
        )

    lone = [point | glyph(WINDOW["prompt"], 2.5) for point in points if traces[point["panel"]].height == 1]
    layers = [
        line(points, position(x, y, "request", "prompt"), WINDOW["prompt"].light),
        symbols(lone, position(x, y, "request", "prompt")),
        strokes(rules, position(None, y, y_field="prompt"), dashed=True),
        symbols(events, position(x, None, "request") | {"x": x.x("request", grid=False)}),
    ]
    return Section(runs, [grid.chart(layers, labels)], listed(told), len(points))


def _traces(view: View, runs: Sequence[Row]) -> list[pl.DataFrame]:
    window = main_window(view)
    return [window.filter(run=run["run"]).sort("request") for run in runs]


def _limits(traces: Sequence[pl.DataFrame]) -> list[dict[str, int]]:
    """For each run, the budget and the price tier that held for most of it."""
    ceiling = _FURTHEST_LIMIT * max(max(trace["prompt"]) for trace in traces)
    return [
        {
            kind: tokens
            for kind in ("budget", "tier")
            for tokens in trace[f"{kind}_tokens"].drop_nulls().mode().sort().head(1)
            if tokens <= ceiling
        }
        for trace in traces
    ]


def _strip(requests: Iterable[int], x: Scale, strip: int, swatch: Swatch) -> list[Row]:
    """A mark for each request along the top of the plot, less those that would hide behind another."""
    distinct = {round(x.pixel(request) / 2): request for request in sorted(requests)}
    top = 5 + strip * _STRIP_HEIGHT
    return [{"request": request, "y": top} | glyph(swatch, 3.5) for request in distinct.values()]
