"""Turn a Vega-Lite specification into SVG, PNG and PDF, in a child process.

Vega's engine reads the fonts and the time zone once and keeps them. In a process of its own it cannot be
swayed by what the caller rendered earlier, changes nothing for the caller, and works while the caller
lays out the next figure.
"""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress

from ledgerpress.errors import ToolchainError

FORMATS = ("svg", "png", "pdf")
_GRACE_S = 3

_lock = threading.RLock()
# By the id of the process that started it: a fork must not talk on its parent's pipes.
_children: dict[int, subprocess.Popen[bytes]] = {}


class RenderError(Exception):
    """Vega refused the specification."""


def warm_up() -> None:
    """Start the child now, so that its second of start-up overlaps other work."""
    with _lock:
        _child()


def render(name: str, specification: bytes) -> dict[str, bytes]:
    """The bytes of each of `FORMATS`. Raises RenderError, or ToolchainError if the child dies."""
    with _lock:
        child = _child()
        assert child.stdin is not None and child.stdout is not None
        try:
            pickle.dump((name, specification), child.stdin)
            child.stdin.flush()
            answer: dict[str, bytes] | str = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            _stop()
            raise ToolchainError(
                f"the renderer stopped while drawing the figure {name} (status {child.returncode})",
                "Check that memory and temporary space are free and that vl-convert-python is installed",
            ) from None
        except BaseException:
            # The answer left in the pipe would be taken for the next figure's.
            _stop()
            raise
    if isinstance(answer, str):
        raise RenderError(answer)
    return answer


def _child() -> subprocess.Popen[bytes]:
    child = _children.get(os.getpid())
    if child is None or child.poll() is not None:
        _stop()
        pinned = {"TZ": "UTC", "LC_ALL": "C", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        child = _children[os.getpid()] = subprocess.Popen(
            [sys.executable, "-P", "-m", "ledgerpress.charts.render_child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | pinned,
        )
    return child


@atexit.register
def _stop() -> None:
    child = _children.pop(os.getpid(), None)
    if child is not None:
        with suppress(OSError), child:
            # Asked first, so that it can remove its temporary fonts.
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(_GRACE_S)
            child.kill()
