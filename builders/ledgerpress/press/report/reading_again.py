"""Weigh thresholds of compaction against the cost of reading again what their summaries would drop.

`measured` has some real `compactions`, the `usd` that it cost after them, and by scenario the `added_usd`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from ledgerpress.formatting import usd
from ledgerpress.press.report.scope import Row
from ledgerpress.press.report.wording import usd_read_again


def measure(by_run: Sequence[Row], added: Iterable[Row]) -> Row:
    """A run is charged at its own rate if it has one, so that small sessions cannot offset a large one."""
    own = {row["run"]: row for row in by_run}
    whole = {column: sum(row[column] for row in by_run) for column in ("compactions", "usd")}
    added_usd: dict[str, Decimal] = defaultdict(Decimal)
    for row in added:
        rate = own.get(row["run"], whole)
        added_usd[row["scenario"]] += rate["usd"] * row["count"] / rate["compactions"]
    return whole | {"added_usd": dict(added_usd)}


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
    how = " --out DIR measures that, where the logs have the text of a compaction." if is_unread else ""
    return f"If reading again costs over {usd(each_usd)} after each compaction, {outcome}.{how}"
