"""Provides the two writes that all others build on: logging an event and changing a job's status."""

from collections.abc import Collection
from typing import Any

from django.db.models import F
from django.utils import timezone

from ccbridge.core import reconnecting
from ccbridge.core.actors import Actor
from ccbridge.core.errors import find
from ccbridge.core.language import translations_of
from ccbridge.core.text import storable, storable_json
from jobs.models import Event, EventKind, Job, Status


def get_job(job_id: int) -> Job:
    return find(Job.objects.select_related("repo"), job_id)


def locked_job(job_id: int) -> Job:
    """Returns the current row, locked so that nobody else can change it before this transaction ends."""
    return find(Job.objects.select_related("repo").select_for_update(of=["self"], no_key=True), job_id)


@reconnecting.atomic
def log(job_id: int, kind: str, text: str, *, by: Actor | None = None, **data: Any) -> None:
    if translations := translations_of(text):
        data["translations"] = translations
    # The UPDATE locks the job's row, so events commit in the order of their numbers.
    row = Job.objects.filter(pk=job_id)
    if row.update(last_seq=F("last_seq") + 1):
        Event.objects.create(
            job_id=job_id,
            seq=row.values_list("last_seq", flat=True)[0],
            kind=kind,
            text=storable(text),
            by=by.name if by else "",
            data=storable_json(data),
        )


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
