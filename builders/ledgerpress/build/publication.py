"""Make every output of a study in memory. A stage that fails is noted, and those that can still run do."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ledgerpress.build.layout import PAPER_PDF, READING_EDITION, VALUES_FILE
from ledgerpress.build.receipt import input_hashes, make_receipt
from ledgerpress.build.stages import Stages
from ledgerpress.build.store import Store
from ledgerpress.charts.rendered import RenderedFigure
from ledgerpress.errors import LedgerpressError
from ledgerpress.evidence.inventory import Inventory, inventory
from ledgerpress.progress import progress
from ledgerpress.study import DERIVED_DIR, FIGURES_DIR, PAPER_FILE, RECEIPT_FILE, STORY_FILE, Study

if TYPE_CHECKING:
    from ledgerpress.analysis.derived import Derived
    from ledgerpress.press.manuscript import Manuscript


@dataclass
class Publication:
    """`outputs` maps paths from the study's root to bytes. `unbuilt` has the prefixes of the rest."""

    study: Study
    inventory: Inventory
    derived: Derived
    figures: dict[str, RenderedFigure] = field(default_factory=dict)
    paper: Manuscript | None = None
    story: Manuscript | None = None
    outputs: dict[str, bytes] = field(default_factory=dict)
    problems: list[LedgerpressError] = field(default_factory=list)
    unbuilt: tuple[str, ...] = ()


def make(study: Study, use_cache: bool, strict_evidence: bool = True) -> Publication:
    """Without `use_cache` nothing is written to the study. Raises LedgerpressError if the tables fail."""
    evidence = inventory(study, strict=strict_evidence)
    return make_from(
        Stages(study, evidence, input_hashes(study, evidence), Store(study) if use_cache else None)
    )


def make_from(stages: Stages) -> Publication:
    with progress("Building", 4) as advance:
        derived, csv = stages.tables()
        publication = Publication(stages.study, stages.evidence, derived)
        publication.outputs.update({f"{DERIVED_DIR}/{name}.csv": content for name, content in csv.items()})
        advance(1)
        with _stage(publication, f"{FIGURES_DIR}/", "paper/", "site/", VALUES_FILE):
            _add_figures(publication, stages)
            advance(1)
            with _stage(publication, "paper/", VALUES_FILE):
                _add_paper(publication, stages)
            advance(1)
            with _stage(publication, "site/", VALUES_FILE):
                _add_site(publication)
            _add_values(publication)
    receipt = make_receipt(stages.evidence.seal_hash, stages.inputs, publication.outputs)
    publication.outputs[RECEIPT_FILE] = receipt.encode()
    return publication


@contextmanager
def _stage(publication: Publication, *makes: str) -> Iterator[None]:
    try:
        yield
    except LedgerpressError as error:
        publication.problems.append(error)
        publication.unbuilt += makes


def _add_figures(publication: Publication, stages: Stages) -> None:
    publication.figures = stages.figures(publication.derived)
    for name, figure in publication.figures.items():
        publication.outputs.update(
            {f"{FIGURES_DIR}/{name}.{kind}": data for kind, data in figure.files.items()}
        )


def _add_paper(publication: Publication, stages: Stages) -> None:
    study = publication.study
    if not study.path(PAPER_FILE).is_file():
        return
    from ledgerpress.press.manuscript import compose
    from ledgerpress.press.paper import pdf, reading_edition

    paper = publication.paper = compose(PAPER_FILE, study, publication.derived, publication.figures)
    page = publication.outputs[READING_EDITION] = reading_edition(paper, study)
    with _stage(publication, PAPER_PDF):
        publication.outputs[PAPER_PDF] = stages.pdf(page, lambda: pdf(paper, study))


def _add_site(publication: Publication) -> None:
    if not publication.study.path(STORY_FILE).is_file():
        return
    from ledgerpress.press.site import render_site

    publication.story, files = render_site(publication.study, publication.derived, publication.figures)
    publication.outputs.update(files)


def _add_values(publication: Publication) -> None:
    manuscripts = [manuscript for manuscript in (publication.paper, publication.story) if manuscript]
    if manuscripts and VALUES_FILE not in publication.unbuilt:
        from ledgerpress.press.manuscript import values_csv

        publication.outputs[VALUES_FILE] = values_csv(manuscripts)
