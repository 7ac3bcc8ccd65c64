"""Exam score against the bill, one mark a run, with what each run consulted at the exam."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import altair as alt
import polars as pl

from ledgerpress.charts.answer_grid import MOST_CHANNELS
from ledgerpress.charts.marks import Label, Row, aside, boxes, glyph, lettering, position, strokes, symbols
from ledgerpress.charts.multiples import Multiples
from ledgerpress.charts.page import Drawing, Key, Section, key_panel, page
from ledgerpress.charts.palette import INK, MUTED, PAPER, RULE
from ledgerpress.charts.placement import Box, Placed, Point, box_of, nudges, place
from ledgerpress.charts.rows import floor_note
from ledgerpress.charts.scales import Scale, scale_for
from ledgerpress.charts.theme import INNER_WIDTH, SMALL
from ledgerpress.charts.view import View
from ledgerpress.charts.words import bill, dollars, fit, listed, width
from ledgerpress.formatting import NOT_AVAILABLE, counted, usd

_MOST_MARKS = 1_000
# Past this many marks in a plot, links and labels would bury them.
_CROWD = 40
_MOST_NAMED = 12
_MOST_TABULATED = 16
_TABLE_LINE = 14


def draw(view: View) -> Drawing | None:
    scores = view["exam_scores"].drop_nulls("correct")
    channels = sorted(set(scores["channel"]))
    scores = scores.filter(pl.col("channel").is_in(channels[:MOST_CHANNELS]))
    priced = set(scores["run"]) & set(view["runs"].drop_nulls("usd")["run"])
    choice = view.choose(priced, _MOST_MARKS // max(1, scores["channel"].n_unique()))
    if not choice:
        return None
    scores = scores.filter(choice.filter)
    with_store = set(view["stores"].filter(choice.filter)["run"])
    in_figure = scores.select("grade", "channel").n_unique()
    tabulated = scores.height <= _MOST_TABULATED and in_figure == len(choice.by_grade)
    sections, nudged = [], False
    for grade, runs in choice.by_grade.items():
        plots = {
            channel: _points(runs, scores.filter(channel=channel), with_store)
            for channel in sorted(set(scores.filter(grade=grade)["channel"]))
        }
        sections.append(_section(view, runs, plots, in_figure, tabulated))
        nudged |= any(point["nudge"] for points in plots.values() for point in points)
    notes = [
        "Each mark is one run.",
        "Marks that would hide each other are nudged up or down." if nudged else None,
        floor_note(choice.runs) if tabulated else None,
        f"Showing the first {MOST_CHANNELS} channels by name." if len(channels) > MOST_CHANNELS else None,
        choice.note,
    ]
    key = [Key(replace(MUTED, label="used a store", shape="diamond"))] if with_store else []
    if any(map(_has_other_base, choice.runs)):
        key.append(Key(replace(MUTED, label="the same run at base rates"), hollow=True))
    return page(view, "Exam score against the bill", sections, notes, key)


def _points(runs: Sequence[Row], scores: pl.DataFrame, with_store: set[str]) -> list[Row]:
    columns = ("run", "correct", "questions", "score", "recovery")
    scored = {row["run"]: row for row in scores.select(columns).to_dicts()}
    return [
        run | scored[run["run"]] | {"store": run["run"] in with_store} for run in runs if run["run"] in scored
    ]


def _has_other_base(run: Row) -> bool:
    return run["usd_base"] is not None and usd(run["usd_base"]) != usd(run["usd"])


def _section(
    view: View, runs: Sequence[Row], plots: dict[str, list[Row]], in_figure: int, tabulated: bool
) -> Section:
    everything = [point for points in plots.values() for point in points]
    grid = Multiples(
        len(plots), in_figure, 6, fixed_height={1: 260, 2: 180, 3: 150, 4: 150}.get(in_figure, 110)
    )
    costs = [point[column] for point in everything for column in ("usd", "usd_base")]
    x = scale_for([*costs, max(run["usd"] for run in runs) * 21 / 20], "usd", "Dollars billed", 0, grid.width)
    field, y = _score_axis(everything, grid.height)
    # Only where a nudge is too small to be taken for a different score.
    can_nudge = field == "correct" and y.pixel(0) - y.pixel(1) > 12
    marks: list[Row] = []
    links: list[Row] = []
    backings: list[Row] = []
    labels = []
    unnamed: set[str] = set()
    for panel, (channel, points) in enumerate(plots.items()):
        here = {"panel": panel}
        crowded = len(points) > _CROWD
        exact = [(x.pixel(point["usd"]), y.pixel(point[field])) for point in points]
        moves = nudges(exact) if can_nudge and not crowded else [0] * len(points)
        for point, (across, down), nudge in zip(points, exact, moves, strict=True):
            point["nudge"] = nudge
            point["at"] = (across, down + nudge)
            point["base_at"] = (
                x.pixel(point["usd_base"]) if _has_other_base(point) else across,
                down + nudge,
            )
            swatch = replace(view.arm_swatches[point["arm"]], shape="diamond" if point["store"] else "circle")
            radius = (3 if crowded else 5) * (1.3 if point["store"] else 1)
            score = here | {"run": point["run"], field: point[field], "nudge": nudge}
            if _has_other_base(point):
                marks.insert(0, score | {"usd": point["usd_base"]} | glyph(swatch, radius * 0.7, hollow=True))
                links += [] if crowded else [here | _link(point["base_at"], point["at"])]
            marks.append(score | {"usd": point["usd"]} | glyph(swatch, radius) | {"stroke": PAPER.light})
        named = [] if crowded else _name(view, points, Box(2, 0, grid.width, grid.height - 1))
        unnamed |= set() if named else {point["arm"] for point in points}
        links += [here | _link(*placed.leader) for placed in named if placed.leader]
        backings += [here | _backing(box_of(placed.label)) for placed in named]
        heading = grid.heading(channel, "") if list(plots) != ["exam"] else []
        labels.append([*heading, *(placed.label for placed in named)])

    dots = symbols(marks, position(x, y, "usd", field), yOffset=alt.ExprRef("datum.nudge"))
    panels = [
        *([key_panel(_arm_key(view, [run for run in runs if run["arm"] in unnamed]))] if unnamed else []),
        grid.chart(
            [boxes(backings, position(None, None)), strokes(links, position(None, None)), dots], labels
        ),
        *([_table(everything)] if tabulated else []),
    ]
    told = [
        (f"Channel {channel}: " if len(plots) > 1 else "") + listed(_told(view, points))
        for channel, points in plots.items()
    ]
    return Section(runs, panels, " ".join(told), len(everything))


def _score_axis(points: list[Row], height: int) -> tuple[str, Scale]:
    """Counts where all sat the same number of questions, or some number is unknown. Otherwise shares."""
    asked = {point["questions"] for point in points}
    if len(asked) > 1 and all(asked):
        return "score", scale_for([1], "share", "Share correct", height - 8, 16, snug=True)
    total = asked.pop() if len(asked) == 1 else None
    title = f"Correct, of {total:,}" if total else "Correct answers"
    y = scale_for([total, *(point["correct"] for point in points)], "count", title, height - 8, 16, snug=True)
    if total and (parts := next((n for n in (4, 5, 3, 2) if total % n == 0), None)):
        y = replace(y, ticks=tuple(total * n // parts for n in range(parts + 1)))
    return "correct", y


def _link(start: Point, end: Point) -> Row:
    ends = dict(zip(("x", "y", "x2", "y2"), (*start, *end), strict=True))
    return {name: round(pixel, 1) for name, pixel in ends.items()} | {"color": RULE.light}


def _backing(box: Box) -> Row:
    """Keeps a grid line from striking through a label."""
    return _link((box.left, box.top), (box.right, box.bottom)) | {"color": PAPER.light}


def _name(view: View, points: list[Row], frame: Box) -> list[Placed]:
    """A label for each run if there is room, else one for each arm, else none."""
    obstacles = [point["at"] for point in points]
    for point in points:
        (base, down), (billed, _) = point["base_at"], point["at"]
        obstacles += [
            (across, down) for across in range(round(min(base, billed)), round(max(base, billed)) - 6, 10)
        ]
    draws = Counter(point["arm"] for point in points)
    costliest = {point["arm"]: point for point in sorted(points, key=lambda point: point["usd"])}
    by_run = [(fit(point["label"], 170, SMALL), point) for point in points]
    by_arm = [(_arm_with_n(view, arm, draws[arm]), point) for arm, point in costliest.items()]
    for names in (by_run, by_arm):
        if len(names) <= (_MOST_NAMED if frame.right > INNER_WIDTH / 2 else _MOST_NAMED // 2):
            placed = place(
                [Label(text, point["at"][0], point["at"][1], size=SMALL) for text, point in names],
                obstacles,
                frame,
            )
            if placed:
                return placed
    return []


def _arm_with_n(view: View, arm: str, n: int) -> str:
    return f"{fit(view.arm_label(arm), 140, SMALL)} (n = {n})"


def _arm_key(view: View, runs: list[Row]) -> list[Key]:
    draws = list(Counter(run["arm"] for run in runs).items())[:_MOST_NAMED]
    return [Key(replace(view.arm_swatches[arm], label=_arm_with_n(view, arm, n))) for arm, n in draws]


def _out_of(point: Row) -> str:
    return f"{point['correct']:,}" + (f" of {point['questions']:,}" if point["questions"] else "")


def _table(points: list[Row]) -> alt.Chart:
    """Each score with its bill and its recovery record."""
    columns = {
        "run": [fit(point["label"], 170, SMALL) for point in points],
        "correct": [_out_of(point) for point in points],
        "billed": [dollars(point) for point in points],
        "at base rates": [dollars(point, "usd_base") for point in points],
        "recovery at the exam": [point["recovery"] or NOT_AVAILABLE for point in points],
    }
    labels = []
    left = 0.0
    for at, (name, cells) in enumerate(columns.items()):
        room = min(max(width(text, SMALL) for text in (name, *cells)), INNER_WIDTH - left - 2)
        numeric = 0 < at < len(columns) - 1
        for row, text in enumerate((name, *cells)):
            label = aside(fit(text, room, SMALL), left, (row + 0.5) * _TABLE_LINE)
            label = replace(label, x=left + room, align="right") if numeric else label
            labels.append(label if row == 0 or text == NOT_AVAILABLE else replace(label, color=INK.light))
        left += room + 18
    return lettering(labels).properties(width=INNER_WIDTH, height=(len(points) + 1) * _TABLE_LINE)


def _told(view: View, points: list[Row]) -> list[str]:
    if len(points) <= 8:
        return [
            f"{point['label']} got {_out_of(point)} for {bill(point)}, "
            f"recovery: {point['recovery'] or NOT_AVAILABLE}"
            for point in points
        ]
    clauses = []
    for arm in dict.fromkeys(point["arm"] for point in points):
        draws = sorted((point for point in points if point["arm"] == arm), key=lambda point: point["correct"])
        span = " to ".join(dict.fromkeys((_out_of(draws[0]), _out_of(draws[-1]))))
        costliest = bill(max(draws, key=lambda point: point["usd"]))
        clauses.append(
            f"{view.arm_label(arm)}, {counted(len(draws), 'run')}, got {span} for up to {costliest}"
        )
    return clauses
