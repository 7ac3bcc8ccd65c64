"""The settings that both workloads share: the size of a file and the user's pace."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta

from ledgerpress.study import Section

Every = Annotated[int, Meta(ge=0, le=2000)]
Seconds = Annotated[int, Meta(ge=0, le=604_800)]


class Paced(Section, kw_only=True, frozen=True):
    """The user takes `pause_s` between steps, and `break_s` after every `break_every` steps (0: never)."""

    file_tokens: Annotated[int, Meta(ge=1, le=100_000)] = 60
    pause_s: Seconds = 30
    break_every: Every = 0
    break_s: Seconds = 3900

    def pause_before_s(self, step: int) -> int:
        if step == 1:
            return 0
        return self.break_s if falls_on(step - 1, self.break_every) else self.pause_s


def falls_on(step: int, every: int) -> bool:
    return every > 0 and step % every == 0
