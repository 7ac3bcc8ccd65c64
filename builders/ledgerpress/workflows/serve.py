"""Preview a study on loopback, building it again whenever a source is saved."""

from __future__ import annotations

import contextlib
import errno
import json
import mimetypes
import secrets
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import watchfiles

from ledgerpress.build.layout import READING_EDITION, built_files, source_files
from ledgerpress.build.receipt import read_receipt
from ledgerpress.errors import InputError, LedgerpressError
from ledgerpress.press.site.live import EVENTS_PATH, live_page
from ledgerpress.study import (
    CONFIG_FILE,
    EXTERNAL_DIR,
    RECEIPT_FILE,
    SEALED_DIR,
    STORY_FILE,
    Study,
    load_study,
)
from ledgerpress.workflows.build import build

DEFAULT_PORT = 8000

_LOOPBACK = "127.0.0.1"
_HOST_NAMES = (_LOOPBACK, "localhost")
_SITE_PAGE = "site/index.html"
_RECHECK_MS = 1000
_HEARTBEAT_S = 15
# The system's own table of types differs by machine, and can give scripts one that browsers refuse.
_TYPES = mimetypes.MimeTypes()


@dataclass(frozen=True)
class _State:
    """`build_id` changes whenever the pages may have. `files` is all that may be served."""

    build_id: str = ""
    building: bool = False
    error: str | None = None
    files: frozenset[str] = frozenset()
    stopped: bool = False


class _Server(ThreadingHTTPServer):
    def __init__(self, root: Path, port: int) -> None:
        super().__init__((_LOOPBACK, port), _Handler)
        self.root = root
        self.state = _State()
        self.changed = threading.Condition()

    def publish(self, state: _State) -> None:
        with self.changed:
            self.state = state
            self.changed.notify_all()

    def next_state(self, seen: _State | None) -> _State:
        with self.changed:
            self.changed.wait_for(lambda: self.state is not seen, _HEARTBEAT_S)
            return self.state

    def read(self, name: str) -> bytes | None:
        path = self.root / name
        with contextlib.suppress(OSError):
            if name in self.state.files and path.resolve() == path:
                return path.read_bytes()
        return None


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        # A browser that has gone, as it does at every reload, is no fault.
        with contextlib.suppress(ConnectionError):
            self._answer(unquote(self.path.partition("?")[0]))

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """The terminal is kept for the builds."""

    def _answer(self, path: str) -> None:
        # Another site can point its own name at loopback, but the browser then sends that name.
        if self.headers.get("Host", "").lower().partition(":")[0] not in _HOST_NAMES:
            self._send(HTTPStatus.FORBIDDEN, b"This preview answers only as localhost or 127.0.0.1.\n")
        elif path == EVENTS_PATH:
            self._stream_builds()
        elif path in ("/", "/site", "/paper"):
            to_site = path != "/paper" and (self.server.root / STORY_FILE).exists()
            self._send(HTTPStatus.FOUND, b"", location="/site/" if to_site else "/paper/")
        else:
            self._send_file(path.removeprefix("/") + ("index.html" if path.endswith("/") else ""))

    def _send_file(self, name: str) -> None:
        state = self.server.state
        content = self.server.read(name)
        if name in (_SITE_PAGE, READING_EDITION):
            self._send(HTTPStatus.OK, live_page(content, state.build_id, state.error), "text/html")
        elif content is None:
            self._send(HTTPStatus.NOT_FOUND, b"Only built files are served, and this is not one.\n")
        else:
            self._send(HTTPStatus.OK, content, _TYPES.guess_type(name)[0] or "application/octet-stream")

    def _begin(self, status: HTTPStatus, content_type: str) -> None:
        self.send_response(status)
        self.send_header(
            "Content-Type", content_type + ("; charset=utf-8" if content_type.startswith("text/") else "")
        )
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")

    def _send(
        self, status: HTTPStatus, content: bytes, content_type: str = "text/plain", location: str = ""
    ) -> None:
        self._begin(status, content_type)
        self.send_header("Content-Length", str(len(content)))
        if location:
            self.send_header("Location", location)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def _stream_builds(self) -> None:
        self._begin(HTTPStatus.OK, "text/event-stream")
        self.end_headers()
        state = None
        while self.command != "HEAD" and not (state := self.server.next_state(state)).stopped:
            news = json.dumps({"build": state.build_id, "building": state.building})
            self.wfile.write(f"data: {news}\n\n".encode())


def serve(
    folder: Path = Path(),
    port: int | None = None,
    *,
    on_listening: Callable[[str], object] = print,
    on_build: Callable[[str | None], object] = lambda _error: None,
    stop: threading.Event | None = None,
) -> None:
    """Serve until `stop` is set or the process is interrupted.

    `on_listening` is given the address, and `on_build` each build's error or None.
    With no `port`, it is 8000 if that is free, and otherwise any free one.
    """
    study = load_study(folder)
    with _listen(study.root, port) as server:
        server.publish(_State(secrets.token_hex(8), building=True, files=_servable(study)))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            on_listening(f"http://{_LOOPBACK}:{server.server_port}/")
            for latest in _saves(study, stop or threading.Event()):
                server.publish(replace(server.state, building=True))
                error = _build(latest.root)
                server.publish(_State(secrets.token_hex(8), error=error, files=_servable(latest)))
                on_build(error)
        finally:
            server.publish(_State(stopped=True))
            server.shutdown()


def _listen(root: Path, port: int | None) -> _Server:
    try:
        return _Server(root, DEFAULT_PORT if port is None else port)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _Server(root, 0)
        raise InputError(
            f"cannot listen on port {port} ({error.strerror})", "Choose another with --port"
        ) from None


def _build(root: Path) -> str | None:
    try:
        build(root)
    except (LedgerpressError, OSError) as error:
        return str(error)
    except Exception:
        # A study's own chart is code that its author is editing, and the preview has to outlive it.
        return traceback.format_exc()
    return None


def _servable(study: Study) -> frozenset[str]:
    """What a build wrote. The receipt can be edited, so it admits nothing outside the built folders."""
    try:
        return frozenset(read_receipt(study.path(RECEIPT_FILE)).outputs.keys() & built_files(study))
    except (InputError, OSError):
        return frozenset()


def _saves(study: Study, stop: threading.Event) -> Iterator[Study]:
    """Yield the study at once, and again after each change to its sources or evidence."""
    seen = None
    while not stop.is_set():
        with contextlib.suppress(InputError, OSError):
            study = load_study(study.root)
        if (stamps := _stamps(study)) != seen:
            seen = stamps
            yield study
            continue
        # An event only prompts a look at the stamps: the build's own writes then start nothing, and the
        # timeout catches what a watcher cannot, such as a new folder or a save on a network drive.
        _wait_for_change({study.root, *(path.parent for path in stamps)}, stop)


def _wait_for_change(folders: set[Path], stop: threading.Event) -> None:
    changes = watchfiles.watch(
        *folders, recursive=False, stop_event=stop, rust_timeout=_RECHECK_MS, yield_on_timeout=True
    )
    try:
        with contextlib.closing(changes):
            next(changes, None)
    except OSError:
        # A folder has just gone, or the system allows no more watchers.
        stop.wait(_RECHECK_MS / 1000)


def _stamps(study: Study) -> dict[Path, tuple[int, int]]:
    paths = [
        study.root / CONFIG_FILE,
        *(study.root / SEALED_DIR).glob("*.txt"),
        *(study.root / EXTERNAL_DIR).glob("*"),
    ]
    with contextlib.suppress(InputError, OSError):
        paths += [study.root / name for name in source_files(study)]
    stamps = {}
    for path in paths:
        with contextlib.suppress(OSError):
            status = path.stat()
            stamps[path] = (status.st_mtime_ns, status.st_size)
    return stamps
