"""Policies side by side on one task: the window, its rotations, and the facts that steps went without."""

from __future__ import annotations

from ledgerpress.charts.marks import Row
from ledgerpress.charts.multiples import MOST_PANELS
from ledgerpress.charts.page import Drawing, Key, page
from ledgerpress.charts.palette import WINDOW
from ledgerpress.charts.view import View
from ledgerpress.charts.windows import main_window, window_section
from ledgerpress.formatting import counted


def draw(view: View) -> Drawing | None:
    missed = dict(view["miss_totals"].select("run", "misses").iter_rows())
    choice = view.choose(missed.keys() & set(main_window(view)["run"].unique()), MOST_PANELS)
    if not choice:
        return None

    def summary(run: Row) -> str:
        rotations = [] if run["rotations"] is None else [counted(run["rotations"], "rotation")]
        return " · ".join([*rotations, counted(missed[run["run"]], "miss", "misses")])

    sections = [
        window_section(view, runs, len(choice.runs), summary, view["misses"])
        for runs in choice.by_grade.values()
    ]
    return page(
        view,
        "Prompt size, rotations and missed facts under each policy",
        sections,
        ["Each plot is one run. A miss is a step taken without a fact that it needed.", choice.note],
        [Key(WINDOW["rotation"]), Key(WINDOW["miss"])],
    )
