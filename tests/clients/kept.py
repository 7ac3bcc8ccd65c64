"""A real client under `record --policy keeper`: one long turn, a question and a last turn, each a new relay.

usage: kept.py FOLDER CLIENTS CLIENT, in a loopback-only network namespace.
"""

import json
import sys
from pathlib import Path

from jailed import KEY, Rig, start_loopback

from ledgerpress.lab.provider.script import Said
from support.managed import RULE, is_upkeep, provider, question

FILES = 6


def claude(rig):
    rig.env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": rig.provider}
    base = ["claude", "--allowedTools", "Bash", "--permission-mode", "dontAsk", "--model", "claude-opus-5-5"]
    return [*base, "-p"], [*base, "--continue", "-p"]


def codex(rig):
    rig.env["CODEX_API_KEY"] = KEY
    rig.write(rig.home / ".codex/config.toml", f'openai_base_url = "{rig.provider}/v1"\n')
    options = ["--disable", "plugins", "-c", 'sandbox_mode="danger-full-access"', "-m", "gpt-5.6-sol"]
    return ["codex", "exec", *options], ["codex", "exec", "resume", "--last", *options]


def opencode(rig):
    rig.env |= {"ANTHROPIC_API_KEY": KEY, "OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
    config = {"provider": {"anthropic": {"options": {"baseURL": f"{rig.provider}/v1"}}}, "autoupdate": False}
    rig.write(rig.home / ".config/opencode/opencode.json", config | {"share": "disabled"})
    base = ["opencode", "run", "-m", "anthropic/claude-opus-5-5"]
    return base, [*base, "--continue"]


def pi(rig):
    """On Chat Completions, which none of the others speaks here."""
    rig.env["PI_OFFLINE"] = "1"
    local = {"baseUrl": f"{rig.provider}/v1", "api": "openai-completions", "apiKey": KEY}
    local["models"] = [{"id": "gpt-5.5", "contextWindow": 200_000}]
    rig.write(rig.home / ".pi/agent/models.json", {"providers": {"local": local}})
    base = ["pi", "--model", "local/gpt-5.5"]
    return [*base, "-p"], [*base, "--continue", "-p"]


def notes(asked):
    return is_upkeep(asked.body) and Said(f"Rules:\n+ {RULE}")


def main(folder, clients, client):
    start_loopback()
    with provider(notes) as (address, bodies):
        rig = Rig(Path(folder), Path(clients), address, ["--policy", "keeper", "--budget", "30000"])
        for number in range(FILES):
            text = f"CRATE_{number} = {7000 + number}\n" + f"{'pear plum ' * 9}\n" * 260
            rig.write(rig.project / f"src/f{number}.py", text)
        first, again = globals()[client](rig)
        rig.run("read", *first, "\n".join([RULE, *(f"[[run cat src/f{n}.py]]" for n in range(FILES))]))
        (rig.project / "src/f0.py").unlink()
        rig.run("ask", *again, question(0))
        rig.run("go on", *again, "Go on.")
    rig.write(rig.folder / "bodies.json", json.dumps(bodies))


if __name__ == "__main__":
    main(*sys.argv[1:])
