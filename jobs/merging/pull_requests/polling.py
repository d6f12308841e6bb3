"""Polls the forge from a background task, and stores what it says."""

import logging
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from ccbridge.core import machines
from ccbridge.core.actors import BRIDGE, Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.text import storable
from ccbridge.core.tokens import digest
from jobs import alerts, lifecycle
from jobs.merging.pull_requests import feedback, outcomes, updating
from jobs.merging.pull_requests.connection import Connection, pull_request_lock
from jobs.merging.refresh import refresh_job
from jobs.models import AT_REST, EventKind, PullRequest, Status
from repos.forges import Pull, RateLimited

logger = logging.getLogger(__name__)

SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=10), timedelta(minutes=5)
OWNER_MUST_MEND = ("push_failed", "forge_token", "forge_setup")
_FINISHED = (Status.DONE, Status.WAITING_DECISION)


def _due() -> QuerySet[PullRequest]:
    has_new_run = Q(job__status__in=AT_REST, job__status_at__gt=F("polled_at")) & ~Q(
        error_code="rate_limited"
    )
    followed = PullRequest.objects.filter(machines.here("job__machine"), due_at__isnull=False)
    return followed.filter(Q(due_at__lte=timezone.now()) | has_new_run)


def any_poll_due() -> bool:
    return _due().exists()


def poll_due() -> None:
    """Polls each pull request that is due, once. This is a background task."""
    for pull_id, job_id in list(_due().order_by("due_at").values_list("pk", "job_id")):
        try:
            with pull_request_lock(job_id), in_owners_language():
                if pull := _due().filter(pk=pull_id).first():
                    poll(pull)
        except Refusal:
            continue  # It is stored on the row.
        except Exception:
            logger.exception("The pull request of job %s could not be polled.", job_id)


def poll(pull: PullRequest, by: Actor = BRIDGE) -> None:
    """Updates the pull request and its row, under `pull_request_lock`. A refusal is stored and raised."""
    # This comes first, so that a Run that ends meanwhile gets a poll of its own.
    pull.polled_at, pull.due_at = timezone.now(), _next_poll(pull)
    pull.save(update_fields=["polled_at", "due_at"])
    pull.job = lifecycle.get_job(pull.job_id)
    try:
        _poll(pull, Connection(pull.job), by)
    except Refusal as refusal:
        _store_error(pull, refusal)
        raise
    else:
        PullRequest.objects.filter(pk=pull.pk).update(error_code="", error="")
    finally:
        pull.refresh_from_db()


def _next_poll(pull: PullRequest) -> datetime:
    """Returns a time that is further off the longer nothing has changed."""
    now = timezone.now()
    return now + min(max((now - pull.changed_at) / 10, SHORTEST_PAUSE), LONGEST_PAUSE)


def _poll(pull: PullRequest, connection: Connection, by: Actor) -> None:
    seen = connection.forge.read(pull.number)
    if seen.state == PullRequest.State.MERGED:
        outcomes.record_merge(pull, seen, connection, by)
    elif seen.state == PullRequest.State.CLOSED:
        outcomes.record_close(pull)
    else:
        _poll_open(pull, seen, connection)


def _poll_open(pull: PullRequest, seen: Pull, connection: Connection) -> None:
    job, head = pull.job, seen.head
    if seen.has_conflict:
        updating.fetch_base(job, connection)
    try:
        if job.status in _FINISHED and job.workspace().lands_by_pull_request:
            head = updating.push_new_commits(pull, seen, connection)
            updating.update_description(pull, seen, connection)
    finally:  # A push that fails must not hide the reviews.
        checks, comments = connection.forge.checks(head), connection.forge.comments(pull.number)
        _store(pull.pk, head, [asdict(check) for check in checks], feedback.collect(checks, comments))
    if seen.has_conflict:
        refresh_job(lifecycle.get_job(job.pk))


@transaction.atomic
def _store(pull_id: int, head: str, checks: list[dict[str, Any]], items: list[dict[str, Any]]) -> None:
    pull = PullRequest.objects.select_for_update().get(pk=pull_id)
    waiting = [item for item in items if item["key"] not in pull.handled]
    if (pull.head, pull.checks, pull.feedback) == (head, checks, waiting):
        return
    known = {item["key"] for item in pull.feedback}
    pull.head, pull.checks, pull.feedback, pull.needs_attention = head, checks, waiting, bool(waiting)
    pull.merge_error, pull.changed_at = "", timezone.now()
    pull.due_at = _next_poll(pull)
    pull.save()
    if (
        new := [item for item in waiting if item["key"] not in known]
    ) and pull.job.status != Status.CANCELLED:
        _alert_feedback(pull, new)


def _alert_feedback(pull: PullRequest, items: list[dict[str, Any]]) -> None:
    job = pull.job
    with in_owners_language():
        title = _("Feedback on the pull request: %(title)s") % {"title": job.title}
    key = f"feedback-{job.key}-{digest(repr([item['key'] for item in items]))[:16]}"
    body = "\n".join(f"{item['source']}: {item['text'][:200]}" for item in items[:3])
    alerts.alert(job.repo, "decision", key=key, title=title, body=body, page=job.page)


@transaction.atomic
def _store_error(pull: PullRequest, refusal: Refusal) -> None:
    job, error = pull.job, storable(refusal.detail)
    in_repo = PullRequest.objects.filter(job__repo=job.repo_id, due_at__isnull=False)
    if refusal.code in OWNER_MUST_MEND and not in_repo.filter(error_code=refusal.code).exists():
        with in_owners_language():
            title = _("A pull request could not be updated: %(repo)s") % {"repo": job.repo.name}
        key = f"pull-request-{pull.pk}-{pull.polled_at.timestamp()}"
        alerts.alert(job.repo, "failed", key=key, title=title, body=error, page=job.page)
    if refusal.code != pull.error_code:
        lifecycle.log(job.pk, EventKind.ERROR, error)
    if isinstance(refusal, RateLimited):
        until = timezone.now() + timedelta(seconds=refusal.seconds)
        in_repo.update(due_at=until, error_code=refusal.code, error=error)
    else:
        in_repo.filter(pk=pull.pk).update(error_code=refusal.code, error=error)
