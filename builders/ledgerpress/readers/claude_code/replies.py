"""From lines to requests. A response has a line for each block, and each repeats its usage."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from ledgerpress.readers.claude_code.schema import Body, Line, Usage
from ledgerpress.readers.claude_code.tree import AgentWindow
from ledgerpress.readers.claude_code.usage import meter, provider_of
from ledgerpress.readers.client_log import RunLog, key_of
from ledgerpress.readers.probe import NO_JSON
from ledgerpress.records import Request

if TYPE_CHECKING:
    from ledgerpress.readers.claude_code.prompts import Prompts

NO_USAGE = Usage()

_NO_REQUEST_IDS = (
    "replies have no request id, so lines with one message id and prompt size count as one request"
)
_UNFINISHED = "a reply was logged with no stop reason, so its output count is a lower bound"
# Anthropic's message ids are at least this long, and never repeat.
_RANDOM_ID_CHARS = 28
# As in the tables' other estimates. Counted replies run nearer to three, so this errs low.
_BYTES_PER_TOKEN = 4
_NEEDLESS_ESCAPE = re.compile(rb"\\[u/]")
_DECODE, _ENCODE = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode


class Response(Struct, gc=False):
    """`usage` is that of the line with the most output. `size_bytes` is of its lines before a stop reason."""

    request: Request
    window: AgentWindow
    usage: Usage
    request_id: str | None
    size_bytes: int = 0
    stopped: bool = False
    sent: Line | None = None


def reply_id(line: Line) -> object:
    """What is the same in every copy of a reply, wherever it is logged."""
    body = line.message or Body()
    name = body.id or line.request_id or ""
    return name if len(name) >= _RANDOM_ID_CHARS else (name, (body.usage or NO_USAGE).prompt())


class Replies:
    def __init__(self, log: RunLog) -> None:
        self._log = log
        self._all: list[Response] = []
        self._by_identity: dict[object, Response] = {}
        self._unfinished: dict[tuple[str, str | None], Response] = {}
        self.prompts: Prompts | None = None

    def add_prompt(self, line: Line) -> None:
        """Only some versions log what they sent, so the code that compares it is loaded late."""
        if self.prompts is None:
            from ledgerpress.readers.claude_code.prompts import Prompts

            self.prompts = Prompts()
        self.prompts.add_line(line)

    def known(self, line: Line) -> Response | None:
        """The response that a line from another file repeats."""
        body = line.message or Body()
        prompt = (body.usage or NO_USAGE).prompt()
        for identity in ((body.id, line.request_id), (body.id, prompt), body.id or line.request_id):
            if (response := self._by_identity.get(identity)) and response.usage.prompt() in (0, prompt):
                return response
        return None

    def revise(self, repeats: Iterable[Line]) -> None:
        for line in repeats:
            if line.message and (response := self.known(line)):
                self._count(response, line, line.message)

    def find(
        self, line: Line, body: Body, window: AgentWindow, position: int
    ) -> tuple[object, Response | None]:
        """What the line's response is known by, and that response if it has had a line before."""
        if not line.request_id:
            return self._find_unidentified(body, window, position)
        identity: object = body.id or line.request_id
        response = self._by_identity.get(identity)
        if response and response.request_id != line.request_id and _only_shares_id(response, body, window):
            identity = (body.id, line.request_id)
            response = self._by_identity.get(identity)
        return identity, response

    def _find_unidentified(
        self, body: Body, window: AgentWindow, position: int
    ) -> tuple[object, Response | None]:
        """Some gateways reuse one message id for ever, and report no usage until a response's last line."""
        prompt = (body.usage or NO_USAGE).prompt()
        identity = (body.id, prompt or (window.agent, position))
        response = self._by_identity.get(identity)
        latest = self._unfinished.get((window.agent, body.id))
        if response is None and latest and latest.request.position == window.advanced_to:
            is_adjacent = window.preceded_by == "assistant"
            is_open = not latest.stopped and window.preceded_by != "user"
            if (is_adjacent or is_open) and not (prompt and latest.usage.prompt()):
                response = self._by_identity[identity] = latest
        return identity, response

    def open(
        self, identity: object, line: Line, body: Body, window: AgentWindow, request: Request
    ) -> Response:
        """Begin a response. `request` comes with its place, and with the key of its first line."""
        usage = body.usage or NO_USAGE
        if line.request_id:
            name = body.id or line.request_id
            # Local servers count their ids from one, so the id alone would merge unrelated calls.
            if len(name) < _RANDOM_ID_CHARS or name in self._by_identity:
                name += f"+{usage.prompt()}"
        else:
            self._log.assume(_NO_REQUEST_IDS, request.line, request.part)
            # Only the first line's uuid is then the same in a fork and different elsewhere.
            name = key_of(request.key, line.timestamp)
        request.key, request.response = f"claude:{name}", body.id
        request.model, request.provider = body.model, provider_of(body.model)
        response = self._by_identity[identity] = Response(request, window, usage, line.request_id)
        if not line.request_id:
            self._unfinished[window.agent, body.id] = response
        self._all.append(response)
        self._log.records.append(request)
        window.requests.append(request)
        window.preceded_by, window.heard_ms, window.advanced_to = "assistant", None, request.position
        if window.settings.get("model") != body.model:
            window.set(request, "model", body.model)
        if line.effort is not None:
            window.set(request, "thinking", str(line.effort))
        if self.prompts and line.request_ref and (sent := self.prompts.sent(line)):
            response.sent = sent
            digests = self.prompts.shapes.get(sent.shape_hash, ())
            for setting, digest in zip(("system", "tools"), digests, strict=False):
                window.set(request, setting, digest, shown=False)
        return response

    def extend(self, response: Response, line: Line, body: Body, at_ms: int | None) -> None:
        self._count(response, line, body)
        if not response.stopped:
            response.size_bytes += _written_bytes(body)
        if at_ms and at_ms >= (response.request.ended_ms or 0):
            response.request.ended_ms = at_ms
            if response.request.position == response.window.advanced_to:
                response.window.replied_ms = at_ms

    @staticmethod
    def _count(response: Response, line: Line, body: Body) -> None:
        usage = body.usage or NO_USAGE
        output, most = usage.output_tokens, response.usage.output_tokens
        if output > most or (output == most and (output or usage.prompt())):
            response.usage = usage
            if line.usd is not None:
                response.request.client_usd = line.usd
        if body.stop_reason:
            response.stopped = True
        if body.diagnostics and (reason := body.diagnostics.cache_miss_reason):
            response.request.miss_reason = reason if isinstance(reason, str) else reason.type

    def finish(self) -> None:
        unfinished = None
        for response in self._all:
            request = response.request
            if not response.stopped:
                written = -(-response.size_bytes // _BYTES_PER_TOKEN)
                request.output_is_floor = True
                request.output_missing = max(0, written - response.usage.output_tokens)
            meter(request, response.usage, self._log)
            if unfinished is None and request.output_is_floor:
                unfinished = request
        if unfinished:
            self._log.assume(_UNFINISHED, unfinished.line, unfinished.part)
        if self.prompts:
            sent = ((each.request, each.window.agent, each.sent) for each in self._all)
            self._log.records += self.prompts.comparisons(sent)


def _only_shares_id(response: Response, body: Body, window: AgentWindow) -> bool:
    """Whether a line under another request id is a new call. In another agent's file it is a replay."""
    sizes = {response.usage.prompt(), (body.usage or NO_USAGE).prompt()} - {0}
    return response.window.agent == window.agent and len(sizes) > 1


def _written_bytes(body: Body) -> int:
    """The size of a line's text, thinking and tool arguments as compact JSON, however they were saved."""
    if not isinstance(body.content, list):
        return len((body.content or "").encode())
    size_bytes = 0
    for block in body.content:
        if (raw := block.input) is not NO_JSON:
            size_bytes += _compact_bytes(raw)
        if (raw := block.text) is not NO_JSON:
            size_bytes += _compact_bytes(raw) if _NEEDLESS_ESCAPE.search(raw) else len(raw)
        if (raw := block.thinking) is not NO_JSON:
            size_bytes += _compact_bytes(raw) if _NEEDLESS_ESCAPE.search(raw) else len(raw)
    return size_bytes


def _compact_bytes(raw: msgspec.Raw) -> int:
    try:
        return len(_ENCODE(_DECODE(raw)))
    except (ValueError, RecursionError):
        return len(raw)
