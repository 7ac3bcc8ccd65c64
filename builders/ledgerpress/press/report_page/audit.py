"""Each compaction's summary beside the text that it dropped, cut to a size that a page can hold."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from ledgerpress.analysis.derived import Derived
from ledgerpress.press.report.model import ReportModel
from ledgerpress.press.report.scope import Row
from ledgerpress.press.report_page.listings import anchor

_MOST_ROTATIONS = 30
_MOST_SUMMARIES = 12
_MOST_MESSAGES = 100
_SUMMARY_CHARACTERS = 30_000
_MESSAGE_CHARACTERS = 800
_STRING_CHARACTERS = 200


@dataclass(frozen=True)
class Audit:
    rotations: list[Row]
    left_out: int
    may_be_restored: bool = False

    def of(self, run: str) -> list[Row]:
        return [rotation for rotation in self.rotations if rotation["run"] == run]

    @property
    def unjudged(self) -> bool:
        return any(rotation["unquoted"] and not rotation["judge"] for rotation in self.rotations)


def audit(derived: Derived, report: ReportModel) -> Audit:
    """Of too many rotations, those are shown whose losses were dearest to fetch again, then the largest."""
    audited = derived.frames["compaction_audit"].filter(pl.col("messages") > 0).with_row_index("order")
    worst = audited.sort(
        ~pl.col("recoverable").fill_null(False),
        "usd_refetch",
        "messages",
        descending=True,
        nulls_last=True,
        maintain_order=True,
    )
    quoted = derived.frames.get("dropped_text")
    rotations = [
        row
        | {"number": report.stories[row["run"]].numbers.get(row["request"])}
        | {"id": f"dropped-{anchor(row['run'])}-{row['rotation']}"}
        | _texts(quoted, row)
        for row in worst.head(_MOST_ROTATIONS).sort("order").to_dicts()
    ]
    compacted = {row["run"] for row in rotations if row["kind"] == "compaction"}
    clients = {run["client"] for run in report.runs if run["run"] in compacted}
    return Audit(rotations, audited.height - len(rotations), "claude-code" in clients)


def _texts(quoted: pl.DataFrame | None, rotation: Row) -> Row:
    rows = (
        [] if quoted is None else quoted.filter(run=rotation["run"], rotation=rotation["rotation"]).to_dicts()
    )
    rows = [row for row in rows if row["text"]]
    summaries = [row for row in rows if row["kind"] == "summary"]
    messages = [row for row in rows if row["kind"] == "user_message"]
    return {
        "summaries": [_cut(row, _SUMMARY_CHARACTERS) for row in summaries[:_MOST_SUMMARIES]],
        "more_summaries": len(summaries[_MOST_SUMMARIES:]),
        "dropped": [_cut(row, _MESSAGE_CHARACTERS) for row in messages[:_MOST_MESSAGES]],
        "unquoted": bool(summaries) and any(row["kept"] is False for row in messages),
        "more_dropped": len(messages[_MOST_MESSAGES:]),
        "lost": [
            _cut(row, _STRING_CHARACTERS) for row in rows if row["kind"] not in ("summary", "user_message")
        ],
    }


def _cut(row: Row, characters: int) -> Row:
    return row | {"text": row["text"][:characters], "more": len(row["text"][characters:])}
