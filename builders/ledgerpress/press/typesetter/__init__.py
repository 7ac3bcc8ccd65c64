"""WeasyPrint, in a child process. Importing this is quick, so a build can start it before all else."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ledgerpress.charts.child import Child
from ledgerpress.errors import ToolchainError

_CHILD = Child("ledgerpress.press.typesetter.child", needs="weasyprint")


def warm_up() -> None:
    """Start the child now, so that its imports overlap other work."""
    _CHILD.start()


def blanks(drawings: Sequence[bytes]) -> list[str]:
    """For each figure's PDF, the attributes of an <img> that keeps its place."""
    return list(_call("blanks", drawings))


def tops_px(page: str) -> dict[str, float]:
    """How far down the first page each element with an id begins."""
    return dict(_call("tops_px", page))


def typeset(page: str, drawings: Sequence[bytes]) -> bytes:
    """The PDF, with each drawing in the place of its blank."""
    return bytes(_call("typeset", page, drawings))


def _call(function: str, *arguments: object) -> Any:
    doing = "setting the PDF"
    if not _CHILD.call("has_pango", doing=doing):
        # The next build tries afresh, since `serve` may still be running when Pango is installed.
        _CHILD.stop()
        raise ToolchainError(
            "the PDF needs Pango, which was not found",
            "Install it with `apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0`, "
            "`dnf install pango` or `brew install pango`",
        )
    return _CHILD.call(function, *arguments, doing=doing)
