"""Small studies and ledgers for the exam, store and audit tables."""

import itertools
import json

from ledgerpress.evidence.writer import LedgerWriter
from ledgerpress.workflows.loose import open_logs
from support import query, run


def ledger(folder, name, **fields):
    """A writer whose clock moves on a second at every row."""
    clock = itertools.count(1_790_000_000).__next__
    return LedgerWriter(folder / f"{name}.jsonl", name, model="claude-opus-4-5", clock=clock, **fields)


def say(log, text, **place):
    log.request(input_fresh=10, output=5, **place)
    return log.message("assistant", text, **place)


def use(log, tool, arguments, text, status="ok", context="main", **call_fields):
    """One request that calls a tool. Returns the keys of the calling message and of the result."""
    message = say(log, "", context=context)
    call = log.tool_call(tool, arguments, message=message, context=context, **call_fields)
    return [message, log.tool_result(call, text, status, context=context)]


def study(folder, logs, settings="", exam=None, options=()):
    (folder / "data").mkdir(parents=True, exist_ok=True)
    (folder / "study.toml").write_text(f"version = 1\n{settings}", encoding="utf-8")
    if exam is not None:
        (folder / "data" / "exam.toml").write_text(exam, encoding="utf-8")
    run("seal", "-C", folder, *options, logs)
    return folder


def questions(*entries):
    """A questions file. JSON's strings, numbers and lists are TOML's too."""
    tables = ("".join(f"{key} = {json.dumps(value)}\n" for key, value in entry.items()) for entry in entries)
    return "version = 1\n" + "".join(f"[[question]]\n{table}" for table in tables)


def study_tables(folder, *names):
    """Several tables from one `query`, since each command opens the evidence anew."""
    [row] = query(
        "SELECT " + ", ".join(f"(SELECT to_json(list(t))::VARCHAR FROM {n} AS t) AS {n}" for n in names),
        "-C",
        folder,
    )
    return {name: json.loads(row[name] or "null") or [] for name in names}


def loose_tables(paths, *names):
    with open_logs(paths, eager=True) as tables:
        return {name: tables.rows(f"FROM {name}") for name in names}


def pick(rows, columns, **where):
    """The named columns, as tuples, of the rows that match."""
    matching = [row for row in rows if where.items() <= row.items()]
    return [tuple(row[column] for column in columns.split()) for row in matching]
