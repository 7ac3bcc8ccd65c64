"""A notepad inside the window. It needs no reading, but every write changes the head of the prompt."""

from __future__ import annotations

from ledgerpress.lab.chat import Call, Tool
from ledgerpress.lab.policy import Result, Retention, Share
from ledgerpress.lab.session import Session
from ledgerpress.lab.window import last_lines

NOTEPAD = Tool("notepad", "Add lines to a small notepad that stays in view.", {"text": "string"}, ("text",))


class Notepad(Retention):
    """Past `limit`, a share of the budget, the oldest lines fall off."""

    limit: Share = 0.15

    def start(self, session: Session) -> None:
        self._text = ""
        session.offer(NOTEPAD, lambda call: self._write(session, call))

    def _write(self, session: Session, call: Call) -> Result:
        if not call.text("text"):
            return Result("Give the text to add.", "error")
        self._text = last_lines(
            f"{self._text}\n{call.text('text')}".strip(), self.limit * session.budget_tokens
        )
        session.pin("notepad", self._text)
        return Result("Noted.")
