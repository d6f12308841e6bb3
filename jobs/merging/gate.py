"""Merges a job through the one gate that the pages, REST and MCP all use."""

import os

from django.utils.translation import gettext as _

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from jobs import lifecycle
from jobs.merging.intents import Intent, MergeSession, merge_session
from jobs.merging.refresh import refresh_if_changed
from jobs.merging.review import merge_blockers, review_at_rest
from jobs.models import Job, Status
from repos.git.landing import Landing, make_commit

_SHORTEST_SHA = 7


def merge_job(*, job_id: int, expect_head: str | None = None, by: Actor) -> Job:
    by.require("merge")
    job = lifecycle.get_job(job_id)
    if not job.workspace().mergeable:
        raise merge_blockers(job)[0]
    refresh_if_changed(job)  # The owner may have merged it by hand.
    with merge_session(job, Intent("merge", by.name)) as session:
        if session.job.status != Status.MERGED:
            _merge(session, expect_head)
    return lifecycle.get_job(job_id)


def _merge(session: MergeSession, expect_head: str | None) -> None:
    job, review = session.job, review_at_rest(session.job)
    if review.obstacles:
        raise review.obstacles[0]
    _require_head(review.head, (expect_head or "").strip().lower())
    message = f"Merge job {job.pk}: {' '.join(job.title.split())}"
    commit = make_commit(session.git, review.tree, [review.base, review.head], message)
    session.land(Landing(job.base_branch, review.base, commit, _only_untracked(job)), head=review.head)


def _only_untracked(job: Job) -> set[str]:
    """Returns the files that the job took out of git and left in its folder."""
    workspace = job.workspace()
    gone = (each.path if each.status == "deleted" else each.old_path for each in workspace.changes())
    return {name for name in gone if name and os.path.isfile(workspace.path / name)}  # noqa: PTH113 (never raises)


def _require_head(head: str, expected: str) -> None:
    if expected and not (len(expected) >= _SHORTEST_SHA and head.startswith(expected)):
        detail = _("The job is at commit %(head)s, not the one you reviewed; look at it again, then merge.")
        raise Refusal("head_changed", detail % {"head": head})
