"""Tables as CSV: exact, the same everywhere, and safe to open in a spreadsheet."""

from __future__ import annotations

import json

import polars as pl

# A spreadsheet runs a cell that starts with one of these. A leading apostrophe keeps it text.
_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"


def frame_csv(frame: pl.DataFrame) -> bytes:
    """Null is an empty cell, money has every digit, and times are UTC."""
    shown = frame.select(_shown(name, dtype) for name, dtype in frame.schema.items())
    names = pl.Series(frame.columns, dtype=pl.String).str.replace(_FORMULA_START, "'$1")
    header = pl.DataFrame([names.to_list()], orient="row").write_csv(include_header=False)
    return (header + shown.write_csv(include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")).encode()


def _shown(name: str, dtype: pl.DataType) -> pl.Expr:
    column = pl.selectors.by_name(name).as_expr()
    if dtype.is_decimal():
        return column.cast(pl.String).str.replace(r"(\.\d*?)0+$", "$1").str.strip_suffix(".")
    if dtype.is_nested() or dtype in (pl.Duration, pl.Binary):
        return column.map_elements(_as_json, return_dtype=pl.String)
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.String).str.replace(_FORMULA_START, "'$1")
    return column


def _as_json(value: object) -> str:
    return json.dumps(
        value.to_list() if isinstance(value, pl.Series) else value, default=str, ensure_ascii=False
    )
