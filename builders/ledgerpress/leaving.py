"""End the command's process without taking its memory apart, which is a twentieth of a later report."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field


@dataclass
class _Process:
    is_ours: bool = False
    is_ending: bool = False
    status: int = 1
    unreleased: list[object] = field(default_factory=list)


_process = _Process()


@contextmanager
def as_whole_process() -> Iterator[None]:
    """Around all that a process does. Threads are still awaited, and exit handlers still run."""
    # Handlers from before, such as a profiler's, would run after ours and so be cut off.
    is_watched = getattr(atexit, "_ncallbacks", lambda: 1)() > 0
    # Elsewhere a folder cannot be removed while a file in it is open.
    _process.is_ours = os.name == "posix" and not is_watched
    atexit.register(_leave)
    try:
        yield
    except SystemExit as ending:
        _process.status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        raise
    _process.status = 0


def nearly_done() -> None:
    """Say that the command only has to clear up. Inside another program this changes nothing."""
    _process.is_ending = _process.is_ours


def release(free_memory: Callable[[], object]) -> None:
    if _process.is_ending:
        _process.unreleased.append(free_memory)
    else:
        free_memory()


def _leave() -> None:
    if _process.is_ending:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(_process.status)
