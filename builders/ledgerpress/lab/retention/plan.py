"""Pin the opening plan at the head of the window, where no rotation reaches it."""

from __future__ import annotations

from ledgerpress.lab.policy import Retention
from ledgerpress.lab.session import Session


class Plan(Retention):
    def start(self, session: Session) -> None:
        session.pin("plan", session.plan)
