"""A run's text and what became of it, loaded for the analyses that must read it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from ledgerpress.analysis.step import Workspace
from ledgerpress.records import MAIN_CONTEXT

NOTE_ROLES = ("summary", "brief", "notes")
END = 2**63 - 1

# Runs are loaded together up to this much text, so that neither queries nor memory grow with the study.
_BATCH_BYTES = 32 * 2**20
# The range lets DuckDB pass over the files that hold other runs.
_AMONG = "run BETWEEN $first AND $last AND run IN (SELECT unnest($runs))"


@dataclass(slots=True)
class TranscriptItem:
    """A message, a note or a tool call (role `call`). It is in the window for as long as its `holder` is."""

    key: str
    holder: str
    role: str
    context: str
    position: int
    text: str | None
    size_bytes: int | None
    counts_as: str | None
    status: str | None
    covers: list[str] | None
    rotation: str | None
    copied: bool
    file: str | None
    line: int | None
    call: str | None = None


@dataclass(slots=True)
class VisibilityChange:
    context: str
    position: int
    subjects: list[str]
    state: str
    cause: str


@dataclass(slots=True)
class RotationOrRequest:
    """Only a request has a `number`."""

    key: str
    kind: str
    context: str
    position: int
    copied: bool = False
    number: int | None = None


class Positioned(Protocol):
    context: str
    position: int


P = TypeVar("P", bound=Positioned)


@dataclass
class Transcript:
    """Each list is in order of position. `branches` maps a branch to its parent and the point it left it."""

    run: str
    items: list[TranscriptItem] = field(default_factory=list)
    changes: list[VisibilityChange] = field(default_factory=list)
    rotations: list[RotationOrRequest] = field(default_factory=list)
    requests: list[RotationOrRequest] = field(default_factory=list)
    branches: dict[str, tuple[str, int]] = field(default_factory=dict)

    def lineage(self, context: str) -> dict[str, int]:
        """The contexts that `context` sees, itself first, each with the last position that it sees of it."""
        seen = {context: END}
        until = END
        while context in self.branches and self.branches[context][0] not in seen:
            context, branched_at = self.branches[context]
            until = seen[context] = min(until, branched_at)
        return seen

    def along(self, events: Iterable[P], context: str, before: int = END) -> list[P]:
        seen = self.lineage(context)
        return [e for e in events if e.position < before and e.position <= seen.get(e.context, -1)]

    def conversations(self) -> list[str]:
        """The main agent's contexts, beginning with the one in which the run ended."""
        latest_first = dict.fromkeys(item.context for item in reversed(self.items))
        return [context for context in latest_first if MAIN_CONTEXT in self.lineage(context)]


def transcripts(workspace: Workspace, runs: Iterable[str]) -> Iterator[Transcript]:
    """The transcripts of those of `runs` that have any messages, in order of run."""
    wanted = sorted(set(runs))
    if not wanted:
        return
    sizes = workspace.rows(
        f"SELECT run, sum(coalesce(size_bytes, 0) + 500)::BIGINT AS bytes FROM log_messages WHERE {_AMONG} "
        "GROUP BY run ORDER BY run",
        _among(wanted),
    )
    batch: list[str] = []
    held = 0
    for row in sizes:
        batch.append(row["run"])
        held += row["bytes"]
        if held >= _BATCH_BYTES or row is sizes[-1]:
            yield from _load(workspace, batch)
            batch, held = [], 0


def _among(runs: list[str]) -> dict[str, Any]:
    return {"runs": runs, "first": runs[0], "last": runs[-1]}


def _load(workspace: Workspace, runs: list[str]) -> Iterator[Transcript]:
    def select(columns: str, source: str, order: str) -> dict[str, list[tuple[Any, ...]]]:
        by_run = defaultdict(list)
        sql = f"SELECT run, {columns} FROM {source} WHERE {_AMONG} ORDER BY {order}"
        for row in workspace.rows(sql, _among(runs)):
            by_run[row.pop("run")].append(tuple(row.values()))
        return by_run

    items = select(", ".join(TranscriptItem.__slots__), "_window_items", "position, role = 'call', line, key")
    changes = select(
        ", ".join(VisibilityChange.__slots__), "_window_changes", "position, precedence, line, key"
    )
    rotations = select("key, kind, context, position, copied", "log_rotations", "position, line, key")
    requests = select(
        "key, kind, context, position, false, request",
        "(FROM _attempts WHERE request IS NOT NULL)",
        "position, request",
    )
    branches = select(
        f"context, parent, coalesce(branched_at, {END})", "(FROM log_contexts WHERE kind = 'branch')", "ALL"
    )
    for run in runs:
        yield Transcript(
            run,
            [TranscriptItem(*row) for row in items.pop(run, [])],
            [VisibilityChange(*row) for row in changes[run]],
            [RotationOrRequest(*row) for row in rotations[run]],
            [RotationOrRequest(*row) for row in requests[run]],
            {context: (parent, at) for context, parent, at in branches[run]},
        )
