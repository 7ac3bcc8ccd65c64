"""Every answer of every run, with the totals of each run and each question."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import altair as alt
import polars as pl

from ledgerpress.charts.answer_grid import answer_grid, by_channel, choose_answers
from ledgerpress.charts.marks import Label, Row, position, symbols
from ledgerpress.charts.page import Drawing, Key, Section, page
from ledgerpress.charts.palette import OUTCOMES
from ledgerpress.charts.rows import ROW_HEIGHT, Entry
from ledgerpress.charts.view import Choice, View
from ledgerpress.charts.words import fit, listed


def draw(view: View) -> Drawing | None:
    choice, answers, notes = choose_answers(view, view["exam_answers"])
    if not choice:
        return None
    sections = []
    for grade, runs in choice.by_grade.items():
        grids = [_grid(runs, channel, part) for channel, part in by_channel(answers.filter(grade=grade))]
        told = " ".join(sentence for _, sentence in grids)
        sections.append(
            Section(runs, [chart for chart, _ in grids], told, answers.filter(grade=grade).height)
        )
    return page(
        view,
        "The outcome of each question in each run",
        sections,
        ["A partial answer scores zero.", _totals_only(view, choice), *notes],
        [Key(swatch) for swatch in OUTCOMES.values()],
    )


def _totals_only(view: View, choice: Choice) -> str | None:
    scored, answered = (
        set(view[table].filter(choice.filter)["channel"]) for table in ("exam_scores", "exam_answers")
    )
    channels = fit(", ".join(sorted(scored - answered)), 200)
    return f"Not shown, since the evidence has totals only: {channels}." if channels else None


def _grid(runs: Sequence[Row], channel: str, answers: pl.DataFrame) -> tuple[alt.LayerChart, str]:
    correct = answers.filter(outcome="correct")
    asked, right = Counter(answers["run"]), Counter(correct["run"])

    def score(run: Row) -> tuple[str]:
        return (f"{right[run['run']]:,} of {asked[run['run']]:,}",)

    footer = [Entry("runs correct", heading=True)] if len(asked) > 1 else []
    grid = answer_grid(answers, runs, channel, ("correct",), score, footer)
    by_question = Counter(correct["ordinal"])
    totals = [
        Label(str(by_question[ordinal]), x, grid.rows.height - ROW_HEIGHT / 2, "center", bold=True)
        for ordinal, x in grid.columns.items()
        if footer
    ]
    chart = grid.chart([symbols(grid.outcomes, position(None, None))], totals)
    told = listed([f"{run['label']} got {score(run)[0]}" for run in runs if run["run"] in asked])
    return chart, f"{channel}: {told}" if channel else told
