"""One small plot for each run, all on the same axes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from ledgerpress.charts import words
from ledgerpress.charts.marks import Label, aside, frame_of, lettering
from ledgerpress.charts.scales import Y_AXIS_WIDTH, Scale, Unit, scale_for
from ledgerpress.charts.theme import INNER_WIDTH, SMALL
from ledgerpress.formatting import Number

MOST_PANELS = 8
_GAP = 16


@dataclass(frozen=True)
class Multiples:
    """A grid of `count` plots, of `in_figure` in the whole figure. `margin` is room for labels on the right.

    A row of data names its plot by number, in `panel`.
    """

    count: int
    in_figure: int
    margin: int = 0
    fixed_height: int | None = None

    @property
    def columns(self) -> int:
        return 2 if self.count > 1 and self.in_figure > 3 else 1

    @property
    def _ragged(self) -> bool:
        """A shared axis would stand under the empty place, so each plot then has its own."""
        return self.count % self.columns > 0

    @property
    def width(self) -> int:
        return (INNER_WIDTH - Y_AXIS_WIDTH - 6 + _GAP) // self.columns - _GAP - self.margin

    @property
    def height(self) -> int:
        return self.fixed_height or {1: 210, 2: 140, 7: 84}.get(
            self.in_figure, 110 if self.in_figure <= 6 else 100
        )

    def x(self, values: Iterable[Number | None], title: str) -> Scale:
        return scale_for(values, "count", title, 0, self.width, snug=True)

    def y(self, values: Iterable[Number | None], unit: Unit, title: str, headroom: int = 4) -> Scale:
        return scale_for(values, unit, title, self.height, headroom, snug=True)

    def heading(self, name: str, summary: str) -> list[Label]:
        """The run's name and a few figures: on one line if the plot is wide, otherwise on two."""
        room = self.width + self.margin
        summary = words.fit(summary, room, SMALL)
        if self.columns > 1 and summary:
            return [Label(words.fit(name, room, bold=True), 0, -22, bold=True), aside(summary, 0, -8)]
        spare = max(120, room - words.width(summary, SMALL) - 12)
        title = Label(words.fit(name, spare, bold=True), 0, -10, bold=True)
        return [title, aside(words.fit(summary, room - title.width - 10, SMALL), title.width + 10, -9.5)]

    def chart(self, layers: Iterable[alt.Chart], labels: Sequence[Sequence[Label]]) -> alt.FacetChart:
        """`labels` has a list for each plot."""
        text = lettering(label for panel in labels for label in panel)
        numbers = [number for number, panel in enumerate(labels) for _ in panel]
        text["data"] = frame_of(text).with_columns(panel=pl.Series(numbers, dtype=pl.Int64))
        # A facet has one data set, from which each layer picks its own rows.
        frames: list[pl.DataFrame] = []
        parts: list[Any] = []
        for number, layer in enumerate(layer for layer in (*layers, text) if frame_of(layer).height):
            frames.append(frame_of(layer).with_columns(layer=number))
            layer["data"] = alt.Undefined
            layer["transform"] = [{"filter": {"field": "layer", "equal": number}}]
            parts.append(layer)
        no_header = alt.Header(labelExpr="null", labelFontSize=0, labelPadding=0)
        return alt.FacetChart(
            data=pl.concat(frames, how="diagonal_relaxed"),
            facet=alt.Facet(field="panel", type="ordinal", header=no_header, title=None),
            spec=alt.LayerChart(layer=parts, width=self.width, height=self.height),
            columns=self.columns,
            bounds="flush",
            spacing={
                "column": _GAP + self.margin,
                "row": (46 if self.columns > 1 else 34) + 34 * self._ragged,
            },
            resolve={"axis": {"x": "independent" if self._ragged else "shared"}},
        )
