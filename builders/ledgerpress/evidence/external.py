"""Evidence that a study names by URL and SHA-256, because it may not be redistributed."""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ledgerpress.errors import InputError
from ledgerpress.evidence.bag import Fault
from ledgerpress.files import inside, sha256_file
from ledgerpress.progress import progress
from ledgerpress.study import CONFIG_FILE, EXTERNAL_DIR, External, Study

_TIMEOUT_S = 30


@dataclass(frozen=True)
class Located:
    """`sha256` is of the file at `path`, or None if there is none."""

    path: Path
    sha256: str | None
    fault: Fault | None = None


def declared_files(study: Study) -> dict[str, External]:
    """Each declaration, by the path from the study's root at which its file belongs."""
    declared: dict[str, External] = {}
    for external in study.config.external:
        try:
            address = urlsplit(external.url)
        except ValueError:
            address = None
        if address is None or address.scheme not in ("http", "https"):
            cause = f"the external URL {external.url!r} is not a web address"
            raise InputError(
                cause, "Give an https URL, or add a local file with `ledgerpress seal`", CONFIG_FILE
            )
        file = external.file or unquote(address.path.rpartition("/")[2])
        folder = study.path(EXTERNAL_DIR)
        if inside(folder, file, CONFIG_FILE).resolve() == folder.resolve():
            raise InputError(f"{external.url} ends in no file name", 'Add file = "NAME" to it', CONFIG_FILE)
        name = Path(os.path.normpath(folder / file)).relative_to(study.root).as_posix()
        if name in declared:
            raise InputError(f"two externals are both {name}", 'Give one of them file = "NAME"', CONFIG_FILE)
        declared[name] = external
    return declared


def locate(study: Study, name: str, external: External, fetch: bool, into_study: bool) -> Located:
    """Find or download the file, and hash it. One that is there is never replaced, even if it is wrong."""
    path, wanted = study.path(name), external.sha256.lower()
    if not path.exists():
        failure: str | None = "no file"
        if fetch:
            path = path if into_study else _user_cache() / wanted / path.name
            failure = _download(external.url, wanted, path)
        if failure:
            fix = f"Download {external.url} and save it as {name}"
            cause = "the external evidence is not here" + (" and could not be fetched" if fetch else "")
            return Located(path, None, Fault("external", name, cause, f"SHA-256 {wanted}", failure, fix))
    found = sha256_file(path)
    if found == wanted:
        return Located(path, found)
    cause = f"the file is not the one that {CONFIG_FILE} declares"
    fix = "Delete it so that it is downloaded again, or put the declared file there"
    return Located(path, found, Fault("external", name, cause, f"SHA-256 {wanted}", f"SHA-256 {found}", fix))


def _user_cache() -> Path:
    import pooch

    return Path(pooch.os_cache("ledgerpress"), "external")


def _download(url: str, sha256: str, path: Path) -> str | None:
    """Returns what went wrong, if anything. Only a download with the right hash is kept."""
    import pooch
    import requests

    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_S, chunk_size=2**20)
    try:
        with progress(f"Downloading {path.name}"):
            pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
    except requests.HTTPError as error:
        return f"HTTP status {getattr(error.response, 'status_code', 'unknown')}"
    except requests.RequestException:
        return "no connection to the server"
    except ValueError:
        return "other bytes at that address"
    return None
