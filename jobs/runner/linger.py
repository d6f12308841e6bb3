"""After its Run a runner lingers for a while, with Claude Code open for a quick reply."""

import time

from django.conf import settings

from ccbridge.core import locks, paths
from jobs import wakeups
from jobs.models import Job, Status
from repos.settings import settings_of

MAX_LINGERING = 3


class Linger:
    """Remembers how things stood when a Run ended, and tells when the runner should leave."""

    def __init__(self, job: Job) -> None:
        self._until = time.monotonic() + settings.LINGER_SECONDS
        self._configuration = _configuration(job)
        self._merges = job.merges.count()

    def is_over(self, job: Job) -> bool:
        return (
            time.monotonic() >= self._until
            or job.closed
            or job.status == Status.CANCELLED
            or job.merges.count() != self._merges
            or _configuration(job) != self._configuration
            or _was_asked_to_leave(job)
            or _too_many_linger(job)
        )


def _configuration(job: Job) -> object:
    claude_env = paths.claude_env()
    return settings_of(job.repo), claude_env.exists() and claude_env.stat().st_mtime_ns


def _was_asked_to_leave(job: Job) -> bool:
    request = paths.run_file(f"{wakeups.runner_name(job.pk)}.leave")
    if asked := request.exists():
        request.unlink(missing_ok=True)
    return asked


def _too_many_linger(job: Job) -> bool:
    newer = Job.objects.here().filter(status_at__gt=job.status_at).exclude(status=Status.RUNNING)
    ids = newer.order_by("-status_at").values_list("pk", flat=True)[:100]
    return sum(locks.is_held(wakeups.runner_name(pk)) for pk in ids) >= MAX_LINGERING
