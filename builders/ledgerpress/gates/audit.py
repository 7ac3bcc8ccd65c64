"""A study under verification. Each costly step is taken once, and only if a gate asks for it."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ledgerpress.errors import InputError, LedgerpressError
from ledgerpress.evidence.inventory import Inventory, inventory
from ledgerpress.readers.discovery import Found, read, recognise
from ledgerpress.records import Notice, Run
from ledgerpress.study import Study

if TYPE_CHECKING:
    from ledgerpress.build.publication import Publication


class NotChecked(Exception):
    """A gate cannot run, because of a fault that is reported in its own right."""


@dataclass
class Reading:
    """What the evidence says when it is read afresh. `damage` has each file's name, a line and a message."""

    runs: dict[str, str] = field(default_factory=dict)
    damage: list[tuple[str, int | None, str]] = field(default_factory=list)


def rebuild(study: Study) -> Publication:
    """Everything that a build would write, made from the evidence with no cache, and kept in memory."""
    from ledgerpress.build.publication import make

    # Running a study's own charts must not leave bytecode beside them.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return make(study, use_cache=False, strict_evidence=False)
    finally:
        sys.dont_write_bytecode = before


@dataclass
class Audit:
    """`publishing` says that the evidence is about to be made public. `notes` are for the summary."""

    study: Study
    strict: bool = False
    expect_seal: str | None = None
    publishing: bool = False
    notes: list[str] = field(default_factory=list)
    drifted: set[str] = field(default_factory=set)
    problems: list[LedgerpressError] = field(default_factory=list)

    @cached_property
    def inventory(self) -> Inventory:
        return inventory(self.study, strict=False)

    @cached_property
    def found(self) -> Found:
        return recognise(file.path for file in self.inventory.files)

    @cached_property
    def names(self) -> dict[Path, str]:
        return {file.path: file.name for file in self.inventory.files}

    @cached_property
    def reading(self) -> Reading:
        reading = Reading()
        for source in self.found.sources:
            names = [self.names.get(file) or self.relative(str(file)) for file in source.files]
            try:
                for record in read(source, bill_only=True):
                    if isinstance(record, Run):
                        reading.runs.setdefault(record.run, names[0])
                    elif isinstance(record, Notice) and record.kind == "damage":
                        reading.damage.append((names[record.part], record.line, record.message))
            except InputError as error:
                reading.damage.append((self.relative(error.file or names[0]), error.line, error.cause))
        return reading

    @property
    def publication(self) -> Publication:
        if self._rebuilt is None:
            raise NotChecked("the study could not be rebuilt")
        return self._rebuilt

    def try_to_rebuild(self) -> bool:
        """Whatever goes wrong is added to `problems`."""
        return self._rebuilt is not None

    @cached_property
    def _rebuilt(self) -> Publication | None:
        try:
            publication = rebuild(self.study)
        except LedgerpressError as error:
            self.problems.append(error)
            return None
        except Exception as error:
            # Whatever changed evidence does to a build, what the other gates find must still be listed.
            cause = f"the rebuild stopped unexpectedly ({type(error).__name__}: {error})"
            self.problems.append(LedgerpressError(cause, "Run `ledgerpress build` for the details"))
            return None
        self.problems += publication.problems
        return publication

    def is_allowed(self, finding_id: str) -> bool:
        for allowed in self.study.config.allow:
            if allowed.finding.strip() == finding_id:
                if (note := f"{finding_id} is allowed: {allowed.reason}") not in self.notes:
                    self.notes.append(note)
                return True
        return False

    def relative(self, file: str) -> str:
        path = Path(file)
        if path.is_relative_to(self.study.root):
            return path.relative_to(self.study.root).as_posix()
        return self.names.get(path, file)

    def on_disk(self, name: str) -> bytes | None:
        """The file's bytes, or None if it is absent or lies outside the study."""
        try:
            path = self.study.path(name)
        except InputError:
            return None
        return path.read_bytes() if path.is_file() else None
