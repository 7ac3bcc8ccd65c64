"""The pi-fold harness's graded exam, as its campaign extracts and its run folders both hold it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from ledgerpress.records import Answer, Count, Outcome, Score

Verdict = Literal["match", "mismatch", "unanswered"]

_RUN_TIME = re.compile(r"(\d{4})-(\d\d)-(\d\d)T(\d\d)-(\d\d)-(\d\d)Z")
# The harness invites these words as the way to abstain, then grades them as a mismatch.
_NOT_SURE = re.compile(r"\W*not sure\W*", re.IGNORECASE)


class Camel(Struct, rename="camel"):
    """Members that are not listed are skipped."""


class ProbeVerdict(Camel):
    probe_id: str
    verdict: Verdict


class ProbeAnswer(Camel):
    probe_id: str
    answer_text: str | None = None


class ProbeWave(Camel):
    answers: tuple[ProbeAnswer, ...] = ()


class EndRow(Camel):
    id: str
    kind: str
    answer_text: str | None = None
    verdict: Verdict | None = None
    withdrawn_match: bool | None = None
    record_correct: bool | None = None
    rows_total: Count | None = None
    rows_answered: Count | None = None
    rows_correct: Count | None = None


class Recovery(Camel):
    history_searches: Count
    context_tool_calls: Count
    file_reads: Count


class AdjacencyVerdict(Camel):
    outcome: Outcome


class AdjacencyAnswer(Camel):
    id: str
    verdict: AdjacencyVerdict
    answer_text: str | None = None


class EndBlock(Camel):
    delivered: bool = True
    rows: tuple[EndRow, ...] = ()
    answers: tuple[AdjacencyAnswer, ...] = ()
    recovery: Recovery | None = None


class Graded(Camel, kw_only=True):
    run_id: str
    probe_verdicts: tuple[ProbeVerdict, ...] | None = None
    probes: tuple[ProbeWave, ...] | None = None
    end_block: EndBlock | None = None


def started_ms(run_id: str) -> int | None:
    """The harness starts each run's id with the time."""
    if not (match := _RUN_TIME.match(run_id)):
        return None
    year, month, day, hour, minute, second = map(int, match.groups())
    try:
        at_ms = int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()) * 1000
    except ValueError:
        return None
    return at_ms if at_ms >= 0 else None


def exam_records(graded: Graded) -> Iterator[Answer | Score]:
    """The channels `probes`, `checksums`, `joins` and `table`, or the later adjacency `exam`."""
    run = graded.run_id
    texts = {answer.probe_id: answer.answer_text for wave in graded.probes or () for answer in wave.answers}
    probes = [
        Answer(
            run=run,
            channel="probes",
            question=probe.probe_id,
            outcome=_outcome(probe.verdict, texts.get(probe.probe_id)),
        )
        for probe in graded.probe_verdicts or ()
    ]
    yield from _with_score(probes, None)
    block = graded.end_block
    if block is None or not block.delivered:
        return
    checksums = [
        Answer(
            run=run,
            channel="checksums",
            question=row.id,
            outcome=_outcome(row.verdict, row.answer_text),
            stale=row.withdrawn_match,
        )
        for row in block.rows
        if row.kind == "checksum"
    ]
    yield from _with_score(checksums, block.recovery)
    # A join is scored on what the agent filed during the run, so the closing exam's recovery is not its own.
    filed: dict[bool | None, Outcome] = {True: "correct", False: "wrong", None: "abstained"}
    joins = [
        Answer(run=run, channel="joins", question=row.id, outcome=filed[row.record_correct])
        for row in block.rows
        if row.kind == "join"
    ]
    yield from _with_score(joins, None)
    if table := next((row for row in block.rows if row.kind == "table"), None):
        yield _with_recovery(_table_score(run, table), block.recovery)
    for answer in block.answers:
        yield Answer(run=run, question=answer.id, text=answer.answer_text, outcome=answer.verdict.outcome)


def _outcome(verdict: Verdict | None, text: str | None) -> Outcome:
    if verdict == "match":
        return "correct"
    return "wrong" if verdict == "mismatch" and not _NOT_SURE.fullmatch(text or "") else "abstained"


def _with_score(answers: list[Answer], recovery: Recovery | None) -> Iterator[Answer | Score]:
    if not answers:
        return
    yield from answers
    outcomes = Counter(answer.outcome for answer in answers)
    stale = [answer.stale for answer in answers if answer.stale is not None]
    score = Score(
        run=answers[0].run,
        channel=answers[0].channel,
        questions=len(answers),
        correct=outcomes["correct"],
        partial=0,
        wrong=outcomes["wrong"],
        abstained=outcomes["abstained"],
        stale=sum(stale) if stale else None,
    )
    yield _with_recovery(score, recovery)


def _table_score(run: str, table: EndRow) -> Score:
    """The rows' text is not kept, so an answered row that missed may be wrong or may say "not sure"."""
    score = Score(run=run, channel="table", questions=table.rows_total, correct=table.rows_correct, partial=0)
    if (
        table.rows_total is not None
        and table.rows_correct is not None
        and table.rows_answered == table.rows_correct
    ):
        score.wrong, score.abstained = 0, max(table.rows_total - table.rows_correct, 0)
    return score


def _with_recovery(score: Score, recovery: Recovery | None) -> Score:
    """`contextToolCalls` is every other tool, the shell included, so it settles our counts only at zero."""
    if recovery is None:
        return score
    score.file_reads = recovery.file_reads
    if recovery.context_tool_calls == 0:
        score.peeks, score.store_reads, score.transcript_reads = 0, 0, recovery.history_searches
        return score
    counts = {
        "context or shell call": recovery.context_tool_calls,
        "transcript read": recovery.history_searches,
        "file read": recovery.file_reads,
    }
    score.recovery_note = ", ".join(f"{n} {name}{'s' * (n > 1)}" for name, n in counts.items() if n)
    return score
