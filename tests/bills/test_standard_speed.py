"""Fast requests, replayed at standard speed. Rates are in `support.replays`, and thrice those when fast."""

from decimal import Decimal as D

import pytest

from ledgerpress.records import Context
from support import query, report
from support.pricing import MODEL, ledger, with_rates
from support.replays import FLAT, actions_of, growing, savings, turn

THRICE = "input = 30\ncache_read = 3\ncache_write = 37.5\ncache_write_1h = 60\noutput = 150"
CARDS = f"""{FLAT}
{FLAT.replace("version = 1", "").replace(MODEL, "other")}
[[card]]
model = "{MODEL}"
modifier = "fast"
{THRICE}
[[card]]
model = "only-fast"
modifier = "fast"
{THRICE}
"""


def there_and_back(log, minutes=(0, 1, 2)):
    """Each speed has its own cache, so the last request finds only what the first one wrote."""
    turn(log, minutes[0], 0, 40_000)
    turn(log, minutes[1], 0, 42_000, modifier="fast")
    turn(log, minutes[2], 40_000, 4_000)


def turned_on(log, minute=1, between=lambda: None, **earlier):
    turn(log, 0, 0, 40_000, **earlier)
    between()
    turn(log, minute, 0, 42_000, modifier="fast")


def rewound_and_turned_on(log):
    turn(log, 0, 0, 40_000)
    log.write(Context(run="rewound", context="retry", kind="branch", branched_at=100))
    turn(log, 1, 0, 42_000, modifier="fast", context="retry")


RUNS = {
    "rewound": rewound_and_turned_on,
    "fast": lambda log: growing(log, 20, 30, modifier="fast", output=100),
    "toggled": there_and_back,
    "after_a_pause": lambda log: turned_on(log, minute=10),
    "from_another_model": lambda log: turned_on(log, model="other"),
    "after_a_compaction": lambda log: turned_on(log, between=lambda: log.rotation("compaction")),
    "no_standard_card": lambda log: growing(log, 20, model="only-fast", modifier="fast"),
    "never_fast": lambda log: growing(log, 20, 30),
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speeds")
    for name, write in RUNS.items():
        with ledger(folder, name) as log:
            write(log)
    return {(row["run"], row["scenario"]): row for row in query("FROM what_if", *with_rates(folder, CARDS))}


def told(rows, run):
    row = rows[run, "standard_speed"]
    return row["usd_saving"] * 10**6, row["basis"], row["count"]


def test_the_same_tokens_cost_a_third(rows):
    assert told(rows, "fast") == (2 * (30_000 * D("12.5") + 20_000 + 200 * 50), "exact", 2)
    assert savings(rows, "standard_speed", "never_fast") == [None]


def test_a_cache_that_a_change_of_speed_lost_is_read_in_both_directions(rows):
    was = 42_000 * D("37.5") + 40_000 + 4_000 * D("12.5")
    would = 40_000 + 42_000 + 4_000 * D("12.5")
    assert told(rows, "toggled") == (was - would, "estimate", 1)


def test_so_is_one_that_a_branch_lost(rows):
    assert told(rows, "rewound") == (42_000 * D("37.5") - 40_000 - 2_000 * D("12.5"), "estimate", 1)


@pytest.mark.parametrize("run", ["after_a_pause", "from_another_model", "after_a_compaction"])
def test_a_cache_that_was_lost_anyway_is_still_written(rows, run):
    assert told(rows, run) == (42_000 * 25, "exact", 1)


def test_with_no_standard_card_the_saving_is_unknown(rows):
    assert rows["no_standard_card", "standard_speed"]["usd_saving"] is None


def test_dates_count_only_the_requests_inside_them(tmp_path):
    with ledger(tmp_path, client="claude-code") as log:
        there_and_back(log, minutes=(718, 719, 721))
    arguments = [*with_rates(tmp_path, CARDS), "--timezone", "UTC"]
    [before], [after] = (
        report(*arguments, *days)["actions"]
        for days in (("--until", "2026-09-10"), ("--since", "2026-09-11"))
    )
    assert before["usd_saving"] * 10**6 == 42_000 * D("37.5") - 40_000 - 2_000 * D("12.5")
    assert (after["usd_saving"] * 10**6, after["count"]) == (2_000 * D("11.5"), 0)
    assert after["advice"].startswith("Leaving fast mode lost the cache.")
    assert [moment["what"] for moment in after["moments"]] == ["leaving fast mode lost the cache"]


def test_each_client_is_told_how_to_leave_fast_mode(tmp_path):
    def fast(model, provider, **fields):
        return lambda log: turn(log, 0, 0, 0, input_fresh=100_000, model=model, provider=provider, **fields)

    found = actions_of(
        tmp_path,
        a=("claude-code", fast("claude-opus-4-8", "anthropic", modifier="fast")),
        b=("codex", fast("gpt-5.5", "openai", modifier="priority")),
        c=("opencode", fast("claude-opus-4-8-fast", "anthropic")),
        d=("pi", fast("anthropic/claude-opus-4.8-fast", "openrouter")),
        e=("own", fast("gpt-5.5", "openai", modifier="priority")),
        f=("gemini-cli", fast("grok-4-fast", "xai")),
    )
    assert {action for _, action in found} == {"standard_speed"}
    # Both take $5 for a million fresh tokens. When fast, Opus takes $10 and GPT $12.50.
    saved = {client: row["usd_saving"] for (client, _), row in found.items()}
    assert saved == dict.fromkeys(("claude-code", "opencode", "pi"), D("0.5")) | dict.fromkeys(
        ("codex", "own"), D("0.75")
    )
    setting = {client: row["setting"] for (client, _), row in found.items()}
    assert setting["claude-code"] == "CLAUDE_CODE_DISABLE_FAST_MODE=1"
    assert setting["codex"].startswith('service_tier = "default" in ~/.codex/config.toml')
    assert setting["opencode"] == "claude-opus-4-8 in place of its fast variant"
    assert setting["pi"] == "anthropic/claude-opus-4.8 in place of its fast variant"
    assert setting["own"].startswith('"model": "gpt-5.5", with no "speed"')
