"""How much of each prompt came from the cache, with every break by cause and cost."""

from __future__ import annotations

import math
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import NamedTuple

import altair as alt
import polars as pl

from ledgerpress.charts.amounts import finest, in_parts, money, priced
from ledgerpress.charts.figure import Canvas, Card, Fact, Figure, Panel, Row, Tab
from ledgerpress.charts.marks import Axes, Label, aside, box, glyph, position, shaded_line, strokes, symbols
from ledgerpress.charts.palette import GREEN, GRID, Swatch
from ledgerpress.charts.scales import Span
from ledgerpress.charts.thinning import points_each, thin
from ledgerpress.charts.view import MOST_PANELS, View
from ledgerpress.charts.words import duration
from ledgerpress.formatting import counted, number, percent, usd_places
from ledgerpress.topics.cache.causes import BREAK_CAUSES, LIKE_A_SETTING, PRECEDING, break_cause, request_id
from ledgerpress.topics.cost.bills import dollars, exact_usd, total
from ledgerpress.topics.window.traces import ROTATION

NEEDS = "per-request logs of a run that read from a prompt cache"

_MOST_MARKS = 60
_LANE_HEIGHT = 40
_WITHDRAWN = GREEN.called("results withdrawn", "diamond", hollow=True)
_EVENT_COLUMNS = "run grade event request cause basis tokens_lost usd results cache_share"


class _Lane(NamedTuple):
    """The events of one kind in one run. `events` and `cost` cover them all, even if `marks` do not."""

    swatch: Swatch
    title: str
    events: int
    cost: str
    marks: list[Row]


def chart(view: View) -> Figure | None:
    windows = view.table("window_trace").drop_nulls("cache_share")
    breaks, withdrawals = view.table("cache_breaks"), view.table("withdrawal_requests").drop_nulls("request")
    cached = {*windows.filter(pl.col("cache_read") > 0)["run"].unique(), *breaks["run"], *withdrawals["run"]}
    if not (choice := view.choose(cached & set(windows["run"].unique()), MOST_PANELS, on_screen=24)):
        return None
    windows, breaks, withdrawals = (frame.filter(choice.filter) for frame in (windows, breaks, withdrawals))
    points, most_marks = points_each(len(choice.runs)), min(_MOST_MARKS, 700 // len(choice.runs))
    panels, table, lines, crowded, pooled = [], [], [], False, False
    for grade, runs in choice.by_grade.items():
        dearest = max(breaks.filter(grade=grade)["usd"].drop_nulls(), default=Decimal(0))
        longest = max(windows.filter(grade=grade)["request"])
        for run in runs:
            window, broken, withdrawn = (
                part.filter(run=run["run"]) for part in (windows, breaks, withdrawals)
            )
            window = window if window["subagent"].all() else window.filter(~pl.col("subagent"))
            shares = _shares(window.sort("request"), points)
            facts = _facts(run, window, broken, noun := view.terms.rotation_in(run))
            lanes = _break_lanes(broken, dearest, most_marks, finest(chain(*facts)), noun)
            lanes += _withdrawal_lane(withdrawn, most_marks)
            panels.append(
                _panel(view, run, facts, lanes, partial(_draw, view.swatch(run), shares, lanes, longest))
            )
            lines += [
                (run["run"], grade, "request", point["request"], point["cache_share"]) for point in shares
            ]
            table += [
                view.terms.naming(run["label"], grade)
                | {"Event": title, "Count": number(count), "Cost": cost}
                for _, title, count, cost, _ in lanes or [_Lane(GRID, "Breaks", 0, money(0), [])]
            ]
            crowded |= any(len(lane.marks) < lane.events for lane in lanes)
            pooled |= window.height > points
    notes = [
        "A break’s mark grows with its cost." if breaks.height else "No request broke the cache.",
        f"A plot marks at most {most_marks} events of a kind, and of breaks the costliest." * crowded,
        f"On a long {view.terms.run}, the line is the share of each stretch of requests taken together."
        * pooled,
        choice.note,
    ]
    tagged = [
        breaks.with_columns(event=pl.lit("break")),
        withdrawals.with_columns(event=pl.lit("withdrawal")),
        pl.DataFrame(
            lines, ["run", "grade", "event", "request", "cache_share"], orient="row", infer_schema_length=None
        ),
    ]
    events = pl.concat(tagged, how="diagonal_relaxed").select(_EVENT_COLUMNS.split())
    events = events.sort("run", "request", "event", maintain_order=True)
    opens = next((run["run"] for run in choice.runs if run["cache_breaks"]), None)
    return Figure("Share of each prompt read from the cache", panels, events, notes, table, opens)


def _facts(run: Row, window: pl.DataFrame, breaks: pl.DataFrame, rotation: str) -> list[Fact]:
    """All the breaks that are marked, with those that a rotation caused told apart."""
    share, whole = sum(window["cache_read"]) / sum(window["prompt"]), percent(run["cache_share"], 1)
    others = f"{whole} with sub-agents" * (run["cache_share"] is not None and whole != percent(share, 1))
    rotated, lost = breaks.filter("after_rotation"), total(breaks["usd"])
    count = cost = ""
    if rotated.height:
        count = f"{rotated.height:,} after a {rotation}, {breaks.height - rotated.height:,} not"
        rest = total(breaks.filter(~pl.col("after_rotation"))["usd"])
        cost = in_parts(f"after a {rotation}: {{}}\nthe rest: {{}}", total(rotated["usd"]), rest)
    base = dollars(run, "usd_base", "at least").within("base rates: {}")
    return [
        Fact("Read from cache", percent(share, 1), others, f"{percent(share)} from cache"),
        Fact("Cache breaks", number(breaks.height), count, counted(breaks.height, "break")),
        Fact("Cost of breaks", money(lost), cost, priced("{} lost", lost) if lost else ""),
        Fact("The whole bill", dollars(run, floor="at least"), base),
    ]


def _panel(
    view: View, run: Row, facts: list[Fact], lanes: list[_Lane], draw: partial[alt.LayerChart]
) -> Panel:
    told = [fact.phrase for fact in facts if fact.phrase] + [f"{n:,} {s.label}" for s, _, n, _, _ in lanes]
    key = [] if view.on_screen else [lane.swatch for lane in lanes]
    alt_text, tab = ", ".join(told) + ".", Tab(run["run"], run["label"])
    return Panel([run], draw, alt_text, run["label"], facts, key, small=True, tab=tab)


def _shares(window: pl.DataFrame, most: int) -> list[Row]:
    """The share at each request, or else of each stretch, at its last request.

    Extremes would not do here: with a break in every stretch, a warm cache would look half empty.
    """
    stretch = (pl.int_range(pl.len()) * min(most, window.height) // window.height).alias("stretch")
    stretches = window.group_by(stretch, maintain_order=True).agg(
        pl.sum("cache_read", "prompt"), first=pl.first("request"), last=pl.last("request")
    )
    points = []
    for _, read, prompt, first, last in stretches.iter_rows():
        share = read / prompt if prompt else None
        title = f"Request {last:,}" if first == last else f"Requests {first:,} to {last:,}"
        card = Card(title, {"Read from cache": percent(share, 1)})
        points.append({"request": last, "cache_share": share, "card": card})
    return points


def _break_lanes(
    breaks: pl.DataFrame, dearest: Decimal, most: int, headline_places: int, rotation: str
) -> list[_Lane]:
    causes = pl.Series([*map(break_cause, breaks["cause"], breaks["basis"])], dtype=pl.String)
    costs = (total(some["usd"]) for some in breaks.with_columns(cause=causes).partition_by("cause"))
    places = max(headline_places, usd_places(costs))
    lanes = []
    for cause, swatch in (BREAK_CAUSES | {"rotation": ROTATION.called(rotation)}).items():
        if (some := breaks.filter(causes == cause)).height:
            kept = some.sort("usd", descending=True, nulls_last=True, maintain_order=True).head(most)
            marks = [_break_mark(row, dearest) for row in kept.sort("request").to_dicts()]
            names = {LIKE_A_SETTING.get(each, swatch.label) for each in some["cause"]}
            named = replace(swatch, label=" or ".join(sorted(names)))
            cost = money(total(some["usd"]), places)
            lanes.append(_Lane(named, f"Break: {named.label}", some.height, cost, marks))
    return lanes


def _break_mark(row: Row, dearest: Decimal) -> Row:
    share = row["cache_read"] / row["prompt"] if row["prompt"] else None
    fields = {
        "Read from cache": percent(share, 1),
        "Cause": row["what"],
        "Basis": row["basis"],
        "Tokens lost": number(row["tokens_lost"]),
        "Cost of the break": exact_usd(row["usd"]),
        "Came after": PRECEDING.get(row["preceded_by"], ""),
        "Idle before it": duration(row["idle_s"]),
    }
    return {
        "request": row["request"],
        "share": share or 0,
        "cause": break_cause(row["cause"], row["basis"]),
        "usd": row["usd"],
        "weight": math.sqrt(max(0, row["usd"] / dearest)) if row["usd"] and dearest > 0 else 0,
        "card_id": request_id(row["run"], row["request"]),
        "card": Card(f"Break at request {number(row['request'])}", fields),
    }


def _withdrawal_lane(withdrawals: pl.DataFrame, most: int) -> list[_Lane]:
    marks = []
    for row in thin(withdrawals.sort("request"), "cache_share", most).to_dicts():
        fields = {
            "Read from cache": percent(row["cache_share"], 1),
            "Results withdrawn": number(row["results"]),
        }
        card = Card(f"Withdrawal at request {number(row['request'])}", fields)
        marks.append({"request": row["request"], "share": row["cache_share"], "weight": 0, "card": card})
    return [_Lane(_WITHDRAWN, "Results withdrawn", withdrawals.height, "in the breaks", marks)] * bool(marks)


def _draw(hue: Swatch, points: list[Row], lanes: list[_Lane], longest: int, canvas: Canvas) -> alt.LayerChart:
    """A screen has room for a lane for each kind of event. On paper the marks sit on the line."""
    marked = [mark["request"] for lane in lanes for mark in lane.marks]
    requests = Span([points[-1]["request"] if canvas.on_screen else longest, *marked], "count", "Request")
    if canvas.on_screen and lanes:
        canvas = canvas.with_height(100)
    below = _LANE_HEIGHT * len(lanes) + 4 if canvas.on_screen else 9
    axes = Axes(canvas, requests, Span([1], "share", "Share of the prompt read from cache"), 12, below)
    labels, rules = [], []
    marks: list[Row] = []
    for at, (swatch, title, count, cost, events) in enumerate(lanes):
        y = axes.bottom + _LANE_HEIGHT * at + 32
        if canvas.on_screen:
            name = Label(title, axes.x.start, y - 17, bold=True)
            summary = (
                counted(count, "request") if swatch == _WITHDRAWN else f"{counted(count, 'break')}, {cost}"
            )
            labels += [name, aside(summary, name.x + name.width + 7, name.y + 0.5)]
            rules.append(box(axes.x.start, axes.x.end, y, y, GRID))
        # Earlier lanes go on top, so that on paper a break hides the withdrawal that caused it.
        marks[:0] = [
            event
            | glyph(swatch, 4 + event["weight"] * (6 if canvas.on_screen else 4))
            | {"y": y if canvas.on_screen else axes.y.pixel(event["share"])}
            for event in events
            if canvas.on_screen or event["share"] is not None
        ]
    line = shaded_line(points, axes.at("request", "cache_share"), hue)
    dots = symbols(marks, position(axes.x, None, "request"), opacity=0.85)
    return axes.chart([strokes(rules, position()), line, dots], labels)
