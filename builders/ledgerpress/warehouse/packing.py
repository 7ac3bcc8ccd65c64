"""The step that a worker runs: read a batch of sources and write one Parquet file for each relation."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import Any

from msgspec import structs

from ledgerpress.readers.discovery import read
from ledgerpress.readers.source import Source
from ledgerpress.records import Answer, Question, Row
from ledgerpress.warehouse.relations import RELATIONS, Relation


class Depth(Enum):
    """How much is read: what a bill needs; every record without its text; or everything."""

    BILL = "bill"
    SHAPE = "shape"
    TEXT = "text"


def write_pack(batch: Sequence[tuple[int, Source]], depth: Depth, folder: Path) -> bool:
    """Write the records of numbered sources into `folder`. Returns whether they hold no text."""
    rows: dict[type[Row], list[Row]] = defaultdict(list)
    owners: dict[type[Row], list[int]] = defaultdict(list)
    for number, source in batch:
        for record in read(source, bill_only=depth is Depth.BILL):
            rows[type(record)].append(record)
        for kind, kept in rows.items():
            owners[kind] += [number] * (len(kept) - len(owners[kind]))
    folder.mkdir(parents=True, exist_ok=True)
    for relation in RELATIONS.values():
        if rows[relation.record] and (relation.in_bill or depth is not Depth.BILL):
            path = folder / f"{relation.name}.parquet"
            _write(relation, rows[relation.record], owners[relation.record], depth, path)
    # An exam cannot be graded without its words, so they are kept at every depth.
    return depth is not Depth.TEXT and not (rows[Question] or rows[Answer])


def _write(relation: Relation, rows: list[Row], owners: list[int], depth: Depth, path: Path) -> None:
    import polars as pl

    types: dict[str, Any] = {
        "BIGINT": pl.Int64,
        "DOUBLE": pl.Float64,
        "BOOLEAN": pl.Boolean,
        "VARCHAR[]": pl.List(pl.String),
    }
    series = [pl.Series("source", owners, pl.Int64), pl.Series("ordinal", range(len(rows)), pl.Int64)]
    values_by_column = zip(*map(structs.astuple, rows), strict=True)
    for (name, sql_type), column in zip(relation.columns.items(), values_by_column, strict=True):
        values: Sequence[Any] = column
        if name in relation.text_columns and depth is not Depth.TEXT:
            values = [None] * len(rows)
        elif sql_type == "JSON":
            values = [None if value is None else json.dumps(value, sort_keys=True) for value in column]
        elif sql_type == "VARCHAR[]":
            values = [list(value) for value in column]
        series.append(pl.Series(name, values, types.get(sql_type, pl.String)))
    # Python's own file gives a full disk as an OSError.
    with path.open("wb") as stream:
        pl.DataFrame(series).write_parquet(stream, compression="lz4", statistics=False)
