"""The other cache lifetime on real Claude Code sessions, against a plain replay of their raw lines."""

import json
import re
from collections import defaultdict
from datetime import datetime
from decimal import Decimal as D

import pytest

from support import EVIDENCE, needs_evidence, query

LOGS = EVIDENCE / "real-claude-code" / "input"
# Anthropic's dollars for a million input tokens, and the multiples of that for the cache.
INPUT_USD = {"opus": 5, "sonnet": 3, "haiku": 1}
READ, WRITE_5M, WRITE_1H = D("0.1"), D("1.25"), D(2)


def records(line):
    """A line may hold several."""
    while line := line.strip():
        record, end = json.JSONDecoder().raw_decode(line)
        yield record
        line = line[end:]


def main_conversations():
    """By session, each reply once and in order. `is_cut` says that the history before it was dropped."""
    sessions = defaultdict(dict)
    for path in LOGS.glob("*/*.jsonl"):
        is_cut = False
        for record in (each for line in path.read_text().split("\n") for each in records(line)):
            message = record.get("message", {})
            # A compaction and a cleared conversation each begin a new tree.
            is_cut |= "uuid" in record and record["parentUuid"] is None
            if record["type"] == "assistant" and (family := re.search("opus|sonnet|haiku", message["model"])):
                reply = {"at": datetime.fromisoformat(record["timestamp"]), "is_cut": is_cut}
                reply |= message["usage"] | {"token_usd": D(INPUT_USD[family[0]]) / 10**6}
                sessions[record["sessionId"]].setdefault(message["id"], reply)
                is_cut = False
    return {run: sorted(replies.values(), key=lambda each: each["at"]) for run, replies in sessions.items()}


def replayed(replies):
    """The scenario and what it saves, and whether a pause ended in a cut of which nothing was read."""
    had_an_hour = any(each["cache_creation"]["ephemeral_1h_input_tokens"] for each in replies)
    saved_usd, is_unclear, last_at, last_prompt = 0, False, None, 0
    for reply in replies:
        read, written = reply["cache_read_input_tokens"], reply["cache_creation_input_tokens"]
        prompt = read + written + reply["input_tokens"]
        pause_s = (reply["at"] - last_at).total_seconds() if last_at else float("inf")
        if had_an_hour:
            saved = reply["cache_creation"]["ephemeral_1h_input_tokens"] * (WRITE_1H - WRITE_5M)
            saved -= read * (WRITE_5M - READ) * (pause_s > 300)
        else:
            saved = -written * (WRITE_1H - WRITE_5M)
            if 300 < pause_s < 3600 and read < 0.9 * last_prompt:
                is_unclear |= reply["is_cut"] and not read
                regained = 0 if reply["is_cut"] else min(prompt, last_prompt) - read
                # Any more than was written had been sent as fresh input.
                saved += min(regained, written) * WRITE_1H + max(regained - written, 0) - regained * READ
        saved_usd += saved * reply["token_usd"]
        last_at, last_prompt = reply["at"], prompt
    return "cache_5m" if had_an_hour else "cache_1h", saved_usd, is_unclear


@needs_evidence
@pytest.mark.long
def test_each_real_session_saves_what_a_plain_replay_does():
    sql = "SELECT run, scenario, usd_saving - usd_saving_subagents AS usd, basis FROM what_if"
    ours = {(row["run"], row["scenario"]): row for row in query(sql, LOGS)}
    plain = {run: replayed(replies) for run, replies in main_conversations().items()}
    assert len(plain) == 14
    assert sum(is_unclear for *_, is_unclear in plain.values()) == 1
    for run, (scenario, usd, is_unclear) in plain.items():
        row = ours[run, scenario]
        if is_unclear:
            # An hour would have kept the opening, whose size no line gives.
            assert row["basis"] == "estimate"
            assert row["usd"] > usd
        else:
            assert row["usd"] == usd, run
