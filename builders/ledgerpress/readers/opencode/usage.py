"""OpenCode's token counts, whose `output` has not always meant the same."""

from __future__ import annotations

import re

from ledgerpress.readers.client_log import ASSUMED_SHORT_WRITES, RunLog
from ledgerpress.readers.opencode.schema import Session, StoredMessage, Tokens
from ledgerpress.records import MAX_COUNT, ClientTotal, Request

_READS_IN_INPUT = "this version of OpenCode is taken to have counted cache reads in the input too"
_READS_APART_BY = (1, 0, 98)
_REASONING_APART_SINCE = (1, 3, 16)
_BY_VERSION = "a row has no total, so the session's version decides whether its output includes reasoning"


def steps(entry: StoredMessage) -> list[tuple[Tokens | None, float | None]]:
    """The tokens and cost of each call behind a reply. A lone `step-finish` part only repeats its message."""
    finished = [
        (part.tokens, part.cost) for part in entry.parts if part.type == "step-finish" and part.tokens
    ]
    if len(finished) > 1 or (finished and not entry.body.has_usage):
        return list(finished)
    return [(entry.body.tokens, entry.body.cost)]


class Meter:
    """Gives one session's requests their tokens, and keeps what is needed to read the session's own sums."""

    def __init__(self, session: Session, log: RunLog) -> None:
        self._session = session
        self._log = log
        self._copied = [0, 0, 0, 0]
        self._copied_usd = 0.0
        self._reasoning_counted_twice = self._reads_counted_twice = 0

    def fill(self, request: Request, entry: StoredMessage, tokens: Tokens | None, usd: float | None) -> None:
        if tokens is None or not any(tokens.counts()):
            return
        fresh, read, written, output, reasoning = tokens.counts()
        included = self._output_includes_reasoning(request, entry, tokens)
        request.input_fresh, request.cache_read, request.cache_write = fresh, read, written
        request.output = output if included else min(output + reasoning, MAX_COUNT)
        request.reasoning, request.client_usd = min(reasoning, request.output), usd or None
        read_twice = read if read and self._input_includes_reads(request, entry, tokens) else 0
        if read_twice:
            request.input_fresh, request.client_usd = fresh - read, None
            self._log.assume(_READS_IN_INPUT, request.line, request.part)
        if written and "claude" in (request.model or ""):
            self._log.assume(ASSUMED_SHORT_WRITES, request.line, request.part)
        if request.inherited:
            counts = (fresh, read, written, output + reasoning)
            self._copied = [total + count for total, count in zip(self._copied, counts, strict=True)]
            self._copied_usd += usd or 0
        else:
            self._reasoning_counted_twice += reasoning * included
            self._reads_counted_twice += read_twice

    def _input_includes_reads(self, request: Request, entry: StoredMessage, tokens: Tokens) -> bool:
        """A session keeps its version when a later one resumes it, but those replies have a `finish`."""
        is_old = not entry.is_v2 and tokens.total is None and not entry.body.finish
        # The adapter decides, not the model. Only these two log writes, whatever their provider is called.
        is_anthropic = tokens.cache.write or request.provider in ("anthropic", "amazon-bedrock")
        return (
            is_old
            and not is_anthropic
            and tokens.input >= tokens.cache.read
            and self._is_before(_READS_APART_BY)
        )

    def _is_before(self, version: tuple[int, int, int]) -> bool:
        # Development builds call themselves 0.0.0 or "local", whatever their age.
        number = re.match(r"v?(\d{1,9})\.(\d{1,9})\.(\d{1,9})", self._session.version or "")
        return number is not None and (0, 0, 0) < tuple(map(int, number.groups())) < version

    def _output_includes_reasoning(self, request: Request, entry: StoredMessage, tokens: Tokens) -> bool:
        if entry.is_v2 or not tokens.reasoning:
            return False
        if tokens.total is not None:
            return tokens.total == sum(tokens.counts()) - tokens.reasoning
        self._log.assume(_BY_VERSION, request.line, request.part)
        provider, model = request.provider or "", request.model or ""
        if provider.startswith("google") or "gemini" in model:
            return False
        return self._is_before(_REASONING_APART_SINCE)

    def client_total(self, context: str) -> ClientTotal | None:
        """The session's sums, without the copies that a 1.x fork includes in them."""
        session = self._session
        output = (
            (session.tokens_output or 0) + (session.tokens_reasoning or 0) - self._reasoning_counted_twice
        )
        sums = [
            (session.tokens_input or 0) - self._reads_counted_twice,
            session.tokens_cache_read or 0,
            session.tokens_cache_write or 0,
            output,
        ]
        usd = session.cost or 0
        if session.fork_session_id is None:
            sums = [total - copied for total, copied in zip(sums, self._copied, strict=True)]
            usd = round(usd - self._copied_usd, 10)
        if not any(sums) or min(sums) < 0:
            return None
        return ClientTotal(
            run=self._log.run,
            context=context,
            input_fresh=sums[0],
            cache_read=sums[1],
            cache_write=sums[2],
            output=min(sums[3], MAX_COUNT),
            usd=round(usd, 10) if usd > 0 else None,
        )
