"""Policies side by side on one task: the window, its rotations, and the facts that steps went without."""

from __future__ import annotations

import polars as pl

from ledgerpress.charts.marks import Row
from ledgerpress.charts.multiples import MOST_PANELS
from ledgerpress.charts.page import Drawing, Key, page
from ledgerpress.charts.palette import WINDOW
from ledgerpress.charts.view import View
from ledgerpress.charts.windows import main_window, tier_note, window_section
from ledgerpress.charts.words import fit
from ledgerpress.formatting import counted


def draw(view: View) -> Drawing | None:
    totals = view["miss_totals"].join(main_window(view), on="run", how="semi", maintain_order="left")
    if totals.is_empty():
        return None
    workload = _most_compared(totals)
    records = {row["run"]: row for row in totals.filter(pl.col("workload").eq_missing(workload)).to_dicts()}
    choice = view.choose(records, MOST_PANELS)

    def summary(run: Row) -> str:
        rotations = [] if run["rotations"] is None else [counted(run["rotations"], "rotation")]
        return " · ".join([*rotations, counted(records[run["run"]]["misses"], "miss", "misses")])

    def flagged(run: Row) -> Row:
        """A run that stopped early had fewer chances to miss."""
        stopped = records[run["run"]]["completed"] is False
        return run | {"label": f"{run['label']} (stopped early)"} if stopped else run

    sections = [
        window_section(view, [*map(flagged, runs)], len(choice.runs), summary, view["misses"])
        for runs in choice.by_grade.values()
    ]
    only = f"Misses compare only within a workload, so this shows one: {fit(workload or 'unnamed', 120)}."
    notes = [
        "Each plot is one run. A miss is a step taken without a fact that it needed.",
        tier_note(view, choice),
        only if len(records) < totals.height else None,
        choice.note,
    ]
    key = [Key(WINDOW["rotation"]), Key(WINDOW["miss"])]
    return page(view, "Prompt size, rotations and missed facts under each policy", sections, notes, key)


def _most_compared(totals: pl.DataFrame) -> str | None:
    """The workload that the most arms ran, and of those the one with the fewest plots."""
    workloads = totals.group_by("workload").agg(arms=pl.col("arm").n_unique(), runs=pl.len())
    workload: str | None = workloads.sort(-pl.col("arms").cast(pl.Int64), "runs", "workload")["workload"][0]
    return workload
