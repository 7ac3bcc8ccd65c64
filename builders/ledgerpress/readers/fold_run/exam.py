"""The exam in a run folder: the harness's grades, and the questions if the plan was copied in."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ledgerpress.errors import InputError
from ledgerpress.readers.documents import hash_without, shaped
from ledgerpress.readers.fold_grades import Camel, Graded, exam_records
from ledgerpress.readers.fold_run import folder as names
from ledgerpress.readers.fold_run.folder import RunFolder
from ledgerpress.records import Answer, Count, Message, Notice, Question, Record


class Adjacency(Camel):
    id: str
    truth: tuple[str, ...]
    wanted: Count = 2
    anchor: str | None = None
    subject_stage: Count | None = None


class Plan(Camel):
    end_block_adjacency: tuple[Adjacency, ...] | None = None


def read(folder: RunFolder, run: str, session: list[Record]) -> Iterator[Record]:
    questions = list(_questions(folder, run))
    yield from questions
    # The plain name sorts first. The others are named for their grader's source, which says nothing of age.
    gradings = sorted(
        (name for name in folder.files if names.GRADING.fullmatch(name)), key=lambda n: (len(n), n)
    )
    graded = folder.load(gradings[0], Graded) if gradings else None
    if graded is None:
        return
    file = folder.files[gradings[0]]
    if graded.run_id != run:
        raise InputError("these are the grades of another run", "Move the file to that run's folder", file)
    message = "the grades were written after the run, and no seal covers them"
    message += "; of several gradings, this one was read" if len(gradings) > 1 else ""
    yield Notice(kind="assumption", message=message, part=folder.part(file))
    messages = [record for record in session if isinstance(record, Message)]
    with_truth = {question.question for question in questions}
    for record in exam_records(graded):
        record.part = folder.part(file)
        if isinstance(record, Answer):
            _locate(record, messages)
            if record.question in with_truth and record.text is not None:
                # The harness's grader trips on a full stop or an "and". With the truth, it is graded afresh.
                record.outcome = None
        yield record


def _questions(folder: RunFolder, run: str) -> Iterator[Question]:
    if (plan := folder.object(names.PLAN)) is None:
        return
    file = folder.files[names.PLAN]
    pinned = (folder.object(names.REPORT) or folder.object(names.CONFIG) or {}).get("planSha256")
    if pinned and hash_without(plan, "planSha256", file) != pinned:
        raise InputError(
            "this is not the plan that the run pins by planSha256", "Copy in the run's own plan", file
        )
    for item in shaped(plan, Plan, file).end_block_adjacency or ():
        yield Question(
            run=run,
            question=item.id,
            kind="names",
            truth=item.truth,
            wanted=item.wanted,
            subject=item.anchor,
            stage=item.subject_stage,
            part=folder.part(file),
        )


def _locate(answer: Answer, messages: list[Message]) -> None:
    """A question is asked where a line first starts with its id, and answered by the next such reply."""
    names_it = re.compile(rf"^[-*`\s]{{0,8}}{re.escape(answer.question)}\b", re.IGNORECASE | re.MULTILINE)
    asked: Message | None = None
    for message in messages:
        if answer.question not in (message.text or "").lower() or not names_it.search(message.text or ""):
            continue
        if message.role != "assistant":
            asked = asked or message
        elif asked:
            answer.context, answer.asked_at, answer.answered_at = (
                message.context,
                asked.position,
                message.position,
            )
            return
