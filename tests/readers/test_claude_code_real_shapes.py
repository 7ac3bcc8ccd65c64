"""Claude Code as it is really saved: in pieces, with usage in odd places, and with placeholder counts."""

import copy
import gzip
import json
from decimal import Decimal
from itertools import permutations

import pytest

from ledgerpress.readers import discovery
from ledgerpress.records import ClientTotal, Context, Description, Notice, Request, Rotation, Run
from support import query, report, write_jsonl
from support.bills import noticed, tokens_of, totals
from support.claude_logs import HAIKU, MODEL, ClaudeLog, ms, stream_result, streamed, tool_use, usage
from support.records import only, read, states_at


def in_position(records):
    return sorted(only(records, Request), key=lambda request: request.position)


def growing(turns=6):
    """Each request reads the whole of the prompt before it, so the cache never breaks."""
    log = ClaudeLog()
    for turn in range(turns):
        log.user(f"Question {turn}")
        log.reply(f"m{turn}", usage(0, 20_000 * turn, 20_000, 10))
    return log


@pytest.mark.parametrize("names", list(permutations(["a/full", "b/full", "s1.c"])))
def test_pieces_are_read_in_the_sessions_order_whatever_they_are_called(tmp_path, names):
    rows = growing().rows
    for name, piece in zip(names, (rows[:4], rows[4:9], rows[7:]), strict=True):
        write_jsonl(tmp_path / f"{name}.jsonl", piece)
    records = read(tmp_path)
    assert [(r.context, r.cache_read) for r in in_position(records)] == [
        ("main", 20_000 * n) for n in range(6)
    ]
    assert [r.preceded_by for r in in_position(records)] == ["user"] * 6
    assert (len(only(records, Run)), only(records, Context)) == (1, [])


def test_pieces_with_a_gap_a_copy_and_a_reply_cut_in_two_invent_no_break(tmp_path):
    log = growing()
    log.reply("m5", usage(0, 100_000, 20_000, 70))
    write_jsonl(tmp_path / "z.jsonl", log.rows[:4])
    write_jsonl(tmp_path / "copy/z.jsonl", log.rows[:2])
    write_jsonl(tmp_path / "y.jsonl", log.rows[5:12])
    write_jsonl(tmp_path / "x.jsonl", log.rows[12:])
    assert totals(tmp_path, names=("runs", "requests", "output", "cache_breaks")) == (1, 6, 120, 0)


def test_pieces_that_are_read_apart_still_fall_in_order(tmp_path):
    rows = growing().rows
    later, earlier = write_jsonl(tmp_path / "a.jsonl", rows[8:]), write_jsonl(tmp_path / "b.jsonl", rows[:8])
    assert [r.cache_read for r in in_position(read(later) + read(earlier))] == [20_000 * n for n in range(6)]


def test_a_rewind_in_a_later_piece_is_a_branch(tmp_path):
    log = growing(3)
    log.user("Instead", parentUuid=log.rows[1]["uuid"])
    log.reply("again", usage(0, 20_000, 5_000, 10))
    write_jsonl(tmp_path / "b.jsonl", log.rows[:6])
    write_jsonl(tmp_path / "a.jsonl", log.rows[6:])
    assert [request.context for request in in_position(read(tmp_path))] == [*["main"] * 3, "branch-1"]


@pytest.mark.parametrize("squeeze", [bytes, gzip.compress])
def test_a_fork_that_keeps_its_parents_id_on_copied_lines_is_no_piece_of_it(tmp_path, squeeze):
    log = growing(2)
    fork = ClaudeLog("s2", clock=50)
    fork.rows, fork.leaf = copy.deepcopy(log.rows), log.leaf
    fork.user("Own question")
    fork.reply("own", usage(7, output=1))
    log.save(tmp_path)
    (path := fork.save(tmp_path)).write_bytes(squeeze(path.read_bytes()))
    assert {(run.run, run.parent_run) for run in only(read(tmp_path), Run)} == {("s1", None), ("s2", "s1")}


def delegating(echoed=2):
    """A session whose sub-agent made two requests, of which progress lines echo the first `echoed`."""
    log, agent = ClaudeLog(), ClaudeLog(agent="a1f", clock=2)
    log.user("Question")
    log.reply("m1", usage(10, output=1), tool_use("c1", "Task", prompt="Look"))
    agent.user("Look")
    for number in (1, 2):
        agent.reply(f"a{number}", usage(100 * number, output=number), model=HAIKU)
        for _ in range(2 if number <= echoed else 0):
            echo = {key: agent.rows[-1][key] for key in ("type", "timestamp", "message", "requestId")}
            data = {"type": "agent_progress", "agentId": "a1f", "message": echo}
            log.add("progress", data=data, parentToolUseID="c1")
    log.result("c1", "Found", toolUseResult={"agentId": "a1f", "usage": usage(200, output=2)})
    return log, agent


@pytest.mark.parametrize("own_lines", [0, 2, 3])
def test_a_subagents_requests_count_once_from_progress_lines_its_own_file_or_both(tmp_path, own_lines):
    log, agent = delegating()
    log.save(tmp_path)
    agent.rows = agent.rows[:own_lines]
    agent.save(tmp_path)
    records = read(tmp_path)
    assert sorted((r.context, r.input_fresh, r.model) for r in only(records, Request)) == [
        ("a1f", 100, HAIKU),
        ("a1f", 200, HAIKU),
        ("main", 10, MODEL),
    ]
    assert [notice.kind for notice in only(records, Notice)] == []


def test_a_fork_does_not_pay_again_for_the_progress_lines_that_it_copied(tmp_path):
    log, _ = delegating()
    log.reply("m2", usage(20, output=1))
    log.save(tmp_path)
    log.fork("s0").save(tmp_path)
    assert {run["run"]: run["input_fresh"] for run in report(tmp_path)["runs"]} == {"s1": 330, "s0": 0}


@pytest.mark.parametrize("lack", ["agent", "last request", "main", "own total", "linked folder", "new type"])
def test_a_bill_that_leaves_out_known_spend_is_a_floor(tmp_path, lack):
    log, agent = delegating(echoed={"agent": 0, "last request": 1}.get(lack, 2))
    if lack == "own total":
        log.cost_state(1000, 4, 0.5, "sonnet")
    if lack == "new type":
        log.add("added-later", message={"id": "m9", "usage": usage(5, output=1)})
    if lack == "linked folder":
        (tmp_path / "s1").symlink_to(agent.save(tmp_path / "elsewhere").parents[1])
    found = report((agent if lack == "main" else log).save(tmp_path))
    assert found["totals"]["is_floor"]
    assert any("a floor" in notice or "no request itemises" in notice for notice in found["notices"])


def test_a_whole_session_is_no_floor_and_lacks_no_output(tmp_path):
    names = ("is_floor", "output_missing", "usd_output_missing")
    assert totals(delegating()[0].save(tmp_path), names=names) == (False, 0, 0)


def test_a_folder_of_subagents_that_cannot_be_listed_makes_a_floor(tmp_path, monkeypatch):
    main = growing(1).save(tmp_path)
    folder = delegating()[1].save(tmp_path).parent
    scandir = discovery.os.scandir

    # Tests may run as root, whom no mode keeps out.
    def closed(path):
        if str(path) == str(folder):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr("os.scandir", closed)
    found = report(main)
    assert found["totals"]["is_floor"]
    assert any(str(folder) in notice for notice in found["notices"])


def test_an_attempt_before_a_fallback_is_billed_at_its_own_rates_if_it_produced_output(tmp_path):
    log = ClaudeLog()
    log.user("Question")
    passes = [
        usage(9000, type="message", model="claude-opus-4-7"),
        usage(1000, output=100, type="message", model="claude-opus-4-6"),
        usage(1100, output=200, type="fallback_message", model=MODEL),
    ]
    log.reply("m1", usage(1100, output=200, iterations=passes))
    requests = in_position(read(log.save(tmp_path)))
    assert [(r.model, r.status) for r in requests] == [("claude-opus-4-6", "aborted"), (MODEL, "ok")]
    # 1,000 at $5 and 100 at $25 a million, then 1,100 at $3 and 200 at $15.
    assert totals(tmp_path, names=("requests", "usd")) == (2, Decimal("0.0138"))


def test_placeholder_counts_are_billed_as_logged_with_an_estimate_beside_them(tmp_path):
    log = ClaudeLog()
    log.user("Question")
    log.reply("m1", usage(1000, output=2), {"type": "thinking", "thinking": "t" * 1998}, stop=None)
    log.reply("m1", usage(1000, output=2), "x" * 2006, stop=None)
    log.reply("m2", usage(1000, output=8), "y" * 4000)
    found = report(log.save(tmp_path))
    # With quotes the blocks are 4,008 bytes, or 1,002 tokens, of which 2 are logged. A million cost $15.
    names = ("output", "usd", "output_missing", "usd_output_missing", "is_floor")
    assert [found["totals"][name] for name in names] == [10, Decimal("0.00615"), 1000, Decimal("0.015"), True]
    assert any("1,000 output tokens" in notice and "estimate" in notice for notice in found["notices"])


@pytest.fixture
def printed():
    log = ClaudeLog()
    log.user("Question")
    log.reply("m1", usage(100, output=101), "x" * 97)
    log.user("More")
    log.reply("m2", usage(200, output=301), "x" * 297)
    return log


def test_a_streams_result_corrects_its_placeholders_and_shows_what_is_hidden(printed, tmp_path):
    records = read(
        write_jsonl(tmp_path / "out.jsonl", streamed(printed, stream_result(300, 402, hidden_fresh=50)))
    )
    assert tokens_of(records) == [(100, 0, 0, 101), (200, 0, 0, 301)]
    assert {(r.output_is_floor, r.output_is_share) for r in only(records, Request)} == {(False, True)}
    assert {total.model: total.input_fresh for total in only(records, ClientTotal)} == {MODEL: 300, HAIKU: 50}
    assert noticed(records, "shared among them")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_stream_that_was_printed_as_one_array_reads_the_same(printed, tmp_path, indent):
    text = json.dumps(streamed(printed, stream_result(300, 402)), indent=indent)
    (tmp_path / "out.json").write_text(text)
    records = read(tmp_path)
    assert tokens_of(records) == [(100, 0, 0, 101), (200, 0, 0, 301)]
    assert '"assistant"' in text.split("\n")[only(records, Request)[1].line if indent else 0]


@pytest.mark.parametrize("results", [[], [stream_result(999, 402)]], ids=["cut off", "of other requests"])
def test_a_stream_with_no_result_for_its_requests_stays_a_floor(printed, tmp_path, results):
    records = read(write_jsonl(tmp_path / "out.jsonl", streamed(printed, *results)))
    assert [(r.output, r.output_is_floor) for r in only(records, Request)] == [(1, True), (1, True)]


def test_a_stream_beside_its_transcript_counts_once(printed, tmp_path):
    write_jsonl(tmp_path / "saved/out.jsonl", streamed(printed, stream_result(300, 402)))
    printed.save(tmp_path / "projects")
    records = read(tmp_path)
    assert tokens_of(records) == [(100, 0, 0, 101), (200, 0, 0, 301)]
    assert not any(request.output_is_share for request in only(records, Request))


def test_streams_that_were_appended_to_one_file_are_sessions_of_their_own(printed, tmp_path):
    other = ClaudeLog("s2")
    other.reply("m9", usage(50, output=60))
    rows = streamed(printed, stream_result(300, 402)) + streamed(other, stream_result(50, 60, session="s2"))
    requests = only(read(write_jsonl(tmp_path / "out.jsonl", rows)), Request)
    assert [(r.run, r.output) for r in requests] == [("s1", 101), ("s1", 301), ("s2", 60)]


def test_a_transcripts_counts_stand_over_the_shares_of_a_stream_that_opens_with_another_session(tmp_path):
    other, log = ClaudeLog("s0"), ClaudeLog()
    other.reply("m9", usage(50, output=60))
    log.user("Question")
    log.reply("m1", usage(100, output=390), "Short.")
    log.user("More")
    log.reply("m2", usage(200, output=12), "x" * 297)
    log.save(tmp_path / "projects")
    rows = streamed(other, stream_result(50, 60, session="s0")) + streamed(log, stream_result(300, 402))
    write_jsonl(tmp_path / "out.jsonl", rows)
    found = query("SELECT output FROM requests ORDER BY prompt", tmp_path)
    assert [row["output"] for row in found] == [60, 390, 12]


def test_a_micro_compaction_is_a_rotation_that_clears_results_and_explains_the_break(tmp_path):
    log = ClaudeLog()
    log.user("Question")
    log.reply("m1", usage(0, 0, 30_000, 5), tool_use("c1", "Read"))
    log.result("c1", "Old file")
    log.reply("m2", usage(0, 30_000, 30_000, 5), tool_use("c2", "Read"))
    log.result("c2", "New file")
    details = {"trigger": "auto", "tokensSaved": 20_000, "compactedToolIds": ["c1"]}
    log.add("system", subtype="microcompact_boundary", microcompactMetadata=details)
    log.reply("m3", usage(0, 10_000, 31_000, 5))
    records = read(log.save(tmp_path))
    assert [(r.kind, r.freed_tokens, r.at_ms) for r in only(records, Rotation)] == [("stub", 20_000, ms(6))]
    states = states_at(records, in_position(records)[-1].position)
    assert (states["Old file"], states["New file"]) == ("absent", "visible")
    sql = "SELECT rotations, unmetered, cause FROM totals, cache_breaks"
    assert query(sql, tmp_path) == [{"rotations": 1, "unmetered": 0, "cause": "rotation"}]


@pytest.mark.parametrize(
    ("between", "kinds"),
    [
        (b"", []),
        (b" \r", []),
        (b"\0" * 40, ["torn"]),
        (b'{"type":"file-history-snapshot","snapshot":{"files":', ["torn"]),
        (b'{"type":"assistant","message":{"content":[{"type":"text","text":"Cut o', ["damage"]),
    ],
)
def test_whole_records_that_share_a_line_all_count(tmp_path, between, kinds):
    log = ClaudeLog()
    log.user("A line separator, \u2028, and braces }{ are only text")
    log.reply("m1", usage(10, output=1))
    log.reply("m2", usage(20, output=2))
    path = tmp_path / "s1.jsonl"
    path.write_bytes(between.join(json.dumps(row, ensure_ascii=False).encode() for row in log.rows) + b"\n")
    records = read(path)
    assert [(r.input_fresh, r.line) for r in only(records, Request)] == [(10, 1), (20, 1)]
    assert [notice.kind for notice in only(records, Notice)] == kinds


def test_empty_files_are_ordinary(tmp_path):
    delegating()[0].save(tmp_path)
    for name in ("s2.jsonl", "agent-b2.jsonl", "s1/subagents/agent-c3.jsonl"):
        write_jsonl(tmp_path / name, [])
    found = report(tmp_path)
    assert (found["totals"]["runs"], found["totals"]["is_floor"], found["notices"]) == (1, False, [])


def test_a_command_that_sets_the_model_to_work_is_a_first_prompt(tmp_path):
    log = ClaudeLog()
    log.user("<command-name>/clear</command-name>")
    log.user("<command-message>review</command-message>\n<command-name>/review</command-name>")
    log.user("Now merge it")
    assert only(read(log.save(tmp_path)), Description)[0].first_prompt == "/review"


def test_a_session_goes_by_its_best_title_its_first_typed_prompt_its_folder_and_its_last_branch(tmp_path):
    def described():
        (found,) = only(read(log.save(tmp_path)), Description)
        return found.title, found.first_prompt, found.project, found.branch

    log = ClaudeLog()
    log.user("Caveat", isMeta=True, cwd="/work/app", gitBranch="main")
    log.user("<command-name>/review</command-name>\n<command-args>12</command-args>")
    log.rows.append({"type": "summary", "summary": "Of another session", "leafUuid": "elsewhere"})
    assert described() == (None, "/review 12", "/work/app", "main")
    blocks = [{"type": "text", "text": text} for text in ("<ide_opened_file>a.py", "Fix\nthe build")]
    log.user(blocks, cwd="/work/app/src", gitBranch="fix")
    log.rows.insert(0, {"type": "summary", "summary": "Build fixed", "leafUuid": log.leaf})
    assert described() == ("Build fixed", "Fix the build", "/work/app", "fix")
    log.rows.append({"type": "custom-title", "customTitle": "Mine", "sessionId": "s1"})
    log.rows.append({"type": "ai-title", "aiTitle": "The client's", "sessionId": "s1"})
    assert described()[0] == "Mine"
