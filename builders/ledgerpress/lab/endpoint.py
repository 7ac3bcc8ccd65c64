"""A real model behind an OpenAI-compatible Chat Completions server."""

from __future__ import annotations

import os
import re
import time
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec

from ledgerpress.errors import InputError, LedgerpressError, ToolchainError
from ledgerpress.lab.chat import Call, ChatMessage, Prompt, Reply, Usage, WindowFull
from ledgerpress.lab.spending import SpendingCap
from ledgerpress.records import Grade

KEY_VARIABLE = "OPENAI_API_KEY"
# The client waits as long as each Retry-After header asks, and otherwise backs off.
_RETRIES = 6
# Local servers are given keys such as "none", which are no secret and would blank out ordinary words.
_SHORTEST_SECRET = 8
_TOO_LONG = re.compile(r"context[ _](length|size|window)|maximum context|prompt is too long", re.IGNORECASE)

_Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


class _Function(msgspec.Struct):
    name: str
    arguments: str | dict[str, Any] | None = None


class _ToolCall(msgspec.Struct):
    function: _Function


class _Message(msgspec.Struct):
    content: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(msgspec.Struct):
    message: _Message


class _Details(msgspec.Struct):
    cached_tokens: _Tokens | None = None
    cache_write_tokens: _Tokens | None = None
    reasoning_tokens: _Tokens | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: _Tokens | None = None
    completion_tokens: _Tokens | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: _Usage | None = None


class Endpoint:
    grade: Grade = "recorded"

    def __init__(self, url: str, model: str, max_output_tokens: int, cap: SpendingCap | None = None) -> None:
        try:
            import openai
        except ImportError:
            raise ToolchainError("--endpoint needs the openai client", "Run `pip install openai`") from None
        if not _is_web_address(url):
            raise InputError(
                "--endpoint is not an http or https address", "Give one such as http://127.0.0.1:8080/v1"
            )
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds characters that no key has", "Set it again")
        self.name = model
        self._max_output_tokens, self._cap = max_output_tokens, cap
        self._client = openai.OpenAI(base_url=url, api_key=self._key or "none", max_retries=_RETRIES)

    def reply(self, prompt: Prompt) -> Reply:
        if self._cap:
            self._cap.allow(len(prompt.rendered), self._max_output_tokens)
        body, retries = self._send(prompt)
        try:
            completion = msgspec.json.decode(body, type=_Completion)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise LedgerpressError(
                f"the endpoint's reply is not a chat completion ({self._scrubbed(str(error))})",
                "Check the address, which usually ends in /v1",
            ) from None
        usage = _usage(completion.usage)
        if self._cap:
            self._cap.charge(usage)
        message = completion.choices[0].message
        calls = tuple(self._call(call.function) for call in message.tool_calls or ())
        return Reply(ChatMessage("assistant", self._scrubbed(message.content or ""), calls), usage, retries)

    def now_ms(self) -> int:
        return time.time_ns() // 1_000_000

    def idle(self, seconds: int) -> None:
        pass

    def _send(self, prompt: Prompt) -> tuple[bytes, int]:
        import openai

        tools: list[Any] = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.schema},
            }
            for t in prompt.tools
        ]
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name,
                messages=[_on_the_wire(message) for message in prompt.messages],
                tools=tools or openai.omit,
                max_completion_tokens=self._max_output_tokens,
            )
        except openai.APIStatusError as error:
            if error.status_code in (400, 413) and _TOO_LONG.search(error.message):
                raise WindowFull from None
            said = " ".join(self._scrubbed(error.message).split())[:300]
            fix = (
                f"Check {KEY_VARIABLE}" if error.status_code in (401, 403) else "Check the server and --model"
            )
            raise LedgerpressError(f"the endpoint refused the request ({said})", fix) from None
        except openai.APIError:
            raise LedgerpressError(
                "the endpoint did not answer", "Check the address and the server"
            ) from None
        return response.content, response.retries_taken

    def _call(self, function: _Function) -> Call:
        arguments = function.arguments or "{}"
        text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
        return Call(self._scrubbed(function.name), self._scrubbed(text))

    def _scrubbed(self, text: str) -> str:
        """Some servers quote the key back."""
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https")
            and bool(parts.hostname)
            and parts.port != 0
            and url.isprintable()
        )
    except ValueError:
        return False


def _on_the_wire(message: ChatMessage) -> Any:
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.answers:
        wire["tool_call_id"] = message.answers
    if message.calls:
        # Servers parse the arguments of past calls, and refuse the whole request if any is not JSON.
        wire["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.tool, "arguments": "{}" if call.parsed is None else call.arguments},
            }
            for call in message.calls
        ]
    return wire


def _usage(usage: _Usage | None) -> Usage | None:
    """The provider's prompt count includes its cached tokens, and ours are disjoint."""
    if usage is None or not usage.prompt_tokens or usage.completion_tokens is None:
        return None
    prompt, output = usage.prompt_tokens_details or _Details(), usage.completion_tokens_details or _Details()
    read, written = prompt.cached_tokens or 0, prompt.cache_write_tokens or 0
    fresh = usage.prompt_tokens - read - written
    return (
        Usage(fresh, read, written, usage.completion_tokens, output.reasoning_tokens) if fresh >= 0 else None
    )
