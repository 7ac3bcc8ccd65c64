"""The step that a worker runs: read a batch of sources and write one Parquet file for each relation."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from functools import cache
from itertools import groupby
from pathlib import Path

import duckdb
import msgspec

from ledgerpress.readers.discovery import read
from ledgerpress.readers.source import Source
from ledgerpress.records import Answer, Note, Question, Row
from ledgerpress.warehouse.engine import connect
from ledgerpress.warehouse.relations import RELATIONS, Relation
from ledgerpress.warehouse.statements import quoted, quoted_path, statement

_BY_RECORD = {relation.record: relation for relation in RELATIONS.values()}
_ENCODER = msgspec.json.Encoder()
_USUAL_LINE_BYTES = 2**20


class Depth(Enum):
    """How much is read: the bill; that and each tool result's size and stay; or everything."""

    BILL = "bill"
    SHAPE = "shape"
    TEXT = "text"


def write_pack(batch: Sequence[tuple[int, Source]], depth: Depth, folder: Path) -> bool:
    """Write the records of numbered sources into `folder`. Returns whether they hold no text."""
    encoded: dict[Relation, list[bytes]] = defaultdict(list)
    for number, source in batch:
        by_record: dict[type[Row], list[Row]] = defaultdict(list)
        asked = replace(source, results_only=depth is Depth.SHAPE)
        for kind, alike in groupby(read(asked, bill_only=depth is Depth.BILL), type):
            by_record[kind] += alike
        for kind, rows in by_record.items():
            relation = _BY_RECORD[kind]
            if relation.in_bill or depth is Depth.TEXT or (depth is Depth.SHAPE and kind is not Note):
                encoded[relation].append(
                    _encode(rows, number, () if depth is Depth.TEXT else relation.text_columns)
                )
    folder.mkdir(parents=True, exist_ok=True)
    with converter().cursor() as connection:
        for relation, chunks in encoded.items():
            _convert(connection, relation, chunks, folder)
    # An exam cannot be graded without its words, so they are kept at every depth.
    return depth is not Depth.TEXT and not any(relation.record in (Question, Answer) for relation in encoded)


def converter() -> duckdb.DuckDBPyConnection:
    """One for each process, since starting DuckDB costs as much as converting a batch.

    The warehouse's own would not do: one large log's text can pass its memory limit.
    """
    return _converter_of(os.getpid())


@cache
def _converter_of(_process: int) -> duckdb.DuckDBPyConnection:
    return connect()


def _encode(rows: list[Row], number: int, left_out: tuple[str, ...]) -> bytes:
    """JSON Lines, of which the first has the source's number."""
    for name in left_out:
        for row in rows:
            setattr(row, name, None)
    return b'{"source":%d,' % number + _ENCODER.encode_lines(rows)[1:]


def _convert(
    connection: duckdb.DuckDBPyConnection, relation: Relation, chunks: list[bytes], folder: Path
) -> None:
    lines = folder / f"{relation.name}.jsonl"
    with lines.open("wb") as stream:
        stream.writelines(chunks)
    long = (len(line) for chunk in chunks if len(chunk) > _USUAL_LINE_BYTES for line in chunk.split(b"\n"))
    types = {"source": "BIGINT", **relation.columns}
    connection.execute(
        statement(
            "pack",
            columns=", ".join(
                f'coalesce("{name}", {value}) AS "{name}"' for name, value in relation.defaults.items()
            ),
            lines=quoted_path(lines),
            types="{" + ", ".join(f"{quoted(name)}: {quoted(kind)}" for name, kind in types.items()) + "}",
            longest_line_bytes=str(_USUAL_LINE_BYTES + max(long, default=0)),
            parquet=quoted(lines.with_suffix(".parquet")),
        )
    )
    lines.unlink()
