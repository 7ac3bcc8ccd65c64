"""Start a study from logs: seal them, and write a paper and a story that use only what they support."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from ledgerpress.build.receipt import input_hashes
from ledgerpress.build.stages import Stages
from ledgerpress.build.store import Store
from ledgerpress.charts.catalog import figure_names, plan
from ledgerpress.errors import InputError
from ledgerpress.evidence.inventory import inventory
from ledgerpress.files import write_whole
from ledgerpress.gates.evidence import cost_differences
from ledgerpress.press.scenes import supported
from ledgerpress.study import CACHE_DIR, CONFIG_FILE, PAPER_FILE, STORY_FILE, Study, load_study
from ledgerpress.workflows.seal import Sealed, seal

_STARTER = Path(__file__).with_name("starter")
_RUNS_LISTED = 20

_WRITTEN = {CONFIG_FILE: "study.toml.in", PAPER_FILE: "paper.md.in", STORY_FILE: "story.md.in"}
_COPIED = {
    "README.md": "README.md.in",
    "Makefile": "Makefile.in",
    "verify.py": "verify.py.in",
    ".gitignore": "gitignore.in",
    ".gitattributes": "gitattributes.in",
    ".github/workflows/verify.yml": "verify.yml.in",
    ".github/workflows/pages.yml": "pages.yml.in",
}
_OWNED = sorted({name.partition("/")[0] for name in (*_WRITTEN, *_COPIED)} | {"data", CACHE_DIR})


def init(
    folder: Path,
    paths: Sequence[Path],
    *,
    redact: bool = False,
    arm: str | None = None,
    model: str | None = None,
    rates: Path | None = None,
    accept_damage: bool = False,
) -> Sealed:
    """Make a study in `folder`, or leave it as it was and raise InputError."""
    is_new = not folder.exists()
    for name in _OWNED:
        if (folder / name).exists() or (folder / name).is_symlink():
            fix = "Name a new folder, or add evidence to a study with `ledgerpress seal`"
            raise InputError("this already exists, and init replaces nothing", fix, folder / name)
    try:
        _write(folder, CONFIG_FILE, {"differing_costs": []})
        sealed = seal(
            folder, paths, arm=arm, redact=redact, accept_damage=accept_damage, model=model, rates=rates
        )
        facts = _what_the_evidence_supports(load_study(folder))
        for name in _WRITTEN:
            _write(folder, name, facts)
        for name, starter in _COPIED.items():
            write_whole(folder / name, (_STARTER / starter).read_bytes())
        (folder / "verify.py").chmod(0o755)
    except BaseException:
        _take_back(folder, is_new)
        raise
    if facts["differing_costs"]:
        warning = f"some recorded costs differ from the rate card's; {CONFIG_FILE} allows that, so review it"
        return replace(sealed, notices=[*sealed.notices, warning])
    return sealed


def _what_the_evidence_supports(study: Study) -> dict[str, Any]:
    evidence = inventory(study)
    derived, _ = Stages(study, evidence, input_hashes(study, evidence), Store(study)).tables()
    totals = derived.frames["totals"].to_dicts()
    if not totals:
        raise InputError("the evidence holds no run", "Name logs or results as well")
    return {
        "grades": [row["grade"] for row in totals],
        "grades_with_breaks": [row["grade"] for row in totals if row["cache_breaks"]],
        "surcharged": any(row["usd_surcharge"] for row in totals),
        "runs_listed": _RUNS_LISTED,
        "many_runs": derived.frames["runs"].height > _RUNS_LISTED,
        "figures": [name for name in figure_names(study) if plan(study, derived, name)],
        "scenes": supported(derived),
        "differing_costs": list(cost_differences(derived)),
    }


def _write(folder: Path, name: str, facts: dict[str, Any]) -> None:
    # The manuscripts are Jinja themselves, so the starter's own marks differ. No log text goes into them.
    starter = jinja2.Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
        loader=jinja2.FileSystemLoader(_STARTER),
    )
    write_whole(folder / name, starter.get_template(_WRITTEN[name]).render(facts).encode())


def _take_back(folder: Path, is_new: bool) -> None:
    for path in [folder] if is_new else [folder / name for name in _OWNED]:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif path.exists():
            path.unlink()
