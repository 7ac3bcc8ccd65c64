"""The rate-card file: dated prices in dollars per million tokens."""

from __future__ import annotations

import datetime
import json
from collections import Counter
from decimal import Decimal
from pathlib import Path

from msgspec import field, structs

from ledgerpress.errors import InputError
from ledgerpress.formatting import exact
from ledgerpress.records import Count
from ledgerpress.settings import load_settings
from ledgerpress.study import Section, Text

RATES_VERSION = 1
TOKEN_RATES = ("input", "cache_read", "cache_write", "cache_write_1h", "output")
MILLION = 10**6
# A millionth of a dollar per million tokens is a picodollar a token, the warehouse's unit of money.
RATE_STEP = Decimal("0.000001")
_MAX_RATE = 10**5


def _check(name: str, rate: Decimal | None) -> None:
    if rate is not None and not (rate.is_finite() and 0 <= rate <= _MAX_RATE):
        raise ValueError(f"`{name}` must be a number from 0 to {_MAX_RATE}")


class Rates(Section, kw_only=True, frozen=True):
    input: Decimal | None = None
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None
    cache_write_1h: Decimal | None = None
    output: Decimal | None = None

    def __post_init__(self) -> None:
        for name in TOKEN_RATES:
            _check(name, rate := getattr(self, name))
            if rate is not None and rate != rate.quantize(RATE_STEP):
                raise ValueError(f"`{name}` has over six decimal places; rates are per million tokens")


class Tier(Rates, kw_only=True, frozen=True):
    """Rates for the whole of any request whose prompt is above the threshold."""

    above: Count
    inclusive: bool = False

    @property
    def last_tokens_below(self) -> int:
        return self.above - self.inclusive


class Card(Rates, kw_only=True, frozen=True):
    model: Text
    provider: str | None = None
    modifier: str | None = None
    start: datetime.date | None = field(default=None, name="from")
    until: datetime.date | None = None
    source: str | None = None
    web_search: Decimal | None = None
    cache_lifetime_s: Count | None = None
    multipliers: dict[str, Decimal] = field(default_factory=dict)
    tier: tuple[Tier, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, rate in {"web_search": self.web_search, **self.multipliers}.items():
            _check(name, rate)
        if self.start and self.until and self.until < self.start:
            raise ValueError("`until` is before `from`")
        if len({tier.last_tokens_below for tier in self.tier}) < len(self.tier):
            raise ValueError("two tiers have the same threshold")

    @property
    def identity(self) -> tuple[str, str, str, datetime.date]:
        names = (self.model.lower(), (self.provider or "").lower(), self.modifier or "")
        return (*names, self.start or datetime.date.min)

    def covers(self, day: datetime.date) -> bool:
        return (self.start or day) <= day <= (self.until or day)

    def bands(self) -> list[tuple[int, Rates]]:
        """Each band of prompt sizes, by the size just below it, from the base rates up."""
        bands = [(-1, Rates(**{name: getattr(self, name) for name in TOKEN_RATES}))]
        for tier in sorted(self.tier, key=lambda tier: tier.last_tokens_below):
            changed = {name: rate for name in TOKEN_RATES if (rate := getattr(tier, name)) is not None}
            bands.append((tier.last_tokens_below, structs.replace(bands[0][1], **changed)))
        return bands

    def usd(self, input_fresh: int, cache_read: int, cache_write: int, output: int) -> Decimal | None:
        """The cost of one request, or None if it uses a class of token that has no rate."""
        prompt = input_fresh + cache_read + cache_write
        rates = [rates for below, rates in self.bands() if prompt > below][-1]
        used = zip(
            (input_fresh, cache_read, cache_write, output),
            (rates.input, rates.cache_read, rates.cache_write, rates.output),
            strict=True,
        )
        total = Decimal(0)
        for tokens, rate in used:
            if tokens and rate is None:
                return None
            total += tokens * (rate or 0)
        return total / MILLION

    def scaled(self, factor: Decimal) -> Card:
        def times(rates: Rates) -> dict[str, Decimal]:
            known = {name: rate for name in TOKEN_RATES if (rate := getattr(rates, name)) is not None}
            return {name: (rate * factor).quantize(RATE_STEP) for name, rate in known.items()}

        tiers = tuple(structs.replace(tier, **times(tier)) for tier in self.tier)
        return structs.replace(self, tier=tiers, **times(self))


class RateBook(Section, kw_only=True, frozen=True):
    version: int = RATES_VERSION
    card: tuple[Card, ...] = ()


def load_rates(path: Path, shown_as: str | None = None) -> RateBook:
    book = load_settings(path, RateBook, RATES_VERSION, shown_as)
    for (model, *_), count in Counter(card.identity for card in book.card).items():
        if count > 1:
            cause = f"two cards for {model} have the same provider, modifier and start"
            raise InputError(cause, "Remove one, or give it another `from` date", shown_as or path)
    return book


def dump_rates(book: RateBook) -> str:
    header = f"# US dollars per million tokens; web_search is per search.\nversion = {book.version}\n"
    return header + "".join(f"\n{dump_card(card)}" for card in book.card)


def dump_card(card: Card) -> str:
    names = ("model", "provider", "modifier", "start", "until", "source", *TOKEN_RATES)
    text = _dump_table("card", card, (*names, "web_search", "cache_lifetime_s", "multipliers"))
    return text + "".join(
        _dump_table("card.tier", t, ("above", "inclusive", *TOKEN_RATES)) for t in card.tier
    )


def _dump_table(heading: str, rates: Rates, names: tuple[str, ...]) -> str:
    values = {"from" if name == "start" else name: getattr(rates, name) for name in names}
    kept = {key: value for key, value in values.items() if value not in (None, {}) and value is not False}
    return f"[[{heading}]]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in kept.items())


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, Decimal):
        return exact(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
