"""Places labels beside the points of a scatter so that none covers a point or another label."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ledgerpress.press.scenes.geometry import SIDE, Point

_HEIGHT_PX = 16
_MARK_PX = 7
_OVERHANG_PX = 24
_DISTANCES_PX = (10, 24, 40, 58, 78, 100)
_DEGREES = (0, 180, 270, 90, 315, 45, 225, 135, 338, 22, 202, 158, 292, 68, 248, 112)

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Placement:
    """The label's top left corner, in pixels from its point, and the leader line that joins them."""

    left: int
    top: int
    leader_px: int
    degrees: int


def place(
    points: Sequence[Point], widths_px: Sequence[float], plots_px: Sequence[tuple[int, int]]
) -> list[Placement]:
    """Give each label the nearest spot that is free at every size of plot, or else the least crowded."""
    layouts = [[(x * width / SIDE, y * height / SIDE) for x, y in points] for width, height in plots_px]
    taken = [[_square(x, y, _MARK_PX) for x, y in layout] for layout in layouts]
    placed = []
    for index, width in enumerate(widths_px):
        best: tuple[float, Placement] | None = None
        for spot in _spots(width):
            clash = sum(
                _clash(layout[index], spot, width, boxes, plot)
                for layout, boxes, plot in zip(layouts, taken, plots_px, strict=True)
            )
            if best is None or clash < best[0]:
                best = (clash, spot)
            if not clash:
                break
        assert best is not None
        placed.append(best[1])
        for layout, boxes in zip(layouts, taken, strict=True):
            boxes += [_box(layout[index], best[1], width), *_leader(layout[index], best[1])]
    return placed


def _spots(width: float) -> Iterator[Placement]:
    for distance in _DISTANCES_PX:
        for degrees in _DEGREES:
            across, down = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            yield Placement(
                left=round(distance * across - width * _hang(across)),
                top=round(distance * down - _HEIGHT_PX * _hang(down)),
                leader_px=0 if distance == _DISTANCES_PX[0] else distance - 2,
                degrees=degrees,
            )


def _hang(direction: float) -> float:
    """How much of the label lies before its anchor."""
    return 0 if direction > 0.5 else 1 if direction < -0.5 else 0.5


def _square(x: float, y: float, reach: float) -> Box:
    return x - reach, y - reach, x + reach, y + reach


def _box(point: tuple[float, float], spot: Placement, width: float) -> Box:
    left, top = point[0] + spot.left, point[1] + spot.top
    return left - 2, top, left + width + 2, top + _HEIGHT_PX


def _leader(point: tuple[float, float], spot: Placement) -> list[Box]:
    across, down = math.cos(math.radians(spot.degrees)), math.sin(math.radians(spot.degrees))
    return [
        _square(point[0] + far * across, point[1] + far * down, 1) for far in range(14, spot.leader_px, 6)
    ]


def _clash(
    point: tuple[float, float], spot: Placement, width: float, taken: list[Box], plot: tuple[int, int]
) -> int:
    label = _box(point, spot, width)
    inside = _overlap(label, (0, -_OVERHANG_PX, plot[0] + _OVERHANG_PX / 2, plot[1]))
    outside = _overlap(label, label) - inside
    covered = sum(_overlap(part, other) for part in (label, *_leader(point, spot)) for other in taken)
    # Rounded, so that the last digit of a sine cannot change the choice from one machine to the next.
    return round(10 * outside + covered)


def _overlap(one: Box, other: Box) -> float:
    across = min(one[2], other[2]) - max(one[0], other[0])
    down = min(one[3], other[3]) - max(one[1], other[1])
    return across * down if across > 0 and down > 0 else 0
