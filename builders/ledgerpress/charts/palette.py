"""One colour and one label for each thing, shared by the figures and the site.

The hues follow Okabe and Ito's and Paul Tol's schemes for colour-blind readers. Colour is never the only
cue: what must be told apart also differs in shape, position or label.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Literal

Shape = Literal["circle", "square", "diamond", "triangle", "triangle_down", "cross", "plus", "half", "dash"]


@dataclass(frozen=True)
class Swatch:
    label: str
    light: str
    dark: str
    shape: Shape = "circle"


# Filled SVG paths that span -1 to 1.
SHAPE_PATHS: dict[Shape, str] = {
    "circle": "M1,0A1,1,0,1,1,-1,0A1,1,0,1,1,1,0Z",
    "square": "M-.85,-.85H.85V.85H-.85Z",
    "diamond": "M0,-1L1,0L0,1L-1,0Z",
    "triangle": "M0,-1L1,.8H-1Z",
    "triangle_down": "M0,1L1,-.8H-1Z",
    "cross": "M-.6,-.95L0,-.35L.6,-.95L.95,-.6L.35,0L.95,.6L.6,.95L0,.35L-.6,.95L-.95,.6L-.35,0L-.95,-.6Z",
    "plus": "M-.3,-1H.3V-.3H1V.3H.3V1H-.3V.3H-1V-.3H-.3Z",
    "half": "M1,0A1,1,0,1,1,-1,0A1,1,0,1,1,1,0ZM0,-.72V.72A.72,.72,0,0,0,0,-.72Z",
    "dash": "M-.8,-.22H.8V.22H-.8Z",
}

PAPER = Swatch("background", "#ffffff", "#15181d")
INK = Swatch("text", "#1c2128", "#e8eaed")
MUTED = Swatch("secondary text", "#59616b", "#a5adb8")
RULE = Swatch("axes", "#aab1ba", "#5c6570")
GRID = Swatch("grid lines", "#e7eaee", "#2a2f37")

_BLUE = Swatch("", "#0072b2", "#5ca7e2")
_SKY = Swatch("", "#56b4e9", "#b2e2ff")
_GREEN = Swatch("", "#009e73", "#53d08f")
_ORANGE = Swatch("", "#e69f00", "#f2b63d")
_VERMILION = Swatch("", "#c8500a", "#f5803e")
_PINK = Swatch("", "#cc79a7", "#d4b3e8")
_INDIGO = Swatch("", "#332288", "#8982f5")
_WINE = Swatch("", "#882255", "#d0608f")
_OLIVE = Swatch("", "#77771f", "#bdbd58")
_SLATE = Swatch("", "#59616b", "#a5adb8")
_SILVER = Swatch("", "#d0d5db", "#69727e")


def _as(hue: Swatch, label: str, shape: Shape = "circle") -> Swatch:
    return replace(hue, label=label, shape=shape)


# Keyed by the columns of `cost_anatomy`, in stacking order.
COST_PARTS = {
    "usd_input_fresh": _as(_BLUE, "fresh input"),
    "usd_cache_read": _as(_SKY, "cache read"),
    "usd_cache_write": _as(_INDIGO, "cache write"),
    "usd_output": _as(_ORANGE, "output"),
    "usd_web_search": _as(_GREEN, "web search"),
    "usd_unitemised": _as(_SILVER, "not itemised"),
    "usd_out_of_band": _as(_PINK, "out of band", "diamond"),
    "usd_surcharge": _as(_VERMILION, "long-context surcharge"),
    "usd_difference": _as(_SLATE, "difference from the rate card"),
}

# Keyed by the columns of `run_gaps` and `arm_gaps`.
GAP_PARTS = {
    "usd_from_requests": _as(_BLUE, "number of requests"),
    "usd_from_price": _as(_GREEN, "price of a request"),
    "usd_from_surcharge": COST_PARTS["usd_surcharge"],
    "usd_from_out_of_band": COST_PARTS["usd_out_of_band"],
    "usd_from_difference": COST_PARTS["usd_difference"],
    "usd_unsplit": _as(_OLIVE, "cannot be split"),
}

BILL = {
    "usd": _as(INK, "billed"),
    "usd_base": _as(_BLUE, "at base rates"),
}

OUTCOMES = {
    "correct": _as(_BLUE, "correct"),
    "partial": _as(_ORANGE, "partial", "half"),
    "wrong": _as(_VERMILION, "wrong", "cross"),
    "abstained": _as(_SLATE, "abstained", "dash"),
}

BREAK_CAUSES = {
    "rotation": _as(_PINK, "rotation", "triangle_down"),
    "withdrawal": _as(_GREEN, "withdrawal", "diamond"),
    "model_change": _as(_INDIGO, "model change", "square"),
    "setting_change": _as(_SKY, "setting change", "plus"),
    "idle": _as(_ORANGE, "idle", "triangle"),
    "diagnosed": _as(_BLUE, "provider’s diagnosis", "half"),
    "unexplained": _as(_VERMILION, "unexplained"),
}

STORE_CALLS = {
    "read": _as(_BLUE, "store reads"),
    "write": _as(_ORANGE, "store writes", "square"),
    "unused": _as(_SLATE, "never called", "dash"),
}

WINDOW = {
    "prompt": _as(_BLUE, "prompt"),
    "budget": _as(_SLATE, "budget", "dash"),
    "tier": _as(_VERMILION, "price tier", "dash"),
    "rotation": BREAK_CAUSES["rotation"],
    "withdrawal": BREAK_CAUSES["withdrawal"],
    "miss": _as(_VERMILION, "missed fact", "cross"),
}

BRIEFS = {
    "together": _as(_GREEN, "files together in one brief", "square"),
    "pulled": _as(_WINE, "wrong answer found in another brief", "diamond"),
}

# In the order that they are shown. Each label is a whole statement, for a figure that travels alone.
GRADES = {
    "recorded": _as(_BLUE, "Recorded: computed from per-request logs"),
    "extract": _as(_INDIGO, "Extract: computed from sealed per-run totals"),
    "reported": _as(_SLATE, "Reported: typed in from a publication, not recomputed"),
    "simulated": _as(_WINE, "Simulated: produced by a simulation, not a measurement"),
}

ARM_HUES = (_BLUE, _VERMILION, _GREEN, _INDIGO, _ORANGE, _PINK, _OLIVE, _SKY)


def break_cause(cause: str) -> str:
    """The key in `BREAK_CAUSES` for a cause in `cache_breaks`, which may be any word of the provider's."""
    return cause if cause in BREAK_CAUSES else "diagnosed"


def arm_swatches(arms: Iterable[str]) -> dict[str, Swatch]:
    """Give all of a study's arms, so that each keeps its colour in any selection. Eight hues repeat."""
    return {arm: _as(hue, arm) for arm, hue in zip(sorted(set(arms)), cycle(ARM_HUES))}


def tint(color: str, strength: float) -> str:
    """`color` thinned with white. Unlike transparency, it prints the same everywhere."""
    return "#" + "".join(f"{round(255 - (255 - part) * strength):02x}" for part in bytes.fromhex(color[1:]))


def ink_on(color: str) -> str:
    """Whichever of the text and background colours reads better on `color`."""
    red, green, blue = ((part / 255) ** 2.2 for part in bytes.fromhex(color[1:]))
    return INK.light if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.2 else PAPER.light
