"""The bill: a dot for every so many requests, and a bar for the dollars, billed or at base rates."""

from __future__ import annotations

from decimal import Decimal
from itertools import groupby

import polars as pl

from ledgerpress.formatting import counted, number, usd
from ledgerpress.press.scenes import geometry, wording
from ledgerpress.press.scenes.kind import Cast, Deck, Drawing, Row, SceneKind, Table, runs_in

_DOTS_A_SCENE = 900
_DOTS_A_RUN = (60, 300)
_FIELDS = ("Requests", "Over the tier", "Billed", "At base rates")
_COUNTS = {
    "Requests": "requests",
    "Of them out of band": "out_of_band_requests",
    "Over the tier": "long_context_requests",
}
_DOLLARS = {"Surcharge": "usd_surcharge", "Out of band": "usd_out_of_band"}


def _draw(cast: Cast) -> Drawing:
    arms = {(row["arm"], row["grade"]): row for row in cast.frames["arms"].to_dicts()}
    fewest, most = _DOTS_A_RUN
    groups: list[Row] = []
    for grade, runs in cast.by_grade().items():
        dots = max(fewest, min(most, _DOTS_A_SCENE // len(runs)))
        unit = int(geometry.round_step(max(run["requests"] or 0 for run in runs) / dots, whole=True))
        dearest = max(run["usd"] for run in runs)
        order = list(dict.fromkeys(run["arm"] for run in runs))
        sets = [
            {"arm": arms.get((arm, grade)), "bills": [_bill(cast, run, unit, dearest) for run in members]}
            for arm, members in groupby(
                sorted(runs, key=lambda run: order.index(run["arm"])), lambda run: run["arm"]
            )
        ]
        groups.append({"grade": grade, "unit": unit, "sets": sets})
    bills = [bill for group in groups for members in group["sets"] for bill in members["bills"]]
    table = Table(
        ("Run", "Grade", *_COUNTS, "Billed", "At base rates", *_DOLLARS),
        [
            (
                run["label"],
                run["grade"],
                *(number(run[key]) for key in _COUNTS.values()),
                wording.bill(run),
                wording.bill(run, "usd_base"),
                *(usd(run[key]) for key in _DOLLARS.values()),
            )
            for run in cast.runs
        ],
    )
    notes = []
    if any(not bill["in_order"] and bill["run"]["long_context_requests"] for bill in bills):
        notes.append(
            "Where the evidence has only totals, dots over the tier are set last; their order is unknown."
        )
    if any(bill["in_order"] and bill["run"]["long_context_requests"] and bill["unit"] > 1 for bill in bills):
        notes.append("A dot is marked as over the tier when at least half of its requests were.")
    data = cast.of_all("runs").select(
        "run", "grade", *_COUNTS.values(), "usd", "usd_base", *_DOLLARS.values(), "is_floor"
    )
    styles = {style for bill in bills for style in bill["dots"]} | {
        part for bill in bills for part, _ in bill["bar"]
    }
    return Drawing({"groups": groups, "styles": styles}, table, data, notes)


def _bill(cast: Cast, run: Row, unit: int, dearest: Decimal) -> Row:
    requests = cast.of("requests", run).filter(pl.col("kind") == "conversation").sort("request")
    dots = _dots_in_order(requests, unit) if requests.height else _dots_from_totals(run, unit)
    if run["usd_out_of_band"] or run["out_of_band_requests"]:
        calls = cast.of("requests", run).filter(pl.col("kind") != "conversation")
        base = wording.total(calls["usd_base"]) if calls.height else None
        card = (
            "Out of band",
            number(run["out_of_band_requests"]),
            "",
            usd(run["usd_out_of_band"]),
            usd(base),
        )
        dots.append(("aside", card))
    return {
        "run": run,
        "unit": unit,
        "in_order": requests.height > 0,
        "dots": [style for style, _ in dots],
        "bar": _bar(run, cast.of("cost_anatomy", run).to_dicts()[0], dearest),
        "deck": Deck(_FIELDS, [card for _, card in dots]),
    }


def _dots_in_order(requests: pl.DataFrame, unit: int) -> list[tuple[str, tuple[str, ...]]]:
    dots: list[tuple[str, tuple[str, ...]]] = []
    for some in requests.select("request", "long_context", "usd", "usd_base").iter_slices(unit):
        first, last = (number(some["request"][end]) for end in (0, -1))
        over = None if some["long_context"].null_count() else sum(some["long_context"])
        card = (
            f"Request {first}" if first == last else f"Requests {first} to {last}",
            number(some.height) if unit > 1 else "",
            number(over) if over else "",
            wording.exact_usd(wording.total(some["usd"])),
            wording.exact_usd(wording.total(some["usd_base"])),
        )
        dots.append((_style(bool(over) and 2 * (over or 0) >= some.height, some.height < unit), card))
    return dots


def _dots_from_totals(run: Row, unit: int) -> list[tuple[str, tuple[str, ...]]]:
    """Totals give no dot a cost of its own, so every card speaks of the whole run."""
    if run["requests"] is None:
        return []
    whole, rest = divmod(run["requests"] - (run["out_of_band_requests"] or 0), unit)
    under = whole + bool(rest) - round((run["long_context_requests"] or 0) / unit)
    card = (
        f"The whole run ({counted(unit, 'request')} a dot)",
        number(run["requests"]),
        number(run["long_context_requests"]),
        wording.bill(run),
        wording.bill(run, "usd_base"),
    )
    return [(_style(index >= under, index == whole), card) for index in range(whole + bool(rest))]


def _style(over_the_tier: bool, partial: bool) -> str:
    return " ".join(["over"] * over_the_tier + ["part"] * partial)


def _bar(run: Row, anatomy: Row, dearest: Decimal) -> list[tuple[str, int]]:
    """The bill in three parts that add up to it, each in thousandths of the grade's largest bill."""
    aside, over = anatomy["usd_out_of_band"] or 0, anatomy["usd_surcharge"] or 0
    parts = {"plain": run["usd"] - aside - over, "aside": aside, "over": over}
    return [(style, round(part / dearest * geometry.SIDE)) for style, part in parts.items() if part > 0]


SCENE = SceneKind(
    name="bill_dots",
    title="The bill, billed and at base rates",
    needs="runs whose cost is recorded or can be priced from a rate card",
    drawable=lambda frames: runs_in(frames, "runs", "usd"),
    draw=_draw,
)
