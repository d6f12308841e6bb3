"""Lists what a job changed outside git, and puts earlier versions of files back."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from artifacts.models import Artifact
from artifacts.moves import current_source
from artifacts.problems import Unservable
from artifacts.routing import on_artifacts_machine
from ccbridge.core import idempotency
from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal, find, not_found
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.machines import calls
from ccbridge.core.paging import Slice, slice_of
from ccbridge.core.text import shorten
from ccbridge.core.unicode_paths import nfc
from jobs import lifecycle
from jobs.merging import refresh_job
from jobs.merging.reverts import require_free_checkout
from jobs.merging.review import not_at_rest
from jobs.merging.snapshots import store_snapshot
from jobs.models import EventKind, Job
from jobs.routing import on_jobs_machine
from repos.checkpoints import ChangedFile, JobCheckpoints, Record
from repos.checkpoints.history import RESTORE, Version, is_at
from repos.checkpoints.restoring import Restorer
from repos.checkpoints.scan import MODE, name_of, printable, signature_of
from repos.git.landing import repo_lock
from repos.policy.paths import PathPolicy


@dataclass(frozen=True)
class FileVersion:
    id: int
    source: str
    run: int | None
    size: int | None
    restorable: bool


@dataclass(frozen=True)
class JobFile:
    path: str
    change: str
    restorable: bool
    original: int
    versions: list[FileVersion]

    @classmethod
    def of(cls, file: ChangedFile, checkpoints: JobCheckpoints) -> "JobFile":
        versions = [
            FileVersion(each.id, each.source, each.run, each.size, checkpoints.can_restore(each))
            for each in file.records
        ]
        return cls(file.path, file.change, checkpoints.can_restore(file.original), file.original.id, versions)


@on_jobs_machine
def list_files(*, job_id: int, all: bool = False, limit: int, offset: int = 0, by: Actor) -> Slice[JobFile]:
    by.require("read")
    checkpoints = settled_checkpoints(lifecycle.get_job(job_id))
    page = slice_of([file for file in checkpoints.history().files() if all or file.is_listed], limit, offset)
    return Slice([JobFile.of(file, checkpoints) for file in page.items], page.count)


def settled_checkpoints(job: Job) -> JobCheckpoints:
    """Returns the job's checkpoints, after comparing one that a full disk left open."""
    checkpoints = job.workspace().checkpoints
    if job.at_rest and checkpoints.is_open:
        with suppress(Refusal):
            checkpoints.finish(only_if=lambda: lifecycle.get_job(job.pk).at_rest)
    return checkpoints


@on_jobs_machine
def restore_file(*, job_id: int, path: str, version: int | None = None, by: Actor) -> JobFile:
    """Puts a file back as it was before the job changed it, or else what the last restore replaced."""
    by.require("merge")
    job = lifecycle.get_job(job_id)
    with _restoring(job, by) as (checkpoints, restorer):
        file = _find_file(restorer, path)
        # Or a request that is repeated after a crash would undo its own restore.
        chosen = version or idempotency.first_choice(_default_version(file, restorer.base).id, by=by)
        record = _find_version(file, chosen)
        if not checkpoints.can_restore(record):
            detail = _("No checkpoint holds %(path)s, so it cannot be restored; look in your own backups.")
            raise Refusal("unprotected", detail % {"path": file.path})
        restorer.restore({file.name: record.before})
        return JobFile.of(_find_file(restorer, path), checkpoints)


@on_artifacts_machine
def restore_artifact(*, artifact_id: int, by: Actor) -> Artifact:
    """Puts a take back at the path where it was reported."""
    by.require("merge")
    artifact = find(Artifact.objects.select_related("job__repo"), artifact_id)
    with _restoring(artifact.job, by) as (_checkpoints, restorer):
        if reason := reason_not_to_restore(artifact):
            raise Refusal("not_restorable", reason)
        try:
            with artifact.open() as take:
                key, size = restorer.store.add(take)[0], os.fstat(take.fileno()).st_size
        except Unservable as refusal:
            raise Refusal("not_restorable", _(refusal.problem)) from None
        now = signature_of(place := _place_of(artifact))
        mode = now[MODE] if now and stat.S_ISREG(now[MODE]) else stat.S_IFREG | 0o644
        restorer.replace_take(name_of(str(place), restorer.base), Version(key, mode, size))
    return artifact


def reason_not_to_restore(artifact: Artifact) -> str:
    if artifact.problem or not artifact.is_kept:
        return _("No copy of this take was kept, so it cannot be put back.")
    workspace, place = artifact.job.workspace(), _place_of(artifact)
    if place.is_relative_to(workspace.checkpoints.base) and not workspace.path.is_dir():
        return _("The job's folder has been removed; reply to bring it back, or download the take.")
    if not PathPolicy(workspace.rules()).is_writable(str(place)):
        return _("This take lies outside the folders that the job may write to; download it instead.")
    return ""


def _place_of(artifact: Artifact) -> Path:
    return current_source(artifact.job.workspace(), Path(artifact.source), artifact.path)


@contextmanager
def _restoring(job: Job, by: Actor) -> Iterator[tuple[JobCheckpoints, Restorer]]:
    checkpoints = settled_checkpoints(job)
    with repo_lock(job.repo_id), checkpoints.restorer() as restorer:
        # A Run that is claimed after this look waits for the lock before it takes its checkpoint.
        if not lifecycle.get_job(job.pk).at_rest:
            raise not_at_rest()
        require_free_checkout(job)
        calls.require_caller()
        yield checkpoints, restorer
    if restorer.restored:
        with in_owners_language():
            text = _("Restored %(files)s. What was replaced is kept.")
        lifecycle.log(job.pk, EventKind.NOTICE, text % {"files": printable(restorer.restored[0])}, by=by)
        store_snapshot(job, None)
        refresh_job(lifecycle.get_job(job.pk))


def _find_file(restorer: Restorer, path: str) -> ChangedFile:
    files, name = restorer.history.files(), name_of(os.path.normpath(path), restorer.base)
    exact = (file for file in files if file.path in (path, name))
    if found := next(exact, None) or next((file for file in files if nfc(file.path) == nfc(name)), None):
        return found
    detail = _("This job did not change %(path)s outside git; choose a path from its list of files.")
    raise not_found(detail % {"path": shorten(path, 300)})


def _find_version(file: ChangedFile, version: int) -> Record:
    if found := next((record for record in file.records if record.id == version), None):
        return found
    detail = _("%(path)s has no version %(id)s; choose one from the job's list of files.")
    raise not_found(detail % {"path": file.path, "id": version})


def _default_version(file: ChangedFile, base: Path) -> Record:
    replaced = [record for record in file.records if record.source == RESTORE and record.before]
    return replaced[-1] if replaced and is_at(file.original.before, base / file.name) else file.original
