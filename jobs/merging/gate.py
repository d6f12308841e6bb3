"""The merge gate, which every surface goes through."""

from dataclasses import replace

from django.utils.translation import gettext as _

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from jobs import lifecycle
from jobs.merging.intents import Intent, MergeSession, merge_session, not_at_rest
from jobs.models import Job, Status
from repos.git.landing import Landing, make_commit
from repos.workspaces.base import MergeReview

# What the job must mend comes before what the owner must.
_ORDER = ("branch_mismatch", "uncommitted_changes", "no_commits", "check_failed", "conflict")
_SHORTEST_SHA = 7


def merge_job(*, job_id: int, expect_head: str | None = None, by: Actor) -> Job:
    by.require("merge")
    job = lifecycle.get_job(job_id)
    if not job.workspace().mergeable:
        raise merge_blockers(job)[0]
    with merge_session(job, Intent("merge", by.name)) as session:
        if session.job.status != Status.MERGED:
            _merge(session, expect_head)
    return lifecycle.get_job(job_id)


def merge_blockers(job: Job) -> list[Refusal]:
    """Why a merge would be refused now, each with its `code`, `detail` and `files`. The first is raised."""
    return [] if job.status == Status.MERGED else _review(job).obstacles


def _merge(session: MergeSession, expect_head: str | None) -> None:
    job, review = session.job, _review(session.job)
    if review.obstacles:
        raise review.obstacles[0]
    _require_head(review.head, (expect_head or "").strip().lower())
    message = f"Merge job {job.pk}: {' '.join(job.title.split())}"
    commit = make_commit(session.git, review.tree, [review.base, review.head], message)
    session.land(Landing(job.base_branch, review.base, commit), head=review.head)


def _review(job: Job) -> MergeReview:
    workspace = job.workspace()
    if workspace.mergeable and not job.at_rest:
        return MergeReview([not_at_rest()])
    if job.merges.exclude(reverted_by_commit="").exists():
        # Git counts the undone commits as merged, so another merge would bring only those after them.
        return MergeReview([Refusal("reverted", _("This job's merge was reverted; submit a new job."))])
    review = workspace.review_merge()
    obstacles = list(review.obstacles)
    if review.base and workspace.context.settings.check and job.passed_head != review.head:
        detail = _(
            "The repo's check has not passed on commit %(head)s; reply and ask the job to make it pass."
        )
        obstacles.append(Refusal("check_failed", detail % {"head": review.head[:12]}))
    return replace(review, obstacles=sorted(obstacles, key=_rank))


def _rank(refusal: Refusal) -> int:
    return _ORDER.index(refusal.code) if refusal.code in _ORDER else len(_ORDER)


def _require_head(head: str, expected: str) -> None:
    if expected and not (len(expected) >= _SHORTEST_SHA and head.startswith(expected)):
        detail = _("The job is at commit %(head)s, not the one you reviewed; look at it again, then merge.")
        raise Refusal("head_changed", detail % {"head": head})
