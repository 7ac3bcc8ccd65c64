"""A sliding window: drop the oldest whole turns."""

from __future__ import annotations

from ledgerpress.lab.policy import Rotation, Share
from ledgerpress.lab.session import Session
from ledgerpress.lab.window import tokens_of


class Slide(Rotation):
    """Once over the budget, cut to `floor` of it."""

    floor: Share = 1.0

    def make_room(self, session: Session) -> None:
        if session.over():
            slide_to(session, self.floor)


def slide_to(session: Session, floor: float = 1.0) -> None:
    """Also the last resort of rotations that cannot free enough by their own means."""
    window = session.window
    if not (session.over(floor) and window.turns):
        return
    with session.rotating("slide"):
        # A retention may answer an eviction with longer notes, so one cut is not always enough.
        while session.over(floor) and window.turns:
            excess = window.tokens() - floor * session.budget_tokens
            count = 0
            while excess > 0 and count < len(window.turns):
                excess -= tokens_of(window.turns[count])
                count += 1
            session.evict(slice(count))
