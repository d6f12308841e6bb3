"""Provides the steps that every merge takes, whether it lands at once or from the queue."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ccbridge.core.actors import Actor
from jobs.merging.intents import Intent, MergeSession, merge_session
from jobs.merging.pull_requests import forge_merge
from jobs.merging.refresh import refresh_if_changed
from jobs.merging.review import require_head, review_at_rest
from jobs.models import Job
from repos.git.landing import Landing, make_commit
from repos.settings import settings_of
from repos.workspaces.base import MergeReview
from repos.workspaces.merge_check import needs_check


@contextmanager
def up_to_date_session(job: Job, by: str) -> Iterator[MergeSession]:
    """Opens a merge's session, once what was done by hand or on the forge is known."""
    if on_forge := job.workspace().lands_by_pull_request:
        job = forge_merge.catch_up(job)
    refresh_if_changed(job)
    with merge_session(job, Intent("merge", by)) as session:
        yield session
    if on_forge:
        forge_merge.record_outcome(job, Actor(by, frozenset()))


def require_mergeable(job: Job, expect_head: str | None) -> MergeReview:
    review = review_at_rest(job)
    if review.obstacles:
        raise review.obstacles[0]
    require_head(review.head, expect_head)
    if job.workspace().lands_by_pull_request:
        forge_merge.open_pull_of(job)
    return review


def must_be_checked(session: MergeSession, review: MergeReview) -> bool:
    has_check = bool(settings_of(session.job.repo).check)
    return has_check and needs_check(session.git, head=review.head, base=review.base, tree=review.tree)


def land_merge(session: MergeSession, review: MergeReview) -> None:
    job = session.job
    if job.workspace().lands_by_pull_request:
        forge_merge.merge_on_forge(job, review.head)
        return
    message = f"Merge job {job.pk}: {' '.join(job.title.split())}"
    commit = make_commit(session.git, review.tree, [review.base, review.head], message)
    session.land(Landing(job.base_branch, review.base, commit, _only_untracked(job)), head=review.head)


def _only_untracked(job: Job) -> set[str]:
    """Returns the files that the job took out of git and left in its folder."""
    workspace = job.workspace()
    gone = (each.path if each.status == "deleted" else each.old_path for each in workspace.changes())
    return {name for name in gone if name and os.path.isfile(workspace.path / name)}  # noqa: PTH113 (never raises)
