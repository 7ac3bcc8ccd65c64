"""Take text and private names out of records, and keep all that a bill, a cache table or a trace needs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from ledgerpress.evidence.pseudonyms import (
    PSEUDONYM,
    Pseudonyms,
    is_machine_made,
    is_path_or_address,
    public_names,
)
from ledgerpress.records import Message, Note, Notice, Record, Run, SettingChange, measure

# The rule for each field that can hold text. A field with none is removed, so that one which is added to the
# records later is private until someone decides otherwise.
RULES = {
    field: rule
    for rule, fields in {
        "run": ("run", "parent_run"),
        "key": (
            *("key", "call", "message", "request", "rotation"),
            *("covers", "subjects", "response", "base", "sitting"),
        ),
        "label": ("arm", "question", "channel", "moment", "event", "holds"),
        "block": ("block",),
        "agent": ("context", "parent"),
        "model": ("model", "selected_model"),
        "provider": ("provider",),
        "tool": ("tool",),
        "action": ("action",),
        "client": ("client",),
        "version": ("client_version",),
        "modifier": ("modifier",),
        "word": ("miss_reason", "trigger", "author", "setting", "kind", "conditions", "value", "role"),
        "address": ("address",),
        "hash": ("digest", "subject", "step", "fact", "added", "media"),
    }.items()
    for field in fields
}
_HASHED = ("address", "hash")

_VERSION = re.compile(r"v?\d{1,4}(?:\.\d{1,4}){0,2}(?:-(?:alpha|beta|rc|dev)(?:\.?\d{1,4})?)?")
_BLOCK = re.compile(r"(?:tools|system|messages|input|instructions)(?:\[\d{1,7}\]|\.tools|\.tool_calls)*")
# A longer number may be that of an account.
_QUANTITY = re.compile(r"-?\d{1,9}(?:\.\d+)?")
# Claude Code's memory is in ordinary files, which count as a store by their folder alone.
_MEMORY_FILE = re.compile(r"\.claude[/\\](.*[/\\])?(agent-)?memory[/\\]")
# The condition that holds a score is named after its exam channel, which is kept.
_SCORE = re.compile(r"(score|reward)(\.\w{1,40}){1,2}")
_WORD = re.compile(r"\w+")


class Redactor:
    """Redacts records, and notes in `kept` and `hidden` the names that it met, by rule.

    The names in `allowed` stay. `tool_rules` are those of `[tools]`, which go on matching.
    """

    def __init__(self, salt: bytes, allowed: Iterable[str] = (), tool_rules: Collection[str] = ()) -> None:
        self.pseudonyms = Pseudonyms(salt)
        self.kept: dict[str, set[str]] = defaultdict(set)
        self.hidden: dict[str, set[str]] = defaultdict(set)
        self._allowed = {name.lower() for name in allowed}
        self._tools = [rule.lower().partition(":")[0] for rule in tool_rules]
        self._actions = [rule.lower().partition(":")[2] for rule in tool_rules if ":" in rule]
        self._stand_ins: dict[tuple[str, str], str] = {}

    def redact(self, records: Iterable[Record], authored: bool = True) -> Iterator[Record]:
        """In an `authored` format the author named the runs, for the study. In a client's log, nobody did."""
        for record in records:
            _keep_measures(record)
            run = getattr(record, "run", None)
            changes: dict[str, Any] = {}
            for field, empty in text_fields(type(record)).items():
                value, rule = getattr(record, field), _rule_for(record, field, authored)
                if rule is None and empty is not msgspec.NODEFAULT:
                    changes[field] = empty
                elif value:
                    changes[field] = each_name(value, lambda name: self._put(rule or "hash", name, run))  # noqa: B023
            if isinstance(record, Run):
                changes["redacted"] = True
            yield msgspec.structs.replace(record, **changes)

    def stand_in(self, rule: str, name: str) -> str:
        """The name if it may be published, and otherwise its pseudonym."""
        if rule in ("run", "label", "key", "agent") and is_path_or_address(name):
            return self.pseudonyms.of_id(name)
        if PSEUDONYM.fullmatch(name) or name.lower() in self._allowed:
            return name
        if rule in ("model", "provider"):
            return self.priced_name(rule, name)
        if rule == "modifier":
            return "+".join(sorted(self.stand_in("word", part) for part in name.split("+")))
        if _is_public(rule, name):
            return name
        match rule:
            case "run" | "key":
                return self.pseudonyms.of_id(name)
            case "agent" | "client":
                return self.pseudonyms.of(rule, name)
            case "tool":
                return self.pseudonyms.of_tool(name, self._tools)
        return self.pseudonyms.of_action(name, self._actions if rule == "action" else ())

    def priced_name(self, rule: str, name: str) -> str:
        """A model or a provider. Only the price list, which is not known here, can vouch for one."""
        return self.pseudonyms.of(rule, name.lower())

    def is_sealed_already(self, rule: str, name: str, run: str | None) -> bool:
        """Whether the bag shows this name already, so that a pseudonym would count one thing as two."""
        return False

    def _put(self, rule: str, name: str, run: str | None) -> str:
        if rule in _HASHED:
            folder = ".claude/memory/" if rule == "address" and _MEMORY_FILE.search(name) else ""
            return folder + self.pseudonyms.hash(name)
        if rule == "notice":
            return _in_our_own_words(name)
        if rule == "key":
            stand_in = self.stand_in(rule, name)
        elif (stand_in := self._stand_ins.get((rule, name), "")) == "":
            stand_in = self._stand_ins[rule, name] = self.stand_in(rule, name)
        if stand_in != name and self.is_sealed_already(rule, name, run):
            self.kept["sealed already"].add(name)
            return name
        if stand_in != name:
            self.hidden[rule].add(name)
        elif rule not in ("key", "block") and not PSEUDONYM.search(name) and not _QUANTITY.fullmatch(name):
            self.kept[rule].add(name)
        return stand_in


def _is_public(rule: str, name: str) -> bool:
    if rule == "block" and _BLOCK.fullmatch(name):
        return True
    if rule == "word" and _SCORE.fullmatch(name):
        return True
    if rule in ("run", "key", "agent"):
        return is_machine_made(name)
    if rule in ("tool", "client"):
        return name.lower() in public_names(rule)
    shape = {"version": _VERSION, "word": _QUANTITY}.get(rule)
    return rule == "label" or name.lower() in public_names("word") or bool(shape and shape.fullmatch(name))


def each_name(value: Any, change: Callable[[str], str]) -> Any:
    """A field's value with every string in it changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return dict(sorted((change(key), each_name(item, change)) for key, item in value.items()))
    return tuple(each_name(item, change) for item in value) if isinstance(value, tuple | list) else value


@cache
def text_fields(record_type: type[Record]) -> dict[str, Any]:
    """The fields that can hold free text, each with the value that stands for none."""
    shape = inspect.type_info(record_type)
    assert isinstance(shape, inspect.StructType)
    return {field.name: field.default for field in shape.fields if _holds_text(field.type)}


def _holds_text(shape: inspect.Type) -> bool:
    if isinstance(shape, inspect.UnionType):
        return any(map(_holds_text, shape.types))
    if isinstance(shape, inspect.VarTupleType):
        return _holds_text(shape.item_type)
    plain = (inspect.IntType, inspect.FloatType, inspect.BoolType, inspect.LiteralType, inspect.NoneType)
    return not isinstance(shape, plain)


def _rule_for(record: Record, field: str, authored: bool) -> str | None:
    if isinstance(record, Notice) and field == "message":
        return "notice"
    if isinstance(record, SettingChange) and field == "value":
        return {"model": "model", "thinking": "word", "service_tier": "word"}.get(record.setting, "hash")
    return "label" if authored and RULES.get(field) == "run" else RULES.get(field)


def _keep_measures(record: Record) -> None:
    if isinstance(record, Message | Note) and record.text is not None:
        if record.size_bytes is None:
            record.size_bytes = measure(record.text)[0]
        if isinstance(record, Message) and record.digest is None:
            record.digest = measure(record.text)[1]


def _in_our_own_words(message: str) -> str:
    """A notice, up to any word that no reader wrote: that came from the log, as a column's name does."""
    for word in _WORD.finditer(message):
        if word[0] not in _readers_words() and not re.fullmatch(r"\d{1,9}", word[0]):
            return f"{message[: max(message.rfind(' ', 0, word.start()), 0)]} (the rest is redacted)".strip()
    return message


@cache
def _readers_words() -> frozenset[str]:
    package = Path(__file__).parents[1]
    files = [package / "records.py", *package.glob("evidence/*.py"), *package.glob("readers/**/*.py")]
    decoders = (
        "Expected got Object missing required field Invalid value enum Number out of range length array"
    )
    return frozenset(_WORD.findall(" ".join([decoders, *(file.read_text("utf-8") for file in files)])))
