"""Give a real client one task, with settings applied just as the report prints them.

usage: advised.py FOLDER CLIENTS CLIENT TASK [SETTING...]. It needs a loopback-only network namespace.
"""

import json
import sys
import tomllib
from pathlib import Path

import kept
import tomli_w
from jailed import KEY, Rig, start_loopback

from ledgerpress.lab.provider.server import scripted_provider
from ledgerpress.relay.clients.launch import merged

# Its thinking has a budget, which Pi fits into the window.
SONNET = "anthropic/claude-sonnet-4-6"


def claude(rig):
    return kept.claude(rig)[0]


def codex(rig):
    return kept.codex(rig)[0]


def opencode(rig):
    return [*kept.opencode(rig)[0][:-1], SONNET]


def pi(rig):
    rig.env |= {"ANTHROPIC_API_KEY": KEY, "PI_OFFLINE": "1"}
    rig.write(rig.home / ".pi/agent/models.json", {"providers": {"anthropic": {"baseUrl": rig.provider}}})
    return ["pi", "--model", SONNET, "--thinking", "high", "-p"]


def follow(rig, setting):
    for part in setting.split(", and "):
        text, _, name = part.partition(" in ")
        if name:
            path = rig.home / name[2:] if name.startswith("~/") else rig.project / name
            load, dump = (
                (tomllib.loads, tomli_w.dumps) if path.suffix == ".toml" else (json.loads, json.dumps)
            )
            rig.write(path, dump(merged(load(path.read_text()) if path.exists() else {}, load(text))))
        elif text.startswith("unset "):
            del rig.env[text.removeprefix("unset ")]
        else:
            rig.env |= dict(word.split("=") for word in text.split())


def main(folder, clients, client, task, *settings):
    start_loopback()
    with scripted_provider() as provider:
        rig = Rig(Path(folder), Path(clients), provider)
        command = globals()[client](rig)
        for setting in settings:
            follow(rig, setting)
        rig.run("task", *command, task)


if __name__ == "__main__":
    main(*sys.argv[1:])
