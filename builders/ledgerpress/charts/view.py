"""What one figure sees of a study: the selected tables, and a record of which it read."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from ledgerpress.analysis.derived import Derived
from ledgerpress.charts import words
from ledgerpress.charts.figure import Row
from ledgerpress.charts.fonts import can_draw
from ledgerpress.charts.palette import ARM_HUES, GRADES, Swatch, arm_swatches
from ledgerpress.charts.selection import select, subset
from ledgerpress.study import Selection, Study

MOST_PANELS = 8

_LABEL_ROOM = 420
# In print, a further grade's banner and axis take about the height of this many runs.
_RUNS_TO_A_SECTION = 3


@dataclass(frozen=True)
class Terms:
    """What a figure calls these. A paper defines them, and a report has plainer words."""

    run: str = "run"
    rotation: str = "rotation"
    grade: str = "grade"
    # For the kinds of rotation. Where there are none, each is called by its kind and its number.
    kinds: Mapping[str, str] | None = None
    only_compacted: frozenset[str] = frozenset()

    def rotation_in(self, run: Row) -> str:
        return "compaction" if run["run"] in self.only_compacted else self.rotation

    def a_rotation(self, kind: str, number: int) -> str:
        return (
            f"{kind.capitalize()} {number:,}"
            if self.kinds is None
            else self.kinds.get(kind, kind.capitalize())
        )

    def naming(self, label: str, grade: str) -> dict[str, str]:
        """The columns that begin a run's row in a figure's table."""
        return {self.run.capitalize(): label, self.grade.capitalize(): grade}


@dataclass(frozen=True)
class Choice:
    """The runs to draw, as rows of `runs` under each grade, and the sentence owed if some were left out.

    Each row also has the run's `hue`.
    """

    by_grade: dict[str, list[Row]]
    note: str | None

    @property
    def runs(self) -> list[Row]:
        return [run for runs in self.by_grade.values() for run in runs]

    @property
    def filter(self) -> pl.Expr:
        """Picks the chosen runs' rows from any table."""
        return _among(run["run"] for run in self.runs)

    def __bool__(self) -> bool:
        return bool(self.by_grade)


class View(Mapping[str, pl.DataFrame]):
    """The `tables` that a chart is given. `narrowed` is what a story asks for where it places the figure.

    `most_runs` takes the place of a chart's own limit for a screen.
    """

    def __init__(
        self,
        study: Study,
        derived: Derived,
        name: str,
        on_screen: bool = False,
        narrowed: Selection | None = None,
        most_runs: int | None = None,
        terms: Terms | None = None,
    ) -> None:
        self.terms = terms or Terms()
        self.study, self.name, self.on_screen = study, name, on_screen
        self._most_runs = most_runs
        self.arm_swatches, self._run_swatches = swatches(study, derived)
        self._arm_labels = dict(derived.frames["arms"].select("arm", "label").iter_rows())
        self.title: str | None = None
        for selection in filter(None, (study.config.figures.get(name), narrowed)):
            derived = select(study, derived, selection, name)
            self.title = selection.title or self.title
        self._frames, self.specs = derived.frames, derived.specs
        self.selected_runs = self._frames["runs"]
        self.tables_read: set[str] = set()

    def __getitem__(self, name: str) -> pl.DataFrame:
        """With money as floats, since Altair cannot serialise decimals."""
        return self.table(name).with_columns(cs.decimal().cast(pl.Float64))

    def __contains__(self, name: object) -> bool:
        return name in self._frames

    def __iter__(self) -> Iterator[str]:
        return iter(self._frames)

    def __len__(self) -> int:
        return len(self._frames)

    def table(self, name: str, /, **equal_to: str) -> pl.DataFrame:
        """With money exact, for sums and words."""
        if name not in self._frames:
            close = difflib.get_close_matches(str(name), list(self._frames), n=1)
            raise KeyError(
                f"there is no table `{name}`" + (f"; the nearest is `{close[0]}`" if close else "")
            )
        self.tables_read.add(name)
        return self._frames[name].filter(**equal_to) if equal_to else self._frames[name]

    def supplied(self, tables: Iterable[str]) -> list[str]:
        """The grades of the sealed tables that these tables rest on."""
        files = (self.specs[name].sealed for table in tables for name in self.specs[table].reads_sealed)
        return sorted({file.grade for file in files if file})

    def swatch(self, run: Row) -> Swatch:
        """The colour that the run has in every figure of the study."""
        return self._run_swatches[run["run"]]

    def arm_label(self, arm: str) -> str:
        return self._legible(self._arm_labels.get(arm), arm)

    def choose(self, ids: Iterable[str], limit: int = sys.maxsize, on_screen: int = 0) -> Choice:
        """At most `limit` of the runs with these ids, or `on_screen` if a screen has room for more."""
        eligible = self.table("runs").filter(_among(ids))
        grades = eligible["grade"].n_unique()
        room = max(limit, on_screen) if self.on_screen else limit - _RUNS_TO_A_SECTION * (grades - 1)
        room = self._most_runs if self._most_runs and on_screen else room
        shown = subset(eligible, max(grades, room))
        by_grade = {
            grade: [
                row | {"label": self._legible(row["label"], row["name"]), "hue": self.swatch(row).light}
                for row in rows
            ]
            for grade in GRADES
            if (rows := shown.filter(grade=grade).to_dicts())
        }
        if shown.height == eligible.height:
            return Choice(by_grade, None)
        rule = "the costliest" if eligible["arm"].n_unique() == 1 else "the costliest of each arm in turn"
        return Choice(by_grade, f"Showing {shown.height:,} of {eligible.height:,} {self.terms.run}s: {rule}.")

    def choose_as_sent(self, ids: Iterable[str], limit: int = sys.maxsize, on_screen: int = 0) -> Choice:
        """`choose`, for a figure that shows only what clients sent. That is recorded, whoever answered."""
        is_sent = _among(self.table("sent_totals")["run"])
        self.selected_runs = self.selected_runs.filter(is_sent).with_columns(grade=pl.lit("recorded"))
        self._frames = self._frames | {"runs": self.selected_runs}
        return self.choose(ids, limit, on_screen)

    def _legible(self, label: str | None, name: str) -> str:
        """The label, unless our fonts would print it as empty boxes. A browser has others."""
        text = words.plain(label or "")
        if self.on_screen:
            return text or words.plain(name)
        return words.fit(text if text and all(map(can_draw, text)) else name, _LABEL_ROOM)


def swatches(study: Study, derived: Derived) -> tuple[dict[str, Swatch], dict[str, Swatch]]:
    """The colour of each arm, and of each run: its arm's, or one of its own among the few of a lone arm."""
    runs = derived.frames["runs"]
    chosen = {name: arm.color for name, arm in study.config.arms.items()}
    arms = arm_swatches(runs["arm"], chosen)
    if len(arms) == 1 and runs.height <= len(ARM_HUES) and not any(chosen.values()):
        return arms, arm_swatches(runs["run"])
    return arms, {run: arms[arm] for run, arm in runs.select("run", "arm").iter_rows()}


def _among(ids: Iterable[str]) -> pl.Expr:
    return pl.col("run").is_in(pl.Series(list(ids), dtype=pl.String).implode())
