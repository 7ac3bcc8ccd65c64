"""The reading edition: one HTML file that needs no other, and no script."""

from __future__ import annotations

from ledgerpress.charts.fonts import font_face_css
from ledgerpress.press.manuscript import Manuscript, stylesheet
from ledgerpress.press.manuscript.pages import resource
from ledgerpress.press.paper.page import PACKAGE, paper_html
from ledgerpress.study import Study


def reading_edition(manuscript: Manuscript, study: Study) -> bytes:
    page = paper_html(manuscript, study, stylesheet() + resource("screen.css", PACKAGE), on_screen=True)
    return (page.replace("</style>", f"{font_face_css(page)}\n</style>", 1) + "\n").encode()
