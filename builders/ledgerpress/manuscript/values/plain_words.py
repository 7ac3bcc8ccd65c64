"""How a sentence says what a table holds as an identifier or a time."""

from __future__ import annotations

import re

from ledgerpress.errors import InputError

# Spelt out because strftime follows the locale.
_MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip

_WORDS = {
    "client": {
        "claude-code": "Claude Code",
        "codex": "Codex CLI",
        "gemini-cli": "Gemini CLI",
        "opencode": "OpenCode",
        "pi": "Pi",
        "ledgerpress-lab": "the ledgerpress lab",
    },
    "cause": {
        "idle": "the cache expired during a pause",
        "rotation": "a rotation rewrote the prompt",
        "withdrawal": "an earlier tool result was withdrawn",
        "model_change": "the model changed",
        "model_changed": "the model changed",
        "setting_change": "a setting changed",
        "cleared": "the conversation was cleared",
        "restart": "the session was closed and resumed",
        "system_changed": "the system prompt changed",
        "tools_changed": "the list of tools changed",
        "messages_changed": "an earlier message changed",
        "provider_miss": "the provider missed a prompt that had not changed",
        "unexplained": "the log shows no cause",
    },
    "basis": {
        "proven": "proven by comparing the requests",
        "diagnosed": "as the provider diagnosed it",
        "inferred": "inferred from the log",
    },
}


def in_words(column: str | None, identifier: str) -> str:
    """One that is not known here keeps its spelling, so a plug-in's client is named as it names itself."""
    spelt = identifier.replace("_", " ") if column in ("cause", "basis") else identifier
    return _WORDS.get(column or "", {}).get(identifier, spelt)


def day_in_words(time: str) -> str:
    found = re.match(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)", time)
    if not found:
        raise InputError(f"`date` needs a date or a time, and this is {time[:40]!r}", "Use another column")
    return f"{int(found[3])} {_MONTHS[int(found[2]) - 1]} {found[1]}"
