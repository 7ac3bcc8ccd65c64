"""How much of a main file is history that a fork copied from another session."""

from __future__ import annotations

import re

from ledgerpress.readers.claude_code.schema import Line
from ledgerpress.readers.probe import epoch_ms

# A copy is written in one go. No model answers that fast.
_BURST_MS = 100
_OWN_MESSAGE_ID = re.compile(r"msg_\w{24,}")


class Lineage:
    """A fork rewrites the session id of what it copies, so each version leaves a different trace.

    Current ones name the paying session on copied replies. Older ones keep the first id on copied lines, or
    leave only replies that are older than the prompt which opened the file.
    """

    def __init__(self) -> None:
        self.session: str | None = None
        self.parent: str | None = None
        self.opened_ms: int | None = None
        self.copied_through = 0
        self.is_copying = False
        self.is_by_time = False

    def may_change(self, line: Line) -> bool:
        """Whether `see` has anything to learn. For most lines it has not."""
        return bool(
            line.session_id != self.session
            or line.request_session_id
            or line.forked_from
            or self.is_copying
            or self.opened_ms
        )

    def see(self, line: Line, position: int) -> None:
        """Take in a line of the main conversation."""
        if line.session_id and line.session_id != self.session:
            if self.session:
                self.parent, self.copied_through = self.session, position - 1
            self.session = line.session_id
        origin = line.forked_from.session_id if line.forked_from else line.request_session_id
        if origin and origin != self.session:
            self.parent, self.is_copying = origin, True
        elif line.type == "assistant" or line.subtype == "compact_boundary":
            self._see_unmarked(line)
        if self.is_copying:
            self.copied_through = position

    def restore_restamped(self, line: Line, position: int, age_ms: int) -> None:
        """A headless resume in 1.0 gives its copies new uuids and the time of opening, and no request id."""
        name = line.message.id if line.message else None
        # A fork in 2.0 carries such copies on under its own version.
        is_burst = (line.version or "").startswith(("1.0.", "2.0.")) and 0 <= age_ms <= _BURST_MS
        if is_burst and _OWN_MESSAGE_ID.fullmatch(name or ""):
            line.request_id, self.copied_through = name, position

    def _see_unmarked(self, line: Line) -> None:
        at_ms = None if self.opened_ms is None else epoch_ms(line.timestamp)
        if at_ms is not None and self.opened_ms is not None and at_ms < self.opened_ms:
            self.is_copying = True
            self.is_by_time = self.is_by_time or line.type == "assistant"
        elif line.type == "assistant" or at_ms is not None:
            self.is_copying, self.opened_ms = False, None
