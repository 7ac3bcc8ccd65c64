"""Work that is done once, by whichever thread first wants it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from contextvars import copy_context


class Tasks:
    """Tasks may want each other, but not in a circle."""

    def __init__(self) -> None:
        self._outcomes: dict[object, Future[None]] = {}
        self._threads: list[tuple[threading.Thread, threading.Event]] = []
        self.is_cancelled = False

    def do(self, tasks: Sequence[tuple[object, Callable[[], object]]]) -> None:
        """Do those that nobody has begun, then wait for the rest. Raises what any of them raised."""
        for key, work in tasks:
            if self.is_cancelled:
                raise CancelledError
            mine: Future[None] = Future()
            if self._outcomes.setdefault(key, mine) is mine:
                try:
                    work()
                except BaseException as error:
                    mine.set_exception(error)
                    raise
                mine.set_result(None)
        for key, _ in tasks:
            self._outcomes[key].result()

    def begin(self, work: Callable[[], object]) -> None:
        """On another thread. If a task fails there, whoever wants it later is told."""

        def quietly() -> None:
            with suppress(BaseException):
                work()
            has_ended.set()

        thread, has_ended = threading.Thread(target=copy_context().run, args=(quietly,)), threading.Event()
        self._threads.append((thread, has_ended))
        thread.start()

    def wait(self) -> None:
        """It can be interrupted and called again. A join that is interrupted takes its thread for ended."""
        while self._threads:
            thread, has_ended = self._threads[0]
            if thread.is_alive():
                has_ended.wait()
                thread.join()
            del self._threads[0]
