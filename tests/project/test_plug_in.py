"""The example plug-in, installed with pip, used through the real command."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support import REPOSITORY, run, write_jsonl
from support.lab import campaign_file, ledger_rows
from support.studies import append


@pytest.fixture
def site(tmp_path):
    source = shutil.copytree(REPOSITORY / "examples/plug-in", tmp_path / "source")
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    subprocess.run([*pip, "--target", tmp_path / "site", source], check=True, capture_output=True)
    return tmp_path / "site"


@pytest.fixture
def log(tmp_path):
    """Of 400 tokens of output, 100 are reasoning."""
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 200,
        "completion_tokens_details": {"reasoning_tokens": 50},
    }
    reply = {"object": "chat.completion", "created": 1_790_000_000, "model": "gpt-5.5", "usage": usage}
    return write_jsonl(tmp_path / "responses.jsonl", [{"id": f"chatcmpl-{n}"} | reply for n in (1, 2)])


def command(site, *arguments, expect=0):
    """In a process of its own, since plug-ins are looked for once."""
    environment = os.environ | {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}
    result = subprocess.run(
        [sys.executable, "-m", "ledgerpress", *arguments], env=environment, capture_output=True, text=True
    )
    assert result.returncode == expect, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_its_reader_and_table_work_and_no_cache_outlives_its_code(site, log):
    def share():
        return json.loads(
            command(site, "query", "--format", "json", "SELECT reasoning_share FROM reasoning", log)
        )

    assert share() == [{"reasoning_share": 0.25}]
    reader = site / "ledgerpress_completions/reader.py"
    reader.write_text(reader.read_text().replace("usage.completion_tokens,", "2 * usage.completion_tokens,"))
    assert share() == [{"reasoning_share": 0.125}]


def test_its_tables_may_use_any_column_names_under_a_filter(site, log, tmp_path):
    sql = "-- Each call.\nSELECT run, key AS call_id, at_ms FROM log_requests ORDER BY ALL"
    (site / "ledgerpress_completions/tables/calls.sql").write_text(sql)
    command(site, "report", log, "--since", "2020-01-01", "--out", tmp_path / "out")
    assert (tmp_path / "out/index.html").exists()


def test_its_policy_runs_in_the_lab_and_the_ledger_names_its_code(site, tmp_path):
    command(site, "lab", campaign_file(tmp_path, "drop-newest"), "--out", tmp_path / "runs")
    (ledger,) = (tmp_path / "runs").glob("*.jsonl")
    assert {row["kind"] for row in ledger_rows(ledger, "rotation")} == {"slide"}
    assert "ledgerpress-completions==1.0" in str(ledger_rows(ledger, "run")[0]["conditions"])


@pytest.mark.long
def test_a_study_shows_its_figure_and_records_that_it_was_used(site, log, tmp_path):
    study = tmp_path / "study"
    command(site, "init", study, log)
    append(study / "paper/paper.md", '\n{{ figure("reasoning", caption="Reasoning in the output.") }}\n')
    append(study / "site/story.md", '\n{{ scene("reasoning") }}\n')
    command(site, "build", "-C", study)
    command(site, "verify", "-C", study)
    for page in ("figures/reasoning.svg", "site/index.html"):
        assert "How much of the output was reasoning" in (study / page).read_text()
    used = json.loads((study / "data/receipt.json").read_bytes())["built_by"]["plugins"]
    assert [(each["kind"], each["name"], each["release"]) for each in used] == [
        ("readers", "completions", "ledgerpress-completions==1.0"),
        ("topics", "reasoning", "ledgerpress-completions==1.0"),
    ]
    assert "a plug-in that is no part of ledgerpress" in (study / "paper/index.html").read_text()

    drawing = site / "ledgerpress_completions/figures/reasoning.py"
    drawing.write_text(drawing.read_text().replace("How much of", "What part of"))
    command(site, "build", "-C", study)
    assert "What part of the output" in (study / "figures/reasoning.svg").read_text()
    assert "no reader of it is installed" in run("build", "-C", study, expect=2).stderr
