"""Each bill beside what the same tokens would have cost with no long-context tier."""

from __future__ import annotations

from collections.abc import Sequence

from ledgerpress.charts.marks import Row, glyph, position, strokes, symbols
from ledgerpress.charts.page import Drawing, Key, Section, page
from ledgerpress.charts.palette import BILL, COST_PARTS
from ledgerpress.charts.rows import BILL_COLUMNS, MOST_ROWS, Rows, bill_cells, by_arm, floor_note, in_brief
from ledgerpress.charts.view import View
from ledgerpress.charts.words import bill, listed
from ledgerpress.formatting import NOT_AVAILABLE, counted, number


def draw(view: View) -> Drawing | None:
    billed = view["runs"].drop_nulls("usd")
    comparable = billed.drop_nulls("usd_base")
    choice = view.choose(comparable["run"], MOST_ROWS)
    if not choice:
        return None
    lacking = billed.height - comparable.height
    return page(
        view,
        "Each run’s bill against the same tokens at base rates",
        [_section(view, runs) for runs in choice.by_grade.values()],
        [
            "Base rates have no long-context tier.",
            "No run here paid more or less than them." if all(map(_unmoved, choice.runs)) else None,
            floor_note(choice.runs),
            f"Left out: {counted(lacking, 'run')} with base rates {NOT_AVAILABLE}." if lacking else None,
            choice.note,
        ],
        [Key(BILL["usd"]), Key(BILL["usd_base"], hollow=True)],
    )


def _unmoved(run: Row) -> bool:
    return bool(run["usd"] == run["usd_base"])


def _cells(row: Row) -> tuple[str, ...]:
    over, requests = row["long_context_requests"], row["requests"]
    known = over is not None and requests is not None
    return (f"{number(over)} of {number(requests)}" if known else NOT_AVAILABLE, *bill_cells(row))


def _section(view: View, runs: Sequence[Row]) -> Section:
    rows = Rows(by_arm(view, runs, _cells), ("requests over tier", *BILL_COLUMNS))
    x = rows.scale((run[column] for run in runs for column in BILL), "usd", "Dollars")
    color = COST_PARTS["usd_surcharge"].light
    gaps = [
        {"x": run["usd_base"], "x2": run["usd"], "y": y, "y2": y, "color": color} for run, y in rows.plotted
    ]
    # The ring is the larger, so that both show where the two amounts are equal.
    ends = [
        {"run": run["run"], "rates": column, "usd": run[column], "y": y} | glyph(BILL[column], radius, hollow)
        for column, radius, hollow in (("usd_base", 5.5, True), ("usd", 3.2, False))
        for run, y in rows.plotted
    ]
    chart = rows.chart([strokes(gaps, position(x, None), 2.5), symbols(ends, position(x, None, "usd"))])
    told = listed([f"{row['label']}: {bill(row)}" for row in in_brief(view, runs)])
    return Section(runs, [chart], told, len(ends))
