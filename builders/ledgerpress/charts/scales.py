"""Axes whose ends are decided here, so that labels can be placed before anything is drawn."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import altair as alt

from ledgerpress.formatting import Number

Unit = Literal["usd", "tokens", "count", "share"]

# The room that a vertical axis takes to the left of its plot, title included.
Y_AXIS_WIDTH = 60
_Y_LABELS_WIDTH = 42


@dataclass(frozen=True)
class Scale:
    """Maps `low` to the pixel `start` and `high` to the pixel `end`."""

    low: float
    high: float
    start: float
    end: float
    ticks: tuple[float, ...]
    format: str
    title: str

    def pixel(self, value: Number) -> float:
        return self.start + (float(value) - self.low) / (self.high - self.low) * (self.end - self.start)

    def x(self, field: str, grid: bool = True) -> alt.X:
        axis = alt.Axis(**self._axis(), grid=grid, labelFlush=True)
        return alt.X(field=field, type="quantitative", scale=self._scale(), axis=axis)

    def y(self, field: str) -> alt.Y:
        room: dict[str, Any] = {"minExtent": _Y_LABELS_WIDTH, "maxExtent": _Y_LABELS_WIDTH}
        axis = alt.Axis(**self._axis(), **room, domain=False, ticks=False, labelPadding=6)
        return alt.Y(field=field, type="quantitative", scale=self._scale(), axis=axis)

    def _scale(self) -> alt.Scale:
        return alt.Scale(domain=[self.low, self.high], range=[self.start, self.end], nice=False, zero=False)

    def _axis(self) -> dict[str, Any]:
        axis = {"values": list(self.ticks), "format": self.format, "title": self.title}
        return axis | {"labelExpr": "datum.value ? datum.label : '0'"} if self.format == "~s" else axis


def scale_for(
    values: Iterable[Number | None], unit: Unit, title: str, start: float, end: float, snug: bool = False
) -> Scale:
    """A scale that holds zero and every known value. It ends on a round number unless it is `snug`."""
    known = [0.0, *(float(value) for value in values if value is not None)]
    low, high = min(known), max(known)
    if low == high:
        high = 1.0
    spacing = 70 if end > start else 34
    step = _round_step((high - low) / max(2, round(abs(end - start) / spacing)), unit in ("count", "tokens"))
    first, last = math.floor(low / float(step) + 1e-9), math.ceil(high / float(step) - 1e-9)
    if not snug:
        low, high = float(first * step), float(last * step)
    ticks = tuple(tick for n in range(first, last + 1) if low <= (tick := float(n * step)) <= high)
    places = max(0, -step.adjusted())
    formats = {
        "usd": f"$,.{max(2, places) if places else 0}f",
        "tokens": "~s",
        "count": ",d" if high < 1e6 else "~s",
        "share": f".{max(0, places - 2)}%",
    }
    return Scale(low, high, start, end, ticks, formats[unit], title)


def _round_step(rough: float, whole: bool) -> Decimal:
    """The nearest of 1, 2 and 5 times a power of ten."""
    size = Decimal(repr(max(rough, 1.0) if whole else rough))
    power = Decimal(1).scaleb(size.adjusted())
    return next(
        (n * power for n, until in ((1, 1.42), (2, 3.17), (5, 7.08)) if size / power < until), 10 * power
    )
