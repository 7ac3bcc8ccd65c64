"""`init` in a folder that is already in use."""

from support import query, run
from support.ledgers import write_ledger


def test_a_repository_keeps_its_files_and_a_killed_init_is_not_in_the_way(tmp_path, pricing):
    write_ledger(tmp_path / "logs/one.jsonl", "one")
    (tmp_path / "README.md").write_text("Mine.")
    (tmp_path / ".gitignore").write_text("logs/")
    (tmp_path / ".github").mkdir()
    write_ledger(tmp_path / ".ledgerpress/draft/data/sealed/data/0123456789ab/left.jsonl", "left behind")
    run("init", tmp_path, tmp_path)
    assert (tmp_path / "README.md").read_text() == "Mine."
    assert (tmp_path / ".gitignore").read_text().splitlines()[:2] == ["logs/", ".ledgerpress/"]
    assert (tmp_path / ".github/workflows/verify.yml").is_file()
    assert query("SELECT run FROM runs", "-C", tmp_path) == [{"run": "one"}]


def test_a_failed_init_takes_back_the_folders_that_it_made(tmp_path):
    run("init", tmp_path / "a/b", tmp_path / "absent", expect=2)
    assert list(tmp_path.iterdir()) == []
