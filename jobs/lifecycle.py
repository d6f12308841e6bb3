"""Provides the two writes that all others build on: logging an event and changing a job's status."""

from collections.abc import Collection
from typing import Any

from django.db import connection
from django.utils import timezone

from ccbridge.core import machines, reconnecting
from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal, find
from ccbridge.core.language import gettext as _
from ccbridge.core.language import translations_of
from ccbridge.core.text import storable, storable_json
from jobs.models import EventKind, Job, Status

# Plain SQL, since each tool call waits for two events, and the ORM would take four times as long.
_COUNT_EVENT = "UPDATE jobs_job SET last_seq = last_seq + 1 WHERE id = %s"
_INSERT_EVENT = (
    'INSERT INTO jobs_event (job_id, seq, kind, text, "by", at, data)'
    " SELECT id, last_seq, %s, %s, %s, %s, %s FROM jobs_job WHERE id = %s"
)


def get_job(job_id: int) -> Job:
    return find(Job.objects.select_related("repo"), job_id)


def locked_job(job_id: int) -> Job:
    """Returns the current row, locked so that nobody else can change it before this transaction ends."""
    return find(Job.objects.select_related("repo").select_for_update(of=["self"], no_key=True), job_id)


def require_unmoved_repo(job: Job) -> None:
    """Refuses if the repo's path is now that of another machine than the job's."""
    if not machines.are_same(job.machine, job.repo.machine):
        detail = _("The repo has moved to the machine %(name)s since this job; submit a new one.")
        raise Refusal("repo_moved", detail % {"name": job.repo.machine})


@reconnecting.atomic
def log(job_id: int, kind: str, text: str, *, by: Actor | None = None, **data: Any) -> None:
    if translations := translations_of(text):
        data["translations"] = translations
    at = connection.ops.adapt_datetimefield_value(timezone.now())
    as_json = connection.ops.adapt_json_value(storable_json(data), None)
    with connection.cursor() as cursor:
        # The UPDATE locks the job's row, so events commit in the order of their numbers.
        cursor.execute(_COUNT_EVENT, [job_id])
        cursor.execute(_INSERT_EVENT, [str(kind), storable(text), by.name if by else "", at, as_json, job_id])


@reconnecting.atomic
def move(
    job_id: int,
    *,
    leaving: Collection[str],
    to: Status,
    note: str = "",
    by: Actor | None = None,
    **fields: Any,
) -> bool:
    """Changes the status, and `fields` with it, unless someone else got there first."""
    cleared = {
        "waiting_on": "",
        "waiting_detail": "",
        "fail_type": "",
        "error": "",
        "cancel_requested_by": "",
        "cancel_requested_at": None,
        "unread": False,
        "closed": False,
        "reverted": False,
    }
    row = Job.objects.filter(pk=job_id, status__in=leaving)
    if not row.update(**{**cleared, **fields}, status=to, status_at=timezone.now()):
        return False
    log(job_id, EventKind.STATUS, f"{to.value}: " + note if note else to.value, by=by, status=to.value)
    return True
