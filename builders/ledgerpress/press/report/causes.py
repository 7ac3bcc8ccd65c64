"""What `record` prints: a line for each request as it passes, and each break with its cause at the end."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime

from ledgerpress.formatting import counted, number
from ledgerpress.press.report import event_words, wording
from ledgerpress.press.report.model import ReportModel
from ledgerpress.press.report.scope import sql
from ledgerpress.records import Comparison, Request

_QUOTED_CHARS = 160


def request_line(request: Request, comparison: Comparison | None) -> str:
    clock = datetime.fromtimestamp((request.at_ms or 0) / 1000, UTC).astimezone().strftime("%H:%M:%S")
    facts = [clock, request.run[-8:], request.model or wording.UNKNOWN]
    if request.input_fresh is not None:
        prompt = request.input_fresh + (request.cache_read or 0) + (request.cache_write or 0)
        facts.append(f"{number(request.cache_read or 0)} of {number(prompt)} tokens cached")
    facts += [word for word in (request.kind, request.status) if word not in ("conversation", "ok")]
    if comparison and comparison.change:
        facts.append(f"{comparison.change.replace('_', ' ')} at {comparison.block}")
    elif comparison:
        facts.append("appended" + (f" ({comparison.rule.replace('_', ' ')})" if comparison.rule else ""))
    return "  ".join(facts)


def recording_lines(report: ReportModel, since_ms: int, is_managed: bool = False) -> Iterator[str]:
    """A session that was resumed is billed whole, but its earlier breaks have been told already."""
    for bill in report.bills:
        extent = wording.extent(bill.totals, report.scope, report.runs)
        yield f"Bill: {wording.bill(bill.totals)} ({extent}; evidence: {bill.totals['grade']})"
        if is_managed:
            cuts, usd = counted(bill.totals["rotations"] or 0, "cut"), bill.totals["usd_out_of_band"]
            yield f"The window had {cuts}. Of the bill, side calls such as notes took {wording.dollars(usd)}."
    breaks = [row for story in report.stories.values() for row in story.breaks if row["at_ms"] >= since_ms]
    yield f"{counted(len(breaks), 'cache break')} in this recording" + (":" if breaks else ".")
    for row in sorted(breaks, key=lambda row: row["at_ms"]):
        whose = f" of {report.known[row['run']]['short_id']}" if len(report.known) > 1 else ""
        cost = f"{wording.dollars(row['usd'])} for {number(row['tokens_lost'])} tokens"
        yield f"  Request {row['number']}{whose}, {cost}: {event_words.cause(row)}"
        yield from (f"    {line}" for line in event_words.proof(row, _QUOTED_CHARS))
        if row["fix"]:
            yield f"    {row['fix']}"
    for row in report.part.rows(sql("quiet_changes"), {"since_ms": since_ms}):
        yield f"In {counted(row['requests'], 'request')} with no break, {row['what']} ({row['block']})"
        yield from (f"    {line}" for line in [*event_words.was_and_now(row, _QUOTED_CHARS), row["fix"]])
