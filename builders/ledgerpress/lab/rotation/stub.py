"""Replace old tool output with a placeholder, and keep the conversation around it."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta

from ledgerpress.lab.policy import Rotation
from ledgerpress.lab.rotation.slide import slide_to
from ledgerpress.lab.session import Session
from ledgerpress.lab.window import flatten

PLACEHOLDER = "[output removed]"


class Stub(Rotation):
    """The last `keep_turns` finished turns keep their output."""

    keep_turns: Annotated[int, Meta(ge=0)] = 3

    def make_room(self, session: Session) -> None:
        if not session.over():
            return
        turns = session.window.turns
        old = flatten(turns[: max(0, len(turns) - self.keep_turns)])
        results = [
            each for each in old if each.message.role == "tool" and len(each.message.text) > len(PLACEHOLDER)
        ]
        if results:
            with session.rotating("stub"):
                session.stub(results, PLACEHOLDER)
        slide_to(session)
