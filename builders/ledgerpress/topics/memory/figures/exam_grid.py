"""Every answer of every run, with the totals of each run and each question."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import altair as alt
import polars as pl

from ledgerpress.charts.figure import Canvas, Card, Figure, Follow, Panel, Row, Tab
from ledgerpress.charts.marks import position, symbols
from ledgerpress.charts.rows import LabelledRow
from ledgerpress.charts.view import View
from ledgerpress.charts.words import fit, listed
from ledgerpress.formatting import counted, number
from ledgerpress.topics.memory.answer_rows import (
    MOST_QUESTIONS,
    OUTCOMES,
    PLACES,
    AnswerGrid,
    choose_answers,
    out_of,
    recovery,
    sittings,
)

NEEDS = "an answer to each question: declare the questions, or give a CSV of graded answers"

_COLUMNS = ("run", "grade", "channel", "question", "ordinal", "stage", "outcome", "stale", "carriage")


def chart(view: View) -> Figure | None:
    choice, answers, note = choose_answers(view, view.table("exam_answers").drop_nulls("outcome"))
    if not choice:
        return None
    scores = view.table("exam_scores").filter(choice.filter)
    plotted, answers = answers.select(_COLUMNS), _with_losses(view, answers)
    panels, table = [], []
    for runs, name, part in sittings(choice, answers):
        scored = {row["run"]: row for row in scores.filter(channel=part["channel"][0]).to_dicts()}
        sitters = [run | scored[run["run"]] for run in runs]
        panels.append(
            _panel(sitters, name, part, Tab(name, name) if answers["exam"].n_unique() > 1 else None)
        )
        table += [
            view.terms.naming(run["label"], run["grade"])
            | {"Channel": run["channel"], "Correct": out_of(run)}
            | {outcome.title(): number(run[outcome]) for outcome in ("partial", "wrong", "abstained")}
            | {"Recovery": recovery(run)}
            | {"Outcomes in order": ", ".join(part.filter(run=run["run"]).sort("ordinal")["outcome"])}
            for run in sitters
        ]
    answered = view.table("exam_answers").filter(choice.filter)["channel"]
    totals_only = fit(", ".join(sorted(set(scores["channel"]) - set(answered))), 200)
    notes = [
        "A partial answer scores zero.",
        totals_only and f"Not shown, since the evidence has totals only: {totals_only}.",
        note,
    ]
    return Figure("The outcome of each question in each run", panels, plotted, notes, table)


def _with_losses(view: View, answers: pl.DataFrame) -> pl.DataFrame:
    """With the request at which each fact was last dropped, and the question's words if they are public."""
    keys = ["run", "channel", "question"]
    dropped = view.table("fact_trails", event="dropped").group_by(keys).agg(dropped_at=pl.max("request"))
    answers = answers.join(dropped, on=keys, how="left", maintain_order="left")
    if "fact_text" not in view:
        return answers.with_columns(text=pl.lit(None))
    asked = view.table("fact_text").drop_nulls("truth").select(*keys, "text")
    return answers.join(asked, on=keys, how="left", maintain_order="left")


def _panel(runs: Sequence[Row], channel: str, answers: pl.DataFrame, tab: Tab | None) -> Panel:
    by_id = {run["run"]: run for run in runs}

    def draw(canvas: Canvas) -> alt.LayerChart:
        rows = [
            LabelledRow(
                run["label"], [out_of(run)], run, note=f"Recovery: {recovery(run)}" * canvas.on_screen
            )
            for run in runs
        ]
        footer = [LabelledRow("Runs correct", data={"footer": True})] * (len(runs) > 1)
        grid = AnswerGrid(answers, rows + footer, ["correct"], canvas)
        marks = [grid.mark(cell, _card(by_id[cell["run"]], cell)) for cell in grid.cells]
        correct = Counter(answers.filter(outcome="correct")["ordinal"])
        totals = grid.across(grid.rows.plotted[-1][1], correct) if footer else []
        return grid.chart([symbols(marks, position())], totals)

    questions = answers.sort("ordinal", maintain_order=True).partition_by("ordinal")[:MOST_QUESTIONS]
    choices = {str(part["ordinal"][0]): (str(part["ordinal"][0]), _summary(part)) for part in questions}
    follow = Follow("Follow a question", choices, "Or select any mark, to follow its column.")
    told = listed([f"{run['label']} got {out_of(run)}" for run in runs])
    return Panel(runs, draw, told, channel, key=list(OUTCOMES.values()), tab=tab, follow=follow)


def _summary(answers: pl.DataFrame) -> str:
    """Of the runs that are drawn, which a selection may make fewer than the study's."""
    first, outcomes = answers.row(0, named=True), Counter(answers["outcome"])
    counts = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in OUTCOMES if outcome in outcomes)
    stage = "" if first["stage"] is None else f", from stage {first['stage']}"
    runs = counted(answers.height, "run")
    return f"Question {first['ordinal']} ({first['question']}{stage}) in {runs}: {counts}."


def _card(run: Row, answer: Row) -> Card:
    is_absent = answer["carriage"] == "absent"
    fields = {
        "Outcome": answer["outcome"] + (" (stale value)" if answer["stale"] else ""),
        "Question": fit(answer["text"] or answer["question"], 900),
        "Stage": "" if answer["stage"] is None else number(answer["stage"]),
        "The truth was": PLACES.get(answer["carriage"], ""),
        "Dropped at request": number(answer["dropped_at"]) * bool(answer["dropped_at"] and is_absent),
        "Run’s score": out_of(run),
        "Recovery": recovery(run),
    }
    return Card(f"{run['label']}, question {answer['ordinal']}", fields)
