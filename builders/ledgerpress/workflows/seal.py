"""Add evidence to a study's bag. Nothing that is sealed is ever replaced."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from ledgerpress.analysis.study_inputs import study_inputs, study_reading
from ledgerpress.analysis.tables import open_tables
from ledgerpress.errors import InputError
from ledgerpress.evidence.bag import PAYLOAD_DIR, Bag, open_bag, source_of
from ledgerpress.evidence.inventory import EvidenceFile, Inventory, inventory
from ledgerpress.evidence.lock import study_lock
from ledgerpress.evidence.source_list import Damage, SealedSource
from ledgerpress.evidence.staging import replace_bag, staging_folder
from ledgerpress.files import shown, write_whole
from ledgerpress.formatting import counted
from ledgerpress.progress import progress
from ledgerpress.readers.discovery import discover, links_left_out, recognise
from ledgerpress.readers.source import Source
from ledgerpress.study import CONFIG_FILE, RATES_FILE, SEALED_DIR, Study, load_study
from ledgerpress.workflows.bag_change import (
    FOLDER_DIGITS,
    PAYLOAD,
    Sealed,
    hash_of_seal,
    payload_of,
    refuse_if_tampered,
)
from ledgerpress.workflows.intake import Intake, content_hash, take_in
from ledgerpress.workflows.loose import RATES_BESIDE_LOGS
from ledgerpress.workflows.rates import pin_rates, with_cards_pinned
from ledgerpress.workflows.redacting import StudyRedactor
from ledgerpress.workflows.withdraw import withdraw

__all__ = ["Sealed", "seal", "withdraw"]

_OWN_FILES = (CONFIG_FILE, "data", "figures", "paper", "site")


def seal(
    folder: Path,
    paths: Sequence[Path],
    arm: str | None = None,
    redact: bool = False,
    accept_damage: bool = False,
    model: str | None = None,
    rates: Path | None = None,
) -> Sealed:
    """Seal all the evidence under `paths`, or none of it, then pin the rate cards that are lacking."""
    study = load_study(folder)
    for option, value in (("--arm", arm), ("--model", model)):
        if value is not None and not (value.strip() and value.isprintable()):
            raise InputError(f"{option} needs a name of printable characters", "Give one, or leave it out")
    with study_lock(study):
        bag = open_bag(study)
        refuse_if_tampered(bag)
        if not paths:
            pin_rates(study, rates)
            return Sealed(
                bag.seal_hash, notices=[f"no logs were named, so only {RATES_FILE} was brought up to date"]
            )
        sources, others = _find(study, bag, paths)
        cards = [file for file in others if file.name == RATES_BESIDE_LOGS]
        notices = [f"{shown(file)}: not recognised, and not sealed" for file in others if file not in cards]
        notices += links_left_out(paths)
        files = [file for source in sources for file in source.files]
        redactor = StudyRedactor(study, bag, files) if redact else None
        change = _Addition(study, bag, arm, model, accept_damage, notices, redactor)
        with staging_folder(study) as staging, progress("Sealing", len(sources)) as advance:
            for number, source in enumerate(sources):
                change.add(source, take_in(source, staging / str(number), redactor))
                advance(1)
            priced = change.priced_with([*cards, rates] if rates else cards)
            sealed = change.commit()
        if priced:
            write_whole(study.path(RATES_FILE), priced)
    return sealed


class _Addition:
    """The bag as it will be."""

    def __init__(
        self,
        study: Study,
        bag: Bag,
        arm: str | None,
        model: str | None,
        accept_damage: bool,
        notices: list[str],
        redactor: StudyRedactor | None,
    ) -> None:
        self.study, self.bag, self.notices, self.redactor = study, bag, notices, redactor
        self.arm, self.model, self.accept_damage = arm, self._published(model), accept_damage
        self.payload = payload_of(study, bag)
        self.entries = {entry.source: entry for entry in bag.source_list.sources}
        self.by_origin = {
            (entry.origin, entry.redacted): entry for entry in bag.source_list.sources if entry.origin
        }
        self.files: dict[str, list[str]] = {}
        for name in self.payload:
            self.files.setdefault(source_of(name) or "", []).append(name)
        self.named: dict[str, None] = {}
        self.whole_transcripts = False

    def add(self, source: Source, intake: Intake) -> None:
        folder = intake.content_hash[:FOLDER_DIGITS]
        known = self.by_origin.get((intake.origin or "", intake.redacted)) or self._holding(
            intake.content_hash
        )
        if known and known.table:
            self.notices.append(
                f"{shown(source.files[0])}: sealed as the table {known.table.name}, not as runs"
            )
            return
        if known:
            self._refuse_relabelling(known, source)
            self.named[known.source] = None
            return
        # A redacted copy of what is already sealed takes over what the authors said of the original.
        original = self._holding(intake.origin) if intake.origin else None
        if original:
            command = f"ledgerpress seal --withdraw {PAYLOAD}/{original.source} --reason TEXT"
            self.notices.append(f"the original is still in the bag: take it out with `{command}`")
        damage = self._damage(
            source, intake, self.accept_damage or bool(original and original.accepted_damage)
        )
        entry = SealedSource(
            source=folder,
            format="ledger" if intake.converted else source.format,
            arm=self.arm or (original.arm if original else None),
            model=self.model or self._published(original.model if original else None),
            redacted=intake.redacted,
            converted_from=source.format if intake.converted else None,
            origin=intake.origin,
            accepted_damage=damage,
        )
        files = {f"{PAYLOAD_DIR}/{folder}/{name}": held for name, held in intake.files.items()}
        self.payload |= files
        self.files[folder], self.entries[folder], self.named[folder] = list(files), entry, None
        self.whole_transcripts |= intake.has_transcripts

    def priced_with(self, card_files: Sequence[Path]) -> bytes | None:
        """Read the old evidence with the new, so that what no build could read is never sealed."""
        evidence = inventory(self.study, strict=False)
        new = [
            EvidenceFile(path, f"{SEALED_DIR}/{name}", digest, entry.arm, entry.model)
            for source, entry in self.entries.items()
            for name in self.files.get(source, ())
            if name not in self.bag.manifest
            for path, digest in [self.payload[name]]
        ]
        together = replace(evidence, files=evidence.files + new)
        try:
            if new and evidence.files and (self.arm or self.model):
                self._refuse_relabelled_runs(together, {file.name for file in new})
            return with_cards_pinned(self.study, together, card_files, self.redactor)
        except InputError as error:
            raise InputError(
                error.cause, f"Nothing was sealed. {error.fix}", error.file, error.line
            ) from None

    def commit(self) -> Sealed:
        names = sorted(name for source in self.named for name in self.files[source])
        added = [f"{SEALED_DIR}/{name}" for name in names if name not in self.bag.manifest]
        unchanged = [f"{SEALED_DIR}/{name}" for name in names if name in self.bag.manifest]
        if added:
            source_list = msgspec.structs.replace(self.bag.source_list, sources=tuple(self.entries.values()))
            replace_bag(self.study, self.payload, source_list)
        if added and self.redactor:
            self.notices += self.redactor.notices()
        if self.whole_transcripts:
            self.notices.append(
                "the bag holds whole transcripts, with any code, paths and secrets in them: "
                "keep the study private, or use --redact"
            )
        return Sealed(hash_of_seal(self.payload), added, unchanged, notices=self.notices)

    def _published(self, model: str | None) -> str | None:
        return self.redactor.given_model(model) if model and self.redactor else model

    def _holding(self, digest: str) -> SealedSource | None:
        folder = digest[:FOLDER_DIGITS]
        if folder not in self.files:
            return None
        if content_hash(self.payload[name][1] for name in self.files[folder]) != digest:
            cause = "other evidence is sealed under the name that this would take"
            raise InputError(cause, "Withdraw it first", f"{PAYLOAD}/{folder}")
        return self.entries.get(folder) or SealedSource(source=folder, format="unknown")

    def _refuse_relabelling(self, known: SealedSource, source: Source) -> None:
        for what, asked, sealed in (("arm", self.arm, known.arm), ("model", self.model, known.model)):
            if asked not in (None, sealed):
                raise InputError(
                    f"this is already sealed, with {f'the {what} {sealed!r}' if sealed else f'no {what}'}",
                    f"Set it in {CONFIG_FILE}, or withdraw {PAYLOAD}/{known.source} and seal it again",
                    source.files[0],
                )

    def _refuse_relabelled_runs(self, together: Inventory, new: set[str]) -> None:
        """A grown log speaks for its whole run, so its arm and model would replace those sealed before."""
        with open_tables(study_inputs(self.study, together), study_reading(self.study)) as tables:
            files = tables.rows("FROM _run_sources")
        again = {row["run"] for row in files if row["file"] in new}
        earlier = [row for row in files if row["run"] in again and row["file"] not in new]
        for row in earlier:
            entry = self.entries.get(row["source"])
            # An earlier version that was given no arm follows one that was.
            arms = {other["arm"] for other in earlier if other["run"] == row["run"]} - {None}
            if self.arm and self.arm not in arms:
                held = f"the arm {min(arms)!r}" if arms else "no arm"
                option, setting = "--arm", "To move the run, give it an `arm` under [runs.NAME]"
            elif self.model and entry and entry.model not in (None, self.model):
                held = f"the model {entry.model!r}"
                option, setting = "--model", "To price it as another model, add [reprice.NAME]"
            else:
                continue
            raise InputError(
                f"the run {row['run']!r} is already sealed here, with {held}",
                f"Leave out {option}. {setting} in {CONFIG_FILE}, which the paper will state",
                row["file"],
            )

    def _damage(self, source: Source, intake: Intake, accepted: bool) -> tuple[Damage, ...]:
        damage = [notice for notice in intake.notices if notice.kind == "damage"]
        if damage and not accepted:
            first = damage[0]
            others = f", and {counted(len(damage) - 1, 'other line')} too" if damage[1:] else ""
            fix = (
                "Nothing was sealed. Restore the log, or use --accept-damage to seal it and record the damage"
            )
            raise InputError(f"damaged: {first.message}{others}", fix, source.files[first.part], first.line)
        for notice in intake.notices:
            if notice.kind in ("damage", "torn"):
                place = ":".join(str(part) for part in (source.files[notice.part], notice.line) if part)
                self.notices.append(f"{place}: {notice.message}")
        return tuple(Damage(part=notice.part, line=notice.line, message=notice.message) for notice in damage)


def _find(study: Study, bag: Bag, paths: Sequence[Path]) -> tuple[list[Source], list[Path]]:
    """The sources under `paths`, and the files that are in no known format."""
    found = discover(paths)
    if found.unreadable:
        cause = "this cannot be opened, and may hold spend"
        raise InputError(
            cause, "Nothing was sealed. Check its permissions, or move it away", found.unreadable[0]
        )
    own = [study.root / name for name in _OWN_FILES]
    # `seal .` must not take the study's own tables, or what was withdrawn, for new evidence.
    asked_for = [place for path in paths if any(map((place := path.resolve()).is_relative_to, own))]

    def wanted(file: Path) -> bool:
        is_under = file.resolve().is_relative_to
        return not any(map(is_under, own)) or any(map(is_under, asked_for))

    sources = [source for source in found.sources if wanted(source.files[0])]
    if not sources:
        raise InputError("there is no evidence here but the study's own", "Name the logs to add")
    if any(path.is_relative_to(study.root / SEALED_DIR) for path in asked_for):
        # A sealed source is read as a build reads it: whole, and with any parent of a fork in sight.
        in_bag = recognise(study.root / SEALED_DIR / name for name in bag.manifest).sources
        whole = {file.resolve(): source for source in in_bag for file in source.files}
        sources = list(dict.fromkeys(whole.get(source.files[0].resolve(), source) for source in sources))
    return sources, [file for file in found.unrecognised if wanted(file)]
