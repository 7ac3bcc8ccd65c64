"""`ledgerpress verify`."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ledgerpress.cli import options
from ledgerpress.formatting import counted

if TYPE_CHECKING:
    from ledgerpress.gates.finding import Finding
    from ledgerpress.workflows.verify import Verdict

_WARNINGS_SHOWN = 20


@click.command("verify")
@click.option("--json", "as_json", is_flag=True, help="Print the findings and the summary as JSON.")
@click.option("--strict", is_flag=True, help="Demand the same bytes of PNG and PDF on any toolchain.")
@click.option("--only", metavar="GATE", multiple=True, help="Run only these gates. Repeat it, or use commas.")
@click.option("--expect-seal", metavar="HASH", help="Refuse unless this is the seal hash.")
@options.study_folder
def command(
    as_json: bool, strict: bool, only: tuple[str, ...], expect_seal: str | None, folder: Path
) -> None:
    """Check that every number, figure and claim follows from the evidence.

    Rebuilds the study in memory, running its own charts, and writes nothing to it.
    """
    from ledgerpress.workflows.verify import verify

    verdict = verify(
        folder, strict, [name.strip() for names in only for name in names.split(",")], expect_seal
    )
    if as_json:
        click.echo(json.dumps(verdict.as_json(), indent=2))
    else:
        show(verdict)
    annotate(verdict, folder)
    if not verdict.passed:
        raise click.exceptions.Exit(options.REFUSED)


def show(verdict: Verdict) -> None:
    from ledgerpress.workflows.verify import LIMITS

    for gate, findings in verdict.findings.items():
        _show_gate(gate, findings)
    refusals = [finding.refuse for findings in verdict.findings.values() for finding in findings]
    counts = f"{counted(sum(refusals), 'finding')}, {counted(refusals.count(False), 'warning')}"
    outcome = ("Verified in part" if verdict.not_checked else "Verified") if verdict.passed else "Refused"
    click.secho(f"{outcome}: {counts}.", bold=True, fg="green" if verdict.passed else "red")
    _say(f"Checked: {', '.join(verdict.findings)}.")
    for reason in dict.fromkeys(verdict.not_checked.values()):
        gates = [gate for gate, why in verdict.not_checked.items() if why == reason]
        _say(f"Not checked ({reason}): {', '.join(gates)}.")
    for note in verdict.notes:
        _say(f"Note: {note.rstrip('.')}.")
    _say(f"Seal hash: {verdict.seal_hash or 'none, as no evidence is sealed in this study'}")
    for limit in LIMITS:
        _say(limit)


def _show_gate(gate: str, findings: list[Finding]) -> None:
    warnings = [finding for finding in findings if not finding.refuse]
    shown = [finding for finding in findings if finding.refuse] + warnings[:_WARNINGS_SHOWN]
    for finding, following in zip(shown, [*shown[1:], None], strict=False):
        place = f"{finding.file}:{finding.line}" if finding.line else finding.file
        _say(f"{place}: {'' if finding.refuse else 'warning: '}[{gate}] {finding.message}")
        _say(f"    expected: {finding.expected}")
        _say(f"    found:    {finding.found}")
        if finding.fix and (following is None or following.fix != finding.fix):
            _say(f"    fix:      {finding.fix.rstrip('.')}.")
            click.echo()
    if warnings[_WARNINGS_SHOWN:]:
        _say(
            f"[{gate}] has {len(warnings) - _WARNINGS_SHOWN:,} more warnings; `verify --json` lists them all."
        )
        click.echo()


def _say(line: str) -> None:
    """Names and cells come from logs, and must not drive the terminal or a CI runner."""
    line = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda control: ascii(control[0])[1:-1], line)
    click.echo(re.sub(r"^(\s*:):|(#)#(?=\[)", r"\1\2 ", line))


def annotate(verdict: Verdict, folder: Path) -> None:
    """In GitHub Actions, mark each finding on its line. The runner reads stderr too, and JSON stays clean."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    root, workspace = folder.resolve(), Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    prefix = root.relative_to(workspace) if root.is_relative_to(workspace) else Path()
    for gate, findings in verdict.findings.items():
        for finding in findings:
            place = {
                "file": (prefix / finding.file).as_posix(),
                "line": finding.line,
                "title": f"ledgerpress {gate}",
            }
            properties = ",".join(
                f"{key}={_escaped(str(value), ':,')}" for key, value in place.items() if value
            )
            text = f"{finding.message}\nexpected: {finding.expected}\nfound: {finding.found}\n{finding.fix}"
            click.echo(
                f"::{'error' if finding.refuse else 'warning'} {properties}::{_escaped(text)}", err=True
            )


def _escaped(text: str, also: str = "") -> str:
    return re.sub(f"[%\r\n{also}]", lambda special: f"%{ord(special[0]):02X}", text)
