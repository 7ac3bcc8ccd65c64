"""Builders of the pi-fold harness's files: a campaign extract and a sealed run folder."""

import hashlib
import json

from support.pi_logs import PiLog

RUN_ID = "2026-08-20T12-00-00Z-pifold-rep1-0000abcd"


def compact(value):
    """The same as JavaScript's serialisation, so long as no number is below 0.0001 or a whole float."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def sha256(content):
    return hashlib.sha256(content if isinstance(content, bytes) else compact(content).encode()).hexdigest()


def write_extract(path, runs, **members):
    extract = {"version": 1, "corpusLabel": "fixture", "runCount": len(runs), "runs": runs} | members
    path.write_text(json.dumps(extract | {"extractSha256": sha256(extract)}, indent=2) + "\n")
    return path


def write_chain(path, rows, counter="ordinal"):
    """Returns the last record's hash."""
    prior, lines = None, []
    for number, row in enumerate(rows, 1):
        record = {"version": 1, "runId": RUN_ID, counter: number, **row, "priorRecordSha256": prior}
        prior = sha256(record)
        lines.append(compact(record | {"recordSha256": prior}) + "\n")
    path.write_text("".join(lines))
    return prior


def harness_session():
    """Three requests of 1, 2 and 4 fresh tokens at $0.25 each, the last of which answers an exam."""
    log = PiLog()
    log.entry("custom", customType="pi-fold-context-experiment-marker-v1", data={})
    turns = [
        (1, "Stage 1", "Read."),
        (2, "Stage 2", "Read."),
        (4, "- eb-01: two files?", "eb-01: a.c and b.c."),
    ]
    for fresh, asked, said in turns:
        log.user(asked)
        tokens = {"input": fresh, "output": 1, "cacheRead": 0, "cacheWrite": 0}
        log.reply(text=said, usage=tokens | {"cost": {"total": 0.25}})
    return log


def ledger_of(log):
    rows = []
    for entry in log.entries:
        if (message := entry.get("message", {})).get("role") == "assistant":
            asked = {
                "leafId": entry["parentId"],
                "model": log.model,
                "providerToolNames": ["read", "notepad"],
            }
            rows.append({"kind": "provider-request", **asked})
            answer = {
                "requestOrdinal": len(rows),
                "messageSha256": sha256(message),
                "usage": message["usage"],
            }
            rows.append({"kind": "provider-response", **answer})
    return rows


def write_run(folder, log, ledger=None):
    """A run folder with no seal yet."""
    log.save(folder / "session" / "session.jsonl")
    write_chain(folder / "provider-requests.jsonl", ledger_of(log) if ledger is None else ledger)
    write_chain(folder / "pace.jsonl", [{}, {}], counter="stage")
    write_chain(folder / "heartbeats.jsonl", [{}, {}])
    config = {"runId": RUN_ID, "arm": "pifold", "providerInputBudget": 9000, "planPath": "/stale/plan.json"}
    (folder / "run-config.json").write_text(json.dumps(config))
    clock = {"workerStartedMonotonicMs": 1000, "workerFinishedMonotonicMs": 61_000}
    (folder / "worker-report.json").write_text(json.dumps({"sessionFile": "/stale/session.jsonl", **clock}))
    return folder


def seal_run(folder, more_artifacts=()):
    files = {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }
    artifacts = {name: {"bytes": len(content), "sha256": sha256(content)} for name, content in files.items()}
    identity = {"runId": RUN_ID, "arm": "pifold"}
    report = json.dumps({**identity, "ok": True, "artifacts": artifacts | dict(more_artifacts)}, indent=2)
    (folder / "candidate-report.json").write_text(report)
    session = files.get("session/session.jsonl")
    seal = {
        "version": 1,
        **identity,
        "candidateReportSha256": sha256(report.encode()),
        "sessionSha256": session and sha256(session),
        "finalHeartbeatRecordSha256": json.loads(files["heartbeats.jsonl"].splitlines()[-1])["recordSha256"],
    }
    (folder / "candidate-seal.json").write_text(json.dumps(seal))
    return folder
