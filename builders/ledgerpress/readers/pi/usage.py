"""Pi's usage object, as the tokens and dollars of a request."""

from __future__ import annotations

from ledgerpress.readers.pi.entries import Cost, Usage
from ledgerpress.records import Request

_ROUNDING_USD = 1e-9


def meter(request: Request, usage: Usage | None) -> bool:
    """Fill in what was recorded, and say whether anything was. Zero throughout means unknown, not free."""
    if usage is None:
        return False
    if usage.input or usage.output or usage.cache_read or usage.cache_write:
        request.input_fresh = usage.input
        request.cache_read = usage.cache_read
        request.cache_write = usage.cache_write
        request.output = usage.output
        request.cache_write_1h = usage.cache_write_1h and min(usage.cache_write_1h, usage.cache_write)
        request.reasoning = usage.reasoning and min(usage.reasoning, usage.output)
    cost = usage.cost
    if cost is not None and cost.total and cost.total > 0:
        request.usd = cost.total
        _itemise(request, cost, cost.total)
    elif usage.cost_total and usage.cost_total > 0:
        request.usd = usage.cost_total
    return request.output is not None or request.usd is not None


def _itemise(request: Request, cost: Cost, total: float) -> None:
    """The parts are kept only if they make up the total, which a provider's own figure need not."""
    fresh, output = cost.input or 0.0, cost.output or 0.0
    read, write = cost.cache_read or 0.0, cost.cache_write or 0.0
    if fresh < 0 or output < 0 or read < 0 or write < 0:
        return
    if -_ROUNDING_USD < fresh + output + read + write - total < _ROUNDING_USD:
        request.usd_input_fresh = fresh
        request.usd_cache_read = read
        request.usd_cache_write = write
        request.usd_output = output
