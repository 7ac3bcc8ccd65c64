"""Remove text and paths from records, and keep all that a bill, a cache table or a window trace needs."""

from __future__ import annotations

import hmac
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

import msgspec
from msgspec import inspect

from ledgerpress.evidence.staging import make_ignored_folder
from ledgerpress.files import write_whole
from ledgerpress.records import Message, Note, Notice, Record, Run, SettingChange, ToolCall, measure
from ledgerpress.study import WITHDRAWN_DIR, Study

SALT_FILE = f"{WITHDRAWN_DIR}/redaction.salt"

# Names and keys are kept, unless they are paths. A text field in neither list is removed, so that a field
# which is added to the records later is private until someone decides otherwise.
NAME_FIELDS = frozenset(
    {
        *("run", "parent_run", "arm", "client", "client_version", "context", "parent"),
        *("key", "call", "message", "request", "rotation", "covers", "subjects"),
        *("model", "provider", "modifier", "miss_reason", "trigger", "author", "setting"),
        *("tool", "action", "kind", "question", "channel"),
    }
)
HASHED_FIELDS = frozenset({"digest", "address", "subject", "step", "fact"})
_SETTINGS_WITH_NAMES = ("model", "thinking", "service_tier")

# "openai/gpt-5" and "native/rep1" are names; these are paths and addresses.
_PRIVATE_NAME = re.compile(
    r"(?:^|[\s:=(\"'])(?:[/~]|\.\.?/)\S|\\|/.*\.[A-Za-z]{1,6}\b|(?:^|[/-])(?:home|Users)[/-]|\w@[\w-]+\.[A-Za-z]"
)
# "bedrock/us.anthropic.claude-sonnet-4-6" only looks like a file, and a model that is hidden has no price.
_HOSTED_MODEL = re.compile(r"[a-z][\w-]*/(?:\w+\.){1,2}\w+-[\w:-]+")
# The model fills in an action as it does any argument, so only a single word can be trusted to be a verb.
_VERB = re.compile(r"[A-Za-z][\w-]{0,31}")
_QUANTITY = re.compile(r"-?\d{1,15}(?:\.\d+)?|true|false", re.IGNORECASE)


def study_salt(study: Study) -> bytes:
    """The study's secret. It is kept, so that two versions of a growing log hash one text alike."""
    path = study.path(SALT_FILE)
    if not path.is_file() or not path.stat().st_size:
        make_ignored_folder(path.parent)
        write_whole(path, secrets.token_hex(32).encode())
        path.chmod(0o600)
    return path.read_bytes()


def redact(records: Iterable[Record], salt: bytes) -> Iterator[Record]:
    def hidden(text: str) -> str:
        return hmac.digest(salt, text.encode("utf-8", "replace"), "sha256").hex()[:32]

    @lru_cache(maxsize=2**12)
    def name(text: str) -> str:
        is_private = _PRIVATE_NAME.search(text) and not _HOSTED_MODEL.fullmatch(text)
        return f"redacted-{hidden(text)[:16]}" if is_private else text

    for record in records:
        _keep_measures(record)
        changes: dict[str, Any] = {}
        for field, empty in text_fields(type(record)).items():
            rule = name if field in NAME_FIELDS else hidden if field in HASHED_FIELDS else None
            changes[field] = _apply(rule, getattr(record, field)) if rule else empty
        yield msgspec.structs.replace(record, **{**changes, **_special_cases(record, name, hidden)})


@cache
def text_fields(record_type: type[Record]) -> dict[str, Any]:
    """The fields that can hold free text, each with the value that stands for none."""
    shape = inspect.type_info(record_type)
    assert isinstance(shape, inspect.StructType)
    return {field.name: field.default for field in shape.fields if _holds_text(field.type)}


def _holds_text(shape: inspect.Type) -> bool:
    if isinstance(shape, inspect.UnionType):
        return any(map(_holds_text, shape.types))
    plain = (inspect.IntType, inspect.FloatType, inspect.BoolType, inspect.LiteralType, inspect.NoneType)
    return not isinstance(shape, plain)


def _keep_measures(record: Record) -> None:
    if isinstance(record, Message | Note) and record.text is not None:
        if record.size_bytes is None:
            record.size_bytes = measure(record.text)[0]
        if isinstance(record, Message) and record.digest is None:
            record.digest = measure(record.text)[1]


def _apply(rule: Callable[[str], str], value: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
    if isinstance(value, str):
        return rule(value)
    return None if value is None else tuple(map(rule, value))


def _special_cases(
    record: Record, name: Callable[[str], str], hidden: Callable[[str], str]
) -> dict[str, Any]:
    if isinstance(record, Run):
        conditions = {
            name(key): value if _QUANTITY.fullmatch(value) else hidden(value)
            for key, value in sorted((record.conditions or {}).items())
        }
        return {"redacted": True, "conditions": conditions or None}
    if isinstance(record, SettingChange):
        return {"value": _apply(name if record.setting in _SETTINGS_WITH_NAMES else hidden, record.value)}
    if isinstance(record, ToolCall) and record.action and not _VERB.fullmatch(record.action):
        return {"action": hidden(record.action)}
    if isinstance(record, Notice):
        return {"message": " ".join(map(name, record.message.split(" ")))}
    return {}
