"""CSV as spreadsheets and people save it. What the file does not settle is an error, never a guess."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.files import decode_text
from ledgerpress.formatting import column_name
from ledgerpress.readers import cells
from ledgerpress.readers.documents import read_document

DELIMITERS = ",;\t|"
DECLARED_DELIMITER = re.compile(r'\A"?sep=(.)"?[,;\t ]*(?=\n)', re.IGNORECASE)
TOTALS = ("total", "totals", "grand total", "sum")
_ROWS_ABOVE_HEADER = 30
_MAX_COUNT = 10**12


@dataclass
class Sheet:
    """`skipped` holds the lines of footnotes and total rows, which are not data."""

    path: Path
    delimiter: str
    header_line: int
    columns: list[str]
    known: Collection[str]
    rows: list[SheetRow] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)
    spellings: dict[tuple[str, str], str] = field(default_factory=dict)
    _marks: dict[str, set[str]] = field(default_factory=dict)
    _day_first: dict[str, set[bool]] = field(default_factory=dict)

    def decimal_mark(self, column: str) -> str | None:
        """The mark that the column's other numbers use, or else the one that the whole file's use."""
        if not self._marks:
            for name in self.columns:
                self._marks[name] = {
                    mark for row in self.rows if (mark := cells.decimal_mark(row.cells[name]))
                }
        everywhere = set().union(*(self._marks[name] for name in self.columns if name in self.known))
        marks = self._marks[column] or everywhere
        return next(iter(marks)) if len(marks) == 1 else None

    def day_first(self, column: str) -> bool | None:
        if column not in self._day_first:
            orders = (cells.day_first(row.cells[column]) for row in self.rows)
            self._day_first[column] = {order for order in orders if order is not None}
        return next(iter(self._day_first[column])) if len(self._day_first[column]) == 1 else None


@dataclass
class SheetRow:
    """An empty cell and an absent column both read as None."""

    sheet: Sheet
    line: int
    cells: dict[str, str]

    def error(self, cause: str, fix: str) -> InputError:
        return InputError(cause, fix, self.sheet.path, self.line)

    def text(self, column: str) -> str | None:
        return self.cells.get(column) or None

    def label(self, column: str) -> str | None:
        """Text that groups rows, spelt as its first row spells it, whatever the letter case here."""
        written = self.text(column)
        return written and self.sheet.spellings.setdefault((column, written.casefold()), written)

    def number(self, column: str, whole: bool = False) -> Decimal | None:
        """A number that is not negative, with or without a dollar sign and thousands separators."""
        written = self.cells.get(column, "")
        if cells.is_unknown(written):
            return None
        readings = cells.readings(written)
        if not readings:
            raise self._bad(
                column, "is not a number of zero or more", "Write a plain number, or leave it empty"
            )
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        mark = self.sheet.decimal_mark(column)
        # Between commas a point is a decimal point, and a count's own comma can only group thousands.
        if mark is None and self.sheet.delimiter == "," and (whole or "." in written):
            mark = "."
        if mark is None:
            low, high = sorted(readings.values())
            raise self._bad(
                column, f"is ambiguous: it could be {low.normalize():f} or {high}", f"Write {high}, or {low}0"
            )
        return readings[mark]

    def count(self, column: str) -> int | None:
        value = self.number(column, whole=True)
        if value is not None and (value > _MAX_COUNT or value != value.to_integral_value()):
            raise self._bad(column, "is not a whole number up to a million million", "Correct the count")
        return None if value is None else int(value)

    def moment(self, column: str) -> datetime | None:
        """A date, with or without a time, in UTC unless it says otherwise."""
        written = self.cells.get(column, "")
        if cells.is_unknown(written):
            return None
        moments = cells.moments(written, self.sheet.day_first(column))
        if len(moments) != 1:
            problem = (
                "is ambiguous: the day and month could be either way round" if moments else "is not a date"
            )
            raise self._bad(column, problem, "Write it as YYYY-MM-DD")
        moment = moments.pop()
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    def _bad(self, column: str, problem: str, fix: str) -> InputError:
        return self.error(f"`{self.cells[column]:.40}` in column {column} {problem}", fix)


@dataclass(frozen=True)
class _Header:
    delimiter: str
    line: int
    columns: list[str]


def header_of(head: bytes, key: str, known: Collection[str] = ()) -> list[str] | None:
    """The columns of a table that has the column `key`, from the start of its file."""
    header = _find_header(decode_text(head), key, known)
    return header.columns if header else None


def read_sheet(path: Path, key: str, known: Collection[str] = ()) -> Sheet:
    """Read the table whose header has the column `key`, and the most of the `known` ones."""
    text = read_document(path)
    header = _find_header(text, key, known)
    if header is None:
        raise InputError(f"no row names a `{key}` column", "Add a header row", path)
    named = [name for name in header.columns if name]
    if len(set(named)) < len(named):
        twice = Counter(named).most_common(1)[0][0]
        raise InputError(f"there are two columns named {twice:.40}", "Keep one", path, header.line)
    sheet = Sheet(path, header.delimiter, header.line, named, known)
    for line, row in rows_below(text, header.delimiter, header.line, path):
        if not any(row) or [column_name(cell) for cell in row] == header.columns:
            continue
        if _is_remark(row, len(named)):
            sheet.skipped.append(line)
        elif any(row[len(header.columns) :]):
            cause = f"the row has {len(row)} cells, and the header has {len(header.columns)}"
            raise InputError(cause, f"Put quotes round any cell that holds {header.delimiter!r}", path, line)
        else:
            filled = dict(itertools.zip_longest(header.columns, row[: len(header.columns)], fillvalue=""))
            sheet.rows.append(SheetRow(sheet, line, filled))
    return sheet


def _find_header(text: str, key: str, known: Collection[str]) -> _Header | None:
    declared = DECLARED_DELIMITER.match(text)
    lines = text.lstrip("\n").split("\n", _ROWS_ABOVE_HEADER)[:_ROWS_ABOVE_HEADER]
    first = len(text) - len(text.lstrip("\n")) + 1
    headers = []
    for number, line in enumerate(lines, first):
        if key not in line.lower():
            continue
        for delimiter in declared[1] if declared else DELIMITERS:
            try:
                row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except (csv.Error, ValueError):
                continue
            if key in (columns := [column_name(cell) for cell in row]):
                headers.append(_Header(delimiter, number, columns))
    # A title may hold the key too. Of equally good rows, `max` keeps the first.
    return max(headers, key=lambda header: sum(name in known for name in header.columns), default=None)


def rows_below(text: str, delimiter: str, header_line: int, path: Path) -> Iterator[tuple[int, list[str]]]:
    below = itertools.islice(io.StringIO(text), header_line, None)
    reader = csv.reader(below, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for row in reader:
            yield line, [cells.clean(cell) for cell in row]
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"this is not valid CSV ({error})", "Check the row's quotes", path, line) from None


def _is_remark(row: list[str], columns: int) -> bool:
    first, *others = (cell for cell in row if cell)
    if first.lower().rstrip(":") in TOTALS:
        return True
    return not others and columns > 1 and (first.startswith(("#", "```")) or " " in first)
