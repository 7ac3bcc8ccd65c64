"""Where the money went, from loose logs and with no set-up."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date, datetime
from functools import partial
from pathlib import Path

from ledgerpress.analysis.tables import Tables
from ledgerpress.errors import InputError
from ledgerpress.files import shown, write_whole
from ledgerpress.press.report.model import ReportModel
from ledgerpress.press.report.notices import Notice, summarised
from ledgerpress.press.report.scope import (
    Row,
    Scope,
    files_in_scope,
    files_of,
    find_session,
    known_sessions,
    of_client,
)
from ledgerpress.readers.discovery import links_left_out
from ledgerpress.warehouse.packing import Depth
from ledgerpress.workflows.loose import Logs
from ledgerpress.workflows.text_sample import costs_of_reading_again

PAGE_NAME = "index.html"
_CLAUDE_KEEPS_DAYS = 30
_PAGE_MARK = b'name="generator" content="ledgerpress'


@contextmanager
def open_report(
    logs: Logs,
    scope: Scope,
    depth: Depth,
    advised: bool = False,
    broken_down: bool = False,
    by_month: bool = False,
) -> Iterator[ReportModel]:
    """A single session is read in full, and so are small logs if their tools are asked for.

    Of large logs, only those in scope are read for their text.
    `advised` says that the actions will be asked for, and `broken_down` that a breakdown will.
    """
    remarks = [*map(Notice.from_text, links_left_out(logs.paths))]
    known = None
    if (scope.session or (depth is Depth.TEXT and not scope.is_everything)) and logs.is_large:
        with _summed(logs) as tables:
            if known := known_sessions(tables):
                logs = logs.holding(files_in_scope(tables, known, scope))
    wanted = ["action_moments", "savings", "_avoidable_breaks"] if advised else []
    wanted += ["_spend"] * broken_down
    wanted += ["notices", "sessions", "_run_rows"]
    if depth is Depth.SHAPE:
        wanted += ["_tool_sums"] if broken_down else ["actions", "_tool_sums"]
    if scope.session or (depth is Depth.SHAPE and not logs.is_large):
        depth = Depth.TEXT
    with logs.open(eager=True, depth=depth, summed=True) as tables:
        if scope.is_everything:
            tables.prepare(wanted)
        if not tables.rows("FROM totals"):
            found = summarised([*map(Notice.from_row, tables.rows("FROM notices")), *remarks])
            cause = " ".join(["the evidence holds no run.", *map(str, found)])
            raise InputError(cause, "Name other logs", logs.paths[0])
        if depth is Depth.SHAPE:
            unread = (
                "these logs are large, so only --session and --out name re-read files, and count what was "
                "fetched again after compactions"
            )
            remarks.append(Notice(unread, kind="unread"))
        read = [(client, shown(path)) for client, path in logs.usual]
        known = known or known_sessions(tables)
        remarks += [Notice(text, kind="option") for text in _misread_options(logs, scope, known, by_month)]
        # A bill that reads nothing but counts is not kept waiting for a sample.
        read_text = partial(costs_of_reading_again, logs, tables, may_sample=depth is Depth.SHAPE)
        yield ReportModel(tables, scope, read, remarks, known, logs.arguments, read_text)


def _misread_options(logs: Logs, scope: Scope, sessions: dict[str, Row], by_month: bool) -> Iterator[str]:
    """Where an option may not give what its user takes it to."""
    model = logs.inputs.study.config.model
    if model and any(set(session["models"]) - {model} for session in sessions.values()):
        yield "--model leaves nothing out: it names the model where a log does not. Try --by model"
    if scope.session or not (scope.period or by_month):
        return
    earliest = (scope.period and scope.period.since) or date.min
    today = datetime.now(scope.zone.rules).date()
    clients = {client for client, _ in logs.usual}
    if scope.client:
        clients &= {session["client"] for session in of_client([*sessions.values()], scope.client)}
    if "claude-code" in clients and (today - earliest).days > _CLAUDE_KEEPS_DAYS:
        yield (
            f"these dates may lack sessions: Claude Code deletes its logs after {_CLAUDE_KEEPS_DAYS} days, "
            "unless cleanupPeriodDays is raised in its settings"
        )


def of_session(logs: Logs, typed: str) -> Logs:
    """Only the logs that bear on one session: its own, and their relatives."""
    with _summed(logs) as tables:
        session = find_session(list(known_sessions(tables).values()), typed)
        return logs.holding(files_of(tables, [session["run"]]))


def _summed(logs: Logs) -> AbstractContextManager[Tables]:
    """As a summary opens them, since one has most likely just been made."""
    return logs.open(eager=True, depth=Depth.SHAPE, summed=True)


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
