"""Where the money went, from loose logs and with no set-up."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ledgerpress.analysis.tables import Tables
from ledgerpress.errors import InputError
from ledgerpress.files import write_whole
from ledgerpress.readers.discovery import links_left_out
from ledgerpress.workflows.loose import notice_text, open_logs

Row = dict[str, Any]

RUNS_QUERY = "SELECT * EXCLUDE (place) FROM _run_rows"
# Auditing text takes about a second for every few megabytes, which a summary should not wait for.
_SUMMARY_TEXT_BYTES = 16 * 2**20
PAGE_NAME = "index.html"
_PAGE_MARK = b'name="generator" content="ledgerpress'


@dataclass(frozen=True)
class Summary:
    grades: list[Row]
    arms: list[Row]
    runs: list[Row]
    notices: list[str]
    actions: list[Row]
    page: Path | None = None

    def as_json(self) -> Row:
        """Grades are never pooled, so with several of them `totals` holds nulls."""
        several = dict.fromkeys(key for row in self.grades for key in row)
        return {
            "totals": self.grades[0] if len(self.grades) == 1 else several,
            "grades": self.grades,
            "arms": self.arms,
            "runs": self.runs,
            "notices": self.notices,
        }


def summarise(
    paths: Sequence[Path],
    *,
    model: str | None = None,
    rates: Path | None = None,
    executor: Executor | None = None,
    with_actions: bool = False,
    out: Path | None = None,
) -> Summary:
    """The bill alone is much quicker to read than `with_actions`, which needs the size of every message."""
    limit_bytes = math.inf if out or not with_actions else _SUMMARY_TEXT_BYTES
    with open_logs(paths, model, rates, executor, with_actions or out is not None, limit_bytes) as tables:
        notices = [notice_text(row) for row in tables.rows("FROM notices")] + links_left_out(paths)
        if not (grades := tables.rows("FROM totals")):
            raise InputError(
                f"the evidence holds no run. {' '.join(notices)}".strip(), "Name other logs", paths[0]
            )
        if with_actions and not tables.has_text and any(row["rotations"] for row in grades):
            notices.append("these logs are large, so what rotations dropped was not audited; --out does that")
        return Summary(
            grades,
            tables.rows("FROM arms"),
            tables.rows(RUNS_QUERY),
            notices,
            tables.rows("FROM actions") if with_actions else [],
            _write_page(tables, out) if out else None,
        )


def _write_page(tables: Tables, out: Path) -> Path:
    from ledgerpress.press.report_page import render_report

    page = out / PAGE_NAME
    if page.exists() and _PAGE_MARK not in page.read_bytes():
        raise InputError(
            "a page that ledgerpress did not write is in the way", "Choose another --out folder", page
        )
    write_whole(page, render_report(tables.study, tables.derive(private=True)))
    return page
