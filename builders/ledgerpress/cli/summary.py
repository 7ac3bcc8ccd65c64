"""The report as a terminal shows it: the bill, what to act on, then the evidence."""

from __future__ import annotations

from decimal import Decimal

import click

from ledgerpress.cli.output import print_table
from ledgerpress.formatting import counted, number, percent, usd
from ledgerpress.workflows.report import Row, Summary

_RUNS_SHOWN = 15
_LABEL_CHARS = 26
_HEADINGS = ("Billed", "At base rates", "Requests", "Cached", "Rotations", "Breaks")


def print_summary(summary: Summary) -> None:
    for index, totals in enumerate(summary.grades):
        if index:
            click.echo()
        grade = totals["grade"]
        _print_bill(totals)
        _print_actions([row for row in summary.actions if row["grade"] == grade])
        _print_tokens(totals)
        arms = [row for row in summary.arms if row["grade"] == grade]
        if len(arms) > 1:
            rows = [_cells(f"{_short(arm['label'])} (n={arm['runs']})", arm) for arm in arms]
            # Sums over different numbers of runs would mislead side by side.
            means = [[*row, _billed(arm, arm["runs"])] for row, arm in zip(rows, arms, strict=True)]
            _print_bills(("Arm", *_HEADINGS, "Per run"), means)
        runs = [row for row in summary.runs if row["grade"] == grade]
        runs.sort(key=lambda run: -(run["usd_priced"] or 0))
        _print_bills(("Run", *_HEADINGS), [_cells(_short(run["label"]), run) for run in runs[:_RUNS_SHOWN]])
        if len(runs) > _RUNS_SHOWN:
            click.echo(f"and {counted(len(runs) - _RUNS_SHOWN, 'more run')}; --json lists them all")


def _short(label: str) -> str:
    return label if len(label) <= _LABEL_CHARS else f"…{label[1 - _LABEL_CHARS :]}"


def _dollars(amount: Decimal | None, is_floor: bool) -> str:
    return "unknown" if amount is None else f"{'≥ ' if is_floor else ''}{usd(amount)}"


def _billed(row: Row, runs: int = 1) -> str:
    if row["usd"] is None:
        return _dollars(row["usd_priced"] / runs if row["usd_priced"] else None, True)
    return _dollars(row["usd"] / runs, row["is_floor"])


def _print_bill(totals: Row) -> None:
    bill = f"Bill: {_billed(totals)} (at base rates: {_dollars(totals['usd_base'], totals['is_floor'])})"
    requests = "" if totals["requests"] is None else f"{counted(totals['requests'], 'request')} in "
    click.secho(bill.replace("≥", "at least"), bold=True)
    click.echo(f"{requests}{counted(totals['runs'], 'run')}; evidence: {totals['grade']}")


def _print_actions(actions: list[Row]) -> None:
    if not actions:
        return
    click.secho("\nWhat to act on, largest first (the items overlap)", bold=True)
    amounts = [f"{'~' if row['estimated'] else ''}{usd(row['usd'])}" for row in actions]
    width = max(map(len, amounts))
    for amount, row in zip(amounts, actions, strict=True):
        facts = [counted(row["count"], "time")] if row["count"] else []
        facts += [f"{percent(row['share'], 1)} of the bill"] if row["share"] is not None else []
        facts += ["estimated"] if row["estimated"] else []
        click.echo(f"  {amount:>{width}}  {row['title']}" + (f" ({', '.join(facts)})" if facts else ""))
        click.secho(f"  {'':>{width}}  {row['advice']}", dim=True)


def _print_tokens(totals: Row) -> None:
    classes = {
        "input_fresh": "fresh",
        "cache_read": "cache read",
        "cache_write": "cache write",
        "output": "output",
    }
    if known := [f"{number(totals[key])} {name}" for key, name in classes.items() if totals[key] is not None]:
        click.echo(f"\nTokens: {', '.join(known)}")


def _cells(label: str, row: Row) -> list[str]:
    shown = (("requests", number), ("cache_share", percent), ("rotations", number), ("cache_breaks", number))
    counts = ["unknown" if row[key] is None else show(row[key]) for key, show in shown]
    return [label, _billed(row), _dollars(row["usd_base"], row["is_floor"]), *counts]


def _print_bills(headings: tuple[str, ...], rows: list[list[str]]) -> None:
    click.echo()
    print_table(headings, rows, range(1, len(headings)))
