"""Each missed question's fact: where it arrived, the summaries that kept it and the one that dropped it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import altair as alt
import polars as pl

from ledgerpress.charts.figure import Canvas, Card, Fact, Figure, Panel, Row, Tab
from ledgerpress.charts.fonts import can_draw
from ledgerpress.charts.marks import (
    DASHES,
    Label,
    aside,
    box,
    glyph,
    layered,
    lettering,
    position,
    strokes,
    symbols,
)
from ledgerpress.charts.palette import GRID, INK, MUTED, RULE, Swatch
from ledgerpress.charts.scales import Span, scale_for
from ledgerpress.charts.theme import SMALL
from ledgerpress.charts.view import View
from ledgerpress.charts.words import fit, listed, plain, wrap
from ledgerpress.formatting import counted, number
from ledgerpress.topics.memory.answer_rows import answer_id

NEEDS = "a question that was missed, in a transcript that has not been redacted"

_RUNS_IN_PRINT = 2
_ROWS_IN_PRINT = 6
_ROWS_ON_SCREEN = 20
_LINE_PX = 14
_MOST_LINES = 4
_MOST_NUMBERED = 6
_CARD_TEXT_PX = 1500
_EVENTS = {
    "arrived": MUTED.called("in the window, word for word"),
    "kept": MUTED.called("kept in a summary or brief", "square"),
    "set_aside": MUTED.called("set aside, but recoverable", "square", hollow=True),
    "hidden": MUTED.called("behind a summary that cannot be read", "half"),
    "dropped": INK.called("dropped", "cross"),
    "asked": INK.called("asked", "diamond", hollow=True),
}
_MISSING = {
    "subject": "what was asked about",
    "answer": "the answer",
    "both": "the answer and what was asked about",
    "link": "the link between the answer and what was asked about",
}
_STILL = {"raw": "still in the window", "brief": "still in a summary or brief", "recoverable": "recoverable"}
_KEYS = ["run", "channel", "question"]


@dataclass(frozen=True)
class _Trail:
    """The last step is the asking. `named` has the channel too, where there are several."""

    steps: Sequence[Row]
    named: str

    @property
    def asked(self) -> Row:
        return self.steps[-1]

    @property
    def loss(self) -> Row | None:
        """The step at which it went for good."""
        gone = len(self.steps) > 1 and self.steps[-2]["event"] == "dropped"
        return self.steps[-2] if gone and self.asked["carriage"] == "absent" else None

    @property
    def heading(self) -> str:
        return f"{self.named} ({self.asked['outcome']})" + (
            f": {text}" if (text := self.asked["text"]) else ""
        )

    @property
    def story(self) -> str:
        first, place = self.steps[0], self.asked["carriage"]
        if first is self.asked:
            return "The fact is nowhere in the text that came before the answer."
        said = [f"Arrived at request {number(first['request'])}."]
        kept = [step for step in self.steps if step["event"] == "kept"]
        for kind in dict.fromkeys(step["kind"] for step in kept):
            notes = [*dict.fromkeys(str(step["brief"]) for step in kept if step["kind"] == kind)]
            some = notes if len(notes) <= _MOST_NUMBERED else [*notes[:2], "…", notes[-1]]
            said.append(f"Kept by {kind} {', '.join(some)}.")
        if loss := self.loss:
            by = f"{_agent(loss)} at request {number(loss['request'])}"
            return " ".join([*said, f"Dropped by {by}, which lost {_MISSING[loss['missing']]}."])
        where = (
            f"Its words were {_STILL[place]} when it was asked for"
            if place in _STILL
            else "Where it then was is unknown"
        )
        return " ".join([*said, where + (", and not fetched." if place == "recoverable" else ".")])


def _agent(step: Row) -> str:
    if step["brief"]:
        return f"{step['kind']} {step['brief']}"
    return f"rotation {step['rotation']}" if step["rotation"] else "an edit or a withdrawal"


def chart(view: View) -> Figure | None:
    steps = view.table("fact_trails").filter(pl.col("outcome") != "correct")
    if not (choice := view.choose(steps["run"].unique(), _RUNS_IN_PRINT, on_screen=24)):
        return None
    steps = steps.filter(choice.filter)
    worded = steps.with_columns(text=pl.lit(None), truth=pl.lit(None))
    if quoting := "fact_text" in view:
        texts = view.table("fact_text").drop("arm", "grade")
        worded = steps = steps.join(texts, on=[*_KEYS, "step"], how="left", maintain_order="left")
    most = _ROWS_ON_SCREEN if view.on_screen else _ROWS_IN_PRINT // len(choice.runs)
    panels, table = [], []
    for run in choice.runs:
        own = worded.filter(run=run["run"])
        trails = [_trail(view, part, own["channel"].n_unique() > 1) for part in own.partition_by(_KEYS)]
        answers = view.table("exam_answers", run=run["run"]).drop_nulls("outcome")
        shown = sorted(trails, key=lambda trail: trail.loss is None)[:most]
        rotations = view.table("rotations", run=run["run"])["request"].drop_nulls().to_list()
        events = {step["event"] for trail in shown for step in trail.steps}
        draw = partial(_draw, shown, view.swatch(run), rotations)
        told = listed([f"{trail.named}: {trail.story}".removesuffix(".") for trail in shown])
        key = [swatch for event, swatch in _EVENTS.items() if event in events]
        facts, tab = _facts(answers, trails, len(shown)), Tab(run["run"], run["label"])
        panels.append(Panel([run], draw, told, run["label"], facts, key, tab=tab))
        table += [
            view.terms.naming(run["label"], run["grade"])
            | {"Question": trail.heading, "Its fact": trail.story}
            for trail in shown
        ]
    notes = [
        "A fact is the answer together with what was asked about, searched for as exact text.",
        "Grey ticks are rotations.",
        "The questions’ words are not published." * (not quoting),
        choice.note,
    ]
    return Figure("Where the fact behind each missed question was lost", panels, steps, notes, table)


def _trail(view: View, steps: pl.DataFrame, with_channel: bool) -> _Trail:
    rows = steps.to_dicts()
    # A browser has fonts for any script, and paper has ours.
    if not view.on_screen and not all(map(can_draw, plain(rows[-1]["text"] or ""))):
        rows[-1]["text"] = None
    channel = f" of {fit(rows[0]['channel'], 90)}" * with_channel
    return _Trail(rows, f"Question {rows[0]['ordinal']}{channel}")


def _facts(answers: pl.DataFrame, trails: Sequence[_Trail], shown: int) -> list[Fact]:
    missed = answers.filter(pl.col("outcome") != "correct").height
    lost = sum(trail.loss is not None for trail in trails)
    near = sum(trail.asked["carriage"] in _STILL for trail in trails)
    beside = f"of {counted(answers.height, 'question')}" + f"; {shown:,} drawn" * (shown < missed)
    facts = [
        Fact("Missed", number(missed), beside, f"{missed:,} missed {beside}"),
        Fact("Fact was dropped", number(lost), "before the question came", f"{lost:,} dropped"),
        Fact("Words were within reach", number(near), "and still missed"),
    ]
    return facts + [Fact("Not traced", number(missed - lost - near))] * (lost + near < missed)


def _card(trail: _Trail, step: Row) -> Card:
    event: str = step["event"]
    what = {"kept": f"kept by {_agent(step)}", "dropped": f"dropped by {_agent(step)}"}.get(event, event)
    fields = {"Request": number(step["request"]), "Lost": _MISSING.get(step["missing"], "")}
    text = fit(step["text"] or "", _CARD_TEXT_PX)
    if event == "asked":
        fields |= {"Outcome": step["outcome"], "The truth": fit(step["truth"] or "", _CARD_TEXT_PX)}
    else:
        fields["All that it still held" if event == "dropped" else "Its words"] = text
    return Card(f"{trail.named}: {what.replace('_', ' ')}", fields)


def _draw(trails: Sequence[_Trail], hue: Swatch, rotations: Sequence[int], canvas: Canvas) -> alt.LayerChart:
    right = canvas.width - 1
    x = scale_for(Span([trail.asked["request"] for trail in trails], "count", "Request"), 8, right - 8)
    ticks = {round(x.pixel(request) / 4): request for request in rotations if request <= x.high}.values()
    labels: list[Label] = []
    rules, cuts, held, gone, marks = (list[Row]() for _ in range(5))
    y = 0.0
    for trail in trails:
        rules.append(box(1, right, y, y, GRID))
        for text in _lines(wrap(trail.heading, right, bold=True)):
            labels.append(Label(text, 0, y := y + _LINE_PX, bold=True))
        y += 19
        cuts += [box(request, request, y - 8, y + 8, RULE) for request in ticks]
        steps = [step for step in trail.steps if step["request"] is not None]
        for step, later in pairwise(steps):
            in_window = step["carriage"] in ("raw", "brief")
            span = box(step["request"], later["request"], y, y, hue if in_window else RULE)
            (held if in_window else gone).append(span)
        lead = trail.loss or trail.asked
        for step in steps:
            swatch = _EVENTS.get(step["event"], _EVENTS["arrived"])
            swatch = hue.called("", swatch.shape, swatch.hollow) if swatch.light == MUTED.light else swatch
            mark = {"event": step["event"], "x": step["request"], "y": y, "card": _card(trail, step)}
            marks.append(mark | glyph(swatch, 6 if step is lead else 4.5))
            marks[-1]["card_id"] = answer_id(step) if step is lead else None
        y += 4
        for text in wrap(trail.story, right, SMALL):
            labels.append(aside(text, 0, y := y + _LINE_PX))
        y += 11
    at = position(x)
    lines = [strokes(cuts, at), strokes(gone, at, strokeDash=DASHES), strokes(held, at, strokeWidth=2.5)]
    layers = [strokes(rules, position()), *lines, symbols(marks, at, opacity=1), lettering(labels)]
    return layered(layers, canvas.width, y)


def _lines(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], "…"]
