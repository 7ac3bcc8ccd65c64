"""Remarks on the evidence, and how many of them are said in a few lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ledgerpress.formatting import counted, escaped

# What differs between two remarks on the same thing: a count, a position or a quoted name.
_PARTICULARS = re.compile(r"\d[\d,.]*|(?<!\w)'[^']*'|\"[^\"]*\"|`[^`]*`")
_PLACED = re.compile(r"(.+?)(?::(\d+))?: (.*)", re.DOTALL)


@dataclass(frozen=True)
class Notice:
    """`repeats` counts the others that this one stands for, and `files` the files that they are all in."""

    message: str
    file: str | None = None
    line: int | None = None
    kind: str | None = None
    repeats: int = 0
    files: int = 1

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Notice:
        return cls(row["message"], row["file"], row["line"], row["kind"])

    @classmethod
    def from_text(cls, text: str) -> Notice:
        placed = _PLACED.fullmatch(text)
        return cls(placed[3], placed[1], int(placed[2]) if placed[2] else None) if placed else cls(text)

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line) if part is not None)

    @property
    def more(self) -> str:
        where = f", in {counted(self.files, 'file')}" if self.line and self.files > 1 else ""
        return f" (and {self.repeats:,} more like it{where})" if self.repeats else ""

    @property
    def text(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message

    def __str__(self) -> str:
        return replace(self, file=self.file and escaped(self.file)).text + self.more


def by_urgency(notices: Sequence[Notice], lacks_a_price: bool) -> list[Notice]:
    """Only the first few are printed: on what was typed, on damage, and then one on prices."""
    kinds = ("unpriced", "price_change") if lacks_a_price else ("price_change",)
    on_prices = next((notice for notice in notices if notice.kind in kinds), None)
    return sorted(
        notices,
        key=lambda notice: (
            notice.kind not in ("undated", "option"),
            notice.kind != "damage",
            notice is not on_prices,
        ),
    )


def summarised(notices: Iterable[Notice]) -> list[Notice]:
    """The first of each sort, in order. Those with no place speak of all the evidence, and all stay."""
    sorts: dict[object, list[Notice]] = {}
    for notice in notices:
        sorts.setdefault(_PARTICULARS.sub("", notice.message) if notice.file else notice, []).append(notice)
    return [
        replace(alike[0], repeats=len(alike) - 1, files=len({notice.file for notice in alike}))
        for alike in sorts.values()
    ]
