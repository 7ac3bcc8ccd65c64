"""SQL over a study or over loose logs."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

import polars as pl

from ledgerpress.analysis.tables import open_tables
from ledgerpress.errors import InputError
from ledgerpress.study import load_study
from ledgerpress.workflows.loose import open_logs


def query(
    sql: str,
    paths: Sequence[Path] = (),
    *,
    folder: Path = Path(),
    model: str | None = None,
    rates: Path | None = None,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """Run one SELECT over the logs in `paths` or, if there are none, over the study in `folder`."""
    if paths:
        with open_logs(paths, model, rates, executor) as tables:
            return tables.ask(sql)
    if model or rates:
        raise InputError(
            "--model and --rates apply to loose logs",
            "A study has `model` in study.toml, and data/rates.toml",
        )
    from ledgerpress.analysis.study_inputs import study_inputs, study_reading
    from ledgerpress.evidence.inventory import inventory

    study = load_study(folder)
    reading = replace(study_reading(study, eager=True), executor=executor)
    with open_tables(study_inputs(study, inventory(study)), reading) as tables:
        return tables.ask(sql)
