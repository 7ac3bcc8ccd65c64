"""Turn sources into packs: from the cache where it has them, and otherwise on as many workers as help."""

from __future__ import annotations

import ctypes
import multiprocessing
import os
import signal
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from ledgerpress.errors import ToolchainError
from ledgerpress.fingerprint import code_fingerprint, file_fingerprint, fingerprint
from ledgerpress.progress import progress
from ledgerpress.readers.source import Source
from ledgerpress.warehouse.cache import PackCache
from ledgerpress.warehouse.packing import Depth, write_pack

# A batch is held in memory while it is packed. Below the threshold, workers cost more than they save.
_BATCH_BYTES = 40 * 2**20
_WORKERS_FROM_BYTES = 64 * 2**20
_MAX_WORKERS = 8
_IDLE_WORKER_S = 60
_PR_SET_PDEATHSIG = 1
_READING_CODE = ("records.py", "evidence", "readers", "warehouse")

Batch = list[tuple[int, Source]]


@dataclass(frozen=True)
class Packed:
    """`numbers` gives each source's number in the packs, in the order that the sources were given."""

    packs: list[Path]
    numbers: list[int]


def ingest(
    sources: Sequence[Source], depth: Depth, scratch: Path, cache: PackCache | None, executor: Executor | None
) -> Packed:
    """New packs go in `scratch`. Below `Depth.TEXT`, one that holds text stays out of the cache."""
    states = {source: _state(source) for source in sources}
    numbers = _content_numbers(sources, depth) if cache else list(range(len(sources)))
    by_number = dict(zip(numbers, sources, strict=True))
    packs, covered = cache.find(by_number) if cache else ([], set())
    batches = _batches([item for item in by_number.items() if item[0] not in covered])
    folders = [scratch / f"{depth.value}-{index}" for index in range(len(batches))]
    sizes_bytes = [sum(size_bytes(source) for _, source in batch) for batch in batches]
    with _workers(executor, sizes_bytes) as workers, progress("Reading", sum(sizes_bytes)) as advance:
        run_each = workers.map if workers else map
        results = run_each(write_pack, batches, [depth] * len(batches), folders)
        for batch, folder, size, text_free in zip(batches, folders, sizes_bytes, results, strict=True):
            # A log that grew while it was read no longer has the content that it was numbered by.
            steady = all(_state(source) == states[source] for _, source in batch)
            if cache and steady and (text_free or depth is Depth.TEXT):
                cache.keep(folder, [number for number, _ in batch])
            advance(size)
    return Packed(packs + folders, numbers)


def size_bytes(source: Source) -> int:
    return sum(file.stat().st_size for file in source.files)


def _state(source: Source) -> list[tuple[int, int]]:
    return [(stat.st_size, stat.st_mtime_ns) for stat in map(os.stat, source.files + source.consults)]


def _content_numbers(sources: Sequence[Source], depth: Depth) -> list[int]:
    code = code_fingerprint(*_READING_CODE)

    def content(source: Source) -> str:
        files = [f"{file.name} {file_fingerprint(file)}" for file in source.files + source.consults]
        return fingerprint(code, depth.value, source.format, *files)

    # Each copy of a source has a number of its own, as it would with no cache.
    copies: Counter[str] = Counter()
    with ThreadPoolExecutor(_cores()) as threads, progress("Checking", len(sources)) as advance:
        numbers = []
        for found in threads.map(content, sources):
            copies[found] += 1
            numbers.append(int(fingerprint(found, str(copies[found])), 16) >> 65)
            advance(1)
    return numbers


def _batches(numbered: Batch) -> list[Batch]:
    batches: list[Batch] = []
    room_bytes = 0
    for item in numbered:
        if room_bytes <= 0:
            batches.append([])
            room_bytes = _BATCH_BYTES
        batches[-1].append(item)
        room_bytes -= size_bytes(item[1])
    return batches


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, _MAX_WORKERS)


@contextmanager
def _workers(given: Executor | None, sizes_bytes: list[int]) -> Iterator[Executor | None]:
    count = min(_cores(), len(sizes_bytes))
    if given or count < 2 or sum(sizes_bytes) < _WORKERS_FROM_BYTES:
        yield given
        return
    try:
        with _process_pool(count) as pool:
            yield pool
    except BrokenExecutor:
        raise ToolchainError(
            "a worker was killed while reading", "Free some memory and run it again"
        ) from None


def _process_pool(count: int) -> Executor:
    # Forked workers start at once, with every import done, but only a process with one thread may fork.
    threads = Path("/proc/self/task")
    if threads.is_dir() and sum(1 for _ in threads.iterdir()) == 1:
        return ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _exit_with_parent)
    # Unlike the standard library's other ways to start a process, loky does not re-run the caller's script.
    import loky

    return cast(Executor, loky.ProcessPoolExecutor(count, timeout=_IDLE_WORKER_S))


def _exit_with_parent() -> None:
    """A forked worker would otherwise wait for ever, holding the study's lock, if its parent were killed."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
