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
_SCRIPTS = REPOSITORY / "tests/clients"
LOGS = {
    "claude": ".claude/projects",
    "codex": ".codex/sessions",
    "opencode": ".local/share/opencode/opencode.db",
    "pi": ".pi/agent/sessions",
}

needs_clients = pytest.mark.skipif(
    not CLIENTS.is_dir(), reason="the real clients and the local model are large: run `make test-clients`"
)


def _jailed_python(*arguments, cwd=None, **environment):
    """With only loopback, and no variable but those given."""
    command = [*JAIL, sys.executable, *arguments]
    ran = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=900)
    assert ran.returncode == 0, ran.stderr[-4000:]


def jailed_script(name, folder, *arguments):
    """Run a script of tests/clients."""
    empty = {"PATH": "/usr/bin:/bin", "HOME": str(folder / "home"), "PYTHONPATH": str(REPOSITORY / "tests")}
    _jailed_python(_SCRIPTS / name, folder, CLIENTS, *arguments, **empty)


def jailed_lab(campaign, out):
    """Run a campaign with our own install of the clients."""
    path = f"{CLIENTS}/node/bin:{CLIENTS}/npm/node_modules/.bin:/usr/bin:/bin"
    script = "import jailed, ledgerpress.cli; jailed.start_loopback(); ledgerpress.cli.main()"
    empty = {"PATH": path, "HOME": str(campaign.parent)}
    _jailed_python("-c", script, "lab", campaign, "--out", out, cwd=_SCRIPTS, **empty)


def llama_server(context_tokens=4096, *flags):
    """As the study starts it, but always taking the likeliest token."""
    start = runpy.run_path(str(REPOSITORY / "data/record.py"))["llama_server"]
    return start(CLIENTS, context_tokens, "--temp", "0", *flags)
