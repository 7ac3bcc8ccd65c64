import json

import pytest

from ledgerpress.evidence.js_json import stringify
from support import EVIDENCE, needs_evidence


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (1.5e-05, "0.000015"),
        (1e-6, "0.000001"),
        (5e-7, "5e-7"),
        (-1.25e-10, "-1.25e-10"),
        (1e20, "100000000000000000000"),
        (1e21, "1e+21"),
        (2**70, "1.1805916207174113e+21"),
        (100.0, "100"),
        (-0.0, "0"),
        (float("inf"), "null"),
        ([True, None, 7], "[true,null,7]"),
        ('é\u2028\n\x01"\ud83d', '"é\u2028\\n\\u0001\\"\\ud83d"'),
        ({"b": 1, "10": 2, "a": 3, "2": 4, "01": 5}, '{"2":4,"10":2,"b":1,"a":3,"01":5}'),
    ],
)
def test_values_are_written_as_javascript_writes_them(value, written):
    assert stringify(value) == written


@needs_evidence
def test_every_line_that_pi_wrote_is_reproduced():
    lines = (EVIDENCE / "samples/pi/native.jsonl").read_bytes().decode().rstrip("\n").split("\n")
    assert len(lines) == 82
    assert [stringify(json.loads(line)) for line in lines] == lines
