"""Seeded chance that depends on SHA-256 alone, so that no Python release can change a ledger."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def uniform(*key: object) -> float:
    """A number in [0, 1): the same for the same key, and independent for any other."""
    digest = hashlib.sha256("\0".join(map(str, key)).encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48


class Dice:
    def __init__(self, *seed: object) -> None:
        self._seed = seed
        self._rolls = 0

    def between(self, low: int, high: int) -> int:
        """Both ends are included."""
        self._rolls += 1
        return low + int(uniform(*self._seed, self._rolls) * (high - low + 1))

    def pick(self, items: Sequence[T]) -> T:
        return items[self.between(0, len(items) - 1)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.between(0, len(left) - 1)) for _ in items]
