"""A folder of evidence as one text that a fuzzer can change, and what must hold whatever it becomes.

A line `#file NAME` starts each file. A database is its tables and rows as JSON lines. Hashes are worked out
again on unpacking, or every change would stop at the first check.
"""

import json
import re
import sqlite3
from contextlib import closing, suppress

import msgspec

from ledgerpress.errors import InputError
from ledgerpress.evidence.js_json import sha256_of
from ledgerpress.evidence.ledger import encode
from ledgerpress.readers import discovery
from ledgerpress.records import BILL_RECORDS, Record
from support.records import only

_FILE = re.compile(rb"^#file ((?:[\w-][\w.-]{0,99}/){0,8}\w[\w.-]{0,99})\n", re.MULTILINE)
_KEPT_CHARS = 120


def pack(path):
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    root = path if path.is_dir() else path.parent
    return b"".join(
        b"#file %s\n%s" % (file.relative_to(root).as_posix().encode(), _text(file)) for file in files
    )


def unpack(bundle, folder):
    _, *parts = _FILE.split(bundle)
    for name, content in zip(parts[::2], parts[1::2], strict=True):
        path = folder / name.decode()
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".db":
                _write_database(path, content)
            else:
                path.write_bytes(_rehashed(path, content))


def check_records(folder):
    """At both depths alike, a reader refuses or yields the same bill, in valid records."""
    with suppress(InputError):
        for source in discovery.discover([folder]).sources:
            assert _bill(source, bill_only=True) == _bill(source, bill_only=False)


def _bill(source, bill_only):
    try:
        records = list(discovery.read(source, bill_only))
    except InputError as refusal:
        return str(refusal)
    msgspec.json.decode(msgspec.json.encode(records), type=list[Record])
    return only(records, BILL_RECORDS)


def check_tables(folder):
    from support.tables import derive

    with suppress(InputError):
        derive([folder])


def _text(file):
    if file.suffix == ".csv":
        return file.read_bytes()
    if file.suffix == ".db":
        rows = _database_rows(file)
    else:
        content = file.read_bytes()
        rows = map(json.loads, [content] if file.suffix == ".json" else content.splitlines())
    return b"".join(json.dumps(_shortened(row), separators=(",", ":")).encode() + b"\n" for row in rows)


def _shortened(value):
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value[:16]]
    return value[:_KEPT_CHARS] if isinstance(value, str) else value


def _database_rows(file):
    with closing(sqlite3.connect(f"file:{file}?immutable=1", uri=True)) as database:
        database.row_factory = sqlite3.Row
        for (table,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            if re.search("session|message|part", table):
                for row in database.execute(f'SELECT * FROM "{table}"'):
                    cells = {name: json.loads(v) if str(v)[:1] == "{" else v for name, v in dict(row).items()}
                    yield {"table": table, "row": cells}


def _write_database(path, content):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA synchronous = OFF")
        for line in content.split(b"\n"):
            with suppress(Exception):
                table, row = json.loads(line).values()
                columns = ", ".join(f'"{name}"' for name in row)
                cells = [json.dumps(cell) if isinstance(cell, dict | list) else cell for cell in row.values()]
                database.execute(f'CREATE TABLE IF NOT EXISTS "{table}" ({columns})')
                database.execute(
                    f'INSERT INTO "{table}" ({columns}) VALUES ({",".join("?" * len(row))})', cells
                )
        database.commit()


def _rehashed(path, content):
    with suppress(Exception):
        if path.suffix == ".records":
            return b"".join(encode(_valid_records(content)))
        if b'"extractSha256"' in content:
            extract = json.loads(content)
            del extract["extractSha256"]
            return json.dumps(extract | {"extractSha256": sha256_of(extract)}).encode()
        if b'"priorRecordSha256"' in content:
            return b"".join(_chained(map(json.loads, content.splitlines())))
    return content


def _valid_records(content):
    for line in content.splitlines():
        with suppress(ValueError):
            yield msgspec.json.decode(line, type=Record)


def _chained(rows):
    prior = None
    for number, row in enumerate(rows, 1):
        row.pop("recordSha256", None)
        row |= {"ordinal": number, "priorRecordSha256": prior}
        prior = sha256_of(row)
        yield json.dumps(row | {"recordSha256": prior}).encode() + b"\n"
