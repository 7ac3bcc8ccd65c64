"""Clients stamp a tool's result with times, ids and paths, which would hide that it is a repeat."""

from __future__ import annotations

import re

from ledgerpress.records import measure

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
    if (size := len(printed)) > 2 * _END_CHARS and (
        spill := _SPILL.search(printed, 0, _END_CHARS) or _SPILL.search(printed, size - _END_CHARS)
    ):
        printed = printed[: spill.start()] + printed[spill.end() :]
    if printed is text or size < _LEAST_PRINTED_CHARS:
        return measure(text)
    return len(text.encode("utf-8", "replace")), measure(printed)[1]
