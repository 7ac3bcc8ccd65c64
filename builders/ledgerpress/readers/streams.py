"""Streams that undo Zstandard and UTF-16, a little at a time."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from typing import IO, Any

import zstandard

# Four bytes of Zstandard can stand for 128 KiB, so this much input never yields more than 32 MiB.
_ZSTANDARD_STEP_BYTES = 2**10
_STEP_BYTES = 2**16


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size


def from_gzip(stream: io.BufferedIOBase) -> io.BufferedReader[Any]:
    """Take each piece as it comes, so that a stream cut short gives all that it has before it fails."""
    return io.BufferedReader(_Chunks(iter(lambda: stream.read1(_STEP_BYTES), b"")), _STEP_BYTES)


def from_zstandard(compressed: IO[bytes]) -> io.BufferedReader[Any]:
    """Unlike the library's own reader, this raises EOFError when the last frame is cut short."""
    return io.BufferedReader(_Chunks(_zstandard_chunks(compressed)), _STEP_BYTES)


def from_utf16(encoded: IO[bytes]) -> io.BufferedReader[Any]:
    """As UTF-8. Windows PowerShell writes UTF-16 when output is redirected to a file."""
    texts = codecs.iterdecode(iter(lambda: encoded.read(_STEP_BYTES), b""), "utf-16", "replace")
    return io.BufferedReader(_Chunks(text.encode() for text in texts), _STEP_BYTES)


def _zstandard_chunks(compressed: IO[bytes]) -> Iterator[bytes]:
    decompressor = zstandard.ZstdDecompressor()
    frame, piece = None, b""
    while piece := piece or compressed.read(_ZSTANDARD_STEP_BYTES):
        frame = frame or decompressor.decompressobj()
        yield frame.decompress(piece)
        frame, piece = (None, frame.unused_data) if frame.eof else (frame, b"")
    if frame:
        raise EOFError
