import hashlib
import json

import pytest

from support import run
from support.studies import copy_of_passing_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return copy_of_passing_study(tmp_path_factory)


def explained(study, name):
    return json.loads(run("explain", "-C", study, name, "--json").stdout)


def test_a_value_leads_to_its_query_its_files_and_its_sentences(study):
    [file] = (study / "data/sealed").rglob("first.jsonl")
    found = explained(study, "arms.long.usd")
    assert (found["value"], found["shown"], found["grades"]) == (0.66, "$0.66", ["recorded"])
    [evidence] = found["evidence"]
    assert (evidence["run"], evidence["file"]) == ("first", file.relative_to(study).as_posix())
    assert evidence["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
    assert 1 <= evidence["first_line"] < evidence["last_line"] <= file.read_bytes().count(b"\n")
    assert found["queries"][0]["table"] == "arms"
    assert "_priced" in [query["table"] for query in found["queries"]]
    assert [(place["file"], place["line"]) for place in found["printed"]] == [
        ("paper/paper.md", 3),
        ("paper/paper.md", 7),
    ]


def test_the_terminal_shows_the_same_trail(study):
    shown = run("explain", "-C", study, "(arms.long.usd - arms.short.usd) | usd").stdout
    for fact in ("= $0.35", "arms.short.usd = 0.31", "recorded", "second.jsonl", "SHA-256", "Query for arms"):
        assert fact in shown


@pytest.mark.parametrize(
    ("name", "kind", "line"), [("runs", "table", 10), ("figures.cost_anatomy", "figure", 14)]
)
def test_a_table_or_a_figure_is_explained(study, name, kind, line):
    found = explained(study, name)
    assert (found["kind"], found["printed"][0]["line"]) == (kind, line)
    assert {evidence["run"] for evidence in found["evidence"]} == {"first", "second"}


@pytest.mark.parametrize(
    ("name", "said"),
    [("arms.lnog.usd", "`long`"), ("rusn", "`runs`"), ("", "error"), ("a }} {{ b", "one expression")],
)
def test_an_unknown_name_is_bad_input(study, name, said):
    assert said in run("explain", "-C", study, name, expect=2).stderr
