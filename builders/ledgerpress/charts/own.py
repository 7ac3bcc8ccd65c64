"""A study's own figures: builders/charts/NAME.py, each with a function `chart(tables)`."""

from __future__ import annotations

import difflib
import json
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from types import ModuleType
from typing import Any

import altair as alt
import polars as pl
import polars.selectors as cs

from ledgerpress.charts import words
from ledgerpress.charts.export import Spec
from ledgerpress.charts.page import Drawing
from ledgerpress.charts.palette import GRADES
from ledgerpress.charts.theme import INNER_WIDTH, TITLE, WIDTH
from ledgerpress.charts.view import View
from ledgerpress.errors import InputError
from ledgerpress.study import Study

_UNREPEATABLE = re.compile(r'"(?:extent|op|aggregate)": "ci[01]?"|"sample": \d|\b(?:random|now)\(\)')


class _Tables(Mapping[str, pl.DataFrame]):
    """The view with its money as floats, since Altair cannot serialise decimals."""

    def __init__(self, view: View) -> None:
        self._view = view

    def __getitem__(self, table: str) -> pl.DataFrame:
        if table not in self._view:
            close = difflib.get_close_matches(str(table), list(self._view), n=1)
            raise KeyError(
                f"there is no table `{table}`" + (f"; the nearest is `{close[0]}`" if close else "")
            )
        return self._view[table].with_columns(cs.decimal().cast(pl.Float64))

    def __contains__(self, table: object) -> bool:
        return table in self._view

    def __iter__(self) -> Iterator[str]:
        return iter(self._view)

    def __len__(self) -> int:
        return len(self._view)


def draw_own(study: Study, file: str, view: View) -> Drawing:
    """Runs the file. Raises InputError, with the line, for whatever goes wrong in it."""
    spec = _run(study, file, _Tables(view))
    heading = spec.get("title")
    heading = heading if isinstance(heading, dict) else {"text": heading}
    title = words.plain(view.selection.title or _joined(heading.get("text")))
    if not title:
        raise InputError(
            "the chart has no title", 'Say what is plotted with `.properties(title="...")`', file
        )
    datasets = list(spec.pop("datasets", {}).items())
    if _UNREPEATABLE.search(json.dumps(spec)):
        cause = "the chart uses chance or the clock (a bootstrap interval, a sample, `random()` or `now()`)"
        raise InputError(cause, "Compute the values in a table, so that every build draws the same", file)
    if _loads_address(spec):
        raise InputError("the chart loads data from a file or an address", "Read it from `tables`", file)

    plotted = [row for _, rows in datasets if isinstance(rows, list) for row in rows]
    runs = _runs_behind(view, plotted)
    grades = [f"{swatch.label}." for grade, swatch in GRADES.items() if grade in runs.values()]
    subtitle = [
        line for text in (_joined(heading.get("subtitle")), *grades) for line in words.wrap(text, INNER_WIDTH)
    ]
    spec["title"] = heading | {"text": words.wrap(title, INNER_WIDTH, TITLE, bold=True), "subtitle": subtitle}
    spec["datasets"] = dict(datasets)
    if "width" not in spec and _is_one_plot(spec):
        spec |= {"width": WIDTH, "autosize": {"type": "fit-x", "contains": "padding"}}
    alt_text = words.plain(" ".join([spec.get("description") or f"{title}.", *grades]))
    return Drawing(spec, title, alt_text, runs, len(plotted) if view.tables_read else 0)


def _run(study: Study, file: str, tables: _Tables) -> Spec:
    path = study.path(file)
    module = ModuleType(f"ledgerpress_study_chart_{path.stem}")
    module.__file__ = str(path)
    # Registered only while it runs: dataclasses look their module up by name.
    sys.modules[module.__name__] = module
    try:
        with redirect_stdout(sys.stderr):
            # Compiled here because importing would write __pycache__ into the study.
            exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
            if not callable(function := vars(module).get("chart")):
                raise InputError("the file has no function `chart`", "Define `def chart(tables):`", file)
            if not isinstance(chart := function(tables), alt.TopLevelMixin):
                raise InputError(f"`chart` returned {type(chart).__name__}", "Return an Altair chart", file)
            # NaN and infinity have no JSON form, and are as unknown as null.
            spec: Spec = json.loads(json.dumps(chart.to_dict()), parse_constant=lambda _: None)
            return spec
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        message, line = str(error), lines[-1] if lines else None
        if isinstance(error, SyntaxError) and error.filename == str(path):
            message, line = error.msg, error.lineno
        first = message.strip().strip("'").partition("\n")[0]
        raise InputError(f"{type(error).__name__}: {first}", "Correct the chart", file, line) from None
    finally:
        sys.modules.pop(module.__name__, None)


def _joined(text: object) -> str:
    return " ".join(text) if isinstance(text, list) else text if isinstance(text, str) else ""


def _is_one_plot(spec: Spec) -> bool:
    return ("mark" in spec or "layer" in spec) and not {"row", "column", "facet"} & set(
        spec.get("encoding", {})
    )


def _loads_address(part: Any) -> bool:
    if isinstance(part, dict):
        return (isinstance(part.get("data"), dict) and "url" in part["data"]) or _loads_address(
            list(part.values())
        )
    return isinstance(part, list) and any(map(_loads_address, part))


def _runs_behind(view: View, plotted: list[Any]) -> dict[str, str]:
    """The runs of the tables that were read, narrowed where every plotted row says whose it is."""
    frames = [view[table] for table in sorted(view.tables_read)]
    everyone = view.selected_runs
    behind: set[str] = set()
    for frame in frames:
        keys = (
            ["run"] if "run" in frame.columns else [key for key in ("arm", "grade") if key in frame.columns]
        )
        owners = (
            everyone.join(frame.select(pl.col(keys).cast(pl.String)), on=keys, how="semi")
            if keys
            else everyone
        )
        behind |= set(owners["run"])
    runs = [run for run in everyone.to_dicts() if run["run"] in behind]
    for key in ("run", "arm", "grade"):
        named = {str(row.get(key)) if isinstance(row, dict) else None for row in plotted}
        if named and named <= {run[key] for run in runs}:
            runs = [run for run in runs if run[key] in named]
    return {run["run"]: run["grade"] for run in runs}
