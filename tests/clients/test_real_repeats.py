"""A real client runs one command three times, and whatever it adds to the results, two are repeats."""

import json

import pytest
from PIL import Image

from support import query, run
from support.clients import LOGS, jailed_script, needs_clients

pytestmark = needs_clients

COUNTED = "SELECT results, repeats FROM rereads"


@pytest.mark.parametrize("client", ["claude", "codex", "opencode", "pi"])
def test_its_log_and_the_recording_both_show_them(tmp_path, client):
    jailed_script(
        "advised.py", tmp_path, client, "Count. [[run seq 400 | tee counted]]" + " [[run cat counted]]" * 2
    )
    log = tmp_path / "home" / LOGS[client]
    for evidence in (log, tmp_path / "recorded"):
        assert query(COUNTED, evidence) == [{"results": 3, "repeats": 2}]
    assert "counted (2 times)" in run("report", log).stdout


@pytest.mark.parametrize(("client", "repeats"), [("claude", 0), ("codex", 2), ("pi", 2)])
def test_output_that_is_cut_short_is_repeated_too_if_its_end_is_shown(tmp_path, client, repeats):
    """OpenCode's cut falls where its reading of the pipe happened to."""
    jailed_script("advised.py", tmp_path, client, "Count." + " [[run seq 30000]]" * 3)
    assert query(COUNTED, tmp_path / "home" / LOGS[client]) == [{"results": 3, "repeats": repeats}]


def test_so_is_that_of_a_command_that_fails_in_pi(tmp_path):
    jailed_script("advised.py", tmp_path, "pi", "Count." + " [[run seq 30000; exit 1]]" * 3)
    assert query(COUNTED, tmp_path / "home" / LOGS["pi"]) == [{"results": 3, "repeats": 2}]


def test_a_file_is_named_from_where_claude_codes_shell_stood(tmp_path):
    commands = ["mkdir -p a/b; seq 400 > a/b/c; cat a/b/c", "cd a && cat b/c", "cd b", "cat c"]
    jailed_script(
        "advised.py", tmp_path, "claude", "Count." + "".join(f" [[run {each}]]" for each in commands)
    )
    assert "/project/a/b/c (2 times)" in run("report", tmp_path / "home" / LOGS["claude"]).stdout


LOOKS = {
    "claude": ("Read", "file_path"),
    "codex": ("view_image", "path"),
    "opencode": ("read", "filePath"),
    "pi": ("read", "path"),
}


def pictures(folder):
    """The first and the last are the same."""
    (folder / "project").mkdir()
    colours = {f"{folder}/project/{name}.png": name == "b" for name in "abc"}
    for path, is_blue in colours.items():
        Image.new("RGB", (64, 64), "blue" if is_blue else "red").save(path)
    return list(colours)


def assert_three_pictures_and_one_repeat(evidence, tool):
    [looks] = query("FROM tool_costs", evidence)
    assert (looks["tool"], looks["results"], looks["tokens_estimated"] // 100) == (tool, 3, 45)
    assert query(COUNTED, evidence) == [{"results": 3, "repeats": 1}]


@pytest.mark.parametrize("client", LOOKS)
def test_pictures_are_counted_and_told_apart(tmp_path, client):
    tool, argument = LOOKS[client]
    looks = (f" [[call {tool} {json.dumps({argument: path})}]]" for path in pictures(tmp_path))
    jailed_script("advised.py", tmp_path, client, "Look." + "".join(looks))
    for evidence in (tmp_path / "home" / LOGS[client], tmp_path / "recorded"):
        assert_three_pictures_and_one_repeat(evidence, tool)


def test_so_they_are_in_geminis_log(tmp_path):
    pictures(tmp_path)
    jailed_script("advised_gemini.py", tmp_path, "look")
    assert_three_pictures_and_one_repeat(tmp_path / "home/.gemini/tmp", "read_file")


def test_geminis_log_shows_them(tmp_path):
    jailed_script("advised_gemini.py", tmp_path, "repeat")
    assert query(COUNTED, tmp_path / "home/.gemini/tmp") == [{"results": 3, "repeats": 2}]
