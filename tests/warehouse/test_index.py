"""The private index is a cache: whatever happens to it or to the logs, no answer changes."""

import copy
import errno
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import pytest

from ledgerpress import fingerprint
from ledgerpress.analysis.definitions import definitions
from ledgerpress.analysis.narrowing import Narrowed
from ledgerpress.analysis.tables import PER_RUN_MARK
from ledgerpress.errors import ToolchainError
from ledgerpress.readers import lines
from ledgerpress.warehouse import database, index, ingest, packing
from ledgerpress.warehouse.database import Warehouse
from ledgerpress.warehouse.packing import Depth
from ledgerpress.warehouse.relations import RELATIONS
from ledgerpress.workflows import loose
from support import EVIDENCE, REPOSITORY, codex_logs, report, run, wait_for
from support.claude_logs import MODEL, ClaudeLog, ms, stamp, tool_use, usage
from support.ledgers import write_ledger
from support.pi_logs import PiLog
from support.pricing import ledger

pytestmark = pytest.mark.long

SECRET = "A secret plan."
PER_RUN = sorted(name for name, sql in definitions().sql.items() if PER_RUN_MARK in sql)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(loose, "_LARGE_BYTES", 0)
    return tmp_path / "cache" / "ledgerpress"


@pytest.fixture
def redone(monkeypatch):
    """For each use of the index that derived only some sources, their names."""
    parts, part = [], Warehouse.part

    def noted(whole, numbers, *schema):
        parts.append(sorted(whole.numbered[number].source.files[0].stem for number in numbers))
        return part(whole, numbers, *schema)

    monkeypatch.setattr(Warehouse, "part", noted)
    return parts


def work(log, turns=1):
    """Each turn comes after the cache has expired, and reads one file again."""
    for _ in range(turns):
        name, log.clock = f"{log.session}-{len(log.rows)}", log.clock + 600
        log.user("Go on")
        log.reply(
            name, usage(5, 0, 60_000 + 5000 * len(log.rows), 10), tool_use(name, "Read", file_path=SECRET)
        )
        log.result(name, SECRET * 100)
        log.reply(f"{name}b", usage(5, 60_000 + 5000 * len(log.rows), 400, 2), SECRET, stop=None)
    return log


@pytest.fixture
def logs(tmp_path):
    """Enough other work that a few sessions are the smaller part of it."""
    folder = tmp_path / "logs"
    for number in range(4):
        work(ClaudeLog(f"other{number}", clock=number), 12).save(folder)
    return folder


def settled():
    """A file is remembered only once its clock has moved on."""
    time.sleep(0.03)


def derived(folder, indexed=True, names=PER_RUN):
    with loose.find_logs([folder]).open(True, Depth.SHAPE, summed=indexed) as tables:
        rows = {name: tables.rows(f"FROM {name}") for name in (*names, "totals", "notices")}
    return {name: sorted(found, key=repr) if name[0] == "_" else found for name, found in rows.items()}


def test_only_what_changed_and_its_relatives_are_derived_again_and_every_row_is_the_same(logs, redone):
    parent, lone = work(ClaudeLog("parent"), 2), work(ClaudeLog("lone", clock=-5000), 2)
    parent.cost_state(900_000, 50, 5.0)
    parent.save(logs)
    derived(logs)
    fork = work(parent.fork("a-fork", marked=False))
    fork.save(logs), lone.save(logs)
    assert derived(logs) == derived(logs, indexed=False)
    (logs / "parent.jsonl").unlink()
    assert derived(logs) == derived(logs, indexed=False)
    assert redone == [["a-fork", "lone", "parent"], ["a-fork"]]


def test_a_conversion_gives_way_to_its_log_when_only_they_are_derived(logs, redone):
    before = report(logs)["totals"]["requests"]
    work(ClaudeLog("twice")).save(logs)
    metrics = {"prompt_tokens": 9, "completion_tokens": 1}
    step = {"step_id": 1, "source": "agent", "message": "", "metrics": metrics}
    agent = {"name": "claude-code", "version": "2", "model_name": MODEL}
    trajectory = {"schema_version": "ATIF-v1.7", "session_id": "twice", "agent": agent, "steps": [step]}
    (logs / "trajectory.json").write_text(json.dumps(trajectory))
    assert report(logs)["totals"]["requests"] == before + 2
    assert redone == [["trajectory", "twice"]]


def test_sessions_that_were_indexed_apart_are_derived_together_once_they_meet(logs, tmp_path, redone):
    parent = work(ClaudeLog("parent"), 2)
    first, second = parent.save(logs), work(parent.fork("fork")).save(tmp_path / "elsewhere")
    alone = report(logs)["totals"]["requests"], report(second)["totals"]["requests"]
    together = report(logs, second)["totals"]
    assert (alone, together["requests"], together["inherited_requests"]) == ((100, 6), 102, 0)
    assert redone == [[second.stem, first.stem]]


@pytest.mark.parametrize("options", [(), ("--json", "--by", "day")])
def test_a_report_after_one_log_grew_opens_no_other_and_derives_nothing_whole(
    logs, redone, monkeypatch, options
):
    growing, rollout = work(ClaudeLog("growing")), codex_logs.Rollout()
    rollout.record("r1", codex_logs.usage(1000, output=1))
    growing.save(logs), rollout.save(logs), write_ledger(logs / "own.jsonl", "own", turns=1)
    shutil.copytree(next((REPOSITORY / "tests/readers/gemini").glob("*/input")), logs / "gemini")
    settled()
    run("report", logs, *options)
    work(growing).save(logs)
    opened, whole = set(), set()
    open_log, content, make = lines.io.FileIO, ingest.file_fingerprint, Warehouse.make

    class Watched(open_log):
        def __init__(self, path):
            opened.add(path.name)
            super().__init__(path)

    monkeypatch.setattr(lines.io, "FileIO", Watched)
    monkeypatch.setattr(ingest, "file_fingerprint", lambda path: opened.add(path.name) or content(path))
    monkeypatch.setattr(
        Warehouse, "make", lambda self, name: whole.add((self.schema, name)) or make(self, name)
    )
    summary = run("report", logs, *options).output
    assert (opened, redone) == ({"growing.jsonl"}, [["growing"]])
    # If this fails, the summary reads a new table of events: sum it by run first, in one marked `per run`.
    assert [name for schema, name in whole if schema == "main" and RELATIONS[name].is_event] == []
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    assert run("report", logs, *options).output == summary


def test_a_table_that_is_asked_for_after_the_prepared_ones_were_kept_is_kept_too(logs, cache, monkeypatch):
    monkeypatch.setattr("ledgerpress.analysis.tables.cores", lambda: 2)
    with loose.find_logs([logs]).open(True, Depth.SHAPE, summed=True) as tables:
        tables.prepare(["_call_counts"])
        wait_for(lambda: list(cache.glob("rows/*/contents")))
        tables.rows("FROM _tool_sums")
    with loose.find_logs([logs]).open(True, Depth.SHAPE, summed=True) as tables:
        monkeypatch.setattr(Warehouse, "make", lambda _, name: pytest.fail(f"{name} was read again"))
        assert tables.rows("SELECT sum(results) AS results FROM _tool_sums") == [{"results": 4 * 12}]


@pytest.mark.parametrize("options", [(), ("--json",), ("--by", "tool"), ("--json", "--by", "model")])
def test_a_first_report_is_kept_once(logs, cache, options):
    run("report", logs, *options)
    assert len(list((cache / "rows").iterdir())) == 1


def test_a_breakdown_by_tool_derives_nothing_the_second_time(logs, monkeypatch):
    with monkeypatch.context() as crowded:
        crowded.setattr(Warehouse, "has_room", False)
        first = run("report", logs, "--by", "tool").output
    monkeypatch.setattr("ledgerpress.analysis.tables.cores", lambda: 2)
    made, make = set(), Warehouse.make
    monkeypatch.setattr(Warehouse, "make", lambda self, name: made.add(name) or make(self, name))
    assert run("report", logs, "--by", "tool").output == first
    assert [name for name in made if RELATIONS[name].is_event] == []


@pytest.fixture
def forked_later(logs):
    """A session begins two days after the other work, and its fork a day later. Returns that day."""
    parent = work(ClaudeLog("parent", clock=2 * 86_400), 2)
    fork = parent.fork("a-fork")
    fork.clock += 86_400
    parent.save(logs), work(fork).save(logs)
    (logs / "cut.jsonl").write_text('{"type":"summary","summary":"s","leafUuid":"u"}\n{"type":\n{}\n')
    with ledger(logs.parent, "timeless") as log:
        log.request(input_fresh=1000, output=1, at_ms=None)
    return stamp(fork.clock)[:10]


@pytest.mark.parametrize("options", [(), ("--json", "--by", "tool"), ("--json", "--until", "2099-01-01")])
def test_a_filter_derives_only_its_sessions_and_their_relatives(
    logs, forked_later, redone, monkeypatch, options
):
    asked = ("report", logs, "--notices", "--timezone", "UTC", "--since", forked_later, *options)
    first, second = run(*asked).output, run(*asked).output
    assert redone == [["a-fork", "parent"]] * 2
    assert "for lack of a time: 1 request" in first and "cut.jsonl:2" in first
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    assert first == second == run(*asked).output


def test_every_table_of_a_period_is_the_same_from_its_sessions_alone(logs, forked_later, redone):
    def tables_of(indexed):
        with loose.find_logs([logs]).open(True, Depth.SHAPE, summed=indexed) as tables:
            part = Narrowed(tables, ["a-fork"], (ms(2 * 86_400), ms(4 * 86_400)))
            return {name: part.rows(f'FROM "{name}"') for name in tables.published}

    alone = tables_of(indexed=True)
    assert redone == [["a-fork", "parent"]]
    assert alone == tables_of(indexed=False) and alone["totals"][0]["requests"] == 2


@pytest.mark.parametrize("is_empty", [False, True])
def test_the_page_of_a_period_reads_no_other_text(logs, forked_later, tmp_path, monkeypatch, is_empty):
    def page():
        since = "2099-01-01" if is_empty else forked_later
        said = run(
            "report", logs, "--notices", "--timezone", "UTC", "--since", since, "--out", tmp_path / "out"
        )
        return said.output, (tmp_path / "out" / "index.html").read_bytes()

    in_full, read = set(), packing.read

    def noted(source, bill_only):
        in_full.update([] if bill_only or source.results_only else [source.files[0].stem])
        return read(source, bill_only)

    monkeypatch.setattr(packing, "read", noted)
    of_few = page()
    assert in_full == {"cut", "timeless", *([] if is_empty else ["a-fork", "parent"])}
    monkeypatch.setattr(loose, "_LARGE_BYTES", 2**30)
    assert of_few == page()


def test_logs_are_not_read_again_under_another_spelling_of_their_path(logs, cache):
    run("report", logs), run("report", logs / ".." / logs.name)
    assert len(list((cache / "packs").iterdir())) == 1


def test_a_rewritten_file_new_rates_and_new_code_are_noticed(logs, tmp_path, monkeypatch):
    def fresh(*options):
        totals = report(logs, *options)["totals"]
        return totals["input_fresh"], totals["usd"]

    settled()
    assert fresh()[0] == 4 * 24 * 5
    path = logs / "other0.jsonl"
    before = path.stat()
    with path.open("r+b") as file:
        content = file.read().replace(b'"input_tokens": 5', b'"input_tokens": 7')
        file.seek(0), file.write(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert fresh()[0] == 3 * 24 * 5 + 24 * 7
    rates = tmp_path / "rates.toml"
    rates.write_text(
        f'[[card]]\nmodel = "{MODEL}"\ninput = 1e4\ncache_read = 0\ncache_write = 0\noutput = 0\n'
    )
    assert fresh("--rates", rates) == (528, Decimal("5.28"))
    monkeypatch.setattr(ingest, "code_fingerprint", lambda: fingerprint.fingerprint("a later release"))
    monkeypatch.setattr("ledgerpress.readers.claude_code.replies._BYTES_PER_TOKEN", 1)
    # Each placeholder reply is sixteen bytes with its quotes, and logs two tokens.
    assert report(logs)["totals"]["output_missing"] == 4 * 12 * 14


def test_it_is_private_holds_no_transcript_and_is_not_believed_when_damaged(logs, cache):
    settled()
    summary = run("report", logs).output
    kept = list(cache.rglob("*"))
    assert {"answers", "rows.duckdb"} <= {path.name for path in kept}
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (cache, *kept)} == {0}
    for path in (path for path in kept if path.name in ("answers", "rows.duckdb")):
        content = path.read_bytes()
        assert b"secret" not in content
        path.write_bytes(content.replace(b"other1", b"other2"))
        assert path.read_bytes() != content
    assert run("report", logs).output == summary


@pytest.mark.parametrize("can_link", [True, False])
def test_deleting_it_during_a_run_changes_no_answer_then_or_later(logs, cache, monkeypatch, can_link):
    def on_another_disk(*_):
        raise OSError(errno.EXDEV, "another disk")

    def then_deleted(*given):
        packed = read(*given)
        shutil.rmtree(cache, ignore_errors=True)
        return packed

    settled()
    summary, read = run("report", logs).output, database.ingest
    with monkeypatch.context() as patch:
        patch.setattr(database, "ingest", then_deleted)
        patch.setattr(os, "link", os.link if can_link else on_another_disk)
        patch.setattr(ingest, "write_pack", lambda *_: pytest.fail("the logs were read again"))
        assert run("report", logs).output == summary
    assert run("report", logs).output == summary and "96 requests" in summary


def test_a_pack_that_is_lost_from_the_temporary_folder_is_an_error(logs):
    with pytest.raises(ToolchainError), loose.find_logs([logs]).open(True, Depth.SHAPE) as tables:
        for file in tables._warehouse.scratch.rglob("requests.parquet"):
            file.unlink()
        tables.rows("FROM totals")


def test_a_summary_and_a_bill_leave_each_others_rows(logs, redone):
    growing = work(ClaudeLog("growing"))
    growing.save(logs), settled()
    run("report", logs), report(logs)
    work(growing).save(logs)
    run("report", logs), report(logs)
    assert redone == [["growing"]] * 2


def test_segments_do_not_pile_up(logs, cache, monkeypatch):
    monkeypatch.setattr(index, "_MOST_SEGMENTS", 2)
    monkeypatch.setattr(index, "_SEGMENTS_LEFT_ALONE", 1)
    for number in range(6):
        work(ClaudeLog(f"new{number}")).save(logs)
        with loose.find_logs([logs]).open(True, Depth.BILL, summed=True) as tables:
            assert len(tables.rows("SELECT DISTINCT run FROM _call_counts")) == 5 + number
    assert len(list((cache / "rows").iterdir())) <= 4


def test_a_log_that_changes_while_it_is_read_is_not_kept(logs, monkeypatch):
    log = work(ClaudeLog("busy"))
    shorter, write_pack = copy.deepcopy(log), ingest.write_pack
    log.save(logs)
    with monkeypatch.context() as patch:
        patch.setattr(ingest, "write_pack", lambda *given: work(log).save(logs) and write_pack(*given))
        assert report(logs)["totals"]["requests"] == 100
    shorter.save(logs)
    assert report(logs)["totals"]["requests"] == 98


def test_it_survives_kills_and_runs_at_once(logs):
    def start():
        command = [sys.executable, "-m", "ledgerpress", "report", "--json", logs]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    log = ClaudeLog("growing")
    began = time.monotonic()
    start().communicate()
    whole_s = time.monotonic() - began
    for turn in range(1, 7):
        work(log).save(logs)
        victim, *others = start(), start(), start()
        time.sleep(whole_s * turn / 4)
        victim.send_signal(signal.SIGKILL)
        victim.communicate()
        for process in others:
            assert json.loads(process.communicate()[0])["totals"]["requests"] == 96 + 2 * turn


def test_reading_only_tool_results_gives_the_tool_costs_of_a_full_reading(logs):
    claude, pi = work(ClaudeLog("compacted"), 2), PiLog()
    claude.compact("Summary")
    work(claude).save(logs)
    pi.user()
    for turn in range(3):
        pi.tool("read", {"path": "a.py"}, SECRET * 50, read=1000 * turn, write=1000)
        if turn == 1:
            pi.compact("Summary")
    pi.reply(10, 3000, output=5)
    pi.save(logs / "pi.jsonl")
    real = [EVIDENCE / "real-claude-code/input/-Users-livi-workspace-mis", EVIDENCE / "samples/pi"]
    found, answers = loose.find_logs([logs, *filter(Path.exists, real)]), []
    for depth in (Depth.SHAPE, Depth.TEXT):
        with found.open(True, depth) as tables:
            answers.append(tables.rows("FROM _tool_sums JOIN _fetched_again USING (run) ORDER BY run, tool"))
    assert answers[0] == answers[1]
    assert {"Read", "read"} <= {row["tool"] for row in answers[0] if row["usd"]}
