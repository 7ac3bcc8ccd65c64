"""The page's tables, as words. Dollars come first or second, so that a phone shows them with no scrolling."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from functools import cache
from pathlib import PurePath
from typing import NamedTuple

from ledgerpress.formatting import number, percent
from ledgerpress.press.report import event_words, layouts, wording
from ledgerpress.press.report.calendar import PERIODS, period_key
from ledgerpress.press.report.model import Bill, ReportModel
from ledgerpress.press.report.scope import Row
from ledgerpress.wire.blocks import shared_start

_TITLE_CHARS = 72
_QUOTED_CHARS = 180
_AGAIN_WORDS = 8
# Each part of a bill, with the column of `totals` that counts its tokens.
_PARTS = {
    "usd_input_fresh": ("Fresh input", "input_fresh"),
    "usd_cache_read": ("Cache reads", "cache_read"),
    "usd_cache_write": ("Cache writes", "cache_write"),
    "usd_output": ("Output", "output"),
    "usd_web_search": ("Web searches", ""),
    "usd_out_of_band": ("Side calls", ""),
    "usd_surcharge": ("Long-context surcharge", ""),
    "usd_difference": ("Recorded cost less the list price", ""),
}
# The rows behind a leak, where its table has many others or only sums.
_EVIDENCE = {
    "long_context": "SELECT run, request, prompt, usd, usd_base, file, line FROM requests WHERE long_context",
    "fast": "SELECT run, model, modifier, usd, file, line FROM requests "
    "WHERE concat(model, modifier) ~ '.*(fast|priority).*'",
    "out_of_band": "SELECT run, kind, model, usd, file, line FROM requests WHERE kind <> 'conversation'",
    "rereads": "FROM repeated_results ORDER BY usd_estimated DESC",
}


class Remark(NamedTuple):
    """A line of words, and then perhaps a quotation in three parts, of which the middle one is marked."""

    words: str
    quoted: Sequence[str] = ()


class Cell(NamedTuple):
    """`link` is the id of a place on the page, `under` a quieter second line, and `more` further ones.

    With a `search`, the link also narrows the list there to the rows that have that key. `why` is an
    explanation and any command that gives its evidence, which show when the text is clicked.
    """

    text: str
    link: str = ""
    under: str = ""
    more: Sequence[Remark] = ()
    search: str = ""
    why: tuple[str, str] | None = None


@dataclass(frozen=True)
class Listing:
    """`words` are the headings of columns that hold prose. `ids` makes each row a place to link to.

    `keys` has, for each row, what else a search finds it by: lines of `kind:value`.
    """

    headings: Sequence[str]
    words: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    foot: Sequence[Sequence[str]] = ()
    ids: Sequence[str] = ()
    note: str = ""
    keys: Sequence[str] = ()


@cache
def anchor(run: str, request_number: int | None = None) -> str:
    """The id of a session's story, or of one request in it. It is the same in tomorrow's page."""
    name = "s" + hashlib.sha256(run.encode(errors="replace")).hexdigest()[:12]
    return f"{name}-{request_number}" if request_number else name


def _session(session: Row, request_number: int | None = None, under: str = "") -> Cell:
    title = wording.start_of(wording.title(session), _TITLE_CHARS)
    return Cell(title, anchor(session["run"], request_number), under)


def _grounds(event: Row) -> list[Remark]:
    """What a break's cause rests on, and for a proven one what to do about it."""
    if event["cause"] in ("idle", "rotation"):
        return []
    if event["text_before"] or event["text_after"]:
        remarks = _was_and_now(event["text_before"] or "", event["text_after"] or "")
    else:
        remarks = [*map(Remark, event_words.proof(event, _QUOTED_CHARS))]
    if event["basis"] == "proven" and event["fix"]:
        remarks.append(Remark(f"Proven by the requests. {event['fix']}"))
    return remarks


def _was_and_now(before: str, after: str) -> list[Remark]:
    was, now = (re.findall(r"\w+|\W", text.replace("\n", "¶").replace("\t", "→")) for text in (before, after))
    start = shared_start(was, now)
    # Excerpts are cut at different words, so the mark ends where the two run together again.
    same = SequenceMatcher(None, was[start:], now[start:], autojunk=False).get_matching_blocks()
    again = next(m for m in same if m.size >= _AGAIN_WORDS or start + m.a + m.size == len(was))
    remarks = []
    for name, words, stop in (("Was", was, start + again.a), ("Now", now, start + again.b)):
        parts = words[:start], words[start:stop], words[stop:]
        remarks.append(Remark(f"{name}:", [*map("".join, parts)]) if words else Remark(f"{name}: nothing"))
    return remarks


def _key(kind: str, value: str) -> str:
    # A search box holds one line.
    return f"{kind}:{' '.join(value.split())}"


def _key_lines(pairs: Iterable[tuple[str, str | None]]) -> str:
    return "\n".join(_key(kind, value) for kind, value in dict.fromkeys(pairs) if value)


def _keys(report: ReportModel, session: Row) -> str:
    """Its id, and the lines of the breakdowns that it counts on."""
    minutes = report.minutes[session["run"]]
    times = [minute["minute_ms"] for minute in minutes]
    if not times and session["requests"] != 0:
        # Totals with no single requests count on the day that they began.
        times = [session["started_utc"]]
    days = sorted({report.scope.zone.local(at).date() for at in times if at is not None})
    project = session["project"] or ""
    pairs = [
        ("id", session["run"]),
        ("project", project),
        ("project", wording.from_home(project)),
        ("client", session["client"]),
        *(("model", each["model"]) for each in minutes or [session]),
        *((by, period_key(day, by)) for by in PERIODS for day in days),
    ]
    return _key_lines(pairs)


def sessions(report: ReportModel, bill: Bill) -> Listing:
    own = bill.own(report.sessions)
    rows: list[list[Cell | str]] = []
    for session in own:
        facts = [session["short_id"] if session["title"] else "", session["client"], wording.model(session)]
        started = report.scope.zone.shown(session["started_utc"])
        rows.append(
            [
                wording.bill(session, brief=True),
                _session(session, under=" · ".join(filter(None, facts))),
                Cell(wording.project(session, with_branch=False), under=session["branch"] or ""),
                Cell(started, under="forked") if session["inherited_requests"] else started,
                wording.known(session["requests"]),
                wording.UNKNOWN if session["cache_share"] is None else percent(session["cache_share"]),
                wording.known(session["cache_breaks"]),
            ]
        )
    headings = ("Billed", "Session", "Project", "Started", "Requests", "Cached", "Breaks")
    keys = [_keys(report, session) for session in own] if len(report.sessions) > 1 else []
    return Listing(headings, ("Session", "Project"), rows, keys=keys)


def breaks(report: ReportModel, bill: Bill) -> Listing:
    sessions = {run["run"]: run for run in bill.own(report.runs)}
    events = [event for run in sessions for event in report.stories[run].breaks]
    rows: list[list[Cell | str]] = []
    keys = []
    for event in sorted(events, key=lambda event: -(event["usd"] or 0)):
        session = sessions[event["run"]]
        pairs = ("client", session["client"]), ("project", wording.from_home(session["project"] or ""))
        keys.append(_key_lines([*pairs, ("leak", event["leak"])]))
        of = f"request {number(event['number'])} of {len(report.stories[event['run']].steps):,}"
        rows.append(
            [
                wording.dollars(event["usd"]),
                Cell(event_words.cause(event) + ", in a sub-agent" * event["subagent"], more=_grounds(event)),
                _session(session, event["number"], f"{session['short_id']} · {of}"),
                report.scope.zone.shown(event["at_ms"]),
                wording.known(event["tokens_lost"]),
            ]
        )
    headings = ("Cost", "Cause", "Session", "Time", "Tokens lost")
    return Listing(headings, ("Cause", "Session"), rows, keys=keys)


def _moments_in(report: ReportModel, run: str) -> dict[int, list[str]]:
    """What each action would have saved at a request, by its number."""
    told, found = report.stories[run], defaultdict(list)
    for action in report.actions:
        for moment in action["moments"]:
            if moment["run"] == run and (request_number := told.number_at(moment["file"], moment["line"])):
                saves = wording.moment_cost(moment, action)
                found[request_number].append(f"“{action['title']}” {saves}: {moment['what']}")
    return found


def story(report: ReportModel, run: str) -> Listing:
    told = report.stories[run]
    moments = _moments_in(report, run)
    events = told.events_with({request_number: said[0] for request_number, said in moments.items()})
    marks = event_words.file_marks(events)
    # Several events may share a request. A link leads to its break, if it has one.
    breaks_last = sorted(enumerate(events), key=lambda placed: placed[1]["event"] == "break")
    linked = {event["number"]: index for index, event in breaks_last if event["number"]}
    ids = {index: anchor(run, request_number) for request_number, index in linked.items()}
    rows: list[list[Cell | str]] = []
    for index, event in enumerate(events):
        request, window, so_far, what = event_words.event_cells(event)
        grounds = _grounds(event) if event["event"] == "break" else []
        # With the changed text at hand, the message before the break is beside the point.
        is_quoted = any(remark.quoted for remark in grounds)
        grounds += [
            Remark(words) for words in moments.get(event["number"], ()) if index in ids and words != what
        ]
        said = Cell(what, "", "" if is_quoted else event_words.message_before(event, _QUOTED_CHARS), grounds)
        line = f"{marks[event['file']]}{event['line'] or ''}"
        rows.append([so_far, said, report.scope.zone.shown(event["at_ms"]), request, window, line])
    return Listing(
        ("Bill so far", "Event", "Time", "Request", "Window", "Line"),
        ("Event",),
        rows,
        ids=[ids.get(index, "") for index in range(len(rows))],
        note=" ".join(
            filter(None, (wording.story_note(report.scope), "; ".join(event_words.file_keys(marks))))
        ),
    )


def moments(report: ReportModel, action: Row) -> Listing:
    rows: list[list[Cell | str]] = []
    for moment in action["moments"]:
        told = report.stories[moment["run"]]
        request_number = told.number_at(moment["file"], moment["line"])
        session = report.known[moment["run"]]
        where = " · ".join(
            [session["short_id"], *([f"request {request_number:,}"] if request_number else [])]
        )
        rows.append(
            [
                wording.dollars(moment["usd_saving"]),
                Cell(moment["what"], under=wording.place(moment)),
                _session(session, request_number, where),
                report.scope.zone.shown(moment["when_utc"]),
                wording.dollars(moment["usd"]),
            ]
        )
    note = f"Each saving is {lacking}." if (lacking := wording.moments_lack(action)) else ""
    headings = ("Saves", "Moment", "Session", "Time", "Requests’ cost")
    return Listing(headings, ("Moment", "Session"), rows, note=note)


def breakdown(report: ReportModel, bill: Bill, by: str) -> Listing:
    groups = bill.own(report.groups(by))
    table = layouts.breakdown_table(by, groups, bill.totals, report.scope.zone)
    rows: list[list[Cell | str]] = []
    for group, line in zip(groups, table.rows, strict=True):
        name, *figures = line.cells
        is_link = group["key"] and len(report.sessions) > 1 and by != "tool"
        rows.append([Cell(name, "sessions", search=_key(by, name)) if is_link else name, *figures])
    # The rest of the bill is no tool, and must not be paged out of sight.
    rest = [table.rows[-1].cells] if by == "tool" else []
    return Listing(
        table.headings,
        table.headings[:1],
        rows[: len(rows) - len(rest)],
        [*rest, *table.foot],
        note=table.note,
    )


def parts(report: ReportModel, bill: Bill) -> Listing:
    [sums], whole = bill.own(report.parts), wording.known_usd(bill.totals)
    rows = [
        [name, wording.dollars(sums[part]), wording.known(bill.totals[tokens]) if tokens else ""]
        for part, (name, tokens) in _PARTS.items()
        if sums[part] or tokens
    ]
    if rest := (whole or Decimal(0)) - sum(sums[part] or 0 for part in _PARTS):
        rows.append(["Not broken down", wording.dollars(rest), ""])
    note = "Tokens include those of side calls, whose dollars stand apart." if sums["usd_out_of_band"] else ""
    note += " Any surcharge on them is in its own line." if note and sums["usd_surcharge"] else ""
    foot = layouts.rounding(whole, [*(sums[part] for part in _PARTS), rest], 3)
    foot.append(["Total", wording.bill(bill.totals, brief=True), ""])
    return Listing(("Part", "Billed", "Tokens"), ("Part",), rows, foot, note=note)


def arms(report: ReportModel, bill: Bill) -> Listing:
    headings, rows = layouts.arms_table(bill.own(report.arms), bill.own(report.runs))
    return Listing(headings, headings[:1], rows)


def exams(report: ReportModel, bill: Bill) -> Listing:
    headings, rows, note = layouts.exams_table(report.exams_beside(bill))
    return Listing(headings, headings[:2], rows, note=note)


def leaks(report: ReportModel, bill: Bill) -> Listing:
    cells: list[list[Cell | str]] = []
    for row in bill.own(report.leaks):
        # In small type a tilde would pass for a minus.
        cost, title, facts = wording.leak_line(row, bill.totals, "about ")
        evidence = _EVIDENCE.get(row["action"], f"FROM {row['see_table']}")
        search = _key("leak", row["action"]) if row["action"].startswith("breaks_") else ""
        command = "" if search else wording.query_command(evidence, report.arguments)
        cells.append([cost, Cell(title, under=facts, search=search, why=(row["advice"], command))])
    return Listing(("Cost", "On what"), ("On what",), cells)


def tools(rows: Iterable[Row]) -> Listing:
    return Listing(("Estimated", "Tool", "Used"), ("Tool",), [*map(wording.tool_line, rows)])


def results(rows: Iterable[Row], sessions: Mapping[str, Row] | None = None) -> Listing:
    """With the `sessions`, each row leads to its own."""
    cells: list[list[Cell | str]] = []
    for row in rows:
        amount, what, size = wording.result_line(row)
        where = wording.place(row | {"file": PurePath(row["file"]).name})
        cells.append([amount, Cell(what, under=f"{size} · {where}")])
        if sessions:
            cells[-1].append(_session(sessions[row["run"]], under=sessions[row["run"]]["short_id"]))
    return Listing(("Estimated", "Result", *["Session"] * bool(sessions)), ("Result", "Session"), cells)


def files(rows: Iterable[Row]) -> Listing:
    return Listing(("Estimated", "File", "Read again"), ("File",), [*map(wording.file_line, rows)])
