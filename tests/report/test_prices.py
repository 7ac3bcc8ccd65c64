"""A report when a model has no price, or its price changes."""

import re

import pytest

from ledgerpress.records import Context
from support import report, run
from support.claude_logs import ClaudeLog, tool_use, usage
from support.pricing import MODEL, ledger, noon_ms, with_rates
from support.replays import CARDS, paused


def said(*arguments):
    done = run("report", *arguments)
    return " ".join(done.stdout.split()), done.stderr


@pytest.fixture
def new_model(tmp_path):
    """Six sessions of $1.03, and one on a model with no price but for a sub-agent's cent."""
    for name in "abcdef":
        with ledger(tmp_path, name, client="claude-code") as log:
            paused(log, 10)
    with ledger(tmp_path, "new", client="claude-code") as log:
        log.write(Context(run="new", context="scout", kind="subagent"))
        log.request(input_fresh=90_000, output=0, model="brand-new")
        log.request(input_fresh=1_000, output=0, context="scout")
    log = ClaudeLog("delegating")
    log.reply("m1", usage(0, output=0), tool_use("c1", "WebFetch"))
    log.result("c1", "A page")
    log.save(tmp_path / "logs")
    return with_rates(tmp_path, CARDS)


def test_a_model_with_no_price_is_named_beside_the_bill_and_in_the_first_notice(new_model):
    text, notices = said(*new_model)
    assert "1 request with no price (brand-new)" in text
    assert "brand-new" in notices.splitlines()[0] and notices.count("notice: ") > 1
    assert "1 of those may be dearer, with the requests that have no price: new" in text
    with (new_model[0] / "a.jsonl").open("a") as file:
        file.write("{damaged\n")
    assert "a.jsonl" in said(*new_model)[1].splitlines()[0]


def test_a_session_goes_by_the_model_with_no_price_if_that_did_the_work(new_model):
    assert report(*new_model, "--session", "new")["runs"][0]["models"] == ["brand-new", MODEL]


def test_a_share_is_not_said_to_be_of_a_bill_that_is_unknown(new_model):
    text, _ = said(*new_model)
    assert "% of what has a price" in text and "% of the bill" not in text
    assert "Shares are of what has a price." in said(*new_model, "--by", "day")[0]
    assert "% of the bill" in said(*new_model, "--session", "f")[0]


def test_missing_output_is_not_given_the_dollars_of_a_part_of_it(tmp_path):
    """Each reply lacks 1,000 tokens, which cost $0.015 on the model that has a price."""
    log = ClaudeLog()
    for name in ("old", "new"):
        log.reply(name, usage(1000, output=2), "x" * 4006, stop=None)
    log.rows[-1]["message"]["model"] = "brand-new"
    text, notices = said(log.save(tmp_path), "--notices")
    assert re.search(r"about 2,000 tokens \(\$0.0[12] where priced\) more output", text)
    assert re.search(r"2,000 output tokens more \(\$0.0[12] for those with a price\)", notices)


@pytest.mark.parametrize(
    ("later", "change"),
    [
        ("input = 12.5\noutput = 50", "input went from $10.00 to $12.50 a million tokens"),
        ("input = 10\noutput = 0.125", "output went from $50.00 to $0.125 a million tokens"),
        (
            "input = 10\noutput = 50\n[[card.tier]]\nabove = 9\ninput = 20",
            "input went from $10.00 to $20.00 a million tokens, in a prompt of over 9",
        ),
        ("input = 10\noutput = 50\n[[card.tier]]\nabove = 1000\ninput = 20", None),
        ("input = 10\noutput = 50", None),
    ],
)
def test_a_price_that_changed_between_two_days_in_scope_is_noticed(tmp_path, later, change):
    card = f'[[card]]\nmodel = "{MODEL}"'
    cards = f"version = 1\n{card}\nuntil = 2026-12-31\ninput = 10\noutput = 50\n"
    cards += f"{card}\nfrom = 2027-01-01\n{later}"
    with ledger(tmp_path) as log:
        for day in ("2026-12-20", "2026-12-30", "2027-01-02", "2027-01-03"):
            log.request(input_fresh=1_000, output=10, at_ms=noon_ms(day))
    logs = with_rates(tmp_path, cards)
    expected = [f"{MODEL} is priced differently on 2027-01-02 than on 2026-12-30: {change}"] * bool(change)
    assert report(*logs)["notices"] == expected
    assert report(*logs, "--since", "2027")["notices"] == []


@pytest.mark.parametrize("summed", [False, True])
def test_a_tier_that_moved_is_noticed_if_a_single_prompt_passed_it(tmp_path, summed):
    card = f'[[card]]\nmodel = "{MODEL}"\n{{}}\ninput = 10\noutput = 50\n'
    card += "[[card.tier]]\nabove = {}\ninput = 20\n"
    cards = card.format("until = 2026-12-31", 2_000) + card.format("from = 2027-01-01", 1_000)
    with ledger(tmp_path) as log:
        for day in ("2026-12-30", "2027-01-02"):
            log.request(input_fresh=2_500, output=10, at_ms=noon_ms(day), summed=summed)
    notices = report(*with_rates(tmp_path, f"version = 1\n{cards}"))["notices"]
    change = "input went from $10.00 to $20.00 a million tokens, in a prompt of over 1,000"
    assert [notice.endswith(change) for notice in notices] == [True] * (not summed)
