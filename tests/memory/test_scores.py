"""Scores, the grid's margins, the recovery record and the files in which a study declares its exam."""

import shutil
from decimal import Decimal

import pytest

from ledgerpress.records import Answer, Context, Question, ToolCall
from support import EVIDENCE, needs_evidence, query, run
from support.memory import ledger, loose_tables, pick, questions, say, study, study_tables, use

EXAM = questions(
    {"id": "port", "truth": 8443, "stage": 1},
    {"id": "limit", "truth": "LIM-14", "stale": "LIM-12", "stage": 2},
    {"id": "files", "truth": ["a/b.c", "a/d.c", "a/e.c"], "wanted": 2, "stage": 8},
)
ASK = "port: which?\nlimit: what is it now?\nfiles: name two"
OUTCOMES = "questions correct partial wrong abstained stale"
RECOVERY = "peeks transcript_reads store_reads file_reads recovery"


def write_logs(folder):
    with ledger(folder, "diligent", arm="fold") as log:
        use(log, "read", {"path": "before/the/exam.c"}, "x")
        log.message("user", ASK)
        use(log, "pi_fold_context", {"id": "f1"}, "x", action="peek")
        use(log, "pi_fold_context", {"id": "f2"}, "x", action="peek")
        use(log, "pi_fold_context", {}, "x", action="status")
        use(log, "bash", {"command": "grep -n port /session/run.jsonl"}, "x")
        use(log, "bash", {"command": "cd /session/pi-fold-evidence && ls -t"}, "x")
        use(log, "bash", {"command": "make test"}, "x")
        use(log, "pi_canon", {"path": "port"}, "x", action="read")
        use(log, "recall", {"topic": "port"}, "x")
        log.write(Context(run=log.run, context="helper", kind="subagent"))
        use(log, "Read", {"file_path": "a/b.c"}, "x", context="helper")
        say(log, "port: 8443\nlimit: LIM-14\nfiles: a/b.c")
        use(log, "read", {"path": "after/the/exam.c"}, "x")
    with ledger(folder, "hasty", arm="fold") as log:
        log.message("user", ASK)
        say(log, "port: 8443\nlimit: LIM-12")
    with ledger(folder, "unexamined", arm="native") as log:
        log.message("user", "Just work.")
        say(log, "port: 8443")
    return folder


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    return study(tmp_path_factory.mktemp("study"), write_logs(tmp_path_factory.mktemp("logs")), exam=EXAM)


@pytest.fixture(scope="module")
def tables(sealed):
    return study_tables(
        sealed, "exam_scores", "arm_scores", "exam_answers", "exam_questions", "score_by_age", "runs"
    )


@pytest.fixture
def folder(sealed, tmp_path):
    return shutil.copytree(sealed, tmp_path / "study")


def test_scores_count_the_graded_answers_of_the_runs_that_were_asked(tables):
    assert pick(tables["exam_scores"], f"run {OUTCOMES} score") == [
        ("diligent", 3, 2, 1, 0, 0, 0, 0.666667),
        ("hasty", 3, 1, 0, 1, 1, 1, 0.333333),
    ]
    assert pick(tables["runs"], "run correct") == [("diligent", 2), ("hasty", 1), ("unexamined", None)]


def test_an_arm_has_its_n_and_every_draw(tables):
    assert pick(tables["arm_scores"], f"arm runs {OUTCOMES} draws") == [("fold", 2, 6, 3, 1, 1, 1, 1, "2, 1")]


def test_the_grid_runs_oldest_first_and_has_its_margins(tables):
    assert pick(tables["exam_answers"], "question ordinal outcome stale", run="hasty") == [
        ("port", 1, "correct", None),
        ("limit", 2, "wrong", True),
        ("files", 3, "abstained", None),
    ]
    assert pick(tables["exam_questions"], "question runs correct") == [
        ("port", 2, 2),
        ("limit", 2, 1),
        ("files", 2, 0),
    ]
    assert pick(tables["score_by_age"], "age_band first_stage last_stage questions correct") == [
        (1, 1, 2, 4, 3),
        (4, 8, 8, 2, 0),
    ]


def test_recovery_counts_each_call_between_question_and_answer_once(tables):
    assert pick(tables["exam_scores"], RECOVERY) == [
        (2, 1, 1, 2, "2 peeks, 1 transcript read, 1 store read, 2 file reads"),
        (0, 0, 0, 0, "none"),
    ]


def test_the_study_says_which_tools_count_as_what(folder):
    (folder / "study.toml").write_text(
        '[tools]\nstore_read = ["rec*"]\npeek = ["pi_fold_context"]\nfile_read = []\n'
    )
    assert pick(query("FROM exam_scores", "-C", folder), RECOVERY, run="diligent") == [
        (3, 1, 1, 0, "3 peeks, 1 transcript read, 1 store read")
    ]


def test_a_graded_file_overrides_the_transcript_and_keeps_its_place(folder):
    (folder / "study.toml").write_text('[exam]\nanswers = "graded.csv"\n[runs.quick]\nid = "hasty"\n')
    (folder / "graded.csv").write_text("run,question,outcome\nquick,limit,correct\nunexamined,port,wrong\n")
    found = study_tables(folder, "exam_answers", "exam_scores")
    assert pick(found["exam_answers"], "run outcome stale request line", file="graded.csv") == [
        ("hasty", "correct", False, 1, 2),
        ("unexamined", "wrong", None, None, 3),
    ]
    assert sorted(pick(found["exam_scores"], "run correct recovery"))[1:] == [
        ("hasty", 2, "none"),
        ("unexamined", 0, None),
    ]


@pytest.mark.parametrize(
    ("exam", "message"),
    [
        (questions({"id": "a", "truth": []}), "question a has an empty or unreadable `truth`"),
        (
            questions({"id": "a", "truth": "x"}, {"id": "A", "truth": "y"}),
            "exam.toml:5: question A is declared twice",
        ),
        (questions({"id": "a", "truth": ["x"], "wanted": 2}), "wants 2 names, and its truth has 1"),
        (questions({"id": "a", "truth": "x", "stale": "X"}), "as both `truth` and `stale`"),
        (questions({"id": "a", "truth": "x", "kind": "corrected"}), "has no `stale` value"),
        (questions({"id": "a", "truth": "x", "run": "nobody"}), "the evidence has no run 'nobody'"),
        (questions({"id": "a", "thruth": "x"}), "exam.toml:4: unknown key `thruth`. Change it to `truth`"),
        ("version = 2\n", "format version 2"),
    ],
)
def test_a_faulty_questions_file_is_refused(folder, exam, message):
    (folder / "data" / "exam.toml").write_text(exam)
    refusal = " ".join(run("query", "-C", folder, "FROM exam_scores", expect=2).stderr.split())
    assert "data/exam.toml" in refusal
    assert message in refusal


@pytest.mark.parametrize(
    ("csv", "message"),
    [
        (None, "graded.csv: there is no such file"),
        ("run,usd\nhasty,1\n", "graded.csv: the file holds no answers"),
        (
            "run,question,outcome\nhasty,port,wrong\nhastie,port,wrong\n",
            "graded.csv:3: the evidence has no run",
        ),
    ],
)
def test_a_faulty_graded_file_is_refused(folder, csv, message):
    (folder / "study.toml").write_text('[exam]\nanswers = "graded.csv"\n')
    if csv:
        (folder / "graded.csv").write_text(csv)
    assert message in " ".join(run("query", "-C", folder, "FROM exam_scores", expect=2).stderr.split())


def test_redacted_evidence_leaves_what_needs_text_unknown(tmp_path):
    with ledger(tmp_path / "logs", "private") as log:
        log.rotation("compaction", [log.message("user", "Use lib/secret.c")], summary="Nothing.")
        log.message("user", "Which port?", position=50)
        log.event(ToolCall, tool="bash", arguments='{"command": "cat notes"}', position=51)
        log.write(Question(run=log.run, question="port", truth=("8443",)))
        log.write(Answer(run=log.run, question="port", text="8443", asked_at=50, answered_at=52))
    folder = study(tmp_path / "study", tmp_path / "logs", exam=EXAM, options=["--redact"])
    found = study_tables(
        folder, "exam_scores", "exam_answers", "compaction_audit", "dropped_text", "survival"
    )
    assert pick(found["exam_scores"], f"questions correct abstained {RECOVERY}") == [
        (1, None, None, 0, None, 0, None, "1 unclassed command")
    ]
    assert pick(found["exam_answers"], "outcome carriage") == [(None, None)]
    audited = "user_messages user_messages_kept strings strings_kept refetches usd_refetch"
    assert pick(found["compaction_audit"], audited) == [(1, None, None, None, None, None)]
    assert found["dropped_text"] == found["survival"] == []


def test_reported_totals_stand_with_their_unknowns(tmp_path):
    path = tmp_path / "results.csv"
    path.write_text(
        "run,arm,questions,correct,wrong,peeks,transcript_reads,recovery\n"
        "one,fold,16,14,0,20,3,\ntwo,fold,16,9,,,,sorted files by time\nthree,native,16,4,3,,,\n"
    )
    found = loose_tables([path], "exam_scores", "arm_scores")
    assert pick(found["exam_scores"], "grade correct abstained recovery") == [
        ("reported", 14, None, "20 peeks, 3 transcript reads"),
        ("reported", 9, None, "sorted files by time"),
        ("reported", 4, None, None),
    ]
    assert pick(found["arm_scores"], "runs correct wrong draws", arm="fold") == [(2, 23, None, "14, 9")]


@needs_evidence
def test_the_extract_has_its_four_channels():
    rows = query("FROM arm_scores", EVIDENCE / "real" / "steward-campaign-metrics.json")
    assert {(row["arm"], row["channel"]): (row["correct"], row["questions"]) for row in rows} == {
        ("pifold", "probes"): (112, 126),
        ("native", "probes"): (118, 126),
        ("pifold", "joins"): (18, 24),
        ("native", "joins"): (24, 24),
        ("pifold", "checksums"): (60, 60),
        ("native", "checksums"): (10, 60),
        ("pifold", "table"): (96, 96),
        ("native", "table"): (16, 96),
    }
    assert pick(rows, "runs score", arm="pifold", channel="joins") == [(6, Decimal("0.75"))]
