"""Every chart of the page, drawn by the same engine as a study's figures."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import polars as pl
from markupsafe import Markup

from ledgerpress.analysis.derived import Derived
from ledgerpress.charts import registry, renderer
from ledgerpress.charts.figure import Figure
from ledgerpress.charts.view import Terms
from ledgerpress.press.report import wording
from ledgerpress.press.report.model import ReportModel
from ledgerpress.press.report_page.spend import spend_over_time
from ledgerpress.press.report_page.thresholds import thresholds
from ledgerpress.press.report_page.time_line import time_line
from ledgerpress.press.scenes import Scenes

# Each of these draws a panel for each session, so they are shown only where they can cover them all.
_OF_EACH_SESSION = ("window_trace", "cache_retention", "prompt_blocks", "rotation_price", "bill_dots")
MOST_DRAWN = 12
_OF_ADVICE = ("compaction_curve",)
_OF_EXPERIMENTS = ("score_against_cost", "exam_grid", "lost_facts", "brief_pull", "store_calls", "policy_lab")
_LABEL_CHARS = 48
_KINDS = {"stub": "Results cleared", "slide": "Oldest dropped", "commit": "Folded", "offload": "Moved out"}


@dataclass(frozen=True)
class Charts:
    """As HTML. One that the evidence cannot support is empty, or left out of its list.

    `faults` has a sentence for each that could not be drawn.
    """

    spend: Markup
    time_line: Markup
    of_advice: list[Markup]
    of_session: list[Markup]
    others: list[Markup]
    faults: list[str]
    thresholds: Markup = field(default_factory=Markup)


def derive_and_draw(report: ReportModel) -> tuple[Derived, Charts]:
    """The page's own charts need few of the tables, so the renderer draws them while the rest are derived."""
    renderer.warm_up()
    study = report.tables.study
    faults: list[str] = []
    painter = ThreadPoolExecutor(1)

    def own(define: Callable[[ReportModel], Figure | None], name: str) -> Future[Markup]:
        try:
            figure = define(report)
        except Exception as error:
            figure = registry.blame(study, name, error)
        scenes = Scenes(study, Derived({}, {}), embed_data=True, faults=faults)
        return painter.submit(lambda: Markup(scenes.show(figure, name).html if figure else ""))

    try:
        drawing = own(spend_over_time, "spend"), own(time_line, "time_line"), own(thresholds, "thresholds")
        derived = report.part.derive(private=True)
        spend, line, curve = (each.result() for each in drawing)
    finally:
        painter.shutdown(wait=False, cancel_futures=True)

    known = registry.figure_names(study)
    titled = replace(derived, frames=derived.frames | {"runs": _titled(report, derived.frames["runs"])})
    cut = set(derived.frames["rotations"].filter(pl.col("kind") != "compaction")["run"])
    only_compacted = frozenset(run["run"] for run in report.runs) - cut
    terms = Terms("session", "cut" if cut else "compaction", "evidence", _KINDS, only_compacted)

    def registered(names: tuple[str, ...], tables: Derived) -> list[Markup]:
        scenes = Scenes(study, tables, embed_data=True, most_runs=MOST_DRAWN, faults=faults, terms=terms)
        found = (scenes.optional(name) for name in names if name in known and report.runs)
        return [Markup(scene.html) for scene in found if scene]

    all_fit = len(report.runs) <= MOST_DRAWN
    return derived, Charts(
        spend,
        line,
        # A lone session's own curve is that of the whole bill.
        registered(_OF_ADVICE, titled) if len(report.runs) > 1 else [],
        registered(_OF_EACH_SESSION, _renumbered(report, _as_far_as_priced(titled))) if all_fit else [],
        registered(_OF_EXPERIMENTS, titled),
        faults,
        curve,
    )


def _titled(report: ReportModel, runs: pl.DataFrame) -> pl.DataFrame:
    """Dearest first, and called by their titles."""
    named = pl.DataFrame(
        [
            (each["run"], wording.start_of(each["title"] or each["label"], _LABEL_CHARS))
            for each in report.sessions
        ],
        schema={"run": pl.String, "label": pl.String},
        orient="row",
    )
    return named.join(runs.drop("label"), "run", maintain_order="left").select(runs.columns)


def _as_far_as_priced(derived: Derived) -> Derived:
    """A request with no price does not blank its session's bill, which is marked as a floor."""
    priced = pl.coalesce("usd", pl.when(pl.col("usd_priced") > 0).then("usd_priced"))
    bills = {name: derived.frames[name].with_columns(usd=priced) for name in ("runs", "arms")}
    return replace(derived, frames=derived.frames | bills)


def _renumbered(report: ReportModel, derived: Derived) -> Derived:
    """With requests numbered as the stories number them."""
    numbers = pl.DataFrame(
        [(run, *pair) for run, story in report.stories.items() for pair in story.numbers.items()],
        schema={"run": pl.String, "request": pl.Int64, "_number": pl.Int64},
        orient="row",
    )
    frames = {
        name: frame.cast({"request": pl.Int64})
        .join(numbers, ["run", "request"], "left", maintain_order="left")
        .with_columns(request="_number")
        .drop("_number")
        for name, frame in derived.frames.items()
        if {"run", "request"} <= set(frame.columns)
    }
    return replace(derived, frames=derived.frames | frames)
