"""A claim is the one way into `running`."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from ccbridge.core import locks
from jobs import lifecycle
from jobs.models import Job, Run, Status
from jobs.queue import holds
from jobs.queue.plan import find_terminals, plan, record_wait
from repos.settings import settings_of


def claim(job_id: int) -> Run | None:
    """Starts a Run if it is this job's turn. Call it only under the job's file lock."""
    terminals = find_terminals()
    # The file lock serialises claims on PostgreSQL, where a transaction alone would not.
    with locks.locked("claim"), transaction.atomic():
        job = lifecycle.locked_job(job_id)
        if job.status != Status.QUEUED:
            return None
        if waiting := plan(terminals)[job]:
            record_wait(job, waiting)
            return None
        lifecycle.move(job_id, leaving=[Status.QUEUED], to=Status.RUNNING)
        holds.note_probe()
        return Run.objects.create(job=job, number=job.runs.count() + 1, deadline=deadline_for(job))


def deadline_for(job: Job) -> datetime:
    return timezone.now() + timedelta(minutes=settings_of(job.repo).wall_clock_minutes)
