"""How many exact strings outlive one compaction after another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ledgerpress.charts.marks import DASHES, Row, glyph, line, position, symbols
from ledgerpress.charts.multiples import MOST_PANELS, Multiples
from ledgerpress.charts.page import Drawing, Key, Section, page
from ledgerpress.charts.palette import MUTED, WINDOW
from ledgerpress.charts.view import View
from ledgerpress.charts.words import listed
from ledgerpress.formatting import counted, number, percent

_MOST_COMPACTIONS = 24
_MEASURED = replace(WINDOW["prompt"], label="counted in the summaries")
_CONSTANT = replace(MUTED, label="if every compaction kept the run’s average share", shape="dash")


def draw(view: View) -> Drawing | None:
    survival = view["survival"].drop_nulls("survival")
    choice = view.choose(survival["run"].unique(), MOST_PANELS)
    if not choice:
        return None
    long = max(survival.filter(choice.filter)["compactions"]) > _MOST_COMPACTIONS
    return page(
        view,
        "Paths, identifiers and numbers that survive successive compactions",
        [_section(view, runs, len(choice.runs)) for runs in choice.by_grade.values()],
        [
            "A check of inclusion, not of meaning.",
            "A string that is gone may still be fetched again.",
            f"Showing the first {_MOST_COMPACTIONS} compactions." if long else None,
            choice.note,
        ],
        [Key(_MEASURED), Key(_CONSTANT)],
    )


def _section(view: View, runs: Sequence[Row], in_figure: int) -> Section:
    survival = view["survival"].drop_nulls("survival").sort("compactions")
    curves = [survival.filter(run=run["run"]).head(_MOST_COMPACTIONS).to_dicts() for run in runs]
    grid = Multiples(len(runs), in_figure, margin=6)
    x = grid.x((curve[-1]["compactions"] for curve in curves), "Compactions that a string has faced")
    y = grid.y([1], "share", "Still in the window", headroom=8)
    points: list[Row] = []
    labels, told = [], []
    for panel, (run, curve) in enumerate(zip(runs, curves, strict=True)):
        start = {"compactions": 0, "survival": 1, "survival_if_constant": 1}
        points += [{"panel": panel} | {column: row[column] for column in start} for row in (start, *curve)]
        ends = {row["compactions"]: row["survival"] for row in (curve[0], curve[-1])}
        after = ", ".join(f"{percent(share, 1)} after {number(k)}" for k, share in ends.items())
        strings = counted(curve[0]["strings"], "string")
        labels.append(grid.heading(run["label"], f"{strings} · {after}"))
        told.append(f"{run['label']}: of {strings}, {after}")
    measured = position(x, y, "compactions", "survival")
    layers = [
        line(
            points, position(x, y, "compactions", "survival_if_constant"), _CONSTANT.light, strokeDash=DASHES
        ),
        line(points, measured, _MEASURED.light),
        symbols([point | glyph(_MEASURED, 3) for point in points if point["compactions"]], measured),
    ]
    return Section(runs, [grid.chart(layers, labels)], listed(told), len(points) - len(runs))
