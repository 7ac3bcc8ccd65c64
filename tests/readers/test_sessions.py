"""What a person knows a session by, and where the clients keep their logs."""

import json
import shlex
import subprocess

import pytest

from ledgerpress.errors import InputError
from ledgerpress.readers.discovery import discover_usual, usual_folders
from support import query, report, run, write_jsonl
from support.claude_logs import ClaudeLog
from support.codex_logs import Rollout, usage
from support.opencode_logs import Database, tokens
from support.pi_logs import PiLog

COLUMNS = "SELECT run, title, project, branch, reopen FROM sessions ORDER BY run"


def pi_log(folder, name="p1", prompt="Mend the parser", **header):
    log = PiLog(name, **header)
    log.user(prompt)
    log.reply(fresh=10, output=1)
    log.user("And again")
    log.save(folder)
    return log


def codex_log(folder, name="c1"):
    log = Rollout(name, cwd="/src/site", git={"branch": "fix/menu"})
    log.say("user", "<environment_context>sh</environment_context>")
    log.turn("Why is\n  the menu   slow?", usage(100, output=10))
    log.save(folder)
    return log


def opencode_log(folder):
    database = Database(folder)
    for at, (name, title) in enumerate(
        {"o1": "Tidy imports", "o2": "New session - 2026-01-01T00:00Z"}.items()
    ):
        database.session(name, title=title, directory="/src/app")
        database.user(f"{name}u", name, 2 * at + 1, "Sort them")
        database.reply(f"{name}r", name, 2 * at + 2, tokens(10, 1))
    return database.close()


def test_a_session_has_its_title_or_first_prompt_and_a_way_back_in(tmp_path):
    pi_log(tmp_path)
    codex_log(tmp_path)
    opencode_log(tmp_path)
    log = pi_log(tmp_path, "p2")
    log.entry("session_info", name="Draft")
    log.entry("session_info", name="Parser work")
    log.save(tmp_path)
    named = codex_log(tmp_path, "c2")
    named.add("event_msg", type="thread_name_updated", thread_name="Menu")
    named.save(tmp_path)
    assert [tuple(row.values()) for row in query(COLUMNS, tmp_path)] == [
        ("c1", "Why is the menu slow?", "/src/site", "fix/menu", "cd /src/site && codex resume c1"),
        ("c2", "Menu", "/src/site", "fix/menu", "cd /src/site && codex resume c2"),
        ("o1", "Tidy imports", "/src/app", None, "cd /src/app && opencode --session o1"),
        ("o2", "Sort them", "/src/app", None, "cd /src/app && opencode --session o2"),
        ("p1", "Mend the parser", "/project", None, "cd /project && pi --session p1"),
        ("p2", "Parser work", "/project", None, "cd /project && pi --session p2"),
    ]


def test_codex_threads_have_the_names_that_it_keeps_apart(tmp_path):
    """The last name stands. A thread that is gone, a torn line and a name that was cleared do no harm."""
    days, archive = tmp_path / "sessions/2026/01/31", tmp_path / "archived_sessions"
    for folder, name in ((days, "c1"), (days, "c2"), (archive, "c3")):
        folder.mkdir(parents=True, exist_ok=True)
        codex_log(folder, name)

    def titles(*paths):
        return {each["run"]: each["title"] for each in report(*paths)["runs"]}

    assert titles(days) == dict.fromkeys(("c1", "c2"), "Why is the menu slow?")
    names = (
        ("c1", "Draft"),
        ("gone", "Old"),
        ("c2", "Oops"),
        ("c1", "The\n menu"),
        ("c2", ""),
        ("c3", "A\ud83d"),
    )
    lines = [json.dumps({"id": thread, "thread_name": name}) for thread, name in names]
    (tmp_path / "session_index.jsonl").write_text("\n".join([*lines, '{"id":"c1","thread_na']))
    assert titles(days, archive) == {"c1": "The menu", "c2": "Why is the menu slow?", "c3": "A\ufffd"}
    assert report(tmp_path)["notices"] == report(days, archive)["notices"]


def test_claude_code_is_reopened_where_it_moved_the_session(tmp_path):
    """As when it removes the worktree that the session began in. A shell's `cd` moves nothing."""
    log = ClaudeLog()
    log.user("Try it apart", cwd="/src/app/.claude/worktrees/one")
    for folder in ("/src/other", "/src/app"):
        log.rows.append({"type": "relocated", "sessionId": "s1", "relocatedCwd": folder})
    log.user("And now?", cwd="/src/app/docs")
    assert query(COLUMNS, log.save(tmp_path))[0]["reopen"] == "cd /src/app && claude --resume s1"


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_worktrees_session_is_reopened_there_or_else_from_its_repository(tmp_path, is_removed):
    repository = tmp_path / "my app"
    worktree = repository / ".claude/worktrees/one"
    (repository if is_removed else worktree).mkdir(parents=True)
    log = ClaudeLog()
    log.user("Try it apart", cwd=str(worktree))
    command = query(COLUMNS, log.save(tmp_path / "logs"))[0]["reopen"].replace("claude --resume s1", "pwd")
    ran = subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=True)
    assert ran.stdout == f"{repository if is_removed else worktree}\n"


def test_a_session_of_pi_is_called_by_what_was_typed_and_not_by_what_that_loaded(tmp_path):
    skill = '<skill name="deploy" location="/s/SKILL.md">\nSteps.\n</skill>'
    file = '<file name="/src/a.py">\nTOKEN = "</file>"\n</file>\n'
    prompts = {
        f"{skill}\n\nto staging": "/skill:deploy to staging",
        skill: "/skill:deploy",
        f"{file}{file}Why is it slow?": "Why is it slow?",
        file: "@/src/a.py",
        '<file name="a"> is not closed': '<file name="a"> is not closed',
    }
    for nth, prompt in enumerate(prompts):
        pi_log(tmp_path, f"p{nth}", prompt)
    assert [row["title"] for row in query(COLUMNS, tmp_path)] == list(prompts.values())


def test_neither_an_images_frame_nor_a_shell_command_is_a_title(tmp_path):
    texts = ['<image name=[Image #1] path="a.png">', "</image>", "Why is it askew?"]
    log = Rollout("c1")
    content = [{"type": "input_text", "text": text} for text in texts]
    log.add("response_item", type="message", role="user", content=content)
    log.count(usage(10))
    log.save(tmp_path)
    header = {"sessionId": "g1", "projectHash": "p", "startTime": "2026-09-01T12:00:00Z", "kind": "main"}
    said = ("I ran the following shell command: ls", "What is here?")
    turns = [{"id": f"m{nth}", "type": "user", "content": text} for nth, text in enumerate(said)]
    write_jsonl(tmp_path / "chats/session-1.jsonl", [header, *turns])
    assert [row["title"] for row in query(COLUMNS, tmp_path)] == [texts[-1], said[-1]]


def test_a_fork_of_codex_is_called_by_its_own_prompt(tmp_path):
    fork = codex_log(tmp_path).fork("c2")
    fork.turn("Try a list", usage(200, output=10))
    fork.save(tmp_path)
    assert [row["title"] for row in query(COLUMNS, tmp_path)] == ["Why is the menu slow?", "Try a list"]


def test_a_fork_of_pi_is_called_by_its_own_prompt(tmp_path):
    fork = pi_log(tmp_path).fork("p2")
    fork.save(tmp_path)
    assert [row["title"] for row in query(COLUMNS, tmp_path)] == ["Mend the parser"] * 2
    fork.user("Try a table")
    fork.save(tmp_path)
    assert [row["title"] for row in query(COLUMNS, tmp_path)] == ["Mend the parser", "Try a table"]


def test_text_from_a_log_stays_text_in_the_command(tmp_path):
    folder = "/my work/it's $(here); é"
    pi_log(tmp_path, "a", "word " * 5000, cwd=folder)
    pi_log(tmp_path, "b", cwd="/two\nlines")
    pi_log(tmp_path, "c; echo")
    pi_log(tmp_path, "--print")
    rows = {row["run"]: row for row in query(COLUMNS, tmp_path)}
    assert rows["a"]["title"] == "word " * 39 + "word…"
    assert shlex.split(rows.pop("a")["reopen"]) == ["cd", folder, "&&", "pi", "--session", "a"]
    assert [row["reopen"] for row in rows.values()] == [None] * 3


def test_redaction_drops_all_of_it(tmp_path, monkeypatch):
    codex_log(tmp_path / "logs")
    run("init", "--redact", tmp_path / "study", tmp_path / "logs")
    monkeypatch.chdir(tmp_path / "study")
    assert [tuple(row.values())[1:] for row in query(COLUMNS)] == [(None,) * 4]
    sealed = b"".join(file.read_bytes() for file in (tmp_path / "study").rglob("*.jsonl"))
    assert b'"request"' in sealed
    assert b"menu" not in sealed


def test_the_usual_folders_are_found_and_nothing_else_in_them_is_evidence(home):
    with pytest.raises(InputError, match=r"no logs were found in the usual folders .*\.codex/sessions"):
        discover_usual()
    pi_log(home / ".pi/agent/sessions/--project--")
    codex_log(home / ".codex/archived_sessions")
    (home / ".codex/sessions").mkdir()
    (home / ".codex/sessions/out.csv").write_text("run,arm,usd\na,b,3\n")
    (home / ".codex/sessions/odd.jsonl").write_text("{}\n")
    opencode_log(home / ".local/share/opencode")
    pi_log(home / ".local/share/opencode/snapshot", "stray")
    found, places = discover_usual()
    assert sorted(source.format for source in found.sources) == ["codex", "opencode", "pi"]
    assert found.unrecognised == [home / ".codex/sessions/odd.jsonl"]
    assert places == [
        ("codex", home / ".codex/archived_sessions"),
        ("opencode", home / ".local/share/opencode"),
        ("pi", home / ".pi/agent/sessions"),
    ]


def test_a_clients_own_variable_moves_its_folder(home, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "c[x]"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", f"{tmp_path}/a, ~/b")
    monkeypatch.setenv("PI_CODING_AGENT_DIR", "")
    codex_log(home / ".codex/sessions")
    codex_log(tmp_path / "c[x]/sessions", "moved")
    assert [source.files[0].name for source in discover_usual()[0].sources] == ["rollout-moved.jsonl"]
    assert {
        ("claude-code", tmp_path / "a/projects"),
        ("claude-code", home / "b/projects"),
        ("pi", home / ".pi/agent/sessions"),
    } <= set(usual_folders())


def test_a_session_with_no_prompt_goes_by_its_goal_its_review_or_its_skill(tmp_path):
    goal, review, skill = Rollout("a"), Rollout("b"), ClaudeLog("c")
    goal.add("response_item", type="function_call_output", name="goal_objective", output="Count the pears")
    review.say("user", "<user_action>review</user_action>")
    skill.user("<local-command-caveat>It was run directly.</local-command-caveat>", isMeta=True)
    skill.user("<command-name>/clear</command-name>")
    skill.user("/look at the pears")
    for log in (goal, review, skill):
        log.save(tmp_path)
    titles = {run["run"]: run["title"] for run in report(tmp_path)["runs"]}
    assert titles == {"a": "Count the pears", "b": "/review", "c": "/look at the pears"}
