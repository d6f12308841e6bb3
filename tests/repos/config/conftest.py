from pathlib import Path

import pytest

from repos.settings import repo_named, settings_of
from tests.support.commands import run
from tests.support.helpers import init_checkout


@pytest.fixture
def home(db):
    """Returns the scratch HOME, with the checkouts ~/app and ~/lib."""
    for name in ("app", "lib"):
        init_checkout(Path.home() / name, files={})
    return Path.home()


@pytest.fixture
def load(home):
    """Imports text or bytes as ~/repos.toml, and returns what the command prints."""

    def load(content):
        file = home / "repos.toml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return run("import_config", file)

    return load


@pytest.fixture
def in_effect(db):
    return lambda name="app": settings_of(repo_named(name))
