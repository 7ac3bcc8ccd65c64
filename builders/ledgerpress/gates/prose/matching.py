"""Find a phrase whatever its case, line breaks, hyphens, emphasis marks or style of quotes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache

_IGNORED = frozenset("'\"‘’‚“”„«»‹›`*~ʼ")
_DASHES = frozenset("-‐‑‒–−_")


def occurrences(phrase: str, text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each, as whole words."""
    pattern = _pattern(phrase)
    if pattern is None:
        return
    folded, places = _folded(text)
    for match in pattern.finditer(folded):
        yield places[match.start()], places[match.end() - 1] + 1


@cache
def _pattern(phrase: str) -> re.Pattern[str] | None:
    words = _folded(phrase)[0].replace("-", " ").split()
    if not words:
        return None
    # A hyphen may fall inside a word, at a line's end or not, and two words may be closed up into one.
    body = "[ -]*".join("(?:- *)?".join(map(re.escape, word)) for word in words)
    start = r"(?<![^\W_])" if words[0][0].isalnum() else ""
    end = r"(?![^\W_])" if words[-1][-1].isalnum() else ""
    return re.compile(start + body + end)


@lru_cache(maxsize=8)
def _folded(text: str) -> tuple[str, list[int]]:
    pieces = list(map(_fold, text))
    return "".join(pieces), [at for at, piece in enumerate(pieces) for _ in piece]


@cache
def _fold(character: str) -> str:
    if character.isspace():
        return " "
    if character in _DASHES:
        return "-"
    if character in _IGNORED or unicodedata.category(character) in ("Cf", "Mn"):
        return ""
    decomposed = unicodedata.normalize("NFKD", character).casefold()
    return "".join(part for part in decomposed if not unicodedata.combining(part))
