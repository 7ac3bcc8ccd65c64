"""Put each figure's own PDF into the paper.

WeasyPrint lays out and tags a blank picture, and the figure then takes that picture's place. This is several
times quicker than drawing the SVG again, and gives the very same drawing as the figure's file.
"""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence

import pikepdf
from PIL import Image

_WIDTH_MM = 160
_MOST_HEIGHT_MM = 205
# A blank is one pixel high, and its width above this says which figure it stands for.
_BLANK_WIDTH = 3000


def blank_for(number: int, drawing: bytes) -> str:
    """The attributes of an <img> with the shape of this figure."""
    with pikepdf.open(io.BytesIO(drawing)) as figure:
        box = pikepdf.Rectangle(figure.pages[0].mediabox)
    scale = min(_WIDTH_MM / box.width, _MOST_HEIGHT_MM / box.height)
    blank = io.BytesIO()
    Image.new("L", (_BLANK_WIDTH + number, 1)).save(blank, "PNG")
    size = f"width: {box.width * scale:.2f}mm; height: {box.height * scale:.2f}mm"
    return f'src="data:image/png;base64,{base64.b64encode(blank.getvalue()).decode()}" style="{size}"'


def with_drawings(paper: bytes, drawings: Sequence[bytes]) -> bytes:
    figures = [pikepdf.open(io.BytesIO(drawing)) for drawing in drawings]
    finished = io.BytesIO()
    with pikepdf.open(io.BytesIO(paper)) as document:
        for page in document.pages:
            pictures = page.resources.get("/XObject", pikepdf.Dictionary())
            for name in sorted(pictures.keys()):
                number = int(pictures[name].get("/Width", 0)) - _BLANK_WIDTH
                if pictures[name].get("/Height") == 1 and 0 <= number < len(figures):
                    pictures[name] = _in_unit_square(document, figures[number])
        document.save(
            finished,
            deterministic_id=True,
            fix_metadata_version=False,
            object_stream_mode=pikepdf.ObjectStreamMode.generate,
        )
    return finished.getvalue()


def _in_unit_square(document: pikepdf.Pdf, figure: pikepdf.Pdf) -> pikepdf.Object:
    """A PDF draws every picture in a square of side 1, and stretches that into place."""
    form = document.copy_foreign(figure.pages[0].as_form_xobject())
    box = pikepdf.Rectangle(figure.pages[0].mediabox)
    form.Matrix = pikepdf.Array([1 / box.width, 0, 0, 1 / box.height, 0, 0])
    return form
