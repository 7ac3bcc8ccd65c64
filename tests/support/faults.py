"""Stop a command at every change that it makes to the file system."""

import errno
import os
import shutil
import sys
from contextlib import contextmanager

from support.studies import snapshot

_CHANGES = {"os.mkdir", "os.rename", "os.link", "os.remove", "os.rmdir", "os.chmod", "ctypes.dlsym"}
_NEED_SPACE = {"open", "os.mkdir", "os.link", "os.rename"}
_watchers = []


def _hook(event, arguments):
    if _watchers and (event in _CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))):
        watcher = _watchers.pop()  # What the watcher itself does is not watched.
        try:
            watcher(event)
        finally:
            _watchers.append(watcher)


sys.addaudithook(_hook)


@contextmanager
def _before_each_change(watcher):
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.clear()


@contextmanager
def states_if_killed(study, into):
    """Yield a list that fills with copies of the study, one for each state that a kill could leave it in."""
    copies, seen = [], []

    def copy(_event):
        state = {name: content for name, content in snapshot(study).items() if ".ledgerpress/" not in name}
        if state not in seen:
            seen.append(state)
            copies.append(shutil.copytree(study, into / str(len(copies))))

    with _before_each_change(copy):
        yield copies


@contextmanager
def disk_full_after(changes):
    """Let so many changes through, then refuse all that need space. Yields a list of those refused."""
    allowed, refused = [], []

    def fill(event):
        if event in _NEED_SPACE:
            if len(allowed) == changes:
                refused.append(event)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            allowed.append(event)

    with _before_each_change(fill):
        yield refused
