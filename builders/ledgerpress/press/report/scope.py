"""Which sessions and which days a report covers."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any

from ledgerpress.analysis.narrowing import Narrowed
from ledgerpress.analysis.tables import Tables
from ledgerpress.errors import InputError
from ledgerpress.formatting import counted, escaped, usd
from ledgerpress.press.report.calendar import Period, Zone, find_period, find_zone
from ledgerpress.press.report.notices import Notice
from ledgerpress.wire.blocks import shared_start

Row = dict[str, Any]
Part = Tables | Narrowed

_SUGGESTIONS = 8


@cache
def sql(name: str) -> str:
    return (Path(__file__).with_name("sql") / f"{name}.sql").read_text("utf-8")


@dataclass(frozen=True)
class Scope:
    zone: Zone
    period: Period | None = None
    project: str | None = None
    session: str | None = None
    client: str | None = None

    @classmethod
    def typed(
        cls,
        since: str | None = None,
        until: str | None = None,
        timezone: str | None = None,
        project: str | None = None,
        session: str | None = None,
        client: str | None = None,
    ) -> Scope:
        """From the options as they were given. Raises InputError."""
        texts = {"--project": project, "--session": session, "--client": client}
        for flag, text in texts.items():
            if text is not None and not text.strip():
                raise InputError(f"{flag} is empty", "Give some text, or leave the option out")
        zone = find_zone(timezone)
        return cls(zone, find_period(since, until, zone), *(text and text.strip() for text in texts.values()))

    @property
    def chooses_sessions(self) -> bool:
        return bool(self.project or self.session or self.client)

    @property
    def is_everything(self) -> bool:
        return not (self.period or self.chooses_sessions)


def known_sessions(tables: Tables) -> dict[str, Row]:
    """What each run is recognised by. `short_id` is enough for `--session`."""
    rows = tables.rows(sql("sessions"))
    ids = sorted(row["run"] for row in rows)
    # Of sorted ids, a neighbour shares most.
    common = list(starmap(shared_start, pairwise(["", *ids, ""])))
    shared_chars = dict(zip(ids, map(max, pairwise(common)), strict=True))
    for row in rows:
        # A label is a UUID cut short, with its end as well if that is needed, or else a name.
        start = row["label"].partition("…")[0]
        is_cut = row["run"].startswith(start)
        length = max(shared_chars[row["run"]] + 1, len(start))
        row["short_id"] = row["run"][:length] if is_cut else row["label"]
    return {row["run"]: row for row in rows}


def narrow(tables: Tables, sessions: dict[str, Row], scope: Scope) -> tuple[Part, list[Notice]]:
    """The tables of what is in scope, and what had to be left out of it. Raises InputError."""
    if scope.is_everything:
        return tables, []
    runs = _chosen(tables, sessions, scope)
    if scope.period is None:
        return Narrowed(tables, runs, None), []
    period_ms = scope.period.bounds_ms(scope.zone)
    active = _active(tables, period_ms, or_undated=False)
    undated = [_undated(row) for row in tables.rows(sql("undated"), {"runs": runs})]
    return Narrowed(tables, active.intersection(runs), period_ms), undated


def files_in_scope(tables: Tables, sessions: dict[str, Row], scope: Scope) -> set[str]:
    """Files from which `narrow` would give what it does from all. Raises InputError."""
    runs = _chosen(tables, sessions, scope)
    if scope.period:
        active = _active(tables, scope.period.bounds_ms(scope.zone), or_undated=True)
        # Some evidence must be left, to say that nothing in it is in scope.
        runs = [run for run in runs if run in active] or runs[:1]
    return files_of(tables, runs)


def files_of(tables: Tables, runs: Sequence[str]) -> set[str]:
    return tables.related_files({row["file"] for row in tables.rows(sql("session_files"), {"runs": runs})})


def _chosen(tables: Tables, sessions: dict[str, Row], scope: Scope) -> list[str]:
    chosen = every = list(sessions.values())

    def keep(kept: Sequence[Row], flag: str, misfit: str) -> list[Row]:
        runs = {session["run"] for session in kept}
        left = [session for session in chosen if session["run"] in runs]
        if scope.session and _with_id(chosen, scope.session) and not _with_id(left, scope.session):
            raise InputError(f"the session {scope.session!r} is {misfit}", f"Leave out {flag}")
        if not left:
            raise InputError(f"every session in that project is {misfit}", f"Leave out {flag}")
        return left

    if scope.project:
        chosen = keep(
            _in_project(every, scope.project), "--project", f"in no project that matches {scope.project!r}"
        )
    if scope.client:
        chosen = keep(of_client(every, scope.client), "--client", f"of another client than {scope.client!r}")
    if scope.session:
        _refuse_subagent(tables, sessions, scope.session)
        chosen = [find_session(chosen, scope.session)]
    return [session["run"] for session in chosen]


def _refuse_subagent(tables: Tables, sessions: dict[str, Row], typed: str) -> None:
    """A moment names its file, and so may give a sub-agent's id."""
    if not _with_id(list(sessions.values()), typed):
        parents = tables.rows(sql("parents_of_agent"), {"typed": typed})
        if len(parents) == 1:
            fix = f"Give its session's: --session {escaped(sessions[parents[0]['run']]['short_id'])}"
            raise InputError(f"{typed!r} is a sub-agent's id", fix)


def _active(tables: Tables, period_ms: tuple[int, int], or_undated: bool) -> set[str]:
    asked = {"from_ms": period_ms[0], "until_ms": period_ms[1], "or_undated": or_undated}
    return {row["run"] for row in tables.rows(sql("active_runs"), asked)}


def _undated(row: Row) -> Notice:
    what = counted(row["requests"], "request") if row["requests"] else counted(row["runs"], "session")
    cost = "" if row["usd"] is None else f" ({usd(row['usd'])})"
    return Notice(f"left out of these dates, for lack of a time: {what}{cost}", kind="undated")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold().replace("\\", "/").rstrip("/") or "/"


def _in_project(sessions: Sequence[Row], text: str) -> list[Row]:
    """`.` and the like mean that folder and all under it. Anything else may be any part of the name."""
    projects = {session["project"] for session in sessions if session["project"]}
    is_relative = text == "." or text.startswith(("./", "..", "~"))
    is_whole = text.startswith("/")
    path = os.path.abspath(os.path.expanduser(text)) if is_relative or is_whole else text  # noqa: PTH100, PTH111
    folder = _folded(path).rstrip("/")
    under = {project for project in projects if f"{_folded(project)}/".startswith(f"{folder}/")}
    # A shell has already made `~/x` a whole path, which must not take in `~/x-old`.
    if is_relative or (is_whole and os.path.isdir(text)) or (under and "/" in folder):  # noqa: PTH112
        matching = under
    else:
        # A closing slash, as a shell's completion adds, ends a folder's name.
        wanted = _folded(text).rstrip("/") + "/" * text.endswith(("/", "\\"))
        matching = {project for project in projects if wanted in f"{_folded(project)}/"}
    if not matching:
        fix = f"The projects are:{_listed(sorted(projects))}" if projects else "These logs name no project"
        raise InputError(f"no session's project matches {text!r}", fix)
    return [session for session in sessions if session["project"] in matching]


def of_client(sessions: Sequence[Row], typed: str) -> list[Row]:
    """By its name or the start of that, in any case, and with any mark between its words."""
    clients = {session["client"] for session in sessions if session["client"]}
    letters = {client: _letters(client) for client in clients}
    wanted = _letters(typed)
    found = (
        clients & {typed}
        or {client for client in clients if letters[client] == wanted}
        or {client for client in clients if wanted and letters[client].startswith(wanted)}
    )
    if len(found) > 1:
        raise InputError(
            f"{typed!r} could be any of {len(found)} clients", f"Choose one:{_listed(sorted(found))}"
        )
    if not found:
        fix = f"The clients are:{_listed(sorted(clients))}" if clients else "These logs name no client"
        raise InputError(f"no session's client is {typed!r}", fix)
    return [session for session in sessions if session["client"] in found]


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def _with_id(sessions: Sequence[Row], typed: str) -> list[Row]:
    """By its whole id, else by its short one, else by the start of its id in any case."""
    return (
        [each for each in sessions if each["run"] == typed]
        or [each for each in sessions if each["short_id"] == typed]
        or [each for each in sessions if each["run"].casefold().startswith(typed.casefold())]
    )


def find_session(sessions: Sequence[Row], typed: str) -> Row:
    if not (found := _with_id(sessions, typed)):
        raise InputError(f"no session's id starts with {typed!r}", "`ledgerpress report` shows their ids")
    if len(found) > 1:
        names = [f"{each['short_id']}  {each['title'] or ''}".strip() for each in found]
        raise InputError(f"{len(found):,} sessions' ids start with {typed!r}", f"Choose one:{_listed(names)}")
    return found[0]


def _listed(names: Sequence[str]) -> str:
    more = [f"and {len(names) - _SUGGESTIONS:,} more"] if names[_SUGGESTIONS:] else []
    return "".join(f"\n{escaped(name)}" for name in (*names[:_SUGGESTIONS], *more))
