"""Tables join on numbers that stand for names. Names as alike as a harness makes them must stay apart."""

from decimal import Decimal as D

import duckdb
import pytest

from ledgerpress.analysis.definitions import definitions
from ledgerpress.records import Context
from support import query
from support.ledgers import MODEL, RATES
from support.pricing import ledger, with_rates

# DuckDB's own hash gives these two the same value.
ALIKE = ("trial-00-seed-04", "trial-09-seed-09")


def test_no_two_names_that_differ_in_two_digits_share_a_number():
    names = """
        SELECT repeat('x', a) || i || repeat('x', b - a - 1) || j || repeat('x', size - b - 1) AS name
        FROM range(40) a(a), range(40) b(b), range(10) i(i), range(10) j(j), unnest([12, 16, 21, 40]) s(size)
        WHERE a < b AND b < size
    """
    numbers = ("name_id(name)", "event_id('run', name)", "window_id(name, 'main')")
    ids = ", ".join(f"count(DISTINCT {number})" for number in numbers)
    with duckdb.connect() as database:
        database.execute(definitions().macros)
        pairs = sum(size * (size - 1) // 2 for size in (12, 16, 21, 40))
        assert database.execute(f"SELECT {ids} FROM ({names})").fetchall() == [(100 * pairs,) * 3]


def grow(log, first_tokens, **fields):
    """Two requests, of which the second reads all of the first. Between them comes a result of 100 tokens."""
    log.request(input_fresh=first_tokens, output=1, **fields)
    log.tool_result(log.tool_call("read", **fields), "x" * 400, **fields)
    log.request(input_fresh=100, cache_read=first_tokens, output=1, **fields)


@pytest.mark.parametrize("what", ["runs", "windows"])
def test_alike_runs_and_windows_keep_their_own_requests(tmp_path, what):
    if what == "runs":
        for name, tokens in zip(ALIKE, (20_000, 50_000), strict=True):
            with ledger(tmp_path, name) as log:
                grow(log, tokens)
    else:
        with ledger(tmp_path) as log:
            for name, tokens in zip(ALIKE, (20_000, 50_000), strict=True):
                log.write(Context(run="a", context=name, kind="subagent"))
                grow(log, tokens, context=name)
    logs = with_rates(tmp_path)
    assert query("SELECT request FROM cache_breaks", *logs) == []
    numbers = [row["request"] for row in query("SELECT request FROM requests ORDER BY ALL", *logs)]
    assert numbers == ([1, 1, 2, 2] if what == "runs" else [1, 2, 3, 4])
    # Each result is sent once, fresh, at ten dollars a million.
    assert query("SELECT sum(usd_estimated) AS usd FROM tool_costs", *logs) == [{"usd": D("0.002")}]


def test_alike_keys_keep_their_own_breaks_and_costs(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=20_000, output=1)
        for key, read in zip(ALIKE, (20_000, 0), strict=True):
            log.tool_result(log.tool_call("read"), "x" * 400, key=key)
            log.request(input_fresh=20_100 - read, cache_read=read, output=1, key=key)
    logs = with_rates(tmp_path)
    assert query("SELECT request, tokens_lost FROM cache_breaks", *logs) == [
        {"request": 3, "tokens_lost": 20_100}
    ]
    # Both are sent fresh once, and the first is then carried at the cached price.
    assert query("SELECT usd_estimated AS usd FROM tool_costs", *logs) == [{"usd": D("0.0021")}]


def test_a_switch_between_alike_models_is_seen(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=20_000, output=1, model=ALIKE[0])
        log.request(input_fresh=100, cache_read=20_000, output=1, model=ALIKE[0])
        log.request(input_fresh=20_200, output=1, model=ALIKE[1])
    rates = RATES.replace(MODEL, ALIKE[0]) + RATES[RATES.index("[[card]]") :].replace(MODEL, ALIKE[1])
    assert query("SELECT cause FROM cache_breaks", *with_rates(tmp_path, rates)) == [
        {"cause": "model_change"}
    ]
