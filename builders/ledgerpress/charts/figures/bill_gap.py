"""Why one bill is larger than another: a bridge from the smaller to the larger, part by part."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

import polars as pl

from ledgerpress.charts.marks import Row, boxes, glyph, position, strokes, symbols
from ledgerpress.charts.page import Drawing, Section, page
from ledgerpress.charts.palette import COST_PARTS, GAP_PARTS, INK, PAPER
from ledgerpress.charts.rows import BILL_COLUMNS, Entry, Rows, bill_cells, floor_note
from ledgerpress.charts.view import View
from ledgerpress.charts.words import bill, listed
from ledgerpress.formatting import NOT_AVAILABLE, counted, number, usd

# At base rates there is no tier, and no recorded cost to differ from the card.
_BILLED_ONLY = ("usd_from_surcharge", "usd_from_difference")
_HALF_BAR = 6
_MOST_SEAMS = 60


@dataclass(frozen=True)
class _Side:
    label: str
    runs: Sequence[Row]
    mean: bool

    @property
    def totals(self) -> Row:
        def total(column: str) -> Decimal | None:
            amounts = [run[column] for run in self.runs]
            return None if None in amounts else sum(amounts, Decimal(0)) / (len(amounts) if self.mean else 1)

        floor = any(run["is_floor"] for run in self.runs)
        return {"usd": total("usd"), "usd_base": total("usd_base"), "is_floor": floor}

    @property
    def count(self) -> str:
        how = "" if len(self.runs) == 1 else "mean of " if self.mean else "sum of "
        return how + counted(len(self.runs), "run")


def draw(view: View) -> Drawing | None:
    everyone = view.choose(view["runs"]["run"])
    sections = []
    for runs in everyone.by_grade.values():
        if pair := _arms_to_compare(view, runs) or _runs_to_compare(view, runs):
            sections.append(_section(*pair))
    if not sections:
        return None
    shown = [run for section in sections for run in section.runs]
    first = "Other pairs are not shown." if len(shown) < len(everyone.runs) else None
    notes = [
        "The parts add up to the gap. It describes these runs and carries no interval.",
        floor_note(shown),
        first,
    ]
    return page(view, "The gap between two bills, split by cause", sections, notes)


def _first_pair(gaps: pl.DataFrame, key: str, order: Sequence[str]) -> Row | None:
    """In the study's order, with the larger bill first, and for preference one with request counts."""
    rank = {name: at for at, name in enumerate(dict.fromkeys(order))}
    rows = [row for row in gaps.filter(pl.col("usd_gap") >= 0).to_dicts() if row[key] in rank]
    return min(
        rows,
        key=lambda row: (
            row["usd_from_requests"] is None,
            sorted((rank[row[key]], rank[row[f"other_{key}"]])),
        ),
        default=None,
    )


def _arms_to_compare(view: View, runs: Sequence[Row]) -> tuple[Row, _Side, _Side] | None:
    if len(runs) == 2:
        return None
    fair = pl.when(pl.col("runs") == pl.col("other_runs")).then(pl.lit("sum")).otherwise(pl.lit("mean"))
    gaps = view.where("arm_gaps", grade=runs[0]["grade"]).filter(pl.col("compares") == fair)
    if not (gap := _first_pair(gaps, "arm", [run["arm"] for run in runs])):
        return None
    larger, smaller = (
        _Side(view.arm_label(arm), [run for run in runs if run["arm"] == arm], gap["compares"] == "mean")
        for arm in (gap["arm"], gap["other_arm"])
    )
    return gap, larger, smaller


def _runs_to_compare(view: View, runs: Sequence[Row]) -> tuple[Row, _Side, _Side] | None:
    by_id = {run["run"]: run for run in runs}
    if not (gap := _first_pair(view["run_gaps"], "run", list(by_id))):
        return None
    larger, smaller = (
        _Side(by_id[gap[key]]["label"], [by_id[gap[key]]], False) for key in ("run", "other_run")
    )
    return gap, larger, smaller


def _signed(amount: Decimal | None) -> str:
    return ("+" if amount and amount > 0 else "") + usd(amount)


def _part_entries(gap: Row) -> list[Entry]:
    entries = []
    for part, swatch in GAP_PARTS.items():
        amount = gap[part]
        if not amount and part in ("usd_from_difference", "usd_unsplit"):
            continue
        label = swatch.label
        if part == "usd_from_requests" and amount is not None:
            counts = (gap["other_requests"], gap["requests"])
            label = "requests, " + " → ".join(number(count, 1 if count % 1 else 0) for count in counts)
        at_base = "" if part in _BILLED_ONLY else _signed(None if gap["usd_base_gap"] is None else amount)
        data = {"part": part, "usd": amount} if amount else {}
        entries.append(Entry(label, (_signed(amount), at_base), data, indented=True))
    return entries


def _section(gap: Row, larger: _Side, smaller: _Side) -> Section:
    parts = _part_entries(gap)
    first, last = (
        Entry(side.label, bill_cells(side.totals), {"side": side}, True, count=side.count)
        for side in (smaller, larger)
    )
    whole = Entry("the gap", (_signed(gap["usd_gap"]), _signed(gap["usd_base_gap"])), indented=True)
    rows = Rows([first, *parts, last, whole], BILL_COLUMNS)
    bars: list[Row] = []
    seams: list[Row] = []
    draws: list[Row] = []
    level = Decimal(0)
    for data, y in rows.plotted:
        band = {"y": y - _HALF_BAR, "y2": y + _HALF_BAR}
        if side := data.get("side"):
            level = side.totals["usd"]
            bars.append(
                {"usd": level, "x": 0, "x2": level, "color": COST_PARTS["usd_unitemised"].light} | band
            )
            if side.mean:
                draws += [{"run": run["run"], "x": run["usd"], "y": y} | glyph(INK, 2.5) for run in side.runs]
            elif len(side.runs) <= _MOST_SEAMS:
                ends = (sum(run["usd"] for run in side.runs[:at]) for at in range(1, len(side.runs)))
                seams += [{"x": end, "x2": end, "color": PAPER.light} | band for end in ends]
        else:
            bars.append(
                data | {"x": level, "x2": level + data["usd"], "color": GAP_PARTS[data["part"]].light} | band
            )
            level += data["usd"]
    steps = [
        {"x": bar["x2"], "x2": bar["x2"], "y": bar["y"], "y2": following["y2"], "color": INK.light}
        for bar, following in pairwise(bars)
    ]
    how = " (a dot for each run)" if draws else " (a block for each run)" if seams else ""
    x = rows.scale(
        [*(bar["x2"] for bar in bars), *(dot["x"] for dot in draws)], "usd", f"Dollars billed{how}"
    )
    at = position(x, None)
    chart = rows.chart([boxes(bars, at), strokes([*steps, *seams], at), symbols(draws, at)])
    causes = listed([f"{entry.label} {entry.cells[0]}" for entry in parts if entry.cells[0] != NOT_AVAILABLE])
    sides = " ".join(f"{side.label}, {side.count}: {bill(side.totals)}." for side in (larger, smaller))
    told = f"{sides} The gap: {causes}"
    return Section([*smaller.runs, *larger.runs], [chart], told, len(bars))
