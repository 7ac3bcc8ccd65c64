"""The paper and the story that `init` writes are a true account of the logs, even as logs are added."""

import re
from itertools import pairwise

import pytest

from ledgerpress import LedgerWriter
from ledgerpress.build.publication import make_draft
from ledgerpress.study import load_study
from ledgerpress.workflows.build import evidence_of, findings_in, stages_of
from support import EVIDENCE, needs_evidence, query, run
from support.pi_logs import START_MS, PiLog
from support.wire import write_recording

HOUR_MS = 3_600_000
UUID = "ffae836b-0000-4000-8000-00000000000"


def read(folder):
    """The words of the paper and of the story, once it is known that the gates find nothing in them."""
    study = load_study(folder)
    draft = make_draft(stages_of(study, evidence_of(study)))
    assert draft.problems == [] and findings_in(draft) == []
    passages = ([p.text for p in each.passages if not p.generated] for each in (draft.paper, draft.story))
    return [re.sub(r"\s+", " ", " ¶ ".join(texts)) for texts in passages]


def says(text, *sentences):
    assert [sentence for sentence in sentences if sentence not in text] == [], text


def session(folder, number, start_ms=START_MS):
    """$0.65 to cache a prompt, $0.075 to read it, and $0.65 to cache it again after a pause."""
    log = PiLog(f"{UUID}{number}", start_ms=start_ms, cwd="/work/secret-project")
    log.user("Mend the secret parser.")
    log.reply(write=100_000, output=1_000)
    log.user()
    log.reply(read=100_000, output=1_000)
    log.now_ms += 2 * HOUR_MS
    log.user()
    log.reply(write=100_000, output=1_000)
    log.user()
    log.reply(text="", stopReason="error")
    log.save(folder)
    return folder


@pytest.mark.long
def test_one_session_is_told_as_one(tmp_path):
    run("init", tmp_path / "study", session(tmp_path / "logs", 1))
    paper, story = read(tmp_path / "study")
    for text in (paper, story):
        says(
            text,
            "a single session of an AI agent in Pi, begun on 21 September 2026.",
            "The model was claude-opus-4-5.",
            "The bill for 3 requests is at least $1.38.",
            "neither a token count nor a cost for 1 call",
            "The cache expired during a pause (inferred from the log): 1 break, $0.58.",
        )
        assert not re.search("base rates|ffae836b|secret|not available|The arms|sessions", text)
    says(paper, "¶ 21 Sep 2026 14:13 ¶")


@pytest.mark.long
def test_it_stays_true_as_arms_and_grades_are_sealed(tmp_path):
    study = tmp_path / "study"
    run("init", study, session(tmp_path / "a", 1), "--arm", "before")
    for number in (2, 3):
        session(tmp_path / "b", number, START_MS + 24 * HOUR_MS)
    run("seal", "-C", study, tmp_path / "b", "--arm", "after")
    paper, _ = read(study)
    says(
        paper,
        "3 sessions of an AI agent in Pi, begun between 21 September 2026 and 22 September 2026.",
        "after: 2 runs, at least $2.75 in all and at least $1.38 a run.",
        "the bill of after is 1.00× that of before.",
        "22 Sep 2026 14:13 …000002",
    )
    (tmp_path / "results.csv").write_text("run,arm,usd\nx,theirs,5\ny,theirs,\n")
    run("seal", "-C", study, tmp_path / "results.csv")
    paper, _ = read(study)
    says(
        paper,
        "Reported evidence. This is an account of 2 runs of an AI agent, from reported totals.",
        "The whole bill is not known.",
        "theirs (reported): 2 runs, whose bill is not known.",
    )


@pytest.mark.long
def test_a_recording_gives_the_proven_cause_of_a_break(tmp_path):
    run("init", tmp_path / "study", write_recording(tmp_path / "recording"))
    paper, _ = read(tmp_path / "study")
    says(paper, "The system prompt changed (proven by comparing the requests): 1 break")
    assert "Use spaces" not in paper


@pytest.mark.long
def test_a_saving_that_is_not_recommended_is_not_denied(tmp_path):
    log = PiLog(f"{UUID}1")
    for before, size in pairwise((0, 10_000, *range(60_000, 66_000, 100))):
        log.user()
        log.reply(read=before, write=size - before, output=10)
    log.save(tmp_path / "logs")
    assert query("FROM what_if WHERE scenario = 'compact_50k' AND usd_saving > 0.01", tmp_path / "logs")
    run("init", tmp_path / "study", tmp_path / "logs")
    for text in read(tmp_path / "study"):
        says(text, "none that a user can choose would have saved enough to recommend.")


@pytest.mark.long
def test_a_saving_from_compacting_comes_with_the_cost_of_fetching_again(tmp_path):
    log, text = tmp_path / "a.jsonl", "retry_limit = 4821".ljust(4 * 80_000)
    with LedgerWriter(log, "a", model="claude-opus-4-5", client="claude-code", started_ms=START_MS) as ledger:
        first = ledger.tool_result(ledger.tool_call("read"), text)
        ledger.request(input_fresh=0, cache_read=0, cache_write=20_000, output=0)
        ledger.rotation("compaction", [first], summary="A file was read.", trigger="manual")
        ledger.tool_result(ledger.tool_call("read"), text)
        for before, size in pairwise((0, 20_000, *range(101_000, 141_000, 1_000))):
            ledger.request(input_fresh=0, cache_read=before, cache_write=size - before, output=0)
    run("init", tmp_path / "study", log)
    paper, story = read(tmp_path / "study")
    # The file's 80,000 tokens are written at $6.25 a million, and read 40 times at $0.50.
    said = "summaries would leave out. Where the conversation really was shortened, such fetching cost an "
    assert [text.count(f"{said}estimated $2.10") for text in (paper, story)] == [2, 1]


@needs_evidence
@pytest.mark.long
def test_real_sessions_have_the_findings_of_their_report(tmp_path):
    run("init", tmp_path / "study", EVIDENCE / "real-claude-code" / "input")
    paper, story = read(tmp_path / "study")
    reported = run("report", EVIDENCE / "real-claude-code" / "input").stdout
    advice = reported.partition("Dearest sessions")[0]
    savings = re.findall(r"^ +~?(?:\$[\d.]+–)?(\$[\d.]+)  (.+)$", advice, re.MULTILINE)
    assert any(title.startswith("Compact") for _, title in savings)
    for text in (paper, story):
        says(text, "14 sessions of an AI agent in Claude Code", "1,033 requests is at least $74.05")
        says(text, *(part for saving in savings for part in saving))
        says(text, re.search(r"about (\$[\d.]+) \(", advice)[1] + ": an estimate, which is not in the bill")
        assert "/Users/" not in text
