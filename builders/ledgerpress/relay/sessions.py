"""One session as it is recorded: which window each request belongs to, and what its ledger holds already."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

from ledgerpress import records
from ledgerpress.readers.client_log import STEP, next_position
from ledgerpress.records import MAIN_CONTEXT, Context, Layout, Preceding, Record, Request, Rotation
from ledgerpress.relay.exchange import Managed
from ledgerpress.relay.ledgers import Ledger
from ledgerpress.relay.moves import Moves
from ledgerpress.wire.blocks import Prompt
from ledgerpress.wire.history import Followed, History
from ledgerpress.wire.kinship import gained_summary, has_replies
from ledgerpress.wire.layouts import Store, spans_of, stored

_UNNAMED_AGENT = "agent-"
# A resumed session goes on from one of its last requests.
_TAKEN_UP = 32
_OF_A_CUT = ("history_dropped", "result_rewritten")
_MIXED = "the session was not under one policy throughout, and its conditions name the first"


def was_answered(request: Request) -> bool:
    """An attempt that failed, or was given up with no usage, is not what a later request is set against."""
    return request.status == "ok" or (request.status == "aborted" and request.input_fresh is not None)


class Session:
    """`is_named` says that the client tells its session and sub-agents apart. Otherwise only prompts do."""

    def __init__(self, run: str, ledger: Ledger, is_named: bool) -> None:
        self.run = run
        self.ledger = ledger
        self._is_named = is_named
        self._position = 0
        self._digests: set[str] = set()
        self._layouts: set[str] = set()
        self._agents = {MAIN_CONTEXT: MAIN_CONTEXT}
        self._last_in: dict[str, str] = {}
        self._current: dict[str, str] = {}
        self._compacting: set[str] = set()
        self._moves: Moves | None = None

    def take_up(self, history: History) -> None:
        """Carry on from what an earlier recording left in the ledger."""
        held, self.ledger.held = self.ledger.held, []
        self._note(held)
        opening = self.ledger.opening
        self._moves = Moves(held) if opening.conditions else None
        stated = [row.conditions for row in held if isinstance(row, records.Run)]
        if stated and opening.conditions != stated[-1]:
            self.write([opening, records.Notice(kind="assumption", message=_MIXED, run=self.run)])
        store, requests = Store(), {row.key: row for row in held if isinstance(row, Request)}
        layouts = []
        for row in held:
            if isinstance(row, records.Block):
                store.add_block(row)
            elif isinstance(row, Layout) and store.add_layout(row) is not None and row.key in requests:
                layouts.append(row)
        for layout in layouts[-_TAKEN_UP:]:
            request = requests[layout.key]
            history.add(request, store.prompt(layout), self.identity(self._agents.get(request.context)))

    def identity(self, agent: str | None) -> str | None:
        return f"{self.run}/{agent or MAIN_CONTEXT}" if self._is_named else None

    def next_position(self, at_ms: int) -> int:
        self._position = next_position(self._position, at_ms)
        return self._position

    def records_of(
        self, request: Request, agent: str | None, followed: Followed | None, managed: Managed | None
    ) -> list[Record]:
        """Place `request` in a window, and give all that is to be written of it, in order."""
        agent = agent if agent and self._is_named else MAIN_CONTEXT
        rows: list[Record] = list(self._place(request, agent, followed))
        if followed is None:
            return [*rows, request]
        request.preceded_by = _preceded_by(followed.prompt) if request.kind == "conversation" else None
        comparison = followed.comparison
        was_cut = managed is not None and any(isinstance(move, Rotation) for move in managed.moves)
        if comparison and not was_cut and self._was_compacted(request, followed):
            comparison.change = "history_replaced" if comparison.level == "messages" else comparison.change
            rows.append(Rotation(kind="compaction", **_where(request, -1)))
        elif comparison and was_cut and comparison.level == "messages" and comparison.change not in _OF_A_CUT:
            comparison.change = "history_replaced"
        rows += request, *self._layout(request, followed)
        if comparison:
            comparison.context = request.context
            rows.append(comparison)
        return self._moves.add_to(rows, managed) if self._moves and managed else rows

    def write(self, rows: list[Record]) -> None:
        self.ledger.append(rows)
        self._note(rows)

    def _note(self, rows: list[Record]) -> None:
        for row in rows:
            if isinstance(row, records.Block):
                self._digests.add(row.digest)
            elif isinstance(row, Context):
                self._agents[row.context] = self._agents[row.parent] if row.kind == "branch" else row.context
            elif isinstance(row, Layout):
                self._layouts.add(row.key)
            elif isinstance(row, Request):
                self._position = max(self._position, row.position)
                agent = self._agents.get(row.context, MAIN_CONTEXT)
                if was_answered(row) and row.kind == "compaction":
                    self._compacting.add(agent)
                elif was_answered(row) and row.kind == "conversation":
                    self._compacting.discard(agent)
                    self._last_in[row.context], self._current[agent] = row.key, row.context

    def _place(self, request: Request, agent: str, followed: Followed | None) -> Iterator[Context]:
        is_talk = request.kind == "conversation" and was_answered(request)
        previous = followed.previous if followed else None
        owner = self._agents.get(previous.context, "") if previous and previous.run == self.run else ""
        is_own = owner == agent or (agent == MAIN_CONTEXT and owner.startswith(_UNNAMED_AGENT))
        if is_talk and previous and is_own:
            request.context = previous.context
            if self._last_in.get(previous.context, previous.key) != previous.key:
                request.context = f"branch-{len(self._agents)}"
                at = previous.position + STEP // 2
                yield Context(
                    run=self.run,
                    context=request.context,
                    kind="branch",
                    parent=previous.context,
                    branched_at=at,
                )
            return
        begins = not self._is_named or (followed and not has_replies(followed.prompt.blocks))
        if is_talk and begins and agent == MAIN_CONTEXT and agent in self._current:
            agent = f"{_UNNAMED_AGENT}{len(self._agents)}"
        request.context = self._current.get(agent, agent)
        if agent not in self._agents:
            yield Context(run=self.run, context=agent, kind="subagent")

    def _was_compacted(self, request: Request, followed: Followed) -> bool:
        comparison, earlier = followed.comparison, followed.earlier
        if not (comparison and comparison.level and earlier and request.kind == "conversation"):
            return False
        was, now = ({b.digest for b in p.blocks if b.level == "messages"} for p in (earlier, followed.prompt))
        if self._agents.get(request.context, MAIN_CONTEXT) in self._compacting:
            return bool(was - now)
        # The call that wrote the summary may not have said what it was for.
        return len(was - now) > 1 and gained_summary(earlier, followed.prompt)

    def _layout(self, request: Request, followed: Followed) -> Iterator[Record]:
        prompt, previous = followed.prompt, followed.previous
        base = previous.key if previous and previous.key in self._layouts else None
        earlier = [block.digest for block in followed.earlier.blocks] if base and followed.earlier else []
        added, spans = spans_of(earlier, [block.digest for block in prompt.blocks])
        if unseen := set(added) - self._digests:
            blocks = {block.digest: block for block in prompt.blocks if block.digest in unseen}
            yield from (stored(self.run, block) for block in blocks.values())
        yield Layout(
            api=prompt.api,
            model=prompt.model,
            base=base,
            added=added,
            spans=spans,
            marks=tuple(chain.from_iterable(prompt.marks.items())),
            settings=prompt.settings or None,
            **_where(request, 0),
        )


def _where(request: Request, shift: int) -> dict[str, Any]:
    place = {name: getattr(request, name) for name in ("run", "key", "context", "at_ms")}
    return {**place, "position": request.position + shift}


def _preceded_by(prompt: Prompt) -> Preceding:
    for block in reversed(prompt.blocks):
        if block.sort == "result":
            return "tool_result"
        if block.role == "assistant":
            return "assistant" if block is prompt.blocks[-1] else "injected"
        if block.role == "user" and not (block.text or "").lstrip().startswith("<"):
            return "user"
    return "injected"
