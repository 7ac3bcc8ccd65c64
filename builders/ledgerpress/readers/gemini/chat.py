"""From a chat's changes to records."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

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
from ledgerpress.readers.gemini.files import NAME, Chat, chats_in, project_of
from ledgerpress.readers.gemini.history import (
    Change,
    History,
    Removed,
    Resumed,
    Rewound,
    Said,
    Shortened,
    result_of,
)
from ledgerpress.readers.gemini.schema import Call, parts_of, responses_in, text_of
from ledgerpress.readers.lines import read_head
from ledgerpress.readers.probe import epoch_ms
from ledgerpress.readers.source import Source
from ledgerpress.records import MAIN_CONTEXT, Context, Record, Request, Role, Rotation, Run, SettingChange

_CONTEXT_OPENING = "<session_context>"
# How it tells the model of a command that the user ran with `!`.
_SHELL_OPENING = "I ran the following shell"
_CLIENT_OPENINGS = (_CONTEXT_OPENING, "<hook_context>", "System: ")
# What the screen showed of a compression, which is all that older versions keep. By hand, it has no text.
_COMPRESSION_SHOWN = re.compile(r"$|Context compressed|IMPORTANT: This conversation")
_ABSOLUTE_PATH = re.compile(r'(?:(?<=[\s"])/|\b[A-Za-z]:\\)[^"\n]{1,1000}')
_TOOLS_THAT_ASK_A_MODEL = ("google_web_search", "web_fetch")
# Older versions give a sub-agent no id, and may keep no log of it.
_SUBAGENT_RESULT = re.compile(rb'"output":\s*"Subagent \'[^\']+\' finished')
_RESULT_OPENING_BYTES = 512
# One that fails has no such result, so only a built-in one's name can tell.
_AGENT_TOOLS = ("codebase_investigator", "cli_help", "generalist", "delegate_to_agent")
_BAD_ARGUMENTS = re.compile(rb'"error":\s*"params\b')
_MESSAGES_SEARCHED = 20
# An input older than this did not start the call: the chat was resumed with nothing logged between.
_LONGEST_CALL_MS = 3_600_000

_SIDE_CALLS = (
    "Gemini CLI does not log its side calls (model routing, loop checks, titles) or the replies that it "
    "retried, so any such are not in the bill"
)
_ONLY_SHOWN = "a compaction is known only from a notice on the screen, and is taken to have kept nothing"
_NO_MODEL = "a reply names no model, and is priced as the one before it"
_NO_HEADER = "the start of the session is absent, so the run's id is made up and any spend there is left out"


@dataclass
class _Held:
    """A message in the client's history, and the keys that stand for it in the window."""

    said: Said
    context: str
    position: int
    keys: list[str] = field(default_factory=list)


def read(source: Source, bill_only: bool) -> Iterator[Record]:
    parts = {file: part for part, file in enumerate(source.files)}
    chats = chats_in(source.files)
    names = {chat.name for chat in chats}
    agent_types: dict[str, str | None] = {}
    for chat in chats:
        log = RunLog(chat.line()[-1].name, with_text=not bill_only)
        history = History([(parts[file], file) for file in chat.files], log.notices)
        reading = _Reading(chat, history, log)
        agent_types |= reading.agent_types
        # The client leaves a file behind each time that it is opened and closed again.
        if not (reading.prompt or log.records or log.notices or len(source.files) > 1):
            continue
        for agent, where in reading.subagents.items():
            if agent not in names and not where["inherited"]:
                log.lack(SUBAGENT_ABSENT, where["line"], where["part"])
        if not any(each.parent for each in chats):
            for where in reading.unnamed_subagents:
                log.lack(SUBAGENT_ABSENT, where["line"], where["part"])
        part = parts[chat.files[0]]
        if chat.parent:
            parent = chat.parent.name if chat.parent.parent else MAIN_CONTEXT
            context = Context(run=log.run, context=chat.name, kind="subagent", line=1, part=part)
            context.parent, context.agent_type = parent, agent_types.get(chat.name)
            yield context
        else:
            started_ms = epoch_ms(chat.header.start_time) or next(
                (one.at_ms for one in history.messages()), None
            )
            yield Run(run=log.run, client=NAME, started_ms=started_ms, line=1, part=part)
            project = project_of(chat.header, _folders(source.consults, history))
            yield describe(log.run, history.title, reading.prompt, project)
            if chat.header.kind == "subagent" or not chat.header.session_id:
                log.lack(PARENT_ABSENT if chat.header.session_id else _NO_HEADER, 1, part)
        yield from log.finish()


def _folders(marks: Sequence[Path], history: History) -> Iterator[str]:
    """Guesses at the project: what the client noted beside its chats, then the paths that were mentioned."""
    yield from (read_head(mark).decode("utf-8", "replace").strip() for mark in marks)
    for said in islice(history.messages(), _MESSAGES_SEARCHED):
        arguments = (bytes(call.args).decode("utf-8", "replace") for call in said.calls.values())
        for text in chain([said.text], (each.replace("\\\\", "\\") for each in arguments)):
            for found in _ABSOLUTE_PATH.findall(text):
                path = PurePosixPath(found) if found.startswith("/") else PureWindowsPath(found)
                yield from map(str, (path, *path.parents))


class _Reading:
    def __init__(self, chat: Chat, history: History, log: RunLog) -> None:
        self.prompt = ""
        self.subagents: dict[str, Where] = {}
        self.agent_types: dict[str, str | None] = {}
        self.unnamed_subagents: list[Where] = []
        self._chat, self._log = chat, log
        self._window = Window(log, chat.name if chat.parent else MAIN_CONTEXT)
        self._held: dict[str, _Held] = {}
        self._results: dict[str, str] = {}
        self._position = 0
        self._branches = 0
        self._model: str | None = None
        self._heard_ms: int | None = None
        self._latest_ms: int | None = None
        self._previous: Said | None = None
        self._has_new_reply = False
        self._unshown: Rotation | None = None
        self._logs_summaries = False
        is_imported = any(said.id.startswith("import-") for said in history.messages())
        self._imported_ms = (is_imported and epoch_ms(chat.header.start_time)) or 0
        changes, index = history.changes, 0
        while index < len(changes):
            taken = _compression_at(changes, index)
            self._compress(taken) if taken else self._apply(changes[index])
            index += len(taken) or 1

    def _where(self, change: Change) -> Where:
        # Only messages have a time.
        at_ms = self._latest_ms = change.at_ms if isinstance(change, Said) else self._latest_ms
        self._position = next_position(self._position, at_ms)
        inherited = at_ms is not None and at_ms < self._imported_ms
        return self._window.where(self._position, change.number, change.part, at_ms, inherited)

    def _apply(self, change: Change) -> None:
        if isinstance(change, Said):
            self._add(change)
        elif isinstance(change, Rewound):
            self._rewind(change)
        elif isinstance(change, Removed):
            self._remove(change, [name for name in self._held if change.takes(name)])
        elif isinstance(change, Resumed) and self._held:
            # It takes no position of its own, so that the messages after it keep theirs.
            where = self._window.where(self._position + 2, change.number, change.part, self._latest_ms)
            key = f"gemini:{key_of('resumed', self._chat.name, self._latest_ms, change.number)}"
            self._log.records.append(SettingChange(key=key, setting="restart", **where))
        elif isinstance(change, Shortened):
            where, key = self._where(change), f"gemini:{key_of(change.calls, self._latest_ms)}"
            self._log.records.append(Rotation(key=key, kind="stub", trigger="mask", **where))
            masked = {self._results.get(call) for call in change.calls}
            self._window.drop(where, key, lambda held: held.key in masked)

    def _add(self, said: Said) -> None:
        where, key = self._where(said), _key(said)
        held = self._held[said.id] = _Held(said, self._window.context, self._position)
        if said.is_reply:
            self._add_reply(held, where, key)
        elif said.line.type == "error" and said.text.startswith("[API Error"):
            self._request(where, key).status = "error"
        elif said.line.type == "info" and said.text == "Request cancelled.":
            # It says the same of a cancelled tool, which follows a reply.
            is_awaited = self._window.preceded_by in ("user", "tool_result")
            if self._previous and self._previous.line.type == "user" and is_awaited:
                self._request(where, key).status, self._previous = "aborted", None
        elif said.line.type == "info" and _COMPRESSION_SHOWN.match(said.text) and len(said.parts) < 2:
            self._add_compression_shown(said, where, key)
        elif said.line.type in ("user", "gemini"):
            self._add_input(held, where, key)
        self._previous = said if said.line.type in ("user", "gemini") else self._previous

    def _add_input(self, held: _Held, where: Where, key: str) -> None:
        said = held.said
        responses = responses_in(said.parts)
        is_typed = said.line.type == "user" and not responses and not said.text.startswith(_CLIENT_OPENINGS)
        role: Role = "user" if is_typed and self._chat.header.kind != "subagent" else "injected"
        self._logs_summaries |= said.text.startswith(_CONTEXT_OPENING)
        if is_typed and not said.text.startswith(_SHELL_OPENING):
            self.prompt = self.prompt or text_of(parts_of(said.line.display_content)) or said.text
        self._window.hear("tool_result" if responses else "user" if role == "user" else "injected")
        self._heard_ms = said.at_ms
        if said.text:
            self._say(held, where, key, role, said.text)

    def _say(self, held: _Held, where: Where, key: str, role: Role, text: str, **result: Any) -> None:
        if self._log.with_text:
            self._window.say(where, key, role, text, **result)
            held.keys.append(key)

    def _request(self, where: Where, key: str) -> Request:
        request = Request(key=key, model=self._model, provider="google", **where)
        self._log.records.append(request)
        return request

    def _add_reply(self, held: _Held, where: Where, key: str) -> None:
        said, previous = held.said, self._previous
        self._model = said.line.model or self._model
        # Older versions can log a reply's text and its calls as two messages. The first has the usage.
        if said.line.tokens or not (previous and previous.is_reply and not previous.calls):
            self._meter(self._request(where, key), said)
        self._window.preceded_by, self._heard_ms, self._has_new_reply = "assistant", None, True
        self._say(held, where, key, "assistant", said.text)
        for number, (name, call) in enumerate(said.calls.items()):
            called, tool, result = f"{key}:{number}", call.name or "tool", None
            if self._log.with_text:
                self._window.call(where, called, key, tool, call.args)
                result = result_of(call)
            if call.status in ("success", "error", "cancelled"):
                self._window.hear("tool_result")
                self._heard_ms = epoch_ms(call.timestamp)
            if call.agent_id:
                self.agent_types[call.agent_id] = call.agent_type
            if call.agent_id and call.status == "success":
                self.subagents[call.agent_id] = where
            elif _ran_a_subagent(call) and not where["inherited"]:
                self.unnamed_subagents.append(where)
            if call.name in _TOOLS_THAT_ASK_A_MODEL and call.status == "success":
                self._request(shifted(where, 1), called).kind = "tool"
            if result is not None:
                self._results[name] = f"{called}:result"
                after: Where = {**shifted(where, 1), "at_ms": self._heard_ms or where["at_ms"]}
                status = "ok" if call.status == "success" else "error"
                text, media = result
                answer = {"call": called, "tool": tool, "status": status, "media": media}
                self._say(held, after, f"{called}:result", "tool_result", text, **answer)

    def _meter(self, request: Request, said: Said) -> None:
        """A reply is logged when it ends, and began when what it answers was logged."""
        request.ended_ms, request.preceded_by = said.at_ms, self._window.preceded_by
        if self._heard_ms and said.at_ms and 0 <= said.at_ms - self._heard_ms <= _LONGEST_CALL_MS:
            request.at_ms = self._heard_ms
        tokens = said.line.tokens
        if tokens is None or not (tokens.input or tokens.output or tokens.thoughts):
            return
        request.input_fresh, request.cache_read = tokens.input - tokens.cached + tokens.tool, tokens.cached
        request.cache_write, request.output, request.reasoning = (
            0,
            tokens.output + tokens.thoughts,
            tokens.thoughts,
        )
        self._window.set(request, "model", request.model)
        if not self._chat.parent:
            self._log.assume(_SIDE_CALLS, request.line, request.part)
        if not said.line.model:
            self._log.assume(_NO_MODEL, request.line, request.part)

    def _rewind(self, change: Rewound) -> None:
        """Going back past a reply starts a branch. What is left behind was billed."""
        if change.to not in self._held:
            return
        gone = []
        for name in reversed(self._held):
            gone.append(name)
            if name == change.to:
                break
        if any(self._held[name].said.is_reply for name in gone):
            target = self._held[change.to]
            self._branches += 1
            name = f"{self._chat.name}/" * bool(self._chat.parent) + f"branch-{self._branches}"
            at = target.position - STEP // 2
            self._log.records.append(
                Context(
                    run=self._log.run,
                    context=name,
                    kind="branch",
                    parent=target.context,
                    branched_at=at,
                    line=change.number,
                    part=change.part,
                )
            )
            self._window.rewind(name, at)
        self._remove(change, gone)

    def _remove(self, change: Change, names: Sequence[str]) -> None:
        where = self._where(change)
        keys = tuple(
            key for name in names for key in self._held.pop(name).keys if key in self._window.visible
        )
        self._window.remove(where, f"gemini:{key_of('removed', keys)}", keys, "edit")

    def _add_compression_shown(self, said: Said, where: Where, key: str) -> None:
        if self._has_new_reply and self._logs_summaries:
            # It was asked for and left no summary, so it failed.
            request = self._request(where, key)
            request.kind, request.status = "compaction", "error"
        elif self._has_new_reply:
            self._log.assume(_ONLY_SHOWN, said.number, said.part)
            self._rotate(where, key, None, {})
        # Only /compress leaves a notice with no text.
        if self._unshown and not self._has_new_reply and not said.text:
            self._unshown.trigger = "manual"
        self._unshown = None

    def _compress(self, changes: Sequence[Change]) -> None:
        """The summary, the client's answer to it, and then the recent messages again under new ids."""
        summary, _, *copies = (change for change in changes if isinstance(change, Said))
        where = self._where(summary)
        removal = changes[-1]
        earlier = [
            held
            for name, held in self._held.items()
            if not isinstance(removal, Removed) or removal.takes(name)
        ]
        kept = {
            name: held
            for name, held in self._held.items()
            if isinstance(removal, Removed) and not removal.takes(name)
        }
        matched = {}
        for copy in reversed(copies):
            alike = (at for at in reversed(range(len(earlier))) if earlier[at].said.likeness == copy.likeness)
            at = None if responses_in(copy.parts) else next(alike, None)
            original = _Held(copy, self._window.context, 0) if at is None else earlier[at]
            # A rewind to a copy leaves the summary in place.
            matched[copy.id] = _Held(
                original.said, self._window.context, self._position + STEP, original.keys
            )
            earlier = earlier[:at]
        self._rotate(where, _key(summary), summary.text, kept | dict(reversed(matched.items())))

    def _rotate(self, where: Where, key: str, summary: str | None, kept: dict[str, _Held]) -> None:
        self._held, self._has_new_reply = kept, False
        self._request(shifted(where, -1), key).kind = "compaction"
        self._log.assume(UNRECORDED_COMPACTION, where["line"], where["part"])
        self._unshown = Rotation(key=key, kind="compaction", **where)
        self._log.records.append(self._unshown)
        if self._log.with_text:
            keys = {key for held in kept.values() for key in held.keys}
            covers = self._window.drop(where, key, lambda held: held.key not in keys)
            self._window.summarise(where, key, summary, covers, key)


def _key(said: Said) -> str:
    """The client gives its opening message the same id in every session."""
    return f"gemini:{key_of(said.id, said.at_ms)}"


def _compression_at(changes: Sequence[Change], index: int) -> Sequence[Change]:
    """The changes of a compression that starts here. A person can type the tag too, but is answered."""
    summary, answer = changes[index], changes[index + 1] if index + 1 < len(changes) else None
    if not (isinstance(summary, Said) and summary.may_be_summary and isinstance(answer, Said)):
        return ()
    if answer.line.type != "gemini" or answer.is_reply:
        return ()
    end = index + 2
    while end < len(changes) and isinstance(copy := changes[end], Said) and not copy.is_reply:
        end += 1
    # An imported history opens with a summary, and has nothing to remove.
    is_closed = end < len(changes) and isinstance(changes[end], Removed)
    return changes[index : end + 1 if is_closed else index + 2]


def _ran_a_subagent(call: Call) -> bool:
    if call.status in ("error", "cancelled"):
        is_refused = _BAD_ARGUMENTS.search(call.result, 0, _RESULT_OPENING_BYTES)
        return call.name in _AGENT_TOOLS and not (call.agent_id or is_refused)
    return bool(_SUBAGENT_RESULT.search(call.result, 0, _RESULT_OPENING_BYTES))
