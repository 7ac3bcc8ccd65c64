"""Packs: folders of files that are kept between runs, for their owner alone.

A pack's folder is named by the hash of all that it holds and appears in one step, so one that is damaged is
noticed and dropped, and a kill or a second run never meets half of one. A run holds on to those that it
uses, so the folder may be deleted at any time.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from ledgerpress.fingerprint import file_fingerprint, fingerprint
from ledgerpress.remembered import KEEP_UNUSED_DAYS

_CONTENTS = "contents"


class PackCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def listed(self) -> Iterator[tuple[Path, bytes]]:
        """Each pack with what it says that it holds, as yet unchecked. The long unused are removed."""
        oldest_s = time.time() - KEEP_UNUSED_DAYS * 86_400
        for pack in sorted(self.folder.glob("*")):
            # A pack that another run is writing or removing is just a miss.
            with contextlib.suppress(OSError):
                if pack.stat().st_mtime < oldest_s:
                    self.remove(pack)
                else:
                    yield pack, (pack / _CONTENTS).read_bytes()

    def use(self, pack: Path, copy: Path | None = None) -> bool:
        """Whether the pack, or its `copy`, is whole. If so, the pack stays longer, and if not, it goes."""
        with contextlib.suppress(OSError):
            if pack.name == _pack_name(copy or pack):
                os.utime(pack)
                return True
        self.remove(pack)
        return False

    def remove(self, pack: Path) -> None:
        shutil.rmtree(pack, ignore_errors=True)

    def keep(self, pack: Path, contents: bytes) -> None:
        """Copy a pack in. A cache that cannot be written to costs time and nothing else."""
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            self.folder.chmod(0o700)
            with tempfile.TemporaryDirectory(dir=self.folder, prefix="partial-") as scratch:
                staged = shutil.copytree(pack, Path(scratch, "pack"))
                (staged / _CONTENTS).write_bytes(contents)
                for path in staged.iterdir():
                    path.chmod(0o600)
                staged.chmod(0o700)
                final = self.folder / _pack_name(staged)
                if not self.use(final):
                    staged.rename(final)

    def borrow(self, wanted: Collection[int], scratch: Path) -> dict[Path, set[int]]:
        """Copies in `scratch` of packs with wanted sources, none twice, and the sources that each covers."""
        held = {pack: _sources_in(contents).intersection(wanted) for pack, contents in self.listed()}
        found: dict[Path, set[int]] = {}
        covered: set[int] = set()
        for pack in sorted(held, key=lambda pack: -len(held[pack])):
            if held[pack] and covered.isdisjoint(held[pack]):
                with contextlib.suppress(OSError):
                    copy = shutil.copytree(pack, scratch / pack.name, copy_function=_link_or_copy)
                    if self.use(pack, copy):
                        found[copy] = held[pack]
                        covered |= held[pack]
        return found

    def keep_records(self, pack: Path, sources: Collection[int]) -> None:
        self.keep(pack, " ".join(map(str, sources)).encode())


def _link_or_copy(file: str, to: str) -> None:
    try:
        os.link(file, to)
    except OSError:
        shutil.copyfile(file, to)


def _sources_in(contents: bytes) -> set[int]:
    return {int(word) for word in contents.split() if word.isdigit()}


def _pack_name(pack: Path) -> str:
    return fingerprint(*(f"{file.name} {file_fingerprint(file)}" for file in sorted(pack.iterdir())))
