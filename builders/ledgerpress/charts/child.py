"""Call a module's functions in a child process that is started once and kept.

A renderer reads the fonts and the time zone once. In a process of its own it cannot be swayed by what the
caller rendered earlier, changes nothing for the caller, and starts while the caller does other work.
"""

from __future__ import annotations

import atexit
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import Any, NoReturn

from ledgerpress.errors import ToolchainError

_GRACE_S = 3
_ALLOCATIONS_PER_COLLECTION = 100_000


class Child:
    """`module` is run as a program, and ends by calling `answer_calls`. It needs the package `needs`."""

    def __init__(self, module: str, *arguments: str, needs: str) -> None:
        self._command = [sys.executable, "-P", "-m", module, *arguments]
        self._needs = needs
        self._lock = threading.RLock()
        # By the id of the process that started it: a fork must not talk on its parent's pipes.
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        atexit.register(self.stop)

    def start(self) -> subprocess.Popen[bytes]:
        with self._lock:
            process = self._processes.get(os.getpid())
            if process is None or process.poll() is not None:
                self.stop()
                pinned = {"TZ": "UTC", "LC_ALL": "C", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
                process = self._processes[os.getpid()] = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | pinned,
                )
            return process

    def call(self, function: str, *arguments: object, doing: str) -> Any:
        """Raises ToolchainError, saying what it was `doing`, if the function fails or the child dies."""
        with self._lock:
            process = self.start()
            assert process.stdin is not None and process.stdout is not None
            try:
                pickle.dump((function, arguments), process.stdin)
                process.stdin.flush()
                answer, failure = pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                self.stop()
                answer, failure = None, f"status {process.returncode}"
            except BaseException:
                # The answer left in the pipe would be taken for the next call's.
                self.stop()
                raise
        if failure:
            raise ToolchainError(
                f"the renderer stopped while {doing} ({failure})",
                f"Check that memory and temporary space are free and that {self._needs} is installed",
            )
        return answer

    def stop(self) -> None:
        process = self._processes.pop(os.getpid(), None)
        if process is not None:
            with suppress(OSError), process:
                # Asked first, so that it can remove its temporary fonts.
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_GRACE_S)
                process.kill()


def answer_calls(start: Callable[[ExitStack], Iterable[Callable[..., object]]]) -> NoReturn:
    """The child's side. `start` gives the functions to offer, and leaves its cleaning up on the stack."""
    # Libraries print warnings on stdout, which would corrupt the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(EOFError, SystemExit), ExitStack() as stack:
        # Imports make little garbage, and looking for it takes a fifth of their time.
        gc.disable()
        functions = {function.__name__: function for function in start(stack)}
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        gc.enable()
        while True:
            name, arguments = pickle.load(sys.stdin.buffer)
            try:
                pickle.dump((functions[name](*arguments), None), answers)
            except Exception as error:
                pickle.dump((None, repr(error)), answers)
            answers.flush()
    # The parent is waiting, and nothing is left that needs the interpreter's slow farewell.
    os._exit(0)
