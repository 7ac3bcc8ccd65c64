"""A report with no set-up, of sessions that a person can recognise."""

import re
import subprocess
import sys
from decimal import Decimal

import pytest

from ledgerpress.records import SettingChange
from support import REPOSITORY, report, run
from support.claude_logs import ClaudeLog, usage
from support.codex_logs import Rollout
from support.pi_logs import PiLog
from support.pricing import ledger, with_rates
from support.replays import turn
from support.reports import working_week


@pytest.fixture
def usual_logs(home):
    """At $5 a million fresh tokens, the shop's sessions cost $0.50 and $0.10, and the blog's $0.25."""
    for session, project, prompt, tokens in (
        ("aaaa-1", "shop", "Fix the \x1b[31mbasket", 100_000),
        ("aaaa-2", "shop/api", "Add paging", 20_000),
        ("bbbb-1", "shop-blog", "Write a post", 50_000),
    ):
        log = PiLog(session, cwd=str(home / project))
        log.user(prompt)
        log.reply(fresh=tokens)
        log.save(home / ".pi/agent/sessions/--x--" / log.file_name)


def test_with_no_path_it_reads_the_usual_folders_and_says_which(home, usual_logs):
    printed = run("report").stdout
    assert printed.startswith("Read ~/.pi/agent/sessions (pi)\n") and "Bill: $0.85" in printed
    assert "Fix the" in printed and "basket" in printed and "\x1b" not in printed
    assert f"cd {home}/shop && pi --session aaaa-1" in printed
    answer = report()
    assert answer["scope"]["read"] == [{"client": "pi", "path": str(home / ".pi/agent/sessions")}]
    paging = next(each for each in answer["runs"] if each["run"] == "aaaa-2")
    assert (paging["title"], paging["project"], paging["client"]) == ("Add paging", f"{home}/shop/api", "pi")


def test_with_no_logs_anywhere_it_says_where_it_looked():
    assert ".claude/projects" in run("report", expect=2).stderr


@pytest.mark.parametrize(
    ("typed", "usd"),
    [
        ("SHOP", "0.85"),
        ("shop/api/", "0.1"),
        ("shop/", "0.6"),
        ("~/shop", "0.6"),
        (".", "0.6"),
        ("{}/shop", "0.6"),
        ("{}/shop-", "0.25"),
        ("/shop", "0.85"),
    ],
)
def test_a_project_is_part_of_a_name_or_a_folder_with_all_under_it(home, usual_logs, monkeypatch, typed, usd):
    (home / "shop").mkdir()
    monkeypatch.chdir(home / "shop")
    assert report("--project", typed.format(home))["totals"]["usd"] == Decimal(usd)


def test_a_whole_path_is_tidied_and_a_folder_with_no_sessions_matches_none(home, usual_logs):
    assert report("--project", f"{home}/shop/..//shop-blog/.")["totals"]["usd"] == Decimal("0.25")
    assert report("--project", "/")["totals"]["usd"] == Decimal("0.85")
    (home / "sho").mkdir()
    assert "no session's project matches" in run("report", "--project", home / "sho", expect=2).stderr


def test_a_session_of_another_project_is_not_said_to_be_absent(usual_logs):
    said = run("report", "--project", "blog", "--session", "aaaa", expect=2).stderr
    assert "is in no project that matches 'blog'" in said
    assert "no session's id" in run("report", "--project", "blog", "--session", "c", expect=2).stderr


@pytest.fixture
def claude_too(home, usual_logs):
    """At $3 a million, $0.30 in the shop."""
    log = ClaudeLog("cccc-1")
    log.user("Tidy up", cwd=str(home / "shop"))
    log.reply("r", usage(100_000))
    log.save(home / ".claude/projects/shop")


@pytest.mark.parametrize(
    ("options", "usd"),
    [
        (("--client", "claude-code"), "0.3"),
        (("--client", " Claude Code"), "0.3"),
        (("--client", "cl", "--project", "shop"), "0.3"),
        (("--client", "PI"), "0.85"),
        (("--client", "pi", "--project", "~/shop"), "0.6"),
        (("--client", "pi", "--session", "b"), "0.25"),
    ],
)
def test_a_client_is_chosen_by_the_start_of_its_name(claude_too, options, usd):
    answer = report(*options, "--by", "client")
    assert [group["usd"] for group in answer["groups"]] == [answer["totals"]["usd"]] == [Decimal(usd)]
    assert answer["scope"]["client"] == options[1].strip()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--client", "codex"), "no session's client is 'codex'.*claude-code.*pi"),
        (("--client", "-"), "no session's client is '-'"),
        (("--client", ""), "--client is empty"),
        (("--client", "claude", "--project", "blog"), "every session in that project is of another client"),
        (("--client", "claude", "--session", "aaaa"), "'aaaa' is of another client.*Leave out --client"),
    ],
)
def test_a_client_that_leaves_nothing_says_why(claude_too, options, said):
    assert re.search(said, run("report", *options, expect=2).stderr, re.DOTALL)


def test_another_clients_months_are_not_said_to_be_pruned(claude_too):
    for client, warned in (("claude", True), ("pi", False)):
        assert ("cleanupPeriodDays" in run("report", "--client", client, "--by", "month").stderr) == warned


def test_a_start_that_fits_two_clients_is_refused_unless_it_is_a_whole_name(tmp_path):
    for client in ("pi", "pilot", "pilgrim"):
        with ledger(tmp_path, client, client=client) as log:
            log.request(input_fresh=10, output=1)
    assert [each["run"] for each in report(tmp_path, "--client", "Pi")["runs"]] == ["pi"]
    assert "of the client “Pi”" in run("report", tmp_path, "--client", "Pi").stdout
    assert "could be any of 2 clients" in run("report", tmp_path, "--client", "pil", expect=2).stderr


def test_a_model_that_is_given_as_if_to_filter_is_said_not_to(home, usual_logs):
    with next(home.rglob("*.jsonl")).open("a") as log:
        log.write("{damaged\n")
    first, *others = run("report", "--model", "gpt-5.5").stderr.splitlines()
    assert "--model leaves nothing out" in first and others
    assert "--model" not in run("report", "--model", "claude-opus-4-5").stderr


@pytest.mark.parametrize(
    ("days", "warned"),
    [
        (("--since", "29d"), False),
        (("--since", "32d"), True),
        (("--until", "32d"), True),
        (("--until", "today"), True),
        (("--by", "month"), True),
        (("--by", "month", "--since", "7d"), False),
    ],
)
def test_dates_that_claude_code_may_have_pruned_are_warned_of(home, usual_logs, days, warned):
    assert "cleanupPeriodDays" not in run("report", *days).stderr
    log = ClaudeLog("kept")
    log.reply("r", usage(1, output=1))
    log.save(home / ".claude/projects/shop")
    assert ("cleanupPeriodDays" in run("report", *days).stderr) == warned
    assert "cleanupPeriodDays" not in run("report", *days, "--session", "kept").stderr


def test_a_query_with_no_study_is_told_to_name_logs(tmp_path):
    assert "Name the logs after the query" in run("query", "-C", tmp_path, "FROM what_if", expect=2).stderr


def test_projects_add_up_and_an_unknown_one_lists_them(home, usual_logs):
    groups = [(group["key"], str(group["usd"])) for group in report("--by", "project")["groups"]]
    assert groups == [(f"{home}/shop", "0.5"), (f"{home}/shop-blog", "0.25"), (f"{home}/shop/api", "0.1")]
    assert "shop-blog" in run("report", "--project", "garden", expect=2).stderr


def test_an_action_has_its_net_saving_its_setting_and_its_moments(home):
    """Five pauses lose 370,000 cached tokens, at $3.75 less $0.30 a million. With an hour's lifetime, the
    258,000 tokens that would still be written cost $6 in place of $3.75."""
    working_week(home)
    [action] = [each for each in report()["actions"] if each["action"] == "cache_1h"]
    assert (action["usd_saving"], action["runs_dearer"]) == (Decimal("0.696"), 1)
    assert [moment["line"] for moment in action["moments"]] == [102, 77, 52, 43, 27]
    [alone] = [each for each in report("--session", "b93")["actions"] if each["action"] == "cache_1h"]
    # 58,000 tokens lost, and 78,000 still written.
    assert (alone["usd_saving"], len(alone["moments"])) == (Decimal("0.0246"), 1)
    assert report("--project", "blog")["actions"] == []


def test_the_readme_shows_what_is_printed(home, monkeypatch):
    working_week(home)
    monkeypatch.setenv("COLUMNS", "110")
    printed = iter(run("report", "--timezone", "UTC").stdout.splitlines())
    readme = (REPOSITORY / "README.md").read_text("utf-8")
    shown = readme.partition("$ ledgerpress report\n")[2].partition("```")[0].splitlines()
    assert len(shown) > 10 and [line for line in shown if line != "…" and line not in printed] == []


def test_with_no_path_it_takes_the_rates_that_lie_among_the_logs(home):
    log = ClaudeLog()
    log.user("Explain.")
    log.reply("a", usage(fresh=100_000), model="unheard-of")
    log.save(home / ".claude/projects/-srv-shop")
    assert report()["totals"]["usd"] is None
    (home / ".claude/projects/rates.toml").write_text(
        '[[card]]\nmodel = "unheard-of"\ninput = 7\noutput = 9\n'
    )
    assert report()["totals"]["usd"] == Decimal("0.7")


@pytest.mark.parametrize(
    ("sections", "named"),
    [
        ({"project_context": None}, "instructions file"),
        ({"skills": "x"}, "skills"),
        ({"cwd": "x"}, "system prompt"),
    ],
)
def test_a_pi_log_says_which_part_of_the_system_prompt_changed(tmp_path, sections, named):
    log = PiLog()
    log.reply(write=20_000)
    log.reply(read=20_000)
    log.message("system", content="", sections=sections)
    log.reply(write=21_000)
    log.save(tmp_path / "a.jsonl")
    assert f"a setting changed ({named})" in " ".join(
        run("report", tmp_path, "--session", "s").stdout.split()
    )


def test_a_break_is_told_with_the_setting_or_the_turn_that_it_followed(tmp_path):
    with ledger(tmp_path) as log:
        turn(log, 0, 0, 20_000)
        turn(log, 1, 20_000, 1_000)
        log.event(SettingChange, setting="thinking")
        turn(log, 2, 0, 22_000)
        turn(log, 3, 0, 23_000, preceded_by="user")
        log.event(SettingChange, setting="system", value="d0405a4f87bec9e7")
        turn(log, 123, 0, 24_000)
    printed = " ".join(run("report", *with_rates(tmp_path), "--session", "a").stdout.split())
    assert "a setting changed (thinking)" in printed and "(thinking), but" not in printed
    assert "a setting changed (system prompt), but the cache had expired, unused for 2" in printed
    assert "no cause logged, on a new user message" in printed and "lost on a new user message" in printed


def test_a_fork_that_is_billed_for_its_absent_parent_says_that_its_start_is_the_forking(tmp_path):
    parent = PiLog("parent")
    parent.user()
    parent.reply(fresh=100_000)
    fork = parent.fork("fork")
    fork.reply(fresh=20_000)
    fork.save(tmp_path)
    alone = " ".join(run("report", tmp_path).stdout.split())
    assert "with earlier history inherited by forking" in alone and re.search(r"forked \d{4}-", alone)
    parent.save(tmp_path)
    assert not re.search(r"inherited|forked \d", run("report", tmp_path).stdout)


def test_output_that_placeholder_counts_leave_out_is_said_beside_the_bill(tmp_path):
    log = ClaudeLog()
    log.user("Explain.")
    log.reply("a", usage(fresh=100_000, output=1), "word " * 8_000, stop=None)
    printed = run("report", log.save(tmp_path)).stdout
    assert "Bill: at least $0.30" in printed
    assert re.search(
        r"Not in the bill: about \$0\.[12]\d .* more output .* estimated", " ".join(printed.split())
    )


def test_a_cache_that_a_slow_reply_outlasted_is_not_said_to_have_expired_in_a_short_pause(tmp_path):
    log = ClaudeLog()
    log.user("Think hard.")
    log.clock += 239
    log.reply("a", usage(5, 2000, 50_000, 10))
    log.clock += 119
    log.user("Go on.")
    log.reply("b", usage(5, 0, 53_000, 10))
    told = run("report", log.save(tmp_path), "--session", "s1").stdout
    assert "expired: the last request began 6 minutes before" in told and "The cache held nothing" in told


def test_a_break_after_a_restart_or_an_unlogged_cut_says_so(tmp_path):
    log = ClaudeLog()
    before = {
        "first": lambda: None,
        "exited": lambda: log.user("<command-name>/exit</command-name>"),
        "hooked": lambda: log.add("progress", data={"hookName": "SessionStart:resume"}),
        "late": lambda: log.user("<command-name>/exit</command-name>") and setattr(log, "clock", 900),
        "shrunk": lambda: log.add("progress", data={"hookName": "Stop"}),
    }
    for name, happen in before.items():
        happen()
        log.user("Go on")
        log.reply(name, usage(read=2_000, write=20_000 if name == "shrunk" else 40_000, output=1))
    path = log.save(tmp_path / "logs")
    breaks = [event for event in report(path, "--session", "s1")["story"] if event["event"] == "break"]
    assert [(event["cause"], event["basis"]) for event in breaks] == [
        *[("restart", "inferred")] * 2,
        ("idle", "inferred"),
        ("unexplained", "unexplained"),
    ]
    printed = " ".join(run("report", path, "--session", "s1").stdout.split())
    assert "Cache lost on resuming a closed session (2 times" in printed
    assert printed.count("also shrank by") == printed.count("also shrank by 20,000 tokens") == 1


def test_a_floor_with_no_other_notice_explains_itself(tmp_path):
    with ledger(tmp_path) as log:
        log.request(input_fresh=1_000, output=1, output_is_floor=True)
    assert report(*with_rates(tmp_path))["notices"] == [
        "the recorded totals are a floor: some calls or counts are missing from the logs, or cannot be read"
    ]


def test_the_summary_imports_nothing_heavy(usual_logs):
    program = (
        "import sys, ledgerpress.cli as cli; cli.main(['report'], standalone_mode=False); print(*sys.modules)"
    )
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "Bill: $0.85" in printed
    assert not {"polars", "altair", "jinja2", "numpy", "scipy", "weasyprint"} & set(printed.split())


@pytest.mark.parametrize("options", [("--by", "day"), ("--by", "project"), ("--session", "wide")])
def test_a_narrow_terminal_has_the_same_words_and_figures_within_its_edge(tmp_path, monkeypatch, options):
    log = PiLog("wide", cwd="/srv/team/a-project-whose-name-is-long")
    for _ in range(3):
        log.user("Count the pears in every crate of the warehouse, and then the apples, and tell me both.")
        log.reply(write=20_000)
        log.reply(read=20_000)
        log.now_ms += 600_000
    log.save(tmp_path)

    def table(columns):
        monkeypatch.setenv("COLUMNS", str(columns))
        blocks = run("report", tmp_path, *options).stdout.split("\n\n")
        return next(block for block in blocks if "─" in block).partition("Lines are in")[0]

    narrow, wide = table(80), table(200)
    assert sorted(re.findall(r"[^\s─█]+", narrow)) == sorted(re.findall(r"[^\s─█]+", wide))
    assert max(map(len, wide.splitlines())) > 80
    assert max(len(line.partition("/srv")[0]) for line in narrow.splitlines()) <= 80


def test_an_archived_codex_session_is_brought_back_before_it_is_reopened(home):
    for thread, folder in (("kept", "sessions/2026/03/01"), ("shelved", "archived_sessions")):
        log = Rollout(thread, cwd="/src/app")
        log.turn("Fix it", {**log.total, "input_tokens": 1_000})
        log.save(home / ".codex" / folder)
    assert {row["reopen"] for row in report()["runs"]} == {
        "cd /src/app && codex resume kept",
        "cd /src/app && codex unarchive shelved && codex resume shelved",
    }
