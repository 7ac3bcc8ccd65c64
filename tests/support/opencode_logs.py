"""Small OpenCode databases, in the 1.x tables, the 2.x ones or both."""

import json
import sqlite3

from support.claude_logs import ms

SESSION_COLUMNS = """id text primary key, parent_id, fork_session_id, title, version, time_created, cost,
    directory, tokens_input, tokens_output, tokens_reasoning, tokens_cache_read, tokens_cache_write"""
SECRET = "a-stored-credential"


def tokens(fresh=0, output=0, reasoning=0, read=0, write=0, **more):
    return {
        "input": fresh,
        "output": output,
        "reasoning": reasoning,
        "cache": {"read": read, "write": write},
    } | more


class Database:
    """Times are given in seconds. Rows are committed as they are added."""

    def __init__(self, folder, wal=False):
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / "opencode.db"
        self.connection = sqlite3.connect(self.path, isolation_level=None)
        self.connection.executescript(f"""
            PRAGMA synchronous = OFF;
            PRAGMA journal_mode = {"WAL" if wal else "MEMORY"};
            CREATE TABLE session ({SESSION_COLUMNS});
            CREATE TABLE session_v2 ({SESSION_COLUMNS});
            CREATE TABLE message (id text primary key, session_id, time_created, data);
            CREATE TABLE part (id text primary key, message_id, session_id, data);
            CREATE TABLE session_message (id text primary key, session_id, type, seq, time_created, data);
            CREATE TABLE credential (value);
            INSERT INTO credential VALUES ('{SECRET}');
        """)
        self._seq = 0

    def insert(self, table, **row):
        marks = ", ".join("?" * len(row))
        self.connection.execute(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", list(row.values())
        )

    def session(self, name, at=0, table="session", version="1.17.0", **columns):
        self.insert(table, id=name, time_created=ms(at), version=version, **columns)

    def message(self, name, session, at, role, parts=(), **data):
        data = {"role": role, "time": {"created": ms(at)}} | data
        self.insert("message", id=name, session_id=session, time_created=ms(at), data=json.dumps(data))
        for index, part in enumerate(parts):
            self.insert(
                "part", id=f"{name}-{index}", message_id=name, session_id=session, data=json.dumps(part)
            )

    def user(self, name, session, at, text):
        self.message(name, session, at, "user", [{"type": "text", "text": text}], summary={"diffs": []})

    def reply(self, name, session, at, used, parts=(), model="gpt-5.5", provider="openai", **data):
        self.message(
            name, session, at, "assistant", parts, modelID=model, providerID=provider, tokens=used, **data
        )

    def row(self, name, session, at, kind, **data):
        self._seq += 3
        if kind == "assistant":
            data.setdefault("model", {"id": "gpt-5.5", "providerID": "openai"})
        data = json.dumps({"time": {"created": ms(at)}} | data)
        self.insert(
            "session_message",
            id=name,
            session_id=session,
            type=kind,
            seq=self._seq,
            time_created=ms(at),
            data=data,
        )

    def undo(self, session, *names):
        """Delete these messages, and leave the events that 1.19 would have."""
        sql = self.connection.execute
        sql("CREATE TABLE IF NOT EXISTS event (aggregate_id, seq, type, data)")
        for name in names:
            [(body,)] = sql("DELETE FROM message WHERE id = ? RETURNING data", [name])
            parts = sql("DELETE FROM part WHERE message_id = ? RETURNING id, data", [name]).fetchall()
            for kind, data in (
                ("updated", {"info": {"id": name, "role": json.loads(body)["role"]}}),
                *(("part.updated", {"part": json.loads(p) | {"id": n, "messageID": name}}) for n, p in parts),
                ("updated", {"info": json.loads(body) | {"id": name}}),
                ("removed", {"messageID": name}),
            ):
                self._seq += 1
                event = {"seq": self._seq, "type": f"message.{kind}.1", "data": json.dumps(data)}
                self.insert("event", aggregate_id=session, **event)

    def close(self):
        self.connection.close()
        return self.path
