"""Finding runners for the jobs that may start. The task of the `sessions` cluster, and part of the sweep."""

import time
from typing import BinaryIO

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ccbridge.core import locks, processes
from ccbridge.core.language import in_owners_language
from jobs import alerts, lifecycle, wakeups
from jobs.models import EventKind, FailType, Job, Run, RunStatus, Status
from jobs.queue.plan import find_terminals, plan, record_wait, unmet_dependencies

_SPARES_HEAD_START_SECONDS = 3


def dispatch() -> None:
    with in_owners_language():
        _fail_orphaned_dependents()
        unattended = [job_id for job_id in startable_jobs() if not _has_runner(job_id)]
    for job_id in _not_taken_by_spare(unattended) if unattended else ():
        if lock := locks.try_lock(wakeups.runner_name(job_id)):
            start_runner(job_id, lock)


def _not_taken_by_spare(job_ids: list[int]) -> list[int]:
    deadline = time.monotonic() + _SPARES_HEAD_START_SECONDS
    while job_ids and time.monotonic() < deadline:
        # One that is still importing holds its lock, and does not listen yet.
        if not wakeups.ring(wakeups.SPARE) and not locks.is_held(wakeups.SPARE):
            break
        time.sleep(0.25)
        still_queued = Job.objects.filter(pk__in=job_ids, status=Status.QUEUED).order_by("pk")
        job_ids = [pk for pk in still_queued.values_list("pk", flat=True) if not _has_runner(pk)]
    return job_ids


def startable_jobs() -> list[int]:
    """Also tells the other queued jobs why they wait."""
    startable = []
    for job, waiting in plan(find_terminals()).items():
        if waiting:
            record_wait(job, waiting)
        else:
            startable.append(job.pk)
    return startable


def start_runner(job_id: int, lock: BinaryIO) -> None:
    with lock:
        processes.spawn("runner", f"--job={job_id}", f"--lock={lock.fileno()}", log="runners", inherit=[lock])


def keep_spare_runner() -> None:
    if lock := locks.try_lock(wakeups.SPARE):
        with lock:
            processes.spawn("runner", f"--lock={lock.fileno()}", log="runners", inherit=[lock])


def _has_runner(job_id: int) -> bool:
    name = wakeups.runner_name(job_id)
    return wakeups.ring(name) or locks.is_held(name)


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
            ended_at=timezone.now(),
        )
        alerts.announce_rest(job, run)
