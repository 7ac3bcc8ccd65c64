"""The typesetter's child process. It reads no file and no address that a page names."""

from __future__ import annotations

import ctypes.util
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any

from ledgerpress.charts.child import answer_calls
from ledgerpress.charts.fonts import pinned_environment
from ledgerpress.press.typesetter.drawings import blank_for, with_drawings

# Setting this loads the fonts and the hyphenation patterns while the parent is still composing.
_FIRST_PAGE = '<p lang="en" style="hyphens: auto; width: 4em">hyphenation</p>'


@cache
def has_pango() -> bool:
    try:
        import weasyprint  # noqa: F401
    except OSError:
        return False
    return True


def blanks(drawings: Sequence[bytes]) -> list[str]:
    return [blank_for(number, drawing) for number, drawing in enumerate(drawings)]


def tops_px(page: str) -> dict[str, float]:
    return {name: place[1] for name, place in _source(page).render(_fonts()).pages[0].anchors.items()}


def typeset(page: str, drawings: Sequence[bytes]) -> bytes:
    paper = _source(page).write_pdf(font_config=_fonts(), pdf_variant="pdf/ua-1", uncompressed_pdf=True)
    return with_drawings(paper, drawings)


def _source(page: str) -> Any:
    import weasyprint

    return weasyprint.HTML(string=page, url_fetcher=weasyprint.urls.URLFetcher(allowed_protocols={"data"}))


@cache
def _fonts() -> Any:
    from weasyprint.text.fonts import FontConfiguration

    return FontConfiguration()


def _start(stack: ExitStack) -> list[Callable[..., object]]:
    stack.enter_context(pinned_environment())
    if sys.platform == "linux":
        # WeasyPrint tries Windows's names for each library first, and every miss would run ldconfig, gcc
        # and ld. It goes on to the Linux names, which the loader finds by itself.
        setattr(ctypes.util, "find_library", lambda _name: None)  # noqa: B010
    with suppress(ImportError):
        if has_pango():
            tops_px(_FIRST_PAGE)
    return [has_pango, blanks, tops_px, typeset]


if __name__ == "__main__":
    answer_calls(_start)
