"""How much of each prompt came from the cache, with every break by cause and cost."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import polars as pl

from ledgerpress.charts.marks import Row, glyph, line, position, symbols
from ledgerpress.charts.multiples import MOST_PANELS, Multiples
from ledgerpress.charts.page import Drawing, Key, Section, page
from ledgerpress.charts.palette import BREAK_CAUSES, PAPER, RULE, WINDOW, break_cause
from ledgerpress.charts.scales import scale_for
from ledgerpress.charts.thinning import MOST_SHARES, POOLED, cache_shares, thin
from ledgerpress.charts.view import View
from ledgerpress.charts.windows import main_window
from ledgerpress.charts.words import listed
from ledgerpress.formatting import counted, percent, usd

_MOST_MARKS = 60
_RADII = (4, 8)
_HARMLESS = replace(WINDOW["withdrawal"], label="withdrawal with no break")


def draw(view: View) -> Drawing | None:
    choice = view.choose(main_window(view).filter(pl.col("cache_read") > 0)["run"].unique(), MOST_PANELS)
    if not choice:
        return None
    breaks = view["cache_breaks"].filter(choice.filter)
    harmless = _harmless(view).filter(choice.filter)
    causes = set(map(break_cause, breaks["cause"]))
    costliest = max(breaks["usd"].drop_nulls(), default=Decimal(0))
    crowded = any(max(frame["run"].unique_counts(), default=0) > _MOST_MARKS for frame in (breaks, harmless))
    longest = max(main_window(view).filter(choice.filter)["run"].unique_counts())
    notes = [
        _sizes(costliest) if causes else "No request broke the cache.",
        "Dollars lost leave out breaks that follow a rotation." if breaks["after_rotation"].any() else None,
        f"A plot marks at most its {_MOST_MARKS} costliest breaks and {_MOST_MARKS} withdrawals."
        if crowded
        else None,
        POOLED if longest > MOST_SHARES else None,
        choice.note,
    ]
    key = [Key(swatch) for cause, swatch in BREAK_CAUSES.items() if cause in causes]
    return page(
        view,
        "Share of each prompt read from the cache",
        [_section(view, runs, len(choice.runs), costliest) for runs in choice.by_grade.values()],
        notes,
        key + [Key(_HARMLESS, hollow=True)] * (not harmless.is_empty()),
    )


def _sizes(costliest: Decimal) -> str:
    return "Marks are cache breaks" + (f", sized by cost up to {usd(costliest)}." if costliest > 0 else ".")


def _harmless(view: View) -> pl.DataFrame:
    withdrawals = view["withdrawal_requests"].drop_nulls("cache_share")
    return withdrawals.join(view["cache_breaks"], on=["run", "request"], how="anti", maintain_order="left")


def _section(view: View, runs: Sequence[Row], in_figure: int, costliest: Decimal) -> Section:
    traces = [main_window(view).filter(run=run["run"]).sort("request") for run in runs]
    breaks = [view.where("cache_breaks", run=run["run"]) for run in runs]
    grid = Multiples(len(runs), in_figure, margin=6)
    x = grid.x((max(frame["request"], default=None) for frame in (*traces, *breaks)), "Request")
    y = scale_for([1], "share", "From cache", grid.height - 8, 8)
    points: list[Row] = []
    marks: list[Row] = []
    labels, told = [], []
    for panel, (run, trace, broken) in enumerate(zip(runs, traces, breaks, strict=True)):
        here = {"panel": panel}
        points += [here | row for row in cache_shares(trace).to_dicts()]
        harmless = _harmless(view).filter(run=run["run"]).select("request", "cache_share")
        marks += [
            here | row | glyph(_HARMLESS, 4, hollow=True)
            for row in thin(harmless, "cache_share", _MOST_MARKS).to_dicts()
        ]
        largest = broken.sort("usd", descending=True, nulls_last=True, maintain_order=True).head(_MOST_MARKS)
        marks += [here | _break_mark(row, costliest) for row in largest.to_dicts()]
        facts = [f"{percent(run['cache_share'])} from cache", counted(broken.height, "break")]
        facts += [f"{usd(run['usd_cache_breaks'])} lost"] if run["usd_cache_breaks"] else []
        labels.append(grid.heading(run["label"], " · ".join(facts)))
        counts = broken["cause"].value_counts().sort("count", "cause", descending=[True, False]).head(3)
        causes = ", ".join(f"{n:,} {cause.replace('_', ' ')}" for cause, n in counts.rows())
        told.append(f"{run['label']}: {', '.join(facts)}" + (f" ({causes})" if causes else ""))
    at = position(x, y, "request", "cache_share")
    chart = grid.chart([line(points, at, RULE.light, strokeWidth=1.1), symbols(marks, at)], labels)
    return Section(runs, [chart], listed(told), len(points))


def _break_mark(row: Row, costliest: Decimal) -> Row:
    cause = break_cause(row["cause"])
    share = max(0.0, float(row["usd"] / costliest)) if row["usd"] and costliest > 0 else 0.0
    radius = _RADII[0] + (_RADII[1] - _RADII[0]) * math.sqrt(share)
    facts = {"request": row["request"], "cause": cause, "usd": row["usd"]}
    look = glyph(BREAK_CAUSES[cause], radius) | {"stroke": None if cause == "setting_change" else PAPER.light}
    return facts | {"cache_share": row["cache_read"] / row["prompt"]} | look
