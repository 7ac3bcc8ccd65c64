"""Reads and writes of a store over the run, against a tool that was offered and never called."""

from __future__ import annotations

from collections.abc import Sequence

import altair as alt
import polars as pl

from ledgerpress.charts.figure import Canvas, Card, Fact, Figure, Panel, Row
from ledgerpress.charts.marks import DASHES, Axes, aside, box, boxes, line, position, strokes
from ledgerpress.charts.palette import BLUE, INK, ORANGE, SLATE
from ledgerpress.charts.rows import LabelledRow, RowLayout
from ledgerpress.charts.scales import Span
from ledgerpress.charts.thinning import thin
from ledgerpress.charts.view import MOST_PANELS, Choice, View
from ledgerpress.charts.words import fit, listed
from ledgerpress.formatting import counted, number

NEEDS = "calls to a store, or totals of them; `[tools]` in study.toml says which tools count"

STORE_CALLS = {
    "reads": BLUE.called("store reads", "square"),
    "writes": ORANGE.called("store writes", "square"),
    "unused": SLATE.called("never called", "dash"),
}
_ACCESSES = ("reads", "writes")
_KEY = [STORE_CALLS[access] for access in _ACCESSES]
_MOST_UNUSED = 6
_TOTALS = {
    "Reads": "reads",
    "Writes": "writes",
    "Reads at the exam": "exam_reads",
    "Addresses": "addresses",
    "Refused writes": "writes_refused",
}
_COLUMNS = ("run", "grade", "basis", "request", *_ACCESSES)


def chart(view: View) -> Figure | None:
    stores = view.table("stores").filter(pl.col("reads").is_not_null() | pl.col("writes").is_not_null())
    if not (choice := view.choose(stores["run"], MOST_PANELS, on_screen=24)):
        return None
    totals = {row["run"]: {column: row[column] for column in _TOTALS.values()} for row in stores.to_dicts()}
    calls = view.table("store_calls").filter(choice.filter).drop_nulls("request")
    counts = calls.group_by("run", "grade", "request").agg(
        reads=pl.max("reads_so_far"),
        writes=pl.max("writes_so_far"),
        exam=pl.any("at_exam"),
        basis=pl.lit("calls"),
    )
    counts = counts.sort("run", "request")
    timed, unused = set(counts["run"]), _unused(view, choice)
    panels = []
    for grade, runs in choice.by_grade.items():
        traced = [run | totals[run["run"]] for run in runs if run["run"] in timed]
        last = max((run["requests"] or 0 for run in traced), default=0)
        for run in traced:
            idle = [tool["name"] for tool in unused if tool["run"] == run["run"]]
            panels.append(_over_the_run(run, counts.filter(grade=grade), last, idle))
        if totalled := [run | totals[run["run"]] for run in runs if run["run"] not in timed]:
            panels.append(_totals(totalled))
    if view.on_screen:
        panels += _never_called(view, unused[:_MOST_UNUSED])
    notes = [
        "Bars stand for runs whose evidence has totals only." * (len(timed) < len(choice.runs)),
        f"The table tool_use lists {len(unused) - _MOST_UNUSED:,} more tools that were never called."
        * (view.on_screen and len(unused) > _MOST_UNUSED),
        choice.note,
    ]
    table = [
        view.terms.naming(run["label"], run["grade"])
        | {name: number(totals[run["run"]][key]) for name, key in _TOTALS.items()}
        for run in choice.runs
    ]
    untimed = stores.filter(choice.filter).join(counts, on="run", how="anti", maintain_order="left")
    rows = pl.concat([counts, untimed], how="diagonal_relaxed").select(_COLUMNS)
    return Figure("Reads and writes of the store", panels, rows, notes, table)


def _unused(view: View, choice: Choice) -> list[Row]:
    """Tools offered and never called in the runs shown, or failing that in the busiest of the other runs."""
    idle = view.table("tool_use").filter("never_called")
    rows = idle.filter(choice.filter)
    rows = rows if rows.height else idle.filter(pl.col("run_calls") > 0)
    return [
        row | {"name": fit(":".join(filter(None, (row["tool"], row["action"]))), 120)}
        for row in rows.sort("run_calls", descending=True, maintain_order=True).to_dicts()
    ]


def _made(run: Row) -> list[str]:
    return [counted(run[access], access[:-1]) for access in _ACCESSES if run[access] is not None]


def _over_the_run(run: Row, of_grade: pl.DataFrame, last: int, idle: list[str]) -> Panel:
    counts = of_grade.filter(run=run["run"])
    steps = thin(counts, "reads", 200).select("request", "exam", *_ACCESSES).to_dicts()
    end = max(run["requests"] or 0, steps[-1]["request"])
    start = {"request": 0, "reads": 0, "writes": 0}

    def card(step: Row) -> Card:
        fields = {"Reads so far": number(step["reads"]), "Writes so far": number(step["writes"])}
        return Card(f"Request {step['request']:,}" + (" (exam)" if step["exam"] else ""), fields)

    def draw(canvas: Canvas) -> alt.LayerChart:
        calls = Span([*of_grade["reads"], *of_grade["writes"]], "count", "Calls so far")
        axes = Axes(canvas.with_height(min(140, canvas.height)), Span([last, end], "count", "Request"), calls)
        exam = counts.filter("exam")["request"].to_list()
        spans = [box(exam[0] - 1, exam[-1], 0, axes.y.high, INK)] if exam else []
        labels = [
            aside("calls at the exam", max(170, axes.x.pixel(span["x2"])), 12, "right") for span in spans
        ]
        layers = [boxes(spans, axes.at("x", "y"), fillOpacity=0.08)]
        at = axes.at("request", "calls")
        # The busier line carries the cards.
        for access in sorted(_ACCESSES, key=lambda access: steps[-1][access]):
            points = [
                {"request": step["request"], "calls": step[access]}
                | ({"card": card(step)} if len(layers) > 1 and "exam" in step else {})
                for step in (start, *steps, {"request": end, access: steps[-1][access]})
            ]
            layers.append(line(points, at, STORE_CALLS[access], interpolate="step-after", strokeWidth=1.7))
        flat = [{"request": request, "calls": 0} for request in (0, end) if idle]
        return axes.chart([*layers, line(flat, at, STORE_CALLS["unused"], strokeDash=DASHES)], labels)

    never = f"never called: {', '.join(idle[:4])}{' and others' * (len(idle) > 4)}" * bool(idle)
    facts = [
        Fact(
            access.title(),
            number(run[access]),
            f"{steps[-1][access]:,} drawn; the rest have no request" * (run[access] != steps[-1][access]),
            counted(steps[-1][access], access[:-1]),
        )
        for access in _ACCESSES
    ]
    told = ", ".join(filter(None, [f"made {' and '.join(_made(run))}", never])) + "."
    key = _KEY + [STORE_CALLS["unused"].called(never)] * bool(idle)
    return Panel([run], draw, told, run["label"], facts, key, small=True)


def _totals(runs: Sequence[Row]) -> Panel:
    def draw(canvas: Canvas) -> alt.LayerChart:
        named = [
            LabelledRow(run["label"], [number(run[access]) for access in _ACCESSES], run) for run in runs
        ]
        rows = RowLayout(named, canvas, _ACCESSES, height=26)
        x = rows.scale(
            Span((run[key] for run in runs for key in _ACCESSES), "count", "Calls in the whole run")
        )
        bars = [
            box(0, run[access], y + top, y + top + 8, STORE_CALLS[access])
            | {"access": access, "card": Card(run["label"], {access.title(): number(run[access])})}
            for run, y in rows.plotted
            for access, top in zip(_ACCESSES, (-8, 1), strict=True)
            if run[access] is not None
        ]
        return rows.chart([boxes(bars, position(x))])

    return Panel(
        runs, draw, listed([f"{run['label']} made {' and '.join(_made(run))}" for run in runs]), key=_KEY
    )


def _never_called(view: View, tools: list[Row]) -> list[Panel]:
    def panel(runs: list[Row]) -> Panel:
        labels = {run["run"]: run["label"] for run in runs}
        named = [
            LabelledRow(
                f"{tool['name']} in {labels[tool['run']]}",
                [f"0 of {number(tool['run_calls'])} tool calls"],
                tool,
            )
            for tool in tools
            if tool["run"] in labels
        ]

        def draw(canvas: Canvas) -> alt.LayerChart:
            rows = RowLayout(named, canvas, [""], top=1)
            flat = [box(rows.left, rows.right, y, y, STORE_CALLS["unused"]) for _, y in rows.plotted]
            return rows.chart([strokes(flat, position(), strokeDash=DASHES, strokeWidth=1.5)])

        return Panel(
            runs, draw, listed([f"{row.label}, {row.cells[0]}" for row in named]), "Offered, and never called"
        )

    return [*map(panel, view.choose(tool["run"] for tool in tools).by_grade.values())]
