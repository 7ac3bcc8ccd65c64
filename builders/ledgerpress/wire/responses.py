"""OpenAI's Responses API."""

from __future__ import annotations

from ledgerpress.records import BlockLevel
from ledgerpress.wire.blocks import Json, Prompt, media_in, member, objects, parts, string, text_in, without
from ledgerpress.wire.caches import add_openai_marks

# Codex renews ids on compaction and in sub-agents. None of these is shown to the model.
_NOISE = ("id", "status", "internal_chat_message_metadata_passthrough")


def prompt(body: Json) -> Prompt:
    # With either of these the provider holds the history, and the request has only what is new.
    stored = (
        body.get("previous_response_id") or member(body, "conversation", "id") or body.get("conversation")
    )
    found = Prompt("responses", string(body.get("model")), continues=string(stored))
    found.add_tools(body.get("tools"))
    for part in parts(body.get("instructions"), "input_text"):
        found.add_part(part, "system", "instructions", "system")
    given = body.get("input")
    for index, item in enumerate([{"role": "user", "content": given}] if string(given) else objects(given)):
        add_item(found, item, f"input[{index}]")
    add_openai_marks(found, body)
    found.note_settings(
        {
            "prompt_cache_key": body.get("prompt_cache_key"),
            "service_tier": None if body.get("service_tier") == "auto" else body.get("service_tier"),
            "effort": member(body, "reasoning", "effort"),
            "verbosity": member(body, "text", "verbosity"),
            "format": member(body, "text", "format"),
        }
    )
    return found


def add_item(found: Prompt, item: Json, path: str) -> None:
    kind, role = string(item.get("type")) or "message", string(item.get("role"))
    content = item if kind == "item_reference" else without(item, *_NOISE)
    call = string(item.get("call_id"))
    # On newer models the tools and the instructions are the first items.
    is_opening = not found.continues and (not found.blocks or found.blocks[-1].level == "tools")
    if kind == "additional_tools" and is_opening:
        found.add_tools(item.get("tools"), f"{path}.tools", role)
    elif kind == "message":
        level: BlockLevel = "system" if is_opening and role in ("developer", "system") else "messages"
        text_type = "output_text" if role == "assistant" else "input_text"
        for place, part in enumerate(parts(item.get("content"), text_type)):
            found.add_part(without(part, "annotations", "logprobs"), level, f"{path}[{place}]", role)
    elif kind == "reasoning":
        # Without its encrypted content, the id is all that says which reasoning this is.
        content = content if item.get("encrypted_content") else item
        found.add(content, "messages", "thinking", path, role="assistant", text=text_in(item.get("summary")))
    elif kind.endswith("_output"):
        held = {"text": text_in(item.get("output")), "media": media_in(item.get("output"))}
        found.add(content, "messages", "result", path, role="tool", call=call, **held)
    elif kind.endswith("_call"):
        name, text = string(item.get("name")) or kind, string(item.get("arguments") or item.get("input"))
        found.add(content, "messages", "call", path, role="assistant", name=name, call=call, text=text)
    else:
        found.add(content, "messages", "other", path, role=role or "system", name=kind)
