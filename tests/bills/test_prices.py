import datetime
import random
from decimal import Decimal

import pytest
from genai_prices import Usage, calc_price

from ledgerpress.records import ClientTotal
from support import query, report, run
from support.pricing import MODEL, TIERED, ledger, noon_ms, with_rates
from support.studies import empty_study

CONTEXTS = {
    None: {},
    "fast": {"speed": "fast"},
    "batch": {"processing": "batch"},
    "flex": {"service_tier": "flex"},
    "priority": {"service_tier": "priority"},
}
OFFERS = [("gpt-5.6-sol", day, None) for day in ("2026-08-20", "2026-08-21", "2026-11-30", "2026-12-01")] + [
    ("gpt-5.6-sol", "2026-12-10", "priority"),
    ("gpt-5.6-sol", "2026-11-10", "flex"),
    ("gpt-5.6-sol", "2026-12-10", "batch"),
    ("gpt-5.5", "2026-12-10", None),
    ("claude-opus-4-6", "2026-03-01", None),
    ("claude-opus-4-6", "2026-04-01", None),
    ("claude-opus-5", "2026-12-10", "fast"),
    ("claude-opus-5", "2026-12-10", "batch"),
    ("claude-haiku-4-5-20251001", "2026-12-10", None),
    ("gemini-3.1-pro-preview", "2026-12-10", None),
]


def bills(folder, *arguments):
    return [row["usd"] for row in query("SELECT usd FROM requests", *(arguments or [folder / "logs"]))]


def test_every_request_costs_what_genai_prices_says(tmp_path):
    chance, expected = random.Random(7), []
    with ledger(tmp_path) as log:
        for model, day, modifier in OFFERS * 6:
            fresh, read, write = (chance.randrange(1, 180_000) for _ in range(3))
            output, hour = chance.randrange(9_000), chance.randrange(write) * model.startswith("claude")
            tokens = {"input_fresh": fresh, "cache_read": read, "cache_write": write, "output": output}
            log.request(**tokens, cache_write_1h=hour, model=model, modifier=modifier, at_ms=noon_ms(day))
            usage = Usage(
                input_tokens=fresh + read + write,
                cache_read_tokens=read,
                cache_write_tokens=write,
                cache_write_1h_tokens=hour,
                output_tokens=output,
            )
            when = datetime.datetime.fromtimestamp(noon_ms(day) / 1000, datetime.UTC)
            price = calc_price(usage, model, genai_request_timestamp=when, price_context=CONTEXTS[modifier])
            expected.append(price.total_price)
    assert bills(tmp_path) == expected


def test_the_tier_reprices_the_whole_request_from_one_token_above_it(tmp_path):
    with ledger(tmp_path) as log:
        for fresh in (72_000, 72_001):
            log.request(
                input_fresh=fresh,
                cache_read=200_000,
                output=1_000,
                model="gpt-5.6-sol",
                at_ms=noon_ms("2026-08-20"),
            )
    assert bills(tmp_path) == [Decimal("0.49"), Decimal("0.96501")]


def test_an_inclusive_tier_starts_at_its_threshold(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=100_000, output=0)
    assert bills(tmp_path, *with_rates(tmp_path)) == [1]
    assert bills(tmp_path, *with_rates(tmp_path, TIERED + "inclusive = true\n")) == [2]


def test_us_only_inference_multiplies_the_other_modifiers(tmp_path):
    with ledger(tmp_path) as log:
        for modifier in ("us", "fast+us"):
            log.request(input_fresh=100_000, output=0, model="claude-opus-5", modifier=modifier)
    assert bills(tmp_path) == [Decimal("0.55"), Decimal("1.1")]


@pytest.mark.parametrize(
    ("model", "modifier", "day"),
    [
        ("no-such-model", None, "2026-12-01"),
        ("claude-opus-4-5", "fast", "2026-09-01"),
        ("claude-opus-5", "warp", "2026-12-01"),
    ],
)
def test_what_has_no_price_is_unknown_and_named_with_the_card_to_add(tmp_path, model, modifier, day):
    with ledger(tmp_path) as log:
        log.request(input_fresh=100_000, output=0, model="claude-opus-5")
        log.request(input_fresh=1_000, output=100, model=model, modifier=modifier, at_ms=noon_ms(day))
    result = report(tmp_path / "logs")
    totals = result["totals"]
    assert (totals["usd"], totals["usd_priced"], totals["unpriced_requests"]) == (None, Decimal("0.5"), 1)
    [advice] = result["notices"]
    card = advice[advice.index("[[card]]") :]
    assert model in card and (modifier or "") in card
    totals = report(*with_rates(tmp_path, card.replace("...", "10")))["totals"]
    assert totals["usd"] == Decimal("0.511")


def test_a_class_of_token_with_no_rate_is_not_free(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=10, cache_write=10, cache_write_1h=5, output=1)
    result = report(*with_rates(tmp_path, TIERED.replace("cache_write_1h = 20\n", "")))
    assert result["totals"]["usd"] is None
    assert "cache_write_1h = ..." in result["notices"][0]


def test_the_later_of_two_open_ended_cards_takes_over(tmp_path):
    with ledger(tmp_path) as log:
        for day in ("2026-05-31", "2026-06-01"):
            log.request(input_fresh=100_000, output=0, at_ms=noon_ms(day))
    later = f'{TIERED}\n[[card]]\nmodel = "{MODEL}"\nfrom = 2026-06-01\ninput = 4\n'
    assert bills(tmp_path, *with_rates(tmp_path, later)) == [1, Decimal("0.4")]


def test_undated_tokens_are_not_priced_at_a_rate_that_has_changed(tmp_path):
    with ledger(tmp_path, started_ms=None) as log:
        log.request(input_fresh=100_000, output=0, model="gpt-5.6-sol", at_ms=None)
    result = report(tmp_path / "logs")
    assert result["totals"]["usd"] is None
    assert "no date" in result["notices"][0]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("input = 10", "input = -1"), "must be a number from 0"),
        (("input = 10", "input = 0.00000001"), "per million tokens"),
        (("input = 10", "inptu = 10"), "rates.toml:6: unknown key `inptu`. Change it to `input`"),
        (("version = 1", "version = 2"), "Upgrade ledgerpress"),
        (("[[card]]", f'[[card]]\nmodel = "{MODEL}"\n[[card]]'), "two cards for"),
    ],
)
def test_a_bad_card_is_refused(tmp_path, edit, words):
    with ledger(tmp_path) as log:
        log.request(input_fresh=1, output=1)
    assert words in run("report", *with_rates(tmp_path, TIERED.replace(*edit)), expect=2).stderr


def test_a_study_pins_published_prices_and_is_priced_by_its_file_alone(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=100_000, output=0, model="gpt-5.6-sol", at_ms=noon_ms("2026-09-01"))
    study = empty_study(tmp_path / "study")
    rates = study / "data" / "rates.toml"
    rates.write_text(f"# My own note.\n{rates.read_text()}")
    run("seal", "-C", study, tmp_path / "logs")
    assert "# My own note." in rates.read_text() and "from = 2026-08-21" in rates.read_text()
    assert bills(tmp_path, "-C", study) == [Decimal("0.4")]
    rates.write_text(rates.read_text().replace("input = 4\n", "input = 3\n"))
    assert bills(tmp_path, "-C", study) == [Decimal("0.3")]


def test_a_study_reprices_itself_under_another_card_model_or_date(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=300_000, output=0, model="gpt-5.6-sol", at_ms=noon_ms("2026-08-20"))
    scenarios = """
        reprice.flat.rates = "data/flat.toml"
        reprice.haiku.model = "claude-haiku-4-5"
        reprice.promotion.date = 2026-09-01
    """
    study = empty_study(tmp_path / "study", scenarios)
    (study / "data" / "flat.toml").write_text('[[card]]\nmodel = "gpt-5.6-sol"\ninput = 2\n')
    run("seal", "-C", study, tmp_path / "logs")
    rows = query("SELECT scenario, usd, usd_repriced, usd_base_repriced FROM repriced", "-C", study)
    assert [tuple(row.values()) for row in rows] == [
        ("flat", 3, Decimal("0.6"), Decimal("0.6")),
        ("haiku", 3, Decimal("0.3"), Decimal("0.3")),
        ("promotion", 3, Decimal("2.4"), Decimal("1.2")),
    ]


def test_a_bill_that_leaves_out_known_spend_is_a_floor(tmp_path):
    for name, model, client_tokens in (
        ("whole", MODEL, 10),
        ("hidden", MODEL, 11),
        ("unpriced", "house", 10),
    ):
        with ledger(tmp_path, name) as log:
            log.request(input_fresh=10, output=0, model=model)
            log.write(ClientTotal(run=name, input_fresh=client_tokens, cache_read=0, cache_write=0, output=0))
    floors = {row["run"]: row["is_floor"] for row in report(*with_rates(tmp_path))["runs"]}
    assert floors == {"whole": False, "hidden": True, "unpriced": True}


def test_spend_that_is_not_in_the_bill_is_no_share_of_it(tmp_path):
    with ledger(tmp_path, "a") as log:
        log.request(input_fresh=10_000, output=0, model=MODEL)
        log.write(ClientTotal(run="a", input_fresh=11_000, cache_read=0, cache_write=0, output=0, usd=0.11))
    assert "(10.0% on top of the bill)" in run("report", *with_rates(tmp_path)).stdout
