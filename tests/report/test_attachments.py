"""What comes with a tool's result and is not in its text: pictures, and a skill's instructions."""

from decimal import Decimal as D

import pytest

from ledgerpress.wire.blocks import media_in
from support import claude_logs, codex_logs, opencode_logs, query, report, run, write_jsonl
from support.claude_logs import ClaudeLog, tool_use
from support.pi_logs import PiLog
from support.pricing import MODEL, with_rates
from support.studies import empty_study
from support.wire import PATHS, Talk, scripted_relay, send

CAPTION = "An image"
PICTURES = ("cmVk", "Ymx1ZQ==", "cmVk")
TEXT = {"type": "text", "text": CAPTION}


def block(picture):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": picture * 99}}


def claude(folder):
    log = ClaudeLog()
    for nth, picture in enumerate(PICTURES):
        log.reply(f"m{nth}", claude_logs.usage(10, output=1), tool_use(f"c{nth}", "look"))
        log.result(f"c{nth}", [TEXT, block(picture)])
    return log.save(folder)


def codex(folder):
    log = codex_logs.Rollout()
    for nth, picture in enumerate(PICTURES):
        image = {"type": "input_image", "image_url": f"data:image/png;base64,{picture}"}
        log.tool(f"c{nth}", [{"type": "input_text", "text": CAPTION}, image], "look")
        log.count(codex_logs.usage(10 + nth))
    return log.save(folder)


def pi(folder):
    log = PiLog()
    for nth, picture in enumerate(PICTURES):
        log.reply(10, calls=[(f"c{nth}", "look", {})])
        content = [TEXT, {"type": "image", "data": picture * 99, "mimeType": "image/png"}]
        log.message("toolResult", toolCallId=f"c{nth}", toolName="look", content=content)
    return log.save(folder)


def opencode(folder):
    database = opencode_logs.Database(folder)
    database.session("s1")
    for nth, picture in enumerate(PICTURES):
        file = {"type": "file", "id": f"prt_{nth}", "url": f"data:image/png;base64,{picture}"}
        state = {"status": "completed", "input": {}, "output": CAPTION, "attachments": [file]}
        part = {"type": "tool", "tool": "look", "state": state}
        database.reply(f"m{nth}", "s1", nth + 1, opencode_logs.tokens(10 + nth, 1), [part])
    return database.close()


def gemini(folder):
    """Calls that were made together each log all of the results, with a picture in a response or after it."""
    parts = []
    for nth, picture in enumerate(PICTURES):
        response = {"id": f"c{nth}", "name": "look", "response": {"output": CAPTION}}
        image = [{"inlineData": {"mimeType": "image/png", "data": picture}}]
        parts += [{"functionResponse": response | {"parts": image * (nth == 0)}}, *image * (nth > 0)]
    calls = [{"id": f"c{nth}", "name": "look", "status": "success", "result": parts} for nth in range(3)]
    header = {"sessionId": "s1", "projectHash": "p", "startTime": "2026-09-01T12:00:00Z", "kind": "main"}
    reply = {"id": "m1", "type": "gemini", "content": "", "toolCalls": calls, "tokens": {"input": 10}}
    return write_jsonl(folder / "chats/session-1.jsonl", [header, reply])


def recording(folder, **options):
    talk = Talk("messages")
    for _ in PICTURES:
        talk.step()
    body = talk.body()
    results = [part for said in body["messages"] for part in said["content"] if part["type"] == "tool_result"]
    for result, picture in zip(results, PICTURES, strict=True):
        result["content"] = [TEXT, block(picture)]
    with scripted_relay(folder, **options) as relay:
        assert send(relay.address, PATHS["messages"], body).status == 200
    return folder


COUNTED = "SELECT results, repeats, tokens_estimated FROM rereads"
RIGHT = [{"results": 3, "repeats": 1, "tokens_estimated": 1_502}]


@pytest.mark.parametrize("write", [claude, codex, pi, opencode, gemini, recording])
def test_a_picture_has_a_size_and_only_the_same_one_is_a_repeat(tmp_path, write):
    logs = write(tmp_path)
    assert query(COUNTED, logs) == RIGHT
    assert query("SELECT size_bytes, tokens_estimated FROM tool_costs", logs) == [
        {"size_bytes": 3 * len(CAPTION), "tokens_estimated": 3 * 1_502}
    ]


def test_a_pictures_address_tells_it_apart_however_short():
    parts = [{"type": "image", "source": {"media_type": "image/png", "path": path}} for path in "aba"]
    first, second, third = media_in([*parts, TEXT, None])
    assert first == third != second


def test_redaction_keeps_that_and_takes_no_picture_for_text(tmp_path):
    study = empty_study(tmp_path / "study")
    run("-C", study, "seal", "--redact", claude(tmp_path / "logs"))
    assert query(COUNTED, "-C", study) == RIGHT
    redacted = recording(tmp_path / "recorded", redact=True)
    assert query("SELECT tokens_estimated FROM tool_costs", redacted) == [{"tokens_estimated": None}]


def test_codex_is_charged_for_the_tools_that_it_searched_and_for_a_scripts_later_output(tmp_path):
    log = codex_logs.Rollout()
    log.add("response_item", type="tool_search_call", call_id="c1", arguments={"query": "crates"})
    log.add("response_item", type="tool_search_output", call_id="c1", tools=[{"name": "w" * 987}])
    log.add("response_item", type="tool_search_output", call_id="c0", name="torn", tools=["\ud83d"])
    log.tool("c2", "done", "exec")
    for name, output in (("a", "x" * 1_000), (None, "done"), ("b", "x" * 1_000), ("b", "x" * 1_000)):
        log.add("response_item", type="custom_tool_call_output", id=name, call_id="c2", output=output)
    log.count(codex_logs.usage(10))
    assert query(
        "SELECT tool, results, size_bytes FROM tool_costs WHERE tool <> 'torn' ORDER BY tool",
        log.save(tmp_path),
    ) == [
        {"tool": "exec", "results": 1, "size_bytes": 2_004},
        {"tool": "tool_search", "results": 1, "size_bytes": len('[{"name":""}]') + 987},
    ]


def skill(log, nth, instructions):
    used = claude_logs.usage(0, 1_000 * nth, 1_000, 1)
    log.reply(f"m{nth}", used, tool_use(f"c{nth}", "Skill", skill="deploy"), model=MODEL)
    log.result(f"c{nth}", "Launching skill: deploy")
    log.user(
        [{"type": "text", "text": instructions.ljust(3_977, ".")}], isMeta=True, sourceToolUseID=f"c{nth}"
    )


def test_a_skill_costs_its_instructions(tmp_path):
    log = ClaudeLog()
    for nth, instructions in enumerate(("To staging", "To production", "To staging")):
        skill(log, nth, instructions)
    log.save(tmp_path / "logs")
    # Each is 1,000 tokens. The first was written and read, the second written, and the last never sent.
    usd = D("0.0125") * 2 + D("0.001")
    costs = query("SELECT tool, results, size_bytes, usd_estimated FROM tool_costs", *with_rates(tmp_path))
    assert costs == [{"tool": "Skill", "results": 3, "size_bytes": 12_000, "usd_estimated": usd}]
    assert query("SELECT repeats FROM rereads", tmp_path / "logs") == [{"repeats": 1}]
    groups = report(*with_rates(tmp_path), "--by", "tool")["groups"]
    assert [group["usd"] for group in groups if group["key"] == "Skill"] == [usd]
