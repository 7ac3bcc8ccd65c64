"""Sessions whose replays can be worked out by hand. A token costs 10 fresh, 1 read, 12.5 written (20 for an
hour) and 50 output millionths of a dollar; above 100,000, the tiered card doubles the prompt's rates."""

from support import query
from support.pricing import MODEL, TIERED, ledger, noon_ms, with_rates

FLAT = TIERED[: TIERED.index("[[card.tier]]")]
CARDS = f"""{FLAT}
{FLAT.replace("version = 1", "")}
modifier = "fast"
{TIERED.replace("version = 1", "").replace(MODEL, "tiered")}
[[card]]
model = "no-hour"
input = 10
cache_read = 1
output = 50
"""
NOON = noon_ms("2026-09-10")


def turn(log, minute, read, written, hour=False, **fields):
    tokens = {"input_fresh": 0, "output": 0, "cache_read": read, "cache_write": written}
    log.request(**tokens | fields, cache_write_1h=written * hour, at_ms=NOON + int(minute * 60_000))


def paused(log, minutes, hour=False, between=None, **fields):
    """40,000 tokens, a pause, and 2,000 more."""
    turn(log, 0, 0, 40_000, hour)
    if between:
        between()
    kept = 40_000 if minutes <= (60 if hour else 5) else 0
    turn(log, minutes, kept, 42_000 - kept, hour, **fields)


def growing(log, *thousands, start=0, **fields):
    """A warm window, with a request a minute at each size."""
    for minute, (before, size) in enumerate(zip((0, *thousands), thousands, strict=False), start):
        turn(log, minute, before * 1000, (size - before) * 1000, **fields)


def savings(rows, scenario, *runs):
    """In millionths of a dollar."""
    return [row and row["usd_saving"] * 10**6 for row in (rows.get((name, scenario)) for name in runs)]


def actions_of(folder, **runs):
    for name, (client, write) in runs.items():
        with ledger(folder, name, client=client) as log:
            write(log)
    return {(row["client"], row["action"]): row for row in query("FROM savings", *with_rates(folder, CARDS))}
