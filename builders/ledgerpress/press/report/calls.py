"""What a tool call was for: the command that it ran, and the file that it read."""

from __future__ import annotations

import ntpath
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

import msgspec

from ledgerpress.press.report.scope import Row

# Codex's `exec` takes a script, which calls its other tools.
_SCRIPT_FIELD = re.compile(r"""\b(cmd|workdir)["']?:\s*(["'`])((?:\\.|(?!\2)[^\\])*)\2""")
_SHOWS = re.compile(r"cat( -n)?|nl -ba|sed -n \d+,\d+p|(head|tail) -(n ?)?\d+")
_SUBJECTS = ("skill", "url", "query", "pattern", "description", "name")
_NO_FILE = re.compile(r"^-|[*?$`{]|^[();<>|&]+$")


def command_of(arguments: str | None) -> str | None:
    return _command_in(_fields(arguments))


def _command_in(given: Row) -> str | None:
    command = given.get("cmd") or given.get("command")
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return command[2] if len(command) == 3 and command[1] in ("-c", "-lc") else shlex.join(command)
    return command if isinstance(command, str) else None


def subject_of(call: Row) -> str | None:
    """The file that a call read, or else its command or what it asked for."""
    given = _fields(call["arguments"])
    asked = (given.get(name) for name in _SUBJECTS)
    # A redacted call has no arguments, and its address is a hash.
    named = _file_of(call, given) if given else None
    return named or _command_in(given) or next((each for each in asked if isinstance(each, str)), None)


def reread_files(repeats: Iterable[Row], by_run: bool) -> list[Row]:
    """Dearest first, over each grade or in each run."""
    costs = defaultdict(list)
    for row in repeats:
        if file := _file_of(row, _fields(row["arguments"])):
            costs[row["grade"], file, row["run"] if by_run else None].append(row["usd"])
    files = [
        {"file": file, "grade": grade, "run": run, "rereads": len(each), "usd_estimated": _known_sum(each)}
        for (grade, file, run), each in sorted(costs.items())
    ]
    return sorted(files, key=lambda row: (row["grade"], -(row["usd_estimated"] or 0), -row["rereads"]))


def _known_sum(amounts: Iterable[Decimal | None]) -> Decimal | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known, Decimal(0)) if known else None


def _file_of(call: Row, given: Row) -> str | None:
    entered, file = (None, call["address"]) if call["address"] else _file_shown(_command_in(given) or "")
    # An address may also be a fold's id, or a page's.
    if not file or (call["address"] and not any("path" in name.lower() for name in given)):
        return file
    return _placed(
        call["folder"] or call["project"], given.get("workdir") or given.get("dir_path"), entered, file
    )


def _fields(arguments: str | None) -> Row:
    try:
        given = msgspec.json.decode(arguments or "{}")
    except (ValueError, RecursionError):
        # A recording keeps a script as it was sent.
        given = arguments
    if isinstance(given, str) and given.count("tools.") == 1:
        fields = _SCRIPT_FIELD.findall(given)
        return {name: re.sub(r"\\(.)", r"\1", text.replace("\\n", "\n")) for name, _, text in fields}
    return given if isinstance(given, dict) else {}


def _file_shown(command: str) -> tuple[str | None, str | None]:
    """The folder that a command enters first, and the one file that it then only shows some of."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        return None, None
    entered = None
    if words[:3:2] == ["cd", "&&"] and not _NO_FILE.search(words[1]):
        entered, words = words[1], words[3:]
    pipe = words.index("|") if "|" in words else len(words)
    shown, cut = words[:pipe], words[pipe + 1 :]
    if _SHOWS.fullmatch(" ".join(shown[:-1])) and (not cut or _SHOWS.fullmatch(" ".join(cut))):
        return entered, None if _NO_FILE.search(shown[-1]) else shown[-1]
    return None, None


def _placed(*steps: object) -> str:
    """Folders, and then the file. So one file has one name, and two projects' files have two."""
    names = [step for step in steps if step and isinstance(step, str)]
    home = max((nth for nth, name in enumerate(names) if name.startswith("~")), default=0)
    paths = ntpath if re.match(r"[A-Za-z]:\\", names[0]) else posixpath
    return str(paths.normpath(paths.join(*names[home:])))
