"""The computed tables, detached from DuckDB: all that figures and manuscripts get to see."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from ledgerpress.analysis.spec import TableSpec


@dataclass(frozen=True)
class Derived:
    """`frames` has every published table, empty where the evidence lacks the facts. Money is Decimal.

    `specs` also describes the internal tables, so that a number's whole derivation can be shown.
    """

    frames: dict[str, pl.DataFrame]
    specs: dict[str, TableSpec]
    seal_hash: str | None = None
