"""One writer to a study at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ledgerpress.evidence.staging import recover
from ledgerpress.progress import progress
from ledgerpress.study import CACHE_DIR, Study


@contextmanager
def study_lock(study: Study) -> Iterator[None]:
    """Wait for any other command that is writing to the study, then clear up after one that was killed.

    The system releases the lock when its holder dies. A thread that holds it may take it again.
    """
    from filelock import FileLock

    path = study.path(f"{CACHE_DIR}/lock")
    path.parent.mkdir(exist_ok=True)
    lock = FileLock(path, is_singleton=True)
    with progress("Waiting for another ledgerpress command"):
        lock.acquire()
    try:
        if lock.lock_counter == 1:
            recover(study)
        yield
    finally:
        lock.release()
