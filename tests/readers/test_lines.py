"""Logs as they are really saved, and the limits on them."""

import gzip
import json

import msgspec
import pytest
import zstandard
from msgspec.structs import replace

from ledgerpress.errors import InputError
from ledgerpress.readers import discovery, lines, probe
from ledgerpress.records import Notice, Request
from support import report, run
from support.pi_logs import PiLog
from support.records import only, read


@pytest.fixture
def clean(tmp_path):
    log = PiLog()
    for fresh in (1, 2, 4):
        log.user("Go on.")
        log.reply(fresh, output=10)
    return log.save(tmp_path / "clean.jsonl")


def saved_as(content, clean):
    path = clean.with_name("variant")
    path.write_bytes(content)
    return path


def with_keys_reversed(content):
    rows = (
        json.loads(line, object_pairs_hook=lambda pairs: dict(pairs[::-1])) for line in content.splitlines()
    )
    return "\n".join(map(json.dumps, rows)).encode()


def in_two_frames(content):
    return zstandard.compress(content[:300]) + zstandard.compress(content[300:])


VARIANTS = {
    "bom": lambda content: b"\xef\xbb\xbf" + content,
    "crlf": lambda content: content.replace(b"\n", b"\r\n"),
    "utf-16": lambda content: content.decode().encode("utf-16"),
    "blank lines": lambda content: b"\n" + content.replace(b"\n", b"\n \n"),
    "no last line end": bytes.rstrip,
    "lone surrogate": lambda content: content.replace(b"Go on", b"Go \\ud83d"),
    "invalid utf-8": lambda content: content.replace(b"Go on", b"Go \xff"),
    "line separator": lambda content: content.replace(b"Go on", "Go\u2028on".encode()),
    "whole number with a point": lambda content: content.replace(b'"output":10,', b'"output":10.0,'),
    "unknown type": lambda content: content.replace(b"\n", b'\n{"type":"new","id":"x","parentId":null}\n'),
    "unknown type with a known key": lambda content: content + b'{"type":"new","message":"hi","usage":[]}\n',
    "key order": with_keys_reversed,
    "50 MB line": lambda content: content.replace(b"Go on", b"x" * 50_000_000, 1),
    "nested 500 deep": lambda content: content.replace(b'"Done."', b"[" * 500 + b"]" * 500),
    "gzip": gzip.compress,
    "zstandard": in_two_frames,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_file_does(variant, clean):
    def bill(path):
        return [replace(r, line=0, position=0) for r in only(read(path), Request)], only(read(path), Notice)

    assert bill(saved_as(VARIANTS[variant](clean.read_bytes()), clean)) == (bill(clean)[0], [])


def test_a_torn_last_line_is_only_a_notice(clean):
    result = report(saved_as(clean.read_bytes()[:-40], clean))
    assert (result["totals"]["input_fresh"], result["totals"]["is_floor"]) == (3, False)
    assert sum("variant:7: the last line is cut short" in notice for notice in result["notices"]) == 1


@pytest.mark.parametrize(
    "damaged", [b'"input":-2,', b'"input":2.5,', b'"input":"2",', b'"input":null,', b"\0"]
)
def test_a_damaged_line_is_named_and_makes_the_total_a_floor(damaged, clean):
    path = saved_as(clean.read_bytes().replace(b'"input":2,', damaged), clean)
    result = report(path)
    assert (result["totals"]["input_fresh"], result["totals"]["is_floor"]) == (5, True)
    assert sum(notice.startswith(f"{path}:5: ") for notice in result["notices"]) == 1
    assert {request.context for request in only(read(path), Request)} == {"main"}


def test_a_damaged_header_does_not_hide_the_session(clean):
    path = clean.with_name("2026-01-01T00-00-00-000Z_named.jsonl")
    path.write_bytes(clean.read_bytes()[20:])
    (found,) = report(path)["runs"]
    assert (found["run"], found["input_fresh"], found["is_floor"]) == ("named", 7, True)


@pytest.mark.parametrize("cut", [lambda c: gzip.compress(c)[:-20], lambda c: in_two_frames(c)[:-5]])
def test_compressed_data_that_is_cut_short_is_damage(cut, clean):
    (notice,) = only(read(saved_as(cut(clean.read_bytes()), clean)), Notice)
    assert (notice.kind, "compressed" in notice.message) == ("damage", True)


@pytest.mark.parametrize("bill_only", [True, False])
@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        (b'{"type":"custom","data":' + b"[" * 500_000 + b"]" * 500_000 + b"}\n", "nested past the limit"),
        (b"[" * 500_000 + b"\n", "nested past the limit"),
        (b"x" * 2**21, "line is over the limit"),
        (b"\n" * 2**20, "expands past the limit"),
        (b"?\n" * 200, "lines that cannot be read"),
    ],
    ids=["nested", "nested and unclosed", "long", "flood", "garbage"],
)
def test_a_limit_is_refused_at_both_depths(tail, cause, bill_only, clean, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 2**20)
    monkeypatch.setattr(lines, "EXPANSION_ALLOWANCE_BYTES", 2**22)
    monkeypatch.setattr(lines, "MAX_DAMAGED_LINES", 100)
    (source,) = discovery.discover([saved_as(gzip.compress(clean.read_bytes() + tail), clean)]).sources
    with pytest.raises(InputError, match=cause) as refusal:
        list(discovery.read(source, bill_only))
    assert refusal.value.line >= 8


def test_a_limit_is_one_message_and_exit_status_2(clean):
    path = saved_as(clean.read_bytes() + b"[" * 100_000 + b"\n", clean)
    assert "variant:8: the JSON is nested" in run("report", path, expect=2).stderr


def test_a_notice_quotes_nothing_from_the_log(tmp_path):
    log = PiLog()
    log.fold_event("prefix", change="secret")
    (notice,) = only(read(log.save(tmp_path)), Notice)
    assert "$.change" in notice.message
    assert "secret" not in notice.message


@pytest.mark.parametrize("save", [bytes, gzip.compress, lambda content: content.decode().encode("utf-16")])
@pytest.mark.parametrize("padding", [0, lines.HEAD_BYTES // 4 - 4, 2 * lines.HEAD_BYTES])
def test_the_first_records_run_on_past_a_files_head(tmp_path, save, padding):
    path, decoder = tmp_path / "log", msgspec.json.Decoder(int)
    path.write_bytes(save(b"\r\n\n".join(b"%d" % number + b" " * padding for number in range(10))))
    for count, expected in ((7, 7), (99, 10)):
        assert [*probe.first_records(path, decoder, count, lines.read_head(path))] == [*range(expected)]
