"""Each real client, through the relay to the scripted provider, meets everyday events."""

import json

import pytest

from support import query
from support.clients import LOGS, jailed_script, needs_clients
from support.wire import rows_of

pytestmark = needs_clients

EVENTS = ("resume", "instructions", "instructions while alive", "date", "tool", "effort", "model")
# The level of the change that each event makes, if it does more than append; whether the summarising call
# shares the conversation's prefix; and the first block that a compaction changes. All were first seen at the
# pinned versions with another mock and another comparison.
EXPECTED = {
    "claude claude-opus-5-5": ("- - - - - settings model", True, "messages[0]"),
    "codex gpt-5.6-sol": ("- - - - - settings model", True, "input[2]"),
    "opencode claude-sonnet-4-6": ("- system system system tools settings model", False, "messages[0]"),
    "pi anthropic/claude-opus-5-5": ("- - - - - - model", False, "messages[0]"),
    "pi openai/gpt-5.6-sol": ("- - - - - settings model", False, "input[2]"),
    "pi anthropic/claude-sonnet-4-6": ("- system - - tools settings model", False, "messages[0]"),
}
SUMS = "SELECT run, input_fresh, cache_read, cache_write, output, rotations, is_floor FROM runs ORDER BY run"


@pytest.mark.parametrize("scenario", EXPECTED)
def test_every_event_gets_its_verdict_and_the_log_joins_the_recording(scenario, tmp_path):
    jailed_script("jailed.py", tmp_path, scenario)

    recorded, (levels, shares_prefix, first_block) = tmp_path / "recorded", EXPECTED[scenario]
    steps = json.loads((tmp_path / "steps.json").read_text())
    compared = {row["key"]: row for row in rows_of(recorded, "comparison")}
    requests = rows_of(recorded, "request")
    for event, level in zip(EVENTS, levels.split(), strict=True):
        during = [r for r in requests if steps[event]["from_ms"] <= r["at_ms"] <= steps[event]["to_ms"]]
        found = [compared[r["key"]] for r in during if "kind" not in r]
        changed = [each for each in found if "level" in each]
        assert found and [each["level"] for each in changed] == [level] * (level != "-"), event
        # Pi switches model on resuming a session in which the agent edited the file.
        also = "instructions_edited" if event == "model" and scenario.startswith("pi anthropic") else None
        assert all(each.get("also") == also for each in changed), event
        if event.startswith("instructions"):
            assert all(each["change"] == "instructions_edited" for each in changed), event

    summary = next(request for request in requests if request.get("kind") == "compaction")
    assert (summary["key"] in compared and "level" not in compared[summary["key"]]) == shares_prefix
    rotation = rows_of(recorded, "rotation")[0]
    assert compared[rotation["key"]]["block"].startswith(first_block)
    assert not query("FROM cache_breaks WHERE basis <> 'proven' OR cause = 'provider_miss'", recorded)
    assert b"dummy-key" not in b"".join(path.read_bytes() for path in recorded.iterdir())

    client = scenario.split()[0]
    log = tmp_path / "home" / LOGS[client]
    together = query(SUMS, recorded, log)
    assert together == query(SUMS, recorded)
    # After compacting, Claude Code sends back thinking from before. The provider refuses that, with no usage.
    floors = query("SELECT unmetered FROM runs WHERE is_floor", recorded, log)
    assert floors == [{"unmetered": 1}] * (scenario == "claude claude-opus-5-5")
    assert query("SELECT DISTINCT grade FROM runs", recorded, log) == [{"grade": "simulated"}]
    # By itself the log may lack calls, but each that it has was sent so, and to that model.
    calls = "SELECT model, input_fresh, cache_read, cache_write, output FROM requests WHERE NOT ({})"
    is_two_calls = "kind = 'compaction'" if client == "pi" else "false"
    logged, sent = (query(calls.format(is_two_calls), each) for each in (log, recorded))
    assert len(logged) > len(EVENTS) and [call for call in logged if call not in sent] == []
    if client == "codex":
        # It compacts at the limit, on the switch of model, and when it is asked to.
        assert [row["trigger"] for row in query("FROM rotations", log)] == [None, None, "manual"]
    if client in ("claude", "codex"):
        # A request is known by its usage here, since the log gives no number to the one that was refused.
        verdicts = (
            "SELECT run, level, input_fresh, cache_read, cache_write"
            " FROM prefix_changes JOIN requests USING (run, request) ORDER BY ALL"
        )
        assert query(verdicts, log) == query(verdicts, recorded)


def test_pi_sends_each_model_what_it_would_without_the_relay_and_where(tmp_path):
    jailed_script("routed_pi.py", tmp_path)

    arrived, steps = (json.loads((tmp_path / name).read_text()) for name in ("arrived.json", "steps.json"))
    assert {label: [(each["at"], each["path"]) for each in calls] for label, calls in arrived.items()} == {
        "provider's address": [("one", "/v1/chat/completions")] * 2,
        "own address": [("two", "/own/v1/messages")] * 2,
        "socket": [("one", "/backend-api/codex/responses")] * 2,
        "signed in": [("one", "/v1/responses")] * 2,
        "thread": [("one", "/v1/messages")] * 2,
        "fetch replaced": [("one", "/v1/service"), *[("two", "/v1/chat/completions")] * 2],
    }
    assert not any("x-ledgerpress" in str(each["headers"]) for calls in arrived.values() for each in calls)
    assert not any("max_output_tokens" in each["body"] for each in arrived["signed in"])
    assert all("tools" in each["body"] and "thread" not in each["body"] for each in arrived["thread"])
    assert "WebSocket" in steps["socket"]["stderr"] and "message thread" in steps["thread"]["stderr"]
    runs = "SELECT run, requests, is_floor FROM runs ORDER BY run"
    recorded = query(runs, tmp_path / "recorded")
    assert [(row["requests"], row["is_floor"]) for row in recorded] == [(2, False)] * 6
    assert recorded == query(runs, tmp_path / "home" / LOGS["pi"])
