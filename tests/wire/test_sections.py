"""The user's files in a system prompt, laid out as Pi and OpenCode do it."""

import pytest
from msgspec.structs import replace

from ledgerpress.wire.apis import prompt_of
from ledgerpress.wire.changes import first_change, second_change
from support.wire import Talk

SERVER = "<mcp_instructions>\nScales, as of 2025-03-04.\n</mcp_instructions>"
RULES = "Weigh first.\n<example>pears</example>\nRound down.\nChecked 2026-01-03\n"


def pi(rules=RULES, skills=("weigh",), day=5):
    files = f'<project_instructions path="/p/AGENTS.md">\n{rules}\n</project_instructions>'
    parts = [f"<cwd>\n/p on 2026-01-0{day}\n</cwd>"]
    parts += [f"<project_context>\nFiles:\n\n{files}\n</project_context>"] * bool(rules)
    parts += [f"<skills>\nThese:\n{_listed(skills)}\n</skills>"] * bool(skills)
    return "\n\n".join(parts)


def opencode(rules=RULES, skills=("weigh",), day=5):
    files = f"Instructions from: /p/AGENTS.md\n{rules}\n" * bool(rules)
    return f"<env>\n2026-01-0{day}\n</env>\n{files}Skills provide help.\n{_listed(['own', *skills])}"


def _listed(skills):
    return "\n".join(
        ["<available_skills>", *(f"<name>{name}</name>" for name in skills), "</available_skills>"]
    )


def named(old, new, **others):
    talk = Talk("messages")
    talk.system = old
    before = prompt_of("messages", talk.body())
    vars(talk).update(others, system=new)
    after = prompt_of("messages", talk.turn().body())
    first = first_change(before, after)
    return first.kind, second_change(before, after, first)


@pytest.mark.parametrize("system", [pi, opencode])
@pytest.mark.parametrize(
    ("edit", "kinds"),
    [
        ({"rules": RULES.replace("down", "up")}, ("instructions_edited", None)),
        ({"rules": RULES.replace("01-03", "01-04")}, ("instructions_edited", None)),
        ({"rules": RULES + "More."}, ("instructions_edited", None)),
        ({"rules": RULES + "\n"}, ("instructions_edited", None)),
        ({"rules": ""}, ("instructions_edited", None)),
        ({"skills": ("count", "weigh")}, ("skills_changed", None)),
        ({"skills": ()}, ("skills_changed", None)),
        ({"day": 6}, ("clock", None)),
        ({"rules": "Other.", "skills": ()}, ("instructions_edited", "skills_changed")),
        ({"day": 6, "rules": "Other."}, ("clock", "instructions_edited")),
    ],
)
def test_a_change_is_named_by_the_section_that_it_is_in(system, edit, kinds):
    assert named(system(), system(**edit)) == named(system(**edit), system()) == kinds


@pytest.mark.parametrize(
    ("old", "new", "second"),
    [
        (opencode(), opencode().replace("Skills pro", f"{SERVER}\nSkills pro"), None),
        (pi(), pi().replace("These:", "Load these with bash:"), None),
        (pi(), pi() + "\n\n<addendum>\nBe brief.\n</addendum>", "instructions_edited"),
        (opencode(), opencode(day=6), "clock"),
    ],
)
def test_what_a_tool_brings_to_the_system_prompt_is_no_second_change(old, new, second):
    assert named(old, new, tools=[]) == ("tool_removed", second)


def test_a_prompt_that_is_known_by_its_hashes_shows_no_change_of_section():
    talk = Talk("messages")
    talk.system = pi()
    before = prompt_of("messages", talk.body())
    before.blocks = [replace(block, text=None) for block in before.blocks]
    talk.tools.pop()
    after = prompt_of("messages", talk.turn().body())
    assert second_change(before, after, first_change(before, after)) is None


def test_an_edit_that_was_appended_earlier_is_no_second_change():
    talk = Talk("messages")
    talk.system = pi()
    body = talk.body()
    body["messages"].append({"role": "system", "content": f"Updated:\n{pi('Other.')}"})
    talk.system, talk.model = pi("Other."), "claude-haiku-4-5"
    before, after = (prompt_of("messages", each) for each in (body, talk.turn().body()))
    assert second_change(before, after, first_change(before, after)) is None


def test_what_comes_with_a_model_is_no_second_change():
    other = {"model": "claude-opus-4-8", "effort": "high", "tools": []}
    assert named(pi(), pi(day=6), **other) == ("model_switched", None)
    assert named(pi(), pi("Other."), **other) == ("model_switched", "instructions_edited")
    assert named(pi(), pi(), tools=[], effort="high") == ("tool_removed", "setting_changed")
