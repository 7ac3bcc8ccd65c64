"""What someone with the report's page open asks next, and what they copy or print from it."""

import json
import os
import shlex

import pytest

from support import run
from support.claude_logs import ClaudeLog, tool_use, usage
from support.pi_logs import START_MS, PiLog
from support.pricing import MODEL, ledger, with_rates
from support.replays import CARDS, growing, paused, turn

pytestmark = pytest.mark.long


def page_of(visit, folder, *arguments, **options):
    run("report", *(arguments or with_rates(folder, CARDS)), "--out", folder / "out")
    return visit(folder / "out/index.html", reduced_motion="reduce", **options).page


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Twenty sessions in two projects. The dearest has a long story."""
    folder = tmp_path_factory.mktemp("many")
    for n in range(20):
        log = PiLog(
            f"id-{n:02}", start_ms=START_MS + n * 86_400_000, cwd=f"/src/a-long-name/app-{n % 4 // 3}"
        )
        for _ in range(3 if n else 20):
            log.user(f"Task {n}, which has a title that is as long as those of real sessions are")
            log.reply(write=8_000)
            log.reply(read=8_000)
            log.now_ms += 600_000
        log.save(folder / "logs")
    run("report", folder / "logs", "--out", folder / "out")
    return folder / "out/index.html"


def test_back_undoes_a_links_search_and_the_count_says_what_is_left_out(visit, many):
    page = visit(many, reduced_motion="reduce").page
    page.locator("#by-project a", has_text="app-1").click()
    count = page.locator("#sessions .pager span")
    assert count.inner_text() == "5 of 5 that match “project:/src/a-long-name/app-1”, out of 20"
    page.go_back()
    count.filter(has_text="15 of 20").wait_for()
    assert page.locator("#sessions input").input_value() == ""


def test_the_menu_leaves_what_is_being_read_in_its_place(visit, many):
    page = visit(many, reduced_motion="reduce").page
    page.locator(".contents a", has_text="Breaks").click()
    top = page.locator("#breaks").bounding_box()["y"]
    page.select_option("#chosen-session", index=19)
    assert page.locator("#breaks").bounding_box()["y"] == pytest.approx(top, abs=1)


def test_every_column_fits_on_paper(visit, many):
    page = visit(many, reduced_motion="reduce").page
    page.set_viewport_size({"width": 718, "height": 1000})
    page.emulate_media(media="print")
    edges = page.locator(".listing table:visible").evaluate_all(
        "all => all.map(table => table.getBoundingClientRect().right)"
    )
    assert len(edges) > 5 and max(edges) <= 718


def test_the_command_for_one_session_names_the_logs(visit, many, tmp_path):
    command = visit(many).page.locator("#story code", has_text="--session ID").inner_text()
    _, *arguments = shlex.split(command.replace(" ID ", " id-07 ").replace(" DIR", f" {tmp_path}"))
    assert "Task 7" in run(*arguments).stdout


def test_a_folder_whose_name_is_not_text_is_left_for_the_user_to_repeat(tmp_path):
    log = PiLog()
    log.reply(write=8_000)
    log.save(logs := tmp_path / os.fsdecode(b"caf\xe9"))
    run("report", logs, "--out", tmp_path / "out")
    assert " PATH</pre>" in (tmp_path / "out/index.html").read_text()


def test_a_setting_is_copied_without_the_name_of_its_file(visit, tmp_path):
    for client in ("pi", "codex"):
        with ledger(tmp_path, client, client=client) as log:
            growing(log, 20, *range(101, 140), provider="a in b.json, c")
    page = page_of(visit, tmp_path)
    pi, codex = (page.locator(".actions > li", has_text=f"{client} ·") for client in ("pi", "codex"))
    models, settings = map(json.loads, pi.locator(".command").all_inner_texts())
    assert (list(models["providers"]), list(settings)) == (["a in b.json, c"], ["compaction"])
    assert "In ~/.pi/agent/models.json:" in pi.inner_text()
    assert codex.locator(".command").inner_text() == "model_auto_compact_token_limit = 100000"
    assert "In ~/.codex/config.toml, above any [table]:" in codex.inner_text()


def test_an_action_names_the_sessions_that_would_have_paid_more(visit, tmp_path):
    with ledger(tmp_path, "often", client="pi") as log:
        for minute in (0, 10, 20, 30):
            turn(log, minute, 0, 40_000)
    with ledger(tmp_path, "busy", client="pi") as log:
        paused(log, 1)
    page = page_of(visit, tmp_path)
    # Its 42,000 tokens would each have cost 7.5 millionths more to write.
    assert page.locator(".losses").inner_text().endswith("above all busy ($0.32).")
    page.locator(".losses a").click()
    assert page.locator("#story-head h3").inner_text() == "busy"


def filling(folder, name):
    """A token costs 12.5 millionths to write, and 1 for each later request that reads it."""
    log = ClaudeLog(name)
    log.user("Look around", cwd="/src/app")
    calls = [
        ("Read", {"file_path": "/src/app/<b>big</b>.py"}, 40_000),
        ("Bash", {"command": "make\n  test"}, 8_000),
        ("Grep", {"pattern": "TODO"}, 400),
        ("WebFetch", {"url": "https://example.com/a"}, 80_000),
        ("Bash", {"command": "true"}, 0),
    ]
    for nth, (tool, arguments, size_bytes) in enumerate(calls):
        used = usage(read=30_000 * nth, write=30_000, output=1)
        log.reply(f"{name}{nth}", used, tool_use(f"c{nth}", tool, **arguments), model=MODEL)
        log.result(f"c{nth}", tool[0] * size_bytes)
    log.save(folder / "logs")


def test_the_results_that_filled_a_window_are_named(visit, tmp_path):
    for name in ("s1", "s2"):
        filling(tmp_path, name)
    right = [
        ("$0.25", "WebFetch: https://example.com/a", "20,000 tokens in 1 request"),
        ("$0.16", "Read: <b>big</b>.py", "10,000 tokens in 4 requests"),
        ("$0.03", "Bash: make test", "2,000 tokens in 3 requests"),
    ]
    said = run("report", *with_rates(tmp_path, CARDS), "--session", "s1").stdout
    assert "".join(f"  {usd}  {what} ({size})\n" for usd, what, size in right) in said
    page = page_of(visit, tmp_path)
    rows = page.get_by_role("group", name="Its dearest results").locator("tbody tr").all_inner_texts()
    assert [" ".join(row.split()).partition(" · ")[0] for row in rows] == [" ".join(row) for row in right]
    assert page.locator("#tools").get_by_role("group", name="Dearest results").locator("tbody a").count() == 6
    # Each session paid $2.17525, of which $0.4354 is its tools'. A fetch makes a call that is not logged.
    assert "(everything else) ≥ $3.48 80%" in " ".join(page.locator("#tools tfoot").inner_text().split())


def test_a_request_with_no_price_leaves_its_session_in_every_figure(visit, tmp_path):
    with ledger(tmp_path, "dear") as log:
        growing(log, 20, 60)
        turn(log, 2, 60_000, 1_000, model="unheard-of")
        log.rotation("compaction")
        turn(log, 3, 0, 20_000)
    with ledger(tmp_path, "tiny") as log:
        growing(log, 2, 3)
        log.rotation("stub")
        turn(log, 3, 0, 2_000)
    figures = page_of(visit, tmp_path).locator("#figures")
    # 80,000 tokens were written and 20,000 read.
    said = figures.text_content()
    assert said.count("at least $1.02") >= 2 and "≥ $1.02" in said and "Drawn from" not in said
    assert "Break: compaction" in said and "Results cleared" in said
    assert not any(word in said for word in ("Stub", "otation", " runs"))
    # Thumbnails share a scale, on which 1,000 is no tokens.
    tops = figures.locator(".sketch path").evaluate_all("all => all.map(line => line.getBBox().y)")
    assert tops[:2] == pytest.approx([0, 1000 * (1 - 3 / 61)], abs=1)
