"""From a store's sessions to records."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import nullcontext

from ledgerpress.readers.client_log import (
    PARENT_ABSENT,
    STEP,
    SUBAGENT_ABSENT,
    UNRECORDED_COMPACTION,
    RunLog,
    Where,
    Window,
    describe,
    key_of,
    next_position,
    shifted,
)
from ledgerpress.readers.opencode.content import (
    add_tool,
    has_result,
    is_typed,
    is_users_command,
    subagent_of,
    text_of,
)
from ledgerpress.readers.opencode.database import connect, fault_in_file
from ledgerpress.readers.opencode.files import NAME, object_kind
from ledgerpress.readers.opencode.identity import Keys, is_copy
from ledgerpress.readers.opencode.schema import Model, Part, Session, StoredMessage
from ledgerpress.readers.opencode.store import Store
from ledgerpress.readers.opencode.usage import Meter, steps
from ledgerpress.readers.probe import string
from ledgerpress.readers.source import Source
from ledgerpress.records import MAIN_CONTEXT, Context, Note, Notice, Record, Request, Rotation, Run

_FORK_TITLE = re.compile(r"\(fork #\d+\)$")
_UNTITLED = re.compile(r"New session - \d{4}-\S+")
_MAYBE_IMPORTED = (
    "messages older than their session are taken as copied history, though nothing else marks it as a fork; "
    "it may have been imported"
)
_NO_SESSION = "messages belong to a session that has no record, so copies in it cannot be told from originals"
_COMPACTION_MODEL = "a compaction names no model, and is priced as the one that the session was using"
_PRUNED = "old tool output is marked as blanked, and each such pruning is counted as a rotation"


def read(source: Source, bill_only: bool) -> Iterator[Record]:
    first = source.files[0]
    try:
        with nullcontext() if object_kind(first) else connect(first) as connection:
            yield from _read_store(Store(source.files, connection), with_text=not bill_only)
    except sqlite3.Error as error:
        fault = fault_in_file(first, error)
        yield Notice(kind="damage", message=f"{fault}, so its sessions could not be read")


def _read_store(store: Store, with_text: bool) -> Iterator[Record]:
    sessions = {session.id: session for session in store.sessions()}
    keys = Keys()
    runs: set[str] = set()
    yield from store.take_notices()
    for session in sessions.values():
        root = _root(session, sessions)
        log = RunLog(root.id, with_text)
        try:
            entries = store.entries(session.id)
        except sqlite3.Error as error:
            yield store.damage(error, "a session")
            continue
        log.notices += store.take_notices()
        reading = _Reading(session, log, keys)
        for entry in entries:
            reading.add(entry)
            started = () if is_copy(session, entry) else filter(None, map(subagent_of, entry.parts))
            if any(name not in sessions for name in started):
                log.lack(SUBAGENT_ABSENT, entry.line, entry.part)
        if entries and session.parent_id and session.parent_id not in sessions:
            log.lack(PARENT_ABSENT, entries[0].line, entries[0].part)
        records = reading.finish()
        if not entries and not records:
            continue
        if root.id not in runs:
            runs.add(root.id)
            yield Run(
                run=root.id,
                client=NAME,
                client_version=root.version,
                parent_run=_parent_run(root, sessions) or (reading.copied_from if session is root else None),
                started_ms=root.time_created or next((entry.created_ms for entry in entries), None),
            )
        if session is root:
            typed = (
                text_of(each, synthetic=False)
                for each in entries
                if each.role == "user" and not each.is_undone
            )
            title = None if _UNTITLED.fullmatch(root.title or "") else root.title
            yield describe(root.id, title, next(filter(None, typed), None), root.directory)
        else:
            parent = MAIN_CONTEXT if session.parent_id == root.id else str(session.parent_id)
            agent = next(filter(None, (string(entry.body.agent) for entry in entries)), None)
            yield Context(run=root.id, context=session.id, kind="subagent", parent=parent, agent_type=agent)
        yield from records


def _root(session: Session, sessions: Mapping[str, Session]) -> Session:
    seen = {session.id}
    while session.parent_id and session.parent_id not in seen:
        seen.add(session.parent_id)
        session = sessions.get(session.parent_id) or Session(session.parent_id, version=session.version)
    return session


def _parent_run(session: Session, sessions: Mapping[str, Session]) -> str | None:
    parent = sessions.get(session.fork_session_id or "")
    return _root(parent, sessions).id if parent else session.fork_session_id


def _is_summary(entry: StoredMessage) -> bool:
    return entry.role == "compaction" or (entry.role == "assistant" and bytes(entry.body.summary) == b"true")


class _Reading:
    """One session: a run's main window, or a sub-agent's."""

    def __init__(self, session: Session, log: RunLog, keys: Keys) -> None:
        self._session = session
        self._log = log
        self._keys = keys
        self._window = Window(log, MAIN_CONTEXT if session.id == log.run else session.id)
        self._meter = Meter(session, log)
        self._position = 0
        self._positions: dict[str | None, int] = {}
        self._model = Model()
        self._requested_compactions: dict[str | None, tuple[StoredMessage, Part]] = {}
        self._pruned: dict[str, int] = {}
        # While messages that were undone are read, how the session stood before them.
        self._before_undone: tuple[Window, Model, dict[str, int]] | None = None
        self.copied_from: str | None = None

    def _where(self, entry: StoredMessage) -> Where:
        self._position = next_position(self._position, entry.created_ms)
        copied = is_copy(self._session, entry)
        return self._window.where(self._position, entry.line, entry.part, entry.created_ms, copied)

    def _key(self, entry: StoredMessage, *identity: object) -> str:
        key = self._keys.of(self._session, self._log.run, entry, *identity)
        if is_copy(self._session, entry):
            self.copied_from = self._keys.runs.get(key, self.copied_from)
            if not (self._session.fork_session_id or _FORK_TITLE.search(self._session.title or "")):
                self._log.assume(_MAYBE_IMPORTED, entry.line, entry.part)
        return key

    def add(self, entry: StoredMessage) -> None:
        if self._session.time_created is None:
            self._log.assume(_NO_SESSION, entry.line, entry.part)
        if not entry.is_undone:
            self._leave_branch()
            self._prune(entry.created_ms or 0)
        elif is_copy(self._session, entry):
            return
        elif not self._before_undone:
            self._enter_branch(f"undone-{key_of(entry.id)}")
        self._positions[entry.id] = next_position(self._position, entry.created_ms)
        if _is_summary(entry):
            self._add_compaction(entry)
        elif entry.role == "assistant":
            self._add_reply(entry)
        elif request := next((part for part in entry.parts if part.type == "compaction"), None):
            self._requested_compactions[entry.id] = entry, request
        else:
            self._add_input(entry)

    def _enter_branch(self, name: str) -> None:
        """What was undone was billed, on a branch that the session left."""
        left, at = self._window, self._position + STEP // 2
        self._before_undone = left, self._model, dict(self._pruned)
        self._log.records.append(
            Context(run=self._log.run, context=name, kind="branch", parent=left.context, branched_at=at)
        )
        branch = self._window = left.copy()
        branch.context, branch.settings, branch.preceded_by = name, dict(left.settings), left.preceded_by

    def _leave_branch(self) -> None:
        if self._before_undone:
            (self._window, self._model, self._pruned), self._before_undone = self._before_undone, None

    def _add_input(self, entry: StoredMessage) -> None:
        where, key = self._where(entry), self._key(entry, "input")
        is_human = is_typed(entry) and self._session.id == self._log.run
        self._window.hear("user" if is_human else "injected")
        if not self._log.with_text:
            return
        if is_human:
            self._window.say(where, key, "user", text_of(entry, synthetic=False))
        if added := text_of(entry, synthetic=True if is_human else None):
            self._window.say(where, f"{key}:added", "system" if entry.role == "system" else "injected", added)

    def _requests(self, entry: StoredMessage, key: str | None = None) -> list[Request]:
        body = entry.body
        model = Model(body.model_id, body.provider, body.variant) if body.model_id else body.model or Model()
        if model.id is None and entry.role == "compaction":
            model = self._model
            if body.tokens:
                self._log.assume(_COMPACTION_MODEL, entry.line, entry.part)
        self._model = model
        requests = []
        for step, (tokens, usd) in enumerate(steps(entry)):
            # An upgrade may restate the output, but leaves the prompt as it was.
            prompt = tokens.counts()[:3] if tokens else (0, 0, 0)
            request = Request(
                key=f"{key}:{step}" if key else self._key(entry, model.id, prompt),
                model=model.id,
                provider=model.provider,
                ended_ms=body.time.streamed or body.time.completed,
                **self._where(entry),
            )
            self._meter.fill(request, entry, tokens, usd)
            if bytes(body.error) != b"null" or body.status == "failed":
                request.status = "aborted" if b"abort" in bytes(body.error).lower() else "error"
            elif request.output is None and entry.role == "assistant":
                request.status = "aborted"
            requests.append(request)
        return requests

    def _add_reply(self, entry: StoredMessage) -> None:
        window = self._window
        first, *later = self._requests(entry)
        if not is_users_command(entry):
            self._log.records += [first, *later]
        first.preceded_by = window.preceded_by
        for request in later:
            request.preceded_by = "tool_result"
        if first.output is not None:
            window.set(first, "model", first.model)
            window.set(first, "thinking", self._model.variant or "default")
            window.set(first, "agent", string(entry.body.agent), shown=False)
            window.preceded_by = "assistant"
        if any(map(has_result, entry.parts)):
            window.preceded_by = "tool_result"
        where = window.where(self._position, entry.line, entry.part, entry.created_ms, first.inherited)
        tools = {
            f"{first.key}:{n}": part for n, part in enumerate(p for p in entry.parts if p.type == "tool")
        }
        for key, part in tools.items():
            if part.state and part.state.time and part.state.time.compacted:
                self._pruned[f"{key}:result"] = part.state.time.compacted
        if self._log.with_text and ((text := text_of(entry)) or tools):
            window.say(where, first.key, "assistant", text)
            for key, part in tools.items():
                add_tool(window, where, self._position + 1, key, first.key, part)

    def _add_compaction(self, entry: StoredMessage) -> None:
        """1.x logs a user message and a reply. An upgrade keeps the first one's time, so that keys both."""
        body = entry.body
        opener, asked = self._requested_compactions.get(body.parent, (entry, Part()))
        if entry.is_v2:
            completed = body.status == "completed"
        else:
            used = body.tokens and body.tokens.output
            completed = bytes(body.error) == b"null" and bool(body.finish or body.time.completed or used)
        key = self._key(opener, "compaction")
        requests = self._requests(entry, key)
        self._log.records += requests
        for request in requests:
            request.kind, request.summed = "compaction", body.status == "failed"
            if request.output is None and completed and not request.inherited:
                self._log.assume(UNRECORDED_COMPACTION, entry.line, entry.part)
        if not completed:
            return
        where = shifted(self._where(entry), 1 - STEP)
        trigger = body.reason or {True: "auto", False: "manual", None: None}[asked.auto]
        rotation = Rotation(key=key, kind="compaction", trigger=trigger, **where)
        if (
            (ended_ms := body.time.completed)
            and entry.created_ms
            and 0 <= ended_ms - entry.created_ms <= 10**12
        ):
            rotation.duration_ms = ended_ms - entry.created_ms
        self._log.records.append(rotation)
        if self._log.with_text:
            keep_from = body.metadata.keep_from if body.metadata else asked.tail_start_id
            first_kept = self._positions.get(keep_from, where["position"])
            covers = self._window.drop(
                where, key, lambda held: held.position < first_kept or isinstance(held, Note)
            )
            self._window.summarise(where, key, string(body.summary) or text_of(entry), covers, key)

    def _prune(self, until_ms: float) -> None:
        """1.x blanks old tool output in place, and marks each part with the time at which it did."""
        due = {key: at_ms for key, at_ms in self._pruned.items() if at_ms <= until_ms}
        if not due:
            return
        self._pruned = {key: at_ms for key, at_ms in self._pruned.items() if key not in due}
        oldest, at_ms = next(iter(due.items()))
        self._position += STEP
        where = self._window.where(self._position, None, 0, at_ms, at_ms < (self._session.time_created or 0))
        key = f"opencode:{key_of('pruned', oldest, at_ms)}"
        self._log.records.append(Rotation(key=key, kind="stub", trigger="prune", **where))
        self._window.drop(where, key, lambda held: held.key in due)
        self._log.assume(_PRUNED)

    def finish(self) -> list[Record]:
        self._leave_branch()
        self._prune(float("inf"))
        if total := self._meter.client_total(self._window.context):
            self._log.records.append(total)
        return self._log.finish()
