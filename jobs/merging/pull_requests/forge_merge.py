"""Provides the gate's first and last step for a job that lands by pull request."""

from contextlib import suppress

from django.utils import timezone

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from jobs import lifecycle
from jobs.merging.pull_requests import polling, updating
from jobs.merging.pull_requests.connection import Connection, pull_request_lock
from jobs.models import Job, PullRequest


def catch_up(job: Job) -> Job:
    """Polls the pull request and fetches the base, so that the gate judges what the forge would merge."""
    with pull_request_lock(job.pk):
        if pull := job.pull_requests.filter(due_at__isnull=False).last():
            polling.poll(pull)
        job = lifecycle.get_job(job.pk)
        if pull and pull.is_open:
            updating.fetch_base(job, Connection(job))
    return job


def open_pull_of(job: Job) -> PullRequest:
    if pull := job.pull_requests.filter(state=PullRequest.State.OPEN).last():
        return pull
    raise Refusal("no_pull_request", _("This repo lands work by pull request; open one, then merge."))


def merge_on_forge(job: Job, head: str) -> None:
    """Has the forge merge exactly `head`, and stores the cause if it will not."""
    pull, forge = open_pull_of(job), Connection(job).forge
    row = PullRequest.objects.filter(pk=pull.pk)
    try:
        if (base := forge.read(pull.number).base) != job.base_branch:
            detail = _("The pull request was moved to the base %(base)s; merge it on the forge.")
            raise Refusal("branch_mismatch", detail % {"base": base})
        forge.merge(pull.number, head)
    except Refusal as refusal:
        row.update(merge_error=refusal.detail if refusal.code == "forge_refused" else "")
        raise
    finally:  # The merge may have happened even if its answer was lost.
        row.update(due_at=timezone.now(), changed_at=timezone.now())


def record_outcome(job: Job, by: Actor) -> None:
    """Records the merge now. If the forge has just gone away, a later poll does."""
    with suppress(Refusal), pull_request_lock(job.pk):
        if pull := job.pull_requests.filter(due_at__isnull=False).last():
            polling.poll(pull, by)
