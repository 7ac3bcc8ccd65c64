"""The scripted provider's summaries: knowing that one is wanted, writing one and reading it back."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Sequence

from ledgerpress.lab.chat import Call, ChatMessage
from ledgerpress.lab.phrases import QUESTION_LABEL, READ_LABEL, asks_in, listed, paths_to_read
from ledgerpress.lab.provider.asked import Asked
from ledgerpress.lab.provider.script import directives_left

_OPENING, _TO_DO, _CLOSING = "Scripted summary", "Still to do:", "End of the summary."
_SUMMARY = re.compile(rf"{_OPENING} (\d+)\.\n.*?{_TO_DO}\n(.*?){re.escape(_CLOSING)}", re.DOTALL)
_SEALED = "scripted."
_SPEAKS_OF_SUMMARY = re.compile(r"summar", re.IGNORECASE)
# A client's request for a summary is longer than this, and a system text has named its job by here.
_REQUEST_CHARS = 200
_SPEAKER = re.compile(r"^\[(User|Assistant|Tool)([\w ]*)\]: ", re.MULTILINE)


def wants_summary(asked: Asked, last_said: str) -> bool:
    """By the request's form, since each client words it in its own way and each version anew."""
    if asked.wants_sealed_summary:
        return True
    if not asked.tools and _SPEAKS_OF_SUMMARY.search(asked.system[:_REQUEST_CHARS]):
        return True
    is_request = len(last_said) > _REQUEST_CHARS and bool(_SPEAKS_OF_SUMMARY.search(last_said))
    return is_request and to_do_in(last_said) is None and not has_work(last_said)


def has_work(text: str) -> bool:
    return bool(text.startswith(QUESTION_LABEL) or to_do(text, [], paths_to_read(text)))


def to_do(task: str, made: Sequence[Call], paths_left: Sequence[str]) -> list[str]:
    """What is left of a turn, as the lines of a task. A client may drop the turn's own words."""
    label = QUESTION_LABEL if task.startswith(QUESTION_LABEL) else ""
    lines = [label + str(ask) for ask in asks_in(task)] or [label] * bool(label)
    lines += [READ_LABEL + listed(paths_left)] * bool(paths_left)
    return lines + [str(directive) for directive in directives_left(task, made)]


def summary(number: int, facts: str, left: list[str]) -> str:
    return "\n".join(filter(None, [f"{_OPENING} {number}.", facts, _TO_DO, *left, _CLOSING]))


def next_number(texts: Iterable[str]) -> int:
    return 1 + max((int(found[1]) for text in texts for found in _SUMMARY.finditer(text)), default=0)


def to_do_in(text: str) -> str | None:
    """What the last summary in a text leaves to do, or None if it holds none."""
    found = _SUMMARY.findall(text)
    return found[-1][1].rstrip("\n") if found else None


def last_turn_of(transcript: str) -> list[ChatMessage] | None:
    """The last turn of a conversation that a client wrote out as one text, each part after `[Speaker]: `."""
    parts = _SPEAKER.split(transcript)[1:]
    if not parts:
        return None
    turn = [ChatMessage("user", to_do_in(transcript) or "")]
    is_resuming = bool(turn[0].text)
    for speaker, doing, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if speaker == "User":
            # After a compaction in mid-turn, a client may tell the model, in the user's name, to go on.
            said = unquoted(text.rstrip())
            is_resuming = is_resuming and not has_work(said)
            turn = turn if is_resuming else [ChatMessage("user", said)]
        elif speaker == "Tool":
            turn.append(ChatMessage("tool", text))
        elif "call" in doing:
            turn.append(ChatMessage("assistant", "", (Call("", text),)))
        elif not doing:
            is_resuming = False
            turn.append(ChatMessage("assistant", text))
    return turn


def unquoted(text: str) -> str:
    """OpenCode puts a message from its command line in quotes."""
    return text[1:-1].replace('\\"', '"') if len(text) > 1 and text[0] == text[-1] == '"' else text


def seal(text: str) -> str:
    """Stands for the encryption of a provider-side summary: no search of the request finds its words."""
    return _SEALED + base64.b64encode(text.encode(errors="replace")).decode()


def unseal(sealed: str) -> str:
    return base64.b64decode(sealed.removeprefix(_SEALED)).decode() if sealed.startswith(_SEALED) else ""
