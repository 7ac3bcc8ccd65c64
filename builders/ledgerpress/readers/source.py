"""What a reader is given, and what it must offer."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ledgerpress.readers.places import Place as Place
from ledgerpress.records import Record
from ledgerpress.records import measure as measure

Titles = Mapping[Path, Mapping[str, str]]


@dataclass(frozen=True)
class Source:
    """Files that are read, cached and sealed as one. A record's `part` indexes `files`.

    `consults` are other sources' files that the reader also looks at, such as a fork's parent.
    `unreadable` are folders and files that belong to it and could not be opened, which makes totals a floor.
    With `results_only`, the reader may leave out notes, tool calls and all messages but tool results.
    """

    format: str
    files: tuple[Path, ...]
    consults: tuple[Path, ...] = ()
    unreadable: tuple[Path, ...] = ()
    results_only: bool = False


@dataclass(frozen=True)
class Format:
    """One kind of evidence.

    `recognise(path, head)` decides by content; `head` is the start of the file, decompressed, with no BOM.
    `read(source, bill_only)` may skip text and all but `BILL_RECORDS` when `bill_only` is true, and must
    yield the same bill either way. `group` joins recognised files into sources; without it each is its own.
    A source may take in neighbouring files that no format recognises by themselves, and it wins over any
    later format's claim to them. A format that is not `copyable` is sealed only as a ledger. Formats are
    tried by rising `order`, and among equals the built-in ones first. Where `recognise` would also take
    files that are no evidence at all, `is_sure(path, head)` is the stricter test for those found in a folder.
    `usual` are the places that are read when the user names none. `reopen` is the command which, followed by
    a run's id, takes that session up again in its client. `titles(files)` gives the titles that the client
    keeps apart from these logs, by the absolute path that holds them and by run. They are no evidence, so a
    study has none of them. `archive` is the name of a folder to which the client moves sessions, and the
    command that must bring one back before it is reopened.
    """

    name: str
    recognise: Callable[[Path, bytes], bool]
    read: Callable[[Source, bool], Iterable[Record]]
    group: Callable[[Sequence[Path]], Iterable[Source]] | None = None
    copyable: bool = True
    order: int = 0
    is_sure: Callable[[Path, bytes], bool] | None = None
    usual: tuple[Place, ...] = ()
    reopen: str | None = None
    titles: Callable[[Sequence[Path]], Titles] | None = None
    archive: tuple[str, str] | None = None


def walk(
    folder: Path, unreadable: list[Path], skips: Callable[[Path], bool] = lambda _: False
) -> Iterator[os.DirEntry[str]]:
    """All but the folders under `folder`, following no link. What cannot be listed goes in `unreadable`."""
    waiting = [folder]
    for parent in waiting:
        try:
            with os.scandir(parent) as entries:
                for entry in entries:
                    if not entry.is_dir(follow_symlinks=False):
                        yield entry
                    elif not skips(parent / entry.name):
                        waiting.append(parent / entry.name)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            unreadable.append(parent)
