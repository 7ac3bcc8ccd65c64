"""Stores, unused tools and misses."""

import pytest

from ledgerpress.records import Answer, Miss, OfferedTool
from support import EVIDENCE, needs_evidence
from support.memory import ledger, loose_tables, pick, say, use
from support.pi_logs import PiLog


def store(log, action, address, status="ok"):
    use(log, "store", {}, "text", status, action=action, address=address)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    with ledger(folder, "a", arm="a") as log:
        for tool in ("store", "notepad"):
            log.write(OfferedTool(run="a", tool=tool))
        store(log, "read", "secret/url", "missed")
        store(log, "write", "secret/url")
        store(log, "write", "secret/ftp", "refused")
        store(log, "write", "secret/url", "unchanged")
        store(log, "read", "secret/tls")  # positions 17 to 20
        log.write(Answer(run="a", question="q", outcome="correct", asked_at=16, answered_at=21))
    with ledger(folder, "b", arm="b", conditions={"misses": "recorded"}) as log:
        store(log, "write", "secret/url")
        store(log, "write", "secret/dns")
        memory = "/home/me/.claude/projects/-repo/memory/MEMORY.md"
        use(log, "Read", {"file_path": memory}, "text", address=memory)
    with ledger(folder, "c", arm="c", completed=False, conditions={"workload": "task"}) as log:
        first = say(log, "One.")
        log.event(Miss, step="s1", fact="secret port", kind="value")
        log.rotation("slide", [first])
        say(log, "Two.")
        log.event(Miss, step="s2", fact="secret port", kind="value")
        log.event(Miss, step="s2", fact="rule", kind="rule")
    parent = PiLog("parent")
    parent.tool("pi_canon", {"action": "write", "path": "x.c", "body": "x"}, "Wrote x.")
    parent.save(folder)
    fork = parent.fork("fork")
    fork.tool("pi_canon", {"action": "read", "path": "x.h"}, "x")
    fork.save(folder)
    (folder / "reported.csv").write_text(
        "run,store_reads,store_writes,exam_store_reads\nr,904,340,40\nplain,0,0,\n"
    )
    return loose_tables(
        [folder], "store_calls", "stores", "store_overlap", "tool_use", "misses", "miss_totals"
    )


def test_calls_along_the_run(tables):
    columns = "request access address_number at_exam reads_so_far writes_so_far"
    assert pick(tables["store_calls"], columns, run="a") == [
        (1, "read", 1, False, 1, 0),
        (2, "write", 1, False, 1, 1),
        (3, "write", 2, False, 1, 2),
        (4, "write", 1, False, 1, 3),
        (5, "read", 3, True, 2, 3),
    ]


def test_totals_of_a_run(tables):
    columns = "reads writes reads_missed writes_refused writes_unchanged exam_reads exam_writes"
    assert pick(tables["stores"], columns, run="a") == [(2, 3, 1, 1, 1, 1, 0)]
    assert pick(tables["stores"], columns, run="b") == [(1, 2, 0, 0, 0, None, None)]
    assert pick(tables["stores"], columns, grade="reported") == [(904, 340, None, None, None, 40, None)]
    assert pick(tables["stores"], "run", arm="c") == []


def test_addresses_are_counted_and_compared_and_never_shown(tables):
    assert pick(tables["stores"], "addresses addresses_written addresses_shared", run="a") == [(3, 1, 1)]
    assert pick(tables["store_overlap"], "shared overlap", run="a", other_run="b") == [(1, 0.2)]
    assert pick(tables["store_overlap"], "shared overlap", run="a", other_run="fork") == [(0, 0)]
    assert "secret" not in repr(tables)


def test_a_fork_counts_only_its_own_calls(tables):
    assert pick(tables["stores"], "run reads writes", arm="pi") == [("parent", 0, 1), ("fork", 1, 0)]


def test_a_tool_that_was_offered_and_never_called(tables):
    assert pick(tables["tool_use"], "run tool offered calls run_calls", never_called=True) == [
        ("a", "notepad", True, 0, 5)
    ]
    assert pick(tables["tool_use"], "offered", run="b", tool="store") == [(None,)]


def test_misses_are_zero_only_where_the_ledger_records_them(tables):
    assert pick(tables["misses"], "request step fact rotations_before") == [
        (1, "step 1", "fact 1", 0),
        (2, "step 2", "fact 1", 1),
        (2, "step 2", "fact 2", 1),
    ]
    assert pick(tables["miss_totals"], "run misses steps facts first_request") == [
        ("b", 0, 0, 0, None),
        ("c", 3, 2, 2, 1),
    ]
    assert pick(tables["miss_totals"], "workload completed") == [(None, None), ("task", False)]


@needs_evidence
def test_the_canon_sample_has_its_store_counts():
    found = loose_tables([EVIDENCE / "samples" / "pi" / "canon.jsonl"], "stores", "store_calls", "tool_use")
    by_action = dict(pick(found["tool_use"], "action calls", tool="pi_canon"))
    assert by_action == {"read": 4, "write": 4, "journal": 1, "map": 1, "search": 1}
    assert len(pick(found["store_calls"], "call", action="write", status="ok")) == 3
    assert len(pick(found["store_calls"], "call", action="read", status="ok")) == 1
    columns = "reads writes reads_missed writes_refused addresses_written"
    assert pick(found["stores"], columns) == [(6, 5, 3, 1, 3)]
