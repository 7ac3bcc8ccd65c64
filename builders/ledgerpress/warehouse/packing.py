"""The step that a worker runs: read a batch of sources and write one Parquet file for each relation."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from enum import Enum
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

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


def write_pack(batch: Iterable[tuple[int, Source]], depth: Depth, folder: Path) -> bool:
    """Write the records of numbered sources into `folder`. Returns whether they hold no text."""
    folder.mkdir(parents=True, exist_ok=True)
    streams: dict[Relation, BinaryIO] = {}
    longest_line_bytes = 0
    with ExitStack() as stack:
        for number, source in batch:
            for relation, lines in _encoded(source, number, depth):
                if relation not in streams:
                    streams[relation] = stack.enter_context(_lines_file(relation, folder).open("wb"))
                streams[relation].write(lines)
                if len(lines) > _USUAL_LINE_BYTES:
                    longest_line_bytes = max(longest_line_bytes, *map(len, lines.split(b"\n")))
    with converter().cursor() as connection:
        for relation in streams:
            _convert(connection, relation, _lines_file(relation, folder), longest_line_bytes)
    # An exam cannot be graded without its words, so they are kept at every depth.
    return depth is not Depth.TEXT and not any(relation.record in (Question, Answer) for relation in streams)


def converter() -> duckdb.DuckDBPyConnection:
    """One for each process, since starting DuckDB costs as much as converting a batch.

    The warehouse's own would not do: one large log's text can pass its memory limit.
    """
    return _converter_of(os.getpid())


@cache
def _converter_of(_process: int) -> duckdb.DuckDBPyConnection:
    return connect()


def _lines_file(relation: Relation, folder: Path) -> Path:
    return folder / f"{relation.name}.jsonl"


def _encoded(source: Source, number: int, depth: Depth) -> Iterator[tuple[Relation, bytes]]:
    """Each relation's JSON Lines, of which the first has the source's number."""
    by_record: dict[type[Row], list[Row]] = defaultdict(list)
    asked = replace(source, results_only=depth is Depth.SHAPE)
    for kind, alike in groupby(read(asked, bill_only=depth is Depth.BILL), type):
        by_record[kind] += alike
    for kind, rows in by_record.items():
        relation = _BY_RECORD[kind]
        if relation.in_bill or depth is Depth.TEXT or (depth is Depth.SHAPE and kind is not Note):
            for name in () if depth is Depth.TEXT else relation.text_columns:
                for row in rows:
                    setattr(row, name, None)
            yield relation, b'{"source":%d,' % number + _ENCODER.encode_lines(rows)[1:]


def _convert(
    connection: duckdb.DuckDBPyConnection, relation: Relation, lines: Path, longest_line_bytes: int
) -> None:
    types = {"source": "BIGINT", **relation.columns}
    connection.execute(
        statement(
            "pack",
            columns=", ".join(
                f'coalesce("{name}", {value}) AS "{name}"' for name, value in relation.defaults.items()
            ),
            lines=quoted_path(lines),
            types="{" + ", ".join(f"{quoted(name)}: {quoted(kind)}" for name, kind in types.items()) + "}",
            longest_line_bytes=str(_USUAL_LINE_BYTES + longest_line_bytes),
            parquet=quoted(lines.with_suffix(".parquet")),
        )
    )
    lines.unlink()
