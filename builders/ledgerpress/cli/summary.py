"""The report as a terminal shows it: the bill, what to act on, then the evidence."""

from __future__ import annotations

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
            _print_bills(
                "Arm", [{**arm, "label": f"{_short(arm['label'])} (n={arm['runs']})"} for arm in arms]
            )
        runs = [row for row in summary.runs if row["grade"] == grade]
        runs.sort(key=lambda run: -(run["usd_priced"] or 0))
        _print_bills("Run", [{**run, "label": _short(run["label"])} for run in runs[:_RUNS_SHOWN]])
        if len(runs) > _RUNS_SHOWN:
            click.echo(f"and {counted(len(runs) - _RUNS_SHOWN, 'more run')}; --json lists them all")


def _short(label: str) -> str:
    return label if len(label) <= _LABEL_CHARS else f"…{label[1 - _LABEL_CHARS :]}"


def _billed(row: Row) -> str:
    if row["usd"] is None and row["usd_priced"]:
        return f"≥ {usd(row['usd_priced'])}"
    if row["usd"] is None:
        return "unknown"
    return f"{'≥ ' if row['is_floor'] else ''}{usd(row['usd'])}"


def _print_bill(totals: Row) -> None:
    billed = _billed(totals).replace("≥", "at least")
    requests = "" if totals["requests"] is None else f"{counted(totals['requests'], 'request')} in "
    click.secho(f"Bill: {billed} (at base rates: {usd(totals['usd_base'])})", bold=True)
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


def _print_bills(heading: str, rows: list[Row]) -> None:
    def cells(row: Row) -> list[str]:
        shown = (("usd_base", usd), ("requests", number), ("cache_share", percent), ("rotations", number))
        known = [
            "unknown" if row[key] is None else show(row[key])
            for key, show in (*shown, ("cache_breaks", number))
        ]
        return [row["label"], _billed(row), *known]

    click.echo()
    print_table((heading, *_HEADINGS), [cells(row) for row in rows], range(1, len(_HEADINGS) + 1))
