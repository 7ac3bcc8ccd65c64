"""Advice to spare a proven break is net of what that costs, as a run that follows it shows."""

import pytest

from support import query, report, run
from support.wire import PATHS, Talk, prose, scripted_relay, send

REQUESTS = 12


def recorded(folder, tool_words, is_listed):
    """One talk, whose requests have a further tool where `is_listed` says so of their number."""
    talk = Talk("messages").step(20_000)
    usual, extra = talk.tools, talk.tool("weigh") | {"about": prose(talk.chance, tool_words)}
    with scripted_relay(folder) as relay:
        for nth in range(REQUESTS):
            talk.tools = [*usual, *[extra] * is_listed(nth)]
            relay.say(talk.turn(), "session")
    return report(folder)


LISTED = {"tool_added": lambda nth: nth >= REQUESTS - 2, "tool_removed": lambda nth: nth < 2}


@pytest.mark.parametrize("action", LISTED)
def test_listing_a_tool_throughout_saves_the_break_less_its_carriage(tmp_path, action):
    before = recorded(tmp_path / "before", 5_000, LISTED[action])
    after = recorded(tmp_path / "after", 5_000, lambda _: True)
    [advice] = before["actions"]
    saved_usd = before["totals"]["usd"] - after["totals"]["usd"]
    assert advice["action"] == action and "It is net of $0.02 for carrying" in advice["advice"]
    assert advice["moments"][0]["what"].endswith("after a change to the tool weigh")
    assert advice["moments"][0]["usd_saving"] == advice["usd_saving"]
    assert float(advice["usd_saving"] / saved_usd) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("action", LISTED)
def test_it_is_not_advised_where_that_would_lose(tmp_path, action):
    before = recorded(tmp_path / "before", 40_000, LISTED[action])
    after = recorded(tmp_path / "after", 40_000, lambda _: True)
    assert after["totals"]["usd"] > before["totals"]["usd"]
    assert before["actions"] == [] and before["totals"]["cache_breaks"] == 1


def test_a_tool_that_comes_and_goes_is_charged_only_for_the_requests_between(tmp_path):
    recorded(tmp_path, 5_000, lambda nth: nth != 3)
    spared = query("SELECT usd - usd_saving AS usd FROM action_moments", tmp_path)
    # The one request without it would have read some 7,000 tokens at $0.30 a million.
    assert [float(row["usd"]) for row in spared] == pytest.approx([0.0021], rel=0.2)


def test_one_of_two_changes_is_not_said_to_spare_the_break(tmp_path):
    talk = Talk("messages").step(5_000)
    with scripted_relay(tmp_path) as relay:
        relay.say(talk, "session")
        relay.say(talk.turn(), "session")
        talk.system, talk.effort = talk.system.replace("Use tabs.", "Use spaces."), "high"
        relay.say(talk.turn(), "session")
    changes = query("SELECT change, also_changed FROM prefix_changes", tmp_path)
    assert changes == [{"change": "instructions_edited", "also_changed": "setting_changed"}]
    assert report(tmp_path)["actions"] == []
    story = " ".join(run("report", tmp_path, "--session", "session").stdout.split())
    assert "an instructions file was edited (system[0]), and a setting changed" in story


@pytest.mark.parametrize(
    ("model", "change", "advised"),
    [
        ("claude-opus-4-8", {"model": "claude-sonnet-4-6"}, {"model_switched"}),
        ("claude-opus-4-8", {"model": "claude-opus-4-6"}, {"model_switched"}),
        ("claude-opus-4-8", {"output_config": {"effort": "high"}}, {"setting_changed"}),
        ("claude-opus-4-8", {"model": "claude-opus-4-1"}, set()),
        ("claude-opus-4-8", {"speed": "fast"}, {"standard_speed"}),
        ("claude-opus-5-5", {"model": "claude-sonnet-4-6"}, set()),
    ],
)
def test_nobody_is_told_to_switch_sooner_to_what_costs_more(tmp_path, model, change, advised):
    """Opus 4.8 and 4.6 cost the same, and 4.1 more. Sonnet costs less, but its reads more than Opus 5.5's."""
    talk = Talk("messages")
    talk.model = model
    with scripted_relay(tmp_path) as relay:
        relay.say(talk, "session")
        relay.say(talk.step(5000), "session")
        headers = {"x-claude-code-session-id": "session"}
        send(relay.address, PATHS["messages"], talk.turn().body() | change, headers)
    assert query("SELECT basis FROM cache_breaks", tmp_path) == [{"basis": "proven"}]
    assert {action["action"] for action in report(tmp_path)["actions"]} == advised
