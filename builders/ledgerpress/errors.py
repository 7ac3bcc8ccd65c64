"""Failures that a user can act on. The command line prints them as one message, with no traceback."""

from __future__ import annotations

from os import PathLike


class LedgerpressError(Exception):
    """An expected failure: where it is, what caused it and what to do."""

    def __init__(
        self, cause: str, fix: str = "", file: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        # All four go to Exception so that the error survives the trip back from a worker process.
        super().__init__(cause, fix, file, line)
        self.cause = cause
        self.fix = fix
        self.file = None if file is None else str(file)
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        # A full stop after a list would seem part of its last name.
        parts = (part if ":\n" in part else part.rstrip(".") + "." for part in (self.cause, self.fix) if part)
        sentences = " ".join(parts)
        return f"{place}: {sentences}" if place else sentences


class InputError(LedgerpressError):
    """A log, a setting, a manuscript or an argument is wrong."""


class ToolchainError(LedgerpressError):
    """The machine lacks something, such as Pango, an optional extra or disk space."""
