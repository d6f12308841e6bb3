"""Removes the workspaces of finished jobs, where nothing would be lost."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from artifacts.collection import remove_orphaned_copies
from artifacts.moves import moved_source
from ccbridge.core import locks, machines, paths
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.models import Machine
from ccbridge.core.text import listing
from jobs import lifecycle, wakeups
from jobs.models import AT_REST, EventKind, Job, Status
from jobs.preview_marks import end_app_preview
from jobs.queue import terminals
from jobs.services.branches import BranchOutcome, remove_merged_branches
from repos.checkpoints.upkeep import Amount, remove_unused_copies
from repos.git.landing import repo_lock
from repos.models import Repo
from repos.workspaces.provisioning import delete_folder
from repos.workspaces.worktree import WorktreeWorkspace

DEFAULT_DAYS = 14
MAX_DAYS = 36500
_FINISHED = [status for status in AT_REST if status != Status.WAITING_DECISION]
_RUNNER_EXIT_SECONDS = 20


@dataclass(frozen=True)
class CleanupOutcome:
    job_id: int
    folder: Path
    reasons: list[str] = field(default_factory=list)
    """Says why the folder was kept. It is empty if the folder was removed."""


@dataclass(frozen=True)
class CleanupReport:
    workspaces: list[CleanupOutcome]
    orphaned_copies: list[Path]
    branches: list[BranchOutcome] = field(default_factory=list)
    checkpoint_copies: Amount = field(default_factory=Amount)
    other_machines: list[str] = field(default_factory=list)
    """Names the machines whose finished jobs were not looked at."""


def clean_up(
    *,
    days: float = DEFAULT_DAYS,
    dry_run: bool = False,
    discarded: bool = False,
    branches: bool = False,
    by: Actor,
) -> CleanupReport:
    by.require(CONFIGURE)
    if not 0 <= days <= MAX_DAYS:
        raise invalid(_("Give a number of days from 0 to 36500."))
    old = Job.objects.filter(status__in=_FINISHED, status_at__lte=timezone.now() - timedelta(days=days))
    jobs = old.here().select_related("repo").defer("brief", "check_output").order_by("pk")
    outcomes = [outcome for job in jobs if (outcome := _clean(job, dry_run=dry_run, discarded=discarded))]
    gone = {outcome.job_id for outcome in outcomes if not outcome.reasons}
    merged = remove_merged_branches(jobs, without_folder=gone, dry_run=dry_run) if branches else []
    unused = remove_unused_copies(set(Repo.objects.values_list("pk", flat=True)), dry_run=dry_run)
    others = Machine.objects.in_service().filter(name__in=old.values("machine"))
    elsewhere = [name for name in others.values_list("name", flat=True) if not machines.is_local(name)]
    return CleanupReport(outcomes, remove_orphaned_copies(dry_run=dry_run), merged, unused, elsewhere)


@contextmanager
def exclusive_access(job: Job) -> Iterator[None]:
    """Asks the job's runner to leave, and holds the locks that keep out runners and the repo's merges."""
    with without_runner(job), repo_lock(job.repo_id):
        if terminals.has_session(job):
            raise Refusal("busy", terminals.session_is_open())
        yield


@contextmanager
def without_runner(job: Job) -> Iterator[None]:
    """Asks the job's runner to leave, and holds the lock that keeps out another."""
    name = wakeups.runner_name(job.pk)
    request = paths.run_file(f"{name}.leave")
    request.touch()
    try:
        wakeups.notify_runner(job.pk)
        lock = locks.try_lock(name, _RUNNER_EXIT_SECONDS)
    finally:
        request.unlink(missing_ok=True)
    if not lock:
        raise Refusal("busy", _("Claude Code is still open in the job's folder; try again in a minute."))
    with lock:
        yield


def reasons_to_keep(job: Job, folder: Path, *, discarded: bool = False) -> list[str]:
    """Returns what would be lost with the folder. With `discarded`, a cancelled job's branch is enough."""
    if terminals.has_session(job):
        return [_("its session is open in a terminal")]
    workspace = job.workspace()
    try:
        is_discarded = discarded and job.status == Status.CANCELLED
        if isinstance(workspace, WorktreeWorkspace) and (is_discarded or _was_merged(job, workspace.head())):
            reasons = workspace.reasons_besides_branch()
        else:
            reasons = workspace.reasons_to_keep()
    except (Refusal, OSError, ValueError) as error:
        return [_("what it holds could not be checked: %(error)s") % {"error": error}]
    if only_here := _artifacts_served_from(job, folder):
        return [*reasons, _("artifacts with no other copy: %(files)s") % {"files": listing(only_here, 5)}]
    return reasons


def _was_merged(job: Job, head: str | None) -> bool:
    """Tells whether a merge of `head` is on record, which git cannot tell after a squash or a rebase."""
    return job.merges.filter(head=head or "", reverted_by_commit="").exists()


def _clean(job: Job, *, dry_run: bool, discarded: bool) -> CleanupOutcome | None:
    if not (folder := job.workspace().removable()):
        if not dry_run:
            _remove_own_home(job)
        return None
    # This is checked before locking, so that no runner is stopped for a folder that stays.
    if (reasons := reasons_to_keep(job, folder, discarded=discarded)) or dry_run:
        return CleanupOutcome(job.pk, folder, reasons)
    try:
        with exclusive_access(job):
            return CleanupOutcome(job.pk, folder, _remove(job, folder, discarded=discarded))
    except (Refusal, OSError) as error:
        return CleanupOutcome(job.pk, folder, [_("it could not be removed: %(error)s") % {"error": error}])


def _remove_own_home(seen: Job) -> None:
    """Removes the caches of a sandboxed job that has no workspace to remove, unless it is in use."""
    if (folder := seen.workspace().context.own_home).exists():
        with suppress(Refusal, OSError), exclusive_access(seen):
            if (job := lifecycle.get_job(seen.pk)).status_at == seen.status_at:
                end_app_preview(job)
                delete_folder(folder)


def _remove(seen: Job, folder: Path, *, discarded: bool) -> list[str]:
    job = lifecycle.get_job(seen.pk)
    if job.status_at != seen.status_at or job.merge_intent is not None:
        return [_("the job has just been taken up again")]
    end_app_preview(job)
    if reasons := reasons_to_keep(job, folder, discarded=discarded):
        return reasons
    job.workspace().remove()
    delete_folder(job.workspace().context.own_home)
    with in_owners_language():
        notice = _("Cleanup removed %(folder)s. A reply brings it back.") % {"folder": folder}
    lifecycle.log(job.pk, EventKind.NOTICE, notice)
    return []


def _artifacts_served_from(job: Job, folder: Path) -> list[str]:
    real = folder.resolve()
    listed = job.artifacts.filter(problem="").exclude(source="")
    sources = ((each, moved_source(job.workspace(), Path(each.source), each.path)) for each in listed)
    places = ((each, place) for each, moved in sources for place in (Path(each.source), moved) if place)
    inside = (each for each, place in places if place.is_relative_to(real) and place.exists())
    return sorted({each.path for each in inside if not each.is_kept})
