"""A recording and the client's own log of one session are one run, counted once."""

import json
from contextlib import closing
from decimal import Decimal

import pytest
from multidict import CIMultiDict

from ledgerpress.relay.exchange import Body, Exchange
from ledgerpress.relay.recorder import Recorder
from support import claude_logs, query, run, write_jsonl
from support.claude_logs import ClaudeLog, ms, stream_result, streamed, usage
from support.opencode_logs import Database, tokens
from support.pi_logs import PiLog
from support.wire import Talk

BILL = "SELECT run, client, requests, out_of_band_requests, unmetered, output, rotations, is_floor FROM runs"


def record(folder, calls, **headers):
    """Each call is its second, its body, its reply's id, its usage and any headers of its own."""
    with closing(Recorder(folder / "recorded")) as recorder:
        for second, body, name, used, *own in calls:
            times = {"started_ms": ms(second), "ended_ms": ms(second) + 500, "status": 200}
            exchange = Exchange("messages", "", "", CIMultiDict(headers | dict(own)), Body(), **times)
            exchange.request.add(json.dumps(body).encode())
            exchange.reply.add(json.dumps({"id": name, "model": claude_logs.MODEL, "usage": used}).encode())
            recorder.take(exchange)
    assert recorder.messages == []


def bill(folder):
    return [tuple(row.values()) for row in query(BILL, folder)]


@pytest.mark.parametrize("says_why", [True, False])
def test_the_recording_adds_the_summary_and_the_title_and_the_whole_output(tmp_path, says_why):
    log, talk = ClaudeLog(), Talk("messages")
    log.user("Begin.")
    log.reply("one", usage(10, 0, 9000, output=1), stop=None)
    log.user("Go on.")
    log.reply("two", usage(10, 9000, 500, output=20))
    log.clock = 20
    log.compact("So far so good.")
    log.reply("three", usage(10, 0, 3000, output=30))
    log.save(tmp_path / "logs")
    assert bill(tmp_path) == [("s1", "claude-code", 3, 0, 1, 51, 1, True)]

    def why(word):
        return [("x-claude-code-request-class", word)] * says_why

    title = {"model": "small", "messages": [{"role": "user", "content": "Name this."}]}
    calls = [
        (1, talk.body(), "one", usage(10, 0, 9000, output=400)),
        (2.5, title, "title", usage(80, output=5), *why("title")),
        (3, talk.turn().body(), "two", usage(10, 9000, 500, output=20)),
        (15, talk.turn().body(), "summary", usage(700, 9500, output=600), *why("compaction")),
        (
            22,
            Talk("messages").body() | {"messages": title["messages"]},
            "three",
            usage(10, 0, 3000, output=30),
        ),
    ]
    record(tmp_path, calls, **{"x-claude-code-session-id": "s1"})
    assert bill(tmp_path) == [("s1", "claude-code", 5, 2, 0, 1055, 1, False)]
    kinds = query("SELECT kind FROM requests WHERE kind <> 'conversation' ORDER BY kind", tmp_path)
    assert [row["kind"] for row in kinds] == ["compaction", "other"]
    assert query("SELECT cause, basis FROM cache_breaks", tmp_path) == [
        {"cause": "rotation", "basis": "proven"}
    ]
    assert not query("FROM notices WHERE message LIKE '%compaction%'", tmp_path)


@pytest.mark.parametrize("with_transcript", [False, True])
def test_a_recorded_count_stands_over_a_streams_share(tmp_path, with_transcript):
    """By the size of its text, the stream gives the second reply nearly all of the 402 tokens."""
    other, log, talk = ClaudeLog("s0"), ClaudeLog(), Talk("messages")
    other.reply("apart", usage(50, output=60))
    log.user("Begin.")
    log.reply("one", usage(100, output=390), "Short.")
    log.user("Go on.")
    log.reply("two", usage(200, output=12), "x" * 297)
    rows = streamed(other, stream_result(50, 60, session="s0")) + streamed(log, stream_result(300, 402))
    write_jsonl(tmp_path / "out.jsonl", rows)
    if with_transcript:
        log.save(tmp_path / "logs")
    calls = [
        (1, talk.body(), "one", usage(100, output=390)),
        (3, talk.turn().body(), "two", usage(200, output=12)),
    ]
    record(tmp_path, calls, **{"x-claude-code-session-id": "s1"})
    found = query("SELECT output, output_is_share FROM requests WHERE run = 's1' ORDER BY prompt", tmp_path)
    assert [tuple(row.values()) for row in found] == [(390, False), (12, False)]


def test_a_recording_with_no_session_id_is_joined_by_the_ids_of_the_replies(tmp_path):
    log, talk, calls = PiLog(), Talk("messages"), []
    for number, (read, write) in enumerate([(0, 9000), (9000, 100), (0, 9200)]):
        log.user()
        log.reply(10, read, write, 20, responseId=f"msg_{number}")
        talk.tools = talk.tools[: 3 if number == 2 else 4]
        calls.append((number, talk.turn().body(), f"msg_{number}", usage(10, read, write, 20)))
    log.save(tmp_path / log.file_name)
    alone = query("SELECT usd FROM runs", tmp_path)
    record(tmp_path, calls)
    assert bill(tmp_path) == [("session-a", "pi", 3, 0, 0, 60, 0, False)]
    assert query("SELECT usd FROM runs", tmp_path) == alone != [{"usd": Decimal(0)}]
    assert query("SELECT request, cause, change FROM cache_breaks", tmp_path) == [
        {"request": 3, "cause": "tools_changed", "change": "tool_removed"}
    ]


def test_a_log_with_no_reply_ids_is_joined_by_usage_and_may_stop_short(tmp_path):
    store, talk, calls = Database(tmp_path), Talk("messages"), []
    store.session("ses_1")
    for number in range(3):
        calls.append(
            (10 * number + 2, talk.turn().body(), f"msg_{number}", usage(10, 4000 * number, 4000, 20))
        )
        if number < 2:
            store.user(f"user_{number}", "ses_1", 10 * number + 1, "Go on.")
            store.reply(
                f"reply_{number}", "ses_1", 10 * number + 2, tokens(10, 20, read=4000 * number, write=4000)
            )
    store.close()
    record(tmp_path, calls, **{"x-opencode-session-id": "ses_1"})
    assert bill(tmp_path) == [("ses_1", "opencode", 3, 0, 0, 60, 0, False)]


@pytest.mark.long
@pytest.mark.parametrize("redacted", ["logs", "recorded"])
def test_they_are_still_one_run_when_sealed_apart_and_only_one_is_redacted(tmp_path, redacted):
    """A gateway's ids may be words, which redaction hides."""
    log = ClaudeLog("0b7c1f52-1111-4222-8333-444455556666")
    log.user("Begin.")
    log.reply("gateway-apple", usage(10, 0, 9000, 20))
    log.save(tmp_path / "logs")
    call = (1, Talk("messages").body(), "gateway-apple", usage(10, 0, 9000, 20))
    record(tmp_path, [call], **{"x-claude-code-session-id": "0b7c1f52-1111-4222-8333-444455556666"})
    run("init", tmp_path / "study", tmp_path / redacted, "--redact")
    run("seal", "-C", tmp_path / "study", tmp_path / ("recorded" if redacted == "logs" else "logs"))
    assert query("SELECT requests, output FROM runs", "-C", tmp_path / "study") == [
        {"requests": 1, "output": 20}
    ]


def test_a_log_that_counts_writes_as_fresh_input_gives_way_to_the_recording(tmp_path):
    store = Database(tmp_path)
    store.session("ses_1")
    store.user("user_0", "ses_1", 1, "Go on.")
    store.reply("reply_0", "ses_1", 2, tokens(4010, 20))
    store.close()
    call = (2, Talk("messages").body(), "msg_0", usage(10, 0, 4000, 20))
    record(tmp_path, [call], **{"x-opencode-session-id": "ses_1"})
    assert query("SELECT input_fresh, cache_write FROM runs", tmp_path) == [
        {"input_fresh": 10, "cache_write": 4000}
    ]


def test_a_fork_that_copied_recorded_history_does_not_take_it_over(tmp_path):
    log = ClaudeLog()
    log.user("Begin.")
    log.reply("one", usage(10, 0, 9000, 20))
    fork = log.fork("s2")
    fork.user("Another way.")
    fork.reply("two", usage(10, 9000, 100, 30))
    fork.save(tmp_path / "logs")
    record(
        tmp_path,
        [(1, Talk("messages").body(), "one", usage(10, 0, 9000, 20))],
        **{"x-claude-code-session-id": "s1"},
    )
    assert query("SELECT run, output FROM runs ORDER BY run", tmp_path) == [
        {"run": "s1", "output": 20},
        {"run": "s2", "output": 30},
    ]


def test_an_unrelated_log_that_reuses_an_id_stays_apart(tmp_path):
    log = ClaudeLog()
    log.user("Begin.")
    log.reply("msg_1", usage(10, 0, 9000, 20))
    log.save(tmp_path / "logs")
    record(tmp_path, [(1, Talk("messages").body(), "msg_1", usage(10, 0, 5000, 30))])
    assert sorted(row["output"] for row in query("FROM runs", tmp_path)) == [20, 30]
