from pathlib import Path

import pytest


@pytest.fixture
def home(data_dir):
    return data_dir.parent / "home"


@pytest.fixture
def key(data_dir):
    (data_dir / "claude.env").write_text("ANTHROPIC_API_KEY=dummy\n")


@pytest.fixture
def repo(make_repo, key):
    return make_repo(sandbox=True)


@pytest.fixture
def checkout(repo):
    return Path(repo.path)


@pytest.fixture(params=[True, False], ids=["sandboxed", "control"])
def sandboxed(request):
    """A guard test proves something only if, without the sandbox, the same commands get through."""
    return request.param
