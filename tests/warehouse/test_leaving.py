"""A report's process ends without freeing its memory, and must lose nothing by that."""

import os

import pytest

from support import python, run
from support.ledgers import RATES, write_ledger
from support.pricing import with_rates

pytestmark = pytest.mark.skipif(os.name != "posix", reason="elsewhere the process ends in the usual way")

PROGRAM = """
import atexit, sys, threading, time
from ledgerpress.leaving import as_whole_process, nearly_done, release
with as_whole_process():
    atexit.register(print, "handled")
    threading.Thread(target=lambda: time.sleep(0.1) or print("awaited")).start()
    release(lambda: print("freed early"))
    nearly_done()
    release(lambda: print("freed late"))
    {ending}
"""


@pytest.mark.parametrize(
    ("ending", "status", "complaint"),
    [
        ("pass", 0, ""),
        ("sys.exit()", 0, ""),
        ("sys.exit(2)", 2, ""),
        ("sys.exit('refused')", 1, "refused"),
        ("1 / 0", 1, "ZeroDivisionError"),
    ],
)
def test_the_status_threads_handlers_and_unflushed_output_all_survive(ending, status, complaint):
    done = python("-c", PROGRAM.format(ending=ending))
    assert (done.returncode, sorted(done.stdout.splitlines())) == (
        status,
        ["awaited", "freed early", "handled"],
    )
    assert complaint in done.stderr if complaint else not done.stderr


def test_a_handler_from_before_the_command_still_runs():
    program = "import atexit; atexit.register(print, 'earlier')" + PROGRAM.format(ending="pass")
    assert "earlier" in python("-c", program).stdout


def test_inside_another_program_memory_is_freed():
    program = "from ledgerpress.leaving import *; nearly_done(); release(lambda: print('freed'))"
    assert python("-c", program).stdout == "freed\n"


def test_a_report_is_printed_whole_and_leaves_no_temporary_file(tmp_path, monkeypatch):
    write_ledger(tmp_path / "logs" / "a.jsonl", "a")
    (tmp_path / "logs" / "stray.json").write_text("{}")
    arguments = ("report", "--json", *with_rates(tmp_path, RATES))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    done, in_this_process = python("-m", "ledgerpress", *arguments), run(*arguments)
    assert (done.returncode, done.stdout, done.stderr) == (0, in_this_process.stdout, in_this_process.stderr)
    assert "stray.json" in done.stderr and list(scratch.iterdir()) == []
