"""Threads' names. Codex keeps them apart from the rollouts, in one file at the top of its folder."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ledgerpress.errors import InputError
from ledgerpress.readers.client_log import describe
from ledgerpress.readers.probe import records_holding

ARCHIVE = "archived_sessions"
FOLDERS = ("sessions", ARCHIVE)
_NAMES_FILE = "session_index.jsonl"


class _Naming(msgspec.Struct):
    id: str
    thread_name: str


_NAMING = msgspec.json.Decoder(_Naming)


def titles(rollouts: Sequence[Path]) -> dict[Path, dict[str, str]]:
    """A file that cannot be read costs only its names."""
    folders = {rollout.parent.absolute() for rollout in rollouts}
    folders |= {folder.resolve() for folder in folders}
    above = (each for folder in folders for each in (folder, *folder.parents))
    found = {}
    for file in sorted({each.with_name(_NAMES_FILE) for each in above if each.name in FOLDERS}):
        with suppress(InputError, OSError):
            if file.is_file():
                found[file] = _titles_in(file)
    return found


def _titles_in(file: Path) -> dict[str, str]:
    """A later line renames a thread."""
    names = {line.id: line.thread_name for line in records_holding(file, _NAMING)}
    return {thread: title for thread, name in names.items() if (title := describe(thread, name).title)}
