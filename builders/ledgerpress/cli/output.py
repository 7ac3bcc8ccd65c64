"""Printing results. Text from logs is data here too: it cannot style or steer a terminal."""

from __future__ import annotations

import datetime
import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any

import click

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNWRAPPED_COLUMNS = 10_000


def plain(text: str) -> str:
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def notice(message: str) -> None:
    click.echo(f"notice: {plain(message)}", err=True)


def print_json(value: Any) -> None:
    """Money is a JSON number with every digit that it has."""
    import msgspec

    encoder = msgspec.json.Encoder(enc_hook=str)
    click.echo(msgspec.json.format(encoder.encode(_exact(value)), indent=2))


def _exact(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_exact(item) for item in value]
    if isinstance(value, Decimal):
        from msgspec import Raw

        from ledgerpress.formatting import exact

        return Raw(exact(value))
    if isinstance(value, datetime.datetime) and value.tzinfo is None:
        return value.replace(tzinfo=datetime.UTC)
    return value


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int]) -> None:
    """Columns are never squeezed or cut, since a number with a digit missing is a wrong number."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(Text(plain(heading)), justify="right" if index in numeric else "left", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    Console(width=_UNWRAPPED_COLUMNS).print(table)
