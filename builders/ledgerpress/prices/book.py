"""Which card prices a request. No card means unpriced: never free, and never standard by default."""

from __future__ import annotations

import datetime
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from ledgerpress.prices import rules
from ledgerpress.prices.cards import Alias, Card, RateBook
from ledgerpress.prices.published import SOURCE, published_cards
from ledgerpress.prices.spelling import Spelling, folded, shortened

# Cards filled before they had checks gave this to GPT models, whose caches last longer.
_MISTAKEN_LIFETIME_S = 600


@dataclass(frozen=True)
class Quote:
    """The `card` as written, its `rates` for the request, and the model that an alias led to, if any."""

    card: Card
    rates: Card
    alias_for: str | None = None


class PriceBook:
    """`cards` come first; with `built_in`, published prices answer for whatever they leave out."""

    def __init__(
        self, cards: Iterable[Card] = (), built_in: bool = True, aliases: Iterable[Alias] = ()
    ) -> None:
        self.built_in = built_in
        self.cards, self.aliases = tuple(cards), tuple(aliases)
        self._aliases = {alias.name.lower(): alias for alias in reversed(self.aliases)}
        self._by_model: dict[str, list[Card]] = defaultdict(list)
        self._by_any_spelling: dict[str, list[Card]] = defaultdict(list)
        for card in self.cards:
            self._by_model[card.model.lower()].append(card)
            # A filled card is one seller's price for one spelling, and the next spelling gets its own.
            if not _is_filled(card):
                self._by_any_spelling[folded(card.model)].append(card)

    @classmethod
    def of(cls, books: Sequence[RateBook], built_in: bool = True) -> PriceBook:
        """Of equally fitting cards or aliases, the first book's stands."""
        cards = [card for book in books for card in book.card]
        return cls(cards, built_in, [alias for book in books for alias in book.alias])

    def rates_for(
        self, model: str | None, provider: str | None, day: datetime.date | None, modifier: str | None = None
    ) -> Card | None:
        quote = self.quote(model, provider, day, modifier)
        return quote.rates if quote else None

    def quote(
        self, model: str | None, provider: str | None, day: datetime.date | None, modifier: str | None = None
    ) -> Quote | None:
        """Without a day, only a price that never changed will do."""
        if model is None:
            return None
        if alias := self._aliases.get(model.lower()):
            model, provider = alias.model, alias.provider or provider
        for cards, mode, regional in self._shelves(model, provider):
            wanted = _parts(modifier) | _parts(mode)
            if card := _best([card for card in cards if _sold_by(card, provider)], day, wanted):
                rates = _applied(card, wanted)
                if regional:
                    rates = rates.scaled(rules.REGIONAL).noting(
                        f"times {rules.REGIONAL} for a regional profile"
                    )
                return Quote(card, rates, alias.model if alias else None)
        return None

    def _shelves(self, model: str, provider: str | None) -> Iterator[tuple[Sequence[Card], str | None, bool]]:
        """Where to look, in order, with the mode and the regional premium that the spelling adds there."""
        if self.cards:
            yield from self._own_shelves(model)
        if self.built_in:
            yield published_cards(model, provider), None, False

    def _own_shelves(self, model: str) -> Iterator[tuple[Sequence[Card], str | None, bool]]:
        yield self._by_model.get(model.lower(), ()), None, False
        whole = Spelling.of(model)
        for spelling, mode in dict.fromkeys([(whole, None), whole.without_mode()]):
            for name in dict.fromkeys(("/".join(spelling.path), spelling.path[-1], spelling.bare)):
                regional = name == spelling.bare and rules.pays_for_a_region(spelling)
                for short, sure in shortened(name):
                    if sure and short in self._by_any_spelling:
                        yield self._by_any_spelling[short], mode, regional


def _applied(card: Card, wanted: set[str]) -> Card:
    if remaining := wanted - _parts(card.modifier):
        card = card.scaled(math.prod((card.multipliers[name] for name in remaining), start=Decimal(1)))
    if card.web_search is None:
        card = replace(card, web_search=rules.web_search_usd(card.model))
    if _is_filled(card) and not card.check and card.cache_lifetime_s == _MISTAKEN_LIFETIME_S:
        card = replace(card, cache_lifetime_s=rules.cache_lifetime_s(card.model))
    return card


def _is_filled(card: Card) -> bool:
    return (card.source or "").startswith(SOURCE)


def _parts(modifier: str | None) -> set[str]:
    return set(modifier.lower().split("+")) - {"default", "standard"} if modifier else set()


def _sold_by(card: Card, provider: str | None) -> bool:
    same = (card.provider or "").lower() == (provider or "").lower()
    # A price that was filled in for one seller, or for none, says nothing of another.
    return same or (not card.check and None in (card.provider, provider))


def _best(cards: Sequence[Card], day: datetime.date | None, wanted: set[str]) -> Card | None:
    fitting = [
        card
        for card in cards
        if _parts(card.modifier) <= wanted <= _parts(card.modifier) | card.multipliers.keys()
        and (card.covers(day) if day else card.start is None and card.until is None)
    ]
    return max(fitting, key=_precedence, default=None)


def _precedence(card: Card) -> tuple[bool, int, bool, datetime.date]:
    start = card.start or datetime.date.min
    return not _is_filled(card), len(_parts(card.modifier)), card.provider is not None, start
