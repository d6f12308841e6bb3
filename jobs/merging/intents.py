"""Keeps the job's row and git in step across a reply, a refusal or a crash.

An intent is written on the job before git is touched, and no Run is claimed while it stands. Whatever
happens next, it is settled in one way: by asking git whether its commit is on the branch.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, BinaryIO, Literal

from django.db import transaction

from ccbridge.core import locks
from ccbridge.core.actors import Actor
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.machines import calls
from jobs import lifecycle, wakeups
from jobs.merging.pushes import queue_push
from jobs.merging.refresh import refresh_job
from jobs.merging.review import not_at_rest
from jobs.merging.snapshots import store_snapshot
from jobs.models import AT_REST, EventKind, Job, Merge, Status
from repos.git import landing
from repos.git.command import Git
from repos.settings import settings_of


@dataclass(frozen=True)
class Intent:
    kind: Literal["merge", "revert"]
    by: str
    branch: str = ""
    commit: str = ""
    """This is the branch's new tip, and is empty until that commit has been built."""
    head: str = ""
    undone: list[str] = field(default_factory=list)

    @property
    def actor(self) -> Actor:
        return Actor(self.by, frozenset())


@dataclass(frozen=True)
class MergeSession:
    """Holds a job at rest, and its repo locked, for one merge or revert."""

    job: Job
    intent: Intent
    git: Git
    lock: BinaryIO

    def land(self, plan: landing.Landing, **details: Any) -> None:
        calls.require_caller()
        intent = replace(self.intent, branch=plan.branch, commit=plan.new, **details)
        Job.objects.filter(pk=self.job.pk).update(merge_intent=asdict(intent))
        landing.land(self.git, plan, self.lock)


@contextmanager
def merge_session(job: Job, intent: Intent) -> Iterator[MergeSession]:
    lifecycle.require_unmoved_repo(job)
    with landing.repo_lock(job.repo_id) as lock:
        _settle(job.pk, interrupted=True)
        calls.require_caller()
        job = _declare(job.pk, intent)
        try:
            yield MergeSession(job, intent, _checkout(job), lock)
        finally:
            _settle(job.pk, interrupted=False)


def settle_interrupted_merges() -> None:
    """Settles each merge or revert whose process died, which shows in its repo's lock being free."""
    in_flight = Job.objects.here().filter(merge_intent__isnull=False)
    for job_id, repo_id in in_flight.values_list("pk", "repo_id"):
        if lock := locks.try_lock(landing.repo_lock_name(repo_id)):
            with lock:
                _settle(job_id, interrupted=True)


def _checkout(job: Job) -> Git:
    return Git(settings_of(job.repo).path)


@transaction.atomic
def _declare(job_id: int, intent: Intent) -> Job:
    if not Job.objects.filter(pk=job_id, status__in=AT_REST).update(merge_intent=asdict(intent)):
        raise not_at_rest()
    return lifecycle.get_job(job_id)


def _settle(job_id: int, *, interrupted: bool) -> None:
    job = Job.objects.select_related("repo").filter(pk=job_id).first()
    if not job or job.merge_intent is None:
        return
    intent = Intent(**job.merge_intent)
    has_landed = bool(intent.commit) and landing.has_landed(_checkout(job), intent.branch, intent.commit)
    with transaction.atomic(), in_owners_language():
        job = lifecycle.locked_job(job_id)
        Job.objects.filter(pk=job_id).update(merge_intent=None)
        if has_landed:
            (_record_merge if intent.kind == "merge" else _record_revert)(job, intent)
            store_snapshot(job, None)
            queue_push(job.repo, intent.branch, job)
            wakeups.nudge_runner(job_id)
            wakeups.wake_queue()
        elif interrupted and not job.queued_merges.pending().exists():
            lifecycle.log(job_id, EventKind.NOTICE, _interruption(job, intent), by=intent.actor)
        if not job.at_rest:
            wakeups.wake_job(job_id)
    if has_landed:
        refresh_job(lifecycle.get_job(job_id))


def _interruption(job: Job, intent: Intent) -> str:
    if intent.kind == "merge":
        text = _("The merge was interrupted and did not reach %(branch)s; try it again.")
    else:
        text = _("The revert was interrupted and did not reach %(branch)s; try it again.")
    return text % {"branch": job.base_branch}


def _record_merge(job: Job, intent: Intent) -> None:
    Merge.objects.create(job=job, head=intent.head, commit=intent.commit, by=intent.by)
    state = job.workspace().after_merge(intent.commit)
    Job.objects.filter(pk=job.pk).update(workspace_state=state, has_unmerged_commits=False, planning=False)
    _conclude(job, intent, Status.MERGED, _("Merged into %(branch)s as %(commit)s."))


def _record_revert(job: Job, intent: Intent) -> None:
    job.merges.filter(commit__in=intent.undone).update(reverted_by_commit=intent.commit)
    Job.objects.filter(pk=job.pk).update(workspace_state=job.workspace().after_revert(intent.undone))
    _conclude(job, intent, Status.CANCELLED, _("Reverted on %(branch)s by %(commit)s."))


def _conclude(job: Job, intent: Intent, status: Status, news: str) -> None:
    news %= {"branch": intent.branch, "commit": intent.commit[:12]}
    if job.at_rest:
        job.decisions.close(by=intent.actor)
        lifecycle.move(
            job.pk, leaving=AT_REST, to=status, note=news, by=intent.actor, reverted=intent.kind == "revert"
        )
    else:
        text = _("%(news)s A reply came in meanwhile, so the job goes on.") % {"news": news}
        lifecycle.log(job.pk, EventKind.NOTICE, text, by=intent.actor)
