"""Where the money went, from loose logs and with no set-up."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.files import shown, write_whole
from ledgerpress.press.report.model import ReportModel
from ledgerpress.press.report.notices import Notice, summarised
from ledgerpress.press.report.scope import Scope, find_session, known_sessions, sql
from ledgerpress.readers.discovery import links_left_out
from ledgerpress.warehouse.packing import Depth
from ledgerpress.workflows.loose import Logs

PAGE_NAME = "index.html"
_PAGE_MARK = b'name="generator" content="ledgerpress'


@contextmanager
def open_report(
    logs: Logs, scope: Scope, depth: Depth, advised: bool = False, broken_down: bool = False
) -> Iterator[ReportModel]:
    """A single session is read in full, and so are small logs if more than their bill is wanted.

    `advised` says that the actions will be asked for, and `broken_down` that a breakdown will.
    """
    remarks = [*map(Notice.from_text, links_left_out(logs.paths))]
    if scope.session and logs.is_large:
        logs = of_session(logs, scope.session)
    wanted = ["action_moments", "savings", "_avoidable_breaks"] if advised else []
    wanted += ["_spend"] * broken_down
    wanted += ["notices", "sessions", "_run_rows", *["actions", "_tool_sums"] * (depth is Depth.SHAPE)]
    if scope.session or (depth is Depth.SHAPE and not logs.is_large):
        depth = Depth.TEXT
    with logs.open(eager=True, depth=depth, summed=scope.is_everything) as tables:
        if scope.is_everything:
            tables.prepare(wanted)
        if not tables.rows("FROM totals"):
            found = summarised([*map(Notice.from_row, tables.rows("FROM notices")), *remarks])
            cause = " ".join(["the evidence holds no run.", *map(str, found)])
            raise InputError(cause, "Name other logs", logs.paths[0])
        if depth is Depth.SHAPE:
            unread = (
                "these logs are large, so only --session and --out audit compactions and name re-read files"
            )
            remarks.append(Notice(unread))
        yield ReportModel(tables, scope, [(client, shown(path)) for client, path in logs.usual], remarks)


def of_session(logs: Logs, typed: str) -> Logs:
    """Only the logs that bear on one session: its own, and any that repeat one of its requests."""
    with logs.open() as tables:
        session = find_session(list(known_sessions(tables).values()), typed)
        return logs.holding(
            {row["file"] for row in tables.rows(sql("session_files"), {"run": session["run"]})}
        )


def page_in(folder: Path) -> Path:
    """Where the page goes. Raises InputError if another is there, before any work is done."""
    page = folder / PAGE_NAME
    if page.exists() and _PAGE_MARK not in page.read_bytes():
        raise InputError(
            "a page that ledgerpress did not write is in the way", "Choose another --out folder", page
        )
    return page


def write_page(report: ReportModel, page: Path) -> list[str]:
    """Returns a sentence for each chart that could not be drawn."""
    from ledgerpress.press.report_page import render_report

    content, faults = render_report(report)
    write_whole(page, content, mode=0o600)
    return faults
