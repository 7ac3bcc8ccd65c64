"""One agent's lines in order, from any number of growing copies, pieces and echoes."""

from __future__ import annotations

import heapq
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter

from ledgerpress.readers.claude_code.replies import reply_id
from ledgerpress.readers.claude_code.schema import Line, Placed, blocks_of
from ledgerpress.readers.probe import epoch_ms


@dataclass
class _Stretch:
    """Lines that follow on from each other in one file. `after` numbers those that must precede it."""

    parent: str | None
    after: set[int]
    lines: list[Placed] = field(default_factory=list)
    start_ms: int | None = None

    @property
    def part(self) -> int:
        return self.lines[0][2]


class _Notes:
    """Titles, totals and other lines with no place in the tree. Each run of them stays beside its message.

    A copy may have been cut within such a run, so the longest stands.
    """

    def __init__(self) -> None:
        self._runs: dict[tuple[str | None, bool], list[Placed]] = {}

    def add(self, run: list[Placed], uuid: str | None, follows: bool) -> None:
        if len(run) > len(self._runs.get((uuid, follows), ())):
            self._runs[uuid, follows] = run

    def around(self, placed: Placed) -> Iterable[Placed]:
        uuid = placed[0].uuid
        return *self._runs.get((uuid, False), ()), placed, *self._runs.get((uuid, True), ())


def in_order(files: Iterable[Iterable[Placed]], repeats: list[Line]) -> Iterator[Placed]:
    """Each message once: after its parent and after what precedes it in its file, and otherwise by time.

    A reply that an earlier file has is added to `repeats`, since it may have a later count.
    """
    stretches: list[_Stretch] = []
    holders: dict[str, int] = {}
    notes = _Notes()
    for file in files:
        _take(file, stretches, holders, notes, repeats)
    for number, stretch in enumerate(stretches):
        # Within one file, the order of writing stands.
        holder = holders.get(stretch.parent or "", number)
        if stretches[holder].part != stretch.part:
            stretch.after.add(holder)
    for number in _earliest_first(stretches):
        for placed in stretches[number].lines:
            yield from notes.around(placed)


def _take(
    file: Iterable[Placed],
    stretches: list[_Stretch],
    holders: dict[str, int],
    notes: _Notes,
    repeats: list[Line],
) -> None:
    first, latest = len(stretches), None
    waiting: list[Placed] = []
    for placed in file:
        line = placed[0]
        if line.uuid is None and (line.message is None or line.type == "api-request-blob"):
            waiting.append(placed)
            continue
        if line.uuid is not None:
            notes.add(waiting, line.uuid, follows=False)
            waiting = []
        if (latest := line.uuid) in holders:
            if line.type == "assistant":
                repeats.append(line)
            continue
        parent = line.parent_uuid or line.logical_parent_uuid
        if holders.get(parent or "", -1) < first:
            stretches.append(_Stretch(parent, {len(stretches) - 1} if len(stretches) > first else set()))
        stretch = stretches[-1]
        stretch.start_ms = stretch.start_ms or epoch_ms(line.timestamp)
        stretch.lines += [*waiting, placed]
        waiting = []
        if line.uuid:
            holders[line.uuid] = len(stretches) - 1
    if latest is not None:
        notes.add(waiting, latest, follows=True)
    elif waiting:
        start_ms = next(filter(None, (epoch_ms(line.timestamp) for line, _, _ in waiting)), sys.maxsize)
        stretches.append(_Stretch(None, set(), waiting, start_ms))


def _earliest_first(stretches: list[_Stretch]) -> Iterator[int]:
    followers: dict[int, list[int]] = defaultdict(list)
    for number, stretch in enumerate(stretches):
        for earlier in stretch.after:
            followers[earlier].append(number)
    by_time = sorted((each.start_ms or 0, number) for number, each in enumerate(stretches))
    ready = [entry for entry in by_time if not stretches[entry[1]].after]
    # Parents that form a circle are no reason to lose a request.
    blocked = (entry for entry in by_time if stretches[entry[1]].after)
    while entry := heapq.heappop(ready) if ready else next(blocked, None):
        yield (number := entry[1])
        stretches[number].after.clear()
        for follower in followers[number]:
            if stretches[follower].after == {number}:
                heapq.heappush(ready, (stretches[follower].start_ms or 0, follower))
            stretches[follower].after.discard(number)


def with_echoes(
    own: Iterable[Placed], echoes: list[Placed], is_known: Callable[[Line], bool], repeats: list[Line]
) -> Iterable[Placed]:
    """An agent's own lines, and the turns that only its echoes have: progress lines, or a saved stream.

    An echo need not have the uuid of its original, so replies are matched by id and results by call.
    """
    if not echoes:
        return own
    own = list(own)
    held = {mark for line, _, _ in own for mark in _marks(line)}
    kept: list[Placed] = []
    turn: list[Placed] = []
    is_new = not own
    for placed in echoes:
        line = placed[0]
        if line.type != "assistant":
            turn += [placed] if held.isdisjoint(_marks(line)) else []
            continue
        if is_new := reply_id(line) not in held and not is_known(line):
            kept += [*turn, placed]
        else:
            repeats.append(line)
        turn = []
    kept += turn if is_new else []
    return (placed for _, placed in heapq.merge(_timed(own, 0), _timed(kept, math.inf), key=itemgetter(0)))


def _timed(lines: list[Placed], untimed: float) -> Iterator[tuple[float, Placed]]:
    """A line with no time goes with the next one that has."""
    times, at_ms = [], untimed
    for line, _, _ in reversed(lines):
        times.append(at_ms := epoch_ms(line.timestamp) or at_ms)
    return zip(reversed(times), lines, strict=True)


def _marks(line: Line) -> Iterator[object]:
    if line.uuid:
        yield line.uuid
    if line.type == "assistant":
        yield reply_id(line)
    else:
        yield from (block.tool_use_id for block in blocks_of(line) if block.tool_use_id)
