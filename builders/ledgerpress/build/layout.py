"""Which of a study's files are its sources, and which places belong to the build."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import PurePosixPath

from ledgerpress.analysis.memory.questions import exam_files
from ledgerpress.files import read_text
from ledgerpress.study import (
    CONFIG_FILE,
    DERIVED_DIR,
    FIGURES_DIR,
    OWN_CHARTS_DIR,
    OWN_TABLES_DIR,
    PAPER_FILE,
    RATES_FILE,
    RECEIPT_FILE,
    STORY_FILE,
    Study,
)

READING_EDITION = "paper/index.html"
PAPER_PDF = "paper/paper.pdf"
VALUES_FILE = f"{DERIVED_DIR}/values.csv"
BUILT_DIRS = (DERIVED_DIR, FIGURES_DIR, "paper", "site")

_REFERENCES_FILE = "paper/references.toml"
_IMAGE_SUFFIXES = (".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp")
_SITE_ASSETS = "site/assets/"


def source_files(study: Study) -> list[str]:
    """Every file that a build reads, evidence aside, from the study's root."""
    named = [CONFIG_FILE, RATES_FILE, PAPER_FILE, STORY_FILE, _REFERENCES_FILE, *exam_files(study)]
    named += [scenario.rates for scenario in study.config.reprice.values() if scenario.rates]
    builders = [
        f"{folder}/{path.name}"
        for folder, pattern in ((OWN_TABLES_DIR, "*.sql"), (OWN_CHARTS_DIR, "*.py"))
        for path in study.path(folder).glob(pattern)
    ]
    names = {PurePosixPath(name).as_posix() for name in (*named, *builders, *_images(study))}
    return sorted(name for name in names if study.path(name).is_file())


def built_files(study: Study) -> list[str]:
    """What is on disk in the build's places and is no source, whoever put it there."""
    names = {name for folder in BUILT_DIRS for name in files_under(study, folder)}
    if os.path.lexists(study.root / RECEIPT_FILE):
        names.add(RECEIPT_FILE)
    return sorted(name for name in names.difference(source_files(study)) if not _is_litter(name))


def files_under(study: Study, folder: str) -> Iterator[str]:
    """A link counts as a file, and is not followed."""
    for parent, folders, files in os.walk(study.path(folder)):
        links = [name for name in folders if (study.root / parent / name).is_symlink()]
        for name in files + links:
            yield (study.root / parent / name).relative_to(study.root).as_posix()


def _images(study: Study) -> list[str]:
    manuscripts = [path for name in (PAPER_FILE, STORY_FILE) if (path := study.path(name)).is_file()]
    text = "".join(map(read_text, manuscripts))
    return [
        name
        for folder in ("paper", "site")
        for name in files_under(study, folder)
        if name.lower().endswith(_IMAGE_SUFFIXES)
        and not name.startswith(_SITE_ASSETS)
        and PurePosixPath(name).name in text.replace("%20", " ")
    ]


def _is_litter(name: str) -> bool:
    """What editors and file managers leave behind, and nobody publishes."""
    base = PurePosixPath(name).name
    return base in (".DS_Store", "Thumbs.db", ".gitkeep") or base.endswith(("~", ".swp"))
