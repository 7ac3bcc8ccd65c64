"""One run: for each step of a trial the client's own log if it is there, else the trajectory; and rewards."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.readers.atif.files import RESULT_FILE, is_trajectory, trial_in
from ledgerpress.readers.atif.schema import Trial
from ledgerpress.readers.atif.trajectory import TrajectoryReader
from ledgerpress.readers.client_log import STEP, key_of
from ledgerpress.readers.evaluations import as_conditions, score_of
from ledgerpress.readers.source import Source
from ledgerpress.records import (
    MAIN_CONTEXT,
    ClientTotal,
    Context,
    Description,
    Event,
    Notice,
    Record,
    Request,
    Run,
)

_NO_LOG = "the trial's agent ran and left no trajectory or log, so any spend there is left out"
_NEVER_RAN = "the trial has no log, no reward and no sign that its agent ran, so it is no run"
_INVALID = "Harbor marks the trial's reward as invalid, because of an error, so it has no score"
_SUMMED = ("input_fresh", "cache_read", "cache_write", "output", "usd")

# The run that a step's records belong to, and the rest of them.
Part = tuple[Run, list[Record]]


def read(source: Source, bill_only: bool) -> Iterator[Record]:
    last = source.files[-1]
    trial = trial_in(last)
    if trial is None and last.name == RESULT_FILE and not is_trajectory(last):
        raise InputError("this trial's result cannot be read", "Copy it again, or move it away", last)
    steps = [_read_step(source, files, trial, bill_only) for files in _by_step(source, trial)]
    logged = [step for step in steps if step]
    # Harbor copies a session that the next step resumes, so the later copy has it all.
    kept = [
        step
        for at, step in enumerate(logged, 1)
        if not any(_requests(step) <= _requests(later) for later in logged[at:])
    ]
    part = len(source.files) - 1
    ran = (sum(each.agent_ran for each in trial.step_results or ()) or trial.agent_ran) if trial else 0
    if kept:
        run, records = _joined(kept)
    elif trial and (ran or trial.rewards):
        run = Run(run=trial.trial_name, client=trial.agent_info.name, part=part)
        records = [Request(run=run.run, key=key_of(run.run), position=STEP, part=part)]
    else:
        # As a run, it would lower its arm's mean bill.
        yield Notice(kind="assumption", message=_NEVER_RAN, part=part)
        return
    yield from records
    if trial:
        if len(logged) < ran:
            yield Notice(kind="incomplete", message=_NO_LOG, run=run.run, part=part)
        yield from _judged(run, trial, part)
    yield run


def _by_step(source: Source, trial: Trial | None) -> list[tuple[Path, ...]]:
    if trial is None:
        return [source.files]

    def step_of(file: Path) -> str:
        first, second, *_ = file.relative_to(source.files[-1].parent).parts
        return second if first == "steps" else ""

    return [tuple(files) for _, files in groupby(source.files[:-1], step_of)]


def _read_step(source: Source, files: tuple[Path, ...], trial: Trial | None, bill_only: bool) -> Part | None:
    own, name = replace(source, files=files), trial.trial_name if trial else None
    reader = TrajectoryReader(own, name, with_text=not bill_only) if is_trajectory(files[0]) else None
    records = list(_of_the_client(own, bill_only))
    if reader and not any(isinstance(record, Request) for record in records):
        records = reader.read()
    first = source.files.index(files[0])
    for record in records:
        record.part += first
    runs = [record for record in records if isinstance(record, Run)]
    run = next((each for each in runs if reader and each.run == reader.session), runs[0] if runs else None)
    return (run, [record for record in records if record is not run]) if run else None


def _of_the_client(source: Source, bill_only: bool) -> Iterable[Record]:
    """It has what a conversion loses, such as compactions and the lifetimes of cache writes."""
    from ledgerpress.readers.discovery import read, recognise, usual_places

    clients = list(usual_places())
    parts = {file: part for part, file in enumerate(source.files)}
    others = [file for file in source.files if not is_trajectory(file)]
    for log in recognise(others, others, clients).sources if others else ():
        own = replace(
            log, files=tuple(filter(parts.__contains__, log.files)), results_only=source.results_only
        )
        # A reader may still hold a record that it has yielded, so none is changed until all are read.
        for record in list(read(own, bill_only)):
            record.part = parts[own.files[record.part]]
            yield record


def _requests(step: Part) -> set[str]:
    return {record.key for record in step[1] if isinstance(record, Request)}


def _joined(steps: Sequence[Part]) -> Part:
    """The first step's run. Each later step is a window of it that starts empty."""
    run, records = steps[0][0], list(steps[0][1])
    if len(steps) == 1:
        return run, records
    for number, (own, later) in enumerate(steps[1:], 2):
        records.append(Context(run=run.run, context=f"step-{number}", kind="branch", part=own.part))
        for record in later:
            if getattr(record, "run", None) == own.run:
                if isinstance(record, Description):
                    continue
                _move(record, run.run, f"step-{number}")
            records.append(record)
    apart = [_whole_totals(records, run.run) for _, records in steps]
    moved = {id(total) for totals in apart for total in totals}
    return run, [record for record in records if id(record) not in moved] + _added(apart)


def _move(record: Record, run: str, window: str) -> None:
    def renamed(context: str) -> str:
        return window if context == MAIN_CONTEXT else f"{window}-{context}"

    record.run = run
    if isinstance(record, Event | Context | ClientTotal) and record.context:
        record.context = renamed(record.context)
    if isinstance(record, Context):
        record.parent = renamed(record.parent)


def _whole_totals(records: Iterable[Record], run: str) -> list[ClientTotal]:
    return [
        each for each in records if isinstance(each, ClientTotal) and each.run == run and not each.context
    ]


def _added(by_step: Iterable[list[ClientTotal]]) -> list[Record]:
    """A client's total is for one step, and in each the largest stands."""
    by_model: dict[str | None, list[ClientTotal]] = defaultdict(list)
    for totals in by_step:
        for total in {each.model: each for each in sorted(totals, key=lambda t: t.output or 0)}.values():
            by_model[total.model].append(total)
    for totals in by_model.values():
        for name in _SUMMED:
            values = [getattr(total, name) for total in totals]
            setattr(totals[-1], name, None if None in values else sum(values))
    return [totals[-1] for totals in by_model.values()]


def _judged(run: Run, trial: Trial, part: int) -> Iterator[Record]:
    steps = trial.step_results or []
    run.completed = all(each.exception_info is None for each in (trial, *steps))
    rewards = trial.rewards
    if rewards and not trial.reward_valid:
        rewards, steps = {}, []
        yield Notice(kind="assumption", message=_INVALID, run=run.run, part=part)
    values = _named("reward", rewards)
    for step in steps:
        values |= _named(f"reward.{step.step_name}", step.rewards)
    stated = as_conditions({"task": trial.task_name, "dataset": trial.source, **values})
    run.conditions = (run.conditions or {}) | stated
    yield from (
        score_of(run.run, name, value, part=part) for name, value in rewards.items() if 0 <= value <= 1
    )


def _named(prefix: str, rewards: dict[str, float]) -> dict[str, float]:
    return {prefix if name == "reward" else f"{prefix}.{name}": value for name, value in rewards.items()}
