"""A compaction that a switch of model forced. The old model makes the call, and the log names the new one."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass

import msgspec

from ledgerpress.readers.codex.calls import Ancestry
from ledgerpress.readers.codex.history import History
from ledgerpress.readers.codex.rollout import Thread, identify
from ledgerpress.readers.codex.schema import Line, without_bulk
from ledgerpress.readers.probe import attempt

_TOKENS = msgspec.json.Decoder(int)


@dataclass
class _Turn:
    """`summary` is the line of a compaction's call that came before the turn's settings."""

    window_tokens: int | None = None
    model: str | None = None
    comp_hash: str | int | None = None
    call: int | None = None
    summary: int | None = None

    def then(self, line: Line) -> _Turn:
        """The turn that this line is in."""
        if line.payload.type == "task_started":
            return _Turn(attempt(_TOKENS, line.payload.model_context_window))
        if line.type == "turn_context":
            self.model, self.comp_hash = line.payload.model, line.payload.comp_hash
        return self

    def cannot_go_on_from(self, old: _Turn) -> bool:
        """Its model reads another kind of summary, or has a smaller window."""
        if self.comp_hash and old.comp_hash and self.comp_hash != old.comp_hash:
            return True
        return self.model != old.model and 0 < (self.window_tokens or 0) < (old.window_tokens or 0)


def summarising_models(
    thread: Thread, history: History, calls: Container[int], ancestry: Ancestry
) -> dict[int, str]:
    """The model of the last turn that had a prompt, by the number of each such call's line."""
    models, turn = {}, _Turn()
    prompted: _Turn | None = None
    returned_to: dict[int, _Turn | None] = dict.fromkeys(history.returns.values())
    for number, line in history.lines:
        if number in history.returns:
            prompted = returned_to[history.returns[number]]
        if (turn := turn.then(line)).model is None:
            turn.call = number if number in calls else turn.call
            turn.summary = turn.call if line.type == "compacted" else turn.summary
        elif turn is not prompted and (line.payload.role == "user" or number in calls):
            old = turn.summary and (prompted or _at_the_fork(thread, ancestry))
            if turn.summary and old and old.model and turn.cannot_go_on_from(old):
                models[turn.summary] = old.model
            prompted = turn
        if number in returned_to:
            returned_to[number] = prompted
    return models


def _at_the_fork(thread: Thread, ancestry: Ancestry) -> _Turn | None:
    """The last turn of the history that a fork only points to."""
    unread, last = dict(ancestry.files), None
    while not last and (base := thread.meta.history_base) and (parent := thread.forked_from or "") in unread:
        forked_ms = thread.started_ms or 0
        thread, files = ancestry.threads[parent], unread.pop(parent)
        # A page that the parent began since may use the same ordinals.
        later = {
            file
            for file in files
            if (page := identify(file)).is_later_page and (page.started_ms or 0) > forked_ms
        }
        turn = _Turn()
        for _, line in History([file for file in files if file not in later], [], without_bulk).lines:
            if (line.ordinal or 0) < (base.end_ordinal_exclusive or 1):
                turn = turn.then(line)
                last = turn if turn.model else last
    return last
