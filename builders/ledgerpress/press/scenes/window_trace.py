"""The window: how full it was at each request, against the budget and the price tier."""

from __future__ import annotations

import polars as pl

from ledgerpress.formatting import number
from ledgerpress.press.scenes import wording
from ledgerpress.press.scenes.kind import Cast, Drawing, SceneKind, Table, runs_in
from ledgerpress.press.scenes.traces import CSV_COLUMNS, THINNED, traces


def _draw(cast: Cast) -> Drawing:
    drawn = traces(cast)
    table = Table(
        ("Run", "Grade", "Requests", "Peak prompt", "Rotations", "Over the tier", "Billed", "At base rates"),
        [
            (
                run["label"],
                run["grade"],
                *(
                    number(run[key])
                    for key in ("requests", "peak_prompt", "rotations", "long_context_requests")
                ),
                wording.bill(run),
                wording.bill(run, "usd_base"),
            )
            for run in (trace.run for trace in drawn)
        ],
    )
    data = pl.concat(trace.rows for trace in drawn).select(CSV_COLUMNS)
    return Drawing({"traces": drawn}, table, data, [THINNED] * any(trace.thinned for trace in drawn))


SCENE = SceneKind(
    name="window_trace",
    title="The window, request by request",
    needs="per-request token counts, from session logs or ledgers",
    drawable=lambda frames: runs_in(frames, "window_trace", "prompt"),
    draw=_draw,
)
