"""The ways in which a spreadsheet's cell can be read as a number or a date."""

from __future__ import annotations

import re
import unicodedata
from datetime import datetime
from decimal import Decimal

_UNKNOWN = frozenset({"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "\\n"})
_DOLLAR_SIGN = re.compile(r"\A\+?(?:US\$|\$|USD)\s*|\s*(?:US\$|\$|USD)\Z|\A\+", re.IGNORECASE)
_UNSEEN = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f\u200b\ufeff]")
_AS_TEXT = re.compile(r'\A="(.*)"\Z')
_NUMBER = r"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{2,3}})*[{group}][0-9]{{3}})"
_NUMBER += r"(?:[{mark}](?P<fraction>[0-9]*))?(?P<exponent>[eE][+-]?[0-9]{{1,2}})?"
_NUMBER_BY_MARK = {
    mark: re.compile(_NUMBER.format(mark=mark, group=other + r"\s'’_")) for mark, other in (".,", ",.")
}
_MAX_NUMBER_CHARS = 60
_NUMERIC_DATE = re.compile(r"([0-9]{1,2})([./-])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})(?![0-9])(.*)")
_YEAR_FIRST = re.compile(r"([0-9]{4})[./-]([0-9]{1,2})[./-]([0-9]{1,2})(.*)")
_WORDED_DATES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


def clean(cell: str) -> str:
    """Drop what cannot be seen, and the `="..."` in which a spreadsheet is told that a cell is text."""
    visible = unicodedata.normalize("NFC", _UNSEEN.sub("", cell)).replace("\xa0", " ")
    return _AS_TEXT.sub(r"\1", visible.strip())


def is_unknown(cell: str) -> bool:
    return cell.lower() in _UNKNOWN


def readings(cell: str) -> dict[str, Decimal]:
    """The cell's value under each decimal mark that makes it a number."""
    digits = _DOLLAR_SIGN.sub("", cell.removeprefix("'")) if len(cell) <= _MAX_NUMBER_CHARS else ""
    found = {}
    for mark, pattern in _NUMBER_BY_MARK.items():
        if (match := pattern.fullmatch(digits)) and (match["whole"] or match["fraction"]):
            whole = re.sub(r"\D", "", match["whole"])
            found[mark] = Decimal(f"{whole or 0}.{match['fraction'] or ''}{match['exponent'] or ''}")
    return found


def decimal_mark(cell: str) -> str | None:
    """The decimal mark that a cell proves, as `0,5` and `1.234.567` both prove a comma."""
    marks = list(readings(cell))
    return marks[0] if len(marks) == 1 else None


def day_first(cell: str) -> bool | None:
    """The order of day and month that a cell proves. Dates with points always put the day first."""
    match = _NUMERIC_DATE.match(cell)
    if match and (match[2] == "." or int(match[1]) > 12):
        return True
    return False if match and int(match[3]) > 12 else None


def moments(cell: str, day_is_first: bool | None) -> set[datetime]:
    """Every moment that the cell could name."""
    spellings = [cell]
    if match := _YEAR_FIRST.fullmatch(cell):
        spellings = [f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}{match[4]}"]
    elif match := _NUMERIC_DATE.fullmatch(cell):
        first, _, second, year, time = match.groups()
        orders = {True: (second, first), False: (first, second)}
        year = year if len(year) == 4 else f"20{year}"
        spellings = [
            f"{year}-{month:0>2}-{day:0>2}{time}"
            for order, (month, day) in orders.items()
            if day_is_first in (None, order)
        ]
    return {moment for spelling in spellings if (moment := _moment(spelling))}


def _moment(spelling: str) -> datetime | None:
    try:
        return datetime.fromisoformat(re.sub(r" (?=[0-9]:)", " 0", spelling))
    except ValueError:
        words = " ".join(re.findall(r"\w+", spelling))
    for layout in _WORDED_DATES:
        try:
            return datetime.strptime(f"{words} Z", f"{layout} %z")
        except ValueError:
            continue
    return None
