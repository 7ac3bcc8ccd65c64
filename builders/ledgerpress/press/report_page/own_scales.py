"""What it takes to draw every session in one panel, each on scales of its own and in a group of its own.

Drawing a panel takes a tenth of a second, too long for thousands. The page shows one group at a time.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from ledgerpress.charts.figure import Row
from ledgerpress.charts.marks import Label, box, position
from ledgerpress.charts.palette import GRID, RULE
from ledgerpress.formatting import usd

_ROUND_TOPS = ("1", "1.2", "1.6", "2", "3", "4", "5", "6", "8", "10")
# For `line`: each session's points make a line of their own.
BY_SESSION = position() | {"detail": {"field": "session", "type": "nominal"}}


class SharedLabels:
    """Text is slow to draw, so sessions that have the same label share it."""

    def __init__(self) -> None:
        self._groups: dict[Label, list[str]] = defaultdict(list)

    def add(self, group: str, label: Label) -> None:
        self._groups[label].append(group)

    def __iter__(self) -> Iterator[Label]:
        return (replace(label, group=" ".join(groups)) for label, groups in self._groups.items())


def grid(left: int, right: int, top: int, zero: int) -> list[Row]:
    """For `strokes`: the rules at a plot's top, half and zero, which suit every session's scale."""
    return [
        box(left, right, y, y, swatch) for y, swatch in ((top, GRID), ((top + zero) / 2, GRID), (zero, RULE))
    ]


def round_top(value: Decimal) -> Decimal:
    """The least round number that holds `value` and has a round half."""
    return next(top for digits in _ROUND_TOPS if (top := Decimal(digits).scaleb(value.adjusted())) >= value)


def tokens_tick(count: Decimal) -> str:
    size, suffix = (10**6, "M") if count >= 10**6 else (1000, "k") if count >= 1000 else (1, "")
    return f"{(count / size).normalize():f}{suffix}"


def usd_tick(amount: Decimal, top: Decimal) -> str:
    return usd(amount, 0 if top % 2 == 0 else None)
