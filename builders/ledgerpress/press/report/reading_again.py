"""Weigh thresholds of compaction against the cost of reading again what their summaries would drop.

`measured` has some real `compactions`, the `usd` that it cost after them, and by scenario the `added_usd`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from ledgerpress.analysis.tables import Tables
from ledgerpress.formatting import usd
from ledgerpress.press.report.scope import Row, sql
from ledgerpress.press.report.wording import usd_read_again
from ledgerpress.topics.memory.refetches import may_show_refetches


class Cost(NamedTuple):
    compactions: int
    usd: Decimal


# Of the runs whose text was read. It is None where that shows no cost, as when it is redacted.
Costs = dict[str, Cost | None]
# Given each client's runs that compacted, it reads as many as it can afford.
ReadText = Callable[[Sequence[Sequence[str]]], Costs]


def costs(tables: Tables, runs: Sequence[str]) -> Costs:
    rows = []
    if runs and may_show_refetches(tables):
        # The audit runs in Python, and meanwhile DuckDB can price the results.
        tables.prepare(["_audits", "_rotations"])
        rows = tables.rows(sql("read_again"), {"runs": runs})
    return dict.fromkeys(runs) | {row["run"]: Cost(row["compactions"], row["usd"]) for row in rows}


def measure(by_run: Mapping[str, Cost], added: Iterable[Row]) -> Row:
    """A run is charged at its own rate if it has one, so that small sessions cannot offset a large one."""
    compactions, dollars = zip(*by_run.values(), strict=True)
    whole = Cost(sum(compactions), sum(dollars, Decimal(0)))
    added_usd: dict[str, Decimal] = defaultdict(Decimal)
    for row in added:
        rate = by_run.get(row["run"], whole)
        added_usd[row["scenario"]] += rate.usd * row["count"] / rate.compactions
    return whole._asdict() | {"added_usd": dict(added_usd)}


def usd_left(action: Row, measured: Row | None) -> Decimal | None:
    added_usd = usd_read_again(action, measured)
    return None if added_usd is None else action["usd_saving"] - added_usd


def passed_over(rivals: Sequence[Row], measured: Row | None) -> Iterator[tuple[Row, str]]:
    """The thresholds of which too little is left, or less than of another, each with a sentence on why."""
    if not measured:
        return
    weighed = [(row, row["usd_saving"] - (usd_read_again(row, measured) or 0)) for row in rivals]
    worthwhile = [(row, left_usd) for row, left_usd in weighed if left_usd >= row["least_usd"]]
    best, most_usd = max(worthwhile, key=lambda each: each[1], default=(None, None))
    for row, left_usd in weighed:
        if left_usd < row["least_usd"]:
            why = f"That is too little to rely on: a threshold must save {usd(row['least_usd'])}"
            tenth = ", a tenth of the bill of the sessions that it changes" * (row["action"] == "compact")
            yield row, f"{why}{tenth}." if left_usd > 0 else ""
        elif best and left_usd < most_usd:
            yield row, f"With reading again counted, a threshold of {best['threshold_tokens']:,} saves more."


def tipping_point(action: Row, rivals: Sequence[Row], is_unread: bool) -> str | None:
    """With no measure: the least cost at which a rival would save more, or this would save nothing."""
    if not rivals:
        return None
    others = [(f"a threshold of {row['threshold_tokens']:,} saves more", row) for row in rivals]
    points = [
        ((action["usd_saving"] - other["usd_saving"]) / (action["count"] - other["count"]), outcome)
        for outcome, other in [*others, ("nothing is saved", {"usd_saving": 0, "count": 0})]
        if other["count"] < action["count"]
    ]
    if not points:
        return None
    each_usd, outcome = min(points)
    how = " --out DIR measures that, where the logs show it." if is_unread else ""
    return f"If reading again costs over {usd(each_usd)} after each compaction, {outcome}.{how}"
