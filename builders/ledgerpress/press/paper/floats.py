"""Let figures and tables float, which CSS cannot: one that does not fit waits while text fills the page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# Page breaks are predicted from heights alone, so a float must fit with a few lines to spare.
_SLACK = 0.035
# With less of the page than this left, a float may as well start the next one.
_NEARLY_FULL = 0.1
# Any more, and a figure would fall pages behind the text that refers to it.
_MOST_WAITING = 2


@dataclass(frozen=True)
class Block:
    """`height` is in pages. `continues` is a list or quotation, which belongs with the text before it."""

    kind: Literal["text", "continues", "heading", "float", "long table"]
    height: float


def reading_order(blocks: Sequence[Block], start: float) -> list[int]:
    """The blocks' indices in the order to print them, from `start` pages down. Floats keep their order."""
    page = _Page(blocks, start % 1)
    for group in _groups(blocks):
        kinds = [blocks[index].kind for index in group]
        if kinds == ["float"]:
            page.waiting += group
        else:
            if "float" in kinds or "long table" in kinds:
                page.release(leaving=0)
            page.place(group)
        page.release(leaving=_MOST_WAITING)
    page.release(leaving=0)
    return page.order


def _groups(blocks: Sequence[Block]) -> list[list[int]]:
    """Runs of blocks that no float may come between."""
    groups: list[list[int]] = []
    for index, block in enumerate(blocks):
        before = blocks[index - 1].kind if index else None
        if before == "heading" or (block.kind == "continues" and before in ("text", "continues")):
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


class _Page:
    def __init__(self, blocks: Sequence[Block], used: float) -> None:
        self._blocks, self._used = blocks, used
        self.order: list[int] = []
        self.waiting: list[int] = []

    def place(self, group: list[int]) -> None:
        self.order += group
        blocks = [self._blocks[index] for index in group]
        height = sum(block.height for block in blocks)
        # What must stay on one page: a whole float, or headings and the first lines under them.
        rigid = sum(block.height for block in blocks if block.kind in ("heading", "float"))
        if blocks[-1].kind != "float":
            rigid += _SLACK
        self._used = (height if self._used + rigid > 1 else self._used + height) % 1

    def release(self, leaving: int) -> None:
        while self.waiting:
            fits = self._used + self._blocks[self.waiting[0]].height + _SLACK <= 1
            if not (fits or len(self.waiting) > leaving or self._used > 1 - _NEARLY_FULL):
                return
            self.place([self.waiting.pop(0)])
