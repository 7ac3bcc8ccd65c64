"""Causes that a client's own log proves, and how deep a break went where it proves nothing."""

import pytest

from support import codex_logs, query
from support.claude_logs import MODEL, ClaudeLog, stamp, usage
from support.codex_logs import Rollout, message
from support.ledgers import writer

CAUSES = "SELECT request, cause, basis, change, block FROM cache_breaks"


class PinnedLog(ClaudeLog):
    """As current versions write it: each reply names a record of what was sent."""

    def __init__(self):
        super().__init__()
        self.system, self.tools, self.effort = "Today is 2026-12-24.", ["Read", "Bash"], "high"
        self.hashes, self.previous = [], None

    def ask(self, read, prompt, resumed=False):
        name, shape = f"sent-{len(self.rows)}", f"{self.system} {self.tools}"
        self.hashes += [f"reply {name}"] * bool(self.hashes) + [f"prompt {name}"]
        keep = (
            0
            if resumed or not self.previous
            else next(
                (n for n, (a, b) in enumerate(zip(self.previous[1], self.hashes, strict=False)) if a != b),
                len(self.previous[1]),
            )
        )
        self.user("Go on.")
        opening = {
            "system": [{"type": "text", "text": self.system}],
            "tools": [{"name": n} for n in self.tools],
        }
        self.rows.append({"type": "api-request-shape", "shapeHash": shape, "shape": opening})
        self.rows.append(
            {
                "type": "api-request",
                "id": name,
                "timestamp": stamp(self.clock),
                "shapeHash": shape,
                "base": self.previous and self.previous[0],
                "keep": keep,
                "tail": self.hashes[keep:],
                "params": {"model": MODEL, "output_config": {"effort": self.effort}},
                "cacheControl": [{"path": ["messages", len(self.hashes) - 1, "content", 0], "value": {}}],
            }
        )
        self.reply(name, usage(0, read, prompt - read, 5), requestRef=name)
        self.previous = name, list(self.hashes)


@pytest.mark.parametrize(
    ("event", "verdict"),
    [
        (lambda log: None, ("provider_miss", None, None)),
        (lambda log: setattr(log, "clock", 400), ("idle", None, None)),
        (
            lambda log: setattr(log, "system", "Today is 2026-12-25."),
            ("system_changed", "clock", "system[0]"),
        ),
        (lambda log: log.tools.append("Fetch"), ("tools_changed", "tool_added", "tools[2]")),
        (lambda log: setattr(log, "effort", "low"), ("setting_change", "setting_changed", "effort")),
        (lambda log: log.hashes.__setitem__(1, "other"), ("messages_changed", "not_named", "messages[1]")),
    ],
)
@pytest.mark.parametrize("resumed", [False, True])
def test_claude_codes_hashes_prove_the_cause(tmp_path, event, verdict, resumed):
    """After a resume `keep` is 0, though nothing has changed."""
    log = PinnedLog()
    log.ask(0, 10_000), log.ask(10_000, 20_000)
    event(log)
    log.ask(0, 21_000, resumed)
    cause, change, block = verdict
    assert [tuple(row.values()) for row in query(CAUSES, log.save(tmp_path))] == [
        (3, cause, "proven", change, block)
    ]


@pytest.mark.parametrize(
    "fault", [{"keep": 99}, {"base": "gone"}, {"tail": "x"}, {"shapeHash": "gone"}, {"keep": -1}]
)
def test_a_record_that_cannot_be_followed_proves_nothing(tmp_path, fault):
    log = PinnedLog()
    log.ask(0, 10_000), log.ask(10_000, 20_000), log.ask(0, 21_000)
    log.rows[-2] |= fault
    assert [(row["cause"], row["basis"]) for row in query(CAUSES, log.save(tmp_path))] == [
        ("unexplained", "unexplained")
    ]


@pytest.mark.parametrize(("holds_tools", "basis"), [(True, "proven"), (False, "unexplained")])
def test_a_rollout_proves_an_unchanged_prefix_only_if_it_holds_the_tools(tmp_path, holds_tools, basis):
    log = Rollout(model="gpt-5.6-sol")
    if holds_tools:
        log.add("response_item", type="additional_tools", role="developer", tools=[{"name": "shell"}])
    for prompt, cached in ((10_000, 0), (20_000, 10_000), (21_000, 0)):
        log.turn(f"Prompt {prompt}.", codex_logs.usage(prompt, cached, 5))
    (row,) = query(CAUSES, log.save(tmp_path))
    assert (row["cause"], row["basis"]) == ("provider_miss" if holds_tools else "unexplained", basis)


def test_a_rollout_says_where_a_compaction_first_changes_the_input(tmp_path):
    log = Rollout(model="gpt-5.6-sol")
    opening = [
        {"type": "additional_tools", "role": "developer", "tools": []},
        message("developer", "Be kind."),
    ]
    for item in opening:
        log.add("response_item", **item)
    log.turn("First.", codex_logs.usage(10_000, 0, 5))
    log.turn("Second.", codex_logs.usage(20_000, 10_000, 5))
    log.add("compacted", message="", replacement_history=[*opening, message("user", "Second.")])
    log.turn("Third.", codex_logs.usage(9_000, 0, 5))
    assert query("SELECT request, change, block FROM prefix_changes", log.save(tmp_path)) == [
        {"request": 3, "change": "history_replaced", "block": "input[2]"}
    ]


def test_a_cache_holds_no_request_from_before_a_compaction(tmp_path):
    with writer(tmp_path / "run.jsonl", "run") as ledger:
        for read, prompt in [(0, 10_000), (10_000, 90_000), (0, 20_000), (12_000, 30_000), (20_000, 31_000)]:
            if prompt == 20_000:
                ledger.rotation("compaction")
            ledger.request(input_fresh=prompt - read, cache_read=read, output=1)
    found = query("SELECT request, kept, kept_to_request FROM cache_breaks WHERE request > 3", tmp_path)
    assert [tuple(row.values()) for row in found] == [(4, "opening", None), (5, "request", 3)]


def test_token_counts_say_how_deep_a_break_went(tmp_path):
    calls = [(0, 10_000), (10_000, 20_000), (20_000, 30_000), (0, 31_000), (4_000, 32_000), (19_990, 33_000)]
    with writer(tmp_path / "run.jsonl", "run") as ledger:
        for read, prompt in calls:
            ledger.request(input_fresh=prompt - read, cache_read=read, output=1)
    found = query("SELECT request, basis, kept, kept_to_request FROM cache_breaks", tmp_path)
    assert [tuple(row.values()) for row in found] == [
        (4, "unexplained", "nothing", None),
        (5, "unexplained", "opening", None),
        (6, "unexplained", "request", 2),
    ]
