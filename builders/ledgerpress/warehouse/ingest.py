"""Turn sources into packs: from the cache where it has them, and otherwise on as many workers as help."""

from __future__ import annotations

import functools
import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import tee
from pathlib import Path

from ledgerpress.fingerprint import code_fingerprint, file_fingerprint, fingerprint
from ledgerpress.progress import progress
from ledgerpress.readers.source import Source
from ledgerpress.remembered import file_stamp
from ledgerpress.warehouse.batches import Batch, dealt, shared
from ledgerpress.warehouse.cache import PackCache
from ledgerpress.warehouse.packing import Depth, write_pack
from ledgerpress.warehouse.workers import cores, process_pool

# Each batch costs some planning, but DuckDB holds all of one's text while it converts it.
_BATCH_BYTES = 256 * 2**20
_TEXT_BATCH_BYTES = 40 * 2**20
# Below this, workers cost more than they save.
_WORKERS_FROM_BYTES = 48 * 2**20


@dataclass(frozen=True)
class Packed:
    """Each pack with the numbers of its sources. `numbers` are in the order that the sources were given.

    The `unsteady` ones changed while they were read. `files` are listed at once, so that one which is later
    lost is an error, and is not taken for a relation with no rows.
    """

    packs: dict[Path, set[int]]
    numbers: list[int]
    unsteady: set[int]
    files: set[Path]

    def files_of(self, name: str, among: Collection[int] | None = None) -> list[Path]:
        packs = (pack for pack, held in self.packs.items() if among is None or not held.isdisjoint(among))
        return [file for pack in packs if (file := pack / f"{name}.parquet") in self.files]


def ingest(
    sources: Mapping[Source, int],
    depth: Depth,
    scratch: Path,
    cache: PackCache | None,
    executor: Executor | None,
    on_start: Callable[[bool], object] = lambda _: None,
    in_any_order: bool = False,
) -> Packed:
    """`sources` come with their sizes in bytes. Their packs go in `scratch`.

    Below `Depth.TEXT`, one that holds text stays out of the cache. `on_start` is called once no more workers
    will be forked, so that it may start threads, and is told whether there are any. `in_any_order` lets
    workers race for the sources, which is quicker, but would show in a user's query that has no ORDER BY.
    """
    states = {source: _state(source) for source in sources}
    numbers = _content_numbers(list(sources), depth) if cache else list(range(len(sources)))
    by_number = dict(zip(numbers, sources, strict=True))
    packs = cache.borrow(by_number, scratch) if cache else {}
    covered = set[int]().union(*packs.values())
    unread = [item for item in by_number.items() if item[0] not in covered]
    unread_bytes = sum(sources[source] for _, source in unread)
    at_once = min(cores(), len(unread)) if unread and unread_bytes >= _WORKERS_FROM_BYTES else 1
    rounds = unread_bytes // (at_once * (_TEXT_BATCH_BYTES if depth is Depth.TEXT else _BATCH_BYTES)) + 1
    has_pool = at_once > 1 and not executor
    if has_pool and in_any_order:
        batches = shared(unread, sources, rounds, at_once, scratch / f"{depth.value}-claims")
    else:
        batches = dealt(unread, sources, rounds * at_once)
    pool = process_pool(at_once) if has_pool else nullcontext(executor)
    folders = [scratch / f"{depth.value}-{index}" for index in range(len(batches))]
    unsteady: set[int] = set()
    with pool as workers, progress("Reading", unread_bytes) as advance:
        results = (workers.map if workers else map)(_read, batches, [depth] * len(batches), folders)
        on_start(workers is not None)
        for folder, (taken, text_free) in zip(folders, results, strict=True):
            if not taken:
                continue
            packs[folder] = set(taken)
            # A log that grew while it was read no longer has the content that it was numbered by.
            changed = {number for number in taken if _state(by_number[number]) != states[by_number[number]]}
            unsteady |= changed
            if cache and not changed and (text_free or depth is Depth.TEXT):
                cache.keep_records(folder, sorted(taken))
            advance(sum(sources[by_number[number]] for number in taken))
    return Packed(packs, numbers, unsteady, {file for pack in packs for file in pack.iterdir()})


def _read(batch: Batch, depth: Depth, folder: Path) -> tuple[list[int], bool]:
    """A worker's task. Returns the sources that it took, by number, and whether their pack holds no text."""
    to_read, taken = tee(batch.take())
    text_free = write_pack(to_read, depth, folder)
    return [number for number, _ in taken], text_free


def size_bytes(source: Source) -> int:
    return sum(file.stat().st_size for file in source.files)


def _state(source: Source) -> list[tuple[int, int, int]]:
    return [
        (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for stat in map(os.stat, source.files + source.consults)
    ]


def _content_numbers(sources: Sequence[Source], depth: Depth) -> list[int]:
    code = code_fingerprint()
    contents = _contents([file for source in sources for file in source.files + source.consults])
    # Each copy of a source has a number of its own, as it would with no cache.
    copies: Counter[str] = Counter()
    numbers = []
    for source in sources:
        files = map(contents.__getitem__, source.files + source.consults)
        found = fingerprint(code, depth.value, source.format, str(len(source.files)), *files)
        copies[found] += 1
        numbers.append(int(fingerprint(found, str(copies[found])), 16) >> 65)
    return numbers


def _contents(files: Sequence[Path]) -> dict[Path, str]:
    """What stands for each file's name and content: its place and stamp if those will do, else its hash."""
    real_folder = functools.cache(os.path.realpath)
    contents = {
        file: f"{real_folder(os.path.split(file)[0])} {file.name} {stamp}"
        for file in files
        if (stamp := file_stamp(file, wait=True))
    }
    unstamped = list(set(files).difference(contents))
    with progress("Checking", len(unstamped)) as advance, ThreadPoolExecutor(cores()) as threads:
        for file, digest in zip(unstamped, threads.map(file_fingerprint, unstamped), strict=True):
            contents[file] = f"{file.name} {digest}"
            advance(1)
    return contents
