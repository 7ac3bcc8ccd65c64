"""Progress on stderr, shown only on a terminal and only once work has taken over a second."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_S = 1.0
_in_use = threading.Lock()


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done. An inner bar gives way to an outer one."""
    if not (sys.stderr and sys.stderr.isatty()) or not _in_use.acquire(blocking=False):
        yield lambda _amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(label, total=total)
    timer = threading.Timer(_QUIET_S, bar.start)
    timer.start()
    try:
        yield lambda amount: bar.advance(task, amount)
    finally:
        timer.cancel()
        timer.join()
        bar.live.stop()
        _in_use.release()
