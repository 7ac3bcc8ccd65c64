"""A real client runs one command three times, and whatever it adds to the results, two are repeats."""

import pytest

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


@pytest.mark.parametrize("client", ["claude", "codex", "pi"])
def test_output_that_is_cut_short_is_repeated_too(tmp_path, client):
    """OpenCode's cut falls where its reading of the pipe happened to."""
    jailed_script("advised.py", tmp_path, client, "Count." + " [[run seq 30000]]" * 3)
    assert query(COUNTED, tmp_path / "home" / LOGS[client]) == [{"results": 3, "repeats": 2}]


def test_geminis_log_shows_them(tmp_path):
    jailed_script("advised_gemini.py", tmp_path, "repeat")
    assert query(COUNTED, tmp_path / "home/.gemini/tmp") == [{"results": 3, "repeats": 2}]
