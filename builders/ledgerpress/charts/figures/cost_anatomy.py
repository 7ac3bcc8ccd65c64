"""What each run's bill is made of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from ledgerpress.charts.marks import Label, Row, boxes, position
from ledgerpress.charts.page import Drawing, Key, Section, page
from ledgerpress.charts.palette import COST_PARTS, ink_on
from ledgerpress.charts.rows import (
    BILL_COLUMNS,
    MOST_ROWS,
    Entry,
    Rows,
    bill_cells,
    by_arm,
    floor_note,
    in_brief,
)
from ledgerpress.charts.theme import SMALL
from ledgerpress.charts.view import View
from ledgerpress.charts.words import bill, listed
from ledgerpress.formatting import percent, usd

_HALF_BAR = 7


def draw(view: View) -> Drawing | None:
    parts = {
        row["run"]: {part: row[part] for part in COST_PARTS if row[part]}
        for row in view["cost_anatomy"].drop_nulls("usd").to_dicts()
    }
    choice = view.choose(parts, MOST_ROWS)
    if not choice:
        return None
    notes = [floor_note(choice.runs), choice.note]
    if len(choice.runs) == 1 and parts[choice.runs[0]["run"]]:
        run = choice.runs[0]
        total = f"{run['label']} was billed {bill(run)}."
        return page(
            view, "The bill by kind of spend", [_one_run(run, parts[run["run"]])], [total, choice.note]
        )
    used = {part for run in choice.runs for part in parts[run["run"]]}
    return page(
        view,
        "Each run’s bill by kind of spend",
        [_stacked(view, runs, parts) for runs in choice.by_grade.values()],
        notes,
        [Key(replace(swatch, shape="square")) for part, swatch in COST_PARTS.items() if part in used],
    )


def _one_run(run: Row, parts: dict[str, Decimal]) -> Section:
    entries = [
        Entry(
            COST_PARTS[part].label,
            (usd(amount), percent(amount / run["usd"] if run["usd"] else None, 1)),
            {"part": part, "usd": amount},
        )
        for part, amount in parts.items()
    ]
    rows = Rows(entries, ("billed", "share"))
    x = rows.scale(parts.values(), "usd", "Dollars")
    bars = [_bar(run, row["part"], Decimal(0), row["usd"], y) for row, y in rows.plotted]
    told = listed([f"{COST_PARTS[part].label} {usd(amount)}" for part, amount in parts.items()])
    return Section([run], [rows.chart([boxes(bars, position(x, None))])], f"The parts are {told}", len(bars))


def _stacked(view: View, runs: Sequence[Row], parts: dict[str, dict[str, Decimal]]) -> Section:
    rows = Rows(by_arm(view, runs, bill_cells), BILL_COLUMNS)
    bars = []
    for run, y in rows.plotted:
        # A recorded cost below the rate card's is a negative part, which runs left from zero.
        reach = {True: Decimal(0), False: Decimal(0)}
        for part, amount in parts[run["run"]].items():
            bars.append(_bar(run, part, reach[amount > 0], amount, y))
            reach[amount > 0] += amount
    x = rows.scale((bar["x2"] for bar in bars), "usd", "Dollars billed")
    amounts = []
    for bar in bars:
        left, right = sorted((x.pixel(bar["x"]), x.pixel(bar["x2"])))
        middle = ((left + right) / 2, bar["y"] + _HALF_BAR)
        label = Label(usd(bar["usd"]), *middle, "center", ink_on(bar["color"]), SMALL)
        if label.width + 6 < right - left and len(parts[bar["run"]]) > 1:
            amounts.append(label)
    told = listed([_told(row, parts[row["run"]] if "run" in row else {}) for row in in_brief(view, runs)])
    return Section(runs, [rows.chart([boxes(bars, position(x, None))], amounts)], told, len(bars))


def _bar(run: Row, part: str, start: Decimal, amount: Decimal, y: float) -> Row:
    place = {"x": start, "x2": start + amount, "y": y - _HALF_BAR, "y2": y + _HALF_BAR}
    return {"run": run["run"], "part": part, "usd": amount, "color": COST_PARTS[part].light} | place


def _told(run: Row, parts: dict[str, Decimal]) -> str:
    total = f"{run['label']} was billed {bill(run)}"
    largest = max(parts, key=parts.__getitem__, default="usd_unitemised")
    if largest == "usd_unitemised":
        return total
    return f"{total}, the largest part {COST_PARTS[largest].label} at {usd(parts[largest])}"
