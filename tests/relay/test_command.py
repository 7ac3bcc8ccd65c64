"""`ledgerpress record` itself, with a small program as the client."""

import json
import os
import re
import signal
import subprocess
import sys
from decimal import Decimal

import pytest

from ledgerpress.lab.provider.server import scripted_provider
from ledgerpress.workflows.record import recording, summary
from support import query, report, run, wait_for
from support.journey import page_and_study
from support.upstream import upstream
from support.wire import PATHS, Talk, rows_of, scripted_relay, send, write_recording

CLIENT = """
import json, os, sys, urllib.request
for variable, path, body in json.load(sys.stdin):
    urllib.request.urlopen(os.environ[variable] + path, json.dumps(body).encode()).read()
print("the client's own output")
sys.exit(3)
"""


def record(out, *arguments, **options):
    command = [sys.executable, "-m", "ledgerpress", "record", "--out", out, *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes, **options)


def test_it_keeps_off_the_clients_output_and_then_explains_each_break(tmp_path):
    talk = Talk("messages").step(3000)
    calls = [("ANTHROPIC_BASE_URL", "/v1/messages", talk.body())] * 2
    talk.system = talk.system.replace("2026-12-24", "2026-12-25\x1b[2J")
    calls += [("ANTHROPIC_BASE_URL", "/v1/messages", talk.turn().body())]
    calls += [("OPENAI_BASE_URL", "/responses", Talk("responses").body() | {"input": "Hello."})]
    with scripted_provider() as provider:
        process = record(tmp_path, "--upstream", provider, "--", sys.executable, "-c", CLIENT)
        out, err = process.communicate(json.dumps(calls))
    assert (process.returncode, out) == (3, "the client's own output\n")
    first, _, second, _ = rows_of(tmp_path, "request")
    # The whole first prompt was written again at $3.75 a million, and would have been read at $0.30.
    lost = first["cache_write"]
    assert second["cache_read"] == 0 and f"${lost * Decimal('3.45') / 10**6:.2f} for {lost:,} tokens" in err
    assert "a date or time in the prompt moved on (system[0])" in err and "Fix: Take the clock out" in err
    assert re.search(r"Was: .*Today is 2026-12-24.*\n.*Now: .*Today is 2026-12-25", err) and "\x1b" not in err
    assert "evidence: simulated" in err


def test_a_clock_that_keeps_the_cache_from_ever_being_read_is_still_named(tmp_path):
    talk = Talk("messages")
    with scripted_provider() as provider, recording(tmp_path, upstream=provider) as made:
        for minute in range(3):
            talk.system = f"It is 10:0{minute}. {talk.system[13:]}"
            send(made.launch.variables["ANTHROPIC_BASE_URL"], "/v1/messages", talk.step().body())
    assert "In 2 requests with no break, a date or time in the prompt moved on (system[0])" in summary(made)


def test_a_fix_that_may_lie_in_the_client_says_so(tmp_path):
    talk, headers = Talk("messages"), {"user-agent": "opencode/1.0", "x-session-affinity": "one"}
    with scripted_provider() as provider, recording(tmp_path, upstream=provider) as made:
        for old, new in (("", ""), ("", ""), ("12-24", "12-25"), ("tabs", "spaces")):
            talk.system = talk.system.replace(old, new)
            send(made.launch.variables["ANTHROPIC_BASE_URL"], "/v1/messages", talk.step().body(), headers)
    said = "\n".join(summary(made))
    assert "unless the client itself does this: Take the clock out" in said and "Fix: Edit it before" in said


def test_each_base_url_that_the_user_set_is_honoured_and_gets_only_its_own(tmp_path):
    calls = [("ANTHROPIC_BASE_URL", "/v1/messages", {}), ("OPENAI_BASE_URL", "/responses", {})]
    with upstream() as (one, at_one), upstream() as (other, at_other):
        variables = {"ANTHROPIC_BASE_URL": f"{one}/team/", "OPENAI_BASE_URL": f"{other}/api/v2"}
        record(tmp_path, "--", sys.executable, "-c", CLIENT, env=os.environ | variables).communicate(
            json.dumps(calls)
        )
    assert [[each.line for each in arrived] for arrived in (at_one, at_other)] == [
        ["POST /team/v1/messages HTTP/1.1"],
        ["POST /api/v2/responses HTTP/1.1"],
    ]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_with_no_command_it_listens_and_a_kill_loses_nothing_that_was_answered(tmp_path, ending):
    talk = Talk("chat")
    with scripted_provider() as provider:
        process = record(tmp_path, "--upstream", provider)
        address = re.search(r"http://\S+", process.stdout.readline())[0]
        send(address, PATHS["chat"], talk.body())
        talk.tools.reverse()
        send(address, PATHS["chat"], talk.step().body())
        lines = [process.stdout.readline() for _ in range(4)]
        process.send_signal(ending)
        _, err = process.communicate()
    assert "tools reordered at tools[0]" in lines[-1]
    assert ending == signal.SIGKILL or (process.returncode == 0 and "2 requests" in err)
    assert query("SELECT requests, is_floor FROM runs", tmp_path) == [{"requests": 2, "is_floor": False}]


def test_output_that_nobody_reads_holds_up_no_record(tmp_path):
    """Each line names the model, so that the first few fill the pipe."""
    body = {"model": "m" * 50_000, "messages": [{"role": "user", "content": "Hello."}]}
    with upstream() as (address, _):
        process = record(tmp_path, "--upstream", address)
        relay = re.search(r"http://\S+", process.stdout.readline())[0]
        for _ in range(8):
            send(relay, "/v1/messages", body)
        try:
            wait_for(lambda: len(rows_of(tmp_path, "request")) == 8)
        finally:
            process.kill(), process.communicate()


def test_a_signal_reaches_the_client_and_its_status_comes_back(tmp_path):
    with upstream() as (address, _):
        process = record(tmp_path, "--upstream", address, "--", "sh", "-c", "echo up; exec sleep 600")
        process.stdout.readline()
        process.terminate()
        _, err = process.communicate()
    assert process.returncode == 128 + signal.SIGTERM and "nothing was recorded" in err


def test_ctrl_c_at_a_terminal_is_the_clients_alone(tmp_path):
    import pty

    # The signal is held until it is asked for, so it does not matter when it comes.
    client = "import signal, sys\nsignal.pthread_sigmask(signal.SIG_BLOCK, [2])\nprint(sys.stdin.isatty())\n"
    client += "signal.sigwait([2])\nprint('caught')\ninput()\nsys.exit(len(signal.sigpending()))"
    with upstream() as (address, _):
        terminal, inside = pty.openpty()
        command = [sys.executable, "-m", "ledgerpress", "record", "--out", tmp_path, "--upstream", address]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), inside)
        process = subprocess.Popen(
            ["setsid", "--ctty", "--wait", *command, "--", sys.executable, "-c", client], **streams
        )
        with os.fdopen(terminal, "r+b", buffering=0) as screen:
            assert screen.readline() == b"True\r\n"
            screen.write(b"\x03")
            assert b"caught" in screen.readline()
            screen.write(b"\n")
            assert process.wait() == 0
        os.close(inside)


def test_a_command_that_is_not_there_and_a_folder_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    with upstream() as (address, _):
        missing = run("record", "--out", tmp_path, "--upstream", address, "--", "no-such-client", expect=2)
        blocked = run("record", "--out", tmp_path / "file/out", "--upstream", address, "--", "true", expect=2)
    assert "cannot be run" in missing.stderr and "cannot be written here" in blocked.stderr


def test_a_ledger_grows_with_what_is_new_even_when_every_request_breaks(tmp_path):
    talk, sizes = Talk("messages"), []
    with scripted_relay(tmp_path) as relay:
        for _ in range(40):
            talk.tools.reverse()
            relay.say(talk.step(200), "session")
            sizes.append((tmp_path / "session.jsonl").stat().st_size)
    assert sizes[39] - sizes[29] < 1.1 * (sizes[11] - sizes[1])


def test_two_relays_on_one_session_keep_apart_and_a_torn_ledger_is_left_alone(tmp_path):
    talk = Talk("messages")
    with scripted_relay(tmp_path) as one, scripted_relay(tmp_path) as other:
        one.say(talk, "session"), other.say(talk.step(), "session")
    torn = (tmp_path / "session.jsonl").read_bytes() + b'{"type":"req'
    (tmp_path / "session.jsonl").write_bytes(torn)
    with scripted_relay(tmp_path) as relay:
        relay.say(talk.step(), "session")
    assert (tmp_path / "session.jsonl").read_bytes() == torn
    assert query("SELECT requests FROM runs", tmp_path) == [{"requests": 3}]


def test_proven_causes_reach_the_report_and_its_actions(tmp_path):
    write_recording(tmp_path)
    breaks = query("SELECT request, cause, basis, change, block, usd FROM cache_breaks", tmp_path)
    assert [tuple(row.values())[:5] for row in breaks] == [
        (3, "system_changed", "proven", "instructions_edited", "system[0]"),
        (5, "messages_changed", "proven", "result_rewritten", "messages[2][0]"),
    ]
    actions = {action["action"]: action for action in report(tmp_path)["actions"]}
    for row in breaks:
        (moment,) = actions[row["change"]]["moments"]
        assert actions[row["change"]]["usd_saving"] == moment["usd_saving"] == row["usd"]
    story = run("report", tmp_path, "--session", "recorded").stdout
    assert "an earlier tool result was rewritten (messages[2][0] read)" in story and "Use spaces." in story
    assert query("SELECT tool, results FROM tool_costs", tmp_path) == [{"tool": "read", "results": 3}]


@pytest.mark.long
def test_the_page_marks_the_changed_words_and_gives_the_fix(tmp_path):
    run("report", write_recording(tmp_path / "recorded"), "--out", tmp_path / "page")
    page = (tmp_path / "page/index.html").read_text()
    assert re.search(r"Was: <samp>[^<]*Use <mark>tabs</mark>\.¶&lt;/file&gt;", page)
    assert "Use <mark>spaces</mark>" in page and "Fix: Edit it before a new session" in page


@pytest.mark.long
@pytest.mark.parametrize("flags", [(), ("--redact",)])
def test_a_recording_goes_to_a_verified_study(tmp_path, flags):
    page_and_study([write_recording(tmp_path / "recorded")], tmp_path, *flags)
    (changes,) = tmp_path.glob("*/data/derived/prefix_changes.csv")
    assert "instructions_edited" in changes.read_text() and "result_rewritten" in changes.read_text()
    assert list(tmp_path.glob("*/figures/prompt_blocks.svg"))
