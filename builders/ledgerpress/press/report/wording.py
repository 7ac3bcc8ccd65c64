"""The phrases of a report. The terminal and the page both print these, so they cannot disagree."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from ledgerpress.formatting import counted, number, percent, usd
from ledgerpress.press.report.calendar import Zone

if TYPE_CHECKING:
    from ledgerpress.press.report.scope import Scope

Row = Mapping[str, Any]

UNKNOWN = "unknown"
_MONEY_PLACES = 12
_FLOOR = {False: "at least ", True: "≥ "}
_TOKENS = {
    "input_fresh": "fresh",
    "cache_read": "cache read",
    "cache_write": "cache write",
    "output": "output",
}
_SESSIONS_TO_TELL = 5
_MODELS_NAMED = 3
_MOST_ARGUMENTS = 12
_SUBJECT_CHARS = 80
_IN_A_FILE = re.compile(r"(.+) in (\S+\.(?:json|toml)(?:, [^{}]+)?)", re.DOTALL)


def known_usd(row: Row) -> Decimal | None:
    """The bill of a grade, a group or a session or, if some of it has no price, the part that has."""
    amount: Decimal | None = row["usd"] if row["usd"] is not None else row["usd_priced"] or None
    return amount


def dollars(amount: Decimal | None, is_floor: bool = False, brief: bool = False) -> str:
    return UNKNOWN if amount is None else f"{_FLOOR[brief] if is_floor else ''}{usd(amount)}"


def bill(row: Row, brief: bool = False, shared_by: int = 1) -> str:
    amount = known_usd(row)
    return dollars(amount and amount / shared_by, row["is_floor"] or row["usd"] is None, brief)


def base_bill(row: Row, brief: bool = False) -> str:
    return dollars(row["usd_base"], row["is_floor"], brief)


def has_other_base(row: Row) -> bool:
    return row["usd_base"] is not None and base_bill(row) != bill(row)


def known(count: int | None) -> str:
    return UNKNOWN if count is None else number(count)


def extent(totals: Row, scope: Scope, runs: Iterable[Row]) -> str:
    requests = "" if totals["requests"] is None else f"{counted(totals['requests'], 'request')} in "
    starts = [run["started_utc"] for run in runs if run["grade"] == totals["grade"] and run["started_utc"]]
    when = []
    if scope.period:
        when = [f"{scope.period} ({scope.zone.name})"]
    elif starts and not scope.session:
        first, last = (scope.zone.local(start).date() for start in (min(starts), max(starts)))
        when = [f"begun on {first}" if first == last else f"begun from {first} to {last}"]
        when += ["with earlier history inherited by forking"] if totals["inherited_requests"] else []
    where = [f"in projects matching “{scope.project}”"] if scope.project else []
    where += [f"of the client “{scope.client}”"] if scope.client else []
    return ", ".join([requests + counted(totals["runs"], "session"), *when, *where])


def nothing_in_scope(scope: Scope, sessions: Iterable[Row]) -> str:
    starts = [session["started_utc"] for session in sessions if session["started_utc"]]
    first, last = (scope.zone.shown(pick(starts, default=None))[:10] for pick in (min, max))
    hint = f" These logs' sessions began from {first} to {last}." if starts else ""
    chosen = " in the chosen sessions" if scope.chooses_sessions else ""
    return f"No requests {scope.period} ({scope.zone.name}){chosen}.{hint}"


def tokens(totals: Row) -> str:
    return ", ".join(
        f"{number(totals[key])} {name}" for key, name in _TOKENS.items() if totals[key] is not None
    )


def left_out(totals: Row, unpriced_models: Sequence[str] = ()) -> list[str]:
    """What stands beside the bill and is not in it."""
    parts = []
    if count := totals["unpriced_requests"]:
        names = [*unpriced_models[:_MODELS_NAMED], *["…"] * bool(unpriced_models[_MODELS_NAMED:])]
        parts.append(f"{counted(count, 'request')} with no price" + f" ({', '.join(names)})" * bool(names))
    if count := totals["unmetered"]:
        parts.append(f"{counted(count, 'call')} logged with neither tokens nor cost")
    if amount := totals["usd_hidden"]:
        parts.append(f"{usd(amount)} that only the client's own total shows")
    if count := totals["output_missing"]:
        amount, size = totals["usd_output_missing"], f"{number(count)} tokens"
        if amount:
            is_partial = totals["unpriced_requests"]
            size = f"{size} ({usd(amount)} where priced)" if is_partial else f"{usd(amount)} ({size})"
        parts.append(f"about {size} more output than the client logged, estimated")
    if totals["is_floor"] and not parts:
        parts.append("whatever damaged, absent or incomplete logs hold")
    return parts


def _of_bill(totals: Row, relation: str = "of") -> str:
    return f"{relation} {'what has a price' if totals['usd'] is None else 'the bill'}"


def _share(share: float) -> str:
    return "under 0.1%" if share < 0.001 else percent(share, 1)


def saving(action: Row) -> str:
    return f"{'~' if action['estimated'] else ''}{'–'.join(amounts_saved(action))}"


def amounts_saved(action: Row) -> list[str]:
    """With reading again, where that is measured and shows, and without. The lesser is first."""
    return list(dict.fromkeys(map(usd, _usd_saved(action))))


def _usd_saved(action: Row) -> list[Decimal]:
    return sorted(filter(None, (action.get("usd_after_reading"), action["usd_saving"])))


def action_facts(action: Row, totals: Row) -> list[str]:
    dearer = f", {action['runs_dearer']:,} of which would have paid more" if action["runs_dearer"] else ""
    facts = [action["client"], counted(action["runs"], "session") + dearer]
    # A request with no count of its output has no price, though its prompt can be replayed.
    if (share := action["share"]) is not None and share <= 1:
        shares = (share * float(amount / action["usd_saving"]) for amount in _usd_saved(action))
        facts += [" to ".join(dict.fromkeys(map(_share, shares))) + f" {_of_bill(totals)}"]
    return [*facts, "an estimate" if action["estimated"] else "exact"]


def reasons(action: Row, cautions: Iterable[str] = ()) -> str:
    """Why it pays and, for an estimate, what that takes for granted."""
    assumed = action["estimated"] and assumptions(action)
    return " ".join(filter(None, (action["advice"], assumed, *cautions)))


def assumptions(action: Row) -> str:
    """Unlabelled, they would read as findings."""
    assumes = action["assumes"] or ""
    return assumes if assumes.startswith("It assumes") or not assumes else f"Assumes: {assumes}"


def usd_read_again(action: Row, read_again: Row | None) -> Decimal | None:
    """After the compactions that an action adds, at the measured rates; negative if it spares some."""
    added_usd: Decimal | None = read_again["added_usd"].get(action["scenario"]) if read_again else None
    return None if added_usd is None else round(added_usd, _MONEY_PLACES)


def _cost_of_reading(action: Row, measured: Row | None) -> str | None:
    if not measured or (added_usd := usd_read_again(action, measured)) is None:
        return None
    days = ", on any day" if measured.get("on_any_day") else ""
    sample = measured.get("sample")
    where = "a sample of {:,} of the {:,} sessions that had any".format(*sample) if sample else "these logs"
    after = f"After {counted(measured['compactions'], 'compaction')} in {where}{days}, reading again cost"
    if max(measured["usd"], abs(added_usd)) < Decimal("0.01"):
        return f"{after} under a cent."
    count, left_usd = action["count"], action["usd_saving"] - added_usd
    if count and usd(added_usd) == usd(measured["usd"] * count / measured["compactions"]):
        change = f"At that rate {abs(count):,} {'more' if count > 0 else 'fewer'}"
    else:
        change = "At each session’s own rate, or the average if it has none, this change"
    if added_usd < 0:
        outcome = f"would spare {usd(-added_usd)}, which makes about {usd(left_usd)}"
    else:
        left = f"about {usd(left_usd)}" if left_usd > 0 else "no saving"
        outcome = f"would cost {usd(added_usd)}, which leaves {left}"
    return f"{after} about {usd(measured['usd'])}. {change} {outcome}."


def cautions(action: Row, read_again: Row | None, besides: Iterable[str] = (), later: int = 0) -> list[str]:
    """What the same logs say of an action.

    `read_again` is of the client's real compactions, and `later` counts its newer sessions out of scope.
    """
    said = [*filter(None, [_cost_of_reading(action, read_again)]), *besides]
    # Every session shows its cache's lifetime, but one may just be too short to show another setting.
    fewest = 1 if action["action"].startswith("cache") else _SESSIONS_TO_TELL
    if (since := action["runs_since"]) is None or action["action"] == "fresh_start":
        return said
    if since >= fewest:
        said.append(f"The {counted(since, 'session')} begun since did not need it: you may have done it.")
    elif later >= fewest:
        said.append(f"Outside this report, {counted(later, 'later session')} may have it already.")
    return said


def settings(action: Row) -> list[str]:
    """One for each place."""
    return re.split(r"(?<=\.json), and ", action["setting"]) if action["setting"] else []


def place_and_text(setting: str) -> tuple[str, str]:
    """The file that one of `settings` goes in, if any, and what is written there."""
    found = _IN_A_FILE.fullmatch(setting)
    return (found[2], found[1]) if found else ("", setting)


def not_advised(action: Row, cautions: Iterable[str]) -> str:
    what = f"Not advised for {action['client']}: “{action['title']}”."
    return " ".join([what, f"The replay saves about {usd(action['usd_saving'])}.", *cautions])


def story_note(scope: Scope) -> str:
    return f"Requests and dollars are counted only {scope.period}." if scope.period else ""


def moment_cost(moment: Row, action: Row) -> str:
    saves = f"saves {dollars(moment['usd_saving'])} on requests that cost {dollars(moment['usd'])}"
    return ", ".join(filter(None, (saves, moments_lack(action))))


def moments_lack(action: Row) -> str:
    return "before the dearer writes elsewhere" if action["action"] == "cache_1h" else ""


def query_command(sql: str, arguments: Sequence[str] = ()) -> str:
    """`sql` holds nothing that a shell expands."""
    return f'ledgerpress query "{sql}" {same_logs(arguments)}'


def same_logs(arguments: Sequence[str]) -> str:
    """Very many are left for the user to repeat, as is a name that cannot be printed."""
    fit = 0 < len(arguments) <= _MOST_ARGUMENTS and all(map(str.isprintable, arguments))
    return shlex.join(arguments) if fit else "PATH"


def nothing_to_try(totals: Row) -> str | None:
    if totals["requests"] == 0:
        return "No call here was logged with tokens or a cost, so no change can be tried."
    if known_usd(totals) is None:
        return (
            "Nothing here has a price. Give a rate card with --rates, or --model if the log names no model."
        )
    if totals["grade"] in ("extract", "reported"):
        return "Trying a change needs single requests, and this evidence has only totals."
    return None


def nothing_to_advise(ruled_out: Iterable[Row], not_advised: Sequence[Row]) -> str:
    said = [
        f"Sessions of {row['client']} have opened at about {row['tokens']:,} tokens, which rules out "
        f"compacting under {row['least_threshold_tokens']:,}; --project gives another project's advice."
        for row in ruled_out
    ]
    rest = f"No {'other ' * bool(said or not_advised)}change that was tried saves enough to recommend."
    return " ".join([*said, rest])


def all_what_ifs(scope: Scope, run: str, arguments: Sequence[str]) -> tuple[str, str]:
    """Words and a command. A query knows no filter, but it can name a session whose id is one plain word."""
    if scope.session and re.fullmatch(r"[\w.-]+", run):
        own, wider = f" WHERE run = '{run}'", ", on any day" * bool(scope.period)
    else:
        own, wider = "", ", in all of these logs" * (not scope.is_everything)
    sql = (
        f"SELECT grade, scenario, total(usd_saving) AS usd_saving FROM what_if{own} GROUP BY ALL ORDER BY ALL"
    )
    return f"To see them all{wider}:", query_command(sql, arguments)


def leak_line(leak: Row, totals: Row, about: str = "~") -> tuple[str, str, str]:
    facts = [counted(leak["count"], "time")] if leak["count"] else []
    whole = _of_bill(totals, "on top of" if leak["action"] == "hidden" else "of")
    facts += [f"{_share(leak['share'])} {whole}"] if leak["share"] is not None else []
    name = leak["title"].replace("rotations", "compactions and other cuts")
    name = name.replace("a rotation", "a compaction or other cut")
    name = name.replace("Calls outside the conversation", "Side calls, such as summaries and web look-ups")
    return f"{about if leak['estimated'] else ''}{usd(leak['usd'])}", name, ", ".join(facts)


def start_of(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 1].rstrip()}…"


def end_of(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"…{text[1 - characters :]}"


def short_subject(subject: str, characters: int) -> str:
    """A command is known by its start, and a path by its end."""
    return (start_of if " " in subject else end_of)(subject, characters)


def from_home(path: str) -> str:
    """As a shell would take it, with ~ for the user's own folder."""
    home = os.environ.get("HOME", "").rstrip("/")
    return f"~{path[len(home) :]}" if home and f"{path}/".startswith(f"{home}/") else path


def place(row: Row) -> str:
    return from_home(row["file"] or "") + (f":{row['line']}" if row["line"] else "")


def title(session: Row) -> str:
    return str(session["title"] or session["short_id"])


def project(session: Row, in_full: bool = False, with_branch: bool = True) -> str:
    """The last two parts of the folder tell apart most checkouts and work trees."""
    folder = from_home(session["project"] or "")
    name = folder if in_full else "/".join(re.split(r"[/\\]", folder.rstrip("/\\"))[-2:]) or folder
    return f"{name} on {session['branch']}".strip() if session["branch"] and with_branch else name


def model(session: Row) -> str:
    main, *others = session["models"] or [session["model"] or ""]
    return f"{main} and {len(others)} more" if others else main


def identity(session: Row, zone: Zone, in_full: bool = False) -> list[str]:
    started = session["started_utc"] and zone.shown(session["started_utc"])
    # What a fork is billed for then lies before its start.
    if started and session["inherited_requests"]:
        started = f"forked {started}"
    return [*filter(None, (started, project(session, in_full), session["client"], model(session)))]


def activity(session: Row) -> list[str]:
    facts = [] if session["requests"] is None else [counted(session["requests"], "request")]
    facts += [f"{session['unpriced_requests']:,} with no price"] if session["unpriced_requests"] else []
    return facts + ([counted(session["cache_breaks"], "break")] if session["cache_breaks"] else [])


def tool_line(tool: Row) -> tuple[str, str, str]:
    amount = dollars(known_usd(tool), tool["usd"] is None, brief=True)
    results = counted(tool["results"], "result") if tool["results"] else "results from before the fork"
    return amount, tool["key"] or "unnamed", results


def result_line(result: Row) -> tuple[str, str, str]:
    subject = " ".join((result["subject"] or "").split())
    subject = from_home(subject.removeprefix(f"{result['project']}/"))
    short = short_subject(subject, _SUBJECT_CHARS)
    size = f"{result['tokens']:,} tokens in {counted(result['requests'], 'request')}"
    amount = dollars(result["usd_priced"], result["usd"] is None, brief=True)
    return amount, ": ".join(filter(None, (result["tool"] or "unnamed", short))), size


def file_line(file: Row) -> tuple[str, str, str]:
    return dollars(file["usd_estimated"]), from_home(file["file"]), counted(file["rereads"], "time")
