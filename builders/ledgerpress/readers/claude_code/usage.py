"""From a response's `usage` to its requests."""

from __future__ import annotations

from functools import lru_cache

from msgspec.structs import replace

from ledgerpress.readers.claude_code.schema import Usage
from ledgerpress.readers.client_log import ASSUMED_SHORT_WRITES, STEP, RunLog
from ledgerpress.records import Request

_STANDARD = frozenset({None, "", "standard", "default", "auto", "global", "not_available"})
_UNBILLED_ATTEMPTS = (
    "a response lists several attempts, as after a model fallback; only its top-level usage is counted, "
    "because failed attempts are said to be unbilled"
)


@lru_cache(maxsize=64)
def modifier_of(tier: str | None, speed: str | None, region: str | None) -> str | None:
    return "+".join(sorted({word.lower() for word in (tier, speed, region) if word} - _STANDARD)) or None


def provider_of(model: str | None) -> str | None:
    """Behind a gateway the model may be anyone's, and the log does not say whose."""
    return "anthropic" if model and model.startswith("claude") else None


def meter(request: Request, usage: Usage | None, log: RunLog) -> None:
    """Give `request` its tokens. A response that asked an advisor adds a request for each later pass."""
    if usage is None:
        return
    passes = usage.iterations
    if passes and any(one.type == "advisor_message" for one in passes):
        _meter_passes(request, usage, passes, log)
        return
    if passes and len(passes) > 1:
        log.assume(_UNBILLED_ATTEMPTS, request.line, request.part)
    _fill(request, usage, log)


def _meter_passes(first: Request, whole: Usage, passes: list[Usage], log: RunLog) -> None:
    blank = replace(first, client_usd=None, miss_reason=None, preceded_by="tool_result")
    requests = [first]
    for index in range(1, len(passes)):
        position = first.position + min(index, STEP // 2)
        requests.append(replace(blank, key=f"{first.key}:{index}", position=position))
    log.records += requests[1:]
    # The top level sums the main model's passes, so its split says how their writes divide.
    split = whole.cache_creation
    long_writes_left = (split.ephemeral_1h_input_tokens or 0) if split else 0
    for request, one in zip(requests, passes, strict=True):
        is_advisor = one.type == "advisor_message"
        one = replace(
            one,
            service_tier=one.service_tier or whole.service_tier,
            inference_geo=one.inference_geo or whole.inference_geo,
            speed=one.speed or (None if is_advisor else whole.speed),
            server_tool_use=whole.server_tool_use if request is requests[-1] else None,
        )
        if is_advisor:
            request.kind, request.model, request.preceded_by = "advisor", one.model, None
        else:
            request.model = one.model or request.model
            if split and one.cache_creation is None and one.written():
                one.cache_creation = replace(split, ephemeral_1h_input_tokens=long_writes_left)
        request.provider = provider_of(request.model)
        _fill(request, one, log)
        if not is_advisor:
            long_writes_left = max(0, long_writes_left - (request.cache_write_1h or 0))


def _fill(request: Request, usage: Usage, log: RunLog) -> None:
    fresh, read = usage.input_tokens, usage.cache_read_input_tokens or 0
    written, output = usage.written(), usage.output_tokens
    if not (fresh or read or written or output):
        request.output_is_floor = False
        return
    request.input_fresh, request.cache_read = fresh, read
    request.cache_write, request.output = written, output
    if split := usage.cache_creation:
        request.cache_write_1h = min(split.ephemeral_1h_input_tokens or 0, written)
    elif written:
        log.assume(ASSUMED_SHORT_WRITES, request.line, request.part)
    if (details := usage.output_tokens_details) and details.thinking_tokens is not None:
        request.reasoning = min(details.thinking_tokens, output)
    if usage.server_tool_use:
        request.web_searches = usage.server_tool_use.web_search_requests
    if usage.service_tier or usage.speed or usage.inference_geo:
        request.modifier = modifier_of(usage.service_tier, usage.speed, usage.inference_geo)
