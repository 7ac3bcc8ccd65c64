"""Small Codex rollouts, built line by line."""

import copy
import json

from support import write_jsonl
from support.claude_logs import stamp


def usage(prompt=0, cached=0, output=0, written=0, reasoning=0):
    return {
        "input_tokens": prompt,
        "cached_input_tokens": cached,
        "cache_write_input_tokens": written,
        "output_tokens": output,
        "reasoning_output_tokens": reasoning,
        "total_tokens": prompt + output,
    }


class Rollout:
    """Each line comes a second after the last. `total` is the running total, as the client keeps it."""

    def __init__(self, thread="t1", clock=0, model="gpt-5.5", **meta):
        self.thread, self.clock, self.rows, self.total = thread, clock, [], usage()
        self.add("session_meta", id=thread, cli_version="0.145.0", model_provider="openai", **meta)
        if model:
            self.add("turn_context", model=model)

    def add(self, kind, **payload):
        self.clock += 1
        self.rows.append({"timestamp": stamp(self.clock), "type": kind, "payload": payload})

    def say(self, role, text):
        self.add("response_item", **message(role, text))

    def tool(self, call, output, name="shell", **arguments):
        self.add(
            "response_item", type="function_call", name=name, call_id=call, arguments=json.dumps(arguments)
        )
        self.add("response_item", type="function_call_output", call_id=call, output=output)

    def count(self, last, advance=True):
        if advance:
            self.total = {name: self.total[name] + last[name] for name in last}
        self.add(
            "event_msg", type="token_count", info={"total_token_usage": self.total, "last_token_usage": last}
        )

    def record(self, response, used, **more):
        self.add("token_usage_record", response_id=response, thread_id=self.thread, usage=used, **more)

    def turn(self, prompt, used):
        self.say("user", prompt)
        self.say("assistant", f"Done: {prompt}")
        self.count(used)

    def fork(self, thread, **meta):
        """A legacy copy: every line again, stamped with the time of the fork."""
        fork = Rollout(thread, self.clock + 100, model=None, forked_from_id=self.thread, **meta)
        fork.rows += [copy.deepcopy(row) | {"timestamp": stamp(fork.clock)} for row in self.rows]
        fork.total = self.total
        return fork

    def save(self, folder):
        return write_jsonl(folder / f"rollout-{self.thread}.jsonl", self.rows)


def message(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
