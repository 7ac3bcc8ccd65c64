"""Read built HTML or SVG as a browser would: its words, its anchors, its links and what it fetches."""

from __future__ import annotations

import bisect
import re
from dataclasses import dataclass, field
from functools import lru_cache
from html.parser import HTMLParser

# Ends a run of text, so that a phrase is not found across two cells or paragraphs.
_BOUNDARY = "\x00"

_INLINE = frozenset(
    re.findall(
        r"\w+",
        "a abbr b button cite code del dfn em i ins kbd mark q s small span strong sub sup time u var wbr",
    )
)
_SPACED = frozenset({"br", "text", "tspan"})
_VOID = frozenset(re.findall(r"\w+", "area base br col embed hr img input link meta source track wbr"))
_SPOKEN = ("alt", "title", "aria-label", "content")
_FETCHED = ("src", "srcset", "poster", "data", "action", "formaction", "background", "ping")
_IDLE_LINKS = frozenset({"canonical", "alternate", "author", "license", "me"})
# Retractions, and words that the author cannot change: the package's own, and the titles of cited works.
_NOT_THE_AUTHORS = frozenset(
    {"retracted", "trails", "grades", "grade-key", "grade-mark", "note-call", "hint", "contents"}
)

_IN_STYLES = re.compile(r"""(?:url\(\s*|@import\s+)["']?\s*((?:[a-z]+:)?//[^"')\s;]+)""", re.IGNORECASE)
_IN_SCRIPTS = re.compile(
    r"""(?:\b(?:fetch|import|open|sendBeacon|WebSocket|EventSource|Worker)\s*\([^)]{0,20}?|\b(?:from|import)\s*|\.src\s*=\s*)"""
    r"""["'`]((?:[a-z]+:)?//[^"'`]+)"""
)


@dataclass
class Page:
    """`links` and `requests` hold addresses with their lines."""

    text: str = ""
    ids: set[str] = field(default_factory=set)
    links: list[tuple[str, int]] = field(default_factory=list)
    requests: list[tuple[str, int]] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    def line_at(self, position: int) -> int:
        at = bisect.bisect_right(self.starts, position) - 1
        return self.lines[at] + self.text.count("\n", self.starts[at], position)


@lru_cache(maxsize=64)
def read_page(markup: str) -> Page:
    reader = _Reader()
    reader.feed(markup)
    reader.close()
    return reader.finish()


def requests_in(code: str, is_style: bool, first_line: int = 1) -> list[tuple[str, int]]:
    matches = (_IN_STYLES if is_style else _IN_SCRIPTS).finditer(code)
    return [(match[1], first_line + code.count("\n", 0, match.start())) for match in matches]


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._page = Page()
        self._flow: list[tuple[str, int]] = []
        self._attributes: list[tuple[str, int]] = []
        self._open: list[tuple[str, bool]] = []

    def finish(self) -> Page:
        page, length = self._page, 0
        pieces = [*self._flow, *self._attributes]
        for text, line in pieces:
            page.starts.append(length)
            page.lines.append(line)
            length += len(text)
        page.text = "".join(text for text, _ in pieces)
        return page

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        line = self.getpos()[0]
        given = {name: value or "" for name, value in attrs}
        classes = given.get("class", "").split()
        hidden = self._hidden() or tag == "cite" or not _NOT_THE_AUTHORS.isdisjoint(classes)
        self._separate(tag)
        if tag not in _VOID:
            self._open.append((tag, hidden))
        if not hidden:
            self._attributes += [(_BOUNDARY + given[name], line) for name in _SPOKEN if name in given]
        if "id" in given:
            self._page.ids.add(given["id"])
        self._addresses(tag, given, line)

    def handle_endtag(self, tag: str) -> None:
        self._separate(tag)
        if any(name == tag for name, _ in self._open):
            while self._open.pop()[0] != tag:
                continue

    def handle_data(self, data: str) -> None:
        inside = self._open[-1][0] if self._open else ""
        if inside in ("style", "script"):
            self._page.requests += requests_in(data, inside == "style", self.getpos()[0])
        elif not self._hidden():
            self._flow.append((data, self.getpos()[0]))

    def _hidden(self) -> bool:
        return bool(self._open) and self._open[-1][1]

    def _separate(self, tag: str) -> None:
        if tag not in _INLINE:
            self._flow.append((" " if tag in _SPACED else _BOUNDARY, self.getpos()[0]))

    def _addresses(self, tag: str, given: dict[str, str], line: int) -> None:
        fetched = [given[name] for name in _FETCHED if name in given and name != "srcset"]
        fetched += re.findall(r"(?:^|, )\s*(\S+)", given.get("srcset", ""))
        if tag == "meta" and given.get("http-equiv", "").lower() == "refresh":
            fetched += re.findall(r"(?i)url=['\"]?([^'\"]+)", given.get("content", ""))
        if (address := given.get("href", given.get("xlink:href"))) is not None:
            if tag in ("a", "area"):
                self._page.links.append((address, line))
            elif tag != "link" or not _IDLE_LINKS.issuperset(given.get("rel", "").lower().split()):
                fetched.append(address)
        self._page.requests += [(address.strip(), line) for address in fetched]
        self._page.requests += requests_in(given.get("style", ""), True, line)
