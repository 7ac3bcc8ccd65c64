"""The rate_cards table, which the appendix prints, credits genai-prices only with what it says."""

import re
from decimal import Decimal as D

import genai_prices
import pytest

from ledgerpress.prices.cards import RateBook, dump_rates, load_rates
from support import query, run
from support.pricing import ledger, noon_ms
from support.studies import empty_study

# As ledgerpress 0.1 pinned it: with no check, no search fee and a lifetime of ten minutes.
FIRST_RELEASE = """version = 1
[[card]]
model = "gpt-5.3-codex"
source = "genai-prices 0.4.0, openai/gpt-5.3-codex"
input = 1.75
cache_read = 0.175
cache_write = 1.75
output = 14
cache_lifetime_s = 600
"""


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("credit")
    with ledger(folder) as log:
        log.request(input_fresh=100_000, output=0, model="gpt-5.6-sol", at_ms=noon_ms("2026-09-01"))
    study = empty_study(folder / "study")
    (study / "data" / "rates.toml").unlink()
    run("seal", "-C", study, folder / "logs")
    return study, (study / "data" / "rates.toml").read_text()


def card_after(sealed, edit):
    study, pinned = sealed
    (study / "data" / "rates.toml").write_text(edit(pinned))
    return query("FROM rate_cards", "-C", study)[0]


def unchecked(text):
    return re.sub(r"check = .*\n", "", text)


EDITS = {
    "rate": lambda text: text.replace("output = 20", "output = 2"),
    "tier": lambda text: text[: text.index("[[card.tier]]")],
    "date": lambda text: text.replace("until = 2026-11-30", "until = 2027-11-30"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_stated_whatever_version_is_installed(sealed, edit, monkeypatch):
    card = card_after(sealed, EDITS[edit])
    assert card["origin"] == "edited" and card["source"].startswith("edited by the author (was genai-prices")
    monkeypatch.setattr(genai_prices, "__version__", "0.9.0")
    assert card_after(sealed, EDITS[edit]) == card


def test_an_untouched_card_keeps_its_credit_however_it_is_laid_out(sealed, monkeypatch):
    card = card_after(sealed, lambda text: text.replace("input = 4\n", "input=4.00  # promotion\n"))
    assert card["origin"] == "published" and card["source"].endswith(", openai/gpt-5.6-sol")
    monkeypatch.setattr(genai_prices, "__version__", "0.9.0")
    assert card_after(sealed, str) == card


def test_removing_or_redoing_the_check_does_not_hide_an_edit(sealed, tmp_path):
    assert card_after(sealed, lambda text: unchecked(EDITS["rate"](text)))["origin"] == "edited"
    older = card_after(
        sealed, lambda text: unchecked(EDITS["rate"](text)).replace("prices 0.", "prices 0.0.")
    )
    assert older["origin"] == "unchecked" and older["source"].startswith("not confirmed")
    (tmp_path / "rates.toml").write_text(EDITS["rate"](sealed[1]))
    redone = RateBook(card=tuple(card.checked() for card in load_rates(tmp_path / "rates.toml").card))
    assert card_after(sealed, lambda _: dump_rates(redone))["origin"] == "edited"


def test_another_models_card_is_stated(sealed):
    codex = FIRST_RELEASE.removeprefix("version = 1")
    card = card_after(
        sealed, lambda text: f'{text}{codex}[[alias]]\nname = "gpt-5.6-sol"\nmodel = "gpt-5.3-codex"'
    )
    assert (card["model"], card["input"], card["alias_for"]) == ("gpt-5.6-sol", D("1.75"), "gpt-5.3-codex")
    assert card["source"].startswith("priced as gpt-5.3-codex by the author's alias")
    renamed = FIRST_RELEASE.replace('"gpt-5.3-codex"', '"gpt-5.6-sol"')
    assert card_after(sealed, lambda _: renamed)["origin"] == "unchecked"
    assert (
        card_after(sealed, lambda _: renamed.replace("0.4.0", genai_prices.__version__))["origin"] == "edited"
    )


def test_a_card_from_the_first_release_prices_and_keeps_its_credit(tmp_path):
    with ledger(tmp_path) as log:
        gpt = {"model": "gpt-5.3-codex", "output": 0}
        log.request(input_fresh=90_000, cache_read=10_000, web_searches=1, at_ms=0, **gpt)
        log.request(input_fresh=100_000, at_ms=7_200_000, **gpt)
        log.request(input_fresh=100_000, at_ms=7_200_000 + 86_401_000, **gpt)
    study = empty_study(tmp_path / "study")
    (study / "data" / "rates.toml").write_text(FIRST_RELEASE)
    run("seal", "-C", study, tmp_path / "logs")
    assert (study / "data" / "rates.toml").read_text() == FIRST_RELEASE
    [found] = query(
        "SELECT usd, origin, (SELECT list(cause ORDER BY request) FROM cache_breaks) AS causes "
        "FROM totals, rate_cards",
        *("-C", study),
    )
    assert found == {"usd": D("0.51925"), "origin": "published", "causes": ["unexplained", "idle"]}
