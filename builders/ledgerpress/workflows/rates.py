"""Pin the rate cards that a study is priced with, so that later price changes cannot move its numbers."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import msgspec

from ledgerpress.analysis.pricing import lookup, scenario_lookup
from ledgerpress.analysis.study_inputs import pinned_cards, study_inputs, study_reading
from ledgerpress.analysis.tables import open_tables
from ledgerpress.evidence.inventory import inventory
from ledgerpress.evidence.lock import study_lock
from ledgerpress.files import read_text, write_whole
from ledgerpress.prices.book import PriceBook
from ledgerpress.prices.cards import Card, RateBook, dump_card, dump_rates, load_rates
from ledgerpress.study import RATES_FILE, Study


def pin_rates(study: Study, rates: Path | None = None) -> None:
    """Add the cards in `rates`, then published ones for whatever is still unpriced.

    Cards are appended, which keeps the file's comments, unless one in `rates` replaces a pinned one.
    """
    with study_lock(study):
        pinned = pinned_cards(study)
        given = [card for card in (load_rates(rates).card if rates else ()) if card not in pinned]
        replaced = {card.identity for card in given}
        kept = [card for card in pinned if card.identity not in replaced]
        added = given + _published_for_gaps(study, kept + given)
        path = study.path(RATES_FILE)
        if not path.exists() or len(kept) < len(pinned) or not pinned:
            if added or not path.exists():
                write_whole(path, dump_rates(RateBook(card=(*kept, *added))).encode())
        elif added:
            write_whole(path, (read_text(path) + "".join(f"\n{dump_card(card)}" for card in added)).encode())


def _published_for_gaps(study: Study, cards: list[Card]) -> list[Card]:
    evidence = inventory(study, strict=False)
    if not evidence.files:
        return []
    inputs = study_inputs(study, evidence)
    # Excluded runs are priced too, so that taking one back needs no new card.
    everything = Study(study.root, msgspec.structs.replace(study.config, excluded=()))
    with open_tables(replace(inputs, study=everything), study_reading(study)) as tables:
        keys = tables.rows("FROM _price_keys")
    scenarios = [scenario for scenario in study.config.reprice.values() if not scenario.rates]
    wanted = [*map(lookup, keys), *(scenario_lookup(scenario, key) for scenario in scenarios for key in keys)]
    own, published = PriceBook(cards, built_in=False), PriceBook()
    found = (published.card_for(*key) for key in wanted if own.card_for(*key) is None)
    taken = {card.identity for card in cards}
    return list({card.identity: card for card in found if card and card.identity not in taken}.values())
