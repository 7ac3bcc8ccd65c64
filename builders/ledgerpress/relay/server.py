"""Pass each request to the upstream and its response back, unchanged and as the bytes arrive."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import Future
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import Protocol

import aiohttp
from aiohttp import web
from multidict import CIMultiDict

from ledgerpress.relay import threads
from ledgerpress.relay.connections import Connections, Upload
from ledgerpress.relay.exchange import Body, Exchange, now_ms
from ledgerpress.relay.listening import LOOPBACK
from ledgerpress.relay.managing import Line, Manager, NoAnswer
from ledgerpress.relay.upstreams import Upstream
from ledgerpress.wire.apis import api_at

# A client that names its session nowhere else tells the relay alone.
SESSION_HEADER = "x-ledgerpress-session"

_ONE_HOP = frozenset(
    {
        *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host"),
        *("proxy-authenticate", "proxy-authorization", "proxy-connection", SESSION_HEADER, threads.HEADER),
    }
)
_ADDED_BY_SERVER = ("Server", "Date", "Content-Type")
_CREDENTIALS = ("Authorization", "X-Api-Key")
# The end of a response waits this long at most for its record, so that a kill loses only what is in flight.
_RECORD_S = 0.25
_STEPPED_DOWN = (
    "A client asked for a WebSocket and was stepped down to HTTP streaming, so that whole prompts are seen."
)
_SENT = web.ResponseKey("sent", frozenset[str])


class Listener(Protocol):
    def take(self, exchange: Exchange) -> Future[None]: ...

    def tell(self, message: str) -> None: ...


class Gate(Protocol):
    def admit(self, exchange: Exchange) -> str | None:
        """Why this model request must not be sent, if so. It may block. One that is admitted is taken too."""


def application(
    upstream: Upstream, listener: Listener, gate: Gate | None = None, manager: Manager | None = None
) -> web.Application:
    relay, app = _Relay(upstream, listener, gate, manager), web.Application()
    app.cleanup_ctx.append(relay.connected)
    app.on_response_prepare.append(_without_added_headers)
    app.router.add_route("*", r"/{path:[\s\S]*}", relay.handle)
    return app


class _Relay:
    def __init__(
        self, upstream: Upstream, listener: Listener, gate: Gate | None, manager: Manager | None
    ) -> None:
        self._upstream = upstream
        self._listener, self._gate, self._manager = listener, gate, manager
        self._connections: Connections

    async def connected(self, _app: web.Application) -> AsyncIterator[None]:
        # A gate admits each request to be sent once.
        async with aclosing(Connections(self._upstream, may_repeat=self._gate is None)) as self._connections:
            yield

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if reason := _refusal(request):
            return _error(403, f"ledgerpress record {reason}")
        if request.headers.get("Upgrade", "").lower() == "websocket":
            self._listener.tell(_STEPPED_DOWN)
            return _error(426, "ledgerpress record relays HTTP, not WebSocket")
        api = api_at(request.path) if request.method == "POST" else None
        if api is None:
            is_free = request.method in ("GET", "HEAD") or request.path.endswith("/count_tokens")
            if self._gate and not is_free:
                return _error(404, "under a spending cap, ledgerpress relays only calls that it can price")
            return await self._forward(request, None, None)
        body = Body(request.headers.get("Content-Encoding", ""))
        exchange = Exchange(api, request.path, self._upstream.url.host or "", request.headers, body)
        content = None
        may_thread = threads.may_be_declined(request.headers)
        if self._gate or self._manager or may_thread:
            body.add(content := await request.content.read())
        if may_thread and threads.is_used(body):
            self._listener.tell(threads.STEPPED_DOWN)
            return web.json_response(threads.REFUSAL, status=400)
        if self._manager:
            line = Line(exchange, request, partial(self._calling, request), _response)
            try:
                if (response := await line.served_by(self._manager)) is not None:
                    return response
            except NoAnswer as error:
                return _error(error.status, error.message)
            exchange.started_ms = now_ms()
        return await self._forward(request, exchange, content)

    async def _forward(
        self, request: web.Request, exchange: Exchange | None, content: bytes | None
    ) -> web.StreamResponse:
        try:
            async with self._calling(request, exchange, content) as reply:
                response = _response(reply.status, reply.reason, reply.headers)
                await response.prepare(request)
                await _stream(request, reply, response, exchange)
        except NoAnswer as error:
            return _error(error.status, error.message)
        return response

    @asynccontextmanager
    async def _calling(
        self, request: web.Request, exchange: Exchange | None, content: bytes | None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Leaving this block early closes the connection, which tells the provider to stop."""
        if exchange and self._gate:
            await self._admit(self._gate, exchange)
        try:
            async with await self._send(request, exchange, content) as reply:
                if exchange:
                    exchange.answered_ms, exchange.status = now_ms(), reply.status
                    exchange.reply_headers = reply.headers
                    exchange.reply.encoding = reply.headers.get("Content-Encoding", "")
                yield reply
        except (asyncio.CancelledError, ConnectionError):
            if exchange:
                exchange.cancelled = True
            raise
        finally:
            if exchange:
                exchange.ended_ms = now_ms()
                recorded = asyncio.wrap_future(self._listener.take(exchange))
                await asyncio.wait([recorded], timeout=0 if exchange.cancelled else _RECORD_S)

    async def _admit(self, gate: Gate, exchange: Exchange) -> None:
        def give_back(verdict: asyncio.Future[str | None]) -> None:
            if verdict.result() is None:
                exchange.cancelled, exchange.ended_ms = True, now_ms()
                self._listener.take(exchange)

        verdict = asyncio.get_running_loop().run_in_executor(None, gate.admit, exchange)
        try:
            reason = await asyncio.shield(verdict)
        except asyncio.CancelledError:
            verdict.add_done_callback(give_back)
            raise
        if reason is not None:
            raise NoAnswer(400, reason)

    async def _send(
        self, request: web.Request, exchange: Exchange | None, content: bytes | None
    ) -> aiohttp.ClientResponse:
        headers = _passed_on(exchange.headers if exchange else request.headers)
        if self._upstream.credentials:
            for name in _CREDENTIALS:
                headers.popall(name, None)
            headers.update(self._upstream.credentials)
        body: bytes | Upload | None = content
        if content is None and request.body_exists:
            body = Upload(request.content, exchange.request if exchange else Body())
        try:
            return await self._connections.send(request.method, request.raw_path, headers, body)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            why = "its certificate is not trusted" if _is_about_tls(error) else type(error).__name__
            message = f"ledgerpress record got no answer from {self._upstream.url.origin()} ({why})"
            self._listener.tell(f"{message}.")
            raise NoAnswer(502, message) from None


def _response(status: int, reason: str | None, headers: Mapping[str, str]) -> web.StreamResponse:
    headers = _passed_on(headers)
    response = web.StreamResponse(status=status, reason=reason, headers=headers)
    response[_SENT] = frozenset(name.lower() for name in headers)
    return response


async def _stream(
    request: web.Request,
    reply: aiohttp.ClientResponse,
    response: web.StreamResponse,
    exchange: Exchange | None,
) -> None:
    while True:
        try:
            chunk = await reply.content.readany()
        except aiohttp.ClientError:
            # A response that was cut off must not reach the client looking whole.
            if request.transport:
                request.transport.close()
            return
        if not chunk:
            return
        if exchange:
            exchange.reply.add(chunk)
        await response.write(chunk)


def _refusal(request: web.Request) -> str | None:
    """A page can make a browser call loopback, by a script, a form or a name that it points there."""
    if "Origin" in request.headers or "Sec-Fetch-Site" in request.headers:
        return "refuses requests from web pages"
    if request.headers.get("Host", LOOPBACK).lower().partition(":")[0] not in (LOOPBACK, "localhost"):
        return "answers only at its own address"
    if not request.raw_path.startswith("/"):
        return "forwards only to its upstream"
    return None


def _passed_on(headers: Mapping[str, str]) -> CIMultiDict[str]:
    dropped = _ONE_HOP | {name.strip() for name in headers.get("Connection", "").lower().split(",")}
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in dropped)


async def _without_added_headers(_request: web.Request, response: web.StreamResponse) -> None:
    for name in _ADDED_BY_SERVER if _SENT in response else ():
        if name.lower() not in response[_SENT]:
            response.headers.popall(name, None)


def _error(status: int, message: str) -> web.Response:
    """In a shape that the clients of both providers show."""
    return web.json_response(
        {"type": "error", "error": {"type": "api_error", "message": message}}, status=status
    )


def _is_about_tls(error: Exception) -> bool:
    return isinstance(error, aiohttp.ClientConnectorCertificateError)
