"""Random sessions run on a small cache under each lifetime, and the replay of one must predict the other."""

import random

import pytest

from support import query
from support.pricing import MODEL, ledger, with_rates
from support.replays import CARDS, turn

SESSIONS = range(40)


def work(log, seed, hour):
    """Odd seeds switch models. A side question sends the conversation, and adds nothing to it."""
    chance, cache = random.Random(seed), {}
    minute, size, model = 0, 20_000, MODEL
    for step in range(14):
        is_aside = model in cache and chance.random() < 0.25
        if seed % 2 and not is_aside and chance.random() < 0.3:
            model = "tiered" if model == MODEL else MODEL
        held, used_minute = cache.get(model, (0, 0))
        read = held if minute - used_minute <= (60 if hour else 5) else 0
        sent = held + 100 if is_aside else size
        kind = "side_question" if is_aside else "conversation"
        turn(log, minute, read, sent - read, hour, model=model, kind=kind, key=f"{seed} {hour} {step}")
        cache[model] = (held if is_aside else size, minute)
        size += chance.randrange(2_000, 5_000)
        minute += chance.choice([1, 1, 2, 3, 4, 8, 35, 70])


@pytest.fixture(scope="module")
def replays(tmp_path_factory):
    """By seed and scenario: the replay of the other lifetime's run, with what the change really saved."""
    folder = tmp_path_factory.mktemp("lifetimes")
    for seed in SESSIONS:
        for lifetime in ("1h", "5m"):
            with ledger(folder, f"{seed}-cache_{lifetime}", client="claude-code") as log:
                work(log, seed, lifetime == "1h")
    sql = """
        SELECT split_part(what_if.run, '-', 1)::INTEGER AS seed, scenario, usd_saving, basis,
            was.usd - became.usd AS usd_saved
        FROM what_if
        JOIN runs AS was USING (run)
        JOIN runs AS became ON became.run = split_part(what_if.run, '-', 1) || '-' || scenario
        WHERE became.run <> was.run
    """
    rows = query(sql, *with_rates(folder, CARDS))
    assert len(rows) == 2 * len(SESSIONS)
    return rows


def test_a_replay_is_right_to_the_token_unless_an_hour_would_span_another_models_turns(replays):
    for row in replays:
        if row["basis"] == "exact" or row["scenario"] == "cache_5m" or row["seed"] % 2 == 0:
            assert row["usd_saving"] == row["usd_saved"], row


def test_no_replay_promises_more_than_is_saved(replays):
    assert [row for row in replays if row["usd_saving"] > row["usd_saved"]] == []
    assert any(row["usd_saving"] < row["usd_saved"] for row in replays)
