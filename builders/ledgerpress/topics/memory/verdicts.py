"""What a judge is asked, and its sealed verdicts, which are found again by the exact texts judged."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from ledgerpress.analysis.step import Workspace
from ledgerpress.errors import InputError
from ledgerpress.records import Question, measure
from ledgerpress.topics.memory.grading import wanted
from ledgerpress.topics.memory.transcript import TranscriptItem

ByDigest = dict[str | None, list[dict[str, Any]]]

# Sealed verdicts are found by `Case.digest`, so no change to it can keep this version.
VERDICT_VERSION = 1
# It holds no paraphrase, so a verdict on it could only be a waste or a mistake.
_BARE_REFUSAL = re.compile(r"I do(?:n['’]t| not) know\.?", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    """`texts` pairs each text with what it is."""

    kind: Literal["answer", "message"]
    texts: tuple[tuple[str, str], ...]

    @cached_property
    def digest(self) -> str:
        return measure(json.dumps([self.kind, self.texts]))[1]


def answer_case(question: Question, answer: str | None, outcome: str | None) -> Case | None:
    """None where there is nothing for a judge to add to the rules' `outcome`."""
    if outcome in (None, "correct") or not answer or not answer.strip():
        return None
    if outcome == "abstained" and _BARE_REFUSAL.fullmatch(answer.strip()):
        return None
    texts = [
        ("question", question.prompt or question.question),
        *(("truth", value) for value in question.truth),
        *(("outdated", value) for value in question.stale),
        *[("wanted", str(wanted(question)))] * (question.kind == "names"),
        ("answer", answer),
    ]
    return Case("answer", tuple(texts))


def summary_of(notes: Iterable[TranscriptItem]) -> str:
    return "\n\n".join(note.text or "" for note in notes).strip()


def message_case(summary: str, message: str) -> Case:
    return Case("message", (("summary", summary), ("message", message)))


def refuse_later_versions(rows: Iterable[dict[str, Any]], what: str, newest: int) -> None:
    for row in rows:
        if row["version"] > newest:
            cause = f"the {what} has format version {row['version']}; this release reads up to {newest}"
            raise InputError(cause, "Upgrade ledgerpress", row["file"], row["line"])


def label_of(verdicts: Iterable[dict[str, Any]], grade: str) -> dict[str, Any]:
    """Judges that disagree give no verdict, and a simulated one says nothing of a real text."""
    heard = [row for row in verdicts if row["grade"] != "simulated" or grade == "simulated"]
    labels = {row["agrees"] for row in heard} - {None}
    judges = ", ".join(sorted({row["model"] for row in heard}))
    return {"verdict": labels.pop() if len(labels) == 1 else None, "judge": judges or None}


class Verdicts:
    def __init__(self, workspace: Workspace) -> None:
        rows = workspace.rows("FROM log_verdicts")
        refuse_later_versions(rows, "verdict", VERDICT_VERSION)
        self._by_run: dict[str, ByDigest] = defaultdict(dict)
        for row in rows:
            self._by_run[row["run"]].setdefault(row["digest"], []).append(row)

    def of(self, run: str) -> ByDigest:
        return self._by_run.get(run, {})

    def on(self, run: str, digest: str | None, grade: str) -> dict[str, Any]:
        return label_of(self.of(run).get(digest, ()), grade)
