"""A real Chromium for the tests of pages, with a record of everything that a page should not do.

Import the `visit` fixture into a test module (`from support.browser import visit  # noqa: F401`):

    def test_page(visit):
        tab = visit(path, width=360, color_scheme="dark")
        tab.page.click("button")
        assert tab.serious_findings() == []

Each visit fails its test if the page logged an error or asked for anything outside its own folder.
"""

import atexit
import functools
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Error, Page, sync_playwright

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def _start_chromium(playwright):
    path = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if path is None and not Path(playwright.chromium.executable_path).exists():
        install = [sys.executable, "-m", "playwright", "install", "chromium"]
        subprocess.run(install, capture_output=True, check=True, timeout=300)
    return playwright.chromium.launch(executable_path=path)


@functools.cache
def _launch():
    """The one browser of this process, or the reason that there is none."""
    playwright = sync_playwright().start()
    try:
        browser = _start_chromium(playwright)
    except (Error, subprocess.SubprocessError) as error:
        playwright.stop()
        return str(error).splitlines()[0]
    atexit.register(playwright.stop)
    atexit.register(browser.close)
    return browser


def chromium():
    browser = _launch()
    if isinstance(browser, str):
        message = f"no Chromium is on PATH and none could be installed, so pages are untested ({browser})"
        if os.environ.get("CI", "").lower() in ("1", "true"):
            pytest.fail(message)
        pytest.skip(message)
    return browser


@dataclass
class Tab:
    page: Page
    errors: list[str] = field(default_factory=list)
    outside_requests: list[str] = field(default_factory=list)

    def serious_findings(self):
        """What axe-core rates serious or critical, as "rule: element"."""
        violations = Axe().run(self.page).response["violations"]
        return [
            f"{violation['id']}: {node['html'][:160]}"
            for violation in violations
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]

    def sideways_scroll_px(self):
        return self.page.evaluate(
            "document.documentElement.scrollWidth - document.documentElement.clientWidth"
        )


def open_tab(target, width=1280, height=900, **context_options):
    """Open a file or a loopback URL. The options are Playwright's, such as `java_script_enabled`."""
    if isinstance(target, Path):
        url, home = target.resolve().as_uri(), target.resolve().parent.as_uri() + "/"
    else:
        url, home = target, "{0.scheme}://{0.netloc}/".format(urlsplit(target))
    context = chromium().new_context(viewport={"width": width, "height": height}, **context_options)
    context.set_default_timeout(30_000)
    tab = Tab(context.new_page())

    def is_outside(address):
        return not address.startswith((home, "data:", "blob:"))

    def refuse(route):
        tab.outside_requests.append(route.request.url)
        route.abort()

    context.route(is_outside, refuse)
    tab.page.on("console", lambda message: message.type == "error" and tab.errors.append(message.text))
    tab.page.on("pageerror", lambda error: tab.errors.append(str(error)))
    tab.page.goto(url)
    return tab


@pytest.fixture
def visit():
    tabs = []

    def opened(target, **options):
        tabs.append(open_tab(target, **options))
        return tabs[-1]

    yield opened
    for tab in tabs:
        tab.page.context.close()
    assert [error for tab in tabs for error in tab.errors] == []
    assert [url for tab in tabs for url in tab.outside_requests] == []
