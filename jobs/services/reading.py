"""Reads jobs, their logs and decisions. A page costs the same however long the list is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Left

from artifacts.collection import latest_artifacts
from artifacts.models import Artifact
from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal, find, not_found
from ccbridge.core.paging import Slice, slice_of
from ccbridge.core.text import shorten
from jobs.lifecycle import get_job
from jobs.merging import latest_merge, merge_blockers, refresh_job
from jobs.merging.snapshots import Snapshot, known_snapshot
from jobs.models import (
    ACTIVE,
    AnyHold,
    Decision,
    Event,
    Job,
    PlanUsage,
    PullRequest,
    Push,
    QueuedMerge,
    Run,
    RunStatus,
    Status,
)
from jobs.queue.holds import current_hold
from jobs.routing import on_jobs_machine, on_jobs_machine_or_here
from jobs.services import plan_usage
from jobs.services.labels import ids_with_label
from jobs.services.search import search_jobs
from repos.settings import repo_named
from repos.workspaces.base import Commit, FileChange

BRIEF_IN_LISTS = 500
EVENT_TEXT_IN_LISTS = 2000


@dataclass(frozen=True)
class JobDetail:
    """Holds a job together with what its row lacks."""

    job: Job
    report: str
    activity: dict[str, Any] | None
    push: Push | None
    artifacts: list[Artifact]
    workspace: str
    head: str | None
    commits: list[Commit]
    uncommitted: list[str]
    merge_blockers: list[Refusal]
    queued_merge: QueuedMerge | None
    pull_request: PullRequest | None = None
    background_commands: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class FileDiff:
    change: FileChange
    patch: str


@dataclass(frozen=True)
class QueueStatus:
    hold: AnyHold | None
    running: int
    queued: int
    plan_usage: list[PlanUsage] = field(default_factory=list)


@on_jobs_machine_or_here
def read_job(*, job_id: int, by: Actor) -> JobDetail:
    """Returns the job as git shows it now."""
    by.require("read")
    job = get_job(job_id)
    return _detail(job, refresh_job(job))


def detail_of(job_id: int) -> JobDetail:
    """Returns the job from its stored snapshot, as the answer to a write whose scope has been checked."""
    job = get_job(job_id)
    return _detail(job, known_snapshot(job))


def _detail(job: Job, snapshot: Snapshot) -> JobDetail:
    run = job.runs.only("job", "report", "activity", "background_commands").last()
    queued_merge = latest_merge(job)
    job.merge_pending = bool(queued_merge and queued_merge.is_open)
    return JobDetail(
        job=job,
        report=run.report if run else "",
        activity=run.activity if run and job.status == Status.RUNNING else None,
        background_commands=(run.background_commands or []) if run and job.status == Status.RUNNING else [],
        push=job.pushes.last(),
        pull_request=job.latest_pull_request(),
        artifacts=[artifact.inspected(job) for artifact in latest_artifacts(job.pk)],
        workspace=job.workspace_path(),
        head=snapshot.head,
        commits=snapshot.commits,
        uncommitted=snapshot.uncommitted,
        merge_blockers=merge_blockers(job, snapshot.blockers),
        queued_merge=queued_merge,
    )


def list_jobs(
    *,
    status: str = "",
    repo: str = "",
    q: str = "",
    label: str = "",
    ids: Sequence[int] = (),
    limit: int,
    offset: int = 0,
    by: Actor,
) -> Slice[Job]:
    """Returns a page of jobs, newest first, with each `brief` cut short."""
    by.require("read")
    found = slice_of(matching_ids(status=status, repo=repo, q=q, label=label, ids=ids), limit, offset)
    page = (
        Job.objects.filter(pk__in=found.items)
        .defer("brief", "check_output", "inputs", "git_watch")
        .annotate(start=Left("brief", BRIEF_IN_LISTS + 1))
        .annotate(is_merging=_has_pending_merge())
        .select_related("repo")
        .prefetch_related("decisions__repo", "denials", "depends_on", "artifacts")
    )
    for job in page:
        job.brief, job.merge_pending = shorten(job.start, BRIEF_IN_LISTS), job.is_merging
    return Slice(sorted(page, key=lambda job: found.items.index(job.pk)), found.count)


def matching_ids(
    *, status: str = "", repo: str = "", q: str = "", label: str = "", ids: Sequence[int] = ()
) -> list[int] | QuerySet[Job, int]:
    jobs = Job.objects.filter(_matching(status=status, repo=repo), Q(pk__in=ids) if ids else Q())
    found = search_jobs(jobs, q)
    return ids_with_label(found, label) if label else found.values_list("pk", flat=True)


def read_jobs(*, job_ids: Sequence[int], by: Actor) -> list[Job]:
    """Returns the jobs as a list has them, in the order asked for. Refuses an id that no job has."""
    listed = {job.pk: job for job in list_jobs(ids=job_ids, limit=len(job_ids), by=by).items}
    return [listed.get(pk) or get_job(pk) for pk in dict.fromkeys(job_ids)]


def list_events(
    *,
    job_id: int,
    after: int = 0,
    tail: int | None = None,
    limit: int,
    offset: int = 0,
    cut: int = EVENT_TEXT_IN_LISTS,
    by: Actor,
) -> Slice[dict[str, Any]]:
    """Returns a page of events, oldest first. Since `seq` has no gaps, a page is a range of it."""
    by.require("read")
    count = find(Job.objects.only("last_seq"), job_id).last_seq
    start = max(after, count - tail if tail is not None else 0) + offset
    events = Event.objects.filter(job=job_id, seq__gt=start, seq__lte=min(start + limit, count))
    rows = events.order_by("seq").values_list("seq", "kind", "at", "by", Left("text", cut + 1))
    items = [
        {"seq": seq, "kind": kind, "at": at, "by": who, "text": shorten(text, cut), "cut": len(text) > cut}
        for seq, kind, at, who, text in rows
    ]
    return Slice(items, count)


def read_event(*, job_id: int, seq: int, by: Actor) -> Event:
    by.require("read")
    job = find(Job.objects.only("last_seq"), job_id)
    if event := job.events.filter(seq=seq).first():
        return event
    raise not_found(f"Job {job_id} has no event {seq}; its last is {job.last_seq}.")


@on_jobs_machine
def read_diff(*, job_id: int, path: str = "", limit: int, offset: int = 0, by: Actor) -> Slice[FileDiff]:
    """Returns a page of the job's changed files, limited to the file or folder `path` if it is given."""
    by.require("read")
    workspace = get_job(job_id).workspace()
    changes = [change for change in workspace.changes() if _is_under(change, path)]
    page = slice_of(changes, limit, offset)
    return Slice([FileDiff(change, workspace.patch(change)) for change in page.items], page.count)


def list_decisions(
    *, status: str = "", kind: str = "", repo: str = "", limit: int, offset: int = 0, by: Actor
) -> Slice[Decision]:
    by.require("read")
    decisions = Decision.objects.filter(_matching(status=status, kind=kind, repo=repo))
    return slice_of(decisions.select_related("repo"), limit, offset)


def read_status(*, by: Actor) -> QueueStatus:
    by.require("read")
    return queue_status()


def queue_status() -> QueueStatus:
    running, queued = (Job.objects.filter(status=s).count() for s in (Status.RUNNING, Status.QUEUED))
    return QueueStatus(current_hold(), running, queued, plan_usage.current())


def still_active(job_ids: list[int]) -> set[int]:
    """Returns the ids of the jobs that are queued, running or being merged."""
    active = Job.objects.filter(Q(status__in=ACTIVE) | _has_pending_merge(), pk__in=job_ids)
    return set(active.values_list("pk", flat=True))


def _has_pending_merge() -> Exists:
    return Exists(QueuedMerge.objects.pending().filter(job=OuterRef("pk")))


def ended_runs(job_id: int) -> int:
    return Run.objects.filter(job=job_id).exclude(status=RunStatus.RUNNING).count()


def _matching(*, repo: str, **columns: str) -> Q:
    wanted = Q(**{name: value for name, value in columns.items() if value})
    return wanted & Q(repo=repo_named(repo)) if repo else wanted


def _is_under(change: FileChange, path: str) -> bool:
    folder = path.removeprefix("./").rstrip("/") + "/"
    return folder in ("/", "./") or any(
        f"{name}/".startswith(folder) for name in (change.path, change.old_path)
    )
