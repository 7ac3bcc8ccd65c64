"""Pi. An extension, loaded for this run alone, turns its requests aside as they leave."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.relay.clients.launch import Launch, Routes, Setting, read_settings
from ledgerpress.relay.upstreams import ANTHROPIC, CHATGPT, OPENAI, Upstream
from ledgerpress.wire.blocks import member, objects, string

_BUILT_IN = {"anthropic": ANTHROPIC, "openai": OPENAI, "openai-codex": CHATGPT}


def upstreams(setting: Setting) -> dict[str, Upstream]:
    """A model with an address of its own is named by its provider and its place in the list."""
    providers = read_settings(setting.home("PI_CODING_AGENT_DIR", ".pi", "agent") / "models.json").get(
        "providers"
    )
    addresses, of_models = dict(_BUILT_IN), {}
    for name in providers if isinstance(providers, dict) else ():
        if address := string(member(providers, name, "baseUrl")):
            addresses[name] = address
        for index, model in enumerate(objects(member(providers, name, "models"))):
            # One that cannot be relayed goes past, and must not stop a session that may never use it.
            with suppress(InputError):
                of_models[f"{name}/{index}"] = Upstream.at(string(model.get("baseUrl")) or "", "")
    found = {name: Upstream.at(url, f"the baseUrl of Pi's `{name}`") for name, url in addresses.items()}
    return found | of_models


def launch(setting: Setting, routes: Routes) -> Launch:
    program, *arguments = setting.command
    extension = str(Path(__file__).with_name("pi_routes.js"))
    by_address = {str(own.url): routes[name] for name, own in upstreams(setting).items() if name in routes}
    return Launch([program, "-e", extension, *arguments], {"LEDGERPRESS_ROUTES": json.dumps(by_address)})
