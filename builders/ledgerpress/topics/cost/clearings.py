"""Follow a replayed window through the turns at which its client cleared something.

What a clearing takes depends on the compactions before it, and the next compaction on what it took. SQL has
no quick way to say that. Between clearings a window only grows, and `_replayed_compactions` does the rest.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ledgerpress.analysis.step import Step, Workspace

Row = dict[str, Any]
# In tokens: how far the window had grown, what was cleared, and how much of the window's end that lay in.
Clearing = tuple[int, int, int]
# A window, `nth`, a stretch and the last that sees it. With no clearing, the window restarts or begins.
Event = tuple[int, int, int, int, Clearing | None]

_START, _END = -1, 2**63 - 1


class _State(NamedTuple):
    """What replayed compactions have cut, and what the client cleared of that, which cannot go twice."""

    cut_tokens: int = 0
    given_back_tokens: int = 0


_UNCUT = _State()


def _after(clearing: Clearing, state: _State, limit_tokens: int, left_tokens: int) -> _State:
    """No log says which tokens went, so they are taken to lie evenly."""
    grown, cleared, among = clearing
    uncut, each_cut = grown + state.given_back_tokens, limit_tokens - left_tokens
    # As `cut_by` in macros.sql.
    cut = max(state.cut_tokens, (max(uncut, limit_tokens) - left_tokens - 1) // each_cut * each_cut)
    summarised = max(among - (uncut - cut - left_tokens), 0)
    return _State(cut, min(state.given_back_tokens + cleared * summarised // among, cut))


def _spans(events: Sequence[Event], threshold_tokens: int, limit_tokens: int, left_tokens: int) -> list[Row]:
    # Each state with the last stretch that sees it, so that a branch's are dropped at its end.
    seen = [(_END, _UNCUT)]
    by_window: dict[int, list[Row]] = defaultdict(list)
    for window, nth, stretch, last_stretch, clearing in events:
        while seen[-1][0] < stretch:
            seen.pop()
        was = seen[-1][1]
        if nth == _START:
            was, state = _UNCUT, was
        else:
            state = _after(clearing, was, limit_tokens, left_tokens) if clearing else _UNCUT
        if state != was:
            seen.append((last_stretch, state))
            if spans := by_window[window]:
                spans[-1]["until_nth"] = nth
            where = {"window_id": window, "threshold_tokens": threshold_tokens}
            spans.append(where | {"from_nth": nth, "until_nth": _END} | state._asdict())
    return [span for spans in by_window.values() for span in spans]


def _cleared_spans(workspace: Workspace) -> list[Row]:
    return [
        span
        for agent in workspace.rows("FROM _clearings")
        for sizes in agent["thresholds"]
        for span in _spans(agent["events"], *sizes)
    ]


CLEARED_SPANS = Step(
    "_cleared_spans",
    "How each window stood under each threshold, from one clearing until the next that changed it.",
    ("_clearings",),
    {"window_id": "UBIGINT"}
    | dict.fromkeys(("threshold_tokens", "from_nth", "until_nth", *_State._fields), "BIGINT"),
    _cleared_spans,
)
