import os
import time

import pytest

from jobs.human_queue import file_request, sync, sync_queue_files
from jobs.models import Decision
from repos.settings import settings_of


class Queue:
    """A repo's human queue, as a job and the owner use it."""

    def __init__(self, repo, job):
        self.repo, self.job = repo, job
        self.path = settings_of(repo).human_queue
        self.rejected = settings_of(repo).rejected_requests

    def ask(self, key="sign", title="Sign the contract", **changes):
        arguments = {"why": "The label needs it", "steps": ["Print it", "Post it"], "minutes": 5, **changes}
        return file_request(self.job, {"key": key, "title": title, **arguments})

    @property
    def text(self):
        return self.path.read_bytes().decode()

    def save(self, text, seconds_ago=10):
        """As the owner's editor would, followed by a sweep."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(text if isinstance(text, bytes) else text.encode())
        os.utime(self.path, (time.time() - seconds_ago,) * 2)
        sync_queue_files()

    def edit(self, old, new):
        assert old in self.text
        self.save(self.text.replace(old, new))

    def request(self, key="sign"):
        return Decision.objects.requests().get(repo=self.repo, key=key)

    def states(self):
        return list(Decision.objects.requests().filter(repo=self.repo).values_list("key", "status", "answer"))


@pytest.fixture
def fresh_sweep(monkeypatch):
    monkeypatch.setattr(sync, "_file_states", {})
    monkeypatch.setattr(sync, "QUIET_SECONDS", 0)


@pytest.fixture
def make_queue(make_repo, make_job, fresh_sweep):
    def make(**options):
        repo = make_repo(**{"daily_request_limit": 5, **options})
        return Queue(repo, make_job(repo))

    return make


@pytest.fixture
def queue(make_queue):
    return make_queue()
