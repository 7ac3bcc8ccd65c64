"""Store reads and writes as they add up over the run, against the tools that were never called."""

from __future__ import annotations

import polars as pl

from ledgerpress.charts.thinning import thin
from ledgerpress.formatting import counted, number
from ledgerpress.press.scenes import geometry
from ledgerpress.press.scenes.geometry import SIDE, Axis
from ledgerpress.press.scenes.kind import Cast, Deck, Drawing, Frames, Row, SceneKind, Table, runs_in

_POINTS_A_RUN = 200
_MOST_UNUSED = 6
_CSV_COLUMNS = ("run", "grade", "basis", "request", "reads", "writes")
_TOTALS = {
    "Reads": "reads",
    "Writes": "writes",
    "Reads at the exam": "exam_reads",
    "Addresses": "addresses",
    "Refused writes": "writes_refused",
}


def _drawable(frames: Frames) -> set[str]:
    return runs_in(frames, "stores", "reads") | runs_in(frames, "stores", "writes")


def _draw(cast: Cast) -> Drawing:
    stores = {row["run"]: row for row in cast.of_all("stores").to_dicts()}
    unused = _unused(cast)
    groups, frames = {}, []
    for grade, runs in cast.by_grade().items():
        y = geometry.value_axis(
            max(stores[run["run"]][key] or 0 for run in runs for key in ("reads", "writes"))
        )
        panels = []
        for run in runs:
            counts = _counts(cast.of("store_calls", run))
            panel = {"run": run, "totals": stores[run["run"]], "y": y}
            panel["unused"] = [row["name"] for row in unused if row["run"] == run["run"]]
            if counts.is_empty():
                frames.append(cast.of("stores", run))
                panels.append(panel | {"lines": None, "deck": _totals_deck(run, stores[run["run"]])})
            else:
                frames.append(counts.with_columns(basis=pl.lit("calls")))
                panels.append(panel | _lines(run, counts, y))
        groups[grade] = panels
    table = Table(
        ("Run", "Grade", *_TOTALS),
        [
            (run["label"], run["grade"], *(number(stores[run["run"]][key]) for key in _TOTALS.values()))
            for run in cast.runs
        ],
    )
    data = pl.concat(frames, how="diagonal_relaxed")
    view = {"groups": groups, "unused": unused[:_MOST_UNUSED], "more_unused": len(unused[_MOST_UNUSED:])}
    return Drawing(view, table, data.select(key for key in _CSV_COLUMNS if key in data.columns))


def _unused(cast: Cast) -> list[Row]:
    """Tools offered and never called in the runs shown, or failing that in the busiest of the other runs."""
    labels = {run["run"]: run["label"] for run in cast.selected}
    rows = cast.of_all("tool_use").filter("never_called")
    if rows.is_empty():
        rows = cast.frames["tool_use"].filter("never_called", pl.col("run_calls") > 0)
    ranked = rows.sort("run_calls", descending=True, maintain_order=True)
    return [
        row | {"label": labels[row["run"]], "name": ":".join(filter(None, (row["tool"], row["action"])))}
        for row in ranked.to_dicts()
    ]


def _counts(calls: pl.DataFrame) -> pl.DataFrame:
    """The running counts after each request that called the store."""
    return (
        calls.drop_nulls("request")
        .group_by("run", "grade", "request")
        .agg(
            reads=pl.col("reads_so_far").max(),
            writes=pl.col("writes_so_far").max(),
            exam=pl.col("at_exam").any(),
        )
        .sort("request")
    )


def _lines(run: Row, counts: pl.DataFrame, y: Axis) -> Row:
    rows = thin(counts, "reads", _POINTS_A_RUN).to_dicts()
    x = geometry.request_axis(max(run["requests"] or 1, rows[-1]["request"]))
    lines = {}
    for access in ("read", "write"):
        points = [(x.right(row["request"]), y.down(row[f"{access}s"])) for row in rows]
        lines[access] = geometry.step_path([(0, SIDE), *points, (SIDE, points[-1][1])])
    cards = [
        (
            f"Request {number(row['request'])}" + (" (exam)" if row["exam"] else ""),
            number(row["reads"]),
            number(row["writes"]),
        )
        for row in rows
    ]
    at = [(x.right(row["request"]), y.down(max(row["reads"], row["writes"]))) for row in rows]
    exam = counts.filter("exam")["request"]
    return {
        "x": x,
        "lines": lines,
        "exam": (x.right(exam[0]), x.right(exam[-1])) if len(exam) else None,
        "deck": Deck(("Reads so far", "Writes so far"), cards, at),
    }


def _totals_deck(run: Row, totals: Row) -> Deck:
    requests = "" if run["requests"] is None else counted(run["requests"], "request")
    return Deck(
        ("Calls", "In"), [(f"Store {key}", number(totals[key]), requests) for key in ("reads", "writes")]
    )


SCENE = SceneKind(
    name="store_calls",
    title="Store reads and writes",
    needs="calls to a store tool (named under `[tools]` in study.toml), or reported totals of them",
    drawable=_drawable,
    draw=_draw,
    most_runs=8,
)
