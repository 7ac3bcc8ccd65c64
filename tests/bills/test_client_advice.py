"""Each client's own rules in a replay, and the setting that it is given. Rates are in `support.replays`."""

import json
from decimal import Decimal as D
from functools import partial
from itertools import pairwise

import pytest

from ledgerpress.records import Context
from support import query
from support.pi_logs import PiLog
from support.pricing import MODEL, with_rates
from support.replays import CARDS, actions_of, growing, paused, savings, turn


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
    summary = 75_000 + 30_000 * D("12.5") + 4_000 * 50
    was, would = 75_000 + 35_000 * D("12.5"), summary + 25_000 + 75_000 * D("12.5")
    assert savings(rows, "compact_100k", "no_room", "little_room") == [None, was - would]
    assert not actions


@pytest.mark.parametrize(
    ("openings", "threshold", "said"),
    [
        ((70, 70), 100_000, "caches rebuilt."),
        ((98,), 100_000, "Session 98-0 opened at 98,000 tokens. If that was instructions and tools"),
        ((75, 98), 100_000, "Session 98-1 opened at 98,000 tokens, and 1 more at 75,000 or over."),
        ((90, 98), 150_000, "opened at about 98,000 tokens, so a threshold under 128,000 is not advised."),
    ],
)
def test_a_threshold_leaves_room_above_an_opening_that_recurs(tmp_path, openings, threshold, said):
    def opens(size, log):
        growing(log, size, size + 1)

    runs = {f"{size}-{at}": ("claude-code", partial(opens, size)) for at, size in enumerate(openings)}
    long = ("claude-code", lambda log: growing(log, 20, *range(101, 200)))
    action = actions_of(tmp_path, long=long, **runs)["claude-code", "compact"]
    assert action["title"] == f"Compact at about {threshold:,} tokens" and said in action["advice"]
    assert ("opened" in action["advice"]) == (max(openings) > 70)


def test_large_openings_that_were_found_cached_are_named_and_rule_out_nothing(tmp_path):
    warm = dict.fromkeys("ab", ("claude-code", lambda log: turn(log, 0, 85_000, 5_000)))
    action = actions_of(tmp_path, long=("claude-code", long_session), **warm)["claude-code", "compact"]
    assert action["scenario"] == "compact_100k"
    assert "opened at 90,000 tokens, and 1 more at 90,000 or over." in action["advice"]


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
    summary = 98_000 + 2_000 * D("12.5") + 4_000 * 50
    was, would = 98_000 + 12_000 * D("12.5"), summary + 25_000 + 55_000 * D("12.5")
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
    summary = 99_000 + 1_000 * D("12.5") + 4_000 * 50
    lost = (summary + 10_000 + 31_000 * D("12.5")) - (99_000 + 2_000 * D("12.5"))
    codex, pi = savings(rows, "under_tier", "codex-crossed", "pi-crossed")
    assert actions["codex", "under_tier"]["usd_saving"] * 10**6 == codex - lost
    assert "net of $0.58" in actions["codex", "under_tier"]["advice"]
    assert actions["pi", "under_tier"]["usd_saving"] * 10**6 == pi


@pytest.mark.parametrize(("peak", "both"), [(103, False), (140, True)])
def test_two_thresholds_for_one_setting_are_said_to_be_alternatives(tmp_path, peak, both):
    found = actions_of(
        tmp_path, a=("codex", lambda log: growing(log, 20, *[99] * 30, *range(101, peak), model="tiered"))
    )
    assert (
        (("codex", "compact") in found) == ("alternatives" in found["codex", "under_tier"]["advice"]) == both
    )


def test_claude_codes_setting_moves_every_subagent_but_a_fork_or_a_side_question(tmp_path):
    def delegates(model, read, log):
        log.write(Context(run=model, context="scout", kind="subagent"))
        turn(log, 0, read, 0, input_fresh=120_000, model=model, context="scout")
        log.write(Context(run=model, context="aside", kind="subagent"))
        turn(log, 1, 0, 0, input_fresh=30_000, model=model, context="aside", kind="side_question")

    found = {"claude-opus-4-6": 0, "claude-3-haiku-20240307": 0, "claude-opus-4-5": 50_001}
    runs = {model: ("claude-code", partial(delegates, model, read)) for model, read in found.items()}
    action = actions_of(tmp_path, **runs)["claude-code", "cheaper_subagents"]
    # A million fresh tokens cost $5 on Opus, $0.25 on Haiku 3 and, in so large a prompt, $0.50 on Haiku 5.5.
    assert (action["usd_saving"], action["runs"], action["runs_dearer"]) == (D("0.54") - D("0.03"), 2, 1)
    assert (
        action["setting"] == "CLAUDE_CODE_SUBAGENT_MODEL=claude-haiku-5-5 CLAUDE_CODE_SUBAGENT_MODEL_FORCE=1"
    )


def test_codexs_setting_moves_only_subagents_that_took_their_parents_model(tmp_path):
    def delegates(log):
        turn(log, 0, 0, 0, input_fresh=1_000, model="gpt-5.5")
        for model in ("gpt-5.5", "gpt-5.4", "gpt-5-nano"):
            log.write(Context(run="a", context=model, kind="subagent"))
            turn(log, 1, 0, 0, input_fresh=100_000, model=model, context=model)
        log.write(Context(run="a", context="review", kind="subagent", by_client=True))
        turn(log, 2, 0, 0, input_fresh=100_000, model="gpt-5.5", context="review")

    action = actions_of(tmp_path, a=("codex", delegates))["codex", "cheaper_subagents"]
    # A million fresh tokens cost $5 on GPT-5.5, and $0.10 on Luna.
    assert (action["count"], action["usd_saving"]) == (1, D("0.49"))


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
    assert (
        codex["setting"]
        == "model_auto_compact_token_limit = 100000 in ~/.codex/config.toml, above any [table]"
    )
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
    found = actions_of(tmp_path, a=("pi", lambda log: paused(log, 5, hour=True)))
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


def test_with_no_logged_summary_a_client_that_shortens_results_is_taken_to_send_little_of_them(tmp_path):
    """It grows by 100,000 tokens: a message of 18,000, and two steps' results that are cut to 1,000."""
    grow = partial(prompts_and_steps, prompts=(20, 38), steps=(79, 120))
    rows, _ = replays_of(tmp_path, **{client: (client, grow) for client in ("pi", "opencode", "own")})
    pi, opencode, own = savings(rows, "compact_100k", "pi", "opencode", "own")
    # The replay's compaction takes out 60,000 tokens and room for a summary.
    assert pi - own == opencode - own == 64_000 * 10 * D("0.8")


@pytest.mark.parametrize(
    ("provider", "model", "route"),
    [
        ("anthropic", "claude-opus-4-6", "anthropic/claude-haiku-5-5"),
        ("openrouter", "anthropic/claude-opus-4.6", "openrouter/anthropic/claude-haiku-5.5"),
        ("amazon-bedrock", "us.anthropic.claude-sonnet-4-6", "amazon-bedrock/us.anthropic.claude-haiku-5-5"),
        (None, "claude-opus-4-6", "PROVIDER/claude-haiku-5-5"),
        ("openrouter", "openai/gpt-5.5", "openrouter/openai/gpt-6-luna"),
    ],
)
def test_opencode_is_given_the_cheaper_model_as_its_provider_spells_it(tmp_path, provider, model, route):
    def delegates(log):
        log.write(Context(run="a", context="scout", kind="subagent"))
        turn(log, 0, 0, 0, input_fresh=100_000, model=model, provider=provider, context="scout")

    action = actions_of(tmp_path, a=("opencode", delegates))["opencode", "cheaper_subagents"]
    assert files_of(action)["opencode.json"]["agent"]["general"] == {"model": route}


def test_a_setting_that_names_its_agents_names_each_one_that_the_saving_counts(tmp_path):
    odd = 'a "<route>"; b} in c'

    def delegates(run, log):
        for number, name in enumerate(("clerk", odd, "clerk", "explore", None, "cheap")):
            log.write(Context(run=run, context=f"agent-{number}", kind="subagent", agent_type=name))
            model = "claude-haiku-5-5" if name == "cheap" else "claude-opus-4-6"
            fields = {"model": model, "provider": "anthropic", "context": f"agent-{number}"}
            turn(log, number, 0, 0, input_fresh=100_000, **fields)

    found = actions_of(
        tmp_path, **{who: (who, partial(delegates, who)) for who in ("opencode", "gemini-cli")}
    )
    opencode, gemini = found["opencode", "cheaper_subagents"], found["gemini-cli", "cheaper_subagents"]
    moved = {key: {"model": "anthropic/claude-haiku-5-5"} for key in ("general", "explore", odd, "clerk")}
    assert files_of(opencode) == {"opencode.json": {"agent": moved}}
    assert "Markdown file" in opencode["advice"]
    named = files_of(gemini)["~/.gemini/settings.json"]["agents"]["overrides"]
    assert list(named) == ["generalist", "codebase_investigator", odd, "clerk", "explore"]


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
