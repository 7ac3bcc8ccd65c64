"""The few kinds of mark that the figures are made of.

A user's words reach Vega only as values in a data set. They are never a field name, a scale's domain or
part of an expression, so nothing in them can be evaluated.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import altair as alt
import polars as pl

from ledgerpress.charts import words
from ledgerpress.charts.palette import INK, MUTED, PAPER, SHAPE_PATHS, Swatch
from ledgerpress.charts.scales import Scale
from ledgerpress.charts.theme import BODY, SEMIBOLD, SMALL

Row = dict[str, Any]
Align = Literal["left", "center", "right"]

DASHES = [4, 3]
_FAR_END = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}


@dataclass(frozen=True)
class Label:
    """Words at a pixel. `y` is the middle of the line."""

    text: str
    x: float
    y: float
    align: Align = "left"
    color: str = INK.light
    size: int = BODY
    bold: bool = False

    @property
    def width(self) -> float:
        return words.width(self.text, self.size, self.bold)

    @property
    def left(self) -> float:
        return self.x - self.width * {"left": 0, "center": 0.5, "right": 1}[self.align]


def aside(text: str, x: float, y: float, align: Align = "left") -> Label:
    """A label in small, quiet type."""
    return Label(text, x, y, align, MUTED.light, SMALL)


def position(x: Scale | None, y: Scale | None, x_field: str = "x", y_field: str = "y") -> dict[str, Any]:
    """Channels that read each field on its scale, or as pixels where there is none."""
    pixels: dict[str, Any] = {"type": "quantitative", "scale": None}
    return {
        "x": x.x(x_field, grid=y is None) if x else alt.X(field=x_field, **pixels),
        "y": y.y(y_field) if y else alt.Y(field=y_field, **pixels),
    }


def _literal(field: str, kind: str = "nominal") -> dict[str, Any]:
    return {"field": field, "type": kind, "scale": None}


def _layer(rows: Iterable[Mapping[str, Any]], mark: dict[str, Any], **encoding: Any) -> alt.Chart:
    values = [{key: _json_value(value) for key, value in row.items()} for row in rows]
    frame = pl.DataFrame(values, infer_schema_length=None)
    return alt.Chart(frame, mark=alt.MarkDef(**mark), encoding=alt.FacetedEncoding(**encoding))


def _json_value(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, float):
        return round(value, 6)
    return words.plain(value) if isinstance(value, str) else value


def lettering(labels: Iterable[Label]) -> alt.Chart:
    rows = (vars(label) | {"x": round(label.x, 1), "y": round(label.y, 1)} for label in labels)
    mark = {
        "type": "text",
        "baseline": "middle",
        "align": {"expr": "datum.align"},
        "fontSize": {"expr": "datum.size"},
        "fontWeight": {"expr": f"datum.bold ? {SEMIBOLD} : 400"},
    }
    return _layer(rows, mark, **position(None, None), text={"field": "text"}, color=_literal("color"))


def glyph(swatch: Swatch, radius: float = 4.5, hollow: bool = False) -> Row:
    """The columns that `symbols` reads."""
    fill, stroke = (PAPER.light, swatch.light) if hollow else (swatch.light, None)
    return {"shape": swatch.shape, "area": round((2 * radius) ** 2, 1), "fill": fill, "stroke": stroke}


def symbols(rows: list[Row], at: Mapping[str, Any], **style: Any) -> alt.Chart:
    # Always every shape: Vega-Lite merges the layers' scales, and keeps only the first one's range.
    shapes = alt.Scale(domain=list(SHAPE_PATHS), range=list(SHAPE_PATHS.values()))
    return _layer(
        rows,
        {"type": "point", "strokeWidth": 1.3, "invalid": None, **style},
        **at,
        shape=alt.Shape(field="shape", type="nominal", scale=shapes, legend=None),
        size=_literal("area", "quantitative"),
        fill=_literal("fill"),
        stroke=_literal("stroke"),
    )


def boxes(rows: list[Row], at: Mapping[str, Any]) -> alt.Chart:
    """Rectangles from `at` to (`x2`, `y2`), in `color`."""
    return _layer(rows, {"type": "rect"}, **at, **_FAR_END, color=_literal("color"))


def strokes(rows: list[Row], at: Mapping[str, Any], width: float = 1, dashed: bool = False) -> alt.Chart:
    """Straight lines from `at` to (`x2`, `y2`), in `color`."""
    mark = {"type": "rule", "strokeWidth": width, "strokeDash": DASHES if dashed else alt.Undefined}
    return _layer(rows, mark, **at, **_FAR_END, color=_literal("color"))


def line(rows: list[Row], at: Mapping[str, Any], color: str, **style: Any) -> alt.Chart:
    """One line, broken wherever its value is unknown."""
    return _layer(
        rows, {"type": "line", "color": color, "invalid": "break-paths-show-domains", **style}, **at
    )


def layered(layers: Iterable[alt.Chart], width: float, height: float) -> alt.LayerChart:
    drawn = [layer for layer in layers if frame_of(layer).height]
    return alt.LayerChart(layer=drawn, width=width, height=height)


def frame_of(layer: alt.Chart) -> pl.DataFrame:
    frame: pl.DataFrame = layer["data"]
    return frame
