"""Results that a client stamps, and files that it reads through the shell."""

import json
from decimal import Decimal as D

import pytest

from support import query, report, run
from support.codex_logs import Rollout, message, usage
from support.pricing import MODEL, ledger, with_rates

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
    "gemini wrapped": lambda text, nth: f"<untrusted_context>\n{grouped(text, nth)}\n</untrusted_context>",
}


def rollout_of(folder, results):
    log = Rollout(model=MODEL)
    for nth, text in enumerate(results):
        log.tool(f"call{nth}", text, "exec_command", cmd="cat src/a.py")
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


def test_a_story_quotes_what_a_command_printed_and_the_file_is_named(tmp_path):
    rollout_of(tmp_path, [unified(SOURCE, nth) for nth in range(3)])
    text = run("report", *with_rates(tmp_path), "--session", "t1").stdout
    assert "After a result of exec_command: “retry_limit = 4821" in text
    assert "src/a.py (2 times)" in text


@pytest.mark.long
def test_a_file_is_named_only_where_a_command_shows_nothing_else(tmp_path):
    script = "text((await tools.exec_command({{cmd: {}}})).output);"
    named = {
        "one.py": {"cmd": "cat one.py"},
        "two.py": {"command": "sed -n '1,200p' two.py"},
        "/src/three.py": {"command": ["bash", "-lc", "nl -ba /src/three.py | sed -n '5,90p'"]},
        "four.py": script.format("'head -n 50 four.py'"),
        "five.py": script.format('"cat five.py"'),
    }
    others = [{"cmd": "cat no.py other.py"}, {"cmd": "cat no.py | python"}, {"cmd": "cat no*.py"}]
    others += [{"cmd": "make; cat no.py"}, script.format("'cat no.py'") + script.format("'make'")]
    for wanted, calls in (*((name, [call]) for name, call in named.items()), (None, others)):
        folder = tmp_path / str(wanted).replace("/", "")
        with ledger(folder) as log:
            for nth, arguments in enumerate(calls * 2):
                call = log.tool_call(
                    "exec", arguments=arguments if isinstance(arguments, dict) else {"input": arguments}
                )
                log.tool_result(call, f"{nth % len(calls)} {SOURCE}")
                log.request(input_fresh=2_000, output=1)
        text = run("report", *with_rates(folder)).stdout
        assert "identical to an earlier one" in text
        assert text.partition("unchanged (estimated)\n")[2].split()[1:2] == [wanted] * bool(wanted)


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
