"""Stores the merges that wait for each base branch, and how they end."""

from django.db import transaction
from django.utils import timezone

from ccbridge.core import locks, machines, tasks
from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.text import storable, storable_json
from ccbridge.core.tokens import digest
from jobs import alerts, lifecycle
from jobs.models import EventKind, Job, MergeState, QueuedMerge, Status

# Named and not imported, since the worker stands on this module.
_RUN_QUEUE = "jobs.merging.worker.run_queue"
_RUN_FORGE_QUEUES = "jobs.merging.worker.run_forge_queues"
ON_FORGE = "-forge"


def queue_of(job: Job) -> str:
    suffix = ON_FORGE if job.workspace().lands_by_pull_request else ""
    return f"{job.repo_id}-{digest(job.base_branch)[:16]}{suffix}"


def lock_name(queue: str) -> str:
    """Names the lock of the one process that works through the queue."""
    return f"merge-queue-{queue}"


def has_pending(job: Job) -> bool:
    """Tells whether any merge into the job's base is pending."""
    return QueuedMerge.objects.pending().filter(queue=queue_of(job)).exists()


@transaction.atomic
def enqueue(job: Job, head: str, by: Actor) -> QueuedMerge:
    """Returns the job's pending merge of `head`, which is added at the end of its queue if it is new."""
    lifecycle.locked_job(job.pk)
    if earlier := job.queued_merges.open().first():
        if (earlier.head, earlier.job_status_at) == (head, job.status_at):
            return earlier
        _end(earlier, MergeState.DROPPED, job_moved_on())
    entry = job.queued_merges.create(queue=queue_of(job), head=head, job_status_at=job.status_at, by=by.name)
    with in_owners_language():
        news = _("Queued for merging into %(branch)s.") % {"branch": job.base_branch}
    lifecycle.log(job.pk, EventKind.NOTICE, news, by=by)
    _wake(entry.queue)
    return entry


def _wake(queue: str) -> None:
    if queue.endswith(ON_FORGE):
        tasks.enqueue(tasks.name_of(tasks.start), _RUN_FORGE_QUEUES)
    else:
        tasks.enqueue(_RUN_QUEUE, queue)


def tend_merge_queues() -> None:
    """Drops the merges whose job has moved on, and wakes each queue that nobody is working through."""
    own = QueuedMerge.objects.open().filter(machines.here("job__machine"))
    entries = list(own.select_related("job").only("queue", "job_status_at", "job__status_at"))
    for entry in entries:
        if entry.job.status_at != entry.job_status_at:
            drop_if_stale(entry)
    for queue in {entry.queue for entry in entries}:
        if not locks.is_held(lock_name(queue)):
            _wake(queue)


@transaction.atomic
def drop_if_stale(entry: QueuedMerge) -> None:
    job = lifecycle.locked_job(entry.job_id)
    # While an intent stands, the merge may yet land.
    if job.status_at != entry.job_status_at and job.merge_intent is None:
        conclude(entry, job_moved_on())


@transaction.atomic
def conclude(entry: QueuedMerge, refusal: Refusal | None = None) -> None:
    """Records how the merge ended. What the job's row shows counts for more than `refusal`."""
    job = lifecycle.locked_job(entry.job_id)
    with in_owners_language():
        if not refusal or job.status == Status.MERGED or job.merges.filter(at__gte=entry.at).exists():
            _end(entry, MergeState.MERGED)
        elif job.status_at != entry.job_status_at:
            if _end(entry, MergeState.DROPPED, moved_on := job_moved_on()):
                lifecycle.log(job.pk, EventKind.NOTICE, moved_on.detail)
        elif _end(entry, MergeState.FAILED, refusal):
            _report_failure(job, entry, refusal)


def job_moved_on() -> Refusal:
    return Refusal("job_changed", _("The job moved on while its merge was queued, so it was not merged."))


def _end(entry: QueuedMerge, state: MergeState, refusal: Refusal | None = None) -> bool:
    error = (
        {"error_code": refusal.code, "error": refusal.detail, "error_files": refusal.files} if refusal else {}
    )
    row = QueuedMerge.objects.open().filter(pk=entry.pk)
    return bool(row.update(state=state, state_at=timezone.now(), **storable_json(error)))


def _report_failure(job: Job, entry: QueuedMerge, refusal: Refusal) -> None:
    lifecycle.log(job.pk, EventKind.ERROR, refusal.detail)
    title, cause = (
        _("Not merged: %(title)s") % {"title": job.title},
        storable(refusal.detail).partition("\n")[0],
    )
    alerts.alert(
        job.repo, "failed", key=f"merge-{job.key}-{entry.pk}", title=title, body=cause, page=job.page
    )


def latest_merge(job: Job) -> QueuedMerge | None:
    """Returns the job's queued merge if it is pending or has failed, and the job has not moved on since."""
    if not job.at_rest or job.status == Status.MERGED:
        return None
    return job.queued_merges.filter(job_status_at=job.status_at).last()
