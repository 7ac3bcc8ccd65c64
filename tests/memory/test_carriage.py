"""Where the truth was, and the pull of the briefs, in Pi sessions whose windows are laid out by hand."""

import pytest

from ledgerpress.records import Answer, Context, Message, Note, Question, Withdrawal
from support.memory import ledger, loose_tables, pick, questions, say, study, study_tables, use
from support.pi_logs import PiLog

ASK = "code: What is the gate code?"
SURVEY = "Gate code is ORCH-6305."


def surveyed(name):
    """Request 1 reads the code, so request 2 is the first to see it."""
    log = PiLog(name)
    log.user("Survey the plot.")
    result = log.tool("read", {"path": "plot.txt"}, SURVEY)
    log.reply(10, text="Surveyed.")
    return log, result


def raw(log, result):
    pass


def summarised(log, result):
    log.compact("The code is ORCH-6305.")


def compacted_away(log, result):
    log.compact("A plot was surveyed; a similar code is ORCH-63051.")


def kept_turns(log, result):
    log.compact("A plot was surveyed.", first_kept=log.entries[1]["id"])


def summarised_then_lost(log, result):
    summarised(log, result)
    log.reply(10, text="Still here.")
    compacted_away(log, result)


def folded(log, result):
    log.fold("f1", "Read a plot.", [result])


def briefed(log, result):
    log.fold("f1", "Read a plot with code ORCH-6305.", [result])


def nested(log, result):
    briefed(log, result)
    log.reply(10, text="Still here.")
    log.fold("f2", "Early work.", folds=["f1"])


def withdrawn(log, result):
    folded(log, result)
    log.peek("f1", SURVEY)
    log.reply(10, text="Seen.")


def durable_then_withdrawn(log, result):
    folded(log, result)
    log.peek("f1", SURVEY, ephemeral=False)
    log.peek("f1", SURVEY)
    log.reply(10, text="Seen.")


def abandoned(log, result):
    log.leaf = log.entries[0]["id"]


def stored(log, result):
    log.tool("pi_canon", {"action": "write", "path": "plot", "body": "Code:\nORCH-6305"}, "Wrote plot.")
    compacted_away(log, result)


def refused_by_the_store(log, result):
    log.tool("pi_canon", {"action": "write", "body": "ORCH-6305"}, "write needs a path.")
    compacted_away(log, result)


EXPECTED = {
    raw: "raw",
    summarised: "brief",
    compacted_away: "absent",
    kept_turns: "raw",
    summarised_then_lost: "absent",
    folded: "recoverable",
    briefed: "brief",
    nested: "recoverable",
    withdrawn: "recoverable",
    durable_then_withdrawn: "raw",
    abandoned: "absent",
    stored: "recoverable",
    refused_by_the_store: "absent",
}


def adjacency_run():
    log = PiLog("pull")
    log.user("Study the code.")
    stages = [
        log.tool("read", {"path": "stage"}, f"lib/{a}.c lib/{b}.c") for a, b in ("ab", "cd", "ef", "gh")
    ]
    log.reply(10, text="Read.")
    log.fold("f1", "Saw lib/a.c, lib/b.c and lib/c.c.", stages[:2])
    log.fold("f2", "Saw lib/g.c and lib/h.c.", stages[3:])
    log.fold("f3", "Saw some files.", stages[2:3])
    log.user("".join(f"- n{number}: name two files\n" for number in range(1, 5)))
    log.reply(
        10, text="n1: lib/a.c, lib/b.c\nn2: lib/g.c, lib/h.c\nn3: lib/a.c, lib/h.c\nn4: lib/a.c, lib/c.c"
    )
    return log


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    for arrange in EXPECTED:
        log, result = surveyed(arrange.__name__)
        arrange(log, result)
        log.user(f"{ASK}\nplots: How many plots?")
        log.reply(10, text="code: ORCH-6305\nplots: 12")
        log.save(logs)
    log, result = surveyed("peeks_at_the_exam")
    folded(log, result)
    log.user(ASK)
    log.peek("f1", SURVEY)
    log.reply(10, text="ORCH-6305")
    log.save(logs)
    adjacency_run().save(logs)
    pairs = {"n1": ("c", "ab"), "n2": ("e", "cd"), "n3": ("g", "ef"), "n4": ("b", "ef")}
    exam = questions(
        {"id": "code", "truth": "ORCH-6305"},
        {"id": "plots", "truth": 12},
        *(
            {"id": name, "truth": [f"lib/{x}.c" for x in pair], "wanted": 2, "subject": f"lib/{subject}.c"}
            for name, (subject, pair) in pairs.items()
        ),
    )
    folder = study(tmp_path_factory.mktemp("study"), logs, exam=exam)
    return study_tables(folder, "exam_answers", "carriage", "brief_links", "brief_pull")


@pytest.mark.parametrize("arrange", EXPECTED)
def test_where_the_truth_was(tables, arrange):
    found = pick(tables["exam_answers"], "carriage", run=arrange.__name__, question="code")
    assert found == [(EXPECTED[arrange],)]


def test_the_carrier_is_the_durable_read_and_not_the_withdrawn_one(tables):
    # Lines: header, user, call, result, reply, three for the fold, then the durable peek's call and result.
    assert pick(tables["exam_answers"], "carriage_line", run="durable_then_withdrawn", question="code") == [
        (10,)
    ]


def test_an_ephemeral_read_is_seen_by_the_reply_that_follows_it(tables):
    assert pick(tables["exam_answers"], "carriage request", run="peeks_at_the_exam") == [("raw", 4)]


def test_a_short_number_is_not_attributed(tables):
    assert pick(tables["carriage"], "carriage questions correct", run="summarised") == [
        ("brief", 1, 1),
        ("not_attributed", 1, 1),
    ]


def test_age_is_counted_from_the_first_sight_of_the_truth(tables):
    columns = "truth_request rotations_since request"
    assert pick(tables["exam_answers"], columns, run="summarised_then_lost", question="code") == [(2, 2, 4)]
    assert pick(tables["exam_answers"], columns, run="abandoned", question="code") == [(None, None, 3)]


def test_seated_questions_and_pulled_answers(tables):
    assert pick(tables["exam_answers"], "question outcome seated pulled", run="pull") == [
        ("n1", "correct", True, None),
        ("n2", "wrong", False, True),
        ("n3", "wrong", False, False),  # its pair comes from two briefs
        ("n4", "wrong", False, False),  # its pair's brief has the subject too
    ]
    columns = "briefs seated seated_correct unseated unseated_correct wrong pulled"
    assert pick(tables["brief_pull"], columns) == [(3, 1, 1, 3, 0, 3, 1)]


def test_a_wrong_answer_is_traced_to_its_brief(tables):
    columns = "question link brief visible covers_first_request covers_last_request truth_request"
    assert pick(tables["brief_links"], columns) == [
        ("n1", "seated", 1, True, 2, 3, 2),
        ("n2", "pulled", 2, True, 5, 5, 3),
    ]
    # A fold takes three lines of a Pi log, and the first of them begins on line 12.
    assert [(row["line"] - 12) // 3 + 1 for row in tables["brief_links"]] == [1, 2]


@pytest.fixture(scope="module")
def ledgers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ledgers")

    def examine(log, prompt="Which code?", **place):
        log.message("user", prompt, position=100, **place)
        log.request(input_fresh=10, output=5, position=101, **place)
        log.message("assistant", "ORCH-6305", position=101, **place)
        log.write(Question(run=log.run, question="code", prompt=prompt, truth=("ORCH-6305",)))
        log.write(
            Answer(run=log.run, question="code", text="ORCH-6305", asked_at=100, answered_at=101, **place)
        )

    with ledger(folder, "only_withdrawn") as log:
        _, result = use(log, "lookup", {}, SURVEY)
        say(log, "Seen.")
        log.event(Withdrawal, request="later", message=result, position=101)
        examine(log)
    with ledger(folder, "options") as log:
        examine(log, "Is it ORCH-6305 or ORCH-4322?")
    with ledger(folder, "encrypted") as log:
        log.rotation("compaction", use(log, "read", {}, SURVEY))
        log.event(Note, kind="summary")
        examine(log)
    with ledger(folder, "sizes_only") as log:
        log.event(Message, role="user", size_bytes=900)
        examine(log)
    with ledger(folder, "compacted_elsewhere") as log:
        log.write(Context(run=log.run, context="retry", kind="branch", branched_at=4))
        log.rotation("compaction", use(log, "read", {}, SURVEY), summary="Nothing.")
        examine(log, context="retry")
    return loose_tables([folder], "exam_answers")["exam_answers"]


@pytest.mark.parametrize(
    ("run", "carriage"),
    [
        ("only_withdrawn", "absent"),
        ("options", "absent"),
        ("encrypted", None),
        ("sizes_only", None),
        ("compacted_elsewhere", "raw"),
    ],
)
def test_carriage_in_ledgers(ledgers, run, carriage):
    assert pick(ledgers, "outcome carriage", run=run) == [("correct", carriage)]
