"""Give a real client one task, with settings applied just as the report prints them.

usage: advised.py FOLDER CLIENTS CLIENT TASK [SETTING...]. It needs a loopback-only network namespace.
At `[[away MINUTES]]` in the task, the client ends, every clock moves on, and the session is resumed.
"""

import json
import re
import sys
import time
from pathlib import Path

import kept
from jailed import KEY, Rig, start_loopback

from ledgerpress.lab.provider.server import scripted_provider
from ledgerpress.relay.clients.launch import merged

# Its thinking has a budget, which Pi fits into the window.
SONNET = "anthropic/claude-sonnet-4-6"
# The loader fills in $LIB. Timers keep real time.
FAKETIME = {"LD_PRELOAD": "/usr/$LIB/faketime/libfaketimeMT.so.1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}


def opencode(rig):
    first = kept.opencode(rig)[0][:2]
    rig.write(rig.project / "opencode.json", {"model": SONNET})
    return first, [*first, "--continue"]


def pi(rig):
    rig.env |= {"ANTHROPIC_API_KEY": KEY, "PI_OFFLINE": "1"}
    rig.write(rig.home / ".pi/agent/models.json", {"providers": {"anthropic": {"baseUrl": rig.provider}}})
    provider, model = SONNET.split("/")
    rig.write(rig.home / ".pi/agent/settings.json", {"defaultProvider": provider, "defaultModel": model})
    base = ["pi", "--thinking", "high"]
    return [*base, "-p"], [*base, "--continue", "-p"]


COMMANDS = {"claude": kept.claude, "codex": kept.codex, "opencode": opencode, "pi": pi}


def typed_into(config, line, place):
    """As a person would, in a file that ends with a table: at its end, unless the place says otherwise."""
    config = re.sub(rf"(?m)^{line.split()[0]} = .*\n", "", config)
    if "[projects" not in config:
        config += '[projects."/elsewhere"]\ntrust_level = "trusted"\n'
    if place == "above any [table]":
        return f"{line}\n{config}"
    return f"{config}{place.removeprefix('under ')}\n{line}\n"


def follow(rig, setting):
    for part in setting.split(", and "):
        text, _, name = part.partition(" in ")
        if name == "place of its fast variant":
            for path in (rig.project / "opencode.json", rig.home / ".pi/agent/settings.json"):
                if path.exists():
                    rig.write(path, path.read_text().replace(f"{text}-fast", text))
        elif name:
            name, _, place = name.partition(", ")
            path = rig.home / name[2:] if name.startswith("~/") else rig.project / name
            if path.suffix == ".toml":
                rig.write(path, typed_into(path.read_text(), text, place))
            elif path.suffix == ".md":
                rig.write(path, text)
            else:
                old = json.loads(path.read_text()) if path.exists() else {}
                rig.write(path, json.dumps(merged(old, json.loads(text))))
        elif text.startswith("unset "):
            del rig.env[text.removeprefix("unset ")]
        else:
            rig.env |= dict(word.split("=") for word in text.split())


def main(folder, clients, client, task, *settings):
    start_loopback()
    if "[[away" in task and not any(Path("/usr/lib").glob("*/faketime")):
        sys.exit("A pause needs libfaketime: apt install libfaketime")
    ahead_s = 0
    with scripted_provider(clock=lambda: time.time() + ahead_s) as provider:
        rig = Rig(Path(folder), Path(clients), provider)
        begin, resume = COMMANDS[client](rig)
        for setting in settings:
            if setting in ("/clear", "/new"):
                # With no terminal to type these in, a new session is one that is not resumed.
                resume = begin
            elif re.match(r"--\w", setting):
                begin, resume = ([*command, setting] for command in (begin, resume))
            else:
                follow(rig, setting)
        first, *rest = re.split(r"\[\[away (\d+)]]", task)
        rig.run("task", *begin, first)
        for minutes, turn in zip(rest[::2], rest[1::2], strict=True):
            ahead_s += 60 * int(minutes)
            rig.env |= FAKETIME | {"FAKETIME": f"+{ahead_s}"}
            rig.run(f"after {ahead_s} s", *resume, turn)


if __name__ == "__main__":
    main(*sys.argv[1:])
