"""Small Claude Code transcripts, built line by line."""

import copy
from datetime import UTC, datetime, timedelta

from support import write_jsonl

MODEL = "claude-sonnet-4-6"
HAIKU = "claude-haiku-4-5"
START = datetime(2026, 9, 1, 12, tzinfo=UTC)


def stamp(seconds):
    return (START + timedelta(seconds=seconds)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def ms(seconds):
    return round((START.timestamp() + seconds) * 1000)


def usage(fresh=0, read=0, write=0, output=0, **more):
    return {
        "input_tokens": fresh,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": write,
        "output_tokens": output,
        **more,
    }


def tool_use(call, name, **arguments):
    return {"type": "tool_use", "id": call, "name": name, "input": arguments}


class ClaudeLog:
    """Each line comes a second after the last and is its child, unless told otherwise."""

    def __init__(self, session="s1", agent=None, clock=0):
        self.session, self.agent, self.clock = session, agent, clock
        self.rows, self.leaf = [], None

    def add(self, kind, **fields):
        self.clock += 1
        uuid = f"{self.session}-{self.agent or 'main'}-{len(self.rows)}"
        row = {"type": kind, "uuid": uuid, "parentUuid": self.leaf, "sessionId": self.session}
        row |= {"timestamp": stamp(self.clock), "version": "2.1.0", "isSidechain": bool(self.agent)}
        self.rows.append(row | ({"agentId": self.agent} if self.agent else {}) | fields)
        self.leaf = self.rows[-1]["uuid"]
        return self.leaf

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def reply(self, name, used, block="ok", stop="end_turn", model=MODEL, body=None, **fields):
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        message = {"id": name, "model": model, "content": [block], "stop_reason": stop, "usage": used}
        return self.add("assistant", message=message | (body or {}), **{"requestId": f"req_{name}"} | fields)

    def result(self, call, text, is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": is_error}
        return self.user([block], **fields)

    def compact(self, summary, **metadata):
        self.add(
            "system",
            subtype="compact_boundary",
            parentUuid=None,
            logicalParentUuid=self.leaf,
            compactMetadata={"trigger": "auto", "preTokens": 9000, **metadata},
        )
        self.user(summary, isCompactSummary=True)

    def model_call(self, request, used, aborted=False):
        self.add(
            "attachment",
            parentUuid=None,
            attachment={"type": "model_call", "source": "compact", "sent": {"model": MODEL}},
        )
        self.user("Summarise.", isMeta=True)
        came = {"requestId": request, "usage": used, "isAborted": aborted}
        self.add("attachment", attachment={"type": "model_call", "source": "compact", "came": came})

    def cost_state(self, fresh, output, usd, model=MODEL):
        by_model = {model: {"inputTokens": fresh, "outputTokens": output, "costUSD": usd}}
        self.rows.append(
            {"type": "cost-state", "sessionId": self.session, "totalCostUSD": usd, "modelUsage": by_model}
        )

    def fork(self, session, marked=True):
        fork = ClaudeLog(session, clock=self.clock + 100)
        fork.rows, fork.leaf = [copy.deepcopy(row) for row in self.rows if "uuid" in row], self.leaf
        for row in fork.rows:
            row["sessionId"] = session
            if marked and row["type"] == "assistant":
                row.setdefault("requestSessionId", self.session)
        return fork

    def save(self, folder):
        agents = folder / self.session / "subagents"
        if self.agent == "model-calls":
            return write_jsonl(agents / "model-calls" / "calls.jsonl.record", self.rows)
        path = agents / f"agent-{self.agent}.jsonl" if self.agent else folder / f"{self.session}.jsonl"
        return write_jsonl(path, self.rows)


def streamed(log, *results):
    """The same conversation as `--output-format stream-json` prints it."""
    rows = [{"type": "system", "subtype": "init", "session_id": log.session, "uuid": "init"}]
    for row in log.rows:
        rows.append({"type": row["type"], "message": copy.deepcopy(row["message"]), "uuid": row["uuid"]})
        rows[-1] |= {"session_id": log.session, "parent_tool_use_id": None}
        if row["type"] == "assistant":
            rows[-1]["message"]["stop_reason"], rows[-1]["message"]["usage"]["output_tokens"] = None, 1
    return rows + list(results)


def stream_result(fresh, output, hidden_fresh=0, session="s1"):
    by_model = {MODEL: {"inputTokens": fresh, "outputTokens": output, "costUSD": 0.25}}
    by_model |= {HAIKU: {"inputTokens": hidden_fresh, "costUSD": 0.01}} if hidden_fresh else {}
    line = {"type": "result", "session_id": session, "uuid": f"result-{session}-{fresh}"}
    return line | {"usage": usage(fresh, output=output), "modelUsage": by_model}
