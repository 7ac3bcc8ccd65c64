"""Small ledgers with round numbers, and a rate card that makes their bills easy to work out by hand."""

import itertools

from ledgerpress.evidence.writer import LedgerWriter
from ledgerpress.readers.discovery import discover, read

MODEL = "test-model"
# Dollars for a million tokens.
RATES = f"""version = 1

[[card]]
model = "{MODEL}"
source = "made up for the tests"
input = 10
cache_read = 1
cache_write = 12.5
output = 50
"""


def writer(path, run, **fields):
    seconds = itertools.count(1_780_000_000)
    return LedgerWriter(path, run, model=MODEL, clock=lambda: next(seconds), **fields)


def write_ledger(path, run, turns=3, text="Carry on.", usd=None, **fields):
    """Turn n, from 0, has 10,000 fresh, n × 10,000 cached and 1,000 output tokens: $0.15 + n × $0.01."""
    with writer(path, run, **fields) as ledger:
        for turn in range(turns):
            ledger.message("user", text)
            ledger.request(input_fresh=10_000, cache_read=10_000 * turn, output=1_000, usd=usd)
            ledger.message("assistant", "Done.")
    return path


def records_in(*paths, bill_only=False):
    return [record for source in discover(paths).sources for record in read(source, bill_only)]
