import json
import random
from decimal import Decimal

import pytest

from ledgerpress.errors import InputError
from ledgerpress.records import Answer, Message, Notice, OfferedTool, Rotation, SettingChange
from support import EVIDENCE, needs_evidence, query, report, run
from support.fold_runs import RUN_ID, harness_session, ledger_of, seal_run, sha256, write_chain, write_run
from support.records import only, read


@pytest.fixture
def unsealed(tmp_path):
    return write_run(tmp_path / "run", harness_session())


@pytest.fixture
def sealed(unsealed):
    return seal_run(unsealed)


def refusal(folder):
    return run("report", folder, expect=2).stderr


@needs_evidence
def test_the_recorders_own_ledgers_verify_and_count_once():
    result = report(EVIDENCE / "samples/pi/fold-ledger")
    assert (result["totals"]["requests"], result["totals"]["usd"]) == (48, Decimal("1.445683"))
    assert sum("no seal" in notice for notice in result["notices"]) == 1
    assert not result["totals"]["is_floor"]


def test_a_sealed_run_is_joined_and_described(sealed):
    result = report(sealed.parent)
    (found,) = result["runs"]
    assert (found["run"], found["arm"], found["requests"], found["input_fresh"]) == (RUN_ID, "pifold", 3, 7)
    assert (found["wall_clock_s"], found["budget_tokens"], found["is_floor"]) == (60, 9000, False)
    records = read(sealed)
    assert not only(records, Notice)
    assert {offered.tool for offered in only(records, OfferedTool)} == {"read", "notepad"}


@pytest.mark.parametrize(
    "name", ["candidate-report.json", "run-config.json", "session/session.jsonl", "pace.jsonl"]
)
def test_a_changed_or_missing_file_is_named(name, sealed):
    (sealed / name).write_bytes((sealed / name).read_bytes() + b" ")
    assert f"{name}: the file was changed" in refusal(sealed)
    (sealed / name).unlink()
    assert name in refusal(sealed)


@pytest.mark.parametrize("seed", range(12))
def test_any_edit_deletion_or_swap_in_a_chain_is_caught_at_its_line(seed, unsealed):
    folder = seal_run(unsealed) if seed % 2 else unsealed
    ledger = folder / "provider-requests.jsonl"
    lines = ledger.read_text().splitlines(keepends=True)
    at = random.Random(seed).randrange(len(lines) - 1)
    edited, following = lines[at].replace("provider-", "provider_"), lines[at + 1]
    lines[at : at + 2] = [[edited, following], [following], [following, lines[at]]][seed % 3]
    ledger.write_text("".join(lines))
    with pytest.raises(InputError) as refused:
        read(folder)
    assert (refused.value.file, refused.value.line) == (str(ledger), at + 1)


def test_a_lost_tail_is_caught_by_the_seal(sealed):
    ledger = sealed / "provider-requests.jsonl"
    ledger.write_text("".join(ledger.read_text().splitlines(keepends=True)[:-2]))
    assert "provider-requests.jsonl: the file was changed" in refusal(sealed)


def test_the_seal_names_the_last_heartbeat(sealed):
    seal = sealed / "candidate-seal.json"
    seal.write_text(json.dumps(json.loads(seal.read_text()) | {"finalHeartbeatRecordSha256": "0" * 64}))
    assert "heartbeats.jsonl: the last heartbeat" in refusal(sealed)


def test_the_files_must_agree_on_the_run(unsealed):
    write_chain(unsealed / "worker-events.jsonl", [{}, {"runId": "another"}])
    assert "worker-events.jsonl:2: runId is 'another'" in refusal(unsealed)


def test_a_reformatted_chain_still_verifies(unsealed):
    ledger = unsealed / "provider-requests.jsonl"
    ledger.write_text(
        "".join(json.dumps(json.loads(line)) + "\r\n" for line in ledger.read_text().splitlines())
    )
    assert report(unsealed)["totals"]["requests"] == 3


@pytest.mark.parametrize(
    ("name", "message"), [("../outside", "leads outside"), ("link", "is a link"), (None, "leads outside")]
)
def test_an_artifact_cannot_lead_out_of_the_folder(name, message, unsealed):
    outside = unsealed.parent / "outside"
    outside.write_bytes(b"x")
    seal_run(unsealed, {name or str(outside): {"bytes": 1, "sha256": sha256(b"x")}})
    (unsealed / "link").symlink_to(outside)
    assert message in refusal(unsealed)


def test_a_call_in_only_one_of_ledger_and_session_is_damage(tmp_path):
    log = harness_session()
    ledger = ledger_of(log)
    ledger[3]["messageSha256"] = "0" * 64
    result = report(write_run(tmp_path, log, ledger))
    assert (result["totals"]["requests"], result["totals"]["is_floor"]) == (3, True)
    for place in ("provider-requests.jsonl:4: the session has no", "session.jsonl:6: the ledger has no"):
        assert any(place in notice for notice in result["notices"])


@pytest.mark.parametrize("session_has_the_failure", [True, False])
def test_a_request_with_no_response_is_one_unmetered_attempt(session_has_the_failure, tmp_path):
    log = harness_session()
    ledger = [*ledger_of(log), {"kind": "provider-request", "leafId": log.leaf}]
    if session_has_the_failure:
        log.reply(stopReason="error")
    totals = report(write_run(tmp_path, log, ledger))["totals"]
    assert (totals["requests"], totals["unmetered"]) == (3, 1)


def test_the_run_is_what_follows_the_marker(tmp_path):
    log = harness_session()
    log.entries[0]["customType"] = "other"
    log.entries[3] |= {"type": "custom", "customType": "pi-fold-context-experiment-marker-v1"}
    ledger = ledger_of(log)[2:]
    ledger[1]["requestOrdinal"], ledger[3]["requestOrdinal"] = 1, 3
    totals = report(write_run(tmp_path, log, ledger))["totals"]
    assert (totals["input_fresh"], totals["is_floor"]) == (6, False)


def test_a_run_with_no_session_is_billed_from_its_ledger(unsealed):
    (unsealed / "session/session.jsonl").unlink()
    assert report(seal_run(unsealed))["totals"]["usd"] == Decimal("0.75")


def test_the_harness_adds_pauses_and_changes_of_tools(tmp_path):
    log = harness_session()
    log.compact("summary")
    ledger = ledger_of(log)
    ledger[4]["providerToolsSha256"] = "changed"
    pause = {"kind": "native-compaction", "timeToFirstProductiveRequestMs": 1234}
    (write_run(tmp_path, log, ledger) / "stop-the-world.jsonl").write_text(json.dumps(pause) + "\n")
    records = read(tmp_path)
    assert [rotation.duration_ms for rotation in only(records, Rotation)] == [1234]
    assert [(change.setting, change.line) for change in only(records, SettingChange)] == [("tools", 6)]


def test_the_harness_grades_stand_unless_the_plan_lets_them_be_redone(sealed):
    answers = [{"id": "eb-01", "answerText": "a.c and b.c.", "verdict": {"outcome": "abstained"}}]
    (sealed / "experiment-evidence.json").write_text(
        json.dumps({"runId": RUN_ID, "endBlock": {"answers": answers}})
    )
    records = read(sealed)
    (answer,) = only(records, Answer)
    assert [answer.asked_at, answer.answered_at] == [
        message.position for message in only(records, Message)[-2:]
    ]
    assert query("select outcome from exam_answers", sealed) == [{"outcome": "abstained"}]
    plan = {"endBlockAdjacency": [{"id": "eb-01", "truth": ["a.c", "b.c"], "wanted": 2, "subjectStage": 1}]}
    (sealed / "plan.json").write_text(json.dumps(plan))
    assert query("select outcome from exam_answers", sealed) == [{"outcome": "correct"}]
