"""Take nothing out. The run goes past its budget and stops at the wall."""

from __future__ import annotations

from ledgerpress.lab.policy import Rotation


class Append(Rotation):
    stays_in_budget = False
