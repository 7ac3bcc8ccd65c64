"""One run's window, request by request, as the window scene and the policy lab both draw it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import polars as pl

from ledgerpress.charts.thinning import thin
from ledgerpress.formatting import number, percent
from ledgerpress.press.scenes import geometry, wording
from ledgerpress.press.scenes.geometry import Axis
from ledgerpress.press.scenes.kind import Cast, Deck, Row

_POINTS_A_SCENE = 3000
_POINTS_A_RUN = (120, 700)
# A limit far above the prompts would flatten them, so it is named but not drawn.
_FARTHEST_LIMIT = 2.5
# A run far smaller than the others would lie flat on their scale, so it gets its own.
_SMALLEST_SHARED = 0.25
_LABEL_GAP = 70

CSV_COLUMNS = ("run", "grade", "request", "subagent", "prompt", "cache_read", "rotation", "usd", "usd_base")
THINNED = "Long runs are drawn from the highest and lowest request of each stretch, so every peak is exact."


@dataclass(frozen=True)
class Limit:
    """The budget or the price tier. `down` is None when it lies above the chart."""

    kind: str
    tokens: int
    down: int | None
    label_down: int


@dataclass(frozen=True)
class Trace:
    """`rows` are the requests drawn. `lanes` places the marks of each kind of event along the run."""

    run: Row
    x: Axis
    y: Axis
    line: str
    area: str
    subagents: str
    limits: list[Limit]
    lanes: dict[str, list[int]]
    deck: Deck
    rows: pl.DataFrame
    thinned: bool
    own_scale: bool = False


def traces(cast: Cast, misses: pl.DataFrame | None = None) -> list[Trace]:
    """The runs of one grade share a vertical scale, so that switching among them compares like with like."""
    fewest, most = _POINTS_A_RUN
    points = max(fewest, min(most, _POINTS_A_SCENE // len(cast.runs)))
    drawn: list[Trace] = []
    for runs in cast.by_grade().values():
        windows = [cast.of("window_trace", run).drop_nulls("prompt").sort("request") for run in runs]
        shared = _prompt_axis(pl.concat(windows))
        for run, window in zip(runs, windows, strict=True):
            missed = [] if misses is None else misses.filter(pl.col("run") == run["run"])["request"].to_list()
            own = _prompt_axis(window)
            y = own if own.end < shared.end * _SMALLEST_SHARED else shared
            trace = _trace(run, window, y, points, [request for request in missed if request])
            drawn.append(replace(trace, own_scale=y is own))
    return drawn


def _prompt_axis(windows: pl.DataFrame) -> Axis:
    peak = max(windows["prompt"])
    limits = {*windows["budget_tokens"].drop_nulls().unique(), *windows["tier_tokens"].drop_nulls().unique()}
    return geometry.value_axis(max([peak, *(limit for limit in limits if limit <= peak * _FARTHEST_LIMIT)]))


def _trace(run: Row, window: pl.DataFrame, y: Axis, points: int, missed: list[int]) -> Trace:
    x = geometry.request_axis(max([window["request"][-1], *missed]))
    events = window.filter(pl.col("rotation").is_not_null() | pl.col("request").is_in(missed))
    rows = window
    if window.height > points:
        # Sub-agents have windows of their own, whose sizes must not crowd out the main one's peaks.
        lines = window.partition_by("subagent", maintain_order=True)
        kept = [thin(line, "prompt", points // len(lines)) for line in lines]
        rows = pl.concat([*kept, thin(events, "prompt", points // 3)]).unique("request").sort("request")
    requests = rows.to_dicts()
    at = [(x.right(row["request"]), y.down(row["prompt"])) for row in requests]
    main = [point for point, row in zip(at, requests, strict=True) if not row["subagent"]]
    lanes = {
        "rotation": window.drop_nulls("rotation")["request"].to_list(),
        "miss": missed,
    }
    return Trace(
        run=run,
        x=x,
        y=y,
        line=geometry.line_path(main),
        area=geometry.area_path(main),
        subagents=geometry.dots_path(
            point for point, row in zip(at, requests, strict=True) if row["subagent"]
        ),
        limits=_limits(window, y),
        lanes={kind: geometry.spaced(map(x.right, found)) for kind, found in lanes.items() if found},
        deck=Deck(_FIELDS, [_card(row, missed.count(row["request"])) for row in requests], at),
        rows=rows,
        thinned=rows.height < window.height,
    )


def _limits(window: pl.DataFrame, y: Axis) -> list[Limit]:
    found = [
        (kind, tokens)
        for kind in ("budget", "tier")
        for tokens in window[f"{kind}_tokens"].drop_nulls().unique().sort()
    ]
    downs = [y.down(tokens) for _, tokens in found]
    return [
        Limit(kind, tokens, down if down >= 0 else None, label_down)
        for (kind, tokens), down, label_down in zip(
            found, downs, geometry.apart(downs, _LABEL_GAP), strict=True
        )
    ]


_FIELDS = (
    "Prompt tokens",
    "Read from cache",
    "Billed",
    "At base rates",
    "Elapsed",
    "Follows",
    "Missed facts",
)


def _card(row: Row, misses: int) -> list[str]:
    return [
        f"Request {number(row['request'])}" + (" (sub-agent)" if row["subagent"] else ""),
        number(row["prompt"]),
        percent(row["cache_share"], 1),
        wording.exact_usd(row["usd"]),
        wording.exact_usd(row["usd_base"]),
        "" if row["elapsed_s"] is None else wording.duration(row["elapsed_s"]),
        f"a rotation ({row['rotation']})" if row["rotation"] else "",
        number(misses) if misses else "",
    ]
