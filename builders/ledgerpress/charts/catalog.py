"""Every figure of a study: the built-in charts, its selections of them, and its own."""

from __future__ import annotations

import difflib
from collections.abc import MutableMapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from types import ModuleType

from ledgerpress.analysis.derived import Derived
from ledgerpress.charts.export import export, plain_altair, specification
from ledgerpress.charts.figures import (
    bill_dots,
    bill_gap,
    billed_against_base,
    break_rates,
    brief_pull,
    cache_retention,
    carriage,
    cost_anatomy,
    exam_grid,
    fidelity_survival,
    policy_lab,
    score_against_cost,
    store_calls,
    tool_costs,
    window_trace,
)
from ledgerpress.charts.own import draw_own, own_charts
from ledgerpress.charts.page import Drawing
from ledgerpress.charts.palette import GRADES
from ledgerpress.charts.rendered import RenderedFigure
from ledgerpress.charts.renderer import RenderError
from ledgerpress.charts.view import View
from ledgerpress.errors import InputError
from ledgerpress.study import CONFIG_FILE, Selection, Study

BUILT_IN: dict[str, ModuleType] = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        window_trace,
        cost_anatomy,
        billed_against_base,
        bill_dots,
        bill_gap,
        tool_costs,
        cache_retention,
        break_rates,
        score_against_cost,
        exam_grid,
        carriage,
        brief_pull,
        store_calls,
        fidelity_survival,
        policy_lab,
    )
}


@dataclass(frozen=True)
class Planned:
    """A figure that is laid out and not yet drawn. `file` is the study's own chart, if it is one."""

    drawing: Drawing
    vl_json: bytes
    tables: tuple[str, ...]
    file: str | None


def render_figures(
    study: Study, derived: Derived, cache: MutableMapping[str, bytes] | None = None
) -> dict[str, RenderedFigure]:
    """By name. A built-in chart that the evidence cannot support is left out. Raises InputError.

    `cache` keeps drawn files between builds under hex digests. One thread at a time uses it.
    """
    store = {} if cache is None else cache
    started: dict[str, tuple[Planned, Future[dict[str, bytes]]]] = {}
    # The thread only waits on the renderer's process, which draws one figure while the next is laid out.
    waiter = ThreadPoolExecutor(1)
    try:
        for name in figure_names(study):
            if planned := plan(study, derived, name):
                started[name] = planned, waiter.submit(export, name, planned.vl_json, store)
        return {name: _finished(name, *started[name]) for name in sorted(started)}
    finally:
        waiter.shutdown(cancel_futures=True)


def figure_names(study: Study) -> list[str]:
    """The figures that the study would have if its evidence supported them all."""
    names = list(dict.fromkeys([*BUILT_IN, *own_charts(study), *study.config.figures]))
    first_spelling: dict[str, str] = {}
    for name in names:
        if (other := first_spelling.setdefault(name.lower(), name)) != name:
            cause = f"the figures `{other}` and `{name}` would be one file where letter case is ignored"
            raise InputError(cause, "Rename one", own_charts(study).get(name, CONFIG_FILE))
    return names


def plan(study: Study, derived: Derived, name: str) -> Planned | None:
    """None if the evidence cannot support the figure."""
    selection = study.config.figures.get(name, Selection())
    chart, own = selection.chart or name, own_charts(study)
    if chart not in own and chart not in BUILT_IN:
        close = difflib.get_close_matches(chart, [*BUILT_IN, *own], n=1)
        fix = (
            f'Write `chart = "{close[0]}"`' if close else f"Set `chart` to one of {', '.join(BUILT_IN | own)}"
        )
        raise InputError(
            f"[figures.{name}] asks for the chart `{chart}`, and there is none", fix, CONFIG_FILE
        )
    view = View(study, derived, selection, name)
    with plain_altair():
        drawing = draw_own(study, own[chart], view) if chart in own else BUILT_IN[chart].draw(view)
    if drawing is None:
        return None
    vl_json = specification(drawing.spec, drawing.title, drawing.alt)
    return Planned(drawing, vl_json, tuple(sorted(view.tables_read)), own.get(chart))


def missing_evidence(name: str, study: Study) -> str | None:
    """What an absent figure needs, as a phrase. None if no built-in chart or selection has that name."""
    selection = study.config.figures.get(name)
    module = BUILT_IN.get((selection and selection.chart) or name)
    if module is None:
        return None
    narrowed = selection and (selection.arms or selection.runs or selection.grade or selection.channel)
    return f"{module.NEEDS}" + (f", among the runs that [figures.{name}] selects" if narrowed else "")


def _finished(name: str, planned: Planned, files: Future[dict[str, bytes]]) -> RenderedFigure:
    try:
        drawn = files.result()
    except RenderError as error:
        if planned.file is None:
            raise
        reason = " ".join(str(error).split("\n")[:2])
        raise InputError(f"the chart cannot be drawn: {reason}", "Correct the chart", planned.file) from None
    drawing = planned.drawing
    return RenderedFigure(
        name=name,
        title=drawing.title,
        alt=drawing.alt,
        grades=tuple(grade for grade in GRADES if grade in drawing.runs.values()),
        runs=tuple(sorted(drawing.runs)),
        tables=planned.tables,
        rows=drawing.rows,
        files=drawn,
        own=planned.file is not None,
    )
