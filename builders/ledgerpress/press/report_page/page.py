"""Sets the report: what to act on first, then the evidence for it."""

from __future__ import annotations

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from textwrap import dedent

from markupsafe import Markup, escape

from ledgerpress.analysis.derived import Derived
from ledgerpress.charts.palette import GRADES
from ledgerpress.press.report import event_words, wording
from ledgerpress.press.report.model import ReportModel
from ledgerpress.press.report.notices import summarised
from ledgerpress.press.report.scope import Row
from ledgerpress.press.report_page import listings
from ledgerpress.press.report_page.audit import audit
from ledgerpress.press.report_page.charts import MOST_DRAWN, derive_and_draw
from ledgerpress.press.scenes import rendering

_PACKAGE = "ledgerpress.press.report_page"
_BREAKDOWNS = ("project", "model", "client", "day", "week", "month")
_NAMES_IN_A_STORY = 5
_MOST_RESULTS = 200
# Analyses worth naming when they are absent. Other tables are empty when there is simply nothing to list.
_ANALYSES = {
    "requests": "Each request’s cost",
    "tool_costs": "Cost by tool",
    "compaction_audit": "What each compaction dropped",
    "exam_scores": "Exam scores",
}
# These mean something only to someone who runs experiments, which an exam shows.
_OF_EXPERIMENTS = {
    "withdrawal_requests": "What ephemeral reads did to the cache",
    "exam_answers": "The exam, question by question",
    "brief_pull": "The pull of the briefs",
    "stores": "Store reads and writes",
    "miss_totals": "Missed facts",
}
_MARK_AS_LIVE = 'document.documentElement.classList.add("live");'


def render_report(report: ReportModel) -> tuple[bytes, list[str]]:
    """The page, and a sentence for each of its charts that could not be drawn."""
    derived, charts = derive_and_draw(report)
    templates = rendering.environment(_PACKAGE)
    templates.filters["with_commands"] = _with_commands
    times_ms = (step["at_ms"] for story in report.stories.values() for step in story.steps)
    [floor] = report.tables.rows("SELECT least_advised_tokens() AS tokens")
    body = templates.get_template("report.html").render(
        report=report,
        words=wording,
        event_words=event_words,
        listings=listings,
        dedent=dedent,
        last_ms=max((at_ms for at_ms in times_ms if at_ms is not None), default=None),
        least_advised_tokens=floor["tokens"],
        grades=GRADES,
        breakdowns=_BREAKDOWNS,
        charts=charts,
        most_drawn=MOST_DRAWN,
        tools=report.tools(),
        files=report.reread_files(),
        tools_by_run=_first_of_each_run(report.tools(by_run=True)),
        files_by_run=_first_of_each_run(report.reread_files(by_run=True)),
        results=report.dearest_results[:_MOST_RESULTS],
        results_by_run=_first_of_each_run(report.dearest_results),
        notices=summarised(report.notices_beside_bill),
        unsupported=_unsupported(derived),
        audit=audit(derived, report),
    )
    script = f"{rendering.script()}\n{rendering.packaged(_PACKAGE, 'static/report.js')}"
    page = templates.get_template("document.html").render(
        body=Markup(body),
        styles=Markup(rendering.stylesheet(body) + rendering.packaged(_PACKAGE, "static/report.css")),
        first_script=Markup(_MARK_AS_LIVE),
        script=Markup(script),
        script_hashes=[
            base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
            for text in (_MARK_AS_LIVE, script)
        ],
    )
    return page.encode(), charts.faults


def _with_commands(advice: str) -> Markup:
    """A terminal shows a command between backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(advice))))


def _first_of_each_run(rows: Iterable[Row]) -> dict[str, list[Row]]:
    by_run = defaultdict(list)
    for row in rows:
        by_run[row["run"]].append(row)
    return {run: own[:_NAMES_IN_A_STORY] for run, own in by_run.items()}


def _unsupported(derived: Derived) -> dict[str, list[str]]:
    """The analyses that came out empty, under the evidence that each needs."""
    missing = defaultdict(list)
    analyses = _ANALYSES if derived.frames["exam_scores"].is_empty() else _ANALYSES | _OF_EXPERIMENTS
    for table, title in analyses.items():
        if derived.frames[table].is_empty():
            missing[derived.specs[table].needs].append(title)
    return missing
