"""The command looks for logs in a forked process. Only one with no threads forks, so these start one."""

import sys

import pytest

from ledgerpress.warehouse.workers import cores
from support import python, run
from support.claude_logs import ClaudeLog, usage

pytestmark = pytest.mark.skipif(sys.platform != "linux" or cores() < 2, reason="nothing is forked here")

OPENING = "import os, time\nfrom ledgerpress.warehouse.workers import meanwhile\nparent = os.getpid()\n"


@pytest.mark.parametrize(
    ("in_the_child", "printed"),
    [
        ("'child' * 10**5", "child"),
        ("1 / 0", "paren"),
        ("os.kill(os.getpid(), 9)", "paren"),
        ("(lambda: 'what cannot be pickled')", "paren"),
    ],
)
def test_work_that_a_child_fails_at_is_done_by_its_parent(in_the_child, printed):
    work = f"lambda: 'parent' if os.getpid() == parent else {in_the_child}"
    done = python("-c", f"{OPENING}with meanwhile({work}) as result: print(result()[:5])")
    assert (done.stdout, done.stderr) == (f"{printed}\n", "")


def test_work_that_is_no_longer_wanted_leaves_no_process():
    done = python("-c", f"{OPENING}with meanwhile(lambda: time.sleep(60)): pass\nos.waitpid(-1, os.WNOHANG)")
    assert "ChildProcessError" in done.stderr


def test_bad_input_is_told_once_and_as_it_is_without_a_fork(tmp_path):
    for arguments in ([tmp_path / "absent"], [tmp_path], [tmp_path / "absent", "--since", "soon"], []):
        done = python("-m", "ledgerpress", "report", *arguments)
        assert (done.returncode, done.stderr) == (2, run("report", *arguments, expect=2).stderr)


@pytest.mark.parametrize("is_named", [True, False])
def test_a_later_report_is_the_same_and_loads_no_other_reader_or_price_list(tmp_path, monkeypatch, is_named):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    log = ClaudeLog("session")
    log.user("Go on")
    log.reply("first", usage(5, 0, 60_000, 10), "Done.")
    log.save(tmp_path / "projects")
    paths = [tmp_path / "projects"] * is_named
    first, later = (python("-v", "-m", "ledgerpress", "report", *paths) for _ in range(2))
    assert first.stdout == later.stdout == run("report", *paths).stdout
    for module in ("'ledgerpress.readers.codex'", "'genai_prices'"):
        assert module in first.stderr and module not in later.stderr


@pytest.mark.parametrize("pause_s", [0, 0.3])
def test_a_child_with_a_long_answer_does_not_outlive_a_killed_parent(pause_s):
    dying = f"time.sleep({pause_s}); os.kill(parent, 9)"
    # A child that lived on would hold the output open.
    assert python("-c", f"{OPENING}with meanwhile(lambda: bytes(10**7)): {dying}").returncode == -9


def test_an_interruption_at_the_fork_is_not_lost():
    hook = "os.register_at_fork(after_in_parent=lambda: os.kill(parent, 2))"
    handler = "import signal; signal.signal(2, signal.default_int_handler)"
    done = python("-c", f"{OPENING}{handler}\n{hook}\nwith meanwhile(int): print('went on')")
    assert done.stdout == "" and "KeyboardInterrupt" in done.stderr
