"""The bill as a count of requests, one dot for so many, with out-of-band spend at the end."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import polars as pl

from ledgerpress.charts.marks import Row, glyph, position, symbols
from ledgerpress.charts.page import Drawing, Key, Section, page
from ledgerpress.charts.palette import BILL, COST_PARTS
from ledgerpress.charts.rows import BILL_COLUMNS, ROW_HEIGHT, Entry, Rows, bill_cells, floor_note, in_brief
from ledgerpress.charts.view import View
from ledgerpress.charts.words import bill, listed
from ledgerpress.formatting import counted, number, usd

_MOST_RUNS = 18
_MOST_DOTS = 700
_PITCH = 8
_COLUMNS = ("requests", "out of band", *BILL_COLUMNS)
_KINDS = {
    "request": replace(BILL["usd_base"], label="requests"),
    "over_tier": replace(COST_PARTS["usd_surcharge"], label="requests over the price tier", shape="square"),
    "out_of_band": replace(COST_PARTS["usd_out_of_band"], label="some spend was out of band"),
}


def draw(view: View) -> Drawing | None:
    choice = view.choose(view["runs"].filter(pl.col("requests") > 0).drop_nulls("usd")["run"], _MOST_RUNS)
    if not choice:
        return None
    total = sum(run["requests"] for run in choice.runs)
    sizes = (digit * 10**power for power in count() for digit in (1, 2, 5))
    per_dot = next(size for size in sizes if total / size <= _MOST_DOTS)
    used = {kind for run in choice.runs for kind in _dots(run, per_dot)}
    unit = "one request" if per_dot == 1 else f"{per_dot:,} requests, to the nearest dot"
    return page(
        view,
        "The requests behind each bill",
        [_section(view, runs, per_dot) for runs in choice.by_grade.values()],
        [f"A dot is {unit}. The bill includes out-of-band spend.", floor_note(choice.runs), choice.note],
        [Key(swatch) for kind, swatch in _KINDS.items() if kind in used and len(used) > 1],
    )


def _dots(run: Row, per_dot: int) -> list[str]:
    def rounded(requests: int | None) -> int:
        return max(1, (2 * requests + per_dot) // (2 * per_dot)) if requests else 0

    over = rounded(run["long_context_requests"])
    requests = ["request"] * (rounded(run["requests"]) - over) + ["over_tier"] * over
    return requests + ["out_of_band"] * bool(run["usd_out_of_band"])


def _section(view: View, runs: Sequence[Row], per_dot: int) -> Section:
    entries = [
        Entry(run["label"], (number(run["requests"]), usd(run["usd_out_of_band"]), *bill_cells(run)), run)
        for run in runs
    ]
    unspaced = Rows(entries, _COLUMNS)
    # A round number, so that the dots can be counted by the line.
    across = max(5, (unspaced.right - unspaced.left) // _PITCH // 5 * 5)
    lines = [math.ceil(len(_dots(run, per_dot)) / across) for run in runs]
    heights = [ROW_HEIGHT + (needed - 1) * _PITCH for needed in lines]
    rows = Rows(
        [replace(entry, height=height) for entry, height in zip(entries, heights, strict=True)], _COLUMNS
    )
    series = []
    for run, top in rows.plotted:
        dots = _dots(run, per_dot)
        for kind in dict.fromkeys(dots):
            places = [divmod(at, across) for at, dot in enumerate(dots) if dot == kind]
            xs = [rows.left + _PITCH // 2 + column * _PITCH for _, column in places]
            ys = [top + line * _PITCH for line, _ in places]
            radius = 4 if kind == "out_of_band" else 3
            series.append({"run": run["run"], "kind": kind, "x": xs, "y": ys} | glyph(_KINDS[kind], radius))
    chart = rows.chart([symbols(series, position(None, None)).transform_flatten(["x", "y"])])
    told = [
        f"{run['label']} made {counted(run['requests'], 'request')} for {bill(run)}"
        + (f", of which {usd(run['usd_out_of_band'])} out of band" if run["usd_out_of_band"] else "")
        for run in in_brief(view, runs)
    ]
    return Section(runs, [chart], listed(told), len(runs))
