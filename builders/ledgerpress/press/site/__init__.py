"""The explainer site: the story, its scenes, and the files that they need beside them."""

from ledgerpress.press.site.page import render_site

__all__ = ["render_site"]
