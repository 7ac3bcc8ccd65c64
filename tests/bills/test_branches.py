"""Random trees of rewinds, against answers that are found by walking from each request back to the start."""

import random
from collections import Counter

from ledgerpress.workflows.loose import open_logs
from support.claude_logs import ClaudeLog, tool_use, usage


def random_session(
    seed, turns, rewinds=lambda chance, ends: chance.choice(ends[-chance.randint(1, len(ends)) :])
):
    """The log, how many requests carried the result on each line, and the prompt before each request's."""
    chance, log = random.Random(seed), ClaudeLog(f"s{seed}")
    carried, previous = Counter(), {}

    def reply(visible, prompt, *block):
        log.reply(f"{seed}-{len(log.rows)}", usage(10, prompt, 10, 1), *block)
        carried.update(visible.values())
        previous[len(log.rows)] = prompt or None
        return prompt + 20

    log.user("Start")
    ends = [({}, reply({}, 0), log.leaf)]
    for turn in range(turns):
        visible, prompt, leaf = rewinds(chance, ends)
        log.user("Go on", parentUuid=leaf)
        prompt = reply(visible, prompt, tool_use(f"c{turn}", "Read"))
        log.result(f"c{turn}", "text")
        visible = visible | {f"c{turn}": len(log.rows)}
        if chance.random() < 0.3:
            cleared = chance.sample(sorted(visible), min(2, len(visible)))
            log.add(
                "system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": cleared}
            )
            visible = {call: line for call, line in visible.items() if call not in cleared}
        ends.append((visible, reply(visible, prompt), log.leaf))
    return log, carried, previous


def test_each_request_carries_and_follows_what_its_own_path_holds(tmp_path):
    sessions = [random_session(seed, 40) for seed in range(5)]
    for log, _, _ in sessions:
        log.save(tmp_path)
    with open_logs([tmp_path], eager=True) as tables:
        carried = tables.rows("SELECT run, line, requests FROM _tool_costs WHERE requests > 0")
        before = tables.rows(
            "SELECT run, line, previous_prompt FROM _turns JOIN log_requests ON call_id = event_id(run, key)"
        )
    for rows, answer in ((carried, 1), (before, 2)):
        assert {tuple(row.values()) for row in rows} == {
            (session[0].session, *item) for session in sessions for item in session[answer].items()
        }


def test_no_table_grows_with_the_square_of_the_branches(tmp_path):
    """Every turn is tried twice, so each branch grows from the one before."""
    turns = 400
    random_session(0, turns, lambda _, ends: ends[(len(ends) - 1) // 2 * 2])[0].save(tmp_path)
    with open_logs([tmp_path], eager=True) as tables:
        assert len(tables.rows("FROM log_contexts")) == turns // 2
        for table in ("_lineage", "_stretches", "_arrivals", "_visible_spans"):
            assert 0 < len(tables.rows(f"FROM {table}")) < 4 * turns
