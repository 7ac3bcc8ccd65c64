"""JSON as JavaScript's `JSON.stringify` writes it, for checking hashes that were taken in JavaScript.

`json.dumps` lays small numbers out differently, and the RFC 8785 libraries sort keys, so neither will do.
"""

from __future__ import annotations

import hashlib
import json
import math
import re
from decimal import Decimal

_SURROGATE = re.compile("[\ud800-\udfff]")
_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_ARRAY_LIMIT = 2**32 - 1
_EXACT_INTEGERS = 2**53


def stringify(value: object) -> str:
    """Serialise what `json.loads` returns, with no white space."""
    if isinstance(value, str):
        return _SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", json.dumps(value, ensure_ascii=False))
    if isinstance(value, dict):
        members = (
            f"{stringify(key)}:{stringify(value[key])}" for key in sorted(value, key=_index_keys_first)
        )
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(stringify, value)) + "]"
    if isinstance(value, float) or (isinstance(value, int) and abs(value) > _EXACT_INTEGERS):
        return _number(float(Decimal(value)))
    return json.dumps(value)


def sha256_of(value: object) -> str:
    return hashlib.sha256(stringify(value).encode()).hexdigest()


def _index_keys_first(key: str) -> int:
    return min(int(key), _ARRAY_LIMIT) if _ARRAY_INDEX.fullmatch(key) else _ARRAY_LIMIT


def _number(value: float) -> str:
    """ECMA-262, Number::toString: the shortest digits, written out in full from 1e-6 to below 1e21."""
    if not math.isfinite(value):
        return "null"
    if value == 0:
        return "0"
    if 1e-6 <= abs(value) < 1e21:
        return format(Decimal(repr(value)), "f").removesuffix(".0")
    digits, _, exponent = repr(value).partition("e")
    return f"{digits}e{int(exponent):+d}"
