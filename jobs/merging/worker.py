"""Works through a merge queue: checks each merge against the base as it is, then lands it."""

import logging
import time
from functools import partial

from django.db import DatabaseError
from django.db.models import F
from django.utils import timezone

from ccbridge.core import locks, machines, tasks
from ccbridge.core.errors import Refusal, find
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from jobs import lifecycle
from jobs.merging import queue
from jobs.merging.checking import require_merge_passes
from jobs.merging.committing import land_merge, must_be_checked, require_mergeable, up_to_date_session
from jobs.merging.refresh import refresh_job
from jobs.models import EventKind, Job, MergeState, QueuedMerge
from repos.workspaces.base import MergeReview

logger = logging.getLogger(__name__)

MAX_TRIES = 10
_POLL_SECONDS = 0.1

Verdicts = dict[str, Refusal | None]
"""It maps each tree that has been checked to its failure, or to None if it passed."""


@tasks.forked
def run_queue(name: str) -> None:
    """Runs in a fork of the cluster's worker, so that a long check delays no other queue."""
    _work_through(name)


def run_forge_queues() -> None:
    """Works through the queues of pull requests as a background task, since a fork must not use HTTP."""
    waiting = QueuedMerge.objects.open().filter(machines.here("job__machine"), queue__endswith=queue.ON_FORGE)
    for name in set(waiting.values_list("queue", flat=True)):
        _work_through(name)


def wait_for(entry: QueuedMerge, seconds: float | None) -> bool:
    """Returns whether the merge landed within `seconds`, and raises its refusal if it failed.

    With no time limit and no service running, this process works through the queue itself.
    """
    started = time.monotonic()
    while (entry := find(QueuedMerge.objects.all(), entry.pk)).is_open:
        if seconds is not None and time.monotonic() - started >= seconds:
            return False
        if not QueuedMerge.objects.pending().filter(pk=entry.pk).exists():
            queue.drop_if_stale(entry)
        if seconds is None and not locks.is_held(locks.SERVE):
            _work_through(entry.queue, pk__lte=entry.pk)
        time.sleep(_POLL_SECONDS)
    if entry.state != MergeState.MERGED:
        raise entry.refusal
    return True


def _work_through(name: str, **only: int) -> None:
    if lock := locks.try_lock(queue.lock_name(name), patience=0.1):
        with lock, in_owners_language():
            while entry := QueuedMerge.objects.open().filter(queue=name, **only).first():
                _process(entry)


def _process(entry: QueuedMerge) -> None:
    refusal = _refusal_of(entry)
    if job := Job.objects.filter(pk=entry.job_id).first():  # It may have been deleted meanwhile.
        queue.conclude(entry, refusal)
        if refusal and job.at_rest:
            refresh_job(job)


def _refusal_of(entry: QueuedMerge) -> Refusal | None:
    verdicts: Verdicts = {}
    try:
        while review := _land_or_review(entry, verdicts):
            _count_try(entry)
            if review.tree not in verdicts:
                verdicts[review.tree] = _check(entry, review)
    except Refusal as refusal:
        return refusal
    except DatabaseError:
        raise  # The merge stays queued, and the sweep wakes the queue again.
    except Exception:
        logger.exception("The merge of job %s has crashed.", entry.job_id)
        return Refusal(
            "server_error", _("The merge failed in cc-bridge itself; logs/tasks.log has the cause.")
        )
    return None


def _land_or_review(entry: QueuedMerge, verdicts: Verdicts) -> MergeReview | None:
    """Lands the merge, or else returns the review of a merge result that has yet to be checked."""
    _require_pending(entry)
    with up_to_date_session(lifecycle.get_job(entry.job_id), entry.by) as session:
        _require_pending(entry)
        review = require_mergeable(session.job, entry.head)
        if must_be_checked(session, review):
            if review.tree not in verdicts:
                return review
            if failure := verdicts[review.tree]:
                raise failure
        try:
            land_merge(session, review)
        except Refusal as refusal:
            if refusal.code != "head_changed":
                raise
            return review  # The base moved at that instant.
    return None


def _count_try(entry: QueuedMerge) -> None:
    if not QueuedMerge.objects.filter(pk=entry.pk, tries__lt=MAX_TRIES).update(tries=F("tries") + 1):
        detail = _("The base kept moving, or the check kept being interrupted; merge again.")
        raise Refusal("head_changed", detail)


def _check(entry: QueuedMerge, review: MergeReview) -> Refusal | None:
    job = lifecycle.get_job(entry.job_id)
    _record_step(entry, MergeState.SETUP)
    try:
        require_merge_passes(job, head=review.head, base=review.base, progress=partial(_record_step, entry))
    except Refusal as refusal:
        if refusal.code != "check_failed":
            raise
        return refusal
    news = _("The check passed on the merge with %(branch)s at %(commit)s.")
    lifecycle.log(job.pk, EventKind.NOTICE, news % {"branch": job.base_branch, "commit": review.base[:12]})
    return None


def _record_step(entry: QueuedMerge, step: str) -> None:
    _require_pending(entry)
    if entry.state != step:
        entry.state = step
        QueuedMerge.objects.open().filter(pk=entry.pk).update(state=step, state_at=timezone.now())


def _require_pending(entry: QueuedMerge) -> None:
    if not QueuedMerge.objects.pending().filter(pk=entry.pk).exists():
        raise queue.job_moved_on()
