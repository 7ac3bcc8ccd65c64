"""The repository's sealed ledgers are what its campaign file gives, byte for byte.

A change to the lab that alters them changes the study's evidence: withdraw the old ledgers, with the reason,
and seal the new ones.
"""

import pytest

from ledgerpress.lab.simulated import MODEL_NAME
from ledgerpress.prices.cards import load_rates
from support import REPOSITORY, run


@pytest.fixture(scope="module")
def regenerated(tmp_path_factory):
    out = tmp_path_factory.mktemp("campaign")
    run("lab", REPOSITORY / "data" / "campaign.toml", "--out", out)
    return out


def test_the_campaign_regenerates_the_sealed_ledgers(regenerated):
    sealed = {path.name: path.read_bytes() for path in (REPOSITORY / "data" / "sealed").rglob("sim_*")}
    made = {path.name: path.read_bytes() for path in regenerated.glob("*.jsonl")}
    assert sorted(made) == sorted(sealed)
    assert [name for name in made if made[name] != sealed[name]] == []
    assert 0 < sum(map(len, sealed.values())) < 5_000_000


def test_the_study_is_priced_with_the_campaigns_card(regenerated):
    pinned = [
        card for card in load_rates(REPOSITORY / "data" / "rates.toml").card if card.model == MODEL_NAME
    ]
    assert pinned == list(load_rates(regenerated / "rates.toml").card)
