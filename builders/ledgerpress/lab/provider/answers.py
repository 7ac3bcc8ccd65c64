"""An answer as each API gives it: one object, or the events of a stream."""

from __future__ import annotations

import secrets
import time
from dataclasses import dataclass

from ledgerpress.lab.chat import estimate_tokens
from ledgerpress.lab.provider.asked import Asked, Json, Refused
from ledgerpress.lab.provider.cache import Counted
from ledgerpress.lab.provider.script import Said
from ledgerpress.lab.provider.signatures import sign
from ledgerpress.lab.provider.summaries import seal


@dataclass(frozen=True)
class Answer:
    whole: Json
    events: list[Json]


def anthropic_answer(asked: Asked, said: Said, counted: Counted) -> Answer:
    usage = {
        "input_tokens": counted.prompt - counted.read - counted.written,
        "cache_read_input_tokens": counted.read,
        "cache_creation_input_tokens": counted.written,
        "cache_creation": {
            "ephemeral_5m_input_tokens": counted.written - counted.written_1h,
            "ephemeral_1h_input_tokens": counted.written_1h,
        },
        "output_tokens": _output_tokens(said),
        **_served(asked, "speed"),
    }
    blocks: list[tuple[Json, Json, list[Json]]] = []
    if (asked.body.get("thinking") or {}).get("type") in ("enabled", "adaptive"):
        thought = {"thinking": "One step at a time.", "signature": sign(asked)}
        deltas = [{"type": f"{name}_delta", name: value} for name, value in thought.items()]
        blocks.append(({"type": "thinking", **thought}, {"thinking": "", "signature": ""}, deltas))
    if said.text or not said.calls:
        blocks.append(
            ({"type": "text", "text": said.text}, {"text": ""}, [{"type": "text_delta", "text": said.text}])
        )
    for call in said.calls:
        use = {"type": "tool_use", "id": _new_id("toolu"), "name": call.tool, "input": call.parsed}
        blocks.append((use, {"input": {}}, [{"type": "input_json_delta", "partial_json": call.arguments}]))
    ending = {"stop_reason": "tool_use" if said.calls else "end_turn", "stop_sequence": None}
    head: Json = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": asked.model}
    if asked.dropped is not None:
        head["input_transformations"] = [
            {"type": "thinking_dropped", "path": place, "reason": "prefix_binding_mismatch"}
            for place in asked.dropped
        ]
    opening: Json = {**head, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    events: list[Json] = [{"type": "message_start", "message": opening}]
    for index, (block, emptied, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block | emptied})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append(
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": usage["output_tokens"]}}
    )
    whole = {**head, "content": [block for block, _, _ in blocks], **ending, "usage": usage}
    return Answer(whole, [*events, {"type": "message_stop"}])


def responses_answer(asked: Asked, said: Said, counted: Counted) -> Answer:
    head = {"id": _new_id("resp"), "object": "response", "created_at": int(time.time()), "model": asked.model}
    events: list[Json] = [
        {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}}
    ]
    items = _items(asked, said)
    for index, item in enumerate(items):
        emptied = {name: type(item[name])() for name in ("content", "arguments") if name in item}
        events.append({"type": "response.output_item.added", "output_index": index, "item": item | emptied})
        place = {"item_id": item["id"], "output_index": index, "content_index": 0}
        if item["type"] == "message":
            events.append(
                {"type": "response.content_part.added", **place, "part": item["content"][0] | {"text": ""}}
            )
            events.append({"type": "response.output_text.delta", **place, "delta": said.text})
        elif item["type"] == "function_call":
            events.append(
                {"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]}
            )
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    whole = {
        **head,
        "status": "completed",
        "output": items,
        "usage": _openai_usage(said, counted, "input", "output"),
        **_served(asked, "service_tier"),
    }
    return Answer(whole, [*events, {"type": "response.completed", "response": whole}])


def responses_failure(asked: Asked, refused: Refused) -> Answer:
    """A stream has begun by the time that its prompt is found to be too long."""
    head = {"id": _new_id("resp"), "object": "response", "model": asked.model, "output": []}
    whole = {**head, "status": "failed", "error": {"code": refused.code, "message": refused.message}}
    created = {"type": "response.created", "response": {**head, "status": "in_progress"}}
    return Answer(whole, [created, {"type": "response.failed", "response": whole}])


def chat_answer(asked: Asked, said: Said, counted: Counted) -> Answer:
    head = {"id": _new_id("chatcmpl"), "created": int(time.time()), "model": asked.model}
    head |= _served(asked, "service_tier")
    message: Json = {"role": "assistant", "content": said.text or None}
    if said.calls:
        functions = [{"name": call.tool, "arguments": call.arguments} for call in said.calls]
        message["tool_calls"] = [
            {"index": index, "id": _new_id("call"), "type": "function", "function": function}
            for index, function in enumerate(functions)
        ]
    ending = {"index": 0, "finish_reason": "tool_calls" if said.calls else "stop"}
    usage = _openai_usage(said, counted, "prompt", "completion")
    chunk = {**head, "object": "chat.completion.chunk"}
    events = [
        {**chunk, "choices": [{"index": 0, "delta": message}]},
        {**chunk, "choices": [{**ending, "delta": {}}]},
    ]
    if (asked.body.get("stream_options") or {}).get("include_usage"):
        events.append({**chunk, "choices": [], "usage": usage})
    whole = {**head, "object": "chat.completion", "choices": [{**ending, "message": message}], "usage": usage}
    return Answer(whole, events)


def _served(asked: Asked, setting: str) -> Json:
    """A speed or a tier is always granted, and a bill goes by what the answer says of it."""
    return {} if asked.body.get(setting) in (None, "auto") else {setting: asked.body[setting]}


def _items(asked: Asked, said: Said) -> list[Json]:
    if asked.wants_sealed_summary:
        return [{"type": "compaction", "id": _new_id("cmp"), "encrypted_content": seal(said.text)}]
    items: list[Json] = [
        {"type": "reasoning", "id": _new_id("rs"), "summary": [], "encrypted_content": _new_id("sealed")}
    ]
    if said.text or not said.calls:
        content = [{"type": "output_text", "text": said.text, "annotations": []}]
        message = {"type": "message", "id": _new_id("msg"), "role": "assistant", "status": "completed"}
        items.append({**message, "content": content})
    for call in said.calls:
        namespace, _, name = call.tool.rpartition(".")
        item = {"type": "function_call", "id": _new_id("fc"), "call_id": _new_id("call"), "name": name}
        item |= {"arguments": call.arguments, "status": "completed"}
        items.append(item | ({"namespace": namespace} if namespace else {}))
    return items


def _openai_usage(said: Said, counted: Counted, sent: str, written: str) -> Json:
    return {
        f"{sent}_tokens": counted.prompt,
        f"{sent}_tokens_details": {"cached_tokens": counted.read, "cache_write_tokens": counted.written},
        f"{written}_tokens": _output_tokens(said),
        f"{written}_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": counted.prompt + _output_tokens(said),
    }


def _output_tokens(said: Said) -> int:
    return estimate_tokens(len(said.text) + sum(len(call.arguments) for call in said.calls))


def _new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(14)}"
