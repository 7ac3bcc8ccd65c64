"""The one model of a report. The terminal, the page and the JSON each show it, and compute nothing.

Each part is worked out when it is first asked for, so a model lasts only as long as its tables are open.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from ledgerpress.analysis.tables import Tables
from ledgerpress.press.report.advice import Advice
from ledgerpress.press.report.breakdowns import breakdown, by_tool
from ledgerpress.press.report.calls import reread_files, subject_of
from ledgerpress.press.report.notices import Notice, by_urgency
from ledgerpress.press.report.reading_again import ReadText
from ledgerpress.press.report.scope import Row, Scope, known_sessions, narrow, sql
from ledgerpress.press.report.stories import Story, tell_stories
from ledgerpress.press.report.wording import all_what_ifs, known_usd, nothing_to_advise, nothing_to_try

RUNS_QUERY = "SELECT * EXCLUDE (place) FROM _run_rows"
_NOT_SUMS = ("grade", "cache_share", "peak_prompt")
_RESULTS_OF_A_SESSION = 5
_LARGE_RESULT_TOKENS = 1_000
_LOSSES_NAMED = 3
_BEST_FIRST = ("recorded", "extract", "reported", "simulated")


@dataclass(frozen=True)
class Bill:
    """The totals of one grade of evidence. Grades are never added together."""

    totals: Row

    def own(self, rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if row["grade"] == self.totals["grade"]]


class ReportModel:
    """`read` names the usual folders that were read, if the user named none. Raises InputError.

    Where `tables` are of only some of the logs, `known` has the sessions of all. `arguments` would name the
    same logs and rates to another command. `read_text` serves the advice where `tables` have no text.
    """

    def __init__(
        self,
        tables: Tables,
        scope: Scope,
        read: Sequence[tuple[str, str]] = (),
        remarks: Sequence[Notice] = (),
        known: dict[str, Row] | None = None,
        arguments: Sequence[str] = (),
        read_text: ReadText = lambda _: {},
    ) -> None:
        self._read_text = read_text
        self.arguments = arguments
        self.tables = tables
        self.scope = scope
        self.read = read
        self.known = known or known_sessions(tables)
        self.part, left_out = narrow(tables, self.known, scope)
        self.grades = self.part.rows("FROM totals")
        self.bills = [
            Bill(row) for row in sorted(self.grades, key=lambda row: _BEST_FIRST.index(row["grade"]))
        ]
        remarks = [remark for remark in remarks if self.bills or remark.kind != "unread"]
        notices = [*left_out, *map(Notice.from_row, self.part.rows("FROM notices")), *remarks]
        self.notices = by_urgency(notices, any(row["usd"] is None for row in self.grades))
        self._groups: dict[str, list[Row]] = {}

    @property
    def notices_beside_bill(self) -> list[Notice]:
        """Without those that only repeat what the bill is shown with."""
        return [notice for notice in self.notices if notice.kind not in ("floor", "estimate")]

    @cached_property
    def arms(self) -> list[Row]:
        return self.part.rows("FROM arms")

    @cached_property
    def exams(self) -> list[Row]:
        """Only if the evidence itself holds answers, so that other logs are not searched for any."""
        if not self.tables.rows("SELECT run FROM log_answers UNION ALL SELECT run FROM log_sittings LIMIT 1"):
            return []
        return self.part.rows(sql("exams"))

    def exams_beside(self, bill: Bill) -> list[Row]:
        """A scripted model's quiz of a recorded session is simulated, and may have no bill of its grade."""
        billed = {each.totals["grade"] for each in self.bills}
        unbilled = [row for row in self.exams if row["grade"] not in billed and bill is self.bills[-1]]
        return bill.own(self.exams) + unbilled

    @cached_property
    def runs(self) -> list[Row]:
        runs = [run | self.known[run["run"]] for run in self.part.rows(RUNS_QUERY)]
        if not self.scope.period:
            return runs
        models = {row["run"]: row["models"] for row in self.part.rows(sql("sessions"))}
        return [run | {"models": models[run["run"]]} for run in runs]

    @cached_property
    def minutes(self) -> dict[str, list[Row]]:
        """By run."""
        found = groupby(self.part.rows(sql("minutes")), itemgetter("run"))
        return {run["run"]: [] for run in self.runs} | {run: list(rows) for run, rows in found}

    @cached_property
    def sessions(self) -> list[Row]:
        """The runs of each grade, dearest first by as much of their bills as is known."""
        return sorted(self.runs, key=lambda run: (_BEST_FIRST.index(run["grade"]), -(known_usd(run) or 0)))

    @cached_property
    def advice(self) -> Advice:
        runs = [run["run"] for run in self.runs]
        return Advice(self.tables, self.part, runs, bool(self.scope.period), self._read_text)

    @property
    def actions(self) -> list[Row]:
        """The changes that would have saved money, each with its dearest moments."""
        return self.advice.actions

    @property
    def not_advised(self) -> list[Row]:
        """The replay's best thresholds, where the cost of reading again rules them out."""
        return self.advice.not_advised

    def no_actions(self, bill: Bill) -> tuple[str, str]:
        """Why there are none, and any command that shows what was tried."""
        if why := nothing_to_try(bill.totals):
            return why, ""
        why = nothing_to_advise(bill.own(self.part.rows(sql("ruled_out"))), bill.own(self.not_advised))
        lead, command = all_what_ifs(self.scope, self.runs[0]["run"], self.arguments)
        return f"{why} {lead}", command

    def unpriced_models(self, bill: Bill) -> list[str]:
        rows = self.part.rows(sql("unpriced_models")) if bill.totals["unpriced_requests"] else []
        return [row["model"] for row in bill.own(rows)]

    def cautions(self, action: Row) -> list[str]:
        later = 0 if self.scope.is_everything else self._later_sessions(action["client"])
        return self.advice.cautions(action, later)

    def _later_sessions(self, client: str | None) -> int:
        """Those that began after all of the client's in scope."""

        def starts(sessions: Iterable[Row]) -> list[datetime]:
            return [
                each["started_utc"] for each in sessions if each["client"] == client and each["started_utc"]
            ]

        last = max(starts(self.runs), default=None)
        return sum(start > last for start in starts(self.known.values())) if last else 0

    @cached_property
    def leaks(self) -> list[Row]:
        """What avoidable things cost. The table keeps the name that it was released under."""
        return self.part.rows("FROM actions")

    @cached_property
    def parts(self) -> list[Row]:
        return self.part.rows(sql("parts"))

    @cached_property
    def stories(self) -> dict[str, Story]:
        told = tell_stories(self.part)
        return {run["run"]: told.get(run["run"], Story()) for run in self.runs}

    def tools(self, by_run: bool = False) -> list[Row]:
        rows = self.part.rows(sql("tools"), {"by_run": by_run})
        return rows if by_run else [{key: row[key] for key in row if key != "run"} for row in rows]

    def reread_files(self, by_run: bool = False) -> list[Row]:
        return reread_files(self.part.rows(sql("reread_files")), by_run) if self.tables.has_text else []

    @cached_property
    def dearest_results(self) -> list[Row]:
        """A few of each session's, dearest first. `subject` is what the call asked for."""
        limits = {"most": _RESULTS_OF_A_SESSION, "least_tokens": _LARGE_RESULT_TOKENS}
        rows = self.part.rows(sql("dearest_results"), limits) if self.tables.has_text else []
        return [row | {"subject": subject_of(row)} for row in rows]

    def losses(self, action: Row) -> list[Row]:
        """The sessions in which it would have cost most."""
        asked = {key: action[key] for key in ("grade", "client")}
        asked |= {"scenario": action["scenario"] or action["action"], "most": _LOSSES_NAMED}
        return self.part.rows(sql("losses"), asked) if action["runs_dearer"] else []

    def groups(self, by: str) -> list[Row]:
        if by not in self._groups:
            self._groups[by] = (
                by_tool(self.tools(), self.groups("client"))
                if by == "tool"
                else breakdown(self.part, by, self.runs, self.scope.zone)
            )
        return self._groups[by]

    def as_json(self, by: str | None = None) -> Row:
        """With several grades `totals` holds nulls. With nothing in scope, its sums are known to be zero."""
        blank: Row = dict.fromkeys(self.tables.rows("FROM totals")[0])
        if not self.grades:
            blank |= {key: 0 for key in blank if key not in _NOT_SUMS} | {"is_floor": False}
        period = self.scope.period
        answer = {
            "totals": self.grades[0] if len(self.grades) == 1 else blank,
            "grades": self.grades,
            "arms": self.arms,
            "runs": self.runs,
            "actions": [action | {"cautions": self.cautions(action)} for action in self.actions],
            "not_advised": [action | {"cautions": self.cautions(action)} for action in self.not_advised],
            "notices": [notice.text for notice in self.notices],
            "scope": {
                "since": period and period.since,
                "until": period and period.until,
                "timezone": self.scope.zone.name,
                "project": self.scope.project,
                "client": self.scope.client,
                "read": [{"client": client, "path": path} for client, path in self.read],
            },
        }
        if by:
            answer["groups"] = self.groups(by)
        if self.scope.session:
            answer["story"] = [event for story in self.stories.values() for event in story.as_json()]
        return answer
