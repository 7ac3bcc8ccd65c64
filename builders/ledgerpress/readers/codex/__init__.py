"""Codex CLI rollouts: the files of each thread, read with an eye on the threads that it was forked from."""

from ledgerpress.deferred import deferred
from ledgerpress.readers.codex.names import ARCHIVE, FOLDERS, titles
from ledgerpress.readers.codex.rollout import NAME, group, is_sure, recognise
from ledgerpress.readers.source import Format, Place

_USUAL = tuple(Place("CODEX_HOME", "~/.codex", folder) for folder in FOLDERS)
read = deferred(f"{__name__}.thread:read")
FORMAT = Format(
    NAME,
    recognise,
    read,
    group,
    is_sure=is_sure,
    usual=_USUAL,
    reopen="codex resume",
    titles=titles,
    archive=(ARCHIVE, "codex unarchive"),
)
