"""Have the real Gemini CLI do some work, with settings applied just as the report prints them.

usage: advised_gemini.py FOLDER CLIENTS generalist|clerk|repeat|look|converse [SETTING...]. It needs a
loopback-only network namespace. The relay cannot record this client, so the provider's own calls are left in
calls.json.
"""

import subprocess
import sys
from pathlib import Path

from advised import follow
from jailed import KEY, Rig, start_loopback
from metered_gemini import MeteredProvider

from readers.gemini.provider import SETTINGS, Provider

CLERK = (
    "---\nname: clerk\ndescription: Reads.\ntools: [read_file]\nmodel: gemini-3.1-pro-preview\n---\nRead.\n"
)
TURNS = 10


def pasted_list(lot):
    """About 20,000 tokens. The client clears old tool results by itself, so only messages fill its window."""
    return " ".join(f"Crate {number} of lot {lot} holds some pears, all ripe." for number in range(1_700))


def main(folder, clients, work, *settings):
    start_loopback()
    if work in ("generalist", "clerk"):
        provider, messages = Provider(output_tokens=5_000), [f"Now delegate it to the {work}"]
    elif work in ("repeat", "look"):
        provider, messages = Provider(), ["Count thrice" if work == "repeat" else "Open the pictures"]
    else:
        provider, messages = MeteredProvider(), [*map(pasted_list, range(TURNS))]
    rig = Rig(Path(folder), Path(clients), provider.url)
    rig.env |= {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": provider.url}
    # It lists its skills in the order that they load, so now and then a restart would break the cache.
    rig.write(rig.home / ".gemini/settings.json", SETTINGS | {"skills": {"enabled": False}})
    rig.write(rig.home / ".gemini/agents/clerk.md", CLERK)
    rig.write(rig.project / "notes.txt", "alpha\n")
    for setting in settings:
        follow(rig, setting)
    for index, message in enumerate(messages):
        resume = ["--resume", "latest"] if index else []
        command = ["gemini", "--yolo", "--model", "gemini-3.1-pro-preview", *resume, "-p", message]
        subprocess.run(command, cwd=rig.project, env=rig.env, stdin=subprocess.DEVNULL, check=True)
    rig.write(rig.folder / "calls.json", provider.calls)


if __name__ == "__main__":
    main(*sys.argv[1:])
