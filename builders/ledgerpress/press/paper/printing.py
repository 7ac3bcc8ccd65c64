"""The PDF: tagged, bookmarked, the same bytes on every run, and made without reading a file or a URL."""

from __future__ import annotations

import contextlib
import html
import io
import re
from typing import Any
from urllib.parse import urljoin, urlsplit

from ledgerpress.charts.fonts import pinned_environment
from ledgerpress.errors import ToolchainError
from ledgerpress.press.manuscript import Manuscript
from ledgerpress.press.manuscript.images import data_uri
from ledgerpress.press.manuscript.pages import resource
from ledgerpress.press.paper.page import PACKAGE, paper_html
from ledgerpress.study import Study

# These match markup that the manuscript package wrote. Text from authors and logs has its `<` escaped.
_VALUE = re.compile(r'<button class="(value[^"]*)" popovertarget="[^"]*">([^<]*)</button>')
_WHY = re.compile(r'<span class="why"><button[^>]*></button></span>')
_DRAWING = re.compile(
    r'<div class="drawing" role="img" aria-label="([^"]*)"[^>]*>(.*?</svg>)</div>', re.DOTALL
)
_NOTE_CALL = re.compile(r'<sup class="note-call"><a href="#note-(\d+)"( id)?[^>]*>\d+</a></sup>')
_LINK = re.compile(r'<a href="([^"#][^"]*)"')


def pdf(manuscript: Manuscript, study: Study) -> bytes:
    """Raises ToolchainError without Pango."""
    styles = resource("manuscript.css") + resource("print.css", PACKAGE)
    page = _for_paper(paper_html(manuscript, study, styles, on_screen=False), manuscript, study)
    with pinned_environment():
        weasyprint = _import_weasyprint()
        fetcher = weasyprint.urls.URLFetcher(allowed_protocols={"data"})
        document = weasyprint.HTML(string=page, url_fetcher=fetcher)
        content: bytes = document.write_pdf(pdf_variant="pdf/ua-1")
    return content


def _for_paper(page: str, manuscript: Manuscript, study: Study) -> str:
    """Buttons become text, notes go to the foot of their page, and each figure is one tagged image."""

    def note(call: re.Match[str]) -> str:
        if not call[2]:
            return f"<sup>{call[1]}</sup>"
        text = _NOTE_CALL.sub(r"<sup>\1</sup>", manuscript.note_texts[int(call[1])])
        return f'<span class="footnote" data-number="{call[1]}">{text}</span>'

    def drawing(match: re.Match[str]) -> str:
        address = data_uri("image/svg+xml", match[2].encode())
        return f'<div class="drawing"><img alt="{match[1]}" src="{address}"></div>'

    def link(match: re.Match[str]) -> str:
        # A PDF travels alone, so a relative link works only if the study has an address of its own.
        base = f"{study.config.url.rstrip('/')}/{manuscript.source}" if study.config.url else ""
        address = urljoin(base, html.unescape(match[1]))
        return f'<a href="{html.escape(address)}"' if urlsplit(address).scheme else "<a"

    page = _WHY.sub("", _NOTE_CALL.sub(note, page))
    return _LINK.sub(link, _DRAWING.sub(drawing, _VALUE.sub(r'<span class="\1">\2</span>', page)))


def _import_weasyprint() -> Any:
    try:
        # It prints its own advice to stdout when a library is missing.
        with contextlib.redirect_stdout(io.StringIO()):
            import weasyprint
    except OSError as error:
        raise ToolchainError(
            "the PDF needs Pango, which was not found",
            "Install it with `apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0`, "
            "`dnf install pango` or `brew install pango`",
        ) from error
    return weasyprint
