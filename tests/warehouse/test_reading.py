import json
import os
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from types import SimpleNamespace

import duckdb
import polars as pl
import pytest

import ledgerpress
from ledgerpress import remembered
from ledgerpress.analysis.definitions import definitions, tables_named
from ledgerpress.analysis.tables import EMPTY_WITHOUT_MARK
from ledgerpress.records import Answer, Question
from ledgerpress.warehouse import batches, database, ingest, packing
from ledgerpress.warehouse.relations import RELATIONS
from ledgerpress.workflows.loose import find_logs, open_logs
from support import query, report, run
from support.claude_logs import ClaudeLog, usage
from support.ledgers import RATES, write_ledger
from support.pricing import ledger, with_rates


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that readers were given."""
    names, read = [], packing.read
    monkeypatch.setattr(
        packing, "read", lambda source, **k: names.append(source.files[0].name) or read(source, **k)
    )
    return names


def some_logs(folder, count=3):
    for number in range(count):
        write_ledger(
            folder / "logs" / f"{number}.jsonl", f"run{number}", turns=number + 1, text="A secret plan."
        )
    return with_rates(folder, RATES)


def test_only_new_or_touched_files_are_read_again_and_none_is_hashed(tmp_path, cache, reads, monkeypatch):
    monkeypatch.setattr(ingest, "file_fingerprint", lambda path: pytest.fail(f"{path} was hashed"))
    logs = some_logs(tmp_path)
    before = report(*logs)
    reads.clear()
    assert report(*logs) == before and reads == []
    (tmp_path / "logs" / "0.jsonl").touch()
    write_ledger(tmp_path / "logs" / "new.jsonl", "new", turns=1)
    assert report(*logs)["totals"]["usd"] == before["totals"]["usd"] + Decimal("0.15")
    assert sorted(reads) == ["0.jsonl", "new.jsonl"]


@pytest.mark.parametrize(
    "name", [n for n, sql in definitions().sql.items() if EMPTY_WITHOUT_MARK.search(sql)]
)
def test_a_table_that_is_taken_to_be_empty_is_what_its_query_gives(tmp_path, cache, name):
    with ledger(tmp_path) as log:
        for read in (0, 20_000, 0):
            log.request(input_fresh=21_000 - read, cache_read=read, output=1)
    folder, _, rates = with_rates(tmp_path)
    sql = definitions().sql[name]
    # The second time, its columns are remembered.
    for _ in range(2):
        with open_logs([folder], rates=rates) as tables:
            shortened, worked_out = tables.query(f"FROM {name}"), tables.query(sql)
        assert (shortened.schema, shortened.height, worked_out.height) == (worked_out.schema, 0, 0)


def test_the_pattern_finds_the_same_tables_in_built_in_sql_as_the_parser():
    defined = definitions()
    known = {*defined.sql, *defined.steps, *RELATIONS}
    assert defined.built_in == defined.sql.keys()
    with duckdb.connect() as connection:
        for name, sql in defined.sql.items():
            parsed, found = set(tables_named(connection, sql)), set(defined.read_by(name, connection))
            assert (name, parsed - found, (found - parsed) & known) == (name, set(), set())


def test_a_file_that_is_dated_in_the_future_is_not_waited_for_and_is_known_by_its_hash(
    tmp_path, cache, reads, monkeypatch
):
    logs = some_logs(tmp_path, 1)
    monkeypatch.setattr(remembered, "time", SimpleNamespace(time_ns=lambda: 0, time=lambda: 0))
    assert report(*logs) == report(*logs) and reads == ["0.jsonl"]


def test_an_edit_that_keeps_size_and_time_is_noticed(tmp_path, cache):
    path = tmp_path / "results.csv"
    path.write_text("run,usd\na,1\n")
    stamp = path.stat()
    assert report(path)["totals"]["usd"] == 1
    path.write_text("run,usd\na,2\n")
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert report(path)["totals"]["usd"] == 2


def test_the_cache_of_loose_logs_holds_no_text(tmp_path, cache, monkeypatch):
    logs = some_logs(tmp_path)
    run("report", *logs)
    monkeypatch.setattr("ledgerpress.workflows.loose._LARGE_BYTES", 0)
    run("report", *logs)
    query("FROM log_messages", *logs)
    with ledger(tmp_path, "exam") as log:
        log.write(Question(question="q", run="exam", truth=("A secret truth.",)))
        log.write(Answer(question="q", run="exam", text="A secret truth."))
    assert query("SELECT correct FROM runs WHERE run = 'exam'", *logs) == [{"correct": 1}]
    cached = [str(pl.read_parquet(path).to_dicts()) for path in cache.rglob("*.parquet")]
    assert any("size_bytes" in rows for rows in cached)
    assert not any("secret" in rows for rows in cached)


def test_a_damaged_or_unwritable_cache_changes_nothing(tmp_path, cache):
    logs = some_logs(tmp_path)
    before = report(*logs)
    for name in ("requests.parquet", "contents"):
        [path] = cache.glob(f"*/packs/*/{name}")
        path.write_bytes(path.read_bytes()[:-9] + b"x" * 9)
        assert report(*logs) == before
    shutil.rmtree(cache)
    cache.write_text("not a folder")
    assert report(*logs) == before


def test_two_runs_that_share_keys_by_mistake_are_named(tmp_path):
    for name, tokens in (("a", 100), ("b", 200)):
        with ledger(tmp_path, name) as log:
            log.request(input_fresh=tokens, output=1, key="same")
    assert "has the key but not the size" in report(*with_rates(tmp_path))["notices"][0]


def test_two_different_totals_for_one_run_are_refused(tmp_path):
    for name, usd in (("old", 1), ("new", 2)):
        (tmp_path / f"{name}.csv").write_text(f"run,usd\na,{usd}\n")
    error = run("report", tmp_path, expect=2).stderr
    assert "old.csv" in error and "new.csv" in error


def test_typed_in_totals_give_way_to_the_runs_own_ledger(tmp_path):
    logs = some_logs(tmp_path, 1)
    (tmp_path / "logs" / "results.csv").write_text("run,usd,correct\nrun0,99,3\n")
    assert query("SELECT grade, usd, correct FROM runs", *logs) == [
        {"grade": "recorded", "usd": Decimal("0.15"), "correct": None}
    ]
    assert "better evidence" in report(*logs)["notices"][0]


def test_any_executor_and_the_local_workers_give_the_same_tables(tmp_path, cache, monkeypatch):
    folder, _, rates = some_logs(tmp_path, 4)
    expected = ledgerpress.query("FROM requests", folder, rates=rates)
    monkeypatch.setattr(ingest, "_BATCH_BYTES", 1)
    monkeypatch.setattr(ingest, "_WORKERS_FROM_BYTES", 0)
    with ThreadPoolExecutor(3) as threads:
        for executor in (threads, None):
            shutil.rmtree(cache)
            assert ledgerpress.query("FROM requests", folder, rates=rates, executor=executor).equals(expected)


@pytest.mark.parametrize("portion_bytes", [1, 2**30], ids=["a log each", "one for all"])
def test_workers_that_share_logs_read_each_once_and_keep_it(
    tmp_path, cache, monkeypatch, reads, portion_bytes
):
    logs = some_logs(tmp_path, 9)
    monkeypatch.setattr(ingest, "_WORKERS_FROM_BYTES", 0)
    monkeypatch.setattr(ingest, "cores", lambda: 3)
    monkeypatch.setattr(ingest, "process_pool", ThreadPoolExecutor)
    monkeypatch.setattr(batches, "_PORTION_BYTES", portion_bytes)
    for _cold_then_cached in range(2):
        assert report(*logs)["totals"]["requests"] == sum(range(1, 10))
        assert sorted(reads) == [f"{number}.jsonl" for number in range(9)]


@pytest.mark.parametrize(
    ("command", "races"), [(("report", "--json"), True), (("query", "FROM log_requests"), False)]
)
def test_workers_race_only_where_the_order_of_rows_cannot_show(tmp_path, cache, monkeypatch, command, races):
    monkeypatch.setattr(ingest, "_WORKERS_FROM_BYTES", 0)
    monkeypatch.setattr(ingest, "cores", lambda: 2)
    monkeypatch.setattr(ingest, "process_pool", ThreadPoolExecutor)
    claimed, claim = [], batches._claim
    monkeypatch.setattr(batches, "_claim", lambda mark: claimed.append(mark) or claim(mark))
    run(*command, *some_logs(tmp_path))
    assert bool(claimed) == races


def test_a_worker_that_is_held_up_leaves_the_rest_to_another(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_PORTION_BYTES", 20)
    numbered = [*enumerate("abcde")]
    slow, quick = batches.shared(numbered, dict.fromkeys("abcde", 10), 1, 2, tmp_path / "claims")
    held_up = slow.take()
    assert (next(held_up), [*quick.take()], [*held_up]) == (numbered[0], numbered[2:], [numbered[1]])


@pytest.mark.long
def test_a_cluster_that_loses_a_worker_gives_the_same_tables(tmp_path, cache, monkeypatch):
    distributed = pytest.importorskip("distributed")
    logs = some_logs(tmp_path, 12)
    expected = query("FROM requests", *logs)
    shutil.rmtree(cache)
    monkeypatch.setattr(ingest, "_BATCH_BYTES", 1)
    victim = tmp_path / "victim"

    class DieOnce(distributed.WorkerPlugin):
        """The first worker to start a second batch is killed, with the first one's result in its memory."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 2 and finish == "executing" and not victim.exists():
                victim.write_text(str(os.getpid()))
                threading.Timer(0.005, os.kill, (os.getpid(), 9)).start()

    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "dask")}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.register_plugin(DieOnce())
        sql = ("query", "FROM requests", "--format", "json")
        result = run(*sql, *logs, "--scheduler", cluster.scheduler_address)
        assert int(victim.read_text()) not in client.run(os.getpid).values()
    assert json.loads(result.stdout, parse_float=Decimal) == expected


@pytest.mark.parametrize(
    ("temporary", "cached"), [("it's [a]*?", "[draft]"), ("plain", "a\\[b]")], ids=["pattern", "backslash"]
)
def test_the_names_of_the_cache_and_temporary_folders_do_not_matter(tmp_path, monkeypatch, temporary, cached):
    logs = some_logs(tmp_path, 1)
    (tmp_path / temporary).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / temporary))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / cached))
    for _cold_then_cached in range(2):
        assert query("SELECT count(*) AS n FROM log_requests", *logs) == [{"n": 1}]


def test_copies_of_a_log_count_once_and_each_has_its_notices(tmp_path, cache):
    logs = some_logs(tmp_path, 1)
    with (tmp_path / "logs/0.jsonl").open("a") as log:
        log.write('{"cut short')
    shutil.copytree(tmp_path / "logs", tmp_path / "logs/backup")
    sql = "SELECT count(DISTINCT file) AS files, (SELECT usd FROM totals) AS usd FROM log_notices"
    assert query(sql, *logs) == [{"files": 2, "usd": Decimal("0.15")}]


@pytest.mark.parametrize("asked", ["FROM many", "SELECT len(list(i)) AS n FROM range(5000000) t(i)"])
def test_a_query_that_cannot_spill_is_given_more_memory(tmp_path, monkeypatch, asked):
    """The list takes 40 MB, and the first limit is 20."""
    monkeypatch.setattr(database, "_THREAD_MB", 20 / max(os.cpu_count(), 2))
    monkeypatch.setitem(definitions(()).sql, "many", "SELECT len(list(i)) AS n FROM range(5000000) t(i)")
    limit = "SELECT current_setting('memory_limit') AS size"
    with find_logs(some_logs(tmp_path, 1)[:1]).open(True, packing.Depth.BILL) as tables:
        assert tables.rows(limit) == [{"size": "19.0 MiB"}]
        assert tables.rows(asked) == [{"n": 5_000_000}]
        assert tables.rows(limit) == [{"size": "1.1 GiB"}]


def test_a_log_whose_text_outgrows_the_memory_for_queries_still_has_a_bill(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_MOST_MB", 60)
    log = ClaudeLog("long")
    for turn in range(200):
        log.user(f"{turn} {'x' * 300_000}")
        log.reply(f"reply{turn}", usage(5, 0, 1000 + turn, 10), "Done.")
    log.save(tmp_path / "logs")
    with open_logs([tmp_path / "logs"], eager=True) as tables:
        assert tables.rows("SELECT requests FROM totals") == [{"requests": 200}]
