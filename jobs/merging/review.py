"""Finds the reasons for which a merge would be refused."""

from dataclasses import replace

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.machines import registry
from jobs.merging.checking import merge_check_failed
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
_SHORTEST_SHA = 7


def not_at_rest() -> Refusal:
    return Refusal("not_at_rest", _("The job is still at work; wait for its report, or cancel it."))


def merge_blockers(job: Job, at_rest: list[Refusal] | None = None) -> list[Refusal]:
    """Returns the reasons for which a merge would be refused; the gate raises the first.

    Git is asked unless `at_rest` gives the blockers that the job has while it is at rest.
    """
    if job.status == Status.MERGED:
        return []
    if not job.at_rest and job.workspace_layout().mergeable:
        return [not_at_rest()]
    if not registry.is_online(job.machine) and job.workspace_layout().mergeable:
        return [registry.away(job.machine), *(at_rest or [])]
    return blockers_at_rest(job) if at_rest is None else at_rest


def blockers_at_rest(job: Job) -> list[Refusal]:
    """Adds a failed check of the merge to the review's obstacles. Another merge runs that check again."""
    review = review_at_rest(job)
    if review.obstacles or not job.workspace().context.settings.check:
        return review.obstacles
    latest = job.queued_merges.last()
    has_failed = latest and (latest.head, latest.error_code) == (review.head, "check_failed")
    return [merge_check_failed(job)] if has_failed else []


def review_at_rest(job: Job) -> MergeReview:
    """Asks git how a merge would go if the job were at rest, whatever its status is."""
    if job.merges.exclude(reverted_by_commit="").exists():
        # Git counts the undone commits as merged, so another merge would bring only those after them.
        return MergeReview([Refusal("reverted", _("This job's merge was reverted; submit a new job."))])
    workspace = job.workspace_layout()
    if workspace.mergeable:
        job.require_here()
    review = workspace.review_merge()
    obstacles = list(review.obstacles)
    if review.base and workspace.context.settings.check and job.passed_head != review.head:
        detail = _(
            "The repo's check has not passed on commit %(head)s; reply and ask the job to make it pass."
        )
        obstacles.append(Refusal("check_failed", detail % {"head": review.head[:12]}))
    return replace(review, obstacles=sorted(obstacles, key=_rank))


def require_head(head: str, expect_head: str | None) -> None:
    expected = (expect_head or "").strip().lower()
    if expected and not (len(expected) >= _SHORTEST_SHA and head.startswith(expected)):
        detail = _("The job is at commit %(head)s, not the one you reviewed; look at it again, then merge.")
        raise Refusal("head_changed", detail % {"head": head})


def _rank(refusal: Refusal) -> int:
    return _ORDER.index(refusal.code) if refusal.code in _ORDER else len(_ORDER)
