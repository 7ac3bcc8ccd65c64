"""The bill: a dot for every so many requests, and a bar for the dollars, billed or at base rates."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from ledgerpress.formatting import counted, number, usd
from ledgerpress.press.scenes import geometry, wording
from ledgerpress.press.scenes.kind import Cast, Deck, Drawing, Row, SceneKind, Table, runs_in

_DOTS_A_SCENE = 900
_DOTS_A_RUN = (60, 130)
# Diameters, in cells of the grid: a rare dear dot may spill over, so that the common ones stay large.
_SMALLEST_DOT, _COMMON_DOT, _LARGEST_DOT = 0.15, 0.72, 1.55
_FIELDS = ("Requests", "Over the tier", "Billed", "At base rates")
_COUNTS = {
    "Requests": "requests",
    "Of them out of band": "out_of_band_requests",
    "Over the tier": "long_context_requests",
}
_DOLLARS = {"Surcharge": "usd_surcharge", "Out of band": "usd_out_of_band"}


@dataclass(frozen=True)
class _Dot:
    """A dot made from totals has no dollars of its own, and so no size."""

    style: str
    card: tuple[str, ...]
    usd: Decimal | None = None
    usd_base: Decimal | None = None


def _draw(cast: Cast) -> Drawing:
    groups = [_group(cast, grade, runs) for grade, runs in cast.by_grade().items()]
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
    tiered = [group for group in groups if "over" in group["styles"]]
    notes = []
    if any(not group["sized"] for group in tiered):
        notes.append("With only totals to go on, dots over the tier are set last: their order is unknown.")
    if any(group["sized"] and group["unit"] > 1 for group in tiered):
        notes.append("A dot is marked as over the tier when at least half of its requests were.")
    if all(run["usd"] == run["usd_base"] for run in cast.runs):
        notes.append("Nothing here paid a long-context surcharge, so base rates give the same bill.")
    columns = ("run", "grade", *_COUNTS.values(), "usd", "usd_base", *_DOLLARS.values(), "is_floor")
    return Drawing({"groups": groups}, table, cast.of_all("runs").select(columns), notes)


def _group(cast: Cast, grade: str, runs: list[Row]) -> Row:
    fewest, most = _DOTS_A_RUN
    room = max(fewest, min(most, _DOTS_A_SCENE // len(runs)))
    unit = int(geometry.round_step(max(run["requests"] or 0 for run in runs) / room, whole=True))
    dots = {run["run"]: _dots(cast, run, unit) for run in runs}
    full_dot = _cost_of_a_full_dot(
        sorted(float(dot.usd) for some in dots.values() for dot in some if dot.usd)
    )
    dearest_run = max(run["usd"] for run in runs)
    arms = {row["arm"]: row for row in cast.frames["arms"].filter(grade=grade).to_dicts()}
    by_arm: dict[str, list[Row]] = {}
    styles: set[str] = set()
    for run in runs:
        own, aside = dots[run["run"]], _out_of_band_card(cast, run)
        bar = _bar(run, cast.of("cost_anatomy", run).row(0, named=True), dearest_run)
        styles |= {*bar, *(dot.style for dot in own)}
        by_arm.setdefault(run["arm"], []).append(
            {
                "run": run,
                "dots": [(dot.style, _size(dot.usd, full_dot), _size(dot.usd_base, full_dot)) for dot in own],
                "aside": aside is not None,
                "bar": bar,
                "deck": Deck(_FIELDS, [*(dot.card for dot in own), *filter(None, [aside])]),
            }
        )
    sets = [
        {"arm": arms.get(arm) if len(bills) > 1 else None, "bills": bills} for arm, bills in by_arm.items()
    ]
    return {"grade": grade, "unit": unit, "sized": full_dot > 0, "styles": styles, "sets": sets}


def _dots(cast: Cast, run: Row, unit: int) -> list[_Dot]:
    requests = cast.of("requests", run)
    if requests.is_empty():
        return _dots_from_totals(run, unit)
    conversation = requests.filter(kind="conversation").sort("request")
    return [_dot(some) for some in conversation.iter_slices(unit)]


def _dot(requests: pl.DataFrame) -> _Dot:
    first, last = (number(requests["request"][end]) for end in (0, -1))
    over = sum(requests["long_context"].drop_nulls())
    billed, base = wording.total(requests["usd"]), wording.total(requests["usd_base"])
    card = (
        f"Request {first}" if first == last else f"Requests {first} to {last}",
        "" if first == last else number(requests.height),
        number(over) if over else "",
        wording.exact_usd(billed),
        wording.exact_usd(base),
    )
    return _Dot("over" if 2 * over >= requests.height else "", card, billed, base)


def _dots_from_totals(run: Row, unit: int) -> list[_Dot]:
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
    return [
        _Dot(" ".join(["over"] * (index >= under) + ["part"] * (index == whole)), card)
        for index in range(whole + bool(rest))
    ]


def _out_of_band_card(cast: Cast, run: Row) -> tuple[str, ...] | None:
    if not run["usd_out_of_band"] and not run["out_of_band_requests"]:
        return None
    base = cast.of("cost_anatomy", run)["usd_out_of_band"][0] if run["usd_base"] is not None else None
    return "Out of band", number(run["out_of_band_requests"]), "", usd(run["usd_out_of_band"]), usd(base)


def _cost_of_a_full_dot(ascending: list[float]) -> float:
    if not ascending:
        return 0
    common, dearest = math.sqrt(ascending[len(ascending) * 9 // 10]), math.sqrt(ascending[-1])
    # The last term keeps the dearest dot from touching a common neighbour.
    return max(common / _COMMON_DOT, dearest / _LARGEST_DOT, (common + dearest) / 2) ** 2


def _size(cost: Decimal | None, full_dot: float) -> float | None:
    """Area follows cost, down to the smallest dot that can be seen."""
    if cost is None or not full_dot:
        return None
    return max(_SMALLEST_DOT, round(math.sqrt(float(cost) / full_dot), 2))


def _bar(run: Row, anatomy: Row, dearest: Decimal) -> dict[str, int]:
    """The bill in three parts that add up to it, each in thousandths of the grade's largest bill."""
    aside, over = anatomy["usd_out_of_band"] or 0, anatomy["usd_surcharge"] or 0
    parts = {"plain": run["usd"] - aside - over, "aside": aside, "over": over}
    return {
        style: round(part / dearest * geometry.SIDE) for style, part in parts.items() if part > 0 and dearest
    }


SCENE = SceneKind(
    name="bill_dots",
    title="The bill, billed and at base rates",
    needs="runs whose cost is recorded or can be priced from a rate card",
    drawable=lambda frames: runs_in(frames, "runs", "usd"),
    draw=_draw,
)
