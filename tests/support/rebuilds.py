"""One rebuild of the passing study, for tests whose change cannot alter what a rebuild gives."""

from dataclasses import replace
from functools import cache

from ledgerpress.build.receipt import input_hashes
from ledgerpress.build.stages import Stages
from ledgerpress.evidence.inventory import inventory
from ledgerpress.gates import audit
from ledgerpress.study import load_study

_really_rebuild = audit.rebuild


@cache
def rebuilt(folder):
    return _really_rebuild(load_study(folder))


def leave_only_tables(monkeypatch, study):
    """Make builds quick, for a test that looks at no figure and no manuscript."""
    monkeypatch.setattr(Stages, "figures", lambda *_arguments: {})
    for manuscript in ("paper/paper.md", "site/story.md"):
        (study / manuscript).unlink()


def reuse_rebuild(monkeypatch, original):
    """Let `verify` reuse the rebuild of `original` for any study with exactly its inputs."""

    def rebuild(study):
        inputs = [input_hashes(one, inventory(one, strict=False)) for one in (study, load_study(original))]
        return replace(rebuilt(original), study=study) if inputs[0] == inputs[1] else _really_rebuild(study)

    monkeypatch.setattr(audit, "rebuild", rebuild)
