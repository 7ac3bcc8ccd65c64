"""The vocabulary: the typed rows that every reader yields and the project's own ledger stores.

Unknown is None, never zero. Times are milliseconds since the Unix epoch. A field may be added, with a
default; none may be removed or change meaning, because sealed ledgers hold them.
"""

from __future__ import annotations

import hashlib
from typing import Annotated, Literal

from msgspec import Meta, Struct

# The bounds are far above real use and keep every sum inside DuckDB's exact types.
MAX_COUNT = 10**12
Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Dollars = Annotated[float, Meta(ge=0, le=10**9)]
Millis = Annotated[int, Meta(ge=0, le=253_402_300_799_999)]

Grade = Literal["recorded", "extract", "reported", "simulated"]
Outcome = Literal["correct", "partial", "wrong", "abstained"]
RequestKind = Literal[
    "conversation",
    "compaction",
    "summary",
    "notes",
    "cache_warm",
    "tool",
    "advisor",
    "side_question",
    "other",
]
Preceding = Literal["start", "user", "tool_result", "assistant", "injected"]
Role = Literal["system", "user", "assistant", "tool_result", "injected"]
ResultStatus = Literal["ok", "error", "refused", "missed", "unchanged"]
RotationKind = Literal["compaction", "slide", "commit", "stub", "offload"]
VisibilityState = Literal["visible", "recoverable", "absent"]
BlockLevel = Literal["tools", "system", "messages"]
BlockSort = Literal["tool", "text", "thinking", "call", "result", "media", "other"]
ChangeLevel = Literal["model", "tools", "system", "settings", "messages"]
ChangeKind = Literal[
    "model_switched",
    "setting_changed",
    "tool_added",
    "tool_removed",
    "tool_edited",
    "tools_reordered",
    "keys_reordered",
    "clock",
    "random_id",
    "instructions_edited",
    "skills_changed",
    "whitespace",
    "text_edited",
    "thinking_dropped",
    "media_dropped",
    "result_rewritten",
    "block_inserted",
    "block_removed",
    "blocks_reordered",
    "history_dropped",
    "history_replaced",
    "not_named",
]
CacheRule = Literal[
    "idle", "look_back", "below_minimum", "parallel_start", "unmarked", "thinking_stripped", "image_added"
]
Carriage = Literal["raw", "brief", "recoverable", "absent", "not_attributed"]
WindowGap = Literal[
    "no_system",
    "no_tools",
    "hidden_summary",
    "no_text",
    "missing_pieces",
    "untraced",
    "unlogged",
    "last_reply",
    "recoverable",
    "too_long",
    "cut_by_server",
]

MAIN_CONTEXT = "main"
# The condition of a run whose requests were not the client's own, but a policy's view of them.
MANAGED_BY = "managed_by"


class Row(Struct, kw_only=True, tag_field="type", omit_defaults=True, gc=False):
    """Where a row was read: `line` (from 1) of the source's file number `part` (from 0)."""

    line: Count | None = None
    part: Count = 0


class Notice(Row, kw_only=True, tag="notice"):
    """What a reader could not read or had to assume.

    `damage` makes totals a floor, and so does `incomplete`: the log tells of spend that it does not hold.
    The message quotes neither log text nor paths, so it is safe in a redacted ledger.
    """

    kind: Literal["damage", "incomplete", "torn", "assumption", "unrecognised"]
    message: str
    run: str | None = None


class Run(Row, kw_only=True, tag="run"):
    """One session with its sub-agents. A fork is a run of its own and names its `parent_run` if known."""

    run: str
    client: str
    grade: Grade = "recorded"
    arm: str | None = None
    client_version: str | None = None
    parent_run: str | None = None
    started_ms: Millis | None = None
    wall_clock_ms: Millis | None = None
    budget_tokens: Count | None = None
    completed: bool | None = None
    redacted: bool = False
    conditions: dict[str, str] | None = None
    # Written by the relay. Where the client's own log is also read, the two are joined into one run.
    relayed: bool = False
    # Read from an interchange format. Where the client's own log is also read, that stands in its place.
    converted: bool = False


class Description(Row, kw_only=True, tag="description"):
    """What a person knows a run by. `project` is the folder that the client worked in. It is private."""

    run: str
    title: str | None = None
    first_prompt: str | None = None
    project: str | None = None
    branch: str | None = None


class Context(Row, kw_only=True, tag="context"):
    """A window other than the main one.

    A branch also sees what `parent` held up to and including position `branched_at`, and shares its
    positions. A sub-agent starts empty and has positions of its own. `by_client` marks one that the client
    started for a task of its own, such as a review, and not at the model's call. `agent_type` is the name
    by which the client's settings know a sub-agent.
    """

    run: str
    context: str
    kind: Literal["branch", "subagent"]
    parent: str = MAIN_CONTEXT
    branched_at: Count | None = None
    by_client: bool = False
    agent_type: str | None = None


class Event(Row, kw_only=True):
    """Something that happened in a run.

    `key` is the same wherever the event is repeated (a copied file, a grown log, a fork) and differs
    otherwise, among events of one type in any run. It holds no text or path. `position` orders the events
    of a context: a request sees what has a smaller position, and its reply has the same one or a larger.
    `inherited` marks history that a fork copied.
    """

    run: str
    key: str
    position: Count
    context: str = MAIN_CONTEXT
    at_ms: Millis | None = None
    inherited: bool = False


class Request(Event, kw_only=True, tag="request"):
    """A provider call, timed at its start. With neither tokens nor cost it is an unmetered attempt.

    The four token classes are disjoint; `cache_write_1h` is part of `cache_write` and `reasoning` of
    `output`. `usd` and its four parts are set only where the format's cost can be trusted; a client's own
    estimate goes in `client_usd`. `modifier` is one or more of fast, priority, flex, batch, us and so on,
    sorted and joined by "+". `summed` marks several calls added together, which have no one prompt size.
    Where `output_is_floor`, `output_missing` estimates the tokens left out, from the size of the reply.
    `output_is_share` marks this request's part, by size, of an exact total for several.
    """

    kind: RequestKind = "conversation"
    model: str | None = None
    provider: str | None = None
    modifier: str | None = None
    input_fresh: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None
    output: Count | None = None
    cache_write_1h: Count | None = None
    reasoning: Count | None = None
    web_searches: Count | None = None
    usd: Dollars | None = None
    usd_input_fresh: Dollars | None = None
    usd_cache_read: Dollars | None = None
    usd_cache_write: Dollars | None = None
    usd_output: Dollars | None = None
    client_usd: Dollars | None = None
    ended_ms: Millis | None = None
    status: Literal["ok", "error", "aborted"] = "ok"
    preceded_by: Preceding | None = None
    miss_reason: str | None = None
    summed: bool = False
    # The provider's id of its reply, by which a recording and a log are known to hold the same call.
    response: str | None = None
    output_is_floor: bool = False
    output_missing: Count | None = None
    output_is_share: bool = False
    # What the user chose, such as an alias or a router, where the provider answered as another `model`.
    selected_model: str | None = None


class Message(Event, kw_only=True, tag="message"):
    """Text in the window, without thinking. `user` is a human turn; what a client adds is `injected`.

    `digest` is equal for equal text and `size_bytes` is its UTF-8 length; both outlive redaction. A tool
    result names the key of its `call`; `ephemeral` marks one that is to be withdrawn after one reply.
    A result's digest may leave out the time, id or path that its client stamped it with. It also covers what
    came with the result: `media` images or files, and `attached_bytes` of text in a message of its own.
    """

    role: Role
    text: str | None = None
    size_bytes: Count | None = None
    digest: str | None = None
    call: str | None = None
    tool: str | None = None
    status: ResultStatus | None = None
    ephemeral: bool | None = None
    media: Count | None = None
    attached_bytes: Count | None = None


def measure(text: str) -> tuple[int, str]:
    """The `size_bytes` and `digest` of a message's text."""
    content = text.encode("utf-8", "replace")
    return len(content), hashlib.sha256(content).hexdigest()[:32]


class ToolCall(Event, kw_only=True, tag="tool_call"):
    """A call made by the assistant `message`. `arguments` is JSON text.

    `action` is the verb of a tool that has several; `address` is the file, article or fold it aims at.
    `folder` is where a shell that keeps its folder between calls then stood.
    """

    tool: str
    message: str | None = None
    action: str | None = None
    address: str | None = None
    arguments: str | None = None
    folder: str | None = None


class Rotation(Event, kw_only=True, tag="rotation"):
    """A policy took material out of the window. `duration_ms` is the pause that it caused."""

    kind: RotationKind
    trigger: str | None = None
    freed_tokens: Count | None = None
    duration_ms: Millis | None = None


class Note(Event, kw_only=True, tag="note"):
    """Text that stands in for the messages and notes whose keys it `covers`."""

    kind: Literal["summary", "brief", "notes"]
    text: str | None = None
    size_bytes: Count | None = None
    covers: tuple[str, ...] = ()
    author: str | None = None
    rotation: str | None = None


class Visibility(Event, kw_only=True, tag="visibility"):
    """From this position the messages and notes in `subjects` are in `state`, until a later row changes it.

    Each starts out visible. `recoverable` means that the agent has a tool to bring it back whole.
    """

    subjects: tuple[str, ...]
    state: VisibilityState
    cause: Literal["rotation", "withdrawal", "edit", "expansion", "failure"] = "rotation"


class Withdrawal(Event, kw_only=True, tag="withdrawal"):
    """An ephemeral result (`message`) left the window. Its position is the first `request` without it."""

    request: str
    message: str
    size_bytes: Count | None = None


class Prefix(Event, kw_only=True, tag="prefix"):
    """The client's comparison of the next request's prompt with the one before, in characters.

    `allowed_chars` is what could have stayed identical, given where the earliest intended change lies.
    """

    change: Literal["append", "rewrite", "identical"]
    chars: Count | None = None
    identical_chars: Count | None = None
    previous_chars: Count | None = None
    allowed_chars: Count | None = None


class Block(Row, kw_only=True, tag="block"):
    """A piece of a prompt as it was sent, stored once. `text` is JSON for a tool and for a call's input.

    `injected` marks text that the client sent in the user's name. `media` has a hash of each image or file in
    a result.
    """

    run: str
    digest: str
    level: BlockLevel
    sort: BlockSort
    size_bytes: Count
    role: str | None = None
    tool: str | None = None
    call: str | None = None
    text: str | None = None
    failed: bool = False
    injected: bool = False
    media: tuple[str, ...] = ()


class Layout(Event, kw_only=True, tag="layout"):
    """The blocks of the request with the same key, as a change to those of the request `base`.

    List the digests of `base` and then `added`: each pair in `spans` is a start and a stop in that list.
    `marks` pairs the index of each block that asks to be cached with the lifetime asked for, in seconds.
    `event` is what a harness staged for this turn. Of the passages that it watches, `holds` names those that
    the prompt has word for word.
    """

    api: Literal["messages", "responses", "chat"]
    model: str | None = None
    base: str | None = None
    added: tuple[str, ...] = ()
    spans: tuple[Count, ...] = ()
    marks: tuple[Count, ...] = ()
    settings: dict[str, str] | None = None
    event: str | None = None
    holds: tuple[str, ...] = ()


class Comparison(Event, kw_only=True, tag="comparison"):
    """The request with the same key, set against the request `base`. With no `level` it only appends.

    Of the earlier prompt's `previous_bytes`, `kept_bytes` come before the change, `possible_bytes` are sent
    again somewhere, and `expected_bytes` should be read. If that is less than is kept, `rule` says why.
    `also` is a second change, which would have lost the cache by itself.
    """

    previous_bytes: Count
    kept_bytes: Count
    possible_bytes: Count
    expected_bytes: Count
    base: str | None = None
    sizes_estimated: bool = False
    rule: CacheRule | None = None
    level: ChangeLevel | None = None
    change: ChangeKind | None = None
    block: str | None = None
    tool: str | None = None
    before: str | None = None
    after: str | None = None
    also: ChangeKind | None = None


class SettingChange(Event, kw_only=True, tag="setting_change"):
    """What can void the cache: `model`, `thinking`, `tools`, `system`, `agent` or `service_tier`.

    So can a `restart` of the client, and a `clear`, which begins the conversation again.
    """

    setting: str
    value: str | None = None


class Miss(Event, kw_only=True, tag="miss"):
    """A step was taken without a `fact` that it needed."""

    step: str
    fact: str
    kind: str | None = None


class OfferedTool(Row, kw_only=True, tag="offered_tool"):
    """A tool that the model could call, whether or not it did."""

    run: str
    tool: str


class ClientTotal(Row, kw_only=True, tag="client_total"):
    """The client's own total for a run, or for one `context` or `model` of it. The largest one stands.

    `includes_inherited` says that it also counts the history which a fork copied. It lacks the requests
    before `from_ms`, and those from `until_ms` on.
    """

    run: str
    context: str | None = None
    model: str | None = None
    input_fresh: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None
    output: Count | None = None
    usd: Dollars | None = None
    includes_inherited: bool = False
    from_ms: Millis | None = None
    until_ms: Millis | None = None


class Question(Row, kw_only=True, tag="question"):
    """An exam question put to one run, or to every run if `run` is None.

    A `value` has one `truth`; `names` asks for `wanted` members of it; a `corrected` value also lists the
    `stale` ones. `subject` is what the question is about, and `stage` when its material arrived.
    """

    question: str
    run: str | None = None
    channel: str = "exam"
    kind: Literal["value", "names", "corrected"] = "value"
    prompt: str | None = None
    truth: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()
    wanted: Count | None = None
    subject: str | None = None
    stage: Count | None = None


class Answer(Row, kw_only=True, tag="answer"):
    """A run's answer: its `text` to be graded, or an `outcome` that the evidence already gives.

    `asked_at` and `answered_at` are the positions of the question and the answer in `context`.
    """

    run: str
    question: str
    channel: str = "exam"
    text: str | None = None
    outcome: Outcome | None = None
    stale: bool | None = None
    context: str = MAIN_CONTEXT
    asked_at: Count | None = None
    answered_at: Count | None = None


class Score(Row, kw_only=True, tag="score"):
    """A run's exam totals in one channel, with its recovery record, where the evidence gives only totals."""

    run: str
    channel: str = "exam"
    questions: Count | None = None
    correct: Count | None = None
    partial: Count | None = None
    wrong: Count | None = None
    abstained: Count | None = None
    stale: Count | None = None
    peeks: Count | None = None
    transcript_reads: Count | None = None
    store_reads: Count | None = None
    file_reads: Count | None = None
    recovery_note: str | None = None


class Sitting(Row, kw_only=True, tag="sitting"):
    """A quiz: `model` was shown the window of `run` as it stood at `moment`, rebuilt but for its `gaps`.

    `digest` is that of the text shown, which was cut to `limit_chars` if that is set. `rotation` and
    `request` are the keys of the moment's rotation and of the request nearest to it. `grade` is that of the
    answers. `client`, `arm` and `run_grade` describe the run, so that a quiz can be read without its log.
    """

    version: Count
    run: str
    key: str
    moment: str
    model: str
    grade: Grade
    digest: str
    at_ms: Millis
    client: str
    run_grade: Grade
    arm: str | None = None
    rotation: str | None = None
    request: str | None = None
    messages: Count | None = None
    messages_left_out: Count | None = None
    size_bytes: Count | None = None
    limit_chars: Count | None = None
    gaps: tuple[WindowGap, ...] = ()


class QuizAnswer(Row, kw_only=True, tag="quiz_answer"):
    """A question of a `sitting`, as in `Question`, and the `text` that answered it if any did.

    `outcome` and `is_stale` are its grade and `digest` is that of its verdicts. They outlive redaction.
    """

    run: str
    sitting: str
    question: str
    at_ms: Millis
    channel: str = "exam"
    kind: Literal["value", "names", "corrected"] = "value"
    prompt: str | None = None
    truth: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()
    wanted: Count | None = None
    subject: str | None = None
    stage: Count | None = None
    carriage: Carriage | None = None
    text: str | None = None
    outcome: Outcome | None = None
    is_stale: bool | None = None
    digest: str | None = None


class QuizCall(Row, kw_only=True, tag="quiz_call"):
    """A call that asked about `run` afterwards, and is in no bill. `digest` is that of what was sent.

    `usd` is by the rate card of the day. `text` is the reply.
    """

    run: str
    key: str
    kind: Literal["question", "verdict"]
    model: str
    grade: Grade
    digest: str
    at_ms: Millis
    input_fresh: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None
    output: Count | None = None
    usd: Dollars | None = None
    text: str | None = None


class Verdict(Row, kw_only=True, tag="verdict"):
    """A model's label: whether an answer means its truth, or a summary restates a user's message.

    `digest` is that of the exact texts judged. `agrees` is None where the reply was no verdict.
    """

    version: Count
    run: str
    kind: Literal["answer", "message"]
    digest: str
    model: str
    grade: Grade
    at_ms: Millis
    agrees: bool | None = None


class RunTotal(Row, kw_only=True, tag="run_total"):
    """A run's totals, where the evidence has no per-request rows.

    Tokens are the conversation's. `usd` includes `usd_out_of_band`; `requests` includes
    `out_of_band_requests` where that is known.
    """

    run: str
    model: str | None = None
    requests: Count | None = None
    out_of_band_requests: Count | None = None
    unmetered: Count | None = None
    input_fresh: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None
    output: Count | None = None
    usd: Dollars | None = None
    usd_base: Dollars | None = None
    usd_out_of_band: Dollars | None = None
    long_context_requests: Count | None = None
    rotations: Count | None = None
    cache_breaks: Count | None = None
    peak_prompt: Count | None = None
    tool_calls: Count | None = None
    store_reads: Count | None = None
    store_writes: Count | None = None


Record = (
    Notice
    | Run
    | Description
    | Context
    | Request
    | Message
    | ToolCall
    | Rotation
    | Note
    | Visibility
    | Withdrawal
    | Prefix
    | Block
    | Layout
    | Comparison
    | SettingChange
    | Miss
    | OfferedTool
    | ClientTotal
    | Question
    | Answer
    | Score
    | RunTotal
    | Sitting
    | QuizAnswer
    | QuizCall
    | Verdict
)

# All that a bill needs. A reader that is asked for the bill alone may leave out every other type.
BILL_RECORDS = (
    Notice,
    Run,
    Description,
    Context,
    Request,
    Rotation,
    Withdrawal,
    Comparison,
    SettingChange,
    ClientTotal,
    RunTotal,
    Question,
    Answer,
    Score,
    Sitting,
    Verdict,
)
