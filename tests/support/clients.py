"""The real clients and the local model, where `make test-clients` has installed them."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from support import REPOSITORY

CLIENTS = Path(os.environ.get("LEDGERPRESS_TEST_CLIENTS", "not set"))
# The namespace has only loopback, and whatever is still running in it ends with its first process.
JAIL = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
LOGS = {
    "claude": ".claude/projects",
    "codex": ".codex/sessions",
    "opencode": ".local/share/opencode/opencode.db",
    "pi": ".pi/agent/sessions",
}

needs_clients = pytest.mark.skipif(
    not CLIENTS.is_dir(), reason="the real clients and the local model are large: run `make test-clients`"
)


def jailed_script(name, folder, *arguments):
    """Run a script of tests/clients with only loopback and an empty environment."""
    script = [sys.executable, REPOSITORY / "tests/clients" / name, folder, CLIENTS, *arguments]
    empty = {"PATH": "/usr/bin:/bin", "HOME": str(folder / "home"), "PYTHONPATH": str(REPOSITORY / "tests")}
    ran = subprocess.run([*JAIL, *script], env=empty, capture_output=True, text=True, timeout=900)
    assert ran.returncode == 0, ran.stderr[-4000:]


def jailed_lab(campaign, out):
    """Run a campaign with only loopback, an empty environment and our own install of the clients."""
    path = f"{CLIENTS}/node/bin:{CLIENTS}/npm/node_modules/.bin:/usr/bin:/bin"
    script = "import jailed, ledgerpress.cli; jailed.start_loopback(); ledgerpress.cli.main()"
    ran = subprocess.run(
        [*JAIL, sys.executable, "-c", script, "lab", campaign, "--out", out],
        cwd=Path(__file__).parents[1] / "clients",
        env={"PATH": path, "HOME": str(campaign.parent)},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert ran.returncode == 0, ran.stderr[-4000:]


def llama_server(context_tokens=4096, *flags):
    """As the study starts it, but always taking the likeliest token."""
    start = runpy.run_path(str(REPOSITORY / "data/record.py"))["llama_server"]
    return start(CLIENTS, context_tokens, "--temp", "0", *flags)
