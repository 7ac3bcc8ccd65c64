from decimal import Decimal

import pytest

from ledgerpress.records import Answer, Notice, Run, RunTotal, Score
from support import report, run
from support.records import only, read

SPELLINGS = {
    "plain": b"run,arm,usd,requests\na,caf\xc3\xa9,1201.7,1700\nb,,,\n",
    "excel": b"\xef\xbb\xbfRun,ARM,USD ($),Requests\r\n"
    b'a,caf\xc3\xa9,"$1,201.70","1,700"\r\n,,,\r\nb,,n/a,-\r\n',
    "german": b"sep=;\nrun;arm;usd;requests\na;caf\xe9;1.201,70 $;1.700\nb\n",
    "french": "Résultats du run\n\n;run;arm;usd;requests\n;a;café;1\u202f201,7;1 700\n;b;;;\n".encode(),
    "unicode text": "run\tarm\tusd\trequests\na\tcafé\t1201.70\t1.7E+3\nb\t\t\t\n".encode("utf-16"),
    "typed": b"Run, by arm\nrun, arm, usd, requests\na, caf\xc3\xa9, 1201.70, 1700.0\nb\n"
    b"Total,,1201.7,1700\nSee the paper.",
}


def table(folder, content):
    path = folder / "results.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_reads_the_same(spelling, tmp_path):
    records = read(table(tmp_path, SPELLINGS[spelling]))
    assert [(run.run, run.arm) for run in only(records, Run)] == [("a", "café"), ("b", None)]
    assert [(t.usd, t.requests) for t in only(records, RunTotal)] == [(1201.7, 1700), (None, None)]


def test_reported_numbers_reach_the_report_and_empty_cells_stay_unknown(tmp_path):
    content = "run,arm,usd,requests,correct,hours,colour\na,x,10.25,,4,1.5,red\nb,x,0.50,7,,,\n"
    result = report(table(tmp_path, content))
    first, second = result["runs"]
    assert (first["grade"], first["requests"], first["wall_clock_s"]) == ("reported", None, 5400)
    assert (second["requests"], second["wall_clock_s"]) == (7, None)
    assert (result["totals"]["usd"], result["totals"]["requests"]) == (Decimal("10.75"), None)
    assert any("colour" in notice for notice in result["notices"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("run;usd\na;1,700\n", ":2: `1,700` in column usd is ambiguous: it could be 1.7 or 1700"),
        ("run\trequests\na\t1.700\n", ":2: `1.700` in column requests is ambiguous"),
        ('run,usd\na,"1,700"\n', ":2: `1,700` in column usd is ambiguous"),
        ("run,date\na,01/02/2026\n", ":2: `01/02/2026` in column date is ambiguous"),
        ("run,usd\na,1,5\n", ":2: the row has 3 cells"),
        ("run,usd\na,€5\n", ":2: `€5` in column usd is not a number"),
        ("run,usd\na,-5\n", ":2: `-5` in column usd is not a number"),
        ("run,output\na,10.6\n", ":2: `10.6` in column output is not a whole number"),
        ("run,usd\na,1\n\na,1\n", ":4: run a is already given on line 2"),
        ("run,channel,usd\na,x,1\na,y,2\n", ":3: usd differs from this run's row on line 2"),
        ("run,usd,usd_out_of_band\na,1,2\n", ":2: usd_out_of_band is more than usd"),
        ("run,questions,correct,wrong\na,4,3,2\n", ":2: the outcomes add up to 5"),
        ("run,hours,wall_clock_s\na,1,60\n", ":2: hours and wall_clock_s disagree"),
        ("run,usd,USD\na,1,2\n", ":1: there are two columns named usd"),
        ("run,usd\n,1\n", ":2: the row has no run"),
        ('run,arm\na,"open\nb,x\n', ":2: this is not valid CSV"),
        ("run,question,outcome\na,q1,maybe\n", ":2: `maybe` in column outcome is not known"),
        ("run,question,outcome\na,q1,wrong\na,q1,correct\n", ":3: this run's answer is already given"),
    ],
)
def test_what_cannot_be_trusted_is_refused_with_its_line(content, message, tmp_path):
    assert f"results.csv{message}" in run("report", table(tmp_path, content), expect=2).stderr


def test_other_cells_settle_an_ambiguous_one(tmp_path):
    records = read(table(tmp_path, "run;usd;date\na;1,700;01/02/2026\nb;0,5;13/02/2026\n"))
    assert only(records, RunTotal)[0].usd == 1.7
    assert only(records, Run)[0].started_ms == 1_769_904_000_000  # 1 February 2026


def test_a_run_may_have_a_row_for_each_channel(tmp_path):
    content = "run,channel,usd,correct,store_reads,recovery\na,x,2,1,900,2 peeks\na,y,,3,,\n"
    records = read(table(tmp_path, content))
    assert [(total.usd, total.store_reads) for total in only(records, RunTotal)] == [(2, 900)]
    scores = [(s.channel, s.correct, s.store_reads, s.recovery_note) for s in only(records, Score)]
    assert scores == [("x", 1, None, "2 peeks"), ("y", 3, None, None)]


def test_a_simulated_result_stays_simulated_and_none_becomes_recorded(tmp_path):
    records = read(table(tmp_path, "run,grade\na,Simulated\nb,recorded\n"))
    assert [run.grade for run in only(records, Run)] == ["simulated", "reported"]


def test_graded_answers_give_answers_alone(tmp_path):
    records = read(
        table(tmp_path, 'Run;Question;Outcome;Answer\na;q1;Correct;\na;q2;;"x;\ny"\na;q3;wrong;z\n')
    )
    assert only(records, Answer) == records
    assert [(a.line, a.outcome, a.text) for a in records] == [
        (2, "correct", ""),
        (3, None, "x;\ny"),
        (5, "wrong", "z"),
    ]


def test_skipped_rows_are_named(tmp_path):
    assert [notice.line for notice in only(read(table(tmp_path, SPELLINGS["typed"])), Notice)] == [5, 6]


def test_prose_is_not_taken_for_a_table(tmp_path):
    (tmp_path / "README.txt").write_text("To start:\nrun\n")
    assert "no logs were found" in run("report", tmp_path, expect=2).stderr


def test_differences_that_cannot_be_seen_or_are_only_of_case_do_not_split_an_arm(tmp_path):
    content = "```\nrun,arm\na,café au lait\nb,CAFÉ\xa0AU LAIT\nc,\x1b[32mcafe\u0301 au lait\0\n```\n"
    assert [run.arm for run in only(read(table(tmp_path, content)), Run)] == ["café au lait"] * 3
