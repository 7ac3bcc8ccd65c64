"""SQL over a study or over loose logs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

import polars as pl

from ledgerpress.analysis.tables import Tables, open_tables
from ledgerpress.errors import InputError
from ledgerpress.press.report.notices import Notice
from ledgerpress.study import load_study
from ledgerpress.workflows.loose import open_logs

_UNREAD = "FROM log_notices WHERE kind IN ('damage', 'torn') ORDER BY file, line"
_NAME_LOGS = "Name the logs after the query, such as a folder that `report` read, or a study with -C DIR"


def query(
    sql: str,
    paths: Sequence[Path] = (),
    *,
    folder: Path = Path(),
    model: str | None = None,
    rates: Path | None = None,
    executor: Executor | None = None,
    notify: Callable[[Notice], object] = lambda notice: None,
) -> pl.DataFrame:
    """Run one SELECT over the logs in `paths` or, if there are none, over the study in `folder`.

    `notify` is told of each line that could not be read, and what evidence would fill each empty table.
    """

    def ask(tables: Tables) -> pl.DataFrame:
        frame = tables.ask(sql)
        for notice in (
            *map(Notice.from_row, tables.rows(_UNREAD)),
            *map(Notice, tables.missing_evidence(sql)),
        ):
            notify(notice)
        return frame

    if paths:
        with open_logs(paths, model, rates, executor) as tables:
            return ask(tables)
    if model or rates:
        raise InputError(
            "--model and --rates apply to loose logs",
            "A study has `model` in study.toml, and data/rates.toml",
        )
    from ledgerpress.analysis.study_inputs import study_inputs, study_reading
    from ledgerpress.evidence.inventory import inventory

    study = load_study(folder, if_absent=_NAME_LOGS)
    reading = replace(study_reading(study, eager=True), executor=executor)
    with open_tables(study_inputs(study, inventory(study)), reading) as tables:
        return ask(tables)
