"""Score against cost: a point for each run, with what it did to recover its answers."""

from __future__ import annotations

from string import ascii_letters

import polars as pl

from ledgerpress.charts.fonts import text_width
from ledgerpress.formatting import number
from ledgerpress.press.scenes import geometry, labels, wording
from ledgerpress.press.scenes.kind import Cast, Deck, Drawing, Frames, Row, SceneKind, Table, runs_in

# The sizes that the plot takes in each layout, and the label's size, as score_against_cost.css has them.
_WIDE_PLOTS_PX = ((560, 320), (690, 320), (820, 320))
_NARROW_PLOTS_PX = ((250, 260), (400, 260), (560, 260))
_LABEL_PX = 13.5
_WIDEST_LABEL_PX = 220
_MOST_NAMED = 14

_NUDGED = "Marks that would hide each other are nudged up or down."
_FIELDS = ("Correct", "Wrong", "Billed", "At base rates", "Recovery", "Store")
_CSV_COLUMNS = (
    "run",
    "grade",
    "channel",
    "questions",
    "correct",
    "wrong",
    "usd",
    "usd_base",
    "store",
    "recovery",
)


def _drawable(frames: Frames) -> set[str]:
    return runs_in(frames, "exam_scores", "correct") & runs_in(frames, "runs", "usd")


def _draw(cast: Cast) -> Drawing:
    scores = cast.of_all("exam_scores").drop_nulls("correct")
    with_store = runs_in(cast.frames, "stores")
    channels = scores["channel"].unique().sort().to_list()
    panels, shown = [], []
    for channel in channels:
        of_run = {row["run"]: row for row in scores.filter(pl.col("channel") == channel).to_dicts()}
        for grade, runs in cast.by_grade().items():
            rows: list[Row] = [
                run | of_run[run["run"]] | {"store": run["run"] in with_store}
                for run in runs
                if run["run"] in of_run
            ]
            if rows:
                panels.append({"grade": grade, "channel": channels.index(channel)} | _panel(cast, rows))
                shown += rows
    table = Table(
        ("Run", "Grade", "Channel", *_FIELDS),
        [(row["label"], row["grade"], row["channel"], *_card(row)[1:]) for row in shown],
        words=("Run", "Grade", "Channel", "Recovery", "Store"),
    )
    bills = cast.frames["runs"].select(
        "run", "usd", "usd_base", store=pl.col("run").is_in(sorted(with_store))
    )
    data = scores.join(bills, on="run", maintain_order="left").select(_CSV_COLUMNS)
    notes = [_NUDGED] * any(panel["nudged"] for panel in panels)
    return Drawing({"panels": panels, "channels": channels}, table, data, notes)


def _panel(cast: Cast, rows: list[Row]) -> Row:
    lengths = {row["questions"] for row in rows}
    # Exams of different lengths can be set side by side only as shares.
    as_share = len(lengths) > 1 and all(row["score"] is not None for row in rows)
    most = max(max(row["correct"], row["questions"] or 0) for row in rows)
    y = geometry.share_axis() if as_share else geometry.count_axis(most)
    y_title = "Share of questions correct" if as_share else "Questions correct"
    if len(lengths) == 1 and None not in lengths:
        y_title += f", of {number(most)}"
    dearest = max(max(row["usd"], row["usd_base"] or 0) for row in rows)
    x = geometry.value_axis(dearest, geometry.dollars_tick, whole=False, headroom=1.1)

    rows = sorted(rows, key=lambda row: row["usd"])
    exact = [(x.right(row["usd"]), y.down(row["score" if as_share else "correct"])) for row in rows]
    at = labels.spread(exact, _NARROW_PLOTS_PX[0])
    # Letters, since a number beside a point would be read as a score or as the number in a run's name.
    keys = list(ascii_letters.swapcase()[: len(rows)])
    widths = [text_width(row["label"], _LABEL_PX) for row in rows]
    nameable = len(rows) <= _MOST_NAMED and max(widths) <= _WIDEST_LABEL_PX
    key_widths = [text_width(key, _LABEL_PX) for key in keys]
    names = [row["label"] for row in rows] if nameable else keys
    bases = [
        None if row["usd_base"] in (None, row["usd"]) else (x.right(row["usd_base"]), down)
        for row, (_, down) in zip(rows, at, strict=True)
    ]
    rings = [base for base in bases if base]
    wide = labels.place(at, widths if nameable else key_widths, _WIDE_PLOTS_PX, rings)
    narrow = labels.place(at, key_widths, _NARROW_PLOTS_PX, rings)
    points = [
        {
            "row": row,
            "key": keys[index],
            "at": at[index],
            "base": bases[index],
            "style": f"{cast.hues[row['arm']]} {'diamond' if row['store'] else 'circle'}",
            "labels": {"wide": (names[index], wide[index]), "narrow": (keys[index], narrow[index])},
        }
        for index, row in enumerate(rows)
    ]
    deck = Deck(_FIELDS, [_card(row) for row in rows])
    plot = {"x": x, "y": y, "y_title": y_title, "points": points}
    return plot | {"named": nameable, "nudged": at != exact, "deck": deck}


def _card(row: Row) -> tuple[str, ...]:
    return (
        row["label"],
        wording.score(row),
        number(row["wrong"]),
        wording.bill(row),
        wording.bill(row, "usd_base"),
        wording.recovery(row),
        "used" if row["store"] else "none recorded",
    )


SCENE = SceneKind(
    name="score_against_cost",
    title="Score against cost",
    needs="runs with both an exam score and a bill",
    drawable=_drawable,
    draw=_draw,
    most_runs=30,
)
