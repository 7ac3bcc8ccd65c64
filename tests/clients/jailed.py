"""Take a real client through everyday events, behind `ledgerpress record` and the scripted provider.

usage: jailed.py FOLDER CLIENTS SCENARIO. It refuses to run anywhere but in a loopback-only network namespace.
Each client finds the provider in its own settings, as a user's gateway would be found.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from ledgerpress.lab.drivers.clients import one_tool
from ledgerpress.lab.drivers.site import zones_a_day_apart
from ledgerpress.lab.provider.server import scripted_provider

KEY = "dummy-key-for-the-scripted-provider"
TODAY, TOMORROW = zones_a_day_apart()
FIRST = "Read it. [[run cat a.txt]]"
EDIT = "Change it. [[run echo Rule three. | tee AGENTS.md CLAUDE.md]]"
ONE_TOOL = [sys.executable, "-IS", one_tool.__file__, "weigh"]
_SET_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41


class Rig:
    def __init__(self, folder, clients, provider, flags=()):
        self.flags = flags
        self.folder, self.provider, self.steps = folder, provider, {}
        self.home, self.project = folder / "home", folder / "project"
        path = f"{clients}/node/bin:{clients}/npm/node_modules/.bin:/usr/bin:/bin"
        self.env = {"HOME": str(self.home), "TMPDIR": str(folder / "tmp"), "PATH": path, "TZ": TODAY}
        self.env |= {"LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        self.write(
            self.project / "a.txt", "".join(f"Crate {n} holds {n * 37 % 101} pears.\n" for n in range(330))
        )
        self.instruct("Rule one.")
        self.home.mkdir()
        (folder / "tmp").mkdir()
        subprocess.run(["git", "init", "-q"], cwd=self.project, env=self.env, check=True)

    def write(self, path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def instruct(self, rule):
        for name in ("AGENTS.md", "CLAUDE.md"):
            self.write(self.project / name, f"<note>A tag of the user's own.</note>\n{rule}\n")

    @contextmanager
    def step(self, label):
        self.steps[label] = step = {"from_ms": time.time() * 1000}
        yield step
        step["to_ms"] = time.time() * 1000
        self.write(self.folder / "steps.json", self.steps)

    def _start(self, command, **streams):
        record = [sys.executable, "-m", "ledgerpress", "record", "--out", self.folder / "recorded"]
        command = [*record, *self.flags, "--", *command]
        return subprocess.Popen(command, cwd=self.project, env=self.env, text=True, **streams)

    def run(self, label, *command):
        with self.step(label) as step:
            process = self._start(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
            step["stdout"], step["stderr"] = process.communicate()
            assert process.returncode == 0, step
        return step["stdout"]

    @contextmanager
    def alive(self, *command):
        """A client that speaks JSON lines. Yields a function that sends one and waits for an event."""
        process = self._start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

        def ask(label, message, is_last=None):
            with self.step(label):
                print(json.dumps(message), file=process.stdin, flush=True)
                return is_last and next(event for event in map(json.loads, process.stdout) if is_last(event))

        yield ask
        process.communicate()


def claude(rig, model):
    rig.env["ANTHROPIC_API_KEY"] = KEY
    rig.write(rig.home / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": rig.provider}})
    session = "11111111-1111-4111-8111-111111111111"
    base = ["claude", "--allowedTools", "Bash,Agent", "--permission-mode", "dontAsk", "--model", model]
    rig.run("first", *base, "--session-id", session, "-p", FIRST)
    base += ["--resume", session]
    rig.run("resume", *base, "-p", "Again. [[run echo b]]")
    rig.instruct("Rule two.")
    rig.run("instructions", *base, "-p", "Go on.")
    rig.env["TZ"] = TOMORROW
    rig.run("date", *base, "-p", "Go on.")
    base += [
        "--mcp-config",
        json.dumps({"mcpServers": {"one": {"command": ONE_TOOL[0], "args": ONE_TOOL[1:]}}}),
    ]
    rig.run("tool", *base, "-p", "Go on.")
    task = {"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose"}
    task = json.dumps({**task, "run_in_background": False})
    rig.run("subagent", *base, "-p", f"Delegate. [[call Agent {task}]]")
    base += ["--effort", "low"]
    rig.run("effort", *base, "-p", "Go on.")
    rig.run("compact", *base, "-p", "/compact")
    rig.run("after compaction", *base, "-p", "Go on.")
    rig.run("model", *base, "--model", "claude-haiku-4-5", "-p", "Go on.")
    with rig.alive(
        *base[:7], "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"
    ) as ask:
        for label, text in (("alive", EDIT), ("instructions while alive", "Go on.")):
            ask(
                label,
                {"type": "user", "message": {"role": "user", "content": text}},
                lambda e: e["type"] == "result",
            )


def codex(rig, model):
    rig.env["CODEX_API_KEY"] = KEY
    rig.write(rig.home / ".codex/config.toml", f'openai_base_url = "{rig.provider}/v1"\n')
    options = ["--disable", "plugins", "-c", 'sandbox_mode="danger-full-access"']
    started = rig.run("first", "codex", "exec", "--json", "-m", model, *options, FIRST)
    base = ["codex", "exec", "resume", json.loads(started.splitlines()[0])["thread_id"], *options]
    rig.run("resume", *base, "-m", model, "Again. [[run echo b]]")
    rig.instruct("Rule two.")
    rig.run("instructions", *base, "-m", model, "Go on.")
    rig.env["TZ"] = TOMORROW
    rig.run("date", *base, "-m", model, "Go on.")
    base += [
        "-c",
        f'mcp_servers.one={{command="{ONE_TOOL[0]}",args={json.dumps(ONE_TOOL[1:])},required=true}}',
    ]
    rig.run("tool", *base, "-m", model, "Go on.")
    base += ["-c", 'model_reasoning_effort="high"']
    rig.run("effort", *base, "-m", model, "Go on.")
    rig.run("compact", *base, "-m", model, "-c", "model_auto_compact_token_limit=1000", "Go on.")
    rig.run("model", *base, "-m", "gpt-5.5", "Go on.")
    rig.write(rig.home / ".codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": KEY})
    with rig.alive("codex", "app-server", *options) as ask:
        hello = {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "codex_test", "version": "1"}},
        }
        ask("hello", hello, lambda event: event.get("id") == 1)
        ask("hello", {"method": "initialized"})
        opening = {"id": 2, "method": "thread/start", "params": {"model": model, "approvalPolicy": "never"}}
        thread = ask("hello", opening, lambda event: event.get("id") == 2)["result"]["thread"]["id"]
        for label, method, text in (
            ("alive", "turn/start", EDIT),
            ("instructions while alive", "turn/start", "Go on."),
            ("compact on request", "thread/compact/start", None),
            ("after that", "turn/start", "Go on."),
        ):
            params = {"threadId": thread} | ({"input": [{"type": "text", "text": text}]} if text else {})
            asked = {"id": label, "method": method, "params": params}
            ask(label, asked, lambda event: event.get("method") == "turn/completed")


def opencode(rig, model):
    rig.env |= {"ANTHROPIC_API_KEY": KEY, "OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
    provider = {"options": {"baseURL": f"{rig.provider}/v1"}}
    config = {"provider": {"anthropic": provider}, "autoupdate": False, "share": "disabled"}

    def go(label, text, *options):
        rig.write(rig.home / ".config/opencode/opencode.jsonc", f"// The user's own.\n{json.dumps(config)}")
        return rig.run(label, "opencode", "run", "--format", "json", *options, text)

    base = ["-m", f"anthropic/{model}"]
    base += ["-s", json.loads(go("first", FIRST, *base).splitlines()[0])["sessionID"]]
    go("resume", "Again. [[run echo b]]", *base)
    rig.instruct("Rule two.")
    go("instructions", "Go on.", *base)
    go("instructions while alive", EDIT, *base)
    rig.env["TZ"] = TOMORROW
    go("date", "Go on.", *base)
    config["mcp"] = {"one": {"type": "local", "command": ONE_TOOL}}
    go("tool", "Go on.", *base)
    go("effort", "Go on.", *base, "--variant", "high")
    base[1] = "anthropic/claude-haiku-4-5"
    go("model", "Go on.", *base)
    provider["models"] = {"claude-haiku-4-5": {"limit": {"context": 10_500, "input": 10_500, "output": 1000}}}
    go("compact", "Go on.", *base)


def pi(rig, model):
    name = model.partition("/")[0]
    rig.env |= {f"{name.upper()}_API_KEY": KEY, "PI_OFFLINE": "1"}
    rig.write(
        rig.home / ".pi/agent/models.json",
        {"providers": {name: {"baseUrl": rig.provider + "/v1" * (name == "openai")}}},
    )
    rig.write(rig.home / ".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
    base = ["pi", "--model", model]
    rig.run("first", *base, "-p", FIRST)
    base += ["--continue"]
    rig.run("resume", *base, "-p", "Again. [[run echo b]]")
    rig.instruct("Rule two.")
    rig.run("instructions", *base, "-p", "Go on.")
    rig.env["TZ"] = TOMORROW
    rig.run("date", *base, "-p", "Go on.")
    tool = "{name:'ping',label:'ping',description:'Pong.',parameters:{type:'object',properties:{}}}"
    rig.write(rig.folder / "tool.js", f"export default (pi) => pi.registerTool({tool});")
    base += ["-e", str(rig.folder / "tool.js")]
    rig.run("tool", *base, "-p", "Go on.")
    base += ["--thinking", "high"]
    rig.run("effort", *base, "-p", "Go on.")
    # In a new session, since a compaction would move the appended tool to the head of the prompt.
    with rig.alive(*base[:3], "--mode", "rpc") as ask:
        for label, text in (("alive", f"{FIRST} {EDIT}"), ("instructions while alive", "Go on.")):
            ask(label, {"type": "prompt", "message": text}, lambda event: event["type"] == "agent_settled")
        ask("compact", {"type": "compact"}, lambda event: event.get("command") == "compact")
        ask(
            "after compaction",
            {"type": "prompt", "message": "Go on."},
            lambda event: event["type"] == "agent_settled",
        )
    other = {"anthropic": "anthropic/claude-haiku-4-5", "openai": "openai/gpt-5.5"}[name]
    rig.run("model", *base, "--model", other, "-p", "Go on.")


def start_loopback():
    cards = [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]
    routes = Path("/proc/self/net/route").read_text().splitlines()[1:]
    if cards or routes:
        sys.exit("This is not a loopback-only network namespace.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sH14x", b"lo", _UP_AND_RUNNING))


def main(folder, clients, scenario):
    start_loopback()
    client, _, model = scenario.partition(" ")
    with scripted_provider() as provider:
        globals()[client](Rig(Path(folder), Path(clients), provider), model)


if __name__ == "__main__":
    main(*sys.argv[1:])
