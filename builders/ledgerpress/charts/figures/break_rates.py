"""How often the cache broke, by what came just before the request."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from ledgerpress.charts.marks import Row, boxes, glyph, position, symbols
from ledgerpress.charts.page import Drawing, Section, page
from ledgerpress.charts.palette import BREAK_CAUSES, INK, tint
from ledgerpress.charts.rows import Entry, Rows
from ledgerpress.charts.view import View
from ledgerpress.charts.words import listed
from ledgerpress.formatting import counted, number, percent, usd

_MOST_RUNS = 100
_PRECEDING = {
    "user": "a user’s message",
    "tool_result": "a tool result",
    "assistant": "the model’s own reply",
    "injected": "text that the client added",
    "rotation": "a rotation",
}


def draw(view: View) -> Drawing | None:
    rates = view["cache_break_rates"].filter(pl.col("requests") > 0, pl.col("breaks").sum().over("grade") > 0)
    choice = view.choose(rates["run"].unique(), _MOST_RUNS)
    if not choice:
        return None
    several = any(len(runs) > 1 for runs in choice.by_grade.values())
    return page(
        view,
        "How often the cache broke, by what came before the request",
        [_section(runs, rates.filter(choice.filter, grade=grade)) for grade, runs in choice.by_grade.items()],
        ["A bar covers the requests of all runs, and a dot is one run." if several else None, choice.note],
    )


def _section(runs: Sequence[Row], rates: pl.DataFrame) -> Section:
    kinds = pl.col("preceded_by").replace_strict(_PRECEDING, default="something not logged")
    rates = rates.with_columns(after=kinds)
    entries, told = [], []
    for after in (*_PRECEDING.values(), "something not logged"):
        if (part := rates.filter(after=after)).is_empty():
            continue
        breaks, requests = sum(part["breaks"]), sum(part["requests"])
        costs = part.filter(pl.col("breaks") > 0)["usd"]
        cost = None if costs.has_nulls() else sum(costs)
        cells = (percent(breaks / requests, 1), f"{number(breaks)} of {number(requests)}", usd(cost))
        draws = part.select("run", "break_rate").to_dicts() if len(runs) > 1 else []
        entries.append(Entry(after, cells, {"after": after, "rate": breaks / requests, "draws": draws}))
        told.append(f"after {after}, {number(breaks)} of {counted(requests, 'request')} broke the cache")
    rows = Rows(entries, ("rate", "breaks", "cost"))
    color = tint(BREAK_CAUSES["unexplained"].light, 0.55)
    bars = [
        {"after": row["after"], "x": 0, "x2": row["rate"], "y": y - 6, "y2": y + 6, "color": color}
        for row, y in rows.plotted
    ]
    dots = [
        {"run": draw["run"], "x": draw["break_rate"], "y": y} | glyph(INK, 2.2)
        for row, y in rows.plotted
        for draw in row["draws"]
    ]
    x = rows.scale(
        [*(bar["x2"] for bar in bars), *(dot["x"] for dot in dots)], "share", "Requests that broke the cache"
    )
    chart = rows.chart([boxes(bars, position(x, None)), symbols(dots, position(x, None))])
    return Section(runs, [chart], f"By what came before: {listed(told)}", len(bars) + len(dots))
