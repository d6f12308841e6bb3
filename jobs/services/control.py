"""Cancels a job, accepts its result, or lets it run beside a terminal."""

import time

from django.db import transaction
from django.utils import timezone

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.machines import registry
from ccbridge.core.text import checked_text
from jobs import lifecycle, wakeups
from jobs.models import DecisionKind, EventKind, Job, Status, Wait
from jobs.services import consent, plans, seen
from jobs.services.decisions import close_open_decisions

_CONFIRMATION_SECONDS = 5


def cancel_job(*, job_id: int, only_if_active: bool = False, expect_version: str = "", by: Actor) -> Job:
    """Stops a job or, unless `only_if_active`, discards one at rest. Its files and commits stay."""
    by.require("write")
    with transaction.atomic():
        job = lifecycle.locked_job(job_id)
        seen.require_job(job, expect_version)
        if only_if_active and job.at_rest and job.status != Status.CANCELLED:
            raise Refusal(
                "at_rest", _("The job came to rest before it could be stopped; its result is kept.")
            )
        _require_no_merge(job)
        if job.status == Status.MERGED:
            raise Refusal("merged", _("A merged job cannot be cancelled; revert it instead."))
        if job.status == Status.RUNNING:
            # Only the runner can say when the job's processes are gone.
            asked = Job.objects.filter(pk=job_id, cancel_requested_at=None)
            asked.update(cancel_requested_by=by.name, cancel_requested_at=timezone.now())
        elif job.status != Status.CANCELLED or job.queued_merges.pending().exists():
            close_open_decisions(job_id, by=by)
            lifecycle.move(job_id, leaving=[job.status], to=Status.CANCELLED, by=by)
            wakeups.wake_queue()
        wakeups.nudge_runner(job_id)
    deadline = time.monotonic() + (_CONFIRMATION_SECONDS if registry.is_online(job.machine) else 0)
    while (job := lifecycle.get_job(job_id)).cancel_requested_by and time.monotonic() < deadline:
        time.sleep(0.05)
    return job


@transaction.atomic
def close_job(
    *, job_id: int, text: str = "", may_accept_plan: bool = True, expect_version: str = "", by: Actor
) -> Job:
    """Accepts the result as it is, with no model call. A cancelled job has none, and stays cancelled."""
    by.require("write")
    text = checked_text(text, "answer", may_be_empty=True).strip()
    job = lifecycle.locked_job(job_id)
    seen.require_job(job, expect_version)
    _require_no_merge(job)
    if job.queued_merges.pending().exists():
        raise Refusal("merging", _("The job is queued for merging; wait for that, or cancel the job."))
    if not job.at_rest:
        raise Refusal("not_at_rest", _("The job is still at work; wait for its report, or cancel it."))
    if job.status == Status.CANCELLED:
        if text:
            lifecycle.log(job_id, EventKind.OWNER, text, by=by)
    elif job.status != Status.MERGED and not job.closed:
        with in_owners_language():
            text = text or _("This is fine.")
        asked = list(job.decisions.holding().filter(kind=DecisionKind.QUESTION).values_list("pk", flat=True))
        close_open_decisions(job_id, by=by, answer=text)
        answered = list(job.decisions.filter(pk__in=asked))
        if may_accept_plan and not consent.opens_with_no(text) and plans.is_accepted_by(job, answered):
            plans.accept(job)
        lifecycle.log(job_id, EventKind.OWNER, text, by=by)
        lifecycle.move(job_id, leaving=[job.status], to=Status.DONE, by=by, closed=True)
        wakeups.nudge_runner(job_id)
        wakeups.wake_queue()
    return lifecycle.get_job(job_id)


@transaction.atomic
def run_anyway(*, job_id: int, by: Actor) -> Job:
    by.require("write")
    job = lifecycle.locked_job(job_id)
    if job.waiting_on != Wait.TERMINAL:
        raise Refusal("not_waiting", _("The job is not waiting for a terminal; there is nothing to lift."))
    Job.objects.filter(pk=job_id).update(run_anyway=True, waiting_on="", waiting_detail="")
    with in_owners_language():
        notice = _("Told to run although Claude Code is open in the checkout.")
    lifecycle.log(job_id, EventKind.NOTICE, notice, by=by)
    wakeups.wake_job(job_id)
    return lifecycle.get_job(job_id)


def _require_no_merge(job: Job) -> None:
    if job.merge_intent is not None:
        raise Refusal("merging", _("The job is being merged; try again in a moment."))
