"""One agent's lines in order, from any number of growing copies, pieces and echoes."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter

import msgspec
from xxhash import xxh3_128_digest

from ledgerpress.readers.claude_code.replies import reply_id
from ledgerpress.readers.claude_code.schema import Line, Placed
from ledgerpress.readers.probe import epoch_ms


@dataclass
class _Stretch:
    """Lines that follow on from each other in one file. `after` numbers those that must precede it."""

    parent: str | None
    after: set[int]
    lines: list[Placed] = field(default_factory=list)
    start_ms: int | None = None


def in_order(files: Iterable[Iterable[Placed]], repeats: list[Line]) -> Iterator[Placed]:
    """Each line once: after its parent and after what precedes it in its file, and otherwise by time.

    A reply that an earlier file has is added to `repeats`, since it may have a later count.
    """
    stretches: list[_Stretch] = []
    holders: dict[str, int] = {}
    trailing: list[Placed] = []
    notes: set[tuple[str | None, int, bytes]] = set()
    for file in files:
        first, latest = len(stretches), -1
        waiting: list[Placed] = []
        for placed in _without_known_notes(file, notes):
            line = placed[0]
            if _is_note(line):
                waiting.append(placed)
            elif line.uuid in holders:
                latest = holders[line.uuid]
                if line.type == "assistant":
                    repeats.append(line)
            else:
                parent = line.parent_uuid or line.logical_parent_uuid
                if holders.get(parent or "", -1) < first:
                    stretches.append(
                        _Stretch(parent, {len(stretches) - 1} if len(stretches) > first else set())
                    )
                stretch = stretches[latest := len(stretches) - 1]
                stretch.start_ms = stretch.start_ms or epoch_ms(line.timestamp)
                stretch.lines += [*waiting, placed]
                waiting = []
                if line.uuid:
                    holders[line.uuid] = latest
        # What ends an older copy comes before the rest of a newer one.
        (trailing if latest < 0 else stretches[latest].lines).extend(waiting)
    for number, stretch in enumerate(stretches):
        if holders.get(stretch.parent or "", number) != number:
            stretch.after.add(holders[stretch.parent or ""])
    for number in _earliest_first(stretches):
        yield from stretches[number].lines
    yield from trailing


def _is_note(line: Line) -> bool:
    """A title, a total or the like, which has no place in the tree of messages."""
    return line.uuid is None and (line.message is None or line.type == "api-request-blob")


def _without_known_notes(
    file: Iterable[Placed], known: set[tuple[str | None, int, bytes]]
) -> Iterator[Placed]:
    """A note is known by its content, and by how far it lies past which message."""
    anchor, distance = None, 0
    for placed in file:
        line = placed[0]
        anchor, distance = (line.uuid, 0) if line.uuid else (anchor, distance + 1)
        if _is_note(line):
            if (mark := (anchor, distance, xxh3_128_digest(msgspec.json.encode(line)))) in known:
                continue
            known.add(mark)
        yield placed


def _earliest_first(stretches: list[_Stretch]) -> Iterator[int]:
    followers: dict[int, list[int]] = defaultdict(list)
    for number, stretch in enumerate(stretches):
        for earlier in stretch.after:
            followers[earlier].append(number)
    ready = sorted((each.start_ms or 0, number) for number, each in enumerate(stretches) if not each.after)
    while ready:
        yield (number := heapq.heappop(ready)[1])
        for follower in followers[number]:
            stretches[follower].after.remove(number)
            if not stretches[follower].after:
                heapq.heappush(ready, (stretches[follower].start_ms or 0, follower))
    # Parents that form a circle are no reason to lose a request.
    yield from (number for number, stretch in enumerate(stretches) if stretch.after)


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
    elif line.message and isinstance(content := line.message.content, list):
        yield from (block.tool_use_id for block in content if block.tool_use_id)
