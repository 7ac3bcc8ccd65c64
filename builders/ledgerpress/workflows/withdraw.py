"""Take evidence out of a study's bag, keep it aside, and record why."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ledgerpress.errors import InputError
from ledgerpress.evidence.bag import Bag, open_bag, source_of
from ledgerpress.evidence.lock import study_lock
from ledgerpress.evidence.pseudonyms import Pseudonyms, is_path_or_address, study_salt
from ledgerpress.evidence.source_list import Withdrawn, WithdrawnRun
from ledgerpress.evidence.staging import (
    copy_whole,
    empty_cache,
    make_ignored_folder,
    replace_bag,
    staging_folder,
    sync_folders,
)
from ledgerpress.files import real_path, sha256_file
from ledgerpress.readers.discovery import read, recognise
from ledgerpress.records import Run
from ledgerpress.study import SEALED_DIR, WITHDRAWN_DIR, Study, load_study
from ledgerpress.workflows.bag_change import (
    FOLDER_DIGITS,
    PAYLOAD,
    Sealed,
    hash_of_seal,
    payload_of,
    refuse_if_tampered,
)
from ledgerpress.workflows.intake import content_hash
from ledgerpress.workflows.loose import forget_logs
from ledgerpress.workflows.rates import pin_rates


def withdraw(folder: Path, paths: Sequence[Path], reason: str) -> Sealed:
    """Move sources out of the bag, each whole, and record why. A path is a source's folder or a file."""
    study = load_study(folder)
    if not (reason := " ".join(reason.split())) or not reason.isprintable():
        raise InputError("a withdrawal needs a reason", "Say why with --reason TEXT")
    with study_lock(study), staging_folder(study):
        bag = open_bag(study)
        sources = sorted({_source_named(study, bag, path) for path in paths})
        refuse_if_tampered(bag, but=sources)
        records = [_withdrawal(study, bag, source, reason) for source in sources]
        moved = [place for source in sources for place in _set_aside(study, bag, source)]
        source_list = msgspec.structs.replace(
            bag.source_list,
            sources=tuple(entry for entry in bag.source_list.sources if entry.source not in sources),
            withdrawn=(*bag.source_list.withdrawn, *records),
        )
        payload = {
            name: held for name, held in payload_of(study, bag).items() if source_of(name) not in sources
        }
        # First, so that no kill can leave the cache with text that the bag no longer has.
        empty_cache(study)
        forget_logs()
        replace_bag(study, payload, source_list)
        if any(entry.redacted for entry in source_list.sources):
            # The cards that priced an original have its private names.
            with suppress(InputError):
                pin_rates(study)
    what = "the table" if all(record.table for record in records) else "its runs, their arms"
    notices = [
        "if the evidence was ever committed, it is still in the repository's history",
        f"the paper and the site will name {what} and your reason",
    ]
    if study.config.quote_transcripts:
        notices.append("tables that quote its transcript keep the text until you run `ledgerpress build`")
    return Sealed(hash_of_seal(payload), withdrawn=moved, notices=notices)


def _source_named(study: Study, bag: Bag, path: Path) -> str:
    """Take a path from here, from the study or from the bag; else the original log, or a file's bare name."""
    sources = {name: source for name in bag.manifest if (source := source_of(name))}
    folder = study.root / SEALED_DIR
    for place in (real_path(path), study.root / path, folder / path):
        name = Path(os.path.normpath(place))
        source = source_of(name.relative_to(folder).as_posix()) if name.is_relative_to(folder) else None
        if source and source in sources.values():
            return source
    if path.is_file():
        digest = sha256_file(path)
        matches = {source for name, source in sources.items() if bag.manifest[name] == digest}
        matches = matches or {entry.source for entry in bag.source_list.sources if entry.origin == digest}
    else:
        matches = {source for name, source in sources.items() if name.endswith(f"/{path.as_posix()}")}
    if len(matches) == 1:
        return matches.pop()
    if matches:
        choices = ", ".join(f"{PAYLOAD}/{source}" for source in sorted(matches))
        raise InputError("more than one sealed source has this file", f"Name one of {choices}", path)
    raise InputError("this is not in the bag", f"Name a file or folder under {PAYLOAD}/", path)


def _withdrawal(study: Study, bag: Bag, source: str, reason: str) -> Withdrawn:
    """What the paper will say of a source once it is gone. A changed one is not believed about its runs."""
    files = {name: digest for name, digest in bag.manifest.items() if source_of(name) == source}
    hashes = tuple(files.values())
    entry = next((entry for entry in bag.source_list.sources if entry.source == source), None)
    if entry and entry.table:
        return Withdrawn(source=source, reason=reason, sha256s=hashes, table=entry.table.name)
    # A redacted copy speaks for its original, whose names may be private.
    copies = (each for each in bag.source_list.sources if each.redacted and each.source != source)
    if copy := next((each for each in copies if each.origin == content_hash(hashes)), None):
        files = {name: digest for name, digest in bag.manifest.items() if source_of(name) == copy.source}
        entry = copy
    arm, model = (entry.arm, entry.model) if entry else (None, None)
    runs: dict[str, WithdrawnRun] = {}
    if all(bag.found.get(name) == digest for name, digest in files.items()):
        # What can no longer be read must still be possible to withdraw.
        with suppress(InputError):
            for found in recognise(study.root / SEALED_DIR / name for name in files).sources:
                for run in (record for record in read(found, bill_only=True) if isinstance(record, Run)):
                    held = WithdrawnRun(
                        run=_public(study, run.run), arm=arm or _public(study, run.arm or run.client)
                    )
                    runs.setdefault(run.run, held)
    return Withdrawn(
        source=source, reason=reason, sha256s=hashes, runs=tuple(runs.values()), arm=arm, model=model
    )


def _public(study: Study, name: str) -> str:
    """A name may be why its source is withdrawn. It then gets the pseudonym that redaction would give it."""
    return Pseudonyms(study_salt(study)).of_id(name) if is_path_or_address(name) else name


def _set_aside(study: Study, bag: Bag, source: str) -> list[str]:
    """Put the files in the withdrawn folder before they leave the bag, so that a crash loses nothing."""
    files = {name: digest for name, digest in bag.found.items() if source_of(name) == source}
    # Named by what it holds now, so that a changed file cannot overwrite an earlier withdrawal.
    folder = f"{WITHDRAWN_DIR}/{content_hash(files.values())[:FOLDER_DIGITS]}"
    places = {name: f"{folder}/{name.split('/', 2)[-1]}" for name in files}
    make_ignored_folder(study.path(WITHDRAWN_DIR))
    for name, place in places.items():
        copy_whole(study.root / SEALED_DIR / name, study.path(place))
    sync_folders(study.path(folder))
    return list(places.values())
