import pytest

from ledgerpress.workflows import rates, seal


@pytest.fixture(autouse=True)
def no_pricing(monkeypatch):
    """These tests seal some hundreds of times, mostly into a study that already has the card it needs."""
    monkeypatch.setattr(seal, "with_cards_pinned", lambda *_arguments: None)


@pytest.fixture
def pricing(no_pricing, monkeypatch):
    monkeypatch.setattr(seal, "with_cards_pinned", rates.with_cards_pinned)
