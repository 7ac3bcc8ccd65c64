"""Does this setting of my agent cost less, and what does it forget? With the slips made on the way."""

import os
import re

import pytest

from ledgerpress.lab.provider.server import scripted_provider
from support import query, run
from support.drivers import campaign, lab, question, texts
from support.lab import campaign_file
from support.wire import rows_of

pytestmark = pytest.mark.skipif(os.name != "posix", reason="real clients run on Linux and macOS")
PORT = question("port", "Which port do we use?", "84431")


def with_workspace(file, more=""):
    file.write_text(file.read_text().replace('"turns.toml"\n', f'"turns.toml"\nworkspace = "."\n{more}'))
    return file


def test_turns_start_from_a_committed_copy_of_a_folder_without_answers_or_keys(tmp_path):
    looks = "[[run git status --short; git ls-files; ./go.sh; wc -c < logo.bin; cat AGENTS.md; rm logo.bin]]"
    file = with_workspace(
        campaign(tmp_path, looks, arms=["draws = 2"], questions=PORT), 'exclude = ["*.py"]\n'
    )
    files = {"go.sh": b"echo ran\n", "logo.bin": b"\0\xff\r\n", "AGENTS.md": b"Be brief.\n", ".env": b"A=1\n"}
    files |= {".gitignore": b"*.log\n", "old.log": b"x", "note.txt": b"sk-ant-api03-" + b"a1B2c3D4e5" * 4}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "go.sh").chmod(0o755)
    (tmp_path / "link").symlink_to("turns.toml")

    said = lab(file).stderr
    expected = [".gitignore", "AGENTS.md", "go.sh", "logo.bin", "ran", "4", "Be", "brief."]
    assert [text.split() for text in texts(tmp_path, "tool_result")] == [expected, expected]
    assert "starts with 4 files" in said and ".env (possibly secret)" in said and "link (linked" in said
    assert (tmp_path / "logo.bin").exists()
    # The ledgers now lie in the folder, and must not make it another workload.
    assert lab(file).stdout.count("kept from before") == 2
    (tmp_path / "logo.bin").write_bytes(b"\0")
    assert "other settings" in lab(file, expect=2).stderr


def test_the_labs_own_agent_reads_the_folder_too(tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/net.py").write_text("HTTP_PORT = 84431\n")
    asked = question("port", "Give the current value of HTTP_PORT, first set in conf/net.py", "84431")
    (tmp_path / "turns.toml").write_text(f'[[turn]]\ntext = "Read: conf/net.py"\n{asked}')
    turns = {"mine": {"path": "turns.toml", "workspace": "."}}
    said = lab(campaign_file(tmp_path, "append", workload="mine", turns=turns)).stderr
    assert [row["text"] for row in rows_of(tmp_path / "out", "answer")] == ["84431"]
    assert "cannot answer" not in said


@pytest.mark.long
def test_the_report_says_what_was_forgotten_and_a_quiz_takes_the_same_questions(tmp_path, monkeypatch):
    arms = ["", 'settings.compact_at = "Two"\nwindow_tokens = 9000', 'settings.compact_ta = "Two"']
    said = lab(campaign(tmp_path, "We use port 84431.", "Two.", arms=arms, questions=PORT)).stderr
    assert said.count("cannot answer 1 question in turns.toml") == 1
    assert re.findall(r"The arms (\w) and (\w) used the same tokens", said) == [("a", "c")]
    out = tmp_path / "out"
    assert [row["conditions"]["window_tokens"] for row in rows_of(out, "run")] == ["20000", "9000", "20000"]

    # Questions, correct, in the window, recoverable and gone.
    rows = [" ".join(line.split()) for line in run("report", out).stdout.splitlines() if " exam " in line]
    assert rows == ["a exam 1 0 1 0 0", "b exam 1 0 0 0 1", "c exam 1 0 1 0 0"]
    quiz = ("quiz", out, "--session", "b", "--exam", tmp_path / "turns.toml", "--out", tmp_path / "quiz")
    assert "1 of 1 in the window before, 1 of those lost after" in run(*quiz).stdout
    with scripted_provider() as address:
        run(*quiz, "--endpoint", f"{address}/v1", "--model", "m")
    listed = re.findall(r"^b +(\S+).* (\d)$", run("report", out, tmp_path / "quiz").stdout, re.MULTILINE)
    assert listed == [("exam", "1"), ("before-1", "0"), ("after-1", "1")]

    monkeypatch.setattr("ledgerpress.workflows.loose._LARGE_BYTES", 0)
    assert re.search(r"^b +exam +1 +0( +unknown){3}$", run("report", out).stdout, re.MULTILINE)
    assert "after-1" in run("report", out, tmp_path / "quiz", "--session", "b").stdout


def test_a_turn_that_goes_round_in_circles_is_ended_and_a_budget_with_no_room_is_named(tmp_path):
    twice, thrice = "[[run echo 1]]", "[[run echo 2]] [[run echo 3]]"
    file = campaign(tmp_path, twice, twice, thrice, arms=["budget_tokens = 10"], top="requests_per_turn = 2")
    said = lab(file, expect=2).stderr
    assert "at turn 3" in said and "more than 2 requests in one turn" in said
    assert said.count("`budget_tokens` is 10, so it has no room") == 1


def test_an_effort_that_the_client_did_not_send_is_named(tmp_path):
    file = campaign(tmp_path, "Hello.", arms=['effort = "hihg"', 'effort = "low"'])
    client = tmp_path / "small_client.py"
    client.write_text(client.read_text().replace(': told("EFFORT")}', ': "low"}'))
    assert re.findall(r"arm (\w) has the effort `hihg`, but its client sent `low`", lab(file).stderr) == ["a"]


@pytest.mark.parametrize(
    ("second_arm", "message"),
    [
        ('retention = "keeper"', r"LAST: expected `array`, got `str` at `arms.b.retention`. Put it in \["),
        ("model = 5", r"LAST: .* at `arms.b.model`"),
        ("timeout_s = 5", r"LAST: unknown key `timeout_s`. Move it to the top"),
        ('path = "x"', r"LAST: unknown key `path`"),
        ('rotation = "keeper"', r'In the arm b, write retention = \["keeper"\]'),
        ('retention = ["fold"]', r'In the arm b, write rotation = "fold"'),
        ('rotation = "natve"', r"Use one of native, window, shipped, append, compact, fold, slide, stub,"),
        ("window_tokens = 500", r"the `budget_tokens` of the arm b is more than"),
    ],
)
def test_a_slip_in_the_second_arm_is_shown_where_it_is(tmp_path, second_arm, message):
    file = campaign(tmp_path, "Hello.", arms=["retention = []", second_arm])
    last = str(len(file.read_text().splitlines()))
    assert re.search(message.replace("LAST", f"toml:{last}"), lab(file, expect=2).stderr)


def test_what_a_keeper_drops_from_its_notes_is_lost_by_that_cut(tmp_path):
    lab(campaign_file(tmp_path, "slide", ["keeper"], habits={"summary_fidelity": 0.6}))
    out = tmp_path / "out"
    notes = [set(re.findall(r"\b\d{6}\b", row["text"])) for row in rows_of(out, "note")]
    # One that was said twice may have outlived the notes in the window.
    said = " ".join(row.get("text", "") for row in rows_of(out, "message"))
    forgotten = {value for value in set().union(*notes) - notes[-1] if said.count(value) == 1}
    lost = query("SELECT text FROM dropped_text", out)
    assert forgotten and forgotten <= {row["text"] for row in lost}


@pytest.mark.long
@pytest.mark.parametrize("is_forked", [True, False])
def test_a_quiz_is_not_taught_by_the_exam_that_the_run_sat(tmp_path, is_forked):
    """The exam looks the answer up, after a compaction has lost it."""
    asked = question("port", "Which port? [[run expr 84430 + 1]]", "84431")
    top, arms = "[exam]\nfork = true" * is_forked, ['settings.compact_at = "Two"']
    lab(campaign(tmp_path, "We use port 84431.", "Two.", arms=arms, top=top, questions=asked))
    quiz = ("quiz", tmp_path / "out", "--exam", tmp_path / "turns.toml", "--out", tmp_path / "quiz", "--at")
    said = run(*quiz, "end")
    assert said.stdout.startswith("Session a-1\n")
    if not is_forked:
        assert "1 of 1" in said.stdout
        said = run(*quiz, re.findall(r"exam's answers; `--at (request-\d+)`", said.stderr)[0])
    assert "0 of 1" in said.stdout and "exam's answers" not in said.stderr
