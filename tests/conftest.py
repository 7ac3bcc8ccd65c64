import pytest


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Keep the loose-log cache, and the CI's annotations, out of the real ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("GITHUB_ACTIONS", raising=False)
        yield


def pytest_collection_modifyitems(items):
    """The few tests that build whole studies go first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("project", "building", "explainer"))
