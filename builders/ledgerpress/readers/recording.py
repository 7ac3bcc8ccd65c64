"""A recording stores prompts as blocks. This gives the messages, calls and tools that the tables read."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ledgerpress.readers.client_log import Where, key_of
from ledgerpress.readers.stamps import attach_media, measure_result
from ledgerpress.records import (
    Block,
    Context,
    Layout,
    Message,
    Note,
    OfferedTool,
    Record,
    Request,
    Role,
    Rotation,
    Run,
    ToolCall,
    Visibility,
    measure,
)
from ledgerpress.wire.blocks import shared_start
from ledgerpress.wire.layouts import Store, is_injected


def with_transcript(records: Iterable[Record]) -> Iterator[Record]:
    """Any other ledger writes its own messages, and passes unchanged."""
    transcript, is_relayed = Transcript(), False
    for record in records:
        yield record
        is_relayed |= isinstance(record, Run) and record.relayed
        if is_relayed:
            yield from transcript.follow(record)


class Transcript:
    """`digest_of` gives the block of each message, by its key."""

    def __init__(self) -> None:
        self.digest_of: dict[str, str] = {}
        # A policy has said of these that they are its notes, or where they went.
        self._noted: set[str] = set()
        self._moved: set[str] = set()
        self._store = Store()
        self._talk: str | None = None
        self._rotated = False
        self._agents: set[str] = set()
        # By request: the digests of its blocks, the key of the message that each became, and its position.
        self._windows: dict[str | None, tuple[list[str], list[str | None], int]] = {None: ([], [], 0)}
        self._calls: dict[str | None, ToolCall] = {}

    def follow(self, record: Record) -> Iterator[Record]:
        if isinstance(record, Block):
            self._store.add_block(record)
            if record.sort == "tool" and record.tool:
                yield OfferedTool(run=record.run, tool=record.tool, line=record.line)
        elif isinstance(record, Request):
            self._talk = record.key if record.kind == "conversation" else None
        elif isinstance(record, Rotation):
            self._rotated = True
        elif isinstance(record, Note):
            self._noted.add(record.key)
        elif isinstance(record, Visibility):
            self._moved.update(record.subjects)
        elif isinstance(record, Context) and record.kind == "subagent":
            self._agents.add(record.context)
        elif isinstance(record, Layout) and (digests := self._store.add_layout(record)) is not None:
            is_talk = self._talk == record.key
            yield from self._changes(record, digests) if is_talk else ()
            self._rotated &= not is_talk
            self._moved.clear()

    def _changes(self, layout: Layout, digests: list[str]) -> Iterator[Record]:
        # A sub-agent's window starts empty, whatever its first prompt has in common with another.
        base = None if layout.context in self._agents else layout.base
        self._agents.discard(layout.context)
        old_digests, old_keys, position = self._windows.get(base, self._windows[None])
        shared = shared_start(old_digests, digests)
        waiting: dict[str, list[str | None]] = defaultdict(list)
        for digest, key in zip(old_digests[shared:], old_keys[shared:], strict=True):
            waiting[digest].append(key)
        keys, wanted = old_keys[:shared], Counter(digests[shared:])
        position = max(position, layout.position - len(digests) - 2)
        for index, digest in enumerate(digests[shared:], shared):
            block, key = self._store.blocks[digest], f"wire:{key_of(layout.key, index)}"
            if waiting[digest]:
                # Of equal messages, it is the oldest that leave.
                keys.append(waiting[digest].pop(max(0, len(waiting[digest]) - wanted[digest])))
                wanted[digest] -= 1
            elif block.sort in ("text", "call", "result"):
                position = min(position + 1, layout.position - 1)
                keys.append(key)
                self.digest_of[key] = digest
                if key not in self._noted:
                    yield from self._said(block, key, _where(layout, position))
            else:
                keys.append(None)
        self._windows[layout.key] = digests, keys, layout.position
        if gone := tuple(key for left in waiting.values() for key in left if key and key not in self._moved):
            where = _where(layout, layout.position - 1)
            yield Visibility(
                key=layout.key,
                subjects=gone,
                state="absent",
                cause="rotation" if self._rotated else "edit",
                **where,
            )

    def _said(self, block: Block, key: str, where: Where) -> Iterator[Record]:
        text = "" if block.sort == "call" else block.text
        measured = measure_result if block.sort == "result" else measure
        # A redacted block's size says nothing of its text if it has images.
        unread = None if block.media else block.size_bytes, block.digest
        size_bytes, digest = unread if text is None else measured(text)
        message = Message(
            key=key, role=_role(block), text=text, size_bytes=size_bytes, digest=digest, **where
        )
        if block.sort == "result":
            call = self._calls.get(block.call)
            message.call, message.tool = (call.key, call.tool) if call else (None, None)
            message.status = "error" if block.failed else "ok"
            attach_media(message, block.media)
        yield message
        if block.sort == "call":
            call = ToolCall(key=key, message=key, tool=block.tool or "", arguments=block.text, **where)
            self._calls[block.call] = call
            yield call


def _where(layout: Layout, position: int) -> Where:
    return Where(
        run=layout.run,
        context=layout.context,
        position=position,
        line=layout.line,
        part=0,
        at_ms=layout.at_ms,
        inherited=False,
    )


def _role(block: Block) -> Role:
    if block.sort == "result":
        return "tool_result"
    if block.role == "assistant":
        return "assistant"
    if block.role != "user":
        return "system"
    return "injected" if block.injected or is_injected(block.role, block.text) else "user"
