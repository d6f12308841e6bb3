"""Queues the owner's messages for the model."""

from collections.abc import Sequence

from ccbridge.core.actors import Actor
from ccbridge.core.machines import registry
from ccbridge.core.phrases import gettext_noop, joined
from jobs import lifecycle, wakeups
from jobs.models import AT_REST, Attachment, EventKind, Job, Message, Status
from jobs.queue import absence
from jobs.services.attachments import send_ahead


def post(job: Job, text: str, *, attachments: Sequence[Attachment] = (), by: Actor) -> None:
    """Stores a message and sees that a Run reads it. Call it in a transaction that has locked `job`."""
    first_for_request = by.request_key and not already_posted(by)
    request_key = by.request_key if first_for_request else None
    message = Message.objects.create(job=job, text=text, by=by.name, request_key=request_key)
    if attachments:
        message.attachments.set(attachments)
        send_ahead(attachments, job.machine)
    names = [gettext_noop("[attached: %(name)s]") % {"name": each.name} for each in attachments]
    lifecycle.log(
        job.pk, EventKind.OWNER, joined("\n", [text, *names]) if names else text, by=by, message=message.pk
    )
    requeue(job, by=by)


def requeue(job: Job, *, by: Actor) -> None:
    if registry.is_retired(job.machine):
        raise registry.away(job.machine)
    if job.at_rest:
        lifecycle.require_unmoved_repo(job)
        lifecycle.move(job.pk, leaving=AT_REST, to=Status.QUEUED, by=by)
    if registry.is_online(job.machine):
        wakeups.wake_job(job.pk, job.machine)
    else:
        absence.mark(job)


def already_posted(by: Actor) -> Job | None:
    """Returns the job that this request already reached, in case a crash lost its idempotency record."""
    return Job.objects.filter(messages__request_key=by.request_key).first() if by.request_key else None
