"""JSON Lines as they are really saved: compressed, with a BOM or CRLF, torn or damaged."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, count, repeat, starmap
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import zstandard

from ledgerpress.errors import InputError
from ledgerpress.readers import streams
from ledgerpress.readers.splices import bare_type, unsplice
from ledgerpress.records import Notice

T = TypeVar("T")
Fault = tuple[Literal["damage", "torn"], str]

MAX_LINE_BYTES = 256 * 2**20
# Logs compress about tenfold. Any file may expand to the allowance, and a larger one by the ratio.
EXPANSION_ALLOWANCE_BYTES = 512 * 2**20
MAX_EXPANSION_RATIO = 200
HEAD_BYTES = 2**16
# Python finds the end of a line far more slowly once it runs past the end of the buffer.
_WHOLE_READ_BYTES = 2**18
MAX_DAMAGED_LINES = 100_000
# Each line is charged this much more than its size, so that a flood of tiny ones is refused as quickly.
_LINE_OVERHEAD_BYTES = 2**10
# A frame, and the skippable one that pzstd puts first.
_ZSTANDARD_MAGIC = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")

DECOMPRESSION_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, zstandard.ZstdError)
_QUOTED_VALUE = re.compile(r"(?<=value) ['\"].*['\"]", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")

_CUT_SHORT: Fault = "torn", "the last line is cut short, as in a log that is still being written"
_CUT_OFF: Fault = "damage", "a record on this line is cut off; the whole ones beside it were read"
_CUT_UNUSED: Fault = (
    "torn",
    "a record of a type that holds no usage is cut off; the rest of the line was read",
)
_NULS: Fault = "torn", "the line holds NUL bytes, as after a crash; its whole records were read"


@contextmanager
def open_log(path: Path, buffer_bytes: int = HEAD_BYTES) -> Iterator[io.BufferedReader[Any]]:
    """Open a file as UTF-8 with no BOM, decompressing it if its first bytes say gzip or Zstandard."""
    try:
        opened = io.BufferedReader(io.FileIO(path), buffer_bytes)
    except OSError as error:
        raise InputError(
            f"the file cannot be opened ({error.strerror})", "Check its permissions", path
        ) from None
    with opened:
        magic = opened.peek(4)[:4]
        stream: io.BufferedReader[Any] = opened
        if magic.startswith(b"\x1f\x8b"):
            stream = streams.from_gzip(gzip.GzipFile(fileobj=opened))
        elif magic in _ZSTANDARD_MAGIC:
            stream = streams.from_zstandard(opened)
        start = stream.peek(3)[:3]
        if start == codecs.BOM_UTF8:
            stream.read(3)
        elif start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            stream = streams.from_utf16(stream)
        yield stream


def read_head(path: Path) -> bytes:
    """The start of a file, for recognising its format."""
    head = b""
    with suppress(*DECOMPRESSION_ERRORS), open_log(path) as stream:
        while len(head) < HEAD_BYTES and (piece := stream.read1(HEAD_BYTES - len(head))):
            head += piece
    return head


def raw_lines(path: Path, notices: list[Notice], part: int = 0) -> Iterator[tuple[int, bytes]]:
    """Yield each line that is not blank, with its number and line end. Raises InputError past a limit."""
    for first, lines in _batches(path, notices, part, HEAD_BYTES):
        yield from ((number, line) for number, line in enumerate(lines, first) if not line.isspace())


def _batches(
    path: Path, notices: list[Notice], part: int, buffer_bytes: int
) -> Iterator[tuple[int, list[bytes]]]:
    """Lines, and the number of the first. They come one at a time unless none can be over the limit."""
    number = 1
    try:
        with open_log(path, buffer_bytes) as stream:
            file_bytes = path.stat().st_size
            room_bytes = max(EXPANSION_ALLOWANCE_BYTES, MAX_EXPANSION_RATIO * file_bytes)
            batches = iter(partial(stream.readlines, HEAD_BYTES), [])
            if file_bytes > MAX_LINE_BYTES or not isinstance(stream.raw, io.FileIO):
                batches = ([line] for line in iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""))
            for lines in batches:
                room_bytes -= sum(map(len, lines)) + len(lines) * _LINE_OVERHEAD_BYTES
                if len(lines[0]) > MAX_LINE_BYTES or room_bytes < 0:
                    raise _over_limit(path, number, len(lines[0]))
                yield number, lines
                number += len(lines)
    except DECOMPRESSION_ERRORS:
        message = "the compressed data is cut short or damaged, so nothing from here on was read"
        notices.append(Notice(kind="damage", message=message, line=number, part=part))


def _over_limit(path: Path, number: int, line_bytes: int) -> InputError:
    if line_bytes > MAX_LINE_BYTES:
        cause = f"the line is over the limit of {MAX_LINE_BYTES >> 20} MiB"
        return InputError(cause, "Check that this is a log, with one record on each line", path, number)
    cause = f"the file expands past the limit of {MAX_EXPANSION_RATIO} times its size"
    return InputError(cause, "If it is a real log, decompress it first", path, number)


def decode(decoder: msgspec.json.Decoder[T], content: bytes | msgspec.Raw) -> T:
    """Decode JSON, forgiving a lone surrogate, invalid UTF-8 and `10.0` for 10. Raises ValueError."""
    try:
        return decoder.decode(content)
    except ValueError:
        loose = json.loads(bytes(content).decode("utf-8-sig", "replace"), parse_float=_whole_if_possible)
        return decoder.decode(without_surrogates(loose))


def without_surrogates(value: object) -> str:
    """JSON text in which each lone surrogate, which UTF-8 cannot hold, is the replacement character."""
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))


def _whole_if_possible(digits: str) -> int | float:
    value = float(digits)
    return int(value) if value.is_integer() else value


def read_lines(
    path: Path,
    decoder: msgspec.json.Decoder[T],
    notices: list[Notice],
    part: int = 0,
    ignore: Callable[[bytes], bool] | None = None,
) -> Iterator[tuple[int, T]]:
    """As `placed_records`, but each is a line's number and a record."""
    return map(itemgetter(1, 0), placed_records(path, decoder, notices, part, ignore))


def placed_records(
    path: Path,
    decoder: msgspec.json.Decoder[T],
    notices: list[Notice],
    part: int = 0,
    ignore: Callable[[bytes], bool] | None = None,
) -> Iterator[tuple[T, int, int]]:
    """Each record with the number of its line, which several may share, and with `part`.

    What cannot be read is added to `notices` instead. `ignore` is asked about each such record, and excuses
    one of a type that the reader has no use for.
    """

    def carefully(first: int, lines: list[bytes]) -> Iterator[tuple[T, int, int]]:
        for number, line in enumerate(lines, first):
            try:
                records, faults = ([], []) if line.isspace() else salvage(decoder, line, ignore)
            except RecursionError:
                raise too_deep(path, number) from None
            notices.extend(Notice(kind=kind, message=text, line=number, part=part) for kind, text in faults)
            if faults and len(notices) > MAX_DAMAGED_LINES:
                cause = f"the file is over the limit of {MAX_DAMAGED_LINES:,} lines that cannot be read"
                raise InputError(cause, "Check that this is a log", path, number)
            yield from ((record, number, part) for record in records)

    def decoded(first: int, lines: list[bytes]) -> Iterator[tuple[T, int, int]]:
        try:
            return zip(list(map(decoder.decode, lines)), count(first), repeat(part))
        except (ValueError, RecursionError):
            return carefully(first, lines)

    return chain.from_iterable(starmap(decoded, _batches(path, notices, part, _WHOLE_READ_BYTES)))


def salvage(
    decoder: msgspec.json.Decoder[T], line: bytes, ignore: Callable[[bytes], bool] | None = None
) -> tuple[list[T], list[Fault]]:
    """The whole records on a line that `decoder` refuses, and what else was there. Raises RecursionError."""
    try:
        return [decode(decoder, line)], []
    except msgspec.ValidationError as error:
        return [], [] if ignore and ignore(line) else [_invalid(error)]
    except ValueError:
        spliced = unsplice(line)
    is_last = not line.endswith(b"\n")
    if not spliced.records:
        return [], [_CUT_SHORT if is_last else ("damage", "the line is not valid JSON")]
    records: list[T] = []
    faults: list[Fault] = []
    for content in spliced.records:
        try:
            records.append(decode(decoder, content))
        except ValueError as error:
            faults += [] if ignore and ignore(content) else [_invalid(error)]
    if is_last and spliced.ends_cut:
        spliced.fragments.pop()
        faults.append(_CUT_SHORT)
    for kind in map(bare_type, spliced.fragments):
        faults.append(_CUT_UNUSED if kind and ignore and ignore(kind) else _CUT_OFF)
    if b"\0" in line and not faults:
        faults.append(_NULS)
    return records, list(dict.fromkeys(faults))


def too_deep(path: Path, number: int | None) -> InputError:
    cause = "the JSON is nested past the limit of some hundreds of levels"
    return InputError(cause, "Check that this is a log", path, number)


def _invalid(error: Exception) -> Fault:
    return "damage", f"the record is not valid ({without_values(error)})"


def without_values(error: Exception) -> str:
    """Why a record is not valid, and where in it. Notices outlive redaction, so they quote nothing."""
    return _QUOTED_VALUE.sub("", str(error))
