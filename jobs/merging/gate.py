"""Merges a job through the one gate that the pages, REST and MCP all use."""

from ccbridge.core.actors import Actor
from ccbridge.core.machines import calls
from jobs import lifecycle
from jobs.merging import queue, worker
from jobs.merging.committing import land_merge, must_be_checked, require_mergeable, up_to_date_session
from jobs.merging.intents import MergeSession
from jobs.merging.refresh import refresh_job
from jobs.merging.review import merge_blockers
from jobs.models import Job, QueuedMerge, Status
from jobs.routing import on_jobs_machine


@on_jobs_machine
def merge_job(*, job_id: int, expect_head: str | None = None, wait: float | None = None, by: Actor) -> Job:
    """Returns the merged job, or refuses. Past `wait` seconds, the job has `merge_pending` set."""
    by.require("merge")
    job = lifecycle.get_job(job_id)
    if not job.workspace().mergeable:
        raise merge_blockers(job)[0]
    with up_to_date_session(job, by.name) as session:
        queued = None if session.job.status == Status.MERGED else _land_or_enqueue(session, expect_head, by)
    if queued and job.merge_blocker:
        refresh_job(lifecycle.get_job(job_id))  # The failure of an earlier try does not stand any more.
    is_pending = queued is not None and not worker.wait_for(queued, wait)
    job = lifecycle.get_job(job_id)
    job.merge_pending = is_pending
    return job


def _land_or_enqueue(session: MergeSession, expect_head: str | None, by: Actor) -> QueuedMerge | None:
    review = require_mergeable(session.job, expect_head)
    if must_be_checked(session, review) or queue.has_pending(session.job):
        calls.require_caller()
        return queue.enqueue(session.job, review.head, by)
    land_merge(session, review)
    return None
