"""What is drawn is what the evidence says.

By hand, the run `large` costs 0.45 + 0.49 + 1.06 + 0.25 + 0.35 = $2.60. Its third request is over the tier
and would cost 0.53 at base rates, so the run would cost $2.07. The run `small` costs 0.15 + 0.16 = $0.31.
"""

import json
from collections import Counter
from dataclasses import replace

import polars as pl
import pytest

from ledgerpress.charts.amounts import money, priced
from ledgerpress.charts.figure import Fact, Panel
from ledgerpress.records import SettingChange
from support import EVIDENCE, needs_evidence
from support.figures import BUILT_IN, evidence, planned, plotted, words_in
from support.ledgers import RATES, writer
from support.tables import derive


def test_the_window_is_each_prompt_against_budget_and_tier(tmp_path):
    figure = planned(tmp_path, "window_trace", runs=["large"])
    line = [(row["request"], row["prompt"]) for row in plotted(figure, "request", "prompt")]
    assert line == [(1, 40_000), (2, 80_000), (3, 120_000), (4, 20_000), (5, 30_000)]
    assert [row["y"] for row in plotted(figure, "y2") if row["y"] == row["y2"]] == [90_000, 100_000]
    assert [row["request"] for row in plotted(figure, "request", "shape")] == [4]
    assert "peaks at 120,000 tokens over 5 requests" in figure.alt


def test_the_compaction_curve_is_of_the_chosen_runs(tmp_path):
    # Uncompacted, the last two requests cost 0.34 and 2.70, not 0.25 and 0.35.
    for runs, usd in ((["large"], 5.04), (["large", "small"], 5.35)):
        points = plotted(planned(tmp_path, "compaction_curve", runs=runs), "usd_estimated", "shape")
        assert (points[-1]["threshold_tokens"], points[-1]["usd_estimated"]) == (150_000, usd)


def test_the_parts_of_a_bill_stack_up_to_it(tmp_path):
    bars = [bar for bar in plotted(planned(tmp_path, "cost_anatomy"), "part") if bar["run"] == "large"]
    assert [(bar["part"], bar["x"], bar["x2"]) for bar in bars] == [
        ("usd_input_fresh", 0, 1.70),
        ("usd_cache_read", 1.70, 1.82),
        ("usd_output", 1.82, 2.07),
        ("usd_surcharge", 2.07, 2.60),
    ]


def test_an_unknown_base_rate_is_left_out_and_not_drawn_as_zero(tmp_path):
    figure = planned(tmp_path, "billed_against_base", runs=["large", "plain"])
    ends = {(row["run"], row["rates"]): row["x"] for row in plotted(figure, "rates")}
    assert ends == {("large", "usd"): 2.60, ("large", "usd_base"): 2.07}
    assert "Left out: 1 run with base rates not available" in figure.alt
    assert "not available" in words_in(planned(tmp_path, "cost_anatomy", grade="reported"))


@pytest.mark.parametrize("name", ["cost_anatomy", "billed_against_base", "bill_dots", "bill_gap"])
@pytest.mark.parametrize("runs", [["large", "small"], ["large"]])
def test_a_bill_never_appears_without_its_base_rates(tmp_path, name, runs):
    figure = planned(tmp_path, name, runs=runs)
    if name == "bill_gap" and runs == ["large"]:
        assert figure is None
        return
    assert "$2.60 ($2.07 at base rates)" in figure.alt
    assert "$2.07" in " ".join(words_in(figure))


def test_the_gap_is_bridged_from_the_smaller_bill_to_the_larger(tmp_path):
    # Both paid 18 cents a request, so 500 more requests account for $90 and the rest is out of band.
    figure = planned(tmp_path, "bill_gap", grade="reported")
    steps = [(bar["part"], bar["x"], bar["x2"]) for bar in plotted(figure, "part")]
    assert steps == [("usd_from_requests", 90, 180), ("usd_from_out_of_band", 180, 200)]
    assert {"terse, 1 run", "noted, 1 run", "+$110.00", "2 of 3 runs"} <= set(words_in(figure))


def test_every_request_is_in_one_dot(tmp_path):
    def dots(**selection):
        figure = planned(tmp_path, "bill_dots", **selection)
        return Counter((row["run"], row["shape"]) for row in plotted(figure, "run", "shape")), figure.alt

    assert dots(runs=["large"])[0] == {("large", "circle"): 4, ("large", "square"): 1}
    counts, alt = dots(grade="reported")
    assert "A dot is 10 requests" in alt
    assert counts == {("noted", "circle"): 100, ("noted", "diamond"): 1, ("terse", "circle"): 50}
    (run,) = evidence().frames["runs"].filter(arm="store").to_dicts()
    counts, alt = dots(arms=["store"])
    assert "A dot is 1 request." in alt and counts.total() == run["requests"]
    assert counts[run["run"], "diamond"] == run["out_of_band_requests"] > 0


def test_the_area_of_a_dot_is_its_cost(tmp_path):
    areas = [row["area"] for row in plotted(planned(tmp_path, "bill_dots", runs=["large"]), "run", "area")]
    assert [area / areas[0] * 0.45 for area in areas] == pytest.approx(
        [0.45, 0.49, 1.06, 0.25, 0.35], abs=0.01
    )


@pytest.mark.parametrize(("setting", "name"), [("clear", "conversation cleared"), ("restart", "restart")])
def test_the_key_does_not_call_a_clear_or_a_restart_a_setting_change(tmp_path, setting, name):
    with writer(tmp_path / "one.jsonl", "one") as ledger:
        for read in (0, 20_000):
            ledger.request(input_fresh=20_000 - read, cache_read=read, output=1)
        ledger.event(SettingChange, setting=setting)
        ledger.request(input_fresh=20_000, cache_read=0, output=1)
    words = words_in(planned(tmp_path, "cache_retention", derive([tmp_path / "one.jsonl"])[1]))
    assert name in words and "setting change" not in words


def test_breaks_are_marked_by_cause_and_counted_by_what_came_before(tmp_path):
    # Each lost the 20,000 tokens of the smaller prompt, at $10 less $1 a million.
    marks = plotted(planned(tmp_path, "cache_retention", runs=["large"]), "cause")
    assert {(mark["request"], mark["cause"], mark["usd"]) for mark in marks} == {
        (4, "rotation", 0.18),
        (5, "unexplained", 0.18),
    }
    rates = plotted(planned(tmp_path, "break_rates", grade="recorded"), "after")
    assert {bar["after"]: bar["x2"] for bar in rates} == {"a user’s message": 0.25, "a rotation": 1}


def test_scores_carry_their_recovery_and_store_runs_are_diamonds(tmp_path):
    figure = planned(tmp_path, "score_against_cost", grade="reported")
    marks = {row["run"]: (row["usd"], row["correct"], row["shape"]) for row in plotted(figure, "correct")}
    assert marks == {"plain": (150, 4, "circle"), "noted": (200, 9, "diamond"), "terse": (90, 8, "circle")}
    assert "Recovery: 40 store calls." in words_in(figure)
    assert "noted got 9 of 10 for $200.00, recovery: 40 store calls" in figure.alt


@pytest.mark.parametrize("name", ["exam_grid", "brief_pull"])
def test_a_grid_has_every_answer(tmp_path, name):
    figure = planned(tmp_path, name, arms=["fold"])
    answers = evidence().frames["exam_answers"].filter(arm="fold")
    drawn = [(cell["ordinal"], cell["outcome"]) for cell in plotted(figure, "outcome")]
    assert len(drawn) == 6 and sorted(drawn) == sorted(answers.select("ordinal", "outcome").rows())


def test_carriage_bars_count_the_answers(tmp_path):
    bars = plotted(planned(tmp_path, "carriage", arms=["store"]), "answers")
    answers = evidence().frames["exam_answers"].filter(arm="store").select("carriage", "outcome").rows()
    assert {(bar["carriage"], bar["outcome"]): bar["answers"] for bar in bars} == Counter(answers)


def test_store_calls_end_at_their_totals_and_totals_alone_are_not_drawn_over_time(tmp_path):
    figure = planned(tmp_path, "store_calls")
    made = Counter(evidence().frames["store_calls"]["access"])
    assert max(row["calls"] for row in plotted(figure, "calls")) == max(made.values())
    assert words_in(figure).count("Calls so far") == 1
    assert {bar["access"]: bar["x2"] for bar in plotted(figure, "access")} == {"reads": 300, "writes": 100}
    assert "never called: notepad" in words_in(figure)


def test_survival_misses_and_tool_costs_match_their_tables(tmp_path):
    frames = evidence().frames
    curve = plotted(planned(tmp_path, "fidelity_survival", arms=["store"]), "survival", "shape")
    assert curve and [row["survival"] for row in curve] == list(
        frames["survival"].filter(arm="store")["survival"]
    )
    crosses = plotted(planned(tmp_path, "policy_lab", arms=["slide"]), "request", "shape")
    missed = set(frames["misses"].filter(arm="slide")["request"])
    assert missed and {row["request"] for row in crosses if row["shape"] == "cross"} == missed
    bars = plotted(planned(tmp_path, "tool_costs", arms=["fold"]), "tool")
    costs = (
        frames["tool_costs"]
        .filter(pl.col("run").str.starts_with("fold"))
        .select("tool", "usd_estimated")
        .rows()
    )
    assert {bar["tool"]: bar["x2"] for bar in bars} == {tool: float(cost) for tool, cost in costs}


def test_policies_are_compared_on_one_workload_and_a_run_that_stopped_says_so(tmp_path):
    frames = evidence().frames
    stopped = frames["miss_totals"].with_columns(completed=pl.col("arm") != "fold")
    figure = planned(tmp_path, "policy_lab", replace(evidence(), frames=frames | {"miss_totals": stopped}))
    assert set(figure.runs) == set(frames["runs"].filter(pl.col("arm").is_in(["fold", "store"]))["run"])
    assert "so this shows one: study." in figure.alt
    assert [text[:4] for text in words_in(figure) if text.endswith("(stopped early)")] == ["fold"]


def test_reported_totals_support_no_per_request_figure(tmp_path):
    drawn = {name for name in BUILT_IN if planned(tmp_path, name, grade="reported")}
    assert drawn == {"cost_anatomy", "bill_dots", "bill_gap", "score_against_cost", "store_calls"}


def test_each_grade_has_its_own_banner_and_axis(tmp_path):
    figure = planned(tmp_path, "cost_anatomy")
    assert {"RECORDED", "REPORTED", "SIMULATED"} <= set(words_in(figure))
    grades = dict(evidence().frames["runs"].select("run", "grade").rows())
    bars = [rows for rows in json.loads(figure.files["vl.json"])["datasets"].values() if "part" in rows[0]]
    assert sorted(tuple({grades[bar["run"]] for bar in rows}) for rows in bars) == [
        ("recorded",),
        ("reported",),
        ("simulated",),
    ]


@needs_evidence
def test_the_twelve_run_extract_gives_the_published_bills(tmp_path):
    _, derived = derive([EVIDENCE / "real/steward-campaign-metrics.json"], model="gpt-5.6-sol")
    for name in ("cost_anatomy", "billed_against_base", "bill_dots", "bill_gap"):
        alt = planned(tmp_path, name, derived).alt
        assert "$278.32 ($161.93 at base rates)" in alt and "$144.15 ($144.15 at base rates)" in alt, name
    assert {"333 of 630", "0 of 888"} <= set(words_in(planned(tmp_path, "billed_against_base", derived)))
    scores = planned(tmp_path, "score_against_cost", derived)
    assert {"probes", "joins", "checksums", "table"} <= set(words_in(scores)) and scores.rows == 48


def test_an_amount_that_is_not_printed_does_not_set_the_precision_of_those_that_are(tmp_path):
    """At $10 for fresh input and $50 for output, a million tokens: $0.00001 beside $5, and $3 beside $5."""
    (tmp_path / "rates.toml").write_text(RATES, encoding="utf-8")
    for name, fresh in (("sliver", 1), ("even", 300_000)):
        with writer(tmp_path / f"{name}.jsonl", name) as ledger:
            ledger.request(input_fresh=fresh, output=100_000)
    derived = derive(sorted(tmp_path.glob("*.jsonl")), rates=tmp_path / "rates.toml")[1]
    words = words_in(planned(tmp_path, "cost_anatomy", derived))
    assert "$3.00" in words and not any("$5.000" in text for text in words)
    fact = Fact("Cost", money(1.5), money(0.0012), priced("{} lost", 1.5))
    assert Panel([], None, facts=[fact]).facts == [("Cost", "$1.5000", "$0.0012", "$1.50 lost")]
