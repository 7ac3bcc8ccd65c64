import csv
import io
import os
import signal
import subprocess
import sys
import threading
from decimal import Decimal

import polars as pl
import pytest

import ledgerpress
from ledgerpress.analysis import tables
from support import query, report, run
from support.ledgers import RATES, write_ledger
from support.pricing import with_rates
from support.studies import edit, empty_study

KEYS = {
    *("requests", "input_fresh", "cache_read", "cache_write", "output", "rotations", "long_context_requests"),
    *("cache_breaks", "usd", "usd_base", "usd_cache_breaks"),
}


@pytest.fixture
def logs(tmp_path):
    write_ledger(tmp_path / "logs" / "a.jsonl", "a", turns=2, arm="short")
    return with_rates(tmp_path, RATES)


def test_the_json_report_has_the_promised_keys(logs):
    result = report(*logs)
    assert result["totals"].keys() & result["arms"][0].keys() & result["runs"][0].keys() >= KEYS
    assert (result["arms"][0]["arm"], result["runs"][0]["run"], result["notices"]) == ("short", "a", [])
    assert result["totals"]["usd"] == Decimal("0.31")


def test_grades_are_never_pooled(logs):
    (logs[0] / "results.csv").write_text("run,arm,usd\nb,short,5\n")
    result = report(*logs)
    assert result["totals"].keys() >= KEYS and set(result["totals"].values()) == {None}
    by_grade = [("recorded", Decimal("0.31")), ("reported", 5)]
    assert [(row["grade"], row["usd"]) for row in result["grades"]] == by_grade
    assert sorted((row["grade"], row["usd"]) for row in result["arms"]) == by_grade
    assert run("report", *logs).stdout.count("Bill: ") == 2


def test_a_file_that_is_not_a_log_is_listed_on_stderr(logs):
    (logs[0] / "notes.txt").write_text("Buy milk.\n")
    result = run("report", *logs)
    assert "notes.txt: not in a known format" in result.stderr and "notes.txt" not in result.stdout


def test_a_missing_path_or_an_empty_folder_is_bad_input(tmp_path):
    assert "no such file" in run("report", tmp_path / "absent", expect=2).stderr
    assert "no logs" in run("report", tmp_path, expect=2).stderr
    assert "no study.toml" in run("-C", tmp_path, "build", expect=2).stderr


def interrupted_import(_):
    raise ImportError("initialisation failed") from KeyboardInterrupt()


@pytest.mark.parametrize("interrupt", [lambda _: signal.raise_signal(signal.SIGINT), interrupted_import])
def test_an_interruption_is_not_taken_for_a_refusal(logs, monkeypatch, interrupt):
    monkeypatch.setattr("ledgerpress.workflows.search.discover", interrupt)
    assert run("report", *logs, expect=130).output == ""


@pytest.mark.long
def test_the_report_page_replaces_only_its_own(logs, tmp_path):
    for _ in range(2):
        run("report", *logs, "--out", tmp_path / "out")
    page = tmp_path / "out" / "index.html"
    assert "$0.31" in page.read_text()
    page.write_text("<p>Mine.</p>")
    run("report", *logs, "--out", tmp_path / "out", expect=2)
    assert page.read_text() == "<p>Mine.</p>"


def test_text_from_logs_stays_text(tmp_path):
    name = "=cmd()[red]\x1b[2J'); DROP TABLE runs; --"
    write_ledger(tmp_path / "logs" / "a.jsonl", name)
    logs = with_rates(tmp_path, RATES)
    assert query("SELECT run FROM runs", *logs) == [{"run": name}]
    shown = run("query", "SELECT run FROM runs", *logs).stdout
    assert "[red]\\x1b[2J" in shown
    as_csv = run("query", "SELECT run, -usd AS n FROM runs", *logs, "--format", "csv").stdout
    [_, (cell, amount)] = csv.reader(io.StringIO(as_csv))
    assert cell.startswith("'=cmd()") and amount == "-0.48"


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("FROM rnus", "actions, arm_cost_anatomy, "),
        ("SELECT nope FROM runs", "nope"),
        ("SELEC 1", "syntax error"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("COPY (SELECT 1) TO 'out.csv'", "one SELECT"),
        ("SELECT 'x'::INTEGER FROM runs", "Could not convert"),
    ],
)
def test_a_bad_query_gets_one_message(logs, sql, words):
    assert words in run("query", sql, *logs, expect=2).stderr


def test_a_query_names_the_lines_that_it_could_not_read(logs):
    edit(logs[0] / "a.jsonl", '"output":1000', '"output":1')
    assert "a.jsonl:4: " in run("query", "FROM runs", *logs).stderr


def test_sql_reads_no_file(logs):
    assert "disabled" in run("query", f"FROM read_text('{logs[2]}')", *logs, expect=2).stderr


def test_a_query_may_describe_pivot_and_shadow_tables(logs):
    assert {"column_name": "usd"} in query("SELECT column_name FROM (DESCRIBE runs)", *logs)
    assert query("WITH runs AS (SELECT arm FROM runs) FROM runs", *logs) == [{"arm": "short"}]
    assert query("PIVOT (SELECT arm, requests FROM runs) ON arm USING max(requests)", *logs) == [{"short": 2}]
    listed = {row["name"] for row in query("SHOW TABLES", *logs)}
    assert "withdrawals" in listed and not any(name.startswith("_") for name in listed)


def test_a_studys_own_tables_build_on_each_other_and_may_reuse_a_name(logs, tmp_path):
    study = empty_study(tmp_path / "study")
    run("seal", "-C", study, logs[0])
    tables = study / "builders" / "tables"
    tables.mkdir(parents=True)
    (tables / "rotations.sql").write_text("SELECT run, usd * 2 AS twice FROM runs;\n")
    (tables / "cents.sql").write_text("-- In cents.\nSELECT run, twice * 100 AS cents FROM rotations\n")
    assert query(
        "SELECT cents FROM cents, compaction_audit UNION ALL SELECT cents FROM cents", "-C", study
    ) == [{"cents": 62}]
    (tables / "rotations.sql").write_text("SELECT run,\n  nope FROM runs\n")
    assert "builders/tables/rotations.sql:2: " in run("query", "FROM cents", "-C", study, expect=2).stderr
    (tables / "rotations.sql").write_text("FROM cents")
    assert "depends on itself" in run("query", "FROM cents", "-C", study, expect=2).stderr


def test_the_python_api_returns_frames(logs):
    result = ledgerpress.report(str(logs[0]), rates=logs[2])
    assert result.totals["usd"].to_list() == [Decimal("0.31")]
    assert result.runs["run"].to_list() == ["a"] and result.notices.is_empty()
    frame = ledgerpress.query("SELECT request, prompt FROM requests", logs[0])
    assert frame.equals(pl.DataFrame({"request": [1, 2], "prompt": [10_000, 20_000]}))
    with pytest.raises(ledgerpress.InputError, match="no such file"):
        ledgerpress.report("absent")


def test_help_imports_nothing_heavy():
    probe = [sys.executable, "-X", "importtime", "-m", "ledgerpress", "--help"]
    result = subprocess.run(probe, capture_output=True, text=True, check=True)
    imported = {line.rpartition("| ")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert "click" in imported and "deposit" in result.stdout
    assert not imported & {
        "polars",
        "duckdb",
        "altair",
        "weasyprint",
        "jinja2",
        "rich",
        "msgspec",
        "pydantic",
    }


def test_every_column_type_prints_in_every_format(logs):
    sql = """SELECT TIMESTAMP '2026-01-02 01:30' - TIMESTAMP '2026-01-01' AS took, [INTERVAL 2 DAY] AS waits,
        [1, 2]::INT[2] AS pair, '101'::BIT AS bits, union_value(a := 7) AS either, 'ab'::BLOB AS "a""b" """
    texts = {"took": "1 day 01:30:00", "waits": "[2 days]", "bits": "101", "either": "7", 'a"b': "ab"}
    assert query(sql, *logs) == [texts | {"pair": [1, 2]}]
    printed = run("query", sql, "--format", "csv", *logs).stdout
    assert list(csv.DictReader(io.StringIO(printed))) == [texts | {"pair": "[1, 2]"}]
    assert "1 day 01:30:00" in run("query", sql, *logs).stdout


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELECT to_timestamp(1780000000000) AS sent", "sent has a date outside the years"),
        ("SELECT if(range < 250000, range::VARCHAR, 'late')::INT FROM range(300000)", "'late'"),
        ("SELECT '\udcff'", "not valid UTF-8"),
    ],
)
def test_an_answer_that_cannot_be_given_gets_one_message(logs, sql, words):
    assert words in run("query", sql, *logs, expect=2).stderr


def test_progress_needs_no_stderr(logs, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert ledgerpress.query("SELECT count(*) FROM log_requests", logs[0]).item() == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_query_that_is_running(logs, monkeypatch, stop):
    answer = tables.result_frame

    def stopped(*arguments):
        threading.Timer(0.1, os.kill, (os.getpid(), stop)).start()
        return answer(*arguments)

    monkeypatch.setattr(tables, "result_frame", stopped)
    endless = "FROM range(1000000000000) WHERE range < 300000 OR hash(range) = 1"
    assert run("query", endless, *logs, expect=130).output == ""
