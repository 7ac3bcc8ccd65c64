"""What each tool's results cost to send and then to carry in the window."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from ledgerpress.charts.marks import Row, boxes, position
from ledgerpress.charts.page import Drawing, Section, page
from ledgerpress.charts.palette import COST_PARTS
from ledgerpress.charts.rows import Entry, Rows
from ledgerpress.charts.view import View
from ledgerpress.charts.words import fit, listed
from ledgerpress.formatting import counted, number, usd

_MOST_TOOLS = 10


def draw(view: View) -> Drawing | None:
    costs = view["tool_costs"]
    # A sum over a run that is priced in part would pass for the whole.
    priced = costs.filter(pl.col("usd_estimated").is_not_null().all().over("run"))
    choice = view.choose(priced["run"].unique())
    if not choice:
        return None
    unpriced = costs["run"].n_unique() - len(choice.runs)
    return page(
        view,
        "Estimated cost of sending and carrying each tool’s results",
        [_section(runs, priced.filter(grade=grade)) for grade, runs in choice.by_grade.items()],
        [
            "Tokens are estimated from bytes, at the rates paid. This is only a part of the bill.",
            f"Left out: {counted(unpriced, 'run')} with unpriced results." if unpriced else None,
        ],
    )


def _section(runs: Sequence[Row], costs: pl.DataFrame) -> Section:
    by_tool = costs.group_by(pl.col("tool").fill_null("unnamed")).agg(pl.sum("results", "usd_estimated"))
    ranked = by_tool.sort("usd_estimated", "tool", descending=[True, False])
    tools = ranked.head(_MOST_TOOLS).to_dicts()
    if not (rest := ranked.slice(_MOST_TOOLS)).is_empty():
        tools.append(rest.sum().row(0, named=True) | {"tool": counted(rest.height, "other tool")})
    entries = [
        Entry(tool["tool"], (number(tool["results"]), usd(tool["usd_estimated"])), tool) for tool in tools
    ]
    rows = Rows(entries, ("results", "estimate"))
    title = "Estimated dollars" + (", summed over the runs" if len(runs) > 1 else "")
    x = rows.scale((tool["usd_estimated"] for tool in tools), "usd", title)
    color = COST_PARTS["usd_input_fresh"].light
    bars = [
        {
            "tool": fit(tool["tool"], 200),
            "x": 0,
            "x2": tool["usd_estimated"],
            "y": y - 6,
            "y2": y + 6,
            "color": color,
        }
        for tool, y in rows.plotted
    ]
    told = listed([f"{bar['tool']} about {usd(bar['x2'])}" for bar in bars])
    return Section(runs, [rows.chart([boxes(bars, position(x, None))])], f"By tool: {told}", len(bars))
