"""Finds the reasons for which a merge would be refused."""

from dataclasses import replace

from django.utils.translation import gettext as _

from ccbridge.core.errors import Refusal
from jobs.models import Job, Status
from repos.workspaces.base import MergeReview

# What the job must mend comes before what the owner must.
_ORDER = (
    "branch_mismatch",
    "base_rewritten",
    "uncommitted_changes",
    "no_commits",
    "check_failed",
    "conflict",
)


def not_at_rest() -> Refusal:
    return Refusal("not_at_rest", _("The job is still at work; wait for its report, or cancel it."))


def merge_blockers(job: Job, at_rest: list[Refusal] | None = None) -> list[Refusal]:
    """Returns the reasons for which a merge would be refused; the gate raises the first.

    Git is asked unless `at_rest` gives the blockers that the job has while it is at rest.
    """
    if job.status == Status.MERGED:
        return []
    if not job.at_rest and job.workspace().mergeable:
        return [not_at_rest()]
    return review_at_rest(job).obstacles if at_rest is None else at_rest


def review_at_rest(job: Job) -> MergeReview:
    """Asks git how a merge would go if the job were at rest, whatever its status is."""
    if job.merges.exclude(reverted_by_commit="").exists():
        # Git counts the undone commits as merged, so another merge would bring only those after them.
        return MergeReview([Refusal("reverted", _("This job's merge was reverted; submit a new job."))])
    workspace = job.workspace()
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
