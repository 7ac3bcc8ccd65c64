"""The page that `report --out` writes."""

import csv
import re
import shlex
import tomllib
from datetime import UTC, datetime

import pytest

from ledgerpress.charts.palette import INK, SILVER
from ledgerpress.evidence.writer import LedgerWriter
from support import EVIDENCE, needs_evidence, query, report, run
from support.figures import LARGE, SMALL
from support.figures import RATES as TIERED_RATES
from support.ledgers import MODEL, RATES, writer
from support.pi_logs import START_MS, PiLog
from support.reports import at
from support.story import cards_of
from support.wire import Talk, scripted_relay

pytestmark = pytest.mark.long

SUMMARY = "We edit src/kept.py. </pre><script>window.ran = 1</script> {{ 7*7 }}"
ORDER = "Never touch src/lost.py; only src/kept.py <b>please</b>."
TITLE = '</noscript><img src=x onerror="window.ran = 1"> {{ 7*7 }}'
SESSIONS = 30


@pytest.fixture(scope="module")
def report_page(tmp_path_factory):
    """Its requests cost $0.25, $0.07, $0.25 (a break), $0.30 (a side call) and $0.06. One attempt failed."""
    logs, out = (folder := tmp_path_factory.mktemp("report")) / "logs", folder / "out"
    logs.mkdir()
    (logs / "rates.toml").write_text(RATES)
    with writer(logs / "one.jsonl", "one") as ledger:
        window = [ledger.message("user", ORDER)]
        ledger.request(input_fresh=0, output=0, status="error")
        for cached in (0, 20_000, 0):
            ledger.request(input_fresh=20_000 - cached, cache_read=cached, output=1_000)
            window.append(ledger.message("assistant", "Working."))
        ledger.request(input_fresh=20_000, output=2_000, kind="compaction")
        ledger.rotation("compaction", window, summary=SUMMARY)
        ledger.request(input_fresh=1_000, output=1_000)
        ledger.message("assistant", "Done.")
    run("report", logs, "--out", out)
    assert [path.name for path in out.iterdir()] == ["index.html"]
    return out / "index.html"


@pytest.fixture(scope="module")
def month_page(tmp_path_factory):
    """On day n, session n writes n × 8,000 tokens at $6.25 a million, and again after two pauses."""
    logs, out = tmp_path_factory.mktemp("logs"), tmp_path_factory.mktemp("out")
    for n in range(1, SESSIONS + 1):
        log = PiLog(f"id-{n:02}", start_ms=START_MS + n * 86_400_000)
        for turn in range(3):
            log.user(f"Turn {turn} of {n}" if turn else TITLE if n == 2 else f"Task {n}")
            log.reply(write=8_000 * n)
            log.reply(read=8_000 * n)
            log.now_ms += 600_000
        log.save(logs)
    run("report", logs, "--out", out, "--timezone", "UTC")
    return out / "index.html"


def column(page, section, index=0):
    return page.locator(f"{section} tbody tr:visible td:nth-child({index + 1})").all_inner_texts()


def middle(box):
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_it_gives_the_bill_what_leaked_and_the_parts(visit, report_page):
    page = visit(report_page, reduced_motion="reduce").page
    assert "at least $0.93" in page.locator(".bill").inner_text()
    # The compaction's own call, then 20,000 tokens that missed the cache at $10 less $1 a million.
    assert column(page, "#actions > .listing") == ["$0.30", "$0.18"]
    parts = dict(zip(column(page, "#totals"), column(page, "#totals", 1), strict=True))
    assert parts == {
        "Fresh input": "$0.41",
        "Cache reads": "$0.02",
        "Cache writes": "$0.00",
        "Output": "$0.20",
        "Side calls": "$0.30",
    }
    assert "Exam scores. Needs " in page.locator("#unsupported").text_content()
    links = page.locator(".contents a").evaluate_all("all => all.map(link => link.hash)")
    assert len(links) > 6 and [link for link in links if page.locator(link).count() != 1] == []
    assert report_page.stat().st_mode & 0o077 == 0


def test_a_leak_of_the_cache_leads_to_its_own_breaks_and_a_fork_says_so(visit, tmp_path):
    with writer(tmp_path / "logs/one.jsonl", "one") as ledger:
        for minute, inherited in ((0, True), (1, False), (20, False), (40, False), (41, False)):
            ledger.request(
                input_fresh=20_000 - 5_000 * (minute == 1),
                cache_read=5_000 * (minute == 1),
                output=0,
                at_ms=at(f"03-01T12:{minute:02}"),
                inherited=inherited,
            )
    (tmp_path / "logs/rates.toml").write_text(f"{RATES}cache_lifetime_s = 300\n")
    run("report", tmp_path / "logs", "--out", tmp_path / "out")
    page = visit(tmp_path / "out/index.html").page
    assert "forked" in page.locator("#sessions tbody").inner_text()
    for words, causes in (("expired while idle", ["expired"] * 2), ("no logged cause", ["no"])):
        leak = page.locator("#actions > .listing tbody tr", has_text=words)
        leak.locator("summary").click()
        assert "`" not in leak.inner_text()
        leak.locator("a").click()
        shown = page.locator("#breaks tbody tr:visible td:nth-child(2)").all_inner_texts()
        assert [text.split()[0] for text in shown] == causes


def evidence_of(leak):
    """The rows that its command gives."""
    leak.locator("summary").click()
    program, command, *arguments = shlex.split(leak.locator(".command").inner_text())
    assert (program, command) == ("ledgerpress", "query")
    return query(*arguments)


def test_a_leak_opens_to_its_reason_and_a_command_that_runs(visit, report_page):
    leak = visit(report_page).page.locator("#actions > .listing tbody tr").first
    assert "side calls" not in leak.inner_text()
    assert [row["kind"] for row in evidence_of(leak)] == ["compaction"]
    assert "Summaries and other side calls" in leak.inner_text()


def test_a_leaks_command_lists_the_very_results_and_requests(visit, tmp_path):
    with writer(tmp_path / "logs/one.jsonl", "one") as ledger:
        for tool, text in (("read", "a"), ("read", "b"), ("fetch", "a")):
            ledger.tool_result(ledger.tool_call(tool), text * 4_000)
            ledger.request(input_fresh=300_000 if tool == "fetch" else 1_000, output=1, model="gpt-5.6-sol")
    run("report", tmp_path / "logs", "--out", tmp_path / "out")
    leaks = visit(tmp_path / "out/index.html").page.locator("#actions > .listing tbody tr")
    assert [row["tool"] for row in evidence_of(leaks.filter(has_text="identical"))] == ["fetch"]
    assert [row["request"] for row in evidence_of(leaks.filter(has_text="surcharge"))] == [3]


def test_the_parts_of_the_bill_add_up_as_they_are_shown(visit, tmp_path):
    with writer(tmp_path / "logs/one.jsonl", "one") as ledger:
        ledger.request(input_fresh=10_400, cache_read=104_000, output=0)
    (tmp_path / "logs/rates.toml").write_text(RATES)
    run("report", tmp_path / "logs", "--out", tmp_path / "out")
    page = visit(tmp_path / "out/index.html").page
    # Twice $0.104.
    assert column(page, "#totals", 1)[:2] == ["$0.10", "$0.10"]
    foot = page.locator("#totals tfoot").first.inner_text()
    assert foot.split() == ["(rounding)", "$0.01", "Total", "$0.21"]


def test_a_command_in_a_leaks_reason_is_set_as_code(tmp_path):
    with writer(tmp_path / "a.jsonl", "a") as log:
        for read, written in ((0, 20_000), (20_000, 100), (0, 20_200)):
            log.request(input_fresh=0, cache_read=read, cache_write=written, output=1)
    (tmp_path / "rates.toml").write_text(RATES)
    run("report", tmp_path, "--out", tmp_path / "out")
    assert "why: <code>ledgerpress record</code> keeps" in (tmp_path / "out/index.html").read_text()


def test_it_gives_the_time_of_the_last_request_in_scope(visit, tmp_path):
    """The replies come two seconds after noon, UTC, on 4, 5 and 6 March."""
    log = PiLog(start_ms=int(datetime(2026, 3, 4, 12, tzinfo=UTC).timestamp()) * 1000)
    for _ in range(3):
        log.user()
        log.reply(write=1_000)
        log.now_ms += 86_400_000 - 2_000
    options = ("--until", "2026-03-05", "--timezone", "Asia/Tokyo")
    run("report", log.save(tmp_path), "--out", tmp_path / "out", *options)
    opening = visit(tmp_path / "out/index.html").page.locator(".opening")
    assert "The last request was at 2026-03-05 21:00 (Asia/Tokyo)." in opening.inner_text()


def test_a_request_has_one_number_everywhere(visit, report_page):
    """The break is at the fourth attempt, which is the third request."""
    page = visit(report_page, reduced_motion="reduce").page
    assert "request 3 of 5" in page.locator("#breaks").inner_text()
    assert [card["Request"] for card in cards_of(page.locator("#story .plot").first)] == ["3", "5"]
    assert "before request 5" in page.locator("#audit summary").inner_text()
    with page.expect_download() as download:
        page.locator("[data-scene=cache_retention] a[download]").click()
    assert "one,recorded,break,3,unexplained" in download.value.path().read_text(encoding="utf-8")


def test_it_quotes_what_was_dropped_beside_the_summary_and_says_so(visit, report_page):
    page = visit(report_page).page
    summary, dropped = page.locator("#audit .quoted").all()
    assert summary.locator("pre").inner_text() == SUMMARY and dropped.locator("pre").inner_text() == ORDER
    assert dropped.locator(".lost li").all_inner_texts() == ["src/lost.py"]
    assert summary.bounding_box()["y"] == dropped.bounding_box()["y"]
    assert "Exact strings kept\n1 of 2" in page.locator("#audit").inner_text()
    assert "Lost strings fetched again\n0" in page.locator("#audit").inner_text()
    assert "inclusion, not of meaning" in page.locator("#audit").inner_text()
    assert "quotes transcripts" in page.locator(".private").inner_text()
    assert page.evaluate("window.ran") is None


def test_a_story_leads_to_what_its_own_compactions_dropped(visit, tmp_path):
    (tmp_path / "rates.toml").write_text(RATES)
    for name, tokens in (("dear", 9_000), ("cheap", 1_000)):
        with writer(tmp_path / f"{name}.jsonl", name) as ledger:
            for nth in (1, 2):
                asked = ledger.message("user", f"Order {nth} of {name}")
                ledger.request(input_fresh=tokens, output=10)
                ledger.rotation(
                    "compaction", [asked, ledger.message("assistant", "Yes.")], summary="Nothing."
                )
            ledger.request(input_fresh=tokens, output=10)
    run("report", tmp_path, "--out", tmp_path / "out")
    page = visit(tmp_path / "out/index.html", reduced_motion="reduce").page
    page.select_option("#chosen-session", index=1)
    assert page.inner_text("#story .dropped") == "See what was dropped before request 2, before request 3."
    link = page.locator("#story .dropped a").last
    link.click()
    page.wait_for_selector(".rotation:target")
    assert "Order 2 of cheap" in page.inner_text(".rotation:target")
    assert page.locator(".rotation[open]").count() == 1
    page.go_back()
    page.wait_for_selector(".rotation:target", state="detached")
    assert 0 < link.bounding_box()["y"] < page.viewport_size["height"]


def test_choosing_even_the_cheapest_session_drives_every_chart(visit, month_page):
    page = visit(month_page, reduced_motion="reduce").page
    assert page.locator("#story h3").inner_text() == f"Task {SESSIONS}"
    page.select_option("#chosen-session", index=SESSIONS - 1)
    assert page.locator("#story h3").inner_text() == "Task 1"
    assert column(page, ".story > .listing") == ["$0.05", "$0.10", "$0.16", "$0.16"]
    assert [card["Window"] for card in cards_of(page.locator("#story .plot"))] == ["8,000", "8,000"]
    assert {"8k", "$0.20", "6"} <= set(page.locator("#story .wide text").all_text_contents())
    assert "300k" not in page.locator("#story .wide").text_content()
    [part] = page.locator("#when .wide [data-group]").all()
    first_day = page.locator("#when .wide [data-card]").first
    assert part.get_attribute("d") == first_day.get_attribute("d") is not None
    assert cards_of(page.locator("#when .plot"))[0]["Billed"] == "$0.16"


def test_the_curve_of_thresholds_follows_the_chosen_session(visit, tmp_path):
    """`large` costs $2.60. Uncompacted, its last two requests cost $0.34 and $2.70, not $0.25 and $0.35."""
    (logs := tmp_path / "logs").mkdir()
    (logs / "rates.toml").write_text(TIERED_RATES)
    for name, requests in (("large", LARGE), ("small", SMALL)):
        with writer(logs / f"{name}.jsonl", name) as ledger:
            for number, (fresh, read) in enumerate(requests, 1):
                if number == 4:
                    ledger.rotation("compaction")
                ledger.request(input_fresh=fresh, cache_read=read, output=1_000)
    run("report", logs, "--out", tmp_path / "out")
    page = visit(tmp_path / "out/index.html", reduced_motion="reduce").page
    page.click("#thresholds summary")
    page.click("#actions > details > summary")
    for section in ("#actions > details", "#thresholds"):
        said = page.locator(section).inner_text()
        assert "No threshold under 100,000 tokens is advised" in said and "cost of reading again" in said
    for index in (1, 0):
        page.select_option("#chosen-session", index=index)
        labels = page.locator("#thresholds .wide text").all_text_contents()
        assert ("No threshold was replayed for this session." in labels) == (index == 1)
        assert page.locator("#thresholds .wide [data-card]").count() == (0 if index else 4)
    last = cards_of(page.locator("#thresholds .plot"))[-1]
    assert (last["Estimated bill"], last["Dearer by"]) == ("$5.04", "$2.44")
    assert {"$6", "$3", "80k", "160k"} <= set(labels)
    # The last point is at 150 of 160 thousand tokens, and at $5.04 of $6, against $2.60 as it ran.
    level = page.locator("#thresholds .wide [stroke-dasharray]").bounding_box()
    point = page.locator("#thresholds .wide [data-card]").last.bounding_box()
    zero, top = (
        page.locator(f"#thresholds .wide text:text-is('{text}')").bounding_box() for text in ("0", "$6")
    )
    x, y = middle(point)
    height = middle(zero)[1] - middle(top)[1]
    assert (x - level["x"]) / level["width"] == pytest.approx(150 / 160, abs=0.01)
    assert (middle(level)[1] - y) / height == pytest.approx(2.44 / 6, abs=0.01)


def test_the_list_of_all_breaks_sorts_searches_and_leads_to_the_moment(visit, month_page):
    page = visit(month_page, reduced_motion="reduce").page
    assert page.locator("#breaks tbody tr").count() == 2 * SESSIONS
    assert column(page, "#breaks")[0] == "$1.38"
    page.click("#breaks th button:text('Tokens lost')")
    page.click("#breaks th button:text('Tokens lost')")
    assert column(page, "#breaks", 4)[:5] == ["8,000", "8,000", "16,000", "16,000", "24,000"]
    page.click("#breaks .pager button")
    assert len(column(page, "#breaks")) == 2 * SESSIONS
    page.fill("#breaks input", "ID-02")
    assert column(page, "#breaks") == ["$0.09", "$0.09"]
    page.locator("#breaks tbody a:visible").last.click()
    for _ in range(2):
        assert page.locator("#story h3").inner_text() == TITLE
        assert "Turn 2 of 2" in page.locator(".moment").inner_text()
        page.reload()
    assert page.evaluate("window.ran") is None


def test_each_moment_of_an_action_leads_to_its_request(visit, month_page):
    page = visit(month_page, reduced_motion="reduce").page
    assert "PI_CACHE_RETENTION=long" in page.locator(".actions .command").all_inner_texts()
    rows = page.locator(".actions tbody tr").all()
    assert len(rows) >= 10
    for row in rows[::9]:
        row.locator("a").dispatch_event("click")
        line = re.search(r"\.jsonl:(\d+)", row.text_content())[1]
        assert page.locator(".moment td").last.inner_text() == line
        assert (
            f"saves {row.locator('td').first.text_content().strip()} on"
            in page.locator(".moment").inner_text()
        )


def test_back_returns_to_the_link_with_the_earlier_session(visit, month_page):
    page = visit(month_page).page
    page.click(".contents a[href='#breaks']")
    page.select_option("#chosen-session", index=SESSIONS - 1)
    page.click("#breaks th button:text('Time')")
    for links in ("#breaks tbody a", "#breaks tbody a", ".actions tbody a", "#sessions tbody a"):
        link = page.locator(links).nth(3)
        link.evaluate("link => link.scrollIntoView({block: 'center'})")
        top = link.bounding_box()["y"]
        link.press("Enter")
        followed = page.locator("#story h3").inner_text()
        assert followed == link.inner_text() != "Task 1"
        for travel, title in (
            (page.go_back, "Task 1"),
            (page.go_forward, followed),
            (page.go_back, "Task 1"),
        ):
            travel()
            page.wait_for_selector(f"#story h3:text-is('{title}')")
        assert link.bounding_box()["y"] == pytest.approx(top, abs=1)
        assert link.evaluate("link => link === document.activeElement")
    for section in ("#totals", "#totals", "#when"):
        # A real click would first scroll the page.
        page.dispatch_event(f".contents a[href='{section}']", "click")
        page.wait_for_selector(f"{section}:target")
    page.evaluate("history.go(-3)")
    page.wait_for_selector(".contents a[href='#totals']:focus")
    assert link.bounding_box()["y"] == pytest.approx(top, abs=1)


def test_without_scripts_every_session_is_there(visit, month_page):
    page = visit(month_page, java_script_enabled=False).page
    assert len(column(page, "#sessions")) == page.locator(".story:visible").count() == SESSIONS
    assert page.locator("#when .wide [data-group]:visible").count() == 1


def test_on_a_phone_it_keeps_dollars_in_view_and_is_accessible(visit, month_page):
    tab = visit(month_page, width=360, color_scheme="dark", reduced_motion="reduce")
    assert tab.sideways_scroll_px() == 0 and tab.serious_findings() == []
    tab.page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    edges = tab.page.locator(".listing tbody tr:first-child").evaluate_all(
        "rows => rows.map(row => [...row.cells].find(cell => cell.innerText.includes('$')))"
        ".map(cell => cell.getBoundingClientRect().right)"
    )
    assert len(edges) > 10 and max(edges) <= 345
    scroller = tab.page.locator("#by-day .scroller")
    assert scroller.evaluate("each => { each.scrollLeft = 999; return each.scrollLeft }") > 0
    name, dollars = (scroller.locator("tbody tr td").nth(column).bounding_box() for column in (0, 1))
    assert 0 <= name["x"] < name["x"] + name["width"] <= dollars["x"] + 1 < 200


def test_a_search_hides_the_total_of_the_rows_that_it_leaves_out(visit, month_page):
    listing = visit(month_page).page.locator("#by-day")
    listing.locator("summary").click()
    for typed, has_total in ((listing.locator("tbody td").first.inner_text(), False), ("", True)):
        listing.locator("input").fill(typed)
        assert listing.locator("tfoot").is_visible() == has_total


def test_unpriced_evidence_gets_a_page_with_no_dollars(visit, tmp_path):
    with writer(tmp_path / "one.jsonl", "one") as ledger:
        ledger.request(input_fresh=5_000, output=10)
    run("report", tmp_path / "one.jsonl", "--out", tmp_path / "out")
    page = visit(tmp_path / "out/index.html").page
    assert "--rates" in page.locator("#actions").inner_text() and "$" not in page.locator("body").inner_text()
    assert page.locator("[data-scene]").first.get_attribute("data-scene") == "time_line"


def test_a_side_call_is_not_also_called_a_request_with_no_token_count(tmp_path):
    with writer(tmp_path / "one.jsonl", "one") as ledger:
        for kind in ("conversation", "summary", "conversation"):
            ledger.request(input_fresh=5_000, output=10, kind=kind)
    run("report", tmp_path / "one.jsonl", "--out", tmp_path / "out")
    page = (tmp_path / "out/index.html").read_text("utf-8")
    assert "and 1 side call, not drawn" in page and "with no token count" not in page


@needs_evidence
def test_the_real_session_has_its_breaks_and_both_compactions(visit, tmp_path):
    run("report", EVIDENCE / "real/pi/before-compaction.jsonl", "--out", tmp_path)
    page = visit(tmp_path / "index.html", reduced_motion="reduce").page
    assert sum("Cause" in card for card in cards_of(page.locator("[data-scene=cache_retention] .plot"))) == 13
    assert page.locator("#audit details").count() == 2
    assert max(map(int, re.findall(r"[Rr]equest (\d+)", page.content()))) == 471


def test_the_terminal_the_page_and_the_json_agree_on_a_partly_priced_log(visit, tmp_path):
    """One request costs 34,000 × $10 + 1,000 × $50 a million, and the other has no price."""
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/rates.toml").write_text(RATES)
    with writer(tmp_path / "logs/one.jsonl", "one") as ledger:
        ledger.request(input_fresh=34_000, output=1_000)
        ledger.request(input_fresh=5_000, output=10, model="unheard-of")
    terminal = run("report", tmp_path / "logs", "--out", tmp_path / "out").stdout
    whole = visit(tmp_path / "out/index.html").page
    parts = " ".join(whole.locator("#totals table").first.inner_text().split())
    assert "Fresh input $0.34" in parts and "Output $0.05" in parts and "Not broken down" not in parts
    template = whole.locator("#notices .command").inner_text()
    assert tomllib.loads(template.replace("...", "1"))["card"][0]["model"] == "unheard-of"
    page = whole.locator(".opening").inner_text()
    for phrase in ("at least $0.39", "2 requests in 1 session", "1 request with no price"):
        assert phrase in terminal and phrase in page
    totals = report(tmp_path / "logs")["totals"]
    assert (totals["usd"], str(totals["usd_priced"]), totals["unpriced_requests"]) == (None, "0.39", 1)


def test_a_day_with_unpriced_work_is_marked_and_never_zero(visit, tmp_path):
    """A priced request costs 34,000 × $10 + 1,000 × $50 a million. The third day is a day off."""
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/rates.toml").write_text(RATES)
    for day, models in ((1, [MODEL]), (2, ["unheard-of"] * 2), (4, [MODEL, "unheard-of"]), (5, [MODEL])):
        noon_s = datetime(2026, 3, day, 12, tzinfo=UTC).timestamp()
        with LedgerWriter(tmp_path / f"logs/{day}.jsonl", f"day-{day}", clock=lambda s=noon_s: s) as ledger:
            for model in models:
                ledger.request(input_fresh=34_000, output=1_000, model=model)
    run("report", tmp_path / "logs", "--out", tmp_path / "out", "--timezone", "UTC")
    page = visit(tmp_path / "out/index.html", reduced_motion="reduce").page
    cards = [(card["Billed"], card.get("With no price")) for card in cards_of(page.locator("#when .plot"))]
    assert cards == [("$0.39", None), ("unknown", "2"), ("at least $0.39", "1"), ("$0.39", None)]
    assert "leave out 3 requests with no price" in page.locator("#when").inner_text()
    page.locator("#when .plot").scroll_into_view_if_needed()
    (first, *_, fifth), (second, fourth) = (
        [mark.bounding_box() for mark in page.locator(f"#when .wide [fill='{hue.light}'] > path").all()]
        for hue in (SILVER, INK)
    )
    pitch = (fifth["x"] - first["x"]) / 4
    days = [1 + (middle(mark)[0] - middle(first)[0]) / pitch for mark in (second, fourth)]
    assert days == pytest.approx([2, 4], abs=0.02) and fourth["y"] < first["y"] < second["y"]
    page.mouse.move(*middle(second))
    assert "unknown" in page.locator(".card:visible").inner_text()
    with page.expect_download() as download:
        page.locator("#when a[download]").click()
    rows = csv.DictReader(download.value.path().read_text(encoding="utf-8").splitlines())
    amounts = [(row["unpriced_requests"], row["usd"][:4], row["usd_priced"][:4]) for row in rows]
    assert amounts == [("0", "0.39", "0.39"), ("2", "", ""), ("1", "", "0.39"), ("0", "0.39", "0.39")]


def test_a_breakdown_and_the_search_find_the_sessions_behind_a_line(visit, tmp_path):
    """All begin on Wednesday 4 March 2026. `long` goes on to the Tuesday after, with a second model.

    `odd` makes no request, so it belongs to no month.
    """
    start_ms = int(datetime(2026, 3, 4, 12, tzinfo=UTC).timestamp()) * 1000
    odd = '/srv/a "b" <i>/deep/app'
    projects = {"long": "/srv/team/deep/app", "below": "/srv/team/deep/app/v2", "odd": odd}
    for n, (name, project) in enumerate(projects.items()):
        log = PiLog(f"0000000{n}-aaaa-4bbb-8ccc-00000000000{n}", start_ms=start_ms, cwd=project)
        log.user(name)
        if name != "odd":
            log.reply(write=8_000 * (3 - n))
        if name == "long":
            log.now_ms += 6 * 86_400_000
            log.user()
            log.reply(write=1_000, model="claude-haiku-4-5")
        log.save(tmp_path / "logs")
    run("report", tmp_path / "logs", "--out", tmp_path / "out", "--timezone", "UTC")
    page = visit(tmp_path / "out/index.html", reduced_motion="reduce").page
    found = page.locator("#sessions tbody a:visible")
    for typed, names in {
        "/srv/team/deep/app": ["long", "below"],
        "HAIKU": ["long"],
        "00000001-aaaa-4b": ["below"],
        "2026-03-10": ["long"],
    }.items():
        page.fill("#sessions input", typed)
        assert found.all_inner_texts() == names, typed
    for typed in ("2026-03-09", "model"):
        page.fill("#sessions input", typed)
        assert page.inner_text("#sessions [role=status]") == f"0 of 0 that match “{typed}”, out of 3"
    page.evaluate("document.querySelectorAll('.breakdown').forEach(each => each.open = true)")
    for by, line, names in (
        ("project", "/srv/team/deep/app", ["long"]),
        ("project", odd, ["odd"]),
        ("model", "claude-haiku-4-5", ["long"]),
        ("client", "pi", [*projects]),
        ("day", "2026-03-10", ["long"]),
        ("week", "2026-03-09", ["long"]),
        ("month", "2026-03", ["long", "below"]),
    ):
        page.locator(f"#by-{by}").get_by_role("link", name=line, exact=True).click()
        assert found.all_inner_texts() == names and page.input_value("#sessions input") == f"{by}:{line}"
        assert 0 < page.locator("#sessions input").bounding_box()["y"] < 300


def test_the_chart_and_the_table_agree_on_which_days_are_floors(visit, tmp_path):
    """One session pays $0.39 a day. Its second day has a call with no usage, on a model of its own."""
    (logs := tmp_path / "logs").mkdir()
    (logs / "rates.toml").write_text(RATES)
    with writer(logs / "one.jsonl", "one") as ledger:
        for day in (1, 2, 4):
            ledger.request(input_fresh=34_000, output=1_000, at_ms=at(f"03-0{day}T12:00"))
        ledger.request(input_fresh=0, output=0, kind="other", model="titler", at_ms=at("03-02T13:00"))
    with writer(logs / "two.jsonl", "two") as ledger:
        ledger.request(input_fresh=34_000, output=1_000, at_ms=at("03-06T12:00"))
    run("report", logs, "--out", tmp_path / "out", "--timezone", "UTC")
    page = visit(tmp_path / "out/index.html", reduced_motion="reduce").page
    billed = [card["Billed"] for card in cards_of(page.locator("#when .plot"))]
    assert billed == ["$0.39", "at least $0.39", "$0.39", "$0.39"]
    page.evaluate("document.querySelectorAll('.breakdown').forEach(each => each.open = true)")
    assert column(page, "#by-day", 1) == ["$0.39", "≥ $0.39", "$0.39", "$0.39"]
    page.locator("#by-model").get_by_role("link", name="titler").click()
    assert column(page, "#sessions") == ["≥ $1.17"]


def test_it_uses_plain_words_even_in_a_papers_figures(visit, report_page):
    page = visit(report_page, reduced_motion="reduce").page
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    words = page.inner_text("#figures")
    assert "What each compaction cost" in words
    assert not re.findall(r"(?i)\b(?:rotations?|runs?|floor|out of band)\b", words)


def test_the_cards_of_a_break_after_a_compaction_say_compaction(visit, tmp_path):
    talk = Talk("messages")
    with scripted_relay(tmp_path / "recorded") as relay:
        relay.say(talk, "one")
        relay.say(talk.step(9000), "one")
        relay.say(talk.step(9000), "one")
        relay.say(talk.fork().turn(), "one", **{"x-claude-code-request-class": "compaction"})
        talk.history[:] = [("user", "So far: " + "we counted the pears. " * 900)]
        relay.say(talk, "one")
    run("report", tmp_path / "recorded", "--out", tmp_path / "out")
    page = visit(tmp_path / "out/index.html", reduced_motion="reduce").page
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    cards = [card for plot in page.locator("#figures .plot:visible").all() for card in cards_of(plot)]
    assert [card["Change"] for card in cards if "Change" in card] == ["compaction"]


def test_the_breaks_are_found_by_their_sessions_client_or_project(visit, tmp_path):
    for name in ("shop", "blog"):
        log = PiLog(name, cwd=f"/srv/{name}-site")
        log.user("Go on")
        log.reply(write=20_000)
        log.reply(read=20_000)
        log.now_ms += 600_000
        log.reply(write=20_000)
        log.save(tmp_path / "logs")
    run("report", tmp_path / "logs", "--out", tmp_path / "out")
    page = visit(tmp_path / "out/index.html").page
    for typed, found in (("shop-site", "1 of 1"), ("client:pi", "2 of 2")):
        page.fill("#breaks input", typed)
        assert page.inner_text("#breaks [role=status]") == f"{found} that match “{typed}”, out of 2"
    assert "pi-fold" not in page.locator("#unsupported").text_content()
