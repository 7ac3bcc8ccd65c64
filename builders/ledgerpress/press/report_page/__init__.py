"""The private, self-contained page that `report --out` writes."""

from ledgerpress.press.report_page.page import render_report

__all__ = ["render_report"]
