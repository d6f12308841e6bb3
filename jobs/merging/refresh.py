"""Brings a job's stored snapshot up to date with what the owner has done by hand."""

import random
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from ccbridge.core import tasks
from ccbridge.core.actors import BRIDGE, OWNER
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from jobs import lifecycle, wakeups
from jobs.merging import snapshots, watching
from jobs.merging.manual_merges import ManualMerge, find_manual_merge
from jobs.merging.snapshots import Snapshot
from jobs.models import AT_REST, Job, Merge, Status
from repos.models import Repo
from repos.settings import load_defaults, settings_of

REFRESH_SECONDS = 2
# Discarded jobs pile up, so they are refreshed only when they are read.
_WATCHED = (Status.DONE, Status.WAITING_DECISION, Status.FAILED)


def refresh_job(job: Job) -> Snapshot:
    """Asks git about the job and returns the answer, which is also stored if the job is at rest.

    A job that the owner has merged by hand becomes `merged`, and `job` is reloaded to show it.
    """
    if not job.is_here:
        return snapshots.last_known_snapshot(job)
    if not job.at_rest:
        return snapshots.take_snapshot(job, with_review=False)
    if job.merge_intent is not None:
        return snapshots.take_snapshot(job)
    before = snapshots.stored_snapshot(job)
    # File times are read before git is, so that a change in between is noticed the next time.
    watch = _read_watch(job)
    now = snapshots.take_snapshot(job)
    if job.has_unmerged_commits and _count_as_merged(job, now, before or Snapshot()):
        job.refresh_from_db()
        return refresh_job(job)
    _store(job, now, before, watch)
    return now


def refresh_if_changed(job: Job) -> Snapshot | None:
    """Refreshes an unmerged job if a file that it watches has changed, and otherwise runs no git."""
    is_watched = job.has_unmerged_commits and job.status in _WATCHED and job.merge_intent is None
    return refresh_job(job) if is_watched and job.is_here and _read_watch(job) != job.git_watch else None


def any_refresh_due() -> bool:
    """Returns whether a file that an unmerged job watches has changed. It runs no git."""
    return _watched_jobs().exists() and bool(_changed_job_ids())


@tasks.forked
def refresh_unmerged_jobs() -> None:
    """Refreshes the unmerged jobs whose watched files have changed.

    It starts on no further job after REFRESH_SECONDS; the next call takes up the rest.
    """
    deadline = time.monotonic() + REFRESH_SECONDS
    changed = _changed_job_ids()
    random.shuffle(changed)  # No job can use up the time of every call.
    for job_id in changed:
        if job := _watched_jobs().select_related("repo").defer("brief").filter(pk=job_id).first():
            with in_owners_language():
                refresh_job(job)
        if time.monotonic() >= deadline:
            return


def initial_watch(job: Job, snapshot: Snapshot) -> dict[str, Any]:
    """Returns a `git_watch` that names the files to watch, and that makes a first refresh due."""
    return {"files": dict.fromkeys(watching.paths_to_watch(job, snapshot))}


def _watched_jobs() -> QuerySet[Job]:
    return Job.objects.here().filter(
        has_unmerged_commits=True, status__in=_WATCHED, merge_intent__isnull=True
    )


def _changed_job_ids() -> list[int]:
    jobs = list(_watched_jobs().only("repo", "status_at", "git_watch"))
    repos, defaults = Repo.objects.filter(pk__in={job.repo_id for job in jobs}), load_defaults()
    checked = {repo.pk for repo in repos if settings_of(repo, defaults).check}
    stat = cache(watching.fingerprint)
    return [
        job.pk
        for job in jobs
        if watching.read_watch(job, has_check=job.repo_id in checked, stat=stat) != job.git_watch
    ]


def _read_watch(job: Job) -> dict[str, Any]:
    return watching.read_watch(job, has_check=bool(settings_of(job.repo).check))


def _store(job: Job, now: Snapshot, before: Snapshot | None, watch: dict[str, Any]) -> None:
    fields = {**snapshots.summary_fields(job, now), "git_watch": None}
    if fields["has_unmerged_commits"]:
        files = {path: watch["files"].get(path) for path in watching.paths_to_watch(job, now)}
        fields["git_watch"] = {**watch, "files": files}
    if before and job.has_unmerged_commits and "branch_mismatch" in now.blocker_codes and not now.head:
        # The commits of a deleted branch may still reach the base, as when it was merged elsewhere.
        now = replace(before, blockers=now.blockers)
    is_same = before is not None and before.to_json() == now.to_json()
    if is_same and all(getattr(job, name) == value for name, value in fields.items()):
        return
    with transaction.atomic():
        if not _unchanged_row(job).update(**fields):
            return
        snapshots.store_snapshot(job, now)
        if job.has_unmerged_commits and not fields["has_unmerged_commits"]:
            wakeups.wake_queue()
    vars(job).update(fields)


def _unchanged_row(job: Job) -> QuerySet[Job]:
    """Matches the job's row unless a reply, a merge or the like has come since it was loaded."""
    return Job.objects.filter(
        pk=job.pk, status=job.status, status_at=job.status_at, merge_intent__isnull=True
    )


def _count_as_merged(job: Job, now: Snapshot, before: Snapshot) -> bool:
    with suppress(Refusal):  # Where git cannot tell, the job stays unmerged.
        if (
            job.status != Status.MERGED
            and not _awaits_forge(job)
            and (merge := find_manual_merge(job, now, before))
        ):
            return _record_merge(job, merge)
    return False


def _awaits_forge(job: Job) -> bool:
    return job.workspace().lands_by_pull_request and job.pull_requests.filter(due_at__isnull=False).exists()


def _record_merge(job: Job, merge: ManualMerge) -> bool:
    state = job.workspace().after_merge(merge.stand_in or merge.commit)
    with transaction.atomic(), in_owners_language():
        if not _unchanged_row(job).update(workspace_state=state, has_unmerged_commits=False, planning=False):
            return False
        Merge.objects.create(job=job, by=OWNER.name, **vars(merge))
        snapshots.store_snapshot(job, None)
        job.decisions.close(by=BRIDGE)
        note = _("Merged into %(branch)s by hand, as %(commit)s.")
        note %= {"branch": job.base_branch, "commit": merge.commit[:12]}
        lifecycle.move(job.pk, leaving=AT_REST, to=Status.MERGED, note=note, by=BRIDGE)
        wakeups.nudge_runner(job.pk)
        wakeups.wake_queue()
    return True
