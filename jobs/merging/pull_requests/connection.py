"""Connects a job to its repo's remote and forge."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from ccbridge.core import locks
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from jobs.models import Job
from repos.forges import Forge, open_forge
from repos.git.checkout import open_checkout
from repos.git.remotes import Remote
from repos.settings import settings_of

_LOCK_SECONDS = 120


class Connection:
    def __init__(self, job: Job) -> None:
        self.settings = settings_of(job.repo)
        self.git = open_checkout(self.settings)
        self.remote = Remote(self.git, job.base_branch)

    @cached_property
    def forge(self) -> Forge:
        return open_forge(self.settings, self.remote)


@contextmanager
def pull_request_lock(job_id: int) -> Iterator[None]:
    """Lets one process at a time open, update or poll a job's pull request."""
    if not (lock := locks.try_lock(f"pull-request-{job_id}", _LOCK_SECONDS)):
        raise Refusal("busy", _("Another change to this repo is still under way; try again in a minute."))
    with lock:
        yield
