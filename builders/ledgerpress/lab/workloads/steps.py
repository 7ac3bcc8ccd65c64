"""What a workload consists of. The model is sent `Step.text` and file contents, and none of the rest."""

from __future__ import annotations

from dataclasses import dataclass, field

from ledgerpress.lab.phrases import Fact
from ledgerpress.records import Question


@dataclass(frozen=True)
class Step:
    """One message from the user, who was away for `pause_s` before it. `files` become readable with it."""

    name: str
    text: str
    pause_s: int
    files: dict[str, str] = field(default_factory=dict)
    needs: tuple[Fact, ...] = ()
    question: Question | None = None

    @property
    def asks(self) -> bool:
        return bool(self.needs or self.question)


@dataclass(frozen=True)
class Workload:
    """`plan` opens the first step. Reading a path in `failures` gives that error."""

    plan: str
    steps: tuple[Step, ...]
    failures: dict[str, str] = field(default_factory=dict)
