"""A rate card with a tier, and ledgers whose times a test sets itself."""

import datetime

from support.ledgers import MODEL, RATES, writer

# A token costs 10 fresh, 1 read, 12.5 written and 50 output millionths of a dollar; above 100,000, twice
# that for the prompt and 75 for output.
TIERED = f"""{RATES}cache_write_1h = 20
cache_lifetime_s = 300

[[card.tier]]
above = 100000
input = 20
cache_read = 2
cache_write = 25
output = 75
"""

__all__ = ["MODEL", "TIERED", "ledger", "noon_ms", "with_rates"]


def noon_ms(day):
    return int(datetime.datetime.fromisoformat(f"{day}T12:00:00+00:00").timestamp() * 1000)


def ledger(folder, run="a", **fields):
    return writer(folder / "logs" / f"{run}.jsonl", run, **fields)


def with_rates(folder, rates=TIERED):
    """The arguments that name the folder's logs and these rates."""
    (folder / "rates.toml").write_text(rates, encoding="utf-8")
    return folder / "logs", "--rates", folder / "rates.toml"
