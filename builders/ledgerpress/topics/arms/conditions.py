"""What each run's evidence says of how it was made, and the arms whose runs do not agree on that."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from ledgerpress.analysis.step import Workspace
from ledgerpress.formatting import column_name, counted

Row = dict[str, Any]

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,24})?(e[-+]?[0-9]{1,2})?")
# These tell the runs of an arm apart, or say how one turned out. They are meant to differ.
_MEANT_TO_DIFFER = re.compile(
    r"(draw|rep|repeat|repetition|replicate|replication|trial|attempt|epoch|seed|sample|pair|block)(_?(id|no))?"
    r"|(score|reward)(_.*)?|notes?|comments?|remarks?"
)
_MOST_VALUES_NAMED = 4
_MOST_CONDITIONS_NAMED = 6


def stated(conditions: str | None) -> dict[str, str]:
    """By the name of each one's column. The evidence may spell a condition in any way."""
    found: dict[str, str] = {}
    for key, value in sorted(json.loads(conditions or "{}").items()):
        name = column_name(key) or "condition"
        while name == "run" or name in found:
            name += "_"
        found[name] = value
    return found


def conditions(workspace: Workspace) -> list[Row]:
    """A column is of numbers, or of truth values, if all of its cells are."""
    runs = workspace.rows("SELECT run, conditions FROM _runs")
    rows: list[Row] = [{"run": row["run"], **stated(row["conditions"])} for row in runs]
    for name in {name for row in rows for name in row} - {"run"}:
        having = [row for row in rows if name in row]
        if all(_NUMBER.fullmatch(row[name]) for row in having):
            for row in having:
                row[name] = Decimal(row[name])
        elif all(row[name] in ("true", "false") for row in having):
            for row in having:
                row[name] = row[name] == "true"
    names = sorted({name for row in rows for name in row})
    return [{name: row.get(name) for name in names} for row in rows]


def condition_types(rows: Sequence[Row]) -> dict[str, str]:
    return {name: _type([row[name] for row in rows]) for name in (rows[0] if rows else ()) if name != "run"}


def _type(cells: list[Any]) -> str:
    known = [cell for cell in cells if cell is not None]
    if not isinstance(known[0], Decimal):
        return "BOOLEAN" if isinstance(known[0], bool) else "VARCHAR"
    places = max(-min(cell.as_tuple().exponent, 0) for cell in known)
    if places > 12 or any(cell.adjusted() > 17 for cell in known):
        return "DOUBLE"
    return f"DECIMAL(38, {places})" if places else "BIGINT"


def mixed_arms(workspace: Workspace) -> list[Row]:
    """A client's own sessions, to which nobody gave an arm, make no claim to be alike."""
    runs = workspace.rows(
        "SELECT run, arm, grade, client, conditions, budget_tokens FROM _runs "
        "WHERE conditions IS NOT NULL OR arm <> client ORDER BY place"
    )
    models = (
        {row["run"]: row["model"] for row in workspace.rows("SELECT run, model FROM _run_bills")}
        if runs
        else {}
    )
    by_arm: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
    for run in runs:
        own = {"model": models.get(run["run"]), "budget_tokens": run["budget_tokens"]}
        known = {name: str(value) for name, value in own.items() if value not in (None, "several")}
        by_arm[run["arm"], run["grade"]].append(known | stated(run["conditions"]))
    config, measured, found = workspace.study.config, set(_measured(runs)), []
    for (arm, grade), members in by_arm.items():
        compared = [each for each in config.compare if arm in map(config.arm_meant, each.arms)]
        expected = {column_name(name) for each in compared for name in (*each.pairing, each.measure)}
        differing = [
            _spelt(name, values)
            for name in dict.fromkeys(name for member in members for name in member)
            if len(values := list(dict.fromkeys(member[name] for member in members if name in member))) > 1
            and not (name in expected or name in measured or _MEANT_TO_DIFFER.fullmatch(name))
        ]
        if differing:
            more = differing[_MOST_CONDITIONS_NAMED:]
            listed = ", ".join(differing[:_MOST_CONDITIONS_NAMED]) + f" and {len(more)} more" * bool(more)
            pooled = counted(len(members), f"{grade} run")
            found.append({"message": f"the arm “{arm}” pools {pooled} of different conditions: {listed}"})
    return found


def _measured(runs: Sequence[Row]) -> Iterator[str]:
    """A results file's extra column in which no value comes twice is a result, and not a setting."""
    typed = [stated(run["conditions"]) for run in runs if run["client"] == "reported"]
    for name in {name for each in typed for name in each}:
        values = [each[name] for each in typed if name in each]
        if len(set(values)) == len(values) > 3:
            yield name


def _spelt(name: str, values: list[str]) -> str:
    named = ", ".join(f"{value:.40}" for value in values[:_MOST_VALUES_NAMED])
    return f"{name} ({named}{', …' * (len(values) > _MOST_VALUES_NAMED)})"
