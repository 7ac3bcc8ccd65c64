"""What every change to a study's bag starts from, and what it reports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.evidence.bag import PAYLOAD_DIR, Bag, manifest_text, source_of
from ledgerpress.files import sha256_bytes
from ledgerpress.study import SEALED_DIR, Study

PAYLOAD = f"{SEALED_DIR}/{PAYLOAD_DIR}"
FOLDER_DIGITS = 12


@dataclass(frozen=True)
class Sealed:
    """What a change did. Files are named from the study's root; `withdrawn` gives their new places.

    `read_as` describes the rows and columns of a table.
    """

    seal_hash: str | None
    added: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    read_as: str | None = None


def refuse_if_tampered(bag: Bag, but: Sequence[str] = ()) -> None:
    """New manifests over a changed bag would hide the change. What is being withdrawn does not matter."""
    for fault in bag.faults:
        if source_of(fault.name.removeprefix(f"{SEALED_DIR}/")) not in but:
            error = fault.as_error()
            raise InputError(error.cause, f"The bag was left as it is. {error.fix}", error.file, error.line)


def payload_of(study: Study, bag: Bag) -> dict[str, tuple[Path, str]]:
    return {name: (study.root / SEALED_DIR / name, digest) for name, digest in bag.manifest.items()}


def hash_of_seal(payload: dict[str, tuple[Path, str]]) -> str:
    return sha256_bytes(manifest_text({name: digest for name, (_, digest) in payload.items()}))
