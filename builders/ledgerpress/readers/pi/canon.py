"""pi-canon, the memory store: its addresses, and results whose refusals are not marked as errors."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Container

from ledgerpress.records import ResultStatus

CANON_TOOLS = frozenset({"pi_canon", "canon"})
_WROTE = re.compile(r"Wrote (.+?)\.(?:\s|$)")
_INCOMPLETE_CALL = re.compile(r"\w+ needs |Unknown action")


def address_of(path: str, cwd: str | None, written: Container[str]) -> str:
    """A path from the project's root, less one extension. An address that was written is already one."""
    path = posixpath.normpath(path.strip().replace("\\", "/"))
    if cwd:
        path = path.removeprefix(cwd.replace("\\", "/").rstrip("/") + "/")
    return path if path in written else posixpath.splitext(path)[0]


def address_written(result: str) -> str | None:
    match = _WROTE.match(result)
    return match[1] if match else None


def status_of(action: str | None, result: str) -> ResultStatus:
    if action == "write":
        if result.startswith("Wrote "):
            return "ok"
        return "unchanged" if "is already current" in result else "refused"
    if action == "journal":
        return "ok" if result.startswith("Logged ") else "refused"
    if result.startswith("No article governs"):
        return "missed"
    return "refused" if _INCOMPLETE_CALL.match(result) else "ok"
