"""The report as a terminal shows it: the bill, what to do about it, then which work it was."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Sequence
from itertools import zip_longest

from ledgerpress.cli.output import NARROWEST_PROSE, print_table, say, table_width, wrapped
from ledgerpress.formatting import counted, escaped
from ledgerpress.press.report import event_words, layouts, wording
from ledgerpress.press.report.model import Bill, ReportModel
from ledgerpress.press.report.scope import Row

_ACTIONS_IN_FULL = 5
_SESSIONS_SHOWN = 5
_NAMES_SHOWN = 5
_EXAMS_SHOWN = 24
_MOMENTS_SHOWN = 2
_WIDEST_PROSE = 110
_BAR_CHARS = 20
_SHORT_BAR_CHARS = 8
_QUOTED_CHARS = 80


def print_summary(report: ReportModel, by: str | None) -> None:
    for client, path in report.read:
        say(f"Read {wording.from_home(path)} ({client})", dim=True)
    if not report.bills:
        say(wording.nothing_in_scope(report.scope, report.known.values()))
    for index, bill in enumerate(report.bills):
        if index or report.read:
            say()
        if report.scope.session:
            _print_identity(report, report.sessions[0])
        _print_bill(report, bill)
        if by:
            _print_groups(report, bill, by)
            continue
        if report.scope.session:
            _print_story(report, report.sessions[0])
        _print_actions(report, bill)
        if report.scope.session:
            _print_exams(report, bill)
        else:
            _print_arms(report, bill)
            _print_exams(report, bill)
            _print_sessions(report, bill.own(report.sessions))
        _print_costs(report, bill)
    if report.bills and not (by or report.scope.session):
        say()
        say("Look closer with --session ID, --by day or --since 7d; --out DIR writes a page.", dim=True)


def _heading(text: str) -> None:
    say()
    say(text, bold=True)


def _prose(text: str, lead: str = "", **style: bool) -> None:
    """Wrapped between words, under its own start."""
    for index, line in enumerate(wrapped(text, _room(lead))):
        say((" " * len(lead) if index else lead) + line, **style)


def _facts(facts: Sequence[str], indent: str = "", **style: bool) -> None:
    """Wrapped between facts."""
    lines = list(facts[:1])
    for fact in facts[1:]:
        joined = f"{lines[-1]} · {fact}"
        lines[-1:] = [joined] if len(joined) <= _room(indent) else [lines[-1], fact]
    for line in lines:
        say(indent + line, **style)


def _room(lead: str) -> int:
    return max(min(_columns(), _WIDEST_PROSE) - len(lead), NARROWEST_PROSE)


def _columns() -> int:
    """A pipe or a file has no edge."""
    return shutil.get_terminal_size((sys.maxsize, 0)).columns


def _leads(amounts: Sequence[str]) -> list[str]:
    width = max(map(len, amounts))
    return [f"  {amount:>{width}}  " for amount in amounts]


def _bar(value: float | None, most: float, characters: int) -> str:
    return "█" * round(characters * value / most) if value and most > 0 else ""


def _print_identity(report: ReportModel, session: Row) -> None:
    _prose(wording.title(session), bold=True)
    _facts([session["run"], *wording.identity(session, report.scope.zone, in_full=True)])
    if session["reopen"]:
        say(f"Reopen: {session['reopen']}")
    say()


def _print_bill(report: ReportModel, bill: Bill) -> None:
    totals = bill.totals
    base = f" (at base rates: {wording.base_bill(totals)})" if wording.has_other_base(totals) else ""
    say(f"Bill: {wording.bill(totals)}{base}", bold=True)
    _prose(f"{wording.extent(totals, report.scope, report.runs)}; evidence: {totals['grade']}")
    if tokens := wording.tokens(totals):
        _prose(tokens, "Tokens: ")
    for index, part in enumerate(wording.left_out(totals, report.unpriced_models(bill))):
        _prose(part, " " * len("Not in the bill: ") if index else "Not in the bill: ")


def _print_groups(report: ReportModel, bill: Bill, by: str) -> None:
    table = layouts.breakdown_table(by, bill.own(report.groups(by)), bill.totals, report.scope.zone)
    most = max((row.usd or 0 for row in table.rows), default=0)
    lines = [table.headings, *(row.cells for row in table.rows), *table.foot]
    if (spare := _columns() - table_width(lines)) < 0:
        # Last, a long name cannot push the figures over the edge.
        headings, *rows = ([*line[1:], line[0]] for line in lines)
        figures = range(len(table.headings) - 1)
    else:
        characters = min(_BAR_CHARS, spare - 2)
        bars = ["", *(_bar(float(row.usd or 0), float(most), characters) for row in table.rows)]
        headings, *rows = ([*line, bar] for line, bar in zip_longest(lines, bars, fillvalue=""))
        figures = range(1, len(table.headings))
    say()
    print_table(headings, rows, figures, room=_columns())
    _prose(table.note, dim=True)


def _print_story(report: ReportModel, session: Row) -> None:
    if not (events := report.stories[session["run"]].events):
        return
    _heading(f"What happened (times in {report.scope.zone.name})")
    most = max(event["prompt"] or 0 for event in events)
    bar_chars = _SHORT_BAR_CHARS if _columns() >= _WIDEST_PROSE else 0
    rows, details = [], []
    files = event_words.file_marks(events)
    for event in events:
        cells = [report.scope.zone.shown(event["at_ms"]), *event_words.event_cells(event)]
        line = f"{files[event['file']]}{event['line'] or ''}"
        rows.append([*cells[:3], _bar(event["prompt"], most, bar_chars), cells[3], line, cells[4]])
        before = event_words.message_before(event, _QUOTED_CHARS)
        proof = event_words.proof(event, _QUOTED_CHARS) if event["event"] == "break" else []
        details.append([before, *proof] if before else proof)
    headings = ("Time", "Request", "Window", "", "So far", "Line", "Event")
    print_table(headings, rows, (1, 2, 4, 5), details, _columns())
    for key in event_words.file_keys(files):
        say(key, dim=True)
    _prose(wording.story_note(report.scope), dim=True)


def _print_actions(report: ReportModel, bill: Bill) -> None:
    _heading("What to change (net savings over these logs; they overlap)")
    if actions := bill.own(report.actions):
        _print_each_action(report, bill, actions)
    for action in bill.own(report.not_advised):
        _prose(wording.not_advised(action, report.cautions(action)), "  ")
    if not actions:
        why, command = report.no_actions(bill)
        _prose(why, "  ")
        if command:
            say(f"  {command}", dim=True)


def _print_each_action(report: ReportModel, bill: Bill, actions: list[Row]) -> None:
    led = list(zip(_leads([*map(wording.saving, actions)]), actions, strict=True))
    for lead, action in led[:_ACTIONS_IN_FULL]:
        under = " " * len(lead)
        _prose(action["title"], lead)
        for setting in wording.settings(action):
            say(under + setting, bold=True)
        _facts(wording.action_facts(action, bill.totals), under, dim=True)
        _prose(wording.reasons(action, report.cautions(action)), under, dim=True)
        for moment in action["moments"][:_MOMENTS_SHOWN]:
            when, session = report.scope.zone.shown(moment["when_utc"]), report.known[moment["run"]]
            cost = wording.moment_cost(moment, action)
            _facts([when, session["short_id"], moment["what"], cost], under, dim=True)
            say(f"{under}  {wording.place(moment)}", dim=True)
    # A setting is not shown without its cautions.
    for lead, action in led[_ACTIONS_IN_FULL:]:
        _prose(f"{action['title']} ({action['client']})", lead)
    if led[_ACTIONS_IN_FULL:]:
        _prose("For the settings of these, use --out DIR or --json.", "  ", dim=True)


def _print_arms(report: ReportModel, bill: Bill) -> None:
    # The arms need no query of their own until there are two.
    if len({run["arm"] for run in bill.own(report.runs)}) > 1:
        headings, rows = layouts.arms_table(bill.own(report.arms), bill.own(report.runs))
        say()
        print_table(headings, rows, range(1, len(headings)))


def _print_exams(report: ReportModel, bill: Bill) -> None:
    if exams := report.exams_beside(bill):
        headings, rows, note = layouts.exams_table(exams)
        say()
        print_table(headings, rows[:_EXAMS_SHOWN], range(2, len(headings)))
        if more := rows[_EXAMS_SHOWN:]:
            say(f"and {len(more):,} more, in the table arm_scores")
        _prose(note, dim=True)


def _print_sessions(report: ReportModel, sessions: list[Row]) -> None:
    shown = sessions[:_SESSIONS_SHOWN]
    _heading("Dearest sessions" if len(sessions) > 1 else "The session")
    for lead, session in zip(_leads([wording.bill(each, brief=True) for each in shown]), shown, strict=True):
        name = f"{session['short_id']}  {session['title'] or ''}".rstrip()
        say(lead + wording.start_of(escaped(name), max(_room(lead), len(session["short_id"]))))
        facts = [*wording.identity(session, report.scope.zone), *wording.activity(session)]
        _facts(facts, " " * len(lead), dim=True)
        if session["reopen"]:
            say(" " * len(lead) + session["reopen"], dim=True)
    if more := len(sessions) - len(shown):
        say(f"  and {counted(more, 'more session')}; --json and --out list them all")
    unranked = [
        each for each in sessions[_SESSIONS_SHOWN:] if each["usd"] is None and each["unpriced_requests"]
    ]
    if unranked:
        most = max(unranked, key=lambda each: each["unpriced_requests"])["short_id"]
        which = escaped(most) + " has the most" * (len(unranked) > 1)
        say(f"  {len(unranked):,} of those may be dearer, with the requests that have no price: {which}")


def _print_costs(report: ReportModel, bill: Bill) -> None:
    tools = [tool for tool in bill.own(report.tools())[:_NAMES_SHOWN] if tool["usd_priced"]]
    files = [file for file in bill.own(report.reread_files())[:_NAMES_SHOWN] if file["usd_estimated"]]
    leaks = [wording.leak_line(leak, bill.totals) for leak in bill.own(report.leaks)]
    results = report.dearest_results if report.scope.session else []
    for heading, lines in (
        ("Where money leaked (costs, not savings; they overlap)", leaks),
        ("Dearest tools (estimated cost of carrying their results)", [*map(wording.tool_line, tools)]),
        ("Dearest results (estimated)", [*map(wording.result_line, results)]),
        ("Files read again unchanged (estimated)", [*map(wording.file_line, files)]),
    ):
        if lines:
            _heading(heading)
            for lead, (_, name, facts) in zip(_leads([line[0] for line in lines]), lines, strict=True):
                say(f"{lead}{name}" + (f" ({facts})" if facts else ""))
