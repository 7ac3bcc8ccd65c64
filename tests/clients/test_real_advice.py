"""A real client does a task, follows the report's advice to the letter, and does the task again.

The advice comes from the client's own log, and both bills from the relay, which sees every call. It cannot
record Gemini CLI, whose bills come from its logs or its provider.
"""

import json
from decimal import Decimal

import pytest

from support import query, report
from support.clients import LOGS, jailed_script, needs_clients

pytestmark = needs_clients


def steps(count):
    """Each prints about 2,700 tokens."""
    lines = (f"'Crate {number} of lot %g holds some pears, all ripe.' 220" for number in range(count))
    return "Count. " + " ".join(f"[[run seq -f {line}]]" for line in lines)


def call(tool, **arguments):
    # The sub-agent's directives must not be taken for its parent's.
    escaped = json.dumps(arguments).replace("[", r"\u005b").replace("]", r"\u005d")
    return f"[[call {tool} {escaped}]]"


HOUR = {"claude": "CLAUDE_CODE_PROMPT_CACHE_TTL=1h", "pi": "PI_CACHE_RETENTION=long"}
FAST = {
    # With no terminal it takes fast mode only from a flag, and with no network it cannot ask whether it may.
    "claude": ['--settings={"fastMode":true}', "CLAUDE_CODE_SKIP_FAST_MODE_ORG_CHECK=1"],
    "codex": ['service_tier = "fast" in ~/.codex/config.toml, above any [table]'],
    "opencode": ['{"model":"anthropic/claude-opus-4-8-fast"} in opencode.json'],
    "pi": [
        '{"providers":{"anthropic":{"models":[{"id":"claude-opus-4-8-fast"}]}}} in ~/.pi/agent/models.json',
        '{"defaultModel":"claude-opus-4-8-fast"} in ~/.pi/agent/settings.json',
    ],
}
USD_PER_MILLION_WRITTEN_AND_READ = {
    "claude": (5, 0.2),
    "codex": (6.25, 0.5),
    "opencode": (3.75, 0.3),
    "pi": (3.75, 0.3),
}
DELEGATIONS = {
    # Plan is among those that take their parent's model unless they are forced not to.
    "claude": call(
        "Agent", description="Count", prompt=steps(8), subagent_type="Plan", run_in_background=False
    ),
    "codex": call("collaboration.spawn_agent", task_name="count", message="Count.", fork_turns="none")
    + call("collaboration.wait_agent", timeout_ms=600_000),
    "opencode": call("task", description="Count", prompt=steps(8), subagent_type="general"),
}


class Trial:
    def __init__(self, folder, client, task, *settings):
        folder.mkdir()
        jailed_script("advised.py", folder, client, task, *settings)
        self.log, self.recorded = folder / "home" / LOGS[client], folder / "recorded"
        self.usd = report(self.recorded)["totals"]["usd"]
        # Codex is linked statically, so its own clock cannot be moved, and only the relay sees the pause.
        advised = self.recorded if client == "codex" and "[[away" in task else self.log
        self.actions = {action["action"]: action for action in report(advised)["actions"]}

    def total(self, expression):
        sql = f"SELECT {expression} AS total FROM requests WHERE kind = 'conversation'"
        return query(sql, self.recorded)[0]["total"]


def print_row(advice, client, bill_usd, saved_usd):
    """As docs/advice.md has it."""
    promised_usd = advice["usd_saving"]
    print(f"| `{advice['scenario']}` | {client} | ${bill_usd:.2f} | ${promised_usd:.3f} | ${saved_usd:.3f} |")


def follow(folder, client, task, action, *settings):
    before = Trial(folder / "old", client, task, *settings)
    advice = before.actions[action]
    after = Trial(folder / "new", client, task, *settings, advice["setting"])
    promised_usd, saved_usd = advice["usd_saving"], before.usd - after.usd
    print_row(advice, client, before.usd, saved_usd)
    assert after.total("count(*)") == before.total("count(*)"), "it did other work"
    assert action not in after.actions
    return before, after, saved_usd / promised_usd


@pytest.mark.parametrize("client", LOGS)
def test_a_client_compacts_where_the_advice_says_and_saves_no_less(client, tmp_path):
    before, after, saved_over_promised = follow(tmp_path, client, steps(75), "compact")
    assert before.actions["compact"]["scenario"] == "compact_100k"
    assert after.total("max(prompt)") == pytest.approx(100_000, abs=2 * 2_700)
    # Some 215,000 tokens pass the threshold twice, and the setting must not break the cache in between.
    for source in (after.log, after.recorded):
        assert query("SELECT rotations FROM runs", source) == [{"rotations": 2}]
    assert not query("FROM cache_breaks WHERE NOT after_rotation AND tokens_lost > 2700", after.recorded)
    # The scripted summary is shorter than the replay allows for, and nothing is read again.
    assert saved_over_promised >= 1
    # Undoing compactions guesses no size, so that way round the replay must be close.
    [undone] = query("SELECT usd_saving FROM what_if WHERE scenario = 'compact_300k'", after.recorded)
    print(f"undone: {(after.usd - undone['usd_saving']) / before.usd - 1:+.1%}")
    assert after.usd - undone["usd_saving"] == pytest.approx(before.usd, rel=Decimal("0.05"))


@pytest.mark.parametrize("client", HOUR)
def test_a_client_takes_either_lifetime_and_saves_what_was_promised(client, tmp_path):
    before, after, saved_over_promised = follow(tmp_path, client, steps(8), "cache_5m", HOUR[client])
    assert before.total("sum(cache_write_1h)") == before.total("sum(cache_write)") > 0
    assert not after.total("sum(cache_write_1h)")
    # A client's prompt differs by a few tokens from one start to the next.
    assert float(saved_over_promised) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("client", HOUR)
def test_a_client_keeps_its_cache_through_pauses_and_saves_what_was_promised(client, tmp_path):
    task = f"{steps(8)} [[away 20]] {steps(2)} [[away 50]] {steps(2)} [[away 70]] {steps(1)}"
    before, after, saved_over_promised = follow(tmp_path, client, task, "cache_1h")
    causes = "SELECT cause FROM cache_breaks"
    assert query(causes, before.recorded) == [{"cause": "idle"}] * 3
    # The last pause is longer than an hour, so it is lost either way.
    assert query(causes, after.recorded) == [{"cause": "idle"}]
    assert before.actions["cache_1h"]["count"] == 2
    # The net is small beside the bill, so a few tokens more or less in the prompt count for more.
    assert float(saved_over_promised) == pytest.approx(1, abs=0.03)
    assert "cache_5m" not in after.actions


@pytest.mark.parametrize("client", LOGS)
def test_a_client_starts_afresh_and_saves_what_was_promised_and_the_catching_up(client, tmp_path):
    task = f"{steps(30)} [[away 1500]] {steps(5)}"
    before, after, _ = follow(tmp_path, client, task, "fresh_start")
    assert [len(query("FROM runs", trial.log)) for trial in (before, after)] == [1, 2]
    # The script is spared the 20,000 tokens allowed for catching up, written once and read five times.
    write, read = USD_PER_MILLION_WRITTEN_AND_READ[client]
    expected_usd = float(before.actions["fresh_start"]["usd_saving"]) + 0.02 * (write + 5 * read)
    assert float(before.usd - after.usd) == pytest.approx(expected_usd, rel=0.02)


@pytest.mark.parametrize("client", DELEGATIONS)
def test_a_client_moves_its_sub_agent_and_saves_about_what_was_promised(client, tmp_path):
    task = f"Delegate. {DELEGATIONS[client]}"
    before, after, saved_over_promised = follow(tmp_path, client, task, "cheaper_subagents")
    assert (before.total("count(DISTINCT model)"), after.total("count(DISTINCT model)")) == (1, 2)
    # A client may give another model other instructions and tools.
    assert float(saved_over_promised) == pytest.approx(1, abs=0.1)


def test_opencode_moves_an_agent_of_the_users_own(tmp_path):
    agent = "---\ndescription: Counts.\nmode: subagent\n---\nCount. in ~/.config/opencode/agent/clerk.md"
    task = "Delegate. " + call("task", description="Count", prompt=steps(2), subagent_type="clerk")
    _, after, saved_over_promised = follow(tmp_path, "opencode", task, "cheaper_subagents", agent)
    assert after.total("count(DISTINCT model)") == 2
    assert float(saved_over_promised) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("client", FAST)
def test_a_client_leaves_fast_mode_and_saves_what_was_promised(client, tmp_path):
    before, after, saved_over_promised = follow(tmp_path, client, steps(8), "standard_speed", *FAST[client])
    assert before.actions["standard_speed"]["count"] == before.total("count(*)") == 9
    assert not after.total("count(modifier)")
    # Pi's prompt is some 90 tokens longer for a model of its own catalogue.
    assert float(saved_over_promised) == pytest.approx(1, abs=0.02)


def gemini_trial(folder, work, *settings):
    """Its report, and the calls that the provider saw."""
    folder.mkdir()
    jailed_script("advised_gemini.py", folder, work, *settings)
    return report(folder / "home/.gemini/tmp"), json.loads((folder / "calls.json").read_text())


def gemini_pro_usd(calls):
    """At Google's list prices for Gemini 3.1 Pro, which rise above 200,000 tokens."""
    millionths = 0
    for each in calls:
        prompt, cached = each["promptTokenCount"], each["cachedContentTokenCount"]
        fresh, read, output = (4, Decimal("0.4"), 18) if prompt > 200_000 else (2, Decimal("0.2"), 12)
        millionths += (prompt - cached) * fresh + cached * read + each["candidatesTokenCount"] * output
    return millionths / 10**6


@pytest.mark.parametrize("agent", ["generalist", "clerk"])
def test_gemini_moves_its_sub_agent_and_saves_about_what_was_promised(tmp_path, agent):
    before, calls = gemini_trial(tmp_path / "old", agent)
    [advice] = before["actions"]
    after, moved_calls = gemini_trial(tmp_path / "new", agent, advice["setting"])
    models, moved = ([each["model"] for each in made] for made in (calls, moved_calls))
    pro, flash = "gemini-3.1-pro-preview", "gemini-3-flash-preview"
    assert (models, moved, after["actions"]) == ([pro] * 4, [pro, flash, flash, pro], [])
    saved_usd = before["totals"]["usd"] - after["totals"]["usd"]
    print_row(advice, "gemini", before["totals"]["usd"], saved_usd)
    # The replay starts the cheaper model cold, and this provider does not.
    assert float(saved_usd / advice["usd_saving"]) == pytest.approx(1, abs=0.1)


def test_gemini_compacts_or_stays_under_its_tier_and_saves_no_less(tmp_path):
    before, calls = gemini_trial(tmp_path / "old", "converse")
    assert before["totals"]["usd"] == gemini_pro_usd(calls)
    assert {advice["scenario"] for advice in before["actions"]} == {"compact_100k", "under_tier"}
    for advice in before["actions"]:
        after, new_calls = gemini_trial(tmp_path / advice["action"], "converse", advice["setting"])
        # Its log leaves out the summary calls, so the second bill must be the provider's.
        saved_usd = gemini_pro_usd(calls) - gemini_pro_usd(new_calls)
        print_row(advice, "gemini", before["totals"]["usd"], saved_usd)
        assert after["totals"]["requests"] == before["totals"]["requests"], "it did other work"
        assert after["totals"]["long_context_requests"] == 0 and after["actions"] == []
        assert 1 <= saved_usd / advice["usd_saving"] < 1.5
