"""Undoes a merge, or a direct job's commits, with new commits."""

from django.utils.translation import gettext as _

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from jobs import lifecycle
from jobs.merging.intents import Intent, merge_session
from jobs.models import Job, Status
from repos.git.checkout import find_base, open_checkout
from repos.git.landing import plan_revert
from repos.models import Mode
from repos.settings import settings_of
from repos.workspaces import ResetHint


def revert_job(*, job_id: int, by: Actor) -> Job:
    by.require("merge")
    with merge_session(lifecycle.get_job(job_id), Intent("revert", by.name)) as session:
        commits = _require_revertible(session.job)
        _require_free_checkout(session.job)
        branch, tip = find_base(session.git, session.job.base_branch)
        stand_ins = dict(session.job.merges.values_list("commit", "stand_in"))
        changes = [stand_ins.get(commit) or commit for commit in commits]
        plan = plan_revert(session.git, branch, tip, changes, keep=session.job.workspace().queue_files())
        session.land(plan, undone=commits)
    return lifecycle.get_job(job_id)


def can_revert(job: Job) -> bool:
    """Returns whether there is something to undo. A revert may still be refused for a conflict."""
    return job.at_rest and bool(_revertible(job))


def reset_hint(job: Job) -> ResetHint | None:
    """Returns the hard reset with which the owner could erase a direct job, and what else would go."""
    return job.workspace().reset_hint() if job.at_rest else None


def _revertible(job: Job) -> list[str]:
    standing = job.merges.filter(reverted_by_commit="").values_list("commit", flat=True)
    return job.workspace().revertible(list(standing))


def _require_revertible(job: Job) -> list[str]:
    if commits := _revertible(job):
        return commits
    open_checkout(settings_of(job.repo))
    if job.merges.exclude(reverted_by_commit="").exists() or job.workspace().was_reverted():
        raise Refusal("reverted", _("This job has been reverted already; there is nothing more to undo."))
    raise Refusal("no_commits", _("The base branch holds no commit of this job; cancel it to discard it."))


def _require_free_checkout(job: Job) -> None:
    if other := job.repo.jobs.filter(mode=Mode.DIRECT, status=Status.RUNNING).first():
        detail = _("Job %(id)s is working in the checkout; wait for it or cancel it, then revert.")
        raise Refusal("repo_lock", detail % {"id": other.pk})
