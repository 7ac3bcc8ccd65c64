import pytest

from support.browser import open_tab, visit  # noqa: F401
from support.story import built_story, rows_of


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    return built_story(tmp_path_factory)


@pytest.fixture(scope="session")
def derived(story):
    """The rows of a table in data/derived/ that meet some conditions."""
    return lambda table, **where: rows_of(story / "data/derived" / f"{table}.csv", **where)


@pytest.fixture(scope="module")
def _shared_tab(request, story):
    return open_tab(request, story / "site/index.html", reduced_motion="reduce")


@pytest.fixture
def page(_shared_tab):
    """The story on a wide screen, holding still. A module's tests share it."""
    yield _shared_tab.page
    assert _shared_tab.errors == []
    assert _shared_tab.outside_requests == []
