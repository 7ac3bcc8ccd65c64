"""Phrases that several scenes print, so that each fact is worded once."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal

from ledgerpress.formatting import NOT_AVAILABLE, Number, number, usd
from ledgerpress.press.scenes.kind import Row

_FINEST_PLACES = 6


def exact_usd(value: Number | None) -> str:
    """A request's dollars, to the millionth that costs are reconciled to."""
    if value is None:
        return NOT_AVAILABLE
    whole, fraction = usd(value, _FINEST_PLACES).split(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def bill(totals: Row, column: str = "usd") -> str:
    """The `usd` or `usd_base` of a run, an arm or a grade."""
    floor = totals["is_floor"] and totals[column] is not None
    return ("at least " if floor else "") + usd(totals[column])


def total(amounts: Iterable[Decimal | None]) -> Decimal | None:
    """A sum that is unknown if any of its parts is."""
    parts = list(amounts)
    known = [part for part in parts if part is not None]
    return sum(known, Decimal(0)) if len(known) == len(parts) else None


def score(row: Row) -> str:
    if row["correct"] is None:
        return NOT_AVAILABLE
    return number(row["correct"]) + ("" if row["questions"] is None else f" of {number(row['questions'])}")


def recovery(row: Row) -> str:
    return str(row["recovery"] or NOT_AVAILABLE)


def duration(seconds: Number | None) -> str:
    if seconds is None:
        return NOT_AVAILABLE
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}"


def spoken(word: str | None) -> str:
    """A value such as `model_change`, as it reads in a sentence."""
    return (word or "").replace("_", " ")
