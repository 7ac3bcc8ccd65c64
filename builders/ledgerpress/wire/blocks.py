"""What a cache sees of a request, whichever API carried it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne
from typing import Any, Literal

import msgspec
import xxhash

from ledgerpress.records import BlockLevel, BlockSort

Json = dict[str, Any]
Api = Literal["messages", "responses", "chat"]

LEVELS: tuple[BlockLevel, ...] = ("tools", "system", "messages")
# They move from one request to the next, and say where to cache, not what.
_MARKS = ("cache_control", "prompt_cache_breakpoint")
# How the provider reaches a remote tool server. These hold credentials, and the model sees none of them.
_MCP_ACCESS = ("authorization", "headers", "server_url")
_TEXT_TYPES = frozenset({"text", "input_text", "output_text"})
_MEDIA_TYPES = frozenset({"image", "image_url", "input_image", "document", "file", "input_file"})
_LIFETIMES_S = {"5m": 300, "30m": 1800, "1h": 3600, "12h": 43_200, "24h": 86_400}


class Block(msgspec.Struct, frozen=True, gc=False):
    """Equal `digest`s mean equal blocks. `name` is a tool's, `call` ties a result to its call.

    `path` is where it stood in the request. `role` and `text` are None where the evidence has only a hash.
    """

    digest: str
    level: BlockLevel
    sort: BlockSort
    size_bytes: int
    path: str = ""
    role: str | None = None
    name: str | None = None
    call: str | None = None
    text: str | None = None
    failed: bool = False
    media: tuple[str, ...] = ()


@dataclass
class Prompt:
    """`settings` holds the parameters that void a cache. `marks` gives a lifetime in seconds by block.

    A request that `continues` a stored response holds only what comes after it.
    """

    api: Api
    model: str | None
    blocks: list[Block] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    marks: dict[int, int] = field(default_factory=dict)
    continues: str | None = None

    def add(self, content: Any, level: BlockLevel, sort: BlockSort, path: str, **known: Any) -> None:
        """Append a block whose JSON is `content`. `known` gives further fields of it."""
        if isinstance(content, dict):
            if lifetime_s := _mark_in(content):
                self.marks[len(self.blocks)] = lifetime_s
            content = _as_cached(content)
        encoded = msgspec.json.encode(content)
        if "text" not in known:
            known["text"] = None if sort == "media" else encoded.decode()
        digest = digest_of(f"{level} {known.get('role')} ".encode() + encoded)
        self.blocks.append(Block(digest, level, sort, len(encoded), path, **known))

    def add_tools(self, tools: object, path: str = "tools", role: str | None = None) -> None:
        for index, tool in enumerate(objects(tools)):
            name = tool.get("name") or member(tool, "function", "name") or tool.get("type")
            shown = without(tool, *_MCP_ACCESS) if tool.get("type") == "mcp" else tool
            self.add(shown, "tools", "tool", f"{path}[{index}]", name=string(name), role=role)

    def add_part(self, part: Json, level: BlockLevel, path: str, role: str | None) -> None:
        """Append text, an image or a file, or else a part of a type that is not known."""
        kind = string(part.get("type"))
        if kind in _TEXT_TYPES:
            self.add(part, level, "text", path, role=role, text=string(part.get("text")))
        else:
            self.add(part, level, "media" if kind in _MEDIA_TYPES else "other", path, role=role)

    def note_settings(self, settings: Mapping[str, object]) -> None:
        for name, value in settings.items():
            if value not in (None, {}):
                self.settings[name] = string(value) or msgspec.json.encode(value, order="sorted").decode()


def decode(body: bytes) -> Any:
    """JSON, with a replacement for each half of a surrogate pair, which a client leaves when it cuts text."""
    try:
        return msgspec.json.decode(body)
    except ValueError:
        text = json.dumps(json.loads(body), ensure_ascii=False)
        return json.loads(text.encode("utf-8", "replace"))


def shared_start(old: Sequence[object], new: Sequence[object]) -> int:
    return next(compress(count(), map(ne, old, new)), min(len(old), len(new)))


def digest_of(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def lifetime_of(ttl: object, default_s: int) -> int:
    return _LIFETIMES_S.get(string(ttl) or "", default_s)


def parts(content: object, text_type: str = "text") -> list[Json]:
    """A string and one text part are the same to a provider, and clients go from one to the other."""
    if isinstance(content, str):
        return [{"type": text_type, "text": content}] if content else []
    return list(objects(content))


def text_in(content: object) -> str:
    return "\n".join(text for part in parts(content) if (text := string(part.get("text"))))


def media_in(content: object) -> tuple[str, ...]:
    """A hash of each image and file among these parts, as an API or a client's log has them."""
    found = (part for part in objects(content) if string(part.get("type")) in _MEDIA_TYPES)
    return tuple(digest_of(_payload(part).encode("utf-8", "replace")) for part in found)


def _payload(part: Json) -> str:
    """The data or its address is its longest text, under whichever name. The rest holds kinds and ids."""
    fields = (field for each in (part, *objects(list(part.values()))) for field in each.items())
    texts = (string(value) or "" for name, value in fields if not name.lower().endswith(("type", "mime")))
    return max(texts, key=len, default="")


def objects(value: object) -> Iterator[Json]:
    return (item for item in (value if isinstance(value, list) else ()) if isinstance(item, dict))


def member(value: object, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def string(value: object) -> str | None:
    return value if isinstance(value, str) else None


def without(content: Json, *names: str) -> Json:
    return {name: value for name, value in content.items() if name not in names}


def _mark_in(content: Json) -> int | None:
    for holder in (content, *objects(content.get("content"))):
        for name in _MARKS:
            if holder.get(name):
                return lifetime_of(member(holder, name, "ttl"), 300)
    return None


def _as_cached(content: Json) -> Json:
    """The API's own members have no order. Within a schema or a call's input, order reaches the model."""
    kept = {name: content[name] for name in sorted(content) if name not in _MARKS}
    if isinstance(kept.get("content"), str | list):
        kept["content"] = [_as_cached(part) for part in parts(kept["content"])]
    return kept
