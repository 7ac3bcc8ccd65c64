"""A sub-agent's spend is in its own file, and again on its parent's tool result or in its usage entries."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import add
from pathlib import Path
from typing import NamedTuple

import msgspec

from ledgerpress.readers.lines import raw_lines
from ledgerpress.readers.pi.entries import ENTRY, Body, SessionLine, Shape, Usage, epoch_ms
from ledgerpress.readers.probe import attempt, records_on
from ledgerpress.records import MAIN_CONTEXT, Context, Count, Event, Message, Record, Request, Run
from ledgerpress.remembered import remembered

Tokens = tuple[int, ...]

_CLASSES = ("input_fresh", "cache_read", "cache_write", "output")
_NAMED = re.compile(rb'"(?:session|childSession)(?:File|Path|Id)"\s*:\s*("(?:[^"\\]|\\.)*")')
_STRING = msgspec.json.Decoder(str)
_SLASH = re.compile(r"[/\\]+")
# A child's path ends <its run>/run-<n>/session.jsonl.
_TELLING_PARTS = 3


class _Spent(Shape):
    """Its cost has another shape than in Pi's own usage."""

    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0


class _Result(Shape):
    usage: _Spent | None = None


class _Details(Shape):
    results: tuple[_Result, ...] = ()


_DETAILS = msgspec.json.Decoder(_Details)


class Reply(NamedTuple):
    at_ms: int
    model: str | None
    tokens: Tokens


@dataclass(frozen=True)
class Rollup:
    """Usage that may be a sub-agent's. `amounts` are its total, then each child's own if it gives them.

    A usage entry has a `kind` and a `model`, and a tool result has neither.
    """

    called_ms: int | None
    at_ms: int
    amounts: tuple[Tokens, ...]
    sessions: tuple[tuple[str, ...], ...]
    kind: str | None = None
    model: str | None = None

    def covers(self, replies: Sequence[Reply]) -> list[int]:
        """Which of a child's replies a usage entry repeats: one, or all up to one, or those of its model."""
        if self.kind is None:
            return []
        earlier = [index for index, reply in enumerate(replies) if reply.at_ms <= self.at_ms]
        for index in earlier:
            if replies[index].tokens == self.amounts[0]:
                return [index]
        for indexes in (earlier, [index for index in earlier if replies[index].model == self.model]):
            totals = accumulate((replies[index].tokens for index in indexes), _added)
            for count, total in enumerate(totals, 1):
                if total == self.amounts[0]:
                    return indexes[:count]
        return []

    def names(self, session: str, files: Sequence[Path]) -> bool:
        """The paths are those of the writer's machine, so only their ends are compared."""
        ends = {(*file.absolute().parts[-_TELLING_PARTS:-1], _stem(file.name)) for file in files}
        return any(
            named[-_TELLING_PARTS:] in ends or named[-1] == session or named[-1].endswith(f"_{session}")
            for named in self.sessions
        )


def _added(one: Tokens, other: Tokens) -> Tokens:
    return tuple(map(add, one, other))


def tokens_in(usage: Usage | _Spent) -> Tokens:
    return usage.input, usage.cache_read, usage.cache_write, usage.output


def _stem(name: str) -> str:
    return name.partition(".jsonl")[0]


def rollup_of(message: Body, called_ms: int | None, at_ms: int | None) -> Rollup:
    named = (attempt(_STRING, path) or "" for path in _NAMED.findall(message.details))
    results = (attempt(_DETAILS, message.details) or _Details()).results
    usages: list[Usage | _Spent | None] = [message.usage, *(result.usage for result in results)]
    return Rollup(
        called_ms,
        at_ms or 0,
        tuple(tokens_in(usage) for usage in usages if usage),
        tuple((*path[:-1], _stem(path[-1])) for path in map(_SLASH.split, named)),
    )


def rollup_of_entry(entry: SessionLine, called_ms: int | None) -> Rollup | None:
    """Extensions choose the `kind` of a usage entry, so any but Pi's own may be a sub-agent's."""
    if entry.kind in (None, "cache_warm") or entry.usage is None or not any(amount := tokens_in(entry.usage)):
        return None
    return Rollup(called_ms, epoch_ms(entry.timestamp) or 0, (amount,), (), entry.kind, entry.model)


@remembered
def rollups_in(file: Path) -> list[Rollup]:
    """Quick, since it decodes only the lines that may be one."""
    found = []
    for _, line in raw_lines(file, []):
        if b'"usage"' in line and (b'"toolResult"' in line or b'"kind"' in line):
            for entry in records_on(ENTRY, line):
                if entry.message and entry.message.role == "toolResult" and entry.message.usage:
                    found.append(rollup_of(entry.message, None, epoch_ms(entry.timestamp)))
                elif entry.type == "usage" and (rollup := rollup_of_entry(entry, None)):
                    found.append(rollup)
    return found


@dataclass
class Child:
    """`unclaimed` are its calls that no result of its parent's has been matched with yet."""

    session: str
    files: Sequence[Path]
    started_ms: int
    unclaimed: list[Request]

    def calls_before(self, at_ms: int) -> list[Request]:
        return [call for call in self.unclaimed if (call.at_ms or 0) <= at_ms]

    def calls_making(self, amounts: Sequence[Tokens], at_ms: int) -> list[Request] | None:
        """Those that come to one of the amounts. A tool may count only what its sub-agent's messages hold."""
        calls = self.calls_before(at_ms)
        readings = (calls, [call for call in calls if call.kind in ("conversation", "tool")])
        return next((some for some in readings if _tokens(some) in amounts), None)

    def claim_replies(self, rollup: Rollup) -> list[Request]:
        """Those that a usage entry repeats exactly."""
        calls = [call for call in self.unclaimed if call.kind == "conversation"]
        replies = [
            Reply(call.at_ms or 0, call.selected_model or call.model, _tokens([call])) for call in calls
        ]
        claimed = [calls[index] for index in rollup.covers(replies)]
        taken = set(map(id, claimed))
        self.unclaimed = [call for call in self.unclaimed if id(call) not in taken]
        return claimed


def settle(rollups: Sequence[tuple[Request, Rollup]], children: Sequence[Child]) -> set[str]:
    """Take what the children itemise out of each sum. Returns the keys of the sums that have nothing left."""
    spent = set()
    # A guess by the clock must not take a child that another result names.
    for by_clock in (False, True):
        for request, rollup in rollups:
            if request.key in spent or (
                by_clock and (rollup.sessions or rollup.kind not in (None, "subagent"))
            ):
                continue
            calls = _claim(rollup, children, _tokens([request]), by_clock)
            if calls and not _deduct(request, calls):
                spent.add(request.key)
    return spent


def _claim(rollup: Rollup, children: Sequence[Child], left: Tokens, by_clock: bool) -> list[Request]:
    for child in children if rollup.kind and not by_clock else ():
        if replies := child.claim_replies(rollup):
            return replies
    reported = {}
    if by_clock:
        found = [child for child in children if (rollup.called_ms or 0) <= child.started_ms <= rollup.at_ms]
        together = _tokens([call for child in found for call in child.calls_before(rollup.at_ms)])
        if any(part > whole for part, whole in zip(together, left, strict=True)):
            return []
    else:
        found = [child for child in children if rollup.names(child.session, child.files)]
        amounts = list(rollup.amounts[1:] or rollup.amounts)
        for child in sorted(children, key=lambda child: child not in found):
            if (some := child.calls_making(amounts, rollup.at_ms)) is not None:
                amounts.remove(_tokens(some))
                reported[child.session] = some
                found += [] if child in found else [child]
    calls = []
    for child in found:
        calls += reported.get(child.session) or child.calls_before(rollup.at_ms)
        child.unclaimed = [call for call in child.unclaimed if (call.at_ms or 0) > rollup.at_ms]
    return calls


def _tokens(calls: Sequence[Request]) -> Tokens:
    return tuple(sum(getattr(call, name) or 0 for call in calls) for name in _CLASSES)


def _deduct(request: Request, calls: Sequence[Request]) -> bool:
    """Returns whether anything is left, as it is when only some of the children's files are at hand."""
    had_tokens = request.output is not None
    for name in (*_CLASSES, "cache_write_1h", "reasoning", "usd", *(f"usd_{name}" for name in _CLASSES)):
        if (whole := getattr(request, name)) is not None:
            setattr(request, name, max(0, round(whole - sum(getattr(call, name) or 0 for call in calls), 12)))
    parts = [getattr(request, f"usd_{name}") or 0 for name in _CLASSES]
    if abs(sum(parts) - (request.usd or 0)) > 1e-9:
        request.usd_input_fresh = request.usd_cache_read = request.usd_cache_write = request.usd_output = None
    return any(_tokens([request])) if had_tokens else bool(request.usd)


def as_subagent(records: Sequence[Record], run: str, session: str, parent: str) -> Iterator[Record]:
    """A child's records as a context of its parent's run, without any history that it was forked with."""

    def context(name: str) -> str:
        return session if name == MAIN_CONTEXT else f"{session}/{name}"

    for record in records:
        record.run = run
        if isinstance(record, Run):
            yield Context(
                run=run, context=session, kind="subagent", parent=parent, line=record.line, part=record.part
            )
            continue
        if isinstance(record, Event | Context):
            record.context = context(record.context)
        if isinstance(record, Context):
            record.parent = context(record.parent)
        elif isinstance(record, Message) and record.role == "user":
            record.role = "injected"
        elif isinstance(record, Request) and record.preceded_by == "user":
            record.preceded_by = "injected"
        if not (isinstance(record, Event) and record.inherited):
            yield record
