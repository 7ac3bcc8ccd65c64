"""Awkward inputs, and those that once broke a reader; also a short seeded run of the fuzzer's own changes."""

import random
from pathlib import Path

import pytest

from support import bundles, mutations
from support.fold_runs import harness_session, write_run

CASES = sorted(Path(__file__).with_name("cases").glob("*.txt"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_a_saved_case_is_read_or_refused(case, tmp_path):
    bundles.unpack(case.read_bytes(), tmp_path)
    assert any(tmp_path.iterdir())
    bundles.check_records(tmp_path)


def test_a_changed_run_folder_is_read_or_refused(tmp_path):
    log = harness_session()
    log.fold("f", "brief", [log.peek("f", "text")])
    log.compact("summary")
    bundle = bundles.pack(write_run(tmp_path / "seed", log))
    for seed in range(100):
        bundles.unpack(mutations.mutate(bundle, random.Random(seed)), tmp_path / str(seed))
        bundles.check_records(tmp_path / str(seed))
