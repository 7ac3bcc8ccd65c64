"""How the cache's figures name and colour what lies behind a break."""

from __future__ import annotations

from ledgerpress.charts import palette
from ledgerpress.topics.window.traces import ROTATION

BREAK_CAUSES = {
    "rotation": ROTATION,
    "withdrawal": palette.GREEN.called("withdrawal", "diamond"),
    "model_change": palette.INDIGO.called("model change", "square"),
    "setting_change": palette.SKY.called("setting change", "plus"),
    "prompt_change": palette.SLATE.called("changed prompt", "square", hollow=True),
    "provider": palette.SILVER.called("unchanged prompt"),
    "idle": palette.ORANGE.called("idle", "triangle"),
    "diagnosed": palette.BLUE.called("provider’s diagnosis", "half"),
    "unexplained": palette.VERMILION.called("unexplained"),
}

# No further colour could be told from the rest, so these have a setting's, under names of their own.
LIKE_A_SETTING = {"restart": "restart", "cleared": "conversation cleared"}

# Keyed by the values of `preceded_by`.
PRECEDING = {
    "user": "a user’s message",
    "tool_result": "a tool result",
    "assistant": "the model’s own reply",
    "injected": "text that the client added",
    "rotation": "a rotation",
}


def request_id(run: str, request: int | None) -> str | None:
    """The `card_id` that leads from a request in one figure to the same request in the next."""
    return None if request is None else f"{request} {run}"


def summary_id(run: str, next_request: int | None) -> str:
    """The same for the calls that wrote a rotation's summary."""
    return f"before {next_request} {run}"


def break_cause(cause: str, basis: str) -> str:
    """The key in `BREAK_CAUSES` for a cause in `cache_breaks`, which may be any word of the provider's."""
    if cause in BREAK_CAUSES:
        return cause
    if cause in LIKE_A_SETTING:
        return "setting_change"
    if basis == "proven":
        return "prompt_change" if cause.endswith("_changed") else "provider"
    return "diagnosed"
