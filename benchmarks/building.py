"""`build` against Quarto on the same figures, and against itself after an edit."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from benchmarks.timing import LEDGERPRESS, Timing, interleaved, print_row, timed

_QUARTO_PACKAGES = ("quarto", "python=3.11", "pip")
_NOTEBOOK_PACKAGES = ("ipykernel", "nbclient", "nbformat", "pyyaml", "altair", "vl-convert-python")
_BUILT = (".ledgerpress", "figures", "data/derived", "site/assets", "data/receipt.json")
_BUILT += ("paper/index.html", "paper/paper.pdf", "site/index.html")

_HEADER = """---
title: Where the money went
format:
  html: { embed-resources: true }
  typst: default
execute: { echo: false }
---

```{python}
import json, pathlib
import altair as alt
_ = alt.renderers.enable("svg")
```
"""
_FIGURE = """
@fig-{label} is drawn from its Vega-Lite file.

```{{python}}
#| label: fig-{label}
#| fig-cap: "{label}"
display(alt.renderers.get()(json.loads(pathlib.Path("{path}").read_text())), raw=True)
```
"""


def building(work: Path, rounds: int, log: Path) -> None:
    study = work / "study"
    shutil.rmtree(study, ignore_errors=True)
    timed(LEDGERPRESS, "init", study, log)
    _build(study)
    specs = sorted((study / "figures").glob("*.vl.json"))
    _place_every_figure(study, [spec.name.removesuffix(".vl.json") for spec in specs])
    document = _quarto_document(work / "document", specs)
    quarto = _install_quarto(work / "quarto")
    sides = {
        "quarto": lambda: _render(quarto, document),
        "cold": lambda: _cold(study),
        "prose": lambda: _after_a_prose_edit(study),
        "nothing": lambda: _build(study),
    }
    timings = interleaved(sides, rounds)
    print_row(f"Cold `build`, {len(specs)} figures", timings["cold"], "Quarto", timings["quarto"], 0.5)
    print_row("`build` after a prose edit", timings["prose"], "our cold build", timings["cold"], 0.3)
    print_row("`build` with nothing changed", timings["nothing"], "our cold build", timings["cold"], 0.1)


def _build(study: Path) -> Timing:
    return timed(LEDGERPRESS, "build", "-C", study)


def _cold(study: Path) -> Timing:
    for path in (study / name for name in _BUILT):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return _build(study)


def _after_a_prose_edit(study: Path) -> Timing:
    with (study / "paper" / "paper.md").open("a") as paper:
        paper.write("\nA further remark.\n")
    return _build(study)


def _place_every_figure(study: Path, names: list[str]) -> None:
    paper = study / "paper" / "paper.md"
    text = paper.read_text()
    paper.write_text(
        text + "".join(f'\n{{{{ figure("{n}") }}}}\n' for n in names if f'figure("{n}"' not in text)
    )


def _quarto_document(folder: Path, specs: list[Path]) -> Path:
    """Quarto is handed finished Vega-Lite files, so it reads no log and derives no table."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    figures = [
        _FIGURE.format(label=s.name.partition(".")[0], path=Path(shutil.copy(s, folder)).name) for s in specs
    ]
    (folder / "paper.qmd").write_text(_HEADER + "".join(figures))
    return folder / "paper.qmd"


def _install_quarto(prefix: Path) -> Path:
    if not (prefix / "bin" / "jupyter").exists():
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *_QUARTO_PACKAGES], check=True
        )
        subprocess.run(
            [prefix / "bin" / "python", "-m", "pip", "install", "-q", *_NOTEBOOK_PACKAGES], check=True
        )
    return prefix


def _render(quarto: Path, document: Path) -> Timing:
    """With no kernel kept from the round before, as a cold build has no cache."""
    environment = {**os.environ, "QUARTO_PYTHON": str(quarto / "bin" / "python")}
    command = ("micromamba", "run", "-p", quarto, "quarto", "render", document.name, "--no-execute-daemon")
    return timed(*command, env=environment, cwd=document.parent)
