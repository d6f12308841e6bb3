"""A Run's wall clock counts only the time for which a runner was at work on it.

`Run.seconds_left` is the record. `Run.deadline` is when that would be used up if nothing got in the way.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.utils import timezone

from ccbridge.core import version
from ccbridge.core.clock import Stopwatch
from jobs.models import Job, Run, RunStatus
from repos.models import RepoDefaults
from repos.settings import settings_of

_SAVE_SECONDS = 2


def full_seconds(job: Job, defaults: RepoDefaults | None = None) -> float:
    return settings_of(job.repo, defaults).wall_clock_minutes * 60


def fields_for(seconds: float) -> dict[str, Any]:
    """Returns the fields of a Run that has this long left."""
    return {"seconds_left": seconds, "deadline": timezone.now() + timedelta(seconds=seconds)}


def seconds_left(run: Run) -> float:
    if run.seconds_left is not None:
        return run.seconds_left
    if run.deadline is None:
        return full_seconds(run.job)
    # Release 0.1 stores only the deadline.
    return (run.deadline - timezone.now() + _possible_downtime(run)).total_seconds()


def _possible_downtime(run: Run) -> timedelta:
    """Returns the time from the Run's last event to the start of `serve`, which notices any later crash."""
    last = run.job.events.filter(by="", at__gt=run.started_at).order_by("seq").last()
    served_at = datetime.fromtimestamp(version.served_since() / 1e9, UTC)
    return max(served_at - (last.at if last else run.started_at), timedelta())


class Countdown:
    """Counts a Run's time down during one attempt."""

    def __init__(self, run: Run) -> None:
        self._run_id = run.pk
        self._at_start = self._saved = seconds_left(run)
        self._stopwatch = Stopwatch()

    def read(self) -> float:
        return self._at_start - self._stopwatch.read()

    def save(self) -> None:
        """Stores what is left every few seconds, for the attempt that follows a crash."""
        if (left := self.read()) <= self._saved - _SAVE_SECONDS:
            Run.objects.filter(pk=self._run_id, status=RunStatus.RUNNING).update(**fields_for(left))
            self._saved = left
