"""What a Pi session was billed, through `report --json`."""

import json
import random
import shutil
from decimal import Decimal

import pytest

from ledgerpress.records import Context, Request, Rotation, Run, SettingChange
from support import EVIDENCE, needs_evidence, query, report, write_jsonl
from support.bills import totals
from support.pi_logs import PiLog, usage
from support.records import only, read

SAMPLES = EVIDENCE / "samples" / "pi"
MOCK_RATES = """
[[card]]
model = "mock-large"
input = 5
cache_read = 0.5
cache_write = 6.25
output = 30
[[card.tier]]
above = {above}
input = 10
cache_read = 1
cache_write = 12.5
output = 45
"""


def counted(*paths):
    totals = report(*paths)["totals"]
    return totals["requests"], totals["input_fresh"]


@needs_evidence
@pytest.mark.parametrize(
    "names",
    [
        "native.jsonl",
        "native-fork.jsonl",
        "fold.jsonl",
        "canon.jsonl",
        "fold-ledger/session.jsonl",
        "native.jsonl with native-fork.jsonl",
    ],
)
def test_the_samples_total_what_the_provider_billed(names, tmp_path):
    expected = json.loads((SAMPLES / "report-totals.json").read_text(), parse_float=Decimal)["reports"][names]
    files = names.split(" with ")
    provider = json.loads((SAMPLES / "expected.json").read_text())["files"][files[0]]
    rates = tmp_path / "rates.toml"
    rates.write_text(MOCK_RATES.format(above=provider["usd_per_million"]["tiers"][0]["inputTokensAbove"]))
    totals = report(*(SAMPLES / name for name in files), "--rates", rates)["totals"]
    assert {name: totals[name] for name in expected} == expected


@needs_evidence
def test_the_real_version_1_session():
    path = EVIDENCE / "real/pi/before-compaction.jsonl"
    totals = report(path)["totals"]
    classes = [totals[name] for name in ("requests", "input_fresh", "cache_read", "cache_write", "output")]
    assert classes == [471, 3_689, 54_693_675, 1_685_320, 187_895]
    assert (totals["usd"], totals["cache_breaks"], totals["unmetered"]) == (Decimal("42.5959075"), 13, 15)
    records = read(path)
    assert [rotation.line for rotation in only(records, Rotation)] == [360, 629]
    assert all(request.inherited for request in only(records, Request))


def test_spend_is_found_wherever_it_is_recorded(tmp_path):
    log = PiLog()
    first = log.user()
    log.tool("delegate", {}, "done", fresh=1, usage=usage(2))
    log.reply(4, stopReason="aborted")
    log.compact("summary", usage=usage(8))
    log.entry("usage", kind="cache_warm", provider="anthropic", model="claude-haiku-4-5", usage=usage(16))
    log.fold_event("brief", usage={"costTotal": 0.5})
    log.fold_event("brief", note="the agent's own")
    log.fold_event("usage", input_tokens=1000)
    log.leaf = first
    log.entry("branch_summary", summary="left", usage=usage(32))
    path = log.save(tmp_path)
    totals = report(path)["totals"]
    assert (totals["requests"], totals["input_fresh"], totals["rotations"]) == (7, 63, 1)
    assert totals["usd"] == Decimal("0.5") + Decimal(63 * 5 + 5 * 25) / 10**6
    side_calls = [(r.kind, r.model, r.summed) for r in only(read(path), Request) if r.kind != "conversation"]
    assert side_calls == [
        ("tool", "claude-opus-4-5", True),
        ("compaction", "claude-opus-4-5", True),
        ("cache_warm", "claude-haiku-4-5", False),
        ("summary", "claude-opus-4-5", False),
        ("summary", None, False),
    ]


def test_what_has_no_usage_is_unmetered_and_keeps_its_number(tmp_path):
    log = PiLog()
    log.user()
    log.reply(stopReason="error")
    log.reply(10, output=1)
    log.compact("summary")
    path = log.save(tmp_path)
    totals = report(path)["totals"]
    assert (totals["requests"], totals["unmetered"], totals["rotations"]) == (1, 2, 1)
    assert query("select request from requests", path) == [{"request": 2}]
    assert [request.preceded_by for request in only(read(path), Request)] == ["user", "user", None]


@pytest.mark.parametrize("recorded", [0, -1.5])
def test_a_cost_of_nothing_is_no_price(recorded, tmp_path):
    log = PiLog(model="unheard-of")
    log.reply(usage={"input": 10, "output": 1, "cacheRead": 0, "cacheWrite": 0, "cost": {"total": recorded}})
    assert report(log.save(tmp_path))["totals"]["usd"] is None


def test_parts_that_miss_a_providers_own_total_are_dropped(tmp_path):
    log = PiLog()
    billed = usage(1000, output=100)
    billed["cost"] |= {"total": 0.25, "totalFromProvider": True}
    log.reply(usage=billed)
    (request,) = only(read(log.save(tmp_path)), Request)
    assert (request.usd, request.usd_output) == (0.25, None)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_fork_and_its_parent_count_each_request_once(version, tmp_path):
    parent = PiLog("parent", version=version)
    parent.user()
    parent.reply(1)
    parent.reply(2, responseId="response-2")
    fork = parent.fork("fork")
    fork.reply(4)
    parent.reply(8)
    alone = fork.save(tmp_path / "both")
    parent.save(tmp_path / "both")
    runs = report(tmp_path / "both")["runs"]
    assert {run["run"]: run["input_fresh"] for run in runs} == {"parent": 11, "fork": 4}
    assert counted(alone) == (3, 7)
    records = read(alone)
    assert [request.inherited for request in only(records, Request)] == [True, True, False]
    assert only(records, Run)[0].parent_run == "parent"


def test_an_old_file_is_the_same_history_after_pi_gives_it_ids(tmp_path):
    old = PiLog("old", version=1)
    old.user()
    old.reply(1)
    old.save(tmp_path / "as-written.jsonl")
    old.version = old.header["version"] = 3
    old.leaf = None
    for number, entry in enumerate(old.entries):
        entry["id"], entry["parentId"], old.leaf = f"random{number}", old.leaf, f"random{number}"
    old.reply(2)
    old.save(tmp_path)
    fork = old.fork("fork")
    fork.reply(4)
    fork.save(tmp_path)
    assert counted(tmp_path) == (3, 7)


def test_entries_older_than_the_header_are_inherited_only_in_a_fork(tmp_path):
    log = PiLog(timestamp="2030-01-01T00:00:00.000Z")
    log.reply(1)
    assert not only(read(log.save(tmp_path)), Request)[0].inherited


def test_distinct_calls_that_look_alike_all_count(tmp_path):
    for name in ("one", "two"):
        log = PiLog(name)
        log.reply(10)
        log.reply(len(log.entries) + ord(name[0]), responseId="chatcmpl-7")
        log.save(tmp_path)
    assert counted(tmp_path) == (4, 20 + 2 + ord("o") + ord("t"))


def test_going_back_starts_a_branch_and_returning_continues_the_first_path(tmp_path):
    log = PiLog()
    start = log.user()
    tip = log.reply(1)
    log.leaf = start
    log.reply(2)
    log.entry("label", targetId=start, label="here")
    log.reply(4)
    log.leaf = tip
    log.reply(8)
    log.leaf = None
    log.reply(16)
    path = log.save(tmp_path)
    records = read(path)
    assert [r.context for r in only(records, Request)] == ["main", "branch-1", "branch-1", "main", "branch-2"]
    assert [(c.parent, c.branched_at > 0) for c in only(records, Context)] == [
        ("main", True),
        ("main", False),
    ]
    assert counted(path) == (5, 31)


def stream_of(log):
    yield log.header
    yield {"type": "agent_start"}
    for entry in log.entries:
        for event in ("message_start", "message_update", "message_end", "turn_end"):
            yield {"type": event, "message": entry["message"]}


def test_a_printed_stream_counts_each_message_once_even_beside_its_session(tmp_path):
    log = PiLog()
    log.user()
    log.reply(1)
    log.reply(2, responseId="response-2")
    assert counted(write_jsonl(tmp_path / "stdout.txt", stream_of(log))) == (2, 3)
    log.save(tmp_path)
    assert counted(tmp_path) == (2, 3)


def test_sessions_joined_into_one_file_stay_apart(tmp_path):
    logs = [PiLog("one"), PiLog("two")]
    for fresh, log in enumerate(logs, 1):
        log.reply(fresh)
    path = write_jsonl(tmp_path / "all.jsonl", [row for log in logs for row in (log.header, *log.entries)])
    assert {run["run"]: run["input_fresh"] for run in report(path)["runs"]} == {"one": 1, "two": 2}


def test_only_net_setting_changes_between_requests_are_kept(tmp_path):
    log = PiLog()
    log.entry("thinking_level_change", thinkingLevel="low")
    log.reply(1)
    log.entry("model_change", provider="anthropic", modelId="claude-haiku-4-5")
    log.entry("model_change", provider="anthropic", modelId=log.model)
    log.reply(1)
    log.entry("thinking_level_change", thinkingLevel="high")
    log.message("system", content="", toolsRemoved=[{"name": "bash"}])
    log.reply(1, model="claude-haiku-4-5")
    changes = only(read(log.save(tmp_path)), SettingChange)
    assert [(c.line, c.setting, c.value) for c in changes] == [
        (9, "model", "claude-haiku-4-5"),
        (9, "thinking", "high"),
        (9, "tools", None),
    ]


def test_only_commits_that_free_something_are_rotations(tmp_path):
    log = PiLog()
    log.fold_event("capacity", budget_tokens=4000)
    log.reply(1)
    log.fold_event("commit", deferred=True, applied_marks=0)
    log.fold_event("commit", deferred=False, applied_marks=0, freed_tokens=0)
    log.fold_event("commit", deferred=False, applied_marks=2, freed_tokens=900)
    log.entries[-1]["customType"] = "quorum-context-event"
    (run,) = report(log.save(tmp_path))["runs"]
    assert (run["rotations"], run["budget_tokens"]) == (1, 4000)


@pytest.mark.parametrize("seed", range(4))
def test_totals_do_not_depend_on_file_order_or_copies(seed, tmp_path):
    chance = random.Random(seed)
    logs, billed = [PiLog("s0", version=chance.choice([1, 3]))], []
    for turn in range(40):
        log = chance.choice(logs)
        if chance.random() < 0.15:
            logs.append(log.fork(f"s{turn + 1}"))
            continue
        billed.append(1000 * turn + chance.randrange(1, 1000))
        if chance.random() < 0.2:
            log.compact("summary", usage=usage(billed[-1]))
        else:
            log.user()
            log.reply(billed[-1], chance.randrange(9000), output=7)
    paths = [log.save(tmp_path / "logs") for log in logs]
    first = report(*paths)
    assert (first["totals"]["requests"], first["totals"]["input_fresh"]) == (len(billed), sum(billed))
    copies = [
        shutil.copy(path, tmp_path / f"{chance.random()}.jsonl") for path in paths + chance.sample(paths, 1)
    ]
    chance.shuffle(copies)
    again = report(*copies)
    assert again["totals"] == first["totals"]
    assert {run["run"]: run for run in again["runs"]} == {run["run"]: run for run in first["runs"]}


def test_usage_in_an_unknown_place_is_pointed_out(tmp_path):
    log = PiLog()
    log.reply(1)
    log.entry("something_new", usage=usage(2))
    result = report(log.save(tmp_path))
    assert (result["totals"]["input_fresh"], result["totals"]["is_floor"]) == (1, True)
    assert any(":3: an entry of an unknown type" in notice for notice in result["notices"])


def test_output_that_quotes_a_session_is_not_one(tmp_path):
    log = PiLog()
    log.reply(1)
    quoted = log.save(tmp_path).read_bytes()
    (tmp_path / "pi-fold-evidence").mkdir()
    (tmp_path / "pi-fold-evidence" / "read.jsonl").write_bytes(quoted[:-30] + b"\n[truncated]\n")
    (tmp_path / "grep.txt").write_bytes(quoted[20:])
    (found,) = report(tmp_path)["runs"]
    assert (found["requests"], found["is_floor"]) == (1, False)


def test_a_session_is_recognised_behind_a_very_long_line_or_unknown_ones(tmp_path):
    header = {"type": "session", "version": 3, "id": "s", "added_later": "x" * 100_000}
    reply = {"role": "assistant", "model": "m", "usage": {"input": 10, "output": 1}}
    path = write_jsonl(tmp_path / "s.log", [header, {"type": "message", "id": "a", "message": reply}])
    assert [row.input_fresh for row in only(read(path), Request)] == [10]
    path.write_text('{"type": "added_later"}\n' * 9 + path.read_text().replace("x" * 100_000, ""))
    assert [row.run for row in only(read(path), Run)] == ["s"]


def test_output_with_no_prompt_makes_a_floor(tmp_path):
    log = PiLog()
    log.reply(output=6)
    assert totals(log.save(tmp_path), names=("output", "is_floor")) == (6, True)


def test_a_reply_with_no_prompt_makes_a_floor_only_of_the_session_that_is_billed_for_it(tmp_path):
    parent = PiLog("parent")
    parent.reply(output=6)
    fork = parent.fork("fork")
    fork.reply(fresh=100, output=1)
    for log, floors in ((fork, [True]), (parent, [False, True])):
        log.save(tmp_path)
        assert [
            row["is_floor"] for row in query("SELECT is_floor FROM runs ORDER BY run", tmp_path)
        ] == floors
