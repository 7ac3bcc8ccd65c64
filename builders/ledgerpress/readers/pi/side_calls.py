"""Calls outside the conversation, and which model made each. The log seldom says."""

from __future__ import annotations

from itertools import islice
from math import isclose
from typing import Any

import msgspec

from ledgerpress.readers.pi.entries import Body, SessionLine, Shape, Usage
from ledgerpress.readers.pi.steps import Settings, Step
from ledgerpress.readers.pi.subagents import Rollup, rollup_of, rollup_of_entry
from ledgerpress.readers.pi.usage import meter
from ledgerpress.readers.probe import attempt
from ledgerpress.records import Record, Request, RequestKind

# The fields that every event of an entry shares.
Where = dict[str, Any]

# A write's price depends on its lifetime, so it tells no model from another.
_TELLING_CLASSES = ("input_fresh", "cache_read", "output")
_RECORDS_COMPARED = 200


class _ScriptCall(Shape):
    """For a call to a model, `args` is its provider and id, and `cost` is there if it had any usage."""

    name: str = ""
    args: object = None
    cost: float | None = None


class _Script(Shape):
    calls: tuple[_ScriptCall, ...] = ()


_SCRIPT = msgspec.json.Decoder(_Script)


class SideCalls:
    """Adds them to a session's `records`. `replied_ms` is when its latest reply ended."""

    def __init__(self, records: list[Record]) -> None:
        self._records = records
        # Those that a sub-agent's own file may itemise.
        self.rollups: list[tuple[Request, Rollup]] = []
        # The piece and line of each result that tells of a sub-agent whose usage is not counted here.
        self.unsummed: list[tuple[int, int]] = []
        # Those given to the chat model with no cost to bear that out.
        self.guessed: list[Request] = []

    def add(
        self,
        where: Where,
        step: Step,
        kind: RequestKind,
        usage: Usage | None,
        model: str | None = None,
        provider: str | None = None,
        is_pis_own: bool = False,
    ) -> Request:
        """One that names no model is the branch's if Pi itself asked that model, or charged as it does."""
        request = Request(**where, kind=kind, model=model, provider=provider)
        metered = meter(request, usage)
        settings = step.settings
        is_sure = request.output is None or (is_pis_own and not settings.is_routed)
        if not model and (is_sure or self._is_priced_as(settings, request)):
            request.model, request.provider = settings.model, settings.provider
            if not is_sure and request.usd is None:
                self.guessed.append(request)
        # A compaction's usage can be two calls added together, and a tool's any number.
        request.summed = metered and kind in ("compaction", "tool")
        if metered or kind != "tool":
            self._records.append(request)
        return request

    def add_result(self, where: Where, step: Step, message: Body, replied_ms: int | None) -> None:
        request = self.add(where, step, "tool", message.usage, message.model, message.provider)
        if not message.model and (calls := _model_calls(message)):
            request.provider, request.model = _only_model(calls, request.usd or 0)
        self.rollups.append((request, rollup_of(message, replied_ms, request.at_ms)))

    def add_usage(self, where: Where, step: Step, entry: SessionLine, replied_ms: int | None) -> None:
        is_warming = entry.kind == "cache_warm"
        kind: RequestKind = "cache_warm" if is_warming else "other"
        request = self.add(where, step, kind, entry.usage, entry.model, entry.provider, is_warming)
        if rollup := rollup_of_entry(entry, replied_ms):
            self.rollups.append((request, rollup))

    def note_unsummed(self, where: Where, step: Step, message: Body, replied_ms: int | None) -> None:
        """Older extensions give a sub-agent's usage only among details, which a status check may repeat."""
        amounts = rollup_of(message, None, None).amounts
        latest = self.rollups[-1][1] if self.rollups else None
        was_entered = latest is not None and latest.kind == "subagent" and latest.called_ms == replied_ms
        if any(map(any, amounts)) and not (where["inherited"] or was_entered):
            self.unsummed.append((step.piece, step.line))

    def _is_priced_as(self, settings: Settings, request: Request) -> bool:
        return any(
            isinstance(row, Request)
            and row.kind == "conversation"
            and row.model == settings.model
            and _have_same_rates(row, request)
            for row in islice(reversed(self._records), _RECORDS_COMPARED)
        )


def _have_same_rates(one: Request, other: Request) -> bool:
    """By Pi's own cost, in each class of tokens that both have. At a gateway, neither may have a cost."""
    if one.usd is None and other.usd is None:
        return True
    its, others = _rates_usd(one), _rates_usd(other)
    shared = its.keys() & others.keys()
    return bool(shared) and all(isclose(its[name], others[name], rel_tol=1e-6) for name in shared)


def _rates_usd(request: Request) -> dict[str, float]:
    parts = ((name, getattr(request, name), getattr(request, f"usd_{name}")) for name in _TELLING_CLASSES)
    return {name: usd / tokens for name, tokens, usd in parts if tokens and usd is not None}


def _model_calls(message: Body) -> list[_ScriptCall]:
    """Those that a script made to a classifier or an image model."""
    calls = (attempt(_SCRIPT, message.details) or _Script()).calls
    return [call for call in calls if call.name.startswith("models.") and call.cost is not None]


def _only_model(calls: list[_ScriptCall], usd: float) -> tuple[str | None, str | None]:
    """The provider and the model. Tokens are given only in sum, so they cannot be shared among several."""
    named = calls[0].args
    # The tools that the script called add their usage to the same sum.
    is_whole = isclose(sum(call.cost or 0 for call in calls), usd, abs_tol=1e-9)
    if not (isinstance(named, str) and is_whole and all(call.args == named for call in calls)):
        return None, None
    provider, _, model = named.partition("/")
    return (provider, model) if model else (None, None)
