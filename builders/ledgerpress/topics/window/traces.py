"""The plot of a run's window, which `window_trace` and `policy_lab` share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import altair as alt
import polars as pl

from ledgerpress.charts.figure import Canvas, Card, Fact, Panel, Row, Tab
from ledgerpress.charts.marks import (
    DASHES,
    Axes,
    Label,
    box,
    boxes,
    glyph,
    position,
    shaded_line,
    strokes,
    symbols,
)
from ledgerpress.charts.palette import INK, PINK, SLATE, VERMILION, Swatch
from ledgerpress.charts.placement import spread
from ledgerpress.charts.scales import Span
from ledgerpress.charts.theme import SMALL
from ledgerpress.charts.thinning import points_each, thin
from ledgerpress.charts.view import Choice, Terms, View
from ledgerpress.charts.words import duration
from ledgerpress.formatting import counted, number, percent
from ledgerpress.topics.cost.bills import bill_fact, bill_fields, exact_usd, total

ROTATION = PINK.called("rotation", "triangle_down")

_MISS = VERMILION.called("missed fact", "cross")
_SUBAGENT = SLATE.called("sub-agent’s request")
_LIMITS = {
    "budget": SLATE.called("budget", "dash"),
    "tier": VERMILION.called("price tier", "dash"),
    "wall": INK.called("wall", "dash"),
}
_COLUMNS = ("run", "grade", "request", "subagent", "prompt", "cache_read", "rotation", "usd", "usd_base")
_LANE_HEIGHT = 11
# A limit further than this above the highest prompt would flatten the line, and is not drawn.
_FURTHEST_LIMIT = 2.5
# On screen, a run far smaller than the others gets a scale of its own, and says so.
_SMALLEST_SHARED = 0.25


@dataclass(frozen=True)
class Trace:
    """`rows` are the points of a line over `requests` that cost `usd`.

    `extent` is the last request and the most tokens in the run's grade.
    """

    run: Row
    swatch: Swatch
    rows: pl.DataFrame
    requests: int
    usd: Decimal | None
    limits: dict[str, int]
    rotations: list[int]
    misses: Counter[int]
    extent: tuple[int, int]
    terms: Terms = field(default_factory=Terms)

    def panel(self, view: View, facts: Sequence[Fact], title: str = "", group: str = "") -> Panel:
        run, peak = self.run, max(self.rows["prompt"])
        limits = [_LIMITS[kind].called(f"{_LIMITS[kind].label}: {n:,}") for kind, n in self.limits.items()]
        key = [ROTATION.called(self.terms.rotation_in(run))] * bool(self.rotations) + [_MISS] * bool(
            self.misses
        )
        key += [_SUBAGENT] * self.rows["subagent"].any() + limits * view.on_screen
        told = [f"peaks at {peak:,} tokens over {counted(self.requests, 'request')}"]
        told += [*(limit.label for limit in limits), *(fact.phrase for fact in facts if fact.phrase)]
        facts = [*facts, Fact("Peak prompt", number(peak), phrase=f"peak {peak:,}"), bill_fact(run, self.usd)]
        sketch = thin(self.rows.filter(~pl.col("subagent")), "prompt", 80).select("request", "prompt").rows()
        top = self.extent[1] or 1
        tab = Tab(run["run"], run["label"], group, [(request, prompt / top) for request, prompt in sketch])
        return Panel([run], self._draw, ", ".join(told) + ".", title or run["label"], facts, key, True, tab)

    @property
    def requests_fact(self) -> Fact:
        run = self.run
        rest, over = (run["requests"] or self.requests) - self.requests, run["long_context_requests"]
        others = counted(rest, "side call" if rest == run["out_of_band_requests"] else "other request")
        beside = [f"and {others}, not drawn" if rest > 0 else "", f"{over:,} over the tier" if over else ""]
        # They take a number on the axis, which then runs past the count. In a report, so do side calls.
        if (blank := min(self.rows["request"][-1] - self.requests, run["unmetered"] or 0)) > 0:
            beside.append(f"and {blank:,} with no token count")
        return Fact("Requests", number(self.requests), "\n".join(filter(None, beside)))

    @property
    def rotations_fact(self) -> Fact:
        count, marked = self.run["rotations"], len(self.rotations)
        noun = self.terms.rotation_in(self.run)
        name = f"{noun.capitalize()}s"
        if count is None:
            return Fact(name, number(count))
        beside = f"marked at the {counted(marked, 'request')} that came next" * (marked != count)
        return Fact(name, number(count), beside, counted(count, noun))

    @property
    def in_words(self) -> dict[str, str]:
        run, a_rotation = self.run, self.terms.rotation.capitalize()
        counts = {"Side calls": "out_of_band_requests", "Peak prompt": "peak_prompt"}
        counts |= {f"{a_rotation}s": "rotations", "Over the tier": "long_context_requests"}
        named = self.terms.naming(run["label"], run["grade"]) | {"Requests drawn": number(self.requests)}
        return named | {name: number(run[column]) for name, column in counts.items()} | bill_fields(run)

    @property
    def _top_on_screen(self) -> int:
        own, shared = _highest(self.rows, self.limits.values()), self.extent[1]
        return own if own < shared * _SMALLEST_SHARED else shared

    def _draw(self, canvas: Canvas) -> alt.LayerChart:
        last, top = self.extent
        title = "Tokens in the prompt"
        if canvas.on_screen:
            title += ", on a scale of its own" * (self._top_on_screen < top)
            last, top = self.rows["request"][-1], self._top_on_screen
        limits = {kind: tokens for kind, tokens in self.limits.items() if tokens <= top}
        lanes = [lane for lane in ((ROTATION, self.rotations), (_MISS, sorted(self.misses))) if lane[1]]
        x, y = Span([last, *self.misses], "count", "Request"), Span([top * 1.05], "tokens", title)
        axes = Axes(
            canvas,
            x,
            y,
            42 if limits or not canvas.on_screen else 9,
            _LANE_HEIGHT * len(lanes) + 3 * bool(lanes),
        )
        left, right = axes.x.start, axes.x.end
        main, apart = (
            [self._point(row) for row in self.rows.filter(subagent=subagent).to_dicts()]
            for subagent in (False, True)
        )
        dots = [point | glyph(_SUBAGENT, 1.7) for point in apart]
        dots += [point | {"card": None} | glyph(self.swatch, 3) for point in main if len(main) == 1]
        events = [
            {"request": request, "y": axes.bottom + 8 + at * _LANE_HEIGHT} | glyph(swatch, 4)
            for at, (swatch, requests) in enumerate(lanes)
            # Less those that would hide behind another.
            for request in {round(axes.x.pixel(request) / 4): request for request in requests}.values()
        ]
        rules = {kind: [box(left, right, n, n, _LIMITS[kind])] for kind, n in limits.items()}
        level = position(None, axes.y)
        layers = [
            boxes([rule | {"y2": axes.y.high} for rule in rules.get("tier", [])], level, fillOpacity=0.07),
            shaded_line(main, axes.at("request", "prompt"), self.swatch),
            symbols(dots, axes.at("request", "prompt")),
            strokes(rules.get("budget", []), level, strokeDash=DASHES),
            strokes(rules.get("tier", []), level),
            strokes(rules.get("wall", []), level, strokeWidth=2.5),
            symbols(events, position(axes.x, None, "request")),
        ]
        names = [
            Label(kind, right + 5, axes.y.pixel(tokens), color=_LIMITS[kind].light, size=SMALL)
            for kind, tokens in limits.items()
        ]
        return axes.chart(layers, spread(names, axes.bottom))

    def _point(self, row: Row) -> Row:
        missed, noun = self.misses[row["request"]], self.terms.rotation
        follows = f"a {noun}" + f" ({row['rotation']})" * (row["rotation"] != noun)
        fields = {
            "Prompt tokens": number(row["prompt"]),
            "Read from cache": percent(row["cache_share"], 1),
            "Billed": exact_usd(row["usd"]),
            "At base rates": exact_usd(row["usd_base"]),
            "Elapsed": duration(row["elapsed_s"]),
            "Follows": follows if row["rotation"] else "",
            "Missed facts": number(missed) if missed else "",
        }
        card = Card(f"Request {row['request']:,}" + " (sub-agent)" * row["subagent"], fields)
        return {"request": row["request"], "prompt": row["prompt"], "card": card}


def prompts(view: View) -> pl.DataFrame:
    return view.table("window_trace").drop_nulls("prompt")


def traces(view: View, choice: Choice, misses: pl.DataFrame | None = None) -> list[Trace]:
    """The runs of one grade share their scales, so that they compare like with like."""
    shown, points = prompts(view).filter(choice.filter), points_each(len(choice.runs))
    found = []
    for grade, runs in choice.by_grade.items():
        windows = [shown.filter(run=run["run"]).sort("request") for run in runs]
        limits = [*map(_limits, windows)]
        top = _highest(shown.filter(grade=grade), (n for some in limits for n in some.values()))
        extent = (max(window["request"][-1] for window in windows), top)
        for run, window, own in zip(runs, windows, limits, strict=True):
            missed = Counter(() if misses is None else misses.filter(run=run["run"])["request"].drop_nulls())
            rotations = window.drop_nulls("rotation")["request"].to_list()
            rows = _thinned(window, [*rotations, *missed], points)
            usd = total(window["usd"])
            found.append(
                Trace(
                    run,
                    view.swatch(run),
                    rows,
                    window.height,
                    usd,
                    own,
                    rotations,
                    missed,
                    extent,
                    view.terms,
                )
            )
    return found


def drawn_rows(found: Sequence[Trace]) -> pl.DataFrame:
    return pl.concat(trace.rows for trace in found).select(_COLUMNS)


def trace_notes(found: Sequence[Trace]) -> list[str]:
    drawn = {kind for trace in found for kind, tokens in trace.limits.items() if tokens <= trace.extent[1]}
    thinned = [trace for trace in found if trace.rows.height < trace.requests]
    return [
        "A prompt above the tier pays long-context rates." * ("tier" in drawn),
        "The wall is the largest prompt that the model will take." * ("wall" in drawn),
        f"Long {thinned[0].terms.run}s are drawn from the highest and lowest request of each stretch, "
        "so every peak is exact."
        if thinned
        else "",
    ]


def _limits(window: pl.DataFrame) -> dict[str, int]:
    """The budget, the price tier and the wall that held for most of the run."""
    return {kind: n for kind in _LIMITS for n in window[f"{kind}_tokens"].drop_nulls().mode().sort().head(1)}


def _highest(windows: pl.DataFrame, limits: Iterable[int]) -> int:
    peak: int = windows.select(pl.max("prompt")).item()
    return max([peak, *(limit for limit in limits if limit <= peak * _FURTHEST_LIMIT)])


def _thinned(window: pl.DataFrame, events: list[int], points: int) -> pl.DataFrame:
    if window.height <= points:
        return window
    # Sub-agents have windows of their own, whose sizes must not crowd out the main one's peaks.
    lines = window.partition_by("subagent", maintain_order=True)
    kept = [thin(line, "prompt", points // len(lines)) for line in lines]
    kept.append(thin(window.filter(pl.col("request").is_in(events)), "prompt", points // 3))
    return pl.concat(kept).unique("request").sort("request")
