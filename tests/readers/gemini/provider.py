"""A scripted Gemini API on loopback. Words in a prompt choose the reply, and every call's usage is kept.

The n-th call has 100 + n fresh tokens, which makes it easy to find in a log.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What the client needs in order to run against it.
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "tools": {"useRipgrep": False},
    "experimental": {"enableAgents": True},
}
SNAPSHOT = "<state_snapshot>The notes say alpha.</state_snapshot>"
TASK = "Read the notes for me"
SAID = {SNAPSHOT, TASK, "Done.", "Looking.", "Weighing it.", "They say alpha.", "Reading the notes"}
READ_NOTES = {"functionCall": {"name": "read_file", "args": {"file_path": "notes.txt"}}}
READ_ABSENT = {"functionCall": {"name": "read_file", "args": {"file_path": "absent.txt"}}}
COUNT = {"functionCall": {"name": "run_shell_command", "args": {"command": "seq 30000"}}}
THOUGHT = {"text": "Weighing it.", "thought": True}


class Provider(ThreadingHTTPServer):
    def __init__(self, output_tokens=10):
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls, self.output_tokens = [], output_tokens
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, model, body, is_streamed):
        tools = {
            tool["name"]: tool
            for group in body.get("tools", ())
            for tool in group.get("functionDeclarations", ())
        }
        last = body["contents"][-1]["parts"]
        texts = [
            part["text"]
            for turn in body["contents"]
            if turn["role"] == "user"
            for part in turn["parts"]
            if "text" in part
        ]
        asked, has_result = texts[-1], any("functionResponse" in part for part in last)
        if not is_streamed:
            kind = "compaction" if "state_snapshot" in asked else "title"
            parts = [{"text": SNAPSHOT if kind == "compaction" else "Reading the notes"}]
        elif "complete_task" in tools:
            wants_object = '"response"' in json.dumps(tools["complete_task"])
            result = {"response": "They say alpha."} if wants_object else "They say alpha."
            finish = {"functionCall": {"name": "complete_task", "args": {"result": result}}}
            kind, parts = "subagent", [finish if has_result else READ_NOTES]
        elif "refused" in asked:
            return None
        else:
            kind, parts = "conversation", _reply(asked, has_result, tools)
        number = len(self.calls) + 1
        # A prompt that fills over half of the window makes the client compress before its next one.
        cached = 600_000 if "large" in asked and is_streamed and not has_result else 5000 + 200 * number
        thoughts, tool = 7 * (THOUGHT in parts), 11 * ("grounded" in asked)
        usage = {
            "promptTokenCount": 100 + number + cached,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": self.output_tokens + number,
            "thoughtsTokenCount": thoughts,
            "toolUsePromptTokenCount": tool,
            "totalTokenCount": 100 + self.output_tokens + 2 * number + cached + thoughts + tool,
        }
        self.calls.append({"kind": kind, "model": model, **usage})
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}


def _reply(asked, has_result, tools):
    if has_result:
        return [{"text": "" if "silent" in asked else "Done."}]
    if "delegate" in asked and "invoke_agent" in tools:
        agent = "generalist" if "generalist" in asked else "clerk"
        return [{"functionCall": {"name": "invoke_agent", "args": {"agent_name": agent, "prompt": TASK}}}]
    if "delegate" in asked:
        return [{"functionCall": {"name": "clerk", "args": {"query": TASK}}}]
    if "thrice" in asked:
        return [COUNT] * 3
    if "pictures" in asked:
        return [
            {"functionCall": {"name": "read_file", "args": {"file_path": f"{name}.png"}}} for name in "abc"
        ]
    if "both" in asked:
        return [THOUGHT, {"text": "Looking."}, READ_NOTES, READ_ABSENT]
    return [READ_NOTES] if "notes" in asked else [THOUGHT, {"text": "Done."}]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model, _, method = self.path.partition("?")[0].rpartition("/")[2].partition(":")
        is_streamed = method == "streamGenerateContent"
        reply = (
            {"totalTokens": 1000} if method == "countTokens" else self.server.answer(model, body, is_streamed)
        )
        content = json.dumps(
            reply or {"error": {"code": 400, "message": "No.", "status": "INVALID_ARGUMENT"}}
        )
        self.send_response(200 if reply else 400)
        self.send_header("Content-Type", "text/event-stream" if reply and is_streamed else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {content}\n\n" if reply and is_streamed else content).encode())

    def log_message(self, *_):
        pass
