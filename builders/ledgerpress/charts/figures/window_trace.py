"""The window, request by request, against the budget and the price tier."""

from __future__ import annotations

from ledgerpress.charts.marks import Row
from ledgerpress.charts.multiples import MOST_PANELS
from ledgerpress.charts.page import Drawing, Key, page
from ledgerpress.charts.palette import WINDOW
from ledgerpress.charts.view import View
from ledgerpress.charts.windows import main_window, tier_note, window_section
from ledgerpress.formatting import counted


def draw(view: View) -> Drawing | None:
    choice = view.choose(main_window(view)["run"].unique(), MOST_PANELS)
    if not choice:
        return None
    shown = view["window_trace"].filter(choice.filter)
    return page(
        view,
        "Size of the prompt at each request",
        [window_section(view, runs, len(choice.runs), _rotations) for runs in choice.by_grade.values()],
        [
            tier_note(view, choice),
            choice.note,
            "Sub-agents’ windows are not shown." if shown["subagent"].any() else None,
        ],
        [Key(WINDOW["rotation"])] if shown["rotation"].count() else [],
    )


def _rotations(run: Row) -> str:
    return "rotations not available" if run["rotations"] is None else counted(run["rotations"], "rotation")
