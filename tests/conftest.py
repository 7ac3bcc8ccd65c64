import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from ledgerpress.readers.discovery import formats
from support import PATIENCE_S


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Keep the loose-log cache, and the CI's annotations, out of the real ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("GITHUB_ACTIONS", raising=False)
        yield


@pytest.fixture(autouse=True, scope="session")
def wide_terminal():
    """Tables wrap at the edge of the terminal that the tests were started in."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", "1000")
        yield


@pytest.fixture(autouse=True, scope="session")
def no_real_logs(tmp_path_factory):
    """No test, nor any fixture that tests share, can find the logs of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        # The browser stays where it was installed.
        caches = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
        patch.setenv(
            "PLAYWRIGHT_BROWSERS_PATH",
            os.environ.get("PLAYWRIGHT_BROWSERS_PATH", str(caches / "ms-playwright")),
        )
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        for variable in {place.variable for kind in formats().values() for place in kind.usual} - {None}:
            patch.delenv(variable, raising=False)
        yield


@pytest.fixture(autouse=True, scope="session")
def no_short_waits():
    """A busy machine could run past these limits. The tests of a limit set their own."""
    with pytest.MonkeyPatch.context() as patch:
        for limit in ("relay.server._RECORD_S", "relay.connections._STALE_S", "lab.sandbox._WALL_PER_CPU_S"):
            patch.setattr(f"ledgerpress.{limit}", PATIENCE_S)
        yield


@pytest.fixture(autouse=True)
def home(no_real_logs):
    """An empty home of the test's own."""
    with pytest.MonkeyPatch.context() as patch:
        folder = Path(tempfile.mkdtemp(dir=os.environ["HOME"]))
        patch.setenv("HOME", str(folder))
        yield folder


def pytest_configure():
    """A shell starts background jobs with Ctrl-C ignored, and the tests that send it would wait for ever."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The few tests that build whole studies go first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("project", "building", "explainer"))
