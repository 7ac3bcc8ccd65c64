"""Axes and paths in a 1000 by 1000 area, which the page stretches to any width.

Only lines are stretched. Text and marks are HTML placed by percentages, so they keep their size.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count, pairwise

from ledgerpress import formatting
from ledgerpress.formatting import Number

SIDE = 1000
Point = tuple[int, int]


@dataclass(frozen=True)
class Axis:
    """From `start` to `end`, rightwards or upwards. Each tick is a place and its label."""

    start: float
    end: float
    ticks: Sequence[tuple[int, str]] = ()

    def right(self, value: Number) -> int:
        if self.end == self.start:
            return SIDE // 2
        return round((float(value) - self.start) / (self.end - self.start) * SIDE)

    def down(self, value: Number) -> int:
        return SIDE - self.right(value)


def round_step(at_least: Number, whole: bool = False) -> Decimal:
    """The smallest of 1, 2 or 5 times a power of ten that is not below `at_least`."""
    wanted = max(Decimal(str(at_least)), Decimal(1) if whole else Decimal("1e-9"))
    steps = (Decimal(digit).scaleb(power) for power in count(wanted.adjusted()) for digit in (1, 2, 5))
    return next(step for step in steps if step >= wanted)


def short(value: Decimal) -> str:
    """A tick's label: 250k, 1.5M."""
    for unit, suffix in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if value >= unit:
            return formatting.exact(value / unit) + suffix
    return formatting.exact(value)


def dollars_tick(value: Decimal) -> str:
    return f"${short(value)}" if value % 1 == 0 else formatting.usd(value, max(2, -value.adjusted() + 1))


def value_axis(
    largest: Number, label: Callable[[Decimal], str] = short, whole: bool = True, headroom: float = 1.06
) -> Axis:
    """An axis from zero to just past `largest`."""
    end = float(largest) * headroom or 1.0
    step = round_step(end / (6.5 if whole else 5.5), whole)
    bare = Axis(0, end)
    values = (step * index for index in range(int(end / float(step) + 1e-9) + 1))
    return Axis(0, end, [(bare.right(value), label(value)) for value in values])


def count_axis(total: int) -> Axis:
    """An axis that ends on `total`, in equal whole steps if it has any."""
    parts = next((parts for parts in (4, 5, 3, 6, 2) if total and total % parts == 0), None)
    if parts is None:
        return value_axis(total, headroom=1)
    marks = range(0, total + 1, total // parts)
    return Axis(0, total, [(round(mark * SIDE / total), formatting.number(mark)) for mark in marks])


def share_axis() -> Axis:
    return Axis(0, 1, [(share * 10, f"{share}%") for share in (0, 25, 50, 75, 100)])


def request_axis(last: int) -> Axis:
    bare = Axis(1, last)
    step = int(round_step(last / 5, whole=True))
    numbers = sorted({1, *range(step, last + 1, step)})
    return Axis(1, last, [(bare.right(number), formatting.number(number)) for number in numbers])


def line_path(points: Sequence[Point]) -> str:
    if not points:
        return ""
    moves = " ".join(f"{x - left},{y - top}" for (left, top), (x, y) in pairwise(points))
    # A lone point still shows, as a dot.
    return f"M{points[0][0]},{points[0][1]}l{moves or '.1,0'}".replace(",-", "-")


def area_path(points: Sequence[Point]) -> str:
    return f"{line_path(points)}V{SIDE}H{points[0][0]}Z" if points else ""


def step_path(points: Sequence[Point]) -> str:
    """A count that holds its value until the next point."""
    return f"M{points[0][0]},{points[0][1]}" + "".join(f"H{x}V{y}" for x, y in points[1:])


def dots_path(points: Iterable[Point]) -> str:
    return "".join(f"M{x},{y}h.1" for x, y in dict.fromkeys(points))


def spaced(places: Iterable[int], gap: int = 10) -> list[int]:
    """Leave out marks that would lie on top of the one before."""
    kept: list[int] = []
    for place in sorted(places):
        if not kept or place - kept[-1] >= gap:
            kept.append(place)
    return kept


def apart(places: Sequence[int], gap: int) -> list[int]:
    """Move labels up, as little as will keep them `gap` from each other."""
    moved = list(places)
    ceiling = SIDE + gap
    for index in sorted(range(len(places)), key=lambda index: -places[index]):
        moved[index] = ceiling = min(places[index], ceiling - gap)
    return moved
