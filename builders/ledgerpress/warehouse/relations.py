"""How each type of record is laid out as a relation, and what makes two of its rows the same."""

from __future__ import annotations

import typing
from dataclasses import dataclass
from functools import cached_property

from msgspec import inspect, structs

from ledgerpress import records
from ledgerpress.remembered import remembered

_SQL_TYPES: dict[type[inspect.Type], str] = {
    inspect.IntType: "BIGINT",
    inspect.FloatType: "DOUBLE",
    inspect.BoolType: "BOOLEAN",
    inspect.VarTupleType: "VARCHAR[]",
    inspect.DictType: "JSON",
}


@dataclass(frozen=True)
class Relation:
    """Rows with the same `identity` are one fact; `prefer` orders them, best first, ahead of file size."""

    name: str
    record: type[records.Row]
    identity: str = "run, key"
    prefer: str = "true"
    text_columns: tuple[str, ...] = ()

    @cached_property
    def columns(self) -> dict[str, str]:
        return _columns_of(self.name)

    @cached_property
    def defaults(self) -> dict[str, str]:
        """Each column's default, as SQL."""
        return _defaults_of(self.name)

    @property
    def in_bill(self) -> bool:
        return self.record in records.BILL_RECORDS

    @property
    def is_event(self) -> bool:
        return issubclass(self.record, records.Event)


@remembered
def _columns_of(name: str) -> dict[str, str]:
    info = typing.cast(inspect.StructType, inspect.type_info(RELATIONS[f"log_{name}"].record))
    return {field.name: _sql_type(field.type) for field in info.fields}


@remembered
def _defaults_of(name: str) -> dict[str, str]:
    return {field.name: _literal(field.default) for field in structs.fields(RELATIONS[f"log_{name}"].record)}


def _sql_type(shape: inspect.Type) -> str:
    if isinstance(shape, inspect.UnionType):
        shape = next(item for item in shape.types if not isinstance(item, inspect.NoneType))
    return _SQL_TYPES.get(type(shape), "VARCHAR")


def _literal(default: object) -> str:
    if isinstance(default, str | int):
        return repr(default)
    return "[]" if default == () else "NULL"


_HAS_TEXT = "text IS NOT NULL"
# A share of a total may be larger than the true count, so a final count comes first and then the largest.
_BEST_OUTPUT = f"output + if(output > 0 AND NOT (output_is_share OR output_is_floor), {records.MAX_COUNT}, 0)"

RELATIONS = {
    f"log_{relation.name}": relation
    for relation in (
        Relation("runs", records.Run, "run"),
        Relation("descriptions", records.Description, "run", "(title IS NOT NULL, project IS NOT NULL)"),
        Relation("contexts", records.Context, "run, context"),
        Relation("requests", records.Request, prefer=_BEST_OUTPUT),
        Relation("messages", records.Message, prefer=_HAS_TEXT, text_columns=("text",)),
        Relation(
            "tool_calls",
            records.ToolCall,
            prefer="arguments IS NOT NULL",
            text_columns=("arguments", "address", "folder"),
        ),
        Relation("rotations", records.Rotation),
        Relation("notes", records.Note, prefer=_HAS_TEXT, text_columns=("text",)),
        Relation("visibility", records.Visibility),
        Relation("withdrawals", records.Withdrawal),
        Relation("prefixes", records.Prefix),
        Relation("blocks", records.Block, "run, digest", _HAS_TEXT, text_columns=("text",)),
        Relation("layouts", records.Layout, text_columns=("settings",)),
        Relation(
            "comparisons", records.Comparison, prefer="NOT sizes_estimated", text_columns=("before", "after")
        ),
        Relation("settings", records.SettingChange),
        Relation("misses", records.Miss, text_columns=("fact",)),
        Relation("offered_tools", records.OfferedTool, "run, tool"),
        Relation(
            "client_totals",
            records.ClientTotal,
            "run, context, model",
            "(coalesce(input_fresh, 0) + coalesce(cache_read, 0) + coalesce(output, 0), usd)",
        ),
        Relation("questions", records.Question, "run, channel, question", "len(truth)"),
        Relation("answers", records.Answer, "run, channel, question", f"(outcome IS NOT NULL, {_HAS_TEXT})"),
        Relation("scores", records.Score, "run, channel"),
        Relation("sittings", records.Sitting, prefer="at_ms"),
        Relation(
            "quiz_answers",
            records.QuizAnswer,
            "run, sitting, channel, question",
            f"(outcome IS NOT NULL, at_ms, {_HAS_TEXT})",
            text_columns=("prompt", "truth", "stale", "subject", "text"),
        ),
        Relation("quiz_calls", records.QuizCall, text_columns=("text",)),
        Relation("verdicts", records.Verdict, "run, digest, model", "(agrees IS NOT NULL, at_ms)"),
        Relation("run_totals", records.RunTotal, "run"),
        Relation("notices", records.Notice, "file, line, kind, message, run"),
    )
}
