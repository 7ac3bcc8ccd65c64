"""Processes to read on. None outlives the one that started it."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

from ledgerpress.errors import ToolchainError

T = TypeVar("T")

_MAX_WORKERS = 8
# Enough to keep the workers busy while the next tasks are loaded, which is done in batches.
_MOST_TASKS_WAITING = 48
_PR_SET_PDEATHSIG = 1
_START = f"import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); import {__name__} as w; w.serve()"


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, _MAX_WORKERS)


@contextmanager
def process_pool(count: int) -> Iterator[Executor]:
    try:
        with _forked(count) if _may_fork() else _Interpreters(count) as pool:
            yield pool
    except BrokenExecutor:
        cause = "a worker was killed while reading"
        raise ToolchainError(cause, "Free some memory and run it again") from None


def results_in_order(tasks: Iterable[Callable[[], T]], most_workers: int) -> list[T]:
    """Tasks are taken only as there is room for them, since each may hold much text."""
    if (count := min(cores(), most_workers)) < 2:
        return [task() for task in tasks]
    results: list[T] = []
    waiting: deque[Future[T]] = deque()
    with process_pool(count) as pool:
        for task in tasks:
            waiting.append(pool.submit(task))
            if len(waiting) > _MOST_TASKS_WAITING:
                results.append(waiting.popleft().result())
        return results + [each.result() for each in waiting]


@contextmanager
def meanwhile(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Begin `work` in a forked process, and yield a function that waits for its result.

    If there can be no such process, or it fails in any way, that function does the work itself.
    """
    answer = None

    def result() -> T:
        if answer:
            with suppress(EOFError, pickle.UnpicklingError):
                return cast(T, pickle.load(answer))
        return work()

    with ExitStack() as stack:
        if cores() > 1 and _may_fork():
            with suppress(OSError):
                answer = stack.enter_context(_answer_of_child(work))
        yield result


@contextmanager
def _answer_of_child(work: Callable[[], object]) -> Iterator[BinaryIO]:
    reading, writing = os.pipe()
    with ExitStack() as stack:
        answer = stack.enter_context(os.fdopen(reading, "rb"))
        with os.fdopen(writing, "wb") as stream, _signals_held():
            if (child := os.fork()) == 0:
                try:
                    # If the parent has died already, writing must fail and not wait.
                    answer.close()
                    _exit_with_parent()
                    stream.write(pickle.dumps(work()))
                    stream.close()
                finally:
                    os._exit(0)
            stack.callback(_end, child)
        yield answer


@contextmanager
def _signals_held() -> Iterator[None]:
    """Python would lose an interruption that came while its own hooks ran after a fork."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _end(child: int) -> None:
    # Where SIGCHLD is ignored, a child that has ended is already gone.
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _may_fork() -> bool:
    """Forked workers start at once, with every import done, but only a process with one thread may fork."""
    threads = Path("/proc/self/task")
    return threads.is_dir() and sum(1 for _ in threads.iterdir()) == 1


def _forked(count: int) -> Executor:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    return ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _exit_with_parent)


def _exit_with_parent() -> None:
    """A forked worker would otherwise wait for ever, holding the study's lock, if its parent were killed."""
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


class _Interpreters(ThreadPoolExecutor):
    """Each thread hands its work to a new Python. A spawned process would run the caller's script again."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def submit(self, function: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        return super().submit(self._call, (function, arguments, options))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(cancel_futures=True)
        for process in self._processes.values():
            process.communicate()

    def _call(self, task: object) -> Any:
        messages = [task]
        if (process := self._processes.get(threading.get_ident())) is None:
            command = [sys.executable, "-P", "-c", _START]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._processes[threading.get_ident()] = process
            messages.insert(0, sys.path)
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.writelines(map(pickle.dumps, messages))
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise BrokenExecutor from None
        if error:
            raise error
        return result


def serve() -> None:
    """Answer tasks until the input ends, as it does when the parent dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A plug-in may print.
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments, options = pickle.load(sys.stdin.buffer)
            try:
                answer = pickle.dumps((function(*arguments, **options), None))
            except Exception as error:
                answer = pickle.dumps((None, error))
            answers.write(answer)
            answers.flush()
