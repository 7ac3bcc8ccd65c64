"""If a fact survives one compaction with probability f, the pipeline must find that f^k survive k."""

from math import sqrt

import pytest

from support import query, run
from support.lab import campaign_file

# Shane Conner, "Rotation and Retention", 2026: the table of compounding loss, for k = 1, 2, 4 and 8.
PUBLISHED = {
    0.9: {1: 0.90, 2: 0.81, 4: 0.66, 8: 0.43},
    0.7: {1: 0.70, 2: 0.49, 4: 0.24, 8: 0.058},
    0.5: {1: 0.50, 2: 0.25, 4: 0.06, 8: 0.004},
}
SEEDS = 12
# Nothing is asked for again, so no fact is ever refreshed. A stage brings five facts on average.
STUDY = {"stages": 40, "questions": 0, "check_every": 0, "correct_every": 0, "file_tokens": 100}
# At least half of a run's facts arrive early enough to meet eight compactions.
FACTS = SEEDS * 100


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survival")
    for fidelity in PUBLISHED:
        for seed in range(SEEDS):
            campaign = campaign_file(
                folder,
                seed=seed,
                budget_tokens=1900 if fidelity == 0.9 else 1400,
                habits={"summary_fidelity": fidelity},
                staged_study={"study": STUDY},
                options={"compact": {"keep_recent": 0.3, "summary_limit": 0.7}},
                arms={f"f{fidelity * 100:.0f}": {"workload": "study", "rotation": "compact"}},
            )
            run("lab", campaign, "--out", folder / "runs" / f"{fidelity}-{seed}")
    rows = query("select arm, compactions, runs, survival from arm_survival", folder / "runs")
    return {(int(row["arm"][1:]) / 100, row["compactions"]): row for row in rows}


@pytest.mark.parametrize("fidelity", PUBLISHED)
@pytest.mark.parametrize("compactions", [1, 2, 4, 8])
def test_survival_agrees_with_the_published_table(measured, fidelity, compactions):
    expected = PUBLISHED[fidelity][compactions]
    standard_error = sqrt(expected * (1 - expected) / FACTS)
    assert measured[fidelity, 1]["runs"] == SEEDS
    assert float(measured[fidelity, compactions]["survival"]) == pytest.approx(
        expected, abs=3 * standard_error
    )
