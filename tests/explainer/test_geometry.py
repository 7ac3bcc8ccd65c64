"""Axes and label placement, on seeded random input."""

import itertools
import random

import pytest

from ledgerpress.press.scenes import geometry, labels


@pytest.mark.parametrize("largest", [0, 0.0004, 0.07, 1, 7, 99.5, 184_915, 10**12])
def test_an_axis_holds_its_largest_value_and_its_ticks_differ(largest):
    axis = geometry.value_axis(largest, geometry.dollars_tick, whole=False)
    places, texts = zip(*axis.ticks, strict=True)
    assert 0 <= axis.right(largest) <= geometry.SIDE and places[-1] <= geometry.SIDE
    assert 3 <= len(set(texts)) == len(places) <= 7


@pytest.mark.parametrize("seed", range(8))
def test_labels_keep_off_each_other_and_the_points(seed):
    chance = random.Random(seed)
    points = [(chance.randrange(300, 900), chance.choice([0, 125, 250, 1000])) for _ in range(8)]
    widths = [chance.uniform(30, 110) for _ in points]
    plots = [(560, 320), (820, 320)]
    spots = labels.place(points, widths, plots)
    for width, height in plots:
        centres = [(x * width / 1000, y * height / 1000) for x, y in points]
        texts = [
            (x + spot.left, y + spot.top + 2, x + spot.left + wide, y + spot.top + 14)
            for (x, y), spot, wide in zip(centres, spots, widths, strict=True)
        ]
        marks = [(x - 4, y - 4, x + 4, y + 4) for x, y in centres]
        for one, other in (*itertools.combinations(texts, 2), *itertools.product(texts, marks)):
            assert min(one[2], other[2]) <= max(one[0], other[0]) or min(one[3], other[3]) <= max(
                one[1], other[1]
            )
        assert all(
            left >= -2 and right <= width + 14 and bottom <= height for left, _, right, bottom in texts
        )


def test_a_label_keeps_clear_of_a_mark_that_is_not_its_own():
    # The right is the first choice, and there the label would end 11 px short of the second mark.
    first, _ = labels.place([(300, 500), (464, 500)], [60, 60], [(500, 320)])
    assert first.left + 60 < 82 - 15 or abs(first.top + 8) > 16


def test_only_points_that_would_hide_each_other_are_nudged():
    points = [(500, 1000), (500, 1000), (500, 1000), (100, 400), (900, 400)]
    spread = labels.spread(points, (250, 250))
    assert spread[0] == points[0] and spread[3:] == points[3:]
    assert [(x, y / 4) for x, y in spread[1:3]] == [(500, 250 - 6), (500, 250 - 12)]
