"""What each rotation and retention keeps, shown with habits set to always or never."""

import pytest

from ledgerpress.lab.chat import Call
from ledgerpress.lab.runner import Runner
from support.lab import FAULTLESS, TASK, Spy, play, trial

FORGETFUL = FAULTLESS | {"summary_fidelity": 0}
INCURIOUS = FAULTLESS | {"goes_to_source": 0}
STANDING_FACTS = ["rule", "exception", "failure", "correction"]


def missed_kinds(played):
    return {miss.kind for miss in played.of("miss")}


def serve(retention, *calls, rotation="slide", **more):
    chosen = trial(rotation, retention, **more)
    handlers = Runner(chosen, Spy(chosen.simulated_model())).session.handlers
    return [handlers[call.tool](call) for call in calls]


@pytest.mark.parametrize(
    ("rotation", "retention", "habits"),
    [
        ("compact", [], FAULTLESS),
        ("fold", [], FAULTLESS),
        ("compact", ["store"], FORGETFUL),
        ("slide", ["archive"], FORGETFUL),
    ],
)
def test_a_lossless_path_gets_the_whole_exam_right(rotation, retention, habits):
    assert len(play(rotation, retention, habits=habits, budget_tokens=3000).correct()) == 6


def test_summaries_that_keep_nothing_leave_the_old_questions_unanswered():
    answers = {question.question: names for names, question in play(habits=FORGETFUL).answered()}
    assert answers["q01"] == answers["q02"] == ["I do not know."]


def test_a_compaction_is_billed_out_of_band_and_its_summary_covers_what_left():
    played = play("compact")
    rotations, notes = played.of("rotation"), played.of("note")
    calls = [request for request in played.of("request") if request.kind == "compaction"]
    assert len(calls) == len(rotations) == len(notes) > 1
    assert [note.rotation for note in notes] == [rotation.key for rotation in rotations]
    assert [rotation.duration_ms for rotation in rotations] == [call.ended_ms - call.at_ms for call in calls]
    assert notes[0].key in notes[1].covers
    left = [key for row in played.of("visibility") for key in row.subjects]
    assert left == [key for note in notes for key in note.covers]


def test_a_commit_comes_past_four_fifths_of_the_budget_and_cuts_to_the_floor():
    played = play("fold", habits=INCURIOUS)
    sizes = {request.position: request.input_fresh + request.cache_read for request in played.of("request")}
    assert max(sizes.values()) <= 2000
    assert len(played.of("rotation")) > 1
    for commit in played.of("rotation"):
        after = sizes[min(position for position in sizes if position > commit.position)]
        assert after <= 1000
        assert after + commit.freed_tokens > 2000
    assert {row.state for row in played.of("visibility")} == {"recoverable"}


def test_only_agent_written_briefs_cost_a_call():
    deterministic, written = play("fold"), play("fold", options={"fold": {"briefs": "agent"}})
    assert {request.kind for request in deterministic.of("request")} == {"conversation"}
    assert (
        len([each for each in written.of("request") if each.kind == "summary"]) == len(written.of("note")) > 0
    )


def test_a_durable_peek_stays_and_an_ephemeral_one_is_seen_once():
    assert not play("fold", habits={"peeks_ephemerally": 1}).of("withdrawal")
    played = play("fold", options={"fold": {"ephemeral_peeks": True}}, habits={"peeks_ephemerally": 1})
    results = {message.key: message for message in played.of("message") if message.ephemeral}
    assert played.of("withdrawal")
    for withdrawal in played.of("withdrawal"):
        arrived = results[withdrawal.message].position
        later = [request.key for request in played.of("request") if request.position > arrived]
        assert withdrawal.request == later[1]


def test_a_model_that_always_trusts_briefs_never_peeks_at_the_exam_and_names_files_from_one():
    study = {"stages": 24, "questions": 6, "check_every": 0, "file_tokens": 40}
    played = play("fold", habits={"trusts_brief": 1}, staged_study={"study": study}, budget_tokens=4000)
    assert not [call for call in played.of("tool_call") if call.tool == "peek"]
    wrong = [names for names, question in played.answered() if not set(names) & set(question.truth)]
    guessed = [names for names in wrong if names != ["I do not know."]]
    assert guessed
    assert all(any(", ".join(names) in brief.text for brief in played.of("note")) for names in guessed)


def test_stubbing_keeps_what_the_user_said_and_loses_tool_output():
    played = play("stub", workload="task", habits=INCURIOUS, budget_tokens=3200)
    assert {rotation.kind for rotation in played.of("rotation")} == {"stub"}
    roles = {message.key: message.role for message in played.of("message")}
    assert {roles[key] for row in played.of("visibility") for key in row.subjects} == {"tool_result"}
    assert {"rule", "exception", "correction"} <= set(played.correct())


def test_offload_keeps_files_out_of_the_main_window():
    played = play("offload", workload="task", habits=FAULTLESS)
    assert len(played.of("context")) == 24
    assert {call.context for call in played.of("tool_call") if call.tool == "read"} == {
        context.context for context in played.of("context")
    }
    assert not any("# each" in prompt.rendered for _, prompt in played.conversation())
    assert played.correct() == STANDING_FACTS


def test_a_second_sub_agent_can_find_what_the_first_left_out():
    played = play(
        "offload", workload="task", habits=FAULTLESS | {"summary_fidelity": 0.5}, budget_tokens=4000
    )
    again = {call.key for call in played.of("tool_call") if "focus" in call.arguments}
    assert any(" = " in message.text for message in played.of("message") if message.call in again)


def test_a_sliding_window_misses_the_rule_and_a_pinned_plan_does_not():
    assert "rule" in missed_kinds(play("slide", workload="task", budget_tokens=1800))
    pinned = play("slide", ["plan"], workload="task", budget_tokens=1800)
    assert "rule" not in missed_kinds(pinned)
    assert "exception" in missed_kinds(pinned)


def test_reading_the_file_again_gives_the_stale_value_and_counts_as_a_miss():
    played = play("slide", workload="task", habits=FAULTLESS, budget_tokens=1500)
    names, question = played.answered()[-1]
    assert names == list(question.stale)
    assert "correction" in missed_kinds(played)
    assert "value" not in missed_kinds(played)


@pytest.mark.parametrize(
    ("retention", "habits", "options"),
    [
        ("notepad", INCURIOUS, {"notepad": {"limit": 0.4}}),
        ("store", FAULTLESS, {}),
        ("archive", FAULTLESS, {"archive": {"matches": 8}}),
        ("retrieval", INCURIOUS, {"retrieval": {"matches": 8}}),
        ("keeper", INCURIOUS, {"keeper": {"refresh": "whole"}}),
        ("keeper", INCURIOUS, {"keeper": {"refresh": "changes"}}),
    ],
)
def test_each_retention_carries_facts_that_a_sliding_window_alone_loses(retention, habits, options):
    shared = {"habits": habits, "budget_tokens": 1500, "long_task": {"task": TASK | {"need_every": 0}}}
    alone = play("slide", workload="task", **shared)
    assert missed_kinds(alone) >= {"rule", "exception", "correction"}
    played = play("slide", [retention], "task", options=options, **shared)
    assert played.runner.completed
    assert not played.of("miss")


def test_a_keeper_that_writes_only_changes_never_loses_a_rule_that_it_has_noted():
    def lost_rules(refresh):
        options = {"keeper": {"refresh": refresh, "limit": 0.5}}
        notes = play("slide", ["keeper"], "task", options=options, budget_tokens=1200).of("note")
        held = [
            {line for line in note.text.split("\n") if line.startswith(("Rule:", "Exc"))} for note in notes
        ]
        assert any(held)
        return set().union(*held) - held[-1]

    assert lost_rules("whole")
    assert not lost_rules("changes")


def test_a_keeper_repeats_the_rules_where_a_question_arrives():
    played = play("slide", ["keeper"], "task", habits=FAULTLESS)
    *_, question, repeated = played.conversation()[-1][1].messages
    assert question.text.startswith("Question: ")
    assert repeated.text.startswith("[rules]\nRule: RELEASE_BRANCH = ")
    assert played.conversation()[-1][0].preceded_by == "injected"
    assert {request.kind for request in played.of("request")} == {"conversation", "notes"}


def test_a_notepad_goes_uncalled_beside_a_store():
    played = play("fold", ["store", "notepad"], habits=FAULTLESS)
    assert {row.tool for row in played.of("offered_tool")} - {c.tool for c in played.of("tool_call")} >= {
        "notepad"
    }


def test_the_store_says_what_became_of_each_call():
    def write(address, text):
        return Call.to("store", action="write", address=address, text=text)

    def read(address):
        return Call.to("store", action="read", address=address)

    calls = [write("a/1", "x"), write("a/1", "x"), write("a/2", "y"), write("ab", "z"), write("b", "x" * 401)]
    results = serve(["store"], *calls, read("a"), read("z"), read("b"), Call.to("store", action=1))
    statuses = ["ok", "unchanged", "ok", "ok", "refused", "ok", "ok", "missed", "error"]
    assert [result.status for result in results] == statuses
    assert [result.text for result in results[5:7]] == ["x\ny", "z"]


def test_a_refused_write_is_split_and_nothing_is_lost():
    played = play("compact", ["store"], habits=FORGETFUL, options={"store": {"article_chars": 100}})
    assert any(message.status == "refused" for message in played.of("message"))
    assert len(played.correct()) == 6


@pytest.mark.parametrize("arguments", [{}, {"id": "f1"}, {"id": 1}, {"id": ["f1"], "offset": "x"}])
def test_a_peek_at_nothing_is_an_error_for_the_model_and_not_for_the_run(arguments):
    assert serve([], Call.to("peek", **arguments), rotation="fold")[0].status == "error"
