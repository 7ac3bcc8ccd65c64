"""Which files are Claude Code's, and which of them make up one session."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ledgerpress.readers.claude_code.schema import CONVERSATION_TYPES, Origin
from ledgerpress.readers.probe import first_records, opening_records
from ledgerpress.readers.source import Source

NAME = "claude-code"

_BOOKKEEPING_TYPES = frozenset(
    {
        "api-request",
        "api-request-blob",
        "api-request-route",
        "api-request-shape",
        "atis-latch",
        "cost-state",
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


_HEADER = msgspec.json.Decoder(_Header)


@dataclass
class Identity:
    """What a file's first lines say of it. A session and its forks have the same `first_reply`."""

    session: str | None = None
    is_sidechain: bool = False
    is_fork: bool = False
    first_reply: str | None = None


def recognise(path: Path, head: bytes) -> bool:
    return any(map(_is_claude_code, opening_records(path, head, _HEADER)))


def _is_claude_code(line: _Header) -> bool:
    if line.type in CONVERSATION_TYPES:
        return bool(line.session_id or (line.timestamp and (line.uuid or line.request_id)))
    if line.type == "summary":
        return line.leaf_uuid is not None
    if line.type == "file-history-snapshot":
        return line.message_id is not None
    return line.type in _BOOKKEEPING_TYPES and line.session_id is not None


def identify(path: Path) -> Identity:
    identity = Identity()
    for line in first_records(path, _HEADER, _LINES_TO_FIRST_REPLY):
        identity.session = identity.session or line.session_id
        if line.type in CONVERSATION_TYPES and (line.is_sidechain or line.agent_id):
            identity.is_sidechain = True
            break
        if line.type == "assistant":
            identity.first_reply = f"{line.uuid} {line.timestamp}"
            identity.is_fork = bool(line.forked_from) or line.request_session_id not in (
                None,
                line.session_id,
            )
            break
    return identity


def is_transcript(path: Path) -> bool:
    return ".meta.json" not in path.name


def group(paths: Sequence[Path]) -> Iterator[Source]:
    """Give each main file its sub-agents, by the session id inside them and by where they lie."""
    identities = {path: identify(path) for path in paths}
    leaders: dict[tuple[Path, str | None], Path] = {}
    members: dict[Path, list[Path]] = {path: [] for path in paths if not identities[path].is_sidechain}
    for main in sorted(members, key=lambda path: _stem(path) != identities[path].session):
        for name in (_stem(main), identities[main].session):
            leaders.setdefault((main.absolute().parent, name), main)

    spelling = {path.absolute(): path for path in paths}
    beside = (file for main in members for file in _agent_files(main.parent / _stem(main) / "subagents"))
    unnamed = {file for file in beside if file.absolute() not in spelling}
    for file in sorted({*paths, *unnamed} - members.keys(), key=lambda path: (len(path.parts), path)):
        session = (identities.get(file) or identify(file)).session if is_transcript(file) else None
        if leader := _leader(file, session, leaders):
            members[leader].append(file)
        else:
            # With the main file absent, the sub-agents of one session still belong together.
            leaders[file.absolute().parent, session] = file
            members[file] = []

    families: dict[str | None, list[Path]] = defaultdict(list)
    for path, identity in identities.items():
        if identity.first_reply:
            families[identity.first_reply].append(path)
    for leader, others in sorted(members.items()):
        identity = identities.get(leader, Identity())
        relatives = [
            path for path in families[identity.first_reply] if _may_precede(identities[path], identity)
        ]
        files = [leader, *sorted(filter(is_transcript, others))]
        descriptions = {*_descriptions(files), *others}.difference(files)
        yield Source(NAME, (*files, *sorted(descriptions)), tuple(relatives))


def _may_precede(other: Identity, session: Identity) -> bool:
    """Where nothing marks who copied a shared history, the lowest session id stands as the original."""
    if session.is_fork:
        return other.session != session.session
    return not other.is_fork and (other.session or "") < (session.session or "")


def _stem(path: Path) -> str:
    return path.name.partition(".jsonl")[0]


def _leader(file: Path, session: str | None, leaders: dict[tuple[Path, str | None], Path]) -> Path | None:
    """The nearest main file above `file` that is its session's, or whose own folder it lies in."""
    below = None
    for folder in file.absolute().parents:
        if leader := leaders.get((folder, session)):
            return leader
        if (
            below
            and (leader := leaders.get((folder, below.name)))
            and file.absolute().is_relative_to(below / "subagents")
        ):
            return leader
        below = folder
    return None


def _agent_files(folder: Path) -> Iterator[Path]:
    if folder.is_symlink() or folder.parent.is_symlink():
        return
    for parent, _, names in os.walk(folder):
        for name in names:
            path = Path(parent, name)
            if name.startswith(("agent-", "calls.jsonl")) and ".json" in name and _is_plain_file(path):
                yield path


def _descriptions(files: Iterable[Path]) -> Iterator[Path]:
    """The `.meta.json` beside each sub-agent. It holds nothing to count, but it is part of the evidence."""
    candidates = {
        file.with_name(f"{_stem(file)}.meta.json{ending}")
        for file in files
        if file.name.startswith("agent-")
        for ending in ("", ".gz", ".zst")
    }
    return filter(_is_plain_file, candidates)


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
