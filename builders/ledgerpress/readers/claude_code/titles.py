"""What a person knows a session by: its title or first prompt, its folder and its branch."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ledgerpress.readers.claude_code.content import CLIENT_OPENINGS, opens_with
from ledgerpress.readers.claude_code.schema import Line, text_of
from ledgerpress.readers.claude_code.tree import Place
from ledgerpress.readers.client_log import describe
from ledgerpress.readers.probe import string
from ledgerpress.records import Description

TITLE_TYPES = frozenset({"custom-title", "ai-title", "summary", "relocated"})

_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)")
# Commands that set the model to work open so. The client's own, such as `/clear`, do not.
_PROMPT_COMMAND = "<command-message>"


class Titles:
    def __init__(self) -> None:
        self.titles: list[Line] = []
        # Each `user` line of the main conversation that is no tool result, with its position and who spoke.
        self.turns: list[tuple[int, Line, bool]] = []
        self.first: Line | None = None
        self.last: Line | None = None

    def description(self, run: str, places: Mapping[str, Place], copied_through: int) -> Description:
        """It is reopened from the folder that it began in or was moved to. Its work is on its last branch."""
        moves = (string(line.relocated_cwd) for line in reversed(self.titles))
        project = next(filter(None, moves), string(self.first.cwd) if self.first else None)
        branch = string(self.last.git_branch) if self.last else None
        return describe(run, self._title(places), self._prompt(copied_through), project, branch)

    def _title(self, places: Mapping[str, Place]) -> str | None:
        """The user's own title comes before the client's. A summary may be of some other session."""
        summaries = [line for line in self.titles if line.leaf_uuid in places]
        summaries.sort(key=lambda line: places[line.leaf_uuid or ""][1])
        rising = (
            *(line.summary for line in summaries),
            *(line.ai_title for line in self.titles),
            *(line.custom_title for line in self.titles),
        )
        return next(filter(None, map(string, reversed(rising))), None)

    def _prompt(self, copied_through: int) -> str | None:
        """A fork's own prompt tells it from its parent. With no prompt, any slash command will do."""

        def rank(turn: tuple[int, Line, bool]) -> tuple[bool, bool]:
            position, line, is_typed = turn
            is_work = is_typed or opens_with(line, _PROMPT_COMMAND) or opens_with(line, "/")
            return not is_work, position <= copied_through

        for _, line, is_typed in sorted(self.turns, key=rank):
            content = line.message.content if line.message else None
            texts = [text_of([block]) for block in content] if isinstance(content, list) else [content or ""]
            if is_typed:
                words = " ".join(text for text in texts if not text.startswith(CLIENT_OPENINGS))
            else:
                # A skill that runs in a fork is logged as it was typed.
                said = " ".join(texts)
                words = said if said.startswith("/") else " ".join(_COMMAND.findall(said))
            if words.strip():
                return words
        return None
