from collections import Counter
from decimal import Decimal

import pytest

from ledgerpress.records import Run, RunTotal, Score
from support import EVIDENCE, needs_evidence, report, run
from support.fold_runs import RUN_ID, write_extract
from support.records import only, read

STEWARD = EVIDENCE / "real" / "steward-campaign-metrics.json"


def one_run(**members):
    return {
        "runId": RUN_ID,
        "arm": "native",
        "usage": {
            "requests": 11,
            "inputFresh": 1000,
            "cacheRead": 0,
            "cacheWrite": 0,
            "output": 10,
            "mutations": 3,
        },
        "billed": {"messageCalls": 10, "totalUsd": 2.5, "outOfBandUsd": 0.5, "longContextCalls": 4},
        "stopTheWorld": {"nativeCompactions": 2},
    } | members


@needs_evidence
def test_the_twelve_runs_give_the_published_bill():
    arms = {arm["arm"]: arm for arm in report(STEWARD, "--model", "gpt-5.6-sol")["arms"]}
    found = {
        name: (round(arm["usd"], 2), round(arm["usd_base"], 2), arm["long_context_requests"], arm["requests"])
        for name, arm in arms.items()
    }
    assert found == {
        "pifold": (Decimal("144.15"), Decimal("144.15"), 0, 888),
        "native": (Decimal("278.32"), Decimal("161.93"), 333, 630),
    }


@needs_evidence
def test_the_twelve_runs_give_the_four_published_channels():
    records = read(STEWARD)
    arms = {run.run: run.arm for run in only(records, Run)}
    correct, asked = Counter(), Counter()
    for score in only(records, Score):
        correct[score.channel, arms[score.run]] += score.correct
        asked[score.channel] += score.questions
    assert asked == {"probes": 2 * 126, "joins": 2 * 24, "checksums": 2 * 60, "table": 2 * 96}
    found = {channel: (correct[channel, "pifold"], correct[channel, "native"]) for channel in asked}
    assert found == {"probes": (112, 118), "joins": (18, 24), "checksums": (60, 10), "table": (96, 16)}


def test_requests_are_billed_calls_plus_compactions(tmp_path):
    path = write_extract(tmp_path / "extract.json", [one_run()])
    (found,) = report(path)["runs"]
    assert (found["grade"], found["requests"], found["unmetered"], found["rotations"]) == (
        "extract",
        12,
        1,
        2,
    )
    assert (found["usd"], found["long_context_requests"], found["cache_breaks"]) == (Decimal("2.5"), 4, None)
    (record,) = only(read(path), Run)
    assert (record.line, record.started_ms) == (6, 1_787_227_200_000)  # Noon on 20 August 2026


def test_what_the_extract_does_not_hold_is_unknown(tmp_path):
    path = write_extract(tmp_path / "extract.json", [one_run(billed=None, contextEvents={"commits": 3})])
    (total,) = only(read(path), RunTotal)
    assert (total.usd, total.rotations, total.long_context_requests) == (None, None, None)


@pytest.mark.parametrize(
    ("other_calls", "peeks", "note"), [(0, 0, None), (3, None, "3 context or shell calls, 1 file read")]
)
def test_the_exam_keeps_only_what_the_grades_settle(other_calls, peeks, note, tmp_path):
    rows = [
        {"id": "1", "kind": "checksum", "verdict": "match", "withdrawnMatch": False},
        {
            "id": "2",
            "kind": "checksum",
            "verdict": "mismatch",
            "answerText": "Not sure.",
            "withdrawnMatch": False,
        },
        {"id": "3", "kind": "checksum", "verdict": "mismatch", "answerText": "old", "withdrawnMatch": True},
        {"id": "4", "kind": "join", "recordCorrect": False, "truthMatch": True},
        {"id": "5", "kind": "table", "rowsTotal": 16, "rowsAnswered": 16, "rowsCorrect": 3},
    ]
    recovery = {"historySearches": 0, "contextToolCalls": other_calls, "fileReads": 1}
    path = write_extract(tmp_path / "extract.json", [one_run(endBlock={"rows": rows, "recovery": recovery})])
    scores = only(read(path), Score)
    assert [(s.channel, s.correct, s.wrong, s.abstained, s.stale) for s in scores] == [
        ("checksums", 1, 1, 1, 1),
        ("joins", 0, 1, 0, None),
        ("table", 3, None, None, None),
    ]
    assert (scores[0].peeks, scores[0].file_reads, scores[0].recovery_note) == (peeks, 1, note)


def test_an_edited_extract_is_refused_and_a_reformatted_one_is_not(tmp_path):
    path = write_extract(tmp_path / "extract.json", [one_run()])
    path.write_bytes(path.read_text().replace("  ", "\t").replace("\n", "\r\n").encode("utf-8-sig"))
    assert report(path)["totals"]["requests"] == 12
    path.write_bytes(path.read_bytes().replace(b"2.5", b"2.4"))
    assert "extractSha256" in run("report", path, expect=2).stderr


@pytest.mark.parametrize(
    ("runs", "members", "message"),
    [
        ([], {"version": 3}, "has version 3, and only version 1 is read"),
        ([one_run(), one_run()], {}, "two runs share one runId"),
        ([one_run(usage={"output": -1})], {}, "extract.json:6: the record is not valid"),
    ],
)
def test_an_extract_that_cannot_be_read_says_why(runs, members, message, tmp_path):
    assert (
        message in run("report", write_extract(tmp_path / "extract.json", runs, **members), expect=2).stderr
    )
