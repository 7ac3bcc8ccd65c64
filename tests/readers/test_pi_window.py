"""What each request of a Pi session could see."""

import json
from collections import Counter

import pytest

from ledgerpress.records import Message, Note, Notice, OfferedTool, Prefix, Request, ToolCall, Withdrawal
from support import EVIDENCE, needs_evidence
from support.pi_logs import PiLog
from support.records import only, read, states_at

SAMPLES = EVIDENCE / "samples" / "pi"


def last_window(log, folder):
    log.reply(1, text="")
    records = read(log.save(folder))
    request = only(records, Request)[-1]
    return states_at(records, request.position, request.context)


def withdrawn_at(records):
    numbers = {request.key: number for number, request in enumerate(only(records, Request), 1)}
    return [numbers[withdrawal.request] for withdrawal in only(records, Withdrawal)]


@pytest.mark.parametrize("version", [1, 3])
def test_a_compaction_keeps_its_tail_and_replaces_the_summary_before(version, tmp_path):
    log = PiLog(version=version)
    log.user("first")
    second, third = log.user("second"), log.user("third")
    log.compact("summary one", second if version > 1 else 2)
    log.compact("summary two", third if version > 1 else 3)
    assert last_window(log, tmp_path) == {
        "first": "absent",
        "second": "absent",
        "third": "visible",
        "summary one": "absent",
        "summary two": "visible",
    }
    records = read(tmp_path)
    texts = {item.key: item.text for item in only(records, (Message, Note))}
    covered = [[texts[key] for key in note.covers] for note in only(records, Note)]
    assert covered == [["first"], ["second", "summary one"]]


def test_a_compaction_replaces_the_system_prompt_and_may_point_at_a_label(tmp_path):
    log = PiLog()
    log.user("old")
    label = log.entry("label", label="mark")
    log.message("system", content="", sections={"a": "old rules"}, toolsAdded=[{"name": "read"}])
    log.user("kept")
    log.compact("summary", label, systemMessage={"role": "system", "content": "new rules"})
    states = last_window(log, tmp_path)
    assert [text for text in states if states[text] == "visible"] == ["kept", "new rules", "summary"]
    assert [offered.tool for offered in only(read(tmp_path), OfferedTool)] == ["read"]


def test_a_branch_does_not_inherit_a_compaction_made_after_it_left(tmp_path):
    log = PiLog()
    start = log.user("start")
    log.user("abandoned")
    log.compact("summary")
    log.leaf = start
    log.entry("branch_summary", summary="what was tried")
    assert last_window(log, tmp_path) == {"start": "visible", "what was tried": "visible"}


def test_edits_and_failures_take_messages_out(tmp_path):
    log = PiLog()
    hidden, reworded = log.user("hidden"), log.user("long")
    log.reply(5, text="cut off", calls=[("c", "read", {"path": "a"})], stopReason="aborted")
    log.message("bashExecution", command="ls", output="private", excludeFromContext=True)
    log.message("bashExecution", command="pwd", output="/project")
    log.entry("context_edit", targetId=hidden, replacement=None)
    log.entry("context_edit", targetId=reworded, replacement={"content": "shorter"})
    log.entry("context_edit", targetId=reworded, replacement={"content": [{"type": "text", "text": "short"}]})
    states = last_window(log, tmp_path)
    assert [text for text in states if states[text] == "visible"] == ["pwd\n/project", "short"]
    assert {text for text in states if states[text] == "absent"} == {"hidden", "long", "cut off", "shorter"}
    assert not only(read(tmp_path), ToolCall)


@pytest.fixture
def nested():
    log = PiLog()
    log.inner_entry = log.user("inner text")
    outer_entry = log.user("outer text")
    log.fold("inner", "inner brief", [log.inner_entry])
    log.fold("outer", "outer brief", [outer_entry], ["inner"])
    return log


@pytest.mark.parametrize(
    ("state", "visible"),
    [
        ({}, {"outer brief"}),
        ({"expanded": ["outer"]}, {"outer text", "inner brief"}),
        ({"expanded": ["inner"]}, {"outer brief"}),
        ({"expanded": ["outer", "inner"]}, {"outer text", "inner text"}),
        ({"removeFoldIds": ["outer"]}, {"outer text", "inner brief"}),
        ({"kind": "checkpoint", "foldRefs": []}, {"outer text", "inner text"}),
        ({"addBriefs": {"outer": "reworded"}}, {"reworded"}),
        ({"briefs": {"outer": {"brief": "reworded", "provenance": {"kind": "model"}}}}, {"reworded"}),
    ],
)
def test_the_fold_state_decides_what_shows(nested, state, visible, tmp_path):
    nested.fold_state(**state)
    states = last_window(nested, tmp_path)
    assert {text for text in states if states[text] == "visible"} == visible
    assert "absent" not in (states["inner text"], states["outer text"])


def test_a_protected_entry_opens_the_folds_around_it(nested, tmp_path):
    nested.fold_state(protected=[{"entryId": nested.inner_entry}])
    assert last_window(nested, tmp_path)["inner text"] == "visible"


def test_a_compaction_takes_folds_with_it(nested, tmp_path):
    nested.compact("summary")
    states = last_window(nested, tmp_path)
    assert [text for text in states if states[text] != "absent"] == ["summary"]


def test_a_peek_leaves_at_the_second_request_after_its_call(tmp_path):
    log = PiLog()
    log.peek("a", "durable", ephemeral=False)
    log.peek("b", "brief stay")
    log.reply(stopReason="error", text="")
    log.tool("pi_fold_context", {"action": "peek"}, "no such fold", isError=True, details={"ephemeral": "x"})
    log.peek("c", "never answered")
    records = read(log.save(tmp_path))
    assert withdrawn_at(records) == [4]
    assert only(records, Withdrawal)[0].size_bytes == len("brief stay")
    seen = [states_at(records, request.position).get("brief stay") for request in only(records, Request)]
    assert seen == [None, None, "visible", "recoverable", "recoverable"]
    results = [message for message in only(records, Message) if message.role == "tool_result"]
    assert [result.ephemeral for result in results] == [False, True, None, True]


def test_a_restart_brings_withdrawn_results_back(tmp_path):
    log = PiLog()
    log.fold_event("capacity", seq=1)
    log.peek("a", "withdrawn")
    log.peek("b", "waiting")
    log.reply(1)
    log.fold_event("capacity", seq=1)
    states = last_window(log, tmp_path)
    assert (states["withdrawn"], states["waiting"]) == ("visible", "visible")
    records = read(tmp_path)
    assert withdrawn_at(records) == [3]
    assert ["restarted" in notice.message for notice in only(records, Notice)] == [True]


@pytest.mark.parametrize(("event", "is_known"), [("usage", True), ("rider", False)])
def test_the_allowed_prefix_ends_where_the_withdrawn_text_began(event, is_known, tmp_path):
    log = PiLog()
    log.peek("a", "PEEKED")
    prompt = json.dumps([entry["message"] for entry in log.entries], separators=(",", ":"))
    log.fold_event(event)
    log.reply(1)
    log.fold_event("prefix", change="rewrite", chars=900, identical_chars=20, previous_chars=len(prompt))
    (prefix,) = only(read(log.save(tmp_path)), Prefix)
    assert prefix.allowed_chars == (prompt.index("PEEKED") if is_known else None)


def test_the_store_has_one_address_for_each_article_and_tells_its_refusals(tmp_path):
    log = PiLog()
    for action, path, result in [
        ("read", "./lib/url.c", "No article governs lib/url."),
        ("write", "/project/lib/url.h", "Wrote lib/url."),
        ("write", "lib/url", "lib/url is already current."),
        ("write", "lib/app.min.js", "Wrote lib/app.min."),
        ("read", "lib/app.min", "lib/app.min\ncapsule: built"),
        ("write", None, "write needs a path."),
        ("journal", None, "Logged today.md."),
    ]:
        log.tool("canon", {"action": action, "path": path}, result)
    records = read(log.save(tmp_path))
    assert [call.address for call in only(records, ToolCall)] == ["lib/url"] * 3 + ["lib/app.min"] * 2 + [
        None
    ] * 2
    statuses = [message.status for message in only(records, Message) if message.role == "tool_result"]
    assert statuses == ["missed", "ok", "unchanged", "ok", "ok", "refused", "ok"]


@needs_evidence
@pytest.mark.parametrize("name", ["fold.jsonl", "fold-ledger/session.jsonl"])
def test_each_peek_is_visible_in_the_requests_that_the_provider_saw_it_in(name):
    expected = json.loads((SAMPLES / "expected.json").read_text())["files"][name]
    records = read(SAMPLES / name)
    peeks = [peek for peek in expected["peeks"] if peek["ok"]]
    results = [message for message in only(records, Message) if message.ephemeral is not None]
    windows = [states_at(records, request.position) for request in only(records, Request)]
    sent_in = [[n for n, held in enumerate(windows, 1) if held.get(r.text) == "visible"] for r in results]
    assert sent_in == [peek["full_result_sent_in_requests"] for peek in peeks]
    assert withdrawn_at(records) == [n for peek in peeks if (n := peek["withdrawn_at_request"])]
    assert len(only(records, Note)) == sum(expected["read_from_session_not_mock"]["fold_records"].values())
    allowed = [prefix for prefix in only(records, Prefix) if prefix.allowed_chars]
    assert len(allowed) >= 2
    assert all(prefix.allowed_chars == prefix.identical_chars for prefix in allowed)


@needs_evidence
def test_the_canon_sample_has_its_store_counts():
    records = read(SAMPLES / "canon.jsonl")
    actions = {call.key: call.action for call in only(records, ToolCall) if call.tool == "pi_canon"}
    results = Counter((actions[m.call], m.status) for m in only(records, Message) if m.call in actions)
    assert results == {
        ("read", "missed"): 3,
        ("read", "ok"): 1,
        ("write", "ok"): 3,
        ("write", "refused"): 1,
        ("journal", "ok"): 1,
        ("map", "ok"): 1,
        ("search", "ok"): 1,
    }


def test_a_brief_points_at_the_line_that_holds_its_text(nested, tmp_path):
    nested.fold_state(addBriefs={"outer": "reworded"})
    path = nested.save(tmp_path)
    lines = path.read_text().splitlines()
    assert [note.text in lines[note.line - 1] for note in only(read(path), Note)] == [True] * 3
