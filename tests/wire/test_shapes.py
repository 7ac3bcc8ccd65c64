"""Conversations in which the nearest request is not the right one to compare with."""

import json
from contextlib import closing

import pytest
from multidict import CIMultiDict

from ledgerpress.relay.exchange import Body, Exchange
from ledgerpress.relay.masking import Secrets
from ledgerpress.relay.recorder import Recorder
from support import query
from support.claude_logs import MODEL, ClaudeLog, ms, usage
from support.wire import MARK, Talk, rows_of

CAUSES = "SELECT run, cause, basis FROM cache_breaks ORDER BY run, request"


class Tape:
    """Records requests with whatever usage a test states."""

    def __init__(self, folder, **options):
        self.folder, self.second, self.seen = folder, 0, []
        self.recorder = Recorder(folder, on_request=self.seen.append, **options)

    def say(self, talk, read=0, prompt=20_000, session=None, api="messages", headers=(), **ending):
        self.second += 2
        headers = CIMultiDict({"x-claude-code-session-id": session} if session else {}, **dict(headers))
        ending = {"status": 200, "started_ms": ms(self.second), "ended_ms": ms(self.second) + 500} | ending
        exchange = Exchange(api, "", "", headers, Body(), **ending)
        exchange.request.add(json.dumps(talk.body() if isinstance(talk, Talk) else talk).encode())
        if exchange.status == 200:
            reply = {"id": f"reply_{self.second}", "model": MODEL, "usage": usage(10, read, prompt - read, 5)}
            exchange.reply.add(json.dumps(reply).encode())
        self.recorder.take(exchange).result()
        return self.seen[-1].comparison

    def close(self):
        self.recorder.close()


@pytest.fixture
def tape(tmp_path):
    with closing(Tape(tmp_path / "recorded")) as tape:
        yield tape


def with_task(talk, task):
    other = talk.fork()
    other.history = [("user", task)]
    return other


def test_a_break_is_put_down_only_to_what_accounts_for_it(tape):
    """Each session is named for its case, and ends in one break."""
    for session, ending in (("given up", {"status": None, "cancelled": True}), ("refused", {"status": 529})):
        talk = Talk("messages")
        tape.say(talk, 0, session=session), tape.say(talk.turn(), 20_000, session=session)
        talk.tools.pop()
        tape.say(talk.turn(), session=session, **ending), tape.say(talk, 0, session=session)

    # A tenth of each prompt follows its last mark, but a quarter of it is lost.
    body = Talk("messages").step(3000).body()
    body["messages"].append({"role": "system", "content": "pear " * 500})
    tape.say(body, 0, session="tail")
    body["messages"].append({"role": "user", "content": [{"type": "text", "text": "More.", **MARK}]})
    tape.say(body, 15_000, session="tail")

    # Only the instructions are marked, but the server reads nine tenths of the whole.
    talk = Talk("messages").step(9000)
    for read in (0, 18_000):
        body = talk.turn().body()
        del body["messages"][-1]["content"][-1]["cache_control"]
        tape.say(body, read, session="unruly")
    assert [tuple(row.values()) for row in query(CAUSES, tape.folder)] == [
        ("given up", "tools_changed", "proven"),
        ("refused", "tools_changed", "proven"),
        ("tail", "provider_miss", "proven"),
        ("unruly", "provider_miss", "proven"),
    ]


def test_nothing_is_proven_across_requests_that_the_relay_did_not_see(tape, tmp_path):
    log, talk = ClaudeLog(), Talk("messages")
    for second, read in ((2, 0), (200, 20_000), (400, 0)):
        log.clock = second
        log.user("Go on.")
        log.reply(f"reply_{second}", usage(10, read, 20_000 - read, 5))
        talk.turn()
        if second != 200:
            tape.second = second - 2
            found = tape.say(talk, read, session="s1")
    log.save(tmp_path / "logs")
    assert found.rule == "idle"
    assert query(CAUSES, tmp_path) == [{"run": "s1", "cause": "unexplained", "basis": "unexplained"}]


@pytest.mark.parametrize("task", ["Summarise the README.", "Read main.py and write a summary of it."])
@pytest.mark.parametrize("own_id", [False, True])
def test_parallel_agents_with_the_same_tools_are_no_edits_of_each_other(tape, task, own_id):
    one = Talk("messages")
    other = with_task(one, task)
    other.system = other.system.replace("3f2a9c1e", "77e0c2ab" if own_id else "3f2a9c1e")
    tape.say(one), tape.say(one.step()), tape.say(other), tape.say(one.step()), tape.say(other.step())
    assert [seen.request.context for seen in tape.seen] == ["main", "main", "agent-1", "main", "agent-1"]
    assert not any(row.get("level") for row in rows_of(tape.folder, "comparison"))
    assert not rows_of(tape.folder, "rotation")


def test_a_sub_agent_that_has_only_its_parents_session_id_gets_a_window_of_its_own(tape):
    parent = Talk("messages").step()
    helper = with_task(parent, "Find the bug.")
    helper.system, helper.tools = "You search code.", helper.tools[:2]
    tape.say(parent, session="s"), tape.say(helper, session="s")
    tape.say(helper.step(), session="s"), tape.say(parent.step(), session="s")
    assert [seen.request.context for seen in tape.seen] == ["main", "agent-1", "agent-1", "main"]
    assert not any(row.get("level") for row in rows_of(tape.folder, "comparison"))


def test_two_sessions_with_one_task_are_no_fork_and_no_change_of_model(tape):
    talk = Talk("messages")
    tape.say(talk, session="one")
    talk.model = "claude-opus-4-8"
    assert tape.say(talk, session="other") is None
    assert not any(row.get("parent_run") for row in rows_of(tape.folder, "run"))


def test_a_summarising_call_makes_no_compaction_unless_messages_then_go(tape):
    talk = Talk("messages").step()
    tape.say(talk, session="s")
    tape.say(talk.fork().turn(), session="s", headers={"x-claude-code-request-class": "compaction"})
    talk.system += " Be kind."
    assert tape.say(talk.turn(), session="s").level == "system"
    assert not rows_of(tape.folder, "rotation")


@pytest.mark.parametrize("told_by", ["its call", "its call, then another session's", "its words"])
def test_a_compaction_that_keeps_only_the_task_is_no_return_to_the_first_request(tape, told_by):
    talk = Talk("messages")
    tape.say(talk, session="s")
    for summary in ("Pears.", "Plums."):
        tape.say(talk.step(), session="s"), tape.say(talk.step(), session="s")
        if told_by == "its words":
            summary = f"Summary of the conversation: {summary}"
        else:
            tape.say(talk.fork().turn(), session="s", headers={"x-claude-code-request-class": "compaction"})
        if "another" in told_by:
            tape.say(Talk("chat"), session="other", api="chat")
        talk.history[1:] = [("user", summary)]
        assert tape.say(talk, session="s").change == "history_replaced"
    assert len(rows_of(tape.folder, "rotation")) == 2 and not rows_of(tape.folder, "context")


@pytest.mark.parametrize("kept", [1, 4])
def test_going_back_after_a_summarising_call_is_still_a_branch(tape, kept):
    talk = Talk("messages")
    tape.say(talk, session="s"), tape.say(talk.step(), session="s"), tape.say(talk.step(), session="s")
    tape.say(talk.fork().turn(), session="s", headers={"x-claude-code-request-class": "compaction"})
    del talk.history[kept:]
    assert tape.say(talk, session="s").level is None
    assert [row["kind"] for row in rows_of(tape.folder, "context")] == ["branch"]
    assert not rows_of(tape.folder, "rotation")


def test_history_that_the_provider_holds_is_not_taken_for_a_change(tape):
    talk, sent = Talk("responses"), {"api": "responses", "session": "s"}
    tape.say(talk, **sent)
    whole = talk.turn().body()
    delta = whole | {"input": whole["input"][-1:]}
    assert tape.say(delta | {"previous_response_id": "reply_2"}, **sent).level is None
    assert tape.say(talk.turn(), **sent) is None
    assert tape.say(delta | {"conversation": "conv_1"}, **sent) is None


def test_a_mark_before_the_last_entry_is_no_look_back(tape):
    talk = Talk("messages").step(3000)
    tape.say(talk)
    body = talk.turn().body()
    del body["messages"][-1]["content"][-1]["cache_control"]
    body["messages"][1]["content"][-1] |= MARK
    assert tape.say(body).rule == "unmarked"


def test_a_request_that_got_no_answer_is_not_called_unreadable(tape):
    tape.recorder.take(Exchange("messages", "", "", CIMultiDict(), Body())).result()
    assert tape.recorder.messages == []


def test_a_rewritten_result_is_known_after_a_redacted_restart(tmp_path):
    talk = Talk("messages").step().turn()
    for text in ("whole", "cleared"):
        talk.history[3] = ("result", f"{talk.history[2][1]}:{text}")
        with closing(Tape(tmp_path, redact=True)) as tape:
            found = tape.say(talk.turn(), session="s")
    assert found.change == "result_rewritten"


def test_a_key_that_the_text_repeats_outlasts_any_number_of_cookies():
    secrets, key = Secrets(), "sk-test-0123456789"
    secrets.blanked({"x-api-key": key}, b"")
    for number in range(200):
        assert secrets.blanked({"Cookie": f"c={number:020}"}, key.encode()) == b"[credential]"
    assert secrets.blanked({}, b"%020d" % 0) == b"0" * 20
