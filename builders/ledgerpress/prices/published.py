"""Rate cards filled from the prices that the genai-prices package bundles. No network is used."""

from __future__ import annotations

import datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any

from ledgerpress.prices.cards import RATE_STEP, Card, Tier

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, PriceVariant

SOURCE = "genai-prices"

_PRICE_KEYS = {
    "input": "input_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
    "output": "output_mtok",
}
# US-only inference, which genai-prices lacks. The figure is LiteLLM's.
_MULTIPLIERS = {"anthropic": {"us": Decimal("1.1")}}


@cache
def published_cards(model: str, provider: str | None) -> tuple[Card, ...]:
    """Every dated card for a model, under each modifier that has a published price; none if it is unknown."""
    from genai_prices import __version__
    from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

    snapshot = get_snapshot()
    seller = find_provider_by_id(snapshot.providers, provider) if provider else None
    try:
        seller_found, info = snapshot.find_provider_model(model, seller, None, None)
    except LookupError:
        return ()
    source = f"{SOURCE} {__version__}, {seller_found.id}/{info.id}"
    if provider and not seller:
        source += " (the maker's list price)"
    variants = {
        modifier: variant.when
        for variant in info.price_variants or ()
        if len(variant.when) == 1 and (modifier := next(iter(variant.when.values()))) != "default"
    }
    shared: dict[str, Any] = {"model": model, "provider": provider, "source": source}
    return tuple(
        Card(modifier=modifier, start=start, until=until, **shared, **_terms(prices, seller_found.id, info))
        for modifier, context in ((None, {}), *variants.items())
        for start, until, prices in _periods(info, context)
    )


def is_makers_price(card: Card) -> bool:
    return (card.source or "").endswith("(the maker's list price)")


def _periods(
    info: ModelInfo, context: dict[str, str]
) -> list[tuple[datetime.date | None, datetime.date | None, ModelPrice]]:
    variants = [variant for variant in info.price_variants or () if variant.when == context]
    conditional = info.prices if isinstance(info.prices, list) else []
    constraints = [item.constraint for item in conditional] + [item.constraint for item in variants]
    changes = sorted({day for c in constraints if (day := getattr(c, "start_date", None))})
    ends = [day - datetime.timedelta(days=1) for day in changes]
    periods = []
    for start, until in zip([None, *changes], [*ends, None], strict=True):
        day = start or until or datetime.date(2000, 1, 1)
        hours = [datetime.datetime.combine(day, datetime.time(hour), datetime.UTC) for hour in range(24)]
        prices = [info.get_prices(hour, context) for hour in hours]
        # genai-prices answers an unmatched modifier with standard rates, and a card has no hours of the day.
        offered = not context or any(_applies(variant, hours[0]) for variant in variants)
        if offered and prices[0].input_mtok is not None and all(vars(p) == vars(prices[0]) for p in prices):
            periods.append((start, until, prices[0]))
    return periods


def _applies(variant: PriceVariant, when: datetime.datetime) -> bool:
    return variant.constraint is None or variant.constraint.active(when)


def _terms(prices: ModelPrice, seller: str, info: ModelInfo) -> dict[str, Any]:
    listed: dict[str, Any] = {name: vars(prices).get(key) for name, key in _PRICE_KEYS.items()}
    charges_for_writes = listed["cache_write"] is not None
    for name in ("cache_read", "cache_write"):
        if listed[name] is None:
            listed[name] = listed["input"]
    thresholds = sorted({tier.start for rate in listed.values() for tier in getattr(rate, "tiers", ())})
    searches_usd = vars(prices).get("web_searches_kcount")
    return {
        **_rates_at(listed, 0),
        "tier": tuple(Tier(above=tokens, **_rates_at(listed, tokens + 1)) for tokens in thresholds),
        "web_search": searches_usd / 1000 if isinstance(searches_usd, Decimal) else None,
        "cache_lifetime_s": _cache_lifetime_s(info.id, charges_for_writes),
        "multipliers": _MULTIPLIERS.get(seller, {}),
    }


def _rates_at(listed: dict[str, Any], prompt_tokens: int) -> dict[str, Any]:
    def rate(price: Any) -> Any:
        crossed = [tier for tier in getattr(price, "tiers", ()) if prompt_tokens > tier.start]
        return max(crossed, key=lambda tier: tier.start).price if crossed else getattr(price, "base", price)

    return {name: rate(price).quantize(RATE_STEP) for name, price in listed.items() if price is not None}


def _cache_lifetime_s(model_id: str, charges_for_writes: bool) -> int | None:
    """From the providers' documentation. OpenAI's became 30 minutes when it began to charge for writes."""
    if "claude" in model_id:
        return 300
    if "gpt-" in model_id:
        return 1800 if charges_for_writes else 600
    return None
