"""Every table's spec, with what a study's own tables take from those that they read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from ledgerpress.analysis.definitions import definitions
from ledgerpress.analysis.spec import SOURCE_COLUMN, TableSpec, parse_spec
from ledgerpress.study import Config
from ledgerpress.warehouse.relations import RELATIONS

if TYPE_CHECKING:
    from ledgerpress.analysis.sealed_tables import SealedTable


def table_specs(
    config: Config,
    own_sql: Mapping[str, str],
    sealed_tables: Mapping[str, SealedTable],
    read_by: Callable[[str], tuple[str, ...] | None],
) -> dict[str, TableSpec]:
    """`read_by` names the tables that a query reads."""
    defined = definitions(config.topics)
    specs = {
        name: TableSpec(name, "", step.description, dict.fromkeys(step.columns, ""), step.reads)
        for name, step in defined.steps.items()
    }
    for name, sql in {**defined.sql, **own_sql}.items():
        specs[name] = parse_spec(name, sql, read_by(sql) or (), own=name in own_sql)
    for name, spec in specs.items():
        if spec.also in specs:
            specs[name] = replace(spec, columns=specs[spec.also].columns | spec.columns)
    compared = {each.table or "" for each in config.compare} & sealed_tables.keys()
    for name, spec in specs.items():
        if SOURCE_COLUMN in spec.columns and not spec.own:
            specs[name] = replace(spec, reads_sealed=tuple(sorted(compared)))
    specs |= {name: table.spec for name, table in sealed_tables.items()}
    for name in own_sql:
        specs[name] = _with_what_it_reads(name, specs, defined.sql)
    return specs


def _with_what_it_reads(name: str, specs: Mapping[str, TableSpec], built_in: Mapping[str, str]) -> TableSpec:
    reached = _reached(name, specs)
    evidence = any(r in RELATIONS or (r in specs and not specs[r].own) for r in reached)
    # A query that names its own table reads the built-in one that it replaces.
    hidden = [built_in[r] for r in reached & built_in.keys() if r in specs[r].depends]
    read = [specs[r] for r in (name, *reached) if r in specs] + [parse_spec("", sql, ()) for sql in hidden]
    sealed = tuple(sorted({table for spec in read for table in spec.reads_sealed}))
    return replace(
        specs[name],
        reads_evidence=evidence or bool(hidden or sealed),
        private=any(spec.private for spec in read),
        reads_sealed=sealed,
        reads_runs=evidence or bool(hidden) or not sealed,
    )


def _reached(name: str, specs: Mapping[str, TableSpec]) -> set[str]:
    """What a study's table reads, directly or through its other tables."""
    reached: set[str] = set()
    pending = list(specs[name].depends)
    while pending:
        if (other := pending.pop()) not in reached:
            reached.add(other)
            pending += specs[other].depends if other in specs and specs[other].own else ()
    return reached
