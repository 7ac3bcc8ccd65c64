"""The phrases for a session's events: its breaks, its compactions and its landmarks."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ledgerpress.formatting import number
from ledgerpress.press.report.wording import Row, dollars, from_home, known, short_subject, start_of

_CALL_CHARS = 48
_CHANGE_OF_FOLDER = re.compile(r"^cd \S+ && ")
_ROTATIONS = {
    "compaction": "Compaction",
    "stub": "Old tool results cleared",
    "slide": "Oldest messages dropped",
    "commit": "Folded",
    "offload": "Moved out to a store",
}
_CAUSES = {
    "rotation": "rebuilt after the window was cut",
    "withdrawal": "a read was withdrawn",
    "model_change": "the model changed",
    "setting_change": "a setting changed",
    "unexplained": "no cause logged",
}
_COLD_AFTER_S = 3600
_UNLOGGED_CUT_TOKENS = 10_000
_LANDMARKS = {"start": "First request", "peak": "Largest window", "end": "Last request"}


def cause(event: Row) -> str:
    also = f", and {event['also_what']}" if event["also_what"] else ""
    late = f", but the cache had expired, unused for {event['unused_for']}" if event["had_expired"] else ""
    return _first_cause(event) + also + late


def _first_cause(event: Row) -> str:
    if event["cause"] == "idle":
        # A lifetime runs from the start of a request, so a slow reply uses some of it up.
        if event["cache_age_s"] and (event["idle_s"] or 0) < (event["cache_lifetime_s"] or 0):
            return f"expired: the last request began {event['unused_for']} before"
        return "expired while idle" + (f" for {event['unused_for']}" if event["unused_for"] else "")
    if event["cause"] == "unexplained" and (event["cache_age_s"] or 0) > _COLD_AFTER_S:
        return f"{_CAUSES['unexplained']}, after a pause of {event['unused_for']}"
    if event["cause"] == "unexplained" and event["preceded_by"] == "user":
        return f"{_CAUSES['unexplained']}, on a new user message"
    if event["cause"] == "rotation" and event["after"] == "compaction":
        return "rebuilt after a compaction"
    if event["cause"] not in ("rotation", "withdrawal") and event["what"]:
        place = " ".join(filter(None, (event["block"] != "model" and event["block"], event["tool"])))
        return str(event["what"]) + (f" ({place})" if place else "")
    if event["cause"] == "setting_change" and event["settings"]:
        return f"{_CAUSES['setting_change']} ({', '.join(event['settings']).replace('_', ' ')})"
    return _CAUSES.get(event["cause"]) or str(event["cause"]).replace("_", " ")


def rotation_kind(kind: str) -> str:
    return _ROTATIONS.get(kind, kind)


def was_and_now(change: Row, characters: int) -> list[str]:
    texts = {"Was": change["text_before"], "Now": change["text_after"]}
    shown = {name: f"“{start_of(text, characters)}”" if text else "nothing" for name, text in texts.items()}
    return [f"{name}: {text}" for name, text in shown.items() if any(texts.values())]


def proof(event: Row, characters: int) -> list[str]:
    """What the break's cause rests on: the text that changed, or else how much the cache still held."""
    if event["cause"] != "rotation" and (quoted := was_and_now(event, characters)):
        return quoted
    if event["basis"] == "proven" or event["cause"] == "rotation":
        return []
    depths = {"nothing": "held nothing", "opening": "held only the opening instructions"}
    held = depths.get(event["kept"]) or f"still held all up to request {event['kept_to_number']}"
    return [f"The cache {held} (inferred from token counts)"]


def happening(event: Row) -> str:
    if event["event"] == "break":
        whose = " in a sub-agent" if event["subagent"] else ""
        # Within this, the prompt may only have lost some thinking.
        is_cut = event["cause"] in ("idle", "unexplained") and event["tokens_shrunk"] >= _UNLOGGED_CUT_TOKENS
        cut = f"; the window also shrank by {number(event['tokens_shrunk'])} tokens" if is_cut else ""
        return f"Cache break{whose}, {dollars(event['usd'])}: {cause(event)}{cut}"
    if event["event"] == "rotation":
        trigger = f" ({event['trigger']})" if event["trigger"] else ""
        sizes = (event["prompt_before"], event["prompt_after"])
        cut = "" if None in sizes else f": {number(sizes[0])} → {number(sizes[1])} tokens"
        return f"{rotation_kind(event['kind'])}{trigger}{cut}"
    return str(event["what"]) if event["event"] == "moment" else _LANDMARKS[event["event"]]


def event_cells(event: Row) -> list[str]:
    """The request, the window, the bill so far and what happened."""
    if event["number"] is None:
        return ["", "", "", happening(event)]
    so_far = dollars(event["usd_so_far"], event["unpriced_so_far"], brief=True)
    return [number(event["number"]), known(event["prompt"]), so_far, happening(event)]


def file_marks(events: Sequence[Row]) -> dict[str, str]:
    """What goes before a line's number to tell its file, where a session has several."""
    names = list(dict.fromkeys(event["file"] for event in events))
    return {name: f"[{index}] " if names[1:] else "" for index, name in enumerate(names, 1)}


def file_keys(marks: Mapping[str, str]) -> list[str]:
    return [f"{mark or 'Lines are in '}{from_home(name)}" for name, mark in marks.items()]


def message_before(event: Row, characters: int) -> str:
    if not (role := event.get("before_role")):
        return ""
    result = f"a result of {event['before_tool'] or 'a tool'}"
    if call := _CHANGE_OF_FOLDER.sub("", " ".join((event["before_call"] or "").split())):
        result += f" ({short_subject(call, _CALL_CHARS)})"
    speaker = {"user": "its task" if event["subagent"] else "your message", "tool_result": result}
    text = start_of(" ".join((event["before_text"] or "").split()), characters)
    return f"After {speaker.get(role, 'text that the client added')}" + (f": “{text}”" if text else "")
