from ledgerpress.lab.chat import Usage
from ledgerpress.lab.meter import Cache, Meter

# Blocks of 10 tokens are 40 characters.
CACHE = Cache(block_tokens=10, lifetime_s=60)


def test_only_whole_blocks_of_a_shared_prefix_are_read():
    meter = Meter(CACHE)
    assert meter.measure("a" * 100, 7, 0) == Usage(25, 0, 0, 7)
    assert meter.measure("a" * 100 + "b" * 61, 0, 1) == Usage(21, 20, 0, 0)


def test_a_change_loses_everything_after_it_even_if_that_is_the_same():
    meter = Meter(CACHE)
    meter.measure("a" * 200, 0, 0)
    assert meter.measure("a" * 79 + "b" + "a" * 120, 0, 1) == Usage(40, 10, 0, 0)


def test_another_prompt_in_between_does_not_evict():
    meter = Meter(CACHE)
    meter.measure("a" * 80, 0, 0)
    meter.measure("b" * 80, 0, 1)
    assert meter.measure("a" * 80, 0, 2).cache_read == 20


def test_a_block_lasts_its_lifetime_from_its_latest_use():
    meter = Meter(CACHE)
    reads = [meter.measure("a" * 40, 0, now_ms).cache_read for now_ms in (0, 59_999, 119_998, 179_998)]
    assert reads == [0, 10, 10, 0]


def test_new_blocks_can_be_billed_as_writes():
    meter = Meter(Cache(block_tokens=10, bills_writes=True))
    assert meter.measure("a" * 100, 0, 0) == Usage(5, 0, 20, 0)
    assert meter.measure("a" * 132, 0, 1) == Usage(3, 20, 10, 0)
