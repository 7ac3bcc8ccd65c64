"""The templates, styles and scripts that pages with scenes are made from."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import fields
from functools import cache
from importlib.resources import files
from urllib.parse import quote

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ledgerpress import formatting
from ledgerpress.charts import fonts, palette
from ledgerpress.press.scenes import geometry, wording
from ledgerpress.press.scenes.kind import Deck

_PACKAGE = "ledgerpress.press.scenes"
_SWATCHES = {
    "part": palette.COST_PARTS,
    "bill": palette.BILL,
    "outcome": palette.OUTCOMES,
    "cause": palette.BREAK_CAUSES,
    "store": palette.STORE_CALLS,
    "window": palette.WINDOW,
    "brief": palette.BRIEFS,
    "grade": palette.GRADES,
    "hue": {str(index): hue for index, hue in enumerate(palette.ARM_HUES)},
}


@cache
def environment(*packages: str) -> Environment:
    """Finds templates in `packages`, then among the scenes' own."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, _PACKAGE)]),
        autoescape=lambda name: not (name or "").endswith(".css"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(palette=palette, NOT_AVAILABLE=formatting.NOT_AVAILABLE)
    templates.filters.update(
        number=formatting.number,
        usd=formatting.usd,
        percent=formatting.percent,
        counted=formatting.counted,
        bill=wording.bill,
        score=wording.score,
        recovery=wording.recovery,
        spoken=wording.spoken,
        along=lambda thousandths: f"{thousandths / 10:g}%",
        line_path=geometry.line_path,
        area_path=geometry.area_path,
        deck_json=_deck_json,
    )
    return templates


def _deck_json(deck: Deck) -> Markup:
    given = {field.name: value for field in fields(deck) if (value := getattr(deck, field.name)) is not None}
    given["cards"] = [_without_empty_tail(list(card)) for card in deck.cards]
    # No text from a log may close the script element that holds it.
    return Markup(json.dumps(given, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


def _without_empty_tail(card: list[str]) -> list[str]:
    while len(card) > 1 and not card[-1]:
        card.pop()
    return card


def packaged(package: str, path: str) -> str:
    return files(package).joinpath(path).read_text(encoding="utf-8")


def scripts(kinds: Iterable[str]) -> dict[str, str]:
    """The scripts that these scenes need, by file name, in the order to run them."""
    names = ["core", "cards", *sorted(set(kinds))]
    return {f"{name}.js": packaged(_PACKAGE, f"scripts/{name}.js") for name in names}


def stylesheet(kinds: Iterable[str], text: str) -> str:
    """The fonts for `text`, the palette, the page's frame, and the styles of these scenes."""
    shapes = {
        shape: quote(
            f"<svg xmlns='http://www.w3.org/2000/svg' viewBox='-1.1 -1.1 2.2 2.2'><path d='{path}'/></svg>",
            "",
        )
        for shape, path in palette.SHAPE_PATHS.items()
    }
    theme = environment().get_template("theme.css").render(fonts=fonts, swatches=_SWATCHES, shapes=shapes)
    styles = (
        packaged(_PACKAGE, f"styles/{name}.css") for name in ("page", "scene", "plot", *sorted(set(kinds)))
    )
    return fonts.font_face_css(text) + "\n".join([theme, *styles])


def compact(html: str) -> str:
    """Drop the templates' indentation. Scenes hold no preformatted text."""
    return re.sub(r"\n\s+", "\n", html).strip()
