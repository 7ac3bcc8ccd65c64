"""What it cost to fetch again what rotations dropped. Every summary asks, so this imports no audit."""

from __future__ import annotations

from typing import Any

from ledgerpress.analysis.step import Workspace


def may_show_refetches(workspace: Workspace) -> bool:
    """With no text, replaying every window is slow and would find nothing."""
    return workspace.has_text and bool(workspace.rows("FROM log_messages WHERE text IS NOT NULL LIMIT 1"))


def refetches(workspace: Workspace) -> list[dict[str, Any]]:
    if not may_show_refetches(workspace):
        return []
    return workspace.rows(
        "SELECT grade, count(*) AS refetches, total(usd) AS usd "
        "FROM _refetched JOIN _runs USING (run) GROUP BY grade, _refetched.usd IS NULL"
    )
