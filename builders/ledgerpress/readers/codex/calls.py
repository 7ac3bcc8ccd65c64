"""From usage lines to provider calls: each counted once, and given to the thread that made it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from pathlib import Path

from ledgerpress.readers.client_log import key_of
from ledgerpress.readers.codex.history import History, Lines
from ledgerpress.readers.codex.rollout import Thread, by_thread
from ledgerpress.readers.codex.schema import Info, Line, Usage, without_bulk
from ledgerpress.readers.probe import epoch_ms

# A copy is written in one go, with a millisecond or so between lines. No model answers that fast.
_BURST_GAP_MS = 100
# The key of a usage event that stands for no call, such as a marker.
_NO_CALL = ""

Classes = tuple[int, int, int, int]
Pair = tuple[Classes | None, Classes | None]


@dataclass
class Ancestry:
    """The threads above one that are at hand, and the key of the call behind each of their usage events."""

    threads: dict[str, Thread] = field(default_factory=dict)
    files: dict[str, list[Path]] = field(default_factory=dict)
    keys: dict[Pair, str] = field(default_factory=dict)
    # How many of the thread's own sub-agents are at hand.
    subagents: int = 0


@dataclass
class Call:
    """`usage` is None where the log shows that a call was made but not what it took."""

    key: str
    usage: Usage | None
    inherited: bool
    response: str | None = None


def is_usage(line: Line) -> bool:
    return line.type == "token_usage_record" or (
        line.payload.type == "token_count" and bool(line.payload.info)
    )


class Calls:
    """A thread's calls by line number, and the last line of the history that it copied."""

    def __init__(self, thread: Thread, history: History, ancestry: Ancestry) -> None:
        lines = history.lines
        self.by_line: dict[int, Call] = {}
        self.keys: dict[Pair, str] = {}
        self._thread = thread
        self._known = ancestry.keys
        self._unmatched: dict[Classes, list[str]] = {}
        # The thread's total after the latest record, and that record's usage.
        self._recorded: tuple[Classes, Usage] | None = None
        self._responses: set[str] = set()
        self._repeats: Counter[Pair] = Counter()
        self._previous: Info | None = None
        # For each kind of line, the first and the last total of each time that the client began to count.
        self._totals: dict[str, list[tuple[Usage | None, Usage]]] = {}
        self.lacks_its_start = False
        self._has_branched = False
        self.is_by_time = False
        self.copied_through = self._find_copy(lines, thread.forked_from in ancestry.threads)
        # A fork by reference can repeat its parent's last count before it has made a call of its own.
        records = (number for number, line in lines if line.type == "token_usage_record")
        self._carried_until = next(records, 0) if thread.meta.history_base else 0
        last_counts: dict[int, Info | None] = dict.fromkeys(history.returns.values())
        for number, line in lines:
            self._has_branched |= number in history.returns or line.payload.type == "thread_rolled_back"
            if number in history.returns:
                self._previous = last_counts[history.returns[number]]
            if line.type == "token_usage_record":
                self._add_record(number, line)
            elif line.payload.type == "token_count" and line.payload.info:
                self._add_count(number, line.payload.info)
            if number in last_counts:
                last_counts[number] = self._previous

    def _find_copy(self, lines: Lines, parent_is_present: bool) -> int:
        meta = self._thread.meta
        if (start := meta.subagent_history_start_ordinal) is not None:
            return max(
                (n for n, line in lines if line.ordinal is not None and line.ordinal < start), default=0
            )
        if not self._thread.forked_from or meta.history_base or meta.history_mode == "paginated":
            return 0
        through, in_burst = 0, True
        last_ms = epoch_ms(lines[0][1].timestamp) if lines else None
        for number, line in islice(lines, 1, None):
            at_ms = epoch_ms(line.timestamp)
            in_burst = (
                in_burst and at_ms is not None and last_ms is not None and at_ms - last_ms <= _BURST_GAP_MS
            )
            last_ms = at_ms
            if self._is_own(line):
                break
            if is_usage(line) and self._is_ancestors(line):
                through = number
            elif is_usage(line) and (parent_is_present or not in_burst):
                break
            elif in_burst:
                through = number
                self.is_by_time = self.is_by_time or is_usage(line)
        return through

    def _is_own(self, line: Line) -> bool:
        if line.type == "token_usage_record":
            return line.payload.thread_id == self._thread.id
        # Version 7 UUIDs begin with the time at which they were made, and copies keep their turn ids.
        turn, thread = line.payload.turn_id or "", self._thread.id
        return len(turn) == len(thread) == 36 and turn[14] == thread[14] == "7" and turn[:13] > thread[:13]

    def _is_ancestors(self, line: Line) -> bool:
        info = line.payload.info
        return _pair(info) in self._known if info else line.payload.thread_id is not None

    def _add_record(self, number: int, line: Line) -> None:
        record = line.payload
        inherited = number <= self.copied_through or record.thread_id in self._thread.relatives
        name = record.response_id or key_of(self._owner(inherited), record.usage, record.thread_token_usage)
        key = f"codex:{name}"
        if key in self._responses:
            return
        self._responses.add(key)
        usage = record.usage if record.usage and any(record.usage.classes()) else None
        self.by_line[number] = Call(key, usage, inherited, record.response_id)
        if usage:
            self._unmatched.setdefault(usage.classes(), []).append(key)
            self._recorded = (total.classes(), usage) if (total := record.thread_token_usage) else None
            if not inherited:
                self._note_total("records", record.thread_token_usage, usage)

    def _add_count(self, number: int, info: Info) -> None:
        previous, self._previous = self._previous, info
        pair, total, usage = _pair(info), info.total_token_usage, info.last_token_usage
        if previous and (pair[0] == _pair(previous)[0] if total else pair == _pair(previous)):
            self.keys.setdefault(pair, self.keys.get(_pair(previous), _NO_CALL))
            return
        self.keys.setdefault(pair, _NO_CALL)
        if usage is None and total is not None:
            usage = self._gain(total, previous)
        elif total:
            usage = self._incomplete(total, usage, previous) or usage
        # The markers after a compaction and after an overflow have neither input nor output.
        if not any((usage or total or Usage()).classes()) or number < self._carried_until:
            return
        inherited = number <= self.copied_through
        key = self._known.get(pair) if inherited or self._thread.meta.history_base else None
        inherited = inherited or key is not None
        if usage and not inherited:
            self._note_total("counts", total, usage)
        if usage and (waiting := self._unmatched.get(usage.classes())):
            self.keys[pair] = waiting.pop()
            return
        if key == _NO_CALL:
            return
        self._repeats[pair] += 1
        self.keys[pair] = key or f"codex:{key_of(self._owner(inherited), pair, self._repeats[pair])}"
        self.by_line[number] = Call(self.keys[pair], usage, inherited)

    def _incomplete(self, total: Usage, last: Usage | None, previous: Info | None) -> Usage | None:
        """After an incomplete reply the total moves on, while the last usage is still the call's before."""
        if previous:
            gain = self._gain(total, previous) if last == previous.last_token_usage else None
        else:
            # The call before was the parent's.
            gain = self._recorded[1] if self._recorded and self._recorded[0] == total.classes() else None
        return gain if gain and self._unmatched.get(gain.classes()) else None

    def _gain(self, total: Usage, previous: Info | None) -> Usage | None:
        if previous and previous.total_token_usage:
            return total.since(previous.total_token_usage)
        # The first total of a fork by reference includes all that its parent spent.
        return None if self._thread.meta.history_base else total

    def _owner(self, inherited: bool) -> str | None:
        return self._thread.forked_from if inherited else self._thread.id

    def _note_total(self, kind: str, total: Usage | None, usage: Usage) -> None:
        # The totals are set against the thread's first context, which a revert leaves.
        if total is None or self._has_branched:
            return
        if not (self._totals or self._thread.relatives):
            self.lacks_its_start = total.input_tokens > usage.input_tokens
        opening = total.since(usage) if self._thread.relatives else Usage()
        spans = self._totals.setdefault(kind, [])
        # Up to 0.58, a resume counts from nothing again.
        if not spans or total.classes() == usage.classes():
            spans.append((opening, total))
        elif total.input_tokens > spans[-1][1].input_tokens:
            spans[-1] = spans[-1][0], total

    def own_totals(self) -> Iterator[Usage]:
        """The client's running totals, less what they held before the thread's first call."""
        for spans in self._totals.values():
            gains = [gain for first, last in spans if first and (gain := last.since(first))]
            if len(gains) == len(spans):
                yield reduce(Usage.plus, gains)


def _pair(info: Info) -> Pair:
    total, last = info.total_token_usage, info.last_token_usage
    return total.classes() if total else None, last.classes() if last else None


def consult(paths: Sequence[Path], own: Thread, needs_usage: bool) -> Ancestry:
    """Read the ancestors, oldest first, so that a call keeps one key through any number of copies."""
    related = by_thread(paths)
    threads = {name: one for name, one in related.items() if one[0].parent != own.id}
    ancestry = Ancestry({name: thread for name, (thread, _) in threads.items()})
    ancestry.files = {name: files for name, (_, files) in threads.items()}
    # The parent's log tells of no others, so they must not stand in for one that is absent.
    children = (thread for name, (thread, _) in related.items() if name not in threads)
    ancestry.subagents = sum(thread.client_task in (None, "review") for thread in children)
    if needs_usage:
        for thread, files in sorted(threads.values(), key=lambda one: (_depth(one[0], ancestry), one[0].id)):
            ancestry.keys = Calls(thread, History(files, [], without_bulk), ancestry).keys | ancestry.keys
    return ancestry


def _depth(thread: Thread, ancestry: Ancestry) -> int:
    seen = {thread.id}
    while thread.forked_from in ancestry.threads and thread.forked_from not in seen:
        seen.add(thread.forked_from)
        thread = ancestry.threads[thread.forked_from]
    return len(seen)
