"""The order in which the PDF prints blocks. Heights are in pages."""

import pytest

from ledgerpress.press.paper.floats import Block, reading_order

KINDS = {"t": "text", "c": "continues", "h": "heading", "f": "float", "l": "long table"}


@pytest.mark.parametrize(
    ("blocks", "order"),
    [
        pytest.param("t.3 f.5 t.1", [0, 1, 2], id="a figure that fits stays put"),
        pytest.param("t.6 f.5 t.2 t.3 t.1", [0, 2, 3, 1, 4], id="text fills the page first"),
        pytest.param("t.6 f.5 f.1 t.5", [0, 3, 1, 2], id="figures keep their order"),
        pytest.param("t.6 f.5 t.45 c.1", [0, 2, 3, 1], id="a list stays with its lead-in"),
        pytest.param("t.6 f.5 h.05 t.4", [0, 2, 3, 1], id="a heading stays with its text"),
        pytest.param("t.6 h.05 f.5 t.1", [0, 1, 2, 3], id="a figure under a heading stays there"),
        pytest.param("t.6 f.5 l.9", [0, 1, 2], id="a long table is not passed"),
        pytest.param("t.6 f.5 f.6 f.6 t.1", [0, 1, 4, 2, 3], id="no more than two wait"),
    ],
)
def test_floats(blocks, order):
    assert reading_order([Block(KINDS[each[0]], float(each[1:])) for each in blocks.split()], 0) == order
