"""The gates on evidence and drift. Each test starts from a passing study and breaks one thing."""

import hashlib
import io
import json
import re
import shutil

import bagit
import pikepdf
import pytest
from PIL import Image, ImageDraw

from ledgerpress.gates.registry import GATES
from support import REPOSITORY, run
from support.ledgers import write_ledger
from support.rebuilds import leave_only_tables, reuse_rebuild
from support.studies import append, copy_of_passing_study, edit, findings, passing_study, snapshot

PNG, PDF = "figures/cost_anatomy.png", "figures/cost_anatomy.pdf"


@pytest.fixture
def study(tmp_path_factory, monkeypatch):
    reuse_rebuild(monkeypatch, passing_study(tmp_path_factory))
    return copy_of_passing_study(tmp_path_factory)


def first_log(study):
    return next(study.glob("data/sealed/data/*/first.jsonl"))


def seal_hash(study):
    return hashlib.sha256((study / "data/sealed/manifest-sha256.txt").read_bytes()).hexdigest()


def forge_the_seal(study):
    bagit.Bag(str(study / "data/sealed")).save(manifests=True)


def only_finding(study, *flags):
    (finding,) = findings(study, *flags)
    return finding


def test_every_gate_has_a_test_that_breaks_it():
    tests = "".join(path.read_text(encoding="utf-8") for path in (REPOSITORY / "tests").rglob("test_*.py"))
    names = [gate.name for gate in GATES]
    assert len(set(names)) == len(names)
    assert set(re.findall(r'pytest\.mark\.gate\("([\w-]+)"\)', tests)) == set(names)


def test_a_passing_study_is_left_untouched_and_its_cache_is_not_trusted(tmp_path_factory):
    study = copy_of_passing_study(tmp_path_factory)
    for path in (study / ".ledgerpress").rglob("*"):
        if path.is_file():
            path.write_text("spoilt")
    before = snapshot(study), {path: path.stat().st_mtime_ns for path in study.rglob("*")}
    said = run("verify", "-C", study, "--strict", "--expect-seal", seal_hash(study).upper()).stdout
    assert (snapshot(study), {path: path.stat().st_mtime_ns for path in study.rglob("*")}) == before
    assert said.startswith("Verified: 0 findings, 0 warnings.\nChecked: seal, external, chains")
    assert f"Seal hash: {seal_hash(study)}" in said
    assert "provider's own records" in said
    assert "not signed" in said


@pytest.mark.gate("seal")
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda log: append(log, "\n"), "has changed"),
        (lambda log: log.write_bytes(b"".join(log.read_bytes().splitlines(True)[:-2])), "has changed"),
        (lambda log: log.unlink(), "is missing"),
        (lambda log: shutil.copy(log, log.with_name("first.jsonl.bak")), "never sealed"),
    ],
    ids=["a byte", "a lost tail", "missing", "stray"],
)
def test_evidence_that_is_not_as_sealed_is_named(study, spoil, message):
    log = first_log(study)
    spoil(log)
    finding = only_finding(study, "--only", "seal")
    assert finding["file"].startswith(log.relative_to(study).as_posix())
    assert message in finding["message"]


def test_line_ends_changed_by_git_are_recognised(study):
    first_log(study).write_bytes(first_log(study).read_bytes().replace(b"\n", b"\r\n"))
    assert ".gitattributes" in only_finding(study, "--only", "seal")["fix"]


def test_a_forged_seal_is_caught_by_the_hash_that_a_reader_holds(study):
    held = seal_hash(study)
    append(first_log(study), "\n")
    forge_the_seal(study)
    assert findings(study, "--only", "seal") == []
    finding = only_finding(study, "--only", "chains", "--expect-seal", held)
    assert (finding["gate"], finding["expected"]) == ("seal", f"seal hash {held}")


@pytest.mark.gate("chains")
def test_an_edited_ledger_is_caught_at_its_line_even_under_a_forged_seal(study):
    edit(first_log(study), '"cache_read":10000', '"cache_read":10001')
    forge_the_seal(study)
    finding = only_finding(study, "--only", "seal,chains")
    assert (finding["gate"], finding["line"]) == ("chains", 7)


@pytest.mark.gate("extract-hash")
def test_an_edited_extract_is_caught_by_its_own_hash(tmp_path, study):
    body = {"corpusLabel": "c", "runs": [{"billed": {"messageCalls": 3}, "runId": "x"}], "version": 1}
    stated = hashlib.sha256(json.dumps(body, separators=(",", ":")).encode()).hexdigest()
    (tmp_path / "extract.json").write_text(json.dumps({**body, "extractSha256": stated}))
    run("seal", "-C", study, tmp_path / "extract.json")
    assert findings(study, "--only", "extract-hash") == []
    edit(next(study.glob("data/sealed/data/*/extract.json")), '"messageCalls": 3', '"messageCalls": 2')
    forge_the_seal(study)
    finding = only_finding(study, "--only", "seal,chains,extract-hash")
    assert (finding["gate"], finding["expected"]) == ("extract-hash", f"SHA-256 {stated}")


@pytest.mark.gate("runs")
@pytest.mark.gate("costs")
def test_a_run_in_no_arm_and_a_cost_that_differs_must_be_accounted_for(tmp_path, study, monkeypatch):
    leave_only_tables(monkeypatch, study)
    pilot = write_ledger(tmp_path / "pilot", "pilot", arm="other")
    run(
        "seal",
        "-C",
        study,
        pilot,
        write_ledger(tmp_path / "dear", "dear", turns=1, usd=0.150002, arm="short"),
    )
    stray, dear = findings(study, "--only", "runs,costs")
    assert (stray["gate"], stray["found"]) == ("runs", "the arm 'other'")
    assert (dear["gate"], dear["line"], dear["found"]) == ("costs", 4, "$0.150002 recorded")
    assert dear["expected"].startswith("$0.15 ")
    append(study / "study.toml", '[[excluded]]\nrun = "pilot"\nreason = "a trial of the harness"\n')
    append(study / "study.toml", f'[[allow]]\nfinding = "{dear["id"]}"\nreason = "a surcharge"\n')
    append(
        study / "study.toml",
        '[runs.best]\nid = "frist"\n[[excluded]]\nrun = "gone"\nreason = "r"\n[arms.none]\n',
    )
    assert [
        (found["message"].split()[0], found["found"]) for found in findings(study, "--only", "runs,costs")
    ] == [
        ("[runs.best]", "none; the nearest is 'first'"),
        ("[[excluded]]", "none"),
        ("[arms.none]", "none"),
    ]


@pytest.mark.gate("values")
def test_changed_evidence_reads_as_the_conclusions_that_moved(tmp_path, study):
    shorter = write_ledger(tmp_path / "first.jsonl", "first", turns=3, arm="long")
    first_log(study).write_bytes(shorter.read_bytes())
    found = findings(study)
    assert {"seal", "values", "drift", "receipt", "claims"} <= {finding["gate"] for finding in found}
    moved = {finding["message"]: finding for finding in found if finding["gate"] == "values"}
    bill = moved["`arms.long.usd` has moved from $0.66 to $0.48"]
    assert (bill["file"], bill["line"]) == ("paper/paper.md", 3)
    assert bill["expected"] == "“The long session cost $0.48 and the short session cost $0.31.”"
    assert moved["`totals.usd` has moved from $0.97 to $0.79"]["file"] == "site/story.md"
    assert "the claim `arms.long.usd > 2 * arms.short.usd` has moved from true to false" in moved
    assert not any(message.startswith("`arms.short.usd") for message in moved)


@pytest.mark.gate("build")
def test_a_step_that_fails_is_listed_with_all_the_other_findings(study):
    append(study / "paper/paper.md", "\n{{ arms.nothing.usd }}\n")
    (study / "figures/stray.txt").touch()
    verdict = json.loads(run("verify", "-C", study, "--json", "--only", "drift", expect=1).stdout)
    assert "paper/paper.md could not be set, so the gates on prose did not read it" in verdict["notes"]
    found = {(finding["gate"], finding["file"]) for finding in verdict["findings"]}
    assert found == {("build", "paper/paper.md"), ("drift", "figures/stray.txt")}


def test_gates_that_need_a_rebuild_say_so_when_there_can_be_none(study):
    append(study / "data/rates.toml", "not toml")
    verdict = json.loads(run("verify", "-C", study, "--json", expect=1).stdout)
    assert verdict["not_checked"]["drift"] == "the study could not be rebuilt"
    assert {"seal", "privacy"} <= set(verdict["checked"])
    assert [finding["gate"] for finding in verdict["findings"]] == ["build", "receipt"]


@pytest.mark.gate("drift")
@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("data/derived/runs.csv", "0.31", "0.13", "column `usd`, row 2 (run second)"),
        ("paper/index.html", "ran up", "rang up", "the words differ"),
        ("figures/cost_anatomy.svg", ">$0.66", ">$0.99", "the words differ"),
        ("figures/cost_anatomy.svg", "<path ", '<path id="changed" ', "the markup differs"),
        ("figures/cost_anatomy.vl.json", "vega-lite/", "vega-light/", "the value at `/$schema`"),
    ],
)
def test_drift_says_what_differs(study, name, old, new, message):
    edit(study / name, old, new)
    finding = only_finding(study)
    assert (finding["gate"], finding["file"]) == ("drift", name)
    assert message in finding["message"]
    assert old.strip(">") in finding["expected"]
    assert new.strip("> ").replace('"', '\\"') in finding["found"]


def test_missing_and_stray_files_are_named(study):
    (study / PNG).rename(study / "figures/old.png")
    assert [(found["file"], found["found"]) for found in findings(study)] == [
        (PNG, "nothing"),
        ("figures/old.png", "a stray file"),
    ]


@pytest.mark.gate("receipt")
def test_a_source_that_changed_since_the_build_is_named_by_the_receipt(study):
    append(study / "study.toml", "# A comment changes no output.\n")
    assert (
        only_finding(study, "--only", "receipt")["message"] == "study.toml has changed since the last build"
    )


def as_if_built_elsewhere(study, toolchain=True):
    """Make the receipt vouch for the PNG and the PDF as they now are."""
    receipt = json.loads((study / "data/receipt.json").read_bytes())
    receipt["outputs"] |= {
        name: hashlib.sha256((study / name).read_bytes()).hexdigest() for name in (PNG, PDF)
    }
    receipt["toolchain"] |= {"zlib": "0.1"} if toolchain else {}
    (study / "data/receipt.json").write_text(json.dumps(receipt, indent=2) + "\n")


def resave_pictures(study):
    Image.open(io.BytesIO((study / PNG).read_bytes())).save(study / PNG, compress_level=1)
    with pikepdf.open(io.BytesIO((study / PDF).read_bytes())) as pdf:
        pdf.save(study / PDF, compress_streams=False, linearize=True)


def test_pictures_from_another_toolchain_pass_by_their_pixels_unless_strict(study):
    resave_pictures(study)
    as_if_built_elsewhere(study, toolchain=False)
    assert [found["file"] for found in findings(study)] == [PDF, PNG]
    as_if_built_elsewhere(study)
    said = run("verify", "-C", study).stdout
    assert all(f"{name} is from another toolchain: its pixels and text match" in said for name in (PNG, PDF))
    assert [found["file"] for found in findings(study, "--strict")] == [PDF, PNG]


def test_another_toolchain_excuses_neither_a_speck_nor_other_words(study):
    picture = Image.open(io.BytesIO((study / PNG).read_bytes())).convert("RGB")
    ImageDraw.Draw(picture).rectangle((2, 2, 3, 3), "black")
    picture.save(study / PNG)
    shutil.copy(study / "figures/window_trace.pdf", study / PDF)
    as_if_built_elsewhere(study)
    assert [found["message"] for found in findings(study)] == [
        "the words on page 1 differ",
        "the picture looks different",
    ]


def test_only_says_what_it_left_out_and_bad_arguments_exit_2(study):
    said = run("verify", "-C", study, "--only", "seal", "--only", "chains").stdout
    assert "Verified in part" in said
    assert "Checked: seal, chains.\nNot checked (left out by --only): external, " in said
    assert "The gates are seal, " in run("verify", "-C", study, "--only", "sael", expect=2).stderr
    assert "64 hexadecimal" in run("verify", "-C", study, "--expect-seal", "", expect=2).stderr


def test_in_actions_findings_are_annotations_and_a_file_name_cannot_forge_one(study, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(study.parent))
    edit(study / "data/derived/runs.csv", "0.31", "0.13")
    (study / "figures/a,\n::error::b").touch()
    result = run("verify", "-C", study, expect=1)
    assert [line.split("::")[1] for line in result.stderr.splitlines()] == [
        "error file=study/data/derived/runs.csv,line=3,title=ledgerpress drift",
        "error file=study/figures/a%2C%0A%3A%3Aerror%3A%3Ab,title=ledgerpress drift",
    ]
    assert "\n::" not in result.stdout
