"""Panels laid out like a table: a label, a plot and some columns of numbers on each row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import altair as alt

from ledgerpress.charts import words
from ledgerpress.charts.amounts import aligned
from ledgerpress.charts.figure import Canvas, Row
from ledgerpress.charts.marks import (
    RUN_MARK_ROOM,
    Label,
    aside,
    boxes,
    layered,
    lettering,
    position,
    run_mark,
)
from ledgerpress.charts.scales import Scale, Span, scale_for
from ledgerpress.charts.theme import BODY, LINE_HEIGHT, SMALL
from ledgerpress.charts.view import View
from ledgerpress.formatting import NOT_AVAILABLE, counted

MOST_ROWS = 26

_LABEL_WIDTHS = (130, 200)
_NARROWEST_PLOT = 210
_SHORTEST_LABEL = 100
_GAP = 12
_INDENT = 10
_MARK_ROOM = 7


@dataclass(frozen=True)
class LabelledRow:
    """It is plotted if it has `data`. A `count` follows the label, uncut; a `note` goes under it."""

    label: str
    cells: Sequence[str] = ()
    data: Row = field(default_factory=dict)
    heading: bool = False
    indented: bool = False
    count: str = ""
    note: str = ""


class RowLayout:
    """Shares out the width, and gives each row its place. The plot lies between `left` and `right`.

    On a narrow canvas it has the whole width, and each row's words stand above it. `plotted` has each row's
    data and its y, and `edges` the y at which each row ends.
    """

    def __init__(
        self,
        rows: Sequence[LabelledRow],
        canvas: Canvas,
        columns: Sequence[str] = (),
        top: int = 0,
        height: int | None = None,
    ) -> None:
        rows = with_one_precision(rows)
        self._canvas, self._run_marks = canvas, list[Row]()
        self._height = max(25, height or 0) if canvas.on_screen else height or 19
        self._ends, self.right = _column_ends(rows, columns, canvas.width)
        self.labels = [aside(name, end, 7, "right") for name, end in zip(columns, self._ends, strict=True)]
        self.plotted: list[tuple[Row, float]] = []
        self.edges: list[float] = [top or (16 if columns else 0)]
        self.left = _MARK_ROOM
        for row in rows:
            self.edges.append(self._stack(row) if canvas.narrow else self._set(row))
        if canvas.narrow:
            self.right = canvas.width - _MARK_ROOM

    def _set(self, row: LabelledRow) -> float:
        height = self._height
        room = min(max(self.right - _NARROWEST_PLOT, _LABEL_WIDTHS[0]), _LABEL_WIDTHS[1])
        top, extra = self.edges[-1], 12 * bool(row.note)
        y = top + (height + extra) / 2
        label = _label(row, room, y - 7 * bool(row.note))
        self._mark_run(row, label)
        note = aside(words.fit(row.note, room, SMALL), label.x, y + 7)
        self.left = max(self.left, round(label.x + max(label.width, note.width) + _GAP))
        self.labels += [label, note, *self._cells(row, y)]
        self.plotted += [(row.data, y)] * bool(row.data)
        return top + height + extra

    def _stack(self, row: LabelledRow) -> float:
        y = self.edges[-1] + 12
        label = _label(row, self._canvas.width - 2, y)
        self._mark_run(row, label)
        if any(row.cells) and label.x + label.width > self.right + 4:
            y += LINE_HEIGHT
        self.labels += [label, *self._cells(row, y)]
        if row.data:
            y += 17
            self.plotted.append((row.data, y))
            y += 2 * bool(row.note)
        for text in words.wrap(row.note, self._canvas.width - 2, SMALL)[:3]:
            y += LINE_HEIGHT
            self.labels.append(aside(text, 0, y))
        return y + 10

    def _mark_run(self, row: LabelledRow, label: Label) -> None:
        if "hue" in row.data:
            self._run_marks.append(run_mark(row.data, label))

    def _cells(self, row: LabelledRow, y: float) -> list[Label]:
        return [
            aside(cell, end, y, "right")
            if cell == NOT_AVAILABLE
            else Label(cell, end, y, "right", bold=row.heading)
            for cell, end in zip(row.cells, self._ends, strict=False)
        ]

    def scale(self, span: Span) -> Scale:
        # On a narrow canvas, grid lines would strike through the words.
        return scale_for(span, self.left, self.right, grid=not self._canvas.narrow)

    def chart(self, layers: Iterable[alt.Chart], labels: Iterable[Label] = ()) -> alt.LayerChart:
        own = [boxes(self._run_marks, position()), lettering([*self.labels, *labels])]
        return layered([*layers, *own], self._canvas.width, self.edges[-1] + 2)


def with_one_precision(rows: Sequence[LabelledRow]) -> list[LabelledRow]:
    cells = iter(aligned(cell for row in rows for cell in row.cells))
    return [replace(row, cells=[next(cells) for _ in row.cells]) for row in rows]


def _label(row: LabelledRow, room: float, y: float) -> Label:
    indent = _INDENT * row.indented + RUN_MARK_ROOM * ("hue" in row.data)
    count = row.count and f", {row.count}"
    bold = row.heading or bool(row.note)
    spare = max(_SHORTEST_LABEL, room - indent - words.width(count, bold=bold))
    return Label(words.fit(row.label, spare, bold=bold) + count, indent, y, bold=bold)


def _column_ends(rows: Sequence[LabelledRow], columns: Sequence[str], width: int) -> tuple[list[float], int]:
    ends = []
    end = width - 1.0
    for at in reversed(range(len(columns))):
        ends.append(end)
        cells = [words.width(row.cells[at], BODY, row.heading) for row in rows if row.cells]
        end -= max(words.width(columns[at], SMALL), *cells, 0) + _GAP
    return ends[::-1], round(end - 4)


def whole_arm(view: View, runs: Sequence[Row], arm: str) -> Row | None:
    """The arm's totals, if every run that they count is among `runs`."""
    totals = view.table("arms", arm=arm, grade=runs[0]["grade"]).to_dicts()
    return totals[0] if totals and totals[0]["runs"] == sum(run["arm"] == arm for run in runs) else None


def in_brief(view: View, runs: Sequence[Row]) -> list[Row]:
    """The runs for alt text, with an arm's totals in place of its runs if there are too many to list."""
    if len(runs) <= words.MOST_LISTED:
        return list(runs)
    rows = []
    for arm in dict.fromkeys(run["arm"] for run in runs):
        totals = whole_arm(view, runs, arm)
        if totals and totals["runs"] > 1:
            rows.append(
                totals | {"label": f"{view.arm_label(arm)} ({counted(totals['runs'], view.terms.run)})"}
            )
        else:
            rows += [run for run in runs if run["arm"] == arm]
    return rows


def by_arm(view: View, runs: Sequence[Row], cells: Callable[[Row], Sequence[str]]) -> list[LabelledRow]:
    """A row for each run, under a heading with n and the arm's totals where an arm has several."""
    rows = []
    for arm in dict.fromkeys(run["arm"] for run in runs):
        draws = [run for run in runs if run["arm"] == arm]
        if len(draws) > 1:
            totals = whole_arm(view, runs, arm)
            count = counted(len(draws), view.terms.run) + ("" if totals else " shown")
            label = view.arm_label(arm)
            rows.append(LabelledRow(label, cells(totals) if totals else (), heading=True, count=count))
        rows += [LabelledRow(run["label"], cells(run), run, indented=len(draws) > 1) for run in draws]
    return rows
