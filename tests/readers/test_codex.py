"""Codex: one test for each way in which its rollouts are miscounted."""

import pytest

from ledgerpress.records import (
    ClientTotal,
    Context,
    Message,
    Note,
    OfferedTool,
    Request,
    Rotation,
    Run,
    SettingChange,
    ToolCall,
)
from support import query, report
from support.bills import faults, noticed, tokens_of, totals
from support.claude_logs import ms, stamp
from support.codex_logs import Rollout, message, usage
from support.records import only, read, states_at

UNMETERED = (None, None, None, None)


@pytest.fixture
def log():
    log = Rollout()
    log.turn("First", usage(100, output=10))
    return log


def test_repeats_and_markers_are_not_requests_but_equal_calls_are(log, tmp_path):
    log.add("event_msg", type="token_count", info=None)
    log.count(usage(100, output=10), advance=False)
    log.count(usage(100, output=10))
    log.total = usage() | {"total_tokens": 258_400}
    log.count(usage() | {"total_tokens": 1234}, advance=False)
    log.count(usage(100, output=10))
    log.count(usage(900, cached=500, written=300, output=40, reasoning=25))
    records = read(log.save(tmp_path))
    assert tokens_of(records) == [(100, 0, 0, 10)] * 3 + [(100, 500, 300, 40)]
    assert len({request.key for request in only(records, Request)}) == 4
    assert only(records, Request)[-1].reasoning == 25


def test_a_thread_resumed_after_an_upgrade_is_decided_request_by_request(log, tmp_path):
    for response in ("r2", "r3"):
        log.record(response, usage(200, output=20), model="gpt-5.6-sol")
        log.count(usage(200, output=20))
    log.record("r3", usage(200, output=20))
    log.count(usage(200, output=20))
    requests = only(read(log.save(tmp_path)), Request)
    assert [(r.input_fresh, r.model) for r in requests] == [
        (100, "gpt-5.5"),
        (200, "gpt-5.6-sol"),
        (200, "gpt-5.6-sol"),
        (200, "gpt-5.5"),
    ]


def test_totals_are_subtracted_only_where_the_last_usage_is_missing(log, tmp_path):
    for total in (usage(350, cached=100, output=15), usage(20, output=1)):
        log.add("event_msg", type="token_count", info={"total_token_usage": total})
    records = read(log.save(tmp_path))
    assert tokens_of(records) == [(100, 0, 0, 10), (150, 100, 0, 5), UNMETERED]
    assert noticed(records, "without its own usage")


def test_requests_are_dated_by_their_lines_and_follow_the_settings(log, tmp_path):
    log.clock = 90 * 86_400
    log.add("event_msg", type="thread_settings_applied", thread_settings={"service_tier": "priority"})
    log.add("turn_context", model="gpt-5.6-sol")
    log.count(usage(200, output=20))
    records = read(log.save(tmp_path))
    assert [(r.at_ms, r.modifier) for r in only(records, Request)] == [
        (ms(3), None),
        (ms(log.clock), "priority"),
    ]
    changes = {change.setting: change.value for change in only(records, SettingChange)}
    assert changes == {"model": "gpt-5.6-sol", "service_tier": "priority"}
    assert noticed(records, "which was served")


def test_usage_with_no_model_says_so(tmp_path):
    log = Rollout(model=None)
    log.count(usage(100, output=10))
    records = read(log.save(tmp_path))
    assert only(records, Request)[0].model is None
    assert noticed(records, "before any model")


def test_an_interrupted_reply_is_an_unmetered_attempt(log, tmp_path):
    log.say("user", "Second")
    log.say("assistant", "Half an ans")
    assert len(only(read(log.save(tmp_path)), Request)) == 1
    log.add("event_msg", type="turn_aborted")
    assert tokens_of(read(log.save(tmp_path))) == [(100, 0, 0, 10), UNMETERED]


def test_more_cached_tokens_than_the_prompt_is_damage(log, tmp_path):
    log.record("r2", usage(100, cached=101))
    assert faults(read(log.save(tmp_path))) == [("damage", 6)]


def test_the_running_total_shows_a_count_that_was_lost(log, tmp_path):
    log.count(usage(200, output=20))
    log.rows.pop()
    log.count(usage(300, output=30))
    records = read(log.save(tmp_path))
    assert sum(request.input_fresh for request in only(records, Request)) == 400
    assert [total.input_fresh for total in only(records, ClientTotal)] == [600]


def test_a_total_that_begins_again_on_a_resume_is_added_to_the_one_before(log, tmp_path):
    log.turn("Second", usage(200, output=20))
    log.total = usage()
    log.turn("Resumed", usage(250, output=30))
    log.turn("Fourth", usage(300, cached=250, output=40))
    rows = query("SELECT tokens_client, tokens_hidden FROM client_totals", log.save(tmp_path))
    assert rows == [{"tokens_client": 110 + 220 + 280 + 340, "tokens_hidden": 0}]


@pytest.mark.parametrize(
    ("then", "end", "trigger"),
    [
        (lambda log: log.say("developer", "Rules"), "task_complete", "manual"),
        (lambda log: None, "turn_aborted", None),
        (lambda log: log.say("user", "Refused"), "task_complete", None),
        (lambda log: log.say("assistant", "Unmetered"), "task_complete", None),
        (lambda log: log.count(usage(60, output=6)), "task_complete", None),
    ],
)
def test_a_compaction_that_is_a_whole_turn_was_asked_for(log, tmp_path, then, end, trigger):
    log.add("event_msg", type="task_started")
    log.say("assistant", "The summary")
    log.count(usage(300, output=30))
    log.add("compacted", message="The summary")
    then(log)
    log.add("event_msg", type=end)
    assert [row.trigger for row in only(read(log.save(tmp_path)), Rotation)] == [trigger]


@pytest.mark.parametrize(
    ("kind", "call"), [("text", (300, 0, 0, 30)), ("provider", (300, 0, 0, 30)), ("unrecorded", UNMETERED)]
)
def test_each_kind_of_compaction_has_one_call_just_before_it(log, tmp_path, kind, call):
    compacted = {
        "message": "",
        "replacement_history": [message("user", "First"), message("developer", "Rules")],
    }
    if kind == "text":
        log.say("assistant", "The summary")
        log.count(usage(300, output=30))
        compacted["message"] = "The summary"
    elif kind == "provider":
        log.record("r2", usage(300, output=30))
        compacted |= {"compaction_response_id": "r2", "latest_token_usage_record": log.rows[-1]["payload"]}
    log.add("compacted", **compacted)
    log.add("event_msg", type="context_compacted")
    log.count(usage() | {"total_tokens": 50}, advance=False)
    log.turn("Second", usage(60, output=6))
    records = read(log.save(tmp_path))
    _, summarising, after = only(records, Request)
    (rotation,) = only(records, Rotation)
    assert tokens_of(records) == [(100, 0, 0, 10), call, (60, 0, 0, 6)]
    assert (summarising.kind, summarising.position) == ("compaction", rotation.position - 1)
    assert [note.text for note in only(records, Note)] == [compacted["message"] or None]
    assert states_at(only(records, (Message, Note)), rotation.position) == {
        "First": "visible",
        "Done: First": "visible",
    }
    states = states_at(records, after.position)
    assert (states["First"], states["Done: First"], states["Rules"]) == ("visible", "absent", "visible")


def test_tools_and_speakers_are_read_from_the_history_alone(tmp_path):
    log = Rollout()
    tools = [{"type": "namespace", "name": "functions", "tools": [{"type": "custom", "name": "apply_patch"}]}]
    log.add("response_item", type="additional_tools", role="developer", tools=tools)
    log.say("user", "<environment_context>here</environment_context>")
    log.say("user", "Fix it")
    log.add("event_msg", type="user_message", message="Fix it")
    log.tool("c1", "Process exited with code 2\nOutput:\nno", cmd="make")
    log.tool("c1", "a repeat", cmd="make")
    log.count(usage(100, output=10))
    patch = "*** Begin Patch\n*** Update File: src/a.py\n*** End Patch"
    log.add("response_item", type="custom_tool_call", name="apply_patch", call_id="c2", input=patch)
    log.add("response_item", type="custom_tool_call_output", call_id="c2", output=[{"text": "Patched"}])
    log.count(usage(200, output=20))
    records = read(log.save(tmp_path))
    calls, messages = only(records, ToolCall), only(records, Message)
    assert [(call.tool, call.address) for call in calls] == [("shell", None), ("apply_patch", "src/a.py")]
    assert calls[0].arguments == '{"cmd":"make"}'
    assert [m.text for m in messages if m.role == "user"] == ["Fix it"]
    results = [m for m in messages if m.role == "tool_result"]
    assert [(m.call, m.status) for m in results] == [(calls[0].key, "error"), (calls[1].key, "ok")]
    first, second = only(records, Request)
    assert first.position <= calls[0].position < results[0].position < second.position
    assert (first.preceded_by, second.preceded_by) == ("user", "tool_result")
    assert [tool.tool for tool in only(records, OfferedTool)] == ["apply_patch"]


def test_legacy_forks_count_a_replay_once_and_equal_siblings_twice(log, tmp_path):
    log.add("compacted", message="", replacement_history=[])
    left, right = log.fork("left"), log.fork("right")
    for fork in (left, right):
        fork.turn("Same", usage(200, output=20))
    grandchild = left.fork("deep")
    grandchild.turn("Deeper", usage(400, output=40))
    for thread in (left, right, grandchild):
        thread.save(tmp_path / thread.thread)
    names = ("requests", "input_fresh", "inherited_requests", "rotations", "unmetered")
    assert totals(tmp_path, names=names) == (4, 900, 1, 1, 1)
    assert noticed(read(tmp_path / "left"), "burst")

    log.save(tmp_path / "elsewhere")
    found = report(tmp_path)
    assert tuple(found["totals"][name] for name in names) == (4, 900, 0, 1, 1)
    assert {run["run"]: run["input_fresh"] for run in found["runs"]} == {
        "t1": 100,
        "left": 200,
        "right": 200,
        "deep": 400,
    }
    records = read(tmp_path)
    assert not noticed(records, "burst")
    assert len({m.key for m in only(records, Message) if m.text == "First"}) == 1
    assert {(total.run, total.input_fresh) for total in only(records, ClientTotal)} >= {
        ("left", 200),
        ("deep", 400),
    }


def test_a_replayed_count_takes_the_key_of_the_parents_record(tmp_path):
    log = Rollout()
    log.record("r1", usage(100, output=10))
    log.count(usage(100, output=10))
    fork = log.fork("t2")
    fork.rows = [row for row in fork.rows if row["type"] != "token_usage_record"]
    fork.save(tmp_path)
    log.save(tmp_path)
    original, copy = only(read(tmp_path), Request)
    assert (copy.key, copy.inherited) == (original.key, True)


def test_the_count_after_an_incomplete_reply_does_not_repeat_the_call_before(log, tmp_path):
    cut = usage(300, output=99)
    log.record("r2", cut)
    log.total = usage(400, output=109)
    log.count(usage(100, output=10), advance=False)
    assert totals(log.save(tmp_path), names=("requests", "input_fresh", "output")) == (2, 400, 109)


def test_nor_does_it_repeat_the_parents_if_the_reply_is_a_forks_first(log, tmp_path):
    fork = Rollout("t2", 100, forked_from_id="t1", history_base={"thread_id": "t1"})
    fork.total = usage(400, output=109)
    fork.record("r2", usage(300, output=99), thread_token_usage=fork.total)
    fork.count(usage(100, output=10), advance=False)
    for each in (log, fork):
        each.save(tmp_path)
    assert totals(tmp_path, names=("requests", "input_fresh", "output")) == (2, 400, 109)


def test_choosing_an_effort_for_the_first_time_is_a_change(log, tmp_path):
    log.add("turn_context", model="gpt-5.5", effort="high")
    log.turn("Think.", usage(200, output=20))
    changes = only(read(log.save(tmp_path)), SettingChange)
    assert [(change.setting, change.value) for change in changes] == [("thinking", "high")]


def switch(log, model, comp_hash, prompt, compacts=True, window=1_000):
    """A turn on this model. With no prompt it is `/compact`."""
    log.add("event_msg", type="thread_settings_applied", thread_settings={"model": model})
    log.add("event_msg", type="task_started", model_context_window=window)
    if compacts:
        log.record(response := f"summary-{log.clock}", usage(900, output=9), model=model)
        log.add("compacted", compaction_response_id=response)
    log.add("turn_context", model=model, comp_hash=comp_hash)
    if prompt:
        log.say("user", prompt)
        log.say("assistant", "Done.")
        log.record(f"reply-{log.clock}", usage(100, output=1), model=model)
    log.add("event_msg", type="task_complete")


@pytest.mark.parametrize(
    ("turns", "summarisers"),
    [
        ([("new", "2", "Go on")], ["old"]),
        # The two models share their summaries, so it was the limit that forced this one.
        ([("new", "1", "Go on")], ["new"]),
        ([("new", "1", "Go on", True, 500)], ["old"]),
        ([("new", "1", "Go on", True, 2_000)], ["new"]),
        ([("new", None, "Go on")], ["new"]),
        ([("new", "2", None), ("new", "2", "Go on"), ("new", "2", "Again")], ["new", "old", "new"]),
    ],
)
def test_the_old_model_makes_the_compaction_that_a_switch_forces(tmp_path, turns, summarisers):
    log = Rollout(model=None)
    switch(log, "old", "1", "First", compacts=False)
    for turn in turns:
        switch(log, *turn)
    requests = only(read(log.save(tmp_path)), Request)
    assert [row.model for row in requests if row.kind == "compaction"] == summarisers
    assert requests[-1].model == "new"


def test_a_fork_and_a_revert_switch_from_the_model_of_the_turn_that_they_go_on_from(tmp_path):
    log = Rollout(model=None)
    switch(log, "old", "1", "First", compacts=False)
    base = {"thread_id": "t1", "end_ordinal_exclusive": len(log.rows)}
    switch(log, "new", "2", "Left behind")
    fork = Rollout("t2", 100, model=None, forked_from_id="t1", history_base=base)
    page = Rollout("t1", 200, model=None, history_base=base)
    for each in (fork, page):
        switch(each, "new", "2", "Again")
    for ordinal, row in enumerate(log.rows):
        row["ordinal"] = ordinal
    for name, each in (("a", log), ("b", fork), ("c", page)):
        each.save(tmp_path / name)
    assert [row.model for row in only(read(tmp_path), Request) if row.kind == "compaction"] == ["old"] * 3


def test_a_break_after_a_server_adds_tools_has_that_cause(log, tmp_path):
    log.turn("Second", usage(9_000, output=1))
    log.turn("Third", usage(9_100, cached=9_000, output=1))
    kinds = {"content_item_kinds": ["tools.deferred_namespaces"]}
    log.add("response_item", **message("developer", "More"), internal_chat_message_metadata_passthrough=kinds)
    log.turn("Fourth", usage(9_200, output=1))
    log.turn("Fifth", usage(9_300, output=1))
    causes = query("SELECT cause FROM cache_breaks ORDER BY request", log.save(tmp_path))
    assert [row["cause"] for row in causes] == ["setting_change", "unexplained"]


def test_subagents_join_the_root_run_and_keep_a_first_event_of_their_own(log, tmp_path):
    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": "t1"}}}
    child = Rollout("child", 50, forked_from_id="t1", source=spawn)
    child.count(usage(200, output=20))
    for row in child.rows:
        row["timestamp"] = stamp(50)
    grandchild = Rollout("grandchild", 60, thread_source="subagent", parent_thread_id="child")
    grandchild.count(usage(400, output=40))
    for thread in (log, child, grandchild):
        thread.save(tmp_path)
    records = read(tmp_path)
    assert {(r.run, r.context, r.input_fresh, r.inherited) for r in only(records, Request)} == {
        ("t1", "main", 100, False),
        ("t1", "child", 200, False),
        ("t1", "grandchild", 400, False),
    }
    assert {(c.context, c.parent, c.by_client) for c in only(records, Context)} == {
        ("child", "main", False),
        ("grandchild", "child", False),
    }


def test_a_review_is_the_clients_own_subagent_and_its_copied_result_is_no_call(log, tmp_path):
    log.say("user", "<user_action>\n  <action>review</action>\n</user_action>")
    log.say("assistant", "It is sound.")
    log.turn("Thanks.", usage(300, output=30))
    log.save(tmp_path)
    # Only the review's own log makes the bill whole.
    for source, requests, is_floor in (({"other": "guardian"}, 3, True), ("review", 4, False)):
        helper = Rollout(f"helper-{requests}", 50, parent_thread_id="t1", source={"subagent": source})
        helper.turn("Check it.", usage(100 * requests, output=20))
        helper.save(tmp_path)
        bill = report(tmp_path)["totals"]
        assert (bill["requests"], bill["unmetered"], bill["is_floor"]) == (requests, 0, is_floor)
    assert [context.by_client for context in only(read(tmp_path), Context)] == [True, True]


def test_a_paginated_subagent_skips_the_items_that_it_copied(tmp_path):
    meta = {"session_id": "t1", "parent_thread_id": "t1", "forked_from_id": "t1", "history_mode": "paginated"}
    child = Rollout("child", subagent_history_start_ordinal=4, **meta)
    child.tool("copied", "old")
    child.tool("own", "new")
    child.record("r1", usage(100, output=10))
    for ordinal, row in enumerate(child.rows):
        row["ordinal"] = ordinal
    records = read(child.save(tmp_path))
    assert [m.text for m in only(records, Message) if m.role == "tool_result"] == ["new"]
    assert [(r.run, r.inherited) for r in only(records, Request)] == [("t1", False)]


@pytest.mark.parametrize("has_records", [True, False])
def test_a_fork_by_reference_counts_nothing_of_the_total_that_it_starts_from(log, tmp_path, has_records):
    fork = Rollout("t2", 50, forked_from_id="t1", history_mode="paginated", history_base={"thread_id": "t1"})
    fork.total = log.total
    fork.count(usage(100, output=10), advance=False)
    if has_records:
        fork.record("r2", usage(200, output=20))
    fork.count(usage(200, output=20))
    fork.save(tmp_path)
    log.save(tmp_path)
    records = [record for record in read(tmp_path) if record.run == "t2"]
    assert [r.input_fresh for r in only(records, Request) if not r.inherited] == [200]
    assert [total.input_fresh for total in only(records, ClientTotal)] == [200]
    assert only(records, Run)[0].parent_run == "t1"


def test_an_archived_copy_of_a_thread_adds_nothing(log, tmp_path):
    log.save(tmp_path / "sessions/2026/09/01")
    log.turn("Second", usage(200, output=20))
    log.save(tmp_path / "archived_sessions")
    assert totals(tmp_path) == (2, 300, 30)
