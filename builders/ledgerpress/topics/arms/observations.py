"""The numbers that one `[[compare]]` sets against each other: from the runs, or from a sealed table."""

from __future__ import annotations

import difflib
from collections.abc import Collection
from decimal import Decimal
from typing import Any, NamedTuple

from ledgerpress.analysis.step import Workspace
from ledgerpress.errors import InputError
from ledgerpress.files import read_text
from ledgerpress.formatting import column_name, exact
from ledgerpress.settings import line_of
from ledgerpress.study import CONFIG_FILE, Compare

Row = dict[str, Any]

_OF_EXAMS = ("score", "questions", "correct", "partial", "wrong", "abstained", "stale")
# The totals that an unmetered call leaves too low.
_FLOORS = ("usd", "usd_base", "usd_out_of_band", "input_fresh", "cache_read", "cache_write", "output")
_MOST_LISTED = 40


class Observation(NamedTuple):
    """`pair` is None if the comparison is unpaired, or if the row lacks what it is paired by."""

    arm: str
    grade: str
    run: str | None
    pair: str | None
    value: int | float | Decimal | None
    is_floor: bool


class Observed:
    """Raises InputError, with the line of study.toml, for whatever the comparison names that is not there."""

    def __init__(self, workspace: Workspace, compare: Compare) -> None:
        self._workspace, self._compare = workspace, compare
        self.measure = column_name(compare.measure)
        self.pairing = [column_name(name) for name in compare.pairing]
        self.channel = compare.channel
        self._group = column_name(compare.by)
        rows = self._of_table(compare.table) if compare.table else self._of_runs()
        columns = list(dict.fromkeys(name for row in rows for name in row))
        for key, names in (("by", [self._group]), ("measure", [self.measure]), ("pair_by", self.pairing)):
            for name in names:
                self._require(name, columns, "column", key)
        arms = [_text(row.get(self._group)) for row in rows]
        of_logs = self._group == "arm" and not (compare.table and "arm" in self._table_columns(compare.table))
        self.arms = [workspace.study.config.arm_meant(arm) if of_logs else arm for arm in compare.arms]
        for arm in self.arms:
            self._require(arm, list(dict.fromkeys(filter(None, arms))), self._group, "arms")
        if self.arms[0] == self.arms[1]:
            raise self.error("arms", "sets an arm against itself", "Name two arms")
        self.rows = [
            self._observation(arm, row)
            for arm, row in zip(arms, rows, strict=True)
            if arm and arm in self.arms
        ]

    def error(self, key: str, cause: str, fix: str) -> InputError:
        study = self._workspace.study
        number = next(at for at, each in enumerate(study.config.compare) if each is self._compare)
        path = study.path(CONFIG_FILE)
        line = line_of(read_text(path), ["compare", str(number), key]) if path.is_file() else None
        return InputError(f"the comparison `{self._compare.name}` {cause}", fix, CONFIG_FILE, line)

    def _observation(self, arm: str, row: Row) -> Observation:
        value = row.get(self.measure)
        if not isinstance(value, int | float | Decimal | None):
            cause = f"measures `{self.measure}`, which holds `{value!s:.40}` and is not a column of numbers"
            raise self.error("measure", cause, "Name another, or correct that cell")
        keys = [_text(row.get(name)) for name in self.pairing]
        pair = None if None in keys else ", ".join(filter(None, keys)) or None
        is_floor = not self._compare.table and self.measure in _FLOORS and bool(row["is_floor"])
        return Observation(arm, row["grade"], _text(row.get("run")), pair, value, is_floor)

    def _of_runs(self) -> list[Row]:
        stated = self._by_run("FROM conditions")
        rows = [
            _over(row, stated[row["run"]]) for row in self._workspace.rows("FROM _run_rows ORDER BY place")
        ]
        if self.measure in _OF_EXAMS and (scores := self._workspace.rows("FROM exam_scores")):
            channels = list(dict.fromkeys(row["channel"] for row in scores))
            own = {row["channel"] for row in scores if row["moment"] is None}
            if self.channel is None and len(own) == 1:
                self.channel = own.pop()
            if self.channel is None and len(channels) > 1:
                fix = f"Add `channel`, as one of {', '.join(channels)}"
                raise self.error(
                    "measure", f"measures `{self.measure}`, which the exam has for each channel", fix
                )
            self._require(channel := self.channel or channels[0], channels, "channel", "channel")
            self.channel = channel
            scored = {row["run"]: _unrounded(row) for row in scores if row["channel"] == channel}
            return [row | {self.measure: scored.get(row["run"], {}).get(self.measure)} for row in rows]
        if self.channel:
            raise self.error("channel", "names a channel, and measures no exam", "Remove `channel`")
        return rows

    def _of_table(self, name: str) -> list[Row]:
        """A row that names a run has that run's arm and conditions, where it has none of its own."""
        self._require(name, list(self._workspace.sealed_tables), "sealed table", "table")
        if self.channel:
            raise self.error("channel", "names a channel, and measures no exam", "Remove `channel`")
        table, config = self._workspace.sealed_tables[name], self._workspace.study.config
        stated, runs = self._by_run("FROM conditions"), self._by_run("SELECT run, arm FROM _runs")
        excluded = {config.run_id(entry.run) for entry in config.excluded}
        rows = []
        for row in table.content.rows():
            if (run := config.run_id(_text(row.get("run")) or "")) not in excluded:
                rows.append(stated.get(run, {}) | runs.get(run, {}) | row | {"grade": table.said.grade})
        return rows

    def _table_columns(self, name: str) -> Collection[str]:
        return self._workspace.sealed_tables[name].content.columns

    def _by_run(self, sql: str) -> dict[str, Row]:
        return {row["run"]: row for row in self._workspace.rows(sql)}

    def _require(self, word: str, known: list[str], noun: str, key: str) -> None:
        if word not in known:
            close = difflib.get_close_matches(word, known, n=1)
            some = ", ".join(known[:_MOST_LISTED]) + " and more" * (len(known) > _MOST_LISTED)
            fix = f"Change it to `{close[0]}`" if close else f"The evidence has {some or 'none'}"
            raise self.error(key, f"names the {noun} `{word}`, which the evidence lacks", fix)


def _over(row: Row, stated: Row) -> Row:
    """A column of `runs` stands over a condition of the same name, if it is known."""
    return stated | {name: value for name, value in row.items() if value is not None or name not in stated}


def _unrounded(score: Row) -> Row:
    known = score["correct"] is not None and score["questions"]
    return score | {"score": Decimal(score["correct"]) / score["questions"] if known else None}


def _text(cell: object) -> str | None:
    if isinstance(cell, bool):
        return str(cell).lower()
    return exact(cell) if isinstance(cell, Decimal) else None if cell is None else str(cell)
