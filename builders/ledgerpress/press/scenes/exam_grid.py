"""The exam grid: every run's outcome on every question, with the totals in the margins."""

from __future__ import annotations

import polars as pl

from ledgerpress.charts.palette import OUTCOMES
from ledgerpress.formatting import counted, number
from ledgerpress.press.scenes import wording
from ledgerpress.press.scenes.kind import Cast, Deck, Drawing, Row, SceneKind, Table, runs_in

_MOST_QUESTIONS = 80
_CARRIAGE = {
    "raw": "in the window",
    "brief": "in a brief or summary",
    "recoverable": "out of the window, but recoverable",
    "absent": "gone from the window",
}
_FIELDS = ("Outcome", "Question", "Stage", "The truth was", "Run’s score", "Recovery")
_CSV_COLUMNS = ("run", "grade", "channel", "question", "ordinal", "stage", "outcome", "stale", "carriage")


def _draw(cast: Cast) -> Drawing:
    answers = cast.of_all("exam_answers").drop_nulls("outcome")
    scores = {(row["run"], row["channel"]): row for row in cast.of_all("exam_scores").to_dicts()}
    grids, notes = [], []
    for grade, runs in cast.by_grade().items():
        of_grade = answers.filter(pl.col("grade") == grade)
        for channel in of_grade["channel"].unique().sort():
            given = of_grade.filter(pl.col("channel") == channel)
            sitters = [run | scores[run["run"], channel] for run in runs if (run["run"], channel) in scores]
            grids.append({"grade": grade, "channel": channel} | _grid(sitters, given))
            if (asked := given["question"].n_unique()) > _MOST_QUESTIONS:
                notes.append(
                    f"The first {_MOST_QUESTIONS} of {number(asked)} questions are drawn; scores count all."
                )
    table = Table(
        (
            "Run",
            "Grade",
            "Channel",
            "Correct",
            "Partial",
            "Wrong",
            "Abstained",
            "Recovery",
            "Outcomes in order",
        ),
        [
            (
                *(row["run"][key] for key in ("label", "grade", "channel")),
                wording.score(row["run"]),
                *(number(row["run"][outcome]) for outcome in ("partial", "wrong", "abstained")),
                wording.recovery(row["run"]),
                ", ".join(outcome or "not asked" for outcome in row["outcomes"]),
            )
            for grid in grids
            for row in grid["rows"]
        ],
        words=("Run", "Grade", "Channel", "Recovery", "Outcomes in order"),
    )
    view = {"grids": grids, "several_channels": answers["channel"].n_unique() > 1}
    return Drawing(view, table, answers.select(_CSV_COLUMNS), notes)


def _grid(runs: list[Row], given: pl.DataFrame) -> Row:
    asked = given.sort("ordinal", "question").unique("question", keep="first", maintain_order=True)
    questions = asked.head(_MOST_QUESTIONS).to_dicts()
    cells = {(row["run"], row["question"]): row for row in given.to_dicts()}
    runs = [run for run in runs if run["run"] in set(given["run"])]
    rows: list[Row] = []
    cards = []
    for run in runs:
        answers = [cells.get((run["run"], question["question"])) for question in questions]
        rows.append({"run": run, "outcomes": [answer and answer["outcome"] for answer in answers]})
        cards += [_card(run, question, answer) for question, answer in zip(questions, answers, strict=True)]
    columns = [
        _column(question, [row["outcomes"][index] for row in rows])
        for index, question in enumerate(questions)
    ]
    return {
        "rows": rows,
        "columns": columns,
        "by_age": all(question["stage"] is not None for question in questions),
        "deck": Deck(_FIELDS, cards, row=len(questions)),
    }


def _column(question: Row, outcomes: list[str | None]) -> Row:
    """The margin counts the runs that are drawn, which a selection may make fewer than the study's."""
    counts = ", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in OUTCOMES if outcome in outcomes)
    runs = counted(len(outcomes) - outcomes.count(None), "run")
    stage = "" if question["stage"] is None else f", from stage {question['stage']}"
    return {
        "ordinal": question["ordinal"],
        "correct": outcomes.count("correct"),
        "summary": f"Question {question['ordinal']} ({question['question']}{stage}) in {runs}: {counts}.",
    }


def _card(run: Row, question: Row, answer: Row | None) -> tuple[str, ...]:
    outcome = (
        "not asked" if answer is None else answer["outcome"] + (" (stale value)" if answer["stale"] else "")
    )
    return (
        f"{run['label']}, question {question['ordinal']}",
        outcome,
        question["question"],
        "" if question["stage"] is None else number(question["stage"]),
        "" if answer is None else _CARRIAGE.get(answer["carriage"], ""),
        wording.score(run),
        wording.recovery(run),
    )


SCENE = SceneKind(
    name="exam_grid",
    title="The exam, question by question",
    needs="an outcome for each question: answers in the transcripts, or a graded CSV",
    drawable=lambda frames: runs_in(frames, "exam_answers", "outcome"),
    draw=_draw,
    most_runs=30,
)
