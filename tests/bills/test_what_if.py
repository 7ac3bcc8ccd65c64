"""Replays, worked out by hand at the rates in `support.replays`."""

from decimal import Decimal as D

import pytest

from ledgerpress.records import Context, SettingChange
from support import EVIDENCE, needs_evidence, query, report, run
from support.pi_logs import PiLog, iso
from support.pricing import ledger, with_rates
from support.replays import CARDS, actions_of, growing, paused, savings, turn
from support.studies import empty_study


def compacted(log, trigger, logged=True, **summary):
    growing(log, 20, 60, 90)
    if logged:
        turn(log, 2.5, 90_000, 0, output=3_000, kind="compaction", **summary)
    log.rotation("compaction", trigger=trigger)
    turn(log, 3, 10_000, 20_000)
    turn(log, 4, 30_000, 5_000)


def compacted_for_a_switch(log):
    growing(log, 20, 60, 90, model="tiered")
    turn(log, 2.5, 90_000, 0, output=3_000, kind="compaction", model="tiered")
    log.rotation("compaction", trigger="auto")
    turn(log, 3, 0, 30_000)


def cleared(log):
    growing(log, 20, 99, 110)
    log.rotation("stub")
    turn(log, 3, 10_000, 70_000)
    turn(log, 4, 80_000, 5_000)


def cleared_late(log):
    growing(log, 20, 99, 140)
    log.rotation("stub")
    turn(log, 3, 60_000, 70_000)


def resumed_and_rewound(log):
    resumed(log)
    log.write(Context(run="resumed_and_rewound", context="again", kind="branch", branched_at=100))
    turn(log, 122, 100_000, 1_000, context="again", position=101)


def compacted_and_rewound(log):
    """Two more turns of 35,000 tokens and one of 36,000, each on a branch of the one before."""
    compacted(log, "auto")
    for parent, context in (("main", "second"), ("second", "third")):
        turn(log, 5, 35_000, 0, context=parent, position=100 + len(parent))
        log.write(
            Context(
                run="undone", context=context, kind="branch", parent=parent, branched_at=100 + len(parent)
            )
        )
    turn(log, 6, 35_000, 1_000, context="third", position=200)


def resumed(log, minutes=120):
    growing(log, 10, 90)
    turn(log, minutes, 0, 95_000, preceded_by="user")
    turn(log, minutes + 1, 95_000, 5_000)


def compacted_twice(log):
    """The second time on request, with a summary like the first."""
    compacted(log, "auto")
    turn(log, 4.5, 90_000, 0, output=3_000, kind="compaction")
    log.rotation("compaction", trigger="manual")
    growing(log, 20, 45, start=5)


def resumed_and_cut(log):
    resumed(log)
    log.rotation("slide")
    turn(log, 122, 0, 80_000)


def there_and_back(log, hour, **other):
    """No pause reaches five minutes, but the first model goes unused for six."""
    turn(log, 0, 0, 40_000, hour)
    turn(log, 3, 0, 42_000, hour, **other or {"model": "tiered"})
    turn(log, 6, 40_000 * hour, 44_000 - 40_000 * hour, hour)


def asked_aside(log, hour, sent=41_000, **where):
    """After a pause comes a side call, and a minute later the next turn."""
    turn(log, 0, 0, 40_000, hour)
    kept = 40_000 * (hour and sent > 40_000)
    turn(log, 20, kept, sent - kept, hour, kind="side_question", **where)
    kept = 40_000 * (hour or sent > 40_000)
    turn(log, 21, kept, 42_000 - kept, hour)


def asked_in_vain(log):
    """The side call is as large as the conversation and misses its live cache, so it did not refresh that."""
    turn(log, 0, 0, 40_000, hour=True)
    turn(log, 3, 0, 41_000, hour=True, kind="side_question")
    turn(log, 6, 40_000, 2_000, hour=True)


def rewound(log):
    turn(log, -30, 0, 10_000, hour=True, position=1)
    log.write(Context(run="rewound", context="again", kind="branch", branched_at=1))
    turn(log, 0, 10_000, 30_000, hour=True, context="again", position=2)
    turn(log, 1, 40_000, 1_000, hour=True, context="aside", kind="side_question")


def forked(log, minutes):
    turn(log, 0, 0, 90_000, inherited=True)
    turn(log, minutes, 0, 92_000, preceded_by="user")


def side_by_side(log):
    for written, kind in ((40_000, "conversation"), (10_000, "other"), (4_000, "other")):
        turn(log, 0, 0, written, kind=kind, position=1, key=f"of {written}")


def delegated(log):
    turn(log, 0, 0, 10_000, model="claude-opus-4-6")
    models = {"dear": "claude-opus-4-6", "older": "claude-haiku-4-5-20251001", "cheap": "claude-haiku-5-5"}
    for context, model in models.items():
        log.write(Context(run="delegated", context=context, kind="subagent"))
        turn(log, 1, 4_000, 6_000, model=model, context=context, output=1_000)
        turn(log, 2, 10_000, 0, model=model, context=context, output=1_000)


RUNS = {
    "busy": lambda log: paused(log, 5),
    "coffee": lambda log: paused(log, 5.1),
    "hour": lambda log: paused(log, 60),
    "lunch": lambda log: paused(log, 60.1),
    "switched": lambda log: paused(log, 10, between=lambda: log.event(SettingChange, setting="thinking")),
    "diagnosed": lambda log: paused(log, 10, miss_reason="tools_changed"),
    "discounted": lambda log: paused(log, 10, usd=0.0125),
    "long_busy": lambda log: paused(log, 5, hour=True),
    "long_coffee": lambda log: paused(log, 10, hour=True),
    "long_lunch": lambda log: paused(log, 90, hour=True),
    "long_warmed": lambda log: paused(
        log, 8, hour=True, between=lambda: turn(log, 4, 40_000, 0, kind="cache_warm")
    ),
    "long_opened": lambda log: [turn(log, at, 30_000 + 2_000 * at, 2_000, hour=True) for at in (0, 1)],
    "back": lambda log: there_and_back(log, hour=False),
    "long_back": lambda log: there_and_back(log, hour=True),
    "long_slowed": lambda log: there_and_back(log, hour=True, modifier="fast"),
    "in_vain": asked_in_vain,
    "rewound": rewound,
    "aside": lambda log: asked_aside(log, hour=False),
    "long_aside": lambda log: asked_aside(log, hour=True),
    "filed": lambda log: asked_aside(log, hour=False, context="aside"),
    "long_filed": lambda log: asked_aside(log, hour=True, context="aside"),
    "apart": lambda log: asked_aside(log, hour=False, sent=9_000),
    "long_apart": lambda log: asked_aside(log, hour=True, sent=9_000),
    "forked": lambda log: forked(log, 10),
    "forked_cold": lambda log: forked(log, 120),
    "shrank": lambda log: [turn(log, at, 0, size) for at, size in ((0, 40_000), (10, 30_000))],
    "no_hour": lambda log: [turn(log, at, 0, 0, input_fresh=9_000, model="no-hour") for at in (0, 10)],
    "grew": lambda log: growing(log, 20, 60, 110, 120),
    "crossed": lambda log: growing(log, 20, 60, 110, 120, model="tiered"),
    "near": lambda log: growing(log, 20, 95, model="tiered"),
    "summarised_elsewhere": lambda log: compacted(log, "auto", model="no-hour"),
    "automatic": lambda log: compacted(log, "auto"),
    "unlogged": lambda log: compacted(log, "auto", logged=False),
    "manual": lambda log: compacted(log, "manual"),
    "twice": compacted_twice,
    "forced": compacted_for_a_switch,
    "cleared_late": cleared_late,
    "resumed_and_rewound": resumed_and_rewound,
    "cleared": cleared,
    "undone": compacted_and_rewound,
    "grew_cold": lambda log: [growing(log, 20, 99), turn(log, 10, 0, 110_000)],
    "leapt": lambda log: growing(log, 20, 230),
    "resumed_warm": lambda log: [growing(log, 10, 90), turn(log, 120, 86_000, 5_000, preceded_by="user")],
    "resumed": resumed,
    "resumed_and_cut": resumed_and_cut,
    "side_by_side": side_by_side,
    "resumed_soon": lambda log: resumed(log, 30),
    "delegated": delegated,
}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("what_if")
    for name, write in RUNS.items():
        with ledger(folder, name, client="claude-code") as log:
            write(log)
    return with_rates(folder, CARDS)


@pytest.fixture(scope="module")
def rows(logs):
    return {(row["run"], row["scenario"]): row for row in query("FROM what_if", *logs)}


def test_an_hour_saves_only_the_expiries_within_it_and_makes_every_write_dearer(rows):
    regained = 40_000 * D("11.5") - 42_000 * D("7.5")
    assert savings(rows, "cache_1h", "coffee", "hour") == [regained] * 2
    assert savings(rows, "cache_1h", "busy") == [-42_000 * D("7.5")]
    assert savings(rows, "cache_1h", "lunch", "switched", "diagnosed") == [-82_000 * D("7.5")] * 3
    assert savings(rows, "cache_1h", "long_coffee", "long_lunch", "no_hour") == [0, 0, None]
    assert savings(rows, "cache_1h", "side_by_side") == [-54_000 * D("7.5")]
    # It paid $0.5125, which is half of what the card says.
    assert savings(rows, "cache_1h", "discounted") == [regained / 2]
    assert [rows[name, "cache_1h"]["basis"] for name in ("coffee", "discounted")] == ["exact", "estimate"]


def test_five_minutes_saves_on_writes_and_loses_what_a_pause_had_kept(rows):
    cheaper = 42_000 * D("7.5")
    assert savings(rows, "cache_5m", "long_busy", "long_warmed") == [cheaper] * 2
    assert savings(rows, "cache_5m", "long_lunch", "coffee") == [82_000 * D("7.5"), 0]
    # The same work under the other lifetime: each predicts the other's bill.
    assert savings(rows, "cache_5m", "long_coffee") == [-savings(rows, "cache_1h", "coffee")[0]]


def test_a_lifetime_is_an_estimate_where_the_log_cannot_say_what_was_cached(rows):
    # Another session wrote the opening, perhaps over five minutes before.
    assert savings(rows, "cache_5m", "long_opened") == [4_000 * D("7.5") - 30_000 * D("11.5")]
    assert rows["long_opened", "cache_5m"]["count"] == 0
    assert [rows[name, "cache_5m"]["basis"] for name in ("long_opened", "long_busy")] == ["estimate", "exact"]
    assert savings(rows, "cache_1h", "shrank") == [30_000 * D("11.5") - 40_000 * D("7.5")]
    assert rows["shrank", "cache_1h"]["basis"] == "estimate"


def test_a_models_cache_ages_while_another_model_is_in_use(rows):
    assert (
        savings(rows, "cache_5m", "long_back", "long_slowed") == [86_000 * D("7.5") - 40_000 * D("11.5")] * 2
    )
    assert savings(rows, "cache_1h", "back") == [-126_000 * D("7.5")]
    assert (rows["long_back", "cache_5m"]["basis"], rows["back", "cache_1h"]["basis"]) == (
        "exact",
        "estimate",
    )


def test_a_pause_falls_once_on_whichever_call_next_sends_the_conversation(rows):
    for name, written in (("aside", 43_000), ("filed", 43_000), ("apart", 51_000)):
        by_the_hour = 40_000 * D("11.5") - written * D("7.5")
        assert savings(rows, "cache_1h", name) == [by_the_hour]
        assert savings(rows, "cache_5m", f"long_{name}") == [-by_the_hour]
    # Claude Code's action leaves out what falls in sub-agents.
    assert rows["long_filed", "cache_5m"]["usd_saving_subagents"] == 0
    assert [rows[name, "cache_1h"]["basis"] for name in ("aside", "apart")] == ["estimate", "exact"]


def test_a_side_call_refreshes_only_a_cache_that_it_read_and_on_the_branch_in_use(rows):
    assert savings(rows, "cache_5m", "in_vain") == [83_000 * D("7.5") - 40_000 * D("11.5")]
    # Only what the branch took from half an hour before is lost.
    assert savings(rows, "cache_5m", "rewound") == [41_000 * D("7.5") - 10_000 * D("11.5")]


def test_a_forks_side_call_could_read_what_its_parent_wrote(tmp_path):
    for name in ("parent", "fork"):
        with ledger(tmp_path, name, parent_run="parent" if name == "fork" else None) as log:
            turn(log, 0, 0, 40_000, key="shared", inherited=name == "fork")
            if name == "fork":
                turn(log, 12, 0, 41_000, kind="side_question")
    sql = "SELECT usd_saving, basis FROM what_if WHERE (run, scenario) = ('fork', 'cache_1h')"
    expected = {"usd_saving": (40_000 * D("11.5") - 1_000 * D("7.5")) / 10**6, "basis": "estimate"}
    assert query(sql, *with_rates(tmp_path, CARDS)) == [expected]


def test_a_side_calls_moment_gives_its_pause(tmp_path):
    with ledger(tmp_path, client="claude-code") as log:
        asked_aside(log, hour=False)
    [moment] = query("FROM action_moments", *with_rates(tmp_path, CARDS))
    assert moment["what"] == "resumed at 41,000 tokens after 20 minutes"


@pytest.mark.parametrize("copies", [False, True])
def test_a_fork_does_not_pay_to_compact_the_history_that_it_began_with(tmp_path, copies):
    with ledger(tmp_path, "fork", parent_run="parent") as log:
        if copies:
            with ledger(tmp_path, "parent") as parent:
                turn(parent, 0, 120_000, 50_000, key="shared")
            turn(log, 0, 120_000, 50_000, key="shared", inherited=True)
        turn(log, 1, 170_000, 5_000)
        turn(log, 2, 175_000, 5_000)
    sql = "SELECT usd_saving, count FROM what_if WHERE (run, scenario) = ('fork', 'compact_100k')"
    # Three compactions from 100,000 to 70,000 came before it, so each request reads 90,000 fewer.
    assert query(sql, *with_rates(tmp_path, CARDS)) == [{"usd_saving": D("0.18"), "count": 0}]


def test_a_cold_fork_writes_only_what_its_parent_would_have_kept(tmp_path):
    with ledger(tmp_path, "fork", parent_run="parent") as log:
        turn(log, 1, 10_000, 165_000)
    sql = "SELECT usd_saving, count FROM what_if WHERE scenario = 'compact_100k'"
    assert query(sql, *with_rates(tmp_path, CARDS)) == [{"usd_saving": D("0.09") * D("12.5"), "count": 0}]


def test_a_fork_after_a_pause_is_replayed_like_a_resumption(rows):
    assert savings(rows, "cache_1h", "forked") == [90_000 * D("11.5") - 92_000 * D("7.5")]
    assert rows["forked", "cache_1h"]["basis"] == "estimate"
    assert rows["forked_cold", "fresh_start"]["count"] == 1


def test_a_lower_threshold_pays_for_its_summary_and_its_rebuilt_cache(rows):
    # At 110,000 the window is cut by 100,000 less the 40,000 that a compaction leaves.
    was = 60_000 + 50_000 * D("12.5") + 110_000 + 10_000 * D("12.5")
    # The summary is of 100,000, of which the cache holds only the prompt before.
    summary = 60_000 + 40_000 * D("12.5") + 4_000 * 50
    would = summary + 10_000 + 40_000 * D("12.5") + 50_000 + 10_000 * D("12.5")
    assert savings(rows, "compact_100k", "grew") == [was - would]
    assert (rows["grew", "compact_100k"]["basis"], rows["grew", "compact_100k"]["count"]) == ("estimate", 1)
    assert savings(rows, "compact_150k", "grew") == [None]


def test_a_summary_pays_for_every_token_that_no_cache_held(rows):
    after = 4_000 * 50 + 50_000 * D("12.5")
    # After a pause, neither the summary's prompt nor the opening is cached.
    assert savings(rows, "compact_100k", "grew_cold") == [(110_000 - 100_000) * D("12.5") - after]
    # Three cuts of 60,000 at once leave 50,000, and the summary is sent all the rest of the step.
    was, summary = 20_000 + 210_000 * D("12.5"), 20_000 + 200_000 * D("12.5") + 4_000 * 50
    assert savings(rows, "compact_100k", "leapt") == [was - summary - 10_000 - 40_000 * D("12.5")]


def test_clearing_cannot_take_out_what_the_replay_has_summarised(rows):
    """30,000 go from the 90,000 after the opening. Only the last ninth of those follows the summary.

    So prompts of 110,000, 80,000 and 85,000 become 50,000, 46,666 and 51,666.
    """
    was = 99_000 + 10_000 + 80_000 + (11_000 + 70_000 + 5_000) * D("12.5")
    summary = 99_000 + 1_000 * D("12.5") + 4_000 * 50
    would = summary + 10_000 + 10_000 + 46_666 + (40_000 + 36_666 + 5_000) * D("12.5")
    assert savings(rows, "compact_100k", "cleared") == [was - would]


def test_a_clearing_still_breaks_the_cache_of_a_smaller_window(rows):
    """Prompts of 140,000 and 130,000 become 80,000 and 75,000, of which 40,000 are the compaction's."""
    was = 99_000 + 60_000 + (41_000 + 70_000) * D("12.5")
    summary = 99_000 + 1_000 * D("12.5") + 4_000 * 50
    would = summary + 10_000 + 40_000 + (70_000 + 35_000) * D("12.5")
    assert savings(rows, "compact_100k", "cleared_late") == [was - would]


def test_a_fresh_start_goes_on_into_a_branch_as_one_moment(rows, logs):
    straight, rewound = savings(rows, "fresh_start", "resumed", "resumed_and_rewound")
    assert rewound - straight == 65_000
    moments = query("FROM action_moments WHERE action = 'fresh_start' AND run = 'resumed_and_rewound'", *logs)
    assert [moment["usd_saving"] * 10**6 for moment in moments] == [rewound]


def test_a_summary_with_no_price_is_not_saved(tmp_path):
    for name, logged in (("local", True), ("unlogged", False)):
        with ledger(tmp_path, name, client="claude-code") as log:
            compacted(log, "auto", logged, model="unknown")
    sql = "SELECT usd_saving FROM what_if WHERE scenario = 'compact_100k'"
    local, unlogged = query(sql, *with_rates(tmp_path, CARDS))
    assert local == unlogged


def test_a_branch_carries_what_an_undone_compaction_had_taken_out(rows):
    straight, rewound = savings(rows, "compact_150k", "automatic", "undone")
    assert straight - rewound == 3 * 60_000


def test_an_unpriced_turn_after_a_compaction_still_ends_a_fresh_start(tmp_path):
    with ledger(tmp_path, client="claude-code") as log:
        resumed(log)
        log.rotation("compaction", trigger="manual")
        turn(log, 122, 0, 80_000, model="unknown")
        turn(log, 123, 0, 81_000)
    [row] = query(
        "SELECT usd_saving FROM what_if WHERE scenario = 'fresh_start'", *with_rates(tmp_path, CARDS)
    )
    # 65,000 of the 95,000 tokens are neither written nor then read.
    assert row["usd_saving"] * 10**6 == 65_000 * D("13.5")


def test_a_resume_that_found_most_of_its_cache_is_not_cold(rows):
    assert savings(rows, "fresh_start", "resumed_warm") == [None]


def test_a_higher_threshold_undoes_only_automatic_compactions(rows):
    spared = 10_000 + 20_000 * D("12.5") + 30_000 - 2 * 90_000
    summary = 90_000 + 3_000 * 50
    assert savings(rows, "compact_100k", "automatic", "manual", "forced") == [spared + summary, None, None]
    # What follows a compaction on request is as it was.
    assert savings(rows, "compact_100k", "twice") == [spared + summary]
    # A summary that is not in the bill cannot be saved from it.
    assert savings(rows, "compact_100k", "unlogged") == [spared]
    # Nor is one by another model saved at this one's price.
    assert savings(rows, "compact_100k", "summarised_elsewhere") == [spared]


def test_staying_under_the_tier_is_priced_at_base_rates(rows):
    # The threshold is 90,000, so the last two prompts are 60,000 and 70,000.
    was = 2 * (60_000 + 50_000 * D("12.5") + 110_000 + 10_000 * D("12.5"))
    summary = 60_000 + 30_000 * D("12.5") + 4_000 * 50
    would = summary + 10_000 + 50_000 * D("12.5") + 60_000 + 10_000 * D("12.5")
    assert savings(rows, "under_tier", "crossed", "grew") == [was - would, None]
    # The same setting compacts a window that would never have reached the tier, to 45,000.
    would = 20_000 + 70_000 * D("12.5") + 4_000 * 50 + 10_000 + 35_000 * D("12.5")
    assert savings(rows, "under_tier", "near") == [20_000 + 75_000 * D("12.5") - would]


def test_a_fresh_start_neither_rewrites_nor_carries_the_history(rows):
    # It opens with 10,000 tokens and catches up with 20,000, which is 65,000 fewer.
    assert savings(rows, "fresh_start", "resumed", "resumed_soon") == [65_000 * D("13.5"), None]
    assert savings(rows, "fresh_start", "resumed_and_cut") == [65_000 * D("13.5")]


def test_only_dearer_subagents_are_moved_in_loose_logs_and_in_a_study(rows, logs, tmp_path):
    opus = 14_000 * D("0.5") + 6_000 * D("6.25") + 2_000 * 25
    older = 14_000 * D("0.1") + 6_000 * D("1.25") + 2_000 * 5
    haiku = 10_000 * D("0.01") + 10_000 * D("0.125") + 2_000 * D("0.5")
    assert savings(rows, "cheaper_subagents", "delegated") == [opus + older - 2 * haiku]
    study = empty_study(tmp_path / "study")
    run("seal", "-C", study, logs[0] / "delegated.jsonl")
    assert rows["delegated", "cheaper_subagents"] in query("FROM what_if", "-C", study)


def test_a_study_that_pinned_only_an_older_cheap_model_keeps_it(logs, tmp_path):
    study = empty_study(tmp_path / "study")
    run("seal", "-C", study, logs[0] / "delegated.jsonl")
    cards = (rates := study / "data/rates.toml").read_text().split("[[card]]")
    cards = [card for card in cards if 'model = "claude-haiku-5-5"' not in card]
    cards.append(
        '\nmodel = "claude-haiku-4-5"\ninput = 1\ncache_read = 0.1\ncache_write = 1.25\noutput = 5\n'
    )
    rates.write_text("[[card]]".join(cards))
    opus = 14_000 * D("0.5") + 6_000 * D("6.25") + 2_000 * 25
    haiku = 10_000 * D("0.1") + 10_000 * D("1.25") + 2_000 * 5
    [moved] = query("FROM what_if WHERE scenario = 'cheaper_subagents'", "-C", study)
    assert moved["usd_saving"] * 10**6 == opus - haiku


def test_a_window_that_is_not_declared_is_a_subagents_whatever_other_logs_hold(tmp_path):
    with ledger(tmp_path) as log:
        turn(log, 0, 0, 200_000, model="claude-opus-4-6", context="scout")
    moved = query("SELECT usd_saving FROM what_if WHERE scenario = 'cheaper_subagents'", tmp_path)
    # Opus writes for $6.25 a million, and Haiku for $0.625 in a prompt of this size.
    assert moved == [{"usd_saving": D("1.125")}]


def test_a_subagent_is_moved_only_to_a_model_that_can_hold_it(tmp_path):
    for name, peak in (("fits", 272_000), ("overflows", 272_001)):
        with ledger(tmp_path, name, client="codex") as log:
            log.write(Context(run=name, context="scout", kind="subagent"))
            for minute, size in enumerate((10_000, peak)):
                turn(log, minute, 0, 0, input_fresh=size, model="gpt-5.5", context="scout")
    moved = query("SELECT run, usd_saving FROM what_if WHERE scenario = 'cheaper_subagents'", tmp_path)
    # A million fresh tokens cost $5 on GPT-5.5, and $0.10 on Luna.
    assert moved == [{"run": "fits", "usd_saving": D("0.282") * D("4.9")}]


@pytest.mark.parametrize(("model", "saved"), [("gpt-6-luna", []), ("gpt-5.5", [D("1.23")])])
def test_a_moved_subagent_keeps_its_service_tier(tmp_path, model, saved):
    """In fast mode a million fresh tokens cost $12.50 on GPT-5.5, and $0.20 on Luna."""
    with ledger(tmp_path, client="codex") as log:
        log.write(Context(run="a", context="scout", kind="subagent"))
        turn(log, 0, 0, 0, input_fresh=100_000, model=model, modifier="fast", context="scout")
    moved = query("SELECT usd_saving FROM what_if WHERE scenario = 'cheaper_subagents'", tmp_path)
    assert [row["usd_saving"] for row in moved] == saved


def test_the_curve_is_the_bill_less_each_thresholds_saving(rows, logs):
    curve = query("FROM compaction_curve", *logs)
    assert [row["threshold_tokens"] for row in curve] == [50_000, 75_000, 100_000, 150_000, 200_000, 300_000]
    saved = sum(row["usd_saving"] for (_, scenario), row in rows.items() if scenario == "compact_100k")
    assert curve[2]["usd_estimated"] == query("SELECT usd FROM totals", *logs)[0]["usd"] - saved


def test_an_action_is_net_of_the_runs_that_lose_and_has_its_clients_setting(tmp_path):
    def often(log):
        for minute in (0, 10, 20):
            turn(log, minute, 0, 40_000)

    clients = {name: (name, often) for name in ("claude-code", "pi", "codex", "opencode")}
    found = actions_of(
        tmp_path,
        **clients,
        busy=("claude-code", RUNS["busy"]),
        already=("claude-code", RUNS["long_coffee"]),
        losing=("own", RUNS["lunch"]),
    )
    assert {key: row["setting"] for key, row in found.items()} == {
        ("claude-code", "cache_1h"): "CLAUDE_CODE_PROMPT_CACHE_TTL=1h",
        ("pi", "cache_1h"): "PI_CACHE_RETENTION=long",
    }
    claude = found["claude-code", "cache_1h"]
    # Two rewrites spared, at $0.46 each, less $0.30 on the first write and $0.315 in the busy run.
    assert (claude["usd_saving"], claude["runs"], claude["runs_dearer"]) == (D("0.305"), 2, 1)
    moments = query("FROM action_moments WHERE client = 'pi'", *with_rates(tmp_path, CARDS))
    assert [(m["run"], m["line"], m["usd"], m["usd_saving"], m["when_utc"][11:16]) for m in moments] == [
        ("pi", line, D("0.5"), D("0.46"), time) for line, time in ((4, "12:10"), (5, "12:20"))
    ]


def test_a_result_is_a_repeat_only_to_the_agent_that_was_given_it_before(tmp_path):
    with ledger(tmp_path) as log:
        for context in ("scout", "other"):
            log.write(Context(run="a", context=context, kind="subagent"))
        for context in ("scout", "scout", "other", "main"):
            log.tool_result(log.tool_call("read", context=context), "x" * 4_000, context=context)
            log.request(input_fresh=2_000, output=1, context=context)
    assert query("SELECT results, repeats FROM rereads", tmp_path) == [{"results": 4, "repeats": 1}]
    assert query("SELECT tool, size_bytes, tokens_estimated FROM repeated_results", tmp_path) == [
        {"tool": "read", "size_bytes": 4_000, "tokens_estimated": 1_000}
    ]


def test_a_fork_pays_to_carry_the_results_that_it_copied(tmp_path):
    """The result is 1,000 tokens. At Opus's rates, that is $0.00625 to write and $0.0005 to read."""
    parent = PiLog("parent")
    parent.user()
    parent.tool("read", {"path": "a.py"}, "x" * 4_000, fresh=0, write=2_000)
    parent.reply(read=2_000, write=1_000)
    fork = parent.fork("fork")
    fork.now_ms += 86_400_000
    for _ in range(4):
        fork.reply(read=3_000)
    for log in (parent, fork):
        log.save(tmp_path)
    rows = query(
        "SELECT run, results, tokens_estimated, usd_estimated FROM tool_costs ORDER BY run", tmp_path
    )
    assert [tuple(row.values()) for row in rows] == [
        ("fork", 0, 0, D("0.002")),
        ("parent", 1, 1_000, D("0.00625")),
    ]
    assert query("SELECT run, results FROM rereads", tmp_path) == [{"run": "parent", "results": 1}]
    next_day = ("--since", iso(fork.now_ms)[:10], "--timezone", "UTC")
    assert "$0.0020  read (results from before the fork)" in run("report", tmp_path, *next_day).stdout


@pytest.mark.parametrize(("unpriced", "usd"), [(0, 3), (2, D("12.5") + 2)], ids=["its first", "a later one"])
def test_an_unpriced_request_takes_only_its_own_part_from_a_tools_cost(tmp_path, unpriced, usd):
    """Of the four requests that carry 1,000 tokens, the first writes them and the others read them."""
    with ledger(tmp_path) as log:
        turn(log, 0, 0, 2_000)
        log.tool_result(log.tool_call("read"), "x" * 4_000)
        for nth in range(4):
            model = {"model": "unknown"} if nth == unpriced else {}
            turn(log, 1 + nth, 3_000 if nth else 2_000, 0 if nth else 1_000, **model)
    read, _ = report(*with_rates(tmp_path, CARDS), "--by", "tool")["groups"]
    assert (read["usd"], read["usd_priced"]) == (None, D(usd) / 1_000)


def test_silence_and_acknowledgements_repeat_nothing(tmp_path):
    with ledger(tmp_path) as log:
        for _ in range(3):
            log.tool_result(log.tool_call("bash"), "(no output)")
            log.tool_result(log.tool_call("Bash"), "(Bash completed with no output)")
            log.tool_result(log.tool_call("Grep"), "No matches found")
            log.tool_result(log.tool_call("Edit"), "The file has changed.")
            log.tool_result(log.tool_call("read"), "x" * 4_000)
            log.request(input_fresh=2_000, output=1)
    assert query("SELECT count FROM actions WHERE action = 'rereads'", *with_rates(tmp_path)) == [
        {"count": 2}
    ]


@needs_evidence
def test_the_real_pi_session_gets_no_wrong_advice():
    real = EVIDENCE / "real" / "pi"
    [found] = query(
        "SELECT (SELECT list(action) FROM savings) AS savings, string_agg(advice) AS advice, "
        "max(count) FILTER (action = 'rereads') AS repeats FROM actions",
        real,
    )
    assert "keep the paths" not in found["advice"] and "cache_1h" not in found["savings"]
    # Of forty identical results, 25 are "(no output)", four "done", one "Command aborted" and one of an edit.
    assert found["repeats"] == 9


def test_a_rewind_leaves_it_open_whether_five_minutes_would_have_kept_the_cache(tmp_path):
    """The turn at 3 minutes is left behind, but it read what the turn at 7 reads.

    16,000 tokens are written at 12.5 and not 20. Taken as lost, 10,000 are written and not read at 1.
    """
    with ledger(tmp_path, "back") as log:
        turn(log, 0, 0, 10_000, hour=True, position=1)
        turn(log, 3, 10_000, 4_000, hour=True, position=2)
        log.write(Context(run="back", context="again", kind="branch", branched_at=1))
        turn(log, 7, 10_000, 2_000, hour=True, context="again", position=3)
    [row] = query("FROM what_if WHERE scenario = 'cache_5m'", *with_rates(tmp_path, CARDS))
    assert (row["basis"], row["usd_saving"] * 10**6) == ("estimate", 16_000 * 7.5 - 10_000 * 11.5)
