"""What a scene is given, and what it hands to its template."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ledgerpress.analysis.derived import Derived
from ledgerpress.charts.palette import ARM_HUES, GRADES, arm_swatches

Row = dict[str, Any]
Frames = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Cast:
    """The runs that a scene shows, in order, and the tables that speak of them.

    `selected` also has the selected runs that the scene cannot draw. `hues` gives each arm's colour class.
    """

    runs: list[Row]
    selected: list[Row]
    frames: Frames
    hues: dict[str, str]

    def of(self, table: str, run: Row) -> pl.DataFrame:
        return self.frames[table].filter(pl.col("run") == run["run"])

    def of_all(self, table: str) -> pl.DataFrame:
        return self.frames[table].filter(pl.col("run").is_in([run["run"] for run in self.runs]))

    def by_grade(self) -> dict[str, list[Row]]:
        """Grades never share an axis, so every scene draws them apart."""
        groups = {grade: [run for run in self.runs if run["grade"] == grade] for grade in GRADES}
        return {grade: runs for grade, runs in groups.items() if runs}


@dataclass(frozen=True)
class Table:
    """Formatted cells. Columns named in `words` are set flush left, and the others as numbers."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: Sequence[str] = ("Run", "Grade")


@dataclass(frozen=True)
class Deck:
    """The cards of one chart: each is a title, then a value for each field. An empty value is left out.

    Cards follow the order of the chart's marks, or sit `at` points of its 1000 by 1000 area.
    `row` is the number of marks in a row of a grid.
    """

    fields: Sequence[str]
    cards: Sequence[Sequence[str]]
    at: Sequence[tuple[int, int]] | None = None
    row: int | None = None


@dataclass(frozen=True)
class Drawing:
    """`view` goes to the scene's template and `data` to its CSV. `notes` say what the picture leaves out."""

    view: Row
    table: Table
    data: pl.DataFrame
    notes: Sequence[str] = field(default_factory=tuple)


@dataclass(frozen=True)
class SceneKind:
    """`drawable` finds the runs whose evidence suffices; at most `most_runs` of them are shown."""

    name: str
    title: str
    needs: str
    drawable: Callable[[Frames], set[str]]
    draw: Callable[[Cast], Drawing]
    most_runs: int = 24


def runs_in(frames: Frames, table: str, *known: str) -> set[str]:
    """The runs that have a row in `table` with all the `known` columns filled."""
    frame = frames.get(table)
    if frame is None or frame.is_empty():
        return set()
    return set(frame.drop_nulls(["run", *known])["run"].unique())


def arm_hues(derived: Derived) -> dict[str, int]:
    """Each arm's place in `ARM_HUES`, as the figures colour it."""
    colours = [hue.light for hue in ARM_HUES]
    return {
        arm: colours.index(swatch.light)
        for arm, swatch in arm_swatches(derived.frames["runs"]["arm"]).items()
    }
