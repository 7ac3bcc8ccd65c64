"""Find a string in text as a reader would: whole, and whatever the markup around it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[nrt\"\\/])")
_SPACES = {"n": "\n", "r": "\n", "t": "\t"}
_UNDERSCORED = re.compile(r"(?<![\w/.])(_{1,3})([^\s_](?:[^\n]{0,300}?[^\s_])??)\1(?!\w|\.\w)")
_LINK = re.compile(r"\[([^\[\]\n]{1,300})\]\([^()\s]{1,500}\)")
_MARKUP = str.maketrans({"*": None, "`": None, "’": "'", "‘": "'", "“": '"', "”": '"', "−": "-", "‑": "-"})


def unescaped(text: str) -> str:
    """Text that holds JSON, with its escapes undone, so that `\\nlib/a.c` is a line break and a path."""
    if "\\" not in text or '":' not in text:
        return text
    return _ESCAPE.sub(_character, text)


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 1:
        return _SPACES.get(code, code)
    point = int(code[1:], 16)
    return " " if 0xD800 <= point <= 0xDFFF else chr(point)


def plain(text: str) -> str:
    """Lower case, without Markdown emphasis, code marks or link targets. Line breaks stay."""
    text = text.translate(_MARKUP).replace("\\_", "_").lower()
    if "](" in text:
        text = _LINK.sub(r"\1", text)
    return _UNDERSCORED.sub(r"\2", text) if "_" in text else text


def flat(text: str) -> str:
    """`plain`, on one line."""
    return " ".join(plain(text).split())


def places(needle: str, text: str) -> Iterator[tuple[int, int]]:
    """Where `needle` stands whole: 12 is not in 120 or 3.12, nor `a.c` in `aa.c` or `a.cpp`.

    A path may follow a slash, so `lib/a.c` is in `/repo/lib/a.c`.
    """
    start = text.find(needle) if needle else -1
    while start >= 0:
        end = start + len(needle)
        before, after = text[max(start - 2, 0) : start][::-1], text[end : end + 2]
        if not _continues(needle[0], before) and not _continues(needle[-1], after):
            yield start, end
        start = text.find(needle, start + 1)


def contains(text: str, needle: str) -> bool:
    return next(places(needle, text), None) is not None


def occurring(needles: Collection[str], texts: list[str]) -> list[list[str]]:
    """For each text, the needles that are anywhere in it, whole or not, found in one pass."""
    import polars as pl

    if not needles or not texts:
        return [[] for _ in texts]
    found = pl.Series(texts).str.extract_many(sorted(needles), overlapping=True)
    return found.list.unique().to_list()


def _continues(edge: str, beyond: str) -> bool:
    """Whether the two characters `beyond` a match, nearest first, belong to the same word or number."""
    if not beyond or not _in_word(edge):
        return False
    if _in_word(beyond[0]):
        return True
    if beyond[0] == ",":
        return edge.isdigit() and beyond[1:].isdigit()
    return beyond[0] in ".-" and _in_word(beyond[1:])


def _in_word(character: str) -> bool:
    # Scripts from CJK on put no spaces between words, so a neighbour there is no continuation.
    return character == "_" or (character.isalnum() and character < "\u2e80")
