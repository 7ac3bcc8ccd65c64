from __future__ import annotations

from pathlib import Path

import click

from benchmarks.building import building
from benchmarks.corpus import make_corpus
from benchmarks.reading import Reading

SUITES = ("reading", "building", "scale")
GB = 10**9
FOLDER = click.Path(path_type=Path, resolve_path=True)


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option("--work", type=FOLDER, default=".ledgerpress/bench", help="Where corpora and peers are kept.")
@click.option("--rounds", default=5, help="How many times each side runs.")
@click.option("--pi", type=FOLDER, help="1 GB of Pi logs to use in place of a simulated corpus.")
@click.option("--pi-tenfold", type=FOLDER, help="10 GB of the same.")
@click.option("--claude", type=FOLDER, help="300 MB of Claude Code logs, in a folder that holds projects/.")
def main(
    suites: tuple[str, ...],
    work: Path,
    rounds: int,
    pi: Path | None,
    pi_tenfold: Path | None,
    claude: Path | None,
) -> None:
    """Print the table in docs/performance.md. It needs npm, micromamba and 12 GB of disk."""
    work.mkdir(parents=True, exist_ok=True)
    suites = suites or SUITES
    pi = pi or make_corpus(work / "pi", GB, "pi")
    reading = Reading(work, rounds)
    print("| Work | Ours, s | Peer | Theirs, s | Ratio (range) | Target | Our MB: largest process / all |")
    print("| --- | ---: | --- | ---: | --- | --- | ---: |")
    if "reading" in suites:
        claude = claude or make_corpus(work / "claude", 3 * GB // 10, "claude")
        reading.against_ccusage("1 GB of Pi logs, no cache", "pi", pi, 0.8)
        reading.against_ccusage("300 MB of Claude Code logs, no cache", "claude", claude, 1.0)
        reading.with_a_file_added(pi, 0.3)
    if "building" in suites:
        building(work, rounds, min(pi.rglob("*.jsonl")))
    if "scale" in suites:
        reading.at_scale(pi, pi_tenfold or make_corpus(work / "pi-tenfold", 10 * GB, "pi"), 11)


main()
