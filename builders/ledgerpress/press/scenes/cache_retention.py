"""Cache retention: the share of each prompt read from cache, and every break by its cause and cost."""

from __future__ import annotations

import math
from decimal import Decimal

import polars as pl

from ledgerpress.charts.palette import BREAK_CAUSES, break_cause
from ledgerpress.charts.thinning import MOST_SHARES, POOLED, cache_shares, thin
from ledgerpress.formatting import counted, number, percent, usd
from ledgerpress.press.scenes import geometry, wording
from ledgerpress.press.scenes.geometry import Axis
from ledgerpress.press.scenes.kind import Cast, Deck, Drawing, Frames, Row, SceneKind, Table, runs_in

_MARKS_A_SCENE = 700
_MARKS_A_LANE = (24, 120)
_MARK_PX = (9, 30)
_FIELDS = (
    "Cause",
    "Basis",
    "Tokens lost",
    "Cost of the break",
    "Results withdrawn",
    "Read from cache",
    "Came after",
    "Idle before it",
)
_CAME_AFTER = {
    "user": "a user’s message",
    "tool_result": "a tool’s result",
    "assistant": "the agent’s reply",
    "injected": "text from the client",
}
_CSV_COLUMNS = (
    "run",
    "grade",
    "event",
    "request",
    "cause",
    "basis",
    "tokens_lost",
    "usd",
    "results",
    "cache_share",
)


def _drawable(frames: Frames) -> set[str]:
    events = runs_in(frames, "cache_breaks") | runs_in(frames, "withdrawal_requests")
    return events & runs_in(frames, "window_trace", "cache_share")


def _draw(cast: Cast) -> Drawing:
    fewest, most = _MARKS_A_LANE
    limit = max(fewest, min(most, _MARKS_A_SCENE // len(cast.runs)))
    panels = []
    for grade, runs in cast.by_grade().items():
        costs = cast.of_all("cache_breaks").filter(pl.col("grade") == grade)["usd"].drop_nulls()
        panels += [_panel(cast, run, max(costs, default=None), limit) for run in runs]
    table = Table(
        ("Run", "Grade", "Event", "Count", "Cost"),
        [
            (panel["run"]["label"], panel["run"]["grade"], lane["label"], number(lane["count"]), lane["cost"])
            for panel in panels
            for lane in panel["lanes"]
        ],
        words=("Run", "Grade", "Event"),
    )
    events = [
        cast.of_all(name).with_columns(event=pl.lit(event))
        for name, event in (("cache_breaks", "break"), ("withdrawal_requests", "withdrawal"))
    ]
    wanted = (frame.select(key for key in _CSV_COLUMNS if key in frame.columns) for frame in events)
    data = pl.concat(wanted, how="diagonal_relaxed").select(_CSV_COLUMNS)
    crowded = any(len(lane["marks"]) < lane["count"] for panel in panels for lane in panel["lanes"])
    notes = [
        "Crowded rows show the extremes of each stretch. Their totals, and the CSV, count every event."
    ] * crowded
    notes += [POOLED] * any(panel["pooled"] for panel in panels)
    return Drawing(
        {"panels": panels}, table, data.sort("run", "request", "event", maintain_order=True), notes
    )


def _panel(cast: Cast, run: Row, dearest: Decimal | None, limit: int) -> Row:
    window = cast.of("window_trace", run).sort("request")
    x, y = geometry.request_axis(window["request"][-1]), geometry.share_axis()
    shares = window.drop_nulls("cache_share")
    points = [(x.right(request), y.down(share)) for request, share in cache_shares(shares).iter_rows()]
    breaks = cast.of("cache_breaks", run).sort("request")
    causes = pl.Series([break_cause(cause) for cause in breaks["cause"]], dtype=pl.String)
    lanes = [
        _break_lane(cause, breaks.filter(causes == cause), x, dearest, limit)
        for cause in BREAK_CAUSES
        if cause in causes
    ]
    withdrawals = cast.of("withdrawal_requests", run).drop_nulls("request").sort("request")
    if withdrawals.height:
        lanes.append(_withdrawal_lane(withdrawals, x, limit))
    return {
        "run": run,
        "x": x,
        "pooled": shares.height > MOST_SHARES,
        "line": geometry.line_path(points),
        "area": geometry.area_path(points),
        "lanes": lanes,
        "deck": Deck(_FIELDS, [mark["card"] for lane in lanes for mark in lane["marks"]]),
    }


def _break_lane(cause: str, breaks: pl.DataFrame, x: Axis, dearest: Decimal | None, limit: int) -> Row:
    marks = [
        {
            "right": x.right(row["request"]),
            "size": _size_px(row["usd"], dearest),
            "card": (
                f"Break at request {number(row['request'])}",
                wording.spoken(row["cause"]),
                row["basis"],
                number(row["tokens_lost"]),
                wording.exact_usd(row["usd"]),
                "",
                percent(row["cache_read"] / row["prompt"], 1) if row["prompt"] else "",
                _CAME_AFTER.get(row["preceded_by"], ""),
                "" if row["idle_s"] is None else wording.duration(row["idle_s"]),
            ),
        }
        for row in thin(breaks, "tokens_lost", limit).to_dicts()
    ]
    cost = usd(wording.total(breaks["usd"]))
    return {
        "label": f"Break: {BREAK_CAUSES[cause].label}",
        "style": f"cause-{cause}",
        "count": breaks.height,
        "cost": cost,
        "summary": f"{counted(breaks.height, 'break')}, cost {cost}",
        "marks": marks,
    }


def _withdrawal_lane(withdrawals: pl.DataFrame, x: Axis, limit: int) -> Row:
    marks = [
        {
            "right": x.right(row["request"]),
            "size": None,
            "card": (
                f"Withdrawal at request {number(row['request'])}",
                *[""] * 4,
                number(row["results"]),
                percent(row["cache_share"], 1),
            ),
        }
        for row in thin(withdrawals, "request", limit).to_dicts()
    ]
    results = counted(sum(withdrawals["results"]), "result")
    return {
        "label": "Ephemeral reads withdrawn",
        "style": "window-withdrawal tally",
        "count": withdrawals.height,
        "cost": "in the breaks",
        "summary": f"{results} on {counted(withdrawals.height, 'request')}",
        "marks": marks,
    }


def _size_px(cost: Decimal | None, dearest: Decimal | None) -> int | None:
    """Area follows cost, down to the smallest mark that can be seen. An unpriced break has no size."""
    if cost is None:
        return None
    smallest, largest = _MARK_PX
    return max(smallest, round(largest * math.sqrt(cost / dearest))) if dearest and cost > 0 else smallest


SCENE = SceneKind(
    name="cache_retention",
    title="What the cache kept",
    needs="per-request cache counts, with at least one cache break or withdrawal",
    drawable=_drawable,
    draw=_draw,
)
