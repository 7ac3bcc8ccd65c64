"""What `serve` adds to a page on its way out: reloading, and the error of a build that failed."""

from __future__ import annotations

import re

from markupsafe import Markup

from ledgerpress.press.scenes import rendering

EVENTS_PATH = "/.ledgerpress/builds"

_PACKAGE = "ledgerpress.press.site"
# A page's own policy would forbid the script that reloads it.
_POLICY = re.compile(rb'<meta http-equiv="Content-Security-Policy"[^>]*>')


def live_page(page: bytes | None, build_id: str, error: str | None) -> bytes:
    """`page` is None when nothing has been built at that address."""
    addition = (
        rendering.environment(_PACKAGE)
        .get_template("live.html")
        .render(
            alone=page is None,
            build_id=build_id,
            error=error,
            events_path=EVENTS_PATH,
            script=Markup(rendering.packaged(_PACKAGE, "static/live.js")),
        )
    )
    before, end, after = _POLICY.sub(b"", page or b"").rpartition(b"</body>")
    return before + addition.encode() + end + after if end else after + addition.encode()
