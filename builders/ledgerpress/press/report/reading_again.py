"""Weigh thresholds of compaction against the cost of reading again what their summaries would drop.

`measured` has some real `compactions`, and the `usd` that it cost after them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal

from ledgerpress.formatting import usd
from ledgerpress.press.report.scope import Row
from ledgerpress.press.report.wording import usd_read_again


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
            yield row, "That is too little to rely on." if left_usd > 0 else ""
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
