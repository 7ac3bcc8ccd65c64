"""Run the gates on a study, and list everything that they find. Nothing is written to the study."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ledgerpress.errors import InputError, LedgerpressError
from ledgerpress.gates.audit import Audit, NotChecked
from ledgerpress.gates.finding import Finding, Gate
from ledgerpress.gates.registry import GATES
from ledgerpress.gates.secret_scan import masked
from ledgerpress.progress import progress
from ledgerpress.study import load_study

VERDICT_VERSION = 1
LIMITS = (
    "This checks consistency inside the declared evidence. It does not check the provider's own records, "
    "or that every run was sealed.",
    "The seal is not signed: it shows only that nothing changed since the hash you hold.",
)


@dataclass(frozen=True)
class Verdict:
    """`findings` has each gate that ran, by name; `not_checked` says of every other why it did not."""

    seal_hash: str | None
    findings: dict[str, list[Finding]]
    not_checked: dict[str, str]
    notes: list[str]

    @property
    def passed(self) -> bool:
        return not any(finding.refuse for found in self.findings.values() for finding in found)

    def as_json(self) -> dict[str, Any]:
        return {
            "version": VERDICT_VERSION,
            "passed": self.passed,
            "seal_hash": self.seal_hash,
            "findings": [
                {"gate": gate, **asdict(finding)}
                for gate, found in self.findings.items()
                for finding in found
            ],
            "checked": list(self.findings),
            "not_checked": self.not_checked,
            "notes": self.notes,
            "limits": list(LIMITS),
        }


def verify(
    folder: Path, strict: bool = False, only: Collection[str] = (), expect_seal: str | None = None
) -> Verdict:
    """Raises InputError only for bad arguments or settings. Any other fault is a finding."""
    names = [gate.name for gate in GATES]
    if unknown := sorted(set(only) - set(names)):
        raise InputError(f"there is no gate named {unknown[0]!r}", f"The gates are {', '.join(names)}")
    if expect_seal is not None:
        expect_seal = expect_seal.strip().lower()
        if not re.fullmatch("[0-9a-f]{64}", expect_seal):
            raise InputError("--expect-seal takes a whole seal hash", "Give all 64 hexadecimal digits")
        only = only and {*only, "seal"}
    return judge(Audit(load_study(folder), strict, expect_seal), only)


def judge(audit: Audit, only: Collection[str] = ()) -> Verdict:
    seal_hash = audit.inventory.seal_hash
    findings: dict[str, list[Finding]] = {}
    not_checked: dict[str, str] = {}
    # `build` goes last, and runs unasked if a step failed: else a gate could pass for want of a paper.
    with progress("Verifying", len(GATES)) as advance:
        for gate in sorted(GATES, key=lambda gate: gate.name == "build"):
            if only and gate.name not in only and not (gate.name == "build" and audit.problems):
                not_checked[gate.name] = "left out by --only"
                continue
            try:
                findings[gate.name] = _run(gate, audit)
            except NotChecked as reason:
                not_checked[gate.name] = str(reason)
            advance(1)
    ordered = {gate.name: findings[gate.name] for gate in GATES if gate.name in findings}
    return Verdict(seal_hash, ordered, not_checked, audit.notes)


def _run(gate: Gate[Audit], audit: Audit) -> list[Finding]:
    found: list[Finding] = []
    try:
        found.extend(gate.check(audit))
    except LedgerpressError as error:
        audit.problems.append(error)
        if not found:
            raise NotChecked("it met a fault, which is listed under `build`") from None
    return [_safe_to_print(finding) for finding in found]


def _safe_to_print(finding: Finding) -> Finding:
    """A finding may quote a page or a table, and a CI log is often public."""
    return replace(
        finding,
        message=masked(finding.message),
        expected=masked(finding.expected),
        found=masked(finding.found),
    )
