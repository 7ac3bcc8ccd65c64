"""Results that a client stamps, and files that it reads through the shell."""

import json
from decimal import Decimal as D

import pytest

from ledgerpress.press.report.calls import reread_files
from support import query, report, run
from support.claude_logs import ClaudeLog, tool_use
from support.claude_logs import usage as claude_usage
from support.codex_logs import Rollout, message, usage
from support.pi_logs import PiLog
from support.pricing import MODEL, with_rates

SOURCE = "retry_limit = 4821\n".ljust(4_000, "#")


def unified(text, nth):
    header = f"Chunk ID: 3fa9c{nth}\nWall time: 0.25{nth}0 seconds\nProcess exited with code 0\n"
    return f"{header}Original token count: {len(text) // 4}\nOutput:\n{text}"


def scripted(text, nth):
    return f"Script completed\nWall time 0.{nth} seconds\nOutput:\n\n{text}"


def grouped(text, nth):
    return f"Output: {text or '(empty)'}\nProcess Group PGID: 4102{nth}"


STAMPED = {
    "codex": unified,
    "codex shell": lambda text, nth: f"Exit code: 0\nWall time: 1.{nth} seconds\nOutput:\n{text}",
    "codex script": scripted,
    "codex script of a whole result": lambda text, nth: scripted(
        f'{{"chunk_id":"3fa9c{nth}","wall_time_seconds":4.{nth}e-6,"output":{json.dumps(text)}}}', nth
    ),
    "early codex": lambda text, nth: json.dumps(
        {"output": text, "metadata": {"exit_code": 0, "duration_seconds": nth / 10}}
    ),
    "gemini": grouped,
    "cut short": lambda text, nth: (
        text and f"...output truncated...\n\nFull output saved to: /a b/{nth}\n\n{text}"
    ),
    "cut at its end": lambda text, nth: text and f"{text}\n[Truncated. For full output see: /tmp/{nth}.txt]",
    "gemini wrapped": lambda text, nth: f"<untrusted_context>\n{grouped(text, nth)}\n</untrusted_context>",
}


def rollout_of(folder, results, command="cat src/a.py"):
    log = Rollout(model=MODEL)
    for nth, text in enumerate(results):
        log.tool(f"call{nth}", text, "exec_command", cmd=command)
        log.count(usage(20_000, cached=0 if nth == 2 else 19_000))
    return log.save(folder / "logs")


@pytest.mark.parametrize("form", STAMPED)
def test_a_stamp_hides_no_repeat_and_silence_is_none(tmp_path, form):
    printed = [SOURCE, "", SOURCE.replace("4821", "4822"), "", SOURCE]
    results = [STAMPED[form](text, nth) for nth, text in enumerate(printed)]
    rows = query("SELECT size_bytes FROM repeated_results", rollout_of(tmp_path, results))
    assert rows == [{"size_bytes": len(results[-1])}]


def test_a_time_that_the_command_itself_printed_tells_two_results_apart(tmp_path):
    results = [unified(f"Wall time: {nth} seconds\nOutput:\n{SOURCE}", 0) for nth in (1, 2)]
    assert query("SELECT repeats FROM rereads", rollout_of(tmp_path, results)) == [{"repeats": 0}]


def test_a_short_preview_does_not_show_that_two_commands_ended_alike(tmp_path):
    previews = [f"Too large. Full output saved to: /tmp/{nth}.txt\n\n{SOURCE[:2000]}" for nth in (1, 2)]
    assert query("SELECT repeats FROM rereads", rollout_of(tmp_path, previews)) == [{"repeats": 0}]


def test_pis_stamp_hides_no_repeat_of_a_command_that_failed(tmp_path):
    log = PiLog()
    for nth in (1, 2):
        log.tool("bash", {}, f"{SOURCE}\n\n[Full output: /tmp/{nth}.log]\n\nCommand exited with code 1")
    assert query("SELECT repeats FROM rereads", log.save(tmp_path)) == [{"repeats": 1}]


def test_a_file_is_named_from_where_claude_codes_shell_stood(tmp_path):
    log = ClaudeLog()
    log.user("Look", cwd="/src/app")
    for nth in range(3):
        call = tool_use(f"c{nth}", "Bash", command="cat config.py")
        log.reply(f"m{nth}", claude_usage(10, output=1), call, cwd="/src/app/api")
        log.result(f"c{nth}", SOURCE)
    assert "/src/app/api/config.py (2 times)" in run("report", log.save(tmp_path)).stdout


def test_a_story_quotes_what_a_command_printed_and_the_file_is_named(tmp_path):
    rollout_of(tmp_path, [unified(SOURCE, nth) for nth in range(3)])
    text = run("report", *with_rates(tmp_path), "--session", "t1").stdout
    assert "After a result of exec_command (cat src/a.py): “retry_limit = 4821" in text
    assert "src/a.py (2 times)" in text


def test_a_command_stays_text(tmp_path):
    command = "cat '\x1b[2J<i>a</i>'"
    rollout_of(tmp_path, [SOURCE] * 3, command)
    asked = (*with_rates(tmp_path), "--session", "t1")
    text = run("report", *asked, "--out", tmp_path / "out").stdout
    # Before the break, for the two results that were carried, and as a file that was read again.
    assert text.count("[2J<i>a</i>") == 4 and "\x1b" not in text
    assert "<i>a</i>" not in (tmp_path / "out/index.html").read_text()
    assert [event["before_call"] for event in report(*asked)["story"] if event["event"] == "break"] == [
        command
    ]


SCRIPT = "text((await tools.exec_command({{cmd: {}}})).output);"


def files_of(*calls, project="/src/app"):
    repeats = [
        {"run": "a", "grade": "recorded", "project": project, "folder": None, "address": None, "usd": 1}
        | {"arguments": json.dumps(call)}
        for call in calls
    ]
    return {row["file"]: row["rereads"] for row in reread_files(repeats, by_run=False)}


@pytest.mark.parametrize(
    ("call", "file"),
    [
        ({"cmd": "cat docs/résumé.md"}, "/src/app/docs/résumé.md"),
        ({"cmd": "cat '(auth)'/page.tsx", "workdir": "/src/web"}, "/src/web/(auth)/page.tsx"),
        ({"cmd": 'cat ~/"My Notes.md"'}, "~/My Notes.md"),
        ({"command": "sed -n \"1,200p\" '[id]/a b.py'", "dir_path": "lib"}, "/src/app/lib/[id]/a b.py"),
        ({"command": ["bash", "-lc", "nl -ba ../a.py | sed -n '5,90p'"]}, "/src/a.py"),
        ({"cmd": "cd 'pkg/a b' && cat ../c.py", "workdir": "lib"}, "/src/app/lib/pkg/c.py"),
        ({"command": "cd ~/notes && head -5 a.md"}, "~/notes/a.md"),
        ({"command": ["cat", "/etc/a#b"]}, "/etc/a#b"),
        (SCRIPT.format("'head -n 50 a.py'"), "/src/app/a.py"),
        (SCRIPT.format(json.dumps('cat "a b.py"')), "/src/app/a b.py"),
    ],
)
def test_a_command_that_shows_one_file_names_it(call, file):
    assert files_of(call) == {file: 1}


@pytest.mark.parametrize(("costs", "usd"), [((0, 0), 0), ((None, 2), 2), ((None, None), None)])
def test_a_file_that_cost_nothing_to_read_again_is_not_of_unknown_cost(costs, usd):
    call = {
        "run": "a",
        "grade": "recorded",
        "project": None,
        "folder": None,
        "address": "a.py",
        "arguments": None,
    }
    [file] = reread_files([call | {"usd": cost} for cost in costs], by_run=False)
    assert file["usd_estimated"] == usd


def test_no_other_command_names_a_file():
    commands = [
        "cat a b",
        "cat a | python",
        "cat a*",
        "make; cat a",
        "cd $A && cat a",
        "cd - && cat a",
        "cd a && make && cat a",
        "cd a &&",
        "cat a\nmake",
        "cat $A",
        "cat 'a",
        "cat",
        "",
    ]
    others = [
        SCRIPT.format("'cat a'") + SCRIPT.format("'make'"),
        {"cmd": 7},
        {"command": [1]},
        {"cmd": "cat \ud800"},
        [],
        None,
    ]
    assert files_of(*({"cmd": command} for command in commands), *others) == {}


def test_a_file_has_one_name_however_it_was_read_and_each_project_has_its_own(tmp_path):
    for project, times in (("api", 3), ("web", 2)):
        log = Rollout(project, model=MODEL, cwd=f"/src/{project}")
        for nth in range(times):
            log.tool(f"shell{nth}", unified(SOURCE, nth), cmd="cat ./README.md")
            log.tool(f"read{nth}", f"1: {SOURCE}", "read", path=f"/src/{project}/README.md")
            log.count(usage(20_000 + times, cached=19_000))
        log.turn("Thanks.", usage(22_000 + times, cached=19_000))
        log.save(tmp_path / "logs")
    text = run("report", *with_rates(tmp_path)).stdout
    assert "/src/api/README.md (4 times)" in text and "/src/web/README.md (2 times)" in text


@pytest.mark.parametrize("summary", ["", "A file was read."])
def test_reading_again_is_weighed_though_the_summary_is_hidden(tmp_path, summary):
    """After the compaction, 80,000 tokens are sent fresh at $10 a million, and then read 37 times at $1."""
    log, size = Rollout(model=MODEL), 320_000 - len(unified(SOURCE * 80, 0)) + len(SOURCE * 80)
    text = (SOURCE * 80)[:size]
    log.tool("first", unified(text, 0))
    log.count(usage(20_000))
    log.add("compacted", message=summary, replacement_history=[message("user", "Go on.")])
    log.say("user", "Go on.")
    log.say("assistant", "I will.")
    log.count(usage(20_000))
    log.tool("again", unified(text, 1))
    log.count(usage(21_000, cached=20_000))
    for turn in range(38):
        log.say("assistant", f"Step {turn}.")
        log.count(usage(102_000 + 1_000 * turn, cached=101_000 + 1_000 * turn if turn else 21_000))
    log.save(tmp_path / "logs")
    flat = with_rates(
        tmp_path, f'version = 1\n[[card]]\nmodel = "{MODEL}"\ninput = 10\ncache_read = 1\noutput = 50'
    )
    result = report(*flat)
    [action] = result["actions"] + result["not_advised"]
    assert "After 1 compaction in these logs, reading again cost about $3.76." in action["cautions"][0]
    [audit] = query("SELECT usd_refetch FROM compaction_audit", *flat)
    assert audit["usd_refetch"] == (D("3.76") if summary else None)
