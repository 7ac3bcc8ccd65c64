"""The figure of a session: its window and its bill, with its breaks and compactions between them."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial

import altair as alt
import polars as pl

from ledgerpress.charts.figure import Canvas, Card, Figure, Panel
from ledgerpress.charts.marks import (
    Align,
    aside,
    glyph,
    layered,
    lettering,
    line,
    position,
    strokes,
    symbols,
)
from ledgerpress.charts.palette import BLUE, GREEN, PINK, SLATE, VERMILION
from ledgerpress.formatting import number
from ledgerpress.press.report import event_words, wording
from ledgerpress.press.report.calendar import Zone
from ledgerpress.press.report.model import ReportModel
from ledgerpress.press.report.scope import Row
from ledgerpress.press.report.stories import Story
from ledgerpress.press.report_page.listings import anchor
from ledgerpress.press.report_page.own_scales import (
    BY_SESSION,
    SharedLabels,
    grid,
    round_top,
    tokens_tick,
    usd_tick,
)

_EVENTS = {
    "break": VERMILION.called("cache break", "diamond"),
    "rotation": PINK.called("compaction or other cut", "triangle_down"),
}
_LINES = {"prompt": BLUE, "usd_so_far": GREEN}
_SUBAGENT = SLATE.called("sub-agent’s request")
# Sessions share the points of a line by their lengths.
_POINTS_IN_ALL, _FEWEST_POINTS, _MOST_POINTS = 20_000, 8, 600
_LEFT, _TOP, _BETWEEN = 50, 24, 52


def time_line(report: ReportModel) -> Figure | None:
    """None if no session has single requests."""
    told = {run: story for run, story in report.stories.items() if story.steps}
    if not told:
        return None
    share = _POINTS_IN_ALL / sum(len(story.steps) for story in told.values())
    most = {
        run: max(_FEWEST_POINTS, min(_MOST_POINTS, round(share * len(story.steps))))
        for run, story in told.items()
    }
    key = [_EVENTS["break"]] * any(story.breaks for story in told.values())
    key += [_EVENTS["rotation"]] * any(story.rotations for story in told.values())
    key += [_SUBAGENT] * any(step["subagent"] for story in told.values() for step in story.steps)
    alt_text = "The chosen session’s window and bill by request. The table that follows has its events."
    notes = [
        "Side calls and sub-agents count in the bill and in the numbering.",
        "Longer sessions are drawn from the highest and lowest request of each stretch, so peaks are exact."
        * any(len(story.steps) > most[run] for run, story in told.items()),
    ]
    # The sessions may be of several grades, so the panel claims none. Each story gives its own.
    panel = Panel([], partial(_draw, told, most, report.scope.zone), alt_text, key=key)
    return Figure("Its time line", [panel], pl.DataFrame(), notes)


def _thinned(steps: Sequence[Row], column: str, most: int, marked: Set[int] = frozenset()) -> list[Row]:
    """As `charts.thinning.thin`, which would take a frame and a query for each of thousands of short lines.

    The `marked` requests stay too, each with the one before it, so that a step in the line keeps its place.
    """
    known = [step for step in steps if step[column] is not None]
    if len(known) <= most:
        return known
    places, size = range(len(known)), -(-2 * len(known) // most)
    heights = [step[column] for step in known]
    edges = [at for at in places[1:] if known[at]["number"] in marked][:most]
    kept = {0, places[-1], *edges, *(at - 1 for at in edges)}
    kept |= {
        pick(places[at : at + size], key=heights.__getitem__) for at in places[::size] for pick in (min, max)
    }
    return [known[at] for at in sorted(kept)]


def _x(request_number: int, requests: int, right: int) -> float:
    along = (request_number - 1) / (requests - 1) if requests > 1 else 0.5
    return round(_LEFT + along * (right - _LEFT), 1)


@dataclass
class _Marks:
    """What all the sessions draw, in pixels. A plot is the y of its top and of its zero."""

    right: int
    window: tuple[int, int]
    bill: tuple[int, int]
    lines: dict[str, list[Row]] = field(default_factory=lambda: {"prompt": [], "usd_so_far": []})
    points: list[Row] = field(default_factory=list)
    labels: SharedLabels = field(default_factory=SharedLabels)

    def add(self, group: str, story: Story, most: int, zone: Zone) -> None:
        steps = story.steps
        talk = [step for step in steps if step["kind"] == "conversation"]
        main, apart = ([step for step in talk if step["subagent"] is flag] for flag in (False, True))
        cuts, breaks = ({event["number"] for event in events} for events in (story.rotations, story.breaks))
        window, dots = _thinned(main, "prompt", most, cuts), _thinned(apart, "prompt", most // 2)
        self._add_plot(group, "prompt", window, dots, len(steps))
        self._add_plot(group, "usd_so_far", _thinned(steps, "usd_so_far", most // 2, breaks), [], len(steps))
        self._add_events(group, story, zone)
        self._add_times(group, steps, zone)

    def _add_plot(self, group: str, column: str, drawn: list[Row], dotted: list[Row], requests: int) -> None:
        top, zero = self.window if column == "prompt" else self.bill
        if not (highest := max((step[column] for step in (*drawn, *dotted)), default=0)):
            self.labels.add(group, aside("zero" if drawn else wording.UNKNOWN, _LEFT + 4, zero - 10))
            return
        full = round_top(Decimal(highest))
        for value, y in ((full, top), (full / 2, (top + zero) / 2)):
            text = tokens_tick(value) if column == "prompt" else usd_tick(value, full)
            self.labels.add(group, aside(text, _LEFT - 6, y, "right"))

        def point(step: Row) -> Row:
            height = float(step[column]) / float(full) * (zero - top)
            return {"x": _x(step["number"], requests, self.right), "y": round(zero - height, 1)}

        self.points += [point(step) | {"group": group} | glyph(_SUBAGENT, 1.7) for step in dotted]
        if len(drawn) == 1:
            self.points.append(point(drawn[0]) | {"group": group} | glyph(_LINES[column], 3))
        elif drawn:
            first, *rest = (point(step) | {"session": group} for step in drawn)
            self.lines[column] += [first | {"group": group}, *rest]

    def _add_events(self, group: str, story: Story, zone: Zone) -> None:
        requests = len(story.steps)
        for event in story.events:
            if (kind := event["event"]) in _EVENTS:
                request, window, so_far, what = event_words.event_cells(event)
                fields = {"Request": request, "Time": zone.shown(event["at_ms"]), "Window": window}
                card = Card(what, fields | {"Bill so far": so_far})
                x = _x(event["number"] or requests, requests, self.right)
                place = {"x": x, "y": self.window[1] + (9 if kind == "break" else 20)}
                self.points.append(place | {"group": group, "card": card} | glyph(_EVENTS[kind], 4.5))

    def _add_times(self, group: str, steps: Sequence[Row], zone: Zone) -> None:
        last, stretches = len(steps), 4 if self.right > 400 else 2
        for request_number in sorted({1 + (last - 1) * part // stretches for part in range(stretches + 1)}):
            x = _x(request_number, last, self.right)
            align: Align = "right" if x == self.right else "center"
            self.labels.add(group, aside(number(request_number), x, self.bill[1] + 12, align))
        times = [step["at_ms"] for step in steps if step["at_ms"] is not None]
        ends = dict.fromkeys(zone.shown(pick(times)) for pick in (min, max) if times)
        words = ", ".join(filter(None, ("Request", " to ".join(ends))))
        self.labels.add(group, aside(words, self.right / 2, self.bill[1] + 27, "center"))


def _draw(told: dict[str, Story], most: dict[str, int], zone: Zone, canvas: Canvas) -> alt.LayerChart:
    window = (_TOP, _TOP + round(0.75 * canvas.height))
    bill = (window[1] + _BETWEEN, window[1] + _BETWEEN + round(0.5 * canvas.height))
    marks = _Marks(canvas.width - 6, window, bill)
    for run, story in told.items():
        marks.add(anchor(run), story, most[run], zone)
    rules = [*grid(_LEFT, marks.right, *window), *grid(_LEFT, marks.right, *bill)]
    fixed = [
        aside("Tokens in the window", 0, window[0] - 17),
        aside("Bill so far", 0, bill[0] - 17),
        *(aside("0", _LEFT - 6, zero, "right") for _, zero in (window, bill)),
    ]
    layers = [
        strokes(rules, position()),
        *(line(marks.lines[column], BY_SESSION, swatch) for column, swatch in _LINES.items()),
        symbols(marks.points, position()),
        lettering([*fixed, *marks.labels]),
    ]
    return layered(layers, canvas.width, bill[1] + 36)
