"""The frame around every figure: its title, notes and key, and a labelled section for each grade."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt

from ledgerpress.charts import words
from ledgerpress.charts.export import Spec
from ledgerpress.charts.marks import Label, Row, glyph, layered, lettering, position, symbols
from ledgerpress.charts.palette import GRADES, MUTED, Swatch, tint
from ledgerpress.charts.theme import INNER_WIDTH, LINE_HEIGHT, TITLE
from ledgerpress.charts.view import View
from ledgerpress.formatting import counted

_BANNER_HEIGHT = 20
_SPACER = {"data": {"values": []}, "mark": "point", "width": 0, "height": 0}


@dataclass(frozen=True)
class Drawing:
    """A figure before export. `runs` maps the id of each run behind it to its grade."""

    spec: Spec
    title: str
    alt: str
    runs: dict[str, str]
    rows: int


@dataclass(frozen=True)
class Section:
    """All that a figure shows of one grade. `rows` counts the data plotted."""

    runs: Sequence[Row]
    panels: Sequence[Any]
    alt: str
    rows: int

    @property
    def grade(self) -> str:
        return str(self.runs[0]["grade"])


@dataclass(frozen=True)
class Key:
    swatch: Swatch
    hollow: bool = False


def page(
    view: View,
    title: str,
    sections: Sequence[Section],
    notes: Iterable[str | None] = (),
    key: Iterable[Key] = (),
) -> Drawing:
    """A selection's own title goes on top, and `title`, which says what is plotted, then opens the notes."""
    sentences = [note for note in notes if note]
    if view.selection.title:
        title, sentences = words.plain(view.selection.title), [f"{title}.", *sentences]
    parts: list[Any] = [_header(title, " ".join(sentences), list(key))]
    for section in sections:
        parts += [_banner(section, view.selected_runs.filter(grade=section.grade).height), *section.panels]
    told = [f"{section.grade.capitalize()} evidence. {section.alt}" for section in sections]
    return Drawing(
        _stacked(parts),
        title,
        words.plain(" ".join([f"{title.rstrip('.')}.", *sentences, *told])),
        {run["run"]: section.grade for section in sections for run in section.runs},
        sum(section.rows for section in sections),
    )


def _stacked(charts: Sequence[alt.TopLevelMixin]) -> Spec:
    """Joined as plain specifications: Altair copies a nested chart afresh for each level above it."""
    views: list[Spec] = []
    datasets: dict[str, list[Row]] = {}
    for chart in charts:
        view = chart.to_dict(validate=False)
        del view["$schema"]
        datasets |= {name: [*map(_slim, rows)] for name, rows in view.pop("datasets").items()}
        # Stacked views share an origin. Only a neighbour on its left brings a plot's axis inside the figure.
        views.append({"hconcat": [_SPACER, view], "spacing": 0} if "facet" in view else view)
    return {"$schema": alt.SCHEMA_URL, "vconcat": views, "spacing": 10, "datasets": datasets}


def _slim(row: Row) -> Row:
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in row.items()
        if value is not None
    }


def key_panel(key: list[Key]) -> alt.LayerChart:
    """A key that holds for one section only."""
    return _header("", "", key)


def _header(title: str, notes: str, key: list[Key]) -> alt.LayerChart:
    labels = []
    y = 0
    for text in words.wrap(title, INNER_WIDTH, TITLE, bold=True):
        labels.append(Label(text, 0, y + 9, size=TITLE, bold=True))
        y += TITLE + 5
    for text in words.wrap(notes, INNER_WIDTH):
        labels.append(Label(text, 0, y + 8, color=MUTED.light))
        y += LINE_HEIGHT
    glyphs: list[Row] = []
    x = float(INNER_WIDTH)
    for entry in key:
        text = words.fit(entry.swatch.label, INNER_WIDTH / 2)
        if x + 16 + words.width(text) > INNER_WIDTH:
            x, y = 0, y + LINE_HEIGHT + (2 if glyphs else 5)
        glyphs.append({"x": x + 6, "y": y - 7} | glyph(entry.swatch, 4 if entry.hollow else 5, entry.hollow))
        labels.append(Label(text, x + 16, y - 7))
        x += 16 + words.width(text) + 14
    return layered([symbols(glyphs, position(None, None)), lettering(labels)], INNER_WIDTH, y)


def _banner(section: Section, runs_of_grade: int) -> alt.Chart:
    """The grade goes inside the picture, so that it stays with the numbers wherever they are shared."""
    swatch = GRADES[section.grade]
    word, _, meaning = swatch.label.partition(": ")
    middle = _BANNER_HEIGHT / 2 + 0.5
    name = Label(word.upper(), 6, middle, color=swatch.light, bold=True)
    some = f"{len(section.runs):,} of " if len(section.runs) < runs_of_grade else ""
    labels = [
        name,
        Label(meaning, name.x + name.width + 16, middle),
        Label(some + counted(runs_of_grade, "run"), INNER_WIDTH - 6, middle, "right"),
    ]
    band = alt.ViewBackground(fill=tint(swatch.light, 0.1))
    return lettering(labels).properties(width=INNER_WIDTH, height=_BANNER_HEIGHT, view=band)
