"""Which card prices a request. No card means unpriced: never free, and never standard by default."""

from __future__ import annotations

import datetime
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from msgspec import structs

from ledgerpress.prices.cards import Card
from ledgerpress.prices.published import SOURCE, published_cards


class PriceBook:
    """`cards` come first; with `built_in`, published prices answer for whatever they leave out."""

    def __init__(self, cards: Iterable[Card] = (), built_in: bool = True) -> None:
        self.built_in = built_in
        self._by_model: dict[str, list[Card]] = defaultdict(list)
        for card in cards:
            self._by_model[card.model.lower()].append(card)

    def rates_for(
        self, model: str | None, provider: str | None, day: datetime.date | None, modifier: str | None = None
    ) -> Card | None:
        """The card with its multipliers applied. Without a day, only a price that never changed will do."""
        card = self.card_for(model, provider, day, modifier)
        if card is None:
            return None
        remaining = _parts(modifier) - _parts(card.modifier)
        factor = math.prod((card.multipliers[name] for name in remaining), start=Decimal(1))
        return structs.replace(card.scaled(factor), modifier=modifier) if remaining else card

    def card_for(
        self, model: str | None, provider: str | None, day: datetime.date | None, modifier: str | None = None
    ) -> Card | None:
        """The card as it is written, before multipliers."""
        if model is None:
            return None
        own = [c for c in self._by_model.get(model.lower(), ()) if _sold_by(c, provider)]
        card = _best(own, day, modifier)
        if card is None and self.built_in:
            return _best(published_cards(model, provider), day, modifier)
        return card


def _parts(modifier: str | None) -> set[str]:
    return set(modifier.split("+")) if modifier else set()


def _sold_by(card: Card, provider: str | None) -> bool:
    return card.provider is None or provider is None or card.provider.lower() == provider.lower()


def _best(cards: Sequence[Card], day: datetime.date | None, modifier: str | None) -> Card | None:
    wanted = _parts(modifier)
    fitting = [
        card
        for card in cards
        if _parts(card.modifier) <= wanted <= _parts(card.modifier) | card.multipliers.keys()
        and (card.covers(day) if day else card.start is None and card.until is None)
    ]
    return max(fitting, key=_precedence, default=None)


def _precedence(card: Card) -> tuple[bool, int, bool, datetime.date]:
    written_by_hand = not (card.source or "").startswith(SOURCE)
    start = card.start or datetime.date.min
    return written_by_hand, len(_parts(card.modifier)), card.provider is not None, start
