"""A trajectory's steps, with those of its continuations and sub-agents, as the records of one run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from ledgerpress.errors import InputError
from ledgerpress.readers.atif.files import referred
from ledgerpress.readers.atif.schema import Reference, Step, Trajectory
from ledgerpress.readers.atif.usage import Meter
from ledgerpress.readers.client_log import (
    ASSUMED_SHORT_WRITES,
    STEP,
    RunLog,
    Where,
    Window,
    describe,
    key_of,
    shifted,
)
from ledgerpress.readers.documents import decoded, lines_of, read_document
from ledgerpress.readers.evaluations import as_strict_json, model_and_provider, text_of
from ledgerpress.readers.probe import attempt, epoch_ms
from ledgerpress.readers.source import Source
from ledgerpress.records import (
    MAIN_CONTEXT,
    ClientTotal,
    Context,
    Notice,
    OfferedTool,
    Record,
    Request,
    RequestKind,
    Role,
    Rotation,
    Run,
)
from ledgerpress.wire.blocks import media_in

_TRAJECTORY = msgspec.json.Decoder(Trajectory)
_STEP = msgspec.json.Decoder(Step)
_ROLES: dict[str, Role] = {"system": "system", "user": "user", "agent": "assistant"}
_NO_WRITES = "the trajectory does not count cache writes, so any are priced as fresh input"
_NO_READS = "a step does not say how much of its prompt was cached, so its input is unknown"


@dataclass(frozen=True)
class _Document:
    """A trajectory, in the `content` of the source's file number `part`."""

    trajectory: Trajectory
    part: int
    content: bytes


class TrajectoryReader:
    def __init__(self, source: Source, name: str | None, with_text: bool) -> None:
        self._source = source
        self._root = self._open(0)
        root = self._root.trajectory
        self.session = root.session_id
        # A session's id may be shared, and some producers write none. The first steps then tell runs apart.
        opening = [
            (step.timestamp, text_of(step.message)) for raw in root.steps[:2] if (step := attempt(_STEP, raw))
        ]
        self._identity = key_of(root.trajectory_id, root.session_id or name, opening)
        self._log = RunLog(
            name or root.trajectory_id or root.session_id or f"atif-{self._identity[:12]}", with_text
        )
        self._opened = {0}
        self._windows: dict[str, Window] = {}
        self._position = 0
        self._times: list[int] = []
        self._prompt: str | None = None

    def read(self) -> list[Record]:
        log, agent = self._log, self._root.trajectory.agent
        self._follow(self._root, MAIN_CONTEXT, "conversation")
        if agent.name == "claude-code":
            log.assume(
                "Harbor's conversion of a Claude Code session leaves out any compactions and their cost"
            )
        run = Run(
            run=log.run,
            client=agent.name,
            client_version=agent.version,
            started_ms=min(self._times, default=None),
            converted=True,
            line=1,
        )
        defined = (each.get("function", each) for each in agent.tool_definitions or ())
        names = dict.fromkeys(
            each["name"] for each in defined if isinstance(each, dict) and isinstance(each.get("name"), str)
        )
        return [
            run,
            describe(log.run, prompt=self._prompt),
            *(OfferedTool(run=log.run, tool=name) for name in names),
            *log.finish(),
        ]

    def _open(self, part: int) -> _Document:
        path = self._source.files[part]
        content = as_strict_json(read_document(path).encode())
        trajectory = decoded(_TRAJECTORY, content, path)
        if not trajectory.schema_version.startswith("ATIF-v1."):
            cause = f"this is {trajectory.schema_version:.20}, and this release reads ATIF-v1"
            raise InputError(cause, "Upgrade ledgerpress", path)
        return _Document(trajectory, part, content)

    def _linked(self, document: _Document, reference: str | None, line: int | None) -> _Document | None:
        files = self._source.files
        path = referred(files[document.part], reference) if reference else None
        if path not in files:
            message = "a trajectory that this one refers to is not beside it, so its calls are missing"
            self._log.notices.append(
                Notice(kind="incomplete", message=message, line=line, part=document.part)
            )
        elif (part := files.index(path)) not in self._opened:
            self._opened.add(part)
            return self._open(part)
        return None

    def _follow(self, first: _Document, context: str, kind: RequestKind) -> None:
        document: _Document | None = first
        while document:
            self._steps(document, context, kind)
            following = document.trajectory.continued_trajectory_ref
            document = self._linked(document, following, None) if following else None

    def _steps(self, document: _Document, context: str, kind: RequestKind) -> None:
        trajectory, log = document.trajectory, self._log
        steps = []
        for line, raw in zip(lines_of(trajectory.steps, document.content), trajectory.steps, strict=True):
            if (step := attempt(_STEP, raw)) is None:
                log.notices.append(
                    Notice(kind="damage", message="a step cannot be read", line=line, part=document.part)
                )
            elif not step.is_copied_context:
                steps.append((line, step))
        metrics = [step.metrics for _, step in steps if step.metrics]
        meter = Meter(trajectory.agent.name, metrics, trajectory.final_metrics)
        embedded = {each.trajectory_id: each for each in trajectory.subagent_trajectories or ()}
        known = set(embedded)
        has_totals_only = self._totals(document, context, meter, [step for _, step in steps])
        for line, step in steps:
            extra = step.extra or {}
            # Harbor lays a Claude Code sub-agent's steps among its parent's.
            window = self._window(
                f"agent-{extra.get('agent_id', 'side')}" if extra.get("is_sidechain") else context
            )
            for reference in step.references if step.management else ():
                self._delegate(document, reference, embedded, known, line, "compaction")
            where = self._where(window, line, document.part, epoch_ms(step.timestamp))
            key = key_of(
                self._identity, self._position, step.timestamp, step.metrics and step.metrics.prompt_tokens
            )
            if step.management:
                self._rotate(window, where, key, step)
                continue
            if step.source == "agent" and step.llm_call_count != 0 and not has_totals_only:
                self._request(window, where, key, step, document, meter, kind)
            self._say(window, where, key, step)
            for reference in step.references:
                self._delegate(document, reference, embedded, known, line, kind)
        for name in list(embedded):
            self._delegate(document, Reference(trajectory_id=name), embedded, known, None, kind)

    def _delegate(
        self,
        document: _Document,
        reference: Reference,
        embedded: dict[str | None, Trajectory],
        known: set[str | None],
        line: int | None,
        kind: RequestKind,
    ) -> None:
        """Each sub-agent is read once, whether it is embedded, in a file, or both."""
        found = None
        if reference.trajectory_id not in known:
            found = self._linked(document, reference.trajectory_path, line)
        elif reference.trajectory_id in embedded:
            found = _Document(embedded.pop(reference.trajectory_id), document.part, document.content)
        if found:
            self._follow(found, self._window(f"agent-{len(self._windows) + 1}").context, kind)

    def _totals(self, document: _Document, context: str, meter: Meter, steps: Sequence[Step]) -> bool:
        """Record the trajectory's own totals. True if no step has metrics, so that they are the bill."""
        trajectory, metrics = document.trajectory, [step.metrics for step in steps if step.metrics]
        if trajectory.final_metrics is None or context != MAIN_CONTEXT:
            return False
        tokens = meter.of_totals(trajectory.final_metrics, metrics)
        if all(value is None for value in tokens.values()) or (tokens["input_fresh"] or 0) < 0:
            return False
        is_whole = not (
            trajectory.continued_trajectory_ref
            or document.part
            or trajectory.subagent_trajectories
            or any(step.references for step in steps)
        )
        if metrics or not is_whole:
            self._log.records.append(ClientTotal(run=self._log.run, part=document.part, **tokens))
            return False
        at_ms = next(filter(None, (epoch_ms(step.timestamp) for step in steps)), None)
        model, provider = model_and_provider(trajectory.agent.model_name)
        where = self._where(self._window(context), None, document.part, at_ms)
        self._log.records.append(
            Request(
                key=key_of(self._identity), model=model, provider=provider, summed=True, **tokens, **where
            )
        )
        self._log.assume("the trajectory has totals but no step has metrics, so its total is one request")
        if tokens["input_fresh"]:
            self._log.assume(_NO_WRITES)
        return True

    def _request(
        self,
        window: Window,
        where: Where,
        key: str,
        step: Step,
        document: _Document,
        meter: Meter,
        kind: RequestKind,
    ) -> None:
        tokens: dict[str, Any] = meter.tokens(step.metrics) if step.metrics else {}
        line, part = where["line"], where["part"]
        model, provider = model_and_provider(step.model_name or document.trajectory.agent.model_name)
        if (tokens.get("input_fresh") or 0) < 0:
            cause = "a step has more cached and written tokens than its whole prompt"
            raise InputError(
                cause,
                "`prompt_tokens` must include both: correct what wrote it",
                self._source.files[part],
                line,
            )
        if step.metrics and step.metrics.prompt_tokens is not None:
            if tokens["cache_read"] is None:
                self._log.assume(_NO_READS, line, part)
            elif not meter.states_writes:
                self._log.assume(_NO_WRITES, line, part)
            elif tokens["cache_write"] and tokens["cache_write_1h"] is None and "claude" in (model or ""):
                self._log.assume(ASSUMED_SHORT_WRITES, line, part)
        request = Request(
            key=key,
            kind=kind,
            model=model,
            provider=provider,
            preceded_by=window.preceded_by,
            **tokens,
            **where,
        )
        request.summed = (step.llm_call_count or 1) > 1
        self._log.records.append(request)
        window.preceded_by = "assistant"

    def _say(self, window: Window, where: Where, key: str, step: Step) -> None:
        role, text = _ROLES[step.source], text_of(step.message)
        if role == "user":
            window.hear(role)
            self._prompt = self._prompt or text
        if step.results:
            window.hear("tool_result")
        if not self._log.with_text:
            return
        window.say(where, key, role, text)
        tools = {call.tool_call_id: call.function_name for call in step.tool_calls or ()}
        for call in step.tool_calls or ():
            window.call(where, key_of(key, call.tool_call_id), key, call.function_name, call.arguments)
        for number, result in enumerate(step.results):
            call_id = result.source_call_id or ""
            answers: dict[str, Any] = (
                {"call": key_of(key, call_id), "tool": tools[call_id]} if call_id in tools else {}
            )
            status = "error" if (result.extra or {}).get("tool_result_is_error") else "ok"
            window.say(
                shifted(where, 1),
                key_of(key, number),
                "tool_result",
                text_of(result.content),
                media_in(result.content),
                status=status,
                **answers,
            )

    def _rotate(self, window: Window, where: Where, key: str, step: Step) -> None:
        management = step.management or {}
        replaces = management.get("boundary") == "replace"
        if management.get("type") not in ("compaction", "pruning") and not replaces:
            self._say(window, where, key, step)
            return
        is_summary = management.get("type") != "pruning"
        self._log.records.append(Rotation(key=key, kind="compaction" if is_summary else "slide", **where))
        if is_summary and not step.references:
            self._log.records.append(Request(key=key, kind="compaction", **where))
        if replaces and self._log.with_text:
            gone = window.drop(where, key, lambda held: getattr(held, "role", None) != "system")
            summary = "\n".join(filter(None, (text_of(result.content) for result in step.results)))
            window.summarise(shifted(where, 1), key_of(key, "summary"), summary or None, gone, key)

    def _window(self, context: str) -> Window:
        if context not in self._windows:
            self._windows[context] = Window(self._log, context)
            if context != MAIN_CONTEXT:
                self._log.records.append(Context(run=self._log.run, context=context, kind="subagent"))
        return self._windows[context]

    def _where(self, window: Window, line: int | None, part: int, at_ms: int | None) -> Where:
        self._position += STEP
        self._times += [at_ms] if at_ms is not None else []
        return window.where(self._position, line, part, at_ms)
