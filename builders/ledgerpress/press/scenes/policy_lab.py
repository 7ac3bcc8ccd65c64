"""The policy lab: each policy's window and misses, and how loss compounds over compactions."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal

import polars as pl

from ledgerpress.formatting import NOT_AVAILABLE, counted, number, percent
from ledgerpress.press.scenes import geometry, wording
from ledgerpress.press.scenes.kind import Cast, Deck, Drawing, Row, SceneKind, Table, runs_in
from ledgerpress.press.scenes.traces import CSV_COLUMNS, THINNED, traces

# Where the sliders start. These are the formula's inputs, not findings.
_FIDELITY_PERCENT = 90
_COMPACTIONS = 4
_COMPACTIONS_SHOWN = (8, 24)
_COLUMNS = (
    "Run",
    "Grade",
    "Requests",
    "Peak prompt",
    "Rotations",
    "Missed facts",
    "Billed",
    "At base rates",
    "Survival after each compaction",
)
_SERIES_SHAPES = ("circle", "square", "triangle", "diamond")


def _draw(cast: Cast) -> Drawing:
    records = {row["run"]: row for row in cast.of_all("miss_totals").to_dicts()}
    workloads = list(dict.fromkeys(records[run["run"]]["workload"] for run in cast.runs))
    # Misses compare only within a workload, so the runs of each are kept together.
    runs = sorted(cast.runs, key=lambda run: workloads.index(records[run["run"]]["workload"]))
    drawn = traces(replace(cast, runs=runs), cast.frames["misses"])
    survival = cast.of_all("survival").drop_nulls("survival")
    rows = [_row(trace.run, records[trace.run["run"]], survival) for trace in drawn]
    missed = cast.frames["misses"].group_by("run", "request").len("misses")
    requests = (
        pl.concat(trace.rows for trace in drawn)
        .select(CSV_COLUMNS)
        .join(missed, on=["run", "request"], how="left", maintain_order="left")
        .with_columns(pl.col("misses").fill_null(0))
    )
    data = pl.concat([requests, survival.select("run", "grade", "compactions", "survival")], how="diagonal")
    tasks = {run: row["workload"] for run, row in records.items()} if len(workloads) > 1 else {}
    view = {"traces": drawn, "records": records, "tasks": tasks, "loss": _loss(cast)}
    table = Table(_COLUMNS, rows, words=("Run", "Grade", _COLUMNS[-1]))
    return Drawing(view, table, data, [THINNED] * any(trace.thinned for trace in drawn))


def _row(run: Row, record: Row, survival: pl.DataFrame) -> tuple[str, ...]:
    shares = survival.filter(run=run["run"]).sort("compactions")["survival"].head(_COMPACTIONS_SHOWN[1])
    return (
        run["label"],
        run["grade"],
        *(number(run[key]) for key in ("requests", "peak_prompt", "rotations")),
        number(record["misses"]) + (" (stopped early)" if record["completed"] is False else ""),
        wording.bill(run),
        wording.bill(run, "usd_base"),
        ", ".join(percent(share, 1) for share in shares) or NOT_AVAILABLE,
    )


def _loss(cast: Cast) -> Row:
    """The formula f^k, beside the survival counted in the runs of the scene's first grade."""
    grade, runs = next(iter(cast.by_grade().items()))
    curves = [(run, cast.of("survival", run).drop_nulls("survival").sort("compactions")) for run in runs]
    longest = sorted((curve for curve in curves if curve[1].height), key=lambda curve: -curve[1].height)
    fewest, most = _COMPACTIONS_SHOWN
    last = min(most, max([fewest, *(rows["compactions"][-1] for _, rows in longest)]))
    x, y = geometry.value_axis(last, headroom=1), geometry.share_axis()
    series, cards = [], []
    for (run, rows), shape in zip(longest, _SERIES_SHAPES, strict=False):
        shown = rows.filter(pl.col("compactions") <= last).to_dicts()
        points = [(x.right(row["compactions"]), y.down(row["survival"])) for row in shown]
        series.append({"label": run["label"], "style": f"{cast.hues[run['arm']]} {shape}", "points": points})
        cards += [
            (
                f"{run['label']}, after {counted(row['compactions'], 'compaction')}",
                percent(row["survival"], 1),
                f"{number(row['kept'])} of {number(row['strings'])}",
            )
            for row in shown
        ]
    fidelity = Decimal(_FIDELITY_PERCENT) / 100
    return {
        "grade": grade,
        "x": x,
        "y": y,
        "last": last,
        "fidelity": _FIDELITY_PERCENT,
        "compactions": _COMPACTIONS,
        "survival": percent(fidelity**_COMPACTIONS, 1),
        "formula": geometry.line_path([(x.right(k), y.down(fidelity**k)) for k in range(last + 1)]),
        "marker": (x.right(_COMPACTIONS), y.down(fidelity**_COMPACTIONS)),
        "series": series,
        "deck": Deck(("Still in the window", "Strings kept by this one"), cards),
    }


SCENE = SceneKind(
    name="policy_lab",
    title="Each policy’s window, and what it missed",
    needs="runs that record missed facts, as `ledgerpress lab` writes for its long task",
    drawable=lambda frames: runs_in(frames, "miss_totals") & runs_in(frames, "window_trace", "prompt"),
    draw=_draw,
    most_runs=12,
)
