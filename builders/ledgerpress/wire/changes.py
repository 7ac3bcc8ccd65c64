"""The first difference between two prompts, in the order in which a cache meets them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ledgerpress.records import BlockLevel, ChangeKind, ChangeLevel
from ledgerpress.wire.blocks import LEVELS, Block, Prompt, shared_start
from ledgerpress.wire.kinds import clock_moved, excerpts, kind_of
from ledgerpress.wire.sections import changed_sections, outside_sections, system_texts


@dataclass(frozen=True)
class Change:
    """The cache holds the first `kept` blocks at most. `before` and `after` quote what differs.

    `block` is a path in the request, or the name of a setting.
    """

    level: ChangeLevel
    kind: ChangeKind
    block: str
    kept: int
    tool: str | None = None
    before: str | None = None
    after: str | None = None


def first_change(old: Prompt, new: Prompt, shared: int | None = None) -> Change | None:
    """None if `new` only appends. `shared` counts the equal blocks that both start with, if that is known."""
    if shared is None:
        shared = shared_start([block.digest for block in old.blocks], [block.digest for block in new.blocks])
    if old.model != new.model and old.model and new.model:
        return Change("model", "model_switched", "model", 0, before=old.model, after=new.model)
    edit = _edit(old.blocks, new.blocks, shared) if shared < len(old.blocks) else None
    names = changed_settings(old, new)
    if not names:
        return edit
    name = min(names, key=lambda name: LEVELS.index(voided_level(new, name)))
    kept = min(shared, _start_of(voided_level(new, name), new.blocks))
    if edit and edit.level != "messages":
        return Change(edit.level, edit.kind, edit.block, kept, edit.tool, edit.before, edit.after)
    return Change(
        "settings", "setting_changed", name, kept, None, old.settings.get(name), new.settings.get(name)
    )


def second_change(old: Prompt, new: Prompt, first: Change) -> ChangeKind | None:
    """Only what cannot follow from the first: a model brings its own tools, instructions and settings."""
    if first.level in ("settings", "messages"):
        return None
    was, now = system_texts(old.blocks), system_texts(new.blocks)
    found: list[ChangeKind] = []
    if was is not None and now is not None:
        found += changed_sections(was, now, old.blocks)
        if first.level != "model" and clock_moved(outside_sections(was), outside_sections(now)):
            found.append("clock")
    if first.level != "model" and changed_settings(old, new):
        found.append("setting_changed")
    return next((kind for kind in found if kind != first.kind), None)


def changed_settings(old: Prompt, new: Prompt) -> list[str]:
    names = {**old.settings, **new.settings}
    return [name for name in names if old.settings.get(name) != new.settings.get(name)]


def voided_level(prompt: Prompt, setting: str) -> BlockLevel:
    """From where a change of this setting loses the cache. OpenAI names no place, so it is the start."""
    if prompt.api != "messages":
        return "tools"
    return "system" if setting == "speed" else "messages"


def _start_of(level: BlockLevel, blocks: Sequence[Block]) -> int:
    later = LEVELS[LEVELS.index(level) :]
    return next((index for index, block in enumerate(blocks) if block.level in later), len(blocks))


def _edit(old: Sequence[Block], new: Sequence[Block], at: int) -> Change:
    was, now = old[at], new[at] if at < len(new) else None
    level = min((block.level for block in (was, now) if block), key=LEVELS.index)
    gone, come = ([block for block in blocks[at:] if block.level == level] for blocks in (old, new))
    kind, was_quoted, now_quoted = kind_of(level, gone, come)
    named = now_quoted or was_quoted or was
    path = named.path or f"{level}[{at - _start_of(level, old)}]"
    return Change(level, kind, path, at, _tool_of(named, new), *excerpts(was_quoted, now_quoted))


def _tool_of(block: Block, blocks: Sequence[Block]) -> str | None:
    if block.sort == "result":
        return next((call.name for call in blocks if call.sort == "call" and call.call == block.call), None)
    return block.name if block.sort in ("tool", "call") else None
