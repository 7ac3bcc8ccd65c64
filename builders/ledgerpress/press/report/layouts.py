"""The tables that the terminal and the page both show, as words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from ledgerpress.formatting import number, percent, usd, usd_places
from ledgerpress.press.report.calendar import PERIODS, Zone
from ledgerpress.press.report.wording import (
    UNKNOWN,
    Row,
    base_bill,
    bill,
    end_of,
    from_home,
    has_other_base,
    known,
    known_usd,
)

_LABEL_CHARS = 26


@dataclass(frozen=True)
class Line:
    cells: list[str]
    usd: Decimal | None


@dataclass(frozen=True)
class Breakdown:
    headings: list[str]
    rows: list[Line]
    foot: list[list[str]]
    note: str


def breakdown_table(by: str, groups: Sequence[Row], totals: Row, zone: Zone) -> Breakdown:
    whole = known_usd(totals)
    counts = {"Sessions": "runs", "Requests": "requests", "Breaks": "cache_breaks"}
    counts = {"Results": "results"} if by == "tool" else counts

    def cells(name: str, row: Row, subagents: Decimal | None) -> list[str]:
        amount = known_usd(row)
        share = percent(amount / whole) if amount is not None and whole else ""
        delegated = percent(subagents / amount) if subagents is not None and amount else ""
        figures = ["" if row.get(key) is None else number(row[key]) for key in counts.values()]
        return [name, bill(row, brief=True), share, *figures, delegated]

    unnamed = "undated" if by in PERIODS else UNKNOWN
    rows = [
        Line(cells(from_home(group["key"] or unnamed), group, group["usd_subagents"]), known_usd(group))
        for group in groups
    ]
    delegated = [group["usd_subagents"] for group in groups]
    foot = [cells("Total", totals, None if None in delegated else sum(delegated, Decimal(0)))]
    foot[:0] = rounding(whole, [row.usd for row in rows], len(foot[0]))
    note = "“Sub-agents” is their share of each line."
    note += " Shares are of what has a price." * (totals["usd"] is None)
    if by in PERIODS:
        note += f" Days are in {zone.name}{'; a week goes by its Monday' if by == 'week' else ''}."
    elif by == "tool":
        note += " A tool’s cost is estimated from the size of its results and how long they were kept."
    cost = "Estimated" if by == "tool" else "Billed"
    return Breakdown([by.capitalize(), cost, "Share", *counts, "Sub-agents"], rows, foot, note)


def rounding(whole: Decimal | None, amounts: Iterable[Decimal | None], columns: int) -> list[list[str]]:
    """Each amount is rounded by itself, so a column may need this line to round to the total."""
    places = usd_places([whole])
    added = sum(map(_as_shown, filter(None, amounts)), Decimal(0))
    gap = whole and _as_shown(whole) - _as_shown(added, places)
    return [["(rounding)", usd(gap, places), *[""] * (columns - 2)]] if gap else []


def _as_shown(amount: Decimal, places: int | None = None) -> Decimal:
    return Decimal(usd(amount, places).replace("−", "-").replace("$", "").replace(",", ""))


def arms_table(arms: Sequence[Row], runs: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """Headings and rows. Sums over different numbers of sessions would mislead, so the last is a mean."""
    are_clients = all(run["arm"] == run["client"] for run in runs)
    counts = (
        {"Breaks": "cache_breaks"} if are_clients else {"Rotations": "rotations", "Breaks": "cache_breaks"}
    )
    # Among clients it would mostly say the bill again.
    with_base = not are_clients or any(map(has_other_base, arms))
    rows = [
        [
            end_of(arm["label"], _LABEL_CHARS) + ("" if are_clients else f" (n={arm['runs']})"),
            bill(arm, brief=True),
            *[base_bill(arm, brief=True)] * with_base,
            *[number(arm["runs"])] * are_clients,
            known(arm["requests"]),
            UNKNOWN if arm["cache_share"] is None else percent(arm["cache_share"]),
            *(known(arm[key]) for key in counts.values()),
            bill(arm, brief=True, shared_by=arm["runs"]),
        ]
        for arm in arms
    ]
    first = "Client" if are_clients else "Arm"
    middle = ["At base rates"] * with_base + ["Sessions"] * are_clients
    return [first, "Billed", *middle, "Requests", "Cached", *counts, "Per session"], rows


def exams_table(exams: Sequence[Row]) -> tuple[list[str], list[list[str]], str]:
    """Headings, rows and a note."""
    places = {"In window": "in_window", "Recoverable": "recoverable", "Gone": "gone"}
    rows = [
        [
            end_of(exam["label"] or exam["arm"], _LABEL_CHARS),
            exam["channel"],
            *(known(exam[key]) for key in ("questions", "correct", *places.values())),
        ]
        for exam in exams
    ]
    note = (
        "The last three say where each answer’s exact text was when it was asked for, if that can be traced."
    )
    if any(exam["grade"] == "simulated" for exam in exams):
        note += " Simulated answers and summaries follow a script, and say nothing of a real model."
    return ["Arm", "Exam", "Questions", "Correct", *places], rows, note
