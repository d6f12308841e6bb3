import pytest

from tests.support.browser import browser, log_in, open_phone  # noqa: F401


@pytest.fixture
def repo(make_repo):
    return make_repo()


@pytest.fixture
def visit(live_server, owner, open_phone):  # noqa: F811
    """Opens a path on a phone that is logged in."""

    def open_path(path, **options):
        page = open_phone(**options)
        log_in(page, live_server.url, owner)
        page.goto(live_server.url + path)
        return page

    return open_path
