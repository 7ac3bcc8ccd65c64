"""`report --json` against ccusage, and against itself on ten times the logs."""

from __future__ import annotations

import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.timing import LEDGERPRESS, Timing, interleaved, print_row, timed

CCUSAGE = "ccusage@20.0.24"
_TOTALS = {
    "input_fresh": "inputTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheCreationTokens",
    "output": "outputTokens",
    "usd": "totalCost",
}


class Reading:
    def __init__(self, work: Path, rounds: int) -> None:
        self.work = work
        self.rounds = rounds

    def against_ccusage(self, label: str, client: str, corpus: Path, target: float) -> None:
        sides = {"ours": lambda: self._cold(corpus), "theirs": lambda: self._ccusage(client, corpus)}
        self._compare(label, interleaved(sides, self.rounds), target)

    def with_a_file_added(self, corpus: Path, target: float) -> None:
        def again() -> Timing:
            self._cold(*sorted(corpus.rglob("*.jsonl"))[:-1])
            return self._report(corpus)

        sides = {"ours": again, "theirs": lambda: self._ccusage("pi", corpus)}
        self._compare("The Pi logs again, with one file added", interleaved(sides, self.rounds), target)

    def at_scale(self, corpus: Path, tenfold: Path, target: float) -> None:
        timings = interleaved(
            {"large": lambda: self._cold(tenfold), "small": lambda: self._cold(corpus)}, self.rounds
        )
        print_row("10 GB of Pi logs, no cache", timings["large"], "our 1 GB", timings["small"], target)

    def _compare(self, label: str, timings: dict[str, list[Timing]], target: float) -> None:
        ours, theirs = (json.loads(timings[side][-1].stdout)["totals"] for side in ("ours", "theirs"))
        for name, their_name in _TOTALS.items():
            if not math.isclose(ours[name], theirs[their_name], rel_tol=0, abs_tol=0.005):
                sys.exit(f"{label}: {name} is {ours[name]}, and ccusage has {theirs[their_name]}")
        print_row(label, timings["ours"], "ccusage", timings["theirs"], target)

    def _cold(self, *logs: Path) -> Timing:
        shutil.rmtree(self.work / "cache", ignore_errors=True)
        return self._report(*logs)

    def _report(self, *logs: Path) -> Timing:
        return timed(
            LEDGERPRESS,
            "report",
            "--json",
            *logs,
            env={**os.environ, "XDG_CACHE_HOME": str(self.work / "cache")},
        )

    def _ccusage(self, client: str, corpus: Path) -> Timing:
        """Offline, with an explicit data path and an empty home, so that it reads nothing but the corpus."""
        program = self.work / "node_modules" / "ccusage" / "src" / "cli.js"
        if not program.exists():
            subprocess.run(
                ["npm", "install", "--silent", "--no-audit", "--prefix", self.work, CCUSAGE], check=True
            )
        (home := self.work / "empty-home").mkdir(exist_ok=True)
        environment = {"HOME": str(home), "PATH": os.environ["PATH"], "CLAUDE_CONFIG_DIR": str(corpus)}
        where = ("--pi-path", corpus) if client == "pi" else ()
        return timed(
            "node",
            program,
            client,
            "daily",
            "--offline",
            "--json",
            "--timezone",
            "UTC",
            *where,
            env=environment,
        )
