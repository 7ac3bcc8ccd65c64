import random
from decimal import Decimal as D

from ledgerpress.records import Request
from support import EVIDENCE, needs_evidence, query, report, run
from support.pricing import MODEL, ledger, noon_ms, with_rates
from support.studies import empty_study

EXTRACT = (EVIDENCE / "real" / "steward-campaign-metrics.json", "--model", "gpt-5.6-sol")
GAP_PARTS = ("usd_from_requests", "usd_from_price", "usd_from_out_of_band", "usd_unsplit")


def parts_of(row):
    return sum(value or 0 for name, value in row.items() if name.startswith("usd_") and name != "usd_base")


def test_the_parts_of_a_bill(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=10_000, cache_write=8_000, cache_write_1h=4_000, output=1_000)
        log.request(input_fresh=100_000, cache_read=18_000, output=2_000)
        log.request(input_fresh=20_000, output=1_000, kind="compaction")
    [row] = query("SELECT * EXCLUDE (run, arm, grade) FROM cost_anatomy", *with_rates(tmp_path))
    assert row == {
        "usd_input_fresh": D("1.1"),
        "usd_cache_read": D("0.018"),
        "usd_cache_write": D("0.05") + D("0.08"),
        "usd_output": D("0.15"),
        "usd_web_search": 0,
        "usd_out_of_band": D("0.25"),
        "usd_surcharge": 1 + D("0.018") + D("0.05"),
        "usd_difference": None,
        "usd_unitemised": 0,
        "usd": D("2.716"),
        "usd_base": D("1.648"),
    }


def test_fast_mode_leaks_what_it_costs_over_standard_speed_loose_and_sealed(tmp_path):
    """Opus 4.6 takes $5 for a million fresh tokens and $25 for output, and six times that when fast."""
    with ledger(tmp_path) as log:
        for modifier in ("fast", "fast+us", "us", "batch", None):
            tokens = {"input_fresh": 10_000, "output": 2_000, "at_ms": noon_ms("2026-04-01")}
            log.request(**tokens, model="claude-opus-4-6", provider="anthropic", modifier=modifier)
    sql = "SELECT count, usd FROM actions WHERE action = 'fast'"
    # Each would have cost $0.10, and a tenth more in the US.
    right = [{"count": 2, "usd": D("0.5") + D("0.55")}]
    assert query(sql, tmp_path / "logs") == right
    study = empty_study(tmp_path / "study")
    run("-C", study, "seal", tmp_path / "logs")
    assert query(sql, "-C", study) == right
    assert "$1.05  Surcharge for fast mode" in run("report", tmp_path / "logs").stdout


def test_a_fast_model_leaks_too_and_a_missing_standard_card_is_no_zero(tmp_path):
    with ledger(tmp_path) as log:
        tokens = {"input_fresh": 10_000, "output": 2_000, "at_ms": noon_ms("2026-09-10")}
        log.request(**tokens, model="claude-opus-4-8-fast", provider="anthropic")
        log.request(**tokens, model="grok-4-fast", provider="xai")
        log.request(**tokens, modifier="fast")
    only_fast = f'version = 1\n[[card]]\nmodel = "{MODEL}"\nmodifier = "fast"\ninput = 9\noutput = 9'
    [leak] = query("FROM actions WHERE action = 'fast'", *with_rates(tmp_path, only_fast))
    # Opus 4.8 takes twice its $0.10 when fast.
    assert (leak["count"], leak["usd"]) == (1, D("0.1"))
    assert leak["title"].endswith("as far as known")


def test_a_recorded_cost_that_differs_from_the_card_is_no_surcharge(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=10_000, output=0, usd=0.25)
    [row] = query("FROM cost_anatomy", *with_rates(tmp_path))
    assert (row["usd"], row["usd_base"], row["usd_surcharge"]) == (D("0.25"), D("0.1"), 0)
    assert row["usd_difference"] == D("0.15")
    assert "differs from the rate card's, by $0.150000" in report(*with_rates(tmp_path))["notices"][0]


def test_a_cost_without_tokens_enters_the_base_bill_as_recorded(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=10_000, output=0)
        log.event(Request, kind="summary", usd=0.5)
    totals = report(*with_rates(tmp_path))["totals"]
    assert (totals["requests"], totals["usd"], totals["usd_base"]) == (2, D("0.6"), D("0.6"))


def test_calls_added_together_are_not_given_a_tier(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=150_000, output=0, kind="compaction", summed=True, usd=1.5)
    totals = report(*with_rates(tmp_path))["totals"]
    assert (totals["long_context_requests"], totals["usd_surcharge"]) == (0, 0)


def test_an_unmetered_compaction_costs_an_unknown_amount_and_makes_a_floor(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=10_000, output=0)
        log.event(Request, kind="compaction", model=MODEL)
    with ledger(tmp_path, "b") as log:
        log.event(Request, status="error")
    result = report(*with_rates(tmp_path))
    totals = result["totals"]
    assert (totals["requests"], totals["unmetered"], totals["usd"], totals["is_floor"]) == (
        1,
        2,
        D("0.1"),
        True,
    )
    assert totals["usd_out_of_band"] is None
    assert [row["usd"] for row in result["runs"]] == [D("0.1"), None]


def test_parts_and_gaps_add_up_exactly_on_any_ledgers(tmp_path):
    chance = random.Random(11)
    for number in range(7):
        with ledger(tmp_path, f"run{number}", arm="abc"[number % 3]) as log:
            for _ in range(chance.randrange(3, 30)):
                classes = ("input_fresh", "cache_read", "cache_write", "output")
                log.request(
                    **{name: chance.randrange(70_000) for name in classes},
                    kind=chance.choice(["conversation"] * 4 + ["compaction"]),
                    usd=chance.choice([None, None, chance.random()]),
                )
    logs = with_rates(tmp_path)
    anatomies = query("FROM cost_anatomy UNION ALL BY NAME FROM arm_cost_anatomy", *logs)
    assert len(anatomies) == 10
    assert all(parts_of(row) == row["usd"] and row["usd_unitemised"] == 0 for row in anatomies)
    gaps = query("FROM run_gaps UNION ALL BY NAME FROM arm_gaps", *logs)
    assert len(gaps) == 7 * 6 + 2 * 3 * 2
    for gap in gaps:
        at_base = sum(gap[name] for name in GAP_PARTS)
        assert at_base + gap["usd_from_surcharge"] + gap["usd_from_difference"] == gap["usd_gap"]
        assert at_base == gap["usd_base_gap"]


def test_a_gap_between_reported_runs(tmp_path):
    (tmp_path / "results.csv").write_text(
        "run,usd,usd_out_of_band,requests,long_context_requests\na,36,6,100,0\nb,10,0,50,0\nc,20,,,\n"
    )
    rows = {row["other_run"]: row for row in query("FROM run_gaps WHERE run = 'a'", tmp_path)}
    # 50 more requests at a mean of 25 cents, and 10 cents more on a mean of 75 requests.
    assert [rows["b"][name] for name in GAP_PARTS] == [D("12.5"), D("7.5"), 6, 0]
    assert [rows["c"][name] for name in GAP_PARTS] == [None, None, None, 16]
    assert rows["c"]["usd_base_gap"] is None


def test_a_tool_result_is_paid_for_until_it_leaves_the_window(tmp_path):
    with ledger(tmp_path) as log:
        first = log.tool_result(log.tool_call("read"), "x" * 4_000)
        log.request(input_fresh=1_000, output=1)
        log.tool_result(log.tool_call("cat"), "x" * 4_000)
        log.request(input_fresh=1_000, cache_read=1_000, output=1)
        log.rotation("slide", [first])
        for _ in range(2):
            log.request(input_fresh=10, cache_read=1_000, output=1)
    logs = with_rates(tmp_path)
    # Each is 1,000 tokens: a cent to send, and a tenth of a cent for each later request that carries it.
    costs = {row["tool"]: row["usd_estimated"] for row in query("FROM tool_costs", *logs)}
    assert costs == {"read": D("0.011"), "cat": D("0.012")}
    [tax] = query("FROM rereads", *logs)
    assert (tax["repeats"], tax["repeat_share"], tax["usd_estimated"]) == (1, 0.5, D("0.012"))


def test_time_over_budget_and_pauses(tmp_path):
    with ledger(tmp_path, budget_tokens=1_000) as log:
        for at_s, prompt in ((0, 900), (10, 1_200), (40, 1_500)):
            log.request(input_fresh=prompt, output=1, at_ms=at_s * 1000)
        log.rotation("compaction", duration_ms=7_500)
        log.request(input_fresh=300, output=1, at_ms=50_000)
    [row] = query("SELECT * EXCLUDE (run, grade) FROM run_times", *with_rates(tmp_path))
    assert list(row.values()) == [50, 1, D("7.5"), 30, 1_000, 1_500, D("1.5"), 2, 40]


@needs_evidence
def test_the_published_bill_from_the_extract():
    arms = {row["arm"]: row for row in report(*EXTRACT)["arms"]}
    names = ("usd", "usd_base", "long_context_requests", "requests")
    assert [arms["pifold"][name] for name in names] == [D("144.148876"), D("144.148876"), 0, 888]
    assert [arms["native"][name] for name in names] == [D("278.316228"), D("161.928386"), 333, 630]
    assert [round(arms[arm]["cache_share"], 3) for arm in ("pifold", "native")] == [D("0.875"), D("0.963")]
    assert all(parts_of(row) == row["usd"] for row in query("FROM cost_anatomy", *EXTRACT))


@needs_evidence
def test_the_extract_without_its_model_has_no_base_rate_where_it_crossed_the_tier():
    result = report(EXTRACT[0])
    assert result["totals"]["usd_base"] is None
    assert any("--model" in notice for notice in result["notices"])
