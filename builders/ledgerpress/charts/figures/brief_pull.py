"""Whether answers follow what the briefs put side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import altair as alt
import polars as pl

from ledgerpress.charts.answer_grid import answer_grid, by_channel, choose_answers
from ledgerpress.charts.marks import Row, boxes, glyph, position, symbols
from ledgerpress.charts.page import Drawing, Key, Section, page
from ledgerpress.charts.palette import BRIEFS, OUTCOMES, tint
from ledgerpress.charts.view import View
from ledgerpress.charts.words import listed
from ledgerpress.formatting import NOT_AVAILABLE

_TOGETHER = replace(BRIEFS["together"], light=tint(BRIEFS["together"].light, 0.3))
_PULLED = replace(BRIEFS["pulled"], shape="circle")
_MARGINS = ("together", "apart", "traced")


def draw(view: View) -> Drawing | None:
    pulls = view["brief_pull"].drop_nulls("seated")
    judged = view["exam_answers"].join(pulls, on=["run", "channel"], how="semi", maintain_order="left")
    choice, answers, notes = choose_answers(
        view, judged.filter(pl.col("seated").is_not_null().any().over("run"))
    )
    if not choice:
        return None
    sections = []
    for grade, runs in choice.by_grade.items():
        grids = [
            _grid(runs, channel, part, pulls) for channel, part in by_channel(answers.filter(grade=grade))
        ]
        told = " ".join(sentence for _, sentence in grids)
        sections.append(
            Section(runs, [chart for chart, _ in grids], told, answers.filter(grade=grade).height)
        )
    reading = (
        "The columns count correct answers where the files were together and where they were apart, and "
        "wrong answers traced to a brief that lacks the file asked about."
    )
    key = [*map(Key, OUTCOMES.values()), Key(_TOGETHER), Key(_PULLED, hollow=True)]
    return page(view, "Answers against what the briefs put together", sections, [reading, *notes], key)


def _grid(
    runs: Sequence[Row], channel: str, answers: pl.DataFrame, pulls: pl.DataFrame
) -> tuple[alt.LayerChart, str]:
    counts = {row["run"]: row for row in pulls.filter(channel=answers["channel"][0]).to_dicts()}

    def margins(run: Row) -> list[str]:
        row = counts[run["run"]]
        pairs = (("seated_correct", "seated"), ("unseated_correct", "unseated"), ("pulled", "wrong"))
        return [
            NOT_AVAILABLE if row[part] is None else f"{row[part]:,} of {row[whole]:,}"
            for part, whole in pairs
        ]

    grid = answer_grid(answers, runs, channel, _MARGINS, margins)
    reach = grid.row_height / 2 - 0.5
    half = grid.pitch / 2 - 0.5
    seats = [
        {"x": x - half, "x2": x + half, "y": y - reach, "y2": y + reach, "color": _TOGETHER.light}
        for x, y in ((cell["x"], cell["y"]) for cell in grid.cells if cell["seated"])
    ]
    ring = glyph(_PULLED, min(8, half, reach), hollow=True)
    rings = [{"x": cell["x"], "y": cell["y"]} | ring for cell in grid.cells if cell["pulled"]]
    pixels = position(None, None)
    chart = grid.chart([boxes(seats, pixels), symbols([*rings, *grid.outcomes], pixels)])
    told = [
        f"{run['label']} got {together} with the files together and {apart} with them apart"
        + (f", and {traced} wrong answers trace to a brief" if counts[run["run"]]["pulled"] else "")
        for run, _ in grid.rows.plotted
        for together, apart, traced in [margins(run)]
    ]
    return chart, f"{channel}: {listed(told)}" if channel else listed(told)
