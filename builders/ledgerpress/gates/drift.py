"""Gates that hold the built files to what the evidence and the sources give now."""

from __future__ import annotations

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ledgerpress.build.layout import VALUES_FILE, built_files
from ledgerpress.build.receipt import RECEIPT_VERSION, Receipt, input_hashes, read_receipt, toolchain
from ledgerpress.errors import InputError, LedgerpressError
from ledgerpress.files import sha256_bytes
from ledgerpress.gates.audit import Audit
from ledgerpress.gates.differences import describe
from ledgerpress.gates.finding import Finding, Gate
from ledgerpress.study import CONFIG_FILE, PAPER_FILE, RECEIPT_FILE, STORY_FILE

_REBUILD = "Run `ledgerpress build`. Built files are never edited by hand"


def _build(audit: Audit) -> Iterator[Finding]:
    if audit.try_to_rebuild():
        audit.notes += [
            f"{name} could not be set, so the gates on prose did not read it"
            for name, manuscript in (
                (PAPER_FILE, audit.publication.paper),
                (STORY_FILE, audit.publication.story),
            )
            if manuscript is None and audit.on_disk(name) is not None
        ]
    return (_failure(audit, problem) for problem in audit.problems)


def _failure(audit: Audit, error: LedgerpressError) -> Finding:
    return Finding(
        file=audit.relative(error.file or CONFIG_FILE),
        line=error.line,
        message=error.cause,
        expected="a study that builds",
        found="a step that failed, whose outputs could not be checked",
        fix=error.fix,
    )


def _values(audit: Audit) -> Iterator[Finding]:
    before = _printed(audit.on_disk(VALUES_FILE))
    for key, places in _printed(audit.publication.outputs.get(VALUES_FILE)).items():
        unmatched = list(before.get(key, ()))
        moved = []
        for now in places:
            if same := next((old for old in unmatched if old["value"] == now["value"]), None):
                unmatched.remove(same)
            else:
                moved.append(now)
        # A value that is printed once more than before has not moved, and has nothing to be paired with.
        yield from (_moved(old, now) for old, now in zip(unmatched, moved, strict=False))


def _printed(content: bytes | None) -> dict[tuple[str, str], list[dict[str, str]]]:
    """The rows of values.csv by manuscript and expression. What is wrong with the file itself is drift."""
    rows: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
    text = io.StringIO((content or b"").decode("utf-8", "replace"), newline="")
    try:
        for row in csv.DictReader(text, restval=""):
            if {"source", "expression", "value", "printed"} <= row.keys():
                rows[row["source"], row["expression"]].append(row)
    except csv.Error:
        return {}
    return rows


def _moved(old: Mapping[str, str], now: Mapping[str, str]) -> Finding:
    is_claim = now["kind"] == "claim"
    column = "value" if is_claim or old["printed"] == now["printed"] else "printed"
    subject = "the claim " if is_claim else ""
    return Finding(
        file=now["source"],
        line=int(now["line"]) if now["line"].isdigit() else None,
        message=f"{subject}`{now['expression']}` has moved from {old[column]} to {now[column]}",
        expected=f"“{now['sentence']}”",
        found=f"“{old.get('sentence', '')}”",
        fix="Check that the sentence still holds, then run `ledgerpress build`",
    )


def _drift(audit: Audit) -> Iterator[Finding]:
    publication, receipt = audit.publication, _recorded_receipt(audit)
    elsewhere = not audit.strict and receipt is not None and receipt.toolchain != toolchain()
    # Only what that other build really wrote is forgiven, so a retouched picture is not.
    forgivable = receipt.outputs if receipt and elsewhere else {}
    for name in sorted({*publication.outputs, *built_files(audit.study)} - {RECEIPT_FILE}):
        if name not in publication.outputs and name.startswith(publication.unbuilt):
            continue
        if finding := _compared(audit, name, publication.outputs.get(name), forgivable.get(name)):
            audit.drifted.add(name)
            yield finding


def _compared(audit: Audit, name: str, expected: bytes | None, forgivable: str | None) -> Finding | None:
    if expected is None:
        fix = "Move it elsewhere or delete it. `ledgerpress build` removes what an earlier build left"
        message = "no build makes this file"
        return Finding(
            file=name, message=message, expected="only built files here", found="a stray file", fix=fix
        )
    found = audit.on_disk(name)
    if found is None:
        return Finding(
            file=name, message="a built file is missing", expected="a file", found="nothing", fix=_REBUILD
        )
    if found == expected:
        return None
    difference = describe(name, expected, found)
    if difference.slight and sha256_bytes(found) == forgivable:
        audit.notes.append(f"{name} is from another toolchain: its pixels and text match, but not its bytes")
        return None
    return Finding(
        file=name,
        line=difference.line,
        message=difference.what,
        expected=difference.expected,
        found=difference.found,
        fix=_REBUILD,
    )


def _recorded_receipt(audit: Audit) -> Receipt | None:
    try:
        return read_receipt(audit.study.path(RECEIPT_FILE))
    except (InputError, OSError):
        return None


def _receipt(audit: Audit) -> Iterator[Finding]:
    """Needs no rebuild, and so runs none of the study's code."""
    try:
        receipt = read_receipt(audit.study.path(RECEIPT_FILE))
    except InputError as error:
        yield Finding(
            file=RECEIPT_FILE, message=error.cause, expected="a receipt", found="none to read", fix=error.fix
        )
        return
    if receipt.version != RECEIPT_VERSION or receipt.encode() != audit.on_disk(RECEIPT_FILE):
        yield _stale("the receipt is not as a build writes it", "its usual form", "another")
    if receipt.seal != audit.inventory.seal_hash:
        yield _stale("the study was built from another seal", audit.inventory.seal_hash, receipt.seal)
    outputs = {name: audit.on_disk(name) for name in built_files(audit.study) if name != RECEIPT_FILE}
    on_disk = input_hashes(audit.study, audit.inventory)
    on_disk |= {name: sha256_bytes(content) for name, content in outputs.items() if content is not None}
    recorded = receipt.inputs | receipt.outputs
    for name in sorted((on_disk.keys() | recorded.keys()) - audit.drifted):
        if on_disk.get(name) != recorded.get(name):
            change = "is gone" if name not in on_disk else "has changed" if name in recorded else "is new"
            yield _stale(f"{name} {change} since the last build", on_disk.get(name), recorded.get(name))
    if others := [
        f"{tool} {version}" for tool, version in receipt.toolchain.items() if toolchain().get(tool) != version
    ]:
        audit.notes.append(f"it was built on another toolchain, with {', '.join(others)}")


def _stale(message: str, expected: str | None, found: str | None) -> Finding:
    return Finding(
        file=RECEIPT_FILE,
        message=message,
        expected=expected or "no entry",
        found=found or "no entry",
        fix=_REBUILD,
    )


GATES: tuple[Gate[Audit], ...] = (
    Gate("build", "A table, figure or manuscript that cannot be rebuilt from the evidence", _build),
    Gate("values", "A printed value or a claim that has moved since the build, in each sentence", _values),
    Gate("drift", "A built file that is changed, missing or stray", _drift),
    Gate("receipt", "A receipt whose seal, inputs or outputs are not the study's", _receipt),
)
