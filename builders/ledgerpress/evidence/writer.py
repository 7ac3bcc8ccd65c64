"""Record a run from your own harness, as a ledger that every ledgerpress command reads."""

from __future__ import annotations

import json
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from ledgerpress import records
from ledgerpress.errors import InputError
from ledgerpress.evidence.ledger import Chain, to_json
from ledgerpress.records import MAIN_CONTEXT, Record, measure

_DECODER: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


class LedgerWriter:
    """One run, written to a new file a line at a time. Call the methods in the order that things happen.

    Each method returns the key of what it wrote, by which later rows refer to it. Further keyword arguments
    are fields of the record, as `ledgerpress.records` defines them. A value that the format does not allow
    raises InputError and writes nothing. `clock` gives seconds since the Unix epoch.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        run: str,
        *,
        arm: str | None = None,
        model: str | None = None,
        client: str = "harness",
        grade: records.Grade = "recorded",
        clock: Callable[[], float] = time.time,
        **fields: Any,
    ) -> None:
        self.path = Path(path)
        self.run = run
        self._model = model
        self._clock = clock
        self._chain = Chain()
        self._position = 0
        self._last_role: dict[str, str] = {}
        self._tools: dict[str, str] = {}
        self._in_use = threading.RLock()
        fields = {"started_ms": self._now_ms(), **fields}
        opening = self._checked(records.Run(run=run, arm=arm, client=client, grade=grade, **fields))
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._file = self.path.open("xb")
        except FileExistsError:
            raise InputError("a ledger is never overwritten", "Choose a new file name", path) from None
        self._append(self._chain.header() + self._chain.line(opening))

    def request(
        self, *, input_fresh: int, output: int, cache_read: int = 0, cache_write: int = 0, **fields: Any
    ) -> str:
        """A provider call, written before its reply. `input_fresh` leaves out cached tokens."""
        after = self._last_role.get(fields.get("context", MAIN_CONTEXT), "start")
        tokens = {"input_fresh": input_fresh, "cache_read": cache_read, "cache_write": cache_write}
        fields = {"model": self._model, "preceded_by": after, "output": output, **tokens, **fields}
        return self.event(records.Request, **fields)

    def message(self, role: records.Role, text: str, **fields: Any) -> str:
        size_bytes, digest = measure(text)
        key = self.event(
            records.Message, role=role, text=text, size_bytes=size_bytes, digest=digest, **fields
        )
        if role != "system":
            self._last_role[fields.get("context", MAIN_CONTEXT)] = role
        return key

    def tool_call(self, tool: str, arguments: Mapping[str, Any] | None = None, **fields: Any) -> str:
        as_json = None if arguments is None else json.dumps(dict(arguments), ensure_ascii=False, default=str)
        key = self.event(records.ToolCall, tool=tool, arguments=as_json, **fields)
        self._tools[key] = tool
        return key

    def tool_result(self, call: str, text: str, status: records.ResultStatus = "ok", **fields: Any) -> str:
        if call not in self._tools:
            raise InputError("the result is of no known call", "Pass what tool_call() returned", self.path)
        return self.message("tool_result", text, call=call, tool=self._tools[call], status=status, **fields)

    def rotation(
        self,
        kind: records.RotationKind,
        removed: Iterable[str] = (),
        *,
        summary: str | None = None,
        recoverable: bool = False,
        **fields: Any,
    ) -> str:
        """The messages in `removed` left the window, perhaps for a `summary`.

        Returns the summary's key if there is one, so that a later rotation can remove it in turn.
        """
        subjects = tuple(removed)
        place = {name: fields[name] for name in ("context", "at_ms") if name in fields}
        key = self.event(records.Rotation, kind=kind, **fields)
        if subjects:
            state = "recoverable" if recoverable else "absent"
            self.event(records.Visibility, subjects=subjects, state=state, **place)
        if summary is None:
            return key
        note = {"text": summary, "size_bytes": measure(summary)[0], "covers": subjects, "rotation": key}
        return self.event(records.Note, kind="summary", **note, **place)

    def event(self, record_type: Callable[..., Record], /, **fields: Any) -> str:
        """Any event of `ledgerpress.records`, with its run, key, position and time filled in."""
        with self._in_use:
            self._position += 1
            # The chain's state is unique to this point of this ledger, and the same in any copy of it.
            key = self._chain.last_hash[:20].decode()
            filled = {"run": self.run, "key": key, "position": self._position, "at_ms": self._now_ms()}
            self.write(record_type(**{**filled, **fields}))
        return str(fields.get("key", key))

    def write(self, record: Record) -> None:
        """Any record, as it is given."""
        checked = self._checked(record)
        with self._in_use:
            self._append(self._chain.line(checked))

    def close(self) -> None:
        if not self._file.closed:
            os.fsync(self._file.fileno())
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _now_ms(self) -> int:
        return round(self._clock() * 1000)

    def _append(self, lines: bytes) -> None:
        self._file.write(lines)
        self._file.flush()

    def _checked(self, record: Record) -> bytes:
        try:
            encoded = to_json(record)
            _DECODER.decode(encoded)
            _check_amounts(record)
        except (ValueError, TypeError) as error:
            cause = f"the {type(record).__name__} is not valid ({error})"
            raise InputError(cause, "Correct the value; nothing was written", self.path) from None
        return encoded


def _check_amounts(record: Record) -> None:
    for name, value in msgspec.structs.asdict(record).items():
        # JSON has no NaN, and writing null would turn a harness's fault into "unknown".
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(f"`{name}` is {value}")
    if isinstance(record, records.Request):
        for part, whole in (("cache_write_1h", "cache_write"), ("reasoning", "output")):
            if (getattr(record, part) or 0) > (getattr(record, whole) or 0):
                raise ValueError(f"`{part}` is part of `{whole}`, so it cannot be larger")
