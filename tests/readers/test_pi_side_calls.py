"""Pi's calls outside the conversation: whose model they are, and that a sub-agent's count once."""

from decimal import Decimal

import pytest

from ledgerpress.records import Request, Run, SettingChange
from support import query, report
from support.bills import faults
from support.pi_logs import PiLog, usage
from support.records import only, read

CHAT = "claude-opus-4-5"


def at_rate(fresh, usd_per_million):
    usd = fresh * usd_per_million / 1e6
    return {"input": fresh, "cost": {"input": usd, "total": usd}}


def classified(model, usd):
    return {"name": "models.classify", "args": model, "status": "ok", "cost": usd}


def side_models(path):
    return [row.model for row in only(read(path), Request) if row.kind != "conversation"]


@pytest.mark.parametrize(
    ("calls", "usd_per_million", "model"),
    [
        ([classified("home/judge", 0)] * 2, 0, "judge"),
        ([{"name": "bash", "args": "ls"}, *[classified("gateway/acme/judge", 0.01)] * 2], 0.2, "acme/judge"),
        ([classified("home/judge", 0.25)] * 2, 5, "judge"),
        ([classified("home/judge", 0.01), classified("home/other", 0.01)], 0.2, None),
        # A tool that the script called spent the other half.
        ([classified("home/judge", 0.01)], 0.2, None),
        ([], 0.2, None),
        ([], 0, None),
        ([], 5, CHAT),
        ("of another shape", 5, CHAT),
    ],
)
def test_a_tools_usage_is_the_chat_models_only_if_pi_priced_it_so(tmp_path, calls, usd_per_million, model):
    log = PiLog()
    spent = at_rate(100_000, usd_per_million)
    log.tool("codemode", {}, "ripe", fresh=1000, output=200, usage=spent, details={"calls": calls})
    path = log.save(tmp_path)
    assert side_models(path) == [model]
    # The reply is 1,000 tokens at $5 a million and 200 at $25.
    [billed] = query("SELECT sum(usd) AS usd FROM requests", path)
    assert billed["usd"] == Decimal("0.01") + Decimal(str(usd_per_million)) / 10
    assert report(path)["totals"]["is_floor"] == (usd_per_million == 0)
    assert not query("FROM notices WHERE kind = 'unreconciled'", path)


@pytest.mark.parametrize("entry", ["compaction", "branch_summary"])
@pytest.mark.parametrize(
    ("chosen", "from_hook", "usd_per_million", "model"),
    [
        ("auto", False, 1, None),
        ("auto", False, 5, CHAT),
        (CHAT, True, 1, None),
        (CHAT, True, 0, None),
        (CHAT, False, 0, CHAT),
    ],
)
def test_a_router_or_an_extension_may_summarise_with_another_model(
    tmp_path, entry, chosen, from_hook, usd_per_million, model
):
    log = PiLog()
    log.entry("model_change", provider="anthropic", modelId=chosen)
    log.user()
    log.reply(1000, output=200)
    log.reply(1000, output=200)
    log.entry(entry, summary="So far.", usage=at_rate(2000, usd_per_million), fromHook=from_hook)
    path = log.save(tmp_path)
    assert side_models(path) == [model]
    assert not query("FROM notices WHERE kind = 'unreconciled'", path)


def test_a_summary_is_the_chat_models_where_pi_prices_neither(tmp_path):
    """A resume with --model logs no change of model, so the session looks as if it were routed."""
    log = PiLog()
    log.entry("model_change", provider="anthropic", modelId="claude-sonnet-4-6")
    log.user()
    log.reply(usage=at_rate(1000, 0))
    log.entry("compaction", summary="So far.", usage=at_rate(2000, 0))
    # 3,000 tokens at $5 a million.
    answer = report(log.save(tmp_path))
    assert answer["totals"]["usd"] == Decimal("0.015")
    assert sum("so it is priced as the chat's model" in notice for notice in answer["notices"]) == 1


@pytest.mark.parametrize("began_first", [True, False])
def test_a_neighbour_that_a_tool_only_read_or_that_spent_nothing_is_no_subagent(tmp_path, began_first):
    parent = PiLog("parent")
    parent.user()
    other = PiLog("other", start_ms=parent.now_ms + (5 if began_first else 60_000))
    other.reply(500 * began_first)
    path = other.save(tmp_path / "--project--")
    parent.now_ms += 30_000
    parent.reply(1, calls=[("c", "ask", {})])
    parent.now_ms += 90_000
    named = {"sessionPath": str(path)} if began_first else {}
    parent.result("c", "ask", "It is about pears.", usage=usage(700 * began_first), details=named)
    parent.save(tmp_path / "--project--")
    answer = report(tmp_path)
    assert (len(answer["runs"]), answer["totals"]["input_fresh"]) == (2, 1 + 1200 * began_first)


def entered(folder, amounts, names_parent=False, kind="subagent"):
    """The child's replies have 100, 200 and 400 fresh tokens, the last from another model."""
    parent = PiLog("parent")
    parent.user()
    parent.reply(1, calls=[("c", "subagent", {})])
    named = {"parentSession": f"/logs/{parent.file_name}"} if names_parent else {}
    child = PiLog("child", start_ms=parent.now_ms + 5, **named)
    child.user()
    child.reply(100)
    child.reply(200)
    child.reply(400, model="other")
    parent.now_ms += 10_000
    for fresh in amounts:
        model = "other" if fresh == 400 else CHAT
        parent.entry("usage", kind=kind, provider="anthropic", model=model, usage=usage(fresh))
    parent.result("c", "subagent", "Done", details={"results": [{"usage": {"input": 700}}]})
    parent.reply(2)
    parent.save(folder / "--project--")
    return parent, child.save(folder / "--project--")


def billed(folder):
    totals = report(folder)["totals"]
    assert totals["usd"] == Decimal(totals["input_fresh"] * 5) / 10**6
    return totals["requests"], totals["input_fresh"]


@pytest.mark.parametrize("names_parent", [True, False])
@pytest.mark.parametrize("amounts", [(100, 200, 400), (700,), (400,), (300, 400), (100, 600)])
def test_a_subagent_in_usage_entries_counts_once(tmp_path, amounts, names_parent):
    parent, child = entered(tmp_path, amounts, names_parent)
    assert billed(tmp_path) == (5, 703)
    assert [row.run for row in only(read(tmp_path), Run)] == ["parent"]
    parent.fork("fork").save(tmp_path / "--project--")
    assert billed(tmp_path) == (5, 703)
    child.unlink()
    assert billed(tmp_path) == (2 + len(amounts), 3 + sum(amounts))
    assert faults(read(tmp_path)) == []


@pytest.mark.parametrize(("kind", "fresh"), [("subagent", 150), ("cache_warm", 100)])
def test_a_session_that_only_ran_meanwhile_is_no_subagent(tmp_path, kind, fresh):
    entered(tmp_path, [fresh], kind=kind)
    assert billed(tmp_path) == (6, 703 + fresh)
    assert {row.run for row in only(read(tmp_path), Run)} == {"parent", "child"}


def test_a_subagent_that_is_saved_beside_its_parent_is_found_from_a_tool_result(tmp_path):
    parent = PiLog("parent")
    parent.reply(1, calls=[("c", "explore", {})])
    child = PiLog("child", start_ms=parent.now_ms + 5)
    child.reply(100)
    child.reply(200)
    parent.now_ms += 10_000
    parent.result("c", "explore", "x" * 40_000, usage=usage(300))
    for log in (parent, child):
        log.save(tmp_path / "--project--")
    assert billed(tmp_path) == (3, 301)


@pytest.mark.parametrize(
    "then", ["called again", "reopened", "compacts", "compacts unreported", "compacts unnamed"]
)
def test_a_subagent_beside_its_parent_counts_once_whatever_else_it_spends(tmp_path, then):
    parent = PiLog("parent")
    parent.reply(1, calls=[("c", "explore", {})])
    child = PiLog("child", start_ms=parent.now_ms + 5)
    child.reply(100)
    if then.startswith("compacts"):
        child.entry("compaction", summary="So far.", usage=usage(200))
    parent.now_ms += 10_000
    named = {} if then.endswith("unnamed") else {"sessionFile": f"/logs/{child.file_name}"}
    parent.result("c", "explore", "Done", usage=usage(300 if then == "compacts" else 100), details=named)
    if not then.startswith("compacts"):
        child.now_ms = parent.now_ms + 5_000
        child.reply(200)
    if then == "called again":
        parent.reply(0, calls=[("d", "explore", {})])
        parent.now_ms += 10_000
        parent.result("d", "explore", "Done", usage=usage(200), details=named)
    for log in (parent, child):
        log.save(tmp_path / "--project--")
    assert billed(tmp_path)[1] == 301


@pytest.mark.parametrize(
    ("note", "reason", "broken"),
    [
        ("anthropic_strict_tools_fallback", "schema_enforcement_failed", 3),
        ("anthropic_strict_tools_fallback", "strict_tool_limits_exceeded", 2),
        ("bedrock_strict_tools_fallback", "strict_tool_schema_unsupported", 2),
        ("anthropic_thread_fallback", "thread_not_found", None),
    ],
)
def test_giving_up_strict_tools_is_a_change_of_tools(tmp_path, note, reason, broken):
    """A refused request is sent again at once, and a reply that broke its schema was already sent strict."""
    log = PiLog()
    for number in range(1, 5):
        log.user()
        cached = 0 if number in (1, broken) else 9000
        notes = [{"type": note, "details": {"reason": reason}}] * (number == 2)
        log.reply(10, cached, 9000 - cached, 5, diagnostics=notes)
    path = log.save(tmp_path)
    assert [row.setting for row in only(read(path), SettingChange)] == ["tools"] * bool(broken)
    found = query("SELECT request, cause FROM cache_breaks", path)
    assert found == [{"request": broken, "cause": "setting_change"}] * bool(broken)
