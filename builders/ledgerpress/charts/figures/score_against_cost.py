"""Exam score against the bill, one mark a run, with what each run consulted at the exam."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import altair as alt
import polars as pl

from ledgerpress.charts.marks import Label, Row, aside, glyph, lettering, position, strokes, symbols
from ledgerpress.charts.multiples import Multiples
from ledgerpress.charts.page import Drawing, Key, Section, page
from ledgerpress.charts.palette import MUTED, PAPER, RULE
from ledgerpress.charts.placement import Box, Placed, Point, place
from ledgerpress.charts.rows import floor_note
from ledgerpress.charts.scales import Scale, scale_for
from ledgerpress.charts.theme import INNER_WIDTH, LINE_HEIGHT, SMALL
from ledgerpress.charts.view import View
from ledgerpress.charts.words import bill, dollars, fit, listed, width
from ledgerpress.formatting import NOT_AVAILABLE, counted, usd

_MOST_RUNS = 120
_MOST_CHANNELS = 4
_MOST_NAMED = 12
_MOST_TABULATED = 16


def draw(view: View) -> Drawing | None:
    scores = view["exam_scores"].filter(pl.col("correct").is_not_null())
    priced = view["runs"].drop_nulls("usd")["run"]
    choice = view.choose(set(scores["run"]) & set(priced), _MOST_RUNS)
    if not choice:
        return None
    scores = scores.filter(choice.filter)
    with_store = set(view["stores"]["run"])
    runs = {run["run"]: run | {"store": run["run"] in with_store} for run in choice.runs}
    channels = {grade: sorted(set(scores.filter(grade=grade)["channel"])) for grade in choice.by_grade}
    in_figure = sum(min(len(names), _MOST_CHANNELS) for names in channels.values())
    sections, keyed = [], []
    for grade, names in channels.items():
        by_channel = {name: _points(scores.filter(grade=grade, channel=name), runs) for name in names}
        plots = dict(list(by_channel.items())[:_MOST_CHANNELS])
        section, all_named = _section(view, choice.by_grade[grade], plots, in_figure, scores.height)
        sections.append(section)
        keyed += [] if all_named else [run["arm"] for run in section.runs]
    too_many = any(len(names) > _MOST_CHANNELS for names in channels.values())
    notes = [
        "Each mark is one run.",
        floor_note(choice.runs) if scores.height <= _MOST_TABULATED else None,
        f"Showing the first {_MOST_CHANNELS} channels by name." if too_many else None,
        choice.note,
    ]
    return page(view, "Exam score against the bill", sections, notes, _key(view, list(runs.values()), keyed))


def _points(scores: pl.DataFrame, runs: dict[str, Row]) -> list[Row]:
    columns = ("correct", "questions", "score", "recovery")
    scored = {row["run"]: {column: row[column] for column in columns} for row in scores.to_dicts()}
    return [run | scored[id_] for id_, run in runs.items() if id_ in scored]


def _key(view: View, runs: list[Row], arms_of_runs: list[str]) -> list[Key]:
    key = [
        Key(replace(view.arm_swatches[arm], label=f"{fit(view.arm_label(arm), 160)} (n = {n})"))
        for arm in list(dict.fromkeys(arms_of_runs))[:_MOST_NAMED]
        for n in [arms_of_runs.count(arm)]
    ]
    if any(run["store"] for run in runs):
        key.append(Key(replace(MUTED, label="used a store", shape="diamond")))
    if any(map(_has_other_base, runs)):
        key.append(Key(replace(MUTED, label="the same run at base rates"), hollow=True))
    return key


def _has_other_base(run: Row) -> bool:
    return run["usd_base"] is not None and usd(run["usd_base"]) != usd(run["usd"])


def _section(
    view: View, runs: Sequence[Row], plots: dict[str, list[Row]], in_figure: int, scores: int
) -> tuple[Section, bool]:
    """Also says whether every run's own label found a place."""
    everything = [point for points in plots.values() for point in points]
    grid = Multiples(len(plots), in_figure, fixed_height={1: 260, 2: 170}.get(in_figure, 140))
    costs = [point[column] for point in everything for column in ("usd", "usd_base")]
    x = scale_for(
        [*costs, max(point["usd"] for point in everything) * 21 / 20], "usd", "Dollars billed", 0, grid.width
    )
    field, y = _score_axis(everything, grid.height)

    marks: list[Row] = []
    links: list[Row] = []
    labels: list[list[Label]] = []
    all_named = True
    for panel, (channel, points) in enumerate(plots.items()):
        here = {"panel": panel}
        for point in points:
            swatch = replace(view.arm_swatches[point["arm"]], shape="diamond" if point["store"] else "circle")
            radius = 6.5 if point["store"] else 5
            at = here | {"run": point["run"], field: point[field]}
            if _has_other_base(point):
                marks.insert(0, at | {"usd": point["usd_base"]} | glyph(swatch, radius - 1.5, hollow=True))
                height = y.pixel(point[field])
                links.append(
                    here | _link((x.pixel(point["usd_base"]), height), (x.pixel(point["usd"]), height))
                )
            marks.append(at | {"usd": point["usd"]} | glyph(swatch, radius) | {"stroke": PAPER.light})
        named, by_run = _name(view, points, x, y, field, Box(2, 0, grid.width, grid.height))
        all_named &= by_run
        links += [here | _link(*placed.leader) for placed in named if placed.leader]
        heading = grid.heading(channel, "") if len(plots) > 1 or view.selection.channel else []
        labels.append([*heading, *(placed.label for placed in named)])

    layers = [strokes(links, position(None, None)), symbols(marks, position(x, y, "usd", field))]
    panels: list[object] = [grid.chart(layers, labels)]
    if len(plots) == 1 and scores <= _MOST_TABULATED:
        panels.append(_table(everything))
    told = [
        (f"Channel {channel}: " if len(plots) > 1 else "") + listed(_told(view, points))
        for channel, points in plots.items()
    ]
    return Section(runs, panels, " ".join(told), len(everything)), all_named


def _score_axis(points: list[Row], height: int) -> tuple[str, Scale]:
    """Counts where all sat the same number of questions, or some number is unknown. Otherwise shares."""
    asked = {point["questions"] for point in points}
    if len(asked) > 1 and all(asked):
        return "score", scale_for([1], "share", "Share correct", height, 16, snug=True)
    total = asked.pop() if len(asked) == 1 else None
    title = f"Correct, of {total:,}" if total else "Correct answers"
    return "correct", scale_for(
        [total, *(point["correct"] for point in points)], "count", title, height, 16, snug=True
    )


def _link(start: Point, end: Point) -> Row:
    ends = dict(zip(("x", "y", "x2", "y2"), (*start, *end), strict=True))
    return {name: round(pixel, 1) for name, pixel in ends.items()} | {"color": RULE.light}


def _name(
    view: View, points: list[Row], x: Scale, y: Scale, field: str, frame: Box
) -> tuple[list[Placed], bool]:
    """A label for each run if there is room, else for each arm, else none. The key then names the arms."""

    def label(text: str, point: Row) -> Label:
        return Label(fit(text, 170, SMALL), x.pixel(point["usd"]), y.pixel(point[field]), size=SMALL)

    obstacles: list[Point] = []
    for point in points:
        ends = [round(x.pixel(point[rates])) for rates in ("usd", "usd_base") if point[rates] is not None]
        along = [x.pixel(point["usd"]), *range(min(ends), max(ends) - 3, 10)]
        obstacles += [(pixel, y.pixel(point[field])) for pixel in along]
    if len(points) <= _MOST_NAMED and frame.right > INNER_WIDTH / 2:
        by_run = place([label(point["label"], point) for point in points], obstacles, frame)
        if by_run is not None:
            return by_run, True
    costliest = {point["arm"]: point for point in sorted(points, key=lambda point: point["usd"])}
    by_arm = [label(view.arm_label(arm), point) for arm, point in costliest.items()]
    return (place(by_arm, obstacles, frame) if len(by_arm) <= _MOST_NAMED else None) or [], False


def _out_of(point: Row) -> str:
    return f"{point['correct']:,}" + (f" of {point['questions']:,}" if point["questions"] else "")


def _table(points: list[Row]) -> alt.Chart:
    """A score is not shown without its recovery record."""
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
            label = aside(fit(text, room, SMALL), left, 7 + row * (LINE_HEIGHT - 1))
            label = replace(label, x=left + room, align="right") if numeric else label
            labels.append(label if row == 0 or text == NOT_AVAILABLE else replace(label, color=Label.color))
        left += room + 14
    return lettering(labels).properties(width=INNER_WIDTH, height=(len(points) + 1) * (LINE_HEIGHT - 1))


def _told(view: View, points: list[Row]) -> list[str]:
    if len(points) <= 9:
        return [
            f"{point['label']} got {_out_of(point)} for {bill(point)}, "
            f"recovery {point['recovery'] or NOT_AVAILABLE}"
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
