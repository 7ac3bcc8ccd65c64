"""How every figure words and colours a bill."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal

from ledgerpress.charts import palette
from ledgerpress.charts.amounts import Priced, in_parts, money, priced
from ledgerpress.charts.figure import Fact, Row
from ledgerpress.formatting import Number

BILL_COLUMNS = ("billed", "at base rates")

# Keyed by the columns of `cost_anatomy`, in stacking order.
COST_PARTS = {
    "usd_input_fresh": palette.BLUE.called("fresh input", "square"),
    "usd_cache_read": palette.SKY.called("cache read", "square"),
    "usd_cache_write": palette.INDIGO.called("cache write", "square"),
    "usd_output": palette.ORANGE.called("output", "square"),
    "usd_web_search": palette.GREEN.called("web search", "square"),
    "usd_unitemised": palette.SILVER.called("not itemised", "square"),
    "usd_out_of_band": palette.PINK.called("side calls", "square"),
    "usd_surcharge": palette.VERMILION.called("long-context surcharge", "square"),
    "usd_difference": palette.SLATE.called("difference from the rate card", "square"),
}


def dollars(row: Row, column: str = "usd", floor: str = "≥") -> Priced:
    """A row's `usd` or `usd_base`, marked if it is a floor."""
    return priced(f"{floor} {{}}" if row["is_floor"] and row[column] is not None else "{}", row[column])


def bill(row: Row) -> str:
    """A billed amount in words, never without its base-rate counterpart where that is known."""
    amount = dollars(row, floor="at least")
    if row["usd_base"] is None:
        return amount
    return priced(amount.wording + " ({} at base rates)", row["usd"], row["usd_base"])


def bill_cells(row: Row) -> tuple[str, str]:
    return dollars(row), dollars(row, "usd_base")


def bill_fields(row: Row) -> dict[str, str]:
    """For a card or a table."""
    return {"Billed": dollars(row, "usd", "at least"), "At base rates": dollars(row, "usd_base", "at least")}


def bill_fact(row: Row, drawn: Decimal | None = None) -> Fact:
    """With what the requests that are `drawn` cost, it accounts for the rest."""
    base = dollars(row, "usd_base", "at least").within("base rates: {}")
    if drawn is not None and row["usd"] is not None and (rest := row["usd"] - drawn):
        others = "side calls" if rest == row["usd_out_of_band"] else "not drawn"
        parts = in_parts(f"drawn here: {{}}\n{others}: {{}}\n", drawn, rest)
        base = priced(parts.wording + base.wording, drawn, rest, row["usd_base"], places=parts.places)
    return Fact("Billed", dollars(row, "usd", "at least"), base)


def floor_note(runs: Iterable[Row]) -> str | None:
    floors = any(run["is_floor"] for run in runs)
    return "≥ means at least: some of the spend is not in the evidence." if floors else None


def exact_usd(value: Number | None) -> str:
    """A request's dollars, to the millionth that costs are reconciled to."""
    return money(value, 6)


def total(amounts: Iterable[Decimal | None]) -> Decimal | None:
    """A sum that is unknown if any of its parts is."""
    parts = list(amounts)
    return None if None in parts else sum(filter(None, parts), Decimal(0))
