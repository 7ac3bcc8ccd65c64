"""Whether answers follow what the briefs put side by side.

A grid compares the runs. On screen each run also has a loom, which ties its answers to its briefs and would
take a third of a printed page.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import altair as alt
import polars as pl

from ledgerpress.charts.figure import Canvas, Card, Fact, Figure, Follow, Panel, Row, Tab
from ledgerpress.charts.marks import (
    DASHES,
    aside,
    box,
    boxes,
    glyph,
    layered,
    lettering,
    line,
    position,
    strokes,
    symbols,
)
from ledgerpress.charts.palette import GREEN, RULE, WINE
from ledgerpress.charts.rows import LabelledRow
from ledgerpress.charts.scales import Span, scale_for
from ledgerpress.charts.view import View
from ledgerpress.charts.words import listed
from ledgerpress.formatting import NOT_AVAILABLE, number
from ledgerpress.topics.memory.answer_rows import (
    MOST_QUESTIONS,
    OUTCOMES,
    AnswerGrid,
    choose_answers,
    out_of,
    recovery,
    sittings,
)

NEEDS = "questions that name a `subject`, and runs whose briefs or summaries can be read"

LINKS = {
    "seated": GREEN.called("files together in one brief", "square"),
    "pulled": WINE.called("wrong answer found in another brief", hollow=True),
}
_KEY = [*OUTCOMES.values(), *LINKS.values()]
_MARGINS = {
    "together": ("seated_correct", "seated"),
    "apart": ("unseated_correct", "unseated"),
    "traced": ("pulled", "wrong"),
}
_COLUMNS = ("run", "grade", "channel", "question", "ordinal", "outcome", "link", "kind", "brief", "request")


def chart(view: View) -> Figure | None:
    pulls = view.table("brief_pull")
    judged = view.table("exam_answers").join(pulls, on=["run", "channel"], how="semi", maintain_order="left")
    judged = judged.drop_nulls("outcome").filter(pl.col("seated").is_not_null().any().over("run", "channel"))
    choice, answers, note = choose_answers(view, judged, on_screen=12)
    if not choice:
        return None
    links = view.table("brief_links").filter(choice.filter)
    grids, looms, table = [], [], []
    for runs, name, part in sittings(choice, answers):
        channel = part["channel"][0]
        counts = {row["run"]: row for row in pulls.filter(channel=channel).to_dicts()}
        runs = [run | counts[run["run"]] for run in runs]
        cards: dict[tuple[str, int], Card] = {}
        for run in runs:
            own = part.filter(run=run["run"]).sort("ordinal").to_dicts()
            ties = links.filter(run=run["run"], channel=channel).to_dicts()
            cards |= {(run["run"], answer["ordinal"]): _card(run, answer, ties) for answer in own}
            if view.on_screen:
                looms.append((run["pulled"] or 0, _loom_panel(view, run, name, own, ties)))
        graded = {view.terms.grade.capitalize(): runs[0]["grade"]}
        table += [{"Answer": title, **graded, **fields} for title, fields in cards.values()]
        told = listed([*map(_told, runs)])
        grids.append(
            Panel(runs, partial(_grid, runs, part, cards), told, name, key=_KEY, tab=Tab("all", "All runs"))
        )
    notes = [
        "Together and apart count correct answers, by whether one brief held both files. Traced counts wrong "
        "answers found in a brief that lacks the file asked about, which suggests their source and does not "
        "prove it.",
        note,
    ]
    first = max(looms, key=lambda loom: loom[0])[1].tab if looms else None
    plotted = links.select(_COLUMNS) if links.height else answers.select(_COLUMNS[:6])
    panels = [*(panel for _, panel in looms), *grids]
    return Figure(
        "Answers against what the briefs put together",
        panels,
        plotted,
        notes,
        table,
        first.id if first else None,
    )


def _margins(run: Row) -> list[str]:
    return [out_of(run, *columns) for columns in _MARGINS.values()]


def _told(run: Row) -> str:
    together, apart, traced = _margins(run)
    pulled = f", and {traced} wrong answers trace to a brief" if run["pulled"] else ""
    return f"{run['label']} got {together} with the files together and {apart} with them apart{pulled}"


def _brief(link: Row | None) -> str:
    if link is None:
        return ""
    first, last = link["covers_first_request"], link["covers_last_request"]
    span = f"request {number(first)}" if first == last else f"requests {number(first)} to {number(last)}"
    return f"{link['kind']} {number(link['brief'])}" + (
        "" if None in (first, last) else f", which covers {span}"
    )


def _card(run: Row, answer: Row, ties: Sequence[Row]) -> Card:
    own = {tie["link"]: tie for tie in ties if tie["question"] == answer["question"]}
    unlinked = "no brief" if answer["seated"] is False else NOT_AVAILABLE
    fields = {
        "Outcome": answer["outcome"],
        "Files together in": _brief(own.get("seated")) or unlinked,
        "Wrong answer found in": _brief(own.get("pulled")),
        "Material arrived": "" if answer["truth_request"] is None else f"request {answer['truth_request']:,}",
    }
    return Card(f"{run['label']}, question {answer['ordinal']}", fields)


def _grid(
    runs: Sequence[Row], answers: pl.DataFrame, cards: dict[tuple[str, int], Card], canvas: Canvas
) -> alt.LayerChart:
    grid = AnswerGrid(
        answers, [LabelledRow(run["label"], _margins(run), run) for run in runs], [*_MARGINS], canvas
    )
    half = grid.pitch / 2 - 0.5
    reach = min(9, (grid.rows.edges[1] - grid.rows.edges[0]) / 2 - 0.5)
    spots = [(cell["x"], cell["y"]) for cell in grid.cells if cell["seated"]]
    seats = [box(x - half, x + half, y - reach, y + reach, LINKS["seated"]) for x, y in spots]
    ring = glyph(LINKS["pulled"], min(half, reach))
    marks = [{"x": cell["x"], "y": cell["y"]} | ring for cell in grid.cells if cell["pulled"]]
    marks += [grid.mark(cell, cards[cell["run"], cell["ordinal"]]) for cell in grid.cells]
    return grid.chart([boxes(seats, position(), fillOpacity=0.3), symbols(marks, position())])


def _loom_panel(view: View, run: Row, channel: str, answers: list[Row], ties: list[Row]) -> Panel:
    score = view.table("exam_scores", run=run["run"], channel=run["channel"]).row(0, named=True)
    facts = [
        Fact("Correct", out_of(score), f"recovery: {recovery(score)}"),
        Fact(
            "Files together in a brief",
            number(run["seated"]),
            f"questions; {number(run['seated_correct'])} correct",
        ),
        Fact("Files apart", number(run["unseated"]), f"questions; {number(run['unseated_correct'])} correct"),
        Fact("Wrong", number(run["wrong"]), f"{number(run['pulled'])} found in a brief"),
    ]
    if len(answers) > MOST_QUESTIONS:
        facts[0] = facts[0]._replace(beside=f"{facts[0].beside}\nthe first {MOST_QUESTIONS} are drawn")
    answers = answers[:MOST_QUESTIONS]
    drawn = {answer["ordinal"] for answer in answers}
    ties = [tie for tie in ties if tie["request"] is not None and tie["ordinal"] in drawn]
    story = "Question {} was answered with a pair from {}. The file asked about is not in it."
    stories = {
        str(tie["ordinal"]): ("Trace the next", story.format(tie["ordinal"], _brief(tie)))
        for tie in sorted(ties, key=lambda tie: tie["ordinal"])
        if tie["link"] == "pulled"
    }
    hint = "Each press follows one back to the brief that supplied it."
    follow = Follow("Trace a wrong answer", stories, hint, stepwise=True) if stories else None
    label = run["label"] + (channel and f" ({channel})")
    tab = Tab(run["run"] + (channel and f" {channel}"), label)
    draw = partial(_loom, run, answers, ties)
    return Panel([run], draw, _told(run) + ".", label, facts, _KEY, tab=tab, follow=follow)


def _loom(run: Row, answers: list[Row], ties: list[Row], canvas: Canvas) -> alt.LayerChart:
    requests = Span([run["requests"], *(tie["request"] for tie in ties)], "count", "")
    x = scale_for(requests, 12, canvas.width - 14)
    top, foot, pitch = 38, canvas.height - 35, (canvas.width - 2) / len(answers)
    columns = {answer["ordinal"]: 1 + (at + 0.5) * pitch for at, answer in enumerate(answers)}
    labels = [aside("Briefs and summaries, over the requests that they cover", 0, 7)]
    labels += [aside(number(tick), x.pixel(tick), top - 14, "center") for tick in x.ticks]
    labels += [
        aside(str(n), at, foot + 28, "center") for n, at in list(columns.items())[:: int(15 / pitch) + 1]
    ]
    labels.append(aside("Question", canvas.width - 1, foot + 47, "right"))
    threads: dict[str, list[Row]] = {kind: [] for kind in LINKS}
    seats, marks = [], []
    for number_of_thread, tie in enumerate(ties):
        # Many briefs can be written at one request, so each is placed over the material that it covers.
        ends = [tie["covers_first_request"], tie["covers_last_request"]]
        head, tail = x.pixel(tie["request"] if None in ends else sum(ends) / 2), columns[tie["ordinal"]]
        pulled = tie["link"] == "pulled"
        group = {"group": str(tie["ordinal"]) if pulled else "seated"}
        bends = ((head, top), (head, top + 50), (tail, foot - 50), (tail, foot))
        threads[tie["link"]] += [
            {"x": across, "y": y, "thread": number_of_thread} | group for across, y in bends
        ]
        marks.append({"x": head, "y": top} | glyph(LINKS[tie["link"]], 5.5 if pulled else 4) | group)
    for answer in answers:
        at, mark = columns[answer["ordinal"]], glyph(OUTCOMES[answer["outcome"]], min(6.5, pitch / 2 - 1))
        if answer["seated"]:
            seats.append(box(at - pitch / 2 + 0.5, at + pitch / 2 - 0.5, foot, foot + 37, LINKS["seated"]))
        marks.append(
            {"x": at, "y": foot + 12, "card": _card(run, answer, ties), "group": str(answer["ordinal"])}
            | mark
        )
    along = position() | {
        "detail": {"field": "thread", "type": "nominal"},
        "order": {"field": "y", "type": "quantitative"},
    }
    layers = [
        strokes([box(1, canvas.width - 1, top, top, RULE)], position()),
        boxes(seats, position(), fillOpacity=0.2, cornerRadius=3),
        line(threads["seated"], along, LINKS["seated"], interpolate="basis", strokeWidth=1),
        line(
            threads["pulled"], along, LINKS["pulled"], interpolate="basis", strokeWidth=1.9, strokeDash=DASHES
        ),
        symbols(marks, position()),
        lettering(labels),
    ]
    return layered(layers, canvas.width, foot + 54)
