"""The steps under the memory tables that must understand text."""

from __future__ import annotations

from typing import Any

from ledgerpress.analysis.step import Step, Workspace
from ledgerpress.deferred import deferred


def _step(
    name: str, description: str, reads: tuple[str, ...], columns: dict[str, str], function: str
) -> Step:
    """What `function` leaves out of a row is unknown."""

    def build(workspace: Workspace) -> list[dict[str, Any]]:
        unknown = dict.fromkeys(columns)
        return [unknown | row for row in deferred(f"{__package__}.{function}")(workspace)]

    return Step(name, description, reads, columns, build)


def _counts(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "BIGINT")


def _texts(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "VARCHAR")


def _flags(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "BOOLEAN")


def _list_of(fields: dict[str, str]) -> str:
    return "STRUCT(" + ", ".join(f'"{name}" {sql_type}' for name, sql_type in fields.items()) + ")[]"


_TRANSCRIPT = ("_window_items", "_window_changes", "log_contexts", "log_rotations", "_attempts", "_runs")
_PLACE = {"file": "VARCHAR", "line": "BIGINT"}

STEPS: tuple[Step, ...] = (
    _step(
        "_answers",
        "Each run's answer to each question, from the study's graded file, the evidence or the transcript, "
        "graded against the question's truth where no outcome is given.",
        ("log_questions", "log_answers", "_sittings", "_quiz_answers", "log_verdicts", *_TRANSCRIPT),
        _texts("run", "channel", "question", "kind", "prompt", "subject", "outcome", "context")
        | _texts("grade", "moment", "answered_by", "quiz_carriage", "judge")
        | _flags("for_judge", "verdict")
        | _counts("stage", "wanted", "asked_at", "answered_at")
        | {"truth": "VARCHAR[]", "named": "VARCHAR[]", "stale": "BOOLEAN"}
        | _PLACE,
        "answers:graded_answers",
    ),
    _step(
        "_tool_classes",
        "What each tool and action counts as, by [tools] in study.toml or else the defaults.",
        ("log_tool_calls", "log_offered_tools"),
        _texts("tool", "action", "counts_as", "on_memory_file")
        | _flags("may_read_transcript", "may_read_file"),
        "tools:tool_classes",
    ),
    _step(
        "_recovery",
        "The calls of each class that a run made between its questions and its answers.",
        ("_answers", "_recovery_counts"),
        _texts("run", "channel")
        | _counts("peeks", "transcript_reads", "store_reads", "file_reads", "unread_commands"),
        "scores:recovery",
    ),
    _step(
        "_run_scores",
        "The exam score of each run that has exactly one channel, quizzes aside.",
        ("exam_scores",),
        _texts("run") | _counts("questions", "correct", "partial", "wrong", "abstained") | _texts("recovery"),
        "scores:run_scores",
    ),
    _step(
        "_carriage",
        "Where the truth was at each answering request, how it got there, and the briefs involved.",
        ("_answers", *_TRANSCRIPT),
        _texts("run", "channel", "question", "carriage")
        | _counts("request", "briefs", "carriage_line", "truth_request", "rotations_since")
        | _flags("seated", "pulled")
        | {
            "links": _list_of(
                _texts("link", "kind")
                | _flags("visible")
                | _counts("brief", "request", "covers_first_request", "covers_last_request")
                | _PLACE
            ),
            "trail": _list_of(
                _texts("event", "place", "missing", "rotation_key", "note_kind", "text")
                | _counts("request", "note")
                | _PLACE
            ),
        },
        "carriage:carriage",
    ),
    _step(
        "_audits",
        "What left the window at each rotation, what its summary kept, and what was fetched again.",
        ("log_verdicts", *_TRANSCRIPT),
        _texts("run", "key")
        | _counts("messages", "paths", "identifiers", "numbers", "strings_refetched")
        | _counts("paths_kept", "identifiers_kept", "numbers_kept")
        | {
            "recoverable": "BOOLEAN",
            "refetches": "VARCHAR[]",
            "faced": _list_of(_counts("compactions", "strings") | _flags("kept")),
            "quoted": _list_of(_texts("kind", "text") | _flags("refetched") | _PLACE),
            "user_messages": _list_of(
                _counts("position", "size_bytes", "strings", "strings_kept", "words", "words_kept")
                | _texts("text", "closest", "judge")
                | _flags("kept", "refetched", "verdict")
                | _PLACE
            ),
        },
        "audit:audits",
    ),
    _step(
        "_score_intervals",
        "The mean of each arm's runs' scores, with a 95% t interval that is cut to lie between 0 and 1.",
        ("_score_draws",),
        _texts("arm", "grade", "channel")
        | _counts("age_band")
        | dict.fromkeys(("mean_score", "score_low", "score_high"), "DOUBLE")
        | _texts("score_method"),
        "scores:score_intervals",
    ),
    _step(
        "_refetches",
        "What it cost to fetch again what rotations dropped, by grade and whether priced. It needs text.",
        ("_refetched", "_runs"),
        _texts("grade") | _counts("refetches") | {"usd": "DECIMAL(38, 12)"},
        "refetches:refetches",
    ),
)
