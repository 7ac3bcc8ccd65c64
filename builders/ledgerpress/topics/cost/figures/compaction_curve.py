"""The bill against the threshold at which the window is compacted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

import altair as alt
import polars as pl

from ledgerpress.charts.amounts import money
from ledgerpress.charts.figure import Canvas, Card, Fact, Figure, Panel, Row
from ledgerpress.charts.marks import DASHES, Axes, glyph, line, symbols
from ledgerpress.charts.palette import BLUE, MUTED
from ledgerpress.charts.scales import Span
from ledgerpress.charts.view import View
from ledgerpress.formatting import number

NEEDS = "per-request ledgers with a rate card, and a window that passed 75,000 tokens"

REPLAYED = BLUE.called("replayed at each threshold (estimate)")
RECORDED = MUTED.called("as it ran", "dash")


def chart(view: View) -> Figure | None:
    # The points are added up from each run's savings, so that a choice of runs or arms applies to them.
    savings = view.table("what_if").filter(pl.col("scenario").str.starts_with("compact"))
    priced = view.table("runs").drop_nulls("usd_priced")
    bills_usd = dict(priced.group_by("grade").agg(pl.sum("usd_priced")).sort("grade").iter_rows())
    curves = curves_by("grade", bills_usd, savings.iter_rows(named=True))
    curves = {grade: curve for grade, curve in curves.items() if len(curve) > 1}
    if not (choice := view.choose(priced.filter(pl.col("grade").is_in(list(curves)))["run"])):
        return None
    return Figure(
        "Estimated bill against the compaction threshold",
        [_panel(runs, curves[grade]) for grade, runs in choice.by_grade.items()],
        pl.DataFrame([{"grade": grade} | point for grade, curve in curves.items() for point in curve]),
        notes(choice.runs),
    )


def notes(runs: Iterable[Row]) -> list[str]:
    return [
        "The recorded requests are replayed, with the summary calls and the caches rebuilt after them.",
        "It leaves out what would be forgotten and read again, and whether the model can hold the window.",
        "The bills leave out requests with no price." * any(run["usd"] is None for run in runs),
    ]


def curves_by(key: str, bills_usd: Mapping[str, Decimal], savings: Iterable[Row]) -> dict[str, list[Row]]:
    """For each of the bills, from the rows of `what_if` whose `key` names it. A curve may have no points."""
    saved: dict[str, dict[int, list[Decimal | None]]] = defaultdict(lambda: defaultdict(list))
    for row in savings:
        saved[row[key]][row["threshold_tokens"]].append(row["usd_saving"])
    return {name: _curve(billed, saved[name]) for name, billed in bills_usd.items()}


def _curve(billed: Decimal, saved: Mapping[int, list[Decimal | None]]) -> list[Row]:
    curve: list[Row] = [
        {"threshold_tokens": tokens, "usd_estimated": billed - sum(filter(None, parts)), "usd_priced": billed}
        for tokens, parts in sorted(saved.items())
        if None not in parts
    ]
    # Past the largest window, every threshold gives the same bill.
    while len(curve) > 1 and curve[-1]["usd_estimated"] == curve[-2]["usd_estimated"]:
        curve.pop()
    return curve


def card(point: Row) -> Card:
    saving = point["usd_priced"] - point["usd_estimated"]
    fields = {
        "Estimated bill": money(point["usd_estimated"]),
        "Dearer by" if saving < 0 else "Saving": money(abs(saving)),
    }
    return Card(f"Compacting at {number(point['threshold_tokens'])} tokens", fields)


def _panel(runs: Sequence[Row], curve: list[Row]) -> Panel:
    billed = curve[0]["usd_priced"]

    def draw(canvas: Canvas) -> alt.LayerChart:
        thresholds = [point["threshold_tokens"] for point in curve]
        x = Span(thresholds, "tokens", "Prompt size that sets off a compaction")
        axes = Axes(canvas, x, Span([billed, *(point["usd_estimated"] for point in curve)], "usd", "Bill"))
        level = [{"threshold_tokens": tokens, "usd_priced": billed} for tokens in (0, thresholds[-1])]
        replayed = axes.at("threshold_tokens", "usd_estimated")
        layers = [
            line(level, axes.at("threshold_tokens", "usd_priced"), RECORDED, strokeDash=DASHES),
            line(curve, replayed, REPLAYED),
            symbols([point | glyph(REPLAYED, 3) | {"card": card(point)} for point in curve], replayed),
        ]
        return axes.chart(layers)

    lowest = min(curve, key=lambda point: point["usd_estimated"])
    least, where = money(lowest["usd_estimated"]), f"at {number(lowest['threshold_tokens'])} tokens"
    facts = [
        Fact("As it ran", money(billed), phrase=f"{money(billed)} as it ran"),
        Fact("Lowest estimate", least, f"{where}\nbefore reading again", f"lowest estimate {least}, {where}"),
    ]
    return Panel(runs, draw, facts=facts, key=[REPLAYED, RECORDED])
