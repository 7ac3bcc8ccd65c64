"""Anthropic's Messages API."""

from __future__ import annotations

import msgspec

from ledgerpress.wire.blocks import (
    Json,
    Prompt,
    lifetime_of,
    media_in,
    member,
    objects,
    parts,
    string,
    text_in,
    without,
)

# Claude Code's first system block changes from call to call, and Anthropic keeps it out of the prompt.
_BILLING_LINE = "x-anthropic-billing-header"


def prompt(body: Json) -> Prompt:
    found = Prompt("messages", string(body.get("model")))
    found.add_tools(body.get("tools"))
    is_anthropics = "claude" in (found.model or "claude")
    for index, part in enumerate(parts(body.get("system"))):
        if not (is_anthropics and (string(part.get("text")) or "").startswith(_BILLING_LINE)):
            found.add_part(part, "system", f"system[{index}]", "system")
    for index, message in enumerate(objects(body.get("messages"))):
        role = string(message.get("role"))
        if rest := without(message, "role", "content"):
            found.add(rest, "messages", "other", f"messages[{index}]", role=role)
        for place, part in enumerate(parts(message.get("content"))):
            _add(found, part, f"messages[{index}][{place}]", role)
    if body.get("cache_control") and found.blocks:
        found.marks[len(found.blocks) - 1] = lifetime_of(member(body, "cache_control", "ttl"), 300)
    found.note_settings(settings(body))
    return found


def settings(body: Json) -> Json:
    return {
        "speed": None if body.get("speed") == "standard" else body.get("speed"),
        "tool_choice": None if body.get("tool_choice") == {"type": "auto"} else body.get("tool_choice"),
        # How thinking is shown, and what happens to an edited history, are not in the prompt.
        "thinking": without(thinking, "display", "block_binding")
        if isinstance(thinking := body.get("thinking"), dict) and thinking.get("type") != "disabled"
        else None,
        "effort": member(body, "output_config", "effort"),
        "format": member(body, "output_config", "format"),
    }


def _add(found: Prompt, part: Json, path: str, role: str | None) -> None:
    kind = part.get("type")
    if kind in ("thinking", "redacted_thinking"):
        found.add(part, "messages", "thinking", path, role=role, text=string(part.get("thinking")))
    elif kind == "tool_use":
        arguments = msgspec.json.encode(part.get("input")).decode()
        name, call = string(part.get("name")), string(part.get("id"))
        found.add(part, "messages", "call", path, role=role, name=name, call=call, text=arguments)
    elif kind == "tool_result":
        call, failed = string(part.get("tool_use_id")), part.get("is_error") is True
        held = {"text": text_in(part.get("content")), "media": media_in(part.get("content"))}
        found.add(part, "messages", "result", path, role=role, call=call, failed=failed, **held)
    else:
        found.add_part(part, "messages", path, role)
