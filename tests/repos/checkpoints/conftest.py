from pathlib import Path

import pytest

from tests.support.helpers import write

TRACKED = {".gitignore": ".env\n*.wav\nbuild/\n", "lyrics.txt": "one\n", "notes.txt": "two\n"}
OWNERS = {".env": "SECRET=1\n", "lyrics.txt": "unsaved\n", "takes/1.wav": "take one", "draft.txt": "draft\n"}


@pytest.fixture
def repo(make_repo):
    repo = make_repo(files=TRACKED, mode="direct")
    write(repo.path, OWNERS)
    return repo


@pytest.fixture
def checkout(repo):
    return Path(repo.path)


@pytest.fixture
def job(repo, make_job):
    return make_job(repo, status="done")
