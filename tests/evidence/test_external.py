import functools
import hashlib
import socket
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from ledgerpress.errors import InputError
from ledgerpress.evidence.inventory import inventory
from ledgerpress.study import load_study
from support.ledgers import write_ledger
from support.studies import append, empty_study, findings, snapshot


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def log(tmp_path):
    return write_ledger(tmp_path / "served" / "log.jsonl", "run")


@pytest.fixture
def server(log):
    class Counting(SimpleHTTPRequestHandler):
        def log_request(self, *_arguments):
            served.hits += 1

    with HTTPServer(("127.0.0.1", 0), functools.partial(Counting, directory=log.parent)) as served:
        served.hits, served.url = 0, f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def declaring(tmp_path, url, log, more=""):
    sha256 = hashlib.sha256(log.read_bytes()).hexdigest().upper()
    return load_study(
        empty_study(tmp_path / "study", f'[[external]]\nurl = "{url}"\nsha256 = "{sha256}"\n{more}')
    )


def test_it_is_downloaded_once_and_hashed_at_every_use(tmp_path, server, log):
    study = declaring(tmp_path, f"{server.url}/log.jsonl", log, 'arm = "a"')
    inventory(study)
    (file,) = inventory(study).files
    assert (file.name, file.arm, file.external, server.hits) == ("data/external/log.jsonl", "a", True, 1)
    assert file.path.read_bytes() == log.read_bytes()
    append(file.path, "\n")
    with pytest.raises(InputError, match=r"data/external/log\.jsonl: the file is not the one"):
        inventory(study)
    assert server.hits == 1


@pytest.mark.parametrize(("name", "cause"), [("other.jsonl", "other bytes"), ("gone", "HTTP status 404")])
def test_a_wrong_download_is_not_kept(tmp_path, server, log, name, cause):
    write_ledger(log.with_name("other.jsonl"), "other")
    study = declaring(tmp_path, f"{server.url}/{name}", log)
    with pytest.raises(InputError, match=cause):
        inventory(study)
    assert snapshot(study.root / "data/external") == {}


def test_offline_it_says_where_to_put_the_file_and_then_takes_it(tmp_path, log):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        study = declaring(tmp_path, f"http://127.0.0.1:{unanswered.getsockname()[1]}/log.jsonl", log)
        with pytest.raises(InputError, match=r"no connection.*save it as data/external/log\.jsonl"):
            inventory(study)
        log.rename(study.root / "data/external/log.jsonl")
        assert inventory(study).faults == []


@pytest.mark.gate("external")
def test_verify_fetches_without_writing_to_the_study_and_refuses_other_bytes(tmp_path, server, log):
    study = declaring(tmp_path, f"{server.url}/log.jsonl", log)
    before = snapshot(study.root)
    assert findings(study.root, "--only", "external,chains") == []
    assert snapshot(study.root) == before
    write_ledger(study.root / "data/external/log.jsonl", "another")
    (found,) = findings(study.root, "--only", "external,chains")
    assert (found["gate"], found["file"]) == ("external", "data/external/log.jsonl")


@pytest.mark.parametrize(
    ("path", "more", "cause"),
    [
        ("/log.jsonl", 'file = "../../../escape"', "leads outside"),
        ("/..%2F..%2Frates.toml", "", "leads outside"),
        ("/", "", "no file name"),
    ],
)
def test_a_declaration_cannot_lead_outside_its_folder(tmp_path, server, log, path, more, cause):
    with pytest.raises(InputError, match=cause):
        inventory(declaring(tmp_path, server.url + path, log, more))
    assert server.hits == 0


def test_a_local_file_is_not_an_address(tmp_path, log):
    with pytest.raises(InputError, match="not a web address"):
        inventory(declaring(tmp_path, log.as_uri(), log))
