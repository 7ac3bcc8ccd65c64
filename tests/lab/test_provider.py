"""The scripted provider plays the lab's agent for clients that it knows only by their requests."""

import json
import shlex
from dataclasses import dataclass, field

import pytest

from ledgerpress.lab import instructions
from ledgerpress.lab.provider.playing import Player
from ledgerpress.lab.provider.server import scripted_provider
from ledgerpress.lab.scripted.habits import Habits, Temperament
from ledgerpress.lab.workloads.long_task import LongTask
from support.wire import PATHS, send

ASK_FOR_SUMMARY = "Please summarize all of the above for whoever takes over, inside <summary> tags. " * 3
LIMIT = "Question: Give the current value of PAGE_LIMIT, first set in web/page.c"


def provider(fidelity=1, **options):
    habits = Habits(summary_fidelity=fidelity, goes_to_source=1, trusts_brief=0, writes_down=1)
    return scripted_provider(Player(Temperament(habits, "seed")), **options)


@dataclass
class Client:
    """Keeps its history in the API's own form, and wraps what its tools return as real clients do."""

    address: str
    api: str = "messages"
    tools: dict = field(default_factory=lambda: {"Read": ["file_path"], "Bash": ["command"]})
    model: str = "claude-sonnet-4-6"
    system: str = "You help with code."
    more: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    history: list = field(default_factory=list)
    made: list = field(default_factory=list)

    def post(self):
        schemas = {name: {"properties": {each: {} for each in names}} for name, names in self.tools.items()}
        body = {"model": self.model, **self.more}
        if self.api == "messages":
            tools = [{"name": name, "input_schema": schema} for name, schema in schemas.items()]
            body |= {"system": self.system, "messages": self.history}
        elif self.api == "responses":
            tools = [{"type": "function", "name": name, "parameters": s} for name, s in schemas.items()]
            body |= {"instructions": self.system, "input": self.history}
        else:
            tools = [
                {"type": "function", "function": {"name": n, "parameters": s}} for n, s in schemas.items()
            ]
            body |= {"messages": [{"role": "system", "content": self.system}, *self.history]}
        return send(self.address, PATHS[self.api], body | {"tools": tools})

    def step(self):
        """One request, and the results of its calls. Returns the reply's text if it made none."""
        response = self.post()
        assert response.status == 200, response.content
        self.reply = json.loads(response.content)
        text, calls = getattr(self, f"_{self.api}")(self.reply)
        return None if calls else text

    def add(self, text):
        self.history.append({"role": "user", "content": text})

    def say(self, text=None):
        if text:
            self.add(text)
        return next(reply for _ in range(12) if (reply := self.step()) is not None)

    def serve(self, tool, arguments):
        self.made.append((tool, *arguments.values()))
        if tool == "Read":
            lines = self.files.get(arguments["file_path"], "").splitlines()
            return "\n".join(f"{n:6}\t{line}" for n, line in enumerate(lines, 1)) or "File does not exist."
        if tool in ("Bash", "exec_command"):
            paths = shlex.split(arguments.get("cmd") or arguments["command"])[2:]
            return "Output:\n" + "".join(self.files.get(p, f"cat: {p}: No such file\n") for p in paths)
        return self.files[tool]

    def _messages(self, reply):
        calls = [block for block in reply["content"] if block["type"] == "tool_use"]
        self.history.append({"role": "assistant", "content": reply["content"]})
        results = [
            {"type": "tool_result", "tool_use_id": c["id"], "content": self.serve(c["name"], c["input"])}
            for c in calls
        ]
        self.history += [{"role": "user", "content": results}] * bool(calls)
        return reply["content"][-1].get("text"), calls

    def _responses(self, reply):
        calls = [item for item in reply["output"] if item["type"] == "function_call"]
        self.history += reply["output"]
        for call in calls:
            output = self.serve(call["name"], json.loads(call["arguments"]))
            self.history.append(
                {"type": "function_call_output", "call_id": call["call_id"], "output": output}
            )
        return reply["output"][-1].get("content", [{"text": ""}])[0]["text"], calls

    def _chat(self, reply):
        message = reply["choices"][0]["message"]
        self.history.append(message)
        for call in message.get("tool_calls", []):
            output = self.serve(call["function"]["name"], json.loads(call["function"]["arguments"]))
            self.history.append({"role": "tool", "tool_call_id": call["id"], "content": output})
        return message["content"], message.get("tool_calls")


@pytest.mark.parametrize(
    ("api", "tools"),
    [
        ("messages", {"Read": ["file_path"], "Bash": ["command"]}),
        ("responses", {"exec_command": ["cmd"]}),
        ("chat", {"Bash": ["command"]}),
    ],
)
def test_it_reads_the_files_meets_the_failed_read_and_passes_the_exam(api, tools):
    workload = LongTask(steps=12, file_tokens=20).make(3)
    with provider() as address:
        client = Client(address, api, tools)
        for index, step in enumerate(workload.steps):
            client.files |= workload.on_disk(index)
            reply = client.say(workload.message(index))
            assert all(fact.value in reply for fact in step.needs)
            assert not step.question or (reply,) == step.question.truth
    # Each file once, and the missing one twice: alone, and then with its note.
    assert len(client.made) == 12 + 2


@pytest.mark.parametrize("refusal", [{"tool_choice": {"type": "none"}}, {}])
def test_it_knows_only_what_the_request_shows(refusal):
    with provider() as address:
        Client(address, files={"web/page.c": "PAGE_LIMIT = 731\n"}).say("Read: web/page.c")
        fresh = Client(address, more=refusal, files={"web/page.c": "A hook refused this call."})
        assert fresh.say(LIMIT) == "I do not know."
    assert len(fresh.made) == (not refusal)


@pytest.mark.parametrize(("fidelity", "answer"), [(1, "731"), (0, "I do not know.")])
@pytest.mark.parametrize("form", ["appended", "written out", "sealed"])
def test_a_summary_keeps_facts_at_its_fidelity_and_the_broken_turn_goes_on(form, fidelity, answer):
    task = "Read: web/page.c, web/next.c"
    with provider(fidelity) as address:
        client = Client(address, "responses", more={"parallel_tool_calls": False})
        client.files = {"web/page.c": "PAGE_LIMIT = 731\n", "web/next.c": "x"}
        client.add(task)
        client.step()
        if form == "sealed":
            client.history.append({"type": "compaction_trigger"})
            client.step()
            client.history = [client.history[0], client.history[-1]]
            assert "731" not in json.dumps(client.history[-1]["encrypted_content"])
        elif form == "appended":
            summary = client.say(ASK_FOR_SUMMARY)
            assert summary.startswith("<summary>")
            client.history = [{"role": "user", "content": f"{ASK_FOR_SUMMARY}\n{summary}"}]
        else:
            told = f'[User]: {task}\n[Assistant tool calls]: read(path="web/page.c")\n'
            told += "[Tool result]: 1: PAGE_LIMIT = 731\n\nNow write it."
            summary = Client(address, tools={}, system="You summarise.").say(told)
            client.history = [{"role": "assistant", "content": summary}]
            client.add("Go on, if anything is left.")
        assert client.say() == "Done."
        assert client.made == [("Read", "web/page.c"), ("Read", "web/next.c")]
        client.files = {"web/page.c": "gone"}
        assert client.say(LIMIT) == answer


@pytest.mark.parametrize(
    ("between", "left"),
    [
        ("[User]: Go on, if anything is left.", ["[[run echo c]]"]),
        ("[User]: Instead, [[run echo b]] [[run echo d]]", ["[[run echo d]]"]),
        ("[Assistant]: I will stop here.\n[User]: Look around.", []),
    ],
)
def test_a_turn_outlasts_a_second_summary_unless_it_ended_or_was_replaced(between, left):
    def did(word):
        return f'[Assistant tool call]: bash(command="echo {word}")\n[Tool result]: {word}'

    task = "[User]: [[run echo a]] [[run echo b]] [[run echo c]]"
    with provider(1) as address:
        first = Client(address, tools={}, system="You summarise.").say(f"{task}\n{did('a')}")
        second = Client(address, tools={}, system="You summarise.").say(f"{first}\n{between}\n{did('b')}")
    assert [line for line in second.splitlines() if line.startswith("[[")] == left


def test_about_the_stated_share_of_facts_survives_and_each_summary_is_a_new_draw():
    with provider(0.5) as address:
        client = Client(address)
        client.say("\n".join(f"LIMIT_{n} = {n}" for n in range(400)))
        first = client.say(ASK_FOR_SUMMARY)
        client.history = [{"role": "user", "content": first}]
        second = client.say(ASK_FOR_SUMMARY)
    # Three standard deviations of the binomial, at 1/2 and at 1/4.
    assert abs(first.count("LIMIT_") - 200) < 30 and abs(second.count("LIMIT_") - 100) < 26


def test_a_task_that_speaks_of_summaries_is_still_a_task():
    with provider() as address:
        client = Client(address, files={"a": "x"})
        assert client.say(f"{ASK_FOR_SUMMARY} [[run cat -- a]] [[run cat -- a]]") == "Done."
    assert client.made == [("Bash", "cat -- a")] * 2


def test_directives_go_on_after_a_turns_first_steps_have_left_the_window():
    with provider() as address:
        client = Client(address, files=dict.fromkeys("abc", "x"))
        client.add('[[run cat -- a]] [[run cat -- b]] [[call Read {"file_path": "c"}]]')
        client.step(), client.step()
        del client.history[1:3]
        client.say()
    assert [call[1] for call in client.made] == ["cat -- a", "cat -- b", "c"]


def test_it_searches_a_policys_archive_before_the_file():
    tools = {"Read": ["file_path"], "archive": ["action", "query"]}
    with provider() as address:
        client = Client(address, tools=tools, files={"archive": "<tool>\n     1\tPAGE_LIMIT = 731\n"})
        client.add(LIMIT)
        assert client.say("[rules]\nRule: BRANCH = main for every module") == "731"
    assert client.made == [("archive", "search", "PAGE_LIMIT")]


def test_notes_at_the_end_of_a_conversation_give_only_the_changes():
    with provider() as address:
        client = Client(address)
        client.add("[notes]\nState:\nPAGE_LIMIT = 731\nPAGE_SIZE = 64")
        client.say("Correction: PAGE_LIMIT = 900\nRule: BRANCH = main for every module")
        assert client.say(instructions.NOTES_CHANGES).split("\n") == [
            "Rules:",
            "+ Rule: BRANCH = main for every module",
            "State:",
            "+ Correction: PAGE_LIMIT = 900",
            "- PAGE_LIMIT = 731",
        ]


@pytest.mark.parametrize(
    ("api", "more", "status", "words"),
    [
        ("messages", {}, 400, b"prompt is too long"),
        ("chat", {}, 400, b"context_length_exceeded"),
        ("responses", {}, 400, b"context_length_exceeded"),
        ("responses", {"stream": True}, 200, b"response.failed"),
    ],
)
def test_a_prompt_over_the_window_is_refused(api, more, status, words):
    with provider(window_tokens=1000) as address:
        client = Client(address, api, more=more)
        client.add("x" * 3000)
        assert words not in client.post().content
        client.add("x" * 1000)
        response = client.post()
    assert response.status == status and words in response.content


def _thinking(address, model="claude-opus-5-5", **binding):
    thinking = {"type": "adaptive"} | ({"block_binding": binding} if binding else {})
    client = Client(address, model=model, more={"thinking": thinking})
    for text in ("One.", "Two.", "Three."):
        client.say(text)
    client.add("Four.")
    return client


@pytest.mark.parametrize(
    ("edit", "place"),
    [
        (lambda client: client.history[2].update(content="Other."), "messages.3.content.0"),
        (lambda client: client.history.__delitem__(slice(2)), "messages.1.content.0"),
        (lambda client: setattr(client, "system", "Other."), "messages.1.content.0"),
        (lambda client: client.tools.update(ping=[]), "messages.1.content.0"),
        (lambda client: client.tools.update(Read=client.tools.pop("Read")), None),
        (lambda client: client.history[1]["content"].pop(0), None),
        (lambda client: client.history[1]["content"][1].update(cache_control={"type": "ephemeral"}), None),
    ],
)
def test_thinking_from_before_an_edit_is_refused(edit, place):
    with provider() as address:
        client = _thinking(address)
        edit(client)
        response = client.post()
    assert response.status == (400 if place else 200)
    assert not place or json.loads(response.content)["error"]["message"].startswith(f"{place}: Invalid")


def test_it_is_dropped_where_the_request_asks_for_that():
    with provider() as address:
        client = _thinking(address, prefix_mismatch_behavior="drop_block")
        client.history[2]["content"] = "Other."
        client.say()
        client.say("Five.")
    dropped = [each["path"] for each in client.reply["input_transformations"]]
    assert dropped == ["messages.3.content.0", "messages.5.content.0"]


@pytest.mark.parametrize(
    ("model", "enforces", "status"),
    [
        ("claude-sonnet-4-6", True, 200),
        ("claude-opus-5-20260101", True, 200),
        ("claude-opus-5-5", False, 200),
        ("claude-fable-5-1", True, 400),
    ],
)
def test_only_newer_models_and_accounts_check(model, enforces, status):
    with provider(enforces_signatures=enforces) as address:
        client = _thinking(address, model)
        client.system = "Other."
        assert client.post().status == status
