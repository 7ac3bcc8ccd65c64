"""Replays of windows that their client cleared, at the rates in `support.replays`."""

import random
from itertools import pairwise

import pytest

from ledgerpress.records import Context
from support import query
from support.pricing import ledger, with_rates
from support.replays import CARDS, growing, turn

THRESHOLDS = "SELECT run, scenario, usd_saving, count FROM what_if WHERE scenario LIKE 'compact%'"


def replayed(folder):
    rows = query(THRESHOLDS, *with_rates(folder, CARDS))
    return {(row["run"], row["scenario"]): (row["usd_saving"], row["count"]) for row in rows}


@pytest.mark.parametrize(("last", "compactions"), [(120_000, 1), (120_001, 2)])
def test_the_next_compaction_comes_when_the_replayed_window_is_full(tmp_path, last, compactions):
    """110,000 become 50,000. A ninth of the 45,000 cleared follows the summary, so 65,000 become 45,000."""
    with ledger(tmp_path, "cleared", client="claude-code") as log:
        growing(log, 20, 99, 110)
        turn(log, 3, 20_000, 45_000)
        turn(log, 4, 65_000, last - 65_000)
    assert replayed(tmp_path)["cleared", "compact_100k"][1] == compactions


def walk(seed):
    """Each turn's prompt and what it read. Some turns clear a part of what follows a random point."""
    chance, size, turns = random.Random(seed), 20_000, [(20_000, 0)]
    for _ in range(80):
        if chance.random() < 0.15:
            read = chance.randint(20_000, size)
            size -= chance.randint(0, (size - read) // 2)
        else:
            read, size = size, size + chance.randint(1, 20_000)
        turns.append((size, read))
    return turns


def compactions(turns, threshold):
    """The manual's rule, followed one turn at a time."""
    size, count = turns[0][0], 0
    for (before, _), (prompt, read) in pairwise(turns):
        if prompt >= before:
            size += prompt - before
        else:
            size -= (
                (before - prompt) * min((size - 40_000) / (before - read), 1) if count else before - prompt
            )
        count += size > threshold
        while size > threshold:
            size -= threshold - 40_000
    return count


def write(log, name, turns, branch_at):
    """At each of `branch_at` the turns go on in a new branch."""
    context = "main"
    for position, (prompt, read) in enumerate(turns):
        if position in branch_at:
            branch = {"parent": context, "branched_at": position - 1}
            log.write(Context(run=name, context=(context := f"at {position}"), kind="branch", **branch))
        turn(log, position / 60, read, prompt - read, context=context, position=position)


def test_a_replay_compacts_as_often_as_a_client_would_and_a_branch_changes_nothing(tmp_path):
    for seed in range(6):
        for name, branch_at in ((f"straight {seed}", ()), (f"branched {seed}", range(3 + seed, 80, 7))):
            with ledger(tmp_path, name, client="claude-code") as log:
                write(log, name, walk(seed), branch_at)
    rows = replayed(tmp_path)
    for seed in range(6):
        for thousands in (75, 100, 150):
            straight = rows[f"straight {seed}", f"compact_{thousands}k"]
            assert straight[1] == compactions(walk(seed), thousands * 1000)
            assert rows[f"branched {seed}", f"compact_{thousands}k"] == straight


def test_a_branch_changes_nothing_under_geminis_rules_either(tmp_path):
    for seed in range(3):
        for name, branch_at in ((f"straight {seed}", ()), (f"branched {seed}", range(3, 80, 2 + seed))):
            with ledger(tmp_path, name, client="gemini-cli") as log:
                write(log, name, walk(seed), branch_at)
    rows = replayed(tmp_path)
    for seed in range(3):
        assert rows[f"branched {seed}", "compact_150k"] == rows[f"straight {seed}", "compact_150k"]


@pytest.mark.parametrize("calls", [2, 3])
def test_calls_that_were_added_together_are_no_large_window_that_was_then_cleared(tmp_path, calls):
    """The window passes 100,000 once, and 150,000 never."""
    with ledger(tmp_path, "summed", client="claude-code") as log:
        growing(log, 20, 90)
        turn(log, 2, 90_000 * calls, 8_000, summed=True)
        turn(log, 3, 98_000, 1_000)
        turn(log, 4, 99_000, 21_000)
    rows = replayed(tmp_path)
    # At 120,000 the window is cut to 60,000, after a summary of 100,000.
    was, summary = 99_000 + 21_000 * 12.5, 99_000 + 1_000 * 12.5 + 4_000 * 50
    saving, count = rows["summed", "compact_100k"]
    assert (saving * 10**6, count) == (was - summary - 10_000 - 50_000 * 12.5, 1)
    assert ("summed", "compact_150k") not in rows


@pytest.mark.parametrize("summed_first", [True, False])
def test_a_compaction_beside_calls_that_were_added_together_stays_as_it_was(tmp_path, summed_first):
    """No single prompt passes 100,000, with the compaction or without it."""
    with ledger(tmp_path, "summed", client="claude-code") as log:
        growing(log, 20, 50)
        if summed_first:
            turn(log, 2, 275_000, 10_000, summed=True)
        log.rotation("compaction", trigger="auto")
        if not summed_first:
            turn(log, 2, 20_000, 25_000, summed=True)
        turn(log, 3, 0, 25_000)
        turn(log, 4, 25_000, 5_000)
    assert replayed(tmp_path) == {}


def test_a_compaction_that_calls_added_together_followed_is_no_measure_of_what_one_keeps(tmp_path):
    with ledger(tmp_path, "summed", client="claude-code") as log:
        growing(log, 20, 90)
        log.rotation("compaction", trigger="manual")
        turn(log, 2, 25_000, 30_000, summed=True)
        turn(log, 3, 30_000, 69_000)
        turn(log, 4, 99_000, 21_000)
    # As in a session with no compaction: 120,000 are cut to 60,000, after a summary of 100,000.
    was, summary = 99_000 + 21_000 * 12.5, 99_000 + 1_000 * 12.5 + 4_000 * 50
    saving, count = replayed(tmp_path)["summed", "compact_100k"]
    assert (saving * 10**6, count) == (was - summary - 10_000 - 50_000 * 12.5, 1)


def test_a_branch_sees_no_clearing_that_its_rewind_left(tmp_path):
    """At 110,000 the replay has 50,000. So 155,000 become 95,000, and after the clearing 135,000."""
    with ledger(tmp_path, "rewound", client="claude-code") as log:
        for position, (read, prompt) in enumerate(((0, 20), (20, 99), (99, 110), (20, 65))):
            turn(log, position, read * 1000, (prompt - read) * 1000, position=position)
        log.write(Context(run="rewound", context="again", kind="branch", parent="main", branched_at=2))
        turn(log, 4, 110_000, 45_000, context="again", position=4)
    assert replayed(tmp_path)["rewound", "compact_100k"][1] == 1


def test_a_curve_ends_at_the_first_threshold_that_no_window_would_reach(tmp_path):
    """With its automatic compaction undone the window reaches 90,000, and after the manual one 95,000."""
    with ledger(tmp_path, client="claude-code") as log:
        growing(log, 20, 90)
        log.rotation("compaction", trigger="auto")
        turn(log, 2, 0, 30_000)
        log.rotation("compaction", trigger="manual")
        growing(log, 25, 95, start=3)
    curve = query("SELECT threshold_tokens FROM compaction_curve", *with_rates(tmp_path, CARDS))
    assert [row["threshold_tokens"] for row in curve] == [50_000, 75_000, 100_000]
