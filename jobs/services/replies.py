"""Sends the owner's reply to a job."""

from collections.abc import Iterable

from django.db import transaction
from django.utils.translation import gettext as _

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.text import checked_text
from jobs import lifecycle
from jobs.models import DecisionKind, DecisionStatus, Job
from jobs.services import messages
from jobs.services.attachments import find_attachments
from jobs.services.decisions import decline_permissions, pass_on_answers, settle


def reply(
    *, job_id: int, text: str, attachments: Iterable[int] = (), keep_open: bool = False, by: Actor
) -> Job:
    """Resumes the job's session, or steers it if it is running."""
    by.require("write")
    files = find_attachments(attachments)
    text = checked_text(text, "reply", may_be_empty=bool(files))
    with transaction.atomic():
        job = lifecycle.locked_job(job_id)
        if messages.already_posted(by):
            return job
        if job.cancel_requested_by:
            raise Refusal("stopping", _("The job is being stopped; send this again in a moment."))
        decline_permissions(job, by=by)
        pass_on_answers(job, by=by)
        if not keep_open:
            questions = job.decisions.filter(kind=DecisionKind.QUESTION)
            if settle(questions, DecisionStatus.ANSWERED, answer=text, passed_on=True, by=by):
                Job.objects.filter(pk=job_id).update(planning=False)
        messages.post(job, text, attachments=files, by=by)
    return lifecycle.get_job(job_id)
