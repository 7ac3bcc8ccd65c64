"""Gemini CLI: logs that it really wrote, against its provider's count, and then what they do not show."""

import hashlib
import json
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from ledgerpress.readers.discovery import discover, discover_usual
from ledgerpress.records import Context, Description, Message, Note, Request, Rotation, Run, ToolCall
from support import query, report, write_jsonl
from support.bills import faults, tokens_of
from support.claude_logs import ms, stamp
from support.records import only, read, states_at

CASES = Path(__file__).with_name("gemini")
# The calls, by number, that a JSON document does not keep: retried empty replies, and a rewound one.
LOST = {"headless-0.38.2": {8, 9, 10, 11}, "interactive-0.38.2": {3}}


def logs(case):
    return CASES / case / "input"


@pytest.mark.parametrize("case", sorted(path.parent.name for path in CASES.glob("*/provider.json")))
def test_each_logged_call_counts_once_as_the_provider_reported_it(case):
    calls = json.loads((CASES / case / "provider.json").read_text())["calls"]
    right = [
        (
            call["kind"] == "subagent",
            call["promptTokenCount"] - call["cachedContentTokenCount"] + call["toolUsePromptTokenCount"],
            call["cachedContentTokenCount"],
            call["candidatesTokenCount"] + call["thoughtsTokenCount"],
            call["model"],
        )
        for number, call in enumerate(calls, 1)
        if call["kind"] != "compaction" and number not in LOST.get(case, ())
    ]
    records = read(logs(case))
    subagents = {row.context for row in only(records, Context) if row.kind == "subagent"}
    own = [row for row in only(records, Request) if row.output and not row.inherited]
    found = [
        (row.context in subagents, row.input_fresh, row.cache_read, row.output, row.model) for row in own
    ]
    assert sorted(found) == sorted(right)
    # A compression takes two calls. Without a screen, the older version leaves no trace of one.
    compressions = sum(call["kind"] == "compaction" for call in calls) // 2 * (case != "headless-0.38.2")
    assert [row.kind for row in only(records, Rotation)] == ["compaction"] * compressions
    # The interactive script types /compress once, before the one that fires by itself.
    triggers = ["manual", None] if "interactive" in case else [None] * compressions
    assert [row.trigger for row in only(records, Rotation)] == triggers
    unmetered = [row.kind for row in only(records, Request) if row.output is None]
    assert sorted(unmetered) == ["compaction"] * compressions + ["conversation"] * ("interactive" in case)
    assert len(only(records, Run)) == (1 if "headless" in case else 2)
    assert faults(records) == []
    assert discover([logs(case)]).unrecognised == []


def test_an_upgraded_and_then_imported_session_is_billed_once():
    totals = report(logs("upgraded-0.72.0"))["totals"]
    # Four calls: 410 fresh at $2 a million, 22,000 cached at $0.20, and 50 output with 14 thoughts at $12.
    assert (totals["requests"], totals["inherited_requests"], totals["is_floor"]) == (4, 0, False)
    assert totals["usd"] == Decimal("0.005988")
    imported = min(logs("upgraded-0.72.0").rglob("*.jsonl"))
    assert [row.inherited for row in only(read(imported), Request)] == [True, True, True, False]


@pytest.mark.parametrize("version", ["0.45.2", "0.72.0"])
def test_a_rewind_is_a_branch_and_a_compression_keeps_the_latest_turns(version):
    records = read(min(logs(f"interactive-{version}").rglob("*.jsonl")))
    requests = [row for row in only(records, Request) if row.output]
    assert [row.context for row in requests] == ["main"] * 3 + ["branch-1"] * 3
    assert [row.preceded_by for row in requests] == ["user", "tool_result", *["user"] * 4]
    before, after = (states_at(records, row.position, "branch-1") for row in requests[3:5])
    assert "A wrong turn" not in before
    assert (before["Open the notes"], before["alpha\n"]) == ("visible", "visible")
    assert (after["Open the notes"], after["alpha\n"], after["A better turn"]) == (
        "absent",
        "absent",
        "visible",
    )
    assert [note.text for note in only(records, Note)] == [
        "<state_snapshot>The notes say alpha.</state_snapshot>"
    ] * 2
    typed = [row.text for row in only(records, Message) if row.role == "user"]
    assert typed == [
        "Open the notes",
        "A wrong turn",
        "A better turn",
        "This is refused",
        "A large answer",
        "Carry on",
    ]


# The oldest does not say which call started a sub-agent.
AGENT_TYPES = {"0.38.2": None, "0.45.2": "clerk", "0.72.0": "clerk"}


@pytest.mark.parametrize("version", AGENT_TYPES)
def test_a_resume_repeats_nothing_and_a_named_file_brings_its_subagent(version):
    [session] = logs(f"headless-{version}").glob("*/chats/session-*")
    records = read(session)
    assert [row.address for row in only(records, ToolCall) if row.context == "main"] == [
        "notes.txt",
        "absent.txt",
        None,
        "notes.txt",
        "notes.txt",
    ]
    results = [row for row in only(records, Message) if row.role == "tool_result" and row.context == "main"]
    assert [row.status for row in results] == ["ok", "error", "ok", "ok", "ok"]
    assert [(row.kind, row.agent_type) for row in only(records, Context)] == [
        ("subagent", AGENT_TYPES[version])
    ]
    assert states_at(records, results[2].position)["Open both files"] == "visible"


def test_it_is_found_at_home_and_says_how_to_reopen(home):
    shutil.copytree(logs("headless-0.72.0"), home / ".gemini/tmp")
    (home / ".gemini/tmp/project/logs.json").write_text('[{"sessionId": "a", "type": "user"}]')
    found, places = discover_usual()
    assert (len(found.sources), found.unrecognised, places) == (1, [], [("gemini-cli", home / ".gemini/tmp")])
    [row] = query("FROM sessions", home / ".gemini/tmp")
    assert (row["title"], row["reopen"]) == (
        "Open both files",
        f"cd /project && gemini --resume {row['run']}",
    )


def test_a_subagent_or_its_session_that_is_absent_is_known_spend(tmp_path):
    shutil.copytree(logs("headless-0.72.0"), tmp_path, dirs_exist_ok=True)
    [child] = tmp_path.glob("*/chats/*/*.jsonl")
    assert [kind for kind, _ in faults(read(child))] == ["incomplete"]
    child.unlink()
    assert [kind for kind, _ in faults(read(tmp_path))] == ["incomplete"]


@pytest.mark.parametrize("version", ["0.45.2", "0.72.0"])
def test_copies_and_pieces_read_as_the_whole(version, tmp_path):
    def bill(path):
        rows = only(read(path), (Request, Rotation))
        return [(type(row), row.key, row.context, row.at_ms, getattr(row, "output", None)) for row in rows]

    whole = min(logs(f"interactive-{version}").rglob("*.jsonl"))
    lines = whole.read_text().splitlines(keepends=True)
    cut = next(number for number, line in enumerate(lines) if "A large answer" in line)
    for name, text in {
        "s.b.jsonl": lines[:cut],
        "s.a.jsonl": lines[cut:],
        "early.jsonl": lines[: cut - 3],
    }.items():
        (tmp_path / name).write_text("".join(text))
    assert bill(tmp_path) == bill(whole)


def header(**more):
    folder = hashlib.sha256(b"/src/app").hexdigest()
    return {"sessionId": "s", "projectHash": folder, "startTime": stamp(0)} | more


def said(at, kind, content, **more):
    return {"id": f"m{at}", "timestamp": stamp(at), "type": kind, "content": content} | more


def reply(at, prompt=100, **more):
    return said(
        at, "gemini", "", **{"model": "gemini-2.5-flash", "tokens": {"input": prompt, "output": 5}} | more
    )


def result(output):
    return [{"functionResponse": {"id": "c", "response": {"output": output}}}]


def call(name, output="A long file", **arguments):
    return [{"id": "c", "name": name, "args": arguments, "status": "success", "result": result(output)}]


def test_masked_output_is_a_rotation_and_a_search_is_an_unmetered_call(tmp_path):
    masked = {"$patch": {"updates": [{"id": "m3", "content": result("Gone")}]}}
    rows = [
        header(),
        said(1, "user", "What is a <state_snapshot>?"),
        reply(2, toolCalls=call("google_web_search", file_path="/src/app/lib/a.py")),
        said(3, "user", result("A long file")),
        masked,
        masked,
        reply(9),
        {"$set": {"summary": "Snapshots"}},
    ]
    records = read(write_jsonl(tmp_path / "s.jsonl", rows))
    requests = only(records, Request)
    assert [(row.kind, row.output) for row in requests] == [
        ("conversation", 5),
        ("tool", None),
        ("conversation", 5),
    ]
    assert (requests[2].at_ms, requests[2].ended_ms) == (ms(3), ms(9))
    assert [row.kind for row in only(records, Rotation)] == ["stub"]
    assert states_at(records, requests[2].position)["A long file"] == "absent"
    assert [(row.title, row.project) for row in only(records, Description)] == [("Snapshots", "/src/app")]


def test_older_documents_split_a_reply_and_give_a_subagent_its_parents_id(tmp_path):
    messages = [
        said(1, "user", "Go"),
        reply(2),
        reply(3, tokens=None, toolCalls=call("ls")),
        reply(4, tokens=None),
    ]
    (tmp_path / "a.json").write_text(json.dumps(header(messages=messages), indent=2))
    (tmp_path / "b.json").write_text(json.dumps(header(messages=[reply(5, 70)], kind="subagent")))
    (tmp_path / "idle.json").write_text(json.dumps(header(sessionId="idle", messages=[]), indent=2))
    records = read(tmp_path)
    assert tokens_of(records) == [(100, 0, 0, 5), (None,) * 4, (70, 0, 0, 5)]
    assert [row.run for row in only(records, (Run, Context))] == ["s", "s"]


@pytest.mark.parametrize(
    ("spoil", "prompts"),
    [
        (lambda text: text[:-40], [100, 222]),
        (lambda text: text[: text.rindex("]")], [100, 222, 300]),
        (lambda text: text.replace(": 222", ": 222 oops"), [100, 300]),
        (lambda text: text.replace(": 222", ": -222"), [100, 300]),
        (lambda text: text.replace(": 222", ': 222, "cached": 223'), [100, 300]),
    ],
)
def test_a_damaged_document_gives_its_whole_messages(tmp_path, spoil, prompts):
    text = json.dumps(header(messages=[reply(1), reply(2, 222), reply(3, 300)]), indent=2)
    (tmp_path / "s.json").write_text(spoil(text))
    records = read(tmp_path)
    assert [row.input_fresh for row in only(records, Request)] == prompts
    assert only(records, Request)[0].line == 6
    assert [kind for kind, _ in faults(records)] == ["damage"]


def test_a_cancelled_reply_is_unmetered_and_a_cancelled_tool_is_no_call(tmp_path):
    reply = {
        "type": "gemini",
        "content": "",
        "model": "gemini-2.5-pro",
        "tokens": {"input": 100, "output": 1},
    }
    asked, cancelled = {"type": "user", "content": "Go."}, {"type": "info", "content": "Request cancelled."}
    answered = {"type": "user", "content": result("Done.")}
    said = [asked, cancelled, asked, reply, cancelled, asked, reply, answered, cancelled]
    rows = [row | {"id": f"m{at}", "timestamp": stamp(at)} for at, row in enumerate(said)]
    header = {"sessionId": "s1", "projectHash": "0" * 64, "startTime": stamp(0)}
    records = read(write_jsonl(tmp_path / "chats/session-1.jsonl", [header, *rows]))
    calls = [(row.status, row.output) for row in only(records, Request)]
    assert calls == [("aborted", None), ("ok", 1), ("ok", 1), ("aborted", None)]


def test_a_break_just_after_a_resume_has_that_cause(tmp_path):
    warm = {"tokens": {"input": 9_000, "cached": 8_900, "output": 1}}
    lines = [header(), said(1, "user", "One"), reply(2, 9_000), said(3, "user", "Two"), reply(4) | warm]
    lines += [said(4.1, "user", "Stop"), said(4.2, "info", "Request cancelled.")]
    lines += [{"$set": {"sessionId": header()["sessionId"]}}, said(5, "user", "Three"), reply(6, 9_000)]
    lines += [said(7, "user", "Four"), reply(8, 9_000)]
    path = write_jsonl(tmp_path / "session-1.jsonl", lines)
    causes = query("SELECT cause FROM cache_breaks ORDER BY request", path)
    assert [row["cause"] for row in causes] == ["restart", "unexplained"]


@pytest.mark.parametrize(("output", "is_floor"), [("Subagent 'scout' finished.", True), ("A file", False)])
def test_a_subagent_with_no_id_and_no_log_makes_a_floor(tmp_path, output, is_floor):
    lines = [header(), said(1, "user", "Look"), reply(2, toolCalls=call("scout", output)), reply(3)]
    assert report(write_jsonl(tmp_path / "session-1.jsonl", lines))["totals"]["is_floor"] == is_floor


@pytest.mark.parametrize(
    ("tool", "error", "is_floor"),
    [
        ("codebase_investigator", "No.", True),
        ("codebase_investigator", "params are wrong", False),
        ("read_file", "No.", False),
    ],
)
def test_a_subagent_that_failed_with_no_log_makes_a_floor(tmp_path, tool, error, is_floor):
    outcome = {"status": "error", "result": [{"functionResponse": {"response": {"error": error}}}]}
    failed = [each | outcome for each in call(tool)]
    lines = [header(), said(1, "user", "Look"), reply(2, toolCalls=failed), reply(3)]
    assert report(write_jsonl(tmp_path / "session-1.jsonl", lines))["totals"]["is_floor"] == is_floor
