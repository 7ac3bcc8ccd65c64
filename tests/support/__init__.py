"""What every test shares: the real command, and the evidence that is kept outside the repository."""

import json
import os
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import pytest
from click.testing import CliRunner

from ledgerpress.cli import main

REPOSITORY = Path(__file__).resolve().parents[2]
EVIDENCE = Path(os.environ.get("LEDGERPRESS_TEST_EVIDENCE", REPOSITORY.parent / "shared" / "evidence"))
# Only a hang takes this long, however busy the machine. No test waits it out.
PATIENCE_S = 300

needs_evidence = pytest.mark.skipif(
    not EVIDENCE.is_dir(), reason="the sample logs are not redistributable; set LEDGERPRESS_TEST_EVIDENCE"
)


def run(*arguments, expect=0):
    """Run the command in this process and check its exit status. `expect=None` accepts any."""
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert expect is None or result.exit_code == expect, result.output
    return result


def report(*arguments):
    return json.loads(run("report", "--json", *arguments).stdout, parse_float=Decimal)


def query(sql, *arguments):
    return json.loads(run("query", "--format", "json", sql, *arguments).stdout, parse_float=Decimal)


def python(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=False, timeout=PATIENCE_S
    )


def wait_for(is_so):
    deadline_s = time.monotonic() + PATIENCE_S
    while not is_so():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path
