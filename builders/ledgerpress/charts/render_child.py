"""The renderer's child process: specifications in on stdin, files out on stdout, until stdin closes."""

from __future__ import annotations

import io
import json
import os
import pickle
import signal
import sys
import tempfile
from pathlib import Path

import pikepdf
import vl_convert
from PIL import Image

from ledgerpress.charts.fonts import FACES, SANS_FAMILY, pinned_environment, private_copy
from ledgerpress.charts.svg import in_points, tidy

_PNG_SCALE = 2
_PIXELS_PER_INCH = 96
# Flat colours and their smoothed edges stay under this; a continuous colour scale does not.
_MOST_COLORS_FOR_PALETTE = 2048

_FIRST_CHART = {"data": {"values": [{}]}, "mark": {"type": "text", "text": "a"}}


def draw(name: str, specification: bytes) -> dict[str, bytes]:
    chart = json.loads(specification)
    title = chart["usermeta"]["title"]
    svg = tidy(vl_convert.vegalite_to_svg(chart, allowed_base_urls=[]), name, title, chart["description"])
    return {"svg": svg.encode(), "png": _png(svg), "pdf": _pdf(svg, title)}


def _png(svg: str) -> bytes:
    """A palette makes the file about a sixth of the size, which matters because it is committed."""
    image: Image.Image = Image.open(io.BytesIO(vl_convert.svg_to_png(svg, scale=_PNG_SCALE)))
    opaque = image.getchannel("A").getextrema() == (255, 255)
    if opaque and image.getcolors(_MOST_COLORS_FOR_PALETTE):
        image = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    saved = io.BytesIO()
    image.save(saved, "PNG", dpi=(_PIXELS_PER_INCH * _PNG_SCALE,) * 2)
    return saved.getvalue()


def _pdf(svg: str, title: str) -> bytes:
    # vl-convert orders its objects differently at every call; saving again puts them in one order.
    saved = io.BytesIO()
    with pikepdf.open(io.BytesIO(vl_convert.svg_to_pdf(in_points(svg)))) as pdf:
        pdf.docinfo["/Title"] = title
        pdf.save(saved, deterministic_id=True)
    return saved.getvalue()


def _start_engine(folder: Path) -> None:
    # Fontconfig hides the machine's fonts on Linux alone. Elsewhere the private name keeps them from winning.
    for face in FACES:
        if face.family == SANS_FAMILY:
            (folder / face.file).write_bytes(private_copy(face))
    vl_convert.register_font_directory(str(folder))
    vl_convert.svg_to_png(vl_convert.vegalite_to_svg(_FIRST_CHART))


def main() -> None:
    # Vega prints warnings on stdout, which would corrupt the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with pinned_environment(), tempfile.TemporaryDirectory(prefix="ledgerpress-fonts-") as folder:
        _start_engine(Path(folder))
        while True:
            try:
                name, specification = pickle.load(sys.stdin.buffer)
            except EOFError:
                return
            answer: dict[str, bytes] | str
            try:
                answer = draw(name, specification)
            except ValueError as error:
                answer = str(error)
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    main()
