"""Pin the rate cards that a study is priced with, so that later price changes cannot move its numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import msgspec

from ledgerpress.analysis.study_inputs import study_inputs, study_reading
from ledgerpress.analysis.tables import open_tables
from ledgerpress.evidence.inventory import Inventory, inventory
from ledgerpress.evidence.lock import study_lock
from ledgerpress.evidence.pseudonyms import SALT_FILE
from ledgerpress.files import read_text, write_whole
from ledgerpress.prices.book import PriceBook
from ledgerpress.prices.cards import Alias, Card, RateBook, dump_entries, dump_rates, load_rates, pinned_rates
from ledgerpress.study import RATES_FILE, Study
from ledgerpress.topics.cost.steps import Lookup, cheaper_lookups, lookup, scenario_lookup, standard_lookups
from ledgerpress.workflows.redacted_rates import with_pseudonyms
from ledgerpress.workflows.redacting import StudyRedactor

_Item = TypeVar("_Item", Card, Alias)


def pin_rates(study: Study, rates: Path | None = None) -> None:
    with study_lock(study):
        if content := with_cards_pinned(study, inventory(study, strict=False), [rates] if rates else []):
            write_whole(study.path(RATES_FILE), content)


def with_cards_pinned(
    study: Study, evidence: Inventory, card_files: Sequence[Path], redactor: StudyRedactor | None = None
) -> bytes | None:
    """The study's rates file with the cards in `card_files`, then published ones for what is still unpriced.

    Cards are appended, which keeps the file's comments, unless a pinned one is replaced. Returns None if
    nothing is lacking. Raises InputError if the evidence cannot be read together.
    """
    pinned = pinned_rates(study)
    books = [load_rates(file) for file in card_files]
    book = RateBook(
        card=_merged(pinned.card, [card for book in books for card in book.card]),
        alias=_merged(pinned.alias, [alias for book in books for alias in book.alias]),
    )
    wanted = _wanted(study, evidence)
    if redactor or study.path(SALT_FILE).is_file():
        book = with_pseudonyms(book, pinned, wanted, redactor or StudyRedactor(study))
    book = RateBook(card=(*book.card, *_published_for_gaps(wanted, book)), alias=book.alias)
    added = RateBook(
        card=tuple(card for card in book.card if card not in pinned.card),
        alias=tuple(alias for alias in book.alias if alias not in pinned.alias),
    )
    path = study.path(RATES_FILE)
    all_stay = all(item in (*book.card, *book.alias) for item in (*pinned.card, *pinned.alias))
    if path.exists() and all_stay and not (added.card or added.alias):
        return None
    if all_stay and (pinned.card or pinned.alias):
        return (read_text(path) + dump_entries(added)).encode()
    return dump_rates(book).encode()


def _merged(pinned: Sequence[_Item], given: Sequence[_Item]) -> tuple[_Item, ...]:
    """The pinned ones that no given one replaces, then the given ones that are new."""
    latest = {item.identity: item for item in given}
    kept = tuple(item for item in pinned if latest.get(item.identity, item) == item)
    return kept + tuple(item for item in latest.values() if item not in pinned)


def _wanted(study: Study, evidence: Inventory) -> list[Lookup]:
    if not evidence.logs:
        return []
    inputs = study_inputs(study, evidence)
    # Excluded runs are priced too, so that taking one back needs no new card.
    everything = Study(study.root, msgspec.structs.replace(study.config, excluded=()))
    with open_tables(replace(inputs, study=everything), study_reading(study)) as tables:
        keys = tables.rows("FROM _price_keys")
        tried = [asked for _, asked in (*cheaper_lookups(tables), *standard_lookups(tables))]
    scenarios = [scenario for scenario in study.config.reprice.values() if not scenario.rates]
    repriced = [scenario_lookup(scenario, key) for scenario in scenarios for key in keys]
    return [*map(lookup, keys), *repriced, *tried]


def _published_for_gaps(wanted: Sequence[Lookup], book: RateBook) -> list[Card]:
    own, published = PriceBook.of([book], built_in=False), PriceBook(aliases=book.alias)
    found = [quote.card for key in wanted if not own.quote(*key) and (quote := published.quote(*key))]
    taken = {card.identity for card in own.cards}
    return list({card.identity: card for card in found if card.identity not in taken}.values())
