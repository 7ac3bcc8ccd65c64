"""How providers bill, where genai-prices is silent. docs/prices.md gives the source of each rule."""

from __future__ import annotations

import datetime
import re
from decimal import Decimal

from ledgerpress.prices.spelling import Spelling, folded

REGIONAL = Decimal("1.1")
_HALF = Decimal("0.5")
_MODES = {
    "claude": {"batch": _HALF},
    "gpt": {"batch": _HALF, "flex": _HALF, "priority": Decimal(2), "fast": Decimal(2)},
    "gemini": {"batch": _HALF, "flex": _HALF, "priority": Decimal("1.8")},
}
_REGIONS = {"claude": ("us",), "gpt": ("us", "eu", "regional")}
# Newest first, and each in its client's own catalogue. The older ones stay for the studies that pinned them.
_CHEAPER = {
    "claude": ("claude-haiku-5-5", "claude-haiku-4-5"),
    "gpt": ("gpt-6-luna", "gpt-5.6-luna"),
    "gemini": ("gemini-3-flash-preview",),
}
# The largest prompts, as Codex and genai-prices list them. A study's pinned cards do not say.
WINDOW_TOKENS = {
    "claude-haiku-5-5": 1_000_000,
    "claude-haiku-4-5": 200_000,
    "gpt-6-luna": 272_000,
    "gpt-5.6-luna": 272_000,
    "gemini-3-flash-preview": 1_000_000,
}
_DAY_S = 86_400

# genai-prices cannot give a daily window a date or a weekday, and says these in its comments instead.
V4_PEAKS_FROM = datetime.date(2026, 8, 17)
V4_WEEKENDS_OFF_PEAK_FROM = datetime.date(2026, 8, 23)


def _name(model: str) -> str:
    return folded(Spelling.of(model).bare)


def _family(model: str) -> str:
    found = re.match(r"(claude|gemini)|gpt-\d|o\d|codex-mini", _name(model))
    return (found[1] or "gpt") if found else ""


def mode_factors(model: str) -> dict[str, Decimal]:
    """What each kind of service costs, as a multiple of the standard rates."""
    first_fast = re.match(r"claude-opus-4-[67]\b", _name(model))
    return _MODES.get(_family(model), {}) | ({"fast": Decimal(6)} if first_fast else {})


def discounts_cache_reads(model: str) -> bool:
    return not re.match(r"gemini.*-pro\b", _name(model))


def region_multipliers(model: str) -> dict[str, Decimal]:
    return dict.fromkeys(_REGIONS.get(_family(model), ()), REGIONAL)


def pays_for_a_region(spelling: Spelling) -> bool:
    """Bedrock began to charge more for regional profiles with Claude 4.5."""
    earlier = re.match(r"claude-(v?[12]|\w+-3\b|\w+-4(-[01])?(-\d{8}|-v\d|$))", folded(spelling.bare))
    return spelling.regional and not earlier


def web_search_usd(model: str) -> Decimal | None:
    return Decimal("0.01") if _family(model) in ("claude", "gpt") else None


def cheaper_models(model: str) -> tuple[str, ...]:
    """The same for all of a maker's models, because a client has one setting for all its sub-agents."""
    return _CHEAPER.get(_family(model), ())


def offered_part(modifier: str | None, model: str) -> str | None:
    """The kinds of service and the regions in `modifier` that this model has too."""
    offered = mode_factors(model) | region_multipliers(model)
    return "+".join(part for part in (modifier or "").split("+") if part in offered) or None


def cache_lifetime_s(model: str) -> int | None:
    """Up to GPT-5.5 an entry may be kept for a day, so a miss within one is not known to be an expiry."""
    if _family(model) == "gpt":
        return 1800 if re.match(r"gpt-(5-[6-9]|[6-9])\b", _name(model)) else _DAY_S
    return 300 if _family(model) == "claude" else None
