"""Turn what stops a command into one message and an exit status."""

from __future__ import annotations

import errno
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

import click

from ledgerpress.cli.options import BAD_INPUT, INTERRUPTED
from ledgerpress.cli.output import complain
from ledgerpress.errors import LedgerpressError
from ledgerpress.formatting import escaped

_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


@contextmanager
def failures_explained() -> Iterator[None]:
    try:
        yield
    except (click.exceptions.Exit, click.exceptions.NoArgsIsHelpError):
        raise
    except click.ClickException as error:
        # It may quote a file's name, as a shell pattern gave it.
        vars(error)["message"] = escaped(error.message)
        raise
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants.
        abandon(sys.stdout)
        abandon(sys.stderr)
        raise click.exceptions.Exit(0) from None
    except KeyboardInterrupt:
        # Click would exit with 1, which here means that the verifier refused.
        raise click.exceptions.Exit(INTERRUPTED) from None
    except Exception as error:
        if (failure := _full_disk(error) or _expected(error)) is None:
            # An import that is interrupted may fail in its own way.
            if any(isinstance(cause, KeyboardInterrupt) for cause in _causes(error)):
                raise click.exceptions.Exit(INTERRUPTED) from None
            raise
        abandon(sys.stdout)
        with suppress(OSError):
            file = failure.file and escaped(failure.file)
            complain("error", str(LedgerpressError(failure.cause, failure.fix, file, failure.line)))
        abandon(sys.stderr)
        raise click.exceptions.Exit(BAD_INPUT) from None


def abandon(stream: TextIO | None) -> None:
    """Drop what cannot be written. Python would try again on its way out, and then exit with 120."""
    if stream is not None:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _expected(error: Exception) -> LedgerpressError | None:
    if isinstance(error, OSError):
        file = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes | os.PathLike) else None
        return LedgerpressError(error.strerror or str(error), "Check the path and its permissions", file)
    if isinstance(error, MemoryError):
        return LedgerpressError("there is not enough memory", "Free some, or name fewer files at a time")
    return error if isinstance(error, LedgerpressError) else None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _full_disk(error: BaseException) -> LedgerpressError | None:
    """DuckDB, Polars, SQLite and the renderers each have their own exception, but all quote the system."""
    if isinstance(error, FileNotFoundError) and "No usable temporary directory" in str(error):
        return LedgerpressError("no temporary folder can be written to", "Free some space, or set TMPDIR")
    quoting = ((cause, text) for cause in _causes(error) for text in _NO_ROOM if text in str(cause))
    if (found := next(quoting, None)) is None:
        return None
    cause, reason = found
    fix = "Free some space and run it again"
    if file := getattr(cause, "filename", None):
        return LedgerpressError(f"the disk is full ({reason})", fix, os.fsdecode(file))
    if _was_printing(cause):
        return LedgerpressError(f"the disk that the output goes to is full ({reason})", fix)
    temporary = f"If it holds the temporary folder, {tempfile.gettempdir()}, set TMPDIR to another"
    return LedgerpressError(f"a disk is full ({reason})", f"{fix}. {temporary}")


def _was_printing(error: BaseException) -> bool:
    from traceback import walk_tb

    return any(frame.f_code is click.echo.__code__ for frame, _ in walk_tb(error.__traceback__))
