"""Pushes the base branch from a background task, so that a slow remote never delays a merge."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ccbridge.core import machines, tasks
from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal, find
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.machines import calls
from ccbridge.core.notifications.outbox import notify
from ccbridge.core.text import storable
from jobs import lifecycle
from jobs.models import EventKind, Job, Push
from repos.git.pushing import push_branch
from repos.models import Repo
from repos.settings import settings_of


def queue_push(repo: Repo, branch: str, job: Job | None = None) -> None:
    if settings_of(repo).auto_push:
        Push.objects.create(repo=repo, job=job, branch=branch)
        tasks.wake(push_due)


@calls.on_machine(calls.machine_by("push_id", Push, "pk", "repo__machine"))
def retry_push(*, push_id: int, by: Actor) -> Push:
    """Queues a failed push again, with its repo's other failed ones, and leaves any other as it is."""
    by.require("merge")
    failed = Push.objects.filter(state=Push.State.FAILED)
    push = failed.filter(pk=push_id).first()
    if push and failed.filter(repo=push.repo_id).update(state=Push.State.DUE, error="", at=timezone.now()):
        tasks.wake(push_due)
    return find(Push.objects.all(), push_id)


def any_push_due() -> bool:
    return _due().exists()


def _due() -> QuerySet[Push]:
    return Push.objects.filter(machines.here("repo__machine"), state=Push.State.DUE)


def push_due() -> None:
    """Makes every push that is due. This is a background task."""
    while push := _due().select_related("repo").last():
        with in_owners_language():
            _push(push)


def _push(push: Push) -> None:
    """Pushes the branch, which settles all its earlier pushes too."""
    try:
        remote = push_branch(settings_of(push.repo), push.branch)
    except Refusal as refusal:
        _record_failure(push, storable(refusal.detail))
    else:
        news = _("Pushed %(branch)s to %(remote)s.") % {"branch": push.branch, "remote": remote}
        _record(push, [Push.State.DUE, Push.State.FAILED], EventKind.NOTICE, news, state=Push.State.PUSHED)


@transaction.atomic
def _record_failure(push: Push, error: str) -> None:
    is_known = Push.objects.filter(repo=push.repo, state=Push.State.FAILED, error=error).exists()
    _record(push, [Push.State.DUE], EventKind.ERROR, error, state=Push.State.FAILED, error=error)
    if is_known:
        return
    notify(
        key=f"push-{push.pk}-{push.at.timestamp()}",
        title=_("Push failed: %(repo)s") % {"repo": push.repo.name},
        body=error,
        page=push.job.page if push.job else f"/admin/repos/repo/{push.repo_id}/change/",
    )


@transaction.atomic
def _record(latest: Push, leaving: list[str], kind: str, news: str, *, state: str, error: str = "") -> None:
    rows = Push.objects.filter(repo=latest.repo, branch=latest.branch, pk__lte=latest.pk, state__in=leaving)
    for job_id in sorted({push.job_id for push in rows if push.job_id}):
        lifecycle.log(job_id, kind, news)
    rows.update(state=state, error=error, at=timezone.now())
