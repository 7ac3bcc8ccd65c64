"""What a folder holds besides logs: empty files, other people's tables, and things that cannot be opened."""

import gzip
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ledgerpress.readers import discovery, lines
from ledgerpress.readers.discovery import discover
from ledgerpress.readers.source import Format
from support import query, report, run
from support.claude_logs import ClaudeLog
from support.pi_logs import PiLog


@pytest.fixture
def logs(tmp_path):
    for name, folder in (("first", "logs"), ("second", "logs/more")):
        log = PiLog(name)
        log.reply(fresh=1000, output=100)
        log.save(tmp_path / folder)
    return tmp_path / "logs"


def notices(*paths):
    return [(row["kind"], Path(row["file"] or "").name) for row in query("FROM notices", *paths)]


def test_empty_files_are_ordinary(logs, tmp_path):
    for name in ("a.jsonl", "b.csv", "opencode.db", "storage/message/ses_1/msg_1.json", "../idle/c.jsonl"):
        (logs / name).parent.mkdir(parents=True, exist_ok=True)
        (logs / name).touch()
    (logs / "blank.jsonl").write_bytes(b"\xef\xbb\xbf\r\n")
    (logs / "packed.jsonl.gz").write_bytes(gzip.compress(b""))
    assert notices(logs, logs / "a.jsonl", tmp_path / "idle") == []
    assert "the file is empty" in run("report", logs / "a.jsonl", expect=2).output
    (logs / "cut.jsonl.gz").write_bytes(gzip.compress(b"{}")[:10])
    assert notices(logs) == [("unrecognised", "cut.jsonl.gz")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ci.csv", "run,date,output\nbuild1,2026-01-01,ok\n"),
        ("loss.csv", "run,loss\nexp1,0.3\n"),
        ("sweep.csv", "run,model,hours,correct\nexp1,resnet,3,97\n"),
        ("bandit.tsv", "run\tarm\treward\n1\t3\t0.5\n"),
        ("payroll.csv", "run,usd,employee,department,bank\n1,2000,x,y,z\n"),
        ("notes.md", "| run | arm | usd |\n|---|---|---|\n| a | b | 3 |\n"),
        ("ci.json", '[{"run": "build1", "usd": 3}]'),
        ("ci.jsonl", '{"run": "build1", "type": "run", "usd": 3}\n'),
        ("web.jsonl", '{"type": "session", "id": "a", "timestamp": "2026-01-01", "user": "b"}\n'),
        ("chat.jsonl", '{"type": "message", "timestamp": "2026-01-01", "message": {"role": "user"}}\n'),
        ("bus.jsonl", '{"type": "compacted", "payload": {"segments": 3}}\n'),
        ("signs.jsonl", '{"id": "1", "type": "gemini", "timestamp": "2026-01-01"}\n'),
        ("session/a/session1.json", '{"id": "q"}'),
        ("rates.toml", "[usd]\neur = 0.9\n"),
        ("mail.db", "CREATE TABLE message (id, subject); CREATE TABLE part (id, mime)"),
        ("forum.db", "CREATE TABLE session_message (a, b)"),
    ],
)
def test_an_unrelated_file_in_a_folder_is_listed_and_not_read(logs, name, text):
    (path := logs / name).parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as database:
            database.executescript(text)
    else:
        path.write_text(text)
    found = discover([logs])
    assert (len(found.sources), found.unrecognised) == (2, [path])
    if name in ("ci.csv", "rates.toml"):
        assert notices(logs) == [("unrecognised", name)]


def test_a_results_table_is_read_in_a_folder_and_any_table_when_named(logs):
    (logs / "results.csv").write_text("Run;Arm;USD;Notes\ntyped;a;lots;\n")
    assert "results.csv:2: `lots` in column usd" in run("report", logs, expect=2).output
    (logs / "results.csv").write_text("run,requests\ntyped,3\n")
    assert len(query("FROM runs", logs, logs / "results.csv")) == 3


@pytest.mark.parametrize("closed", ["more", "more/2026-01-01T00-00-00-000Z_second.jsonl"])
def test_what_cannot_be_opened_is_a_notice_and_a_floor(logs, tmp_path, monkeypatch, closed):
    def refuse(path):
        # Permissions do not stop root, which is what CI runs as.
        if path == logs / closed:
            raise PermissionError(13, "Permission denied")
        return path

    class Refusing(lines.io.FileIO):
        def __init__(self, path, *more):
            super().__init__(refuse(path), *more)

    monkeypatch.setattr(os, "scandir", lambda path, real=os.scandir: real(refuse(path)))
    monkeypatch.setattr(lines.io, "FileIO", Refusing)
    totals = report(logs)["totals"]
    assert (totals["requests"], totals["is_floor"]) == (1, True)
    assert notices(logs) == [("damage", Path(closed).name), ("floor", "")]
    assert "Check its permissions" in run("report", logs / closed, expect=2).output
    assert "cannot be opened" in run("init", tmp_path / "study", logs, expect=2).output


@pytest.mark.parametrize(("plug_ins", "expected"), [([], "claude-code"), (["own"], "own")])
def test_a_clients_usual_opening_spares_other_formats_but_not_a_plug_in(
    tmp_path, monkeypatch, plug_ins, expected
):
    log = ClaudeLog()
    log.user("Hello")
    path = log.save(tmp_path)
    path.write_bytes(b'{"type":"summary","summary":"s","leafUuid":"u"}\n' + path.read_bytes())
    kinds = {"own": Format("own", lambda *_: True, lambda *_: []), **discovery.formats()}
    monkeypatch.setattr(discovery, "_format", kinds.__getitem__)
    monkeypatch.setattr(discovery, "_format_names", lambda: list(kinds))
    monkeypatch.setattr(discovery.plugins, "outside", lambda _: plug_ins)
    assert [source.format for source in discover([path]).sources] == [expected]
