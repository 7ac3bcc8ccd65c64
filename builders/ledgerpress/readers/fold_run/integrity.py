"""Verify a run folder from the top down: the seal, the report, each artifact, then the hash chains."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from ledgerpress.errors import InputError
from ledgerpress.files import sha256_bytes, sha256_file
from ledgerpress.readers.documents import hash_without, parse_object
from ledgerpress.readers.fold_grades import Camel
from ledgerpress.readers.fold_run import folder as names
from ledgerpress.readers.fold_run.folder import RunFolder
from ledgerpress.readers.lines import raw_lines
from ledgerpress.records import Notice

SEAL_VERSION = 1
_HASH = "recordSha256"
_HASH_MEMBER_BYTES = len(f',"{_HASH}":""}}') + 64
_RESTORE = "Restore the run folder from its source"


class Identity(Camel, kw_only=True):
    run_id: str | None = None
    arm: str | None = None


class Seal(Identity, kw_only=True):
    candidate_report_sha256: str
    version: int = SEAL_VERSION
    session_sha256: str | None = None
    final_heartbeat_record_sha256: str | None = None


class Artifact(Camel):
    sha256: str
    bytes: int


class Report(Identity, kw_only=True):
    artifacts: dict[str, Artifact | None]
    ok: bool | None = None


@dataclass
class Checked:
    """What verification established. `requests` is the provider ledger, each record with its line."""

    identity: Identity = field(default_factory=Identity)
    report: Report | None = None
    session: Path | None = None
    requests: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def verify(folder: RunFolder) -> Checked:
    """Raises InputError at the first file that differs from what vouches for it."""
    checked = Checked()
    seal = folder.load(names.SEAL, Seal)
    if seal:
        _check_seal(seal, folder)
    else:
        message = "the run folder has no seal, so a ledger that lost its last lines would not show"
        checked.notices.append(Notice(kind="assumption", message=message))
    checked.report = folder.load(names.REPORT, Report)
    for name in (names.SEAL, names.REPORT, names.CONFIG, names.MANIFEST, names.WORKER_REPORT):
        if stated := folder.object(name):
            _agree(checked.identity, stated, folder.files[name], None)
    if checked.report:
        _check_artifacts(checked.report, folder, checked)
    _check_manifest(folder)
    for name in sorted(names.CHAINS.keys() & folder.files.keys()):
        chain = list(_chain(folder, name, checked))
        if name == names.REQUESTS:
            checked.requests = chain
        elif name == names.HEARTBEATS and seal and seal.final_heartbeat_record_sha256:
            found = chain[-1][1][_HASH] if chain else "none"
            _same("the last heartbeat", found, seal.final_heartbeat_record_sha256, "seal", folder.files[name])
    for line, text, record in records(folder, names.STALE_NOTES, checked.notices):
        _check_record(text, record, folder.files[names.STALE_NOTES], line)
    checked.session = _session(seal, folder)
    return checked


def records(
    folder: RunFolder, name: str, notices: list[Notice]
) -> Iterator[tuple[int, bytes, dict[str, Any]]]:
    """Each line of a ledger that may be absent. Only the last may be unreadable, and only if it is torn."""
    if not (file := folder.files.get(name)):
        return
    for line, text in raw_lines(file, notices, folder.part(file)):
        try:
            yield line, text, parse_object(text.decode("utf-8", "replace"), file, line)
        except InputError:
            if text.endswith(b"\n"):
                raise
            message = "the last line is cut short, as in a log that is still being written"
            notices.append(Notice(kind="torn", message=message, line=line, part=folder.part(file)))


def _check_seal(seal: Seal, folder: RunFolder) -> None:
    if seal.version != SEAL_VERSION:
        cause = f"the seal has version {seal.version}, and only version {SEAL_VERSION} is read"
        raise InputError(cause, "Upgrade ledgerpress", folder.files[names.SEAL])
    if not (report := folder.files.get(names.REPORT)):
        raise InputError(
            "the seal vouches for this file, which is missing", _RESTORE, folder.root / names.REPORT
        )
    _same("the file", sha256_file(report), seal.candidate_report_sha256, "seal", report)


def _check_artifacts(report: Report, folder: RunFolder, checked: Checked) -> None:
    for name, artifact in report.artifacts.items():
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            cause = f"the artifact {name!r:.200} leads outside the run folder"
            raise InputError(cause, _RESTORE, folder.files[names.REPORT])
        if artifact is None:
            continue
        if not (file := folder.files.get(PurePosixPath(name).as_posix())):
            cause = f"the artifact {name!r:.200} is missing, or is a link"
            raise InputError(cause, _RESTORE, folder.files[names.REPORT])
        found = sha256_file(file)
        if found != artifact.sha256 and name in names.CHAINS:
            # A broken chain names the line, which the file's hash cannot.
            list(_chain(folder, name, checked))
        _same("the file", found, artifact.sha256, "report", file)
        if (size_bytes := file.stat().st_size) != artifact.bytes:
            raise InputError(
                f"the file has {size_bytes} bytes, and the report says {artifact.bytes}", _RESTORE, file
            )
    for name in (names.CONFIG, names.WORKER_REPORT, names.PAUSES, *names.CHAINS):
        if name in folder.files and not report.artifacts.get(name):
            message = "the run's report does not list this file, so the seal does not cover it"
            checked.notices.append(
                Notice(kind="assumption", message=message, part=folder.part(folder.files[name]))
            )


def _check_manifest(folder: RunFolder) -> None:
    manifest, stated = (
        folder.object(names.MANIFEST),
        (folder.object(names.WORKER_REPORT) or {}).get("manifestSha256"),
    )
    if manifest is not None and isinstance(stated, str):
        file = folder.files[names.MANIFEST]
        _same("the manifest", hash_without(manifest, None, file), stated, "worker's report", file)


def _chain(folder: RunFolder, name: str, checked: Checked) -> Iterator[tuple[int, dict[str, Any]]]:
    file, counter = folder.files[name], names.CHAINS[name]
    prior = None
    for number, (line, text, record) in enumerate(records(folder, name, checked.notices), 1):
        _check_record(text, record, file, line)
        if record.get("priorRecordSha256") != prior or record.get(counter) != number:
            cause = "the hash chain is broken: a record was removed, added or moved here"
            raise InputError(cause, _RESTORE, file, line)
        _agree(checked.identity, record, file, line)
        prior = record[_HASH]
        yield line, record


def _check_record(text: bytes, record: dict[str, Any], file: Path, line: int) -> None:
    """The hash is the last member as the harness writes it. A reformatted line is serialised again."""
    stated = str(record.get(_HASH))
    as_written = sha256_bytes(text.rstrip()[:-_HASH_MEMBER_BYTES] + b"}")
    if as_written != stated:
        _same("the record", hash_without(record, _HASH, file, line), stated, _HASH, file, line)


def _agree(identity: Identity, stated: dict[str, Any], file: Path, line: int | None) -> None:
    for attribute, member in (("run_id", "runId"), ("arm", "arm")):
        if not isinstance(value := stated.get(member), str):
            continue
        value = value.encode("utf-8", "replace").decode()
        if (known := getattr(identity, attribute)) not in (None, value):
            cause = f"{member} is {value!r:.100} here, and {known!r:.100} elsewhere in the folder"
            raise InputError(cause, "Keep each run's files in a folder of their own", file, line)
        setattr(identity, attribute, value)


def _session(seal: Seal | None, folder: RunFolder) -> Path | None:
    sessions = [file for file in folder.files.values() if names.is_session(file)]
    if not (seal and seal.session_sha256):
        return sessions[0] if sessions else None
    if not sessions:
        raise InputError(
            "the session that the seal vouches for is missing", _RESTORE, folder.files[names.SEAL]
        )
    session = next((file for file in sessions if sha256_file(file) == seal.session_sha256), sessions[0])
    _same("the file", sha256_file(session), seal.session_sha256, "seal", session)
    return session


def _same(what: str, found: str, stated: str, voucher: str, file: Path, line: int | None = None) -> None:
    if found != stated:
        cause = f"{what} was changed: it hashes to {found}, and the {voucher} says {stated!r:.66}"
        raise InputError(cause, _RESTORE, file, line)
