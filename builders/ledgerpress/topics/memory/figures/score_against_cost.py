"""Exam score against the bill, one mark a run, with what each run consulted at the exam."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from string import ascii_uppercase

import altair as alt
import polars as pl

from ledgerpress.charts.figure import Canvas, Card, Figure, Panel, Row, Tab
from ledgerpress.charts.marks import Axes, Label, aside, box, boxes, glyph, position, strokes, symbols
from ledgerpress.charts.palette import MUTED, PAPER, RULE
from ledgerpress.charts.placement import Box, Placed, Point, box_of, nudges, place
from ledgerpress.charts.scales import Span
from ledgerpress.charts.theme import SMALL
from ledgerpress.charts.view import View
from ledgerpress.charts.words import fit, listed, width, wrap
from ledgerpress.formatting import counted, number, usd, usd_places
from ledgerpress.topics.cost.bills import bill, bill_fields, dollars, floor_note
from ledgerpress.topics.memory.answer_rows import first_exams, out_of, recovery, sittings

NEEDS = "a run with both a cost and an exam score, from answers or reported totals"

_MOST_MARKS = 1_000
# Past this many marks in a plot, links and labels would bury them.
_CROWD = 40
_MOST_NAMED = 12
_MOST_LISTED = 16
_COLUMNS = (
    "run",
    "grade",
    "channel",
    "questions",
    "correct",
    "wrong",
    "usd",
    "usd_base",
    "store",
    "recovery",
)


def chart(view: View) -> Figure | None:
    bills = view.table("runs").drop_nulls("usd").select("run", "usd", "usd_base")
    bills = bills.with_columns(store=pl.col("run").is_in(view.table("stores")["run"].implode()))
    scores = view.table("exam_scores").drop_nulls("correct").join(bills, on="run", maintain_order="left")
    scores, cut = first_exams(view, scores)
    shown = set(scores["exam"])
    if not (choice := view.choose(scores["run"], _MOST_MARKS // max(1, len(shown)))):
        return None
    scores = scores.filter(choice.filter)
    plots = list(sittings(choice, scores))
    panels, table, listing = [], [], False
    for runs, name, part in plots:
        scored = {row["run"]: row for row in part.to_dicts()}
        points = sorted((run | scored[run["run"]] for run in runs), key=lambda point: point["usd"])
        of_grade = scores.filter(grade=part["grade"][0])
        on_paper = scores.height <= _MOST_LISTED and len(plots) == len(choice.by_grade)
        listing = len(points) <= len(ascii_uppercase) if view.on_screen else on_paper
        key = [MUTED.called("used a store", "diamond")] * part["store"].any()
        key += [MUTED.called("the same run at base rates", hollow=True)] * any(map(_has_other_base, points))
        arms = list(Counter(point["arm"] for point in points).items())[: 0 if listing else _MOST_NAMED]
        if all(view.swatch(point).light == view.arm_swatches[point["arm"]].light for point in points):
            key += [view.arm_swatches[arm].called(_arm_with_n(view, arm, n)) for arm, n in arms]
        draw = partial(_draw, view, points, of_grade, listing)
        tab = Tab(part["exam"][0], name) if len(shown) > 1 else None
        panels.append(
            Panel(runs, draw, listed(_told(view, points)), name, key=key, small=not view.on_screen, tab=tab)
        )
        table += [
            view.terms.naming(p["label"], p["grade"]) | {"Channel": p["channel"], **_card(p).fields}
            for p in points
        ]
    notes = [
        "Each mark is one run. Any that would hide another is nudged up or down.",
        floor_note(choice.runs) if listing else None,
        cut,
        choice.note,
    ]
    return Figure("Exam score against the bill", panels, scores.select(_COLUMNS), notes, table)


def _has_other_base(run: Row) -> bool:
    return run["usd_base"] is not None and usd(run["usd_base"]) != usd(run["usd"])


def _card(point: Row) -> Card:
    fields = {"Correct": out_of(point), "Wrong": number(point["wrong"])} | bill_fields(point)
    fields |= {"Recovery": recovery(point), "Store": "used" if point["store"] else "none recorded"}
    return Card(point["label"], fields)


def _axes(points: Sequence[Row], of_grade: pl.DataFrame, canvas: Canvas) -> tuple[str, Axes]:
    """Counts where all sat the same number of questions, or some number is unknown. Otherwise shares."""
    x = Span([*of_grade["usd_base"], float(max(of_grade["usd"])) * 1.06], "usd", "Dollars billed")
    asked = {point["questions"] for point in points}
    if len(asked) > 1 and all(asked):
        return "score", Axes(canvas, x, Span([1], "share", "Share of questions correct"), below=7)
    total = asked.pop() if len(asked) == 1 else None
    title = f"Questions correct, of {total:,}" if total else "Questions correct"
    axes = Axes(canvas, x, Span([total, *(point["correct"] for point in points)], "count", title), below=7)
    if total and (parts := next((n for n in (4, 5, 3, 2) if total % n == 0), None)):
        axes.y = replace(axes.y, ticks=tuple(total * n // parts for n in range(parts + 1)))
    return "correct", axes


def _draw(
    view: View, points: list[Row], of_grade: pl.DataFrame, listing: bool, canvas: Canvas
) -> alt.LayerChart:
    field, axes = _axes(points, of_grade, canvas.with_height(canvas.height + 25 * canvas.on_screen))
    x, y = axes.x, axes.y
    crowded = len(points) > _CROWD
    exact = [(x.pixel(point["usd"]), y.pixel(point[field])) for point in points]
    # Only where a nudge is too small to be taken for a different score.
    can_nudge = field == "correct" and y.pixel(0) - y.pixel(1) > 12 and not crowded
    marks: list[Row] = []
    obstacles: list[Point] = []
    links, spots, looks = [], [], []
    for point, (across, down), nudge in zip(
        points, exact, nudges(exact) if can_nudge else [0] * len(exact), strict=True
    ):
        swatch = view.swatch(point).called("", "diamond" if point["store"] else "circle")
        radius = (3 if crowded else 5) * (1.3 if point["store"] else 1)
        score = {"run": point["run"], field: point[field], "nudge": nudge, "group": point["run"]}
        spots.append((across, down := down + nudge))
        if _has_other_base(point):
            base = x.pixel(point["usd_base"])
            marks.insert(
                0, score | {"usd": point["usd_base"]} | glyph(swatch.called("", hollow=True), radius * 0.7)
            )
            links += [] if crowded else [box(base, across, down, down, RULE)]
            obstacles += [
                (at, down) for at in range(round(min(base, across)), round(max(base, across)) - 6, 10)
            ]
        looks.append(glyph(swatch, radius) | {"stroke": PAPER.light})
        marks.append(score | {"usd": point["usd"], "card": _card(point)} | looks[-1])
    frame = Box(x.start + 2, y.end - 7, canvas.width - 1, axes.bottom + 6)
    named, lettered = ([], False) if crowded else _name(view, points, spots, obstacles, frame, listing)
    links += [
        box(x1, x2, y1, y2, RULE) for (x1, y1), (x2, y2) in filter(None, (each.leader for each in named))
    ]
    # These keep a grid line from striking through a label.
    backings = [box(b.left, b.right, b.top, b.bottom, PAPER) for b in (box_of(each.label) for each in named)]
    labels, keys = _list(points, looks, lettered, axes.bottom + 62, canvas) if listing else ([], [])
    dots = symbols(marks, axes.at("usd", field), yOffset=alt.ExprRef("datum.nudge"))
    layers = [boxes(backings, position()), strokes(links, position()), dots, symbols(keys, position())]
    return axes.chart(layers, [*(each.label for each in named), *labels])


def _name(
    view: View,
    points: list[Row],
    spots: list[Point],
    obstacles: list[Point],
    frame: Box,
    listing: bool,
) -> tuple[list[Placed], bool]:
    """A name for each run if there is room, else a letter from the list, else a name for each arm."""
    most = _MOST_NAMED if frame.right > 400 else _MOST_NAMED // 2
    draws = Counter(point["arm"] for point in points)
    costliest = {point["arm"]: at for at, point in enumerate(points)}
    by_run = {at: fit(point["label"], 170, SMALL) for at, point in enumerate(points)}
    # Letters, since a number beside a point would be read as a score.
    by_letter = dict(enumerate(ascii_uppercase[: len(points) * listing]))
    by_arm = {at: _arm_with_n(view, arm, draws[arm]) for arm, at in costliest.items()}
    for names in (by_run, by_letter, by_arm):
        if names is by_letter or len(names) <= most:
            labels = [
                Label(text, *spots[at], size=SMALL, group=points[at]["run"]) for at, text in names.items()
            ]
            if placed := place(labels, spots + obstacles, frame):
                return placed, names is by_letter
    return [], False


def _list(
    points: list[Row], looks: list[Row], lettered: bool, top: float, canvas: Canvas
) -> tuple[list[Label], list[Row]]:
    """Each score with its bill and its recovery record, under the plot."""
    columns = 1 if canvas.narrow else 2
    room, per_column = canvas.width / columns, -(-len(points) // columns)
    labels, keys = [], []
    places = usd_places(point[column] for point in points for column in ("usd", "usd_base"))
    y = top
    for at, (point, look) in enumerate(zip(points, looks, strict=True)):
        y = y if at % per_column else top
        left = at // per_column * room + 14 * lettered
        group = point["run"]
        keys.append({"x": left + 7, "y": y, "group": group} | look)
        result, spare = f"{out_of(point)} for {dollars(point).to(places)}", room - 26 - 14 * lettered
        name = Label(
            fit(point["label"], spare - width(result) - 6, bold=True), left + 18, y, bold=True, group=group
        )
        labels += [aside(ascii_uppercase[at] * lettered, left - 14, y), name]
        labels.append(Label(result, name.x + name.width + 6, y, group=group))
        base = "" if point["usd_base"] is None else f"Base rates: {dollars(point, 'usd_base').to(places)}. "
        for text in wrap(f"{base}Recovery: {fit(recovery(point), 1.2 * spare, SMALL)}.", spare, SMALL):
            labels.append(replace(aside(text, name.x, y := y + 13), group=group))
        y += 20 if canvas.on_screen else 15
    return labels, keys


def _arm_with_n(view: View, arm: str, n: int) -> str:
    return f"{fit(view.arm_label(arm), 140, SMALL)} (n = {n})"


def _told(view: View, points: list[Row]) -> list[str]:
    if len(points) <= 8:
        return [f"{p['label']} got {out_of(p)} for {bill(p)}, recovery: {recovery(p)}" for p in points]
    clauses = []
    for arm in dict.fromkeys(point["arm"] for point in points):
        draws = sorted((point for point in points if point["arm"] == arm), key=lambda point: point["correct"])
        span = " to ".join(dict.fromkeys((out_of(draws[0]), out_of(draws[-1]))))
        costliest = bill(max(draws, key=lambda point: point["usd"]))
        clauses.append(
            f"{view.arm_label(arm)}, {counted(len(draws), 'run')}, got {span} for up to {costliest}"
        )
    return clauses
