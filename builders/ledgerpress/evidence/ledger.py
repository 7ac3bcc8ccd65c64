"""The project's own ledger: `records` as hash-chained JSON Lines. docs/ledger.md is its specification."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice, permutations
from typing import Any, get_args

import msgspec

from ledgerpress.records import Notice, Record

LEDGER_FORMAT = "ledgerpress-ledger"
LEDGER_VERSION = 1
RECORD_TYPES: dict[str, type[Record]] = {kind.__struct_config__.tag: kind for kind in get_args(Record)}

# The chain finds the line of a change, and the seal's full SHA-256 resists forgery: 128 bits are enough.
HASH_DIGITS = 32
HASH_MEMBER = re.compile(rb',"hash":"([0-9a-f]{%d})"\}' % HASH_DIGITS)
_STATED_HASH = re.compile(rb'"hash"\s*:\s*"([0-9a-f]{%d})"' % HASH_DIGITS)
# Every order of up to six conditions. Of more, only the sorted order is sure to be among them.
_ORDERS_TRIED = 720
_MEMBER_BYTES = len(b',"hash":""}') + HASH_DIGITS
_SURROGATE = re.compile("[\ud800-\udfff]")


def link(previous: bytes, body: bytes) -> bytes:
    """The hash of a line whose bytes before the hash member are `body`."""
    return hashlib.sha256(previous + body).hexdigest()[:HASH_DIGITS].encode()


class Chain:
    """Turns JSON objects into ledger lines, each bound to all that came before it."""

    def __init__(self) -> None:
        self.last_hash = b""

    def header(self) -> bytes:
        return self.line(msgspec.json.encode({"format": LEDGER_FORMAT, "version": LEDGER_VERSION}))

    def line(self, json_object: bytes) -> bytes:
        body = json_object[:-1]
        self.last_hash = link(self.last_hash, body)
        return _with_hash(body, self.last_hash) + b"\n"


def to_json(record: Record) -> bytes:
    """A record as the ledger holds it: without the place it was read from."""
    if record.line is not None or record.part:
        record = msgspec.structs.replace(record, line=None, part=0)
    try:
        return msgspec.json.encode(record)
    except UnicodeEncodeError:
        text = json.dumps(msgspec.to_builtins(record), ensure_ascii=False, separators=(",", ":"))
        return _SURROGATE.sub("\ufffd", text).encode()


def encode(records: Iterable[Record]) -> Iterator[bytes]:
    """The lines of a ledger that holds `records`."""
    chain = Chain()
    yield chain.header()
    for record in records:
        yield chain.line(to_json(record))


def follow_chain(lines: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes, Notice | None]]:
    """Yield each numbered line, with a notice if the chain does not vouch for it.

    A line that was only reformatted is yielded as it was written. The chain picks up again after a break,
    so that one change is reported once and where it is.
    """
    # After a break, either the line's text or its hash may be the original, or the line may be an insertion.
    candidates: tuple[bytes, ...] = (b"",)
    for number, raw in lines:
        line = raw.rstrip()
        member = HASH_MEMBER.fullmatch(line, max(0, len(line) - _MEMBER_BYTES))
        body = line[:-_MEMBER_BYTES]
        computed = tuple(link(previous, body) for previous in candidates)
        if member and member[1] in computed:
            candidates = (member[1],)
            yield number, line, None
            continue
        if restored := _as_written(line, candidates):
            candidates = (restored[1],)
            yield number, restored[0], None
            continue
        stated = member or _STATED_HASH.search(line)
        candidates = (stated[1] if stated else computed[0], computed[0], candidates[0])
        is_whole = raw.endswith(b"\n") or bool(stated and (line.endswith(b"}") or HASH_MEMBER.search(line)))
        yield number, line, _break_at(number, has_hash=bool(stated), is_whole=is_whole)


def _as_written(line: bytes, previous_hashes: tuple[bytes, ...]) -> tuple[bytes, bytes] | None:
    """The line before it was reformatted, and its hash, if that hash proves the values to be the same."""
    try:
        members = json.loads(line, object_pairs_hook=_without_repeats)
        if isinstance(members, dict) and isinstance(stated := members.pop("hash", None), str):
            for json_object in _standard_spellings(members):
                if any(link(previous, json_object[:-1]).decode() == stated for previous in previous_hashes):
                    return _with_hash(json_object[:-1], stated.encode()), stated.encode()
    except (ValueError, OverflowError, RecursionError):
        pass
    return None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("parsers disagree on which of two equal keys stands")
    return members


def _standard_spellings(members: dict[str, Any]) -> Iterator[bytes]:
    """Each way in which `to_json` could have written these members."""
    kind = RECORD_TYPES.get(str(members.get("type")))
    order = ("type", *kind.__struct_encode_fields__) if kind else ("format", "version")
    ordered = {name: members[name] for name in (*order, *members) if name in members}
    yield msgspec.json.encode(ordered)
    # JavaScript and jq write 2.0 as 2, and data frames write 2 as 2.0.
    ordered |= {
        name: float(value) if "usd" in name else int(value)
        for name, value in ordered.items()
        if type(value) in (int, float) and value == int(value)
    }
    yield msgspec.json.encode(ordered)
    if isinstance(conditions := ordered.get("conditions"), dict):
        for items in islice(permutations(sorted(conditions.items())), _ORDERS_TRIED):
            yield msgspec.json.encode(ordered | {"conditions": dict(items)})


def _with_hash(body: bytes, digits: bytes) -> bytes:
    return b'%b,"hash":"%b"}' % (body, digits)


def _break_at(number: int, has_hash: bool, is_whole: bool) -> Notice:
    if not is_whole:
        message = "the last line is cut short, as in a ledger that is still being written"
        return Notice(kind="torn", message=message, line=number)
    why = (
        "this line was changed or moved, or one before it was removed" if has_hash else "the line has no hash"
    )
    return Notice(kind="damage", message=f"the hash chain breaks here: {why}", line=number)


def json_schema() -> dict[str, Any]:
    """The JSON Schema of one line of a ledger."""
    references, definitions = msgspec.json.schema_components(list(RECORD_TYPES.values()))
    for definition in definitions.values():
        del definition["properties"]["line"], definition["properties"]["part"]
    header = {
        "description": "The first line.",
        "properties": {"format": {"const": LEDGER_FORMAT}, "version": {"const": LEDGER_VERSION}},
        "required": ["format", "version"],
    }
    unknown = {
        "description": "A type that this version does not know. It is chained like any other, and skipped.",
        "properties": {"type": {"type": "string", "not": {"enum": list(RECORD_TYPES)}}},
        "required": ["type"],
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"One line of a ledgerpress ledger, version {LEDGER_VERSION}",
        "type": "object",
        "properties": {"hash": {"type": "string", "pattern": f"^[0-9a-f]{{{HASH_DIGITS}}}$"}},
        "required": ["hash"],
        "anyOf": [{"$ref": "#/$defs/Header"}, *references, {"$ref": "#/$defs/Unknown"}],
        "$defs": {"Header": header, **definitions, "Unknown": unknown},
    }
