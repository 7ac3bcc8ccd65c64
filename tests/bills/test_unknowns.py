"""Evidence with gaps in it: nothing unknown may pass for zero, and nothing known may vanish."""

from decimal import Decimal as D

import pytest

from ledgerpress.records import Message, Request
from support import report, run
from support.memory import loose_tables, pick
from support.pricing import MODEL, TIERED, ledger

REPORTED = f"""run,arm,model,input_fresh,cache_read,cache_write,output,usd,usd_base
reads_only,x,,,900,,,,
whole,x,,50,50,0,5,3,
two_bills,y,claude-opus-4-5,,,,,20,12
tokens_only,z,{MODEL},10000,0,0,1000,,
"""


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gaps")
    with ledger(folder, "priced", arm="a") as log:
        log.request(input_fresh=150_000, output=0)
    with ledger(folder, "idle", arm="a") as log:
        log.message("user", "Hello?")
    with ledger(folder, "unpriced", arm="b") as log:
        log.event(Request, model="no-such-model", input_fresh=150_000, output=0)
        log.event(Message, role="tool_result", size_bytes=400)
    with ledger(folder, "no_output", arm="b") as log:
        log.event(Request, model=MODEL, input_fresh=10, output=7)
        log.event(Request, model=MODEL, input_fresh=10)
    with ledger(folder, "tokenless", arm="b") as log:
        log.tool_result(log.tool_call("read", {}), "text")
        log.event(Request, usd=0.5)
    (folder / "logs" / "reported.csv").write_text(REPORTED, encoding="utf-8")
    (folder / "logs" / "rates.toml").write_text(TIERED, encoding="utf-8")
    return folder / "logs"


@pytest.fixture(scope="module")
def tables(logs):
    return loose_tables([logs], "runs", "arms", "actions", "rereads", "tool_costs", "run_gaps")


def test_an_arms_cache_share_needs_every_runs_prompt(tables):
    assert pick(tables["runs"], "cache_share", run="whole") == [(0.5,)]
    assert pick(tables["arms"], "cache_share", arm="x") == [(None,)]


def test_two_stated_bills_give_the_surcharge_though_the_card_has_no_tier(tables):
    assert pick(tables["runs"], "usd_surcharge", run="two_bills") == [(8,)]


def test_stated_tokens_alone_give_a_floor_and_say_what_is_missing(logs, tables):
    assert pick(tables["runs"], "usd usd_priced", run="tokens_only") == [(None, D("0.15"))]
    assert any("1 run's totals have no `usd`" in notice for notice in report(logs)["notices"])


def test_a_request_that_lacks_a_count_makes_a_floor(tables):
    assert pick(tables["runs"], "output is_floor", run="no_output") == [(7, True)]


def test_an_unpriced_run_hides_no_action(tables):
    assert pick(tables["actions"], "title count usd", action="long_context", grade="recorded") == [
        ("Long-context surcharge, as far as known", 1, D("1.5"))
    ]


def test_results_with_no_hash_are_not_known_to_be_new(tables):
    assert pick(tables["rereads"], "results repeats usd_estimated", run="unpriced") == [(1, None, None)]


def test_results_are_not_free_in_a_run_that_counts_no_tokens(tables):
    assert pick(tables["tool_costs"], "usd_estimated", run="tokenless") == [(None,)]


def test_a_run_with_no_request_has_a_gap_at_base_rates(tables):
    gap = pick(tables["run_gaps"], "usd_gap usd_base_gap", run="priced", other_run="idle")
    assert gap == [(3, D("1.5"))]


def test_the_summary_gives_each_arms_mean_and_marks_floors(logs):
    lines = {line.split(" (n=")[0]: line.split() for line in run("report", logs).stdout.splitlines()}
    assert (lines["a"][2], lines["a"][-1]) == ("$3.00", "$1.50")
    assert lines["z"][-2:] == ["≥", "$0.15"]


def test_an_empty_table_says_what_it_needs(logs):
    result = run("query", "FROM withdrawals JOIN requests USING (run)", logs, "--format", "json")
    assert result.stdout.strip() == "[]"
    assert result.stderr.count("notice:") == 1
    assert "withdrawals is empty: it needs logs with ephemeral reads" in result.stderr
