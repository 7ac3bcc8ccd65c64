"""Manuscripts: Markdown with sandboxed Jinja, in which every number is tracked back to the evidence."""

from ledgerpress.press.manuscript.composition import compose
from ledgerpress.press.manuscript.listing import values_csv
from ledgerpress.press.manuscript.model import Exhibit, Heading, Manuscript, Scene, SceneHook
from ledgerpress.press.manuscript.pages import stylesheet

__all__ = ["Exhibit", "Heading", "Manuscript", "Scene", "SceneHook", "compose", "stylesheet", "values_csv"]
