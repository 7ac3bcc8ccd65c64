"""Store each prompt as a change to an earlier one, so that a ledger grows with what is new."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from ledgerpress import records
from ledgerpress.wire.blocks import Block, Prompt, shared_start


def spans_of(base: Sequence[str], digests: Sequence[str]) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The `added` and `spans` of a layout."""
    shared = shared_start(base, digests)
    places = {base[place]: place for place in range(len(base) - 1, shared - 1, -1)}
    added: list[str] = []
    spans = [0, shared] if shared else []
    for digest in digests[shared:]:
        if spans and spans[-1] < len(base) and base[spans[-1]] == digest:
            place = spans[-1]
        elif (place := places.get(digest, -1)) < 0:
            place = len(base) + len(added)
            added.append(digest)
        if spans and spans[-1] == place:
            spans[-1] += 1
        else:
            spans += place, place + 1
    return tuple(added), tuple(spans)


def spelled_out(base: Sequence[str], added: Sequence[str], spans: Sequence[int]) -> list[str]:
    """The digests that `spans_of` was given."""
    known = [*base, *added]
    return list(chain.from_iterable(known[start:stop] for start, stop in _pairs(spans)))


def stored(run: str, block: Block) -> records.Block:
    return records.Block(
        run=run,
        digest=block.digest,
        level=block.level,
        sort=block.sort,
        size_bytes=block.size_bytes,
        role=block.role,
        tool=block.name,
        call=block.call,
        text=block.text,
        failed=block.failed,
        media=block.media,
        injected=block.sort == "text" and is_injected(block.role, block.text),
    )


def is_injected(role: str | None, text: str | None) -> bool:
    """The wire does not say who wrote a user's turn, but clients put what they add in tags."""
    return role == "user" and (text or "").lstrip().startswith(("<", "# AGENTS.md"))


class Store:
    """The prompts of one ledger, as its blocks and layouts are read."""

    def __init__(self) -> None:
        self.blocks: dict[str, records.Block] = {}
        self._digests: dict[str, list[str]] = {}

    def add_block(self, block: records.Block) -> None:
        self.blocks[block.digest] = block

    def add_layout(self, layout: records.Layout) -> list[str] | None:
        """The digests of its blocks. None if damage took one of them, or the layout that it builds on."""
        base = self._digests.get(layout.base) if layout.base else []
        if base is None or not all(map(self.blocks.__contains__, layout.added)):
            return None
        digests = self._digests.setdefault(layout.key, [])
        digests += spelled_out(base, layout.added, layout.spans)
        return digests

    def prompt(self, layout: records.Layout) -> Prompt:
        blocks = [
            Block(
                b.digest, b.level, b.sort, b.size_bytes, "", b.role, b.tool, b.call, b.text, b.failed, b.media
            )
            for b in map(self.blocks.__getitem__, self._digests[layout.key])
        ]
        marks = {index: lifetime_s for index, lifetime_s in _pairs(layout.marks) if index < len(blocks)}
        return Prompt(layout.api, layout.model, blocks, layout.settings or {}, marks)


def _pairs(numbers: Sequence[int]) -> list[tuple[int, int]]:
    return list(zip(numbers[::2], numbers[1::2], strict=False))
