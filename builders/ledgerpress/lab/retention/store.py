"""An addressed store outside the window. It holds only what the model chose to write."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta

from ledgerpress.lab.chat import Call, Tool
from ledgerpress.lab.policy import Result, Retention
from ledgerpress.lab.session import Session

REFUSED = "Refused"
STORE = Tool(
    "store",
    "Short articles that outlast your window. Write down what you will need later. The action `write` saves "
    "`text` at `address`; `read` gives the articles at or under `address`, or else those that mention it.",
    {"action": "string", "address": "string", "text": "string"},
    ("action", "address"),
    address="address",
)


class Store(Retention):
    """A write of more than `article_chars` is refused. A read gives the last `articles_per_read` matches."""

    article_chars: Annotated[int, Meta(ge=1)] = 400
    articles_per_read: Annotated[int, Meta(ge=1)] = 4

    def start(self, session: Session) -> None:
        self._articles: dict[str, str] = {}
        session.offer(STORE, self._serve)

    def _serve(self, call: Call) -> Result:
        action, address = call.text("action"), call.text("address")
        if action not in ("read", "write") or not address:
            return Result("Give an action, read or write, and an address.", "error")
        return self._read(address) if action == "read" else self._write(address, call.text("text"))

    def _write(self, address: str, text: str) -> Result:
        if not 0 < len(text) <= self.article_chars:
            return Result(
                f"{REFUSED}: an article holds from 1 to {self.article_chars} characters.", "refused"
            )
        if self._articles.get(address) == text:
            return Result("That is already there.", "unchanged")
        self._articles[address] = text
        return Result("Saved.")

    def _read(self, address: str) -> Result:
        found = [text for at, text in self._articles.items() if f"{at}/".startswith(f"{address}/")]
        found = found or [text for text in self._articles.values() if address in text]
        if not found:
            return Result("There is no such article.", "missed")
        return Result("\n".join(found[-self.articles_per_read :]))
