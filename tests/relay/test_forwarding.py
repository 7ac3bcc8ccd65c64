"""The relay never harms a session: what one side sends, the other gets, as it arrives."""

import gzip
import http.client
import json
import os
import socket
import threading
import zlib
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import brotli
import pytest
import zstandard

from ledgerpress.relay import connections, exchange
from ledgerpress.relay.listening import listening
from ledgerpress.relay.recorder import Recorder
from ledgerpress.relay.server import application
from ledgerpress.relay.upstreams import Upstream
from support import PATIENCE_S, query, report, wait_for
from support.upstream import CHUNKED, ENDING, OPENING, chunk, events, reply_in_full, upstream
from support.wire import PATHS, Talk, relay_to, rows_of, scripted_relay, send

BODY = json.dumps(Talk("messages").body(), indent=1).encode()
CODINGS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}
TOKENS = ("input_fresh", "cache_read", "cache_write", "output")


def tokens_in(folder):
    return [tuple(row.get(name) for name in TOKENS) for row in rows_of(folder, "request")]


def opened(relay, body=BODY):
    connection = http.client.HTTPConnection(urlsplit(relay.address).netloc, timeout=PATIENCE_S)
    connection.request("POST", "/v1/messages", body)
    return connection, connection.getresponse()


def test_bytes_and_headers_pass_unchanged_both_ways(tmp_path):
    given = [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2"), ("request-id", "req_1")]
    sent = {"anthropic-beta": "x,y", "X-Odd-CASE": "é".encode(), "Accept-Encoding": "zstd"}
    with (
        upstream(lambda r: r.read_body().answer(b"\x00\xff", "418 Teapot", given)) as (address, arrived),
        relay_to(address, tmp_path) as relay,
    ):
        replies = [send(relay.address, "/v1/messages?beta=true&q=a%2Fb+c", BODY, sent) for _ in range(2)]
    assert (replies[0].status, replies[0].reason, replies[0].content) == (418, "Teapot", b"\x00\xff")
    assert replies[0].getheaders() == [*given, ("Content-Length", "2")]
    assert (arrived[1].line, arrived[1].body) == ("POST /v1/messages?beta=true&q=a%2Fb+c HTTP/1.1", BODY)
    assert dict(arrived[1].headers) == {
        "Host": urlsplit(address).netloc,
        "Content-Length": str(len(BODY)),
        "anthropic-beta": "x,y",
        "X-Odd-CASE": "é",
        "Accept-Encoding": "zstd",
    }


@pytest.mark.parametrize("coding", CODINGS)
def test_compressed_bodies_stay_compressed_and_are_recorded(tmp_path, coding):
    request, reply = CODINGS[coding](BODY), CODINGS[coding](events(OPENING, *ENDING))
    header = {"Content-Encoding": coding}
    with (
        upstream(lambda r: r.read_body().answer(reply, headers=header.items())) as (address, arrived),
        relay_to(address, tmp_path) as relay,
    ):
        assert send(relay.address, "/v1/messages", request, header).content == reply
    assert arrived[0].body == request
    assert tokens_in(tmp_path) == [(7, 5000, 300, 42)] and len(rows_of(tmp_path, "block")) == 6


def test_neither_direction_waits_for_the_end_of_a_body(tmp_path):
    has_half, has_opening = threading.Event(), threading.Event()

    def serve(request):
        request.stream.read(100)
        has_half.set()
        request.stream.read(len(BODY) - 100)
        request.connection.sendall(CHUNKED + chunk(events(OPENING)))
        assert has_opening.wait(PATIENCE_S)
        request.connection.sendall(chunk(events(*ENDING)) + chunk(b""))

    def halves():
        yield BODY[:100]
        assert has_half.wait(PATIENCE_S)
        yield BODY[100:]

    with upstream(serve) as (address, _), relay_to(address, tmp_path) as relay:
        connection = http.client.HTTPConnection(urlsplit(relay.address).netloc, timeout=PATIENCE_S)
        connection.request("POST", "/v1/messages", halves(), {"Content-Length": str(len(BODY))})
        response = connection.getresponse()
        assert response.read1() == events(OPENING)
        has_opening.set()
        assert response.read() == events(*ENDING)
        connection.close()


def test_a_cancellation_reaches_the_provider_and_leaves_a_floor(tmp_path):
    hung_up = threading.Event()

    def serve(request):
        request.read_body().connection.sendall(CHUNKED + chunk(events(OPENING)))
        if request.stream.read(1) == b"":
            hung_up.set()

    with upstream(serve) as (address, _), relay_to(address, tmp_path) as relay:
        connection, response = opened(relay)
        response.read1()
        response.close(), connection.close()
        assert hung_up.wait(PATIENCE_S)
    assert (
        tokens_in(tmp_path) == [(7, 5000, 300, 1)] and rows_of(tmp_path, "request")[0]["status"] == "aborted"
    )
    assert query("SELECT is_floor FROM runs", tmp_path) == [{"is_floor": True}]


def test_a_response_that_is_cut_off_does_not_look_whole(tmp_path):
    def serve(request):
        request.read_body().connection.sendall(CHUNKED + chunk(events(OPENING)))
        return False

    with upstream(serve) as (address, _), relay_to(address, tmp_path) as relay:
        connection, response = opened(relay)
        with pytest.raises(http.client.IncompleteRead):
            response.read()
        connection.close()


@pytest.mark.parametrize(
    ("method", "path"),
    [("GET", "/v1/models?x=1"), ("POST", "/v1/messages/count_tokens"), ("DELETE", "/a%0Ab"), ("HEAD", "/")],
)
def test_other_endpoints_pass_and_are_no_requests(tmp_path, method, path):
    with (
        upstream(lambda r: r.read_body().answer(b"", "404 Gone")) as (address, arrived),
        relay_to(address, tmp_path) as relay,
    ):
        assert send(relay.address, path, method=method).status == 404
    assert arrived[0].line == f"{method} {path} HTTP/1.1" and not list(tmp_path.glob("*.jsonl"))


def test_an_error_is_an_unmetered_attempt_and_no_predecessor(tmp_path):
    with (
        upstream(lambda r: r.read_body().answer(b'{"error":{}}', "529 Overloaded")) as (address, _),
        relay_to(address, tmp_path) as relay,
    ):
        assert [send(relay.address, "/v1/messages", BODY).status for _ in range(2)] == [529, 529]
    assert query("SELECT status FROM unmetered", tmp_path) == [{"status": "error"}] * 2
    assert rows_of(tmp_path, "comparison") == []


def test_a_provider_that_is_not_there_is_a_502_that_says_so(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with relay_to(f"http://127.0.0.1:{unused.getsockname()[1]}", tmp_path) as relay:
            reply = send(relay.address, "/v1/messages", BODY)
    assert reply.status == 502 and b"got no answer" in reply.content and relay.recorder.messages


def hanging_up_on_reuse(read_bytes):
    """Answers once on each connection and does not say that it will close, as llama.cpp does on a stream."""
    used = set()

    def serve(request):
        if request.connection in used:
            request.stream.read(read_bytes)
            return False
        used.add(request.connection)
        return reply_in_full(request)

    return serve


@pytest.mark.parametrize("read_bytes", [0, 100, len(BODY)])
def test_a_connection_that_the_provider_was_closing_costs_no_request(tmp_path, read_bytes):
    with (
        upstream(hanging_up_on_reuse(read_bytes)) as (address, arrived),
        relay_to(address, tmp_path) as relay,
    ):
        assert [send(relay.address, "/v1/messages", BODY).status for _ in range(4)] == [200] * 4
    assert [each.body for each in arrived] == [BODY, b"", BODY] * 2
    assert tokens_in(tmp_path) == [(7, 5000, 300, 42)] * 4 and relay.recorder.messages == []


def test_a_body_that_is_still_arriving_is_sent_again_whole(tmp_path):
    def halves():
        yield BODY[:100]
        wait_for(lambda: len(arrived) == 3)
        yield BODY[100:]

    with upstream(hanging_up_on_reuse(100)) as (address, arrived), relay_to(address, tmp_path) as relay:
        send(relay.address, "/v1/messages", BODY)
        with closing(
            http.client.HTTPConnection(urlsplit(relay.address).netloc, timeout=PATIENCE_S)
        ) as connection:
            connection.request("POST", "/v1/messages", halves(), {"Content-Length": str(len(BODY))})
            assert connection.getresponse().read() == events(OPENING, *ENDING)
    assert arrived[2].body == BODY and len(rows_of(tmp_path, "comparison")) == 1


def test_a_provider_that_hangs_up_on_a_new_connection_is_not_asked_again(tmp_path):
    def serve(request):
        return reply_in_full(request) if len(arrived) == 1 else False

    with upstream(serve) as (address, arrived), relay_to(address, tmp_path) as relay:
        assert [send(relay.address, "/v1/messages", BODY).status for _ in range(3)] == [200, 502, 502]
    assert len(arrived) == 1 + 2 + 1


@pytest.mark.parametrize("limit", [(connections, "_STALE_S"), (exchange, "MAX_BODY_BYTES")])
def test_a_request_that_may_have_been_worked_on_or_was_not_kept_is_not_sent_again(
    tmp_path, monkeypatch, limit
):
    monkeypatch.setattr(*limit, 0)
    with upstream(hanging_up_on_reuse(len(BODY))) as (address, arrived), relay_to(address, tmp_path) as relay:
        assert [send(relay.address, "/v1/messages", BODY).status for _ in range(2)] == [200, 502]
    assert len(arrived) == 2


def test_under_a_cap_each_request_is_sent_once_on_a_connection_of_its_own(tmp_path):
    gate = SimpleNamespace(admit=lambda _: None)
    with (
        upstream(hanging_up_on_reuse(0)) as (address, arrived),
        closing(Recorder(tmp_path)) as recorder,
        listening([application(Upstream.at(address, "the upstream"), recorder, gate)]) as (relay,),
    ):
        assert [send(relay, "/v1/messages", BODY).status for _ in range(3)] == [200] * 3
    assert [each.body for each in arrived] == [BODY] * 3


def test_a_websocket_is_stepped_down(tmp_path):
    with upstream() as (address, arrived), relay_to(address, tmp_path) as relay:
        reply = send(
            relay.address, "/v1/responses", b"", {"Upgrade": "websocket", "Connection": "Upgrade"}, "GET"
        )
    assert (reply.status, arrived) == (426, []) and "WebSocket" in relay.recorder.messages[0]


def test_pis_message_thread_is_stepped_down_and_costs_nothing(tmp_path):
    beta = {"anthropic-beta": "x,message-threads-2026-08-12", "x-ledgerpress-no-threads": "1"}
    threaded = json.loads(BODY) | {"thread": {"type": "create"}}
    with upstream() as (address, arrived), relay_to(address, tmp_path) as relay:
        refused = send(relay.address, "/v1/messages", threaded, beta)
        assert send(relay.address, "/v1/messages", BODY, beta).status == 200
    assert refused.status == 400 and "message thread" in relay.recorder.messages[0]
    assert json.loads(refused.content)["error"]["details"] == {"error_code": "thread_unsupported_request"}
    assert [each.body for each in arrived] == [BODY] and tokens_in(tmp_path) == [(7, 5000, 300, 42)]
    assert not [name for name, _ in arrived[0].headers if "ledgerpress" in name.lower()]


def test_another_clients_message_thread_passes(tmp_path):
    threaded = json.loads(BODY) | {"thread": {"type": "create"}}
    with upstream() as (address, arrived), relay_to(address, tmp_path) as relay:
        send(relay.address, "/v1/messages", threaded, {"anthropic-beta": "message-threads-2026-08-12"})
    assert [json.loads(each.body) for each in arrived] == [threaded]


@pytest.mark.parametrize(
    ("body", "headers", "why"),
    [
        (b"{" + b" " * 20_000, {}, "over the limit"),
        (gzip.compress(b" " * 20_000), {"Content-Encoding": "gzip"}, "over the limit"),
        (b"not JSON", {}, "not JSON"),
        (b"[" * 5000, {}, "not JSON"),
        (b"[]", {}, "not a JSON object"),
        (b"plain", {"Content-Encoding": "zstd"}, "could not be decompressed"),
    ],
    ids=range(6),
)
def test_a_body_that_cannot_be_kept_passes_and_is_still_billed(tmp_path, monkeypatch, body, headers, why):
    monkeypatch.setattr(exchange, "MAX_BODY_BYTES", 10_000)
    with upstream() as (address, arrived), relay_to(address, tmp_path) as relay:
        assert send(relay.address, "/v1/messages", body, headers).status == 200
    assert arrived[0].body == body and why.lower() in relay.recorder.messages[0].lower()
    assert tokens_in(tmp_path) == [(7, 5000, 300, 42)] and rows_of(tmp_path, "block") == []


@pytest.mark.parametrize("api", PATHS)
def test_members_of_the_wrong_type_and_half_a_surrogate_pair_are_recorded(tmp_path, api):
    odd = [
        {"role": 3, "type": [], "content": [None, {"type": {}, "text": 1}]},
        {"role": "user", "content": "\ud83d"},
    ]
    body = {"model": [], "tools": {"a": 1}, "system": 5, "messages": odd, "input": odd, "thinking": "x"}
    with upstream() as (address, _), relay_to(address, tmp_path) as relay:
        for _ in range(2):
            send(relay.address, PATHS[api], body)
    assert relay.recorder.messages == [] and len(rows_of(tmp_path, "comparison")) == 1


def test_a_full_disk_costs_the_record_and_not_the_session(tmp_path, monkeypatch):
    def write_part(handle, content, write=os.write):
        write(handle, content[:10])
        raise OSError(28, "No space left on device")

    talk = Talk("messages")
    with scripted_relay(tmp_path) as relay:
        relay.say(talk, "session")
        with monkeypatch.context() as patch:
            patch.setattr(os, "write", write_part)
            relay.say(talk.step(), "session")
        relay.say(talk.step(), "session")
    assert "No space left" in relay.recorder.messages[0]
    totals = report(tmp_path)["totals"]
    assert (totals["requests"], totals["is_floor"]) == (2, True)
    assert query("SELECT count(*) AS n FROM log_messages WHERE role = 'tool_result'", tmp_path) == [{"n": 2}]
    assert query("FROM log_notices WHERE kind = 'damage'", tmp_path) == []


@pytest.mark.parametrize("api", PATHS)
@pytest.mark.parametrize("stream", [True, False])
def test_usage_is_read_from_every_api_streamed_or_not(tmp_path, api, stream):
    usage = {
        "messages": {"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30},
        "responses": {
            "input_tokens": 100,
            "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        },
        "chat": {
            "prompt_tokens": 100,
            "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        },
    }[api] | {"completion_tokens" if api == "chat" else "output_tokens": 9}
    whole = {"id": "reply", "model": "served", "usage": usage, "choices": [{"finish_reason": "stop"}]}
    streamed = {
        "messages": events({"type": "message_start", "message": whole}, {"type": "message_stop"}),
        "responses": events({"type": "response.completed", "response": whole}).replace(b"\n", b"\r\n"),
        "chat": b"data:" + json.dumps(whole).encode() + b"\n\ndata: [DONE]\n\n",
    }[api]
    with (
        upstream(lambda r: r.read_body().answer(streamed if stream else json.dumps(whole).encode())) as (
            at,
            _,
        ),
        relay_to(at, tmp_path) as relay,
    ):
        relay.say(Talk(api))
    (request,) = rows_of(tmp_path, "request")
    assert tokens_in(tmp_path) == [(10, 60, 30, 9)]
    assert (request["model"], request["response"], request.get("status")) == ("served", "reply", None)
