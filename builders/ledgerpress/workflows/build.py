"""Bring a study's outputs up to date."""

from __future__ import annotations

from pathlib import Path

import msgspec

from ledgerpress.build.publication import make_from
from ledgerpress.build.receipt import Receipt, input_hashes
from ledgerpress.build.stages import Stages
from ledgerpress.build.store import Store
from ledgerpress.build.writing import Built, write_publication
from ledgerpress.errors import LedgerpressError
from ledgerpress.evidence.inventory import Inventory, inventory
from ledgerpress.evidence.lock import study_lock
from ledgerpress.files import sha256_file
from ledgerpress.fingerprint import fingerprint
from ledgerpress.study import RATES_FILE, RECEIPT_FILE, Study, load_study


def build(folder: Path = Path()) -> Built:
    """Write what can be made, then raise LedgerpressError if something could not be."""
    study = load_study(folder)
    with study_lock(study):
        evidence = inventory(study)
        _pin_first_rates(study, evidence)
        inputs = input_hashes(study, evidence)
        store = Store(study)
        key = fingerprint("receipt", *(f"{name} {inputs[name]}" for name in sorted(inputs)))
        if (receipt := store.get(key)) and (count := _outputs_in_place(study, receipt)):
            return Built(unchanged=count)
        publication = make_from(Stages(study, evidence, inputs, store, files_only=True))
        # A source that was saved mid-build may be in the outputs under its old fingerprint.
        if input_hashes(study, evidence) != inputs or load_study(folder) != study:
            store.clear()
            return build(folder)
        built = write_publication(publication)
        if publication.problems:
            raise _as_one(publication.problems)
        store[key] = publication.outputs[RECEIPT_FILE]
        store.prune()
        return built


def _pin_first_rates(study: Study, evidence: Inventory) -> None:
    """`seal` pins rates, but a study whose evidence is all external is never sealed."""
    if any(file.external for file in evidence.files) and not study.path(RATES_FILE).exists():
        from ledgerpress.workflows.rates import pin_rates

        pin_rates(study)


def _outputs_in_place(study: Study, receipt: bytes) -> int:
    """How many outputs there are, if each is on disk as `receipt` has it, and otherwise 0."""
    outputs = msgspec.json.decode(receipt, type=Receipt).outputs
    try:
        same = study.path(RECEIPT_FILE).read_bytes() == receipt and all(
            sha256_file(study.root / name) == sha256 for name, sha256 in outputs.items()
        )
    except OSError:
        return 0
    return len(outputs) + 1 if same else 0


def _as_one(problems: list[LedgerpressError]) -> LedgerpressError:
    return problems[0] if len(problems) == 1 else LedgerpressError("\n".join(map(str, problems)))
