"""Opens a SQLite database without changing it, or anything beside it."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.readers.lines import (
    DECOMPRESSION_ERRORS,
    EXPANSION_ALLOWANCE_BYTES,
    MAX_EXPANSION_RATIO,
    open_log,
)
from ledgerpress.scratch import scratch_folder

SQLITE_MAGIC = b"SQLite format 3\0"
SESSION_TABLES = frozenset({"session", "session_v2", "message", "part", "session_message", "event"})

_WAL_MODE = 2
_CHUNK_BYTES = 2**20


def companions(path: Path) -> dict[str, Path]:
    """The write-ahead log and its index, where they exist, by their endings."""
    packing = path.suffix if path.suffix in (".gz", ".zst") else ""
    database = path.resolve() if path.is_symlink() else path
    name = database.name.removesuffix(packing)
    return {
        ending: file
        for ending in ("-wal", "-shm")
        for file in (database.with_name(name + ending), database.with_name(name + ending + packing))
        if file.is_file() and not file.is_symlink()
    }


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the database. Raises sqlite3.Error if it cannot be read.

    Even in read-only mode SQLite creates `-wal` and `-shm` files and writes to the second, so each state
    of those files has a way in of its own.
    """
    with path.open("rb") as stream:
        header = stream.read(20)
    beside = companions(path)
    with ExitStack() as stack:
        connection = None
        if header.startswith(SQLITE_MAGIC):
            if header[18:19] != bytes([_WAL_MODE]):
                connection = _open(path, "mode=ro")
            elif "-wal" not in beside:
                stack.enter_context(_unchanging(path))
                connection = _open(path, "immutable=1")
            elif "-shm" in beside:
                connection = _open_shared(path)
        if connection is None:
            copy = stack.enter_context(scratch_folder()) / "copy.db"
            _unpack(path, copy)
            if "-wal" in beside:
                _unpack(beside["-wal"], copy.with_name("copy.db-wal"))
            connection = _open(copy, "mode=ro")
        yield stack.enter_context(closing(connection))


def cannot_be_read(path: Path, why: object) -> InputError:
    fix = "If it is a copy, make it again with OpenCode closed, or with its -wal file beside it"
    return InputError(f"the database cannot be read ({why})", fix, path)


def fault_in_file(path: Path, error: sqlite3.Error) -> str:
    """What is wrong with the database itself. Raises InputError if it is a lock or a failing disk."""
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith("SQLITE_CORRUPT"):
        return "the database is damaged"
    if name == "SQLITE_ERROR" and str(error).startswith("no such column"):
        return f"the database is of an unknown version ({error})"
    raise cannot_be_read(path, error) from None


def tables(connection: sqlite3.Connection) -> set[str]:
    names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    return {name.decode("utf-8", "replace") for (name,) in names} & SESSION_TABLES


def columns(connection: sqlite3.Connection, table: str) -> set[str]:
    """Of one of `SESSION_TABLES`. Empty if it is absent."""
    return {row[1].decode("utf-8", "replace") for row in connection.execute(f"PRAGMA table_info({table})")}


def _open(path: Path, options: str) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?{options}", uri=True, isolation_level=None)
    connection.text_factory = bytes
    try:
        connection.execute("BEGIN")
        tables(connection)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _open_shared(path: Path) -> sqlite3.Connection | None:
    try:
        return _open(path, "mode=ro&readonly_shm=1")
    except sqlite3.OperationalError:
        return None


@contextmanager
def _unchanging(path: Path) -> Iterator[None]:
    """An immutable database is read without locks, so a write by the client could tear the reading."""
    before = path.stat()
    yield
    after = path.stat()
    if (before.st_mtime_ns, before.st_size) != (after.st_mtime_ns, after.st_size):
        raise InputError("the database changed while it was being read", "Try again", path)


def _unpack(path: Path, target: Path) -> None:
    room_bytes = max(EXPANSION_ALLOWANCE_BYTES, MAX_EXPANSION_RATIO * path.stat().st_size)
    with target.open("wb") as copy:
        try:
            with open_log(path) as stream:
                while chunk := stream.read(_CHUNK_BYTES):
                    room_bytes -= copy.write(chunk)
                    if room_bytes < 0:
                        cause = f"the file expands past the limit of {MAX_EXPANSION_RATIO} times its size"
                        raise InputError(cause, "If it is a real database, decompress it first", path)
        except DECOMPRESSION_ERRORS:
            raise InputError("the compressed data is cut short or damaged", "Copy it again", path) from None
