"""A compaction that a switch of model forced. The old model makes the call, and the log names the new one."""

from __future__ import annotations

from collections.abc import Container, Sequence
from pathlib import Path

from ledgerpress.readers.codex.history import History
from ledgerpress.readers.codex.rollout import Thread, by_thread, identify
from ledgerpress.readers.codex.schema import Payload, without_bulk


def summarising_models(
    thread: Thread, history: History, calls: Container[int], relatives: Sequence[Path]
) -> dict[int, str]:
    """The old model, by the number of each such call's line.

    The call comes before its turn's settings, whose `comp_hash` is not that of the last turn with a prompt.
    """
    models = {}
    prompted: Payload | None = None
    settings: Payload | None = None
    call = summary = None
    returned_to: dict[int, Payload | None] = dict.fromkeys(history.returns.values())
    for number, line in history.lines:
        if number in history.returns:
            prompted = returned_to[history.returns[number]]
        if line.payload.type == "task_started":
            settings = call = summary = None
        elif line.type == "turn_context":
            settings = line.payload
        elif settings is None:
            call = number if number in calls else call
            summary = call if line.type == "compacted" else summary
        elif line.payload.role == "user" or number in calls:
            if summary and (model := _old_model(prompted or _at_the_fork(thread, relatives), settings)):
                models[summary] = model
            prompted, summary = settings, None
        if number in returned_to:
            returned_to[number] = prompted
    return models


def _old_model(before: Payload | None, after: Payload) -> str | None:
    if before and before.comp_hash and after.comp_hash and before.comp_hash != after.comp_hash:
        return before.model
    return None


def _at_the_fork(thread: Thread, relatives: Sequence[Path]) -> Payload | None:
    """The last settings in the history that a fork only points to."""
    threads, seen = by_thread(relatives), {thread.id}
    while (base := thread.meta.history_base) and (
        parent := thread.forked_from or ""
    ) in threads.keys() - seen:
        seen.add(parent)
        thread, files = threads[parent]
        # A page that the parent began later may use the same ordinals.
        last = next(
            (at for at, file in enumerate(files) if identify(file).rollout == base.thread_id), len(files)
        )
        for _, line in reversed(History(files[: last + 1], [], without_bulk).lines):
            if line.type == "turn_context" and (line.ordinal or 0) < (base.end_ordinal_exclusive or 1):
                return line.payload
    return None
