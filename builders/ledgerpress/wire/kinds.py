"""Name a change. That it happened, and where, is proven; its name is read from the blocks and their text."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from ledgerpress.records import BlockLevel, ChangeKind
from ledgerpress.wire.blocks import Block, shared_start
from ledgerpress.wire.sections import section_at

Named = tuple[ChangeKind, Block | None, Block | None]

_LEAD_CHARS, _EXCERPT_CHARS = 40, 160
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_CLOCK = re.compile(
    r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    r"(?:\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[/.]\d\d?[/.]\d{4}"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?\b|\d\d? {_MONTH})"
    r"(?:,? \d{4}\b)?"
    r"|(?<![\d:])\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?|\b1[6-9]\d{8}(?:\d{3}|\.\d+)?\b"
)
_RANDOM_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![0-9a-z])[0-9a-f]{8,}\b", re.IGNORECASE
)
_INSTRUCTIONS = re.compile(r"\b(?:AGENTS|CLAUDE|GEMINI)(?:\.\w+)?\.md\b")
# Other harnesses mostly wrap a file in a tag, so whatever follows a closing tag is some other text.
_CLOSING_TAG = re.compile(r"</[\w-]+>")


def kind_of(level: BlockLevel, gone: Sequence[Block], come: Sequence[Block]) -> Named:
    """`gone` and `come` are a level's blocks, old and new, from the first that differs.

    Also returns the old and the new block that show the change.
    """
    if level == "tools":
        return _of_tools(gone, come)
    if not gone or not come:
        return ("block_inserted", None, come[0]) if come else (_dropped(gone[:1], level), gone[0], None)
    was, now = gone[0], come[0]
    old_places, new_places = (_places(blocks) for blocks in (gone, come))
    if was.digest in new_places and now.digest in old_places and _is_shuffle(gone, come):
        return "blocks_reordered", was, now
    if was.sort == now.sort == "result" and was.call == now.call:
        return "result_rewritten", was, now
    unthinking = next((block for block in gone if block.sort != "thinking"), now)
    if was.sort == "thinking" and was.digest not in new_places and unthinking.digest == now.digest:
        return "thinking_dropped", was, None
    if was.sort == "media" and was.digest not in new_places:
        return "media_dropped", was, None
    if len(gone) > 1 and len(come) > 1 and gone[1].digest == come[1].digest and was.digest not in new_places:
        return _of_text(was, now), was, now
    if _follows(gone, come, new_places.get(was.digest)):
        return "block_inserted", None, now
    if _follows(come, gone, place := old_places.get(now.digest)):
        return _dropped(gone[:place], level), was, None
    kind = _of_text(was, now)
    if kind in ("text_edited", "not_named") and level == "messages" and _is_replaced(gone, new_places):
        return "history_replaced", was, now
    return kind, was, now


def excerpts(was: Block | None, now: Block | None) -> tuple[str | None, str | None]:
    """Each block's text from a little before the first character that differs."""
    old, new = (block.text if block else None for block in (was, now))
    names = tuple(block.name if block and block.sort == "tool" else None for block in (was, now))
    if names[0] != names[1]:
        return names[0], names[1]
    start = max(0, shared_start(old, new) - _LEAD_CHARS) if old and new else 0
    return _excerpt(old, start), _excerpt(new, start)


def clock_moved(old: str, new: str) -> bool:
    """A date that only came or went belongs to some other change."""
    was, now = _CLOCK.findall(old), _CLOCK.findall(new)
    return len(was) == len(now) and was != now


def _excerpt(text: str | None, start: int) -> str | None:
    if text is None:
        return None
    end = start + _EXCERPT_CHARS
    return "…" * (start > 0) + text[start:end] + "…" * (len(text) > end)


def _places(blocks: Sequence[Block]) -> dict[str, int]:
    return {block.digest: place for place, block in reversed(list(enumerate(blocks)))}


def _is_shuffle(gone: Sequence[Block], come: Sequence[Block]) -> bool:
    return sorted(block.digest for block in gone) == sorted(block.digest for block in come[: len(gone)])


def _follows(these: Sequence[Block], those: Sequence[Block], place: int | None) -> bool:
    """Whether `these` go on in `those` from `place`. One equal block is not enough: "ok" is said often."""
    pairs = zip(these[:2], those[place:], strict=False)
    return place is not None and all(one.digest == other.digest for one, other in pairs)


def _dropped(blocks: Sequence[Block], level: BlockLevel) -> ChangeKind:
    if all(block.sort == "thinking" for block in blocks):
        return "thinking_dropped"
    return "history_dropped" if level == "messages" else "block_removed"


def _is_replaced(gone: Sequence[Block], new_places: dict[str, int]) -> bool:
    return 2 * sum(block.digest not in new_places for block in gone[1:]) >= max(len(gone), 2)


def _of_tools(gone: Sequence[Block], come: Sequence[Block]) -> Named:
    old_names, new_names = ({block.name for block in blocks} for blocks in (gone, come))
    if gone and come and gone[0].name == come[0].name:
        same = _sorted_json(gone[0].text) == (_sorted_json(come[0].text) or "")
        return "keys_reordered" if same else "tool_edited", gone[0], come[0]
    if come and come[0].name not in old_names:
        return "tool_added", None, come[0]
    if gone[0].name not in new_names:
        return "tool_removed", gone[0], None
    return "tools_reordered", gone[0], come[0]


def _of_text(was: Block, now: Block) -> ChangeKind:
    old, new = was.text, now.text
    if old is None or new is None:
        return "not_named"
    if was.sort == "call" and old != new and _sorted_json(old) == (_sorted_json(new) or ""):
        return "keys_reordered"
    at = shared_start(old, new)
    if now.level == "system" and (section := section_at(old, new, at)):
        return section
    if old != new and old.split() == new.split():
        return "whitespace"
    if _both_match(_CLOCK, old, new, at):
        return "clock"
    if _both_match(_RANDOM_ID, old, new, at):
        return "random_id"
    mentions = list(_INSTRUCTIONS.finditer(new, 0, at))
    if mentions and not _CLOSING_TAG.search(new, mentions[-1].end(), at):
        return "instructions_edited"
    return "text_edited"


def _both_match(pattern: re.Pattern[str], old: str, new: str, at: int) -> bool:
    """Whether both texts have a match at the first difference, and the two matches differ."""
    start, end = max(0, at - 2 * _LEAD_CHARS), at + 2 * _LEAD_CHARS
    was, now = (
        next(
            (found[0] for found in pattern.finditer(text, start, end) if found.start() <= at <= found.end()),
            "",
        )
        for text in (old, new)
    )
    return bool(was and now) and was != now


def _sorted_json(text: str | None) -> str | None:
    try:
        return json.dumps(json.loads(text or ""), sort_keys=True)
    except (ValueError, RecursionError):
        return None
