"""A claim is the one way into `running`."""

from django.db import transaction

from ccbridge.core import locks
from jobs import lifecycle
from jobs.models import Run, Status
from jobs.queue import holds, wall_clock
from jobs.queue.plan import Conditions, find_terminals, plan, record_wait


def claim(job_id: int) -> Run | None:
    """Starts a Run if it is this job's turn. Call it only under the job's file lock."""
    terminals = find_terminals()
    # The file lock serialises this machine's claims on PostgreSQL, where a transaction alone would not.
    with locks.locked("claim"), transaction.atomic():
        job = lifecycle.locked_job(job_id)
        if job.status != Status.QUEUED or not job.is_here:
            return None
        conditions = Conditions.read()
        if waiting := plan(terminals, conditions)[job]:
            record_wait(job, waiting)
            return None
        lifecycle.move(job_id, leaving=[Status.QUEUED], to=Status.RUNNING)
        job.status = Status.RUNNING
        holds.note_probe(job, conditions.holds)
        time_limit = wall_clock.fields_for(wall_clock.full_seconds(job, conditions.defaults))
        return Run.objects.create(job=job, number=job.runs.count() + 1, **time_limit)
