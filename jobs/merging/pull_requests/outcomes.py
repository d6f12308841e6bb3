"""Records a pull request that the forge has merged or closed."""

from contextlib import suppress

from django.db import transaction

from ccbridge.core import locks
from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from jobs import alerts, lifecycle, wakeups
from jobs.merging.manual_merges import make_copy_stand_in, make_stand_in
from jobs.merging.pull_requests.connection import Connection
from jobs.merging.refresh import refresh_job
from jobs.merging.snapshots import store_snapshot
from jobs.models import AT_REST, EventKind, Job, PullRequest, Status
from repos.forges import Pull
from repos.git import landing


def record_close(pull: PullRequest) -> None:
    """Leaves the job and its commits as they are, for the owner to discard or to offer again."""
    job = pull.job
    with transaction.atomic(), in_owners_language():
        is_news = job.status != Status.CANCELLED
        _end(pull, state=PullRequest.State.CLOSED, due_at=None, needs_attention=is_news)
        news = _("Pull request #%(number)s was closed without a merge.") % {"number": pull.number}
        lifecycle.log(job.pk, EventKind.NOTICE, news)
        if is_news:
            key = f"pull-request-closed-{job.key}-{pull.pk}"
            alerts.alert(job.repo, "decision", key=key, title=news, body=job.title, page=job.page)


def record_merge(pull: PullRequest, seen: Pull, connection: Connection, by: Actor) -> None:
    """Counts the job as merged. One that is at work keeps its pull request due until it comes to rest."""
    job = pull.job
    _end(pull, state=PullRequest.State.MERGED, head=seen.head, needs_attention=False)
    if not job.at_rest:
        return
    base = connection.remote.fetch(job.base_branch)
    if not connection.git.attempt("cat-file", "-e", seen.head).ok:
        connection.remote.fetch_pull_head(pull.number)
    tip = job.workspace().head() or ""
    head = connection.git.answer("merge-base", tip, seen.head) or seen.head
    commit = seen.merge_commit or base
    stand_in = _stand_in(job, connection, commit, head)
    _fast_forward_local_base(job, connection, base)
    with transaction.atomic(), in_owners_language():
        if lifecycle.locked_job(job.pk).status_at != job.status_at:
            return
        _end(pull, due_at=None)
        if not job.merges.filter(head=head).exists():
            job.merges.create(head=head, commit=commit, stand_in=stand_in, by=by.name)
            _conclude(pull, stand_in or commit, is_whole=head == tip, by=by)
    refresh_job(lifecycle.get_job(job.pk))


def _end(pull: PullRequest, **fields: object) -> None:
    PullRequest.objects.filter(pk=pull.pk).update(
        feedback=[], merge_error="", error_code="", error="", **fields
    )


def _stand_in(job: Job, connection: Connection, commit: str, head: str) -> str:
    """Returns a merge commit for the job's diff where the forge made none of `head`, and otherwise ""."""
    git = connection.git
    if git.answer("rev-parse", "--verify", f"{commit}^2") == head:
        return ""
    if not git.contains(commit, head):
        return make_copy_stand_in(git, job, commit, head)
    # After a fast-forward, the base's earlier commit is known only as the job's starting point.
    is_fast_forward = commit == head or git.contains(f"{commit}^", head)
    return make_stand_in(git, job, job.workspace_state["start"] if is_fast_forward else f"{commit}^", head)


def _conclude(pull: PullRequest, merge: str, *, is_whole: bool, by: Actor) -> None:
    job = pull.job
    row = Job.objects.filter(pk=job.pk)
    row.update(workspace_state=job.workspace().after_merge(merge))
    store_snapshot(job, None)
    names = {"number": pull.number, "branch": job.base_branch}
    if not is_whole:
        news = _("Pull request #%(number)s was merged without the job's latest commits; open another.")
        lifecycle.log(job.pk, EventKind.NOTICE, news % names, by=by)
        return
    row.update(has_unmerged_commits=False, planning=False)
    job.decisions.close(by=by)
    news = _("Pull request #%(number)s was merged into %(branch)s.") % names
    lifecycle.move(job.pk, leaving=AT_REST, to=Status.MERGED, note=news, by=by)
    wakeups.nudge_runner(job.pk)
    wakeups.wake_queue()


def _fast_forward_local_base(job: Job, connection: Connection, base: str) -> None:
    """Lets the chat read what was merged. A base with commits or edits in the way stays as it is."""
    git = connection.git
    local = git.tip(job.base_branch)
    if not local or local == base or not git.contains(base, local):
        return
    if lock := locks.try_lock(landing.repo_lock_name(job.repo_id)):
        with lock, suppress(Refusal):
            landing.land(git, landing.Landing(job.base_branch, local, base), lock)
