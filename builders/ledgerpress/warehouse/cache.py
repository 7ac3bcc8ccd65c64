"""Packs of Parquet files, found again by the content of the sources that they were read from.

A pack's folder is named by the hash of all that it holds, so a damaged one is noticed and dropped.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Collection
from pathlib import Path

from ledgerpress.fingerprint import file_fingerprint, fingerprint

_INDEX = "sources.txt"
_KEEP_UNUSED_S = 14 * 24 * 3600


class PackCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, wanted: Collection[int]) -> tuple[list[Path], set[int]]:
        """Packs that hold wanted sources, no source twice, and the sources that they cover."""
        packs: list[Path] = []
        covered: set[int] = set()
        for pack in sorted(self.folder.glob("*")):
            # A pack that another run is removing is just a miss.
            with contextlib.suppress(OSError):
                held = _sources_in(pack).intersection(wanted)
                if held and covered.isdisjoint(held) and pack.name == _pack_name(pack):
                    os.utime(pack)
                    packs.append(pack)
                    covered |= held
                elif (
                    held and covered.isdisjoint(held)
                ) or time.time() - pack.stat().st_mtime > _KEEP_UNUSED_S:
                    shutil.rmtree(pack)
        return packs, covered

    def keep(self, pack: Path, sources: Collection[int]) -> None:
        """Copy a pack in. A cache that cannot be written to costs time and nothing else."""
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder, prefix="partial-") as scratch:
                staged = shutil.copytree(pack, Path(scratch, "pack"))
                (staged / _INDEX).write_text("\n".join(map(str, sources)))
                final = self.folder / _pack_name(staged)
                if final.exists() and final.name != _pack_name(final):
                    shutil.rmtree(final)
                staged.rename(final)


def _sources_in(pack: Path) -> set[int]:
    try:
        return set(map(int, (pack / _INDEX).read_bytes().split()))
    except (OSError, ValueError):
        return set()


def _pack_name(pack: Path) -> str:
    return fingerprint(*(f"{file.name} {file_fingerprint(file)}" for file in sorted(pack.iterdir())))
