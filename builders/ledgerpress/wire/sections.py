"""The parts of a system prompt that Pi and OpenCode fill from their user's files."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ledgerpress.records import ChangeKind
from ledgerpress.wire.blocks import Block

_SECTIONS: dict[ChangeKind, re.Pattern[str]] = {
    "instructions_edited": re.compile(
        r"^<project_context>.*?(?:^</project_context>|\Z)"
        r"|^Instructions from: .*?(?=^Skills provide |^<available_skills>|\Z)",
        re.DOTALL | re.MULTILINE,
    ),
    "skills_changed": re.compile(r"^<(skills|available_skills)>.*?(?:^</\1>|\Z)", re.DOTALL | re.MULTILINE),
}
_OWN_ROLES = ("system", "developer")
# A section that comes or goes takes the blank line before it along.
_GAP_CHARS = 2


def section_at(old: str, new: str, at: int) -> ChangeKind | None:
    """The change to a section, if the first difference is in one."""
    for kind, pattern in _SECTIONS.items():
        was, now = (list(pattern.finditer(text)) for text in (old, new))
        is_inside = any(found.start() - _GAP_CHARS <= at <= found.end() for found in (*was, *now))
        if is_inside and [found[0] for found in was] != [found[0] for found in now]:
            return kind
    return None


def changed_sections(old: Sequence[Block], new: Sequence[Block]) -> list[ChangeKind]:
    """Where a model allows it, Pi appends an edit, and moves it to the head only with a later change."""
    appended = [block.text or "" for block in old if block.level == "messages" and block.role in _OWN_ROLES]
    return [
        kind
        for kind, pattern in _SECTIONS.items()
        if (now := _found(pattern, new)) != _found(pattern, old)
        and not any(now and now[0] in text for text in appended)
    ]


def _found(pattern: re.Pattern[str], blocks: Sequence[Block]) -> list[str]:
    texts = (block.text or "" for block in blocks if block.level == "system")
    return [found[0] for text in texts for found in pattern.finditer(text)]
