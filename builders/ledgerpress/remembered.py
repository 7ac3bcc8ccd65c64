"""Answers that are kept between runs: what a look at a file found, for as long as the file is unchanged.

Nothing is kept or recalled outside `remembering`, which only commands over loose logs enter.
"""

from __future__ import annotations

import os
import time
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from pathlib import Path
from typing import Generic, ParamSpec, TypeVar

import msgspec
from msgspec import UNSET, UnsetType

from ledgerpress.files import write_whole
from ledgerpress.fingerprint import fingerprint

P = ParamSpec("P")
T = TypeVar("T")

KEEP_UNUSED_DAYS = 14
# A file system's clock ticks at least this often, or every two seconds if its times are whole seconds.
_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


class _Answer(msgspec.Struct, array_like=True, gc=False):
    stamp: str
    day: int
    value: msgspec.Raw


class _Memory(msgspec.Struct):
    answers: dict[str, _Answer]
    has_changed: bool = False


_memory: ContextVar[_Memory | None] = ContextVar("memory", default=None)


def file_stamp(path: Path, wait: bool = False) -> str | None:
    """What any later change to the file would alter. None if it changed too lately, or nothing is kept.

    A program can restore a file's size and time of modification, but not its time of change.
    With `wait`, a file that has only just changed is given one tick to settle.
    """
    if _memory.get() is None:
        return None
    now_ns, stat = time.time_ns(), os.stat(path)  # noqa: PTH116
    tick_ns = _TICK_NS if stat.st_ctime_ns % 10**9 else _COARSE_TICK_NS
    if (unsettled_ns := stat.st_ctime_ns + tick_ns - now_ns) > 0:
        if not wait or unsettled_ns > _TICK_NS:
            return None
        time.sleep(unsettled_ns / 1e9)
        return file_stamp(path)
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """For a function of nothing but its arguments and the files among them. It returns no transcript text."""
    decoder = cache(lambda: msgspec.json.Decoder(typing.get_type_hints(function)["return"]))
    name = f"{function.__module__}.{function.__qualname__}"

    @wraps(function)
    def recall(*arguments: P.args, **options: P.kwargs) -> T:
        if options or _memory.get() is None:
            return function(*arguments, **options)
        return typing.cast(
            T, recalled((name, *arguments), decoder(), lambda: function(*arguments, **options))
        )

    return recall


def recalled(question: tuple[object, ...], decoder: msgspec.json.Decoder[T], work_out: Callable[[], T]) -> T:
    known = Recollection(question, decoder)
    return known.keep(work_out()) if known.value is UNSET else known.value


class Recollection(Generic[T]):
    """`value` is the answer that was given before, or UNSET if a file in the question has changed since."""

    def __init__(self, question: tuple[object, ...], decoder: msgspec.json.Decoder[T]) -> None:
        self.value: T | UnsetType = UNSET
        self._memory = memory = _memory.get()
        self._stamp = _stamp_of(question) if memory else None
        if memory is None or self._stamp is None:
            return
        parts = [os.fspath(part) if isinstance(part, Path) else part for part in question]
        self._key = fingerprint(ascii(parts))
        if (answer := memory.answers.get(self._key)) and answer.stamp == self._stamp:
            if answer.day != _today():
                answer.day, memory.has_changed = _today(), True
            with suppress(msgspec.MsgspecError):
                self.value = decoder.decode(answer.value)

    def keep(self, value: T) -> T:
        """It stands for the files as they were when the question was put."""
        self.value = value
        if self._memory and self._stamp is not None:
            # A name that is not valid Unicode cannot be written down.
            with suppress(ValueError):
                written = msgspec.Raw(msgspec.json.encode(value))
                self._memory.answers[self._key] = _Answer(self._stamp, _today(), written)
                self._memory.has_changed = True
        return value


@contextmanager
def remembering(file: Path, code: str) -> Iterator[None]:
    """`file` is replaced in one step, so of two runs at once the later one's answers stand."""
    memory = _load(file, code)
    token = _memory.set(memory)
    try:
        yield
    finally:
        _memory.reset(token)
    if memory.has_changed:
        oldest = _today() - KEEP_UNUSED_DAYS
        answers = {key: answer for key, answer in memory.answers.items() if answer.day >= oldest}
        with suppress(OSError):
            content = msgspec.json.encode(_Memory(answers))
            write_whole(
                file, [fingerprint(code, content).encode(), b"\n", content], durable=False, mode=0o600
            )


def _load(file: Path, code: str) -> _Memory:
    with suppress(OSError, ValueError, msgspec.MsgspecError):
        checksum, _, content = file.read_bytes().partition(b"\n")
        if checksum.decode() == fingerprint(code, content):
            return msgspec.json.decode(content, type=_Memory)
    return _Memory({})


def _stamp_of(question: tuple[object, ...]) -> str | None:
    try:
        stamps = [file_stamp(part) for part in question if isinstance(part, Path)]
    except OSError:
        return None
    return None if None in stamps else " ".join(map(str, stamps))


def _today() -> int:
    return int(time.time()) // 86_400
