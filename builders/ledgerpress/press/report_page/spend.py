"""The figure of spend over time. Each session's part is a group, which the page shows when it is chosen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import partial

import altair as alt
import polars as pl

from ledgerpress.charts.figure import Canvas, Card, Figure, Panel
from ledgerpress.charts.marks import (
    Label,
    aside,
    box,
    boxes,
    glyph,
    layered,
    lettering,
    position,
    strokes,
    symbols,
)
from ledgerpress.charts.palette import BLUE, GRID, INK, RULE, SILVER
from ledgerpress.charts.scales import Span, scale_for
from ledgerpress.formatting import counted, number
from ledgerpress.press.report import wording
from ledgerpress.press.report.model import ReportModel
from ledgerpress.press.report.scope import Row
from ledgerpress.press.report_page.listings import anchor

_ALL, _CHOSEN = SILVER.called("all sessions", "square"), BLUE.called("the chosen session", "square")
_UNPRICED = INK.called("plus requests with no price", "plus")
_MOST_BARS = 75
_WIDEST_BAR = 44
_LABEL_ROOM = 100
_LEFT, _TOP = 52, 14


@dataclass(frozen=True)
class _Unit:
    """Numbers the hours, days, weeks or months without a gap, and names each."""

    name: str
    index: Callable[[datetime], int]
    label: Callable[[int], str]


_UNITS = (
    _Unit(
        "hour",
        lambda at: 24 * at.toordinal() + at.hour,
        lambda n: f"{date.fromordinal(n // 24)} {n % 24:02}h",
    ),
    _Unit("day", lambda at: at.toordinal(), lambda n: str(date.fromordinal(n))),
    # The first day of the calendar was a Monday.
    _Unit("week", lambda at: (at.toordinal() - 1) // 7, lambda n: str(date.fromordinal(7 * n + 1))),
    _Unit("month", lambda at: 12 * at.year + at.month - 1, lambda n: f"{n // 12}-{n % 12 + 1:02}"),
)


@dataclass
class _Bar:
    by_run: dict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    requests: int = 0
    unpriced: int = 0
    is_floor: bool = False

    @property
    def usd(self) -> Decimal:
        return sum(self.by_run.values(), Decimal(0))

    @property
    def amounts(self) -> Row:
        """Under the names that `totals` gives them."""
        return {
            "requests": self.requests,
            "unpriced_requests": self.unpriced,
            "usd": None if self.unpriced else self.usd,
            "usd_priced": self.usd if self.unpriced < self.requests else None,
            "is_floor": self.is_floor,
        }


def spend_over_time(report: ReportModel) -> Figure | None:
    """None if no request has both a time and a price."""
    zone = report.scope.zone
    minutes = [each for own in report.minutes.values() for each in own if each["has_calls"]]
    dated = [(zone.local(each["minute_ms"]), each) for each in minutes if each["minute_ms"] is not None]
    if not any(minute["usd_priced"] for _, minute in dated):
        return None
    first, last = (pick(at for at, _ in dated) for pick in (min, max))
    unit = next((each for each in _UNITS if each.index(last) - each.index(first) < _MOST_BARS), _UNITS[-1])
    runs = {run["run"]: run for run in report.runs}
    bars: dict[str, dict[int, _Bar]] = defaultdict(lambda: defaultdict(_Bar))
    for at, minute in dated:
        bar = bars[runs[minute["run"]]["grade"]][unit.index(at)]
        bar.by_run[minute["run"]] += minute["usd_priced"]
        bar.requests += minute["requests"]
        bar.unpriced += minute["unpriced_requests"]
        bar.is_floor |= minute["is_floor"]
    panels, rows = [], []
    for bill in report.bills:
        grade = bill.totals["grade"]
        own = dict(sorted(bars[grade].items()))
        if not any(bar.usd for bar in own.values()):
            continue
        top = max(own, key=lambda index: own[index].usd)
        alt_text = f"The dearest {unit.name} was {unit.label(top)}: {wording.bill(own[top].amounts)}."
        key = [_ALL, _CHOSEN] if len(runs) > 1 else []
        key += [_UNPRICED] if any(bar.unpriced for bar in own.values()) else []
        panels.append(Panel(bill.own(report.runs), partial(_draw, own, unit, runs), alt_text, key=key))
        rows += [{"grade": grade, unit.name: unit.label(index)} | bar.amounts for index, bar in own.items()]
    undated = sum(minute["requests"] for minute in minutes if minute["minute_ms"] is None)
    unpriced = sum(row["unpriced_requests"] for row in rows)
    notes = [
        f"Times are in {zone.name}{'; a week goes by its Monday' if unit.name == 'week' else ''}.",
        f"{counted(undated, 'request')} with no time cannot be shown." if undated else None,
        f"The bars leave out {counted(unpriced, 'request')} with no price, so a marked {unit.name}’s cost "
        "is unknown." * bool(unpriced),
    ]
    frame = pl.DataFrame(rows, schema_overrides=dict.fromkeys(("usd", "usd_priced"), pl.Decimal(38, 12)))
    return Figure(f"Spend by {unit.name}", panels, frame, notes)


def _draw(bars: dict[int, _Bar], unit: _Unit, runs: dict[str, Row], canvas: Canvas) -> alt.LayerChart:
    first, slots = min(bars), max(bars) - min(bars) + 1
    bottom = _TOP + canvas.height
    y = scale_for(Span([bar.usd for bar in bars.values()], "usd", ""), bottom, _TOP, inset=_LEFT)
    pitch = (canvas.width - _LEFT - 2) / slots
    half = max(min(0.4 * pitch, _WIDEST_BAR / 2), 0.5)

    def middle(index: int) -> float:
        return _LEFT + (index - first + 0.5) * pitch

    wholes, parts, unpriced = [], [], []
    for index, bar in bars.items():
        edges = (round(middle(index) - half, 1), round(middle(index) + half, 1))
        dearest = max(bar.by_run, key=lambda run: bar.by_run[run])
        fields = {
            "Billed": wording.bill(bar.amounts),
            "Requests": number(bar.requests),
            "With no price": number(bar.unpriced) if bar.unpriced else "",
            "Sessions": number(len(bar.by_run)),
            "Dearest": wording.start_of(wording.title(runs[dearest]), 40) if bar.usd else "",
        }
        wholes.append(box(*edges, 0, bar.usd, _ALL) | {"card": Card(unit.label(index), fields)})
        if bar.unpriced:
            unpriced.append({"x": round(middle(index), 1), "y": bar.usd} | glyph(_UNPRICED))
        parts += [
            box(*edges, 0, usd, _CHOSEN) | {"group": anchor(run)} for run, usd in bar.by_run.items() if usd
        ]
    labels: list[Label] = []
    for index in range(first, first + slots, int(_LABEL_ROOM / pitch) + 1):
        label = aside(unit.label(index), middle(index), bottom + 12, "center")
        labels += [label] if label.left + label.width <= canvas.width or not labels else []
    at = position(None, y)
    grid = [box(_LEFT, canvas.width, tick, tick, GRID if tick else RULE) for tick in y.ticks]
    # An outline keeps the smallest part visible.
    chosen = boxes(parts, at, stroke=_CHOSEN.light, strokeWidth=1.5)
    layers = [
        strokes(grid, at),
        boxes(wholes, at),
        chosen,
        symbols(unpriced, at, yOffset=-8),
        lettering(labels),
    ]
    return layered(layers, canvas.width, bottom + 20)
