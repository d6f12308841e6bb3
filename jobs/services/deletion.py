"""Deletes a job's or a repo's records. Checkouts, branches and unmerged work stay."""

from pathlib import Path

from django.db import transaction
from django.utils.translation import gettext as _

from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal, find
from ccbridge.core.machines import calls, registry
from ccbridge.core.text import listing
from jobs import lifecycle
from jobs.models import ACTIVE, Job, Status
from jobs.preview_marks import end_app_preview
from jobs.routing import on_jobs_machine_or_here
from jobs.services.cleanup import CleanupOutcome, exclusive_access, reasons_to_keep
from jobs.services.decisions import close_open_decisions
from repos.checkpoints.upkeep import export_only_copies
from repos.models import Repo
from repos.workspaces.nested import name_of, repositories_in
from repos.workspaces.provisioning import delete_folder


@on_jobs_machine_or_here
def delete_job(*, job_id: int, by: Actor) -> list[CleanupOutcome]:
    """Deletes a job.

    Returns its folder, with the reasons, if that was kept because something would be lost.
    """
    by.require(CONFIGURE)
    job = lifecycle.get_job(job_id)
    _require_idle(job)
    if registry.is_retired(job.machine):  # Its folders are out of reach for good.
        _delete_rows(job_id, by)
        return []
    job.require_here()
    with exclusive_access(job):
        job = lifecycle.get_job(job_id)
        end_app_preview(job)
        workspace = job.workspace()
        folder, reasons = workspace.context.folder, [*_reasons(job), *_export_checkpoints(job)]
        calls.require_caller()
        _delete_rows(job_id, by)
        workspace.checkpoints.delete()
        if reasons:
            return [CleanupOutcome(job_id, folder, reasons)]
        try:
            if workspace.removable():
                workspace.remove()
            delete_folder(folder)
        except (Refusal, OSError) as error:
            return [
                CleanupOutcome(job_id, folder, [_("it could not be removed: %(error)s") % {"error": error}])
            ]
    return []


@transaction.atomic
def _delete_rows(job_id: int, by: Actor) -> None:
    _require_idle(lifecycle.locked_job(job_id))
    close_open_decisions(job_id, by=by)  # Decisions outlive their job.
    Job.objects.filter(pk=job_id).delete()


def delete_repo(*, repo_id: int, by: Actor) -> list[CleanupOutcome]:
    """Deletes a repo with all its jobs, and returns the folders that were kept."""
    by.require(CONFIGURE)
    repo = find(Repo.objects.all(), repo_id)
    for job in repo.jobs.defer("brief"):
        _require_idle(job)
    ids = list(repo.jobs.values_list("pk", flat=True))
    kept = [outcome for job_id in ids for outcome in delete_job(job_id=job_id, by=by)]
    with transaction.atomic():
        for job in find(Repo.objects.select_for_update(), repo_id).jobs.all():
            _require_idle(job)
        repo.delete()
    return kept


def _require_idle(job: Job) -> None:
    if job.status in ACTIVE:
        raise Refusal("not_at_rest", _("Job %(id)s is still at work; cancel it first.") % {"id": job.pk})
    if waiting := job.dependents.filter(status=Status.QUEUED, runs=None).first():
        detail = _("Job %(other)s is queued and depends on job %(id)s; let it start or cancel it first.")
        raise Refusal("depended_on", detail % {"other": waiting.pk, "id": job.pk})


def _reasons(job: Job) -> list[str]:
    workspace = job.workspace()
    removable = workspace.removable()
    return [
        *(reasons_to_keep(job, removable) if removable else []),
        *([_("the files that the job made")] if workspace.outputs() else []),
        *(_("files set aside in %(name)s") % {"name": folder.name} for folder in workspace.set_aside()),
        *([_("a memory file that was not saved")] if workspace.context.unsaved_memory.exists() else []),
        *_repositories_in_scratch(workspace.context.scratch),
    ]


def _export_checkpoints(job: Job) -> list[str]:
    workspace = job.workspace()
    folder = workspace.context.folder / "kept-files"
    workspace.checkpoints.finish()
    try:
        has_any = export_only_copies(workspace.checkpoints, folder)
    except OSError as error:
        detail = _("Your files from its checkpoints could not be saved (%(error)s); fix that and try again.")
        raise Refusal("storage", detail % {"error": error}) from None
    return [_("earlier versions of your files, in %(name)s") % {"name": folder.name}] if has_any else []


def _repositories_in_scratch(scratch: Path) -> list[str]:
    try:
        names = sorted(name_of(each, scratch.parent) for each in repositories_in(scratch))
    except OSError as error:
        return [_("what it holds could not be checked: %(error)s") % {"error": error}]
    return [f"{_('repositories')}: {listing(names, 5)}"] if names else []
