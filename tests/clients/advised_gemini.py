"""Have the real Gemini CLI delegate a task, with settings applied just as the report prints them.

usage: advised_gemini.py FOLDER CLIENTS [SETTING...]. It needs a loopback-only network namespace.
The relay cannot record this client, so the provider's own list of calls is left in calls.json.
"""

import subprocess
import sys
from pathlib import Path

from advised import follow
from jailed import KEY, Rig, start_loopback

from readers.gemini.provider import SETTINGS, Provider

TASK = "Now delegate it to the generalist"


def main(folder, clients, *settings):
    start_loopback()
    provider = Provider(output_tokens=5_000)
    rig = Rig(Path(folder), Path(clients), provider.url)
    rig.env |= {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": provider.url}
    rig.write(rig.home / ".gemini/settings.json", SETTINGS)
    rig.write(rig.project / "notes.txt", "alpha\n")
    for setting in settings:
        follow(rig, setting)
    command = ["gemini", "--yolo", "--model", "gemini-3.1-pro-preview", "-p", TASK]
    subprocess.run(command, cwd=rig.project, env=rig.env, stdin=subprocess.DEVNULL, check=True)
    rig.write(rig.folder / "calls.json", provider.calls)


if __name__ == "__main__":
    main(*sys.argv[1:])
