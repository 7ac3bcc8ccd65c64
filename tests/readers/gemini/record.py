"""Make the cases beside this file, by running the real Gemini CLI against provider.py.

    python record.py CLIENTS [CASE...]

CLIENTS holds `gVERSION/node_modules` for each version below, from `npm install @google/gemini-cli@VERSION`.
Run it in a network namespace that has only loopback. The client gets an empty environment, a scratch home and
a dummy key. Its own wording and the scratch paths are taken out of the logs, and nothing else is changed.
"""

import fcntl
import hashlib
import json
import os
import pty
import re
import select
import shutil
import socket
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

from provider import SAID, SETTINGS, Provider

AGENT = "---\nname: clerk\ndescription: Reads notes.\ntools: [read_file]\n---\nRead what you are asked to.\n"
TEXT_KEYS = {"text", "content", "output", "error", "description", "resultDisplay", "summary", "displayName"}
NAME_KEYS = {"id", "name", "file_path", "agent_name", "thoughtSignature"}
UP, ENTER, CLEAR_LINE = "\x1b[A", "\r", "\x15"


class Rig:
    def __init__(self, clients, case):
        self.clients, self.provider, self.said = clients, Provider(), {*SAID, "alpha\n", ""}
        self.root = clients / "run" / case
        shutil.rmtree(self.root, ignore_errors=True)
        self.home, self.project = self.root / "home", self.root / "project"
        (self.home / ".gemini/agents").mkdir(parents=True)
        (self.home / ".gemini/agents/clerk.md").write_text(AGENT)
        (self.home / ".gemini/settings.json").write_text(json.dumps(SETTINGS))
        self.project.mkdir()
        (self.project / "notes.txt").write_text("alpha\n")
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(self.root),
            "PATH": "/usr/bin:/bin",
            "TERM": "xterm-256color",
            "GEMINI_API_KEY": "dummy-key",
            "GOOGLE_GEMINI_BASE_URL": self.provider.url,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def command(self, version, *arguments):
        script = self.clients / f"g{version}/node_modules/@google/gemini-cli/bundle/gemini.js"
        return ["node", str(script), "--yolo", "--model", "gemini-3.1-pro-preview", *arguments]

    def ask(self, version, prompt, *arguments):
        self.said.add(prompt)
        command = self.command(version, "--prompt", prompt, *arguments)
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=180,
        )
        print(version, prompt, done.returncode, done.stdout[-80:], done.stderr[-300:] * bool(done.returncode))

    def type(self, version, *inputs):
        """An interactive session. Each input is a line to enter, or a single key."""
        self.said.update(keys.lstrip(CLEAR_LINE) for keys in inputs)
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 120, 0, 0))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with (
            subprocess.Popen(
                self.command(version), cwd=self.project, env=self.environment, **streams
            ) as client,
            (self.root / "screen.txt").open("wb", buffering=0) as screen,
        ):
            _watch(ours, screen, until=b"Type your message")
            for keys in (*inputs, "/quit"):
                for piece in (keys,) if keys in (UP, ENTER) else (keys, ENTER):
                    os.write(ours, piece.encode())
                    _watch(ours, screen, quiet_s=4 if piece == ENTER else 1.5)
            client.kill()

    def logs(self):
        return sorted((self.home / ".gemini/tmp").glob("*/chats/**/*.json*"))

    def save(self, folder, why):
        shutil.rmtree(folder, ignore_errors=True)
        base = self.home / ".gemini/tmp"
        for file in (*self.logs(), *base.glob("*/.project_root")):
            text = file.read_text().replace(_sha256(self.project), _sha256("/project"))
            text = text.replace(str(self.root), "")
            if file.suffix == ".json":
                text = json.dumps(self._scrubbed(json.loads(text)), indent=2)
            elif file.suffix == ".jsonl":
                rows = (self._scrubbed(json.loads(line)) for line in text.split("\n") if line)
                text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
            target = folder / "input" / file.relative_to(base)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text)
        calls = ",\n".join(f"  {json.dumps(call)}" for call in self.provider.calls)
        (folder / "provider.json").write_text(f'{{"why": {json.dumps(why)}, "calls": [\n{calls}\n]}}\n')

    def _scrubbed(self, value, is_text=False):
        if isinstance(value, dict):
            return {
                key: self._scrubbed(item, key in TEXT_KEYS or (is_text and key not in NAME_KEYS))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._scrubbed(item, is_text) for item in value]
        if not (is_text and isinstance(value, str)) or value in self.said:
            return value
        return re.match(r"(<\w+>|\[API Error|Context compressed)?", value)[0] + "[omitted]"


def _sha256(path):
    return hashlib.sha256(str(path).encode()).hexdigest()


def _watch(terminal, screen, until=None, quiet_s=90):
    seen, deadline = b"", time.monotonic() + 120
    while time.monotonic() < deadline and select.select([terminal], [], [], quiet_s)[0]:
        seen += (piece := os.read(terminal, 2**16))
        screen.write(piece)
        if until and until in seen:
            quiet_s = 4


def headless(rig, version):
    """Parallel tools, thoughts, a sub-agent, an empty reply, and a compression that fires by itself."""
    rig.ask(version, "Open both files")
    for prompt in (
        "Now delegate it",
        "Be silent about the notes",
        "A grounded and large look at the notes",
        "Carry on",
    ):
        rig.ask(version, prompt, "--resume", "latest")


def interactive(rig, version):
    """A rewind, a refused request, a compression by hand, one that fires by itself, and a cleared screen."""
    rewind = ("/rewind", UP, ENTER, ENTER)
    rig.type(
        version,
        "Open the notes",
        "A wrong turn",
        *rewind,
        f"{CLEAR_LINE}A better turn",
        "This is refused",
        "/compress",
        "A large answer",
        "Carry on",
        "/clear",
        "Start afresh",
    )


def upgraded(rig, version):
    """A JSON file that a later version resumed as JSONL beside it, and then imported as a new session."""
    rig.ask("0.38.2", "Open the notes")
    rig.ask(version, "Carry on", "--resume", "latest")
    rig.ask(
        version,
        "Go another way",
        "--session-file",
        str(max(rig.logs(), key=lambda log: (log.suffix, log.stat().st_size))),
    )


CASES = {
    f"{script.__name__}-{version}": (script, version)
    for script in (headless, interactive, upgraded)
    for version in (("0.72.0",) if script is upgraded else ("0.38.2", "0.45.2", "0.72.0"))
}

if __name__ == "__main__":
    if any(name.startswith(("eth", "en", "wl")) for _, name in socket.if_nameindex()):
        sys.exit("Run this in a network namespace that has only loopback.")
    for case in sys.argv[2:] or CASES:
        script, version = CASES[case]
        rig = Rig(Path(sys.argv[1]).resolve(), case)
        script(rig, version)
        rig.save(Path(__file__).with_name(case), script.__doc__)
