import json
from decimal import Decimal as D
from itertools import permutations

import pytest

from ledgerpress.records import Context, Prefix, SettingChange, Withdrawal
from support import EVIDENCE, needs_evidence, query, report, run
from support.pricing import ledger, with_rates

REAL = EVIDENCE / "real" / "pi" / "before-compaction.jsonl"
PI = EVIDENCE / "samples" / "pi"


def warm(log, **fields):
    log.request(input_fresh=20_000, output=1, at_ms=0, **fields)
    log.request(input_fresh=100, cache_read=20_000, output=1, at_ms=1_000, **fields)


def miss(log, **fields):
    return log.request(**{"input_fresh": 20_200, "output": 1, "at_ms": 2_000, **fields})


def withdraw(log, cache_read, size_bytes=4_000, results=1):
    reads = [log.tool_result(log.tool_call("peek"), "x" * size_bytes, ephemeral=True) for _ in range(results)]
    request = log.request(input_fresh=20_000 - cache_read, cache_read=cache_read, output=1)
    for read in reads:
        log.event(Withdrawal, request=request, message=read, size_bytes=size_bytes, position=log._position)


@pytest.mark.parametrize(
    ("previous", "read", "breaks"),
    [(20_000, 18_976, 0), (20_000, 18_975, 1), (90_000, 88_200, 0), (90_000, 88_199, 1)],
)
def test_a_break_is_a_shortfall_of_over_1024_tokens_and_over_two_percent(tmp_path, previous, read, breaks):
    with ledger(tmp_path) as log:
        log.request(input_fresh=previous, output=1)
        log.request(input_fresh=previous + 500 - read, cache_read=read, output=1)
    totals = report(*with_rates(tmp_path))["totals"]
    assert totals["cache_breaks"] == breaks
    assert totals["usd_cache_breaks"] == breaks * (previous - read) * D("0.000009")


def test_a_run_that_never_reads_a_cache_has_no_breaks(tmp_path):
    with ledger(tmp_path) as log:
        for _ in range(3):
            miss(log)
    assert report(*with_rates(tmp_path))["totals"]["cache_breaks"] == 0


def test_a_long_pause_is_told_though_no_lifetime_is_known(tmp_path):
    with ledger(tmp_path) as log:
        warm(log, model="gemini-3.1-pro-preview")
        miss(log, model="gemini-3.1-pro-preview", at_ms=1_000 + 3 * 3_600_000, preceded_by="user")
    assert query("SELECT cause FROM cache_breaks", tmp_path) == [{"cause": "unexplained"}]
    assert query("SELECT action FROM actions", tmp_path) == [{"action": "breaks_pause"}]
    assert "after a pause of 3 hours" in " ".join(run("report", tmp_path, "--session", "a").stdout.split())


def test_each_break_has_a_cause_and_says_how_it_is_known(tmp_path):
    cases = {
        "diagnosed": lambda log: miss(log, miss_reason="tools_changed"),
        "rotated": lambda log: (log.rotation("slide"), miss(log)),
        "model": lambda log: miss(log, model="claude-opus-5"),
        "setting": lambda log: (log.event(SettingChange, setting="thinking"), miss(log)),
        "idle": lambda log: miss(log, at_ms=302_000),
        "slow_reply": lambda log: (
            log.request(input_fresh=1, cache_read=20_100, output=1, at_ms=2_000, ended_ms=242_000),
            miss(log, at_ms=362_000),
        ),
        "not_idle": lambda log: miss(log, at_ms=301_000, miss_reason="unavailable"),
        "kept_warm": lambda log: (
            log.request(input_fresh=1, cache_read=20_000, output=1, kind="cache_warm", at_ms=290_000),
            miss(log, at_ms=400_000),
        ),
        "for_an_hour": lambda log: (
            log.request(
                input_fresh=1, cache_read=20_100, cache_write=9, cache_write_1h=9, output=1, at_ms=2_000
            ),
            miss(log, at_ms=900_000),
        ),
    }
    for name, then in cases.items():
        with ledger(tmp_path, name) as log:
            warm(log)
            then(log)
    logs = with_rates(tmp_path)
    assert {row["run"]: (row["cause"], row["basis"]) for row in query("FROM cache_breaks", *logs)} == {
        "diagnosed": ("tools_changed", "diagnosed"),
        "rotated": ("rotation", "inferred"),
        "model": ("model_change", "inferred"),
        "setting": ("setting_change", "inferred"),
        **dict.fromkeys(("idle", "slow_reply"), ("idle", "inferred")),
        **dict.fromkeys(("not_idle", "kept_warm", "for_an_hour"), ("unexplained", "unexplained")),
    }
    runs = {row["run"]: (row["cache_breaks"], row["usd_cache_breaks"]) for row in report(*logs)["runs"]}
    assert (runs["rotated"], runs["idle"]) == ((1, 0), (1, 20_100 * D("0.000009")))


def test_the_previous_request_is_the_one_in_the_same_window(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=5_000, output=1)
        log.request(input_fresh=25_000, cache_read=5_000, output=1)
        log.write(Context(run="a", context="helper", kind="subagent"))
        log.request(input_fresh=40_000, output=1, context="helper")
        for branch, read in (("kept", 5_000), ("lost", 0)):
            log.write(Context(run="a", context=branch, kind="branch", branched_at=1))
            log.request(input_fresh=35_000 - read, cache_read=read, output=1, context=branch)
    rows = query("SELECT context, tokens_lost FROM cache_breaks", *with_rates(tmp_path))
    assert rows == [{"context": "lost", "tokens_lost": 5_000}]


@pytest.mark.parametrize("order", [*permutations((30_000, 31_000, 32_000))])
def test_requests_at_one_position_and_time_follow_each_other_by_size(tmp_path, order):
    with ledger(tmp_path) as log:
        log.request(input_fresh=90_000, output=1, position=1)
        log.rotation("compaction", position=2)
        for prompt in order:
            log.request(input_fresh=prompt, output=1, position=3, at_ms=0, key=f"of {prompt}")
        log.rotation("compaction", position=4)
    rows = query("SELECT prompt_before, prompt_after FROM rotations", *with_rates(tmp_path))
    assert [tuple(row.values()) for row in rows] == [(90_000, 30_000), (32_000, None)]


@pytest.mark.parametrize(
    ("times_ms", "fresh"),
    [((0, 20_000), 20), ((0, 20_000), 10), ((None, None), 20)],
    ids=["later", "later and smaller", "untimed"],
)
def test_a_retry_at_the_same_position_follows_its_original(tmp_path, times_ms, fresh):
    """Whatever the names, and though the clock stepped back just before."""
    for number in range(8):
        first, second = (f"{letter}{number}" for letter in ("ab", "ba")[number % 2])
        with ledger(tmp_path, f"run{number}") as log:
            log.request(input_fresh=10, output=1, position=0, at_ms=50_000)
            both = {"output": 1, "position": 1}
            log.request(input_fresh=20, cache_write=100_000, at_ms=times_ms[0], key=first, **both)
            log.request(input_fresh=fresh, cache_read=100_000, at_ms=times_ms[1], key=second, **both)
    logs = with_rates(tmp_path)
    totals = report(*logs)["totals"]
    assert (totals["requests"], totals["cache_breaks"]) == (24, 0)
    assert query("SELECT DISTINCT request FROM requests WHERE cache_read > 0", *logs) == [{"request": 3}]


@pytest.mark.parametrize("keys", [*permutations("abc")])
def test_a_measured_prefix_is_of_the_first_request_at_a_position(tmp_path, keys):
    with ledger(tmp_path) as log:
        warm(log)
        read = log.tool_result(log.tool_call("peek"), "x", ephemeral=True)
        log.event(Prefix, change="rewrite", chars=1_000, identical_chars=900, allowed_chars=900)
        for key in keys:
            log.request(input_fresh=2_000, cache_read=18_000, output=1, position=10, at_ms=2_000, key=key)
        log.event(Withdrawal, request="a", message=read, size_bytes=1, position=10)
    rows = query("SELECT request, identical_share FROM withdrawal_requests", *with_rates(tmp_path))
    assert rows == [{"request": 3, "identical_share": D("0.9")}]


def test_a_forks_first_own_request_is_no_break(tmp_path):
    with ledger(tmp_path) as log:
        warm(log, inherited=True)
        miss(log)
        miss(log)
    assert query("SELECT request FROM cache_breaks", *with_rates(tmp_path)) == [{"request": 4}]


def test_withdrawals_are_counted_as_results_and_as_requests(tmp_path):
    with ledger(tmp_path, budget_tokens=22_500) as log:
        warm(log)
        log.tool_result(log.tool_call("peek"), "kept", ephemeral=False)
        for identical, read, results in ((900, 18_000, 2), (100, 2_000, 1), (900, 0, 1)):
            log.event(Prefix, change="rewrite", chars=1_000, identical_chars=identical, allowed_chars=900)
            withdraw(log, read, results=results)
        log.rotation("commit")
        withdraw(log, 0)
    logs = with_rates(tmp_path)
    rows = query("SELECT request, results, verdict FROM withdrawal_requests", *logs)
    assert [tuple(row.values()) for row in rows] == [
        (3, 2, "kept"),
        (4, 1, "runtime_defect"),
        (5, 1, "provider_miss"),
        (6, 1, "commit"),
    ]
    rows = query("SELECT * EXCLUDE (run, grade) FROM withdrawal_summary", *logs)
    assert [tuple(row.values()) for row in rows] == [
        ("results", 5, D("0.1"), 2, 2, 1),
        ("requests", 4, D("0.05"), 1, 2, 1),
    ]
    [reads] = query("FROM ephemeral_reads", *logs)
    assert (reads["reads"], reads["ephemeral"]) == (6, 5)
    # Each result is 1,000 tokens, so the prompts would have been 22,000, 23,000, 24,000 and 25,000.
    assert (reads["peak_prompt_if_kept"], reads["requests_over_budget_if_kept"]) == (25_000, 3)


@needs_evidence
def test_the_breaks_of_the_real_session():
    breaks = query("FROM cache_breaks", REAL)
    assert [row["line"] for row in breaks] == [6, 14, 364, 525, 607, 631, 642, 708, 777, 850, 871, 999, 1001]
    assert [row["line"] for row in breaks if row["after_rotation"]] == [364, 631]
    assert round(report(REAL)["totals"]["usd_cache_breaks"], 2) == D("6.68")
    assert query("FROM cache_break_rates ORDER BY usd DESC", REAL)[0]["preceded_by"] == "user"
    actions = run("report", REAL).stdout.partition("Where money leaked")[2].splitlines()
    assert "Cache lost on a new user message" in actions[1]


@needs_evidence
@pytest.mark.parametrize(
    ("named", "sample"), [("fold.jsonl", "fold.jsonl"), ("fold-ledger", "fold-ledger/session.jsonl")]
)
def test_the_withdrawals_of_the_fold_samples(named, sample):
    truth = json.loads((PI / "expected.json").read_text(), parse_float=D)["files"][sample]["withdrawals"]
    columns = "request, results, prompt, cache_read AS cacheRead, cache_share, "
    columns += "with_commit AS commit_on_same_request"
    assert query(f"SELECT {columns} FROM withdrawal_requests", PI / named) == truth["by_request"]
    assert len(query("FROM withdrawals", PI / named)) == truth["results"]
