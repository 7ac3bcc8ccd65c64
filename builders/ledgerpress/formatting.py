"""How numbers and names are shown. This is the only place where numbers are rounded."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal, localcontext

Number = int | float | Decimal

NOT_AVAILABLE = "not available"
_MINUS = "−"
# Control characters, marks that reorder text, and the stand-ins for bytes that are not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def number(value: Number | None, places: int = 0) -> str:
    if value is None:
        return NOT_AVAILABLE
    with localcontext(prec=60):
        rounded = Decimal(str(value)).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
    return f"{_MINUS if rounded < 0 else ''}{abs(rounded):,f}"


def usd(value: Number | None, places: int | None = None) -> str:
    """Dollars and cents, with more places where cents would show a real cost as nothing."""
    if value is None:
        return NOT_AVAILABLE
    shown = number(value, usd_places([value]) if places is None else places)
    return f"{_MINUS}${shown[1:]}" if shown.startswith(_MINUS) else f"${shown}"


def usd_places(amounts: Iterable[Number | None]) -> int:
    """The one precision at which none of `amounts` would show as nothing."""
    smallest = min((Decimal(str(amount)).copy_abs() for amount in amounts if amount), default=Decimal(1))
    return 1 - smallest.adjusted() if smallest < Decimal("0.01") else 2


def percent(share: Number | None, places: int = 0) -> str:
    return NOT_AVAILABLE if share is None else f"{number(Decimal(str(share)) * 100, places)}%"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def escaped(text: str) -> str:
    """One line that shows what `text` holds, and does nothing to a terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def exact(value: Decimal) -> str:
    """Every significant digit, with no exponent and no trailing zeros."""
    digits = f"{value:f}"
    return (digits.rstrip("0").rstrip(".") if "." in digits else digits) if value else "0"


def column_name(cell: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower()
    return "_".join(re.findall(r"[^\W_]+", words))
