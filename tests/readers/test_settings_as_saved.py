"""`study.toml` as editors save it."""

import pytest

from ledgerpress.errors import InputError
from ledgerpress.study import load_study

CLEAN = 'title = "Café"\n\n[figures.bill]\ngrade = "reported"\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(" = ", "\xa0=\xa0").encode(),
        CLEAN.replace("title", "Title").replace("reported", "Reported").encode(),
    ],
)
def test_it_reads_as_the_clean_file_does(content, tmp_path):
    (tmp_path / "study.toml").write_bytes(content)
    config = load_study(tmp_path).config
    assert (config.title, config.figures["bill"].grade) == ("Café", "reported")


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("subtitle = “Curly”", "straight quotes"),
        ("budget_tokens = 251,520", "thousands separator"),
        ("quote_transcripts = True", "lower case"),
        ("; a remark", "start it with #"),
    ],
)
def test_what_toml_forbids_is_named_with_its_line(line, fix, tmp_path):
    (tmp_path / "study.toml").write_text(f"version = 1\n{line}\n", "utf-8")
    with pytest.raises(InputError, match=f"study.toml:2: .*{fix}"):
        load_study(tmp_path)
