"""Reads and writes of a store over the run, against a tool that was offered and never called."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import altair as alt
import polars as pl

from ledgerpress.charts.marks import Label, Row, aside, boxes, line, position, strokes
from ledgerpress.charts.multiples import MOST_PANELS, Multiples
from ledgerpress.charts.page import Drawing, Key, Section, page
from ledgerpress.charts.palette import RULE, STORE_CALLS
from ledgerpress.charts.placement import spread
from ledgerpress.charts.rows import Entry, Rows
from ledgerpress.charts.theme import SMALL
from ledgerpress.charts.thinning import thin
from ledgerpress.charts.view import View
from ledgerpress.charts.words import fit, listed
from ledgerpress.formatting import counted, number

_ACCESSES = ("read", "write")


def draw(view: View) -> Drawing | None:
    used = view["stores"].filter(pl.col("reads").is_not_null() | pl.col("writes").is_not_null())
    stores = {row["run"]: row for row in used.to_dicts()}
    choice = view.choose(stores, MOST_PANELS)
    if not choice:
        return None
    timed = set(view["store_calls"].filter(choice.filter).drop_nulls("request")["run"])
    sections = []
    for runs in choice.by_grade.values():
        traced = [run for run in runs if run["run"] in timed]
        totalled = [run for run in runs if run["run"] not in timed]
        panels = [
            *([_over_the_run(view, traced, stores, len(timed))] if traced else []),
            *([_totals(totalled, stores)] if totalled else []),
        ]
        told = [_told(run, stores[run["run"]], _never_called(view, run)) for run in runs]
        sections.append(Section(runs, panels, listed(told), len(runs)))
    bars_only = (
        "Bars stand for runs whose evidence has totals only." if len(timed) < len(choice.runs) else None
    )
    key = [Key(replace(STORE_CALLS[access], shape="square")) for access in _ACCESSES]
    return page(view, "Reads and writes of the store", sections, [bars_only, choice.note], key)


def _never_called(view: View, run: Row) -> list[str]:
    tools = view.where("tool_use", run=run["run"]).group_by("tool").agg(pl.col("never_called").all())
    return [fit(tool, 120) for tool in sorted(tools.filter("never_called")["tool"])]


def _over_the_run(view: View, runs: Sequence[Row], stores: dict[str, Row], in_figure: int) -> alt.FacetChart:
    calls = [view.where("store_calls", run=run["run"]).drop_nulls("request").sort("request") for run in runs]
    ends = [
        max([*frame["request"], *view.where("window_trace", run=run["run"])["request"]])
        for run, frame in zip(runs, calls, strict=True)
    ]
    grid = Multiples(len(runs), in_figure, margin=72)
    x = grid.x(ends, "Request")
    y = grid.y(
        (frame.filter(access=access).height for frame in calls for access in _ACCESSES),
        "count",
        "Calls so far",
        14,
    )
    steps: dict[str, list[Row]] = {access: [] for access in (*_ACCESSES, "unused")}
    exams: list[Row] = []
    labels = []
    for panel, (run, frame, end) in enumerate(zip(runs, calls, ends, strict=True)):
        names = []
        for access in _ACCESSES:
            made = frame.filter(access=access).select("request", calls=pl.int_range(1, pl.len() + 1))
            kept = thin(made.unique("request", keep="last", maintain_order=True), "calls", grid.width).rows()
            path = [(0, 0), *kept, (end, made.height)]
            steps[access] += [{"panel": panel, "request": request, "calls": total} for request, total in path]
            names.append(
                Label(counted(made.height, access), grid.width + 5, y.pixel(made.height), size=SMALL)
            )
        if idle := _never_called(view, run):
            steps["unused"] += [{"panel": panel, "request": request, "calls": 0} for request in (0, end)]
            names.append(aside("never called", grid.width + 5, y.pixel(0)))
        names = spread(names, grid.height)
        if len(at_exam := frame.filter("at_exam")["request"]):
            start = x.pixel(at_exam[0])
            exams.append(
                {"panel": panel, "x": start, "x2": start, "y": 0, "y2": grid.height, "color": RULE.light}
            )
            late = start > grid.width / 2
            names.append(
                aside("first call at the exam", start + (-4 if late else 4), 6, "right" if late else "left")
            )
        summary = f"never called: {', '.join(idle)}" if idle else ""
        labels.append([*grid.heading(run["label"], summary), *names])
    at = position(x, y, "request", "calls")
    layers = [
        strokes(exams, position(None, None), dashed=True),
        line(steps["unused"], at, STORE_CALLS["unused"].light, strokeWidth=2.5),
        *(
            line(steps[access], at, STORE_CALLS[access].light, interpolate="step-after", strokeWidth=1.8)
            for access in _ACCESSES
        ),
    ]
    return grid.chart(layers, labels)


def _totals(runs: Sequence[Row], stores: dict[str, Row]) -> alt.LayerChart:
    counts = [[stores[run["run"]][f"{access}s"] for access in _ACCESSES] for run in runs]
    entries = [
        Entry(run["label"], [*map(number, pair)], run, height=26)
        for run, pair in zip(runs, counts, strict=True)
    ]
    rows = Rows(entries, ("reads", "writes"))
    x = rows.scale((count for pair in counts for count in pair), "count", "Calls in the whole run")
    bars = [
        {"run": run["run"], "access": access, "x": 0, "x2": count, "y": y + top, "y2": y + top + 8}
        | {"color": STORE_CALLS[access].light}
        for (run, y), pair in zip(rows.plotted, counts, strict=True)
        for access, count, top in zip(_ACCESSES, pair, (-8, 1), strict=True)
        if count is not None
    ]
    return rows.chart([boxes(bars, position(x, None))])


def _told(run: Row, store: Row, idle: list[str]) -> str:
    made = [counted(store[f"{access}s"], access) for access in _ACCESSES if store[f"{access}s"] is not None]
    unused = f", and never called {', '.join(idle[:4])}{' and others' * (len(idle) > 4)}" if idle else ""
    return f"{run['label']} made {' and '.join(made)}{unused}"
