"""The bag's own tag file: what the authors said of each source, and what they withdrew."""

from __future__ import annotations

import msgspec

from ledgerpress.errors import InputError
from ledgerpress.study import SEALED_DIR

CATALOG_FILE = "ledgerpress.json"
CATALOG_VERSION = 1


class Entry(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True):
    """Unknown keys are skipped, so that a later release may add some without a new version."""


class Damage(Entry, kw_only=True, frozen=True):
    """`part` and `line` are places in the source as it was named, before any conversion."""

    part: int = 0
    line: int | None = None
    message: str


class SealedSource(Entry, kw_only=True, frozen=True):
    """`source` is its folder in the payload. A converted one has the content hash of its `origin`."""

    source: str
    format: str
    arm: str | None = None
    model: str | None = None
    redacted: bool = False
    converted_from: str | None = None
    origin: str | None = None
    accepted_damage: tuple[Damage, ...] = ()


class Withdrawn(Entry, kw_only=True, frozen=True):
    """The files are known by their hashes alone, as their names may be what was private."""

    source: str
    reason: str
    sha256s: tuple[str, ...]


class Catalog(msgspec.Struct, kw_only=True, frozen=True):
    version: int = CATALOG_VERSION
    sources: tuple[SealedSource, ...] = ()
    withdrawn: tuple[Withdrawn, ...] = ()

    def to_json(self) -> bytes:
        ordered = msgspec.structs.replace(self, sources=tuple(sorted(self.sources, key=lambda s: s.source)))
        return msgspec.json.format(msgspec.json.encode(ordered)) + b"\n"


class _Versioned(msgspec.Struct):
    version: int


def parse_catalog(content: bytes) -> Catalog:
    """Raises InputError for a later version, and ValueError for anything else that is wrong."""
    version = msgspec.json.decode(content, type=_Versioned).version
    if version > CATALOG_VERSION:
        cause = f"the bag has format version {version}, and this release reads up to {CATALOG_VERSION}"
        raise InputError(cause, "Upgrade ledgerpress", f"{SEALED_DIR}/{CATALOG_FILE}")
    return msgspec.json.decode(content, type=Catalog)
