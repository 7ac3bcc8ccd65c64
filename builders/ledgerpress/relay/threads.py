"""In one of Anthropic's message threads a request holds only what is new, so Pi's are declined."""

from __future__ import annotations

from multidict import MultiMapping

from ledgerpress.relay.exchange import Body, Unreadable
from ledgerpress.wire.blocks import decode, member

# Pi's extension sets it. Another client may have no way back from a refusal.
HEADER = "x-ledgerpress-no-threads"
STEPPED_DOWN = "Pi was stepped down from a message thread to plain requests, so that whole prompts are seen."
# At this code a client sends the request again in full, and opens no more threads in that session.
REFUSAL = {
    "type": "error",
    "error": {
        "type": "invalid_request_error",
        "message": "ledgerpress record relays whole prompts, not a thread",
        "details": {"error_code": "thread_unsupported_request"},
    },
}


def may_be_declined(headers: MultiMapping[str]) -> bool:
    """Only with this beta need a body be read before it is passed on."""
    return HEADER in headers and any(
        "message-threads-" in each for each in headers.getall("anthropic-beta", ())
    )


def is_used(body: Body) -> bool:
    try:
        return member(decode(body.plain()), "thread") is not None
    except (Unreadable, ValueError, RecursionError):
        return False
