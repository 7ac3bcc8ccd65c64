"""In one of Anthropic's message threads a request holds only what is new, so the relay declines them."""

from __future__ import annotations

from multidict import MultiMapping

from ledgerpress.relay.exchange import Body, Unreadable
from ledgerpress.wire.blocks import decode, member

STEPPED_DOWN = (
    "A client asked for a message thread and was stepped down to plain requests, so that whole prompts are "
    "seen."
)
# At this code a client sends the request again in full, and opens no more threads in that session.
REFUSAL = {
    "type": "error",
    "error": {
        "type": "invalid_request_error",
        "message": "ledgerpress record relays whole prompts, not a thread",
        "details": {"error_code": "thread_unsupported_request"},
    },
}


def are_offered(headers: MultiMapping[str]) -> bool:
    """Only with this beta need a body be read before it is passed on."""
    return any("message-threads-" in betas for betas in headers.getall("anthropic-beta", ()))


def is_used(body: Body) -> bool:
    try:
        return member(decode(body.plain()), "thread") is not None
    except (Unreadable, ValueError, RecursionError):
        return False
