"""A provider's prefix cache, simulated: usage comes from comparing each prompt with those before it."""

from __future__ import annotations

import hashlib
from typing import Annotated

from msgspec import Meta

from ledgerpress.lab.chat import CHARS_PER_TOKEN, Usage, estimate_tokens
from ledgerpress.study import Section


class Cache(Section, kw_only=True, frozen=True):
    """Whole blocks are cached, and last `lifetime_s` from their latest use.

    With `bills_writes`, newly cached blocks count as cache writes and not as fresh input.
    """

    block_tokens: Annotated[int, Meta(ge=1)] = 128
    lifetime_s: Annotated[int, Meta(ge=0, le=10**7)] = 300
    bills_writes: bool = False


class Meter:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._used_ms: dict[bytes, int] = {}

    def measure(self, prompt: str, output_tokens: int, now_ms: int) -> Usage:
        block_tokens = self._cache.block_tokens
        block_chars = block_tokens * CHARS_PER_TOKEN
        oldest_ms = now_ms - 1000 * self._cache.lifetime_s
        prefix = hashlib.sha256()
        blocks, hits = len(prompt) // block_chars, 0
        for block in range(blocks):
            # A block is known by everything up to its end, so it cannot match after an earlier change.
            prefix.update(prompt[block * block_chars : (block + 1) * block_chars].encode())
            known_as = prefix.digest()
            if hits == block and self._used_ms.get(known_as, oldest_ms) > oldest_ms:
                hits += 1
            self._used_ms[known_as] = now_ms
        read = hits * block_tokens
        written = (blocks - hits) * block_tokens if self._cache.bills_writes else 0
        return Usage(estimate_tokens(len(prompt)) - read - written, read, written, output_tokens)
