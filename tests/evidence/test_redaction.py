import shutil

import msgspec
import pytest

from ledgerpress.evidence.inventory import inventory
from ledgerpress.evidence.ledger import RECORD_TYPES, encode
from ledgerpress.evidence.pseudonyms import SALT_FILE
from ledgerpress.evidence.redaction import Redactor, text_fields
from ledgerpress.records import Answer, Message, Miss, Question, Run, SettingChange, ToolCall
from ledgerpress.study import load_study
from support import EVIDENCE, needs_evidence, query, run
from support.claude_logs import ClaudeLog, usage
from support.ledgers import records_in, write_ledger, writer
from support.pi_logs import PiLog
from support.studies import empty_study, snapshot

SAME_WHEN_REDACTED = ("runs", "requests", "cost_anatomy", "window_trace", "cache_breaks", "rotations")


def redact(records, salt):
    return list(Redactor(salt).redact(records))


def sealed_records(study):
    return records_in(*(file.path for file in inventory(load_study(study)).files))


def tables(study):
    rows = "select columns(lambda name: name not in ('file', 'line', 'redacted')) from"
    each = (
        f"(select list(to_json(t)::text) from ({rows} {name}) t) as {name}" for name in SAME_WHEN_REDACTED
    )
    return query(f"select {', '.join(each)}", "-C", study)[0]


def whole_and_redacted(tmp_path, logs):
    whole, redacted = empty_study(tmp_path / "whole"), empty_study(tmp_path / "redacted")
    run("seal", "-C", whole, logs)
    assert "transcripts" not in run("seal", "-C", redacted, "--redact", logs).stderr
    return whole, redacted


def filled_with(word, kind):
    """A record with the word in every field that can hold text."""
    fields = {}
    for field in msgspec.inspect.type_info(kind).fields:
        shape = repr(field.type)
        if field.name in text_fields(kind):
            fields[field.name] = {word: word} if "Dict" in shape else (word,) if "Tuple" in shape else word
        elif field.required:
            fields[field.name] = field.type.values[0] if "Literal" in shape else 1
    return kind(**fields)


@pytest.mark.parametrize("kind", RECORD_TYPES.values(), ids=list(RECORD_TYPES))
def test_only_what_an_author_named_is_kept_of_any_field(kind):
    [record] = Redactor(b"salt").redact([filled_with("zebra", kind)], authored=False)
    kept = {name for name, value in msgspec.structs.asdict(record).items() if "zebra" in str(value)}
    assert kept == {"arm", "question", "channel", "moment", "event", "holds"}.intersection(
        kind.__struct_fields__
    )


def test_a_field_that_is_added_later_is_private():
    class Later(Run, kw_only=True):
        owner: str
        tags: tuple[str, ...] = ()
        folder: str | None = None

    [record] = redact([Later(run="r", client="pi", owner="zebra", tags=("zebra",), folder="zebra")], b"salt")
    assert (record.tags, record.folder) == ((), None)
    assert "zebra" not in record.owner


def test_no_text_or_path_is_left_anywhere_in_the_study(tmp_path):
    path, run_id = tmp_path / "zebra" / "zebra.jsonl", "/srv/zebra/run.jsonl"
    with writer(path, run_id, conditions={"branch": "zebra", "seed": "7"}) as ledger:
        asked = ledger.message("user", "zebra")
        ledger.request(input_fresh=1, output=1)
        ledger.tool_result(
            ledger.tool_call("read", {"a": "zebra"}, address="zebra.py", action="view"), "zebra"
        )
        ledger.rotation("compaction", [asked], summary="zebra")
        ledger.event(SettingChange, setting="system", value="zebra")
        ledger.event(Miss, step="zebra", fact="zebra")
        ledger.write(
            Question(question="q", prompt="zebra", truth=("zebra",), stale=("zebra",), subject="zebra")
        )
        ledger.write(Answer(run=run_id, question="q", text="zebra"))
    study = empty_study(tmp_path / "study")
    run("seal", "-C", study, "--redact", path)
    assert [name for name, content in snapshot(study).items() if b"zebra" in content + name.encode()] == []
    assert not any(
        (study / SALT_FILE).read_bytes() in held for held in snapshot(study / "data/sealed").values()
    )
    records = sealed_records(study)
    assert (records[0].redacted, records[0].conditions["seed"]) == (True, "7")
    assert len({record.run for record in records} - {None}) == 1
    assert [(row.tool, row.action) for row in records if isinstance(row, ToolCall)] == [("read", "view")]
    assert [row.size_bytes for row in records if isinstance(row, Message)] == [5, 5]


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        *((name, True) for name in ("native/rep1", "openai/gpt-5.1", "run 1: pilot", "my-homework")),
        ("bedrock/us.anthropic.claude-sonnet-4-6", True),
        *(
            (name, False)
            for name in ("~/x", "C:\\x", "logs/a.jsonl", "run in /opt/x", "-home-ann-x", "a@b.org")
        ),
    ],
)
def test_a_name_is_kept_unless_it_is_a_path_or_an_address(name, kept):
    (record,) = redact([Run(run=name, client="c")], b"salt")
    assert (record.run == name) is kept


def test_an_action_that_is_a_sentence_is_hidden():
    call = ToolCall(run="r", key="k", position=1, tool="delegate", action="tell Ann about the zebra")
    assert b"zebra" not in b"".join(encode(redact([call], b"salt")))


def test_hashes_are_equal_for_equal_text_and_cannot_be_matched_without_the_salt(tmp_path):
    records = records_in(write_ledger(tmp_path / "l", "r"))
    plain, one, other = (
        [row.digest for row in rows if isinstance(row, Message)]
        for rows in (records, redact(records, b"one"), redact(records, b"other"))
    )
    assert one == one[:2] * 3
    assert len({*plain, *one, *other}) == 6
    assert b"".join(encode(redact(records, b"one"))) == b"".join(encode(redact(records, b"one")))


def test_a_log_redacted_again_or_grown_is_counted_once(tmp_path):
    study, log = empty_study(tmp_path / "study"), write_ledger(tmp_path / "l", "r")
    run("seal", "-C", study, "--redact", log)
    clone = shutil.copytree(study, tmp_path / "clone", ignore=shutil.ignore_patterns("withdrawn"))
    run("seal", "-C", clone, "--redact", log)
    assert snapshot(clone / "data/sealed") == snapshot(study / "data/sealed")
    for folder in (study, clone):
        run("seal", "-C", folder, "--redact", write_ledger(folder.with_suffix(".grown"), "r", turns=4))
        assert query("select requests from runs", "-C", folder) == [{"requests": 4}]
    assert len({row.digest for row in sealed_records(study) if isinstance(row, Message)}) == 2


@pytest.mark.usefixtures("pricing")
def test_redaction_leaves_the_bill_the_cache_and_the_window_as_they_were(tmp_path):
    log = PiLog("s")
    log.user("hello")
    log.reply(30_000, 0, 0, 100)
    log.tool("read", {"path": "a"}, "text")
    log.reply(500, 30_000, 0, 100)
    log.user("more")
    log.reply(31_000, 0, 0, 100)
    whole, redacted = map(tables, whole_and_redacted(tmp_path, log.save(tmp_path / "s.jsonl")))
    assert whole["cache_breaks"]
    assert redacted == whole


@pytest.mark.parametrize("cause", ["restart", "cleared"])
def test_a_restart_or_a_clear_is_still_the_cause_of_its_break(tmp_path, cause):
    log = ClaudeLog()
    for name in ("before", "after"):
        log.user("Go on")
        log.reply(name, usage(read=2_000, write=40_000, output=1))
        if cause == "restart":
            log.user("<command-name>/exit</command-name>")
        else:
            log.leaf = None
    _, redacted = whole_and_redacted(tmp_path, log.save(tmp_path / "logs"))
    assert query("SELECT cause FROM cache_breaks", "-C", redacted) == [{"cause": cause}]


@needs_evidence
@pytest.mark.usefixtures("pricing")
@pytest.mark.parametrize("sample", ["claude-code/input", "pi/fold.jsonl"])
def test_and_so_it_does_for_real_clients(tmp_path, sample):
    whole, redacted = map(tables, whole_and_redacted(tmp_path, EVIDENCE / "samples" / sample))
    assert whole["rotations"]
    assert redacted == whole
