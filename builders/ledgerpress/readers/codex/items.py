"""The history that the model sees: messages, tool calls, their results, and what a compaction keeps."""

from __future__ import annotations

import re
from collections import Counter
from itertools import chain

import msgspec

from ledgerpress.readers.client_log import Where, Window, key_of, media_of, shifted
from ledgerpress.readers.codex.history import Lines
from ledgerpress.readers.codex.schema import CALL_ITEMS, GOAL, RESULT_ITEMS, Payload, texts_of
from ledgerpress.readers.probe import NO_JSON, attempt, string
from ledgerpress.readers.stamps import attach_text
from ledgerpress.records import Message, Note, OfferedTool, Preceding, Role

_REVIEW_OPENING = "<user_action"
_CLIENT_OPENINGS = (
    _REVIEW_OPENING,
    "<environment_context",
    "<user_instructions",
    "<user_shell_command",
    "<subagent_notification",
    "<turn_aborted",
    "<skill",
    "# AGENTS.md instructions",
)
_REQUEST_HEADING = "## My request for Codex:"
_IMAGE_FRAME = re.compile(r"<image(?: name=[^<>]*)?> </image>")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_WRAPPED_EXIT_CODE = re.compile(r'"metadata": ?\{ ?"exit_code": ?(-?\d+)')
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)


class _Tool(msgspec.Struct):
    type: str = ""
    name: str | None = None
    tools: list[_Tool] = []


_TOOLS = msgspec.json.Decoder(list[_Tool])
_HISTORY = msgspec.json.Decoder(list[Payload])
_JSON = msgspec.json.Decoder(msgspec.Raw)


def ends_review(item: Payload) -> bool:
    """The client's account of a review. It follows this with the reviewer's words, as the assistant's."""
    return item.role == "user" and any(text.startswith(_REVIEW_OPENING) for text in texts_of(item.content))


class Speakers:
    """Tells a person's turn from the context that the client sends under the same role."""

    def __init__(self, lines: Lines, is_subagent: bool) -> None:
        self._is_subagent = is_subagent
        self._typed = {
            string(line.payload.message) for _, line in lines if line.payload.type == "user_message"
        }

    def of(self, item: Payload) -> Preceding | None:
        if item.type in RESULT_ITEMS:
            return "tool_result"
        if item.type in CALL_ITEMS or item.type == "reasoning" or item.role == "assistant":
            return "assistant"
        if item.type == "message" and item.role == "user" and self._is_typed(item):
            return "user"
        return "injected" if item.type in ("message", "agent_message") else None

    def first_prompt(self, lines: Lines) -> str | None:
        """With no prompt, a goal or a review will do."""
        items = [line.payload for _, line in lines if line.type == "response_item"]
        texts = (" ".join(texts_of(item.content)) for item in items if self.of(item) == "user")
        # The editor extension puts the open files ahead of what was typed.
        typed = (_IMAGE_FRAME.sub("", text).rpartition(_REQUEST_HEADING)[2].strip() for text in texts)
        goals = (string(item.output) for item in items if item.name == GOAL)
        reviews = ("/review" for item in items if ends_review(item))
        return next(filter(None, chain(typed, goals, reviews)), None)

    def _is_typed(self, item: Payload) -> bool:
        if self._is_subagent:
            return False
        if item.passthrough and item.passthrough.content_item_kinds:
            return any(kind.startswith("user.") for kind in item.passthrough.content_item_kinds)
        texts = texts_of(item.content)
        if self._typed:
            return any(text in self._typed for text in ("".join(texts), *texts))
        return not any(text.lstrip().startswith(_CLIENT_OPENINGS) for text in texts)


class Items:
    """Most items have no id, so a key is made from what a copy keeps: the lineage, the turn and the text."""

    def __init__(self, window: Window, lineage: str) -> None:
        self.window = window
        self._lineage = lineage
        self._seen: Counter[str] = Counter()
        self._tools: dict[str | None, tuple[str, str]] = {}
        self._answered: dict[str, tuple[str, set[str]]] = {}
        self._offered: set[str] = set()
        self._reply: str | None = None
        self.turn: str | None = None

    def _key(self, *identity: object) -> str:
        key = key_of(self._lineage, self.turn, *identity)
        self._seen[key] += 1
        return f"codex:{key}:{self._seen[key]}"

    def add(self, where: Where, item: Payload, speaker: Preceding | None) -> None:
        if item.type in CALL_ITEMS:
            self._add_call(where, item)
        elif item.type in RESULT_ITEMS:
            self._add_result(where, item)
        elif speaker and item.type != "reasoning":
            text = "\n".join(texts_of(item.content))
            role: Role = "injected" if speaker == "start" else speaker
            role = "system" if item.role in ("developer", "system") else role
            key = self._key(role, text)
            self.window.say(where, key, role, text)
            self._reply = key if role == "assistant" else None

    def offer(self, item: Payload, where: Where) -> None:
        waiting = attempt(_TOOLS, item.tools) or []
        for tool in waiting:
            waiting += tool.tools
            if tool.type != "namespace" and (name := tool.name or tool.type) not in self._offered:
                self._offered.add(name)
                self.window.log.records.append(
                    OfferedTool(run=where["run"], tool=name, line=where["line"], part=where["part"])
                )

    def _add_call(self, where: Where, item: Payload) -> None:
        if item.call_id and item.call_id in self._tools:
            return
        key = self._key("call", item.call_id or item.id)
        if self._reply is None:
            # A call stays in the window for as long as its message does, so it needs one.
            self._reply = f"{key}:reply"
            self.window.say(where, self._reply, "assistant", "")
        arguments = next((raw for raw in (item.arguments, item.input) if raw is not NO_JSON), item.action)
        inner = (string(item.arguments) or "").encode()
        tool = item.name or item.type.removesuffix("_call")
        call = self.window.call(where, key, self._reply, tool, attempt(_JSON, inner) or arguments)
        if tool == "apply_patch" and (patched := _PATCHED_FILE.search(string(item.input) or "")):
            call.address = patched[1].strip()
        self._tools[item.call_id] = key, tool

    def _add_result(self, where: Where, item: Payload) -> None:
        call, tool = self._tools.get(item.call_id, (None, item.name))
        text = "\n".join(texts_of(item.output))
        if item.tools is not NO_JSON:
            # A search for tools returns their definitions.
            text = msgspec.json.format(bytes(item.tools), indent=-1).decode("utf-8", "replace")
        if call in self._answered:
            self._add_later_output(call, item.id, text)
            return
        header = text[:500].partition("Output:")[0]
        exit_code = _EXIT_CODE.search(header) or _WRAPPED_EXIT_CODE.search(text[-200:])
        status = "error" if exit_code and exit_code[1] != "0" else "ok"
        key = self._key("result", item.call_id)
        media = media_of(item.output)
        self.window.say(where, key, "tool_result", text, media, call=call, tool=tool, status=status)
        self._reply = None
        if call:
            self._answered[call] = key, {text}

    def _add_later_output(self, call: str, name: str | None, text: str) -> None:
        """A script may send more after its result. A line that was logged twice counts once."""
        key, seen = self._answered[call]
        if seen.isdisjoint((name, text)) and isinstance(result := self.window.visible.get(key), Message):
            seen.add(name or text)
            attach_text(result, text)

    def retract(self, since: int) -> None:
        """The summarising call's reply is logged as a message, but only the summary enters the window."""
        window = self.window
        said = {key for key, held in window.visible.items() if held.position >= since}
        if said:
            window.visible = {key: held for key, held in window.visible.items() if key not in said}
            window.log.records[:] = [
                row for row in window.log.records if not (isinstance(row, Message) and row.key in said)
            ]

    def compact(self, where: Where, rotation: str, compacted: Payload) -> None:
        """`replacement_history` is the new window: whatever it repeats stays, and the rest of it is new."""
        summary = string(compacted.message) or None
        history = attempt(_HISTORY, compacted.replacement_history)
        kept = {"\n".join(texts_of(item.content)): item for item in history or () if item.type == "message"}

        def leaves(held: Message | Note) -> bool:
            if history is None:
                # Versions that log no replacement keep the user's messages beside the summary.
                return not (isinstance(held, Message) and held.role == "user")
            return not held.text or held.text not in kept

        covers = self.window.drop(where, rotation, leaves)
        self.window.summarise(where, rotation, summary, covers, rotation)
        present = {held.text for held in self.window.visible.values()}
        for text, item in kept.items():
            if text and text not in present and not (summary and summary in text):
                self.add(shifted(where, 1), item, "injected")
        self._reply = None
