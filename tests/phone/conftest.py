import pytest
from django.test import Client

from ccbridge.web.login.links import ensure_owner
from tests.support.browser import browser, log_in, open_phone  # noqa: F401


@pytest.fixture
def owner(db):
    """A test client that is logged in."""
    client = Client()
    client.force_login(ensure_owner(), backend="django.contrib.auth.backends.ModelBackend")
    return client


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
