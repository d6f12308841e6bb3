"""This module finds the jobs that need a runner."""

from django.db import transaction
from django.utils import timezone

from ccbridge.core import locks
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language, translations_of
from jobs import alerts, lifecycle, wakeups
from jobs.models import ACTIVE, EventKind, FailType, Job, Run, RunStatus, Status
from jobs.queue.plan import find_terminals, plan, record_wait, unmet_dependencies


def jobs_needing_runner() -> list[int]:
    """Returns the running jobs whose runner has died, then the queued ones that may start and have none."""
    active = dict(Job.objects.here().filter(status__in=ACTIVE).values_list("pk", "status"))
    job_ids = [job_id for job_id, status in active.items() if status == Status.RUNNING]
    if Status.QUEUED in active.values():
        with in_owners_language():
            _fail_orphaned_dependents()
            job_ids += [job_id for job_id in startable_jobs() if not wakeups.notify_runner(job_id)]
    return [job_id for job_id in job_ids if not locks.is_held(wakeups.runner_name(job_id))]


def startable_jobs() -> list[int]:
    """Returns the queued jobs that may start, and records why each of the others waits."""
    startable = []
    for job, waiting in plan(find_terminals()).items():
        if waiting:
            record_wait(job, waiting)
        else:
            startable.append(job.pk)
    return startable


def _fail_orphaned_dependents() -> None:
    for job_id, awaited_id, status in unmet_dependencies():
        if status == Status.CANCELLED:
            reason = _("Job %(id)s, which this one depends on, was cancelled; reply to run it anyway.")
            _fail(job_id, reason % {"id": awaited_id})


@transaction.atomic
def _fail(job_id: int, reason: str) -> None:
    outcome = {"fail_type": FailType.DEPENDENCY, "error": reason, "unread": True}
    if lifecycle.move(job_id, leaving=[Status.QUEUED], to=Status.FAILED, **outcome):  # type: ignore[arg-type]
        lifecycle.log(job_id, EventKind.ERROR, reason)
        job = lifecycle.get_job(job_id)
        run = Run.objects.create(
            job=job,
            number=job.runs.count() + 1,
            status=RunStatus.FAILED,
            fail_type=FailType.DEPENDENCY,
            reason=reason,
            translations=translations_of(reason),
            ended_at=timezone.now(),
        )
        alerts.alert_run_ended(job, run)
