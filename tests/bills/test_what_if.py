"""Replays, worked out by hand. A token costs 10 fresh, 1 read, 12.5 written (20 for an hour) and 50 output
millionths of a dollar; above 100,000, the tiered card doubles the prompt's rates."""

import json
from decimal import Decimal as D
from functools import partial
from itertools import pairwise

import pytest

from ledgerpress.records import Context, SettingChange
from support import EVIDENCE, needs_evidence, query, run
from support.pi_logs import PiLog
from support.pricing import MODEL, TIERED, ledger, noon_ms, with_rates
from support.studies import empty_study

FLAT = TIERED[: TIERED.index("[[card.tier]]")]
CARDS = f"""{FLAT}
{TIERED.replace("version = 1", "").replace(MODEL, "tiered")}
[[card]]
model = "no-hour"
input = 10
cache_read = 1
output = 50
"""
NOON = noon_ms("2026-09-10")


def turn(log, minute, read, written, hour=False, **fields):
    tokens = {"input_fresh": 0, "output": 0, "cache_read": read, "cache_write": written}
    log.request(**tokens | fields, cache_write_1h=written * hour, at_ms=NOON + int(minute * 60_000))


def paused(log, minutes, hour=False, between=None, **fields):
    """40,000 tokens, a pause, and 2,000 more."""
    turn(log, 0, 0, 40_000, hour)
    if between:
        between()
    kept = 40_000 if minutes <= (60 if hour else 5) else 0
    turn(log, minutes, kept, 42_000 - kept, hour, **fields)


def growing(log, *thousands, start=0, **fields):
    """A warm window, with a request a minute at each size."""
    for minute, (before, size) in enumerate(zip((0, *thousands), thousands, strict=False), start):
        turn(log, minute, before * 1000, (size - before) * 1000, **fields)


def compacted(log, trigger, logged=True, **summary):
    growing(log, 20, 60, 90)
    if logged:
        turn(log, 2.5, 90_000, 0, output=3_000, kind="compaction", **summary)
    log.rotation("compaction", trigger=trigger)
    turn(log, 3, 10_000, 20_000)
    turn(log, 4, 30_000, 5_000)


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


def side_by_side(log):
    for written, kind in ((40_000, "conversation"), (10_000, "other"), (4_000, "other")):
        turn(log, 0, 0, written, kind=kind, position=1, key=f"of {written}")


def delegated(log):
    turn(log, 0, 0, 10_000, model="claude-opus-4-6")
    for context, model in (("dear", "claude-opus-4-6"), ("cheap", "claude-haiku-4-5-20251001")):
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


def savings(rows, scenario, *runs):
    """In millionths of a dollar."""
    return [row and row["usd_saving"] * 10**6 for row in (rows.get((name, scenario)) for name in runs)]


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


def test_a_lower_threshold_pays_for_its_summary_and_its_rebuilt_cache(rows):
    # At 110,000 the window is cut by 100,000 less the 40,000 that a compaction leaves.
    was = 60_000 + 50_000 * D("12.5") + 110_000 + 10_000 * D("12.5")
    summary = 100_000 + 4_000 * 50
    would = summary + 10_000 + 40_000 * D("12.5") + 50_000 + 10_000 * D("12.5")
    assert savings(rows, "compact_100k", "grew") == [was - would]
    assert (rows["grew", "compact_100k"]["basis"], rows["grew", "compact_100k"]["count"]) == ("estimate", 1)
    assert savings(rows, "compact_150k", "grew") == [None]


def test_a_higher_threshold_undoes_only_automatic_compactions(rows):
    spared = 10_000 + 20_000 * D("12.5") + 30_000 - 2 * 90_000
    summary = 90_000 + 3_000 * 50
    assert savings(rows, "compact_100k", "automatic", "manual") == [spared + summary, None]
    # What follows a compaction on request is as it was.
    assert savings(rows, "compact_100k", "twice") == [spared + summary]
    # A summary that is not in the bill cannot be saved from it.
    assert savings(rows, "compact_100k", "unlogged") == [spared]
    # Nor is one by another model saved at this one's price.
    assert savings(rows, "compact_100k", "summarised_elsewhere") == [spared]


def replays_of(folder, **runs):
    actions = actions_of(folder, **runs)
    replays = query("FROM what_if", *with_rates(folder, CARDS))
    return {(row["run"], row["scenario"]): row for row in replays}, actions


def gemini_rows(folder, **runs):
    return replays_of(folder, **{name: ("gemini-cli", write) for name, write in runs.items()})


def prompts_and_steps(log, prompts, steps):
    """The window's sizes in thousands: at each of the user's messages, then at each tool's result."""
    sizes = [0, *prompts, *steps]
    for at, (before, size) in enumerate(pairwise(sizes)):
        after = "user" if at < len(prompts) else "tool_result"
        turn(log, at, before * 1000, (size - before) * 1000, preceded_by=after)


def test_gemini_keeps_three_tenths_of_the_history_and_has_its_summary_checked(tmp_path):
    rows, _ = gemini_rows(tmp_path, chat=lambda log: prompts_and_steps(log, (20, 60, 110, 120), ()))
    # It leaves the opening, the summary and 24,000 tokens, so 52,000 go.
    was = 60_000 + 50_000 * D("12.5") + 110_000 + 10_000 * D("12.5")
    summary, check = 56_000 * 10 + 4_000 * 50, 56_000 + 4_000 * 10 + 4_000 * 50
    would = summary + check + 10_000 + 48_000 * D("12.5") + 58_000 + 10_000 * D("12.5")
    assert savings(rows, "compact_100k", "chat") == [was - would]


def test_gemini_cannot_cut_inside_a_turn(tmp_path):
    rows, actions = gemini_rows(
        tmp_path,
        first=lambda log: prompts_and_steps(log, (20,), range(101, 140)),
        second=lambda log: prompts_and_steps(log, (20, 21), (60, 110, 120, 130)),
        then_asked=lambda log: [
            prompts_and_steps(log, (20,), (110, 120)),
            turn(log, 3, 120_000, 1_000, preceded_by="user"),
        ],
    )
    assert savings(rows, "compact_100k", "first") == [None]
    # Each of three requests pays for a summary of next to nothing, its check and the whole window.
    was = 60_000 + 110_000 + 120_000 + 70_000 * D("12.5")
    would = 3 * (8_000 * 10 + 4_000 + 8_000 * 50 + 10_000) + (100_000 + 110_000 + 120_000) * D("12.5")
    assert savings(rows, "compact_100k", "second") == [was - would]
    assert [rows[name, "compact_100k"]["count"] for name in ("second", "then_asked")] == [3, 1]
    assert not actions


def test_compactions_that_free_nothing_call_for_a_higher_threshold(tmp_path):
    def in_vain(log):
        prompts_and_steps(log, (20, 21), (101,))
        for minute, size in enumerate((102_000, 103_000), 3):
            log.rotation("compaction")
            turn(log, minute, 10_000, size - 10_000, preceded_by="tool_result")

    _, actions = gemini_rows(tmp_path, a=in_vain)
    was, would = 20_000 + 185_000 * D("12.5"), 101_000 + 102_000 + 2_000 * D("12.5")
    action = actions["gemini-cli", "compact"]
    assert (action["scenario"], action["count"]) == ("compact_400k", -2)
    assert action["usd_saving"] * 10**6 == was - would


def test_gemini_is_told_how_to_move_its_subagents(tmp_path):
    def delegates(log):
        log.write(Context(run="a", context="scout", kind="subagent"))
        turn(log, 0, 0, 0, input_fresh=100_000, model="gemini-3.1-pro-preview", context="scout")

    _, actions = gemini_rows(tmp_path, a=delegates)
    action = actions["gemini-cli", "cheaper_subagents"]
    agents = json.loads(action["setting"].removesuffix(" in ~/.gemini/settings.json"))["agents"]
    assert agents["overrides"]["generalist"] == {"modelConfig": {"model": "gemini-3-flash-preview"}}
    # A million fresh tokens cost $2 on Pro, and $0.50 on Flash.
    assert action["usd_saving"] == D("0.15")


def test_no_compaction_takes_out_a_large_opening(tmp_path):
    rows, actions = replays_of(
        tmp_path,
        no_room=("claude-code", lambda log: growing(log, 98, *range(101, 140))),
        little_room=("claude-code", lambda log: growing(log, 75, 110)),
    )
    # It leaves 95,000 tokens, so the threshold is raised to 105,000, and 10,000 go.
    was, would = 75_000 + 35_000 * D("12.5"), 105_000 + 4_000 * 50 + 25_000 + 75_000 * D("12.5")
    assert savings(rows, "compact_100k", "no_room", "little_room") == [None, was - would]
    assert not actions


def test_a_log_that_begins_with_a_history_can_be_compacted(tmp_path):
    def midway(log, read, after):
        turn(log, 0, read, 98_000 - read, preceded_by=after)
        turn(log, 1, 98_000, 12_000)

    starts = {"warm": (97_000, "user"), "in_a_turn": (0, "tool_result")}
    runs = {
        name: ("claude-code", partial(midway, read=read, after=by)) for name, (read, by) in starts.items()
    }
    rows, _ = replays_of(tmp_path, **runs)
    # The opening is taken for 50,000 tokens, so 30,000 go.
    was, would = 98_000 + 12_000 * D("12.5"), 100_000 + 4_000 * 50 + 25_000 + 55_000 * D("12.5")
    assert savings(rows, "compact_100k", *starts) == [was - would] * 2


def test_codex_keeps_the_users_messages_through_a_compaction(tmp_path):
    def chat(log, answered):
        turn(log, 0, 0, 20_000, output=answered, preceded_by="user")
        for minute, (read, written) in enumerate(((20_000, 40_000), (60_000, 50_000), (110_000, 10_000)), 1):
            turn(log, minute, read, written, preceded_by="user" if minute == 1 else "tool_result")

    runs = {"asked": ("codex", 0), "answered": ("codex", 39_000), "claude": ("claude-code", 0)}
    rows, _ = replays_of(
        tmp_path, **{name: (who, partial(chat, answered=by)) for name, (who, by) in runs.items()}
    )
    asked, answered, claude = savings(rows, "compact_100k", *runs)
    # It keeps 40,000 and the summary in place of 20,000. That is written once and read once.
    assert (claude - asked, answered) == (24_000 * D("13.5"), claude)


def test_one_threshold_for_a_tier_is_net_of_the_windows_that_have_none(tmp_path):
    def crossed(log):
        growing(log, 20, *range(101, 110), model="tiered")

    def ends_soon_after(log):
        growing(log, 20, 99, 101)

    runs = {
        f"{who}-{write.__name__}": (who, write)
        for who in ("codex", "pi")
        for write in (crossed, ends_soon_after)
    }
    rows, actions = replays_of(tmp_path, **runs, short=("codex", lambda log: growing(log, 20, 89)))
    # Its last prompt is cut to 41,000 tokens, too late to pay for that.
    lost = (100_000 + 4_000 * 50 + 10_000 + 31_000 * D("12.5")) - (99_000 + 2_000 * D("12.5"))
    codex, pi = savings(rows, "under_tier", "codex-crossed", "pi-crossed")
    assert actions["codex", "under_tier"]["usd_saving"] * 10**6 == codex - lost
    assert "net of $0.57" in actions["codex", "under_tier"]["advice"]
    assert actions["pi", "under_tier"]["usd_saving"] * 10**6 == pi


def test_claude_codes_setting_moves_every_subagent_but_a_fork(tmp_path):
    def delegates(model, read, log):
        log.write(Context(run=model, context="scout", kind="subagent"))
        turn(log, 0, read, 0, input_fresh=60_000, model=model, context="scout")

    found = {"claude-opus-4-6": 0, "claude-haiku-5-5": 0, "claude-opus-4-5": 50_001}
    runs = {model: ("claude-code", partial(delegates, model, read)) for model, read in found.items()}
    action = actions_of(tmp_path, **runs)["claude-code", "cheaper_subagents"]
    # A million fresh tokens cost $5 on Opus, $1 on Haiku 4.5 and $0.10 on Haiku 5.5.
    assert (action["usd_saving"], action["runs"], action["runs_dearer"]) == (D("0.24") - D("0.054"), 2, 1)
    assert (
        action["setting"] == "CLAUDE_CODE_SUBAGENT_MODEL=claude-haiku-4-5 CLAUDE_CODE_SUBAGENT_MODEL_FORCE=1"
    )


def test_codexs_setting_moves_only_subagents_that_took_their_parents_model(tmp_path):
    def delegates(log):
        turn(log, 0, 0, 0, input_fresh=1_000, model="gpt-5.5")
        for model in ("gpt-5.5", "gpt-5.4", "gpt-5-nano"):
            log.write(Context(run="a", context=model, kind="subagent"))
            turn(log, 1, 0, 0, input_fresh=100_000, model=model, context=model)

    action = actions_of(tmp_path, a=("codex", delegates))["codex", "cheaper_subagents"]
    # A million fresh tokens cost $5 on GPT-5.5, and $0.20 on Luna.
    assert (action["count"], action["usd_saving"]) == (1, D("0.48"))


def test_staying_under_the_tier_is_priced_at_base_rates(rows):
    # The threshold is 90,000, so the last two prompts are 60,000 and 70,000.
    was = 2 * (60_000 + 50_000 * D("12.5") + 110_000 + 10_000 * D("12.5"))
    would = 90_000 + 4_000 * 50 + 10_000 + 50_000 * D("12.5") + 60_000 + 10_000 * D("12.5")
    assert savings(rows, "under_tier", "crossed", "grew") == [was - would, None]
    # The same setting compacts a window that would never have reached the tier, to 45,000.
    would = 90_000 + 4_000 * 50 + 10_000 + 35_000 * D("12.5")
    assert savings(rows, "under_tier", "near") == [20_000 + 75_000 * D("12.5") - would]


def test_a_fresh_start_neither_rewrites_nor_carries_the_history(rows):
    # It opens with 10,000 tokens and catches up with 20,000, which is 65,000 fewer.
    assert savings(rows, "fresh_start", "resumed", "resumed_soon") == [65_000 * D("13.5"), None]
    assert savings(rows, "fresh_start", "resumed_and_cut") == [65_000 * D("13.5")]


def test_only_dearer_subagents_are_moved_in_loose_logs_and_in_a_study(rows, logs, tmp_path):
    opus = 14_000 * D("0.5") + 6_000 * D("6.25") + 2_000 * 25
    haiku = 10_000 * D("0.1") + 10_000 * D("1.25") + 2_000 * 5
    assert savings(rows, "cheaper_subagents", "delegated") == [opus - haiku]
    study = empty_study(tmp_path / "study")
    run("seal", "-C", study, logs[0] / "delegated.jsonl")
    assert rows["delegated", "cheaper_subagents"] in query("FROM what_if", "-C", study)


def test_a_window_that_is_not_declared_is_a_subagents_whatever_other_logs_hold(tmp_path):
    with ledger(tmp_path) as log:
        turn(log, 0, 0, 200_000, model="claude-opus-4-6", context="scout")
    moved = query("SELECT usd_saving FROM what_if WHERE scenario = 'cheaper_subagents'", tmp_path)
    assert moved == [{"usd_saving": D("1")}]


def test_a_subagent_is_moved_only_to_a_model_that_can_hold_it(tmp_path):
    for name, peak in (("fits", 200_000), ("overflows", 200_001)):
        with ledger(tmp_path, name, client="claude-code") as log:
            log.write(Context(run=name, context="scout", kind="subagent"))
            for minute, size in enumerate((10_000, peak)):
                turn(log, minute, 0, size, model="claude-opus-4-6", context="scout")
    moved = query("SELECT run, usd_saving FROM what_if WHERE scenario = 'cheaper_subagents'", tmp_path)
    # Opus writes for $6.25 a million, and Haiku for $1.25.
    assert moved == [{"run": "fits", "usd_saving": D("1.05")}]


@pytest.mark.parametrize(("model", "saved"), [("gpt-5.6-luna", []), ("gpt-5.5", [D("1.21")])])
def test_a_moved_subagent_keeps_its_service_tier(tmp_path, model, saved):
    """In fast mode a million fresh tokens cost $12.50 on GPT-5.5, and $0.40 on Luna."""
    with ledger(tmp_path, client="codex") as log:
        log.write(Context(run="a", context="scout", kind="subagent"))
        turn(log, 0, 0, 0, input_fresh=100_000, model=model, modifier="fast", context="scout")
    moved = query("SELECT usd_saving FROM what_if WHERE scenario = 'cheaper_subagents'", tmp_path)
    assert [row["usd_saving"] for row in moved] == saved


def test_the_curve_is_the_bill_less_each_thresholds_saving(rows, logs):
    curve = query("FROM compaction_curve", *logs)
    assert [row["threshold_tokens"] for row in curve] == [50_000, 75_000, 100_000, 150_000]
    saved = sum(row["usd_saving"] for (_, scenario), row in rows.items() if scenario == "compact_100k")
    assert curve[2]["usd_estimated"] == query("SELECT usd FROM totals", *logs)[0]["usd"] - saved


def actions_of(folder, **runs):
    for name, (client, write) in runs.items():
        with ledger(folder, name, client=client) as log:
            write(log)
    return {(row["client"], row["action"]): row for row in query("FROM savings", *with_rates(folder, CARDS))}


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


def long_session(log, **fields):
    growing(log, 20, *range(101, 140), **fields)


def files_of(action):
    """The JSON of a setting, by the file that it goes in."""
    places = (place.rpartition(" in ") for place in action["setting"].split(", and "))
    return {file: json.loads(content) for content, _, file in places}


def test_each_client_is_told_how_to_compact_earlier(tmp_path):
    long = partial(long_session, provider='a "<tokens>"; b')
    clients = ("claude-code", "codex", "gemini-cli", "opencode", "pi")
    found = actions_of(tmp_path, **{name: (name, long) for name in clients})
    claude, codex, gemini, opencode, pi = (found[name, "compact"] for name in clients)
    assert claude["setting"] == "CLAUDE_CODE_AUTO_COMPACT_WINDOW=133000"
    assert codex["setting"] == "model_auto_compact_token_limit = 100000 in ~/.codex/config.toml"
    assert files_of(gemini) == {"~/.gemini/settings.json": {"model": {"compressionThreshold": 0.095}}}
    models = files_of(opencode)["opencode.json"]["provider"]['a "<tokens>"; b']["models"]
    assert models[MODEL]["limit"]["input"] == 120_000
    window, reserve = {"contextWindow": 132_000}, {"reserveTokens": 32_000}
    assert files_of(pi) == {
        "~/.pi/agent/models.json": {"providers": {'a "<tokens>"; b': {"modelOverrides": {MODEL: window}}}},
        "~/.pi/agent/settings.json": {
            "compaction": {"modelOverrides": {f'a "<tokens>"; b/{MODEL}': reserve}}
        },
    }


def test_pis_threshold_names_the_model_that_was_selected(tmp_path):
    log = PiLog()
    for before, size in pairwise((0, 20, *range(101, 140))):
        log.reply(read=before * 1000, write=(size - before) * 1000, responseModel="claude-opus-4-5-20251101")
    [action] = query("FROM savings WHERE action = 'compact'", log.save(tmp_path))
    models = files_of(action)["~/.pi/agent/models.json"]["providers"]["anthropic"]["modelOverrides"]
    assert list(models) == ["claude-opus-4-5"]


def test_pi_stops_warming_a_cache_that_lasts_an_hour(tmp_path):
    def warmed(log, minutes):
        turn(log, 0, 0, 40_000)
        for minute in (4.5, 9):
            turn(log, minute, 40_000, 0, kind="cache_warm")
        turn(log, minutes, 0, 42_000)

    runs = {"soon": ("pi", 60), "late": ("pi", 65), "own": ("own", 65)}
    rows, _ = replays_of(
        tmp_path, **{name: (who, partial(warmed, minutes=at)) for name, (who, at) in runs.items()}
    )
    regained = 40_000 * D("11.5") - 42_000 * D("7.5")
    # With no warming, the hour runs from the last turn.
    assert savings(rows, "cache_1h", *runs) == [regained + 80_000, 80_000 - 82_000 * D("7.5"), regained]


def test_a_cache_that_only_warming_kept_is_lost_without_it(tmp_path):
    def warmed(log, minutes):
        turn(log, 0, 0, 40_000)
        for call in range(1, 14):
            turn(log, 4.5 * call, 40_000, 0, kind="cache_warm")
        turn(log, minutes, 40_000, 2_000)

    rows, _ = replays_of(tmp_path, late=("pi", partial(warmed, minutes=62)))
    spared = 13 * 40_000 - 42_000 * D("7.5")
    assert savings(rows, "cache_1h", "late") == [spared - 40_000 * 19]
    (folder := tmp_path / "soon").mkdir()
    action = actions_of(folder, soon=("pi", partial(warmed, minutes=60)))["pi", "cache_1h"]
    assert action["usd_saving"] * 10**6 == spared and "no longer needs warming" in action["advice"]
    moments = query("SELECT DISTINCT what FROM action_moments", *with_rates(folder, CARDS))
    assert moments == [{"what": "paid to keep 40,000 tokens warm"}]


def test_pi_is_told_not_to_warm_a_shorter_cache(tmp_path):
    found = actions_of(tmp_path, a=("pi", RUNS["long_busy"]))
    assert '{"cacheWarming":"off"} in ~/.pi/agent/settings.json' in found["pi", "cache_5m"]["setting"]


def test_a_logged_summary_shows_how_much_of_the_history_a_client_sends(tmp_path):
    def summarised(log, sent):
        """A compaction on request takes out 60,000 tokens and leaves 30,000. The window then grows."""
        growing(log, 20, 90)
        turn(log, 1.5, 0, 0, input_fresh=sent, output=3_000, kind="compaction")
        log.rotation("compaction", trigger="manual")
        growing(log, 30, 110, start=2)

    runs = {"all": ("pi", 60_000), "a_quarter": ("pi", 15_000), "own": ("own", 15_000)}
    rows, _ = replays_of(
        tmp_path, **{name: (who, partial(summarised, sent=sent)) for name, (who, sent) in runs.items()}
    )
    whole, quarter, own = savings(rows, "compact_100k", *runs)
    # The replay's compaction takes out 70,000 tokens and the last summary.
    assert (quarter - whole, own) == (73_000 * 10 * D("0.75"), whole)


@pytest.mark.parametrize(
    ("provider", "model", "route"),
    [
        ("anthropic", "claude-opus-4-6", "anthropic/claude-haiku-4-5"),
        ("openrouter", "anthropic/claude-opus-4.6", "openrouter/anthropic/claude-haiku-4.5"),
        ("openrouter", "openai/gpt-5.5", "openrouter/openai/gpt-5.6-luna"),
    ],
)
def test_opencode_is_given_the_cheaper_model_as_its_provider_spells_it(tmp_path, provider, model, route):
    def delegates(log):
        log.write(Context(run="a", context="scout", kind="subagent"))
        turn(log, 0, 0, 0, input_fresh=100_000, model=model, provider=provider, context="scout")

    action = actions_of(tmp_path, a=("opencode", delegates))["opencode", "cheaper_subagents"]
    assert files_of(action)["opencode.json"]["agent"]["general"] == {"model": route}


def test_a_setting_that_names_its_model_names_each_one_that_the_saving_counts(tmp_path):
    served = {"one": ("a", MODEL), "two": ("a", "tiered"), "three": ("b} in c", MODEL)}
    runs = {
        f"{client}-{name}": (client, partial(long_session, provider=provider, model=model))
        for client in ("pi", "opencode")
        for name, (provider, model) in served.items()
    }
    found = actions_of(tmp_path, **runs, short=("pi", lambda log: growing(log, 20, model="no-hour")))
    pi, opencode = (files_of(found[client, "compact"]) for client in ("pi", "opencode"))
    reserved = pi["~/.pi/agent/settings.json"]["compaction"]["modelOverrides"]
    assert set(reserved) == set(map("/".join, served.values()))
    window = {"contextWindow": 132_000}
    assert pi["~/.pi/agent/models.json"]["providers"] == {
        "a": {"modelOverrides": {MODEL: window, "tiered": window}},
        "b} in c": {"modelOverrides": {MODEL: window}},
    }
    providers = opencode["opencode.json"]["provider"]
    assert {(name, model) for name in providers for model in providers[name]["models"]} == {*served.values()}


def test_no_limit_is_set_above_what_a_model_was_seen_to_hold(tmp_path):
    def often_cut(log):
        for start in (0, 10, 20):
            growing(log, 20, 25, start=start)
            turn(log, start + 2, 25_000, 0, output=30_000, kind="compaction")
            log.rotation("compaction")
        growing(log, 20, start=30)

    def switched(log):
        long_session(log)
        log.rotation("compaction")
        growing(log, 20, 30, start=50, model="tiered")

    found = actions_of(tmp_path, a=("codex", often_cut), b=("claude-code", often_cut), c=("pi", switched))
    assert {client for client, action in found if action == "compact"} == {"claude-code", "pi"}
    assert MODEL in found["pi", "compact"]["setting"] and "tiered" not in found["pi", "compact"]["setting"]


def test_a_result_is_a_repeat_only_to_the_agent_that_was_given_it_before(tmp_path):
    with ledger(tmp_path) as log:
        for context in ("scout", "other"):
            log.write(Context(run="a", context=context, kind="subagent"))
        for context in ("scout", "scout", "other", "main"):
            log.tool_result(log.tool_call("read", context=context), "x" * 4_000, context=context)
            log.request(input_fresh=2_000, output=1, context=context)
    assert query("SELECT results, repeats FROM rereads", tmp_path) == [{"results": 4, "repeats": 1}]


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
