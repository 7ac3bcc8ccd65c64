"""Dates, zones, sessions and breakdowns, on ledgers whose bills are worked out by hand."""

import json
import time
from datetime import date, datetime
from decimal import Decimal

import pytest

from ledgerpress.analysis.narrowing import Narrowed
from ledgerpress.errors import InputError
from ledgerpress.press.report.calendar import find_period, find_zone
from ledgerpress.records import Answer, Context, Question
from ledgerpress.workflows.loose import open_logs
from support import EVIDENCE, REPOSITORY, needs_evidence, report, run
from support.claude_logs import ClaudeLog, usage
from support.pricing import ledger, with_rates
from support.reports import at, night_owl

ADDED = ("requests", "input_fresh", "cache_read", "output", "cache_breaks", "usd_priced", "usd_cache_breaks")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return night_owl(tmp_path_factory.mktemp("logs"))


def by_key(result, column="usd_priced"):
    return {group["key"]: group[column] for group in result["groups"]}


def test_days_follow_the_zone_across_a_change_of_clocks(logs):
    """Berlin's 29 March has 23 hours: it ends at 22:00 UTC."""
    result = report(logs, "--by", "day", "--timezone", "europe/berlin")
    expected = {"2026-03-28": "0.32", "2026-03-29": "0.38", "2026-03-30": "1.32", None: "0.15"}
    assert by_key(result) == {key: Decimal(usd) for key, usd in expected.items()}
    assert by_key(result, "usd_subagents")["2026-03-29"] == Decimal("0.06")
    assert by_key(result, "usd")["2026-03-30"] is None
    for column in ADDED:
        assert sum(by_key(result, column).values()) == result["totals"][column]


@pytest.mark.parametrize(
    ("by", "keys"),
    [
        ("week", ["2026-03-23", "2026-03-30", None]),
        ("model", ["test-model", "unheard-of"]),
        ("tool", ["read", "(everything else)"]),
    ],
)
def test_every_breakdown_adds_up_to_the_bill(logs, by, keys):
    result = report(logs, "--by", by, "--timezone", "UTC")
    assert list(by_key(result)) == keys
    assert sum(by_key(result).values()) == result["totals"]["usd_priced"] == Decimal("2.17")


def test_a_day_is_a_floor_only_for_what_it_lacks_itself(tmp_path):
    """The second has a summary with no logged cost, and the third a count that is too low."""
    with ledger(tmp_path) as log:
        for day in (1, 2, 3):
            log.request(input_fresh=1_000, output=1, output_is_floor=day == 3, at_ms=at(f"03-0{day}T12:00"))
        log.request(input_fresh=0, output=0, kind="compaction", at_ms=at("03-02T13:00"))
        log.request(input_fresh=0, output=0, kind="compaction", at_ms=at("03-04T13:00"))
    logs = (*with_rates(tmp_path), "--timezone", "UTC")
    days = report(*logs, "--by", "day")["groups"][:3]
    assert [(day["is_floor"], day["usd_out_of_band"]) for day in days] == [
        (False, 0),
        (True, None),
        (True, 0),
    ]
    for day in days:
        alone = report(*logs, "--since", day["key"], "--until", day["key"])["totals"]
        assert (alone["is_floor"], alone["usd_out_of_band"]) == (day["is_floor"], day["usd_out_of_band"])
    last = run("report", *logs, "--since", "2026-03-04").stdout
    assert "No call here was logged with tokens or a cost" in last and "--rates" not in last


def test_a_period_names_only_the_models_of_its_days(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=1_000, output=1, model="earlier", at_ms=at("03-01T12:00"))
        log.request(input_fresh=1_000, output=1, model="later", at_ms=at("03-03T12:00"))
    assert report(*with_rates(tmp_path), "--since", "2026-03-03")["runs"][0]["models"] == ["later"]


def test_a_period_keeps_the_break_at_its_start_and_makes_no_other(logs):
    """The day's first request broke the cache of the day before. The next day's first did not."""
    days = ("--timezone", "Europe/Berlin", "--since", "2026-03-29")
    sunday = report(logs, *days, "--until", "2026-03-29")
    totals = sunday["totals"]
    assert (totals["requests"], totals["usd"], totals["cache_breaks"]) == (3, Decimal("0.38"), 1)
    assert totals["usd_cache_breaks"] == Decimal("0.18")
    assert [run["run"] for run in sunday["runs"]] == ["night"]
    assert "for lack of a time: 1 request ($0.15)" in sunday["notices"][0]
    assert not any("no rate card" in notice for notice in sunday["notices"])
    monday = report(logs, "--timezone", "Europe/Berlin", "--since", "2026-03-30")["totals"]
    assert (monday["requests"], monday["usd_priced"], monday["cache_breaks"]) == (3, Decimal("1.32"), 0)


def test_a_period_replays_its_first_request_against_the_one_before(tmp_path):
    """An hour's cache would have read for $0.02 the 20,000 tokens that were written again for $0.25."""
    with ledger(tmp_path) as log:
        log.request(input_fresh=0, cache_write=20_000, output=1, at_ms=at("03-01T23:50"))
        log.request(input_fresh=0, cache_write=20_000, output=1, at_ms=at("03-02T00:10"))
        log.request(input_fresh=0, cache_read=20_000, output=1, at_ms=at("03-02T00:11"))
    folder, _, rates = with_rates(tmp_path)
    with open_logs([folder], rates=rates) as tables:
        part = Narrowed(tables, ["a"], (at("03-02T00:00"), at("03-03T00:00")))
        saved = part.rows("SELECT usd_saving FROM what_if WHERE scenario = 'cache_1h'")
        compared = part.rows("SELECT sum(requests) AS requests, sum(breaks) AS breaks FROM cache_break_rates")
    assert (saved, compared) == ([{"usd_saving": Decimal("0.23")}], [{"requests": 2, "breaks": 1}])


def test_a_period_keeps_the_tools_that_answered_in_it(logs):
    days = ("--by", "tool", "--timezone", "UTC")
    assert by_key(report(logs, *days, "--until", "2026-03-28"), "results")["read"] == 2
    assert "read" not in by_key(report(logs, *days, "--since", "2026-03-29"))


@pytest.mark.parametrize(("until", "usd"), [("01", "0.0125"), ("02", "0.0425")])
def test_a_tool_is_not_charged_for_requests_after_the_period(tmp_path, until, usd):
    """Its 1,000 tokens are written on the first day, and read 30 times on the second."""
    with ledger(tmp_path) as log:
        log.tool_result(log.tool_call("read"), "x" * 4_000, at_ms=at("03-01T23:58"))
        log.request(input_fresh=0, cache_write=2_000, output=0, at_ms=at("03-01T23:59"))
        for second in range(30):
            log.request(input_fresh=0, cache_read=2_000, output=0, at_ms=at("03-02T00:00") + 1_000 * second)
    result = report(*with_rates(tmp_path), "--by", "tool", "--until", f"2026-03-{until}", "--timezone", "UTC")
    assert by_key(result) == {"read": Decimal(usd), "(everything else)": Decimal(usd)}


@pytest.mark.parametrize(("day", "tools"), [("01", ["early", "first"]), ("02", ["second", "last"])])
def test_a_result_with_no_time_goes_with_the_request_that_it_follows(tmp_path, day, tools):
    requests = {"first": at("03-01T23:00"), "unplaced": None, "second": at("03-02T01:00")}
    with ledger(tmp_path) as log:
        for tool in ("early", *requests, "last"):
            if tool in requests:
                log.request(input_fresh=1_000, output=1, at_ms=requests[tool])
            log.tool_result(log.tool_call(tool, at_ms=None), "done", at_ms=None)
    days = ("--since", f"2026-03-{day}", "--until", f"2026-03-{day}", "--timezone", "UTC")
    result = report(*with_rates(tmp_path), "--by", "tool", *days)
    assert by_key(result, "results") == {**dict.fromkeys(tools, 1), "(everything else)": None}
    assert result["totals"]["requests"] == 1


@pytest.mark.long
@pytest.mark.parametrize(
    "folder",
    [pytest.param(EVIDENCE / "real/pi", marks=needs_evidence), REPOSITORY / "data/sealed"],
    ids=["real", "lab"],
)
def test_a_filter_that_leaves_nothing_out_changes_no_table(folder):
    """Reported totals have no time, so they are in no period."""

    def dated(tables, name):
        return [row for row in tables.rows(f"FROM {name}") if row.get("grade") != "reported"]

    with open_logs([folder], eager=True) as tables:
        part = Narrowed(tables, [row["run"] for row in tables.rows("FROM runs")], (0, 2**62))
        assert [name for name in tables.published if dated(part, name) != dated(tables, name)] == []


def test_the_local_zone_is_the_default(logs, monkeypatch, request):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Honolulu")
        time.tzset()
        assert report(logs, "--until", "2026-03-28")["totals"]["usd"] == Decimal("0.63")


@pytest.mark.parametrize(
    ("variable", "name"), [("Etc/GMT-9", "Etc/GMT-9"), ("Asia/Tokio", "UTC"), ("WET", "WET")]
)
def test_the_local_zones_name_means_the_zone_that_was_used(logs, monkeypatch, request, variable, name):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", variable)
        time.tzset()
        local = report(logs, "--by", "day")
    assert local["scope"]["timezone"] == name
    assert local["groups"] == report(logs, "--by", "day", "--timezone", name)["groups"]


def test_a_choice_that_is_given_twice_says_which_counts(logs):
    done = run("report", logs, "--by", "day", "--by", "model")
    assert "--by takes one value, so only the last counts: model" in done.stderr
    assert done.stdout == run("report", logs, "--by", "model").stdout


def test_a_period_with_nothing_in_it_is_no_error(logs):
    assert "No requests since 2027-01-01" in run("report", logs, "--since", "2027-01").stdout
    totals = report(logs, "--since", "2027-01")["totals"]
    assert (totals["usd"], totals["requests"], totals["cache_share"]) == (0, 0, None)


def test_large_logs_say_what_was_not_read_only_beside_a_bill(logs, monkeypatch):
    monkeypatch.setattr("ledgerpress.workflows.loose._LARGE_BYTES", 0)
    assert "these logs are large" in run("report", logs, "--notices").stderr
    assert "these logs are large" not in run("report", logs, "--notices", "--since", "2027-01").stderr


@pytest.mark.parametrize(
    ("tokens", "line"),
    [
        # At $10 a million. The lines show $0.10 and $0.0030, and the total $0.10.
        ((10_000, 300), []),
        # $0.10, $0.10 and $0.0031 against $0.21.
        ((10_400, 10_400, 310), ["(rounding)", "$0.01"]),
        # $0.0012 twice against $0.0025.
        ((124, 124), ["(rounding)", "$0.0001"]),
    ],
)
def test_rounding_is_made_up_to_the_totals_last_place(tmp_path, tokens, line):
    for index, fresh in enumerate(tokens):
        with ledger(tmp_path, f"run{index}", client=f"client{index}") as log:
            log.request(input_fresh=fresh, output=0)
    lines = run("report", *with_rates(tmp_path), "--by", "client").stdout.splitlines()
    assert [word for each in lines if "(rounding)" in each for word in each.split()] == line


def test_an_unpriced_request_neither_blanks_the_bill_nor_sinks_its_session(logs):
    printed = run("report", logs).stdout
    assert "Bill: at least $2.17" in printed
    # A break cost $0.18.
    assert "(1 time, 8.3% of what has a price)" in printed
    assert printed.index("≥ $1.25  night-two") < printed.index("$0.77  night")


def test_a_story_numbers_requests_as_it_counts_them_and_quotes_the_message_before(logs):
    """The break is at the fourth attempt, but one attempt was never billed."""
    result = report(logs, "--session", "night")
    assert [(event["event"], event["number"]) for event in result["story"]] == [
        ("start", 1),
        ("break", 3),
        ("end", 6),
    ]
    broken = result["story"][1]
    assert (broken["before_text"], broken["usd"], broken["usd_so_far"]) == (
        "Back again.",
        Decimal("0.18"),
        Decimal("0.57"),
    )
    assert result["totals"]["requests"] == 6
    assert "After your message: “Back again.”" in run("report", logs, "--session", "night").stdout


def test_a_session_of_large_logs_is_read_alone_and_tells_the_same_story(logs, monkeypatch):
    whole = report(logs, "--session", "night")
    monkeypatch.setattr("ledgerpress.workflows.loose._LARGE_BYTES", 0)
    assert report(logs, "--session", "night") == whole


def test_a_session_of_large_logs_keeps_an_id_that_fits_no_other(tmp_path, monkeypatch):
    for end in "12":
        with ledger(tmp_path, f"01234567-0000-7000-8000-00000000000{end}") as log:
            log.request(input_fresh=10, output=1)
    monkeypatch.setattr("ledgerpress.workflows.loose._LARGE_BYTES", 0)
    first = "01234567-0000-7000-8000-000000000001"
    assert report(*with_rates(tmp_path), "--session", first)["runs"][0]["short_id"] == first


def test_a_period_keeps_the_bill_of_stated_totals_that_began_in_it(tmp_path):
    (table := tmp_path / "runs.csv").write_text("run,usd,date\nearly,3,2026-03-01\nlate,10,2026-03-22\n")
    assert report(table, "--since", "2026-03-02")["totals"]["usd"] == 10


@pytest.mark.long
def test_the_page_of_large_logs_heeds_what_bears_on_its_sessions_from_outside(tmp_path, monkeypatch):
    """Out of the period are a run's better evidence, the exam's question and a folder that cannot be read."""
    logs = tmp_path / "logs"
    with ledger(tmp_path, "asked", started_ms=at("03-01T10:00")) as log:
        log.write(Question(question="port", truth=("8443",)))
        log.request(input_fresh=10, output=1, at_ms=at("03-01T10:00"))
    with ledger(tmp_path, "early", started_ms=at("03-01T11:00")) as log:
        log.request(input_fresh=10, output=1, at_ms=at("03-01T11:00"))
    with ledger(tmp_path, "late", started_ms=at("03-22T10:00")) as log:
        log.request(input_fresh=1000, output=0, at_ms=at("03-22T10:00"))
        log.write(Answer(question="port", run="late", text="8443"))
    (logs / "runs.csv").write_text("run,usd,date\nstated,10,2026-03-22\nearly,3,2026-03-22\n")
    linked = ClaudeLog("linked")
    linked.reply("r", usage(1, output=1))
    linked.save(logs), (logs / "linked").mkdir(), (logs / "linked/subagents").symlink_to(tmp_path)
    asked = (
        *with_rates(tmp_path),
        "--since",
        "2026-03-22",
        "--until",
        "2026-03-23",
        "--out",
        tmp_path / "out",
    )
    whole, summary = report(*asked), run("report", *asked).stdout
    monkeypatch.setattr("ledgerpress.workflows.loose._LARGE_BYTES", 0)
    assert (report(*asked), run("report", *asked).stdout) == (whole, summary)
    assert {row["run"]: (row["usd"], row["is_floor"]) for row in whole["runs"]} == {
        "late": (Decimal("0.01"), False),
        "stated": (10, False),
    }
    assert not any("better evidence" in notice for notice in whole["notices"])


def test_an_id_that_fits_several_sessions_lists_them(logs):
    said = run("report", logs, "--session", "NIG", expect=2).stderr
    assert "night-two" in said and not said.rstrip().endswith(".")


@pytest.mark.parametrize("typed", ["A4F0", "agent-a4f07c1"])
@pytest.mark.parametrize("large_bytes", [0, 10**9])
def test_a_subagents_id_leads_to_its_session(tmp_path, monkeypatch, typed, large_bytes):
    monkeypatch.setattr("ledgerpress.workflows.loose._LARGE_BYTES", large_bytes)
    with ledger(tmp_path, "parent") as log:
        log.write(Context(run="parent", context="a4f07c1", kind="subagent"))
        log.request(input_fresh=1_000, output=1, context="a4f07c1")
    assert "--session parent" in run("report", tmp_path, "--session", typed, expect=2).stderr


@pytest.mark.parametrize("typed", ["2026-02-03", " 2026/2/3 ", "20260203", "2026.02.03", "2026–02–03"])
def test_a_date_may_be_typed_in_several_ways(typed):
    assert find_period(typed, None, find_zone("UTC")).since == date(2026, 2, 3)


def test_a_month_or_a_year_is_all_of_it():
    year = find_period("2027", "2027", find_zone("UTC"))
    assert (year.since, year.until) == (date(2027, 1, 1), date(2027, 12, 31))
    period = find_period("2028-02", "2028-02", find_zone("UTC"))
    assert (period.since, period.until) == (date(2028, 2, 1), date(2028, 2, 29))


@pytest.mark.parametrize(
    ("since", "until", "zone", "words"),
    [
        ("03/04/2026", None, None, "is not a date"),
        ("2026-02-30", None, None, "is not a date"),
        ("99999999999d", None, None, "is not a date"),
        ("2026-02-03", "2026-02-02", None, "is after"),
        ("2026-12-28", "2026-01-02", None, "Check the years"),
        ("1228", None, None, "is not a date"),
        (None, None, "Berlin", "Did you mean Europe/Berlin"),
        (None, None, "../etc/passwd", "there is no zone"),
    ],
)
def test_a_bad_date_or_zone_says_what_to_give(since, until, zone, words):
    with pytest.raises(InputError, match=words):
        find_period(since, until, find_zone(zone))


@pytest.mark.parametrize(
    ("zone", "day", "first_instant"),
    [
        ("America/Santiago", date(2026, 9, 6), "2026-09-06T04:00Z"),  # Midnight is skipped.
        ("America/Havana", date(2026, 11, 1), "2026-11-01T04:00Z"),  # Midnight comes twice.
        ("UTC+5:45", date(2026, 1, 2), "2026-01-01T18:15Z"),
    ],
)
def test_a_day_starts_at_its_first_instant(zone, day, first_instant):
    assert find_zone(zone).start_ms(day) == datetime.fromisoformat(first_instant).timestamp() * 1000


@needs_evidence
@pytest.mark.long
def test_real_sessions_by_day_and_model_match_the_independent_count():
    folder = EVIDENCE / "real-claude-code"
    expected = json.loads((folder / "expected.json").read_text())
    for by, key in (("day", "usd_by_utc_day"), ("model", "usd_by_model")):
        result = report(folder / "input", "--by", by, "--timezone", "UTC")
        assert {name: float(usd) for name, usd in by_key(result).items()} == pytest.approx(
            expected[key], abs=1e-6
        )
        assert sum(by_key(result, "subagent_requests").values()) == expected["sub_agent_requests"]
    halves = [
        report(folder / "input", "--timezone", "UTC", *days)
        for days in (("--until", "2026-01-20"), ("--since", "2026-01-21"))
    ]
    for column in (*ADDED, "rotations", "unmetered"):
        assert sum(half["totals"][column] for half in halves) == result["totals"][column]
