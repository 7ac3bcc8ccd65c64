"""`study.toml`, typed and validated, and the places that a study keeps things."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr

from ledgerpress import identifiers
from ledgerpress.errors import InputError
from ledgerpress.files import inside, real_path
from ledgerpress.records import Count, Grade
from ledgerpress.settings import load_settings

STUDY_VERSION = 2

# Names end up in file names and in manuscript expressions.
Name = Annotated[str, Meta(pattern=r"\A[A-Za-z][A-Za-z0-9_-]{0,79}\Z")]
Hue = Literal["blue", "vermilion", "green", "indigo", "orange", "pink", "olive", "sky", "wine", "slate"]
TABLE_NAME = r"(?!log_)[a-z][a-z0-9_]*"
TableName = Annotated[str, Meta(pattern=rf"\A(?!values\Z){TABLE_NAME}\Z")]
Text = Annotated[str, Meta(min_length=1)]


class Section(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """Unknown keys are refused, so that a misspelt rule cannot be ignored in silence."""


def _respell(section: Section, key: str, read: Callable[[str], str | None]) -> None:
    """Give an identifier its usual spelling. One that cannot be read stays as typed, and is warned of."""
    if typed := getattr(section, key):
        force_setattr(section, key, read(typed) or typed)


class Author(Section, kw_only=True, frozen=True):
    name: Text
    affiliation: str | None = None
    orcid: str | None = None

    def __post_init__(self) -> None:
        _respell(self, "orcid", identifiers.orcid)


class External(Section, kw_only=True, frozen=True):
    """Evidence that may not be redistributed. `file` defaults to the last part of the URL.

    With `table` it is any CSV, JSON or Parquet, read as the table of that name.
    """

    url: Text
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-fA-F]{64}\Z")]
    file: str | None = None
    arm: str | None = None
    credit: str | None = None
    table: TableName | None = None


class Arm(Section, kw_only=True, frozen=True):
    """`id` is the arm as the evidence spells it, where that differs from its name here.

    `reported_in` is the key of the reference that its reported runs were typed in from.
    """

    label: str | None = None
    id: str | None = None
    reported_in: str | None = None
    color: Hue | None = None


class NamedRun(Section, kw_only=True, frozen=True):
    """`id` is the run as the evidence spells it. `arm` moves it to another arm."""

    id: str | None = None
    label: str | None = None
    arm: str | None = None
    reported_in: str | None = None


class Excluded(Section, kw_only=True, frozen=True):
    run: Text
    reason: Text


class Selection(Section, kw_only=True, frozen=True):
    """A figure or scene drawn for some runs only. Empty lists select everything."""

    chart: Name | None = None
    arms: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    grade: Grade | None = None
    channel: str | None = None
    comparisons: tuple[str, ...] = ()
    title: str | None = None


class Compare(Section, kw_only=True, frozen=True):
    """The first arm against the second in one `measure`, of the runs or of the rows of a sealed `table`.

    `by` is the column whose values the arms are. With `pair_by`, runs that agree on it are paired.
    """

    name: Name
    arms: tuple[Text, Text]
    measure: Text
    pair_by: Text | tuple[Text, ...] = ()
    by: Text = "arm"
    table: TableName | None = None
    channel: Text | None = None
    grade: Grade | None = None
    level: Annotated[float, Meta(ge=0.5, le=0.9999)] = 0.95

    @property
    def pairing(self) -> tuple[str, ...]:
        return (self.pair_by,) if isinstance(self.pair_by, str) else self.pair_by


class Reprice(Section, kw_only=True, frozen=True):
    """A counterfactual bill: the same tokens under another card file, model or date."""

    rates: str | None = None
    model: str | None = None
    date: datetime.date | None = None


class Exam(Section, kw_only=True, frozen=True):
    """Paths, from the study's folder, of the questions and of answers that are already graded."""

    questions: str | None = None
    answers: str | None = None


class Tools(Section, kw_only=True, frozen=True):
    """Which calls count as what, as `tool` or `tool:action`. None keeps the defaults for known clients."""

    peek: tuple[str, ...] | None = None
    transcript_read: tuple[str, ...] | None = None
    store_read: tuple[str, ...] | None = None
    store_write: tuple[str, ...] | None = None
    file_read: tuple[str, ...] | None = None


class Retired(Section, kw_only=True, frozen=True):
    phrase: Text
    reason: Text
    instead: str | None = None


class PrintedTogether(Section, kw_only=True, frozen=True):
    """The column `value` is never printed without the column `needs` of the same row beside it."""

    value: Text
    needs: Text
    reason: str | None = None


class Required(Section, kw_only=True, frozen=True):
    statement: Text
    where: tuple[Literal["paper", "story"], ...] = ("paper",)
    reason: str | None = None


class Wording(Section, kw_only=True, frozen=True):
    """Edits to the list of words that may stand only inside a claim."""

    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    refuse_comparisons: bool = False


class Redact(Section, kw_only=True, frozen=True):
    """Names that `--redact` keeps, although they are not known to be public."""

    keep: tuple[Text, ...] = ()


class Allowed(Section, kw_only=True, frozen=True):
    """A privacy, cost or label finding that the authors accept, by the `finding` id that `verify` prints."""

    finding: Text
    reason: Text


class Config(Section, kw_only=True, frozen=True):
    version: int = 1
    title: str = "Untitled study"
    subtitle: str | None = None
    description: str | None = None
    authors: tuple[Author, ...] = ()
    date: datetime.date | None = None
    license: str | None = None
    doi: str | None = None
    url: str | None = None
    keywords: tuple[str, ...] = ()
    attachments: tuple[Text, ...] = ()
    citation_style: Text | None = None
    model: str | None = None
    priced_on: datetime.date | None = None
    budget_tokens: Count | None = None
    quote_transcripts: bool = False
    label_runs_by_start: bool = False
    topics: tuple[str, ...] = ()
    external: tuple[External, ...] = ()
    arms: dict[Name, Arm] = field(default_factory=dict)
    runs: dict[Name, NamedRun] = field(default_factory=dict)
    excluded: tuple[Excluded, ...] = ()
    figures: dict[Name, Selection] = field(default_factory=dict)
    reprice: dict[Name, Reprice] = field(default_factory=dict)
    compare: tuple[Compare, ...] = ()
    exam: Exam = Exam()
    tools: Tools = Tools()
    retired: tuple[Retired, ...] = ()
    print_together: tuple[PrintedTogether, ...] = ()
    companion: tuple[PrintedTogether, ...] = ()
    required: tuple[Required, ...] = ()
    wording: Wording = Wording()
    allow: tuple[Allowed, ...] = ()
    redact: Redact = Redact()

    @property
    def has_journal_markup(self) -> bool:
        """Version 2 gave a meaning to dollar signs and to headings of appendices, once plain text."""
        return self.version >= 2

    @property
    def pairs(self) -> tuple[PrintedTogether, ...]:
        """`companion` is another name for `print_together`."""
        return self.print_together + self.companion

    def __post_init__(self) -> None:
        _respell(self, "doi", identifiers.doi)
        _respell(self, "url", identifiers.address)

    def run_id(self, name: str) -> str:
        """The run as the evidence spells it, given its short name or that id itself."""
        return (self.runs[name].id or name) if name in self.runs else name

    def arm_name(self, sealed: str) -> str:
        """What the study calls the arm that the evidence spells so. An `id` comes before a name."""
        return next((name for name, arm in self.arms.items() if (arm.id or name) == sealed), sealed)

    def arm_meant(self, written: str) -> str:
        """The arm that study.toml means by a word. Here a name comes before an `id`."""
        return written if written in self.arms else self.arm_name(written)


CONFIG_FILE = "study.toml"
SEALED_DIR = "data/sealed"
EXTERNAL_DIR = "data/external"
WITHDRAWN_DIR = "data/withdrawn"
RATES_FILE = "data/rates.toml"
DERIVED_DIR = "data/derived"
RECEIPT_FILE = "data/receipt.json"
FIGURES_DIR = "figures"
OWN_TABLES_DIR = "builders/tables"
OWN_CHARTS_DIR = "builders/charts"
PAPER_FILE = "paper/paper.md"
REFERENCES_FILE = "paper/references.toml"
BIBTEX_FILE = "paper/references.bib"
STORY_FILE = "site/story.md"
CACHE_DIR = ".ledgerpress"
_NAME_A_STUDY = "Name a study with -C DIR, or start one with `ledgerpress init DIR LOGS`"


@dataclass(frozen=True)
class Study:
    root: Path
    config: Config

    def path(self, relative: str) -> Path:
        """A path inside the study. One that leads outside, by `..` or by a link, is refused."""
        return inside(self.root, relative)


def load_study(folder: Path, if_absent: str = _NAME_A_STUDY) -> Study:
    """`if_absent` is what to tell the user to do where there is no study."""
    root = real_path(folder)
    if not (root / CONFIG_FILE).is_file():
        raise InputError(f"there is no {CONFIG_FILE} here", if_absent, folder)
    return Study(root, load_settings(inside(root, CONFIG_FILE), Config, STUDY_VERSION, CONFIG_FILE))
