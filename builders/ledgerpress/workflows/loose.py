"""Logs that are in no study: find them, price them and open their tables."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence, Set
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from ledgerpress import plugins
from ledgerpress.analysis.definitions import definitions
from ledgerpress.analysis.tables import Inputs, Tables, open_tables
from ledgerpress.errors import InputError, ToolchainError
from ledgerpress.files import cache_folder, decode_text, shown
from ledgerpress.prices.book import PriceBook
from ledgerpress.prices.cards import load_rates
from ledgerpress.prices.offers import load_price_lists
from ledgerpress.readers.lines import read_head
from ledgerpress.study import Config, Study
from ledgerpress.warehouse.database import NamedSource, Reading
from ledgerpress.warehouse.ingest import size_bytes
from ledgerpress.warehouse.packing import Depth, converter
from ledgerpress.workflows.search import Findings, is_first_search, remembering_logs, search

# The lab leaves the card for its invented model under this name, beside its ledgers.
RATES_BESIDE_LOGS = "rates.toml"
# A quiz leaves the questions that it made under this one.
EXAM_BESIDE_LOGS = "exam.toml"
# Auditing text takes about a second for every few megabytes, which a summary should not wait for.
_LARGE_BYTES = 16 * 2**20
_PACKS, _ROWS = "packs", "rows"


@dataclass(frozen=True)
class Logs:
    """What was found under `paths`. `usual` pairs each with its client, if the user named none."""

    paths: Sequence[Path]
    inputs: Inputs
    executor: Executor | None = None
    usual: Sequence[tuple[str, Path]] = ()
    rates: Path | None = None

    @property
    def arguments(self) -> list[str]:
        """How a command that is typed in any folder would name them."""
        options = {"--model": self.inputs.study.config.model, "--rates": self.rates and self.rates.absolute()}
        folders = [folder for _, folder in self.usual] or self.paths
        paths = list(dict.fromkeys(str(path.absolute()) for path in folders))
        return paths + [f"{flag}={value}" for flag, value in options.items() if value]

    @cached_property
    def is_large(self) -> bool:
        return is_large(self.inputs.entries)

    def holding(self, names: Set[str]) -> Logs:
        """Only the sources that have one of these files."""
        entries = [entry for entry in self.inputs.entries if not names.isdisjoint(entry.names)]
        return replace(self, inputs=replace(self.inputs, entries=entries))

    @contextmanager
    def open(self, eager: bool = False, depth: Depth = Depth.TEXT, summed: bool = False) -> Iterator[Tables]:
        """`eager` says that more than the bill will be asked for, and `summed` that runs' sums will do."""
        reading = Reading(depth, eager, executor=self.executor)
        if folder := cache_folder():
            # Rows that were derived from text may quote it.
            is_indexed = summed and eager and depth is not Depth.TEXT
            reading = replace(reading, cache=folder / _PACKS, index=folder / _ROWS if is_indexed else None)
        with remembering_logs(), open_tables(self.inputs, reading) as tables:
            yield tables


def sizes_bytes(entries: Iterable[NamedSource]) -> Iterator[int]:
    return (size_bytes(entry.source) for entry in entries)


def is_large(entries: Iterable[NamedSource]) -> bool:
    return any(so_far > _LARGE_BYTES for so_far in accumulate(sizes_bytes(entries)))


def forget_logs() -> None:
    """Empty the private index. It has titles and first prompts, under hashes that name no one log."""
    if folder := cache_folder():
        for part in (_PACKS, _ROWS):
            shutil.rmtree(folder / part, ignore_errors=True)


def find_logs(
    paths: Sequence[Path],
    model: str | None = None,
    rates: Path | None = None,
    executor: Executor | None = None,
) -> Logs:
    if not paths:
        raise InputError("no logs were named", "Name a file or a folder")
    return logs_from(search(paths, absolute=bool(executor)), model, rates, executor)


def logs_from(findings: Findings, model: str | None, rates: Path | None, executor: Executor | None) -> Logs:
    return Logs(findings.paths, _inputs(findings, model, rates), executor, findings.usual, rates)


def warm_up() -> None:
    """Do ahead of need what opening any logs takes."""
    definitions(_topics())
    # Later, the prices that were used are remembered.
    if is_first_search():
        load_price_lists()
    else:
        converter()


def _topics() -> tuple[str, ...]:
    return tuple(each.name for each in plugins.outside("topics"))


def _holds_rates(path: Path) -> bool:
    """Other programs keep rates under the same name."""
    return bool(
        re.search(
            r"^\s*(\[\[\s*(card|alias)\b|(card|alias)\s*=\s*\[)", decode_text(read_head(path)), re.MULTILINE
        )
    )


def _is_exam(path: Path) -> bool:
    return path.name == EXAM_BESIDE_LOGS and b"[[question]]" in read_head(path)


def _rates_beside(findings: Findings) -> list[Path]:
    named = [path for path in findings.found.unrecognised if path.name == RATES_BESIDE_LOGS]
    # A search of the usual folders lists only logs.
    if findings.usual:
        named += filter(Path.is_file, (path / RATES_BESIDE_LOGS for path in findings.paths))
    return list(filter(_holds_rates, named))


def _inputs(findings: Findings, model: str | None, rates: Path | None) -> Inputs:
    found, beside = findings.found, _rates_beside(findings)
    # Of equally fitting cards the first stands, so --rates comes ahead of any found among the logs.
    books = [load_rates(path) for path in filter(None, [rates, *beside])]
    return Inputs(
        Study(Path(os.devnull), Config(model=model, topics=_topics())),
        [NamedSource(source, tuple(map(shown, source.files)), model=model) for source in found.sources],
        PriceBook.of(books),
        unrecognised=[
            shown(path)
            for path in found.unrecognised
            if not (path in beside or path.absolute() in findings.titles or _is_exam(path))
        ],
        unreadable=found.unreadable_names(),
        titles={run: title for kept in findings.titles.values() for run, title in kept.items()},
    )


def open_logs(
    paths: Sequence[Path],
    model: str | None = None,
    rates: Path | None = None,
    executor: Executor | None = None,
    eager: bool = False,
) -> AbstractContextManager[Tables]:
    return find_logs(paths, model, rates, executor).open(eager)


@contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """An executor on the Dask scheduler at `address`, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ToolchainError("--scheduler needs Dask", "Install ledgerpress with its `dask` extra") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {address}", "Check the address") from None
    with client:
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]
