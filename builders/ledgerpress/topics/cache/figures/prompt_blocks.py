"""Each prompt as blocks: read from the cache, paid for again from the changed one on, and added."""

from __future__ import annotations

from functools import partial
from itertools import product
from math import inf

import altair as alt
import polars as pl

from ledgerpress.charts import palette
from ledgerpress.charts.amounts import money, priced
from ledgerpress.charts.figure import Canvas, Card, Fact, Figure, Follow, Panel, Row, Tab
from ledgerpress.charts.marks import Axes, Label, aside, box, boxes, glyph, position, strokes, symbols
from ledgerpress.charts.scales import Span
from ledgerpress.charts.theme import SMALL
from ledgerpress.charts.view import View
from ledgerpress.formatting import counted, number, percent, usd
from ledgerpress.topics.cache.causes import request_id
from ledgerpress.topics.cost.bills import exact_usd, total

NEEDS = "a recording, or a log that pins down its requests, in which a request did more than append"

_MOST_PANELS = 2
_MOST_REQUESTS = 32
_MOST_EVENTS = 14
_MOST_NAMED = 8
_MOST_TABLE_ROWS = 48
_HALF_BAR = 0.44
_GAP_BARS = 0.7
_LINE_PX = 14
_PARTS = {"read": "read from the cache", "paid_again": "paid for again", "added": "added"}
_LEVELS = {
    "tools": "the list of tools",
    "system": "the system prompt",
    "messages": "the conversation",
}
_CHANGED = palette.INK.called("first changed block", "diamond", hollow=True)
_COLUMNS = "run grade request read paid_again added level block change kept_share usd"


def chart(view: View) -> Figure | None:
    changes = view.table("prefix_changes")
    windows = view.table("window_trace").filter(~pl.col("subagent")).drop_nulls("prompt")
    changed = windows.join(changes, on=["run", "request"], how="semi")
    if not (choice := view.choose(changed["run"].unique(), _MOST_PANELS, on_screen=24)):
        return None
    keys = ["run", "request"]
    breaks = view.table("cache_breaks").select(*keys, "tokens_lost", "cause", "usd", why="what")
    prompts = (
        windows.filter(choice.filter)
        .select(*keys, "grade", "prompt", read="cache_read")
        .join(breaks, on=keys, how="left")
        .join(changes.select(*keys, "level", "block", "change", "kept_share", "what"), on=keys, how="left")
        .sort(keys)
        .with_columns(
            paid_again=pl.col("tokens_lost").fill_null(0), before=pl.col("prompt").shift().over("run")
        )
        .with_columns(added=pl.col("prompt") - pl.col("read") - pl.col("paid_again"))
    )
    of_runs = [(run, prompts.filter(run=run["run"]).to_dicts()) for run in choice.runs]
    for row in (row for _, rows in of_runs for row in rows):
        row["name"] = _name(row, view.terms.rotation)
    named = len(of_runs) > 1 and not view.on_screen
    notes = [
        "A cache is read only up to its last entry before the change, which may lie well below it.",
        f"Of a long {view.terms.run}, each change or break is drawn beside the request before it."
        * any(len(rows) > _MOST_REQUESTS for _, rows in of_runs),
        choice.note,
    ]
    table = [
        view.terms.naming(run["label"], run["grade"]) | {"Request": number(row["request"])} | _told(row)
        for run, rows in of_runs
        for row in [*filter(_is_event, rows)][:_MOST_TABLE_ROWS]
    ]
    panels = [_panel(view, run, rows, named) for run, rows in of_runs]
    return Figure(
        "What each prompt read, paid for again and added", panels, prompts[_COLUMNS.split()], notes, table
    )


def _is_event(row: Row) -> bool:
    return bool(row["level"] or row["tokens_lost"])


def _panel(view: View, run: Row, rows: list[Row], named: bool) -> Panel:
    shown = _shown(rows)
    changes = [row for row in rows if row["level"]]
    drawn = sum(bool(row["level"]) for row in shown)
    cost = total(row["usd"] for row in changes if row["tokens_lost"])
    facts = [
        Fact(
            "Changes",
            number(len(changes)),
            f"{drawn:,} drawn, the dearest" * (drawn < len(changes)),
            counted(len(changes), "change"),
        ),
        Fact(
            "Their breaks cost",
            money(cost),
            f"{view.terms.rotation}s included",
            priced("{} lost to them", cost),
        ),
    ]
    if unchanged := [row["usd"] for row in rows if row["tokens_lost"] and not row["level"]]:
        beside = f"{counted(len(unchanged), 'break')} with no changed block"
        facts.append(Fact("Other breaks cost", money(total(unchanged)), beside))
    dearest = max(changes, key=lambda row: row["usd"] or 0)
    told = f"{facts[0].phrase}, {facts[1].phrase}; "
    told += f"the dearest is {dearest['name']} at request {dearest['request']:,}."
    swatches = {"read": palette.SILVER, "paid_again": view.swatch(run), "added": palette.SLATE}
    labels = _PARTS | {"paid_again": _PARTS["paid_again"] + f" in {run['label']}" * named}
    key = [*(swatch.called(labels[part], "square") for part, swatch in swatches.items()), _CHANGED]
    steps = {str(row["request"]): ("Next change", _sentence(row)) for row in filter(_is_event, shown)}
    follow = Follow(
        "Take them in turn", steps, "Each press says what changed, where, and at what cost.", True
    )
    draw, tab = partial(_draw, shown, swatches), Tab(run["run"], run["label"])
    return Panel([run], draw, told, run["label"], facts, key, tab=tab, follow=follow, timed=True)


def _shown(rows: list[Row]) -> list[Row]:
    """The requests to draw, each with its `x`. A gap stands for those left out."""
    kept = list(range(len(rows)))
    if len(rows) > _MOST_REQUESTS:
        events = sorted((at for at in kept if _is_event(rows[at])), key=lambda at: -(rows[at]["usd"] or 0))
        kept = sorted({near for at in events[:_MOST_EVENTS] for near in (max(0, at - 1), at)})
    shown, x = [], 0.0
    for nth, at in enumerate(kept):
        x += 1 + _GAP_BARS * (nth > 0 and kept[nth - 1] < at - 1)
        shown.append(rows[at] | {"x": x})
    return shown


def _name(row: Row, rotation: str) -> str:
    if row["cause"] == "rotation":
        return rotation
    if not row["level"]:
        return "cache expired" if row["cause"] == "idle" else str(row["cause"]).replace("_", " ")
    if row["level"] == "settings":
        return f"{row['block']} changed".replace("_", " ")
    return f"{row['level']} changed" if row["change"] == "not_named" else str(row["change"]).replace("_", " ")


def _told(row: Row) -> dict[str, str]:
    cost = exact_usd(row["usd"]) if row["tokens_lost"] else "no break"
    kept = percent(row["kept_share"]) if row["level"] else ""
    return {"Change": row["name"], "Block": row["block"] or "", "Kept": kept, "Cost": cost}


def _sentence(row: Row) -> str:
    said = (
        f"Request {row['request']:,}: {row['why' if row['cause'] == 'rotation' else 'what'] or row['why']}."
    )
    if row["level"] == "settings":
        said += f" It was {row['block']}, and no block of text."
    elif row["level"] == "model":
        said += " Each model has a cache of its own."
    elif row["level"]:
        said += f" The first changed block is {row['block']}, in {_LEVELS[row['level']]}"
        said += f", {percent(row['kept_share'])} of the way into the prompt before."
    if not row["tokens_lost"]:
        return f"{said} Too little was lost to count as a break."
    return f"{said} {row['tokens_lost']:,} tokens were paid for again, at {usd(row['usd'])} extra."


def _draw(rows: list[Row], swatches: dict[str, palette.Swatch], canvas: Canvas) -> alt.LayerChart:
    heights = Span([1.2 * max(row["prompt"] for row in rows)], "tokens", "Tokens in the prompt")
    axes = Axes(canvas, Span([rows[-1]["x"] + 0.7], "number", ""), heights, below=32)
    bars, marks = [], []
    for row in rows:
        fields = {label.capitalize(): number(row[part]) for part, label in _PARTS.items() if row[part]}
        shared: Row = {"card": Card(f"Request {row['request']:,}", fields), "group": str(row["request"])}
        if _is_event(row):
            shared["card"] = Card(shared["card"].title, fields | _told(row))
            shared["card_id"] = request_id(row["run"], row["request"])
        left, right = row["x"] - _HALF_BAR, row["x"] + _HALF_BAR
        below = 0
        for part, swatch in swatches.items():
            if row[part] > 0:
                bars.append(box(left, right, below, below + row[part], swatch) | shared)
                below += row[part]
        if row["level"]:
            height = min(row["prompt"], (row["kept_share"] or 0) * (row["before"] or row["prompt"]))
            marks.append({"x": row["x"], "y": height} | shared | glyph(_CHANGED, 4))
    at = position(axes.x, axes.y)
    at["x"]["axis"] = None
    labels, stems = _labels(rows, axes)
    layers = [boxes(bars, at), strokes(stems, position()), symbols(marks, at, opacity=1)]
    return axes.chart(layers, [*labels, *_numbers(rows, axes)])


def _numbers(rows: list[Row], axes: Axes) -> list[Label]:
    """In place of an axis, since requests may be left out. Changes are numbered first."""
    labels: list[Label] = []
    for row in sorted(rows, key=lambda row: not _is_event(row)):
        label = aside(number(row["request"]), axes.x.pixel(row["x"]), axes.bottom + 12, "center")
        if all(abs(label.x - other.x) > (label.width + other.width) / 2 + 5 for other in labels):
            labels.append(label)
    return [*labels, aside("Request", (axes.x.start + axes.x.end) / 2, axes.bottom + 26, "center")]


def _labels(rows: list[Row], axes: Axes) -> tuple[list[Label], list[Row]]:
    """The dearest changes are named on stems. Any that finds no room is left to its tooltip."""
    labels: list[Label] = []
    stems: list[Row] = []
    # The left, right, top and bottom of all that is drawn, in pixels.
    taken = [
        (axes.x.pixel(r["x"] - _HALF_BAR), axes.x.pixel(r["x"] + _HALF_BAR), axes.y.pixel(r["prompt"]), inf)
        for r in rows
    ]

    def is_free(left: float, right: float, top: float, bottom: float) -> bool:
        is_inside = left >= axes.x.start and right <= axes.x.end and top >= axes.y.end - _LINE_PX / 2
        return is_inside and not any(
            left < o[1] and o[0] < right and top < o[3] and o[2] < bottom for o in taken
        )

    dearest = sorted(filter(_is_event, rows), key=lambda row: -(row["usd"] or 0))[:_MOST_NAMED]
    # Prompts grow to the right, so from the left each name can rise over the last.
    for row in sorted(dearest, key=lambda row: row["x"]):
        x, foot = axes.x.pixel(row["x"]), axes.y.pixel(row["prompt"])
        width = Label(row["name"], 0, 0, size=SMALL).width
        for rise, left in product(range(6, 7 * _LINE_PX, 4), (x - width / 2, x - width + 4, x - 4)):
            words, stem = (
                (left - 3, left + width + 3, foot - rise - _LINE_PX, foot - rise),
                (x - 1, x + 1, foot - rise, foot),
            )
            if is_free(*words) and is_free(*stem):
                taken += words, stem
                labels.append(Label(row["name"], left, foot - rise - _LINE_PX / 2, size=SMALL))
                stems.append(box(x, x, foot, foot - rise, palette.MUTED))
                break
    return labels, stems
