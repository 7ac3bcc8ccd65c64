"""Which files are Claude Code's, and which of them make up one session."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ledgerpress.readers.claude_code.schema import CONVERSATION_TYPES, Origin
from ledgerpress.readers.claude_code.stream_file import is_array, stream_lines
from ledgerpress.readers.lines import read_head
from ledgerpress.readers.probe import first_records, last_records, opening_records
from ledgerpress.readers.source import Source, walk
from ledgerpress.records import MAIN_CONTEXT
from ledgerpress.remembered import remembered

NAME = "claude-code"

_BOOKKEEPING_TYPES = frozenset(
    {
        "ai-title",
        "api-request",
        "api-request-blob",
        "api-request-route",
        "api-request-shape",
        "atis-latch",
        "cost-state",
        "custom-title",
        "last-prompt",
        "mode",
        "permission-mode",
        "progress",
        "queue-operation",
        "tools-used",
    }
)
# A session's first reply comes after some tens of lines of bookkeeping and attachments.
_LINES_TO_FIRST_REPLY = 200
_PLAIN_NAME = re.compile(r"(?!\.\.?$)[^/\\\0]+")


class _Header(msgspec.Struct, rename="camel"):
    type: str = ""
    uuid: str | None = None
    timestamp: str | None = None
    session_id: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    leaf_uuid: str | None = None
    message_id: str | None = None
    request_id: str | None = None
    request_session_id: str | None = None
    forked_from: Origin | None = None
    stream_session: str | None = msgspec.field(default=None, name="session_id")
    num_turns: int | None = msgspec.field(default=None, name="num_turns")


_HEADER = msgspec.json.Decoder(_Header)


class Identity(msgspec.Struct):
    """What a file says of itself. A session and its forks have the same `first_reply`."""

    session: str | None = None
    agent: str = MAIN_CONTEXT
    streamed: bool = False
    is_fork: bool = False
    first_reply: str | None = None


@dataclass
class _Files:
    """Of one session. `mains` hold the main conversation, whole or in part."""

    mains: list[Path] = field(default_factory=list)
    others: set[Path] = field(default_factory=set)
    unreadable: list[Path] = field(default_factory=list)


def recognise(path: Path, head: bytes) -> bool:
    return is_array(head) or any(map(_is_claude_code, opening_records(path, head, _HEADER)))


def _is_claude_code(line: _Header) -> bool:
    if line.type in CONVERSATION_TYPES:
        named = line.uuid or line.request_id
        return bool(line.session_id or (line.timestamp and named) or line.stream_session)
    if line.type == "result":
        return bool(line.stream_session and (line.uuid or line.num_turns))
    if line.type == "summary":
        return line.leaf_uuid is not None
    if line.type == "file-history-snapshot":
        return line.message_id is not None
    return line.type in _BOOKKEEPING_TYPES and line.session_id is not None


@remembered
def identify(path: Path) -> Identity:
    if is_array(head := read_head(path)):
        return Identity(next((line.session_id for _, line in stream_lines(path, [], 0)), None), streamed=True)
    identity = Identity()
    for line in first_records(path, _HEADER, _LINES_TO_FIRST_REPLY, head):
        if line.stream_session and not (line.session_id or identity.session):
            return Identity(line.stream_session, streamed=True)
        identity.session = identity.session or line.session_id
        if line.type in CONVERSATION_TYPES and (line.is_sidechain or line.agent_id):
            identity.agent = line.agent_id or f"file {_stem(path)}"
            if path.parent.name != "subagents":
                # 2.0 may ask a sub-agent before it knows which session it resumes.
                later = first_records(path, _HEADER, _LINES_TO_FIRST_REPLY, head)
                replied = (each.session_id for each in later if each.type == "assistant")
                identity.session = next(replied, None) or identity.session
            return identity
        if line.type == "assistant":
            identity.first_reply = f"{line.uuid} {line.timestamp}"
            payer = line.request_session_id
            identity.is_fork = bool(line.forked_from) or payer not in (None, line.session_id)
            break
    if identity.session and not path.name.startswith(f"{identity.session}."):
        # Older forks keep the first id on the lines that they copied, and must not pass for a piece of it.
        own = (line.session_id for line in last_records(path, _HEADER) if line.uuid and line.session_id)
        if (session := next(own, identity.session)) != identity.session:
            identity.session, identity.is_fork = session, True
    return identity


def is_transcript(path: Path) -> bool:
    return ".meta.json" not in path.name


def group(paths: Sequence[Path]) -> Iterator[Source]:
    """One source for each session, by the id inside its files and, for sub-agents, by where they lie."""
    identities = {path: identify(path) for path in paths}
    sessions: dict[object, _Files] = defaultdict(_Files)
    for path, identity in identities.items():
        if identity.agent == MAIN_CONTEXT and not (identity.session is None and _is_agent_file(path.name)):
            sessions[identity.session or path].mains.append(path)
    spelling = {path.absolute(): path for path in paths}
    homes: dict[Path, _Files] = {}
    for files in sessions.values():
        for folder in {folder for main in files.mains for folder in _own_folders(main, identities[main])}:
            for file in _agent_files(folder, files.unreadable):
                homes.setdefault(spelling.get(file.absolute(), file), files)
    mains = {main for files in sessions.values() for main in files.mains}
    named = {session: files for session, files in sessions.items() if isinstance(session, str)}
    for file in sorted({*paths, *homes} - mains):
        session = (identities.get(file) or identify(file)).session if is_transcript(file) else None
        # With the main file absent, the sub-agents of one session still belong together.
        (named.get(session or "") or homes.get(file) or sessions[session or file]).others.add(file)

    families: dict[str | None, list[Path]] = defaultdict(list)
    for path, identity in identities.items():
        if identity.first_reply:
            families[identity.first_reply].append(path)
    sources = (_source(files, identities, families) for files in sessions.values())
    yield from sorted(sources, key=lambda source: source.files[0].parts)


def _source(
    files: _Files, identities: dict[Path, Identity], families: dict[str | None, list[Path]]
) -> Source:
    mains = files.mains
    if len(mains) > 1:
        # The longest copy of a log that has grown speaks for the rest, and a transcript for a stream.
        mains = sorted(mains, key=lambda main: (identities[main].streamed, -main.stat().st_size, main))
    relatives = {
        path
        for main in mains
        for path in families.get(identities[main].first_reply, ())
        if _may_precede(identities[path], identities[main])
    }
    transcripts = [*mains, *sorted(filter(is_transcript, files.others))]
    descriptions = {*_descriptions(transcripts), *files.others}.difference(transcripts)
    return Source(
        NAME, (*transcripts, *sorted(descriptions)), tuple(sorted(relatives)), tuple(sorted(files.unreadable))
    )


def _may_precede(other: Identity, session: Identity) -> bool:
    """Where nothing marks who copied a shared history, the lowest session id stands as the original."""
    if session.is_fork:
        return other.session != session.session
    return not other.is_fork and (other.session or "") < (session.session or "")


def _stem(path: Path) -> str:
    return path.name.partition(".jsonl")[0]


def _own_folders(main: Path, identity: Identity) -> Iterator[Path]:
    """A piece or a renamed copy still finds its sub-agents under the session's id."""
    for name in {_stem(main), identity.session or ""}:
        if _PLAIN_NAME.fullmatch(name) and os.path.lexists(str(main).removesuffix(main.name) + name):
            yield main.with_name(name)


def _agent_files(session_folder: Path, unreadable: list[Path]) -> Iterator[Path]:
    """Links are not followed, so what lies behind one is as good as unreadable."""
    folder = session_folder / "subagents"
    # Unlike `Path.is_symlink`, this raises nothing in a folder that is closed.
    if any(map(os.path.islink, (session_folder, folder))):
        unreadable += [folder] if os.path.lexists(folder) else []
        return
    for entry in walk(folder, unreadable):
        if _is_agent_file(entry.name):
            if entry.is_file(follow_symlinks=False):
                yield Path(entry)
            elif is_transcript(Path(entry)):
                unreadable.append(Path(entry))


def _is_agent_file(name: str) -> bool:
    return name.startswith(("agent-", "calls.jsonl")) and ".json" in name


def _descriptions(files: Iterable[Path]) -> Iterator[Path]:
    """The `.meta.json` beside each sub-agent. It holds nothing to count, but it is part of the evidence."""
    for file in files:
        for ending in ("", ".gz", ".zst") if file.name.startswith("agent-") else ():
            path = file.with_name(f"{_stem(file)}.meta.json{ending}")
            if path.is_file() and not path.is_symlink():
                yield path
