"""The keeper under each real client, and before a real model server."""

import json

import pytest

from support import query
from support.clients import LOGS, jailed_script, llama_server, needs_clients
from support.managed import RULE, Client, behind, check_pairs, has, is_upkeep, prompt_of, rewrites
from support.wire import PATHS, rows_of, send

pytestmark = needs_clients

SUMS = "SELECT requests, input_fresh, cache_read, cache_write, output, rotations, is_floor FROM totals"
VALUES = {"gate": "4172", "barn": "9035", "cellar": "2861"}


@pytest.mark.parametrize("client", LOGS)
def test_a_real_client_is_answered_from_the_archive_and_never_knows(client, tmp_path):
    jailed_script("kept.py", tmp_path, client)

    recorded, log = tmp_path / "recorded", tmp_path / "home" / LOGS[client]
    steps, bodies = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("steps", "bodies"))
    assert steps["ask"]["stdout"].split() == ["7000"]
    requests, cuts = rows_of(recorded, "request"), rows_of(recorded, "rotation")
    assert len(requests) == len(bodies) and not any("status" in each for each in requests)
    assert max(prompt_of(each) for each in requests if "kind" not in each) <= 30_000
    talk = [body for body, request in zip(bodies, requests, strict=True) if "kind" not in request]
    assert rewrites(talk) == len(cuts) == sum(map(is_upkeep, bodies)) > 0
    for body in talk:
        check_pairs(body)
    assert has(talk[-1], f"[rules]\n{RULE}")

    searches = "SELECT count(*) AS calls FROM log_tool_calls WHERE tool = 'archive'"
    assert (query(searches, recorded), query(searches, log)) == ([{"calls": 1}], [{"calls": 0}])
    assert query(SUMS, recorded, log) == query(SUMS, recorded)
    assert not query("FROM cache_breaks WHERE cause <> 'rotation'", recorded, log)
    assert b"dummy-key" not in b"".join(path.read_bytes() for path in recorded.rglob("*") if path.is_file())


def test_the_keeper_runs_before_llama_cpp(tmp_path):
    """The model is too small to keep notes or call a tool, so its score is shown and not judged."""
    client, history, right = Client("chat"), [], 0

    def say(text):
        history.append({"role": "user", "content": text})
        body = {
            "model": "local",
            "messages": history,
            "max_tokens": 12,
            "temperature": 0,
            "repeat_penalty": 1.3,
        }
        response = send(client.address, PATHS["chat"], body, {"session-id": "llama"})
        assert response.status == 200, response.content
        said = json.loads(response.content)["choices"][0]["message"]["content"]
        history.append({"role": "assistant", "content": said})
        return said

    with llama_server() as server, behind(client, server, tmp_path, budget=300) as told:
        for place, code in VALUES.items():
            say(f"The code of the {place} is {code}. Reply OK.")
        for number in range(3):
            say(f"Stock list {number}: {'a crate of pears, ' * 12}and no more. Reply OK.")
        for place, code in VALUES.items():
            right += code in say(f"What is the code of the {place}?")
    requests, cuts = rows_of(tmp_path, "request"), rows_of(tmp_path, "rotation")
    notes = [each for each in requests if each.get("kind") == "notes"]
    print(f"{right} of {len(VALUES)} recalled, {len(cuts)} cuts, {len(notes)} notes calls", told)
    assert not any("status" in each for each in requests)
    # The first call for notes is put at the end of the conversation, which the server has in its cache.
    before = requests[requests.index(notes[0]) - 1]
    assert notes[0]["cache_read"] >= prompt_of(before)
    # It rambles, so cuts may be put off. The user then hears of it.
    talk = [prompt_of(each) for each in requests if "kind" not in each]
    assert len(talk) == len(history) // 2 and (max(talk) <= 300 or any("put off" in each for each in told))
