"""What `study.toml` says of runs and arms, and the readers of their clients, as tables."""

from __future__ import annotations

from typing import Any

from ledgerpress.analysis.step import Step, Workspace
from ledgerpress.deferred import deferred
from ledgerpress.readers.discovery import reopen_commands
from ledgerpress.topics.core.branches import STRETCHES


def _runs(workspace: Workspace) -> list[dict[str, Any]]:
    config = workspace.study.config
    return [
        {
            "run": config.run_id(name),
            "name": name,
            "label": run.label,
            "arm": run.arm and config.arm_meant(run.arm),
            "place": place,
        }
        for place, (name, run) in enumerate(config.runs.items())
    ]


def _arms(workspace: Workspace) -> list[dict[str, Any]]:
    return [
        {"id": arm.id or name, "arm": name, "label": arm.label, "place": place}
        for place, (name, arm) in enumerate(workspace.study.config.arms.items())
    ]


def _exclusions(workspace: Workspace) -> list[dict[str, Any]]:
    config = workspace.study.config
    return [{"run": config.run_id(entry.run), "reason": entry.reason} for entry in config.excluded]


def _defaults(workspace: Workspace) -> list[dict[str, Any]]:
    config = workspace.study.config
    return [
        {
            "budget_tokens": config.budget_tokens,
            "priced_on": config.priced_on,
            "label_runs_by_start": config.label_runs_by_start,
        }
    ]


def _reopen_commands(_: Workspace) -> list[dict[str, Any]]:
    return [
        {"client": name, "command": command, "archive": folder, "unarchive": unarchive}
        for name, (command, archive) in reopen_commands().items()
        for folder, unarchive in [archive or (None, None)]
    ]


def _text(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "VARCHAR")


STEPS = (
    STRETCHES,
    Step(
        "_choices",
        "What the authors did to the evidence, in the bag, in study.toml and in the study's folders.",
        ("_runs", "_run_sources", "_claimed_twice", "rate_cards", "comparisons"),
        _text("kind", "run", "arm", "subject", "message", "reason") | {"place": "BIGINT"},
        deferred(f"{__package__}.choices:choices"),
    ),
    Step(
        "_reopen_commands",
        "How each client resumes a session.",
        (),
        _text("client", "command", "archive", "unarchive"),
        _reopen_commands,
    ),
    Step(
        "_study_runs",
        "Runs named in study.toml.",
        (),
        _text("run", "name", "label", "arm") | {"place": "BIGINT"},
        _runs,
    ),
    Step(
        "_study_arms",
        "Arms named in study.toml.",
        (),
        _text("id", "arm", "label") | {"place": "BIGINT"},
        _arms,
    ),
    Step("_study_exclusions", "Runs excluded in study.toml.", (), _text("run", "reason"), _exclusions),
    Step(
        "_study_defaults",
        "What study.toml assumes where the evidence is silent.",
        (),
        {"budget_tokens": "BIGINT", "priced_on": "DATE", "label_runs_by_start": "BOOLEAN"},
        _defaults,
    ),
)
