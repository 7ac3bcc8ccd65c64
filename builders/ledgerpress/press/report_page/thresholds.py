"""The figure of a session's bill at other thresholds of compaction."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from functools import partial

import altair as alt
import polars as pl

from ledgerpress.charts.figure import Canvas, Figure, Panel
from ledgerpress.charts.marks import (
    DASHES,
    aside,
    box,
    glyph,
    layered,
    lettering,
    line,
    position,
    strokes,
    symbols,
)
from ledgerpress.press.report.model import ReportModel
from ledgerpress.press.report.scope import Row, sql
from ledgerpress.press.report_page.listings import anchor
from ledgerpress.press.report_page.own_scales import (
    BY_SESSION,
    SharedLabels,
    grid,
    round_top,
    tokens_tick,
    usd_tick,
)
from ledgerpress.topics.cost.figures.compaction_curve import RECORDED, REPLAYED, card, curves_by, notes

_LEFT, _TOP, _RIGHT_MARGIN = 50, 24, 18


def thresholds(report: ReportModel) -> Figure | None:
    """None if no threshold would change any session."""
    bills_usd = {run["run"]: run["usd_priced"] for run in report.runs if run["usd_priced"]}
    curves = curves_by("run", bills_usd, report.part.rows(sql("threshold_savings")))
    if not any(curves.values()):
        return None
    alt_text = "The chosen session’s estimated bill at each threshold, beside its bill as it ran."
    draw = partial(_draw, {run["run"]: curves.get(run["run"], []) for run in report.runs})
    # The sessions may be of several grades, so the panel claims none. Each story gives its own.
    panel = Panel([], draw, alt_text, key=[REPLAYED, RECORDED])
    said = [
        *notes(report.runs),
        "A threshold is left out if no priced window would compact at it, or if the opening does not fit.",
    ]
    return Figure("Its estimated bill against the threshold", [panel], pl.DataFrame(), said)


def _draw(curves: dict[str, list[Row]], canvas: Canvas) -> alt.LayerChart:
    right, zero = canvas.width - _RIGHT_MARGIN, _TOP + round(0.75 * canvas.height)
    middle = (_TOP + zero) / 2
    labels = SharedLabels()
    levels: list[Row] = []
    lines: list[Row] = []
    points: list[Row] = []
    for run, curve in curves.items():
        group = anchor(run)
        if not curve:
            labels.add(group, aside("No threshold was replayed for this session.", _LEFT + 4, zero - 10))
            continue
        widest_tokens, top_usd = _tops(curve)
        for share, y in ((1, _TOP), (Decimal("0.5"), middle)):
            labels.add(group, aside(usd_tick(top_usd * share, top_usd), _LEFT - 6, y, "right"))
            x = _LEFT + float(share) * (right - _LEFT)
            labels.add(group, aside(tokens_tick(widest_tokens * share), x, zero + 12, "center"))
        level = _along(curve[0]["usd_priced"] / top_usd, zero, _TOP)
        levels.append(box(_LEFT, right, level, level, RECORDED) | {"group": group})
        for point in curve:
            place = {
                "x": _along(point["threshold_tokens"] / widest_tokens, _LEFT, right),
                "y": _along(point["usd_estimated"] / top_usd, zero, _TOP),
            }
            lines.append(place | {"session": group, "group": group if point is curve[0] else None})
            points.append(place | {"group": group, "card": card(point)} | glyph(REPLAYED, 3))
    fixed = [
        aside("Bill", 0, _TOP - 17),
        aside("0", _LEFT - 6, zero, "right"),
        aside("Prompt size that sets off a compaction", (_LEFT + right) / 2, zero + 27, "center"),
    ]
    layers = [
        strokes(grid(_LEFT, right, _TOP, zero), position()),
        strokes(levels, position(), strokeDash=DASHES, strokeWidth=1.5),
        line(lines, BY_SESSION, REPLAYED),
        symbols(points, position()),
        lettering([*fixed, *labels]),
    ]
    return layered(layers, canvas.width, zero + 36)


def _tops(curve: Sequence[Row]) -> tuple[Decimal, Decimal]:
    dearest_usd = max(curve[0]["usd_priced"], *(point["usd_estimated"] for point in curve))
    return round_top(Decimal(curve[-1]["threshold_tokens"])), round_top(dearest_usd)


def _along(share: Decimal, start: float, end: float) -> float:
    return round(start + float(share) * (end - start), 1)
