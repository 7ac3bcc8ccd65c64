"""Which earlier request a prompt continues, where it does not simply append to the last one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ledgerpress.wire.blocks import Block, Prompt, shared_start

# Instructions that are this much alike are one program's, changed.
_ALIKE = 0.8
# How clients introduce a summary of what they cut. A task that asks for a summary does not read so.
_SUMMARY = re.compile(
    r"^\W*(?:(?:a|the|here is a|conversation) )?summary\b"
    r"|\b(?:following|produced a) summary\b|\bsummar(?:y|i[sz]ed) below\b"
    r"|\bsummary of (?:the|our) (?:\w+ )?conversation\b",
    re.IGNORECASE,
)
_OPENING_CHARS = 400


@dataclass(frozen=True)
class Candidate:
    """An earlier `prompt`, whose first `shared` blocks the new one has too. `order` rises with time.

    `is_own` says that the client puts both in one window, and is None if it says nothing.
    """

    prompt: Prompt
    shared: int
    order: int
    is_own: bool | None


def likeliest(
    new: Prompt, candidates: Sequence[Candidate], is_talk: bool, after_summary: bool
) -> Candidate | None:
    """The one that `new` carries most of. Only what was answered counts, or forks would look like edits."""
    candidates = [each for each in candidates if each.is_own] or candidates
    answered = max((i for i, block in enumerate(new.blocks) if block.role in ("assistant", None)), default=0)
    said = Counter(_identity(b) for i, b in enumerate(new.blocks) if i <= answered or b.sort == "result")
    is_fresh = not has_replies(new.blocks)
    # A task and a summary begin as the first request did, but are no return to it.
    is_cut_to_task = is_fresh and (after_summary or holds_summary(new.blocks))

    def rank(each: Candidate) -> tuple[int, bool, int, bool, int]:
        is_same = (each.prompt.model, each.prompt.settings) == (new.model, new.settings)
        is_start = each.shared == len(each.prompt.blocks)
        is_start &= not is_cut_to_task or each.shared == len(new.blocks)
        return _carried(each, new, said), is_start, each.shared, is_same, each.order

    best = max(candidates, key=rank, default=None)
    if best is None:
        return None
    old = best.prompt.blocks
    # Another session may be given the same task, and a new sub-agent the same reminders as its parent.
    if is_fresh and best.is_own is False:
        return None
    was_cut = after_summary or (has_replies(old) and holds_summary(new.blocks))
    if best.is_own and is_talk:
        # Not every client that names its session names its sub-agents.
        return None if is_fresh and not was_cut and _is_another_agent(old, new.blocks) else best
    if best.shared == len(old) > 0 or (not is_fresh and _is_one_history(old, new.blocks)):
        return best
    if not is_talk or best.is_own is False:
        return None
    if all(block.level == "messages" for block in (*old[best.shared :], *new.blocks[best.shared :])):
        # The same program with none of the same messages: a new conversation, unless it was cut.
        return best if was_cut or not is_fresh else None
    if _has_same_messages(old, new.blocks):
        return best
    # Sub-agents of one kind differ in an id or a folder, and each has a task of its own.
    is_new_task = is_fresh and not was_cut and has_replies(old) and _asks_anew(old, new.blocks)
    is_alike = _tools(old) == _tools(new.blocks) and _has_alike_instructions(old, new.blocks)
    return best if is_alike and not is_new_task else None


def has_replies(blocks: Iterable[Block]) -> bool:
    """A message that is known only by its hash may be a reply."""
    return any(block.level == "messages" and block.role in ("assistant", None) for block in blocks)


def holds_summary(blocks: Iterable[Block]) -> bool:
    texts = (block.text for block in blocks if block.role == "user" and block.sort == "text")
    return any(reads_as_summary(text) for text in texts if text)


def gained_summary(old: Prompt, new: Prompt) -> bool:
    """An earlier summary has another digest once it is spelt for another API, or joined to its neighbour."""
    was, now = ([b for b in p.blocks if b.role == "user" and b.sort == "text"] for p in (old, new))
    if old.api != new.api and any(block.text is None for block in was):
        # With only hashes to go by, it must also have lost some of what it had.
        return holds_summary(now) and _count_inputs(new) < _count_inputs(old)
    digests, texts = {block.digest for block in was}, [block.text for block in was if block.text]
    return any(
        reads_as_summary(block.text) and not any(_is_carried(text, block.text) for text in texts)
        for block in now
        if block.text and block.digest not in digests
    )


def _is_carried(old: str, new: str) -> bool:
    return new in old or (old in new and reads_as_summary(old))


def _count_inputs(prompt: Prompt) -> int:
    return sum(block.level == "messages" and block.role in ("user", "tool") for block in prompt.blocks)


def reads_as_summary(text: str) -> bool:
    return bool(_SUMMARY.search(text[:_OPENING_CHARS]))


def _asks_anew(old: Sequence[Block], new: Sequence[Block]) -> bool:
    asked = next((block.digest for block in reversed(new) if block.role == "user"), None)
    return all(block.digest != asked for block in old)


def _is_another_agent(old: Sequence[Block], new: Sequence[Block]) -> bool:
    return _tools(old) != _tools(new) and not _has_alike_instructions(old, new) and _asks_anew(old, new)


def _is_one_history(old: Sequence[Block], new: Sequence[Block]) -> bool:
    """Unrelated sessions share a reminder or a "Go on.", but not most of what was said."""
    sent = {block.digest for block in new}
    was_sent = [
        block.digest in sent for block in old if block.level == "messages" and block.sort != "thinking"
    ]
    return 2 * sum(was_sent) > len(was_sent)


def _identity(block: Block) -> str:
    """A result that was rewritten is still the same result."""
    return block.call if block.sort == "result" and block.call else block.digest


def _carried(candidate: Candidate, new: Prompt, said: Counter[str]) -> int:
    blocks, rest = candidate.prompt.blocks, new.blocks[candidate.shared :]
    inputs = [
        b for b in blocks if b.level == "messages" and b.role != "assistant" and (b.role or candidate.is_own)
    ]
    # If only its last message differs and that has been answered, then it was edited, and this is no fork.
    is_last_edited = (
        candidate.shared == len(blocks) - 1
        and any(block.role == "assistant" for block in rest[1:])
        and rest[0].role == blocks[-1].role
        and _identity(blocks[-1]) not in said
    )
    return (Counter(map(_identity, inputs)) & said).total() + is_last_edited


def _has_same_messages(old: Sequence[Block], new: Sequence[Block]) -> bool:
    was, now = ([block.digest for block in blocks if block.level == "messages"] for blocks in (old, new))
    return bool(was) and now[: len(was)] == was


def _tools(blocks: Sequence[Block]) -> set[str | None]:
    return {block.name for block in blocks if block.level == "tools"}


def _has_alike_instructions(old: Sequence[Block], new: Sequence[Block]) -> bool:
    was, now = ("".join(b.text or "" for b in blocks if b.level == "system") for blocks in (old, new))
    alike = shared_start(was, now) + shared_start(was[::-1], now[::-1])
    return alike >= _ALIKE * max(len(was), len(now))
