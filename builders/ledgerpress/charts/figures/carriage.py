"""Where the truth was when each question was answered, and how those answers fared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import altair as alt
import polars as pl

from ledgerpress.charts.answer_grid import by_channel, choose_answers
from ledgerpress.charts.marks import Label, Row, aside, boxes, position
from ledgerpress.charts.page import Drawing, Key, Section, page
from ledgerpress.charts.palette import OUTCOMES
from ledgerpress.charts.rows import Entry, Rows
from ledgerpress.charts.theme import SMALL
from ledgerpress.charts.view import View
from ledgerpress.charts.words import listed, width

_PLACES = {
    "raw": "visible raw",
    "brief": "in a brief",
    "recoverable": "recoverable",
    "absent": "absent",
    "not_attributed": "not attributed",
}


def draw(view: View) -> Drawing | None:
    choice, counts, notes = choose_answers(
        view, view["carriage"].filter(pl.col("carriage").is_in(list(_PLACES)))
    )
    if not choice:
        return None
    sections = []
    for grade, runs in choice.by_grade.items():
        grids = [_grid(runs, channel, part) for channel, part in by_channel(counts.filter(grade=grade))]
        told = " ".join(sentence for _, sentence in grids)
        sections.append(Section(runs, [chart for chart, _ in grids], told, counts.filter(grade=grade).height))
    return page(
        view,
        "Answers by where the truth was at the time",
        sections,
        ["A bar’s length is the number of questions. Beside it: correct, of those asked.", *notes],
        [Key(replace(swatch, shape="square")) for swatch in OUTCOMES.values()],
    )


def _grid(runs: Sequence[Row], channel: str, counts: pl.DataFrame) -> tuple[alt.LayerChart, str]:
    sat = set(counts["run"])
    rows = Rows([Entry(run["label"], data=run) for run in runs if run["run"] in sat], corner=channel)
    places = [place for place in _PLACES if place != "not_attributed" or place in set(counts["carriage"])]
    pitch = (rows.right - rows.left) / len(places)
    most = max(counts["questions"])
    per_question = max(4.0, pitch - width(f"{most}/{most}", SMALL) - 12) / most
    labels = [aside(_PLACES[place], rows.left + at * pitch, -8) for at, place in enumerate(places)]
    bars, told = [], []
    for run, y in rows.plotted:
        found = {row["carriage"]: row for row in counts.filter(run=run["run"]).to_dicts()}
        clauses = []
        for at, place in enumerate(places):
            x = rows.left + at * pitch
            if not (row := found.get(place)) or not row["questions"]:
                labels.append(aside("none", x, y))
                continue
            for outcome in (outcome for outcome in OUTCOMES if row[outcome]):
                end = x + row[outcome] * per_question
                box = {"x": x, "x2": end, "y": y - 6, "y2": y + 6, "color": OUTCOMES[outcome].light}
                bars.append(
                    {"run": run["run"], "carriage": place, "outcome": outcome, "answers": row[outcome]} | box
                )
                x = end
            labels.append(Label(f"{row['correct']}/{row['questions']}", x + 4, y, size=SMALL))
            clauses.append(f"{row['correct']} of {row['questions']} {_PLACES[place]}")
        told.append(f"{run['label']} got {', '.join(clauses)}")
    chart = rows.chart([boxes(bars, position(None, None))], labels)
    return chart, f"{channel}: {listed(told)}" if channel else listed(told)
