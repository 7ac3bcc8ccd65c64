"""What makes two results of a tool the same: not the times, ids and paths that a client stamps them with, but
whatever came beside their text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ledgerpress.records import Message, measure

_CODEX_HEADER = re.compile(r"(?:.*\n)?Wall time:? [\d.]+ seconds\n(?:.*\n){0,3}?Output:\n")
# What would fill a quotation of a result: that header, or Gemini CLI's. DuckDB reads this pattern.
PREAMBLE = rf"^(?:{_CODEX_HEADER.pattern}|<untrusted_context>\nOutput:\s)\s*"
# A script may print all that a command returned.
_CODEX_FIELDS = re.compile(r'"chunk_id":"\w+","wall_time_seconds":[\d.e-]+,')
# Gemini CLI's, and early Codex's.
_FOOTER = re.compile(r'\nProcess Group PGID: \d+|"duration_seconds": ?[\d.]+\}\}$')
# Long output is cut short, with a new file's name for the whole of it.
_SPILL = re.compile(r"ull output(?: saved to| see)?: .+")
_END_CHARS = 600
# A shorter excerpt, such as Claude Code's first 2,000 characters, leaves out how a command ended.
_LEAST_EXCERPT_CHARS = 3000
_FOOTER_CHARS = 60
# As in `_tool_costs`, a command that printed less repeats nothing.
_LEAST_PRINTED_CHARS = 100


def measure_result(text: str) -> tuple[int, str]:
    """The size of all that the model was sent, and the digest of what the tool itself gave."""
    printed = text
    if header := _CODEX_HEADER.match(text, 0, _END_CHARS):
        printed = _CODEX_FIELDS.sub("", text[header.end() :])
    elif footer := _FOOTER.search(text, len(text) - _FOOTER_CHARS):
        printed = text[: footer.start()]
    if (size := len(printed)) > _LEAST_EXCERPT_CHARS and (
        spill := _SPILL.search(printed, 0, _END_CHARS) or _SPILL.search(printed, size - _END_CHARS)
    ):
        printed = printed[: spill.start()] + printed[spill.end() :]
    if printed is text or size < _LEAST_PRINTED_CHARS:
        return measure(text)
    return len(text.encode("utf-8", "replace")), measure(printed)[1]


def attach_media(result: Message, hashes: Sequence[str]) -> None:
    if hashes:
        result.media, result.digest = len(hashes), measure(" ".join([result.digest or "", *hashes]))[1]


def attach_text(result: Message, text: str) -> None:
    size_bytes, digest = measure(text)
    result.attached_bytes = (result.attached_bytes or 0) + size_bytes
    result.digest = measure(f"{result.digest} {digest}")[1]
