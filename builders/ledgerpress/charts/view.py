"""What one figure sees of a study: the selected tables, and a record of which it read."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from ledgerpress.analysis.derived import Derived
from ledgerpress.charts import words
from ledgerpress.charts.fonts import can_draw
from ledgerpress.charts.palette import GRADES, arm_swatches
from ledgerpress.charts.selection import select, subset
from ledgerpress.study import Selection, Study

_LABEL_ROOM = 420
# A further grade's banner and axis take about the height of this many runs.
_RUNS_TO_A_SECTION = 3


@dataclass(frozen=True)
class Choice:
    """The runs to draw, as rows of `runs` under each grade, and the sentence owed if some were left out."""

    by_grade: dict[str, list[dict[str, Any]]]
    note: str | None

    @property
    def runs(self) -> list[dict[str, Any]]:
        return [run for runs in self.by_grade.values() for run in runs]

    @property
    def filter(self) -> pl.Expr:
        """Picks the chosen runs' rows from any table."""
        return pl.col("run").is_in(pl.Series([run["run"] for run in self.runs], dtype=pl.String).implode())

    def __bool__(self) -> bool:
        return bool(self.by_grade)


class View(Mapping[str, pl.DataFrame]):
    def __init__(self, study: Study, derived: Derived, selection: Selection, name: str) -> None:
        self._frames = select(study, derived, selection, name).frames
        self.selection = selection
        self.selected_runs = self._frames["runs"]
        self.tables_read: set[str] = set()
        self.arm_swatches = arm_swatches(derived.frames["runs"]["arm"])
        self._arm_labels = dict(derived.frames["arms"].select("arm", "label").iter_rows())

    def __getitem__(self, table: str) -> pl.DataFrame:
        frame = self._frames[table]
        self.tables_read.add(table)
        return frame

    def __contains__(self, table: object) -> bool:
        return table in self._frames

    def __iter__(self) -> Iterator[str]:
        return iter(self._frames)

    def __len__(self) -> int:
        return len(self._frames)

    def rows(self, table: str, **equal_to: str) -> list[dict[str, Any]]:
        return self.where(table, **equal_to).to_dicts()

    def where(self, table: str, **equal_to: str) -> pl.DataFrame:
        return self[table].filter(**equal_to) if equal_to else self[table]

    def arm_label(self, arm: str) -> str:
        return _legible(self._arm_labels.get(arm), arm)

    def choose(self, ids: Iterable[str], limit: int = sys.maxsize) -> Choice:
        """At most `limit` of the runs with these ids, and fewer where further grades take up the page."""
        eligible = self["runs"].filter(pl.col("run").is_in(pl.Series(list(ids), dtype=pl.String).implode()))
        grades = eligible["grade"].n_unique()
        shown = subset(eligible, max(grades, limit - _RUNS_TO_A_SECTION * (grades - 1)))
        by_grade = {
            grade: [row | {"label": _legible(row["label"], row["name"])} for row in rows]
            for grade in GRADES
            if (rows := shown.filter(grade=grade).to_dicts())
        }
        if shown.height == eligible.height:
            return Choice(by_grade, None)
        rule = "the costliest" if eligible["arm"].n_unique() == 1 else "the costliest of each arm in turn"
        return Choice(by_grade, f"Showing {shown.height:,} of {eligible.height:,} runs: {rule}.")


def _legible(label: str | None, name: str) -> str:
    """The label, unless the figures' fonts would print it as empty boxes."""
    text = words.plain(label or "")
    return words.fit(text if text and all(map(can_draw, text)) else name, _LABEL_ROOM)
