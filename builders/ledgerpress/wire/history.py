"""Follow interleaved requests: find the one that each continues, and compare the two."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ledgerpress.records import Comparison, Request
from ledgerpress.wire.blocks import Block, Prompt, digest_of, shared_start
from ledgerpress.wire.caches import Cache, Call, Hashed
from ledgerpress.wire.changes import first_change, second_change
from ledgerpress.wire.kinship import Candidate, likeliest

# Memory stays flat: whole prompts are held for so many conversations, and a few numbers for so many requests.
_MAX_TIPS = 48
_MAX_ENDS = 4096
# The path of the block that stands for a reply which the provider stored, and which was never sent back.
_STORED_REPLY = "previous_response_id"
# Clients leave a last short block or two unmarked. That loses too little to need a reason.
_SLIGHT = 0.02


@dataclass(frozen=True)
class Sent:
    """A request that a later one may continue. `agent` is None where the client does not name its session."""

    request: Request
    agent: str | None
    length: int
    model: str | None
    settings: dict[str, str]
    order: int


@dataclass(frozen=True)
class Followed:
    """`prompt` is whole, where the request held only its new part. `earlier` is what `previous` sent."""

    prompt: Prompt
    comparison: Comparison | None = None
    previous: Request | None = None
    earlier: Prompt | None = None


@dataclass(frozen=True)
class _Tip:
    sent: Sent
    hashed: Hashed
    digests: list[str]
    response: str | None
    continues: bool


class History:
    def __init__(self) -> None:
        self._tips: list[_Tip] = []
        self._ends: dict[int, list[Sent]] = {}
        self._cache = Cache()
        self._count = 0

    def add(
        self,
        request: Request,
        prompt: Prompt,
        agent: str | None,
        answered_ms: int | None = None,
        goes_on: bool = False,
    ) -> Followed:
        """Take the next request. One that failed wrote nothing to a cache, and is not to be added.

        If it is known that it `goes_on` with a conversation, it may have none of the earlier messages.
        """
        whole = self._completed(prompt)
        if whole is None:
            return Followed(prompt)
        digests = [block.digest for block in whole.blocks]
        shares = [(shared_start(tip.digests, digests), tip) for tip in reversed(self._tips)]
        now = _hashed(whole, *max(shares, key=lambda share: share[0], default=(0, None)))
        self._count += 1
        sent = Sent(request, agent, len(digests), whole.model, whole.settings, self._count)
        call = Call(request.at_ms, answered_ms, prompt_tokens(request), request.cache_read)
        found = self._predecessor(sent, now, shares, goes_on)
        self._keep(_Tip(sent, now, digests, request.response, bool(found)), found[0] if found else None)
        if found is None:
            self._cache.read(now, call, 0)
            return Followed(now.prompt)
        previous, earlier, shared = found
        comparison = self._compared(sent, now, call, *found)
        # A stored reply that is now spelled out may well be the same, so nothing is proven.
        is_known = shared == len(earlier.blocks) or earlier.blocks[shared].path != _STORED_REPLY
        return Followed(now.prompt, comparison if is_known else None, previous.request, earlier)

    def _completed(self, prompt: Prompt) -> Prompt | None:
        """None if it goes on from a response that was not seen."""
        if not prompt.continues:
            return prompt
        tip = next((tip for tip in self._tips if tip.response == prompt.continues), None)
        if tip is None:
            return None
        old, new = tip.hashed.prompt.blocks, prompt.blocks
        # Tools and instructions are sent again each time, unless they were items of the input.
        opening = [block for block in new if block.level != "messages"]
        stored = [block for block in old if block.level == "messages" or block.path.startswith("input")]
        reply = Block(
            digest_of(prompt.continues.encode()), "messages", "other", 0, _STORED_REPLY, "assistant"
        )
        marks = {i + (len(stored) + 1) * (i >= len(opening)): life for i, life in prompt.marks.items()}
        return replace(
            prompt, blocks=[*opening, *stored, reply, *new[len(opening) :]], marks=marks, continues=None
        )

    def _predecessor(
        self, sent: Sent, now: Hashed, shares: list[tuple[int, _Tip]], goes_on: bool
    ) -> tuple[Sent, Prompt, int] | None:
        earlier = [
            (tip.sent, tip.hashed.prompt, shared)
            for shared, tip in shares
            if tip.sent.request.kind == "conversation"
        ]
        # A fork may begin with a summary, and then that call is all that its session has sent.
        if sent.agent and all(one.agent != sent.agent for one, _, _ in earlier):
            earlier += [
                (tip.sent, tip.hashed.prompt, shared)
                for shared, tip in shares
                if tip.sent.agent == sent.agent and tip.sent.request.kind == "compaction" and tip.continues
            ]
        for one, prompt, shared in earlier:
            if one.agent == sent.agent and shared == one.length and _is_set_alike(one, sent):
                return one, prompt, shared
        for one in self._ancestors(sent, now):
            prompt = Prompt(now.prompt.api, one.model, now.prompt.blocks[: one.length], one.settings)
            earlier.append((one, prompt, one.length))
        candidates = [
            Candidate(prompt, shared, one.order, None if sent.agent is None else one.agent == sent.agent)
            for one, prompt, shared in earlier
        ]
        own = [tip for tip in self._tips if tip.sent.agent == sent.agent and tip.sent.request.kind != "other"]
        after_summary = any(tip.sent.request.kind == "compaction" for tip in (*self._tips[-1:], *own[-1:]))
        best = likeliest(
            now.prompt, candidates, sent.request.kind == "conversation", after_summary or goes_on
        )
        return next((found for found, each in zip(earlier, candidates, strict=True) if each is best), None)

    def _ancestors(self, sent: Sent, now: Hashed) -> list[Sent]:
        """The longest earlier requests that this one starts with, of any agent and of its own."""
        found: list[Sent] = []
        for end in range(sent.length, 0, -1):
            if now.prompt.blocks[end - 1].level != "messages" or any(
                one.agent == sent.agent for one in found
            ):
                break
            found += [
                one for one in self._ends.get(now.chain[end], ()) if not found or one.agent == sent.agent
            ]
        return found

    def _keep(self, tip: _Tip, previous: Sent | None) -> None:
        sent = tip.sent
        if sent.request.kind == "conversation":
            if previous and previous.agent == sent.agent:
                self._tips = [held for held in self._tips if held.sent is not previous]
            equals = self._ends.pop(tip.hashed.chain[-1], [])
            others = [one for one in equals if one.agent != sent.agent or not _is_set_alike(one, sent)]
            self._ends[tip.hashed.chain[-1]] = [*others[-_MAX_TIPS:], sent]
            if len(self._ends) > _MAX_ENDS:
                del self._ends[next(iter(self._ends))]
        self._tips.append(tip)
        if len(self._tips) > _MAX_TIPS:
            aside = (held for held in self._tips[:-1] if held.sent.request.kind != "conversation")
            oldest = next(aside, self._tips[0])
            self._tips = [held for held in self._tips if held is not oldest]

    def _compared(
        self, sent: Sent, now: Hashed, call: Call, previous: Sent, earlier: Prompt, shared: int
    ) -> Comparison:
        change = first_change(earlier, now.prompt, shared)
        kept = change.kept if change else shared
        expected, rule = self._cache.read(now, call, kept)
        if now.ends_bytes[expected] > (1 - _SLIGHT) * now.ends_bytes[kept]:
            rule = None
        lost = earlier.blocks[shared:]
        still_there = {block.digest for block in now.prompt.blocks[shared:]} if lost else set()
        found: dict[str, Any] = {}
        if change:
            found = {name: getattr(change, name) for name in ("level", "block", "tool", "before", "after")}
            found |= {"change": change.kind, "also": second_change(earlier, now.prompt, change)}
        request = sent.request
        return Comparison(
            run=request.run,
            key=request.key,
            position=request.position,
            context=request.context,
            at_ms=request.at_ms,
            inherited=request.inherited,
            line=request.line,
            part=request.part,
            previous_bytes=now.ends_bytes[shared] + sum(block.size_bytes for block in lost),
            kept_bytes=now.ends_bytes[kept],
            possible_bytes=now.ends_bytes[shared]
            + sum(b.size_bytes for b in lost if b.digest in still_there),
            expected_bytes=now.ends_bytes[min(expected, shared)],
            base=previous.request.key,
            rule=rule,
            **found,
        )


def prompt_tokens(request: Request) -> int:
    return (request.input_fresh or 0) + (request.cache_read or 0) + (request.cache_write or 0)


def _is_set_alike(one: Sent, other: Sent) -> bool:
    return (one.model, one.settings) == (other.model, other.settings)


def _hashed(prompt: Prompt, shared: int, tip: _Tip | None) -> Hashed:
    """What `tip` worked out for the blocks in common is used again."""
    chain, ends_bytes = [0], [0]
    if tip and shared:
        chain, ends_bytes = list(tip.hashed.chain[: shared + 1]), list(tip.hashed.ends_bytes[: shared + 1])
    for block in prompt.blocks[shared:]:
        chain.append(hash((chain[-1], block.digest)))
        ends_bytes.append(ends_bytes[-1] + block.size_bytes)
    return Hashed(prompt, chain, ends_bytes)
