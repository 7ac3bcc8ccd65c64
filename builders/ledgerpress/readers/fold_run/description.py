"""What the harness's own files add to a session: the run's name, arm, budget, wall clock and pauses."""

from __future__ import annotations

from msgspec.structs import replace

from ledgerpress.errors import InputError
from ledgerpress.readers.fold_grades import Camel, started_ms
from ledgerpress.readers.fold_run import folder as names
from ledgerpress.readers.fold_run.folder import RunFolder
from ledgerpress.readers.fold_run.integrity import Checked, records
from ledgerpress.records import Count, Millis, Record, Rotation, Run

_LONGEST_PAUSE_MS = 10**12


class Config(Camel):
    campaign_id: str | None = None
    repetition: int | None = None
    mode: str | None = None
    provider_input_budget: Count | None = None


class Runtime(Camel):
    pi_version: str | None = None


class Manifest(Camel):
    runtime: Runtime | None = None


class WorkerReport(Camel):
    worker_started_monotonic_ms: Millis | None = None
    worker_finished_monotonic_ms: Millis | None = None


def describe(folder: RunFolder, checked: Checked, session: Run | None) -> Run:
    name = checked.identity.run_id or (session.run if session else None)
    if not name:
        raise InputError("nothing in this run folder names the run", "Check that it is whole", folder.root)
    run = session or Run(run=name, client="pi")
    config = folder.load(names.CONFIG, Config) or Config()
    runtime = (folder.load(names.MANIFEST, Manifest) or Manifest()).runtime
    worker = folder.load(names.WORKER_REPORT, WorkerReport) or WorkerReport()
    start, finish = worker.worker_started_monotonic_ms, worker.worker_finished_monotonic_ms
    conditions = {"campaign": config.campaign_id, "repetition": config.repetition, "mode": config.mode}
    return replace(
        run,
        run=name,
        arm=checked.identity.arm,
        client_version=runtime.pi_version if runtime else None,
        started_ms=run.started_ms or started_ms(name),
        wall_clock_ms=finish - start
        if start is not None and finish is not None and finish >= start
        else None,
        budget_tokens=config.provider_input_budget or run.budget_tokens,
        completed=checked.report.ok if checked.report else None,
        conditions={key: str(value) for key, value in conditions.items() if value is not None} or None,
    )


def time_compactions(folder: RunFolder, session: list[Record]) -> None:
    """The pauses name no entry, so they are matched in order, and only if there is one for each."""
    compactions = [
        record for record in session if isinstance(record, Rotation) and record.kind == "compaction"
    ]
    pauses = [
        pause.get("timeToFirstProductiveRequestMs")
        for _, _, pause in records(folder, names.PAUSES, [])
        if pause.get("kind") == "native-compaction"
    ]
    if len(pauses) == len(compactions):
        for compaction, pause_ms in zip(compactions, pauses, strict=True):
            if isinstance(pause_ms, int | float) and 0 <= pause_ms <= _LONGEST_PAUSE_MS:
                compaction.duration_ms = round(pause_ms)
