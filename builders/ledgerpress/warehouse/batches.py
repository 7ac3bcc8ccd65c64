"""How sources are shared out among workers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ledgerpress.readers.source import Source

Numbered = list[tuple[int, Source]]

# Workers end within one portion of each other, and each portion costs a file to claim.
_PORTION_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Batch:
    """The sources of one pack. Batches with the same `claims` folder hold the same portions.

    Each portion then goes to the first to reach it, since equal bytes do not take equal time.
    """

    portions: list[Numbered]
    claims: Path | None = None

    def take(self) -> Iterator[tuple[int, Source]]:
        for index, portion in enumerate(self.portions):
            if self.claims is None or _claim(self.claims / str(index)):
                yield from portion


def dealt(numbered: Numbered, sizes_bytes: Mapping[Source, int], count: int) -> list[Batch]:
    """Each with its own sources, so that a cluster can give a lost worker's batch to another."""
    return [Batch([hand]) for hand in _hands(numbered, sizes_bytes, count)]


def shared(
    numbered: Numbered, sizes_bytes: Mapping[Source, int], rounds: int, workers: int, claims: Path
) -> list[Batch]:
    """One for each worker in each round. `claims` is a new folder."""
    batches: list[Batch] = []
    for index, hand in enumerate(_hands(numbered, sizes_bytes, rounds)):
        (folder := claims / str(index)).mkdir(parents=True)
        batches += [Batch(_portions(hand, sizes_bytes), folder)] * workers
    return batches


def _hands(numbered: Numbered, sizes_bytes: Mapping[Source, int], count: int) -> list[Numbered]:
    """At most `count` lists of about one size. Small files cost more for theirs, so each gets its share."""
    hands: list[Numbered] = [[] for _ in range(min(count, len(numbered)))]
    held_bytes = [0] * len(hands)
    for item in numbered:
        lightest = held_bytes.index(min(held_bytes))
        hands[lightest].append(item)
        held_bytes[lightest] += sizes_bytes[item[1]]
    return [hand for hand in hands if hand]


def _portions(numbered: Numbered, sizes_bytes: Mapping[Source, int]) -> list[Numbered]:
    portions: list[Numbered] = []
    held_bytes = _PORTION_BYTES
    for item in numbered:
        if held_bytes >= _PORTION_BYTES:
            portions.append([])
            held_bytes = 0
        portions[-1].append(item)
        held_bytes += sizes_bytes[item[1]]
    return portions


def _claim(mark: Path) -> bool:
    try:
        mark.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
