"""Run Pi behind `ledgerpress record` with models at several addresses, and note what reaches each.

usage: routed_pi.py FOLDER CLIENTS. Every address that is called is a server of this script's, on loopback.
"""

import base64
import json
import sys
from pathlib import Path

from aiohttp import ClientSession, web
from jailed import KEY, Rig, start_loopback

from ledgerpress.lab.provider.server import scripted_provider
from ledgerpress.relay.listening import listening

# An extension that has a service of its own at the provider's address, and later wraps `fetch`.
MEDDLER = """export default (pi) => pi.on("agent_start", async () => {
  const inner = globalThis.fetch;
  globalThis.fetch = (...given) => inner(...given);
  await fetch("SERVICE", { method: "POST", body: "{}" });
});"""


def front(name, provider, arrived):
    async def handle(request):
        content = await request.read()
        headers = {key.lower(): value for key, value in request.headers.items()}
        body = json.loads(content) if content.startswith(b"{") else None
        arrived.append({"at": name, "path": request.path, "headers": headers, "body": body})
        coding = {key: value for key, value in headers.items() if key == "content-encoding"}
        async with (
            ClientSession() as session,
            session.post(provider + request.path, data=content, headers=coding) as reply,
        ):
            return web.Response(status=reply.status, body=await reply.read(), content_type=reply.content_type)

    app = web.Application(handler_args={"auto_decompress": False})
    app.router.add_route("*", "/{path:.*}", handle)
    return app


def main(folder, clients):
    start_loopback()
    arrived, seen = [], {}
    with (
        scripted_provider() as provider,
        listening([front(name, provider, arrived) for name in ("one", "two")]) as (one, two),
    ):
        rig = Rig(Path(folder), Path(clients), provider)
        # Whatever got past the relay to a default address would come to the second server, and stop there.
        rig.env |= {"PI_OFFLINE": "1", "ANTHROPIC_API_KEY": KEY, "HTTPS_PROXY": two}
        own = {"id": "claude-sonnet-4-6", "api": "anthropic-messages", "baseUrl": f"{two}/own"}
        gateway = {"baseUrl": f"{one}/v1", "api": "openai-completions", "apiKey": KEY}
        providers = {
            "gateway": {**gateway, "models": [{"id": "gpt-5.2"}, own]},
            "openai-codex": {"baseUrl": f"{one}/backend-api"},
        }
        rig.write(rig.home / ".pi/agent/models.json", {"providers": providers})
        claims = json.dumps({"https://api.openai.com/auth": {"chatgpt_account_id": "dummy"}})
        token = f"dummy.{base64.b64encode(claims.encode()).decode()}.dummy"
        login = {"type": "oauth", "access": token, "refresh": "dummy", "expires": 2**42}
        rig.write(rig.home / ".pi/agent/auth.json", {"openai": login, "openai-codex": login})
        (meddler := rig.folder / "meddler.js").write_text(MEDDLER.replace("SERVICE", f"{one}/v1/service"))
        for label, model, flags in (
            ("provider's address", "gateway/gpt-5.2", ()),
            ("own address", "gateway/claude-sonnet-4-6", ()),
            ("socket", "openai-codex/gpt-5.5", ()),
            ("signed in", "openai/gpt-6.3-astra", ("--upstream", f"{one}/v1")),
            ("thread", "anthropic/claude-opus-5-5", ("--upstream", one)),
            ("fetch replaced", "gateway/gpt-5.2", ("--upstream", f"{two}/v1")),
        ):
            rig.flags = flags
            own = ("-e", str(meddler)) * (label == "fetch replaced")
            rig.run(label, "pi", *own, "--model", model, "-p", "Look. [[run echo pears]]")
            seen[label] = arrived.copy()
            arrived.clear()
    rig.write(rig.folder / "arrived.json", seen)


if __name__ == "__main__":
    main(*sys.argv[1:])
