"""What each rotation dropped, on ledgers small enough to audit by eye."""

import json
from decimal import Decimal

import pytest

from ledgerpress.records import Note
from ledgerpress.topics.memory.strings import exact_strings, kind_of
from ledgerpress.warehouse import workers
from support import EVIDENCE, needs_evidence, query
from support.memory import ledger, loose_tables, pick, say, use
from support.pi_logs import PiLog

TABLES = ("compaction_audit", "dropped_messages", "dropped_text", "survival", "arm_survival")
CONFIG = "retry_limit = 4821 in maxRetries, see lib/net.c"


@pytest.mark.parametrize(
    ("text", "strings"),
    [
        (
            "See `lib/a.c`, ./lib/b.h and README.md.",
            {"lib/a.c": "path", "lib/b.h": "path", "README.md": "path"},
        ),
        ("(https://example.org/a/b)", {"https://example.org/a/b": "path"}),
        ("this.maxRetries = retry_limit;", {"maxRetries": "identifier", "retry_limit": "identifier"}),
        ("KV-4821 on gpt-5.6-sol", {"KV-4821": "identifier", "gpt-5.6-sol": "identifier"}),
        ("12,000 rows, 250ms, 3.14.", {"12,000": "number", "250ms": "number", "3.14": "number"}),
        ("Stage 12 is well-known, and/or e.g. Paris.", {}),
        ("   120→x = 1\n121\ty\nlib/a.c:122: z", {"lib/a.c": "path"}),
        ('{"text": "one\\nlib/a.c\\ttwo"}', {"lib/a.c": "path"}),
        ("aB3" * 100, {}),
    ],
)
def test_exact_strings(text, strings):
    assert {string: kind_of(string) for string in exact_strings(text)} == strings


def write_simple(folder):
    with ledger(folder, "simple", arm="simple") as log:
        log.message("system", "The limit is called maxRetries.")
        gone = [
            log.message("user", "Never touch the vendor folder."),
            log.message("user", "Keep port 8443 open, and ticket OPS-77123 too"),
            *use(log, "read", {"file_path": "etc/app.toml"}, CONFIG),
            say(log, "Read it."),
        ]
        log.message("user", "Now look at lib/net.c")
        summary = "Rule: **never touch the vendor folder**. Port 8443. Read /repo/etc/app.toml; limit 48210."
        log.rotation("compaction", gone, summary=summary)
        use(log, "read", {"file_path": "etc/app.toml"}, CONFIG)
        use(log, "read", {"file_path": "other"}, "OPS-77123 new_name_one new_name_two")
        say(log, "Done.")


def write_chain(folder, name, kept):
    """Eight codes arrive, and each summary keeps the first few of those that the last one kept."""
    codes = [f"KV-100{number}" for number in range(8)]
    with ledger(folder, name, arm="chain") as log:
        window = [log.message("user", " ".join(codes)), say(log, "Noted.")]
        for count in kept:
            window = [log.rotation("compaction", window, summary=" ".join(codes[:count])), say(log, "Next.")]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    write_simple(folder)
    write_chain(folder, "halves", [4, 2, 1])
    write_chain(folder, "keeps", [8, 6])
    with ledger(folder, "reread") as log:
        first = log.rotation("compaction", use(log, "read", {}, "KV-1000"), summary="KV-1000")
        log.rotation("compaction", [first, *use(log, "read", {}, "KV-1000")], summary="KV-1000")
    with ledger(folder, "slide") as log:
        log.rotation("slide", [log.message("user", "Always use KV-1000 for the tests.")])
        use(log, "archive", {}, '{"hit": "user said\\nAlways use KV-1000 for the tests."}', action="search")
    with ledger(folder, "encrypted") as log:
        log.rotation("compaction", [log.message("user", "Use KV-1000")])
        log.event(Note, kind="summary")
    with ledger(folder, "untraced") as log:
        log.message("user", "Use KV-1000")
        log.rotation("compaction", summary="Something.")
    log = PiLog("folds")
    result = log.tool("read", {}, "KV-1000 KV-1001")
    log.reply(10)
    log.fold("f1", "Has KV-1000", [result])
    log.reply(10)
    log.fold("f2", "Earlier work", folds=["f1"])
    log.reply(10)
    log.save(folder)
    fork = log.fork("fork")
    fork.reply(10)
    fork.save(folder)
    log = PiLog("branches")
    log.user("Use KV-1000")
    start = log.reply(10)
    for summary in ("Nothing.", "KV-1000"):
        log.leaf = start
        log.compact(summary)
        log.reply(10)
    log.save(folder)
    return loose_tables([folder], *TABLES)


def test_what_left_and_what_was_kept(tables):
    # Left: etc/app.toml; OPS-77123, retry_limit; 8443, 4821. The window still has lib/net.c and maxRetries.
    columns = (
        "messages paths paths_kept identifiers identifiers_kept numbers numbers_kept fidelity recoverable"
    )
    assert pick(tables["compaction_audit"], columns, run="simple") == [(5, 1, 1, 2, 0, 2, 1, 0.4, False)]


def test_the_users_messages(tables):
    assert pick(tables["compaction_audit"], "user_messages user_messages_kept", run="simple") == [(2, 1)]
    assert pick(tables["dropped_messages"], "kept strings strings_kept refetched line", run="simple") == [
        (True, 0, 0, False, 4),
        (False, 2, 1, False, 5),
    ]
    assert pick(tables["dropped_messages"], "kept refetched", run="slide") == [(False, True)]


def test_a_result_that_is_mostly_new_is_no_refetch(tables):
    # The reread is 47 bytes, or 12 tokens. Two uncached requests carry it, at $5 a million.
    assert pick(tables["compaction_audit"], "strings_refetched refetches usd_refetch", run="simple") == [
        (3, 1, Decimal("0.00012"))
    ]


def test_only_the_private_table_quotes(tables):
    assert pick(tables["dropped_text"], "kind text kept refetched", run="simple")[1:] == [
        ("user_message", "Never touch the vendor folder.", True, False),
        ("user_message", "Keep port 8443 open, and ticket OPS-77123 too", False, False),
        ("identifier", "OPS-77123", False, True),
        ("identifier", "retry_limit", False, True),
        ("number", "4821", False, True),
    ]
    assert pick(tables["dropped_text"], "kind text", run="simple")[0][1].startswith("Rule: **never")
    published = repr([rows for name, rows in tables.items() if name != "dropped_text"])
    assert not any(word in published for word in ("vendor", "OPS-", "KV-", "app.toml"))


def test_survival_compounds(tables):
    columns = "compactions strings kept survival survival_if_constant"
    assert pick(tables["survival"], columns, run="halves") == [
        (1, 8, 4, 0.5, 0.5),
        (2, 4, 2, 0.25, 0.25),
        (3, 2, 1, 0.125, 0.125),
    ]
    # 12 of 16, then 8 of 12; only one run had a third, which kept 1 of 2. Pooled, f is 21 of 30.
    assert pick(tables["arm_survival"], f"runs {columns}", arm="chain") == [
        (2, 1, 16, 12, 0.75, 0.7),
        (2, 2, 12, 8, 0.5, 0.49),
        (1, 3, 2, 1, 0.25, 0.343),
    ]


def test_a_string_that_is_seen_raw_again_starts_over(tables):
    assert pick(tables["survival"], "compactions strings kept", run="reread") == [(1, 2, 2)]


def test_no_summary_keeps_nothing_and_a_hidden_one_is_unknown(tables):
    columns = "strings strings_kept fidelity user_messages user_messages_kept"
    assert pick(tables["compaction_audit"], columns, run="slide") == [(1, 0, 0, 1, 0)]
    assert pick(tables["compaction_audit"], columns, run="encrypted") == [(1, None, None, 1, None)]
    assert pick(tables["compaction_audit"], columns, run="untraced") == [(None,) * 5]


def test_a_nested_brief_is_a_second_summary_and_a_fork_repeats_neither(tables):
    assert pick(
        tables["compaction_audit"], "kind messages strings strings_kept recoverable", run="folds"
    ) == [
        ("commit", 1, 2, 1, True),
        ("commit", 0, 1, 0, True),
    ]
    assert pick(tables["survival"], "compactions survival", run="folds") == [(1, 0.5), (2, 0)]
    assert pick(tables["compaction_audit"], "rotation", run="fork") == []


def test_each_branch_has_its_own_window(tables):
    assert pick(tables["compaction_audit"], "strings strings_kept", run="branches") == [(1, 0), (1, 1)]


def test_workers_give_the_same_audit_in_the_same_order(tmp_path, monkeypatch):
    write_simple(tmp_path)
    for kept in range(1, 6):
        write_chain(tmp_path, f"chain-{kept}", [kept])
    alone = query("FROM dropped_text", tmp_path)
    pools = []
    pool = workers.process_pool
    monkeypatch.setattr(workers, "process_pool", lambda count: pools.append(count) or pool(count))
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(workers, "_MOST_TASKS_WAITING", 2)
    monkeypatch.setattr("ledgerpress.topics.memory.audit._WORKERS_FROM_BYTES", 0)
    assert query("FROM dropped_text", tmp_path) == alone
    kept = query("SELECT strings_kept FROM compaction_audit WHERE run LIKE 'chain%' ORDER BY run", tmp_path)
    assert [row["strings_kept"] for row in kept] == [1, 2, 3, 4, 5]
    assert pools == [2, 2]


@needs_evidence
def test_both_compactions_of_the_real_session_are_audited():
    path = EVIDENCE / "real" / "pi" / "before-compaction.jsonl"
    entries = dict(enumerate(map(json.loads, path.read_bytes().splitlines()), 1))
    found = loose_tables([path], *TABLES)
    assert pick(found["compaction_audit"], "line") == [(360,), (629,)]

    first_line = 2
    for audit in found["compaction_audit"]:
        compaction = entries[audit["line"]]
        # The index counts the header as 0, so it is also the line of the last entry that left.
        lines = range(first_line, compaction["firstKeptEntryIndex"] + 1)
        first_line = lines.stop
        users = [(line,) for line in lines if entries[line].get("message", {}).get("role") == "user"]
        assert pick(found["dropped_messages"], "line", rotation=audit["rotation"]) == users
        assert 0 < audit["strings_kept"] < audit["strings_refetched"] < audit["strings"]
        assert audit["usd_refetch"] > 0

        quoted = pick(found["dropped_text"], "kind text line", rotation=audit["rotation"])
        assert quoted[0] == ("summary", compaction["summary"], audit["line"])
        paths = [(text, line) for kind, text, line in quoted if kind == "path"]
        assert paths
        for text, line in paths:
            assert text in json.dumps(entries[line])
            assert f"`{text}`" not in compaction["summary"]


def test_a_second_copy_of_what_the_window_holds_is_no_refetch_for_its_footer(tmp_path):
    body = " ".join(f"name_{number}" for number in range(100))
    with ledger(tmp_path, "copied") as log:
        gone = use(log, "read", {"file_path": "a"}, f"{body} [lines 1603 of 2377]")
        log.rotation("compaction", [*gone], summary="A file was read.")
        for text in (body, f"{body} [lines 1603 of 2377]"):
            use(log, "read", {"file_path": "a"}, text)
        say(log, "Done.")
    audited = query("SELECT strings_refetched, refetches FROM compaction_audit", tmp_path)
    assert audited == [{"strings_refetched": 102, "refetches": 1}]
