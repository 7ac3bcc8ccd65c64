"""Answers laid out with a row for each run and a column for each question."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import altair as alt
import polars as pl

from ledgerpress.charts.marks import Label, Row, aside, glyph, position, strokes
from ledgerpress.charts.palette import GRID, OUTCOMES
from ledgerpress.charts.rows import MOST_ROWS, ROW_HEIGHT, Entry, Rows
from ledgerpress.charts.theme import INNER_WIDTH, SMALL
from ledgerpress.charts.view import Choice, View
from ledgerpress.charts.words import fit

MOST_CHANNELS = 4
_MOST_ANSWER_ROWS = 36
_NARROWEST_COLUMN = 14
_WIDEST_COLUMN = 40


@dataclass(frozen=True)
class AnswerGrid:
    """`cells` are the answers that fit, each with its pixel in `x` and `y`. `columns` maps ordinal to `x`."""

    rows: Rows
    columns: dict[int, float]
    pitch: float
    row_height: int
    cells: list[Row]

    @property
    def outcomes(self) -> list[Row]:
        kept = ("run", "ordinal", "outcome", "x", "y")
        return [{key: cell[key] for key in kept} | glyph(OUTCOMES[cell["outcome"]], 5) for cell in self.cells]

    def chart(self, layers: Iterable[alt.Chart], labels: Iterable[Label] = ()) -> alt.LayerChart:
        rules = [
            {"x": 1, "x2": INNER_WIDTH - 1, "y": y, "y2": y, "color": GRID.light}
            for y in range(0, (len(self.rows.plotted) + 1) * self.row_height, self.row_height)
        ]
        return self.rows.chart([strokes(rules, position(None, None)), *layers], labels)


def choose_answers(view: View, answers: pl.DataFrame) -> tuple[Choice, pl.DataFrame, list[str | None]]:
    """As many channels and runs as fit a page, their rows of `answers`, and the notes that say so."""
    channels = sorted(set(answers["channel"]))
    answers = answers.filter(pl.col("channel").is_in(channels[:MOST_CHANNELS]))
    most_sat = max(answers.group_by("run").agg(pl.col("channel").n_unique())["channel"], default=1)
    choice = view.choose(
        answers["run"].unique(), max(1, (MOST_ROWS if most_sat == 1 else _MOST_ANSWER_ROWS) // most_sat)
    )
    cut = f"Showing the first {MOST_CHANNELS} of {len(channels):,} channels by name."
    return (
        choice,
        answers.filter(choice.filter),
        [cut if len(channels) > MOST_CHANNELS else None, choice.note],
    )


def by_channel(answers: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    """Each channel's rows under its name, which is left empty for a lone exam."""
    channels = sorted(set(answers["channel"]))
    return [("" if channels == ["exam"] else name, answers.filter(channel=name)) for name in channels]


def answer_grid(
    answers: pl.DataFrame,
    runs: Sequence[Row],
    channel: str,
    margins: Sequence[str],
    margin_of: Callable[[Row], Sequence[str]],
    footer: Sequence[Entry] = (),
) -> AnswerGrid:
    """`answers` are rows of `exam_answers` in one grade and channel."""
    sat = set(answers["run"])
    # Several channels must share the page.
    height = 14 if channel and len(sat) > 6 else ROW_HEIGHT
    entries = [Entry(run["label"], margin_of(run), run, height=height) for run in runs if run["run"] in sat]
    rows = Rows([*entries, *footer], margins, corner=channel)
    ordinals = sorted(set(answers["ordinal"]))
    room = rows.right - rows.left
    shown = ordinals[: room // (_NARROWEST_COLUMN + 6 * max(0, len(str(ordinals[:40][-1])) - 2))]
    pitch = min(_WIDEST_COLUMN, room / len(shown))
    columns = {ordinal: round(rows.left + (at + 0.5) * pitch, 1) for at, ordinal in enumerate(shown)}

    caption = "Question" if shown == ordinals else f"The first {len(shown)} of {len(ordinals):,} questions"
    caption += ", oldest material first" if answers["stage"].count() else ""
    rows.labels.append(aside(fit(caption, INNER_WIDTH - rows.left, SMALL), rows.left, -22))
    rows.labels += [aside(str(ordinal), x, -8, "center") for ordinal, x in columns.items()]

    heights = {run["run"]: y for run, y in rows.plotted}
    cells = [
        answer | {"x": columns[answer["ordinal"]], "y": heights[answer["run"]]}
        for answer in answers.drop_nulls("outcome").to_dicts()
        if answer["ordinal"] in columns
    ]
    return AnswerGrid(rows, columns, pitch, height, cells)
