"""Which files make one run: a trajectory, those that it refers to, and the rest of its Harbor trial."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ledgerpress.errors import InputError
from ledgerpress.files import real_path
from ledgerpress.readers.atif.schema import Trial
from ledgerpress.readers.documents import read_document
from ledgerpress.readers.evaluations import as_strict_json, has_own_member
from ledgerpress.readers.lines import read_head
from ledgerpress.readers.probe import attempt
from ledgerpress.readers.source import Source, walk
from ledgerpress.study import SEALED_DIR

NAME = "atif"
RESULT_FILE = "result.json"
TRIAL = msgspec.json.Decoder(Trial)

_VERSION = re.compile(rb'"schema_version"\s*:\s*"ATIF-v')
_TRIAL_NAME = re.compile(rb'"trial_name"\s*:')
_REFERENCE = re.compile(r'"(?:trajectory_path|continued_trajectory_ref)"\s*:\s*("(?:[^"\\]|\\.)*")')
_STRING = msgspec.json.Decoder(str)


def recognise(path: Path, head: bytes) -> bool:
    is_result = path.name == RESULT_FILE and has_own_member(head, _TRIAL_NAME, b"trial_name")
    return is_result or has_own_member(head, _VERSION, b"ATIF-v")


def is_trajectory(path: Path) -> bool:
    with suppress(OSError):
        return has_own_member(read_head(path), _VERSION, b"ATIF-v")
    return False


def group(files: Sequence[Path]) -> Iterator[Source]:
    """A trial is one source, with its result last. A trajectory that another refers to is no run."""
    trajectories = [file for file in files if file.name != RESULT_FILE or is_trajectory(file)]
    results = [*sorted(set(files).difference(trajectories)), *filter(None, map(_result_for, trajectories))]
    taken: set[Path] = set()

    def source(found: Iterable[Path]) -> Source:
        own = {_plain(each): each for each in found if _plain(each) not in taken}
        taken.update(own)
        return Source(NAME, tuple(own.values()))

    for result in results:
        if _plain(result) not in taken:
            yield source([*(file for each in _agent_folders(result) for file in _of_the_agent(each)), result])
    for reached in _largest_first(file for file in trajectories if _plain(file) not in taken):
        if _plain(reached[0]) not in taken:
            folder = _folder_of(reached[0])
            # A trial with no result is sealed from its `agent` folder down, which then has another name.
            is_agents = folder.name == "agent" or folder.parent.match(f"{SEALED_DIR}/data")
            yield source([*reached, *(_own_logs(folder) if is_agents else ())])


def referred(file: Path, reference: str) -> Path | None:
    """Only a file in the trajectory's own folder or below it, and through no link, is ever opened."""
    with suppress(OSError, ValueError):
        for path in (file.parent / reference, file.parent / Path(reference).name):
            inside = os.path.relpath(path, file.parent)
            target = file.parent / inside
            if (
                ".." not in Path(inside).parts
                and target.resolve() == file.parent.resolve() / inside
                and target.is_file()
            ):
                return target
    return None


def _plain(file: Path) -> Path:
    return Path(os.path.normpath(file.absolute()))


def _reached(root: Path) -> list[Path]:
    files = [root]
    for file in files:
        with suppress(InputError):
            for quoted in _REFERENCE.findall(read_document(file)):
                found = referred(file, attempt(_STRING, quoted.encode()) or "")
                files += [found] if found and found not in files else []
    return files


def _largest_first(trajectories: Iterable[Path]) -> list[list[Path]]:
    """Each with those that it refers to. Of two that refer to each other, the first by name is the root."""
    return sorted(map(_reached, trajectories), key=lambda reached: (-len(reached), reached[0]))


def _folder_of(file: Path) -> Path:
    return file.parent if file.parent.name not in ("", "..") else _plain(file).parent


def _result_for(trajectory: Path) -> Path | None:
    """Harbor keeps TRIAL/result.json, and TRIAL/agent/ or else TRIAL/steps/NAME/agent/."""
    folder = _folder_of(trajectory)
    if folder.name != "agent":
        return None
    above = _folder_of(_folder_of(folder))
    results = [folder.parent / RESULT_FILE, *[above.parent / RESULT_FILE] * (above.name == "steps")]
    return next((result for result in results if not result.is_symlink() and trial_in(result)), None)


def _agent_folders(result: Path) -> list[Path]:
    """In the order of the steps. One that was cut short still has its logs in TRIAL/agent/."""
    trial = trial_in(result)
    order = {step.step_name: at for at, step in enumerate((trial and trial.step_results) or ())}
    steps = sorted(
        result.parent.glob("steps/*/agent"), key=lambda each: (order.get(each.parent.name, len(order)), each)
    )
    return [
        folder
        for folder in (*steps, result.parent / "agent")
        if real_path(folder) == real_path(result.parent) / folder.relative_to(result.parent)
    ]


def _of_the_agent(folder: Path) -> list[Path]:
    beside = (file for file in _files_in(folder) if file.parent == folder)
    return [*next(iter(_largest_first(filter(is_trajectory, beside))), ()), *_own_logs(folder)]


def _files_in(folder: Path) -> list[Path]:
    return [Path(entry) for entry in walk(folder, []) if entry.is_file(follow_symlinks=False)]


def _own_logs(folder: Path) -> list[Path]:
    from ledgerpress.readers.discovery import recognise, usual_places

    beside = _files_in(folder)
    clients = list(usual_places())
    return [file for source in recognise(beside, beside, clients).sources for file in source.files]


def trial_in(path: Path) -> Trial | None:
    with suppress(InputError):
        return (
            attempt(TRIAL, as_strict_json(read_document(path).encode()))
            if path.name == RESULT_FILE and path.is_file()
            else None
        )
    return None
