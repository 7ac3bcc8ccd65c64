"""Any CSV, JSON or Parquet as a table of typed columns, in which each row knows its place in the file."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from ledgerpress.errors import InputError
from ledgerpress.formatting import column_name
from ledgerpress.readers.documents import read_document
from ledgerpress.readers.lines import read_head
from ledgerpress.readers.spreadsheet import TOTALS
from ledgerpress.readers.table.columns import Column, typed_columns
from ledgerpress.readers.table.delimited import delimited_grid
from ledgerpress.readers.table.grid import Grid, Remark
from ledgerpress.readers.table.nested import json_grid, parquet_grid

_JSON_START = re.compile(r'\s*(\{\s*["}/]|\[\s*[\[{\]/])')
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Table:
    """`places` has each row's line in the file or, if the `unit` is "row", its number from 1."""

    columns: dict[str, Column]
    places: list[int]
    unit: str
    remarks: list[Remark]

    def rows(self) -> list[dict[str, Any]]:
        cells = zip(*(column.values for column in self.columns.values()), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in cells]


def read_table(path: Path, as_text: Collection[str] = ()) -> Table:
    """The format is told by content. The columns `as_text` stay as written. Raises InputError."""
    grid = _grid(path)
    if not grid.rows or not grid.headings:
        raise InputError("the table has no rows", "Check that it is the right file", path)
    names = _names(grid)
    wanted = {column_name(name) or name for name in as_text}
    if unknown := wanted - set(names):
        raise InputError(f"there is no column `{min(unknown)}`", f"The columns are {', '.join(names)}", path)
    return _without_total(grid, names, wanted) or _typed(grid, names, wanted)


def _grid(path: Path) -> Grid:
    head = read_head(path)
    if head.startswith(b"PAR1"):
        return parquet_grid(path)
    if head.startswith(_WORKBOOKS):
        raise InputError("this is a workbook or an archive", "Save the sheet as CSV, and seal that", path)
    text = read_document(path)
    if "\0" in text.rstrip("\0"):
        raise InputError("this is not CSV, JSON or Parquet", "Save it as one of those", path)
    is_json = _JSON_START.match(text) or {".json", ".jsonl", ".ndjson"}.intersection(path.suffixes)
    return json_grid(text, path) if is_json else delimited_grid(text, path)


def _typed(grid: Grid, names: Sequence[str], as_text: Collection[str]) -> Table:
    columns, remarks = typed_columns(grid, names, as_text)
    return Table(columns, grid.places, grid.unit, [*grid.remarks, *remarks])


def _without_total(grid: Grid, names: Sequence[str], as_text: Collection[str]) -> Table | None:
    """A last row that is called a total, and is one. A stage that happens to be named "total" is data."""
    label = next((cell for cell in grid.rows[-1] if cell), None)
    if grid.delimiter is None or str(label).lower().rstrip(":") not in TOTALS or len(grid.rows) < 2:
        return None
    table = _typed(grid.without_last("the row was taken for a total, and not read"), names, as_text)
    whole = _typed(grid, names, as_text)
    for column in whole.columns.values():
        *above, last = (None if isinstance(value, bool) else value for value in column.values)
        numbers = [Decimal(str(value)) for value in above if isinstance(value, int | float | Decimal)]
        if numbers and isinstance(last, int | float | Decimal):
            stated = Decimal(str(last))
            # A spreadsheet adds the digits that it does not show.
            if abs(sum(numbers) - stated) <= abs(stated) / 1000:
                return table
    return table if sum(map(bool, grid.rows[-1])) == 1 else whole


def _names(grid: Grid) -> list[str]:
    """Names that SQL and a manuscript can both spell with no quotes."""
    names: dict[str, None] = {}
    for number, heading in enumerate(grid.headings, 1):
        name = column_name(heading) or f"column_{number}"
        if name in names:
            spellings = (f"{name}_{nth}" for nth in itertools.count(2))
            taken = {*names, *map(column_name, grid.headings)}
            name = next(each for each in spellings if each not in taken)
            grid.remarks.append(
                Remark(None, f"two columns have one name, so `{heading:.40}` is called {name}")
            )
        names[name] = None
    return list(names)
