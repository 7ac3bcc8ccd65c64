"""The scenes by name, and which of them the evidence supports."""

from __future__ import annotations

from ledgerpress.analysis.derived import Derived
from ledgerpress.press.scenes import (
    bill_dots,
    brief_pull,
    cache_retention,
    exam_grid,
    policy_lab,
    score_against_cost,
    store_calls,
    window_trace,
)
from ledgerpress.press.scenes.kind import SceneKind

_IN_STORY_ORDER = (
    window_trace,
    score_against_cost,
    exam_grid,
    brief_pull,
    store_calls,
    bill_dots,
    cache_retention,
    policy_lab,
)
SCENES: dict[str, SceneKind] = {module.SCENE.name: module.SCENE for module in _IN_STORY_ORDER}


def supported(derived: Derived) -> list[str]:
    return [name for name, kind in SCENES.items() if kind.drawable(derived.frames)]
