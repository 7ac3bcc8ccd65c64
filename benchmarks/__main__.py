from __future__ import annotations

import os
from pathlib import Path

import click

from benchmarks.building import building
from benchmarks.corpus import make_corpus
from benchmarks.reading import Reading
from benchmarks.real_corpus import copy_corpus
from benchmarks.relaying import relaying

SUITES = ("reading", "building", "scale", "relaying")
GB = 10**9
# Each with its size, and the targets for a first and a later run. The larger shows what is a fixed cost.
CORPORA = (("pi", 1, 1.0, 0.25), ("claude", 0.7, 1.5, 0.5), ("claude", 1.4, 1.5, 0.5))
NAMES = {"pi": "Pi", "claude": "Claude Code"}
EVIDENCE = Path(os.environ.get("LEDGERPRESS_TEST_EVIDENCE", Path(__file__).parents[2] / "shared/evidence"))
FOLDER = click.Path(path_type=Path, resolve_path=True)


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option("--work", type=FOLDER, default=".ledgerpress/bench", help="Where corpora and peers are kept.")
@click.option("--rounds", default=5, help="How many times each side runs.")
@click.option("--pi", type=FOLDER, help="A folder of real Pi sessions to make the corpus from.")
@click.option("--claude", type=FOLDER, help="The same for Claude Code, laid out as its projects folder.")
@click.option("--share", default=1.0, help="Shrink every corpus to this share of its size, for a quick look.")
def main(
    suites: tuple[str, ...], work: Path, rounds: int, pi: Path | None, claude: Path | None, share: float
) -> None:
    """Print the table in docs/performance.md. It needs npm, micromamba and 14 GB of disk.

    Real sessions are also looked for where the tests find them. With none, the corpora are simulated.
    """
    work.mkdir(parents=True, exist_ok=True)
    suites = suites or SUITES
    originals = {"pi": pi or EVIDENCE / "real/pi", "claude": claude or EVIDENCE / "real-claude-code/input"}

    def corpus(client: str, size_gb: float) -> tuple[str, Path]:
        size_gb, is_real = size_gb * share, originals[client].is_dir()
        kind = "real" if is_real else "simulated"
        folder, size_bytes = work / f"{client}-{kind}-{size_gb:g}", round(size_gb * GB)
        if is_real:
            copy_corpus(folder, size_bytes, client, originals[client])
        else:
            make_corpus(folder, size_bytes, client)
        return f"{size_gb:g} GB of {'' if is_real else 'simulated '}{NAMES[client]} logs", folder

    reading = Reading(work, rounds)
    print("| Work | Ours, s | Peer | Theirs, s | Ratio (range) | Target | Processor time, ratio", end=" ")
    print("| Our MB: largest process / all |\n| --- | ---: | --- | ---: | --- | --- | ---: | ---: |")
    if "reading" in suites:
        for client, size_gb, first, again in CORPORA:
            logs, folder = corpus(client, size_gb)
            reading.against_ccusage(logs, client, folder, first, again)
    if "building" in suites:
        building(work, rounds, min(corpus("pi", 1)[1].rglob("*.jsonl")))
    if "scale" in suites:
        reading.at_scale(corpus("pi", 1)[1], *corpus("pi", 10), 11)
    if "relaying" in suites:
        relaying(work)


main()
