"""Pi, in RPC mode."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from ledgerpress.lab.drivers.clients.base import (
    DUMMY_KEY,
    REFUSAL,
    Client,
    TurnFailed,
    split_model,
    write_json,
)
from ledgerpress.relay.clients.launch import merged
from ledgerpress.relay.upstreams import ANTHROPIC, OPENAI, Upstream
from ledgerpress.wire.blocks import Json, member, text_in

_APIS = {"messages": "anthropic-messages", "responses": "openai-responses", "chat": "openai-completions"}
# Its own defaults. The second would leave nothing to summarise in a small budget.
_RESERVE_TOKENS, _KEEP_RECENT_TOKENS = 16_384, 20_000
_DIALOGS = ("select", "confirm", "input", "editor")


class Pi(Client):
    program = "pi"
    name = "pi"
    logs = ".pi/agent/sessions"

    @classmethod
    def provider_of(cls, model: str) -> str:
        return split_model(model)[0]

    def upstreams(self) -> dict[str, Upstream]:
        addresses = {"anthropic": ANTHROPIC, "openai": OPENAI}
        if api := self.setup.api:
            addresses.setdefault(
                self.provider_of(self.setup.model), ANTHROPIC if api == "messages" else OPENAI
            )
        return {name: Upstream.at(address, "") for name, address in addresses.items()}

    def _start(self) -> None:
        setup, home = self.setup, self.site.home / ".pi/agent"
        window, settings = setup.window_tokens, {}
        if limit := setup.compact_at_tokens:
            window = max(window or 0, limit + _RESERVE_TOKENS)
            kept = min(_KEEP_RECENT_TOKENS, limit // 4)
            settings["compaction"] = {"reserveTokens": window - limit, "keepRecentTokens": kept}
        write_json(home / "settings.json", merged(settings, setup.settings))
        write_json(home / "models.json", {"providers": self._providers(window)})
        extensions = (str(Path(__file__).with_name("pi_lab.js")), *setup.extensions)
        arguments = [
            *("--mode", "rpc", "--model", setup.model),
            *(word for path in extensions for word in ("-e", path)),
            *(("--thinking", setup.effort) if setup.effort else ()),
            *(("--session", self.session) if self.session else ()),
        ]
        variables = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), DUMMY_KEY) | {
            "PI_OFFLINE": "1",
            "LEDGERPRESS_TOOLS": json.dumps(setup.tools),
            "LEDGERPRESS_TOOLS_CLOSED": str(self.site.closed),
            "LEDGERPRESS_REFUSAL": REFUSAL,
        }
        self._spawn(arguments, variables)
        self.session = member(self._command({"type": "get_state"}), "data", "sessionFile")

    def _providers(self, window_tokens: int | None) -> Json:
        provider, model = split_model(self.setup.model)
        sized = {"contextWindow": window_tokens} if window_tokens else {}
        # At OpenAI's own address, Pi would take the dummy key for a ChatGPT sign-in and set no output limit.
        led: Json = {name: {"baseUrl": route} for name, route in self.routes.items()}
        if self.setup.api is None:
            return merged(led, {provider: {"modelOverrides": {model: sized}}}) if sized else led
        own = {"api": _APIS[self.setup.api], "apiKey": DUMMY_KEY}
        described = {"id": model, "maxTokens": self.setup.max_output_tokens, **sized}
        return merged(led, {provider: {**own, "models": [described]}})

    def _turn(self, text: str) -> str:
        self._command({"type": "prompt", "message": text})
        reply: Json = {}
        for event in self._unasked():
            if event.get("type") == "message_end" and member(event, "message", "role") == "assistant":
                reply = event["message"]
            elif event.get("type") == "agent_settled":
                break
        if reply.get("stopReason") in ("error", "aborted"):
            raise TurnFailed(reply.get("errorMessage"))
        return text_in(reply.get("content"))

    def _compact(self) -> None:
        try:
            self._command({"type": "compact"})
        except TurnFailed as failure:
            # Declining is what it does with a short session, and the recording shows that.
            if not any(words in str(failure) for words in ("Nothing to compact", "Already compacted")):
                raise

    def _command(self, command: Json) -> Json:
        self._send(command)
        response = next(event for event in self._unasked() if event.get("type") == "response")
        if not response.get("success"):
            raise TurnFailed(response.get("error"))
        return response

    def _unasked(self) -> Iterator[Json]:
        """Nobody is there to answer an extension's dialog."""
        for event in self._events():
            if event.get("type") == "extension_ui_request" and event.get("method") in _DIALOGS:
                self._send({"type": "extension_ui_response", "id": event.get("id"), "cancelled": True})
            yield event
