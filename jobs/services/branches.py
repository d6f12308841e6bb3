"""Removes the branches of finished jobs, where the base holds every commit of theirs."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from django.utils.translation import gettext as _

from ccbridge.core.errors import Refusal
from jobs import merging
from jobs.models import Job, Status
from repos.git.command import Git
from repos.git.landing import checkout_of, repo_lock
from repos.models import Mode


@dataclass(frozen=True)
class BranchOutcome:
    job_id: int
    name: str
    reason: str = ""
    """Says why a merged branch was kept. It is empty if the branch was removed."""


def remove_merged_branches(
    jobs: Iterable[Job], *, without_folder: Collection[int], dry_run: bool
) -> list[BranchOutcome]:
    """Removes each merged branch whose folder is gone. The jobs in `without_folder` count as such."""
    outcomes = []
    for job in (job for job in jobs if job.mode == Mode.WORKTREE and job.branch):
        if not (tip := _merged_tip(job)):
            continue
        try:
            reason = _reason_to_keep(job, is_folder_gone=job.pk in without_folder)
            reason = reason or ("" if dry_run else _remove(job, tip))
        except Refusal as refusal:
            reason = refusal.detail
        outcomes.append(BranchOutcome(job.pk, job.branch, reason))
    return outcomes


def _git(job: Job) -> Git:
    return Git(job.workspace().context.settings.path)


def _merged_tip(job: Job) -> str | None:
    git = _git(job)
    tip = git.tip(job.branch)
    return tip if tip and git.contains(job.workspace().base_ref, tip) else None


def _reason_to_keep(job: Job, *, is_folder_gone: bool) -> str:
    workspace, checkout = job.workspace(), checkout_of(_git(job), job.branch)
    if workspace.removable() and not is_folder_gone:
        return _("it is checked out in %(path)s") % {"path": workspace.path}
    if checkout and checkout.path.resolve() != workspace.path.resolve():
        return _("it is checked out in %(path)s") % {"path": checkout.path}
    others = job.repo.jobs.filter(base_branch=job.branch).exclude(status=Status.MERGED)
    if others.exists() or workspace.context.settings.base_branch == job.branch:
        return _("other jobs are based on it")
    return ""


def _remove(job: Job, tip: str) -> str:
    if job.has_unmerged_commits:
        merging.refresh_job(job)  # A merge by hand is recorded while the branch still shows it.
    with repo_lock(job.repo_id):
        if not Job.objects.filter(pk=job.pk, status_at=job.status_at).exists():
            return _("the job has just been taken up again")
        _git(job).run("update-ref", "-d", f"refs/heads/{job.branch}", tip)
    return ""
