"""A lab policy: compact at the budget, and every so often clear half of the results that have grown old."""

from ledgerpress.lab.rotation.compact import Compact
from ledgerpress.lab.rotation.stub import PLACEHOLDER
from ledgerpress.lab.session import Session
from ledgerpress.lab.window import flatten


class Clearing(Compact):
    every_steps: int = 20
    spared_turns: int = 10

    def start(self, session: Session) -> None:
        self._steps = 0

    def make_room(self, session: Session) -> None:
        self._steps += not session.step_prompts
        if self._steps % self.every_steps == 0 and not session.step_prompts:
            old = flatten(session.window.turns[-self.every_steps - self.spared_turns : -self.spared_turns])
            if results := [each for each in old if each.message.role == "tool"][::2]:
                with session.rotating("stub"):
                    session.stub(results, PLACEHOLDER)
        super().make_room(session)


POLICY = Clearing
