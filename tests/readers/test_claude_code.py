"""Claude Code: one test for each way in which its logs are miscounted."""

from decimal import Decimal

import pytest

from ledgerpress.readers import discovery
from ledgerpress.records import (
    ClientTotal,
    Context,
    Description,
    Message,
    Note,
    OfferedTool,
    Request,
    Rotation,
    Run,
    SettingChange,
    ToolCall,
)
from support import query, report, write_jsonl
from support.bills import noticed, tokens_of, totals
from support.claude_logs import MODEL, ClaudeLog, ms, stamp, tool_use, usage
from support.records import only, read, states_at


@pytest.fixture
def log():
    log = ClaudeLog()
    log.user("First question")
    return log


def test_a_response_in_several_lines_is_one_request_with_its_largest_output(log, tmp_path):
    log.reply("m1", usage(3, 0, 900, 1), tool_use("c1", "Read", file_path="a.py"), stop=None)
    log.result("c1", "print(1)")
    log.reply("m1", usage(3, 0, 900, 70), tool_use("c2", "Grep", path="src"), stop="tool_use")
    log.result("c2", [{"type": "text", "text": "no match"}], is_error=True)
    log.rows.append(log.rows[1])
    log.reply("local", usage(), model="<synthetic>", isApiErrorMessage=True)
    log.reply("m2", usage(5, 900, 0, 2), stop=None)
    records = read(log.save(tmp_path))
    assert tokens_of(records) == [(3, 0, 900, 70), (5, 900, 0, 2)]
    assert [(r.preceded_by, r.output_is_floor, r.at_ms) for r in only(records, Request)] == [
        ("user", False, ms(1)),
        ("tool_result", True, ms(5)),
    ]
    calls = only(records, ToolCall)
    assert [(call.tool, call.address) for call in calls] == [("Read", "a.py"), ("Grep", None)]
    assert [(m.call, m.text, m.status) for m in only(records, Message) if m.role == "tool_result"] == [
        (calls[0].key, "print(1)", "ok"),
        (calls[1].key, "no match", "error"),
    ]
    assert noticed(records, "lower bound")
    assert noticed(records, "5-minute")


def test_price_modifiers_and_details_are_read(log, tmp_path):
    details = {
        "cache_creation": {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 400},
        "output_tokens_details": {"thinking_tokens": 7},
        "server_tool_use": {"web_search_requests": 2},
    }
    log.reply("m1", usage(1, 0, 500, 9, speed="fast", inference_geo="us", service_tier="standard", **details))
    log.reply("m2", usage(1, 0, 0, 9, speed="standard", inference_geo="not_available"), costUSD=0.5)
    log.reply("m3", usage(1, output=1), body={"diagnostics": {"cache_miss_reason": "tools_changed"}})
    log.reply("m4", usage(1, output=1), body={"diagnostics": {"cache_miss_reason": {"type": "unavailable"}}})
    log.reply("m5", usage())
    records = read(log.save(tmp_path))
    first, second, third, fourth, attempt = only(records, Request)
    assert (first.modifier, first.cache_write_1h, first.reasoning, first.web_searches) == (
        "fast+us",
        400,
        7,
        2,
    )
    assert (second.modifier, second.reasoning, second.usd, second.client_usd) == (None, None, None, 0.5)
    assert (third.miss_reason, fourth.miss_reason) == ("tools_changed", "unavailable")
    assert tokens_of([attempt]) == [(None, None, None, None)]
    assert not noticed(records, "5-minute")


def test_a_gateway_that_reuses_one_message_id_is_counted_by_prompt_size(log, tmp_path):
    for used in (usage(), usage(100, output=10), usage(100, output=10)):
        log.reply("same", used, stop=None, requestId=None)
    log.user("Again")
    for used in (usage(), usage(200, output=20), usage()):
        log.reply("same", used, requestId=None)
    other = ClaudeLog("s2")
    other.user("Another session, by chance as long")
    other.reply("same", usage(100, output=10), requestId=None)
    records = read(log.save(tmp_path))
    assert tokens_of(records) == [(100, 0, 0, 10), (200, 0, 0, 20)]
    assert noticed(records, "no request id")
    other.save(tmp_path)
    log.fork("s3", marked=False).save(tmp_path)
    assert totals(tmp_path) == (3, 400, 40)


def test_an_advisor_turn_is_one_request_for_each_pass(log, tmp_path):
    passes = [
        usage(1, 500, 60, 5, type="message"),
        usage(700, output=80, type="advisor_message", model="claude-opus-4-7"),
        usage(2, 560, 40, 6, type="message"),
    ]
    split = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 100}
    log.reply("m1", usage(3, 1060, 100, 11, iterations=passes, cache_creation=split))
    records = read(log.save(tmp_path))
    requests = sorted(only(records, Request), key=lambda request: request.position)
    assert tokens_of(requests) == [(1, 500, 60, 5), (700, 0, 0, 80), (2, 560, 40, 6)]
    assert [(r.kind, r.model, r.cache_write_1h) for r in requests] == [
        ("conversation", MODEL, 60),
        ("advisor", "claude-opus-4-7", None),
        ("conversation", MODEL, 40),
    ]


def test_naming_the_main_file_takes_in_its_subagents_and_not_the_results_echo_of_them(log, tmp_path):
    log.reply("m1", usage(10, output=1), tool_use("c1", "Agent", prompt="Look"))
    agent = ClaudeLog(agent="a1f", clock=2)
    agent.user("Look")
    agent.reply("m2", usage(20, output=2))
    log.result("c1", "Found", toolUseResult={"usage": usage(20, output=2), "totalTokens": 22})
    main = log.save(tmp_path)
    assert noticed(read(main), "sub-agent whose transcript is absent")
    agent.save(tmp_path).with_name("agent-a1f.meta.json").write_text('{"agentType": "Explore"}')
    (tmp_path / "s1/subagents/agent-never-ran.meta.json").write_text("{}")
    records = read(main)
    assert [(r.run, r.context, r.input_fresh) for r in only(records, Request)] == [
        ("s1", "main", 10),
        ("s1", "a1f", 20),
    ]
    assert [(context.context, context.kind) for context in only(records, Context)] == [("a1f", "subagent")]
    assert not noticed(records, "absent")
    found = discovery.discover([tmp_path])
    assert ([len(source.files) for source in found.sources], found.unrecognised) == ([4], [])


def test_older_layouts_of_subagents_have_windows_of_their_own(log, tmp_path):
    reply = log.reply("m1", usage(10, output=1))
    log.user("Inline task", isSidechain=True, parentUuid=None)
    log.reply("m2", usage(20, output=2), isSidechain=True)
    log.reply("m3", usage(30, output=3), parentUuid=reply)
    beside = ClaudeLog(agent="b2")
    beside.user("Task")
    beside.reply("m4", usage(40, output=4))
    log.save(tmp_path)
    write_jsonl(tmp_path / "agent-b2.jsonl", beside.rows)
    records = read(tmp_path)
    contexts = [request.context for request in only(records, Request)]
    assert (contexts[0], contexts[2], contexts[3], len(set(contexts))) == ("main", "main", "b2", 3)
    assert [run.run for run in only(records, Run)] == ["s1"]


def test_a_side_question_does_not_pay_again_for_what_it_replays(log, tmp_path):
    log.reply("m1", usage(10, output=1))
    aside = ClaudeLog(agent="aside_question-1", clock=5)
    aside.reply("m1", usage(10, output=1), requestId="another")
    aside.user("By the way?")
    aside.reply("m2", usage(20, output=2))
    alone = only(read(aside.save(tmp_path)), Request)
    assert [(request.input_fresh, request.inherited) for request in alone] == [(10, True), (20, False)]
    requests = only(read(log.save(tmp_path)), Request)
    assert [(r.context, r.kind) for r in requests] == [
        ("main", "conversation"),
        (aside.agent, "side_question"),
    ]


def test_a_compactions_call_lies_just_before_it_and_a_missing_one_is_unmetered(log, tmp_path):
    log.reply("m1", usage(10, output=1))
    calls = ClaudeLog(agent="model-calls", clock=2)
    calls.model_call("failed", usage(5, output=1), aborted=True)
    calls.model_call("summarised", usage(50, output=40))
    log.clock = calls.clock
    log.compact("One", durationMs=1500)
    log.clock += 7200
    log.reply("m2", usage(20, output=2))
    log.compact("Two")
    calls.save(tmp_path)
    records = read(log.save(tmp_path))
    first, second = only(records, Rotation)
    assert (first.trigger, first.duration_ms) == ("auto", 1500)
    summaries = sorted(
        (r for r in only(records, Request) if r.kind == "compaction"), key=lambda r: r.position
    )
    assert [(r.input_fresh, r.status, r.context) for r in summaries] == [
        (5, "aborted", "main"),
        (50, "ok", "main"),
        (None, "ok", "main"),
    ]
    assert [request.position for request in summaries[1:]] == [first.position - 1, second.position - 1]
    assert not only(records, Context)
    log.fork("s2").save(tmp_path)
    assert totals(tmp_path, names=("requests", "input_fresh", "unmetered", "rotations")) == (4, 85, 1, 2)


@pytest.mark.parametrize("form", ["preservedSegment", "preservedMessages"])
def test_a_compaction_drops_all_but_its_preserved_messages(log, tmp_path, form):
    log.reply("m1", usage(10, output=1), "First answer")
    head = log.user("Second question")
    tail = log.reply("m2", usage(20, output=2), "Second answer")
    log.compact("Summary", **{form: {"headUuid": head, "tailUuid": tail, "uuids": [head, tail]}})
    log.user("Third question", parentUuid=tail)
    log.reply("m3", usage(5, output=1))
    records = read(log.save(tmp_path))
    last = max(only(records, Request), key=lambda request: request.position)
    assert last.context == "main"
    assert states_at(records, last.position) == {
        "First question": "absent",
        "First answer": "absent",
        "Second question": "visible",
        "Second answer": "visible",
        "Summary": "visible",
        "Third question": "visible",
    }
    (note,) = only(records, Note)
    assert (len(note.covers), note.rotation) == (2, only(records, Rotation)[0].key)


@pytest.mark.parametrize("hooked", [False, True])
def test_a_line_with_no_parent_begins_again_with_an_empty_window(log, tmp_path, hooked):
    log.reply("m1", usage(10, output=1), "A plan")
    log.leaf = None
    if hooked:
        log.add("progress", data={"type": "hook_progress", "hookName": "SessionStart:clear"})
    log.user("Carry out the plan")
    log.reply("m2", usage(20, output=2))
    records = read(log.save(tmp_path))
    states = states_at(records, only(records, Request)[1].position)
    assert states == {"First question": "absent", "A plan": "absent", "Carry out the plan": "visible"}


def test_a_log_in_which_no_line_has_a_parent_is_one_conversation(log, tmp_path):
    log.reply("m1", usage(10, output=1), parentUuid=None)
    log.user("And then?", parentUuid=None)
    log.reply("m2", usage(20, output=2), parentUuid=None)
    records = read(log.save(tmp_path))
    assert states_at(records, only(records, Request)[1].position)["First question"] == "visible"


def test_a_rewind_is_a_branch_but_parallel_results_and_an_edited_prompt_are_not(log, tmp_path):
    one = log.reply("m1", usage(10, output=1), tool_use("c1", "Bash"))
    two = log.reply("m1", usage(10, output=1), tool_use("c2", "Bash"))
    log.result("c2", "second result", parentUuid=two)
    log.result("c1", "first result", parentUuid=one)
    answer = log.reply("m2", usage(20, output=2), "Answer")
    log.user("Mistyped")
    log.user("Abandoned", parentUuid=answer)
    log.reply("m3", usage(30, output=3))
    log.user("Instead", parentUuid=answer)
    log.reply("m4", usage(40, output=4))
    records = read(log.save(tmp_path))
    requests = only(records, Request)
    assert [request.context for request in requests] == ["main", "main", "main", "branch-1"]
    assert states_at(records, requests[2].position)["Mistyped"] == "absent"
    assert set(states_at(records, requests[3].position, "branch-1")) == {
        "First question",
        "first result",
        "second result",
        "Answer",
        "Instead",
    }


def test_only_what_a_person_typed_is_a_user_message(log, tmp_path):
    log.user("<command-name>/model</command-name>")
    log.user([{"type": "text", "text": "[Request interrupted by user]"}])
    log.user("Caveat", isMeta=True)
    log.user("A task finished", origin={"kind": "task-notification"})
    log.user([{"type": "text", "text": "<system-reminder>x"}, {"type": "text", "text": "<b>Typed</b>"}])
    log.add("attachment", attachment={"type": "queued_command", "prompt": "Queued"})
    log.add("attachment", attachment={"type": "date"}, rendered=[{"content": "Today"}])
    log.rows.append({"type": "api-request-blob", "message": {"role": "user", "content": "First question"}})
    messages = only(read(log.save(tmp_path)), Message)
    assert [message.role == "user" for message in messages] == [True, *[False] * 4, True, True, False]
    assert [message.text for message in messages[-2:]] == ["Queued", "Today"]


def test_the_request_record_gives_the_start_the_tools_and_their_changes(log, tmp_path):
    for n, (tools, model, effort) in enumerate(
        [(["Read"], MODEL, "low"), (["Read", "Edit"], "claude-opus-5", "high")]
    ):
        shape = {"system": [], "tools": [{"name": name} for name in tools]}
        log.rows.append({"type": "api-request-shape", "shapeHash": f"h{n}", "shape": shape})
        log.rows.append(
            {"type": "api-request", "id": f"r{n}", "shapeHash": f"h{n}", "timestamp": stamp(n + 1.5)}
        )
        log.reply(f"m{n}", usage(10, output=1), model=model, effort=effort, requestRef=f"r{n}")
    records = read(log.save(tmp_path))
    assert [request.at_ms for request in only(records, Request)] == [ms(1.5), ms(2.5)]
    assert [tool.tool for tool in only(records, OfferedTool)] == ["Read", "Edit"]
    changes = {change.setting: change.value for change in only(records, SettingChange)}
    assert changes == {"model": "claude-opus-5", "thinking": "high", "tools": None}


@pytest.mark.parametrize("trace", ["requestSessionId", "forkedFrom", "sessionId", "queue-operation"])
def test_a_fork_inherits_what_it_copied_under_the_same_keys(log, tmp_path, trace):
    log.reply("m1", usage(10, output=1))
    log.compact("Summary")
    fork = log.fork("s0", marked=trace == "requestSessionId")
    for row in fork.rows:
        row |= {"forkedFrom": {"forkedFrom": {"sessionId": "s1"}}, "sessionId": {"sessionId": "s1"}}.get(
            trace, {}
        )
    if trace == "queue-operation":
        fork.rows.insert(0, {"type": trace, "sessionId": "s0", "timestamp": stamp(fork.clock)})
    fork.user("Own question")
    fork.reply("m2", usage(20, output=2))
    kinds = (Request, Message, Rotation, Note)
    original, forked = read(log.save(tmp_path)), read(fork.save(tmp_path))
    assert {row.key for row in only(forked, kinds) if row.inherited} == {
        row.key for row in only(original, kinds)
    }
    (run,) = only(forked, Run)
    assert (run.run, run.parent_run) == ("s0", None if trace == "queue-operation" else "s1")
    assert {row.run for row in only(forked, kinds)} == {"s0"}


def test_a_forks_history_counts_for_its_parent_or_else_as_inherited(log, tmp_path):
    log.reply("m1", usage(10, output=1))
    fork = log.fork("s0")
    fork.user("Own question")
    fork.reply("m2", usage(20, output=2))
    assert totals(fork.save(tmp_path), names=("input_fresh", "inherited_requests")) == (30, 1)
    log.save(tmp_path)
    assert {run["run"]: run["input_fresh"] for run in report(tmp_path)["runs"]} == {"s1": 10, "s0": 20}


@pytest.fixture
def family(log):
    """The parent hides 100 fresh tokens and its fork 7. Fresh input costs 3 dollars a million."""
    log.reply("m1", usage(1000))
    log.cost_state(1100, 0, 0.0033)

    def make(marked):
        fork = log.fork("s2", marked)
        fork.user("Own question")
        fork.reply("m2", usage(2000))
        fork.cost_state(3107, 0, 0.009321)
        log.clock = fork.clock
        log.user("Resumed after the fork")
        log.reply("m3", usage(500))
        log.cost_state(1600, 0, 0.0048)
        return log, fork

    return make


@pytest.mark.parametrize(("marked", "own"), [(True, [("s2", 7, Decimal("0.000021"))]), (False, [])])
def test_a_fork_never_shows_its_parents_hidden_spend(family, tmp_path, marked, own):
    for session in family(marked):
        session.save(tmp_path / session.session)
    rows = query("SELECT run, tokens_hidden, usd_hidden FROM client_totals ORDER BY run", tmp_path)
    assert [tuple(row.values()) for row in rows] == [("s1", 100, Decimal("0.0003")), *own]


@pytest.mark.parametrize(("began_s", "hidden"), [(0, []), (50, [{"tokens_hidden": 7}])])
def test_a_total_that_began_after_the_copied_history_is_the_forks_own(log, tmp_path, began_s, hidden):
    log.reply("m1", usage(1000))
    fork = log.fork("s2")
    fork.user("Own question")
    fork.reply("m2", usage(2000))
    fork.cost_state(2007, 0, 0.006021)
    fork.rows[-1]["startTime"] = ms(began_s)
    assert query("SELECT tokens_hidden FROM client_totals", fork.save(tmp_path)) == hidden


def test_a_fork_of_a_branch_starts_from_the_branchs_total(log, tmp_path):
    """The branch only asked a side question of 7 tokens, so its fork's copies name the first session."""
    log.reply("m1", usage(1000))
    branch = log.fork("s2")
    fork = branch.fork("s3")
    fork.user("Own question")
    fork.reply("m2", usage(2000))
    for each, fresh in ((branch, 7), (fork, 2007)):
        each.cost_state(fresh, 0, fresh * 3e-6)
        each.rows[-1]["startTime"] = ms(50)
    for each in (log, branch, fork):
        each.save(tmp_path)
    rows = query("SELECT run, tokens_hidden FROM client_totals ORDER BY run", tmp_path)
    assert [tuple(row.values()) for row in rows] == [("s2", 7), ("s3", 0)]


def test_a_lone_forks_total_cannot_be_reconciled(family, tmp_path):
    records = read(family(True)[1].save(tmp_path))
    assert not only(records, ClientTotal)
    assert noticed(records, "starts from its parent's")


@pytest.mark.parametrize(("spelling", "model"), [(f"{MODEL}[1m]", MODEL), ("sonnet", None)])
def test_a_total_under_another_name_for_the_model_still_covers_its_requests(log, tmp_path, spelling, model):
    log.reply("m1", usage(10, output=1))
    log.cost_state(10, 1, 0.25, spelling)
    assert [
        (total.model, total.input_fresh, total.usd) for total in only(read(log.save(tmp_path)), ClientTotal)
    ] == [(model, 10, 0.25)]


def test_a_file_of_titles_is_recognised_and_is_no_run(tmp_path):
    assert (
        read(write_jsonl(tmp_path / "s1.jsonl", [{"type": "summary", "summary": "Title", "leafUuid": "u"}]))
        == []
    )


def test_a_message_id_that_comes_again_with_another_prompt_is_another_request(log, tmp_path):
    log.reply("m1", usage(100, output=1))
    log.user("The local server restarted")
    log.reply("m1", usage(200, output=2), requestId="req_again")
    log.reply("m1", usage(200, output=3), requestId="req_again")
    unrelated = ClaudeLog("s2")
    unrelated.user("Another day")
    unrelated.reply("m1", usage(400, output=40))
    for session in (log, log.fork("s3"), unrelated):
        session.save(tmp_path)
    runs = {
        row["run"]: (row["requests"], row["input_fresh"], row["output"]) for row in report(tmp_path)["runs"]
    }
    assert (runs["s1"], runs["s2"], runs["s3"][0]) == ((2, 300, 4), (1, 400, 40), 0)


def test_a_bare_reply_is_found_after_many_unknown_lines_and_its_writes_are_summed(tmp_path):
    split = {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 1000}
    message = {"id": "m", "model": MODEL, "usage": {"output_tokens": 1, "cache_creation": split}}
    reply = {"type": "assistant", "timestamp": stamp(0), "requestId": "r", "message": message}
    records = read(write_jsonl(tmp_path / "s.jsonl", [{"type": "added-later"}] * 100 + [reply]))
    assert [(row.cache_write, row.cache_write_1h) for row in only(records, Request)] == [(1100, 1000)]


def test_a_random_message_id_is_one_request_whatever_size_a_replay_gives_it(log, tmp_path):
    name = "msg_01" + "x" * 22
    log.reply(name, usage(10, 20, output=1))
    elsewhere = ClaudeLog("s2", agent="aside_question-1")
    elsewhere.reply(name, usage(10, 50_000, output=1), requestId="req_replay")
    for session in (log, elsewhere):
        session.save(tmp_path)
    assert report(tmp_path)["totals"]["cache_read"] == 20


def test_summarising_from_a_message_on_cuts_the_whole_window(log, tmp_path):
    first = log.leaf
    kept = log.reply("m1", usage(1_000, output=1))
    log.user("Second question")
    log.reply("m2", usage(5_000, output=1))
    log.leaf = kept
    log.compact("Of the second.", messagesSummarized=2, preservedMessages={"uuids": [first, kept]})
    log.user("Third question")
    log.reply("m3", usage(1_200, output=1))
    path = log.save(tmp_path)
    assert query("SELECT prompt_before, prompt_after FROM rotations", path) == [
        {"prompt_before": 5_000, "prompt_after": 1_200}
    ]
    records = read(path)
    texts = {row.key: row.text for row in only(records, Message)}
    assert [texts[key] for key in only(records, Note)[0].covers] == ["Second question", "ok"]


@pytest.mark.parametrize("tool", ["WebFetch", "WebSearch"])
def test_a_web_tool_makes_a_floor_until_a_total_accounts_for_it(log, tmp_path, tool):
    log.reply("m1", usage(1_000, output=10), tool_use("c1", tool))
    log.result("c1", "The user said no.", is_error=True)
    assert totals(log.save(tmp_path), names=("is_floor",)) == (False,)
    log.rows[-1]["message"]["content"][0] |= {"content": "The page says so.", "is_error": False}
    assert totals(log.save(tmp_path), names=("is_floor",)) == (True,)
    scout = ClaudeLog(agent="a1", clock=1)
    scout.reply("m3", usage(100, output=1), tool_use("c2", tool))
    scout.result("c2", "So does this one.")
    scout.save(tmp_path)
    fork = log.fork("s2")
    fork.user("Another way")
    fork.reply("m2", usage(1_100, output=10))
    log.cost_state(1_100, 11, 0.003465)
    log.save(tmp_path)
    fork.save(tmp_path)
    assert totals(tmp_path, names=("is_floor",)) == (False,)
    # A total that began later, as after a kill, does not.
    log.rows[-1]["startTime"] = ms(60)
    assert noticed(read(log.save(tmp_path)), "web fetch")


@pytest.mark.parametrize("older", ["a", "z"])
def test_a_part_of_the_log_beside_it_changes_nothing_wherever_it_was_cut(log, tmp_path, older):
    """Lines with no uuid keep their place: a late prompt's queue marks no fork, and the last move stands."""

    def note(kind, **fields):
        log.rows.append({"type": kind, "sessionId": "s1", **fields})

    log.reply("m1", usage(1_000, output=10))
    note("relocated", relocatedCwd="/first")
    log.cost_state(1_000, 10, 0.00315)
    note("queue-operation", timestamp=stamp(log.clock + 1))
    log.user("Second question")
    note("api-request-blob", message={"role": "user", "content": "Sent"})
    log.reply("m2", usage(2_000, output=10), tool_use("c1", "WebFetch"))
    log.result("c1", "A page")
    note("relocated", relocatedCwd="/second")
    log.save(tmp_path / "m")
    lengths = range(2, len(log.rows) + 1)
    for rows in (*(log.rows[:n] for n in lengths), *(log.rows[-n:] for n in lengths)):
        write_jsonl(tmp_path / older / "s1.jsonl", rows)
        records = read(tmp_path)
        assert [row.inherited for row in only(records, Request)] == [False, False], rows
        assert only(records, Description)[0].project == "/second" and noticed(records, "web fetch"), rows


def test_a_reply_that_is_written_before_its_prompt_lacks_nothing(log, tmp_path):
    log.reply("m1", usage(1_000, output=10))
    log.rows.reverse()
    assert totals(log.save(tmp_path), names=("requests", "is_floor")) == (1, False)


def test_a_break_just_after_an_upgrade_is_put_down_to_the_restart(log, tmp_path):
    log.reply("m1", usage(write=9_000))
    log.reply("m2", usage(read=9_000))
    for name in ("m3", "m4"):
        log.user("Go on", version="2.2.0")
        log.reply(name, usage(write=9_000), version="2.2.0")
    causes = query("SELECT cause FROM cache_breaks ORDER BY request", log.save(tmp_path))
    assert [row["cause"] for row in causes] == ["restart", "unexplained"]


@pytest.mark.parametrize("resumed_by", [{}, {"isMeta": True}], ids=["a prompt", "a skill"])
def test_a_total_is_set_against_only_the_requests_of_its_own_time(log, tmp_path, resumed_by):
    """It began after a kill, holds 7 tokens that no line does, and the session has been resumed since."""
    log.reply("m1", usage(1_000))
    began_ms = ms(log.clock + 0.5)
    log.user("After the kill")
    log.reply("m2", usage(2_000))
    background = ClaudeLog(agent="a1", clock=log.clock)
    background.user("Look around")
    background.reply("m3", usage(400))
    background.save(tmp_path)
    log.cost_state(2_407, 0, 2_407 * 3e-6)
    log.rows[-1]["startTime"] = began_ms
    log.clock += 60
    log.user("The next day", **resumed_by)
    log.reply("m4", usage(3_000))
    assert query("SELECT tokens_hidden FROM client_totals", log.save(tmp_path)) == [{"tokens_hidden": 7}]


def test_pieces_keep_their_order_though_a_reply_was_written_before_its_prompt(log, tmp_path):
    log.reply("m1", usage(write=9_000))
    log.rows.reverse()
    log.user("Second question " * 99)
    log.reply("m2", usage(read=9_000))
    write_jsonl(tmp_path / "a/s1.jsonl", log.rows[:2])
    write_jsonl(tmp_path / "b/s1.jsonl", log.rows[2:])
    requests = sorted(only(read(tmp_path), Request), key=lambda row: row.position)
    assert [row.cache_read for row in requests] == [0, 9_000]


@pytest.mark.parametrize("version", ["1.0.60", "2.0.77"])
def test_a_headless_resume_of_the_first_version_bills_its_copies_once(log, tmp_path, version):
    log.reply(f"msg_{1:024}", usage(1_000, output=10))
    again = ClaudeLog("s0", clock=100)
    for row in log.rows:
        copy = {"message": row["message"], "timestamp": stamp(100), "version": version}
        again.add(row["type"], **copy)
    again.user("Go on", version="1.0.60")
    again.reply(f"msg_{2:024}", usage(2_000, output=20), version="1.0.60")
    for each in (log, again):
        each.save(tmp_path)
    rows = query("SELECT run, requests, input_fresh FROM runs ORDER BY run", tmp_path)
    assert [tuple(row.values()) for row in rows] == [("s0", 1, 2_000), ("s1", 1, 1_000)]


def test_a_warm_up_is_the_clients_own_and_joins_the_session_that_its_reply_names(log, tmp_path):
    log.reply("m1", usage(1_000, output=10))
    log.save(tmp_path)
    warming = ClaudeLog(agent="a1")
    warming.user("Warmup", sessionId="thrown-away")
    warming.reply("m2", usage(500, output=1))
    write_jsonl(tmp_path / "agent-a1.jsonl", warming.rows)
    assert totals(tmp_path, names=("runs", "requests", "is_floor")) == (1, 2, False)
    assert [row.by_client for row in only(read(tmp_path), Context)] == [True]
