"""The text of a transcript: who is speaking, and the messages and tool calls in each line."""

from __future__ import annotations

import msgspec

from ledgerpress.readers.claude_code.schema import Attachment, Block, Body, Line, Origin, text_of
from ledgerpress.readers.claude_code.tree import AgentWindow
from ledgerpress.readers.client_log import Where, media_of
from ledgerpress.readers.probe import NO_JSON, attempt, string
from ledgerpress.readers.source import measure
from ledgerpress.readers.stamps import attach_text
from ledgerpress.records import MAIN_CONTEXT, Message, Preceding, Role

CLIENT_OPENINGS = (
    "<command-",
    "<local-command-",
    "<bash-",
    "<task-notification",
    "<system-reminder",
    "<ide_",
    "<user-prompt-submit-hook",
    "[Request interrupted by user",
)
_SHELLS = ("Bash", "PowerShell")
_CLIENT_FIRST_BYTES = frozenset(b"<[\\")


class _Tool(msgspec.Struct):
    name: str = ""


_TOOLS = msgspec.json.Decoder(list[_Tool | str])


def speaker(line: Line, window: AgentWindow) -> Preceding:
    """Whether a `user` line is a human turn, a tool result or something that the client put in."""
    content = line.message.content if line.message else None
    typed = isinstance(content, str) and not content.startswith(CLIENT_OPENINGS)
    if isinstance(content, list):
        for block in content:
            if block.type == "tool_result":
                return "tool_result"
            typed = typed or not _is_client_block(block)
    if not typed or line.is_meta or line.is_compact_summary:
        return "injected"
    if window.agent != MAIN_CONTEXT:
        return "user" if window.kind == "side_question" else "injected"
    if isinstance(line.origin, Origin) and line.origin.kind not in (None, "human"):
        return "injected"
    # Versions that name a row's source also name the source of every prompt.
    return "injected" if line.row_source is not NO_JSON and line.prompt_source is NO_JSON else "user"


def _is_client_block(block: Block) -> bool:
    text = memoryview(block.text)
    if len(text) < 2 or text[1] not in _CLIENT_FIRST_BYTES:
        return False
    return (string(block.text) or "").startswith(CLIENT_OPENINGS)


def opens_with(line: Line, opening: str) -> bool:
    content = line.message.content if line.message else None
    return isinstance(content, str) and content.startswith(opening)


def is_queued_prompt(attachment: Attachment) -> bool:
    """A message typed while the agent was working arrives as an attachment."""
    return attachment.type == "queued_command" and string(attachment.command_mode) in (None, "prompt")


def tool_names(content: msgspec.Raw) -> list[str]:
    names = (tool if isinstance(tool, str) else tool.name for tool in attempt(_TOOLS, content) or ())
    return [name for name in names if name]


class Content:
    """Turns lines into messages, tool calls and summaries."""

    def __init__(self, results_only: bool) -> None:
        self._results_only = results_only
        self._tools: dict[str, tuple[str | None, str]] = {}
        self.results: dict[str, str] = {}

    def only_noted_calls(self, body: Body) -> bool:
        """Whether the names of its tools were all that is wanted of a reply. It may hold a result too."""
        if not self._results_only:
            return False
        for block in body.content if isinstance(body.content, list) else ():
            if block.name:
                self._tools[block.id or ""] = None, block.name
            elif block.type.endswith("tool_result"):
                return False
        return True

    def add_reply(self, window: AgentWindow, where: Where, key: str, request: str, line: Line) -> None:
        """Each line holds one block of a response. Together they make one message, with its request's key."""
        content = line.message.content if line.message else None
        text = text_of(content)
        reply = window.visible.get(request)
        if not isinstance(reply, Message):
            window.say(where, request, "assistant", text)
        elif text:
            reply.text = f"{reply.text}\n{text}" if reply.text else text
            reply.size_bytes, reply.digest = measure(reply.text)
        for index, block in enumerate(content if isinstance(content, list) else ()):
            if block.type.endswith("tool_use") and block.name:
                # Gateways reuse call ids, so the key comes from the line.
                call = window.call(where, f"{key}:{index}", request, block.name, block.input)
                self._tools[block.id or ""] = call.key, call.tool
                call.folder = string(line.cwd) if call.tool in _SHELLS else None
            elif block.type.endswith("tool_result"):
                self._add_result(window, where, f"{key}:{index}", block)

    def add_input(self, window: AgentWindow, where: Where, key: str, role: Preceding, line: Line) -> None:
        content = line.message.content if line.message else None
        text = "" if self._results_only else text_of(content)
        if line.is_compact_summary:
            rotation, covers = window.awaiting_summary or (None, ())
            window.awaiting_summary = None
            window.summarise(where, key, text, covers, rotation)
            return
        for index, block in enumerate(content if isinstance(content, list) else ()):
            if block.type == "tool_result":
                self._add_result(window, where, f"{key}:{index}", block)
        # A skill's result says only that it was launched. Its instructions follow.
        source = self.results.get(call_id) if (call_id := string(line.source_call)) else None
        if source and isinstance(result := window.visible.get(source), Message):
            attach_text(result, text_of(content))
        if text or (role == "user" and not self._results_only):
            window.say(where, key, "user" if role == "user" else "injected", text)

    def add_attachment(self, window: AgentWindow, where: Where, key: str, line: Line) -> None:
        if self._results_only:
            return
        role: Role = "injected"
        text = text_of(line.rendered)
        if line.attachment and is_queued_prompt(line.attachment):
            role, text = "user", text_of(line.attachment.prompt) or text
        if text:
            window.say(where, key, role, text)

    def _add_result(self, window: AgentWindow, where: Where, key: str, block: Block) -> None:
        call, tool = self._tools.get(block.tool_use_id or "", (None, None))
        self.results[block.tool_use_id or ""] = key
        status = "error" if block.is_error else "ok"
        text, media = text_of(block.content), media_of(block.content)
        window.say(where, key, "tool_result", text, media, call=call, tool=tool, status=status)
