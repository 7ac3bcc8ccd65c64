"""OpenCode: its counting rules, and that its database is left exactly as it was."""

import gzip
import json
import shutil

import pytest

from ledgerpress.readers import discovery
from ledgerpress.records import ClientTotal, Context, Message, Note, Notice, Request, Rotation, Run, ToolCall
from support import query, run
from support.bills import noticed, tokens_of, totals
from support.claude_logs import ms
from support.opencode_logs import SECRET, Database, tokens
from support.pi_logs import PiLog
from support.records import only, read, states_at

UNMETERED = (None, None, None, None)


@pytest.fixture
def db(tmp_path):
    return Database(tmp_path)


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("version", "model", "total", "output"),
    [
        ("1.3.2", "gpt-5.5", {"total": 170}, 70),
        ("1.17.0", "gpt-5.5", {"total": 150}, 50),
        ("1.3.15", "gpt-5.5", {}, 50),
        ("1.3.16", "gpt-5.5", {}, 70),
        ("1.10.0", "gpt-5.5", {}, 70),
        ("1.0.0", "gemini-2.5-pro", {}, 70),
    ],
)
def test_reasoning_is_added_to_output_only_where_it_was_kept_apart(db, version, model, total, output):
    db.session("s1", version=version)
    db.reply("m1", "s1", 1, tokens(100, 50, 20, **total), model=model, cost=9.5)
    (request,) = only(read(db.close()), Request)
    assert (request.output, request.reasoning, request.usd, request.client_usd) == (output, 20, None, 9.5)


def test_steps_repeat_their_message_unless_there_are_several(db):
    db.session("s1")
    steps = [{"type": "step-finish", "tokens": tokens(fresh, 1)} for fresh in (10, 20, 30)]
    db.reply("m1", "s1", 1, tokens(10, 1), steps[:1])
    db.reply("m2", "s1", 2, tokens(30, 1), steps[1:])
    db.reply("m3", "s1", 3, tokens(), error={"name": "MessageAbortedError"})
    db.reply("m4", "s1", 4, None, error={"name": "APIError"})
    records = read(db.close())
    assert tokens_of(records) == [(10, 0, 0, 1), (20, 0, 0, 1), (30, 0, 0, 1), UNMETERED, UNMETERED]
    assert [request.status for request in only(records, Request)[3:]] == ["aborted", "error"]


def test_parallel_subagents_that_match_exactly_are_both_counted(db):
    db.session("s1")
    for name in ("left", "right"):
        db.session(name, 1, parent_id="s1")
        db.reply(f"m-{name}", name, 2, tokens(100, 10), agent="clerk")
    records = read(db.close())
    assert len({request.key for request in only(records, Request)}) == 2
    assert {(c.run, c.context) for c in only(records, Context)} == {("s1", "left"), ("s1", "right")}
    assert [c.agent_type for c in only(records, Context)] == ["clerk", "clerk"]
    assert [one.run for one in only(records, Run)] == ["s1"]


@pytest.mark.parametrize("deleted", [False, True])
def test_copies_in_forks_count_once_whether_or_not_the_original_remains(db, deleted):
    for session, at in [("s1", 0), ("f1", 50), ("f2", 60)][deleted:]:
        own = 200 if at else 0
        db.session(session, at, title="Work (fork #1)" if at else "Work", tokens_input=130 + own)
        db.reply(f"{session}-1", session, 1, tokens(100))
        db.message(f"{session}-2", session, 2, "user", [{"type": "compaction", "auto": True}])
        db.reply(f"{session}-3", session, 3, tokens(30), summary=True, parentID=f"{session}-2", finish="stop")
        if own:
            db.reply(f"{session}-4", session, at + 1, tokens(own))
    names = ("requests", "input_fresh", "rotations", "inherited_requests")
    assert totals(db.close(), names=names) == (4, 530, 1, 2 * deleted)
    records = read(db.path)
    assert {one.parent_run for one in only(records, Run) if one.run != "s1"} == {None if deleted else "s1"}
    assert [total.input_fresh for total in only(records, ClientTotal) if total.run != "s1"] == [200, 200]


def test_a_session_is_a_run_once_it_has_a_message(db):
    db.session("empty")
    db.session("unanswered")
    db.user("m1", "unanswered", 1, "Hello?")
    assert [one.run for one in only(read(db.close()), Run)] == ["unanswered"]


def test_old_rows_in_a_session_that_is_no_fork_are_flagged(db):
    db.session("s1", 50, title="Imported")
    db.reply("m1", "s1", 1, tokens(100, 10))
    records = read(db.close())
    assert only(records, Request)[0].inherited
    assert noticed(records, "imported")


def test_an_upgraded_database_prefers_the_old_rows_and_knows_their_lossy_copies(db):
    db.session("s1", version="1.3.2")
    db.reply("m1", "s1", 1, tokens(100, 50, 20, total=150))
    db.message("m2", "s1", 2, "user", [{"type": "compaction", "auto": False}])
    db.reply("m3", "s1", 3, tokens(30, 5), summary=True, parentID="m2", finish="stop")
    db.session("s1", table="session_v2", version="1.3.2")
    db.session("f1", 50, table="session_v2", version="2.2.5", fork_session_id="s1")
    for session, prefix in (("s1", "m"), ("f1", "copy")):
        db.row(f"{prefix}1", session, 1, "assistant", tokens=tokens(100, 50, 20))
        db.row(f"{prefix}2", session, 3, "compaction", status="completed", summary="Summary")
    db.row("m4", "s1", 70, "assistant", tokens=tokens(400, 50, 20))
    names = ("requests", "input_fresh", "output", "rotations", "unmetered")
    assert totals(db.close(), names=names) == (3, 530, 50 + 5 + 70, 1, 0)


def test_only_a_completed_compaction_rotates_and_it_keeps_its_tail(db):
    db.session("s1", table="session_v2", tokens_input=1000, tokens_output=9, tokens_reasoning=1, cost=0.5)
    db.row("m1", "s1", 1, "user", text="Old")
    db.row("m2", "s1", 2, "user", text="Recent")
    db.row("m3", "s1", 3, "assistant", tokens=tokens(100, 1), content=[text("Reply")])
    db.row("m4", "s1", 4, "compaction", status="failed", tokens=tokens(200, 2))
    done = {"status": "completed", "reason": "auto", "summary": "Summary", "metadata": {"keepID": "m2"}}
    db.row("m5", "s1", 5, "compaction", tokens=tokens(300, 3), **done)
    db.row("m6", "s1", 6, "compaction-preview", tokens="unknown shape")
    db.row("m7", "s1", 7, "assistant", tokens=tokens(50, 1))
    records = read(db.close())
    _, failed, summarising, after = only(records, Request)
    (rotation,) = only(records, Rotation)
    assert (failed.kind, failed.status, failed.summed, failed.model) == (
        "compaction",
        "error",
        True,
        "gpt-5.5",
    )
    assert (summarising.position, rotation.trigger) == (rotation.position - 1, "auto")
    assert states_at(records, after.position) == {
        "Old": "absent",
        "Recent": "visible",
        "Reply": "visible",
        "Summary": "visible",
    }
    assert [(t.context, t.input_fresh, t.output, t.usd) for t in only(records, ClientTotal)] == [
        ("main", 1000, 10, 0.5)
    ]
    assert {notice.kind for notice in only(records, Notice)} == {"assumption"}


def test_tools_pruning_and_the_prompt_that_follows_a_summary(db):
    db.session("s1")
    db.user("m1", "s1", 1, "Look")
    pruned = {
        "status": "completed",
        "input": {"filePath": "a.py"},
        "output": "code",
        "time": {"compacted": ms(3)},
    }
    failed = {
        "status": "completed",
        "input": {"command": "make"},
        "output": "broken",
        "metadata": {"exit": 2},
    }
    tools = [
        {"type": "tool", "tool": "read", "state": pruned},
        {"type": "tool", "tool": "bash", "state": failed},
    ]
    db.reply("m2", "s1", 2, tokens(100, 1), tools)
    db.reply("m3", "s1", 4, tokens(90, 1))
    db.message("m4", "s1", 5, "user", [{"type": "compaction", "auto": True}])
    db.reply("m5", "s1", 6, tokens(80, 9), [text("Summary")], summary=True, parentID="m4", finish="stop")
    db.message("m6", "s1", 7, "user", [text("Go on") | {"synthetic": True}])
    records = read(db.close())
    second = only(records, Request)[1]
    assert [(call.tool, call.address) for call in only(records, ToolCall)] == [
        ("read", "a.py"),
        ("bash", None),
    ]
    assert [(m.role, m.status) for m in only(records, Message) if m.text] == [
        ("user", None),
        ("tool_result", "ok"),
        ("tool_result", "error"),
        ("injected", None),
    ]
    assert states_at(records, second.position) == {"Look": "visible", "code": "absent", "broken": "visible"}
    assert second.preceded_by == "tool_result"
    assert [rotation.kind for rotation in only(records, Rotation)] == ["stub", "compaction"]
    assert [note.text for note in only(records, Note)] == ["Summary"]


@pytest.mark.parametrize(
    "data", [json.dumps({"tokens": tokens(-1)}), json.dumps({"tokens": tokens(1.5)}), "{", None]
)
def test_a_damaged_row_is_named_and_the_rest_is_read(db, data):
    db.session("s1")
    db.reply("m1", "s1", 1, tokens(100, 10))
    db.insert("message", id="m2", session_id="s1", time_created=ms(2), data=data)
    records = read(db.close())
    assert tokens_of(records) == [(100, 0, 0, 10)]
    assert [(notice.kind, notice.line) for notice in only(records, Notice)] == [("damage", 2)]


def test_the_old_json_storage_is_read_and_yields_to_the_database(tmp_path):
    def put(name, value):
        path = tmp_path / "storage" / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value, indent=2))

    put("session/project/ses_1", {"id": "ses_1", "version": "1.0.0", "time": {"created": ms(0)}})
    for n in (1, 2):
        reply = {
            "role": "assistant",
            "modelID": "gpt-5.5",
            "time": {"created": ms(n)},
            "tokens": tokens(n, 5, 2),
        }
        put(f"message/ses_1/msg_{n}", {"id": f"msg_{n}", "sessionID": "ses_1"} | reply)
        put(f"part/msg_{n}/prt_{n}", {"id": f"prt_{n}", "sessionID": "ses_1"} | text(f"Reply {n}"))
    records = read(tmp_path)
    assert tokens_of(records) == [(1, 0, 0, 5), (2, 0, 0, 5)]
    assert [message.text for message in only(records, Message)] == ["Reply 1", "Reply 2"]
    db = Database(tmp_path)
    db.session("ses_1", version="1.0.0")
    db.reply("msg_2", "ses_1", 2, tokens(200, 5))
    db.close()
    assert tokens_of(read(tmp_path)) == [(1, 0, 0, 5), (200, 0, 0, 5)]


def state(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.mark.parametrize("beside", [(), ("-wal",), ("-wal", "-shm")])
def test_the_write_ahead_log_is_honoured_and_nothing_is_touched(tmp_path, beside):
    db = Database(tmp_path / "live", wal=True)
    db.session("s1")
    db.reply("m1", "s1", 1, tokens(100, 10))
    if not beside:
        db.close()
    folder = tmp_path / "a copy?#%"
    folder.mkdir()
    for ending in ("", *beside):
        shutil.copy(f"{db.path}{ending}", folder)
    before = state(folder)
    assert tokens_of(read(folder / "opencode.db")) == [(100, 0, 0, 10)]
    assert discovery.discover([folder]).unrecognised == []
    assert state(folder) == before
    db.close()


def test_a_row_that_is_only_in_the_write_ahead_log_is_not_lost_to_the_cache(tmp_path):
    db = Database(tmp_path, wal=True)
    db.session("s1")
    db.reply("m1", "s1", 1, tokens(100, 10))
    assert totals(db.path) == (1, 100, 10)
    db.reply("m2", "s1", 2, tokens(200, 20))
    assert totals(db.path) == (2, 300, 30)
    db.close()


def test_a_compressed_database_is_read(db, tmp_path):
    db.session("s1")
    db.reply("m1", "s1", 1, tokens(100, 10))
    packed = tmp_path / "backup.db.gz"
    packed.write_bytes(gzip.compress(db.close().read_bytes()))
    assert tokens_of(read(packed)) == [(100, 0, 0, 10)]


def test_a_broken_database_is_refused_and_another_programs_is_listed(db, tmp_path):
    db.session("s1")
    db.reply("m1", "s1", 1, tokens(100, 10))
    other = Database(tmp_path / "other")
    other.connection.executescript("DROP TABLE part; DROP TABLE session_message")
    other.close()
    content = db.close().read_bytes()
    assert discovery.discover([tmp_path]).unrecognised == [other.path]
    db.path.write_bytes(content[:5000])
    assert "the database cannot be read" in run("report", db.path, expect=2).stderr


def test_nothing_outside_the_session_tables_reaches_the_records(db):
    db.session("s1")
    db.reply("m1", "s1", 1, tokens(100, 10))
    assert SECRET not in repr(read(db.close()))
    assert not discovery.formats()["opencode"].copyable


def test_an_undone_reply_is_billed_from_its_last_event_on_a_branch(db):
    """The session's sums have been lowered by it, so they hide nothing."""
    db.session("s1", tokens_input=400, tokens_output=4)
    for n in (1, 2, 3):
        db.reply(f"m{n}", "s1", n, tokens(100 * n, n))
    db.undo("s1", "m2")
    records = read(path := db.close())
    [branch] = only(records, Context)
    calls = [(request.input_fresh, request.context) for request in only(records, Request)]
    assert (branch.kind, calls) == ("branch", [(100, "main"), (200, branch.context), (300, "main")])
    assert totals(path, names=("input_fresh", "is_floor")) == (600, False)
    assert query("SELECT tokens_hidden FROM client_totals", path) == [{"tokens_hidden": 0}]


def test_what_was_undone_is_read_as_it_was_and_a_forks_copy_counts_once(db):
    db.session("s1")
    db.session("s2", 50, title="Work (fork #1)")
    for session in ("s1", "s2"):
        db.reply(f"{session}a", session, 1, tokens(9_000, 1), agent="build")
        db.reply(f"{session}b", session, 2, tokens(100, 1, read=9_000), agent="build")
        db.reply(f"{session}c", session, 3, tokens(9_200, 1), agent="plan")
        db.message(f"{session}d", session, 4, "user", [{"type": "compaction", "auto": False}])
        db.reply(f"{session}e", session, 5, tokens(700, 70), summary=True, parentID=f"{session}d")
        db.reply(f"{session}f", session, 6, tokens(), error={"name": "MessageAbortedError"})
    db.undo("s1", "s1c", "s1d", "s1e", "s1f")
    db.reply("s1g", "s1", 60, tokens(9_300, 1), agent="build")
    names = ("requests", "input_fresh", "unmetered", "rotations", "inherited_requests")
    path = db.close()
    assert totals(path, names=names) == (5, 28_300, 1, 1, 0)
    # The session itself never changed its agent or compacted.
    causes = query("SELECT cause FROM cache_breaks ORDER BY request", path)
    assert [row["cause"] for row in causes] == ["setting_change", "unexplained"]


def test_damaged_events_cost_only_what_was_undone(db):
    db.session("s1")
    db.reply("m1", "s1", 1, tokens(100, 1))
    db.reply("m2", "s1", 2, tokens(200, 2))
    db.undo("s1", "m2")
    [(page,)] = db.connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'event'")
    [(page_bytes,)] = db.connection.execute("PRAGMA page_size")
    with (path := db.close()).open("r+b") as file:
        file.seek((page - 1) * page_bytes)
        file.write(bytes(page_bytes))
    assert totals(path, names=("input_fresh", "is_floor")) == (100, True)


def test_a_users_command_is_no_call_but_an_unfinished_step_is(db):
    shell = {"type": "tool", "tool": "bash", "state": {"status": "completed", "input": {}, "output": "a.txt"}}
    db.session("s1")
    db.reply("m1", "s1", 1, tokens(), [shell])
    db.reply("m2", "s1", 2, tokens(), [{"type": "step-start"}, shell])
    records = read(db.close())
    assert [(request.at_ms, request.status) for request in only(records, Request)] == [(ms(2), "aborted")]
    assert len(only(records, ToolCall)) == 2


def test_a_break_on_a_change_of_agent_is_put_down_to_it(db):
    db.session("s1")
    for at, (agent, cached) in enumerate((("build", 0), ("build", 9_000), ("plan", 0))):
        db.reply(f"m{at}", "s1", at, tokens(9_000 + at - cached, 1, read=cached), agent=agent)
    assert "a setting changed (agent)" in run("report", db.close(), "--session", "s1").stdout


def test_a_table_from_before_its_rows_were_numbered_is_read(db):
    db.session("s1")
    db.reply("m1", "s1", 1, tokens(100, 1))
    db.row("m2", "s1", 2, "model-switched")
    db.connection.execute("ALTER TABLE session_message DROP COLUMN seq")
    assert totals(db.close(), names=("input_fresh", "is_floor")) == (100, False)


def test_a_database_of_an_unknown_version_does_not_stop_the_other_logs(db, tmp_path):
    db.session("s1")
    db.reply("m1", "s1", 1, tokens(100, 1))
    db.connection.execute("ALTER TABLE message DROP COLUMN time_created")
    assert noticed(read(db.close()), "unknown version (no such column: time_created)")
    other = PiLog()
    other.reply(fresh=7, output=1)
    other.save(tmp_path)
    assert totals(tmp_path, names=("input_fresh", "is_floor")) == (7, True)


@pytest.mark.parametrize(
    ("version", "fields", "fresh"),
    [
        ("1.0.61", {}, 300),
        ("1.0.61", {"finish": "stop"}, 1_000),
        ("1.0.61", {"model": "claude-sonnet-4-5", "provider": "anthropic"}, 1_000),
        ("1.0.61", {"model": "claude-sonnet-4-5", "provider": "gateway"}, 300),
        ("1.0.98", {}, 1_000),
    ],
)
def test_early_versions_count_cache_reads_in_the_input_too(db, version, fields, fresh):
    db.session("s1", version=version, tokens_input=1_000, tokens_cache_read=700, tokens_output=1)
    db.reply("m1", "s1", 1, tokens(1_000, 1, read=700), **fields)
    names = ("input_fresh", "cache_read", "is_floor")
    assert totals(db.close(), names=names) == (fresh, 700, False)


def test_a_turn_that_is_mirrored_under_other_ids_counts_once(db):
    db.session("s1")
    for turn, at in enumerate((10, 20)):
        # The second was killed before its end was written.
        used, times = (
            tokens(100 * (turn + 1), 1),
            {"created": ms(at + 1), "completed": None if turn else ms(at + 3)},
        )
        db.user(f"u{turn}", "s1", at, "Go")
        db.reply(f"m{turn}", "s1", at + 1, used, time=times)
        db.row(f"evt_u{turn}", "s1", at, "user", text="Go")
        db.row(f"evt_m{turn}", "s1", at + 2, "assistant", tokens=used)
        # Between the turns and after them, a later version's own.
        db.row(f"asked{turn}", "s1", at + 4, "user", text="More")
        db.row(f"own{turn}", "s1", at + 5, "assistant", tokens=tokens(1_000, 1))
    assert totals(db.close(), names=("requests", "input_fresh")) == (4, 2_300)


def test_a_users_command_that_a_later_fork_copied_is_no_call(db):
    shell = {"type": "tool", "name": "bash", "state": {"status": "completed", "input": {}}}
    db.session("s1", at=10, table="session_v2")
    db.row(
        "m1",
        "s1",
        1,
        "assistant",
        tokens=tokens(),
        content=[shell],
        time={"created": ms(1), "completed": ms(2)},
    )
    db.row("m2", "s1", 11, "assistant", tokens=tokens(100, 1))
    assert totals(db.close(), names=("requests", "is_floor")) == (1, False)
