"""Dates and zones as people type them, and the instants at which their days begin."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from ledgerpress.errors import InputError

PERIODS = ("day", "week", "month")
_DAY = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# Far enough inside what Python can hold for any zone's offset. A log's times start at the epoch.
_FIRST_DAY, _LAST_DAY = date(1969, 12, 30), date(9999, 12, 28)
_LAST_MS = (datetime.combine(_LAST_DAY, time(), UTC) - _EPOCH) // _MILLISECOND
_OFFSET = re.compile(r"(?:utc|gmt)?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?")
_DATE = re.compile(r"(\d{4})([-/.])(\d\d?)(?:\2(\d\d?))?|(\d{4})(\d\d)(\d\d)")


@dataclass(frozen=True)
class Zone:
    """`rules` is None for this machine's zone."""

    name: str
    rules: tzinfo | None

    def local(self, moment: datetime | int) -> datetime:
        """Of a UTC time as the tables give it, or of milliseconds since the epoch."""
        at_ms = moment if isinstance(moment, int) else (moment.replace(tzinfo=UTC) - _EPOCH) // _MILLISECOND
        return (_EPOCH + min(at_ms, _LAST_MS) * _MILLISECOND).astimezone(self.rules)

    def shown(self, moment: datetime | int | None) -> str:
        return "undated" if moment is None else f"{self.local(moment):%Y-%m-%d %H:%M}"

    def start_ms(self, day: date) -> int:
        """Where the clocks skip or repeat midnight, this is still the day's first instant."""
        return int(datetime.combine(day, time(), self.rules).timestamp()) * 1000

    def days_around(self, utc_days: Iterable[int]) -> list[date]:
        """Every date that an instant in these days since the epoch can have in some zone."""
        last = (_LAST_DAY - _EPOCH.date()).days
        return sorted(
            {_EPOCH.date() + min(day + step, last) * _DAY for day in utc_days for step in (-1, 0, 1)}
        )


def find_zone(typed: str | None) -> Zone:
    """By its IANA name in any case, or as an offset such as +05:30. Raises InputError."""
    if (name := (typed or "").strip().lower().replace(" ", "_").replace("−", "-")) in ("", "local"):
        return Zone(_local_name(), None)
    if name in ("utc", "gmt", "z"):
        return Zone("UTC", UTC)
    if offset := _OFFSET.fullmatch(name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        fixed = timezone(size if offset[1] == "+" else -size)
        return Zone(str(fixed), fixed)
    from difflib import get_close_matches
    from zoneinfo import ZoneInfo, available_timezones

    with suppress(KeyError, ValueError, OSError):
        return Zone(str(typed), ZoneInfo(str(typed)))
    known = {each.lower(): each for each in sorted(available_timezones())}
    if name in known:
        return Zone(known[name], ZoneInfo(known[name]))
    known |= {each.rpartition("/")[2]: spelling for each, spelling in known.items()}
    like = [f"Did you mean {known[each]}? Otherwise g" for each in get_close_matches(name, known, 1, 0.8)]
    fix = f"{like[0] if like else 'G'}ive a name such as Europe/Berlin, or an offset such as +05:30"
    raise InputError(f"--timezone: there is no zone {typed!r}", fix)


def _local_name() -> str:
    named = os.environ.get("TZ") or os.path.realpath("/etc/localtime").partition("zoneinfo/")[2]
    name, now = named.lstrip(":"), datetime.now().astimezone()
    # The system takes a name that it does not know for UTC, and Etc/GMT-9 lies nine hours ahead.
    has_offset = any(
        now.replace(month=month, day=1, tzinfo=None).astimezone().utcoffset() for month in (1, 7)
    )
    is_unknown = not has_offset and now.tzname() == name.partition("/")[0]
    return "UTC" if is_unknown or name == "Etc/UTC" else name or str(now.tzname())


@dataclass(frozen=True)
class Period:
    """Both ends are included, and either may be open."""

    since: date | None
    until: date | None

    def bounds_ms(self, zone: Zone) -> tuple[int, int]:
        since, until = (
            max(_FIRST_DAY, min(day, _LAST_DAY)) for day in (self.since or date.min, self.until or date.max)
        )
        return zone.start_ms(since), zone.start_ms(until + _DAY)

    def __str__(self) -> str:
        if self.since and self.until:
            return f"on {self.since}" if self.since == self.until else f"from {self.since} to {self.until}"
        return f"since {self.since}" if self.since else f"until {self.until}"


def find_period(since: str | None, until: str | None, zone: Zone) -> Period | None:
    """Raises InputError."""
    if since is None and until is None:
        return None
    period = Period(
        None if since is None else _days(since, "--since", zone)[0],
        None if until is None else _days(until, "--until", zone)[1],
    )
    if period.since and period.until and period.since > period.until:
        # In January it is easy to type the old year.
        is_new_year = period.since.year == period.until.year and period.since.month - period.until.month > 6
        fix = "Check the years, or swap them" if is_new_year else "Swap them"
        raise InputError(f"--since {period.since} is after --until {period.until}", fix)
    return period


def _days(typed: str, flag: str, zone: Zone) -> tuple[date, date]:
    """The first and the last day that are meant."""
    text = re.sub("[‐‑–−]", "-", typed.strip().lower())
    with suppress(ValueError, OverflowError):
        if ago := re.fullmatch(r"(\d+)d", {"today": "0d", "yesterday": "1d"}.get(text, text)):
            day = datetime.now(zone.rules).date() - int(ago[1]) * _DAY
            return day, day
        if re.fullmatch(r"\d{4}", text) and int(text) >= _EPOCH.year:
            return date(int(text), 1, 1), date(int(text), 12, 31)
        if found := _DATE.fullmatch(text):
            year, month, *rest = (int(part) for part in found.groups() if part and part.isdigit())
            first = date(year, month, *rest or [1])
            return first, first if rest else (first + 31 * _DAY).replace(day=1) - _DAY
    fix = "Give a day as 2026-01-31, a month as 2026-01, a year, today, yesterday, or 7d for seven days ago"
    raise InputError(f"{flag}: {typed!r} is not a date", fix)


def period_key(day: date, by: str) -> str:
    """A week goes by its Monday."""
    return str(day - day.weekday() * _DAY) if by == "week" else str(day)[: 7 if by == "month" else None]
