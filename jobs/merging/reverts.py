"""Undoes a merge, or a direct job's commits, with new commits, and what it changed outside git."""

from dataclasses import replace

from django.db import transaction

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.machines import calls
from ccbridge.core.text import listing
from jobs import lifecycle, wakeups
from jobs.merging.intents import Intent, MergeSession, merge_session
from jobs.merging.snapshots import store_snapshot
from jobs.models import AT_REST, EventKind, Job, Status
from jobs.routing import on_jobs_machine
from repos.checkpoints.reverting import FileRevert, has_files_to_revert
from repos.git.checkout import find_base, open_checkout
from repos.git.landing import Landing, plan_revert
from repos.models import Mode
from repos.settings import settings_of
from repos.workspaces import ResetHint


@on_jobs_machine
def revert_job(*, job_id: int, restore_files: bool = False, by: Actor) -> Job:
    by.require("merge")
    with merge_session(lifecycle.get_job(job_id), Intent("revert", by.name)) as session:
        job, workspace = session.job, session.job.workspace()
        workspace.require_whole_revert()
        workspace.checkpoints.finish()
        has_files = restore_files and has_files_to_revert(workspace.checkpoints)
        commits = _revertible(job) if has_files else _require_revertible(job)
        plan = _plan(session, commits, may_be_empty=has_files)
        with workspace.checkpoints.restorer() as restorer:
            require_free_checkout(job)
            files = FileRevert(workspace.checkpoints, restorer, plan, everything=restore_files)
            calls.require_caller()
            with files.around_landing():
                if plan:
                    spared = set(workspace.owners_committed()).difference(files.targets)
                    session.land(replace(plan, keep=spared), undone=commits)
        with in_owners_language():
            _report(job, files, by)
        if not plan:
            _conclude_without_commits(job, by)
    return lifecycle.get_job(job_id)


def _plan(session: MergeSession, commits: list[str], *, may_be_empty: bool) -> Landing | None:
    if not commits:
        return None
    require_free_checkout(session.job)
    branch, tip = find_base(session.git, session.job.base_branch)
    stand_ins = dict(session.job.merges.values_list("commit", "stand_in"))
    changes = [stand_ins.get(commit) or commit for commit in commits]
    try:
        return plan_revert(session.git, branch, tip, changes, keep=session.job.workspace().queue_files())
    except Refusal as refusal:
        if may_be_empty and refusal.code == "no_commits":
            return None
        raise


def _report(job: Job, files: FileRevert, by: Actor) -> None:
    if files.restored:
        text = _("Restored %(files)s. What was replaced is kept.")
        lifecycle.log(job.pk, EventKind.NOTICE, text % {"files": listing(files.restored)}, by=by)
    if files.lost:
        text = _("No checkpoint holds these files, so they could not be restored: %(files)s.")
        lifecycle.log(job.pk, EventKind.ERROR, text % {"files": listing(files.lost)}, by=by)


def _conclude_without_commits(job: Job, by: Actor) -> None:
    with transaction.atomic():
        if lifecycle.locked_job(job.pk).at_rest:
            job.decisions.close(by=by)
            store_snapshot(job, None)
            lifecycle.move(job.pk, leaving=AT_REST, to=Status.CANCELLED, by=by, reverted=True)
            wakeups.nudge_runner(job.pk)
            wakeups.wake_queue()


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


def require_free_checkout(job: Job) -> None:
    if other := job.repo.jobs.filter(mode=Mode.DIRECT, status=Status.RUNNING).first():
        detail = _("Job %(id)s is working in the checkout; wait for it or cancel it, then try again.")
        raise Refusal("repo_lock", detail % {"id": other.pk})
