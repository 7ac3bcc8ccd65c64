"""A builder of small Pi session files, shaped as Pi writes them."""

import copy
import json
import zlib
from datetime import UTC, datetime

START_MS = 1_790_000_000_000
USD_PER_MILLION = {"input": 5, "output": 25, "cacheRead": 0.5, "cacheWrite": 6.25}


def iso(at_ms):
    return datetime.fromtimestamp(at_ms / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def usage(fresh=0, read=0, write=0, output=0, priced=True):
    """Pi's usage object, costed at claude-opus-4-5's rates unless `priced` is false."""
    tokens = {"input": fresh, "output": output, "cacheRead": read, "cacheWrite": write}
    cost = {name: count * USD_PER_MILLION[name] * priced / 1e6 for name, count in tokens.items()}
    return {**tokens, "totalTokens": sum(tokens.values()), "cost": {**cost, "total": sum(cost.values())}}


class PiLog:
    """Each method appends an entry, a second after the last, and returns its id. The header is line 1."""

    def __init__(self, session="session-a", model="claude-opus-4-5", version=3, start_ms=START_MS, **header):
        self.session, self.model, self.version, self.now_ms = session, model, version, start_ms
        self.header = {"type": "session", "id": session, "timestamp": iso(start_ms), "cwd": "/project"}
        self.header |= ({"version": version} if version > 1 else {"modelId": model}) | header
        self.entries = []
        self.leaf = None

    def entry(self, entry_type, **fields):
        self.now_ms += 1000
        name = f"{zlib.crc32(f'{self.session}/{len(self.entries)}'.encode()):08x}"
        link = {"id": name, "parentId": self.leaf} if self.version > 1 else {}
        self.entries.append({"type": entry_type, **link, "timestamp": iso(self.now_ms), **fields})
        self.leaf = name
        return name

    def message(self, role, **fields):
        return self.entry("message", message={"role": role, "timestamp": self.now_ms + 100, **fields})

    def user(self, text="Go on."):
        return self.message("user", content=[{"type": "text", "text": text}])

    def reply(self, fresh=0, read=0, write=0, output=0, text="Done.", calls=(), **fields):
        """An assistant message. `calls` are (id, tool, arguments); `fields` override, as `stopReason`."""
        blocks = [{"type": "text", "text": text}] if text else []
        blocks += [{"type": "toolCall", "id": i, "name": n, "arguments": a} for i, n, a in calls]
        defaults = {"provider": "anthropic", "model": self.model, "usage": usage(fresh, read, write, output)}
        defaults["stopReason"] = "toolUse" if calls else "stop"
        return self.message("assistant", content=blocks, **defaults | fields)

    def result(self, call, tool, text, **fields):
        content = [{"type": "text", "text": text}]
        fields = {"isError": False} | fields
        return self.message("toolResult", toolCallId=call, toolName=tool, content=content, **fields)

    def tool(self, tool, arguments, text, fresh=10, read=0, write=0, output=5, **result_fields):
        """A request that makes one call, then its result, whose id is returned."""
        call = f"call-{len(self.entries)}"
        self.reply(fresh, read, write, output, text="", calls=[(call, tool, arguments)])
        return self.result(call, tool, text, **result_fields)

    def peek(self, fold, text, ephemeral=True, **tokens):
        details = {"action": "peek"} | ({"ephemeral": "until your next message"} if ephemeral else {})
        return self.tool("pi_fold_context", {"action": "peek", "id": fold}, text, details=details, **tokens)

    def compact(self, summary, first_kept=None, **fields):
        """`first_kept` is an entry id, or in version 1 an index; without it nothing is kept."""
        pointer = "firstKeptEntryId" if self.version > 1 else "firstKeptEntryIndex"
        name = self.entry("compaction", summary=summary, tokensBefore=1000, **fields)
        self.entries[-1][pointer] = first_kept or (name if self.version > 1 else len(self.entries))
        return name

    def fold_event(self, kind, **data):
        data = {"v": 1, "kind": f"context.{kind}", **data}
        return self.entry("custom", customType="pi-fold-context-event", data=data)

    def fold_state(self, kind="delta", **data):
        data = {"version": 2, "kind": kind, "expanded": [], "protected": [], **data}
        return self.entry("custom", customType="pi-fold-active-context-state", data=data)

    def fold(self, fold, brief, entries=(), folds=(), freed_tokens=100):
        """Commit one fold over these entry ids and earlier folds."""
        self.fold_event("commit", deferred=False, applied_marks=1, freed_tokens=freed_tokens)
        parts = [{"kind": "raw", "ref": {"entryId": name}} for name in entries]
        parts += [{"kind": "fold", "foldId": name} for name in folds]
        record = {"id": fold, "parts": parts, "brief": brief, "provenance": {"kind": "deterministic"}}
        self.entry("custom", customType="pi-fold-active-context-fold-record", data={"fold": record})
        return self.fold_state(addFoldRefs=[{"id": fold}])

    def fork(self, session):
        """A new session that copies every entry so far."""
        named = {"parentSession" if self.version > 1 else "branchedFrom": f"/logs/{self.file_name}"}
        child = PiLog(session, self.model, self.version, self.now_ms + 60_000, **named)
        child.entries, child.leaf = copy.deepcopy(self.entries), self.leaf
        return child

    @property
    def file_name(self):
        return f"2026-01-01T00-00-00-000Z_{self.session}.jsonl"

    def save(self, path):
        """Write to this `.jsonl` file, or under Pi's own file name into this folder."""
        path = path if path.suffix == ".jsonl" else path / self.file_name
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = [self.header, *self.entries]
        path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows), "utf-8")
        return path
