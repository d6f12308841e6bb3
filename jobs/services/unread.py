"""Tracks which jobs the owner has yet to look at."""

from collections.abc import Iterable

from ccbridge.core.actors import Actor
from jobs.models import Job, Status


def note_shown(*, job: Job, by: Actor) -> None:
    """Marks a job on screen as read. A failure stays in the inbox until it is dealt with or dismissed."""
    by.require("write")
    if job.unread and job.status != Status.FAILED:
        Job.objects.filter(pk=job.pk, status_at=job.status_at).update(unread=False)


def mark_read(*, job_ids: Iterable[int], by: Actor) -> int:
    by.require("write")
    return Job.objects.filter(pk__in=job_ids, unread=True).update(unread=False)


def dismiss_failures(*, fail_type: str, up_to_job: int, by: Actor) -> int:
    """Marks failures as read up to `up_to_job`, the newest the owner saw, so later ones still show."""
    by.require("write")
    failures = Job.objects.filter(status=Status.FAILED, unread=True, fail_type=fail_type, pk__lte=up_to_job)
    return failures.update(unread=False)
