"""The warehouse's SQL files, with their blanks filled."""

from __future__ import annotations

import glob
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from string import Template

from ledgerpress.files import shown


def statement(template: str, /, **fields: str) -> str:
    return _template(template).substitute(fields)


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def listed(numbers: Iterable[int]) -> str:
    """A subquery of them. DuckDB parses one string much more quickly than as many literals."""
    return f"(SELECT unnest('{list(numbers)}'::BIGINT[]))"


def quoted_path(path: Path) -> str:
    """A file to read. DuckDB takes its name as a pattern, which a folder such as `[draft]` would upset."""
    return quoted(glob.escape(str(path)))


def is_nameable(path: Path) -> bool:
    """DuckDB takes only UTF-8, and in a pattern it reads a backslash as a separator."""
    text = path.absolute().as_posix()
    return shown(text) == text and not ("\\" in text and glob.escape(text) != text)


@cache
def _template(name: str) -> Template:
    return Template((Path(__file__).with_name("sql") / f"{name}.sql").read_text(encoding="utf-8"))
