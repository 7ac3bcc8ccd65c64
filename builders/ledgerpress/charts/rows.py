"""Figures laid out like a table: a label, a plot and some columns of numbers on each row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import altair as alt

from ledgerpress.charts import words
from ledgerpress.charts.marks import Label, Row, aside, layered, lettering
from ledgerpress.charts.scales import Scale, Unit, scale_for
from ledgerpress.charts.theme import BODY, INNER_WIDTH, SMALL
from ledgerpress.charts.view import View
from ledgerpress.formatting import NOT_AVAILABLE, Number, counted

MOST_ROWS = 26
ROW_HEIGHT = 19
BILL_COLUMNS = ("billed", "at base rates")

_LABEL_WIDTHS = (130, 200)
_NARROWEST_PLOT = 210
_SHORTEST_LABEL = 100
_GAP = 12
_INDENT = 10


@dataclass(frozen=True)
class Entry:
    """One row. It is plotted if it has `data`. A `count` follows the label and is never cut."""

    label: str
    cells: Sequence[str] = ()
    data: Row = field(default_factory=dict)
    heading: bool = False
    indented: bool = False
    height: float = ROW_HEIGHT
    count: str = ""


class Rows:
    """Shares out the width, and gives each entry its place. The plot lies between `left` and `right`."""

    def __init__(self, entries: Sequence[Entry], columns: Sequence[str] = (), corner: str = "") -> None:
        self.labels: list[Label] = []
        self.plotted: list[tuple[Row, float]] = []
        self.height = 0.0
        edges, self.right = _column_edges(entries, columns)
        self.labels += [aside(name, edge, -8, "right") for name, edge in zip(columns, edges, strict=True)]
        room = min(max(self.right - _NARROWEST_PLOT, _LABEL_WIDTHS[0]), _LABEL_WIDTHS[1])
        if corner:
            self.labels.append(Label(words.fit(corner, room, bold=True), 0, -9, bold=True))
        widest = self.labels[-1].width if corner else 0.0
        for entry in entries:
            y = self.height + min(entry.height, ROW_HEIGHT) / 2
            indent = _INDENT if entry.indented else 0
            count = entry.count and f", {entry.count}"
            spare = max(_SHORTEST_LABEL, room - indent - words.width(count, bold=entry.heading))
            text = words.fit(entry.label, spare, bold=entry.heading) + count
            self.labels.append(Label(text, indent, y, bold=entry.heading))
            widest = max(widest, indent + self.labels[-1].width)
            self.labels += [
                aside(cell, edge, y, "right")
                if cell == NOT_AVAILABLE
                else Label(cell, edge, y, "right", bold=entry.heading)
                for cell, edge in zip(entry.cells, edges, strict=False)
                if cell
            ]
            if entry.data:
                self.plotted.append((entry.data, y))
            self.height += entry.height
        self.left = round(widest + _GAP)

    def scale(self, values: Iterable[Number | None], unit: Unit, title: str) -> Scale:
        return scale_for(values, unit, title, self.left, self.right, snug=True)

    def chart(self, layers: Iterable[alt.Chart], labels: Iterable[Label] = ()) -> alt.LayerChart:
        return layered([*layers, lettering([*self.labels, *labels])], INNER_WIDTH, self.height + 2)


def _column_edges(entries: Sequence[Entry], columns: Sequence[str]) -> tuple[list[float], int]:
    edges = []
    edge = INNER_WIDTH - 1.0
    for at in reversed(range(len(columns))):
        edges.append(edge)
        cells = [words.width(entry.cells[at], BODY, entry.heading) for entry in entries if entry.cells]
        edge -= max(words.width(columns[at], SMALL), *cells, 0) + _GAP
    return edges[::-1], round(edge - 4)


def bill_cells(row: Row) -> tuple[str, str]:
    return words.dollars(row), words.dollars(row, "usd_base")


def floor_note(runs: Iterable[Row]) -> str | None:
    floors = any(run["is_floor"] for run in runs)
    return "≥ marks a floor: some of the spend is not in the evidence." if floors else None


def _whole_arm(view: View, runs: Sequence[Row], arm: str) -> Row | None:
    """The arm's totals, if every run that they count is among `runs`."""
    totals = view.rows("arms", arm=arm, grade=runs[0]["grade"])
    return totals[0] if totals and totals[0]["runs"] == sum(run["arm"] == arm for run in runs) else None


def in_brief(view: View, runs: Sequence[Row]) -> list[Row]:
    """The runs for alt text, with an arm's totals in place of its runs if there are too many to list."""
    if len(runs) <= words.MOST_LISTED:
        return list(runs)
    rows = []
    for arm in dict.fromkeys(run["arm"] for run in runs):
        totals = _whole_arm(view, runs, arm)
        if totals and totals["runs"] > 1:
            rows.append(totals | {"label": f"{view.arm_label(arm)} ({counted(totals['runs'], 'run')})"})
        else:
            rows += [run for run in runs if run["arm"] == arm]
    return rows


def by_arm(view: View, runs: Sequence[Row], cells: Callable[[Row], Sequence[str]]) -> list[Entry]:
    """A row for each run, under a heading with n and the arm's totals where an arm has several."""
    entries = []
    for arm in dict.fromkeys(run["arm"] for run in runs):
        draws = [run for run in runs if run["arm"] == arm]
        if len(draws) > 1:
            totals = _whole_arm(view, runs, arm)
            count = counted(len(draws), "run") + ("" if totals else " shown")
            entries.append(
                Entry(view.arm_label(arm), cells(totals) if totals else (), heading=True, count=count)
            )
        entries += [Entry(run["label"], cells(run), run, indented=len(draws) > 1) for run in draws]
    return entries
