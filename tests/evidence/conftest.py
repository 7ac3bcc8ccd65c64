import pytest

from ledgerpress.workflows import rates, seal


@pytest.fixture(autouse=True)
def no_pricing(monkeypatch):
    """These tests seal some hundreds of times, mostly into a study that already has the card it needs."""
    monkeypatch.setattr(seal, "pin_rates", lambda *_arguments: None)


@pytest.fixture
def pricing(no_pricing, monkeypatch):
    monkeypatch.setattr(seal, "pin_rates", rates.pin_rates)
