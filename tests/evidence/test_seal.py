import hashlib
import json
import shutil
from decimal import Decimal
from pathlib import Path

import bagit
import pytest

from ledgerpress.evidence.inventory import inventory
from ledgerpress.study import load_study
from ledgerpress.workflows import intake
from support import EVIDENCE, fold_runs, needs_evidence, opencode_logs, query, report, run
from support.ledgers import RATES, write_ledger
from support.pi_logs import PiLog
from support.studies import append, edit, empty_study, findings, snapshot

VERSION_1 = Path(__file__).with_name("version-1")


@pytest.fixture
def study(tmp_path):
    return empty_study(tmp_path / "study")


@pytest.fixture
def log(tmp_path):
    return write_ledger(tmp_path / "logs" / "one.jsonl", "one")


def seal(study, *arguments, expect=0):
    return run("seal", "-C", study, *arguments, expect=expect)


def bag(study):
    return snapshot(study / "data/sealed")


def files(study):
    return inventory(load_study(study)).files


def catalog(study):
    return json.loads(bag(study)["ledgerpress.json"])


def test_the_bag_is_valid_and_holds_the_log_under_its_hash(study, log):
    (log.parent / "notes.txt").write_text("not a log")
    result = seal(study, log.parent, "--arm", "a", "--model", "m")
    bagit.Bag(str(study / "data/sealed")).validate()
    (sealed,) = files(study)
    assert sealed.name == f"data/sealed/data/{hashlib.sha256(log.read_bytes()).hexdigest()[:12]}/one.jsonl"
    assert (sealed.path.read_bytes(), sealed.arm, sealed.model) == (log.read_bytes(), "a", "m")
    assert f"seal hash {hashlib.sha256(bag(study)['manifest-sha256.txt']).hexdigest()}" in result.stdout
    assert "notes.txt: not recognised" in result.stderr
    assert "whole transcripts" in result.stderr


def test_the_same_evidence_gives_the_same_bag_in_any_order_and_place(tmp_path, study, log):
    other = write_ledger(tmp_path / "two.jsonl", "two")
    seal(study, log, other)
    elsewhere = empty_study(tmp_path / "elsewhere")
    seal(elsewhere, other)
    seal(elsewhere, shutil.copy(log, tmp_path))
    assert bag(elsewhere) == bag(study)


def test_the_same_bytes_again_change_nothing_even_under_another_name(study, log):
    seal(study, log, "--arm", "a")
    before = bag(study)
    assert "already sealed" in seal(study, shutil.copy(log, log.with_name("copy.jsonl")), log).stdout
    assert "already sealed, with the arm 'a'" in seal(study, log, "--arm", "b", expect=2).stderr
    assert bag(study) == before


def test_a_grown_log_keeps_both_versions_and_counts_each_request_once(tmp_path, study, log):
    seal(study, log)
    seal(study, write_ledger(tmp_path / "later" / "one.jsonl", "one", turns=4))
    assert len(files(study)) == 2
    assert query("select requests, usd from runs", "-C", study) == [{"requests": 4, "usd": Decimal("0.66")}]


def test_what_is_sealed_is_what_was_checked_though_the_log_changes(study, log, monkeypatch):
    checked, copy = log.read_bytes(), intake.copy_whole

    def copy_then_spoil(file, target):
        copy(file, target)
        append(file, "not a record\n")

    monkeypatch.setattr(intake, "copy_whole", copy_then_spoil)
    seal(study, log)
    assert [file.path.read_bytes() for file in files(study)] == [checked]


def test_damage_is_refused_whole_unless_it_is_accepted_and_recorded(tmp_path, study, log):
    write_ledger(log.with_name("a-good-one.jsonl"), "good")
    edit(log, '"output":1000', '"output":1001')
    refusal = seal(study, log.parent, expect=2).stderr
    assert f"{log}:4: damaged" in refusal
    assert "--accept-damage" in refusal
    assert sorted(path.name for path in (study / "data").iterdir()) == ["rates.toml"]
    seal(study, log, "--accept-damage")
    assert catalog(study)["sources"][0]["accepted_damage"][0]["line"] == 4
    assert [(found["line"], found["refuse"]) for found in findings(study, "--only", "chains")] == [(4, False)]


def test_totals_and_simulations_are_sealed_with_no_warning(tmp_path, study):
    (tmp_path / "results.csv").write_text("run,usd\nr,1\n")
    simulated = write_ledger(tmp_path / "l", "s", grade="simulated")
    assert seal(study, tmp_path / "results.csv", simulated).stderr == ""


def test_a_database_is_stored_as_a_ledger_and_never_copied(tmp_path, study):
    database = opencode_logs.Database(tmp_path / "client", wal=True)
    database.session("s")
    database.user("m1", "s", 1, "hello")
    database.reply("m2", "s", 2, opencode_logs.tokens(fresh=100, output=10))
    assert "whole transcripts" in seal(study, database.path.parent).stderr
    assert "already sealed" in seal(study, database.path).stdout
    database.reply("m3", "s", 3, opencode_logs.tokens(fresh=7, output=10))
    seal(study, database.path)
    database.connection.close()
    assert [file.path.name for file in files(study)] == ["ledger.jsonl"] * 2
    assert not any(opencode_logs.SECRET.encode() in content for content in snapshot(study).values())
    assert query("select requests, input_fresh from runs", "-C", study) == [
        {"requests": 2, "input_fresh": 107}
    ]


def test_a_run_folder_is_sealed_whole_and_its_own_chains_are_still_checked(tmp_path, study):
    folder = fold_runs.seal_run(fold_runs.write_run(tmp_path / "run", fold_runs.harness_session()))
    seal(study, folder)
    assert findings(study, "--only", "seal,chains") == []
    (ledger,) = (file for file in files(study) if file.path.name == "provider-requests.jsonl")
    ledger.path.write_bytes(ledger.path.read_bytes().partition(b"\n")[2])
    bagit.Bag(str(study / "data/sealed")).save(manifests=True)
    assert [(found["gate"], found["file"]) for found in findings(study, "--only", "seal,chains")] == [
        ("chains", ledger.name)
    ]


def test_a_torn_last_line_is_sealed_with_a_notice(study, log):
    log.write_bytes(log.read_bytes()[:-9])
    assert "cut short" in seal(study, log).stderr


@pytest.mark.parametrize("name", ["data/*/one.jsonl", "ledgerpress.json", "manifest-sha256.txt"])
def test_nothing_is_sealed_over_a_tampered_bag(tmp_path, study, log, name):
    seal(study, log)
    append(next((study / "data/sealed").glob(name)), "\n")
    before = bag(study)
    assert "left as it is" in seal(study, write_ledger(tmp_path / "two", "two"), expect=2).stderr
    assert bag(study) == before


@pytest.mark.parametrize("spelling", ["sealed", "folder", "from the study", "original", "bare name"])
def test_a_withdrawal_moves_the_file_out_and_records_why(study, log, spelling):
    seal(study, log, write_ledger(log.with_name("two.jsonl"), "two"))
    (sealed,) = (file for file in files(study) if file.path.name == "one.jsonl")
    named = {
        "sealed": sealed.path,
        "folder": sealed.path.parent,
        "from the study": sealed.name,
        "original": log,
    }
    seal(study, "--withdraw", named.get(spelling, "one.jsonl"), "--reason", "a pilot")
    bagit.Bag(str(study / "data/sealed")).validate()
    assert [file.path.name for file in files(study)] == ["two.jsonl"]
    assert next((study / "data/withdrawn").glob("*/one.jsonl")).read_bytes() == log.read_bytes()
    assert (study / "data/withdrawn/.gitignore").read_text() == "*\n"
    assert [(gone["reason"], gone["sha256s"]) for gone in catalog(study)["withdrawn"]] == [
        ("a pilot", [sealed.sha256])
    ]


def test_a_changed_file_can_be_withdrawn_and_the_log_sealed_again(study, log):
    seal(study, log)
    (sealed,) = files(study)
    append(sealed.path, "x")
    seal(study, "--withdraw", sealed.path, "--reason", "changed by accident")
    assert files(study) == []
    seal(study, log)
    assert files(study) == [sealed]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--redact"], "Name the logs"),
        (["no-such-log"], "no such file"),
        (["--withdraw", "x"], "go together"),
        (["--withdraw", "x", "--reason", " "], "needs a reason"),
        (["--withdraw", "../study.toml", "--reason", "r"], "not in the bag"),
        (["--withdraw", "x", "--reason", "r", "--redact"], "takes only --reason"),
        (["x", "--arm", ""], "needs a name"),
    ],
)
def test_bad_usage_exits_2(study, arguments, message):
    assert message in seal(study, *arguments, expect=2).stderr


@pytest.mark.parametrize("name", ["100%0A.jsonl", "line\nbreak", "trailing ", "e\u0301 *.jsonl", "bad\udcff"])
def test_an_awkward_file_name_still_gives_a_valid_bag(study, log, name):
    seal(study, log.rename(log.with_name(name)))
    bagit.Bag(str(study / "data/sealed")).validate()
    assert len(files(study)) == 1


def test_sealing_the_studys_own_folder_passes_over_its_tables_and_withdrawals(study):
    write_ledger(study / "logs/one.jsonl", "one")
    write_ledger(study / "data/withdrawn/x/gone.jsonl", "gone")
    for tables in ("data/derived", "site/assets"):
        (study / tables).mkdir(parents=True)
    (study / "data/derived/runs.csv").write_text("run,usd\nr,1\n")
    seal(study, study)
    assert [file.path.name for file in files(study)] == ["one.jsonl"]


def test_a_fork_sealed_apart_from_its_parent_counts_each_request_once(tmp_path, study):
    parent = PiLog("parent")
    parent.user("hello")
    parent.reply(100, 0, 0, 10)
    fork = parent.fork("fork")
    fork.user("again")
    fork.reply(7, 100, 0, 10)
    seal(study, fork.save(tmp_path / "fork.jsonl"))
    seal(study, parent.save(tmp_path / "parent.jsonl"))
    rows = query("select run, input_fresh from runs order by run", "-C", study)
    assert rows == [{"run": "fork", "input_fresh": 7}, {"run": "parent", "input_fresh": 100}]


@pytest.mark.usefixtures("pricing")
def test_cards_beside_the_logs_or_named_alone_are_pinned(tmp_path, study, log):
    (log.parent / "rates.toml").write_text(RATES.replace("output = 50", "output = 51"))
    assert "not recognised" not in seal(study, log.parent).stderr
    assert "output = 51" in (study / "data/rates.toml").read_text()
    (tmp_path / "cards.toml").write_text(RATES.replace("output = 50", "output = 52"))
    seal(study, "--rates", tmp_path / "cards.toml")
    assert "output = 52" in (study / "data/rates.toml").read_text()


def test_a_version_1_bag_and_its_ledgers_still_open(tmp_path):
    study = shutil.copytree(VERSION_1, tmp_path / "study")
    assert findings(study, "--only", "seal,chains") == []
    assert query("select run, arm, requests, usd from runs order by run", "-C", study) == [
        {"run": "redacted", "arm": "b", "requests": 1, "usd": Decimal("0.15")},
        {"run": "whole", "arm": "a", "requests": 2, "usd": Decimal("0.31")},
    ]
    seal(study, write_ledger(tmp_path / "new.jsonl", "new"))
    assert [gone["reason"] for gone in catalog(study)["withdrawn"]] == ["a pilot"]


@needs_evidence
@pytest.mark.usefixtures("pricing")
@pytest.mark.parametrize(
    "sample", ["claude-code/input", "codex-0.145/input", "opencode/input", "pi/fold-ledger/session.jsonl"]
)
def test_a_real_clients_logs_count_the_same_sealed_as_loose(study, sample):
    logs, columns = EVIDENCE / "samples" / sample, ("run", "requests", "cache_read", "output", "usd")
    seal(study, logs)
    loose = sorted(tuple(row[column] for column in columns) for row in report(logs)["runs"])
    sealed = query(f"select {', '.join(columns)} from runs order by run", "-C", study)
    assert [tuple(row.values()) for row in sealed] == loose
    assert not any(content.startswith(b"SQLite") for content in snapshot(study).values())


def test_totals_that_contradict_sealed_ones_are_not_sealed(tmp_path, study, pricing):
    results = tmp_path / "results.csv"
    results.write_text("run,usd\na,1\n")
    seal(study, results)
    before = snapshot(study / "data")
    results.write_text("run,usd\na,2\n")
    assert "Nothing was sealed" in seal(study, results, expect=2).stderr
    assert snapshot(study / "data") == before


def test_a_report_on_a_studys_folder_reads_only_its_evidence(study, log):
    seal(study, log)
    write_ledger(study / "data/withdrawn/0123456789ab/two.jsonl", "two")
    for tables in ("data/derived", "site/assets"):
        (study / tables).mkdir(parents=True)
        (study / tables / "requests.csv").write_text("run,usd\none,1\none,2\n")
    assert [row["run"] for row in report(study)["runs"]] == ["one"]
