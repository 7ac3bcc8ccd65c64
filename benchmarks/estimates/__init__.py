"""How wrong what-ifs are: run one workload under two settings, and predict one bill from the other run."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import ledgerpress
from ledgerpress.workflows.lab import lab

HERE = Path(__file__).parent
# A setting is a list of edits to campaign.toml.
Edits = Mapping[str, str]


def compacting(tokens: int, keeps_tokens: int = 20_000, policy: str = "compact") -> Edits:
    options = f'options."{policy}" = {{ keep_recent = {keeps_tokens / tokens} }}'
    return {"budget_tokens = 1000000": f"budget_tokens = {tokens}", '"append"': f'"{policy}"\n{options}'}


SHORT_BREAKS = {"break_every = 45": "break_every = 10", "break_s = 4000": "break_s = 900"}
# The lab's cache has one kind of write, so a longer lifetime comes with a dearer card.
FOR_AN_HOUR = {
    "[cache]": "[cache]\nlifetime_s = 3600",
    "cache_write = 6.25": "cache_write = 10",
    "cache_write = 12.5": "cache_write = 20",
}
SETTINGS: dict[str, Edits] = {
    "never compacts": {},
    **{f"compacts at {k}k": compacting(k * 1000) for k in (50, 100, 150, 180, 200)},
    "compacts at 100k, keeping 50k": compacting(100_000, 50_000),
    "clears results": {'"append"': '"clearing.py"'},
    **{f"clears, and compacts at {k}k": compacting(k * 1000, policy="clearing.py") for k in (100, 150)},
    "starts afresh": {'"append"': '"afresh.py"'},
    "five-minute cache": SHORT_BREAKS,
    "one-hour cache": SHORT_BREAKS | FOR_AN_HOUR,
}
# What was run, the scenario that it is replayed under, and the setting which that stands for.
PREDICTIONS = (
    ("five-minute cache", "cache_1h", "one-hour cache"),
    *(("never compacts", f"compact_{k}k", f"compacts at {k}k") for k in (50, 100, 200)),
    ("never compacts", "compact_100k", "compacts at 100k, keeping 50k"),
    *(("compacts at 150k", f"compact_{k}k", f"compacts at {k}k") for k in (50, 100, 150, 200)),
    ("compacts at 100k", "compact_150k", "compacts at 150k"),
    ("compacts at 100k", "compact_800k", "never compacts"),
    *(("clears results", f"compact_{k}k", f"clears, and compacts at {k}k") for k in (100, 150)),
    ("never compacts", "under_tier", "compacts at 180k"),
    ("never compacts", "fresh_start", "starts afresh"),
)


@dataclass(frozen=True)
class Prediction:
    recorded: str
    scenario: str
    actual: str
    usd_recorded: Decimal
    usd_predicted: Decimal
    usd_actual: Decimal

    @property
    def error(self) -> Decimal:
        return self.usd_predicted / self.usd_actual - 1


def predictions(work: Path) -> Iterator[Prediction]:
    runs = {name: _run(work / name, edits) for name, edits in SETTINGS.items()}
    bills = {name: ledgerpress.query("SELECT usd FROM totals", logs).item() for name, logs in runs.items()}
    savings = {
        name: dict(ledgerpress.query("SELECT scenario, usd_saving FROM what_if", runs[name]).rows())
        for name in {recorded for recorded, _, _ in PREDICTIONS}
    }
    for recorded, scenario, actual in PREDICTIONS:
        predicted = bills[recorded] - savings[recorded][scenario]
        yield Prediction(recorded, scenario, actual, bills[recorded], predicted, bills[actual])


def _run(folder: Path, edits: Edits) -> Path:
    campaign = (HERE / "campaign.toml").read_text("utf-8")
    for old, new in edits.items():
        campaign = campaign.replace(old, new)
    folder.mkdir(parents=True)
    (folder / "campaign.toml").write_text(campaign, "utf-8")
    for policy in ("afresh.py", "clearing.py"):
        shutil.copy(HERE / policy, folder)
    lab(folder / "campaign.toml", folder / "runs")
    return folder / "runs"
