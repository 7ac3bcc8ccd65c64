"""Turn the logs of long AI-agent sessions into a publication that can be checked.

The names here are the public Python API. Each is imported on first use, so that the command starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ledgerpress.errors import InputError, LedgerpressError

if TYPE_CHECKING:
    from ledgerpress.evidence.writer import LedgerWriter
    from ledgerpress.workflows.api import Report, Verification, build_study, query, report, verify_study
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = "evidence.writer" if name == "LedgerWriter" else "workflows.api"
        return getattr(import_module(f"{__name__}.{home}"), name)


__all__ = [
    "InputError",
    "LedgerWriter",
    "LedgerpressError",
    "Report",
    "Verification",
    "build_study",
    "query",
    "report",
    "verify_study",
]
