"""A compaction that a switch of model forced. The old model makes the call, and the log names the new one."""

from __future__ import annotations

from collections.abc import Container

from ledgerpress.readers.codex.history import Lines
from ledgerpress.readers.codex.schema import Payload


def summarising_models(lines: Lines, calls: Container[int]) -> dict[int, str]:
    """The old model, by the number of each such call's line.

    The call comes before its turn's settings, whose `comp_hash` is not that of the last turn with a prompt.
    """
    models = {}
    prompted: Payload | None = None
    settings: Payload | None = None
    call = summary = None
    for number, line in lines:
        if line.payload.type == "task_started":
            settings = call = summary = None
        elif line.type == "turn_context":
            settings = line.payload
        elif settings is None:
            call = number if number in calls else call
            summary = call if line.type == "compacted" else summary
        elif line.payload.role == "user" or number in calls:
            if summary and prompted and prompted.model and _hashes_differ(prompted, settings):
                models[summary] = prompted.model
            prompted, summary = settings, None
    return models


def _hashes_differ(before: Payload, after: Payload) -> bool:
    return bool(before.comp_hash and after.comp_hash) and before.comp_hash != after.comp_hash
