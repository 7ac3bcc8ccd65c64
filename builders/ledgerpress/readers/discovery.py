"""Find the evidence under the paths that a user names, and hand each source to its reader."""

from __future__ import annotations

import os
import stat
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from operator import attrgetter
from pathlib import Path

from ledgerpress import plugins
from ledgerpress.errors import InputError
from ledgerpress.files import real_path, shown
from ledgerpress.readers.lines import raw_lines, read_head
from ledgerpress.readers.source import Format, Place, Source, Titles, walk
from ledgerpress.records import Notice, Record
from ledgerpress.remembered import remembered
from ledgerpress.study import CACHE_DIR, CONFIG_FILE, DERIVED_DIR, WITHDRAWN_DIR

_NEVER_LOGS = frozenset({".txt", ".md", ".png", ".jpg", ".pdf"})
# What `record` keeps beside its ledgers: a policy's archive, and the salt of redacted hashes.
MEMORY_DIR, SALT_FILE = ".policy-memory", ".salt"
# How these clients begin nearly every log. Asking the formats before them would load each, and slow a search.
_USUAL_OPENINGS = {
    "pi": (b'{"type":"session","version":', b'{"type":"session","id":'),
    "claude-code": (
        b'{"parentUuid":',
        *(b'{"type":"%b",' % kind for kind in (b"file-history-snapshot", b"queue-operation", b"summary")),
    ),
}


@dataclass(frozen=True)
class Found:
    sources: list[Source]
    unrecognised: list[Path]
    # Folders and files that could not be opened. Any of them may hold spend.
    unreadable: list[Path] = field(default_factory=list)
    reasons: dict[Path, InputError] = field(default_factory=dict)

    def why_unreadable(self) -> InputError:
        """Of the first that could not be opened."""
        first = self.unreadable[0]
        return self.reasons.get(first) or InputError("this cannot be opened", "Check its permissions", first)

    def unreadable_names(self) -> dict[str, str | None]:
        """Each with the first file of the source that it belongs to, where that is known."""
        owners = {path: shown(source.files[0]) for source in self.sources for path in source.unreadable}
        return {shown(path): owners.get(path) for path in self.unreadable}


@cache
def formats() -> dict[str, Format]:
    """In the order in which they are tried."""
    loaded = {name: _format(name) for name in plugins.installed("readers")}
    return dict(sorted(loaded.items(), key=lambda item: item[1].order))


@cache
def _format(name: str) -> Format:
    plugin = plugins.installed("readers")[name]
    if (kind := plugin.load(Format)).name != name:
        raise plugin.fault(f"reads a format with another name, {kind.name}")
    return kind


# Asking imports every reader, so these answers are remembered.
@remembered
def _format_names() -> list[str]:
    return list(formats())


@remembered
def reopen_commands() -> dict[str, tuple[str, tuple[str, str] | None]]:
    """By format, its `reopen` and its `archive`."""
    return {name: (kind.reopen, kind.archive) for name, kind in formats().items() if kind.reopen}


def usual_places() -> dict[str, tuple[Place, ...]]:
    """By client. A plug-in may work its own out as it loads, so with any they are asked for afresh."""
    return _usual_places() if plugins.outside("readers") else _remembered_usual_places()


def _usual_places() -> dict[str, tuple[Place, ...]]:
    return {name: kind.usual for name, kind in formats().items() if kind.usual}


_remembered_usual_places = remembered(_usual_places)


def titles_kept_apart(sources: Sequence[Source]) -> Titles:
    found: dict[Path, Mapping[str, str]] = {}
    for name in sorted({source.format for source in sources}):
        if titles := _format(name).titles:
            found.update(titles([source.files[0] for source in sources if source.format == name]))
    return found


def discover(paths: Sequence[Path]) -> Found:
    """Recognise every file under `paths`. Raises InputError for a missing path or one with no evidence."""
    closed: list[Path] = []
    files_under = {path: _files(path, closed) for path in paths}
    in_folders = {file for files in files_under.values() for file in files}.difference(paths)
    found = _with_closed(recognise(chain(*files_under.values()), in_folders), closed)
    claimed = {file for source in found.sources for file in source.files}
    for path, files in files_under.items():
        # One stray file among many, as a shell pattern gives, is listed; a folder of them is a mistake.
        if not claimed or not (files == [path] or _is_accounted_for(path, files, claimed, found)):
            raise _nothing_in(path)
    return found


def usual_folders() -> list[tuple[str, Path]]:
    """Each client with each folder in which it would keep its logs, whether or not there is one."""
    return list(dict.fromkeys((name, folder) for name, _, folder in _placed_folders()))


def discover_usual() -> tuple[Found, list[tuple[str, Path]]]:
    """The logs in the clients' usual folders, and the folders that held any. Raises InputError if none do."""
    closed: list[Path] = []
    files_under: dict[tuple[str, Path], list[Path]] = {each: [] for each in usual_folders()}
    for name, place, folder in _placed_folders():
        files_under[name, folder] += (file for path in place.paths(folder) for file in _files(path, closed))
    # Clients also keep tool output and notes there, which may be anything and are nobody's evidence.
    files = {file for file in chain(*files_under.values()) if file.suffix not in _NEVER_LOGS}
    found = _with_closed(recognise(files, files, list(usual_places())), closed)
    if not found.sources:
        places = ", ".join(shown(folder) for _, folder in files_under)
        cause = f"no logs were found in the usual folders ({places})" if places else "there is no home folder"
        raise InputError(cause, "Name a file or a folder of logs")
    claimed = {file for source in found.sources for file in source.files}
    found = replace(found, unrecognised=[file for file in found.unrecognised if ".jsonl" in file.suffixes])
    return found, [place for place, files in files_under.items() if claimed.intersection(files)]


def _placed_folders() -> list[tuple[str, Place, Path]]:
    clients = sorted(usual_places().items())
    return [
        (name, place, folder) for name, places in clients for place in places for folder in place.folders()
    ]


def _with_closed(found: Found, closed: list[Path]) -> Found:
    found = replace(found, unreadable=sorted({*closed, *found.unreadable}))
    if found.unreadable and not found.sources:
        raise found.why_unreadable()
    return found


def _is_accounted_for(folder: Path, files: list[Path], claimed: set[Path], found: Found) -> bool:
    if claimed.intersection(files) or any(path.is_relative_to(folder) for path in found.unreadable):
        return True
    # Another path may have reached the same files by another name.
    if set(map(real_path, claimed)).intersection(map(real_path, files)):
        return True
    return bool(files) and all(_head(file) is None for file in files)


def _nothing_in(path: Path) -> InputError:
    if path.is_dir():
        cause = "no logs were found in this folder"
    else:
        cause = "the file is empty" if _head(path) is None else "the format is not recognised"
    fix = f"Name evidence in one of these formats: {', '.join(formats())} (with a `run` column)"
    if path.suffix.lower() in (".csv", ".tsv", ".json", ".jsonl", ".parquet"):
        fix += ". A study takes any other table with `ledgerpress seal FILE --table NAME`"
    return InputError(cause, next(iter(links_left_out([path])), fix), path)


def recognise(
    files: Iterable[Path], in_folders: Container[Path] = (), among: Sequence[str] | None = None
) -> Found:
    """Files `in_folders` were not named one by one, so they may be anything. Empty files are passed over.

    `among` narrows the formats that are tried.
    """
    by_format: dict[str, list[Path]] = {name: [] for name in _format_names()}
    opened: list[Path] = []
    unreadable: set[Path] = set()
    reasons: dict[Path, InputError] = {}
    spellings = sorted(files, key=lambda file: file not in in_folders)
    real_folder = cache(os.path.realpath)

    def place(file: Path) -> str:
        """A file that was found in a folder is no link, so only that folder's own path need be followed."""
        folder, name = os.path.split(file)
        return os.path.join(real_folder(folder), name) if file in in_folders else os.path.realpath(file)  # noqa: PTH118

    for file in sorted({place(file): file for file in spellings}.values(), key=attrgetter("parts")):
        # A database's tables may be in a side file, so it is looked at every time.
        look = _format_of if file.suffix == ".db" else _remembered_format_of
        try:
            name = look(file, file in in_folders, among or list(by_format))
        except (InputError, OSError) as error:
            unreadable.add(file)
            if isinstance(error, InputError):
                reasons[file] = error
            continue
        if name is not None:
            opened.append(file)
        if name:
            by_format[name].append(file)
    sources: list[Source] = []
    claimed: set[Path] = set()
    for name, recognised in by_format.items():
        free = [file for file in recognised if file not in claimed]
        group = _format(name).group if free else None
        grouped = list(group(free)) if group else [Source(name, (file,)) for file in free]
        claimed.update(file for source in grouped for file in source.files)
        sources += grouped
    # A source may have taken in neighbours, which nothing has tried to open yet.
    unreadable.update(file for file in claimed.difference(opened) if not os.access(file, os.R_OK))
    if unreadable:
        sources = [
            replace(
                source,
                files=tuple(file for file in source.files if file not in unreadable),
                unreadable=(*source.unreadable, *sorted(unreadable.intersection(source.files))),
            )
            for source in sources
        ]
    unreadable.update(path for source in sources for path in source.unreadable)
    claimed.update(file for source in sources for file in source.consults)
    return Found(sources, [file for file in opened if file not in claimed], sorted(unreadable), reasons)


def _head(file: Path) -> bytes | None:
    """None for a file with nothing in it but white space. Damaged compressed data is not nothing."""
    head = read_head(file)
    damage: list[Notice] = []
    return head if head.strip() or any(raw_lines(file, damage)) or damage else None


def _format_of(file: Path, is_in_folder: bool, among: Sequence[str]) -> str | None:
    """The empty name for a file in no format, and None for an empty file."""
    if (head := _head(file)) is None:
        return None
    for name in _likeliest_first(among, head):
        kind = _format(name)
        if kind.recognise(file, head) and not (
            is_in_folder and kind.is_sure and not kind.is_sure(file, head)
        ):
            return name
    return ""


def _likeliest_first(among: Sequence[str], head: bytes) -> Sequence[str]:
    """A plug-in may be there to read a client's logs in its own way, so with any the order stands."""
    for name, openings in _USUAL_OPENINGS.items():
        if head.startswith(openings) and name in among and not plugins.outside("readers"):
            return [name, *among]
    return among


_remembered_format_of = remembered(_format_of)


def read(source: Source, bill_only: bool = False) -> Iterable[Record]:
    return _format(source.format).read(source, bill_only)


def is_copyable(source: Source) -> bool:
    """A source may have taken in the files of a format that is not, as a trial does a client's database."""
    private = [name for name, kind in formats().items() if not kind.copyable]
    return source.format not in private and not (
        source.files[1:] and recognise(source.files, source.files, private).sources
    )


def links_left_out(paths: Sequence[Path]) -> list[str]:
    """A notice for each link, in a folder among `paths`, that leads to something which is not read."""
    named = [real_path(path) for path in paths]
    links = (entry for path in paths for entry in walk(path, [], _holds_no_evidence) if entry.is_symlink())
    return sorted(
        f"{shown(link.path)}: a link inside a folder is not followed; name it to have it read"
        for link in links
        if not any(map(real_path(Path(link)).is_relative_to, named))
    )


def _files(path: Path, unreadable: list[Path]) -> list[Path]:
    """Links inside a folder are not followed: only what the user named is read."""
    try:
        mode = path.stat().st_mode
    except PermissionError:
        unreadable.append(path)
        return []
    except (OSError, ValueError):
        raise InputError("there is no such file or folder", "Check the path", path) from None
    if stat.S_ISDIR(mode):
        entries = walk(path, unreadable, _holds_no_evidence)
        # Parsing a path is slow, so each folder's is parsed once.
        folder = cache(Path)
        return [
            folder(each.path.removesuffix(each.name)) / each.name
            for each in entries
            if each.is_file(follow_symlinks=False) and each.name != SALT_FILE
        ]
    if stat.S_ISREG(mode):
        return [path]
    raise InputError("this is a pipe or a device", "Save the log to a file, and name that", path)


def _holds_no_evidence(folder: Path) -> bool:
    """A study's tables would pass for results, and what it withdrew is no longer evidence."""
    if any(map(folder.match, (DERIVED_DIR, WITHDRAWN_DIR, "site/assets", "paper/assets"))):
        return (folder.parent.parent / CONFIG_FILE).is_file()
    return folder.name in (".git", CACHE_DIR, MEMORY_DIR)
