"""Removing the workspaces of finished jobs, where nothing would be lost."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from django.utils import timezone
from django.utils.translation import gettext as _

from artifacts.keeping import remove_orphaned_copies
from ccbridge.core import locks, paths
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.language import in_owners_language
from ccbridge.core.text import listing
from jobs import lifecycle, wakeups
from jobs.models import AT_REST, EventKind, Job, Status
from repos.git.landing import repo_lock

DEFAULT_DAYS = 14
MAX_DAYS = 36500
_FINISHED = [status for status in AT_REST if status != Status.WAITING_DECISION]
_LEAVING_SECONDS = 20


@dataclass(frozen=True)
class Outcome:
    job_id: int
    folder: Path
    reasons: list[str] = field(default_factory=list)
    """Why the folder was kept. Empty if it was removed."""


@dataclass(frozen=True)
class Cleaned:
    workspaces: list[Outcome]
    orphaned_copies: list[Path]


def clean_up(*, days: float = DEFAULT_DAYS, dry_run: bool = False, by: Actor) -> Cleaned:
    by.require(CONFIGURE)
    if not 0 <= days <= MAX_DAYS:
        raise invalid(_("Give a number of days from 0 to 36500."))
    old = Job.objects.filter(status__in=_FINISHED, status_at__lte=timezone.now() - timedelta(days=days))
    jobs = old.select_related("repo").defer("brief", "check_output").order_by("pk")
    outcomes = [outcome for job in jobs if (outcome := _clean(job, dry_run=dry_run))]
    return Cleaned(outcomes, remove_orphaned_copies(dry_run=dry_run))


@contextmanager
def undisturbed(job: Job) -> Iterator[None]:
    """No runner is in the job's folder, and nothing is being merged in its repo."""
    name = wakeups.runner_name(job.pk)
    request = paths.run_file(f"{name}.leave")
    request.touch()
    try:
        wakeups.ring(name)
        lock = locks.try_lock(name, _LEAVING_SECONDS)
    finally:
        request.unlink(missing_ok=True)
    if not lock:
        raise Refusal("busy", _("Claude Code is still open in the job's folder; try again in a minute."))
    with lock, repo_lock(job.repo_id):
        yield


def reasons_to_keep(job: Job, folder: Path) -> list[str]:
    try:
        reasons = job.workspace().reasons_to_keep()
    except (Refusal, OSError, ValueError) as error:
        return [_("what it holds could not be checked: %(error)s") % {"error": error}]
    if only_here := _artifacts_served_from(job, folder):
        return [*reasons, _("artifacts with no other copy: %(files)s") % {"files": listing(only_here, 5)}]
    return reasons


def _clean(job: Job, *, dry_run: bool) -> Outcome | None:
    if not (folder := job.workspace().removable()):
        return None
    # Looked at first, so that a runner is not sent away from a folder that stays.
    if (reasons := reasons_to_keep(job, folder)) or dry_run:
        return Outcome(job.pk, folder, reasons)
    try:
        with undisturbed(job):
            return Outcome(job.pk, folder, _remove(job, folder))
    except (Refusal, OSError) as error:
        return Outcome(job.pk, folder, [_("it could not be removed: %(error)s") % {"error": error}])


def _remove(seen: Job, folder: Path) -> list[str]:
    job = lifecycle.get_job(seen.pk)
    if job.status_at != seen.status_at or job.merge_intent is not None:
        return [_("the job has just been taken up again")]
    if reasons := reasons_to_keep(job, folder):
        return reasons
    job.workspace().remove()
    with in_owners_language():
        notice = _("Cleanup removed %(folder)s. A reply brings it back.") % {"folder": folder}
    lifecycle.log(job.pk, EventKind.NOTICE, notice)
    return []


def _artifacts_served_from(job: Job, folder: Path) -> list[str]:
    real = folder.resolve()
    listed = job.artifacts.filter(problem="").exclude(source="")
    inside = (each for each in listed if Path(each.source).is_relative_to(real))
    return sorted({each.path for each in inside if not each.is_kept and Path(each.source).exists()})
