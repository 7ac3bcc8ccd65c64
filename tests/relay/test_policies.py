"""What a policy promises a client, on each API."""

import json
import re
from types import SimpleNamespace

import pytest

from ledgerpress.lab.provider.script import Said
from support import query
from support.managed import (
    BUDGET,
    RULE,
    Client,
    behind,
    check_pairs,
    each_api,
    file_text,
    has,
    is_upkeep,
    parts_of,
    prompt_of,
    provider,
    question,
    rewrites,
)
from support.wire import PATHS, rows_of

BINDING = "claude-opus-5-5"
WAYS = [
    pytest.param((api, stream), marks=[pytest.mark.long] * (not stream))
    for api in PATHS
    for stream in (True, False)
]


@pytest.fixture(scope="module", params=WAYS, ids=str)
def kept(request, tmp_path_factory):
    """Twelve files under a keeper that notes the rule alone, then a question on the first, and a turn."""
    api, stream = request.param
    folder, client = tmp_path_factory.mktemp("kept"), Client(api, stream=stream)
    client.model = BINDING if api == "messages" else ""

    def notes(asked):
        return is_upkeep(asked.body) and Said(f"Rules:\n+ {RULE}")

    with provider(notes) as (address, bodies), behind(client, address, folder) as told:
        answer = client.work(0, 12).say(question(0))
        client.say("Go on.")
    requests = rows_of(folder, "request")
    return SimpleNamespace(**locals())


def test_the_model_gets_a_view_within_the_budget_and_the_client_keeps_everything(kept):
    assert kept.told == [] and len(json.dumps(kept.client.history)) > 7 * BUDGET
    assert max(prompt_of(each) for each in kept.requests if "kind" not in each) <= BUDGET
    # None was refused, for a stale signature or anything else.
    assert len(kept.requests) == len(kept.bodies) and not any("status" in each for each in kept.requests)


def test_the_view_only_grows_between_cuts(kept):
    cuts = rows_of(kept.folder, "rotation")
    assert rewrites(kept.bodies) == len(cuts) >= 2
    assert len({json.dumps(body["tools"]) for body in kept.bodies}) == 1


def test_a_call_never_parts_from_its_result(kept):
    for body in kept.bodies:
        check_pairs(body)


def test_notes_are_asked_for_once_a_cut_from_the_cache(kept):
    asked = [at for at, body in enumerate(kept.bodies) if is_upkeep(body)]
    assert len(asked) == len(rows_of(kept.folder, "rotation"))
    for at in asked:
        before, request = parts_of(kept.bodies[at - 1]), kept.requests[at]
        assert parts_of(kept.bodies[at])[: len(before)] == before
        # The client's limit of 500 is for its own replies. Notes may take a fifth of the budget.
        assert kept.bodies[at].get("max_tokens") == (1200 if kept.api == "messages" else None)
        assert request["kind"] == "notes" and request["cache_read"] > 0.9 * prompt_of(kept.requests[at - 1])


def test_the_rules_are_repeated_after_the_latest_message(kept):
    texts = [part.get("text") for _, part in parts_of(kept.bodies[-1])]
    assert texts[-2:] == ["Go on.", f"[rules]\n{RULE}"]


def test_the_archive_is_searched_unseen_and_gives_the_very_words(kept):
    assert kept.answer == "7000"
    asking, answering, next_turn = (
        body for body in kept.bodies if has(body, question(0)) and not is_upkeep(body)
    )
    assert not has(asking, "CRATE_0 = 7000") and has(answering, file_text(0)[:1000])
    assert parts_of(next_turn)[: len(parts_of(answering))] == parts_of(answering)
    assert not any(b"archive" in raw for _, _, raw in kept.client.replies)


def test_the_client_is_told_the_size_of_the_view_and_no_sum(kept):
    talk = [prompt_of(each) for each in kept.requests if "kind" not in each]
    del talk[-3]  # The reply that only searched.
    assert [prompt for _, prompt, _ in kept.client.replies] == talk


def test_the_bill_has_every_call_and_the_ledger_says_what_left(kept):
    notes = sum(map(is_upkeep, kept.bodies))
    (run,) = query(
        """SELECT requests, out_of_band_requests, rotations, usd_out_of_band > 0 AS is_billed,
        (SELECT list(DISTINCT cause) FROM cache_breaks) AS causes,
        (SELECT list(text) FROM log_notes) AS notes,
        (SELECT list(DISTINCT role) FROM log_messages WHERE text LIKE '[%') AS added_as,
        (SELECT list(state) FROM log_visibility, log_messages AS m
         WHERE list_contains(subjects, m.key) AND text LIKE 'CRATE_0 =%') AS states
        FROM runs""",
        kept.folder,
    )
    assert list(run.values()) == [
        *(len(kept.bodies), notes, notes, True, ["rotation"]),
        *([f"[notes]\nRules:\n{RULE}\nState:\nOpen items:"], ["injected"], ["recoverable"]),
    ]
    (opening,) = rows_of(kept.folder, "run")
    assert (opening["budget_tokens"], opening["conditions"]["retention"]) == (BUDGET, "keeper")


@each_api
def test_a_restart_changes_nothing_that_the_model_is_sent(api, tmp_path):
    client = Client(api, model=BINDING * (api == "messages"))
    with provider(summary_fidelity=0) as (address, bodies):
        with behind(client, address, tmp_path / "a"):
            client.work(0, 8).say(question(0))
        for number in range(8, 11):
            with behind(client, address, tmp_path / "a") as told:
                client.work(number, number + 1)
        with behind(client, address, tmp_path / "a"):
            assert client.say(question(1)) == "7001"
    assert told == [] and rewrites(bodies) == len(rows_of(tmp_path / "a", "rotation")) >= 2
    steady = client.fork(history=[])
    with provider(summary_fidelity=0) as (address, again), behind(steady, address, tmp_path / "b"):
        steady.work(0, 8).say(question(0))
        steady.work(8, 11).say(question(1))
    # Ids are random, and of one length.
    assert [len(json.dumps(body)) for body in bodies] == [len(json.dumps(body)) for body in again]


@each_api
def test_a_fork_does_not_teach_its_parent(api, tmp_path):
    client = Client(api)
    with provider(summary_fidelity=0) as (address, bodies), behind(client, address, tmp_path):
        client.work(0, 6)
        for session in ("one", "other"):
            assert client.fork(session=session).say(question(0)) == "7000"
        client.say("Go on.")
    # As a word, since a random id or signature may hold these digits.
    assert not re.search(r"\b7000\b", str(bodies[-1]).replace("\\n", " "))
    assert sum(map(is_upkeep, bodies)) == 1


@each_api
@pytest.mark.parametrize(
    ("policy", "answer"),
    [("stub", "I do not know."), ("fold", "7000"), ("retrieval", "7000"), ("compact", "7000")],
)
def test_the_labs_other_policies_run_too(api, policy, answer, tmp_path):
    client = Client(api, model=BINDING * (api == "messages"))
    with provider() as (address, bodies), behind(client, address, tmp_path, policy) as told:
        assert client.work(0, 8).say(question(0)) == answer
    requests = rows_of(tmp_path, "request")
    assert told == [] and not any("status" in each for each in requests)
    assert max(prompt_of(each) for each in requests if "kind" not in each) <= BUDGET
    assert rewrites(bodies) == len({each["position"] for each in rows_of(tmp_path, "rotation")}) > 0
    for body in bodies:
        check_pairs(body)


def thinking_in(body):
    return sum(part["type"] == "thinking" for _, part in parts_of(body))


@pytest.mark.parametrize(("model", "stays"), [(BINDING, False), ("claude-sonnet-4-6", True)])
def test_thinking_from_before_a_cut_is_left_out_only_where_it_is_bound(model, stays, tmp_path):
    client = Client("messages", model=model)
    with provider() as (address, bodies), behind(client, address, tmp_path):
        client.work(0, 7)
    cut = next(at for at, body in enumerate(bodies) if is_upkeep(body))
    assert thinking_in(bodies[cut]) > 0 and bool(thinking_in(bodies[cut + 1])) == stays
    assert thinking_in(bodies[cut + 2]) == thinking_in(bodies[cut + 1]) + 1


def test_thinking_that_is_refused_all_the_same_is_dropped_and_stays_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr("ledgerpress.lab.proxy.dialects.Messages.binds_thinking", lambda *_: False)
    client = Client("messages", model=BINDING)
    with provider() as (address, _), behind(client, address, tmp_path) as told:
        client.work(0, 7)
    assert told == [] and len(rows_of(tmp_path, "rotation")) == 1
    assert [each["status"] for each in rows_of(tmp_path, "request") if "status" in each] == ["error"]
