"""What happened in each session, in order: its requests, and the breaks and compactions among them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from ledgerpress.press.report.calls import command_of
from ledgerpress.press.report.scope import Part, Row, sql
from ledgerpress.readers.stamps import PREAMBLE

_QUOTED_CHARACTERS = 240
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001 - as the tables give times
_OF_STEP = ("number", "prompt", "usd_so_far", "unpriced_so_far")


@dataclass(frozen=True)
class Story:
    """`steps` has a row for each request. `numbers` gives a step's number by the tables' `request`."""

    steps: list[Row] = field(default_factory=list)
    breaks: list[Row] = field(default_factory=list)
    rotations: list[Row] = field(default_factory=list)
    numbers: dict[int, int] = field(default_factory=dict)

    @cached_property
    def events(self) -> list[Row]:
        """The first request, the largest window, each rotation and break, and the last request."""
        talk = [step for step in self.steps if step["kind"] == "conversation" and not step["subagent"]]
        peak = max(talk, key=lambda step: step["prompt"] or 0, default=None)
        marks = {"start": self.steps[:1], "peak": [peak] if peak else [], "end": self.steps[1:][-1:]}
        landmarks = {event: [_event(event, step) for step in steps] for event, steps in marks.items()}
        events = [*landmarks["start"], *self.rotations, *self.breaks]
        taken = {event["number"] for event in (*events, *landmarks["end"])}
        events += [event for event in landmarks["peak"] if event["number"] not in taken] + landmarks["end"]
        return self._in_order(events)

    def events_with(self, moments: Mapping[int, str]) -> list[Row]:
        """With a further event, in these words, at each of these requests that has none."""
        taken = {event["number"] for event in self.events}
        further = [
            _event("moment", self.steps[number - 1]) | {"what": what}
            for number, what in moments.items()
            if number not in taken
        ]
        return self._in_order([*self.events, *further])

    def _in_order(self, events: list[Row]) -> list[Row]:
        return sorted(events, key=lambda event: event["number"] or len(self.steps) + 1)

    def number_at(self, file: str | None, line: int | None) -> int | None:
        return next(
            (step["number"] for step in self.steps if (step["file"], step["line"]) == (file, line)), None
        )

    def as_json(self) -> list[Row]:
        return [
            {"time_utc": None if event["at_ms"] is None else _EPOCH + timedelta(milliseconds=event["at_ms"])}
            | {key: value for key, value in event.items() if key != "at_ms"}
            for event in self.events
        ]


def _event(name: str, step: Row) -> Row:
    return {"event": name} | {key: step[key] for key in ("at_ms", "subagent", "file", "line", *_OF_STEP)}


def tell_stories(part: Part) -> dict[str, Story]:
    stories: dict[str, Story] = defaultdict(Story)
    for step in part.rows(sql("steps")):
        story = stories[step["run"]]
        story.steps.append(step)
        if step["request"] is not None:
            story.numbers[step["request"]] = step["number"]

    def placed(event: str, row: Row) -> Row:
        story = stories[row["run"]]
        number = story.numbers.get(row["request"])
        return {"event": event} | row | {key: number and story.steps[number - 1][key] for key in _OF_STEP}

    for row in part.rows(sql("breaks"), {"characters": _QUOTED_CHARACTERS, "preamble": PREAMBLE}):
        story, command = stories[row["run"]], command_of(row.pop("arguments"))
        row["before_call"] = row["before_call"] or (command and command[:_QUOTED_CHARACTERS])
        story.breaks.append(
            placed("break", row) | {"kept_to_number": story.numbers.get(row["kept_to_request"])}
        )
    for row in part.rows(sql("rotations")):
        stories[row["run"]].rotations.append(placed("rotation", row))
    return dict(stories)
