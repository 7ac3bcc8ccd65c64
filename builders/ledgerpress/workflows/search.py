"""Look for loose logs. This needs no database, so a command can do it while it loads one."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ledgerpress.files import cache_folder
from ledgerpress.fingerprint import code_fingerprint
from ledgerpress.readers.discovery import (
    Found,
    discover,
    discover_usual,
    reopen_commands,
    titles_kept_apart,
    usual_places,
)
from ledgerpress.readers.source import Titles
from ledgerpress.remembered import remembering
from ledgerpress.warehouse.workers import meanwhile

_ANSWERS = "answers"


@dataclass(frozen=True)
class Findings:
    """What lies under `paths`. `usual` pairs each folder with its client, if the user named none."""

    paths: Sequence[Path]
    found: Found
    usual: Sequence[tuple[str, Path]] = ()
    titles: Titles = field(default_factory=dict)


def search(paths: Sequence[Path], absolute: bool = False) -> Findings:
    """With no paths, in the usual folders. Other machines need `absolute` ones. Raises InputError."""
    with remembering_logs():
        # Asked here, where every reader is imported anyway.
        reopen_commands()
        if paths:
            found = discover([path.absolute() for path in paths] if absolute else paths)
            return Findings(paths, found, titles=titles_kept_apart(found.sources))
        found, usual = discover_usual()
        by_client = usual_places()
    # A client's folder can hold much else, so only the parts of it that were searched count as named.
    places = [(place, folder) for client, folder in usual for place in by_client[client]]
    searched = (path for place, folder in places if folder in place.folders() for path in place.paths(folder))
    return Findings(list(dict.fromkeys(searched)), found, usual, titles_kept_apart(found.sources))


def searching(paths: Sequence[Path], absolute: bool) -> AbstractContextManager[Callable[[], Findings]]:
    """Search on another core, unless DuckDB is loaded and so this one would only wait."""
    work = partial(search, paths, absolute)
    if "duckdb" in sys.modules:
        return nullcontext(work)
    # Both processes will want it.
    code_fingerprint()
    return meanwhile(work)


def is_first_search() -> bool:
    folder = cache_folder()
    return not (folder and (folder / _ANSWERS).exists())


def remembering_logs() -> AbstractContextManager[None]:
    folder = cache_folder()
    return remembering(folder / _ANSWERS, code_fingerprint()) if folder else nullcontext()
