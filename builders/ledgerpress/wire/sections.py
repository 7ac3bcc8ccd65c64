"""The parts of a system prompt that Pi and OpenCode fill from their user's files."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ledgerpress.records import ChangeKind
from ledgerpress.wire.blocks import Block

# The last group that matches holds what is the user's.
_SECTIONS: dict[ChangeKind, re.Pattern[str]] = {
    "instructions_edited": re.compile(
        r"^<(project_context|addendum)>(.*?)(?:^</\1>|\Z)"
        r"|^Instructions from: (.*?)(?=^Skills provide |^<(?:available_skills|mcp_instructions)>|\Z)",
        re.DOTALL | re.MULTILINE,
    ),
    "skills_changed": re.compile(
        r"^(?:<skills>.{0,1000}?^)?<available_skills>(.*?)(?:^</available_skills>|\Z)",
        re.DOTALL | re.MULTILINE,
    ),
}
_OWN_ROLES = ("system", "developer")
# A section that comes or goes takes the blank line before it along.
_GAP_CHARS = 2


def section_at(old: str, new: str, at: int) -> ChangeKind | None:
    """The change to a section, if the first difference is in one."""
    for kind, pattern in _SECTIONS.items():
        spans = (found.span() for text in (old, new) for found in pattern.finditer(text))
        is_inside = any(start - _GAP_CHARS <= at <= end for start, end in spans)
        if is_inside and _held(pattern, [old]) != _held(pattern, [new]):
            return kind
    return None


def system_texts(blocks: Sequence[Block]) -> list[str] | None:
    """None if one of them is known only by its hash."""
    texts = [block.text for block in blocks if block.level == "system"]
    return None if None in texts else [text for text in texts if text]


def changed_sections(old: Sequence[str], new: Sequence[str], sent: Sequence[Block]) -> list[ChangeKind]:
    """Pi may have appended an edit to what was `sent`, and move it to the head only with a later change."""
    appended = [block.text or "" for block in sent if block.level == "messages" and block.role in _OWN_ROLES]
    changed = []
    for kind, pattern in _SECTIONS.items():
        was, now = _held(pattern, old), _held(pattern, new)
        unsent = [part for part in now if part not in was and not any(part in text for text in appended)]
        if unsent or len(now) < len(was):
            changed.append(kind)
    return changed


def outside_sections(texts: Sequence[str]) -> str:
    rest = "\n".join(texts)
    for pattern in _SECTIONS.values():
        rest = pattern.sub("", rest)
    return rest


def _held(pattern: re.Pattern[str], texts: Sequence[str]) -> list[str]:
    return [found[found.lastindex or 0] for text in texts for found in pattern.finditer(text)]
