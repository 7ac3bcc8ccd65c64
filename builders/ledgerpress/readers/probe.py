"""Cautious looks at JSON whose shape no client promises."""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec

from ledgerpress.errors import InputError
from ledgerpress.readers.lines import DECOMPRESSION_ERRORS, HEAD_BYTES, decode, open_log, raw_lines, salvage

T = TypeVar("T")

NO_JSON = msgspec.Raw(b"null")

_OPENING_LINES = 32
_TAIL_BYTES = 2**20
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_MS = 253_402_300_799_999
# Looked up once, since nearly every line has a time.
_from_iso = datetime.fromisoformat


class _Typed(msgspec.Struct):
    type: str = ""


_TYPED = msgspec.json.Decoder(_Typed)
_STRING = msgspec.json.Decoder(str)
_UNDECODED = msgspec.json.Decoder(msgspec.Raw)


def attempt(decoder: msgspec.json.Decoder[T], content: bytes | msgspec.Raw) -> T | None:
    """The decoded value, or None if the content has another shape."""
    try:
        return decode(decoder, content)
    except (ValueError, RecursionError):
        return None


def is_json(content: bytes) -> bool:
    """Whether it is one whole value. This builds nothing, and is far quicker than a search of the text."""
    return attempt(_UNDECODED, content) is not None


def records_on(decoder: msgspec.json.Decoder[T], line: bytes) -> list[T]:
    """The whole records on a line that fit `decoder`. There is seldom more than one."""
    try:
        try:
            return [decoder.decode(line)]
        except ValueError:
            return salvage(decoder, line)[0]
    except RecursionError:
        return []


def opens_with(content: msgspec.Raw, mark: str) -> bool:
    return memoryview(content)[0] == ord(mark)


def string(content: msgspec.Raw) -> str | None:
    return attempt(_STRING, content) if opens_with(content, '"') else None


def opening_records(path: Path, head: bytes, decoder: msgspec.json.Decoder[T]) -> Iterator[T]:
    """The first records that fit `decoder`. The file is opened only if they run past `head`."""
    lines = 0
    for line in io.BytesIO(head):
        if line.lstrip(b" \t\r\0").startswith(b"{"):
            lines += 1
            # Nearly always the end of the head only cuts a record short, and taking that apart is slow.
            is_cut = len(head) >= HEAD_BYTES and not line.endswith(b"\n")
            yield from () if is_cut else records_on(decoder, line)
    if len(head) >= HEAD_BYTES and 0 < lines <= _OPENING_LINES:
        yield from first_records(path, decoder, _OPENING_LINES)


def first_records(path: Path, decoder: msgspec.json.Decoder[T], lines: int, head: bytes = b"") -> Iterator[T]:
    """Records from the first `lines` of a file. Faults are left for the reader to report.

    If its `head` is given, the file is opened only once the records run past that.
    """
    try:
        for line in islice(_lines_from(head, path), lines):
            yield from records_on(decoder, line)
    except InputError:
        return


def _lines_from(head: bytes, path: Path) -> Iterator[bytes]:
    given = 0
    for line in io.BytesIO(head):
        if line.endswith(b"\n") and not line.isspace():
            given += 1
            yield line
    yield from (line for _, line in islice(raw_lines(path, []), given, None))


def records_holding(path: Path, decoder: msgspec.json.Decoder[T], *marks: bytes) -> Iterator[T]:
    """Records from the lines that hold all these bytes, which spares decoding the rest."""
    for _, line in raw_lines(path, []):
        if all(map(line.__contains__, marks)):
            yield from records_on(decoder, line)


def last_records(path: Path, decoder: msgspec.json.Decoder[T], tail_bytes: int = _TAIL_BYTES) -> Iterator[T]:
    """Records from the last lines of a file, the last first. Faults are left for the reader to report."""
    try:
        with open_log(path) as stream:
            if isinstance(stream.raw, io.FileIO):
                stream.seek(max(stream.tell(), path.stat().st_size - tail_bytes))
                lines = stream.read().split(b"\n")[-_OPENING_LINES:]
            else:
                lines = list(deque((line for _, line in raw_lines(path, [])), _OPENING_LINES))
    except (InputError, *DECOMPRESSION_ERRORS):
        return
    for line in reversed(lines):
        yield from reversed(records_on(decoder, line))


def type_outside(known: Collection[str]) -> Callable[[bytes], bool]:
    """A test for a record of some other type, which may use a familiar key in its own way."""
    return lambda line: (record := attempt(_TYPED, line)) is not None and record.type not in known


def epoch_ms(timestamp: str | None) -> int | None:
    """An ISO 8601 time, taken as UTC if it names no zone."""
    if timestamp is None:
        return None
    try:
        elapsed = _from_iso(timestamp) - _EPOCH
    except ValueError:
        return None
    except TypeError:
        elapsed = _from_iso(timestamp).replace(tzinfo=UTC) - _EPOCH
    if (microseconds := elapsed.microseconds) % 1000:
        elapsed_ms = round(elapsed.total_seconds() * 1000)
    else:
        # The usual case, and a third quicker without floats.
        elapsed_ms = elapsed.days * 86_400_000 + (elapsed.seconds * 1000 + microseconds // 1000)
    return elapsed_ms if 0 <= elapsed_ms <= _LAST_MS else None
