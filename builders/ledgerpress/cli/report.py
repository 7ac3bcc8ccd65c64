from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from ledgerpress.cli import options
from ledgerpress.cli.output import complain, print_json, say
from ledgerpress.formatting import counted
from ledgerpress.leaving import nearly_done
from ledgerpress.press.report.notices import Notice, summarised

_BREAKDOWNS = ("day", "week", "month", "model", "project", "client", "tool")
_NOTICES_SHOWN = 3
_PATH_CHARS = 64


def _last(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> str | None:
    """Whoever names two most likely wants both."""
    if len(set(given)) > 1:
        complain("warning", f"{option.opts[0]} takes one value, so only the last counts: {given[-1]}")
    return given[-1] if given else None


_choice = partial(click.option, multiple=True, callback=_last)


@click.command("report")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=options.PATH)
@click.option(
    "--since", metavar="DATE", help="From this day on: 2026-01-31, 2026-01, today, yesterday or 7d."
)
@click.option("--until", metavar="DATE", help="Up to and including this day.")
@click.option("--timezone", metavar="ZONE", help="The zone of days and times, in place of the local one.")
@_choice("--project", metavar="TEXT", help="Only sessions whose folder contains this; . means this folder.")
@_choice("--client", metavar="NAME", help="Only this client's sessions, such as claude or codex.")
@_choice("--by", type=click.Choice(_BREAKDOWNS, case_sensitive=False), help="Break the bill down.")
@_choice("--session", metavar="ID", help="Tell one session's story. The start of its id will do.")
@click.option("--notices", "all_notices", is_flag=True, help="Print every notice, not just the first few.")
@click.option("--out", metavar="DIR", type=options.PATH, help="Also write a self-contained HTML report here.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON, in place of the summary.")
@options.model
@options.rates
@options.scheduler
def command(
    paths: tuple[Path, ...],
    by: str | None,
    all_notices: bool,
    out: Path | None,
    as_json: bool,
    model: str | None,
    rates: Path | None,
    scheduler: str | None,
    **filters: str | None,
) -> None:
    """Say where the money went in the logs in each PATH.

    With no PATH, read the usual log folders of every client, and say which.
    """
    from ledgerpress.workflows.search import searching

    with searching(paths, absolute=bool(scheduler)) as wait_for_findings:
        from ledgerpress.press.report.scope import Scope
        from ledgerpress.warehouse.packing import Depth
        from ledgerpress.workflows.loose import cluster, logs_from, warm_up
        from ledgerpress.workflows.report import open_report, page_in, write_page

        scope, page = Scope.typed(**filters), out and page_in(out)
        warm_up()
        findings = wait_for_findings()
    with_tools = by == "tool" or not (as_json or by)
    depth = Depth.TEXT if page else Depth.SHAPE if with_tools else Depth.BILL
    with cluster(scheduler) as executor:
        logs = logs_from(findings, model, rates, executor)
        asked = {"advised": as_json or not by, "broken_down": bool(by), "by_month": by == "month"}
        with open_report(logs, scope, depth, **asked) as report:
            for fault in write_page(report, page) if page else ():
                complain("warning", fault)
            if as_json:
                print_json(report.as_json(by))
            else:
                from ledgerpress.cli.summary import print_summary

                print_summary(report, by)
            nearly_done()
    _print_notices(report.notices if as_json or all_notices else report.notices_beside_bill, all_notices)
    if page:
        say(f"Wrote {page}. It quotes the transcripts, so keep it private.", err=True)


def _print_notices(notices: list[Notice], in_full: bool) -> None:
    from ledgerpress.press.report.wording import from_home

    shown = notices if in_full else summarised(notices)[:_NOTICES_SHOWN]
    for notice in shown:
        file = notice.file and from_home(notice.file)
        if file and not in_full and len(file) > _PATH_CHARS:
            file = f"…/{Path(file).name}"
        complain("notice", str(replace(notice, file=file)))
    if more := len(notices) - len(shown):
        say(f"--notices lists {counted(more, 'more notice')}.", err=True)
