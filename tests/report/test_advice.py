"""What is said beside an action, so that it does not mislead."""

import json
import re
import shlex
from decimal import Decimal
from itertools import pairwise

import lxml.html
import pytest

from ledgerpress.press.report_page.listings import anchor
from ledgerpress.records import Context
from ledgerpress.workflows import loose, text_sample
from support import query, report, run
from support.claude_logs import ClaudeLog, usage
from support.pricing import MODEL, ledger, with_rates
from support.reports import at

CARD = f"""version = 1
[[card]]
model = "{MODEL}"
input = 10
cache_read = 1
cache_write = 12.5
cache_write_1h = 20
output = 50
cache_lifetime_s = 300
"""
MINUTE_MS = 60_000


def ask(log, at_ms, read, written, **fields):
    log.request(input_fresh=0, output=0, cache_read=read, cache_write=written, at_ms=at_ms, **fields)


def grow(log, start_ms, thousands, **fields):
    """A request a minute, each of so many tokens, with all of the one before it cached."""
    for turn, (before, size) in enumerate(pairwise((0, *thousands))):
        ask(log, start_ms + turn * MINUTE_MS, 1_000 * before, 1_000 * (size - before), **fields)


def printed(folder, *options):
    return " ".join(run("report", *with_rates(folder, CARD), "--timezone", "UTC", *options).stdout.split())


@pytest.mark.parametrize(("hour_from", "since"), [(2, 2), (4, 0)])
def test_a_change_that_later_sessions_did_not_need_says_so(tmp_path, hour_from, since):
    for day in (1, 2, 3):
        start_ms, has_hour = at(f"03-0{day}T12:00"), day >= hour_from
        with ledger(tmp_path, f"day-{day}", client="claude-code", started_ms=start_ms) as log:
            for turn in range(3):
                written = 0 if has_hour and turn else 40_000
                when_ms = start_ms + 10 * turn * MINUTE_MS
                ask(log, when_ms, 40_000 - written, written, cache_write_1h=written * has_hour)
    with ledger(tmp_path, "uncached", client="claude-code", started_ms=at("03-09T12:00")) as log:
        log.request(input_fresh=1_000, output=1, at_ms=at("03-09T12:00"))
    [action] = report(*with_rates(tmp_path, CARD))["actions"]
    assert (action["action"], action["runs_since"]) == ("cache_1h", since)
    assert ("The 2 sessions begun since did not need it" in printed(tmp_path)) == bool(since)
    assert "Outside this report" not in printed(tmp_path)
    for scope in (("--until", "2026-03-01"), ("--session", "day-1")):
        assert "Outside this report, 3 later sessions may have it already." in printed(tmp_path, *scope)


@pytest.mark.parametrize(("later", "since"), [((104, 40, 41), 5), ((130, 40, 41), 0), ((104, 105), 0)])
def test_sessions_that_already_compact_at_the_threshold_did_not_need_it(tmp_path, later, since):
    for day in range(1, 7):
        start_ms = at(f"03-0{day}T12:00")
        with ledger(tmp_path, f"day-{day}", client="claude-code", started_ms=start_ms) as log:
            sizes = (20, 99, *sorted([*range(101, 160)] * 3)) if day == 1 else (20, 99, *later)
            for turn, (before, size) in enumerate(pairwise((0, *sizes))):
                if size < before:
                    log.rotation("compaction", trigger="auto")
                read = 1_000 * before * (size >= before)
                ask(log, start_ms + turn * MINUTE_MS, read, 1_000 * size - read)
    [action] = report(*with_rates(tmp_path, CARD))["actions"]
    assert (action["scenario"], action["runs"], action["runs_since"]) == ("compact_100k", 6, since)
    assert sum("you may have done it" in said for said in action["cautions"]) == bool(since)
    assert "Assumes: The work goes the same way" in printed(tmp_path)


@pytest.mark.parametrize(("unpriced", "last", "since"), [((), 90, 6), ((2, 3), 90, 4), ((7,), 150, 0)])
def test_a_session_that_has_no_price_does_not_show_that_a_change_was_made(tmp_path, unpriced, last, since):
    for day in range(1, 8):
        start_ms = at(f"03-0{day}T12:00")
        with ledger(tmp_path, f"day-{day}", client="claude-code", started_ms=start_ms) as log:
            sizes = (20, 99, *sorted([*range(101, 160)] * 3)) if day == 1 else (20, last if day == 7 else 90)
            for turn, (before, size) in enumerate(pairwise((0, *sizes))):
                fields = {"model": "unheard-of"} if day in unpriced else {}
                ask(log, start_ms + turn * MINUTE_MS, 1_000 * before, 1_000 * (size - before), **fields)
    [action] = report(*with_rates(tmp_path, CARD))["actions"]
    assert (action["scenario"], action["runs_since"]) == ("compact_100k", since)


def test_dates_that_begin_after_a_cold_resume_invent_no_other(tmp_path):
    with ledger(tmp_path, client="claude-code", started_ms=at("03-01T20:00")) as log:
        ask(log, at("03-01T20:00"), 0, 10_000)
        ask(log, at("03-01T20:01"), 10_000, 80_000)
        ask(log, at("03-01T23:58"), 0, 95_000, preceded_by="user")
        ask(log, at("03-02T00:01"), 95_000, 1_000)
    days = ("--since", "2026-03-02")
    [action] = report(*with_rates(tmp_path, CARD), *days, "--timezone", "UTC")["actions"]
    # A new session would have had 30,000 tokens to read, in place of 95,000.
    assert action["usd_saving"] == Decimal("0.065")
    assert action["moments"][0]["what"] == "still carrying 96,000 tokens, resumed before these dates"
    story = printed(tmp_path, *days, "--session", "a")
    assert "0 messages" not in story and "counted only since 2026-03-02" in story
    assert "resumed at 95,000 tokens after 4 hours" in printed(tmp_path)


def read_twice(folder, tokens, name="a"):
    """A file's tokens are written again after a compaction, and then read 38 times."""
    text, start_ms = "retry_limit = 4821".ljust(4 * tokens), at("03-01T12:00")
    with ledger(folder, name, client="claude-code") as log:
        first = log.tool_result(log.tool_call("read"), text)
        ask(log, start_ms, 0, 20_000)
        log.rotation("compaction", [first], summary="A file was read.", trigger="manual")
        log.tool_result(log.tool_call("read"), text)
        ask(log, start_ms + MINUTE_MS, 0, 20_000)
        ask(log, start_ms + 2 * MINUTE_MS, 20_000, 82_000)
        for turn in range(3, 40):
            ask(log, start_ms + turn * MINUTE_MS, 99_000 + 1_000 * turn, 1_000)


def test_more_compactions_come_with_what_the_real_ones_cost_in_reading_again(tmp_path):
    read_twice(tmp_path, 1_000)
    result = report(*with_rates(tmp_path, CARD), "--session", "a")
    [action], cost_usd = result["actions"], Decimal("0.0505")
    said = "After 1 compaction in these logs, reading again cost about $0.05. At that rate 1 more would cost"
    assert action["cautions"] == [f"{said} $0.05, which leaves about ${action['usd_saving'] - cost_usd:.2f}."]
    assert action["cautions"][0] in printed(tmp_path) and result["not_advised"] == []


def test_a_threshold_whose_saving_would_go_on_reading_again_is_no_action(tmp_path):
    """Compacting only spares 80,000 tokens as often as they would be read."""
    read_twice(tmp_path, 80_000)
    result = report(*with_rates(tmp_path, CARD), "--out", tmp_path / "out")
    assert (result["actions"], [row["scenario"] for row in result["not_advised"]]) == ([], ["compact_100k"])
    page = lxml.html.parse(tmp_path / "out/index.html").getroot().get_element_by_id("actions")
    for text in (page.text_content(), printed(tmp_path)):
        assert "Not advised for claude-code: “Compact at about 100,000 tokens”" in text
        assert "1 more would cost $4.04, which leaves no saving." in text
        assert "No other change" in text and "AUTO_COMPACT" not in text


def test_a_small_sessions_spared_compaction_does_not_offset_a_large_ones_reading_again(tmp_path):
    """The threshold adds one compaction where it costs $4.04, and spares one where it cost nothing."""
    read_twice(tmp_path, 80_000)
    with ledger(tmp_path, "small", client="claude-code") as log:
        first = log.tool_result(log.tool_call("read"), "other_limit = 77")
        grow(log, at("03-03T12:00"), (20, 40))
        log.rotation("compaction", [first], summary="A file was read.", trigger="auto")
        log.tool_result(log.tool_call("read"), "Something else.")
        ask(log, at("03-03T12:02"), 0, 20_000)
    result = report(*with_rates(tmp_path, CARD))
    [row] = result["not_advised"]
    assert (row["count"], row["usd_saving"] - row["usd_after_reading"]) == (0, Decimal("4.04"))
    assert "own rate, or the average if it has none, this change would cost $4.04" in row["cautions"][0]
    assert row["advice"].startswith("It pays mostly by smaller prompts")


def read_again_for(folder, usd):
    """One compaction after which a file is written again, and the next day a session that never compacts.

    That one grows to 300,000 tokens, and would be cut back to 40,000: four times at 100,000, twice at 150,000
    and once at 200,000.
    """
    text, start_ms = "retry_limit = 4821".ljust(int(4 * 80_000 * usd)), at("03-01T23:58")
    with ledger(folder, "a", client="claude-code") as log:
        first = log.tool_result(log.tool_call("read"), text)
        ask(log, start_ms, 0, 20_000)
        log.rotation("compaction", [first], summary="A file was read.", trigger="manual", at_ms=start_ms + 1)
        again = log.tool_result(log.tool_call("read"), text)
        ask(log, start_ms + MINUTE_MS, 0, 20_000)
        log.rotation("slide", [again], at_ms=start_ms + MINUTE_MS + 1)
        ask(log, at("03-02T00:01"), 0, 20_000)
    with ledger(folder, "b", client="claude-code") as log:
        grow(log, at("03-02T12:00"), range(20, 301, 2))
    rows = query("SELECT scenario, usd_saving FROM what_if WHERE run = 'b'", *with_rates(folder, CARD))
    return {row["scenario"]: row["usd_saving"] for row in rows}


@pytest.mark.parametrize("options", [(), ("--since", "2026-03-02", "--timezone", "UTC"), ("--by", "day")])
def test_the_threshold_is_the_one_that_reading_again_leaves_most_of(tmp_path, options):
    saved = read_again_for(tmp_path, usd=1)
    assert saved["compact_100k"] > saved["compact_150k"] > saved["compact_200k"]
    assert saved["compact_100k"] - 4 < saved["compact_150k"] - 2 > saved["compact_200k"] - 1
    result = report(*with_rates(tmp_path, CARD), *options)
    [action], [other] = result["actions"], result["not_advised"]
    assert (action["scenario"], action["usd_after_reading"]) == ("compact_150k", saved["compact_150k"] - 2)
    assert (other["scenario"], other["usd_after_reading"]) == ("compact_100k", saved["compact_100k"] - 4)
    assert action["setting"] == "CLAUDE_CODE_AUTO_COMPACT_WINDOW=183000"
    assert [moment["what"] for moment in action["moments"]] == ["the window was 152,000 tokens"]


def test_a_saving_is_shown_both_after_reading_again_and_before(tmp_path):
    before_usd = read_again_for(tmp_path, usd=1)["compact_150k"]
    after, before = f"${before_usd - 2:.2f}", f"${before_usd:.2f}"
    text = printed(tmp_path, "--out", tmp_path / "out")
    assert f"~{after}–{before} Compact at about 150,000 tokens" in text and "=133000" not in text
    page = lxml.html.parse(tmp_path / "out/index.html").getroot()
    assert page.find_class("action-usd")[0].text_content() == f"saves about {after} to {before}"


@pytest.mark.parametrize("model", [None, "unpriced"])
def test_a_compaction_that_no_priced_request_followed_does_not_lower_the_rate(tmp_path, model):
    saved = read_again_for(tmp_path, usd=1)
    with ledger(tmp_path, "c", client="claude-code") as log:
        first = log.tool_result(log.tool_call("read"), "other_limit = 77")
        ask(log, at("03-03T12:00"), 0, 20_000)
        log.rotation("compaction", [first], summary="A file was read.", trigger="manual")
        if model:
            ask(log, at("03-03T12:01"), 0, 20_000, model=model)
    [action] = report(*with_rates(tmp_path, CARD))["actions"]
    assert action["usd_after_reading"] == saved["compact_150k"] - 2


def test_a_threshold_is_credited_with_the_reading_again_that_it_spares(tmp_path):
    """All six of one session's compactions are spared, and at 200,000 tokens another session gains one."""
    read_again_for(tmp_path, usd=3)
    with ledger(tmp_path, "c", client="claude-code") as log:
        for turn in range(6):
            grow(log, at("03-03T12:00") + 2 * turn * MINUTE_MS, (20, 40))
            log.rotation("compaction", trigger="auto")
        ask(log, at("03-03T12:12"), 0, 20_000)
    options = with_rates(tmp_path, CARD)
    [replayed] = query("SELECT count, usd_saving FROM savings", *options)
    [action] = report(*options)["actions"]
    assert (action["scenario"], action["count"]) == ("compact_200k", -5) and replayed["count"] > -5
    assert action["usd_after_reading"] == action["usd_saving"] + 15
    text = printed(tmp_path)
    assert f"~${action['usd_saving']:.2f}–${action['usd_saving'] + 15:.2f} Compact" in text
    assert "5 fewer would spare $15.00" in text and "a threshold of 200,000 saves more" in text


def test_what_is_left_must_still_be_a_tenth_of_the_bill(tmp_path):
    saved = read_again_for(tmp_path, usd=6)
    [bill] = query("SELECT usd FROM runs WHERE run = 'b'", *with_rates(tmp_path, CARD))
    assert 0 < saved["compact_200k"] - 6 < bill["usd"] / 10
    assert report(*with_rates(tmp_path, CARD))["actions"] == []


def test_reading_again_that_cost_nothing_is_a_measure_too(tmp_path):
    saved = read_again_for(tmp_path, usd=0)
    [action] = report(*with_rates(tmp_path, CARD))["actions"]
    assert action["cautions"] == ["After 1 compaction in these logs, reading again cost under a cent."]
    assert f"~${saved['compact_100k']:.2f} Compact at about 100,000" in printed(tmp_path)


def test_with_no_measure_the_report_says_at_what_cost_its_advice_would_change(tmp_path, monkeypatch):
    saved = read_again_for(tmp_path, usd=1)
    each_usd = (saved["compact_100k"] - saved["compact_150k"]) / (4 - 2)
    said = f"over ${each_usd:.2f} after each compaction, a threshold of 150,000 saves more."
    assert f"{said} 2026" in printed(tmp_path, "--session", "b")
    monkeypatch.setattr(loose, "_LARGE_BYTES", 0)
    assert f"{said} --out DIR measures that" in printed(tmp_path)
    assert report(*with_rates(tmp_path, CARD))["actions"][0]["usd_after_reading"] is None


def test_a_compaction_that_no_tool_result_followed_does_not_lower_the_rate(tmp_path):
    saved = read_again_for(tmp_path, usd=1)
    with ledger(tmp_path, "c", client="claude-code") as log:
        first = log.tool_result(log.tool_call("read"), "other_limit = 77")
        ask(log, at("03-03T12:00"), 0, 20_000)
        log.rotation("compaction", [first], summary="A file was read.", trigger="manual")
        ask(log, at("03-03T12:01"), 0, 20_000)
    [action] = report(*with_rates(tmp_path, CARD))["actions"]
    assert action["usd_after_reading"] == saved["compact_150k"] - 2


@pytest.mark.parametrize("options", [(), ("--until", "2026-03")])
def test_large_logs_that_never_compacted_do_not_change_the_advice(tmp_path, monkeypatch, options):
    read_twice(tmp_path, 80_000)
    alone = report(*with_rates(tmp_path, CARD))["not_advised"]
    with ledger(tmp_path, "later", client="claude-code") as log:
        log.message("user", "x" * 2_000_000)
        ask(log, at("04-01T12:00"), 0, 20_000)
    monkeypatch.setattr(loose, "_LARGE_BYTES", 2_000_000)
    result = report(*with_rates(tmp_path, CARD), *options)
    assert result["actions"] == []
    for column in ("usd_saving", "usd_after_reading"):
        assert result["not_advised"][0][column] == alone[0][column]
    assert "Not advised" in printed(tmp_path, *options)


@pytest.fixture
def texts_read(tmp_path, monkeypatch):
    """Five sessions of 0.6 MB, of which three are large and two a sample. Gives the runs of each reading."""
    for name in "abcde":
        read_twice(tmp_path, 80_000, name)
    monkeypatch.setattr(loose, "_LARGE_BYTES", 1_500_000)
    monkeypatch.setattr(text_sample, "_SAMPLE_BYTES", 1_000_000)
    readings, costs = [], text_sample.costs
    monkeypatch.setattr(text_sample, "costs", lambda *given: readings.append(given[1]) or costs(*given))
    return readings


def test_where_too_much_compacted_the_summary_measures_a_sample_and_says_so(tmp_path, texts_read):
    text = printed(tmp_path)
    assert "After 2 compactions in a sample of 2 of the 5 sessions that had any" in text
    assert "cost about $8.08. At that rate 5 more would cost $20.20, which leaves no saving." in text
    [action] = report(*with_rates(tmp_path, CARD))["actions"]
    assert action["usd_after_reading"] is None and "--out DIR measures that" in action["cautions"][0]
    assert [len(runs) for runs in texts_read] == [2]


def test_a_sampled_session_is_read_again_only_if_it_or_its_rates_change(tmp_path, texts_read):
    first = printed(tmp_path)
    assert printed(tmp_path) == first
    [[one, _]] = texts_read
    (tmp_path / "logs" / f"{one}.jsonl").unlink()
    read_twice(tmp_path, 70_000, one)
    # 70,000 tokens are written at $12.50 a million and read 38 times at $1, which is $3.535.
    assert "reading again cost about $7.58" in printed(tmp_path) and texts_read[1:] == [[one]]
    dearer = run("report", *with_rates(tmp_path, CARD.replace("cache_read = 1", "cache_read = 2"))).stdout
    assert "reading again cost about $13.28" in " ".join(dearer.split())


def test_a_sample_counts_the_sessions_in_it_that_could_show_no_cost(tmp_path, texts_read):
    printed(tmp_path)
    [[one, _]] = texts_read
    (tmp_path / "logs" / f"{one}.jsonl").unlink()
    with ledger(tmp_path, one, client="claude-code") as log:
        first = log.tool_result(log.tool_call("read"), "x" * 600_000)
        ask(log, at("03-03T12:00"), 0, 20_000)
        log.rotation("compaction", [first], summary="A file was read.", trigger="manual")
        ask(log, at("03-03T12:01"), 0, 20_000)
    assert "After 1 compaction in a sample of 2 of the 5 sessions" in printed(tmp_path)


@pytest.mark.parametrize("step", ["_affordable", "open_tables"])
def test_a_log_that_is_deleted_after_the_bill_leaves_the_advice_unmeasured(
    tmp_path, texts_read, monkeypatch, step
):
    go_on = getattr(text_sample, step)

    def deleting(*given):
        for path in (tmp_path / "logs").iterdir():
            path.unlink()
        return go_on(*given)

    monkeypatch.setattr(text_sample, step, deleting)
    assert "If reading again costs over" in printed(tmp_path)


def paused(folder, then):
    """A window of 60,000 tokens, from an opening of 20,000, is all written again after 800 seconds."""
    log = ClaudeLog()
    log.user("Plan it")
    log.reply("a", usage(0, 0, 20_000, 10))
    log.user("More")
    log.reply("b", usage(0, 20_000, 40_000, 10))
    log.clock += 800
    then(log)
    log.user("Implement the plan")
    log.reply("c", usage(0, 0, 60_000, 10))
    return log.save(folder)


def hook(name):
    return {"type": "hook_progress", "hookName": f"SessionStart:{name}"}


def resume(log):
    leaf = log.leaf
    log.add("progress", data=hook("resume"), parentUuid=None)
    log.leaf = leaf


@pytest.mark.parametrize(
    ("then", "cause", "tokens_read"),
    [
        (lambda log: log.user("Anew", parentUuid=None), "cleared", 10_000),
        (lambda log: log.user("Caveat", isMeta=True, parentUuid=None), "cleared", 10_000),
        (lambda log: log.add("progress", data=hook("clear"), parentUuid=None), "cleared", 10_000),
        (lambda log: log.add("system", subtype="microcompact_boundary"), "rotation", 0),
        (resume, "idle", 60_000),
    ],
)
def test_an_hours_cache_is_credited_only_with_what_is_sent_again(tmp_path, then, cause, tokens_read):
    path = paused(tmp_path, then)
    assert query("SELECT cause FROM cache_breaks", path) == [{"cause": cause}]
    [row] = query("SELECT usd_saving, basis FROM what_if WHERE scenario = 'cache_1h'", path)
    # Of 120,000 tokens written at $3.75 a million, those that are not read at $0.30 are written at $6.
    would = tokens_read * Decimal("0.3") + (120_000 - tokens_read) * 6
    assert row == {"usd_saving": (120_000 * Decimal("3.75") - would) / 10**6, "basis": "estimate"}


def test_a_cleared_conversation_is_named_in_the_leaks_and_in_the_story(tmp_path):
    path = paused(tmp_path, lambda log: log.user("Anew", parentUuid=None))
    assert "Cache rebuilt after the conversation was cleared" in run("report", path).stdout
    assert "the conversation was cleared" in run("report", path, "--session", "s1").stdout


def test_the_summary_gives_five_actions_in_full_and_names_the_rest(tmp_path):
    for number in range(7):
        with ledger(tmp_path, f"s{number}", client=f"own-{number}") as log:
            for turn in range(3):
                ask(log, at("03-01T12:00") + 10 * turn * MINUTE_MS, 0, 40_000 - 1_000 * number)
    text = printed(tmp_path)
    assert text.count("Keep the cache for an hour") == 7 and text.count("outlasts 2 pauses") == 5
    assert "an hour (own-5)" in text and "an hour (own-6) For the settings of these" in text


def test_the_command_for_more_evidence_runs_as_it_is_printed(tmp_path):
    (folder := tmp_path / "my logs").mkdir()
    with ledger(folder) as log:
        ask(log, at("03-01T12:00"), 0, 20_000)
    (rates := tmp_path / "mine.toml").write_text(CARD)
    text = " ".join(run("report", folder, "--rates", rates).stdout.split())
    command = shlex.split(re.search(r"To see them all: ledgerpress (.*?) The session", text)[1])
    [row] = json.loads(run(*command, "--format", "json").stdout, parse_float=Decimal)[:1]
    # 20,000 tokens are written at $20 a million, in place of $12.50.
    assert (row["scenario"], row["usd_saving"]) == ("cache_1h", Decimal("-0.15"))


def test_the_command_for_one_session_is_one_line_and_names_it(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    for name, written in (("small", 20_000), ("large", 40_000)):
        with ledger(tmp_path, name) as log:
            ask(log, at("03-01T12:00"), 0, written)
    text = run("report", *with_rates(tmp_path, CARD), "--session", "small", "--since", "2026").stdout
    _, *command = shlex.split(re.search(r"on any day:\n(.*)", text)[1])
    row = json.loads(run(*command, "--format", "json").stdout, parse_float=Decimal)[0]
    assert (row["scenario"], row["usd_saving"]) == ("cache_1h", Decimal("-0.15"))


def test_a_pause_has_one_length_and_its_saving_is_said_to_be_gross(tmp_path):
    """The first reply takes 50 seconds, so the user was away for 5 minutes and the cache unused for 6."""
    with ledger(tmp_path, client="claude-code") as log:
        ask(log, at("03-01T12:00"), 0, 40_000, ended_ms=at("03-01T12:00:50"))
        for time in ("12:06", "12:16"):
            ask(log, at(f"03-01T{time}"), 0, 40_000)
        ask(log, at("03-01T12:17"), 40_000, 0)
    text = " ".join(run("report", *with_rates(tmp_path, CARD), "--session", "a").stdout.split())
    assert "idle for 6 minutes" in text and "resumed at 40,000 tokens after 6 minutes" in text
    assert "saves $0.46 on requests that cost $0.50, before the dearer writes elsewhere" in text


def test_dates_that_hold_only_a_spared_compaction_do_not_call_smaller_prompts_larger(tmp_path):
    with ledger(tmp_path, client="claude-code") as log:
        grow(log, at("03-01T23:55"), (20, 99, *range(101, 130)))
        log.rotation("compaction", trigger="auto")
        ask(log, at("03-02T00:26"), 0, 40_000)
    days = ("--since", "2026-03-02", "--timezone", "UTC")
    [action] = report(*with_rates(tmp_path, CARD), *days)["actions"]
    assert action["advice"].startswith("Prompts are smaller")


def test_a_moment_at_a_spared_compaction_gives_its_size_as_the_one_after(tmp_path):
    with ledger(tmp_path, client="claude-code") as log:
        grow(log, at("03-01T12:00"), (20, 60))
        log.rotation("compaction", trigger="auto")
        ask(log, at("03-01T12:02"), 0, 30_000)
    [action] = report(*with_rates(tmp_path, CARD))["actions"]
    assert [moment["what"] for moment in action["moments"]] == ["the window was compacted to 30,000 tokens"]


def test_a_threshold_with_no_rival_says_at_what_cost_it_saves_nothing(tmp_path):
    with ledger(tmp_path, client="claude-code") as log:
        grow(log, at("03-01T12:00"), (20, *range(101, 140)))
    [action] = report(*with_rates(tmp_path, CARD))["actions"]
    assert action["count"] == 1
    assert f"over ${action['usd_saving']:.2f} after each compaction, nothing is saved." in printed(tmp_path)


@pytest.mark.parametrize("key", ["its own", "its call's"])
def test_reading_again_counts_on_its_own_day_and_to_the_end_of_the_dates(tmp_path, key):
    text = "retry_limit = 4821".ljust(40_000)
    with ledger(tmp_path, client="claude-code") as log:
        first = log.tool_result(log.tool_call("read"), text, at_ms=at("03-01T11:59"))
        ask(log, at("03-01T12:00"), 0, 20_000)
        call = log.request(input_fresh=1, output=1, kind="compaction", at_ms=at("03-01T12:00"))
        keyed = {} if key == "its own" else {"key": call}
        log.rotation("compaction", [first], summary="A file was read.", **keyed)
        ask(log, at("03-01T12:01"), 0, 10_000)
        log.tool_result(log.tool_call("read"), text, at_ms=at("03-02T23:58"))
        ask(log, at("03-02T23:59"), 0, 20_000)
        for minute in range(4):
            ask(log, at("03-03T00:00") + minute * MINUTE_MS, 20_000, 0)
    assert "Fetching again" not in printed(tmp_path, "--until", "2026-03-01")
    # Its 10,000 tokens are written on the second day, and read four times on the third.
    assert "~$0.13 Fetching again" in printed(tmp_path, "--until", "2026-03-02")
    assert "~$0.17 Fetching again" in printed(tmp_path, "--since", "2026-03-02")


def test_openings_that_rule_out_every_threshold_are_given_as_the_reason(tmp_path):
    for name, sizes in {"a": (175, 176), "b": (180, 181), "long": (20, *range(101, 140))}.items():
        with ledger(tmp_path, name, client="codex") as log:
            grow(log, at("03-01T12:00"), sizes)
    assert "about 180,000 tokens, which rules out compacting under 210,000" in printed(tmp_path)


def test_openings_are_not_blamed_where_no_threshold_would_have_paid(tmp_path):
    for name in "ab":
        with ledger(tmp_path, name, client="codex") as log:
            ask(log, at("03-01T12:00"), 0, 90_000)
    assert "No change that was tried" in printed(tmp_path)


@pytest.mark.parametrize("days", [(), ("--since", "2026-03-02")])
def test_an_opening_before_the_dates_still_rules_out_a_threshold(tmp_path, days):
    for name, sizes in {"a": (120, 121), "b": (120, 121), "long": (20, *range(101, 140))}.items():
        with ledger(tmp_path, name, client="codex") as log:
            grow(log, at("03-01T23:59"), sizes)
    said = printed(tmp_path, *days)
    assert (
        "about 120,000 tokens, which rules out compacting under 150,000" in said and "Compact at" not in said
    )


def test_a_sessions_curve_has_no_threshold_that_its_opening_does_not_fit(tmp_path):
    with ledger(tmp_path, client="claude-code") as log:
        log.write(Context(run="a", context="scout", kind="subagent"))
        for context, sizes in {"main": (90, 125, 160), "scout": (10, 60, 80)}.items():
            grow(log, at("03-01T12:00"), sizes, context=context)
    run("report", *with_rates(tmp_path, CARD), "--out", tmp_path / "out")
    drawn = set(
        re.findall(r"Compacting at ([\d,]+) tokens", (tmp_path / "out/index.html").read_text("utf-8"))
    )
    assert drawn == {"100,000", "150,000"}


def test_a_saving_too_small_to_recommend_is_not_said_to_be_none(tmp_path):
    with ledger(tmp_path, client="claude-code") as log:
        ask(log, at("03-01T12:00"), 0, 1_000, cache_write_1h=1_000)
    assert "saves enough to recommend" in printed(tmp_path)


def test_the_page_links_to_a_last_break_and_doubts_what_claude_code_lost(tmp_path):
    with ledger(tmp_path, client="claude-code") as log:
        log.rotation("compaction", [log.message("user", "Keep port 8443 open")], summary="A port.")
        for minute, read in ((0, 0), (1, 40_000), (20, 0)):
            ask(log, at("03-01T12:00") + minute * MINUTE_MS, read, 41_000 - read)
    run("report", *with_rates(tmp_path, CARD), "--out", tmp_path / "out")
    page = lxml.html.parse(tmp_path / "out/index.html").getroot()
    assert "Cache break" in page.get_element_by_id(anchor("a", 3)).text_content()
    assert "may put recent files back" in page.get_element_by_id("audit").text_content()


def test_a_setting_for_two_files_has_a_line_for_each(tmp_path):
    with ledger(tmp_path, client="pi") as log:
        grow(log, at("03-01T12:00"), (20, 99, *sorted([*range(101, 160)] * 3)))
    lines = run("report", *with_rates(tmp_path, CARD)).stdout.splitlines()
    places = [line.strip().partition(" in ~/.pi/agent/") for line in lines if "~/.pi" in line]
    assert [(*json.loads(content), file) for content, _, file in places] == [
        ("providers", "models.json"),
        ("compaction", "settings.json"),
    ]
