"""All that the commands print. Text from logs is data here too: it cannot style or steer a terminal.

What is meant for people is escaped wherever it goes, since a pipe often ends at a terminal. JSON is the same
data everywhere. CSV has no escapes of its own, so it is exact only in a file. A pipe keeps its tabs and
line ends, which a program may need.
"""

from __future__ import annotations

import codecs
import datetime
import io
import json
import os
import re
import stat
import sys
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import Any, TextIO

import click

from ledgerpress.formatting import escaped, exact
from ledgerpress.press.report.notices import Notice, summarised

NARROWEST_PROSE = 20

_NEAREST_ASCII = "ledgerpress.nearest_ascii"
_STAND_INS = {"≥": ">=", "≤": "<=", "−": "-", "–": "-", "—": "-", "─": "-", "·": "-", "×": "x", "█": "#"}
_STAND_INS |= {"‘": "'", "’": "'", "“": '"', "”": '"', "…": "...", "→": "->"}
# JSON itself escapes only the first 32 control characters.
_LEFT_RAW_BY_JSON = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_CSV_RECORD = re.compile(r'((?:"[^"]*"|[^"\n]+)*+)\n')
_STEERING = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]+")
_PLAIN_TYPES = frozenset({str, int, float, bool, type(None)})
_NOT_ASCII = re.compile(r"[^\x00-\x7e]+")


def _nearest_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_STAND_INS.get(sign) or ascii(sign)[1:-1] for sign in lacking), error.end


codecs.register_error(_NEAREST_ASCII, _nearest_ascii)


def fit_streams() -> None:
    """A character that the output's encoding lacks is then spelled in ASCII, in the help too."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_NEAREST_ASCII)


def _encoding(stream: TextIO | None) -> str:
    return codecs.lookup(getattr(stream, "encoding", None) or "utf-8").name


def _fitted(text: str, stream: TextIO | None) -> str:
    return text.encode(_encoding(stream), _NEAREST_ASCII).decode(_encoding(stream))


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    """Print one line. `style` is as `click.style` takes it."""
    if (stream := sys.stderr if err else sys.stdout) is not None:
        line = _fitted(escaped(text), stream)
        click.echo(click.style(line, **style) if style else line, file=stream)


def complain(label: str, message: str) -> None:
    """Print on stderr. Later lines are indented, so that none can pass for a message of its own."""
    first, *rest = message.split("\n")
    say(f"{label}: {first}", err=True)
    for line in rest:
        say(f"    {line}", err=True)


def notices(remarks: Iterable[Notice | str], label: str = "notice") -> None:
    """Those that say the same thing of different places are printed once."""
    for notice in summarised(Notice.from_text(each) if isinstance(each, str) else each for each in remarks):
        complain(label, str(notice))


def print_json(value: Any) -> None:
    """Money is a JSON number with every digit that it has."""
    import msgspec

    encoded = msgspec.json.Encoder(enc_hook=str).encode(_exact(value))
    unsafe = _LEFT_RAW_BY_JSON if _encoding(sys.stdout) == "utf-8" else _NOT_ASCII
    text = unsafe.sub(lambda found: _json_escapes(found[0]), msgspec.json.format(encoded, indent=2).decode())
    click.echo(text.encode())


def _json_escapes(text: str) -> str:
    return json.dumps(text)[1:-1].replace("\x7f", "\\u007f")


def _exact(value: Any) -> Any:
    if type(value) in _PLAIN_TYPES:
        return value
    if isinstance(value, dict):
        return {key: item if type(item) in _PLAIN_TYPES else _exact(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_exact(item) for item in value]
    if isinstance(value, Decimal):
        import msgspec

        return msgspec.Raw(exact(value))
    if isinstance(value, datetime.datetime) and value.tzinfo is None:
        return value.replace(tzinfo=datetime.UTC)
    return value


def print_csv(content: bytes) -> None:
    if sys.stdout is not None and sys.stdout.isatty():
        for line in _CSV_RECORD.findall(content.decode()):
            say(line)
    elif _is_file(sys.stdout):
        click.echo(content, nl=False)
    else:
        click.echo(_STEERING.sub(lambda found: escaped(found[0]), content.decode()).encode(), nl=False)


def _is_file(stream: TextIO | None) -> bool:
    try:
        return stream is not None and stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except (OSError, ValueError):
        return False


def print_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[str]],
    numeric: Collection[int],
    details: Sequence[Sequence[str]] = (),
    room: int = sys.maxsize,
) -> None:
    """Columns are never squeezed or cut, since a number with a digit missing is a wrong number.

    `details` has the lines to print under each row. Words in the last column are wrapped to fit the `room`.
    """
    cells = [[_fitted(escaped(cell), sys.stdout) for cell in row] for row in (headings, *rows)]
    widths = _widths(cells)
    indent = sum(widths[:-1]) + 2 * len(widths[:-1])
    for index, row in enumerate(cells):
        rest: list[str] = []
        if indent + _width(row[-1]) > room:
            row[-1], *rest = wrapped(row[-1], room - indent) or [""]
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [gaps[n] + cell if n in numeric else cell + gaps[n] for n, cell in enumerate(row)]
        say("  ".join(padded).rstrip(), **({} if index else {"bold": True}))
        for line in rest:
            say(" " * indent + line)
        if not index:
            say("─" * min(indent + widths[-1], room))
        for detail in details[index - 1] if index and details else ():
            for line in wrapped(detail, room - 4):
                say(f"    {line}", dim=True)


def wrapped(text: str, room: int) -> list[str]:
    """Between words only, so that a path or a setting can still be copied."""
    import textwrap

    if len(text) <= room:
        return [text] if text else []
    return textwrap.wrap(text, max(room, NARROWEST_PROSE), break_long_words=False, break_on_hyphens=False)


def table_width(rows: Sequence[Sequence[str]]) -> int:
    return sum(_widths(rows)) + 2 * (len(rows[0]) - 1)


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(_width, column)) for column in zip(*rows, strict=True)]


def _width(text: str) -> int:
    """In a terminal's columns."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(sign) in "WF" for sign in text)
    return len(text) + wide - sum(unicodedata.category(sign) in ("Mn", "Me", "Cf") for sign in text)
