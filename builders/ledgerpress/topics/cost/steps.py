"""Look up a rate card for each model, provider, modifier and day in the evidence."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import Any

from ledgerpress.analysis.step import Step, Workspace
from ledgerpress.prices.book import PriceBook, Quote
from ledgerpress.prices.cards import TOKEN_RATES, Card, Peak, dump_card, load_rates
from ledgerpress.prices.credit import credited, origin_of
from ledgerpress.prices.formula import RATES_TYPE, per_token
from ledgerpress.prices.published import MAKERS_PRICE, ROUTERS_PRICE
from ledgerpress.prices.rules import WINDOW_TOKENS, cheaper_models, mode_factors, offered_part
from ledgerpress.prices.spelling import Spelling
from ledgerpress.study import Reprice
from ledgerpress.topics.cost.clearings import CLEARED_SPANS

Row = dict[str, Any]
Lookup = tuple[str | None, str | None, datetime.date | None, str | None]

_NO_LIMIT_TOKENS = 2**62
_NAMES = dict.fromkeys(("model", "provider", "modifier"), "VARCHAR")
RATE_COLUMNS = {
    **_NAMES,
    "day": "DATE",
    **dict.fromkeys(("above_tokens", "up_to_tokens", "first_minute", "last_minute"), "BIGINT"),
    **dict.fromkeys(("tier_tokens", "cache_lifetime_s"), "BIGINT"),
    **dict.fromkeys(("base", "paid", "off_peak"), RATES_TYPE),
}
_CARD_COLUMNS = {
    **_NAMES,
    **dict.fromkeys(("valid_from", "valid_until"), "DATE"),
    "above_tokens": "BIGINT",
    **dict.fromkeys(TOKEN_RATES, "DECIMAL(18, 6)"),
    **dict.fromkeys(("source", "hours", "origin", "alias_for"), "VARCHAR"),
}
# As `_replay_windows` tells them, or one run's savings would depend on what other logs hold.
_ANY_SUBAGENT = """
    SELECT 1 FROM _call_counts LEFT JOIN _stretches USING (run, context)
    WHERE coalesce(agent, context) <> 'main' LIMIT 1
"""
_PEAK_PROMPT = "SELECT max(peak_priced_prompt) AS tokens FROM _request_sums WHERE model = $model"
_FAST = frozenset({"fast", "ultrafast", "priority"})
_per_token = lru_cache(maxsize=1024)(per_token)


def rate_rows(key: Row, card: Card | None) -> Iterator[Row]:
    """A row for each band of prompt sizes and each span of the day."""
    if card is None:
        return
    bands = card.bands()
    limits = [below for below, _ in bands[1:]]
    for (above, rates), up_to in zip(bands, [*limits, _NO_LIMIT_TOKENS], strict=True):
        for first, after, peak in card.hours(key["day"]):
            yield {
                **key,
                "above_tokens": above,
                "up_to_tokens": up_to,
                "first_minute": first,
                "last_minute": after - 1,
                "tier_tokens": limits[0] if limits else None,
                "cache_lifetime_s": card.cache_lifetime_s,
                "base": _per_token(card.under(peak) if peak else bands[0][1], card.web_search),
                "paid": _per_token(card.under(peak) if peak else rates, card.web_search),
                "off_peak": _per_token(rates, card.web_search) if peak else None,
            }


def lookup(key: Row) -> Lookup:
    """A row of `_price_keys`, where unknown is the empty string, as the arguments of a price book."""
    return key["model"] or None, key["provider"] or None, key["day"], key["modifier"] or None


def scenario_lookup(scenario: Reprice, key: Row) -> Lookup:
    model, provider, day, modifier = lookup(key)
    return scenario.model or model, None if scenario.model else provider, scenario.date or day, modifier


def cheaper_lookups(workspace: Workspace) -> Iterator[tuple[Row, Lookup]]:
    """The cards that a what-if needs to move sub-agents: the newest cheaper model's, of those with one."""
    if workspace.rows(_ANY_SUBAGENT):
        for key in workspace.rows("FROM _price_keys"):
            model, provider, day, modifier = lookup(key)
            if names := cheaper_models(model or ""):
                asks = [(name, provider, day, offered_part(modifier, name)) for name in names]
                yield key, next((asked for asked in asks if workspace.prices.quote(*asked)), asks[0])


def _cheaper_quotes(workspace: Workspace) -> Iterator[tuple[Row, Lookup, Quote]]:
    for key, asked in cheaper_lookups(workspace):
        own = workspace.prices.quote(*lookup(key))
        quote = workspace.prices.quote(*asked)
        if own and quote:
            low, high = sorted(each.rates.output or 0 for each in (own, quote))
            # So near a price is another spelling of one model. A cheaper model still is moved, at a loss.
            if low * 5 < high * 4:
                yield key, asked, quote


def _cheaper_rates(workspace: Workspace) -> list[Row]:
    return [
        row | {"cheaper_model": asked[0], "window_tokens": WINDOW_TOKENS[str(asked[0])]}
        for key, asked, quote in _cheaper_quotes(workspace)
        for row in rate_rows(key, quote.rates)
    ]


def standard_lookups(workspace: Workspace) -> Iterator[tuple[Row, Lookup]]:
    """The cards that would have priced fast requests at standard speed, in the same region."""
    for key in workspace.rows("FROM _price_keys"):
        model, provider, day, modifier = lookup(key)
        plain, mode = Spelling.of(model or "").without_mode()
        # Where a maker has no modes, its `-fast` is a model of its own.
        name = "/".join(plain.path) if model and mode in _FAST and mode_factors(model) else model
        parts = (modifier or "").lower().split("+")
        if model and (name != model or not _FAST.isdisjoint(parts)):
            yield key, (name, provider, day, "+".join(part for part in parts if part not in _FAST) or None)


def _standard_rates(workspace: Workspace) -> list[Row]:
    """A card with no rates stands in for a missing one, so that the surcharge is unknown and not left out."""
    return [
        row | {"cheaper_model": asked[0]}
        for key, asked in standard_lookups(workspace)
        for row in rate_rows(key, workspace.prices.rates_for(*asked) or Card(model=key["model"]))
    ]


def _quotes(workspace: Workspace) -> Iterator[tuple[Row, Quote]]:
    for key in workspace.rows("FROM _price_keys"):
        if quote := workspace.prices.quote(*lookup(key)):
            yield key, quote


def _scenario_quotes(workspace: Workspace) -> Iterator[tuple[str, Row, Lookup, Quote]]:
    for name, scenario in workspace.study.config.reprice.items():
        prices = workspace.prices
        if scenario.rates:
            prices = PriceBook.of([load_rates(workspace.study.path(scenario.rates), scenario.rates)], False)
        for key in workspace.rows("FROM _price_keys"):
            if quote := prices.quote(*(asked := scenario_lookup(scenario, key))):
                yield name, key, asked, quote


def _rates(workspace: Workspace) -> list[Row]:
    return [row for key, quote in _quotes(workspace) for row in rate_rows(key, quote.rates)]


def _scenarios(workspace: Workspace) -> list[Row]:
    return [{"scenario": name} for name in workspace.study.config.reprice]


def _scenario_rates(workspace: Workspace) -> list[Row]:
    return [
        row | {"scenario": name, "day": key["day"]}
        for name, key, (_, _, day, _), quote in _scenario_quotes(workspace)
        for row in rate_rows(key | {"day": day}, quote.rates)
    ]


def _rate_cards(workspace: Workspace) -> list[Row]:
    """A card used only by a repricing or a what-if is listed if it could pass for a published one."""
    used = [row for key, quote in _quotes(workspace) for row in _card_rows(lookup(key), quote)]
    others = [(asked, quote) for _, _, asked, quote in _scenario_quotes(workspace)]
    others += [(asked, quote) for _, asked, quote in _cheaper_quotes(workspace)]
    standard = (asked for _, asked in standard_lookups(workspace))
    others += [(asked, quote) for asked in standard if (quote := workspace.prices.quote(*asked))]
    tried = (row for asked, quote in others for row in _card_rows(asked, quote))
    return used + [row for row in tried if row["origin"] in ("edited", "unchecked") or row["alias_for"]]


def _card_rows(asked: Lookup, quote: Quote) -> Iterator[Row]:
    model, provider, _, modifier = asked
    card, origin = quote.rates, origin_of(quote.card)
    bands = [(above, rates, None) for above, rates in card.bands()]
    for above, rates, hours in (*bands, *((-1, card.under(peak), _in_words(peak)) for peak in card.peak)):
        alias = quote.alias_for and f"priced as {quote.alias_for} by the author's alias"
        remarks = (alias, credited(card.source, origin), hours and f"peak hours, {hours}")
        yield {
            **dict(zip(_NAMES, (model, provider, modifier), strict=True)),
            "valid_from": card.start,
            "valid_until": card.until,
            "above_tokens": None if above < 0 else above,
            **dict.fromkeys(TOKEN_RATES),
            **{name: f"{rate:f}" for name, rate in rates.given().items()},
            "source": "; ".join(filter(None, remarks)) or None,
            "hours": hours,
            "origin": origin,
            "alias_for": quote.alias_for,
        }


def _in_words(peak: Peak) -> str:
    return f"{', '.join(peak.hours)} UTC{' on weekdays' * peak.weekdays_only}"


def _advice(row: Row) -> str:
    unknown = "their cost is unknown" if row["unbilled"] else "their base-rate cost and tier are unknown"
    if row["model"] is None:
        return (
            f"some tokens name no model, so {unknown}; if you know it, name it with --model, or in study.toml"
        )
    what = row["model"] + (f" with the modifier {row['modifier']}" if row["modifier"] else "")
    dated = " Some have no date: set priced_on in study.toml, or a card with no dates." * row["undated"]
    heading = dump_card(Card(model=row["model"], modifier=row["modifier"]))
    blanks = "".join(f"{name} = ...\n" for name in row["needs_rates"])
    return (
        f"no rate card fully covers some tokens of {what}, so {unknown}.{dated} Add one to a --rates file, "
        "a rates.toml in the logs' top folder or a study's data/rates.toml, in dollars per million tokens, "
        f"or an [[alias]] with this `name` and the `model` that it stands for:\n{heading}{blanks}".rstrip()
    )


def _stand_in(key: Row, quote: Quote) -> str | None:
    model, provider, source = key["model"], key["provider"], quote.card.source or ""
    if MAKERS_PRICE in source:
        seller = f"the provider {provider}" if provider else "whoever resold it"
        return f"{model} is priced at its maker's list price, as no price is known for {seller}"
    if ROUTERS_PRICE in source:
        return f"the log does not say who served {model}, so it is priced as OpenRouter sells it"
    return None


def _rate(rate: Decimal) -> str:
    return f"${rate:.2f}" if rate == round(rate, 2) else f"${rate.normalize():f}"


def _change(old: Card, new: Card, prompt_tokens: int) -> str | None:
    was, now = (
        [rates for above, rates in card.bands() if prompt_tokens > above][-1].given() for card in (old, new)
    )
    for name in ("input", "output", *now):
        if name in was and name in now and was[name] != now[name]:
            size = f", in a prompt of over {prompt_tokens - 1:,}" if prompt_tokens else ""
            return f"{name} went from {_rate(was[name])} to {_rate(now[name])} a million tokens{size}"
    return None


def _price_changes(workspace: Workspace, quotes: Sequence[tuple[Row, Quote]]) -> Iterator[str]:
    """In the first band of prompt size that changed, of those that the model's prompts reached."""
    dated = sorted((each for each in quotes if each[0]["day"]), key=lambda each: tuple(each[0].values()))
    for (before, old), (key, new) in pairwise(dated):
        if any(before[name] != key[name] for name in _NAMES) or old.card == new.card:
            continue
        [peak] = workspace.rows(_PEAK_PROMPT, {"model": key["model"]})
        starts = sorted({above + 1 for quote in (old, new) for above, _ in quote.rates.bands()})
        changes = (_change(old.rates, new.rates, size) for size in starts if size <= (peak["tokens"] or 0))
        if what := next(filter(None, changes), None):
            model = key["model"] + f" ({key['modifier']})" * bool(key["modifier"])
            yield f"{model} is priced differently on {key['day']} than on {before['day']}: {what}"


def _price_notices(workspace: Workspace) -> list[Row]:
    quotes = list(_quotes(workspace))
    messages = {
        "unpriced": map(_advice, workspace.rows("FROM _unpriced")),
        "price_change": _price_changes(workspace, quotes),
        "assumption": (_stand_in(key, quote) for key, quote in quotes),
    }
    rows = [
        {"kind": kind, "message": m} for kind, found in messages.items() for m in dict.fromkeys(found) if m
    ]
    [peak] = workspace.rows("SELECT sum(requests) AS requests FROM _request_sums WHERE missed_peak")
    if peak["requests"]:
        message = "the log has the off-peak cost for {:,} of the peak-hour requests; the peak price is used"
        rows.append({"kind": "assumption", "message": message.format(peak["requests"])})
    return rows


STEPS = (
    CLEARED_SPANS,
    Step(
        "_price_notices",
        "The rate cards to add, the prices that changed, and those that stand in for others.",
        ("_unpriced", "_price_keys", "_request_sums"),
        {"kind": "VARCHAR", "message": "VARCHAR"},
        _price_notices,
    ),
    Step(
        "_rates", "Dollars a token, by band of prompt size and hour.", ("_price_keys",), RATE_COLUMNS, _rates
    ),
    Step(
        "_rate_cards",
        "The cards that were used, and who set them.",
        ("_price_keys",),
        _CARD_COLUMNS,
        _rate_cards,
    ),
    Step(
        "_cheaper_rates",
        "Dollars a token on the cheaper model that sub-agents could use.",
        ("_price_keys", "_call_counts", "_stretches"),
        {"cheaper_model": "VARCHAR", "window_tokens": "BIGINT", **RATE_COLUMNS},
        _cheaper_rates,
    ),
    Step(
        "_standard_rates",
        "Dollars a token that fast requests would have cost at standard speed.",
        ("_price_keys",),
        {"cheaper_model": "VARCHAR", **RATE_COLUMNS},
        _standard_rates,
    ),
    Step("_scenarios", "The repricings in study.toml.", (), {"scenario": "VARCHAR"}, _scenarios),
    Step(
        "_scenario_rates",
        "Dollars a token under each repricing.",
        ("_price_keys",),
        {"scenario": "VARCHAR", **RATE_COLUMNS},
        _scenario_rates,
    ),
)
