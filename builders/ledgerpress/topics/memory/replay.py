"""Replay a run's window, and note what each rotation took out of it and what came back."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ledgerpress.topics.memory.matching import contains, flat, unescaped
from ledgerpress.topics.memory.strings import argument_strings, exact_strings, shorter_forms
from ledgerpress.topics.memory.transcript import (
    NOTE_ROLES,
    RotationOrRequest,
    Transcript,
    TranscriptItem,
    VisibilityChange,
)

_RECALLS = ("peek", "transcript_read", "store_read")
# A second copy of what the window holds may add only a few strings, such as those of its footer.
_LEAST_LOST_SHARE = 0.04


@dataclass
class DroppedMessage:
    item: TranscriptItem
    words: str
    strings: set[str]
    kept: bool
    strings_kept: int
    refetched: bool = False


@dataclass(eq=False)
class RotationAudit:
    """One rotation. `strings` maps each exact string that left the window to the message that held it.

    `faced` counts those strings by how many summaries in a row they have now met, and by whether this one
    kept them. `traced` is false where the evidence does not say what left.
    """

    rotation: RotationOrRequest
    traced: bool = False
    recoverable: bool = True
    left: dict[str, list[TranscriptItem]] = field(default_factory=dict)
    notes: dict[str, TranscriptItem] = field(default_factory=dict)
    strings: dict[str, list[TranscriptItem]] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)
    faced: Counter[tuple[int, bool]] = field(default_factory=Counter)
    user_messages: list[DroppedMessage] = field(default_factory=list)
    refetched: set[str] = field(default_factory=set)
    refetches: list[str] = field(default_factory=list)

    @property
    def summary_readable(self) -> bool:
        if not self.notes:
            return self.rotation.kind != "compaction"
        return all(note.text is not None for note in self.notes.values())


@dataclass
class _Window:
    """`held` has the strings of each visible message or note, and `counts` how many of them hold each."""

    held: dict[str, frozenset[str]] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    summaries_met: dict[str, int] = field(default_factory=dict)
    lost: dict[str, RotationAudit] = field(default_factory=dict)
    lost_messages: dict[str, tuple[DroppedMessage, ...]] = field(default_factory=dict)

    def copy(self) -> _Window:
        return _Window(
            dict(self.held),
            Counter(self.counts),
            dict(self.summaries_met),
            dict(self.lost),
            dict(self.lost_messages),
        )

    def hold(self, holder: str, strings: set[str]) -> None:
        already = self.held.get(holder, frozenset())
        self.counts.update(strings - already)
        self.held[holder] = already | strings

    def release(self, holder: str) -> frozenset[str]:
        strings = self.held.pop(holder)
        for string in strings:
            self.counts[string] -= 1
            if not self.counts[string]:
                del self.counts[string]
        return strings


# What happens in a context: an event with the rotation that it is part of, a rotation's end, or a branch.
_Event = tuple[TranscriptItem | VisibilityChange | str | None, RotationAudit | None]


def audit_rotations(transcript: Transcript) -> list[RotationAudit]:
    return _Replay(transcript).run()


def rotation_spans(transcript: Transcript) -> dict[str, tuple[int, int]]:
    """By key, the first and last positions of each rotation, with its notes and changes."""
    audits = {rotation.key: RotationAudit(rotation) for rotation in transcript.rotations}
    positions = {key: [audit.rotation.position] for key, audit in audits.items()}
    for events in _schedule(transcript, audits).values():
        for event, audit in events:
            if audit and isinstance(event, TranscriptItem | VisibilityChange):
                positions[audit.rotation.key].append(event.position)
    return {key: (min(found), max(found)) for key, found in positions.items()}


class _Replay:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.audits = {rotation.key: RotationAudit(rotation) for rotation in transcript.rotations}
        self.members: dict[str, list[TranscriptItem]] = defaultdict(list)
        for item in transcript.items:
            self.members[item.holder].append(item)
        self.leaving: dict[RotationAudit, dict[str, frozenset[str]]] = defaultdict(dict)

    def run(self) -> list[RotationAudit]:
        events = _schedule(self.transcript, self.audits)
        waiting = [(context, _Window()) for context in events if context not in self.transcript.branches]
        while waiting:
            context, window = waiting.pop()
            for event, audit in events.pop(context, []):
                if isinstance(event, TranscriptItem):
                    self._enter(event, audit, window)
                elif isinstance(event, VisibilityChange):
                    self._change(event, audit, window)
                elif isinstance(event, str):
                    waiting.append((event, window.copy()))
                elif audit:
                    self._close(audit, window)
        return [audit for audit in self.audits.values() if not audit.rotation.copied]

    def _enter(self, item: TranscriptItem, audit: RotationAudit | None, window: _Window) -> None:
        strings = _strings_of(item)
        if item.role == "tool_result" and not item.copied:
            _note_refetch(item, strings, window)
        if audit:
            audit.notes[item.key] = item
        window.hold(item.holder, strings)

    def _change(self, change: VisibilityChange, audit: RotationAudit | None, window: _Window) -> None:
        for holder in change.subjects:
            items = self.members.get(holder)
            # A client restates its system prompt after a rotation, so that never leaves.
            if not items or items[0].role == "system":
                continue
            if change.state == "visible" and holder not in window.held:
                self._show(items, audit, window)
            elif change.state != "visible" and holder in window.held:
                strings = window.release(holder)
                if audit and holder not in audit.notes:
                    audit.left[holder] = items
                    audit.recoverable &= change.state == "recoverable"
                    self.leaving[audit][holder] = strings
        if audit:
            audit.traced = True

    def _show(self, items: list[TranscriptItem], audit: RotationAudit | None, window: _Window) -> None:
        holder = items[0].holder
        strings = set().union(*map(_strings_of, items))
        if audit is None:
            _mark_returned(strings, window)
        elif audit.left.pop(holder, None):
            del self.leaving[audit][holder]
        elif items[0].role in NOTE_ROLES:
            audit.notes[holder] = items[0]
        window.hold(holder, strings)

    def _close(self, audit: RotationAudit, window: _Window) -> None:
        leaving = self.leaving.pop(audit, {})
        # A brief that the same rotation folded into a larger one was never shown.
        audit.notes = {key: note for key, note in audit.notes.items() if key in window.held}
        in_notes = Counter(string for key in audit.notes for string in window.held[key])
        spelt = {form: key for key in audit.notes for s in window.held[key] for form in shorter_forms(s)}
        raw: set[str] = set()
        for holder, strings in leaving.items():
            gone = [s for s in strings if window.counts.get(s, 0) == in_notes.get(s, 0)]
            audit.strings.update(dict.fromkeys(gone, audit.left[holder]))
            if audit.left[holder][0].role not in NOTE_ROLES:
                raw.update(gone)
        audit.kept = {string for string in audit.strings if string in in_notes or string in spelt}
        for string in audit.kept - in_notes.keys():
            window.hold(spelt[string], {string})
        if audit.summary_readable:
            _count_survivors(audit, raw, window)
        else:
            # A summary keeps few of a result's strings, so a refetch can be told without it.
            window.lost.update(dict.fromkeys(audit.strings.keys() - audit.kept, audit))
        _drop_user_messages(audit, in_notes.keys() | spelt.keys(), window)


def _strings_of(item: TranscriptItem) -> set[str]:
    return (argument_strings if item.role == "call" else exact_strings)(item.text or "")


def _count_survivors(audit: RotationAudit, raw: set[str], window: _Window) -> None:
    for string in audit.strings:
        met = window.summaries_met.pop(string, 0)
        met = 1 if string in raw else met + 1
        kept = string in audit.kept
        audit.faced[met, kept] += 1
        if kept:
            window.summaries_met[string] = met
        else:
            window.lost[string] = audit


def _drop_user_messages(audit: RotationAudit, summarised: set[str], window: _Window) -> None:
    messages = [items[0] for items in audit.left.values() if items[0].role == "user"]
    summary = flat(" ".join(note.text or "" for note in audit.notes.values())) if messages else ""
    for item in sorted(messages, key=lambda item: item.position):
        words, strings = flat(item.text or "").rstrip(".!? "), _strings_of(item)
        dropped = DroppedMessage(item, words, strings, contains(summary, words), len(strings & summarised))
        audit.user_messages.append(dropped)
        if not dropped.kept and (cue := _cue(words)):
            window.lost_messages[cue] = (*window.lost_messages.get(cue, ()), dropped)


def _cue(words: str) -> str | None:
    """A word to look a message up by. The first and the last may touch a quotation mark."""
    return max(words.split()[1:-1], key=len, default=None)


def _mark_returned(strings: set[str], window: _Window) -> tuple[Counter[RotationAudit], int]:
    """How many of the strings each rotation had lost, and how many of them are new to the window."""
    new = [string for string in strings if string not in window.counts]
    losers: Counter[RotationAudit] = Counter()
    for string in new:
        if audit := window.lost.get(string):
            audit.refetched.add(string)
            losers[audit] += 1
    return losers, len(new)


def _note_refetch(result: TranscriptItem, strings: set[str], window: _Window) -> None:
    losers, new = _mark_returned(strings, window)
    recalls = result.counts_as in _RECALLS
    # Any source file shares a few names with an earlier one. A refetch is mostly what was lost, or is a
    # call whose only use is to recall.
    is_mostly_lost = 2 * losers.total() > new and losers.total() >= _LEAST_LOST_SHARE * len(strings)
    if losers and (recalls or is_mostly_lost):
        loser = max(losers, key=lambda audit: (losers[audit], audit.rotation.position, audit.rotation.key))
        loser.refetches.append(result.key)
    if recalls and window.lost_messages:
        words = flat(unescaped(result.text or ""))
        for cue in set(words.split()):
            for message in window.lost_messages.get(cue, ()):
                message.refetched = message.refetched or contains(words, message.words)


def _schedule(transcript: Transcript, audits: dict[str, RotationAudit]) -> dict[str, list[_Event]]:
    """Each context's events in order. A rotation ends after the last note or change that is part of it."""
    nearest = _NearestRotation(transcript, audits.values())
    timed: dict[str, list[tuple[int, int, _Event]]] = defaultdict(list)
    ends = {audit: audit.rotation.position for audit in audits.values()}

    def add(event: TranscriptItem | VisibilityChange, order: int, audit: RotationAudit | None) -> None:
        if audit and audit.rotation.context != event.context:
            audit = None
        if audit:
            ends[audit] = max(ends[audit], event.position)
        timed[event.context].append((event.position, order, (event, audit)))

    for item in transcript.items:
        add(item, 0, (audits.get(item.rotation or "") or nearest(item)) if item.role in NOTE_ROLES else None)
    # A keeper edits its notes at each cut, and what the new ones leave out is lost by that cut.
    notes = {item.holder for item in transcript.items if item.role == "notes"}
    for change in transcript.changes:
        is_refresh = change.cause == "edit" and notes.issuperset(change.subjects)
        add(change, 1, nearest(change) if change.cause == "rotation" or is_refresh else None)
    for audit, end in ends.items():
        timed[audit.rotation.context].append((end, 2, (None, audit)))
    for branch, (parent, branched_at) in transcript.branches.items():
        timed[parent].append((branched_at, 3, (branch, None)))
    return {
        context: [event for _, _, event in sorted(events, key=lambda timed: timed[:2])]
        for context, events in timed.items()
    }


class _NearestRotation:
    """The rotation that a note or a change belongs to: the nearest with no reply between the two."""

    def __init__(self, transcript: Transcript, audits: Iterable[RotationAudit]) -> None:
        self.replies: dict[str, list[int]] = defaultdict(list)
        for item in transcript.items:
            if item.role in ("assistant", "call"):
                self.replies[item.context].append(item.position)
        self.by_turn: dict[tuple[str, int], list[RotationAudit]] = defaultdict(list)
        for audit in audits:
            self.by_turn[self._turn(audit.rotation)].append(audit)

    def _turn(self, event: TranscriptItem | VisibilityChange | RotationOrRequest) -> tuple[str, int]:
        return event.context, bisect_left(self.replies[event.context], event.position)

    def __call__(self, event: TranscriptItem | VisibilityChange) -> RotationAudit | None:
        rivals = self.by_turn.get(self._turn(event), ())
        return min(rivals, key=lambda audit: abs(audit.rotation.position - event.position), default=None)
