"""The bill as its requests, a dot for every so many, beside a bar for the dollars."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

import altair as alt
import polars as pl

from ledgerpress.charts import words
from ledgerpress.charts.amounts import money
from ledgerpress.charts.figure import Canvas, Figure, Panel, Row, Tab
from ledgerpress.charts.marks import (
    RUN_MARK_ROOM,
    Label,
    aside,
    box,
    boxes,
    glyph,
    layered,
    lettering,
    position,
    run_mark,
    strokes,
    symbols,
)
from ledgerpress.charts.palette import GRID, INK, PAPER, SILVER, SLATE, Swatch
from ledgerpress.charts.rows import LabelledRow, by_arm, in_brief, with_one_precision
from ledgerpress.charts.scales import per_mark
from ledgerpress.charts.theme import SMALL
from ledgerpress.charts.view import View
from ledgerpress.formatting import counted, number, usd
from ledgerpress.topics.cost.bills import bill, bill_cells, bill_fields, floor_note
from ledgerpress.topics.cost.dots import Dot, Kind, dots_of

NEEDS = "a run with a known cost: recorded, reported, or priced by a rate card"

# Colour says whose requests they are, so shape says of what kind.
_KINDS: dict[Kind, Swatch] = {
    "plain": SILVER.called("requests"),
    "over": SILVER.called("over the price tier", "square"),
    "side": SLATE.called("side calls", "diamond"),
}
_BROKE = INK.called("outlined: the cache broke", hollow=True)
_SURCHARGE = INK.called("in a bar: the tier’s surcharge", "dash")
_RATES = {"usd": Tab("billed", "As billed"), "usd_base": Tab("base", "At base rates")}
_COUNTS = {
    "Requests": "requests",
    "Of them side calls": "out_of_band_requests",
    "Over the tier": "long_context_requests",
}
_DOLLARS = {"Surcharge": "usd_surcharge", "Side calls": "usd_out_of_band"}
_CSV = pl.Schema(
    dict.fromkeys(("run", "grade"), pl.String())
    | dict.fromkeys(("first_request", "last_request", *_COUNTS.values(), "cache_breaks"), pl.Int64())
    | dict.fromkeys(("usd", "usd_base"), pl.Decimal(38, 12))
    | {"is_floor": pl.Boolean(), "cause": pl.String()}
)
# Diameters, in cells of the grid: a rare dear dot may spill over, so that the common ones stay large.
_SMALLEST_DOT, _COMMON_DOT, _LARGEST_DOT = 0.15, 0.72, 1.55
_AMOUNTS_WIDTH = 225
_MOST_EXPLAINED_IN_PRINT = 6


def chart(view: View) -> Figure | None:
    if not (choice := view.choose(view.table("runs").drop_nulls("usd")["run"], 18, on_screen=24)):
        return None
    moved = any(run["usd_base"] not in (None, run["usd"]) for run in choice.runs)
    room = min(130, max(45, 800 // len(choice.runs)))
    panels, plotted = [], []
    for runs in choice.by_grade.values():
        unit = per_mark(max(run["requests"] or 0 for run in runs), room)
        dots = {run["run"]: dots_of(view, run, unit) for run in runs}
        every = [dot for some in dots.values() for dot in some]
        key = [_KINDS[kind] for kind in _KINDS if any(dot.kind == kind for dot in every)]
        key += [_BROKE] * any(dot.broke for dot in every)
        for run in runs:
            whole = {column: run[column] for column in _CSV if column in run}
            plotted += [dot.data | {"is_floor": run["is_floor"]} for dot in dots[run["run"]] if dot.data] or [
                whole
            ]
        told = f"A dot is {counted(unit, 'request')}. {words.listed([*map(_told, in_brief(view, runs))])}"
        rows = with_one_precision(by_arm(view, runs, bill_cells))
        rows = [row for row in rows if row.data or (view.on_screen and row.cells)]
        for column, tab in list(_RATES.items())[: 2 if moved and view.on_screen else 1]:
            draw = partial(_draw, view, rows, dots, unit, column)
            shown = key + [_SURCHARGE] * (column == "usd" and any(run["usd_surcharge"] for run in runs))
            timed = any(dot.data for dot in every)
            panels.append(
                Panel(runs, draw, told, key=shown * (len(shown) > 1), tab=tab if moved else None, timed=timed)
            )
    notes = [
        "The bill includes side calls, which are made outside the conversation.",
        "A dot is marked as over the tier when at least half of its requests were, or is set last where only "
        "totals are known." * any(run["long_context_requests"] for run in choice.runs),
        "Base rates give the same bills." * all(run["usd"] == run["usd_base"] for run in choice.runs),
        floor_note(choice.runs),
        choice.note,
    ]
    table = [
        view.terms.naming(run["label"], run["grade"])
        | {name: number(run[column]) for name, column in _COUNTS.items()}
        | bill_fields(run)
        | {name: money(run[column]) for name, column in _DOLLARS.items()}
        for run in choice.runs
    ]
    data = pl.DataFrame(plotted, _CSV)
    return Figure("The requests behind each bill", panels, data, notes, table)


def _told(run: Row) -> str:
    made = "was billed" if run["requests"] is None else f"made {counted(run['requests'], 'request')} for"
    apart = f", of which {usd(run['usd_out_of_band'])} in side calls" if run["usd_out_of_band"] else ""
    return f"{run['label']} {made} {bill(run)}{apart}"


def _root_of_a_full_dot(dots: dict[str, list[Dot]]) -> float:
    """The square root of the cost that fills a cell. Zero if no dot has a cost."""
    costs = (dot.cost() for some in dots.values() for dot in some)
    roots = sorted(math.sqrt(cost) for cost in costs if cost and cost > 0)
    common, dearest = (roots[len(roots) * 9 // 10], roots[-1]) if roots else (0, 0)
    # The last term keeps the dearest dot from touching a common neighbour.
    return max(common / _COMMON_DOT, dearest / _LARGEST_DOT, (common + dearest) / 2)


def _draw(
    view: View,
    rows: Sequence[LabelledRow],
    dots: dict[str, list[Dot]],
    unit: int,
    column: str,
    canvas: Canvas,
) -> alt.LayerChart:
    full = _root_of_a_full_dot(dots)
    pitch = (11.5 if canvas.narrow else 14.5) if canvas.on_screen else 10 if len(rows) <= 6 else 7.5
    right = canvas.width - 1
    left = 0 if canvas.narrow else right - _AMOUNTS_WIDTH
    room = right if canvas.narrow else left - 10
    # A round number, so that the dots can be counted by the line.
    across = int(room / pitch) // 5 * 5
    dearest = max(row.data["usd"] for row in rows if row.data)
    caption = f"A dot is {counted(unit, 'request')}" + ("; its area is the cost" if full else "")
    labels = [aside(caption + " at base rates" * (column == "usd_base" and bool(full)), 0, 7)]
    marks, bars, rules, stripes = [], [], [], []
    y = 18.0
    for row in rows:
        rules.append(box(1, right, y, y, GRID))
        y += 14 if canvas.on_screen else 10
        labels += (heading := _heading(row, room - 10, y))
        y += 17 * canvas.narrow
        labels += _amounts(row, column, left, right, y)
        y += 10
        if not (run := row.data):
            continue
        stripes.append(run_mark(run, heading[0]))
        end = left + 0.5
        for kind, amount in _parts(view, run, column).items():
            start, end = end, end + (right - left - 1) * float(amount / dearest)
            bars.append(box(start, min(end, right), y, y + 7, kind) | {"group": "bar"})
        y += 12 * canvas.narrow
        for at, dot in enumerate(dots[run["run"]]):
            place = {"x": (at % across + 0.8) * pitch, "y": y + (at // across + 0.4) * pitch}
            about = {"run": run["run"], "card": dot.card, "card_id": dot.card_id}
            marks.append(about | place | _look(dot, view.swatch(run), column, full, pitch))
        y += max(1, math.ceil(len(dots[run["run"]]) / across)) * pitch + (6 if canvas.on_screen else 3)
        if canvas.on_screen or len(rows) <= _MOST_EXPLAINED_IN_PRINT:
            for text in words.wrap(_largest(dots[run["run"]], column), right, SMALL):
                labels.append(aside(text, 0, y + 5))
                y += 15
    pixels = position()
    layers = [
        strokes(rules, pixels),
        boxes(stripes, pixels),
        boxes(bars, pixels),
        symbols(marks, pixels, opacity=1),
        lettering(labels),
    ]
    return layered(layers, canvas.width, y)


def _heading(row: LabelledRow, room: float, y: float) -> list[Label]:
    run, count = row.data, f"{row.count} in all"
    if run:
        count = "requests not available" if run["requests"] is None else counted(run["requests"], "request")
        count += (
            f", {run['out_of_band_requests']:,} of them side calls" if run["out_of_band_requests"] else ""
        )
    indent = RUN_MARK_ROOM * bool(run)
    text = words.fit(row.label, room - words.width(count, SMALL) - 8 - indent, bold=True)
    name = Label(text, indent, y, bold=True)
    return [name, aside(count, name.x + name.width + 8, y + 0.5)]


def _largest(dots: Sequence[Dot], column: str) -> str:
    """In words, for the reader who has no card to open."""
    dot = max(dots, key=lambda dot: dot.cost(column) or 0, default=None)
    if not (dot and dot.data and dot.data["cause"] and dot.cost(column)):
        return ""
    return f"Largest: {dot.card.title.lower()}, {usd(dot.cost(column))}, for {dot.data['cause']}."


def _amounts(row: LabelledRow, column: str, left: float, right: float, y: float) -> list[Label]:
    """The amount on show, with the other beside it."""
    billed, base = row.cells
    shown, other = (billed, f"base rates: {base}") if column == "usd" else (base, f"billed: {billed}")
    return [Label(shown, left, y, size=13, bold=True), aside(other, right, y + 0.5, "right")]


def _parts(view: View, run: Row, column: str) -> dict[Swatch, Decimal]:
    """The amount in parts that add up to it."""
    if run[column] is None or run["usd"] <= 0:
        return {}
    anatomy = view.table("cost_anatomy", run=run["run"]).row(0, named=True)
    apart, over = anatomy["usd_out_of_band"] or 0, (anatomy["usd_surcharge"] or 0) * (column == "usd")
    parts = {view.swatch(run).called(""): run[column] - apart - over, _KINDS["side"]: apart, _SURCHARGE: over}
    return {kind: amount for kind, amount in parts.items() if amount > 0}


def _look(dot: Dot, hue: Swatch, column: str, full: float, pitch: float) -> Row:
    """Area follows cost, down to the smallest dot that can be seen. One of unknown cost is a ring."""
    cost, kind = dot.cost(column), _KINDS[dot.kind]
    kind = kind if dot.kind == "side" else hue.called("", kind.shape)
    if cost is None or not full:
        return glyph(kind.called("", hollow=bool(full)), pitch * (0.25 if full else 0.36))
    look = glyph(kind, pitch / 2 * max(_SMALLEST_DOT, math.sqrt(max(0, float(cost))) / full))
    # Side calls are large and stand together, so an edge keeps them apart.
    return look | {"stroke": INK.light if dot.broke else PAPER.light if dot.kind == "side" else None}
