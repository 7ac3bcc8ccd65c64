"""Turn a Vega-Lite specification into SVG, PNG and PDF.

There are two child processes, so that one figure's pixels are made while the next is drawn.
"""

from __future__ import annotations

from ledgerpress.charts.child import Child

FORMATS = ("svg", "png", "pdf")

_VECTORS = Child("ledgerpress.charts.render_child", "--vega", needs="vl-convert-python")
_PIXELS = Child("ledgerpress.charts.render_child", needs="vl-convert-python")


class RenderError(Exception):
    """Vega refused the specification."""


def warm_up() -> None:
    """Start Vega now, so that its second of start-up overlaps other work."""
    _VECTORS.start()


def render(name: str, specification: bytes) -> dict[str, bytes]:
    """The bytes of each of `FORMATS`. Raises RenderError, or ToolchainError if a child dies."""
    doing = f"drawing the figure {name}"
    _PIXELS.start()
    files: dict[str, bytes] | str = _VECTORS.call("vectors", name, specification, doing=doing)
    if isinstance(files, str):
        raise RenderError(files)
    return files | {"png": _PIXELS.call("png", files["svg"].decode(), doing=doing)}
